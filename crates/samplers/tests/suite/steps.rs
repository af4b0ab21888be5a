//! Metropolis, slice, elliptical slice and HMC, alone and in compounds.

use std::collections::HashSet;

use flujo_core::{
    Data, Dimension, FnTarget, Role, SampleError, Sampler, Stream, Target, Variable, statistic,
};
use flujo_diagnostics::ess_bulk;
use flujo_samplers::{
    AdaptiveMetropolis, Compound, Conditional, EllipticalSlice, Hmc, Metropolis, Nuts, Phase,
    Scope, Slice, Step, Stepper,
};
use ndarray::{Array2, array};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::support::*;

/// Every method that can move `x`, for a posterior whose scale is about 1, each with `$settings`.
macro_rules! methods {
    ($dimension:expr, $($settings:tt)*) => {{
        let (mean, covariance) = (vec![0.0; $dimension], 4.0 * Array2::<f64>::eye($dimension));
        let methods: [Box<dyn Sampler>; 6] = [
            Box::new(Metropolis::random_walk(1.5)$($settings)*),
            Box::new(AdaptiveMetropolis::default()$($settings)*),
            Box::new(Slice::default()$($settings)*),
            Box::new(EllipticalSlice::default().prior(&mean, &covariance)$($settings)*),
            Box::new(Hmc::new(0.3, 5)$($settings)*),
            Box::new(Compound::default()$($settings)*),
        ];
        methods
    }};
}

/// Those that tune themselves and need no gradient.
fn adaptive(seed: u64) -> [Box<dyn Sampler>; 2] {
    [Box::new(AdaptiveMetropolis::default().seed(seed)), Box::new(Slice::default().seed(seed))]
}

/// a ~ N(0, 1), b ~ N(a, 1) twice over, and c ~ N(b₀, 1).
fn ladder() -> impl Target {
    let variable = |(name, shape): (&str, _)| Variable::new(name, Role::Parameter, shape);
    let shapes = [("a", vec![]), ("b", vec![Dimension::unnamed(2)]), ("c", vec![])];
    FnTarget::with_variables(shapes.map(variable), |x, gradient| {
        let z = [x[0], x[1] - x[0], x[2] - x[0], x[3] - x[1]];
        gradient.copy_from_slice(&[z[1] + z[2] - z[0], z[3] - z[1], -z[2], -z[3]]);
        -0.5 * z.iter().map(|z| z * z).sum::<f64>()
    })
}

#[test]
fn every_method_finds_a_skewed_posterior() {
    // The logarithm of an Exponential(1).
    let target = scalar(|x| (x - x.exp(), 1.0 - x.exp()));
    for method in methods!(1, .seed(1).draws(10_000)) {
        let trace = method.sample(&target).unwrap();
        assert_moments(element(&trace, 0), -0.5772156649, 1.2825498302);
        assert_quantiles(element(&trace, 0), |p| (-(-p).ln_1p()).ln());
        assert_eq!(trace.run.warnings, []);
        let log_densities = element(&trace, 0).mapv(|x| x - x.exp());
        assert_eq!(trace.statistic(statistic::LOG_DENSITY).unwrap(), log_densities);
    }
}

#[test]
fn threads_and_earlier_runs_change_nothing_and_no_chains_are_alike() {
    let target = autoregression(3, 0.8);
    let pairs = methods!(3, .seed(1).draws(60)).into_iter().zip(methods!(3, .seed(2).draws(60)));
    for (method, nearby) in pairs {
        let method = &*method;
        let traces = [1, 4, 1].map(|threads| on_threads(threads, || method.sample(&target)));
        assert!(traces[0].is_ok() && traces.iter().all(|trace| *trace == traces[0]));
        let mut seen = HashSet::new();
        for trace in [&traces[0], &nearby.sample(&target)] {
            for chain in element(trace.as_ref().unwrap(), 0).rows() {
                let values: HashSet<u64> = chain.iter().map(|x| x.to_bits()).collect();
                assert!(seen.is_disjoint(&values));
                seen.extend(values);
            }
        }
    }
}

