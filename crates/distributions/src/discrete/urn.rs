//! Draws from an urn: without replacement, and with a probability that is itself random.
//!
//! Neither CDF has a closed form. Each is a sum of masses, outward from the point.

use rand::Rng;

use crate::macros::{closed_forms, family};
use crate::terms::{LARGE, Odds, is_between, is_count, ln_choose, within};
use crate::{
    Cumulative, Density, ParameterError, Real, Requirement, Support, Tail, Univariate, expectation,
    variates,
};

/// A tail, from sums for both. That on the far side of the `mean` is short and nearly always small.
fn from_sums<R: Real>(tail: Tail, x: R, mean: R, sum: impl Fn(R) -> R) -> R {
    let is_lower = x.less_than(mean);
    let first = sum(is_lower);
    let is_small = first.less_than(-0.01);
    let log_mass = is_small.branch(|| first, || sum(is_lower.equals(0.0)));
    let is_own = is_lower.equals(is_small).equals(tail.pick(1.0, 0.0));
    is_own.branch(|| log_mass, || log_mass.ln_1m_exp())
}

family! {
    /// The number of successes in `n` trials that share a probability from Beta(`alpha`, `beta`).
    ///
    /// The gradient of the CDF takes time in proportion to `n`, and is NaN past 1e8 terms.
    BetaBinomial(alpha: positive, beta: positive, n: count)
}

impl<R: Real> BetaBinomial<R> {
    /// From the mean probability α / (α + β) and the concentration α + β.
    ///
    /// # Errors
    ///
    /// Unless `p` is strictly between 0 and 1, the concentration is positive and `n` is a count.
    pub fn from_mean_concentration(
        p: impl Into<R>,
        concentration: impl Into<R>,
        n: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let p = Requirement::fraction("p", p.into()).check::<Self>()?;
        let total = Requirement::positive("concentration", concentration.into()).check::<Self>()?;
        Self::new(p * total, (-p + 1.0) * total, n)
    }

    /// The logarithm of the mass from `first` up.
    fn log_from(&self, first: R) -> R {
        let (Self { alpha, beta, n }, count) = (*self, self.n - first);
        let is_long = count.known().is_some_and(|count| count > 1e4);
        if let (true, Some(first)) = (is_long, first.known())
            && let [Some(alpha), Some(beta), Some(n)] = [alpha, beta, n].map(Real::known)
        {
            return BetaBinomial { alpha, beta, n }.log_long_sum(first).into();
        }
        self.log_density(first) + count.ln_urn_series(first + alpha, first + 1.0, beta)
    }
}

impl BetaBinomial {
    /// The same sum in a time that grows as ln n, for plain numbers.
    fn log_long_sum(&self, first: f64) -> f64 {
        let centre = (self.n * self.alpha / (self.alpha + self.beta)).floor().max(first);
        let top = [first, centre, self.n]
            .map(|k| self.log_density(k))
            .into_iter()
            .fold(f64::MIN, f64::max);
        let term = |k: f64| (self.log_density(k) - top).exp();
        let up = expectation::sum(&term, centre, self.n, &|_| self.beta >= 1.0);
        let down = expectation::sum(&|k| term(-k), 1.0 - centre, -first, &|_| false);
        up.zip(down).map_or(f64::NAN, |(up, down)| top + (up + down).ln())
    }
}

impl<R: Real> Density<R> for BetaBinomial<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { alpha, beta, n } = *self;
        let failures = n - x;
        within(x, is_count(x).and(x.at_most(n)), || {
            n.less_than(LARGE).branch(
                || {
                    let prior = Odds::from_weights(alpha, beta);
                    alpha.ln_gamma_ratio(x) + beta.ln_gamma_ratio(failures)
                        - (alpha + beta).ln_gamma_ratio(n)
                        + x * prior.ln_p
                        + failures * prior.ln_q
                        + ln_choose(x, failures)
                },
                || {
                    // Bayes' rule holds at any p. At the posterior mean no factor is extreme.
                    let (a, b) = (alpha + x, beta + failures);
                    let odds = Odds::from_weights(a, b);
                    odds.binomial(x, failures) + odds.beta_kernel(alpha, beta)
                        - odds.beta_kernel(a, b)
                },
            )
        })
    }

    fn support(&self) -> Support<R> {
        Support::whole(0.0, self.n)
    }
}

impl<R: Real> Cumulative<R> for BetaBinomial<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let Self { alpha, beta, n } = *self;
        // The lower tail of the successes is the upper tail of the failures.
        from_sums(tail, x + 0.5, n * (alpha / (alpha + beta)), |is_lower| {
            let (alpha, beta) = (is_lower.select(beta, alpha), is_lower.select(alpha, beta));
            Self { alpha, beta, n }.log_from(is_lower.select(n - x, x + 1.0))
        })
    }
}

