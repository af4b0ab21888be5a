//! Sums over slices, with independent partial sums so that they vectorise.

const LANES: usize = 8;

/// `Σ term(aᵢ, bᵢ)` over slices of equal length.
#[inline]
fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut partial = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            partial[lane] += term(a[lane], b[lane]);
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b));
    partial.into_iter().chain(rest).sum()
}

/// `Σ aᵢ bᵢ` over slices of equal length.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// `Σ (xᵢ − centre)²`.
pub(crate) fn squares_about(values: &[f64], centre: f64) -> f64 {
    sum_pairs(values, values, |x, _| (x - centre) * (x - centre))
}

/// The mean of one or more values, summed as offsets from the first. So it is exact for equal
/// values, and loses no digits to a common offset.
pub(crate) fn mean(values: &[f64]) -> f64 {
    let origin = values[0];
    origin + sum_pairs(values, values, |x, _| x - origin) / values.len() as f64
}

/// Whether a spread is within the rounding error of numbers of this magnitude.
pub(crate) fn is_rounding_error(spread: f64, magnitude: f64) -> bool {
    spread <= 4.0 * f64::EPSILON * magnitude
}
