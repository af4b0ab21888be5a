//! The statistics of one quantity, each from a chain × draw array.

use ndarray::{ArrayView2, AsArray, Ix2};

use crate::plan::Plan;
use crate::quantity::Quantity;
use crate::{Interval, Undefined};

/// Rank-normalised split R-hat: near 1 if the chains agree, and above 1.01 if they may not.
///
/// It is the greater of two comparisons of half chains: of the draws' ranks, which sees a
/// difference in location, and of the ranks of their distances from the median, which sees one in
/// scale. One chain is enough. Chains stuck at different values give infinity.
///
/// As in R's posterior, the rounding of the median decides whether the two middle draws are
/// equally far from it. So a change of units can move the result a little: by about 1e-4 with
/// 400 draws.
///
/// # Errors
///
/// If a draw is not finite, the draws are constant, or a chain has fewer than 4.
pub fn rhat<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.rhat())
}

/// The effective sample size for the centre of the distribution: [`ess_mean`] of the normal scores
/// of the ranks. It exists however heavy the tails are. Aim for 100 a chain.
///
/// # Errors
///
/// As for [`ess_mean`].
pub fn ess_bulk<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.ess_bulk())
}

/// The effective sample size for the tails: the lesser [`ess_quantile`] at 5% and 95%.
///
/// # Errors
///
/// As for [`ess_quantile`].
pub fn ess_tail<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.ess_tail())
}

/// The number of independent draws that would estimate the mean as well as these do.
///
/// For `S` antithetic draws it can exceed `S`, and is capped at `S log₁₀ S`.
///
/// # Errors
///
/// If a draw is not finite, the draws are constant, or a chain has fewer than 6.
pub fn ess_mean<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.ess_mean())
}

/// The effective sample size for the standard deviation: [`ess_mean`] of `(x − mean)²`.
///
/// # Errors
///
/// As for [`ess_mean`], or if all draws are equally far from the mean.
pub fn ess_sd<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.ess_sd())
}

/// The effective sample size for a quantile: [`ess_mean`] of whether each draw is at or below it.
///
/// # Errors
///
/// As for [`ess_mean`], if the probability is not in [0, 1], or if ties leave no draw above the
/// quantile.
pub fn ess_quantile<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    probability: f64,
) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.ess_quantile(probability))
}

/// The Monte Carlo standard error of the mean: `sd / √ess_mean`.
///
/// # Errors
///
/// As for [`ess_mean`].
pub fn mcse_mean<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.mcse_mean())
}

/// The Monte Carlo standard error of the standard deviation: `√(Var d² / (4 · ess_sd · E d²))`,
/// where `d = x − mean`. This is the delta method, and does not assume normal draws.
///
/// # Errors
///
/// As for [`ess_sd`].
pub fn mcse_sd<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.mcse_sd())
}

/// The Monte Carlo standard error of a [`quantile`]: half the width of its 68% interval, from the
/// order statistics and [`ess_quantile`]. It is 0 for a quantile well inside a run of ties.
///
/// # Errors
///
/// As for [`ess_quantile`].
pub fn mcse_quantile<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    probability: f64,
) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.mcse_quantile(probability))
}

/// A quantile of all the draws, interpolated linearly as by default in R and NumPy.
///
/// # Errors
///
/// If there are no draws, one is not finite, or the probability is not in [0, 1].
pub fn quantile<'a>(draws: impl AsArray<'a, f64, Ix2>, probability: f64) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.order().quantile(probability))
}

/// The highest-density interval, for a distribution with one mode: the narrowest `[xᵢ, xᵢ₊ₖ]` of
/// the `S` sorted draws, where `k = ⌊mass · S⌋`.
///
/// ```
/// use flujo_diagnostics::{Interval, hdi};
///
/// let draws = ndarray::array![[0.0, 0.1, 0.3, 0.4, 0.8], [1.1, 1.9, 3.0, 5.5, 9.0]];
/// assert_eq!(hdi(&draws, 0.75), Ok(Interval { lower: 0.0, upper: 3.0 }));
/// ```
///
/// # Errors
///
/// If there are no draws, one is not finite, or the mass is not in (0, 1].
pub fn hdi<'a>(draws: impl AsArray<'a, f64, Ix2>, mass: f64) -> Result<Interval, Undefined> {
    compute(draws.into(), |quantity| quantity.order().hdi(mass))
}

fn compute<T>(
    draws: ArrayView2<'_, f64>,
    statistic: impl FnOnce(&Quantity<'_>) -> Result<T, Undefined>,
) -> Result<T, Undefined> {
    statistic(&Quantity::new(draws, &Plan::new(draws.dim()))?)
}
