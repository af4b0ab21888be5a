//! Chains that run off, as they do under an improper posterior.

use flujo_core::SampleError;

use crate::space::Space;

/// A coordinate beyond this has run away.
pub(crate) const FARTHEST: f64 = 1e100;
/// So has a whole number beyond this, on a side where it has no bound.
const FARTHEST_INTEGER: f64 = 1e14;

/// Fails if one of the continuous coordinates has run away.
pub(crate) fn check_continuous(
    space: &Space<'_>,
    mut coordinates: impl Iterator<Item = f64>,
) -> Result<(), SampleError> {
    match coordinates.position(|x| x.is_nan() || x.abs() > FARTHEST) {
        Some(index) => Err(ran_off(&space.continuous_name(index), FARTHEST)),
        None => Ok(()),
    }
}

/// Fails if one of a whole position's whole numbers has run away.
pub(crate) fn check_whole_numbers(space: &Space<'_>, position: &[f64]) -> Result<(), SampleError> {
    for range in &space.integers {
        let value = position[range.coordinate];
        if value.abs() > FARTHEST_INTEGER && !range.has_bounds()[usize::from(value > 0.0)] {
            let name = space.layout.coordinate_name(range.coordinate);
            return Err(ran_off(&name, FARTHEST_INTEGER));
        }
    }
    Ok(())
}

fn ran_off(name: &str, limit: f64) -> SampleError {
    let reason = format!(
        "`{name}` ran off beyond {limit:e} in warm-up, so the posterior is probably improper; \
         give it a proper prior, or rescale it if it really is that large"
    );
    SampleError::Failed { reason }
}
