//! An exact draw of a whole number that has few values.
//!
//! The Metropolised form is not used: it flips a fair coin every time, so that in a fixed sweep
//! two such coins would never change from agreeing to differing.

use flujo_core::Stream;

use super::conditional::Conditional;

/// With more values than this, trying them all costs more than Metropolis steps do.
pub(super) const MOST_VALUES: usize = 16;

pub(super) fn step(conditional: &mut Conditional<'_>, stream: &mut Stream) {
    let (first, count) = (conditional.range.lower, conditional.range.count() as usize);
    let log_densities = &mut [0.0; MOST_VALUES][..count];
    for (index, log_density) in log_densities.iter_mut().enumerate() {
        *log_density = conditional.at(first + index as f64);
    }
    conditional.draw(first, log_densities, stream);
}
