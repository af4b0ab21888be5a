use flujo::plots::{Figure, Geometry};
use flujo::prelude::*;

use crate::{assert_has, fit, line, normals};

/// The x, the lower edges and the upper edges of a band.
fn band<'f>(figure: &'f Figure, label: &str) -> [&'f [f64]; 3] {
    let Some(Geometry::Band { x, lower, upper }) = figure.panels[0].mark(label) else {
        panic!("{label}")
    };
    [x, lower, upper]
}

#[test]
fn a_prediction_has_the_bands_of_the_closed_form() {
    let model = line(400);
    let figure = fit(&model).plot_prediction("y", "x").unwrap();
    let (x, y) = (normals(400, 0), model.outcomes().unwrap().remove(0).values);
    // The priors are nearly flat, so the posterior is that of least squares.
    let [x_mean, y_mean] = [&x, &y].map(|values| values.iter().sum::<f64>() / 400.0);
    let squares: f64 = x.iter().map(|x| (x - x_mean).powi(2)).sum();
    let slope = x.iter().zip(&y).map(|(x, y)| (x - x_mean) * y).sum::<f64>() / squares;
    for (label, noise) in [("expected, 94% HDI", 0.0), ("new data, central 94%", 1.0)] {
        let [grid, lower, upper] = band(&figure, label);
        assert_eq!(grid[0], x.iter().copied().fold(0.0, f64::min));
        for (at, x) in grid.iter().enumerate() {
            let mean = y_mean + slope * (x - x_mean);
            let sd = 0.5 * (noise + 1.0 / 400.0 + (x - x_mean).powi(2) / squares).sqrt();
            assert!(((upper[at] - mean) / sd - 1.881).abs() < 0.4, "{label} at {x}");
            assert!(((mean - lower[at]) / sd - 1.881).abs() < 0.4, "{label} at {x}");
        }
    }
    assert!(figure.panels[0].mark("observed").is_some());
}

#[test]
fn other_predictors_are_held_at_typical_values() {
    let model = Model::build(|m| {
        let shop = m.factor("shop", ["a", "b", "b", "c", "b"]);
        let shift = m.param_over("shift", &shop, Normal::new(m.constant([10.0, 20.0, 30.0]), 1e-3));
        let (x, z) = (m.data("x", [0, 1, 2, 3, 4]), m.data("z", [100, 900, 300, 200, 5000]));
        m.observe("y", Normal::new(shift.take(&shop) + x + z, 1e4), [0.0; 5]);
    });
    let fit = fit(&model.unwrap());
    let figure = fit.plot_prediction("y", "x").unwrap();
    let [grid, lower, _] = band(&figure, "expected, 94% HDI");
    assert_eq!(grid, [0.0, 1.0, 2.0, 3.0, 4.0]);
    assert!(grid.iter().zip(lower).all(|(x, y)| (y - 320.0 - x).abs() < 0.01));
    assert_has(&figure.notes[0], &["shop and z"]);

    let figure = fit.plot_prediction("y", "shop").unwrap();
    let Some(Geometry::Points(medians)) = figure.panels[0].mark("median") else { panic!() };
    assert_eq!(medians.iter().map(|at| at[0].round()).collect::<Vec<_>>(), [312.0, 322.0, 332.0]);
    assert_has(&fit.plot_prediction("y", "xx").unwrap_err().to_string(), &["xx"]);
    assert_has(&fit.plot_prediction("y", "y").unwrap_err().to_string(), &["depends on"]);
}

#[test]
fn a_curve_that_depends_on_the_order_of_rows_is_refused() {
    let model = Model::build(|m| {
        let stock = m.scan(0.0, [m.data("x", normals(30, 0))], |stock, [x]| 0.9 * stock + x);
        m.observe(
            "y",
            Normal::new(m.param("b", Normal::new(1.0, 0.1)) * stock, 5.0),
            normals(30, 1),
        );
    });
    let error = fit(&model.unwrap()).plot_prediction("y", "x").unwrap_err();
    assert_has(&error.to_string(), &["order of the rows"]);
}

