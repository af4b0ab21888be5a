//! Where a density is highest: its mode and its narrowest interval.
//!
//! Each search looks over a grid of quantiles first, so that it does not stop at a lesser peak.

use flujo_math::find_root;

use crate::expectation::Inverse;
use crate::{Tail, Tails};

/// The point of greatest density, or `None` if the density is level.
pub(crate) fn mode(tails: &dyn Tails, inverse: Inverse) -> Option<f64> {
    let far = [0.0, 1e-100, 1e-30, 1e-12, 1e-6, 1e-3];
    let masses = far.into_iter().chain((1..=128).map(|step| f64::from(step) / 256.0));
    let mut grid: Vec<f64> =
        masses.flat_map(|p| [inverse(p, 1.0 - p), inverse(1.0 - p, p)]).collect();
    grid.retain(|x| x.is_finite());
    grid.sort_by(f64::total_cmp);
    grid.dedup();
    let heights: Vec<f64> = grid.iter().map(|&x| tails.log_at(x)).collect();
    if grid.len() > 1 && heights.iter().all(|&height| height == heights[0]) {
        return None;
    }
    let best = (0..grid.len()).max_by(|&a, &b| heights[a].total_cmp(&heights[b]))?;
    let (mut low, mut high) = (grid[best.saturating_sub(1)], grid[(best + 1).min(grid.len() - 1)]);
    let (mut top, mut height) = (grid[best], heights[best]);
    let discrete = tails.extent().discrete;
    // Halve the wider side of the best point so far.
    for _ in 0..200 {
        let trial = top.midpoint(if high - top > top - low { high } else { low });
        let trial = if discrete { trial.round() } else { trial };
        if trial <= low || trial >= high || trial == top {
            break;
        }
        let trial_height = tails.log_at(trial);
        if trial_height > height {
            *(if trial > top { &mut low } else { &mut high }) = top;
            (top, height) = (trial, trial_height);
        } else {
            *(if trial > top { &mut high } else { &mut low }) = trial;
        }
    }
    Some(top)
}

/// The narrowest interval that holds `mass`, which is strictly between 0 and 1.
pub(crate) fn narrowest(tails: &dyn Tails, inverse: Inverse, mass: f64) -> (f64, f64) {
    const STEPS: u32 = 32;
    let outside = 1.0 - mass;
    let leaving = |below: f64| {
        let above = outside - below;
        (inverse(below, mass + above), inverse(mass + below, above))
    };
    let width = |(low, high): (f64, f64)| high - low;
    let share = |step: u32| outside * f64::from(step.min(STEPS)) / f64::from(STEPS);
    // Of equal widths, as a uniform density has, the most central is taken.
    let (mut best, mut interval) = (STEPS / 2, leaving(share(STEPS / 2)));
    for step in 0..=STEPS {
        let trial = leaving(share(step));
        if width(trial) < width(interval) * (1.0 - 1e-12) {
            (best, interval) = (step, trial);
        }
    }
    // The width is least where the density is the same at both ends.
    let tilt = |below: f64| {
        let (low, high) = leaving(below);
        tails.log_at(low) - tails.log_at(high)
    };
    let (from, to) = (share(best.saturating_sub(1)), share(best + 1));
    if tilt(from) < 0.0
        && let Ok(level) = find_root(tilt, from, to).map(leaving)
        && width(level) <= width(interval) * (1.0 + 1e-12)
    {
        interval = level;
    }
    if tails.extent().discrete { among_counts(tails, inverse, outside, interval) } else { interval }
}

/// Tries the lower ends near that of a good interval. Of equal widths, the most mass wins.
fn among_counts(
    tails: &dyn Tails,
    inverse: Inverse,
    outside: f64,
    start: (f64, f64),
) -> (f64, f64) {
    let candidates = (-32..=32).filter_map(|step| {
        let low = start.0 + f64::from(step);
        let below = tails.log_beyond(Tail::Lower, low - 1.0).exp();
        let spare = outside * (1.0 + 1e-13) - below;
        (spare >= 0.0 && low >= tails.extent().lower).then(|| {
            let high = inverse(1.0 - spare, spare).max(low);
            (high - low, below + tails.log_beyond(Tail::Upper, high).exp(), (low, high))
        })
    });
    let best = candidates.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    best.map_or(start, |(_, _, interval)| interval)
}
