//! Roots of a function of one number.

/// Why no root was found.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum RootError {
    /// The function has one sign at both ends.
    #[error("the function has the same sign at {lower} and at {upper}; widen the interval")]
    NotBracketed { lower: f64, upper: f64 },
    /// The function gave NaN.
    #[error("the function is NaN at {point}; keep the interval within its domain")]
    NotANumber { point: f64 },
}

#[derive(Clone, Copy)]
struct Sample {
    x: f64,
    y: f64,
}

fn sample(function: &mut impl FnMut(f64) -> f64, x: f64) -> Result<Sample, RootError> {
    let x = x.clamp(f64::MIN, f64::MAX);
    let y = if x.is_nan() { x } else { function(x) };
    if y.is_nan() { Err(RootError::NotANumber { point: x }) } else { Ok(Sample { x, y }) }
}

/// The point between `lower` and `upper` where `function` changes sign, to two units in the last
/// place, whatever its magnitude.
///
/// The ends and the function's values may be infinite. A smooth function takes about ten
/// evaluations, and none takes more than 330.
///
/// ```
/// let root = flujo_math::find_root(|x| x.ln() + 500.0, 0.0, f64::INFINITY)?;
/// assert!((root / (-500f64).exp() - 1.0).abs() < 1e-13);
/// # Ok::<(), flujo_math::RootError>(())
/// ```
///
/// # Errors
///
/// If the function has the same sign at both ends, or gives NaN.
pub fn find_root(
    mut function: impl FnMut(f64) -> f64,
    lower: f64,
    upper: f64,
) -> Result<f64, RootError> {
    let (first, second) = (sample(&mut function, lower)?, sample(&mut function, upper)?);
    if !brackets(first, second) {
        return Err(RootError::NotBracketed { lower, upper });
    }
    narrow(&mut function, first, second)
}

/// [`find_root`] for an increasing function, from a guess: it walks towards the root in steps that
/// start at `step` and grow ever faster, and never leaves the `bounds`.
///
/// # Errors
///
/// If the function has not changed sign by the bound, or gives NaN.
pub fn find_root_near(
    mut function: impl FnMut(f64) -> f64,
    guess: f64,
    step: f64,
    (lower, upper): (f64, f64),
) -> Result<f64, RootError> {
    let inside = |x: f64| {
        if x < lower {
            lower
        } else if x > upper {
            upper
        } else {
            x
        }
    };
    let mut last = sample(&mut function, inside(guess))?;
    let size = step.abs().max(last.x.abs() * f64::EPSILON).max(f64::MIN_POSITIVE);
    let mut step = size.copysign(-last.y);
    // Growth by 2, 4, 8, … crosses every magnitude within 66 steps.
    for power in 1..=66 {
        let next = sample(&mut function, inside(last.x + step))?;
        if brackets(last, next) {
            return narrow(&mut function, next, last);
        }
        if next.x == last.x {
            break;
        }
        (last, step) = (next, step * 2f64.powi(power));
    }
    Err(RootError::NotBracketed { lower, upper })
}

fn brackets(first: Sample, second: Sample) -> bool {
    first.y.min(second.y) <= 0.0 && first.y.max(second.y) >= 0.0
}

/// Chandrupatla's method, which interpolates where that is safe. Its bisection halves the count of
/// floating-point numbers in the bracket, and is forced when four steps have not done so.
fn narrow(
    function: &mut impl FnMut(f64) -> f64,
    mut newest: Sample,
    mut opposite: Sample,
) -> Result<f64, RootError> {
    let mut dropped = None;
    let (mut target, mut slow_steps) = (u64::MAX, 0);
    loop {
        let (low, high) = (rank(newest.x.min(opposite.x)), rank(newest.x.max(opposite.x)));
        let count = high.abs_diff(low);
        if count <= 2 || newest.y == 0.0 || opposite.y == 0.0 {
            return Ok(if newest.y.abs() < opposite.y.abs() { newest.x } else { opposite.x });
        }
        (target, slow_steps) =
            if count <= target { (count.div_ceil(2), 0) } else { (target, slow_steps + 1) };
        let proposal = match dropped.and_then(|dropped| interpolate(newest, opposite, dropped)) {
            _ if slow_steps >= 4 => low.midpoint(high),
            Some(x) => rank(x),
            None if low <= 0 && high >= 0 => rank(newest.x.midpoint(opposite.x)),
            None => low.midpoint(high),
        };
        let next = sample(function, unrank(proposal.clamp(low + 1, high - 1)))?;
        if (next.y < 0.0) == (newest.y < 0.0) {
            dropped = Some(newest);
        } else {
            (dropped, opposite) = (Some(opposite), newest);
        }
        newest = next;
    }
}

/// The root of the inverse quadratic through three samples, if that is monotonic between them.
fn interpolate(a: Sample, b: Sample, c: Sample) -> Option<f64> {
    let (along, up) = ((a.x - b.x) / (c.x - b.x), (a.y - b.y) / (c.y - b.y));
    if !(up * up < along && (1.0 - up) * (1.0 - up) < 1.0 - along) {
        return None;
    }
    let (near, far) = if a.y.abs() < b.y.abs() { (a, b) } else { (b, a) };
    let term =
        |p: Sample, q: Sample| (p.x - near.x) * (near.y / (near.y - p.y)) * (q.y / (q.y - p.y));
    Some(near.x + term(far, c) + term(c, far)).filter(|x| x.is_finite())
}

/// The place of x among the floating-point numbers, counting from 0.
fn rank(x: f64) -> i64 {
    let size = x.abs().to_bits().cast_signed();
    if x < 0.0 { -size } else { size }
}

fn unrank(rank: i64) -> f64 {
    f64::from_bits(rank.unsigned_abs()).copysign(rank as f64)
}
