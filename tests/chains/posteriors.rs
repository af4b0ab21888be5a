//! Posteriors that are known exactly.

use flujo::core::{SampleError, Stream, statistic};
use flujo::prelude::*;
use flujo::samplers::{Conditional, Phase, Scope, Step, Stepper};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::{assert_moments, methods};

/// Six successes in twenty under a uniform prior, which leave Beta(7, 15).
fn coin() -> Model {
    let flips: Vec<f64> = (0..20).map(|flip| f64::from(flip < 6)).collect();
    let model = Model::build(|m| {
        let theta = m.param("theta", Beta::new(1.0, 1.0));
        m.observe("y", Bernoulli::new(theta), &flips);
    });
    model.unwrap()
}

#[track_caller]
fn assert_coin(trace: &Trace) {
    assert_moments(trace, "theta", 0.318182, 0.097120);
}

#[test]
fn every_method_finds_the_coin() {
    for method in methods!(-0.8, 0.47, .seed(1).draws(5000)) {
        assert_coin(&method.sample(&coin()).unwrap());
    }
}

#[test]
fn adaptive_metropolis_recovers_from_a_bad_scale() {
    for sd in [1e-9, 0.05, 1.0, 5.0, 1e9] {
        let trace = AdaptiveMetropolis::default().scale(sd).seed(1).sample(&coin()).unwrap();
        assert_coin(&trace);
        for chances in trace.statistic(statistic::ACCEPTANCE).unwrap().rows() {
            assert!((0.23..0.5).contains(&chances.mean().unwrap()), "{sd}: {chances}");
        }
        assert!(trace.draws() == 1000 && trace.run.warmup > 0);
    }
}

#[test]
fn a_regression_with_known_noise_has_its_normal_posterior() {
    let (x, y): ([f64; 4], [f64; 4]) = ([1.0, 2.0, 3.0, 4.0], [1.2, 1.9, 3.4, 3.9]);
    let model = Model::build(|m| {
        let (a, b) = (m.param("a", Normal::new(1.0, 2.0)), m.param("b", Normal::new(0.0, 0.5)));
        m.observe("y", Normal::new(a + b * m.data("x", x), 2.0), y);
    });
    let design = DMatrix::from_fn(4, 2, |row, column| [1.0, x[row]][column]);
    let prior = DMatrix::from_diagonal(&DVector::from_vec(vec![0.25, 4.0]));
    let covariance = (design.tr_mul(&design) / 4.0 + prior).try_inverse().unwrap();
    let pull = design.tr_mul(&DVector::from_row_slice(&y)) / 4.0;
    let mean = &covariance * (pull + DVector::from_vec(vec![0.25, 0.0]));
    let ellipses = || EllipticalSlice::default();
    let methods: [&dyn Sampler; 7] = [
        &Metropolis::random_walk(0.8).seed(1).draws(20_000),
        &AdaptiveMetropolis::default().seed(1),
        &Slice::default().seed(1),
        &ellipses().seed(1).draws(4000),
        &Hmc::new(0.2, 7).seed(1),
        &Compound::default().step(["a"], ellipses()).seed(1).draws(4000),
        &Compound::default().step(["b"], ellipses()).step(["a"], ellipses()).seed(1).draws(4000),
    ];
    let model = model.unwrap();
    for method in methods {
        let trace = method.sample(&model).unwrap();
        assert_moments(&trace, "a", mean[0], f64::sqrt(covariance[(0, 0)]));
        assert_moments(&trace, "b", mean[1], f64::sqrt(covariance[(1, 1)]));
    }
}

/// y = (1, 3, 2, 6) ~ N(mu, τ^−½), with mu ~ N(0, τ^−½) and τ ~ Gamma(3, 2). Then τ ~ Gamma(5, 12.6),
/// and mu has mean 2.4 and variance 12.6 / (4 × 5).
fn normal_gamma() -> Model {
    let model = Model::build(|m| {
        let sd = 1.0 / m.param("tau", Gamma::new(3.0, 2.0)).sqrt();
        let mu = m.param("mu", Normal::new(0.0, sd));
        m.observe("y", Normal::new(mu, sd), [1.0, 3.0, 2.0, 6.0]);
    });
    model.unwrap()
}

/// Draws `mu` of [`normal_gamma`] given `tau`.
struct ExactMean;

impl Step for ExactMean {
    fn name(&self) -> String {
        "an exact draw".to_owned()
    }

