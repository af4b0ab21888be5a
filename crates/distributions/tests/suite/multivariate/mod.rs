//! The multivariate families, on plain numbers.

mod edges;
mod moments;
mod refusals;
mod table;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const COVARIANCE: [[f64; 3]; 3] = [[2.0, 0.6, -0.3], [0.6, 1.0, 0.25], [-0.3, 0.25, 0.5]];
const LOWER: [[f64; 3]; 3] = [[2.0, 0.0, 0.0], [-0.7, 0.3, 0.0], [1.5, 0.2, 4.0]];
const CENTRE: [f64; 3] = [1.0, -2.0, 0.5];

fn rng() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(1)
}

#[track_caller]
fn close(found: f64, expected: f64) {
    approx::assert_relative_eq!(found, expected, epsilon = 1e-12, max_relative = 1e-10);
}
