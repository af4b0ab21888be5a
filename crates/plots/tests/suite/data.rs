//! Data, distributions and matrices.

use flujo_core::Data;
use flujo_diagnostics::{Binning, Kde};
use flujo_distributions::{Bernoulli, Beta, Cauchy, Flat, Normal, Poisson};
use flujo_plots::{self as plots, Geometry};
use ndarray::array;

use crate::support::*;

fn data() -> Data {
    Data::new()
        .with("x", [1.0, 2.0, 3.0, 4.0, 50.0, 7.0, 9.0, f64::NAN])
        .with("y", [-2.0, -4.0, -6.0, -8.0, -100.0, -14.0, -18.0, 0.0])
        .with("site", ["a", "a", "a", "a", "a", "b", "b", "b"])
}

#[test]
fn summaries_by_group_leave_out_missing_rows_and_say_so() {
    let figure = plots::box_plot(&data(), "x", Some("site")).unwrap();
    let text = readable(&figure);
    assert!(text.contains("b (n = 2)") && text.contains("not finite: 1."), "{text}");
    assert_eq!(bars(&figure.panels[0], "quartiles")[0].map(|corner| corner[0]), [2.0, 4.0]);
    assert_eq!(points(&figure.panels[0], "beyond"), [[50.0, 0.0]]);

    let panel = only(plots::group_means(&data(), "x", "site"));
    assert_eq!(points(&panel, "mean"), [[12.0, 0.0], [8.0, 1.0]]);
    assert_close(lines(&panel, "± sd")[1][1][0], 8.0 + 2f64.sqrt(), 1e-12);

    assert_eq!(
        points(&only(plots::scatter(&data(), "x", "y", Some("site"))), "b"),
        [[7.0, -14.0], [9.0, -18.0]]
    );
    assert_refused(plots::scatter(&data(), "x", "z", None), "no column `z`");
    assert_refused(plots::scatter(&data(), "x", "site", None), "`site` is not a vector of numbers");
    assert_refused(plots::scatter(&data().with("z", [1.0]), "x", "z", None), "but 8 are needed");
}

#[test]
fn matrices_print_their_values() {
    assert_eq!(readable(&plots::correlations(&data(), &[]).unwrap()).matches("−1.00").count(), 2);
    let figure =
        plots::heat_map("km", &array![[12.0, 340.0], [f64::NAN, 56.0]], &["p", "q"], &["r", "s"]);
    let (_, words) = words(&figure.unwrap().to_svg().unwrap());
    let middle = |text: &str| {
        let word = words.iter().find(|word| word.text == text).unwrap();
        [0, 1].map(|axis| word.min[axis].midpoint(word.max[axis]))
    };
    assert_close(middle("340")[0], middle("s")[0], 0.5);
    assert_close(middle("340")[1], middle("p")[1], 0.5);
    assert!(middle("p")[1] < middle("q")[1]);

    let panel = only(plots::surface(
        "k",
        &array![[-1.0, 0.0, 3.0], [0.0, 0.0, 0.0]],
        [0.0, 4.0],
        [0.0, 1.0],
    ));
    let Some(Geometry::Cells { corners, limits, .. }) = panel.mark("k") else { panic!() };
    assert_eq!((*corners, *limits), ([[-1.0, -0.5], [5.0, 1.5]], [-3.0, 3.0]));
}

#[test]
fn a_network_has_areas_for_sizes_and_opacities_for_weights() {
    let (x, y) = ([0.0, 1.0], [0.0, 2.0]);
    let panel =
        only(plots::network(&x, &y, &["p", "q"], &[1.0, 4.0], &array![[1.0, 0.3], [0.3, 1.0]]));
    let size = |name| panel.marks.iter().find(|mark| mark.label == name).unwrap().size;
    assert_eq!((size("q") / size("p"), panel.marks[0].opacity), (2.0, 0.3));
    assert_refused(
        plots::network(&x, &y, &["p", "q"], &[1.0; 2], &array![[1.0, 0.0], [-0.3, 1.0]]),
        "`weights[1, 0]`",
    );
}

