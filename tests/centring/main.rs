//! Centring chosen in warm-up.

#[allow(dead_code)]
#[path = "../suite/support.rs"]
mod support;

use flujo::core::{Coordinates, Target};
use flujo::diagnostics::ess_bulk;
use flujo::prelude::*;
use ndarray::{Array2, Axis, concatenate};

use support::*;

fn sample(model: &Model, seed: u64, centring: bool) -> Trace {
    Nuts::default().seed(seed).draws(1000).centring(centring).sample(model).unwrap()
}

/// One element's chains from all the traces.
fn pooled(traces: &[Trace], element: &str) -> Array2<f64> {
    let chains: Vec<_> = traces.iter().map(|trace| trace.element(element).unwrap()).collect();
    concatenate(Axis(0), &chains).unwrap()
}

fn assert_pooled(draws: &Array2<f64>, mean: f64, sd: f64) {
    assert_mean(draws.view(), mean);
    assert_mean(draws.mapv(|x| (x - mean).powi(2)).view(), sd * sd);
}

#[test]
fn centred_eight_schools_has_its_exact_values_and_almost_no_divergences() {
    let model = eight_schools(true);
    let traces: Vec<_> = (1..=10).map(|seed| sample(&model, seed, true)).collect();
    let divergences: usize = traces.iter().map(Trace::divergences).sum();
    assert!(divergences <= 80, "{divergences} of 40,000");
    assert_pooled(&pooled(&traces, "mu"), 4.3968, 3.3177);
    assert_pooled(&pooled(&traces, "tau"), 3.5977, 3.2200);
    assert_mean(pooled(&traces, "tau").mapv(|tau| f64::from(tau < 1.0)).view(), 0.1999);
    let names: Vec<_> = traces[0].variables().iter().map(|it| &it.variable().name).collect();
    assert_eq!(names, ["mu", "tau", "theta"]);
    assert_mentions(&traces[0].run.method, &["centring chosen for `theta`"]);
    assert!(!sample(&model, 1, false).run.method.contains("centring"));
}

#[test]
fn neals_funnel_has_the_right_marginal_for_its_scale() {
    let model = Model::build(|m| {
        let v = m.param("v", Normal::new(0.0, 3.0));
        m.param_over("x", 9, Normal::new(0.0, (v / 2.0).exp()));
    });
    let model = model.unwrap();
    let traces: Vec<_> = (1..=5).map(|seed| sample(&model, seed, true)).collect();
    let v = pooled(&traces, "v");
    assert_pooled(&v, 0.0, 3.0);
    for limit in [-7.0, -3.0, 5.0] {
        assert_mean(v.mapv(|v| f64::from(v < limit)).view(), Normal::STANDARD.cdf(limit / 3.0));
    }
    assert!(traces.iter().map(Trace::divergences).sum::<usize>() <= 40);
}

/// Group means with these standard errors, around effects of standard deviation 1.
fn hierarchy(errors: &[f64], is_centred: bool) -> Model {
    let (effects, noise) = (noise(1, errors.len()), noise(2, errors.len()));
    let y: Vec<_> =
        (0..errors.len()).map(|at| 3.0 + effects[at] + errors[at] * noise[at]).collect();
    let statements = |m: &Builder| {
        let (mu, tau) =
            (m.param("mu", Normal::new(0.0, 5.0)), m.param("tau", HalfNormal::new(2.0)));
        let theta = match is_centred {
            true => m.param_over("theta", y.len(), Normal::new(mu, tau)),
            false => {
                m.derived("theta", mu + tau * m.param_over("z", y.len(), Normal::new(0.0, 1.0)))
            }
        };
        m.observe("y", Normal::new(theta, m.data("se", errors)), &y);
    };
    Model::build(statements).unwrap()
}

/// The least bulk ESS of `mu`, `tau` and `theta` for each gradient, over three seeds.
fn efficiency(model: &Model, centring: bool) -> f64 {
    let each = (1..=3).map(|seed| {
        let trace = sample(model, seed, centring);
        let elements =
            ["mu", "tau", "theta"].into_iter().flat_map(|it| trace.get(it).unwrap().elements());
        let least = elements.map(|(_, draws)| ess_bulk(draws).unwrap()).fold(f64::MAX, f64::min);
        least / trace.run.gradients as f64
    });
    each.sum::<f64>() / 3.0
}

#[test]
fn the_choice_is_near_the_better_fixed_form_whichever_was_written() {
    for (name, errors) in [("weak", [8.0, 8.0]), ("strong", [0.05, 0.05]), ("mixed", [0.05, 8.0])] {
        let models = [true, false].map(|is_centred| hierarchy(&errors.repeat(10), is_centred));
        let [fixed, chosen] = [false, true].map(|it| models.each_ref().map(|m| efficiency(m, it)));
        println!("{name}: fixed {fixed:.4?}, chosen {chosen:.4?}");
        let best = fixed[0].max(fixed[1]);
        assert!(chosen.iter().all(|&it| it >= 0.7 * best), "{name}: {chosen:?}, {fixed:?}");
    }
}

