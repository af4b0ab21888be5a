//! The statistics of one quantity, each from a chain × draw array.

use ndarray::{ArrayView2, AsArray, Ix2};

use crate::plan::Plan;
use crate::quantity::Quantity;
use crate::{Undefined, input};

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

/// Split R-hat of the draws themselves. It needs a finite variance, and sees only a difference in
/// location; prefer [`rhat`].
///
/// # Errors
///
/// As for [`rhat`].
pub fn rhat_split<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.rhat_split())
}

/// The part of [`rhat`] that compares locations: split R-hat of the normal scores of the ranks.
///
/// # Errors
///
/// As for [`rhat`].
pub fn rhat_bulk<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.rhat_bulk())
}

/// The part of [`rhat`] that compares scales: [`rhat_bulk`] of the distances from the median.
///
/// # Errors
///
/// As for [`rhat`], or if all draws are equally far from the median.
pub fn rhat_folded<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.rhat_folded())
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

/// [`ess_quantile`] at ½.
///
/// # Errors
///
/// As for [`ess_quantile`].
pub fn ess_median<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    ess_quantile(draws, 0.5)
}

/// The effective sample size for the region above one quantile and up to another: [`ess_mean`] of
/// whether each draw is in it. A region that starts at 0 holds the least draw.
///
/// # Errors
///
/// As for [`ess_mean`], unless `0 ≤ lower < upper ≤ 1`, or if the region holds all draws or none.
pub fn ess_region<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    lower: f64,
    upper: f64,
) -> Result<f64, Undefined> {
    compute(draws.into(), |quantity| quantity.ess_region(lower, upper))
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

/// The Monte Carlo standard error of a [`quantile`](crate::quantile): half the width of its 68% interval, from the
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

/// [`mcse_quantile`] at ½.
///
/// # Errors
///
/// As for [`ess_quantile`].
pub fn mcse_median<'a>(draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
    mcse_quantile(draws, 0.5)
}

/// The share of draws for which an event holds.
///
/// ```
/// let slope = ndarray::array![[0.3, -0.1, 0.2, 0.4]];
/// assert_eq!(flujo_diagnostics::probability(&slope, |slope| slope > 0.0), Ok(0.75));
/// ```
///
/// # Errors
///
/// If there are no draws, or one is not finite.
pub fn probability<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    event: impl Fn(f64) -> bool,
) -> Result<f64, Undefined> {
    let values = input::finite("draws", draws.into())?;
    Ok(values.iter().filter(|&&value| event(value)).count() as f64 / values.len() as f64)
}

/// The Monte Carlo standard error of a [`probability`]: [`mcse_mean`] of whether the event holds.
///
/// # Errors
///
/// As for [`ess_mean`], or if the event always holds or never does. An error of 0 would then claim
/// too much: the draws show only that the other outcome is rare.
pub fn mcse_probability<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    event: impl Fn(f64) -> bool,
) -> Result<f64, Undefined> {
    let draws = draws.into();
    input::finite("draws", draws)?;
    mcse_mean(&draws.mapv(|value| f64::from(event(value)))).map_err(|reason| {
        if reason == Undefined::Constant { Undefined::OneOutcome } else { reason }
    })
}

pub(crate) fn compute<T>(
    draws: ArrayView2<'_, f64>,
    statistic: impl FnOnce(&Quantity<'_>) -> Result<T, Undefined>,
) -> Result<T, Undefined> {
    statistic(&Quantity::new(draws, &Plan::new(draws.dim()))?)
}
