//! What the checks of the approximations share.

use flujo_model::Review;

/// Too coarse an approximation inflates the length-scales, at which it then looks fine. So a finer
/// one is also tried with the length-scales times these.
pub(crate) const STRETCHES: [f64; 6] = [1.0, 0.5, 0.25, 0.1, 0.04, 0.015];

/// The log evidence that a finer approximation must gain at a shorter length-scale. It is large
/// because the prior of the length-scale is left out.
pub(crate) const DECISIVE: f64 = 5.0;

/// At most so many draws, spread evenly.
pub(crate) fn some_draws(review: &Review<'_>, most: usize) -> Vec<usize> {
    let count = review.draws().min(most);
    (0..count).map(|index| (2 * index + 1) * review.draws() / (2 * count)).collect()
}

/// Whether the value is over the limit, or could not be computed.
pub(crate) fn exceeds(value: f64, limit: f64) -> bool {
    value.is_nan() || value > limit
}
