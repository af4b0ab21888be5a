use flujo_core::Data;
use flujo_formula::{Formula, Likelihood, Link, Regression};
use flujo_samplers::Nuts;
use flujo_workflow::{Fit, FitModel};

use crate::{data, gaussian, normals, with_priors};

#[track_caller]
fn reliable(regression: &Regression) -> Fit {
    let fit = regression.fit(Nuts::default().seed(1)).unwrap();
    assert!(fit.is_reliable() && fit.trace().divergences() == 0, "{regression}\n{}", fit.summary());
    fit
}

fn moments(fit: &Fit, name: &str) -> (f64, f64) {
    let draws = fit.trace().element(name).unwrap();
    (draws.mean().unwrap(), draws.std(1.0))
}

#[track_caller]
fn assert_covers(fit: &Fit, name: &str, truth: f64) {
    let (mean, sd) = moments(fit, name);
    assert!((mean - truth).abs() < 3.5 * sd, "{name} is {mean} ± {sd}, not {truth}");
}

fn column(rows: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..rows).map(value).collect()
}

#[test]
fn flat_priors_give_least_squares_in_any_units() {
    for (origin, step, unit) in [(1990.0, 1.0, 1.0), (1.7e9, 20.0, 1e-7), (0.0, 1e-9, 1e9)] {
        let (noise, t) = (normals(40, 0), column(40, |row| row as f64 - 19.5));
        let y = column(40, |row| unit * (50.0 + 0.1 * t[row] + noise[row]));
        let data = Data::new().with("x", column(40, |row| origin + step * t[row])).with("y", &y);
        let fit = reliable(
            &with_priors("y ~ x", &["Intercept ~ Flat()", "x ~ Flat()", "sigma ~ HalfFlat()"])
                .on(&data)
                .unwrap(),
        );
        let (mean, squares) = (y.iter().sum::<f64>() / 40.0, t.iter().map(|t| t * t).sum::<f64>());
        let slope = t.iter().zip(&y).map(|(t, y)| t * y).sum::<f64>() / squares;
        let residual: f64 = t.iter().zip(&y).map(|(t, y)| (y - mean - slope * t).powi(2)).sum();
        // With a flat prior on sigma, the slope is Student's t with n − 3 degrees of freedom.
        let error = (residual / 35.0 / squares).sqrt() / step;
        let (found, sd) = moments(&fit, "x");
        assert!((found - slope / step).abs() < 0.08 * error && (sd / error - 1.0).abs() < 0.06);
        let (found, sd) = moments(&fit, "Intercept");
        assert!((found - (mean - origin * slope / step)).abs() < 0.08 * sd);
        assert!(fit.trace().run.gradients < 40_000, "{}", fit.trace().run.gradients);
    }
}

#[test]
fn default_priors_do_not_shrink_terms_of_a_variable_far_from_zero() {
    let (noise, year) = (normals(60, 1), column(60, |row| 1990.0 + (row / 2) as f64));
    let mean = |row: usize| {
        0.02 * (year[row] - 2005.0).powi(2) + 0.3 * (row % 2) as f64 * (year[row] - 2005.0)
    };
    let data = Data::new()
        .with("y", column(60, |row| mean(row) + noise[row]))
        .with("year", &year)
        .with("g", ["a", "b"].repeat(30));
    let fit = reliable(&gaussian("y ~ g * year + I(year^2)", &data));
    for (name, truth) in [("I(year^2)", 0.02), ("g:year[b]", 0.3)] {
        assert_covers(&fit, name, truth);
        assert!(moments(&fit, name).1 < 0.15 * truth);
    }
}

/// The defaults give nearly the estimate that flat priors do.
#[track_caller]
fn assert_weak(formula: &Formula, data: &Data, name: &str, flat: &[&str]) {
    let flat = flat.iter().fold(formula.clone(), |formula, prior| formula.prior(prior));
    let [found, wanted] =
        [formula, &flat].map(|it| moments(&reliable(&it.on(data).unwrap()), name));
    let is_close = (found.0 - wanted.0).abs() < 0.5 * wanted.1 && found.1 > 0.6 * wanted.1;
    assert!(is_close, "{formula}: `{name}` is {found:?}, and under flat priors {wanted:?}");
}

