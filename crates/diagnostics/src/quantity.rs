//! Every statistic of one scalar quantity, with the steps that they share done once.

use std::cell::OnceCell;

use ndarray::ArrayView2;

use crate::halves::Halves;
use crate::moments::Moments;
use crate::order::{Interval, Order, half_distance};
use crate::plan::Plan;
use crate::sums::is_rounding_error;
use crate::{Undefined, input};

/// `Φ(−1)` and `Φ(1)`, to the digits that R's posterior uses.
const ONE_SD: [f64; 2] = [0.158_655_3, 0.841_344_7];

/// One or more finite draws.
pub(crate) struct Quantity<'a> {
    plan: &'a Plan,
    /// The half chains end to end, then the middle draw of each odd chain.
    values: Vec<f64>,
    magnitude: f64,
    constant: bool,
    order: OnceCell<Order>,
    moments: OnceCell<Moments>,
    /// The normal scores of the ranks.
    bulk: OnceCell<Result<Halves<'a>, Undefined>>,
}

impl<'a> Quantity<'a> {
    /// Takes chain × draw, in the shape of the plan.
    pub(crate) fn new(draws: ArrayView2<'_, f64>, plan: &'a Plan) -> Result<Self, Undefined> {
        if draws.is_empty() {
            return Err(Undefined::TooFewDraws { found: 0, needed: 1 });
        }
        let (half, second) = (plan.half(), plan.draws - plan.half());
        let mut values = Vec::with_capacity(draws.len());
        for part in [0..half, second..plan.draws, half..second] {
            for chain in draws.rows() {
                values.extend(part.clone().map(|draw| chain[draw]));
            }
        }
        let (mut least, mut greatest, mut finite) = (values[0], values[0], true);
        for &value in &values {
            least = if value < least { value } else { least };
            greatest = if value > greatest { value } else { greatest };
            finite &= value.is_finite();
        }
        if !finite
            && let Some(((chain, draw), &value)) = draws.indexed_iter().find(|x| !x.1.is_finite())
        {
            return Err(Undefined::NotFinite { chain, draw, value });
        }
        let magnitude = least.abs().max(greatest.abs());
        Ok(Self {
            plan,
            values,
            magnitude,
            constant: is_rounding_error(greatest - least, magnitude),
            order: OnceCell::new(),
            moments: OnceCell::new(),
            bulk: OnceCell::new(),
        })
    }

    pub(crate) fn order(&self) -> &Order {
        self.order.get_or_init(|| Order::new(&self.values))
    }

    fn moments(&self) -> &Moments {
        self.moments.get_or_init(|| Moments::new(&self.values, self.magnitude))
    }

