//! A kernel.

use flujo::gaussian_processes::{Kernel, Real};

/// Brownian motion from time 0, whose variance grows at this rate.
pub fn brownian<R: Real>(rate: R) -> Kernel<R> {
    Kernel::custom("Brownian", [("rate", rate)], |pair, [rate]| {
        rate * pair.left(0).min(pair.right(0))
    })
}

#[cfg(test)]
mod tests {
    use flujo::gaussian_processes::assert_is_covariance;

    use super::*;

    #[test]
    fn it_passes_the_shared_check() {
        assert_is_covariance(&brownian(2.0), [0.0, 0.5, 0.5, 3.0, 900.0]);
    }

    #[test]
    #[should_panic = "not positive semi-definite"]
    fn the_check_catches_times_before_the_start() {
        assert_is_covariance(&brownian(2.0), [-1.0, 3.0]);
    }

    #[test]
    #[should_panic = "not symmetric"]
    fn the_check_catches_a_lopsided_formula() {
        assert_is_covariance(&Kernel::custom("Left", [], |pair, []| pair.left(0)), [1.0, 3.0]);
    }
}