#[test]
fn default_priors_are_weak_when_most_rows_are_censored() {
    let latent = Vec::from_iter(normals(600, 10).iter().map(|noise| noise - 1.6));
    let data = Data::new()
        .with("y", column(600, |row| latent[row].max(0.0)))
        .with("status", column(600, |row| -f64::from(latent[row] < 0.0)))
        .with("time", column(600, |row| (-latent[row].max(0.0)).exp()))
        .with("event", column(600, |row| f64::from(latent[row] > 0.0)));
    for (left, family) in [
        ("censored(y, status)", Likelihood::Gaussian),
        ("Surv(time, event)", Likelihood::LogNormal),
    ] {
        let formula = Formula::parse(&format!("{left} ~ 1")).unwrap().family(family);
        assert_weak(&formula, &data, "Intercept", &["Intercept ~ Flat()", "sigma ~ HalfFlat()"]);
    }
}

#[test]
fn default_priors_are_weak_for_rare_events() {
    let data =
        Data::new().with("y", [2, 1, 3, 1]).with("n", [1e7; 4]).with("g", ["a", "b"].repeat(2));
    for link in [Link::Logit, Link::Probit, Link::Cloglog] {
        let formula = |text| Formula::parse(text).unwrap().family(Likelihood::Binomial).link(link);
        assert_weak(&formula("p(y, n) ~ 1"), &data, "Intercept", &["Intercept ~ Flat()"]);
        assert_weak(&formula("p(y, n) ~ 0 + g"), &data, "g[a]", &["g ~ Flat()"]);
    }
    let tally = Data::new().with("y", ["a", "b", "c"]).with("w", [1e7, 10.0, 3.0]);
    let formula = Formula::parse("y | weights(w) ~ 1").unwrap().family(Likelihood::Categorical);
    assert_weak(&formula, &tally, "Intercept[c]", &["Intercept ~ Flat()"]);
}

#[test]
fn default_priors_are_weak_for_a_rare_level() {
    let noise = normals(600, 11);
    let data = Data::new()
        .with("y", column(600, |row| noise[row] + if row == 0 { 12.0 } else { 0.0 }))
        .with("g", Vec::from_iter((0..600).map(|row| if row == 0 { "rare" } else { "common" })));
    assert_weak(&Formula::parse("y ~ g").unwrap(), &data, "g[rare]", &["g ~ Flat()"]);
}

#[test]
fn counts_against_time_stamps_are_fitted() {
    let time = column(50, |row| 1.7e9 + 60.0 * row as f64);
    let y = column(50, |row| (2.0 + row as f64 / 25.0).exp().round());
    let fit = reliable(
        &Regression::new(
            "y ~ time",
            Likelihood::Poisson,
            &Data::new().with("time", time).with("y", y),
        )
        .unwrap(),
    );
    assert_covers(&fit, "time", 1.0 / 1500.0);
}

#[test]
fn mixed_models_are_reliable_with_default_priors() {
    let [first, second, third, noise] = [2, 3, 4, 5].map(|index| normals(180, index));
    let (subject, day, item) =
        (|row: usize| row / 10, |row: usize| (row % 10) as f64, |row: usize| row % 7);
    let slope =
        |row| 10.0 + 6.0 * (0.5 * first[subject(row)] + 0.75_f64.sqrt() * second[subject(row)]);
    let y = column(180, |row| {
        1e6 * (250.0
            + 25.0 * first[subject(row)]
            + slope(row) * day(row)
            + 15.0 * third[item(row)]
            + 25.0 * noise[row])
    });
    let data = Data::new()
        .with("y", y)
        .with("day", column(180, day))
        .with("subject", column(180, |row| subject(row) as f64))
        .with("item", column(180, |row| item(row) as f64));
    let fit = reliable(&gaussian("y ~ day + (day | subject) + (1 | item)", &data));
    assert!(!fit.diagnosis().to_string().contains("subject_corr"), "{}", fit.diagnosis());
    for (name, truth) in
        [("day", 10e6), ("day|subject_sigma", 6e6), ("subject_corr[1, day]", 0.5), ("sigma", 25e6)]
    {
        assert_covers(&fit, name, truth);
    }
}

