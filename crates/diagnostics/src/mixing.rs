//! Closer looks at how chains mix: by lag, by rank, by region and by length.

use ndarray::{Array2, AsArray, Axis, Ix2, Slice};

use crate::autocovariance::Fourier;
use crate::moments::Moments;
use crate::order::Order;
use crate::statistics::compute;
use crate::sums::{dot, mean, squares_about};
use crate::support::groups;
use crate::{Undefined, input};

/// Each chain's autocorrelations, from lag 0 to `max_lag` or as far as the chain goes. They are
/// undefined for a chain that is stuck.
///
/// # Errors
///
/// If there are no draws, or one is not finite.
pub fn autocorrelation<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    max_lag: usize,
) -> Result<Vec<Result<Vec<f64>, Undefined>>, Undefined> {
    let draws = draws.into();
    let (values, length) = (input::finite("draws", draws)?, draws.ncols());
    let fourier = Fourier::new(length);
    let of_chain = |chain: &[f64]| {
        let products = fourier.lagged_products([&Moments::direction(chain)?[..]].into_iter());
        Ok(products[..=max_lag.min(length - 1)].iter().map(|x| x / products[0]).collect())
    };
    Ok(values.chunks_exact(length).map(of_chain).collect())
}

/// Where each chain's draws rank among those of all chains. Chains that agree are flat.
#[derive(Clone, Debug, PartialEq)]
pub struct RankHistogram {
    /// The bins' edges, evenly spaced from 0 to the number of draws in all chains.
    pub edges: Vec<f64>,
    /// The draws in each bin, as chain × bin.
    pub counts: Array2<f64>,
    /// The count of a flat histogram.
    pub expected: f64,
}

/// Counts each chain's ranks in bins of equal width.
///
/// Tied draws are spread evenly over the ranks that they share, so a discrete variable that mixes
/// well is flat too.
///
/// # Errors
///
/// If there are no draws, one is not finite, or there are no bins or more than 1000.
pub fn rank_histogram<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    bins: usize,
) -> Result<RankHistogram, Undefined> {
    input::parts("the number of bins", bins)?;
    let draws = draws.into();
    let order = Order::new(&input::finite("draws", draws)?);
    let total = order.count();
    let edges: Vec<f64> = (0..=bins).map(|bin| (bin * total) as f64 / bins as f64).collect();
    let mut counts = Array2::zeros((draws.nrows(), bins));
    for (ranks, tied) in order.ties() {
        for bin in ranks.start * bins / total..(ranks.end * bins).div_ceil(total) {
            let overlap = edges[bin + 1].min(ranks.end as f64) - edges[bin].max(ranks.start as f64);
            for &(_, place) in tied {
                counts[[place / draws.ncols(), bin]] += overlap / tied.len() as f64;
            }
        }
    }
    Ok(RankHistogram { edges, counts, expected: draws.ncols() as f64 / bins as f64 })
}

/// The effective sample size for one slice of a distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RegionEss {
    /// The probability of the quantile where the slice starts.
    pub lower: f64,
    /// The probability of the quantile where it ends.
    pub upper: f64,
    /// See [`ess_region`](crate::ess_region).
    pub ess: Result<f64, Undefined>,
}

/// The effective sample size in each of several slices of equal probability. It shows where the
/// chains stick, such as in the neck of a funnel.
///
/// # Errors
///
/// If there are no draws, one is not finite, or there are no regions or more than 1000.
pub fn ess_by_region<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    regions: usize,
) -> Result<Vec<RegionEss>, Undefined> {
    input::parts("the number of regions", regions)?;
    compute(draws.into(), |quantity| {
        let region = |index: usize| {
            let [lower, upper] = [index, index + 1].map(|edge| edge as f64 / regions as f64);
            RegionEss { lower, upper, ess: quantity.ess_region(lower, upper) }
        };
        Ok((0..regions).map(region).collect())
    })
}

/// The effective sample sizes of the first draws of each chain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GrowingEss {
    /// How many draws those are, in all chains.
    pub draws: usize,
    /// See [`ess_bulk`](crate::ess_bulk).
    pub bulk: Result<f64, Undefined>,
    /// See [`ess_tail`](crate::ess_tail).
    pub tail: Result<f64, Undefined>,
}

