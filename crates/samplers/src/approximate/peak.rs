//! Climbing to a maximum: L-BFGS, then again in the coordinates that the Hessian makes round.

use flujo_math::{MinimiseError, Minimum, minimise_within};

use super::Surface;
use super::curvature::{Axes, Reading, STEP};
use crate::algebra::{along, dot, is_finite};

const MOST_ROUNDS: usize = 16;
/// A search ends after this many rounds that gained nothing.
const MOST_IDLE_ROUNDS: usize = 5;

/// A position, with the function's value and gradient there.
#[derive(Clone, Debug)]
pub(super) struct Spot {
    pub position: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Spot {
    /// `None` unless the value and the gradient are finite.
    pub(super) fn at(surface: &mut Surface<'_>, position: Vec<f64>) -> Option<Self> {
        let mut gradient = vec![0.0; position.len()];
        let value = surface(&position, &mut gradient);
        (value.is_finite() && is_finite(&gradient)).then_some(Self { position, value, gradient })
    }

    /// Whether no coordinate's relative change would change the value by more than this share.
    pub(super) fn is_level(&self, tolerance: f64) -> bool {
        let Self { position: point, value, gradient } = self.clone();
        Minimum { point, value, gradient }.relative_gradient() <= tolerance
    }
}

/// The highest point that L-BFGS reaches, unless the function is not finite at `start`.
pub(super) fn climb(
    surface: &mut Surface<'_>,
    start: &[f64],
    tolerance: f64,
    evaluations: usize,
) -> Option<Spot> {
    let negate = |values: &mut [f64]| values.iter_mut().for_each(|value| *value = -*value);
    let depth = |position: &[f64], gradient: &mut [f64]| {
        let value = surface(position, gradient);
        negate(gradient);
        -value
    };
    match minimise_within(depth, start, tolerance, evaluations) {
        Ok(mut end) | Err(MinimiseError::NotConverged(mut end)) => {
            negate(&mut end.gradient);
            Some(Spot { position: end.point, value: -end.value, gradient: end.gradient })
        }
        Err(_) => None,
    }
}

/// [`climb`] in the coordinates of `axes`, until no slope along them is above `tolerance`.
pub(super) fn climb_along(
    surface: &mut Surface<'_>,
    from: &Spot,
    axes: &Axes,
    tolerance: f64,
    evaluations: usize,
) -> Spot {
    let (mut best, mut gradient) = (from.clone(), from.gradient.clone());
    let mut whitened = |lengths: &[f64], slopes: &mut [f64]| {
        let position = axes.place(&from.position, lengths);
        let value = surface(&position, &mut gradient);
        slopes.copy_from_slice(&axes.slopes(&gradient));
        if value > best.value && is_finite(&gradient) {
            best = Spot { position, value, gradient: gradient.clone() };
        }
        value - from.value
    };
    climb(&mut whitened, &vec![0.0; axes.size], tolerance, evaluations);
    best
}

/// Where a search ended.
#[derive(Clone, Debug)]
pub(super) struct Peak {
    pub spot: Spot,
    /// Unless there are too many coordinates to measure them.
    pub axes: Option<Axes>,
    /// Whether it is a smooth maximum, curved in every direction as far as that was measured.
    pub is_regular: bool,
}

/// How hard [`Peak::refine`] works.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Care {
    /// The last digits, and proof that the curvature is real.
    Full,
    /// To 10⁻³ sd, which one Hessian usually gives if the axes are from a point nearby.
    Rough,
}

impl Peak {
    /// Climbs on from the end of a first search. It measures the curvature, if there are no more
    /// than `most_measured` coordinates.
    pub(super) fn above(surface: &mut Surface<'_>, end: Spot, most_measured: usize) -> Self {
        if (1..=most_measured).contains(&end.position.len()) {
            let axes = Axes::near(&end.position);
            return Self::refine(surface, end, axes, Care::Full);
        }
        let spot = climb(surface, &end.position, 1e-8, 5000).unwrap_or(end);
        Self { is_regular: spot.is_level(1e-6), spot, axes: None }
    }

    /// Measures the curvature and climbs by turns, until Newton's step would gain nothing: a test
    /// that does not depend on the coordinates' scales.
    pub(super) fn refine(
        surface: &mut Surface<'_>,
        mut spot: Spot,
        mut axes: Axes,
        care: Care,
    ) -> Self {
        let (mut idle, mut flat, mut was_near, mut is_regular) = (0, 0, false, false);
        for _ in 0..MOST_ROUNDS {
            let (reading, before) = (axes.measure(surface, &spot.position, STEP), spot.value);
            flat = if reading == Reading::NotConcave { flat + 1 } else { 0 };
            // Axes stretched so far would lead along a ridge to where rounding is all that is left.
            if reading == Reading::Wall || (flat > 2 && idle >= 2) || idle == MOST_IDLE_ROUNDS {
                break;
            }
            let distance = newton_distance(&axes, &spot);
            if reading == Reading::Settled && distance < 1e-3 {
                is_regular = care == Care::Rough || distance < 1e-7 || was_near;
                spot = polish(surface, spot, &axes);
                if is_regular {
                    break;
                }
                was_near = true;
            } else if distance > 1e-4 {
                let end = climb_along(surface, &spot, &axes, 1e-4, 200 + 4 * axes.size);
                spot = polish(surface, end, &axes);
            } else if reading == Reading::NotConcave {
                spot = leave_saddle(surface, spot, &axes);
            }
            idle = if spot.value - before > 1e-9 * before.abs().max(1.0) { 0 } else { idle + 1 };
        }
        if is_regular && care == Care::Full {
            is_regular = axes.is_confirmed(surface, &spot.position, &spot.gradient);
        }
        Self { spot, axes: Some(axes), is_regular }
    }

