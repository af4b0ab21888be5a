//! A diagnostic.

use flujo::diagnostics::{Undefined, mcse_mean, mean};
use flujo::ndarray::{ArrayView2, Axis};

/// How many standard errors the mean of the chains' second halves lies above that of their first,
/// after Geweke (1992).
pub fn drift(draws: ArrayView2<'_, f64>) -> Result<f64, Undefined> {
    let (early, late) = draws.split_at(Axis(1), draws.ncols() / 2);
    let error = mcse_mean(early)?.hypot(mcse_mean(late)?);
    Ok((mean(late)? - mean(early)?) / error)
}

#[cfg(test)]
mod tests {
    use flujo::diagnostics::assert_is_sound;
    use flujo::ndarray::Array2;

    use super::*;

    #[test]
    fn it_passes_the_shared_check_and_sees_a_shift() {
        assert_is_sound(drift);
        let noise = |at: usize| ((at * at) as f64).sin();
        let shifted = |(chain, draw)| noise(200 * chain + draw) + f64::from(draw >= 100);
        assert!(drift(Array2::from_shape_fn((4, 200), shifted).view()).unwrap() > 10.0);
    }

    #[test]
    #[should_panic = "missing or not finite"]
    fn the_check_catches_a_quiet_nan() {
        assert_is_sound(|draws| Ok(draws.sum()));
    }
}
