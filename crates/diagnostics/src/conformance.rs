//! The check that a statistic of draws keeps the rules of this crate.

use ndarray::{Array2, ArrayView2, Axis, Slice};

use crate::Undefined;

/// Panics unless a statistic of chain × draw is finite for ordinary draws, ignores the order of the
/// chains and the layout of the array, is [`Undefined`] where a draw is missing or not finite, and
/// is never NaN for short, constant, tiny or huge draws.
///
/// ```
/// flujo_diagnostics::assert_is_sound(|draws| flujo_diagnostics::ess_bulk(draws));
/// ```
#[track_caller]
pub fn assert_is_sound(statistic: impl Fn(ArrayView2<'_, f64>) -> Result<f64, Undefined>) {
    let draws = Array2::from_shape_fn((4, 100), |(chain, draw)| {
        (((100 * chain + draw) * (100 * chain + draw)) as f64).sin()
    });
    let value = statistic(draws.view());
    let value =
        value.unwrap_or_else(|reason| panic!("it is undefined for ordinary draws: {reason}"));
    assert!(value.is_finite(), "it is {value} for ordinary draws");

    let by_columns = draws.t().as_standard_layout().into_owned();
    let reversed = draws.slice_axis(Axis(0), Slice::new(0, None, -1));
    for (what, same) in
        [("stored by columns", by_columns.t()), ("in reverse chain order", reversed)]
    {
        let found = statistic(same);
        let is_same = found.is_ok_and(|found| (found - value).abs() <= 1e-9 * value.abs());
        assert!(is_same, "it is {value}, but {found:?} for the same draws {what}");
    }

    let spoilt = [f64::NAN, f64::INFINITY].map(|bad| {
        let mut draws = draws.clone();
        draws[[2, 7]] = bad;
        draws
    });
    for bad in spoilt.iter().chain(&[Array2::zeros((0, 0)), Array2::zeros((4, 0))]) {
        let found = statistic(bad.view());
        assert!(found.is_err(), "it is {found:?} for draws that are missing or not finite");
    }

    let short = (1..4).map(|length| draws.slice_axis(Axis(1), (..length).into()).to_owned());
    let scaled = [0.0, 1e-150, 1e150].map(|scale| &draws * scale);
    for awkward in short.chain(scaled) {
        let is_nan = statistic(awkward.view()).is_ok_and(f64::is_nan);
        assert!(
            !is_nan,
            "it is NaN, not `Undefined`, for {:?} draws like {}",
            awkward.dim(),
            awkward[[0, 0]]
        );
    }
}