#[test]
fn scales_and_correlations_are_learned_without_a_gradient() {
    // Neighbours correlate at 0.9999, and the units run from 10⁻⁶ to 10⁸.
    let unit = |at: usize| 100_f64.powi(at as i32 - 3);
    let target = FnTarget::without_gradient(8, |x| {
        let z = |at: usize| x[at] / unit(at) - 3.0;
        let innovations = (1..8).map(|at| (z(at) - 0.9999 * z(at - 1)).powi(2)).sum::<f64>();
        -0.5 * (z(0) * z(0) + innovations / (1.0 - 0.9999 * 0.9999))
    });
    for method in (1..=3).flat_map(adaptive) {
        let trace = method.sample(&target).unwrap();
        for at in [0, 4, 7] {
            assert_moments(element(&trace, at), 3.0 * unit(at), unit(at));
            assert!(ess_bulk(element(&trace, at)).unwrap() > 600.0);
        }
    }
}

#[test]
fn a_ridge_that_narrows_as_the_noise_is_learned_is_found_by_every_chain() {
    // Sixty rows with predictors 4000 ± 18 and residuals ± 1, and the logarithm of the noise.
    let target = FnTarget::without_gradient(3, |x| {
        let squares = 60.0 * ((x[0] + 4000.0 * x[1]).powi(2) + (18.0 * x[1]).powi(2) + 1.0);
        -0.5 * ((x[0] / 100.0).powi(2) + squares * (-2.0 * x[2]).exp()) - 59.0 * x[2]
    });
    for method in (0..25).flat_map(adaptive) {
        assert!(ess_bulk(element(&method.sample(&target).unwrap(), 0)).unwrap() > 400.0);
    }
}

#[test]
fn warmup_is_short_where_there_is_no_correlation_to_learn() {
    let target = FnTarget::without_gradient(26, |x| -800.0 * x.iter().map(|x| x * x).sum::<f64>());
    for method in (0..3).flat_map(adaptive) {
        assert!(method.sample(&target).unwrap().run.warmup < 1500);
    }
}

#[test]
fn many_coordinates_are_moved_along_their_axes() {
    let squares = |x: &[f64]| x.iter().zip(1..).map(|(x, at)| (x / at as f64).powi(2)).sum::<f64>();
    let target = FnTarget::without_gradient(260, |x| -0.5 * squares(x));
    let trace = AdaptiveMetropolis::default().seed(1).draws(300).sample(&target).unwrap();
    [0, 259].iter().for_each(|&at| assert_moments(element(&trace, at), 0.0, at as f64 + 1.0));
}

#[test]
fn heavy_tails_walls_and_gaps_are_sampled_exactly() {
    let cauchy = FnTarget::without_gradient(1, |x| -x[0].powi(2).ln_1p());
    // Uniform on (0, 1) and (2, 5).
    let is_inside = |x: f64| (0.0..1.0).contains(&x) || (2.0..5.0).contains(&x);
    let split = FnTarget::without_gradient(1, |x| f64::from(is_inside(x[0])).ln());
    let methods: [&dyn Sampler; 2] = [
        &AdaptiveMetropolis::default().seed(1).draws(30_000),
        &Slice::default().seed(1).draws(30_000),
    ];
    for method in methods {
        let trace = method.sample(&cauchy).unwrap();
        assert_quantiles(element(&trace, 0), |p| (std::f64::consts::PI * (p - 0.5)).tan());
        let trace = method.sample(&split).unwrap();
        assert_mean(element(&trace, 0).mapv(|x| f64::from(x < 1.0)).view(), 0.25);
    }
}

