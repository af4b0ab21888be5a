//! Figures of a trace.

use flujo_core::Origin;
use flujo_diagnostics as diagnostics;
use flujo_plots::{self as plots, Forest, Geometry, Posterior, Ticks};
use ndarray::Array2;

use crate::support::*;

#[test]
fn a_trace_plot_has_every_draw_and_marks_the_divergent_ones() {
    let trace = trace();
    let panels = all(plots::trace(&trace, &["tau", "a[Cook]"]));
    let draws = trace.element("a[Cook]").unwrap();
    assert_eq!((panels.len(), panels[3].y.label.as_str()), (4, "a[Cook]"));
    let expected: Vec<_> = (0..200).map(|draw| [draw as f64, draws[[2, draw]]]).collect();
    assert_eq!(lines(&panels[3], "chain 2"), [expected]);
    assert_eq!(panels[3].mark("divergence"), Some(&Geometry::Rug(vec![7.0, 7.0, 150.0])));
    assert_eq!(
        panels[2].mark("divergence"),
        Some(&Geometry::Rug(DIVERGENT.map(|at| draws[at]).to_vec()))
    );
    let curve = &lines(&panels[2], "chain 2")[0];
    let area: f64 = curve
        .windows(2)
        .map(|ends| (ends[1][0] - ends[0][0]) * ends[0][1].midpoint(ends[1][1]))
        .sum();
    assert_close(area, 1.0, 1e-9);
}

#[test]
fn whole_numbers_get_histograms() {
    let trace = trace_of("k", &ndarray::array![[1.0, 2.0, 2.0, 2.0]]);
    let panels = all(plots::trace(&trace, &[]));
    let outline =
        [[0.5, 0.0], [0.5, 0.0], [0.5, 0.25], [1.5, 0.25], [1.5, 0.75], [2.5, 0.75], [2.5, 0.0]];
    assert_eq!(lines(&panels[0], "chain 0")[0], outline);
    let panels = all(plots::trace_histogram(&trace, &[]));
    assert!(panels[1].sideways && panels[1].x.group == panels[0].y.group);
    assert_eq!(
        bars(&panels[1], "histogram"),
        [[[0.5, 0.0], [1.5, 0.25]], [[1.5, 0.0], [2.5, 0.75]]]
    );
}

#[test]
fn the_ranks_of_chains_that_never_meet_fill_their_own_bins() {
    let apart = trace_of(
        "x",
        &Array2::from_shape_fn((4, 100), |(chain, draw)| (100 * chain + draw) as f64 + 0.5),
    );
    let beside = all(plots::trace_ranks(&apart, &[])).remove(1);
    for panel in [only(plots::ranks(&apart, &[])), beside] {
        let bars = bars(&panel, "ranks of chain 1");
        let filled: Vec<_> = (0..20).filter(|&bin| bars[bin][1][1] > bars[bin][0][1]).collect();
        assert_eq!(filled, [5, 6, 7, 8, 9]);
        let expected = lines(&panel, "expected if the chains agree")[1][0][1];
        assert_close(4.0 * (expected - 1.0), bars[5][1][1] - 1.0, 1e-12);
    }
}

#[test]
fn autocorrelation_alternates_for_a_chain_that_does() {
    let trace = trace_of("x", &Array2::from_shape_fn((1, 1000), |(_, draw)| (draw % 2) as f64));
    let panel = only(plots::autocorrelation(&trace, &[]));
    for &[lag, value] in &lines(&panel, "chain 0")[0] {
        assert_close(value, (1.0 - 2.0 * (lag % 2.0)) * (1.0 - lag / 1000.0), 1e-9);
    }
}

#[test]
fn effective_sizes_are_those_of_the_diagnostics() {
    let mut trace = trace();
    let draws = trace.element("tau").unwrap();
    let growing = only(plots::ess_by_draws(&trace, &["tau"]));
    assert_eq!(
        points(&growing, "bulk ESS").last(),
        Some(&[800.0, diagnostics::ess_bulk(draws).unwrap()])
    );
    assert_eq!(
        points(&growing, "tail ESS").last(),
        Some(&[800.0, diagnostics::ess_tail(draws).unwrap()])
    );
    assert_eq!(growing.mark("ESS of 100 a chain"), Some(&Geometry::Horizontal(400.0)));
    let regions = only(plots::ess_by_region(&trace, &["tau"]));
    assert_eq!(
        points(&regions, "ESS of a small interval")[0],
        [0.025, diagnostics::ess_region(draws, 0.0, 0.05).unwrap()]
    );
    let quantiles = only(plots::ess_by_quantile(&trace, &["tau"]));
    assert_eq!(
        points(&quantiles, "ESS of the quantile")[0],
        [0.025, diagnostics::ess_quantile(draws, 0.025).unwrap()]
    );

    trace.run.origin = Origin::Independent { effective_size: 800.0 };
    assert_refused(plots::ess_by_draws(&trace, &[]), "not from Markov chains");
    assert_eq!(all(plots::forest(&trace, &[])).len(), 1);
    trace.run.origin = Origin::Point;
    assert_refused(plots::posterior(&trace, &[]), "nothing of uncertainty");
}

