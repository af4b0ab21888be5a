//! Choosing draws by weight.

use flujo_core::Stream;
use rand::RngExt;

use super::WeightError;
use super::kernels::greatest;

/// Chooses `count` indices in proportion to `weights`, which need not sum to 1.
///
/// The choice is systematic: each index comes up its expected number of times, rounded up or down,
/// which adds less noise than independent choices do. The indices are in increasing order.
///
/// ```
/// use flujo_core::Seed;
///
/// let mut stream = Seed(1).generator();
/// assert_eq!(flujo_diagnostics::resample(&[1.0, 0.0, 3.0], 4, &mut stream)?, [0, 2, 2, 2]);
/// # Ok::<(), flujo_diagnostics::WeightError>(())
/// ```
///
/// # Errors
///
/// If a weight is negative or not finite, or none is positive.
pub fn resample(
    weights: &[f64],
    count: usize,
    stream: &mut Stream,
) -> Result<Vec<usize>, WeightError> {
    if let Some(draw) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(WeightError::Weight { draw, value: weights[draw] });
    }
    let last = weights.iter().rposition(|&weight| weight > 0.0).ok_or(WeightError::NoWeight)?;
    let unit = greatest(weights);
    let spacing = weights.iter().map(|weight| weight / unit).sum::<f64>() / count as f64;
    let offset: f64 = stream.random();
    let (mut index, mut reached) = (0, weights[0] / unit);
    let choose = |choice: usize| {
        while reached <= (choice as f64 + offset) * spacing && index < last {
            index += 1;
            reached += weights[index] / unit;
        }
        index
    };
    Ok((0..count).map(choose).collect())
}