/// Nested and crossed effects in both forms, with several families and a matrix.
fn tangled() -> Model {
    let rows: Vec<_> = (0..120).collect();
    let statements = |m: &Builder| {
        let [a, b] = [("a", 3), ("b", 4)].map(|(name, count)| {
            m.factor(name, rows.iter().map(|row| row % count).collect::<Vec<_>>())
        });
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let z = m.param_over("z", &a, StudentT::new(5.0, 0.0, 2.0));
        let [s, t] = ["s", "t"].map(|name| m.param(name, HalfNormal::new(1.0)));
        let inner = m.param_over("inner", &a, Logistic::new(mu + s * z, t));
        let w = m.param_over("w", &b, Normal::new(0.5, 1.0));
        let noise_level = m.param_over("noise", &b, LogNormal::new(-1.0, s));
        m.param_over("unused", (2, 3), Cauchy::new(mu, t));
        let mean = inner.take(&a) + mu + w.take(&b) * t;
        m.observe("y", Normal::new(mean, noise_level.take(&b)), noise(3, rows.len()));
    };
    Model::build(statements).unwrap()
}

#[test]
fn any_choice_keeps_the_values_and_changes_the_density_by_its_jacobian() {
    let model = tangled();
    let (size, mut evaluator) = (model.layout().dimension(), model.evaluator());
    let written: Vec<_> = noise(4, size).iter().map(|x| 0.5 * x).collect();
    // Random gradients make every variable seem partly held, which suits neither written form.
    let (positions, gradients) = (noise(5, 30 * size), noise(6, 30 * size));
    let draws: Vec<_> = positions.chunks(size).zip(gradients.chunks(size)).collect();
    let (coordinates, mut moved) = (evaluator.better_coordinates(&draws).unwrap(), written.clone());
    evaluator.change_coordinates(&coordinates, &mut moved);
    assert_eq!(moved.iter().zip(&written).filter(|(new, old)| new != old).count(), size - 3);

    let back = |position: &[f64]| {
        let (mut evaluator, mut position) = (model.evaluator(), position.to_vec());
        evaluator.change_coordinates(&coordinates, &mut []);
        evaluator.change_coordinates(&Coordinates::default(), &mut position);
        position
    };
    approx::assert_abs_diff_eq!(back(&moved)[..], written[..], epsilon = 1e-12);
    let entry = |row: usize, column| derivative(|position| back(position)[row], &moved, column);
    let jacobian = nalgebra::DMatrix::from_fn(size, size, entry).determinant().abs().ln();
    let (mut gradient, expected) = (vec![0.0; size], log_density(&model, &written).0 + jacobian);
    approx::assert_abs_diff_eq!(
        evaluator.log_density(&moved, &mut gradient),
        expected,
        epsilon = 1e-7
    );
    let parts = evaluator.parts(&moved).unwrap();
    approx::assert_abs_diff_eq!(
        parts.prior + parts.likelihood + parts.jacobian,
        expected,
        epsilon = 1e-7
    );

    let mut found = vec![0.0; model.layout().value_count()];
    let stream = &mut Seed(0).generator();
    evaluator.values(&moved, stream, &mut found);
    approx::assert_abs_diff_eq!(found[..], values(&model, &written)[..], epsilon = 1e-12);
    let evaluator = std::cell::RefCell::new(evaluator);
    for (coordinate, &slope) in gradient.iter().enumerate() {
        let density = |at: &[f64]| evaluator.borrow_mut().log_density(at, &mut vec![0.0; size]);
        let expected = derivative(density, &moved, coordinate);
        approx::assert_relative_eq!(slope, expected, max_relative = 1e-6, epsilon = 1e-6);
    }
}

#[test]
fn threads_do_not_change_the_choice() {
    let model = eight_schools(true);
    let [one, four] = [1, 4].map(|threads| on_threads(threads, || sample(&model, 3, true)));
    assert_eq!(one, four);
}

#[test]
fn centring_works_beside_a_sampled_count() {
    let model = Model::build(|m| {
        let count = m.param("count", Poisson::new(3.0));
        let tau = m.param("tau", LogNormal::new(0.0, 1.5));
        m.param_over("x", 6, Normal::new(0.0, tau));
        m.observe("seen", Binomial::new(count, 0.5), [2.0]);
    });
    let trace = sample(&model.unwrap(), 1, true);
    assert_mentions(&trace.run.method, &["centring chosen for `x`"]);
    // The unseen part of a Poisson count is Poisson.
    assert_moments(&trace, "count", 3.5, 1.5_f64.sqrt());
    assert_pooled(&trace.element("tau").unwrap().mapv(f64::ln), 0.0, 1.5);
}

#[test]
fn a_scale_far_below_the_rounding_of_its_location_is_still_sampled() {
    // A fifth of this scale's mass lies below 1e-16.
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(5.0, 1.0));
        let log_scale = m.param("log_scale", Normal::new(-20.0, 20.0));
        m.param_over("x", 4, Normal::new(mu, log_scale.exp()));
    });
    let trace = sample(&model.unwrap(), 1, true);
    assert_eq!(trace.divergences(), 0);
    assert_moments(&trace, "mu", 5.0, 1.0);
    assert_moments(&trace, "log_scale", -20.0, 20.0);
}
