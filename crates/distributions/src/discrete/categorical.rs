//! One of K unordered categories.

use rand::Rng;

use crate::macros::sampled;
use crate::terms::{ln_share, within};
use crate::{
    Cumulative, Density, Family, ParameterError, Parameters, Real, Requirement, Support, Tail,
    Tails, Unavailable, Univariate, list, variates,
};

/// One of the categories 0, 1, …, K − 1.
///
/// ```
/// use flujo_distributions::{Categorical, Density};
///
/// assert_eq!(Categorical::new([0.25, 0.5, 0.25])?.density(1.0), 0.5);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Categorical<R = f64> {
    values: Vec<R>,
    are_logits: bool,
}

impl<R: Real> Categorical<R> {
    /// From the probability of each category.
    ///
    /// # Errors
    ///
    /// Unless each is from 0 to 1 and they add up to 1.
    pub fn new(p: impl IntoIterator<Item = impl Into<R>>) -> Result<Self, ParameterError> {
        let values = list::collect::<Self, R>("p", p, |p, k| Requirement::probability("p", p[k]))?;
        Self { values, are_logits: false }.checked()
    }

    /// From the logarithms of the probabilities, plus any constant. −∞ rules a category out.
    ///
    /// # Errors
    ///
    /// If one is NaN or ∞, or none is finite.
    pub fn from_logits(
        logits: impl IntoIterator<Item = impl Into<R>>,
    ) -> Result<Self, ParameterError> {
        let values =
            list::collect::<Self, R>("logits", logits, |logits, k| Requirement::logit(logits[k]))?;
        Self { values, are_logits: true }.checked()
    }

    /// The probability of each category.
    pub fn probabilities(&self) -> Vec<R> {
        if !self.are_logits {
            return self.values.clone();
        }
        let (top, ln_total) = self.normaliser();
        list::map(&self.values, &mut |logit| (logit - top - ln_total).exp())
    }

    fn top(&self) -> R {
        self.values[1..].iter().fold(self.values[0], |top, &logit| top.max(logit))
    }

    /// The greatest logit, and ln Σ exp(logit − greatest).
    fn normaliser(&self) -> (R, R) {
        let top = self.top();
        (top, list::total(self.values.iter().map(|&logit| (logit - top).exp())).ln())
    }

    fn name(&self) -> &'static str {
        if self.are_logits { "logits" } else { "p" }
    }
}

/// Whether x is one of 0, 1, …, `last`.
#[inline(always)]
pub(super) fn is_category<R: Real>(x: R, last: usize) -> R {
    crate::terms::is_between(x, 0.0, last as f64).and(x.floor().equals(x))
}

impl<R: Real> Family for Categorical<R> {
    const NAME: &'static str = "Categorical";
}

impl<R: Real> Parameters<R> for Categorical<R> {
    type With<S: Real> = Categorical<S>;

    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Categorical<S> {
        Categorical { values: list::map(&self.values, convert), are_logits: self.are_logits }
    }

    fn requirements(&self, require: &mut impl FnMut(Requirement<R>)) {
        if self.are_logits {
            self.values.iter().for_each(|&value| require(Requirement::logit(value)));
            require(Requirement::finite("max(logits)", self.top()));
        } else {
            self.values.iter().for_each(|&p| require(Requirement::probability("p", p)));
            require(list::sum_is_one("sum(p)", &self.values));
        }
    }

    fn named(&self) -> Vec<(&'static str, R)> {
        list::map(&self.values, &mut |value| (self.name(), value))
    }

    fn describe(&self, show: &mut impl FnMut(R) -> String) -> String {
        format!("Categorical({} = {})", self.name(), list::describe(&self.values, show))
    }
}

impl<R: Real> Density<R> for Categorical<R> {
    fn log_density(&self, x: R) -> R {
        within(x, is_category(x, self.values.len() - 1), || {
            let chosen = x.choose(&self.values, f64::NAN);
            if !self.are_logits {
                return chosen.ln();
            }
            let (top, ln_total) = self.normaliser();
            chosen - top - ln_total
        })
    }

    fn support(&self) -> Support<R> {
        Support::whole(0.0, (self.values.len() - 1) as f64)
    }
}

impl<R: Real> Cumulative<R> for Categorical<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let empty = R::from(if self.are_logits { f64::NEG_INFINITY } else { 0.0 });
        let add =
            |sum: R, value: R| if self.are_logits { sum.ln_add_exp(value) } else { sum + value };
        let (mut below, mut above) = (empty, empty);
        for (index, &value) in self.values.iter().enumerate() {
            let is_below = x.at_least(index as f64);
            below = is_below.branch(|| add(below, value), || below);
            above = is_below.branch(|| above, || add(above, value));
        }
        let (own, other) = tail.pick((below, above), (above, below));
        if self.are_logits { -(other - own).softplus() } else { ln_share(own, other) }
    }
}

impl Univariate for Categorical {
    fn tails(&self) -> Option<&dyn Tails> {
        Some(self)
    }

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        let (values, point) = (self.values.iter().copied(), variates::uniform(rng));
        Ok(if self.are_logits {
            let (top, ln_total) = self.normaliser();
            list::locate(values.map(|logit| (logit - top - ln_total).exp()), point)
        } else {
            list::locate(values, point)
        } as f64)
    }

    fn mode(&self) -> Result<f64, Unavailable> {
        let top = self.top();
        Ok(self.values.iter().take_while(|&&value| value < top).count() as f64)
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        Ok(-self.probabilities().into_iter().map(|p| p.x_ln_y(p)).sum::<f64>())
    }

    fn expectation(&self, function: impl Fn(f64) -> f64) -> Result<f64, Unavailable> {
        let terms = self.probabilities().into_iter().enumerate();
        Ok(terms.map(|(index, p)| p.times_or_zero(function(index as f64))).sum())
    }
}

sampled!([] Categorical);
