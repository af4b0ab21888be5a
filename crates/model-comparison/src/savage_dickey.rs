//! The Bayes factor of a nested model, from the larger model's draws.

use flujo_core::Estimate;
use flujo_diagnostics::{Undefined, mcse_mean};
use flujo_math::minimise;
use ndarray::{Array2, ArrayView2, AsArray, Ix2};

use crate::error::{Result, at_least, finite};
use crate::{BayesFactor, ComparisonError};

/// The fewest draws from which a density is estimated.
const FEWEST: usize = 40;
/// With a greater error, too few draws are near the point for the error to be believed.
const GREATEST_ERROR: f64 = 0.3;

/// The Bayes factor for fixing a parameter at `point` against leaving it free: its posterior
/// density there over its prior density.
///
/// `posterior` is its draws in the larger model, as chain × draw, and `support` its bounds, which
/// may be infinite and may include the point. The other parameters must have the same prior in the
/// smaller model as they have in the larger given the point.
///
/// The density comes from a local fit of a quadratic to its logarithm (Loader, 1996), which has no
/// bias for a normal posterior, and little at a bound. If all the draws are whole numbers, it is
/// the share that equal the point.
///
/// # Errors
///
/// If a draw, the point or the prior density is not finite; if one lies outside the support; or if
/// too few draws lie near the point.
pub fn savage_dickey<'a>(
    posterior: impl AsArray<'a, f64, Ix2>,
    point: f64,
    prior_log_density: f64,
    support: (f64, f64),
) -> Result<BayesFactor> {
    let draws: ArrayView2<'_, f64> = posterior.into();
    let prior = finite("the prior's log density at the point", prior_log_density)?;
    at_least("draws", draws.len(), 4 * FEWEST)?;
    let within = |what: &dyn Fn() -> String, value: f64| {
        if value.is_finite() && (support.0..=support.1).contains(&value) {
            return Ok(());
        }
        let expected = format!("a finite number from {} to {}", support.0, support.1);
        Err(ComparisonError::invalid(what(), value, expected))
    };
    within(&|| "the point".to_owned(), point)?;
    for ((chain, draw), &value) in draws.indexed_iter() {
        within(&|| format!("draw {draw} of chain {chain}"), value)?;
    }
    let (log_density, influence) = match draws.iter().all(|draw| draw.fract() == 0.0) {
        true => share(draws, point),
        false => local_density(draws, point, support),
    }
    .ok_or(ComparisonError::TooFarOut { point })?;
    let error = match mcse_mean(&influence) {
        Err(Undefined::Constant) => 0.0,
        error => error
            .map_err(|reason| ComparisonError::Undefined { what: "the draws".into(), reason })?,
    };
    let warning = format!("few draws lie near {point}; take more, or compare the models' evidence");
    Ok(BayesFactor {
        log: Estimate { value: log_density - prior, error: Some(error) },
        warnings: (error > GREATEST_ERROR).then_some(warning).into_iter().collect(),
        names: [format!("the value {point}"), "a free parameter".to_owned()],
    })
}

/// The log probability of the point, and each draw's influence on it.
fn share(draws: ArrayView2<'_, f64>, point: f64) -> Option<(f64, Array2<f64>)> {
    let hits = draws.mapv(|draw| f64::from(draw == point));
    let share = hits.mean().filter(|&share| share > 0.0)?;
    Some((share.ln(), hits / share))
}

/// The half width of a window about the point: that of the nearest `¾ S^(8/9)` draws, the rate that
/// balances bias and variance, or of fewer where they would crowd towards its edge.
fn window(draws: ArrayView2<'_, f64>, point: f64) -> Option<f64> {
    let mut distances: Vec<f64> = draws.iter().map(|draw| (draw - point).abs()).collect();
    distances.sort_unstable_by(f64::total_cmp);
    let widest = (0.75 * (distances.len() as f64).powf(8.0 / 9.0)) as usize;
    let counts = std::iter::successors(Some(widest), |count| Some(count * 3 / 4));
    let is_even = |&count: &usize| distances[count * 3 / 10] <= 0.5 * distances[count];
    let count = counts.take_while(|&count| count >= FEWEST).find(is_even)?;
    Some(distances[count]).filter(|width| width.is_normal())
}

/// The log density at the point, and each draw's influence on it.
fn local_density(
    draws: ArrayView2<'_, f64>,
    point: f64,
    support: (f64, f64),
) -> Option<(f64, Array2<f64>)> {
    const NODES: usize = 400;
    let width = window(draws, point)?;
    let scaled = |x: f64| ((x - point) / width).clamp(-1.0, 1.0);
    // The kernel 1 − u², times the powers of u.
    let powers = |u: f64| [0, 1, 2, 3, 4].map(|power| (1.0 - u * u) * u.powi(power));
    let add = |sum: [f64; 5], terms: [f64; 5]| std::array::from_fn(|at| sum[at] + terms[at]);
    let observed = draws.iter().map(|&x| powers(scaled(x))).fold([0.0; 5], add);
    let share = observed[0] / draws.len() as f64;

    // Their integrals under the density exp(a + b u + c u²), by the midpoint rule.
    let (low, high) = (scaled(support.0), scaled(support.1));
    let step = (high - low) / NODES as f64;
    let expected = |theta: &[f64]| {
        let terms = (0..NODES).map(|node| low + step * (node as f64 + 0.5)).map(|u| {
            let mass = step * (theta[0] + u * (theta[1] + u * theta[2])).exp();
            powers(u).map(|power| power * mass)
        });
        terms.fold([0.0; 5], add)
    };
    let deviance = |theta: &[f64], gradient: &mut [f64]| {
        let expected = expected(theta);
        (0..3).for_each(|at| gradient[at] = expected[at] - observed[at] / observed[0]);
        expected[0] - (0..3).map(|at| theta[at] * observed[at] / observed[0]).sum::<f64>()
    };
    let theta = minimise(deviance, &[0.0; 3], 1e-6).ok()?.point;

    let moments = expected(&theta);
    let mut hessian: [f64; 9] = std::array::from_fn(|at| moments[at / 3 + at % 3]);
    let mut first_row = [1.0, 0.0, 0.0];
    flujo_linalg::solve(&mut hessian, 3, &mut first_row);
    let influence = |x| first_row.iter().zip(powers(scaled(x))).map(|(a, b)| a * b).sum::<f64>();
    Some((theta[0] + (share / width).ln(), draws.mapv(|x| influence(x) / share)))
}