#[test]
fn an_uneven_proposal_is_corrected_for() {
    let independent = |from: &[f64], to: &mut [f64], stream: &mut Stream| {
        to[0] = 1.0 + 2.0 * stream.sample::<f64, _>(StandardNormal);
        ((to[0] - 1.0).powi(2) - (from[0] - 1.0).powi(2)) / 8.0
    };
    let target = FnTarget::without_gradient(1, |x| -0.5 * x[0] * x[0]);
    let plain = Metropolis::new(independent).seed(1).draws(5000);
    for method in [plain.clone(), plain.on_user_scale()] {
        assert_moments(element(&method.sample(&target).unwrap(), 0), 0.0, 1.0);
    }
}

#[test]
fn ellipses_drawn_from_the_posterior_itself_are_never_cut() {
    let (mean, covariance) = ([1.0, -2.0], array![[4.0, 1.8], [1.8, 1.0]]);
    let target = FnTarget::without_gradient(2, |x| {
        let (u, v) = (x[0] - 1.0, x[1] + 2.0);
        -0.5 * (u * u - 3.6 * u * v + 4.0 * v * v) / 0.76
    });
    let method = EllipticalSlice::default().prior(&mean, &covariance);
    let trace = method.seed(1).warmup(50).sample(&target).unwrap();
    assert_eq!(trace.run.gradients, 4 * (1 + 50 + 1000));
    assert_moments(element(&trace, 0), 1.0, 2.0);
    assert_moments(element(&trace, 1), -2.0, 1.0);
}

#[test]
fn steps_of_every_kind_work_together() {
    let ellipses = EllipticalSlice::default().prior(&[0.5, 0.0], &array![[3.0, 1.0], [1.0, 2.0]]);
    let compounds = [
        Compound::default().step(["b"], ellipses).step(["c"], Metropolis::random_walk(2.0)),
        Compound::default().step(["c", "a"], AdaptiveMetropolis::default()),
        Compound::default().step(["b"], Hmc::new(0.4, 3)).step(["a"], Slice::default()),
        Compound::default().step(["a"], Nuts::default()).step(["b"], Nuts::default().max_depth(3)),
    ];
    let traces = compounds.map(|it| it.seed(1).draws(4000).sample(&ladder()).unwrap());
    for trace in &traces {
        for (name, variance) in [("a", 1.0), ("b[0]", 2.0), ("b[1]", 2.0), ("c", 3.0)] {
            assert_moments(trace.element(name).unwrap(), 0.0, f64::sqrt(variance));
        }
        let product = &trace.element("a").unwrap() * &trace.element("c").unwrap();
        assert_mean(product.view(), 1.0);
    }
    assert_eq!(traces[1].run.method, "adaptive Metropolis for `c`, `a`; NUTS for `b`");
    let names: Vec<_> = traces[2].statistics().map(|it| it.0).collect();
    assert_eq!(names[..5], ["lp", "diverging", "energy", "acceptance_rate", "energy_3"]);
}

/// Climbs or falls by a fixed amount, whatever the density says.
struct Shove(f64);

impl Step for Shove {
    fn name(&self) -> String {
        "a shove".to_owned()
    }

    fn stepper(&self, _: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        Ok(Box::new(Self(self.0)))
    }
}

impl Stepper for Shove {
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        _: Phase,
        _: &mut Stream,
    ) -> Result<(), SampleError> {
        let (moved, mut slope) = (conditional.position()[0] + self.0, [0.0]);
        let log_density = conditional.evaluate_with_gradient(&[moved], &mut slope);
        assert!(!log_density.is_finite() || slope[0] == conditional.whole_position()[1] - moved);
        conditional.accept();
        Ok(())
    }
}

