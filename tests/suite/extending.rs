//! The least that a user's own distribution needs: a density and draws, with no CDF.

use flujo::distributions::{Family, ParameterError, Parameters, Requirement, Support, Unavailable};
use flujo::prelude::*;
use rand::RngExt;

use crate::support::*;

#[derive(Clone, Debug)]
struct Rayleigh<R> {
    scale: R,
}

impl<R: Real> Rayleigh<R> {
    fn new(scale: impl Into<R>) -> Result<Self, ParameterError> {
        Self { scale: scale.into() }.checked()
    }
}

impl<R: Real> Family for Rayleigh<R> {
    const NAME: &'static str = "Rayleigh";
}

impl<R: Real> Parameters<R> for Rayleigh<R> {
    type With<S: Real> = Rayleigh<S>;

    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Rayleigh<S> {
        Rayleigh { scale: convert(self.scale) }
    }

    fn requirements(&self, require: &mut impl FnMut(Requirement<R>)) {
        require(Requirement::positive("scale", self.scale));
    }
}

impl<R: Real> Density<R> for Rayleigh<R> {
    fn log_density(&self, x: R) -> R {
        let inside = x.ln() - self.scale.ln() * 2.0 - (x / self.scale).square() * 0.5;
        x.less_than(0.0).select(f64::NEG_INFINITY, inside)
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl Univariate for Rayleigh<f64> {
    fn draw<G: rand::Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        Ok(self.scale * (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt())
    }
}

/// The variance v = scale² has the conjugate posterior InverseGamma(4 + n, 3 + Σ y²/2).
#[test]
fn it_fits_and_says_what_it_lacks() {
    let model = Model::build(|m| {
        let v = m.param("v", InverseGamma::new(4.0, 3.0));
        m.observe("y", Rayleigh::new(v.sqrt()), [1.0, 2.0, 3.0, 2.0]);
    });
    let fit = fit(&model.unwrap());
    let mean = 12.0 / 7.0;
    assert_moments(fit.trace(), "v", mean, mean / 6.0_f64.sqrt());
    assert_mean(fit.simulation().statistic("y", |y| y[0] * y[0]).unwrap().view(), 2.0 * mean);
    assert_mentions(
        &fit.simulation().expected().run().unwrap_err().to_string(),
        &["Rayleigh", "does not provide its mean"],
    );
    assert_mentions(
        &refusal(|m| _ = m.param("r", Rayleigh::new(0.0))),
        &["`r`", "Rayleigh's `scale` is 0"],
    );
}