impl Univariate for BetaBinomial {
    closed_forms! {
        { alpha, beta, n }
        draw(rng) = if alpha <= beta {
            let p = variates::beta(alpha, beta, rng);
            variates::binomial(n, p, 1.0 - p, rng)
        } else {
            let q = variates::beta(beta, alpha, rng);
            variates::binomial(n, 1.0 - q, q, rng)
        };
        mean() = n * (alpha / (alpha + beta));
        variance() = {
            let total = alpha + beta;
            n * (alpha / total) * (beta / total) * ((total + n) / (total + 1.0))
        };
        skewness() = {
            let total = alpha + beta;
            (total + 2.0 * n) / (total + 2.0) * (beta - alpha) / (alpha * beta).sqrt()
                * ((1.0 + total) / (n * (n + total))).sqrt()
        };
    }
}

family! {
    /// The number of marked items among `draws` taken without replacement, from a `population` in
    /// which `successes` are marked.
    Hypergeometric(population: count, successes: count, draws: count)
    requires(
        Requirement {
            parameter: "population",
            value: population,
            holds: population.at_most(9e15),
            expected: "at most 9e15; use Binomial for a larger one",
        },
        part_of(population, "successes", successes),
        part_of(population, "draws", draws)
    )
}

fn part_of<R: Real>(population: R, parameter: &'static str, value: R) -> Requirement<R> {
    Requirement {
        parameter,
        value,
        holds: value.at_most(population),
        expected: "at most `population`",
    }
}

impl<R: Real> Hypergeometric<R> {
    /// The logarithm of the mass from `first` up.
    fn log_from(&self, first: R) -> R {
        let Self { population, successes, draws } = *self;
        let (count, other) = (successes.min(draws) - first, successes.max(draws) - first);
        let left_over = population - successes - (draws - first);
        self.log_density(first) + count.ln_urn_series(-other, first + 1.0, -(left_over + count))
    }
}

impl<R: Real> Density<R> for Hypergeometric<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let (Self { population, successes, draws }, support) = (*self, self.support());
        within(x, is_count(x).and(is_between(x, support.lower, support.upper)), || {
            // A ratio of three binomial masses, at any p. At this one none is extreme.
            let odds = Odds::from_weights(draws + 1e-3, population - draws + 1e-3);
            let unmarked = draws - x;
            odds.binomial(x, successes - x)
                + odds.binomial(unmarked, population - successes - unmarked)
                - odds.binomial(draws, population - draws)
        })
    }

    fn support(&self) -> Support<R> {
        let Self { population, successes, draws } = *self;
        Support::whole((draws - (population - successes)).max(0.0), draws.min(successes))
    }
}

impl<R: Real> Cumulative<R> for Hypergeometric<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let Self { population, successes, draws } = *self;
        // The lower tail of the marked items is the upper tail of the others.
        from_sums(tail, x + 0.5, draws * (successes / population), |is_lower| {
            let successes = is_lower.select(population - successes, successes);
            Self { population, successes, draws }.log_from(is_lower.select(draws - x, x + 1.0))
        })
    }
}

impl Hypergeometric {
    fn peak(&self) -> f64 {
        let Support { lower, upper, .. } = self.support();
        let near = ((self.draws + 1.0) * (self.successes + 1.0) / (self.population + 2.0)).floor();
        near.max(lower).min(upper)
    }

    /// Rejection under the bound that every log-concave mass function obeys (Devroye 1987, "A simple
    /// generator for discrete log-concave distributions"). At least one try in five is accepted.
    fn by_rejection<G: Rng + ?Sized>(&self, rng: &mut G) -> f64 {
        let (mode, log_top) = (self.peak(), self.log_density(self.peak()));
        let top = log_top.exp();
        let flat = 1.0 + 0.5 * top;
        for _ in 0..1000 {
            let u = variates::uniform(rng) * (1.0 + flat);
            let y = if u < flat { u } else { flat + variates::exponential(rng) };
            let x = mode + (y / top).round().copysign(variates::uniform(rng) - 0.5);
            if (flat - y).min(0.0) - variates::exponential(rng) <= self.log_density(x) - log_top {
                return x;
            }
        }
        mode
    }

    /// One item at a time, which is quicker for a few.
    fn one_by_one<G: Rng + ?Sized>(&self, rng: &mut G) -> f64 {
        let (few, many) = (self.draws.min(self.successes), self.draws.max(self.successes));
        (0..few as u32).fold(0.0, |found, taken| {
            let left = self.population - f64::from(taken);
            found + f64::from(variates::uniform(rng) * left < many - found)
        })
    }
}

impl Univariate for Hypergeometric {
    closed_forms! {
        { population, successes, draws }
        draw(rng) = {
            let family = Self { population, successes, draws };
            if draws.min(successes) < 200.0 { family.one_by_one(rng) } else { family.by_rejection(rng) }
        };
        mean() = draws * (successes / population.max(1.0));
        variance() = {
            let total = population.max(1.0);
            draws * (successes / total) * ((population - successes) / total)
                * ((population - draws) / (population - 1.0).max(1.0))
        };
        mode() = Self { population, successes, draws }.peak();
        skewness() = 0.0;
    }
}
