//! Counts in several categories, with a fixed total.

use std::collections::BinaryHeap;

use rand::Rng;

use super::dirichlet::{category_covariance, following, others};
use super::{
    Algebra, Conditions, Convert, DMatrix, DVector, Dirichlet, IntoVector, Joint, Multivariate,
    Space, check_length, column, joint_family, sum,
};
use crate::terms::{LARGE, gamma_kernel};
use crate::{
    BetaBinomial, Binomial, ParameterError, Real, Requirement, Unavailable, Univariate, variates,
};

/// How many of `n` trials fall in each category, when each does so with the probabilities `p`.
///
/// ```
/// use flujo_distributions::{Multinomial, Multivariate};
///
/// let counts = Multinomial::new(4.0, [0.0, 0.25, 0.75])?;
/// approx::assert_relative_eq!(counts.density([0.0, 1.0, 3.0]), 27.0 / 64.0, epsilon = 1e-12);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Multinomial<R: Algebra = f64> {
    n: R,
    values: R::Array,
    are_logits: bool,
}

joint_family!(Multinomial => DVector);

impl<R: Algebra> Multinomial<R> {
    /// From the probability of each category.
    ///
    /// # Errors
    ///
    /// Unless `n` is a count, and the probabilities are at least 0 and add up to 1.
    pub fn new(n: impl Into<R>, p: impl IntoVector<R>) -> Result<Self, ParameterError> {
        let values = check_length::<Self, R>("p", p, 1)?;
        Self { n: n.into(), values, are_logits: false }.checked()
    }

    /// From the logarithms of the probabilities, plus any constant. −∞ rules a category out.
    ///
    /// # Errors
    ///
    /// Unless `n` is a count, no logit is NaN or ∞, and one is finite.
    pub fn from_logits(
        n: impl Into<R>,
        logits: impl IntoVector<R>,
    ) -> Result<Self, ParameterError> {
        let values = check_length::<Self, R>("logits", logits, 1)?;
        Self { n: n.into(), values, are_logits: true }.checked()
    }

    /// The probabilities and their logarithms.
    fn shares(&self) -> [R::Array; 2] {
        if !self.are_logits {
            return [self.values.clone(), R::each([&self.values], |[p]| p.ln())];
        }
        let ln_total = R::repeat(R::ln_sum_exp(&self.values), &self.values);
        let ln_p = R::each([&self.values, &ln_total], |[logit, ln_total]| logit - ln_total);
        [R::each([&ln_p], |[ln_p]| ln_p.exp()), ln_p]
    }

    /// The log-probability as that of Poisson counts given their sum, in which nothing large
    /// cancels.
    fn log_density_of_large(&self, x: &R::Array) -> R {
        let (n, [p, ln_p]) = (self.n, self.shares());
        let terms = R::total([x, &p, &ln_p, &R::repeat(n, x)], |[x, p, ln_p, n]| {
            poisson(x, n * p, n.ln() + ln_p)
        });
        terms - poisson(n, n, n.ln())
    }
}

/// The log-probability of a Poisson count, from its mean and the logarithm of that.
fn poisson<R: Real>(count: R, mean: R, ln_mean: R) -> R {
    count.equals(0.0).branch(|| -mean, || gamma_kernel(count, mean, ln_mean) - count.ln())
}

impl<R: Algebra> Joint<R> for Multinomial<R> {
    type With<S: Algebra> = Multinomial<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> Multinomial<S> {
        let (n, are_logits) = (convert.number("n", self.n), self.are_logits);
        let values = convert.vector(if are_logits { "logits" } else { "p" }, &self.values);
        Multinomial { n, values, are_logits }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::count("n", self.n));
        if !self.are_logits {
            return conditions.simplex("p", "sum(p)", &self.values);
        }
        conditions.elements(&self.values, Requirement::logit);
        let value = R::total([&self.values], |[logit]| logit.greater_than(f64::NEG_INFINITY));
        conditions.number(Requirement::positive("count(finite logits)", value));
    }

    fn space(&self) -> Space<R> {
        Space::Counts(R::shape_of(&self.values).1, self.n)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let ln_factorial = |count: R| Real::ln_gamma(count + 1.0);
        self.n.less_than(LARGE).branch(
            || {
                R::total([x, &self.shares()[1]], |[x, ln_p]| x.times_or_zero(ln_p))
                    + (ln_factorial(self.n) - R::total([x], |[x]| ln_factorial(x)))
            },
            || self.log_density_of_large(x),
        )
    }
}

/// Shares out `n` trials: each category takes a binomial part of what those before it left.
fn scatter<G: Rng + ?Sized>(mut n: f64, p: &[f64], rng: &mut G) -> DVector<f64> {
    let counts = p.iter().zip(following(p)).map(|(&p, rest)| {
        let count = match (n, p) {
            (0.0, _) | (_, 0.0) => 0.0,
            _ => variates::binomial(n, p / (p + rest), rest / (p + rest), rng),
        };
        n -= count;
        count
    });
    DVector::from_iterator(p.len(), counts)
}