    fn stepper(&self, _: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        Ok(Box::new(Self))
    }
}

impl Stepper for ExactMean {
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        _: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError> {
        let tau = conditional.values(stream).get("tau").unwrap().numbers().unwrap().sum();
        let mu = Normal::new(2.4, (5.0 * tau).sqrt().recip()).unwrap().draw(stream).unwrap();
        conditional.place(&Data::new().with("mu", mu))?;
        conditional.accept();
        Ok(())
    }
}

#[test]
fn a_mean_whose_prior_depends_on_the_noise_has_its_normal_gamma_posterior() {
    let walk = Metropolis::random_walk(0.4).on_user_scale();
    let methods: [&dyn Sampler; 5] = [
        &AdaptiveMetropolis::default().seed(1).draws(5000),
        &Slice::default().seed(1).draws(5000),
        &EllipticalSlice::default().seed(1).draws(10_000),
        &Compound::default().step(["mu"], ExactMean).seed(1).draws(3000),
        &Compound::default().step(["tau"], walk).seed(1).draws(5000),
    ];
    for method in methods {
        let trace = method.sample(&normal_gamma()).unwrap();
        assert_moments(&trace, "tau", 5.0 / 12.6, 5_f64.sqrt() / 12.6);
        assert_moments(&trace, "mu", 2.4, 0.63_f64.sqrt());
    }
}

#[test]
fn a_step_on_the_users_scale_may_move_another_variables_bound() {
    let model = Model::build(|m| {
        let a = m.param("a", Uniform::new(0.0, 1.0));
        m.param("x", Uniform::new(0.0, a));
    });
    let (model, walk) = (model.unwrap(), || Metropolis::random_walk(0.4).on_user_scale());
    let compound = Compound::default().step(["a"], walk()).step(["x"], Slice::default());
    for method in [&walk().seed(1).draws(15_000) as &dyn Sampler, &compound.seed(1).draws(8000)] {
        let trace = method.sample(&model).unwrap();
        assert_moments(&trace, "a", 0.5, (1.0_f64 / 12.0).sqrt());
        assert_moments(&trace, "x", 0.25, 7_f64.sqrt() / 12.0);
    }
}

#[test]
fn a_simplex_is_sampled_but_not_on_its_own_scale() {
    let model = Model::build(|m| {
        m.param("p", Dirichlet::new([2.0, 3.0, 5.0]));
    });
    let model = model.unwrap();
    let trace = Slice::default().seed(1).sample(&model).unwrap();
    assert_moments(&trace, "p[2]", 0.5, (0.25_f64 / 11.0).sqrt());
    let error = Metropolis::random_walk(0.1).on_user_scale().sample(&model).unwrap_err();
    assert!(error.to_string().contains("the elements of `p` are tied"));
}

#[test]
fn a_count_gets_the_sweep_or_a_proposal_of_its_own() {
    // The rate is Gamma(4, 1), and the count negative binomial with mean 4 and variance 8.
    let model = Model::build(|m| {
        let rate = m.param("rate", Gamma::new(4.0, 1.0));
        m.param("count", Poisson::new(rate));
    });
    let model = model.unwrap();
    let hop = |_: &[f64], to: &mut [f64], stream: &mut Stream| {
        to[0] += f64::from(stream.random_range(-4..=4));
        0.0
    };
    let own = Compound::default().step(["count"], Metropolis::new(hop)).seed(1).draws(6000);
    let methods: [(&dyn Sampler, _); 2] = [
        (
            &Slice::default().seed(1).draws(3000),
            "slice sampling for `rate`; Metropolis for `count`",
        ),
        (&own, "Metropolis-Hastings for `count`; NUTS for `rate`"),
    ];
    for (method, name) in methods {
        let trace = method.sample(&model).unwrap();
        assert_eq!(trace.run.method, name);
        assert_moments(&trace, "rate", 4.0, 2.0);
        assert_moments(&trace, "count", 4.0, 8_f64.sqrt());
    }
    let error = Compound::default().step(["count"], Slice::default()).sample(&model).unwrap_err();
    assert!(error.to_string().contains("cannot move `count`, which is discrete"));
    let half = Metropolis::new(|from: &[f64], to: &mut [f64], _: &mut Stream| {
        to[0] = from[0] + 0.5;
        0.0
    });
    let error = Compound::default().step(["count"], half).sample(&model).unwrap_err();
    assert!(error.to_string().contains("it must give a whole number"));
}
