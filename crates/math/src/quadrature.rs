//! Integrals of a function of one number.

use crate::special::coefficients::GAUSS_10;

/// The most times that [`integrate`] halves a panel, for each interval that it is given.
const MOST_SPLITS: usize = 300;

/// How far towards an end the function is evaluated, as a ratio of distances.
const REACH: f64 = 1e100;

/// Why an integral has no value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum IntegralError {
    /// The points do not mark out intervals.
    #[error("an integral needs two or more points in rising order, none of them NaN")]
    BadPoints,
    /// The function is NaN or infinite inside the range.
    #[error("the integrand is {value} at {point}; make a singularity one of the points")]
    NotFinite { point: f64, value: f64 },
    /// The function falls too slowly, or rises too fast, towards an end. `sign` is its sign there.
    #[error("the integral diverges at {point}")]
    Diverges { point: f64, sign: f64 },
    /// The tolerance was not met.
    #[error(
        "the integral is about {estimate}, but may be off by {error}; \
         add points where the integrand is rough, or ask for less accuracy"
    )]
    Inaccurate { estimate: f64, error: f64 },
}

/// The integral of `function` from the first of `points` to the last, which may be infinite.
///
/// The error is at most about `tolerance` times the integral of the function's absolute value. The
/// points in between should mark kinks, singularities and narrow peaks, which no rule can be sure
/// to find; a few quantiles serve well for a density. The function is never evaluated at a point.
/// Closer to one than floating-point numbers resolve, it is taken to follow a power law.
///
/// ```
/// use std::f64::consts::PI;
///
/// let density = |x: f64| 1.0 / (x.sqrt() * (1.0 + x));
/// let area = flujo_math::integrate(density, &[0.0, f64::INFINITY], 1e-12)?;
/// assert!((area - PI).abs() < 1e-11);
/// # Ok::<(), flujo_math::IntegralError>(())
/// ```
///
/// # Errors
///
/// If the points are out of order, the function is not finite, the integral diverges or the
/// tolerance cannot be met.
pub fn integrate(
    mut function: impl FnMut(f64) -> f64,
    points: &[f64],
    tolerance: f64,
) -> Result<f64, IntegralError> {
    let function: &mut dyn FnMut(f64) -> f64 = &mut function;
    let arms = arms(function, points)?;
    let mut panels = Vec::new();
    for arm in &arms {
        for (start, width) in [(0.0, 0.5), (0.5, 0.25), (0.75, 0.25)] {
            let whole = arm.rule(function, start, width)?.0;
            panels.push(Panel::new(function, arm, start, width, whole)?);
        }
    }
    let most_panels = panels.len() + MOST_SPLITS * arms.len() / 2;
    loop {
        let total = |part: fn(&Panel) -> f64| panels.iter().map(part).sum::<f64>();
        let (estimate, error) = (total(|p| p.halves[0] + p.halves[1]), total(|p| p.error));
        let allowed = tolerance * total(|panel| panel.size);
        if error <= allowed && estimate.is_finite() {
            return Ok(estimate);
        }
        // Some panel has at least the mean error, so each pass splits one or more.
        let (count, threshold) = (panels.len(), 0.999 * error / panels.len() as f64);
        if count >= most_panels || !error.is_finite() {
            return Err(IntegralError::Inaccurate { estimate, error });
        }
        for index in 0..count {
            let Panel { arm, start, width, halves, error, .. } = panels[index];
            if error >= threshold {
                let half = 0.5 * width;
                panels[index] = Panel::new(function, arm, start, half, halves[0])?;
                panels.push(Panel::new(function, arm, start + half, half, halves[1])?);
            }
        }
    }
}

/// Cuts each interval into two arms, each of which runs from a middle point to one end.
fn arms(function: &mut dyn FnMut(f64) -> f64, points: &[f64]) -> Result<Vec<Arm>, IntegralError> {
    if points.len() < 2 || !points.is_sorted() {
        return Err(IntegralError::BadPoints);
    }
    let mut points = points.to_vec();
    points.dedup();
    if points == [f64::NEG_INFINITY, f64::INFINITY] {
        points.insert(1, 0.0);
    }
    let finite = || points.iter().copied().filter(|point| point.is_finite());
    let (least, most) = (finite().next().unwrap_or(0.0), finite().next_back().unwrap_or(0.0));
    let scale = [most - least, most.abs(), 1.0].into_iter().find(|x| x.is_normal()).unwrap_or(1.0);
    let mut arms = Vec::new();
    for pair in points.windows(2) {
        let half = 0.5 * pair[1] - 0.5 * pair[0];
        let both = match (pair[0].is_finite(), pair[1].is_finite()) {
            (true, true) => [(pair[0], half, false), (pair[1], -half, false)],
            (true, false) => [(pair[0], scale, false), (pair[0], scale, true)],
            (false, _) => [(pair[1], -scale, false), (pair[1], -scale, true)],
        };
        for (origin, offset, is_outward) in both {
            arms.push(Arm::new(function, origin, offset, is_outward)?);
        }
    }
    Ok(arms)
}

