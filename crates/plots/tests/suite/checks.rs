//! Predictive checks and model comparison.

use flujo_diagnostics::{ParetoK, Predictive, Statistic, Uniformity};
use flujo_model_comparison::{Elpd, Method, compare, loo};
use flujo_plots::{self as plots, Checks, Geometry, Ticks};
use ndarray::{Array2, array};

use crate::support::*;

#[test]
fn checks_of_counts_show_what_was_counted() {
    let observed = [0.0, 1.0, 1.0, 1.0, 1.0, 2.0];
    let replicates = array![
        [0.0, 0.0, 0.0, 1.0, 1.0, 1.0],
        [0.0, 1.0, 1.0, 1.0, 2.0, 1.0],
        [0.0, 0.0, 2.0, 2.0, 2.0, 2.0]
    ];
    let predictive = Predictive::new(&observed, &replicates).unwrap();
    let checks = Checks::new("goals", &predictive);

    let panel = only(checks.plot());
    assert_eq!(points(&panel, "observed"), [[0.0, 1.0], [1.0, 2.0], [2.0, 1.0]]);
    assert_close(bars(&panel, "posterior predictive mean")[1][1][1].powi(2), 7.0 / 3.0, 1e-12);
    assert!(matches!(&panel.y.ticks, Ticks::Named(ticks) if ticks.contains(&(2.0, "4".into()))));

    let panel = only(checks.statistic(Statistic::Mean));
    assert_eq!(panel.mark("observed"), Some(&Geometry::Vertical(1.0)));
    assert_eq!(panel.subtitle, "P(≤ observed) = 0.667\nP(< observed) = 0.333");
    let panel = only(checks.statistic_with("last", |values| values[5]));
    assert_eq!(
        (panel.x.label.as_str(), panel.mark("observed")),
        ("last of goals", Some(&Geometry::Vertical(2.0)))
    );

    let panel = only(checks.clone().prior().ecdf());
    assert_eq!(lines(&panel, "prior predictive").len(), 3);
    assert!(lines(&panel, "observed")[0].contains(&[1.0, 5.0 / 6.0]));
    assert_eq!(points(&only(checks.intervals()), "observed")[5], [5.0, 2.0]);
}

#[test]
fn each_group_is_checked_on_its_own_rows() {
    let labels: Vec<_> = (0..60).map(|row| ["near", "far"][row % 2]).collect();
    let observed: Vec<_> =
        normals(60, 0).iter().zip(0..).map(|(y, row)| y + f64::from(row % 2 * 50)).collect();
    let replicates = matrix(200, 60, 1);
    let predictive = Predictive::new(&observed, &replicates).unwrap();
    let checks = Checks::new("y", &predictive).by(&labels).draws(7);

    let panels = all(checks.statistic(Statistic::Max));
    let greatest = observed.iter().step_by(2).copied().fold(f64::MIN, f64::max);
    assert_eq!(
        (panels[0].title.as_str(), panels[0].mark("observed")),
        ("near", Some(&Geometry::Vertical(greatest)))
    );
    let panels = all(checks.plot());
    assert!(lines(&panels[1], "observed")[0][0][0] > 40.0);
    assert_eq!(
        panels[1].marks.iter().filter(|mark| mark.label == "posterior predictive").count(),
        7
    );
    assert_eq!(all(checks.pit(1))[1].subtitle, "uniformity: p < 0.001");
    assert_refused(checks.by(&["a"]).density(), "there are 1 group labels, but 60");
}

#[test]
fn a_calibration_curve_is_the_share_of_ones() {
    // Each half has one prediction, 0.25 or 0.75, and 1 in 10 or 9 in 10 came true.
    let observed: Vec<_> = (0..20).map(|row| f64::from(row == 0 || row > 10)).collect();
    let replicates = Array2::from_shape_fn((100, 20), |(draw, row)| {
        f64::from(((draw + row) % 4 == 0) == (row < 10))
    });
    let predictive = Predictive::new(&observed, &replicates).unwrap();
    let panel = only(Checks::new("cure", &predictive).plot());
    let line = &lines(&panel, "observed")[0];
    assert_eq!([line[0], line[line.len() - 1]], [[0.25, 0.1], [0.75, 0.9]]);
}

#[test]
fn uniformity_is_drawn_as_a_difference() {
    let values: Vec<_> = (0..200).map(|at| ((f64::from(at) + 0.5) / 200.0).powi(2)).collect();
    let panel = only(plots::pit("LOO-PIT", &values));
    for &[x, difference] in &lines(&panel, "observed")[0] {
        assert_close(difference, x.sqrt() - x, 0.0025 + 1e-12);
    }
    let [x, _, upper] = band(&panel, "95% simultaneous band");
    let expected = Uniformity::of(&values).unwrap().band(0.95).unwrap().upper;
    (0..x.len()).for_each(|at| assert_close(upper[at] + x[at], expected[at], 1e-12));
    assert_refused(plots::pit("PIT", &[0.5, 1.5]), "[1]` is 1.5");

    let even: Vec<usize> = (0..100).map(|at| at % 10).collect();
    let panel = only(plots::calibration_ranks(&[("mu", &even)], 9));
    lines(&panel, "observed")[0].iter().for_each(|point| assert_close(point[1], 0.0, 1e-12));
}