#[test]
fn changes_in_independent_energies_have_twice_the_variance() {
    let panel = only(plots::energy(&trace()));
    let variance = |label| {
        let curve = &lines(&panel, label)[0];
        curve.iter().map(|[x, y]| x * x * y).sum::<f64>() * (curve[1][0] - curve[0][0])
    };
    assert_close(variance("change in energy") / variance("marginal energy"), 2.0, 0.25);
    assert_refused(plots::energy(&trace_of("x", &matrix(1, 10, 0))), "no energy");
}

#[test]
fn a_posterior_shows_its_hdi_and_names_its_centre() {
    let trace = trace();
    let draws = trace.element("tau").unwrap();
    let panel = only(plots::posterior(&trace, &["tau"]));
    let [lower, upper] = narrowest(draws, 0.94);
    assert_eq!(lines(&panel, "94% HDI")[0], [[lower, 0.0], [upper, 0.0]]);
    assert_close(points(&panel, "mean")[0][0], draws.sum() / 800.0, 1e-12);

    let panel = only(Posterior::default().mass(0.8).median().reference(1.0).plot(&trace, &["tau"]));
    assert_eq!(lines(&panel, "80% HDI")[0], narrowest(draws, 0.8).map(|x| [x, 0.0]));
    assert_close(
        points(&panel, "median")[0][0],
        sorted(draws)[399].midpoint(sorted(draws)[400]),
        1e-12,
    );
    let below = draws.iter().filter(|&&draw| draw < 1.0).count() as f64 / 8.0;
    assert!(panel.subtitle.starts_with("median") && panel.mark("mean").is_none());
    assert!(panel.subtitle.contains(&format!("{below:.1}% < 1 <")), "{}", panel.subtitle);
    assert_refused(Posterior::default().mass(94.0).plot(&trace, &[]), "such as 0.94");
}

#[test]
fn a_forest_has_a_row_for_each_element() {
    let trace = trace();
    let panels = all(plots::forest(&trace, &["a", "tau"]));
    let draws = trace.element("tau").unwrap();
    assert_eq!(
        panels[0].y.ticks,
        Ticks::Categories(["a[Anoka]", "a[Cook]", "tau"].map(String::from).into())
    );
    for (label, mass) in [("50% HDI", 0.5), ("94% HDI", 0.94)] {
        assert_eq!(lines(&panels[0], label)[2], narrowest(draws, mass).map(|x| [x, 2.0]));
    }
    assert_eq!(points(&panels[1], "bulk ESS")[2], [diagnostics::ess_bulk(draws).unwrap(), 2.0]);
    assert_eq!(points(&panels[2], "R-hat")[2], [diagnostics::rhat(draws).unwrap(), 2.0]);

    let panels = all(Forest::default().by_chain().plot(&trace, &["tau"]));
    assert_eq!(lines(&panels[0], "chain 3")[0][1][0], narrowest(draws.row(3), 0.5)[1]);
}

#[test]
fn models_in_a_forest_may_lack_variables() {
    let (full, small) = (trace(), trace_of("tau", &matrix(2, 100, 9)));
    let models = [("full", &full), ("small", &small)];
    let panels = all(Forest::default().compare(&models, &["mu", "tau"]));
    assert_eq!((lines(&panels[0], "full").len(), lines(&panels[0], "small").len()), (2, 1));
    assert_eq!(lines(&panels[0], "small")[0][0][1].round(), 1.0);
    assert_refused(Forest::default().compare(&models, &["nu"]), "no variable `nu`");
}

#[test]
fn the_marked_pairs_are_the_divergent_draws() {
    let trace = trace();
    let [x, y] = ["a[Cook]", "tau"].map(|name| trace.element(name).unwrap());
    let expected = DIVERGENT.map(|at| [x[at], y[at]]);
    let panel = only(plots::pairs(&trace, &["a[Cook]", "tau"]));
    assert_eq!((points(&panel, "divergence"), points(&panel, "draw").len()), (&expected[..], 800));
    assert_eq!(
        points(&all(plots::pairs(&trace, &["mu", "a[Cook]", "tau"]))[7], "divergence"),
        expected
    );
    assert_refused(plots::pairs(&trace, &["mu"]), "two elements");
}

#[test]
fn priors_and_posteriors_pair_up_by_name() {
    let prior = trace_of("mu", &(matrix(1, 500, 5) + 100.0));
    let panel = only(plots::prior_posterior(&prior, &trace(), &[]));
    assert!(lines(&panel, "prior")[0][0][0] > 90.0 && lines(&panel, "posterior")[0][0][0] < 0.0);
    assert_refused(plots::prior_posterior(&prior, &trace(), &["tau"]), "no variable `tau`");
}

#[test]
fn an_elbo_is_not_flattened_by_its_start() {
    let history: Vec<_> =
        (0..100).map(|step| if step == 0 { -1e9 } else { -10.0 / f64::from(step) }).collect();
    let figure = plots::elbo(&history).unwrap();
    assert!(figure.panels[0].y.limits[0].unwrap() > -10.0);
    assert!(readable(&figure).contains("down to −10⁹, are cut off"));
}
