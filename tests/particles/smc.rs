use approx::assert_abs_diff_eq;
use flujo::core::{FnTarget, Purpose, Seed, Target};
use flujo::prelude::*;
use flujo::samplers::conjugate::{self, NormalInverseGamma};
use ndarray::Array2;

use crate::models::*;
use crate::support::{
    assert_mean, assert_mentions, assert_moments, eight_schools, noise, on_threads,
};

#[track_caller]
fn trusted(target: &dyn Target, seed: u64) -> Trace {
    let trace = Smc::default().seed(seed).sample(target).unwrap();
    assert!(trace.run.warnings.is_empty(), "{:?}", trace.run.warnings);
    trace
}

/// Within `most`, and within four of its own standard errors.
#[track_caller]
fn assert_evidence(trace: &Trace, expected: f64, most: f64) {
    let evidence = trace.run.log_evidence.unwrap();
    let allowed = most.min(4.0 * evidence.error.unwrap());
    assert!((evidence.value - expected).abs() <= allowed, "{evidence:?} is not {expected}");
}

#[test]
fn a_coin_has_its_posterior_and_evidence() {
    let trace = trusted(&coin(), 1);
    assert_moments(&trace, "theta", 0.318182, 0.097120);
    assert_evidence(&trace, COIN_EVIDENCE, 0.1);
}

#[test]
fn the_stated_error_of_the_evidence_is_its_real_one() {
    let score = |seed| {
        let smc = Smc::default().seed(seed).draws(200).particles(200);
        let evidence = smc.sample(&wall()).unwrap().run.log_evidence.unwrap();
        // ln ∫ 0.01 exp(−0.01 t) t⁻³ dt from 340.
        let density = |t: f64| 0.01 * (-0.01 * t).exp() / t.powi(3);
        let exact =
            (0..100_000).map(|at| 0.05 * density(340.025 + 0.05 * f64::from(at))).sum::<f64>();
        (evidence.value - exact.ln()) / evidence.error.unwrap()
    };
    let scores: ndarray::Array1<f64> = (0..40).map(score).collect();
    assert!(
        scores.mean().unwrap().abs() < 0.65 && (0.55..1.45).contains(&scores.std(1.0)),
        "{scores}"
    );
}

#[test]
fn coal_has_its_evidence_with_the_switchpoint_summed_out_or_sampled() {
    for is_summed_out in [true, false] {
        let trace = trusted(&coal(is_summed_out), 1);
        COAL_MOMENTS.iter().for_each(|&(name, mean, sd)| assert_moments(&trace, name, mean, sd));
        assert_evidence(&trace, COAL_EVIDENCE, 0.1);
    }
}

#[test]
fn two_modes_get_their_weights() {
    // These differ in one coordinate of five, and in width.
    let uneven = FnTarget::without_gradient(5, |x| {
        let others = -0.5 * x[1..].iter().map(|x| x * x).sum::<f64>();
        let mode = |centre: f64, sd: f64, weight: f64| {
            (weight / sd).ln() - 0.5 * ((x[0] - centre) / sd).powi(2)
        };
        others + mode(-6.0, 0.2, 0.1).ln_add_exp(mode(9.0, 1.0, 0.9))
    });
    for target in [&two_modes(1) as &dyn Target, &two_modes(4), &uneven] {
        for seed in 1..=3 {
            let left = trusted(target, seed).element("x[0]").unwrap().mapv(|x| f64::from(x < 0.0));
            assert_abs_diff_eq!(left.mean().unwrap(), 0.1, epsilon = 0.03);
        }
    }
}