#[test]
fn a_process_is_drawn_and_reported() {
    let x: Vec<_> = (0..25).map(|row| f64::from(row) / 4.0).collect();
    let y: Vec<_> = x.iter().zip(normals(25, 0)).map(|(x, e)| x.sin() + 0.1 * e).collect();
    let model = Model::build(|m| {
        let scale = m.param("scale", LogNormal::new(0.0, m.data("spread", 0.3)));
        Marginal::new(ExpQuad::new(scale), 0.1).observe(m, "y", m.data("x", &x), &y);
    })
    .unwrap();
    let fit = fit(&model);
    let figure = fit.plot_prediction("y", "x").unwrap();
    let [grid, lower, upper] = band(&figure, "new data, central 94%");
    assert!((0..grid.len()).all(|at| (lower[at]..upper[at]).contains(&grid[at].sin())));
    assert!(!fit.report().unwrap().html().contains(r#"class="absent""#));
    let answer = crate::explorer::get(&Explorer::new(&model).start().unwrap(), "/figures?values=1");
    assert_has(&answer, &["94% of the simulated"]);
}

#[test]
fn priors_and_checks_take_one_call() {
    let model = line(30);
    let fit = fit(&model);
    let figure = fit.plot_prior_posterior(&["b"]).unwrap();
    let prior = figure.panels[0].mark("prior");
    let Some(Geometry::Lines(lines)) = prior else { panic!("{prior:?}") };
    let peak = lines[0].iter().map(|point| point[1]).fold(0.0, f64::max);
    assert!((peak / 0.0399 - 1.0).abs() < 0.15, "{peak}");
    assert_eq!(model.prior_check("y", 1).unwrap().plot().unwrap().panels[0].y.label, "ECDF");
    for figure in [fit.plot_predictive("y"), fit.predictive_check("y").unwrap().plot()] {
        assert!(figure.unwrap().panels[0].mark("posterior predictive").is_some());
    }
}

#[test]
fn the_figures_of_an_unreliable_fit_say_so() {
    let model = line(30);
    let short = model.fit(Nuts::default().seed(1).draws(20)).unwrap();
    for (fit, is_doubtful) in [(short, true), (fit(&model), false)] {
        for figure in
            [fit.plot_predictive("y"), fit.plot_prediction("y", "x"), fit.plot_prior_posterior(&[])]
        {
            assert_eq!(figure.unwrap().to_svg().unwrap().contains("UNRELIABLE"), is_doubtful);
        }
    }
}

#[test]
fn a_heavy_tailed_prior_does_not_squeeze_its_check() {
    let model = Model::build(|m| _ = m.observe("y", Cauchy::new(0.0, 1.0), normals(200, 0)));
    let figure = model.unwrap().prior_check("y", 1).unwrap().plot().unwrap();
    // The central 94% end at ± tan(0.47 π) = 10.58, and the axis reaches two widths further.
    for limit in figure.panels[0].x.limits {
        assert!((limit.unwrap().abs() / 52.9 - 1.0).abs() < 0.05, "{limit:?}");
    }
    assert_has(&figure.notes.concat(), &["beyond the axis"]);
}

#[test]
fn one_variable_is_simulated_as_among_all() {
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        m.observe("a", Normal::new(mu, 1.0), [0.0; 3]);
        m.observe("b", Normal::new(mu, 1.0), [0.0; 3]);
    })
    .unwrap();
    let request = model.simulation().seed(1).draws(5);
    let (all, one) = (request.run().unwrap(), request.clone().only("b").run().unwrap());
    assert_eq!(one.variables().len(), 1);
    assert_eq!(one.get("b").unwrap().view(), all.get("b").unwrap().view());
    assert_eq!(request.clone().without_outcomes().run().unwrap().variables().len(), 1);
    assert_has(&request.only("c").run().unwrap_err().to_string(), &["`c`"]);
}

#[test]
fn a_sensitivity_and_a_calibration_draw_themselves() {
    let model = Model::build(|m| {
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [6.0]);
    })
    .unwrap();
    let sensitivity = fit(&model).sensitivity().unwrap();
    let (figure, mu) = (sensitivity.plot().unwrap(), sensitivity.row("mu").unwrap());
    for (label, value) in [("to the prior", mu.prior), ("to the likelihood", mu.likelihood)] {
        let Some(Geometry::Bars(bars)) = figure.panels[0].mark(label) else { panic!("{label}") };
        assert_eq!(bars[0][1][0], value);
    }

    let calibration = model.calibration().simulations(20).seed(1).run(Nuts::default()).unwrap();
    let figure = calibration.plot().unwrap();
    assert_eq!(figure.panels.len(), 2);
    for panel in &figure.panels {
        let shares = &calibration.ranks(&panel.title).unwrap().shares;
        let Some(Geometry::Lines(lines)) = panel.mark("observed") else { panic!() };
        for &[x, y] in &lines[0] {
            assert_eq!(y, shares.iter().filter(|&&share| share <= x).count() as f64 / 20.0 - x);
        }
    }
}
