//! Curves against a covariate, and survival.

use flujo_plots::{self as plots, Curves};
use ndarray::{Array2, array};

use crate::support::*;

const X: [f64; 3] = [5.0, -1.0, 2.0];
/// The columns in increasing order of x.
const ORDER: [usize; 3] = [1, 2, 0];

#[test]
fn the_edges_of_a_band_are_the_hdi_at_each_x() {
    let draws = matrix(1001, 3, 0).exp();
    let panel = only(Curves::new(&X, &draws).plot());
    for (label, mass) in [("94% HDI", 0.94), ("50% HDI", 0.5)] {
        let [x, lower, upper] = band(&panel, label);
        assert_eq!(x, [-1.0, 2.0, 5.0]);
        for (at, column) in ORDER.into_iter().enumerate() {
            assert_eq!([lower[at], upper[at]], narrowest(draws.column(column), mass));
        }
    }
    assert_eq!(lines(&panel, "median")[0][2], [5.0, sorted(draws.column(0))[500]]);

    let panel = only(Curves::new(&X, &draws).hdi(0.8).outlined().plot());
    assert_eq!(lines(&panel, "80% HDI")[1][0], [-1.0, narrowest(draws.column(1), 0.8)[1]]);
}

#[test]
fn other_layers_are_what_their_labels_say() {
    let draws = Array2::from_shape_fn((101, 3), |(draw, column)| draw as f64 + X[column]);
    let panel = only(Curves::new(&X, &draws).fan().sd(2.0).draws(4).mean().plot());
    assert_close(band(&panel, "central 98%")[2][0], 99.0 - 1.0, 1e-9);
    assert_close(band(&panel, "central 2%")[2][0], 51.0 - 1.0, 1e-9);
    assert_close(
        band(&panel, "mean ± 2 sd")[1][2],
        55.0 - 2.0 * (101.0 * 102.0 / 12.0_f64).sqrt(),
        1e-9,
    );
    // The middle of the second quarter is draw 37.
    assert_eq!(lines(&panel, "4 of 101 draws")[1], [[-1.0, 36.0], [2.0, 39.0], [5.0, 42.0]]);
    assert_close(lines(&panel, "mean")[0][1][1], 52.0, 1e-12);

    let panel = only(plots::mean_sd(&X, &[1.0, 2.0, 3.0], &[0.5, 1.0, 0.0]));
    assert_eq!(band(&panel, "mean ± 2 sd")[1], [0.0, 3.0, 0.0]);
}

#[test]
fn smoothing_calms_an_edge_and_is_declared() {
    let (x, draws): (Vec<_>, _) = ((0..100).map(f64::from).collect(), matrix(200, 100, 0));
    let roughness =
        |edge: &[f64]| edge.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>();
    let curves = Curves::new(&x, &draws).hdi(0.94);
    let (raw, smooth) = (only(curves.plot()), only(curves.smoothed().plot()));
    assert!(
        roughness(band(&smooth, "94% HDI, smoothed")[1])
            < 0.5 * roughness(band(&raw, "94% HDI")[1])
    );
}

#[test]
fn groups_take_their_own_points_and_data() {
    let draws = array![[1.0, 10.0, 2.0, 20.0]];
    let curves = Curves::new(&[0.0, 0.0, 1.0, 1.0], &draws).median().by(&["a", "b", "a", "b"]);
    let panels = all(curves.data(&[0.2, 0.8], &[15.0, 1.5]).data_by(&["b", "a"]).plot());
    assert_eq!(lines(&panels[1], "median")[0], [[0.0, 10.0], [1.0, 20.0]]);
    assert_eq!(points(&panels[1], "observed"), [[0.2, 15.0]]);
}

#[test]
fn binary_data_are_jittered_only_a_little_and_only_in_y() {
    let draws = array![[0.9, 0.1, 0.5]];
    let figure =
        Curves::new(&X, &draws).binary(&X, &[1.0, 0.0, 1.0], ["setosa", "versicolor"]).plot();
    let panel = only(figure);
    for (point, [x, y]) in
        points(&panel, "observed, jittered").iter().zip([[5.0, 1.0], [-1.0, 0.0], [2.0, 1.0]])
    {
        assert!(point[0] == x && point[1] != y && (point[1] - y).abs() < 0.05);
    }
    assert!(readable(&panel.into()).contains("versicolor"));
}

#[test]
fn a_prediction_takes_its_draws_from_the_trace() {
    let trace = trace();
    let panel = only(plots::prediction(&trace, "a", "latitude", &[48.0, 45.0]));
    assert_eq!(
        band(&panel, "94% HDI")[1][0],
        narrowest(trace.element("a[Cook]").unwrap(), 0.94)[0]
    );
    assert_refused(plots::prediction(&trace, "a", "x", &X), "2 columns of draws, but 3");
    assert_refused(plots::prediction(&trace, "a", "x", &[0.0, f64::NAN]), "`x[1]` is NaN");
}

#[test]
fn survival_steps_down_at_events_and_not_at_censorings() {
    let (times, events) = ([1.0, 2.0, 3.0, 4.0], [true, false, true, false]);
    let draws = array![[1.0, 0.2], [1.0, 0.4], [1.0, 0.5]];
    let panel = only(plots::survival(&times, &events, &[0.0, 4.0], &draws));
    let mut steps = lines(&panel, "Kaplan–Meier")[0].clone();
    steps.dedup();
    assert_eq!(
        steps,
        [[0.0, 1.0], [1.0, 1.0], [1.0, 0.75], [2.0, 0.75], [3.0, 0.75], [3.0, 0.375], [4.0, 0.375]]
    );
    assert_eq!(
        lines(&panel, "censored").iter().map(|tick| tick[0][0]).collect::<Vec<_>>(),
        [2.0, 4.0]
    );
    assert_eq!(lines(&panel, "median")[0][1], [4.0, 0.4]);
}

#[test]
fn lines_and_points_pair_their_values_whatever_holds_them() {
    let table = array![[1.0, 4.0], [3.0, 5.0], [2.0, 6.0]];
    let pairs = vec![[5.0, 4.0], [-1.0, 5.0], [2.0, 6.0]];
    let shape = |figure| only(figure).marks.remove(0).shape;
    assert_eq!(
        shape(plots::line(&X, table.column(1))),
        plots::Geometry::Lines(vec![pairs.clone()])
    );
    assert_eq!(shape(plots::points(&X, table.column(1))), plots::Geometry::Points(pairs));
    assert_refused(plots::line(&X, table.row(0)), "2 y, but 3");
}