/// The points origin + offset · e^(±v) for v from 0 up, on which a power law is an exponential.
struct Arm {
    origin: f64,
    offset: f64,
    /// 1 if the arm runs to infinity, and −1 if it runs to the origin.
    direction: f64,
    /// The last distance from the origin at which the function is evaluated.
    limit: f64,
    /// Distance times the function goes as this power of the distance, there and beyond.
    power: f64,
}

impl Arm {
    fn new(
        function: &mut dyn FnMut(f64) -> f64,
        origin: f64,
        offset: f64,
        is_outward: bool,
    ) -> Result<Self, IntegralError> {
        let (direction, limit, ratio) = if is_outward {
            (1.0, (offset.abs() * REACH).min(1e305), 1.0 / 16.0)
        } else {
            let spacing = origin.abs().next_up() - origin.abs();
            let nearest = (offset.abs() / REACH).max(spacing).max(f64::MIN_POSITIVE);
            (-1.0, nearest.min(offset.abs()), 16.0)
        };
        let power = if is_outward { f64::NEG_INFINITY } else { 1.0 };
        let mut arm = Self { origin, offset, direction, limit, power };
        if !is_outward && limit * ratio * ratio > offset.abs() {
            return Ok(arm);
        }
        let [last, second, third] = [1.0, ratio, ratio * ratio]
            .map(|factor| function(origin + (limit * factor).copysign(offset)));
        let powers = [second / last, third / second].map(|growth| 1.0 + growth.log(ratio));
        // Rounding noise near the end obeys no law, and then the function counts as flat there.
        if (powers[0] - powers[1]).abs() < 1e-3 {
            arm.power = powers[0];
        }
        if arm.power * direction > -1e-12 {
            let point = if is_outward { offset * f64::INFINITY } else { origin };
            return Err(IntegralError::Diverges { point, sign: last.signum() });
        }
        Ok(arm)
    }

    /// The integrand in s, where v = s / (1 − s).
    fn integrand(
        &self,
        function: &mut dyn FnMut(f64) -> f64,
        s: f64,
    ) -> Result<f64, IntegralError> {
        let stretch = 1.0 / (1.0 - s);
        let ln_ratio = self.direction * s * stretch;
        let wanted = self.offset.abs() * ln_ratio.exp();
        let is_beyond = (wanted - self.limit) * self.direction > 0.0;
        let point = self.origin + if is_beyond { self.limit } else { wanted }.copysign(self.offset);
        // The point has been rounded, or held at the limit; the power law carries the value over.
        let reached = (point - self.origin).abs();
        let weight = if is_beyond {
            reached * (self.power * (ln_ratio + (self.offset.abs() / reached).ln())).exp()
        } else if self.direction < 0.0 && self.power < 1.0 {
            reached * (wanted / reached).powf(self.power)
        } else {
            wanted
        };
        if weight == 0.0 || reached == 0.0 {
            return Ok(0.0);
        }
        match function(point) {
            value if value.is_finite() => Ok(value * weight * stretch * stretch),
            value => Err(IntegralError::NotFinite { point, value }),
        }
    }

    /// Gauss's rule for the integrand, and for its absolute value.
    fn rule(
        &self,
        function: &mut dyn FnMut(f64) -> f64,
        start: f64,
        width: f64,
    ) -> Result<(f64, f64), IntegralError> {
        let (mut sum, mut size) = (0.0, 0.0);
        for (node, weight) in GAUSS_10 {
            let term = self.integrand(function, start + node * width)? * weight * width;
            (sum, size) = (sum + term, size + term.abs());
        }
        Ok((sum, size))
    }
}

/// A stretch of an arm, whose error is the gap between the rule on it and on its halves.
#[derive(Clone, Copy)]
struct Panel<'a> {
    arm: &'a Arm,
    start: f64,
    width: f64,
    halves: [f64; 2],
    size: f64,
    error: f64,
}

impl<'a> Panel<'a> {
    fn new(
        function: &mut dyn FnMut(f64) -> f64,
        arm: &'a Arm,
        start: f64,
        width: f64,
        whole: f64,
    ) -> Result<Self, IntegralError> {
        let left = arm.rule(function, start, 0.5 * width)?;
        let right = arm.rule(function, start + 0.5 * width, 0.5 * width)?;
        let (size, error) = (left.1 + right.1, (left.0 + right.0 - whole).abs());
        Ok(Self { arm, start, width, halves: [left.0, right.0], size, error })
    }
}
