//! Bands, smoothing, box plots, correlations and survival, on cases worked by hand.

use approx::assert_abs_diff_eq;
use flujo_diagnostics::*;
use ndarray::array;

use crate::chains::normals;

#[test]
fn a_band_is_the_interval_of_each_column() {
    let draws = normals((200, 5), 0).exp();
    let curves = Pointwise::of(&draws).unwrap();
    let (narrowest, central) = (curves.hdi(0.8).unwrap(), curves.equal_tailed(0.5).unwrap());
    for (at, column) in draws.columns().into_iter().enumerate() {
        let ends = |band: &Band| Ok(Interval { lower: band.lower[at], upper: band.upper[at] });
        assert_eq!(
            (ends(&narrowest), ends(&central)),
            (hdi(column, 0.8), equal_tailed(column, 0.5))
        );
        assert_eq!(Ok(central.lower[at]), quantile(column, 0.25));
        assert_abs_diff_eq!(curves.mean()[at], column.mean().unwrap(), epsilon = 1e-12);
        assert_abs_diff_eq!(curves.sd().unwrap()[at], column.std(1.0), epsilon = 1e-12);
    }
    let message = Pointwise::of(&array![[0.0, f64::NAN]]).unwrap_err().to_string();
    assert_eq!(message, "`curves[0, 1]` is NaN, but must be finite");
}

#[test]
fn a_simultaneous_band_holds_whole_curves() {
    let band = Pointwise::of(&normals((4000, 10), 0)).unwrap().simultaneous(0.9).unwrap();
    let fresh = normals((4000, 10), 1);
    let inside = fresh
        .rows()
        .into_iter()
        .filter(|curve| (0..10).all(|at| (band.lower[at]..=band.upper[at]).contains(&curve[at])));
    assert_abs_diff_eq!(inside.count() as f64 / 4000.0, 0.9, epsilon = 0.027);
}

#[test]
fn smoothing_keeps_a_parabola_and_removes_noise() {
    let x: Vec<f64> = normals((1, 60), 0).iter().map(|z| (8.0 * z).round()).collect();
    let parabola: Vec<f64> = x.iter().map(|x| 3.0 + x - 0.2 * x * x).collect();
    assert_abs_diff_eq!(smooth(&x, &parabola).unwrap()[..], parabola[..], epsilon = 1e-9);
    let x: Vec<f64> = (0..3000).map(|i| f64::from(i) / 500.0).collect();
    let noisy: Vec<f64> =
        x.iter().zip(normals((1, 3000), 1)).map(|(x, z)| x.sin() + 0.1 * z).collect();
    let truth: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    assert_abs_diff_eq!(smooth(&x, &noisy).unwrap()[..], truth[..], epsilon = 0.08);
    assert_eq!(smooth(&[1.0, 1.0], &[2.0, 4.0]), Ok(vec![3.0, 3.0]));
}

#[test]
fn whiskers_stop_at_the_last_value_inside_the_fences() {
    let plot = BoxPlot::of(&[30.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 12.0, -9.0]).unwrap();
    assert_eq!([plot.lower_quartile, plot.median, plot.upper_quartile], [2.0, 4.0, 6.0]);
    assert_eq!(
        (plot.lower_whisker, plot.upper_whisker, plot.outliers),
        (1.0, 12.0, vec![-9.0, 30.0])
    );
}

#[test]
fn a_constant_column_has_no_correlations() {
    let table = array![[1.0, 7.0, 1e200], [2.0, 7.0, 3e200], [3.0, 7.0, 2e200]];
    let matrix = correlation_matrix(&table).unwrap();
    assert_abs_diff_eq!(matrix[[0, 2]].unwrap(), 0.5, epsilon = 1e-14);
    assert_eq!((matrix[[2, 0]], matrix[[2, 2]]), (matrix[[0, 2]], Ok(1.0)));
    assert!(matrix.row(1).iter().all(|&cell| cell == Err(Undefined::Constant)));
}

#[test]
fn survival_counts_those_censored_at_an_event_as_at_risk() {
    let times = [13.0, 9.0, 13.0, 18.0, 23.0, 28.0, 31.0, 34.0, 45.0, 48.0, 161.0];
    let events = [1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 0].map(|flag| flag == 1);
    let curve = kaplan_meier(&times, &events).unwrap();
    assert_eq!(curve.at_risk, [11, 10, 8, 7, 6, 5, 4, 3, 2, 1]);
    let survival = 10.0 / 11.0 * 0.9 * 0.875;
    let greenwood = f64::sqrt(1.0 / 110.0 + 1.0 / 90.0 + 1.0 / 56.0);
    assert_abs_diff_eq!(curve.at(20.0), survival, epsilon = 1e-14);
    assert_abs_diff_eq!(curve.standard_error[2], survival * greenwood, epsilon = 1e-14);
    assert_eq!((curve.at(8.0), curve.median()), (1.0, Some(31.0)));
    assert!(kaplan_meier(&times, &[true]).is_err());
}