#[test]
fn shares_are_stacked_in_order() {
    let panel = only(plots::shares(&array![[0.25, 0.5, 0.25]], &["all"], &["no", "maybe", "yes"]));
    assert_eq!(bars(&panel, "maybe")[0].map(|corner| corner[0]), [0.25, 0.75]);
}

#[test]
fn samples_are_counted_and_weighed() {
    let values = [0.0, 1.0, 1.0, 1.0];
    assert_eq!(bars(&only(plots::histogram(&values)), "histogram")[1], [[0.5, 0.0], [1.5, 3.0]]);
    let weights = [9.0, 1.0, 1.0, 1.0];
    assert_eq!(
        bars(
            &only(plots::histogram_with(Binning::default().weights(&weights), &values)),
            "histogram"
        )[0][1][1],
        0.75
    );
    assert_eq!(
        lines(&only(plots::ecdf(&values)), "ECDF")[0],
        [[0.0, 0.0], [0.0, 0.0], [0.0, 0.25], [1.0, 0.25], [1.0, 1.0]]
    );
    let bounded = only(plots::kde_with(Kde::default().bounds(-0.1, 1.0).bandwidth(0.2), &values));
    assert_eq!(lines(&bounded, "density")[0][0][0], -0.1);
}

#[test]
fn distributions_are_drawn_where_their_mass_is() {
    let panel = only(plots::density(Beta::new(2.0, 2.0)));
    let curve = &lines(&panel, "Beta(alpha = 2, beta = 2)")[0];
    curve.iter().for_each(|&[x, y]| assert_close(y, 6.0 * x * (1.0 - x), 1e-12));
    assert_eq!([curve[0][0], curve[curve.len() - 1][0]], [0.0, 1.0]);

    let first_line = |figure| match only(figure).marks.remove(0).shape {
        Geometry::Lines(mut lines) => lines.remove(0),
        other => panic!("{other:?}"),
    };
    assert_close(first_line(plots::density(Poisson::new(2.0)))[1][1], (-2f64).exp(), 1e-12);
    assert_close(first_line(plots::density(Cauchy::new(0.0, 1.0)))[0][0], -13.0, 1e-9);
    assert!(
        first_line(plots::density(Beta::new(0.5, 0.5))).iter().all(|point| point[1].is_finite())
    );
    assert_close(first_line(plots::cdf(Normal::new(0.0, 1.0)))[0][1], 0.001, 1e-12);
    assert_eq!(first_line(plots::function(f64::sqrt, [4.0, 9.0])).last(), Some(&[9.0, 3.0]));
    let rare = only(plots::density(Bernoulli::new(0.0001)));
    assert!(matches!(&rare.marks[1].shape, Geometry::Points(points) if points.len() == 2));
    assert_refused(plots::density(Normal::new(0.0, -1.0)), "sigma");
    assert_refused(plots::density(Flat::new()), "proper");
}

#[test]
fn the_contours_of_a_round_normal_are_closed_circles() {
    let normal = |[x, y]: [f64; 2]| -0.5 * (x * x + y * y);
    let path = [[0.0, 1.0], [1e9, 2.0]];
    let panel = only(plots::trajectories(normal, [-4.0, 4.0], [-4.0, 4.0], &[("unstable", &path)]));
    let circles = lines(&panel, "density at 1, 10, 30, 60, 90% of its peak");
    assert_eq!((circles.len(), &lines(&panel, "unstable")[0][..]), (5, &path[..]));
    for (circle, height) in circles.iter().zip([0.01, 0.1, 0.3, 0.6, 0.9_f64]) {
        assert_eq!(circle.first(), circle.last());
        circle.iter().for_each(|&point| assert_close(normal(point), height.ln(), 1e-3));
    }
    assert_refused(plots::contours(|[x, _]| x.ln(), [-1.0, 1.0], [0.0, 1.0]), "NaN at [-1.0, 0.0]");

    // Half of the mass lies within √(2 ln 2), and smoothing widens that a little.
    let panel = only(plots::kde_contours(&normals(20_000, 0), &normals(20_000, 1)));
    lines(&panel, "50% of the mass")
        .concat()
        .iter()
        .for_each(|[x, y]| assert_close(x.hypot(*y), 1.2, 0.12));
}