    fn bulk(&self) -> Result<&Halves<'a>, Undefined> {
        let scores = || Halves::new(self.order().scores(self.plan), self.plan);
        self.bulk.get_or_init(scores).as_ref().map_err(|&reason| reason)
    }

    /// Checks that the chains have `needed` draws each, and vary.
    fn require(&self, needed: usize) -> Result<(), Undefined> {
        if self.plan.draws < needed {
            Err(Undefined::TooFewDraws { found: self.plan.draws, needed })
        } else if self.constant {
            Err(Undefined::Constant)
        } else {
            Ok(())
        }
    }

    /// The effective sample size for the mean of some function of the draws.
    fn ess_of(&self, function: impl FnOnce() -> Vec<f64>) -> Result<f64, Undefined> {
        self.require(Halves::DRAWS_FOR_ESS)?;
        Ok(Halves::new(function(), self.plan)?.ess())
    }

    pub(crate) fn mean(&self) -> f64 {
        self.moments().mean
    }

    pub(crate) fn sd(&self) -> Result<f64, Undefined> {
        match self.values.len() {
            1 => Err(Undefined::TooFewDraws { found: 1, needed: 2 }),
            _ if self.constant => Ok(0.0),
            _ => Ok(self.moments().sd()),
        }
    }

    pub(crate) fn rhat(&self) -> Result<f64, Undefined> {
        let bulk = self.rhat_bulk()?;
        // Draws that are all equally far from the median agree in scale, so the bulk decides.
        Ok(self.rhat_folded().map_or(bulk, |folded| folded.max(bulk)))
    }

    pub(crate) fn rhat_split(&self) -> Result<f64, Undefined> {
        self.require(Halves::DRAWS_FOR_RHAT)?;
        Ok(Halves::new(self.moments().deviations.clone(), self.plan)?.rhat())
    }

    pub(crate) fn rhat_bulk(&self) -> Result<f64, Undefined> {
        self.require(Halves::DRAWS_FOR_RHAT)?;
        Ok(self.bulk()?.rhat())
    }

    pub(crate) fn rhat_folded(&self) -> Result<f64, Undefined> {
        self.require(Halves::DRAWS_FOR_RHAT)?;
        Ok(Halves::new(self.order().folded().scores(self.plan), self.plan)?.rhat())
    }

    pub(crate) fn ess_bulk(&self) -> Result<f64, Undefined> {
        self.require(Halves::DRAWS_FOR_ESS)?;
        Ok(self.bulk()?.ess())
    }

    pub(crate) fn ess_tail(&self) -> Result<f64, Undefined> {
        Ok(self.ess_quantile(0.05)?.min(self.ess_quantile(0.95)?))
    }

    pub(crate) fn ess_mean(&self) -> Result<f64, Undefined> {
        self.ess_of(|| self.moments().deviations.clone())
    }

    pub(crate) fn ess_sd(&self) -> Result<f64, Undefined> {
        self.ess_of(|| self.moments().squares())
    }

    pub(crate) fn ess_quantile(&self, probability: f64) -> Result<f64, Undefined> {
        // No draw exceeds the maximum, so look just below it.
        let below_maximum = 1.0 - 0.5 / self.values.len() as f64;
        let probability = if probability == 1.0 { below_maximum } else { probability };
        let quantile = self.order().quantile(probability)?;
        self.ess_of_event(|value| value <= quantile)
    }

    pub(crate) fn ess_region(&self, lower: f64, upper: f64) -> Result<f64, Undefined> {
        let (low, high) = (self.order().quantile(lower)?, self.order().quantile(upper)?);
        input::setting("the upper probability", upper, "above the lower", lower < upper)?;
        self.ess_of_event(|value| (low < value || lower == 0.0) && value <= high)
    }

    fn ess_of_event(&self, event: impl Fn(f64) -> bool) -> Result<f64, Undefined> {
        self.ess_of(|| self.values.iter().map(|&value| f64::from(event(value))).collect())
    }

    pub(crate) fn mcse_mean(&self) -> Result<f64, Undefined> {
        self.mean_error(self.ess_mean()?)
    }

    pub(crate) fn mcse_sd(&self) -> Result<f64, Undefined> {
        self.sd_error(self.ess_sd()?)
    }

    /// The standard error of the mean of draws with this effective size.
    pub(crate) fn mean_error(&self, ess: f64) -> Result<f64, Undefined> {
        self.require(1).map(|()| self.moments().sd() / ess.sqrt())
    }

    /// The standard error of their standard deviation.
    pub(crate) fn sd_error(&self, ess: f64) -> Result<f64, Undefined> {
        self.require(1).map(|()| self.moments().sd_error_of_one_draw() / ess.sqrt())
    }

    pub(crate) fn mcse_quantile(&self, probability: f64) -> Result<f64, Undefined> {
        Ok(self.quantile_error(probability, self.ess_quantile(probability)?))
    }

    /// The standard errors of an interval's ends, taken as quantiles with this effective size.
    pub(crate) fn end_errors(&self, interval: Interval, ess: f64) -> [f64; 2] {
        [interval.lower, interval.upper]
            .map(|end| self.quantile_error(self.order().share_up_to(end), ess))
    }

    /// The share of the draws below a true quantile is about `Beta(ess·p + 1, ess·(1 − p) + 1)`.
    /// This is half the distance between the draws at the ends of its central 68%.
    fn quantile_error(&self, probability: f64, ess: f64) -> f64 {
        let order = self.order();
        let count = order.count() as f64;
        let (alpha, beta) = (ess * probability + 1.0, ess * (1.0 - probability) + 1.0);
        let [low, high] = ONE_SD.map(|level| xsf::betaincinv(alpha, beta, level) * count);
        let draw = |rank: f64| order.at((rank as usize).clamp(1, order.count()) - 1);
        half_distance(draw(low.floor()), draw(high.ceil()))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn beta_quantiles_match_closed_forms() {
        for level in ONE_SD {
            for size in [1.0, 3.7, 400.0, 1e5, 1e7] {
                // The distribution function of Beta(a, 1) is xᵃ.
                let expected = level.powf(1.0 / size);
                assert_abs_diff_eq!(xsf::betaincinv(size, 1.0, level), expected, epsilon = 1e-12);
                let mirrored = 1.0 - xsf::betaincinv(1.0, size, 1.0 - level);
                assert_abs_diff_eq!(mirrored, expected, epsilon = 1e-12);
            }
            // Beta(a, a) is normal with variance 1 / (8a + 4), to within a⁻³ᐟ² in x.
            let normal = 0.5 + xsf::ndtri(level) / (8e6_f64 + 4.0).sqrt();
            assert_abs_diff_eq!(xsf::betaincinv(1e6, 1e6, level), normal, epsilon = 1e-9);
        }
    }
}
