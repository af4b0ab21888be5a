//! The fit of a formula, from its file alone.

use approx::assert_relative_eq;
use flujo::formula::{Formula, Likelihood, Regression};
use flujo::io::Archive;
use flujo::ndarray::Array1;
use flujo::prelude::*;
use tempfile::NamedTempFile;

use crate::{assert_mentions, fixture, quickly, saved};

/// Fixed numbers that look like noise.
fn noise(count: usize) -> Array1<f64> {
    (0..count).map(|row| ((row * row) as f64 * 0.7).sin()).collect()
}

#[test]
fn a_loaded_fit_predicts_exactly_as_before() {
    let groups = Vec::from_iter(["a", "b", "ñ"].into_iter().cycle().take(30));
    let x = Array1::linspace(0.0, 3.0, 30);
    let data = Data::new().with("y", &x + noise(30)).with("x", x).with("g", groups);
    let formula = "y ~ scale(x) + I(x^2/2) + (1 | g)";
    let fit = quickly(&Regression::new(formula, Likelihood::StudentT, &data).unwrap());
    let file = saved(&fit, Save::default().text("dates", "x"));
    let loaded = Fit::load(&file).unwrap();
    assert_eq!((loaded.trace(), loaded.summary()), (fit.trace(), fit.summary()));
    assert_eq!(loaded.model().recipe(), fit.model().recipe());
    let rows = Data::new().with("x", [5.0, 1.0]).with("g", ["ñ", "new"]);
    let predict = |fit: &Fit| fit.simulation().data(rows.clone()).new_groups().run().unwrap();
    assert_eq!(predict(&loaded), predict(&fit));
    let opened = Saved::open(&[&file]).unwrap();
    assert_eq!((opened.text("dates"), opened.fit().is_some()), (Some("x"), true));
}

#[test]
fn an_enlarged_basis_is_restored() {
    let x = Array1::<f64>::linspace(0.0, 10.0, 80);
    let data = Data::new().with("y", (&x * 3.5).sin() * 1.5 + noise(80) * 0.5).with("x", x);
    let formula = Formula::parse("y ~ hsgp(x)").unwrap().prior("hsgp(x)_ell ~ InverseGamma(5, 15)");
    let regression = formula.prior("sigma ~ Uniform(0.3, 0.5)").on(&data).unwrap();
    let fit = quickly(&regression);
    assert_ne!(fit.model().resolutions(), regression.resolutions());
    let file = saved(&fit, Save::default());
    let rows = Data::new().with("x", [0.05, 7.7]);
    for loaded in [Fit::load(&file).unwrap(), regression.load(&file).unwrap()] {
        assert_eq!(loaded.predict(rows.clone()).unwrap(), fit.predict(rows.clone()).unwrap());
        assert_eq!(loaded.model().recipe(), regression.recipe());
    }
}

/// The files of this test were written by the first release, and are never made again.
#[test]
fn format_1_keeps_opening_and_predicting() {
    let expected = Archive::open(fixture("format_1_expected.csv")).unwrap().posterior;
    let rows = Data::new().with("x", [0.3, -1.0]).with("t", [2.5, 7.0]);
    let rows = rows.with("kind", ["b", "a"]).with("g", ["ñ", "p"]);
    // ArviZ has saved the second again, with nothing changed.
    for name in ["format_1.nc", "saved_again.nc"] {
        let fit = Fit::load(fixture(name)).unwrap();
        let found = fit.simulation().data(rows.clone()).expected().run().unwrap();
        let [found, expected] = [&found, &expected].map(|trace| trace.get("count").unwrap().flat());
        assert_eq!(found.dim(), expected.dim());
        for (found, expected) in found.iter().zip(expected) {
            assert_relative_eq!(found, expected, max_relative = 1e-9);
        }
        assert!(!fit.is_reliable(), "80 draws are too few");
    }
}

/// Loading checks each term of the density against the file. So this fails if a family, a term or a
/// default that the recipe does not spell out changes its meaning, its name or its shape.
#[test]
fn families_and_terms_keep_their_meaning_in_format_1() {
    let files: Vec<_> = std::fs::read_dir(fixture("format_1")).unwrap().collect();
    assert!(!files.is_empty());
    for file in files {
        Fit::load(file.unwrap().path()).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn the_draws_open_even_if_the_model_has_become_another_or_none() {
    let whole = Saved::open(&[fixture("format_1.nc")]).unwrap();
    for (text, old, new) in [
        ("recipe", "flujo-formula 1", "flujo-formula 2"),
        ("recipe", "link log", "link sqrt"),
        ("identity", "shape", "outline"),
    ] {
        let (mut archive, file) = (whole.archive().clone(), NamedTempFile::new().unwrap());
        archive.texts.insert(text.to_owned(), archive.texts[text].replace(old, new));
        archive.save(&file).unwrap();
        let opened = Saved::open(&[&file]).unwrap();
        assert!(opened.fit().is_none() && opened.notes().len() == 1 && !opened.is_reliable());
        assert_eq!(opened.trace(), whole.trace());
    }
}

#[test]
fn a_fit_that_arviz_has_thinned_opens_as_plain_draws() {
    let (whole, path) = (Archive::open(fixture("format_1.nc")).unwrap(), fixture("thinned.nc"));
    let thinned = Saved::open(&[&path]).unwrap();
    let element = |trace: &Trace| trace.element("I(x^2 / 2)").unwrap().to_owned();
    assert_eq!(element(thinned.trace()), element(&whole.posterior.thin(2)));
    assert_eq!(thinned.trace().run.method, whole.posterior.run.method);
    assert_mentions(&thinned.notes()[0], "read as plain draws");
    assert_mentions(thinned.summary(), "Before the draws were changed");
    assert!(!thinned.is_reliable());
    assert_mentions(Fit::load(&path).unwrap_err(), "another program has changed it");
}