/// The counts with total `n` that maximise Π f(xₖ), if f(x + 1) / f(x) rises with wₖ / (x + 1).
///
/// That is D'Hondt's apportionment, which gives no category less than its quota rounded down.
fn apportion(n: f64, weights: &DVector<f64>) -> DVector<f64> {
    let mut counts = (weights / weights.sum()).map(|share| (n * share).floor());
    // Floats that are not negative are in the order of their bits.
    let claim = |at: usize, count: f64| ((weights[at].abs() / (count + 1.0)).to_bits(), at);
    let mut claims: BinaryHeap<_> = (0..counts.len()).map(|at| claim(at, counts[at])).collect();
    for _ in 0..((n - counts.sum()) as usize).min(counts.len()) {
        let Some((_, at)) = claims.pop() else { break };
        counts[at] += 1.0;
        claims.push(claim(at, counts[at]));
    }
    counts
}

impl Multivariate for Multinomial {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        Ok(scatter(self.n, self.shares()[0].as_slice(), rng))
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(column(&self.shares()[0]) * self.n)
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        category_covariance::<Self>(self.shares()[0].as_slice(), self.n)
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(apportion(self.n, &column(&self.shares()[0])))
    }

    /// The log-probability is a sum over the categories, each of whose counts is binomial.
    fn entropy(&self) -> Result<f64, Unavailable> {
        let (n, [p, _]) = (self.n, self.shares());
        let mut entropy = poisson(n, n, n.ln());
        for count in p.iter().flat_map(|&p| Binomial::<f64>::new(n, p.min(1.0))) {
            let mean = n * count.p();
            entropy -= expect(&count, |x| poisson(x, mean, mean.ln()))?;
        }
        Ok(entropy)
    }
}

fn expect(count: &impl Univariate, term: impl Fn(f64) -> f64) -> Result<f64, Unavailable> {
    count.expectation(term).map_err(|error| error.about("entropy"))
}

/// How many of `n` trials fall in each category, when they share probabilities from
/// [`Dirichlet`]`(a)`. It is more spread out than a [`Multinomial`], which it nears as `a` grows.
#[derive(Clone, Debug)]
pub struct DirichletMultinomial<R: Algebra = f64> {
    n: R,
    prior: Dirichlet<R>,
}

joint_family!(DirichletMultinomial => DVector);

impl<R: Algebra> DirichletMultinomial<R> {
    /// From the concentration of each category.
    ///
    /// # Errors
    ///
    /// Unless `n` is a count, and there are at least two concentrations, each positive.
    pub fn new(n: impl Into<R>, a: impl IntoVector<R>) -> Result<Self, ParameterError> {
        Self { n: n.into(), prior: Dirichlet { a: check_length::<Self, R>("a", a, 2)? } }.checked()
    }

    /// Likelihood times prior over posterior, which is the same at any p, at the posterior mean.
    fn log_density_of_large(&self, x: &R::Array) -> R {
        let posterior = Dirichlet::<R> { a: R::each([&self.prior.a, x], |[a, x]| a + x) };
        let total = R::repeat(sum::<R>(&posterior.a), x);
        let p = R::each([&posterior.a, &total], |[a, total]| a / total);
        let ratio = self.prior.log_density_of_large(&p) - posterior.log_density_of_large(&p);
        Multinomial { n: self.n, values: p, are_logits: false }.log_density_of_large(x) + ratio
    }
}

/// ln(Γ(a + x) / (Γ(a) x!)), which is as large as the smaller of a and x.
fn ln_arrangements<R: Real>(a: R, x: R) -> R {
    x.equals(0.0).branch(|| R::from(0.0), || -x.ln() - a.ln_beta(x))
}

impl<R: Algebra> Joint<R> for DirichletMultinomial<R> {
    type With<S: Algebra> = DirichletMultinomial<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> DirichletMultinomial<S> {
        DirichletMultinomial { n: convert.number("n", self.n), prior: self.prior.map(convert) }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::count("n", self.n));
        self.prior.requirements(conditions);
    }

    fn space(&self) -> Space<R> {
        Space::Counts(R::shape_of(&self.prior.a).1, self.n)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let (n, a) = (self.n, &self.prior.a);
        let total = sum::<R>(a);
        n.less_than(LARGE).or(total.less_than(LARGE)).usually().branch(
            || R::total([a, x], |[a, x]| ln_arrangements(a, x)) - ln_arrangements(total, n),
            || self.log_density_of_large(x),
        )
    }
}

impl Multivariate for DirichletMultinomial {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        Ok(scatter(self.n, self.prior.shares(rng).as_slice(), rng))
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(self.prior.mean()? * self.n)
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        let (n, total) = (self.n, self.prior.a.sum());
        category_covariance::<Self>(self.prior.a.as_slice(), n * ((n + total) / (1.0 + total)))
    }

    /// One more count multiplies the probability by 1 + (aₖ − 1) / (xₖ + 1). If no aₖ is above 1,
    /// that grows with xₖ, and the largest takes all.
    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        let a = column(&self.prior.a);
        let weights = match a.argmax() {
            (_, largest) if largest > 1.0 => a.map(|a| (a - 1.0).max(0.0)),
            (largest, _) => DVector::from_fn(a.len(), |at, _| f64::from(at == largest)),
        };
        Ok(apportion(self.n, &weights))
    }

    /// The log-probability is a sum over the categories, each of whose counts is beta-binomial.
    fn entropy(&self) -> Result<f64, Unavailable> {
        let (n, a) = (self.n, self.prior.a.as_slice());
        let mut entropy = ln_arrangements(self.prior.a.sum(), n);
        for count in a.iter().zip(others(a)).flat_map(|(&a, b)| BetaBinomial::<f64>::new(a, b, n)) {
            entropy -= expect(&count, |x| ln_arrangements(count.alpha(), x))?;
        }
        Ok(entropy)
    }
}
