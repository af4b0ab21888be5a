//! An approximation written outside the library, which checks and refines itself.

use approx::assert_relative_eq;
use flujo::model::Verdict;
use flujo::prelude::*;
use ndarray::{ArcArray1, ArcArray2};

use crate::support::{assert_mentions, fit};

/// A polynomial through a parabola, which gains a term while its residuals are large.
fn polynomial(is_fixed: bool) -> Model {
    let model = Model::build(|m| {
        let (x, terms) = (m.data("x", [-1.0, -0.5, 0.0, 0.5, 1.0]), m.resolution("terms", &[1.0]));
        let [basis, scales] = m.computed("x", &[x, terms], |arrays| {
            let (x, terms) = (&arrays[0], arrays[1][0] as usize);
            if x.iter().any(|x| x.abs() > 2.0) {
                return Err("lies beyond 2".to_owned());
            }
            let basis = ArcArray2::from_shape_fn((x.len(), terms), |(row, power)| {
                x[row].powi(power as i32)
            });
            Ok([basis.into_dyn(), ArcArray1::ones(terms).into_dyn()])
        });
        let weights =
            m.derived("weights", scales * m.param_like("z", scales, Normal::new(0.0, 10.0)));
        let f = m.derived("f", basis.dot(weights));
        let y = [1.0, 0.25, 0.0, 0.25, 1.0];
        m.observe("y", Normal::new(f, 0.01), y);
        m.check(terms, &[f], move |review| {
            let (terms, last) = (review.resolution()[0], review.draws() - 1);
            let f = review.values(0, &[last])?.row(0).to_vec();
            let (_, slopes) = review.likelihood_in(0)?.at(last, &f)?;
            assert_relative_eq!(slopes[2], (y[2] - f[2]) * 1e4, max_relative = 1e-9);
            Ok(match slopes.iter().all(|slope| slope.abs() < 1000.0) {
                true => Verdict::Adequate { note: format!("{terms} terms") },
                false => Verdict::Inadequate {
                    warning: "Too few terms.".to_owned(),
                    finer: (!is_fixed).then(|| vec![terms + 1.0]),
                },
            })
        });
    });
    model.unwrap()
}

#[test]
fn a_fit_refines_a_resolution_until_its_check_passes() {
    let fit = fit(&polynomial(false));
    assert_mentions(fit.method(), &["3 terms", "fitted 3 times"]);
    assert_eq!(fit.trace().get("weights").unwrap().variable().size(), 3);
    let predicted = fit.predict(Data::new().with("x", [2.0])).unwrap();
    assert_relative_eq!(predicted.element("y[0]").unwrap().mean().unwrap(), 4.0, epsilon = 0.01);
    assert_eq!(
        fit.predict(Data::new().with("x", [3.0])).unwrap_err().to_string(),
        "`x` lies beyond 2"
    );
}

#[test]
fn a_fixed_resolution_is_kept_with_a_warning() {
    let fit = fit(&polynomial(true));
    assert_eq!(fit.trace().get("z").unwrap().variable().size(), 1);
    assert_mentions(&fit.summary().to_string(), &["Too few terms."]);
}

#[test]
fn a_component_can_draw_from_the_priors_so_far() {
    let model = Model::build(|m| {
        let centre = m.param("centre", Normal::new(1.0, 3.0));
        let x = m.param("x", Normal::new(centre, 4.0));
        let draws = m.prior_draws(2.0 * x, 10_000).unwrap();
        assert_relative_eq!(draws.mean().unwrap(), 2.0, epsilon = 0.4);
        assert_relative_eq!(draws.std(1.0), 10.0, epsilon = 0.3);
        assert_eq!(m.value_of(x), None);
    });
    assert!(model.is_ok());
}

#[test]
fn computed_data_follow_new_rows_even_if_only_their_shape_is_used() {
    let model = Model::build(|m| {
        let x = m.data("x", [1.0, 2.0]);
        let [copy] = m.computed("copy", &[x], |arrays| Ok([arrays[0].clone()]));
        let level = m.param("level", Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(level.filling(copy) + x, 1.0), [0.0, 1.0]);
    });
    let draws = model.unwrap().simulation().data(Data::new().with("x", [1.0, 2.0, 3.0])).run();
    assert_eq!(draws.unwrap().get("y").unwrap().variable().size(), 3);
}
