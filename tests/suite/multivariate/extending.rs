//! A multivariate family from another crate.

use flujo::distributions::conformance::assert_joint_conforms;
use flujo::distributions::multivariate::{Algebra, Conditions, Convert, IntoVector, Space};
use flujo::distributions::{DVector, Family, Joint, ParameterError, Requirement, Unavailable};
use flujo::prelude::*;
use rand::Rng;

use super::build;
use crate::support::{assert_moments, fit};

/// The softmax of independent normal variables with means `mu` and standard deviation 1.
#[derive(Clone, Debug)]
struct LogisticNormal<R: Algebra = f64> {
    mu: R::Array,
}

impl<R: Algebra> LogisticNormal<R> {
    fn new(mu: impl IntoVector<R>) -> Result<Self, ParameterError> {
        Self { mu: mu.into_vector() }.checked()
    }
}

impl<R: Algebra> Family for LogisticNormal<R> {
    const NAME: &'static str = "LogisticNormal";
}

impl<R: Algebra> Joint<R> for LogisticNormal<R> {
    type With<S: Algebra> = LogisticNormal<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> LogisticNormal<S> {
        LogisticNormal { mu: convert.vector("mu", &self.mu) }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.elements(&self.mu, |mu| Requirement::finite("mu", mu));
    }

    fn space(&self) -> Space<R> {
        Space::Simplex(R::shape_of(&self.mu).1)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let (errors, count) = (R::each([x, &self.mu], |[x, mu]| x.ln() - mu), R::length(x));
        let squares =
            R::total([&errors], |[e]| e * e) - R::total([&errors], |[e]| e).square() / count;
        let constant = (count - 1.0) * std::f64::consts::TAU.ln() + count.ln();
        (squares + constant) * -0.5 - R::total([x], |[x]| x.ln())
    }
}

impl Multivariate for LogisticNormal {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        let noise = self.mu.iter().map(|mu| Ok((mu + Normal::STANDARD.draw(rng)?).exp()));
        let weights = DVector::from_vec(noise.collect::<Result<_, Unavailable>>()?);
        Ok(&weights / weights.sum())
    }
}

#[test]
fn it_conforms_and_is_a_prior() {
    assert_joint_conforms(LogisticNormal::new([0.5, 0.0, -1.0]));
    let model = build(|m| {
        let p = m.param_over("p", (2, 3), LogisticNormal::new([0.5, 0.0, -1.0]));
        m.derived("log_ratio", p.column(0).ln() - p.column(2).ln());
    });
    for trace in [fit(&model).trace(), &model.simulation().seed(1).run().unwrap()] {
        assert_moments(trace, "log_ratio[1]", 1.5, f64::sqrt(2.0));
    }
}