#[test]
fn simulated_data_need_no_observations() {
    let replicates = matrix(400, 30, 0);
    assert_eq!(
        lines(&only(plots::replicate_ecdfs("y", &replicates)), "simulated data set").len(),
        100
    );
    assert_eq!(only(plots::replicate_densities("y", &replicates)).marks.len(), 100);
}

#[test]
fn a_comparison_has_both_standard_errors() {
    let [worse, better] =
        [[-2.0, -4.0], [-1.0, -2.0]].map(|rows| Elpd::from_pointwise(&rows).unwrap());
    let panel =
        only(plots::comparison(&compare(&[("worse", &worse), ("better", &better)]).unwrap()));
    assert_eq!(panel.y.ticks, Ticks::Categories(vec!["better".into(), "worse".into()]));
    assert_eq!(panel.mark("best"), Some(&Geometry::Vertical(-3.0)));
    assert_close(lines(&panel, "± SE")[1][0][0], -8.0, 1e-12);
    assert_close(lines(&panel, "± SE of the difference from the best")[0][0][0], -7.0, 1e-12);
    assert_refused(plots::pareto_k(&worse), "no Pareto k");
}

#[test]
fn high_pareto_k_are_marked_and_named() {
    let mut elpd = loo(&(matrix(1000, 6, 0) * 0.1)).unwrap();
    let ks = [0.1, 0.9, 0.2, 1.4]
        .map(ParetoK::Fitted)
        .into_iter()
        .chain([ParetoK::NotNeeded, ParetoK::Unknown]);
    elpd.rows.iter_mut().zip(ks).for_each(|(row, k)| row.k = Some(k));
    (elpd.rows[1].reliable, elpd.rows[1].name) = (false, "y[Cook]".into());
    (elpd.rows[3].reliable, elpd.rows[3].method) = (true, Method::Refit);
    let figure = plots::pareto_k(&elpd).unwrap();
    let panel = &figure.panels[0];
    assert_eq!(points(panel, "reliable"), [[0.0, 0.1], [2.0, 0.2]]);
    assert_eq!(
        (points(panel, "unreliable"), points(panel, "high, and repaired")),
        (&[[1.0, 0.9]][..], &[[3.0, 1.4]][..])
    );
    let text = readable(&figure);
    assert!(text.contains("y[Cook]") && text.contains("with no finite k, not shown: 1"), "{text}");
}

#[test]
fn a_row_is_called_reliable_by_its_score_and_not_by_its_k_alone() {
    let mut elpd = loo(&(matrix(1000, 5, 0) * 0.1)).unwrap();
    let ks = [0.1, 0.2, f64::INFINITY].map(ParetoK::Fitted);
    let ks = ks.into_iter().chain([ParetoK::NotNeeded, ParetoK::Unknown]);
    elpd.rows.iter_mut().zip(ks).for_each(|(row, k)| row.k = Some(k));
    (elpd.rows[1].reliable, elpd.rows[1].name) = (false, "y[largest]".into());
    (elpd.rows[2].method, elpd.rows[4].method) = (Method::Refit, Method::Refit);
    elpd.rows[3].reliable = false;
    let figure = plots::pareto_k(&elpd).unwrap();
    assert_eq!(points(&figure.panels[0], "reliable"), [[0.0, 0.1]]);
    assert_eq!(points(&figure.panels[0], "unreliable"), [[1.0, 0.2]]);
    let text = readable(&figure);
    for part in ["y[largest]", "1 of 5 above", "finite k, not shown: 1", "repaired, not shown: 2"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn the_intervals_of_observations_are_quantiles_of_their_replicates() {
    let replicates = Array2::from_shape_fn((101, 2), |(draw, row)| (draw + 1000 * row) as f64);
    let observed = [40.0, 1060.0];
    let predictive = Predictive::new(&observed, &replicates).unwrap();
    let panel = only(Checks::new("y", &predictive).intervals());
    for (mass, ends) in [(94, [1003.0, 1097.0]), (50, [1025.0, 1075.0])] {
        let bar = bars(&panel, &format!("posterior predictive, central {mass}%"))[1];
        (0..2).for_each(|end| assert_close(bar[end][1], ends[end], 1e-9));
    }
}

#[test]
fn sensitivities_are_bars_against_a_threshold() {
    let panel = only(plots::sensitivity(&[("mu", 0.2, 0.01), ("tau", 0.03, 0.1)], 0.05));
    assert_eq!(
        [bars(&panel, "to the prior")[0][1][0], bars(&panel, "to the likelihood")[1][1][0]],
        [0.2, 0.1]
    );
    assert_eq!(panel.mark("threshold"), Some(&Geometry::Vertical(0.05)));
}