    /// The axes, if they were measured and it is a smooth maximum.
    pub(super) fn regular_axes(&self) -> Option<&Axes> {
        self.axes.as_ref().filter(|_| self.is_regular)
    }

    /// ln ∫ exp f around the peak, by Laplace's method. Without axes, the height stands in for it.
    pub(super) fn log_mass(&self) -> f64 {
        let spread =
            |axes: &Axes| axes.log_volume + axes.size as f64 * super::gaussian::HALF_LN_TAU;
        self.spot.value + self.axes.as_ref().map_or(0.0, spread)
    }
}

/// The length of Newton's step, in sds.
fn newton_distance(axes: &Axes, spot: &Spot) -> f64 {
    let slopes = axes.slopes(&spot.gradient);
    dot(&slopes, &slopes).sqrt()
}

/// Takes Newton's steps while they converge fast. They need only the gradient, which still points
/// the way where changes in the value are lost in rounding.
fn polish(surface: &mut Surface<'_>, mut spot: Spot, axes: &Axes) -> Spot {
    for _ in 0..4 {
        let distance = newton_distance(axes, &spot);
        if !(1e-10..0.01).contains(&distance) {
            break;
        }
        let next = Spot::at(surface, axes.place(&spot.position, &axes.slopes(&spot.gradient)));
        let least = spot.value - 1e-9 * spot.value.abs().max(1.0);
        match next
            .filter(|next| next.value >= least && newton_distance(axes, next) < 0.5 * distance)
        {
            Some(next) => spot = next,
            None => break,
        }
    }
    spot
}

/// A higher point along the first axis, if there is one.
fn leave_saddle(surface: &mut Surface<'_>, spot: Spot, axes: &Axes) -> Spot {
    let (axis, least) = (&axes.rows[..axes.size], spot.value + 1e-6 * spot.value.abs().max(1.0));
    let lengths = [1.0, -1.0, 0.1, -0.1].into_iter();
    let mut tries =
        lengths.filter_map(|length| Spot::at(surface, along(&spot.position, axis, length)));
    tries.find(|higher| higher.value > least).unwrap_or(spot)
}

/// How far the function dips below both of two spots, on the straight way between them.
pub(super) fn valley(surface: &mut Surface<'_>, one: &Spot, other: &Spot) -> f64 {
    let (way, mut gradient) = (along(&other.position, &one.position, -1.0), one.gradient.clone());
    let rim = one.value.min(other.value);
    let depths = [0.15, 0.5, 0.85].map(|share| {
        let value = surface(&along(&one.position, &way, share), &mut gradient);
        if value.is_nan() { f64::INFINITY } else { rim - value }
    });
    depths.into_iter().fold(0.0, f64::max)
}

/// The peaks above the ends of some searches, highest first, with a valley between any two. The
/// ends that are left after `patience` irregular peaks are passed over.
pub(super) fn distinct_peaks(
    surface: &mut Surface<'_>,
    mut ends: Vec<Spot>,
    most_measured: usize,
    mut patience: usize,
) -> Vec<Peak> {
    let mut peaks: Vec<Peak> = Vec::new();
    let same = |surface: &mut Surface<'_>, peaks: &[Peak], spot: &Spot| {
        let rounding = 1e-6 * spot.value.abs().max(1.0);
        peaks.iter().position(|peak| valley(surface, &peak.spot, spot) <= rounding)
    };
    ends.sort_by(|one, other| other.value.total_cmp(&one.value));
    for end in ends {
        let is_known = |at: usize| peaks[at].is_regular || peaks[at].spot.value - end.value < 1e-3;
        if patience == 0 || same(surface, &peaks, &end).is_some_and(is_known) {
            continue;
        }
        let peak = Peak::above(surface, end, most_measured);
        patience -= usize::from(!peak.is_regular);
        match same(surface, &peaks, &peak.spot) {
            Some(at) if peaks[at].spot.value < peak.spot.value - 1e-6 => peaks[at] = peak,
            Some(_) => {}
            None => peaks.push(peak),
        }
    }
    peaks.sort_by(|one, other| other.spot.value.total_cmp(&one.spot.value));
    peaks
}