/// The effective sample sizes as the chains grow in equal steps to their full length. They grow in
/// proportion if the chains mix; if they level off, more draws will not help.
///
/// # Errors
///
/// If there are no draws, one is not finite, or there are no steps or more than 1000.
pub fn ess_by_draws<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    steps: usize,
) -> Result<Vec<GrowingEss>, Undefined> {
    input::parts("the number of steps", steps)?;
    let draws = draws.into();
    let steps = steps.min(draws.ncols()).max(1);
    let up_to = |step: usize| {
        let first = draws.slice_axis(Axis(1), Slice::from(..draws.ncols() * step / steps));
        compute(first, |quantity| {
            let (bulk, tail) = (quantity.ess_bulk(), quantity.ess_tail());
            Ok(GrowingEss { draws: first.len(), bulk, tail })
        })
    };
    (1..=steps).map(up_to).collect()
}

/// Nested R-hat, for many short chains: `√(1 + B / W)`, where `B` is the variance between
/// superchains and `W` that within them.
///
/// A superchain is a set of chains that started from one point; `superchains` gives each chain's.
/// One draw a chain is enough. With `M` chains of one draw in each, expect `√(1 + 1 / M)`.
///
/// Margossian et al. (2024), "Nested R-hat: assessing the convergence of Markov chain Monte Carlo
/// when running many short chains".
///
/// # Errors
///
/// If a draw is not finite or the draws are constant, or unless there are two or more superchains
/// of equal size, with two or more draws in each.
pub fn rhat_nested<'a>(
    draws: impl AsArray<'a, f64, Ix2>,
    superchains: &[usize],
) -> Result<f64, Undefined> {
    let draws = draws.into();
    let values = input::finite("draws", draws)?;
    input::length("labels of superchains", superchains.len(), draws.nrows())?;
    let members = groups(superchains);
    input::at_least("superchains", members.len(), 2)?;
    input::at_least("draws in a superchain", values.len() / members.len(), 2)?;
    let values = Moments::direction(&values)?;
    let chains: Vec<&[f64]> = values.chunks_exact(draws.ncols()).collect();
    let variance = |x: &[f64]| squares_about(x, mean(x)) / (x.len() - 1).max(1) as f64;
    let (mut centres, mut within) = (Vec::new(), 0.0);
    for (_, own) in &members {
        input::length("chains in a superchain", own.len(), members[0].1.len())?;
        let (means, variances): (Vec<f64>, Vec<f64>) =
            own.iter().map(|&chain| (mean(chains[chain]), variance(chains[chain]))).unzip();
        centres.push(mean(&means));
        within += (variance(&means) + mean(&variances)) / members.len() as f64;
    }
    Ok((1.0 + variance(&centres) / within).sqrt())
}

/// An [`ebfmi`] below this is a reason to reparameterise.
pub const EBFMI_LIMIT: f64 = 0.3;

/// Each chain's estimated Bayesian fraction of missing information, from the Hamiltonian at each
/// draw: `Σ (Eₙ − Eₙ₋₁)² / Σ (Eₙ − Ē)²`.
///
/// It is low when fresh momenta change the energy by little, next to the range that the chain must
/// cover. Heavy tails and funnels do that.
///
/// Betancourt (2016), "Diagnosing suboptimal cotangent disintegrations in Hamiltonian Monte Carlo".
///
/// # Errors
///
/// If there are no energies, one is not finite, or those of a chain are constant.
pub fn ebfmi<'a>(energy: impl AsArray<'a, f64, Ix2>) -> Result<Vec<f64>, Undefined> {
    let energy = energy.into();
    let of_chain = |chain: &[f64]| {
        let steps: Vec<f64> = changes(&Moments::direction(chain)?).collect();
        Ok(dot(&steps, &steps))
    };
    input::finite("energies", energy)?.chunks_exact(energy.ncols()).map(of_chain).collect()
}

/// The two samples whose spreads [`ebfmi`] compares, pooled over chains.
#[derive(Clone, Debug, PartialEq)]
pub struct Energy {
    /// Each energy less the mean of all.
    pub marginal: Vec<f64>,
    /// Each energy less the one before it in its chain.
    pub transitions: Vec<f64>,
}

/// The spread of the Hamiltonian and that of its changes, which should be alike.
///
/// # Errors
///
/// If an energy is not finite, or a chain has fewer than two.
pub fn energy_distributions<'a>(energy: impl AsArray<'a, f64, Ix2>) -> Result<Energy, Undefined> {
    let energy = energy.into();
    let values = input::finite("energies", energy)?;
    input::at_least("draws in a chain", energy.ncols(), 2)?;
    let centre = Moments::of(&values).mean;
    let transitions = values.chunks_exact(energy.ncols()).flat_map(changes).collect();
    Ok(Energy { marginal: values.iter().map(|value| value - centre).collect(), transitions })
}

fn changes(chain: &[f64]) -> impl Iterator<Item = f64> {
    chain.windows(2).map(|pair| pair[1] - pair[0])
}