#[test]
fn a_badly_scaled_regression_has_its_exact_posterior_and_evidence() {
    let (errors, other) = (noise(1, 60), noise(2, 60));
    let design = Array2::from_shape_fn((60, 3), |(row, at)| {
        [1.0, 1950.0 + row as f64, 1e-3 * other[row]][at]
    });
    let y: Vec<_> = (0..60).map(|row| 0.02 * design[[row, 1]] - 30.0 + errors[row]).collect();
    let model = Model::build(|m| {
        let sd = m.param("variance", InverseGamma::new(2.0, 2.0)).sqrt();
        let beta = m.param_over("beta", 3, Normal::new(0.0, 100.0 * sd));
        m.observe("y", Normal::new(m.data("x", &design).dot(beta), sd), &y);
    });
    let wide = MvNormal::new([0.0; 3], Array2::<f64>::eye(3) * 1e4).unwrap();
    let prior = NormalInverseGamma::new(&wide, InverseGamma::new(2.0, 2.0).unwrap()).unwrap();
    let exact = conjugate::regression(&prior, &design, &y).unwrap();
    let trace = trusted(&model.unwrap(), 1);
    for (at, marginal) in exact.posterior.marginals().unwrap().iter().enumerate() {
        assert_moments(&trace, &format!("beta[{at}]"), marginal.mu(), marginal.sd().unwrap());
    }
    assert_evidence(&trace, exact.log_evidence, 0.3);
}

#[test]
fn wide_priors_on_a_regression_and_its_noise_do_not_spoil_the_evidence() {
    let design = Array2::from_shape_vec((200, 8), noise(1, 1600)).unwrap();
    let y: Vec<_> =
        design.column(0).iter().zip(noise(2, 200)).map(|(x, error)| x + 0.3 * error).collect();
    let model = Model::build(|m| {
        let beta = m.param_over("beta", 8, Normal::new(0.0, 100.0));
        let sigma = m.param("sigma", HalfNormal::new(100.0));
        m.observe("y", Normal::new(m.data("x", &design).dot(beta), sigma), &y);
    });
    // The coefficients are integrated out exactly, and sigma by quadrature.
    let wide = MvNormal::new([0.0; 8], Array2::<f64>::eye(8) * 1e4).unwrap();
    let term = |sigma: f64| {
        conjugate::regression_known_sd(&wide, sigma, &design, &y).unwrap().log_evidence
            + HalfNormal::<f64>::new(100.0).unwrap().log_density(sigma)
    };
    let terms: Vec<_> = (30..100).map(|at| term(0.005 * f64::from(at)) + 0.005_f64.ln()).collect();
    assert_evidence(
        &trusted(&model.unwrap(), 1),
        flujo::diagnostics::support::log_sum_exp(&terms),
        0.1,
    );
}

#[test]
fn a_funnel_is_filled_to_its_neck() {
    for is_centred in [false, true] {
        let trace = trusted(&eight_schools(is_centred), 1);
        assert_moments(&trace, "mu", 4.3968, 3.3177);
        assert_mean(trace.element("tau").unwrap().mapv(|tau| f64::from(tau < 1.0)).view(), 0.1999);
    }
}

#[test]
fn a_funnel_with_no_prior_to_start_from_is_flagged() {
    let funnel = FnTarget::new(10, |x, gradient| {
        let (precision, squares) = ((-x[0]).exp(), x[1..].iter().map(|x| x * x).sum::<f64>());
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x * precision);
        gradient[0] = 0.5 * squares * precision - x[0] / 9.0 - 4.5;
        -0.5 * squares * precision - x[0] * x[0] / 18.0 - 4.5 * x[0]
    });
    for seed in 1..=2 {
        let trace = Smc::default().seed(seed).draws(300).particles(300).sample(&funnel).unwrap();
        assert_mentions(&trace.run.warning_text(), &["neck of a funnel"]);
    }
}

#[test]
fn walls_kinks_counts_and_moving_bounds() {
    assert_moments(&trusted(&wall(), 1), "t", 400.03, 63.10);
    assert_moments(&trusted(&laplace(), 1), "x[0]", 0.0, 2_f64.sqrt());
    assert_moments(&trusted(&nested(), 1), "x", 0.25, 7_f64.sqrt() / 12.0);
    let counts = trusted(&thinned(), 1);
    assert_moments(&counts, "n", 27.0, 15_f64.sqrt());
    assert_evidence(&counts, Poisson::<f64>::new(15.0).unwrap().log_density(12.0), 0.1);
}

