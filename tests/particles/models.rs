//! Models whose posteriors are known.

use flujo::core::{FnTarget, Target};
use flujo::prelude::*;

pub(crate) const COIN_EVIDENCE: f64 = -13.609667;
pub(crate) const COAL_EVIDENCE: f64 = -176.866085;
/// Each parameter's mean and standard deviation, by summing over the switchpoint.
pub(crate) const COAL_MOMENTS: [(&str, f64, f64); 3] =
    [("s", 1890.0028, 2.4537), ("r0", 3.066227, 0.284838), ("r1", 0.936064, 0.117842)];

/// Six successes in twenty.
pub(crate) fn tosses() -> Vec<f64> {
    (0..20).map(|toss| f64::from(toss < 6)).collect()
}

pub(crate) fn coin() -> Model {
    let statements = |m: &Builder| {
        m.observe("y", Bernoulli::new(m.param("theta", Beta::new(1.0, 1.0))), tosses());
    };
    Model::build(statements).unwrap()
}

/// British coal-mining disasters in each year from 1851 (Jarrett, 1979), with one change of rate.
pub(crate) fn coal(is_summed_out: bool) -> Model {
    let digits = "454014340633402633545314415534252234213221111300101100310322\
                  011101010002100011023311211112420014000100000100101";
    let counts: Vec<f64> = digits.bytes().map(|digit| f64::from(digit - b'0')).collect();
    let statements = |m: &Builder| {
        let year = m.data("year", (1851..=1961).map(f64::from).collect::<Vec<_>>());
        let s = m.param("s", DiscreteUniform::new(1851.0, 1961.0));
        let [r0, r1] = ["r0", "r1"].map(|name| m.param(name, Exponential::new(1.0)));
        if !is_summed_out {
            m.do_not_sum_out(s);
        }
        m.observe("y", Poisson::new(year.at_most(s).select(r0, r1)), counts);
    };
    Model::build(statements).unwrap()
}

/// The data rule out all but 3% of the prior. The posterior is 400.03 ± 63.10.
pub(crate) fn wall() -> Model {
    let statements = |m: &Builder| {
        let t = m.param("t", Exponential::new(0.01));
        m.observe("y", Uniform::new(0.0, t), [120.0, 340.0, 95.0]);
    };
    Model::build(statements).unwrap()
}

/// Separated data under a flat prior, so the posterior is improper.
pub(crate) fn separated() -> Model {
    let statements = |m: &Builder| {
        let logit = m.param("b", Flat::new()) * m.data("x", [-2.0, -1.0, 1.0, 2.0]);
        m.observe("y", Bernoulli::from_logit(logit), [0.0, 0.0, 1.0, 1.0]);
    };
    Model::build(statements).unwrap()
}

/// x is uniform below a, which is uniform too. The means are ½ and ¼.
pub(crate) fn nested() -> Model {
    let statements = |m: &Builder| {
        m.param("x", Uniform::new(0.0, m.param("a", Uniform::new(0.0, 1.0))));
    };
    Model::build(statements).unwrap()
}

/// A count n ~ Poisson(30), of which each is seen with chance ½, and 12 were. Then n − 12 is
/// Poisson(15), and so is the count that was seen.
pub(crate) fn thinned() -> Model {
    let statements = |m: &Builder| {
        m.observe("seen", Binomial::new(m.param("n", Poisson::new(30.0)), 0.5), [12.0]);
    };
    Model::build(statements).unwrap()
}

/// A tenth of the mass is at −0.5 in every coordinate, and the rest at 0.5, 10 sds away in each.
pub(crate) fn two_modes(dimension: usize) -> Model {
    let statements = |m: &Builder| {
        let x = m.param_over("x", dimension, Uniform::new(-2.0, 2.0));
        let mode = |centre: f64, weight: f64| {
            m.log_density(Normal::new(centre, 0.1), x).sum() + weight.ln()
        };
        m.potential("modes", mode(-0.5, 0.1).ln_add_exp(mode(0.5, 0.9)));
    };
    Model::build(statements).unwrap()
}

pub(crate) fn laplace() -> impl Target {
    FnTarget::new(1, |x, gradient| {
        gradient[0] = -x[0].signum();
        -x[0].abs()
    })
}

/// A standard normal density that is NaN above 1.
pub(crate) fn partly_undefined() -> impl Target {
    FnTarget::without_gradient(1, |x| if x[0] > 1.0 { f64::NAN } else { -0.5 * x[0] * x[0] })
}
