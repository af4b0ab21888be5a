//! Starts that are found, given or impossible.

use flujo_core::{
    BlockKind, Data, Evaluator, FnTarget, Layout, Role, SampleError, Sampler, Target, ValueError,
    Variable,
};

use crate::support::*;

/// t ~ Exponential(0.01) and y ~ Uniform(0, t), sampled as ln t, with `half` = t / 2 derived.
struct Ceiling {
    layout: Layout,
    y: [f64; 3],
}

fn ceiling(y: [f64; 3]) -> Ceiling {
    let mut layout = Layout::default();
    layout.push_variable(Variable::new("half", Role::Derived, vec![]));
    layout.push_block(Variable::new("t", Role::Parameter, vec![]), 1, BlockKind::Continuous);
    Ceiling { layout, y }
}

const OBSERVED: [f64; 3] = [120.0, 340.0, 95.0];

impl Target for Ceiling {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        for (_, elements) in self.layout.match_values(values)? {
            let (element, value, support) = ("t".to_owned(), elements[0], "positive".to_owned());
            if value <= 0.0 {
                return Err(ValueError::Outside { element, value, support });
            }
            position[0] = value.ln();
        }
        Ok(())
    }

    fn explain(&self, position: &[f64]) -> Option<String> {
        let index = self.y.iter().position(|y| !(0.0..position[0].exp()).contains(y))?;
        Some(format!("`y[{index}]` is not between 0 and `t`"))
    }
}

impl Evaluator for &Ceiling {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let t = position[0].exp();
        gradient[0] = -0.01 * t - 2.0;
        match self.y.iter().all(|y| (0.0..t).contains(y)) {
            true => -0.01 * t - 2.0 * position[0],
            false => f64::NEG_INFINITY,
        }
    }

    fn values(&mut self, position: &[f64], _: &mut flujo_core::Stream, values: &mut [f64]) {
        values.copy_from_slice(&[0.5 * position[0].exp(), position[0].exp()]);
    }
}

fn first(start: &Data, name: &str) -> f64 {
    *start.get(name).unwrap().numbers().unwrap().first().unwrap()
}

#[test]
fn the_search_widens_until_it_meets_the_support() {
    let trace = nuts().draws(4000).sample(&ceiling(OBSERVED)).unwrap();
    assert!(trace.run.starts.iter().all(|start| first(start, "t") > 340.0));
    assert_moments(trace.element("t").unwrap(), 400.03, 63.10);
    assert_eq!(trace.element("half").unwrap(), &trace.element("t").unwrap() / 2.0);
    assert_eq!((trace.run.undefined, trace.run.warnings.len()), (0, 0));
}

#[test]
fn the_search_finds_narrow_and_one_sided_supports() {
    for support in [-0.01..0.01, 1000.0..f64::INFINITY] {
        let target = FnTarget::new(50, |x, gradient| {
            gradient.fill(-1.0);
            let inside = x.iter().all(|x| support.contains(x));
            if inside { -x.iter().sum::<f64>() } else { f64::NEG_INFINITY }
        });
        let trace = nuts().warmup(0).draws(1).sample(&target).unwrap();
        assert!(trace.run.starts.iter().all(|start| support.contains(&first(start, "x"))));
    }
}

#[test]
fn a_given_start_is_used_on_the_users_scale() {
    let nuts = nuts().draws(4000).start(Data::new().with("t", 500.0));
    let trace = nuts.sample(&ceiling(OBSERVED)).unwrap();
    assert_eq!(trace.run.starts, vec![Data::new().with("t", 500_f64.ln().exp()); 4]);
    assert_moments(trace.element("t").unwrap(), 400.03, 63.10);
}

#[test]
fn parameters_that_are_not_given_start_at_random() {
    let variables = ["a", "b"].map(|name| Variable::new(name, Role::Parameter, vec![]));
    let target = FnTarget::with_variables(variables, |x, gradient| {
        gradient.copy_from_slice(&[-x[0], -x[1]]);
        -0.5 * (x[0] * x[0] + x[1] * x[1])
    });
    let starts = nuts().start(Data::new().with("b", 1e4)).sample(&target).unwrap().run.starts;
    assert!(starts.iter().all(|start| first(start, "b") == 1e4));
    assert_ne!(first(&starts[0], "a"), first(&starts[1], "a"));
}

#[test]
fn a_bad_start_is_an_error_that_names_it() {
    let error = |name, value: f64| {
        nuts().start(Data::new().with(name, value)).sample(&ceiling(OBSERVED)).unwrap_err()
    };
    assert!(error("t", -1.0).to_string().contains("`t` is -1"));
    assert!(error("tt", 500.0).to_string().contains("no parameter `tt`"));
    let reason = "`y[1]` is not between 0 and `t`".to_owned();
    assert_eq!(error("t", 200.0), SampleError::NoStart { tries: 1, reason });
}

#[test]
fn an_impossible_model_ends_with_the_reason() {
    let error = nuts().sample(&ceiling([0.0, -1.0, 0.0])).unwrap_err();
    assert!(error.to_string().contains("`y[1]` is not between 0 and `t`"), "{error}");
    let error = nuts().sample(&scalar(|_| (0.0, f64::NAN))).unwrap_err();
    assert!(error.to_string().contains("the gradient for `x[0]` is NaN"), "{error}");
    let error = nuts().sample(&scalar(|_| (f64::INFINITY, 0.0))).unwrap_err();
    assert!(error.to_string().contains("the log density is inf"), "{error}");
}