#[test]
fn a_prior_that_cannot_be_drawn_gives_way_to_a_reference() {
    let flat = Model::build(|m| {
        m.observe(
            "y",
            Normal::new(m.param("mu", Flat::new()), 2.0),
            [4999.0, 5001.0, 5003.0, 4997.0],
        );
        m.observe("seen", Binomial::new(m.param("n", Poisson::new(30.0)), 0.5), [12.0]);
    });
    let trace = trusted(&flat.unwrap(), 1);
    assert_moments(&trace, "mu", 5000.0, 1.0);
    assert_moments(&trace, "n", 27.0, 15_f64.sqrt());
    assert!(trace.run.log_evidence.is_none());

    // Half of this prior's draws round to zero.
    let (vague, counts) = (Gamma::<f64>::new(1e-3, 1e-3).unwrap(), [3.0, 5.0, 4.0]);
    let model = Model::build(|m| _ = m.observe("y", Poisson::new(m.param("rate", vague)), counts));
    let exact = conjugate::gamma_poisson(&vague, &counts).unwrap();
    assert_evidence(&trusted(&model.unwrap(), 1), exact.log_evidence, 0.1);
}

#[test]
fn positions_from_the_prior_have_its_moments() {
    let model = Model::build(|m| {
        let k = m.param("k", Bernoulli::new(0.25));
        m.param("x", Normal::new(4.0 * k, 1.0));
        m.param("p", Dirichlet::new([1.0, 2.0, 5.0]));
        m.ordered("c", 2, Uniform::new(0.0, 1.0));
    });
    let (model, stream) = (model.unwrap(), &mut Seed(1).stream(Purpose::Particles, 0));
    let (mut prior, mut position) = (model.prior().unwrap(), vec![0.0; model.layout().dimension()]);
    let mut values = Array2::zeros((4000, model.layout().value_count()));
    for mut row in values.outer_iter_mut() {
        prior.draw(stream, &mut position);
        model.evaluator().values(&position, stream, row.as_slice_mut().unwrap());
    }
    let means = [0.25, 1.0, 0.125, 0.25, 0.625, 1.0 / 3.0, 2.0 / 3.0];
    for (draws, mean) in values.columns().into_iter().zip(means) {
        assert_mean(draws.insert_axis(ndarray::Axis(0)), mean);
    }
    assert!(separated().prior().is_none());
}

#[test]
fn trouble_is_refused_or_reported() {
    let complaint = |smc: Smc, target: &dyn Target| match smc.sample(target) {
        Ok(trace) => trace.run.warning_text(),
        Err(error) => error.to_string(),
    };
    let smc = || Smc::default().seed(1);
    for seed in 1..=3 {
        assert_mentions(&complaint(smc().seed(seed), &separated()), &["`b`", "improper"]);
    }
    assert_mentions(&complaint(smc(), &partly_undefined()), &["NaN"]);
    assert_mentions(
        &complaint(smc(), &FnTarget::without_gradient(1, |_| f64::NAN)),
        &["only 0 of"],
    );
    assert_mentions(&complaint(smc().particles(500), &coin()), &["`particles`", "from 1000"]);
    assert_mentions(&complaint(smc().chains(0), &coin()), &["`chains`"]);
    // A hundred particles cannot keep track of 64 narrow modes.
    let corners =
        FnTarget::without_gradient(6, |x| x.iter().map(|x| -200.0 * (x.abs() - 3.0).powi(2)).sum());
    assert_mentions(&complaint(smc().draws(100).particles(100), &corners), &["disagree"]);
}

#[test]
fn draws_depend_on_the_seed_alone() {
    let (model, smc) = (coal(false), Smc::default().draws(100).particles(100));
    let draw =
        |seed, threads| on_threads(threads, || smc.clone().seed(seed).sample(&model).unwrap());
    assert_eq!(draw(1, 1), draw(1, 4));
    let traces = [draw(1, 2), draw(2, 2)];
    let firsts = traces.iter().flat_map(|trace| trace.element("r0").unwrap().column(0).to_vec());
    assert_eq!(firsts.map(f64::to_bits).collect::<std::collections::HashSet<_>>().len(), 8);
}
