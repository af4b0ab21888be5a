//! Maximum a posteriori and maximum likelihood.

use flujo::core::{FnTarget, Origin};
use flujo::prelude::*;
use flujo::samplers::{Ending, Mode};

use crate::assert_close;
use crate::support::assert_mentions;

fn likeliest(statements: impl FnOnce(&Builder)) -> Mode {
    MaximumLikelihood::default().seed(1).find(&Model::build(statements).unwrap()).unwrap()
}

const X: [f64; 8] = [4.0, 5.0, 6.0, 9.0, 12.0, 14.0, 6.5, 10.0];
const Y: [f64; 8] = [4.2, 6.1, 5.0, 10.0, 10.0, 14.0, 7.0, 10.0];

/// A polynomial in raw powers through the first six points.
fn polynomial(degree: usize, has_unknown_noise: bool) -> Mode {
    let powers =
        ndarray::Array2::from_shape_fn((6, degree + 1), |(row, power)| X[row].powi(power as i32));
    likeliest(|m| {
        let beta = m.param_over("beta", degree + 1, Normal::new(0.0, 1.0));
        let sigma =
            if has_unknown_noise { m.param("sigma", HalfNormal::new(1.0)) } else { 1.0.into() };
        m.observe("y", Normal::new(m.data("powers", powers).dot(beta), sigma), &Y[..6]);
    })
}

#[test]
fn least_squares_polynomials_have_their_r_squared() {
    for (degree, expected) in
        [(0, [0.0, -0.000532]), (1, [0.912366, 0.914252]), (5, [1.0, 0.866446])]
    {
        let mode = polynomial(degree, false);
        assert_eq!(mode.ending, Ending::Converged, "degree {degree}");
        let beta = mode.values.get("beta").unwrap().numbers().unwrap();
        let fitted =
            |x: f64| beta.iter().zip(0..).map(|(beta, power)| beta * x.powi(power)).sum::<f64>();
        for (rows, expected) in [6, 8].into_iter().zip(expected) {
            let mean = Y[..rows].iter().sum::<f64>() / rows as f64;
            let squares = |guess: &dyn Fn(f64) -> f64| {
                (0..rows).map(|row| (Y[row] - guess(X[row])).powi(2)).sum::<f64>()
            };
            assert_close(1.0 - squares(&fitted) / squares(&|_| mean), expected, 5e-7);
        }
    }
}

#[test]
fn the_switchpoint_is_maximised_over_and_counted() {
    let digits = "4540143406 3340263354 5314415534 2522342132 2111130010 1100310322 \
                  0111010100 0210001102 3311211112 4200140001 0000010010 1";
    let counts: Vec<_> =
        digits.bytes().filter(u8::is_ascii_digit).map(|digit| f64::from(digit - b'0')).collect();
    let years: Vec<_> = (1851..=1961).map(f64::from).collect();
    let switching = likeliest(|m| {
        let s = m.param("s", DiscreteUniform::new(1851.0, 1961.0));
        let [early, late] = ["r0", "r1"].map(|name| m.param(name, Exponential::new(1.0)));
        m.observe("y", Poisson::new(m.data("year", years).at_most(s).select(early, late)), &counts);
    });
    let constant = likeliest(|m| {
        m.observe("y", Poisson::new(m.param("rate", Exponential::new(1.0))), &counts);
    });
    assert_eq!(switching.value("s"), Ok(1891.0));
    assert_close(constant.value("rate").unwrap(), 191.0 / 111.0, 1e-9);
    for (mode, aic, bic) in
        [(switching, 341.911725, 350.040316), (constant, 406.289671, 408.999201)]
    {
        let (deviance, k) = (-2.0 * mode.log_likelihood.unwrap(), mode.parameters as f64);
        assert_eq!(mode.ending, Ending::Converged);
        assert_close(deviance + 2.0 * k, aic, 5e-7);
        assert_close(deviance + k * 111_f64.ln(), bic, 5e-7);
    }
}

#[test]
fn the_labels_of_rows_stay_summed_out() {
    let y = [-0.3, 0.4, 0.1, 2.9, 2.2, 1.4];
    let mode = likeliest(|m| {
        let gap = m.param("gap", DiscreteUniform::new(1.0, 4.0));
        let label = m.param_over("label", 6, Bernoulli::new(m.param("share", Beta::new(2.0, 2.0))));
        m.observe("y", Normal::new(gap * label, 1.0), y);
    });
    let density = |x: f64| Normal::STANDARD.log_density(x).exp();
    let at = |gap: f64, share: f64| {
        y.iter().map(|y| ((1.0 - share) * density(*y) + share * density(y - gap)).ln()).sum()
    };
    let all = (1..=4)
        .flat_map(|gap| (1..10_000).map(move |share| (f64::from(gap), 1e-4 * f64::from(share))));
    let highest = all.map(|(gap, share)| at(gap, share)).fold(f64::MIN, f64::max);
    assert_close(mode.log_density, highest, 1e-6);
    assert_eq!((mode.parameters, mode.ending), (2, Ending::Converged));
}

