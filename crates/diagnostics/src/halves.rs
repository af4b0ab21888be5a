//! The two estimators that compare half chains: R-hat and the effective sample size.

use crate::Undefined;
use crate::autocovariance::Autocovariance;
use crate::plan::Plan;
use crate::sums::{dot, is_rounding_error, mean, squares_about};

/// Some function of the draws, of moderate size, cut into half chains.
pub(crate) struct Halves<'a> {
    /// Half chains end to end, each less its own mean.
    centred: Vec<f64>,
    /// `W`, the mean of the variances within half chains.
    within: f64,
    /// `var⁺ = W (n − 1) / n + B / n`, where `B / n` is the variance of their means.
    pooled: f64,
    plan: &'a Plan,
}

impl<'a> Halves<'a> {
    /// The shortest chain whose halves have a variance.
    pub(crate) const DRAWS_FOR_RHAT: usize = 4;
    /// The shortest chain whose halves have an autocorrelation that depends on the draws.
    pub(crate) const DRAWS_FOR_ESS: usize = 6;

    /// Takes half chains end to end, and drops the middle draws that follow them.
    pub(crate) fn new(mut values: Vec<f64>, plan: &'a Plan) -> Result<Self, Undefined> {
        values.truncate(plan.split_count());
        let centre = |chain: &mut [f64]| {
            let mean = mean(chain);
            chain.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        let means: Vec<f64> = values.chunks_exact_mut(plan.half()).map(centre).collect();
        let grand_mean = mean(&means);
        let between = squares_about(&means, grand_mean) / (means.len() - 1) as f64;
        let squares = dot(&values, &values);
        let within = squares / (values.len() - means.len()) as f64;
        let pooled = squares / values.len() as f64 + between;
        if is_rounding_error(pooled.sqrt(), grand_mean.abs()) {
            return Err(Undefined::Tied);
        }
        Ok(Self { centred: values, within, pooled, plan })
    }

    /// `√(var⁺ / W)`, which is infinite if each half chain is stuck at a value of its own.
    pub(crate) fn rhat(&self) -> f64 {
        (self.pooled / self.within).sqrt()
    }

    /// `S / τ`, where `τ = −1 + 2 Σ ρₜ` and `ρₜ = 1 − (W − autocovarianceₜ) / var⁺`.
    ///
    /// The sum is Geyer's initial monotone sequence: it takes lags in pairs while their sum is
    /// positive, and lets no pair exceed the one before. As in Stan and R's posterior, the next
    /// even lag counts half, and the result is capped at `S log₁₀ S`; both steady the estimate
    /// for antithetic chains.
    pub(crate) fn ess(&self) -> f64 {
        let mut autocovariance = Autocovariance::new(&self.centred, self.plan);
        let mut correlation = |lag| 1.0 - (self.within - autocovariance.at(lag)) / self.pooled;
        let (mut lag, mut even, mut odd) = (0, 1.0, correlation(1));
        let (mut sum, mut least_pair) = (0.0, f64::INFINITY);
        while lag + 5 < self.plan.half() && even + odd > 0.0 {
            least_pair = least_pair.min(even + odd);
            sum += least_pair;
            lag += 2;
            (even, odd) = (correlation(lag), correlation(lag + 1));
        }
        let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
        // With no pair to go by, posterior takes τ = 2, where the formula would claim the cap.
        let time = if lag == 0 { 2.0 } else { -1.0 + 2.0 * sum + last };
        let count = self.centred.len() as f64;
        count / time.max(1.0 / count.log10())
    }
}