#[test]
fn separation_is_held_by_the_default_prior_and_reported_under_a_flat_one() {
    let data = Data::new().with("x", [-3, -2, -1, 1, 2, 3]).with("y", [0, 0, 0, 1, 1, 1]);
    let formula = Formula::parse("y ~ x").unwrap().family(Likelihood::Bernoulli);
    assert!(moments(&reliable(&formula.on(&data).unwrap()), "x").0 < 3.0);
    let flat =
        formula.prior("x ~ Flat()").on(&data).unwrap().fit(Nuts::default().seed(1).draws(200));
    assert!(!flat.is_ok_and(|fit| fit.is_reliable()));
}

#[test]
fn every_family_fits_with_its_default_priors() {
    let mut done = Vec::new();
    for case in crate::REFERENCE["likelihoods"].as_array().unwrap() {
        let [formula, family, link] =
            ["formula", "family", "link"].map(|key| case[key].as_str().unwrap());
        let family: Likelihood = family.parse().unwrap();
        if link == family.links()[0].to_string() && !done.contains(&family) {
            let fit = reliable(&Regression::new(formula, family, &data()).unwrap());
            fit.posterior_predictive().unwrap();
            done.push(family);
        }
    }
    assert_eq!(done.len(), Likelihood::ALL.len());
}

#[test]
fn exact_and_approximate_processes_agree() {
    let (noise, x) = (normals(40, 6), column(40, |row| (row / 2) as f64 / 3.0));
    let y =
        column(40, |row| if row % 2 == 0 { x[row].sin() } else { x[row].cos() } + 0.3 * noise[row]);
    let data = Data::new().with("x", x).with("y", y).with("g", ["a", "b"].repeat(20));
    let rows = Data::new().with("x", [1.5, 3.1]).with("g", ["a", "b"]);
    let [exact, approximate] = ["y ~ gp(x, by=g)", "y ~ hsgp(x, by=g)"].map(|formula| {
        let fit = gaussian(formula, &data).fit(Nuts::default().seed(1).chains(2)).unwrap();
        let means = fit.simulation().data(rows.clone()).expected().run().unwrap();
        ["y[0]", "y[1]"]
            .map(|name| means.element(name).map(|y| (y.mean().unwrap(), y.std(1.0))).unwrap())
    });
    for ((exact, approximate), truth) in exact.into_iter().zip(approximate).zip([1.0, -1.0]) {
        assert!((exact.0 - truth).abs() < 3.0 * exact.1, "{exact:?}");
        assert!(
            (exact.0 - approximate.0).abs() < 0.2 * exact.1
                && (exact.1 / approximate.1 - 1.0).abs() < 0.15
        );
    }
}

#[test]
fn nested_groups_with_strong_data_take_few_gradients() {
    let [outer, inner, noise] = [7, 8, 9].map(|index| normals(60, index));
    let data = Data::new()
        .with("y", column(60, |row| outer[row / 6] + 3.0 * inner[row / 2] + 0.7 * noise[row]))
        .with("batch", column(60, |row| (row / 6) as f64))
        .with("cask", column(60, |row| (row / 2 % 3) as f64));
    let fit = reliable(&gaussian("y ~ (1 | batch:cask) + (1 | batch)", &data));
    assert_covers(&fit, "1|batch:cask_sigma", 3.0);
    assert!(fit.trace().run.gradients < 150_000, "{}", fit.trace().run.gradients);
}
