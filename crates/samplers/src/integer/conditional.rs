//! The density of one whole number, given all the other coordinates.

use flujo_core::Stream;
use rand::RngExt;

use crate::space::Integer;

/// What a step sees of the target, and where the step has got to.
pub(super) struct Conditional<'a> {
    pub range: Integer,
    pub value: f64,
    pub log_density: f64,
    /// The log density at another value in range. It is finite or −∞.
    pub evaluate: &'a mut dyn FnMut(f64) -> f64,
}

impl Conditional<'_> {
    /// The log density at any whole number.
    pub(super) fn at(&mut self, value: f64) -> f64 {
        if value == self.value {
            self.log_density
        } else if self.range.contains(value) {
            (self.evaluate)(value)
        } else {
            f64::NEG_INFINITY
        }
    }

    /// Moves to `proposal` with the Metropolis–Hastings probability, which it returns. `odds` is
    /// the chance of proposing the way back over that of proposing the way there.
    pub(super) fn consider(&mut self, proposal: f64, odds: f64, stream: &mut Stream) -> f64 {
        let log_density = self.at(proposal);
        let probability = ((log_density - self.log_density).exp() * odds).min(1.0);
        if stream.random::<f64>() < probability {
            (self.value, self.log_density) = (proposal, log_density);
        }
        probability
    }

    /// Moves to one of the values from `first` up, in proportion to their densities, of which one
    /// at least is not zero. Returns the logarithm of the sum of those.
    pub(super) fn draw(&mut self, first: f64, log_densities: &[f64], stream: &mut Stream) -> f64 {
        let greatest = log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let weights = log_densities.iter().map(|log_density| (log_density - greatest).exp());
        let total: f64 = weights.clone().sum();
        let (threshold, mut sum) = (stream.random::<f64>() * total, 0.0);
        for (index, weight) in weights.enumerate() {
            sum += weight;
            if sum > threshold {
                (self.value, self.log_density) = (first + index as f64, log_densities[index]);
                break;
            }
        }
        greatest + total.ln()
    }
}