#[test]
fn a_posterior_mode_has_the_prior_but_no_jacobian() {
    let model = Model::build(|m| {
        m.observe("y", Binomial::new(20.0, m.param("theta", Beta::new(3.0, 2.0))), 6.0);
    });
    let fit = model.unwrap().fit(MaximumAPosteriori::default().seed(1)).unwrap();
    assert_close(fit.trace().element("theta").unwrap()[[0, 0]], 8.0 / 23.0, 1e-10);
    assert_eq!((fit.trace().run.origin, fit.trace().draws()), (Origin::Point, 1));
}

#[test]
fn a_maximum_that_is_not_one_is_named() {
    let name = |element: &str| element.to_owned();
    let all_heads = likeliest(|m| {
        m.observe("y", Binomial::new(7.0, m.param("theta", Beta::new(2.0, 2.0))), 7.0);
    });
    assert_eq!(all_heads.ending, Ending::Edge { element: name("theta") });
    assert_close(all_heads.log_density, 0.0, 1e-6);
    let separated = likeliest(|m| {
        let [a, b] = ["a", "b"].map(|name| m.param(name, Flat::new()));
        let x = m.data("x", [1.0, 2.0, 3.0, 4.0]);
        m.observe("y", Bernoulli::from_logit(a + b * x), [0.0, 0.0, 1.0, 1.0]);
    });
    assert!(matches!(separated.ending, Ending::Edge { .. }), "{separated}");
    let exact = polynomial(5, true);
    assert_eq!(exact.ending, Ending::Unbounded { element: name("sigma") }, "{exact}");
    let constant = likeliest(|m| {
        m.observe("y", Normal::new(2.0, m.param("sigma", HalfNormal::new(1.0))), [2.0, 2.0]);
    });
    assert_eq!(constant.ending, Ending::Unbounded { element: name("sigma") });
    for is_curved in [false, true] {
        let ridge = likeliest(|m| {
            let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, 1.0)));
            m.observe("y", Normal::new(if is_curved { a * b } else { a + b }, 1.0), [1.0, 3.0]);
        });
        assert!(matches!(ridge.ending, Ending::Ridge { .. }), "{ridge}");
        assert_close(ridge.log_density, -1.0 - std::f64::consts::TAU.ln(), 1e-8);
        assert_mentions(&ridge.trace.run.warnings[0].to_string(), &["not identified"]);
    }
}

#[test]
fn the_highest_of_several_maxima_is_found_and_a_minimum_is_left() {
    let wells = FnTarget::new(1, |x, gradient| {
        gradient[0] = 4.0 * x[0] * (1.0 - x[0] * x[0]) + 0.3 * x[0] * x[0];
        0.1 * x[0].powi(3) - (x[0] * x[0] - 1.0).powi(2)
    });
    let root = |sign: f64| (0.3 + sign * 64.09_f64.sqrt()) / 8.0;
    let find =
        |start: Data| MaximumAPosteriori::default().seed(1).start(start).find(&wells).unwrap();
    assert_close(find(Data::new()).value("x[0]").unwrap(), root(1.0), 1e-9);
    assert_close(find(Data::new().with("x", -0.9)).value("x[0]").unwrap(), root(-1.0), 1e-9);
    assert!(find(Data::new().with("x", 0.0)).value("x[0]").unwrap().abs() > 0.9);
}

#[test]
fn a_wrong_gradient_is_not_called_converged() {
    let wrong = FnTarget::new(1, |x, gradient| {
        gradient[0] = 1.0 - x[0];
        -0.5 * x[0] * x[0]
    });
    assert_eq!(MaximumAPosteriori::default().seed(1).find(&wrong).unwrap().ending, Ending::Stalled);
}

#[test]
fn what_cannot_be_maximised_is_refused() {
    let plain = crate::normal(vec![0.0], vec![1.0], 0.0);
    let message = MaximumLikelihood::default().find(&plain).unwrap_err().to_string();
    assert_mentions(&message, &["without its prior", "weighted_gradient"]);
    let count = Model::build(|m| {
        m.observe("y", Binomial::new(m.param("n", Poisson::new(9.0)), 0.5), 4.0);
    });
    let message = MaximumAPosteriori::default().find(&count.unwrap()).unwrap_err().to_string();
    assert_mentions(&message, &["`n`", "bound them"]);
}
