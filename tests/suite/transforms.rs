//! Constraints: Jacobians against numerical determinants, and forward draws against MCMC.

use approx::assert_relative_eq;
use flujo::core::Target;
use flujo::prelude::*;

use crate::support::*;

/// The Jacobian is that of the map to the values, and `place` undoes the map.
#[track_caller]
fn check(statements: impl FnOnce(&Builder)) {
    let model = Model::build(statements).unwrap();
    let size = model.layout().dimension();
    for seed in 0..5 {
        let position = noise(seed, size);
        let jacobian = nalgebra::DMatrix::from_fn(size, size, |row, column| {
            derivative(|point| values(&model, point)[row], &position, column)
        });
        assert_relative_eq!(
            parts(&model, &position).jacobian,
            jacobian.determinant().abs().ln(),
            epsilon = 1e-7
        );
        assert!(log_density(&model, &position).0.is_finite());

        let (mut given, mut rest) = (Data::new(), &values(&model, &position)[..]);
        for variable in model.layout().variables() {
            let own = rest.split_off(..variable.size()).unwrap().to_vec();
            given.insert(
                &variable.name,
                ndarray::ArrayD::from_shape_vec(variable.shape(), own).unwrap(),
            );
        }
        let mut found = vec![0.0; size];
        model.place(&given, &mut found).unwrap();
        assert_relative_eq!(&found[..], &position[..], epsilon = 1e-10);
    }
}

const BOUNDS: [(f64, f64); 4] = [
    (f64::NEG_INFINITY, f64::INFINITY),
    (0.5, f64::INFINITY),
    (f64::NEG_INFINITY, -1.0),
    (-2.0, 3.0),
];

#[test]
fn intervals() {
    for (lower, upper) in BOUNDS {
        check(|m| {
            _ = m.param_over("x", (2, 2), Truncated::new(Normal::new(0.0, 1.0), lower, upper))
        });
    }
    check(|m| {
        let (lower, upper) =
            (m.data("lower", BOUNDS.map(|b| b.0)), m.data("upper", BOUNDS.map(|b| b.1)));
        m.param("x", Truncated::new(Normal::new(0.0, 1.0), lower, upper));
    });
}

#[test]
fn bounds_that_depend_on_parameters() {
    check(|m| {
        let a = m.param("a", Exponential::new(1.0));
        let b = m.param_over("b", 2, Uniform::new(-a, a.square()));
        m.param("c", Pareto::new(2.0, a + b.at(0)));
        m.ordered("d", 2, Uniform::new(b.at(1), a.square()));
    });
}

#[test]
fn ordered_vectors() {
    for (lower, upper) in BOUNDS {
        for length in [1, 4] {
            check(|m| {
                _ = m.ordered("x", length, Truncated::new(Normal::new(0.0, 1.0), lower, upper))
            });
        }
    }
}

/// Both forward draws and MCMC give these means and sds.
#[track_caller]
fn assert_prior(statements: impl FnOnce(&Builder), expected: &[(&str, f64, f64)]) {
    let model = Model::build(statements).unwrap();
    for trace in [fit(&model).trace(), &model.simulation().draws(4000).seed(1).run().unwrap()] {
        expected.iter().for_each(|&(name, mean, sd)| assert_moments(trace, name, mean, sd));
    }
}

#[test]
fn a_bound_that_moves_is_not_forgotten() {
    let statements =
        |m: &Builder| _ = m.param("x", Uniform::new(0.0, m.param("a", Uniform::new(0.0, 1.0))));
    assert_prior(
        statements,
        &[("a", 0.5, (1.0_f64 / 12.0).sqrt()), ("x", 0.25, (7.0_f64 / 144.0).sqrt())],
    );
}

#[test]
fn ordered_draws_are_order_statistics() {
    let sd = (1.0_f64 / 18.0).sqrt();
    assert_prior(
        |m| _ = m.ordered("x", 2, Uniform::new(0.0, 1.0)),
        &[("x[0]", 1.0 / 3.0, sd), ("x[1]", 2.0 / 3.0, sd)],
    );
    assert_prior(
        |m| _ = m.ordered("x", 2, Exponential::new(1.0)),
        &[("x[0]", 0.5, 0.5), ("x[1]", 1.5, 1.25_f64.sqrt())],
    );
    let (mean, sd) =
        (std::f64::consts::PI.sqrt().recip(), (1.0 - std::f64::consts::FRAC_1_PI).sqrt());
    assert_prior(
        |m| _ = m.ordered("x", 2, Normal::new(0.0, 1.0)),
        &[("x[0]", -mean, sd), ("x[1]", mean, sd)],
    );
    // Three sorted uniforms have density 3! on their simplex.
    let model = Model::build(|m| _ = m.ordered("x", 3, Uniform::new(0.0, 1.0))).unwrap();
    assert_relative_eq!(parts(&model, &[0.1, 0.2, 0.3]).prior, 6.0_f64.ln(), max_relative = 1e-14);
}

#[test]
fn forward_draws_are_refused_where_they_would_be_wrong() {
    let with_potential = Model::build(|m| {
        let x = m.param("x", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0));
        m.potential("pull", -0.5 * (x - 3.0).square());
    })
    .unwrap();
    assert_moments(fit(&with_potential).trace(), "x", 2.0, (2.0_f64 / 3.0).sqrt());
    assert_mentions(
        &with_potential.simulation().run().unwrap_err().to_string(),
        &["`mu`", "potential `pull`"],
    );
    let fixed = Data::new().with("mu", 0.0).with("x", 1.0);
    assert!(with_potential.simulation().given(fixed).run().is_ok());

    let unlike =
        Model::build(|m| _ = m.ordered("x", 2, Normal::new(m.data("mu", [3.0, 10.0]), 1.0)))
            .unwrap();
    assert!(!unlike.is_normalised());
    assert_mentions(&unlike.simulation().run().unwrap_err().to_string(), &["`x`", "ordered"]);
    let flat = Model::build(|m| _ = m.param("b", Flat::new())).unwrap();
    assert_mentions(&flat.simulation().run().unwrap_err().to_string(), &["`b`", "proper"]);
}
