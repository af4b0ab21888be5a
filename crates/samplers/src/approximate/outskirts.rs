//! A look beyond the farthest draw, where importance weights see nothing.
//!
//! A narrow spike on a wide slab, or a peak on a likelihood that levels off, has one mode and even
//! weights, though most of its mass may lie thousands of sds away.

use std::f64::consts::{LN_2, SQRT_2};

use flujo_core::{RunWarning, WarningKind};

use super::gaussian::HALF_LN_TAU;
use super::problem::Problem;
use super::trial::Weighted;

/// Each coordinate costs two evaluations or more, so only this many are followed.
const MOST_FOLLOWED: usize = 1000;
const MOST_DOUBLINGS: i32 = 64;
/// A way is given up once the log density has fallen this far.
const DEPTH: f64 = 40.0;

/// Whether it matters to miss this share of the mass, which would add this much to a variance of 1.
pub(super) fn matters(share: f64, variance: f64) -> bool {
    share > 0.02 || share > 1e-4 && variance > 0.1
}

/// A warning if mass that matters lies beyond the draws. From one typical draw, each coordinate goes
/// outward in doubling strides, which integrates the tails of its conditional density.
pub(super) fn unreached(problem: &Problem<'_>, weighted: &Weighted) -> Option<RunWarning> {
    let (sample, weights) = (&weighted.sample, weighted.weights.values());
    let [means, sds] = sample.moments(weights);
    let mut ends = vec![[f64::INFINITY, f64::NEG_INFINITY]; means.len().min(MOST_FOLLOWED)];
    for row in sample.rows() {
        ends.iter_mut().zip(row).for_each(|(ends, &x)| *ends = [ends[0].min(x), ends[1].max(x)]);
    }
    let mut sum = 0.0;
    let typical = weights.iter().position(|weight| {
        sum += weight;
        sum > 0.5
    })?;
    let (mut position, here) =
        (sample.rows().nth(typical)?.to_vec(), sample.log_densities[typical]);
    let mut probe = problem.probe();
    let at = (0..ends.len()).find(|&at| {
        let mut log_density = |offset: f64| {
            let own = std::mem::replace(&mut position[at], means[at] + offset);
            let value = probe.value(&position);
            position[at] = own;
            value
        };
        let (mut log_bulk, mut share, mut variance) = (None, 0.0, 0.0);
        for end in ends[at] {
            for doubling in 0..MOST_DOUBLINGS {
                let offset = (end - means[at]) * SQRT_2 * 2_f64.powi(doubling);
                let (value, distance) = (log_density(offset), offset.abs() / sds[at]);
                if !value.is_finite() || value < here - DEPTH {
                    break;
                }
                let bulk =
                    *log_bulk.get_or_insert_with(|| log_density(0.0).max(here) + HALF_LN_TAU);
                let part = (value - bulk).exp() * distance * LN_2;
                (share, variance) = (share + part, variance + part * distance * distance);
            }
        }
        matters(share, variance)
    })?;
    let name = problem.space.continuous_name(at);
    Some(
        RunWarning::new(
            WarningKind::MissedMass,
            format!(
                "the posterior has mass far beyond the farthest draw of `{name}`, as it does under \
             a spike on a slab, or where the likelihood levels off"
            ),
            "see that the priors are proper, and use `Smc`",
        )
        .about(name),
    )
}