#[test]
fn mistakes_are_named() {
    let compound = Compound::default;
    let ellipses =
        |covariance: Array2<f64>| EllipticalSlice::default().prior(&[0.0; 4], &covariance);
    let lopsided = Array2::from_shape_fn((4, 4), |(row, column)| f64::from(row <= column));
    let broken =
        |_: &[f64], to: &mut [f64], _: &mut Stream| std::mem::replace(&mut to[2], f64::NAN);
    let cases: [(&dyn Sampler, &str); 17] = [
        (&Metropolis::random_walk(0.0), "`sd` is 0"),
        (&Metropolis::new(broken), "took `b[1]` from"),
        (&Metropolis::new(|_: &[f64], _: &mut [f64], _: &mut Stream| f64::NAN), "returned NaN"),
        (&AdaptiveMetropolis::default().scale(f64::NAN), "`scale` is NaN"),
        (&Slice::default().width(-1.0), "`width` is -1"),
        (&Slice::default().draws(1 << 40), "limit on memory"),
        (&Hmc::new(f64::INFINITY, 1), "`step_size` is inf"),
        (&Hmc::new(0.1, 0), "`steps` is 0"),
        (&EllipticalSlice::default(), "no parameter has a prior that is known to be normal"),
        (&ellipses(Array2::eye(3)), "over the 4 coordinates"),
        (&ellipses(Array2::ones((4, 4))), "positive definite"),
        (&ellipses(lopsided), "symmetric"),
        (&compound().step(["a"], EllipticalSlice::default()), "`a` has no prior"),
        (&compound().step(["d"], Slice::default()), "no parameter `d`; choose from `a`"),
        (&compound().step(["a", "a"], Slice::default()), "`a` is named twice"),
        (&compound().step(["a"], Slice::default().draws(5)), "`draws` is set on a step"),
        (&compound().step(["c"], Shove(1e200)), "the step for `c` moved to where the density"),
    ];
    for (method, expected) in cases {
        let error = method.sample(&ladder()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_target_without_a_gradient_is_refused_only_by_methods_that_need_one() {
    let target = FnTarget::without_gradient(1, |x| -x[0].abs());
    let named = Compound::default().step(["x"], Nuts::default());
    for method in [&nuts() as &dyn Sampler, &Hmc::new(0.1, 3), &named] {
        assert!(method.sample(&target).unwrap_err().to_string().contains("needs a gradient"));
    }
    assert_eq!(Compound::default().sample(&target).unwrap().run.method, "slice sampling");
}

#[test]
fn steps_that_are_all_rejected_are_reported() {
    let start = Data::new().with("x", 0.5);
    let methods: [&dyn Sampler; 2] = [
        &Hmc::new(50.0, 5).seed(1).start(start.clone()),
        &Metropolis::random_walk(1e12).seed(1).start(start),
    ];
    for method in methods {
        let trace = method.sample(&autoregression(1, 0.0)).unwrap();
        assert!(trace.run.warnings[0].to_string().contains("never moved `x`"));
    }
}

#[test]
fn nan_is_a_rejection_and_is_reported() {
    let target = scalar(|x| (if x < 0.0 { f64::NAN } else { -0.5 * x * x }, -x));
    for method in methods!(1, .seed(1).draws(5000)) {
        let trace = method.sample(&target).unwrap();
        let mean = f64::sqrt(2.0 / std::f64::consts::PI);
        assert_moments(element(&trace, 0), mean, (1.0 - mean * mean).sqrt());
        assert!(trace.run.undefined > 0 && trace.run.warnings[0].to_string().contains("NaN"));
    }
}

#[test]
fn a_density_that_is_finite_at_one_point_does_not_hang() {
    let target = scalar(|x| (f64::from(x == 1.0).ln(), 0.0));
    for method in methods!(1, .seed(1).draws(100).start(Data::new().with("x", 1.0))) {
        let trace = method.sample(&target).unwrap();
        assert!(element(&trace, 0).iter().all(|&x| x == 1.0) && !trace.run.warnings.is_empty());
    }
}

#[test]
fn more_draws_take_no_more_allocations() {
    let target = autoregression(5, 0.5);
    let count = |method: &dyn Sampler| {
        on_threads(1, || allocation_counter::measure(|| drop(method.sample(&target))).count_total)
    };
    let pairs = methods!(5, .seed(1).draws(400)).into_iter().zip(methods!(5, .seed(1).draws(900)));
    for (few, many) in pairs {
        assert_eq!(count(&*few), count(&*many));
    }
}
