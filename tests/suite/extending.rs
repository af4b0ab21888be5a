//! The least that a user's own distribution needs: a density and draws, with no CDF.

use flujo::distributions::{
    Density, Family, Parameters, Real, Requirement, Support, Unavailable, Univariate,
};
use flujo::prelude::*;
use rand::RngExt;

use crate::support::*;

/// The density 2x on (0, 1), which is Beta(2, 1).
#[derive(Clone, Debug)]
struct Ramp;

impl Family for Ramp {
    const NAME: &'static str = "Ramp";
}

impl<R: Real> Parameters<R> for Ramp {
    type With<S: Real> = Self;

    fn map<S: Real>(&self, _: &mut impl FnMut(R) -> S) -> Self {
        Self
    }

    fn requirements(&self, _: &mut impl FnMut(Requirement<R>)) {}
}

impl<R: Real> Density<R> for Ramp {
    fn log_density(&self, x: R) -> R {
        (x * 2.0).ln()
    }

    fn support(&self) -> Support<R> {
        Support::continuous(0.0, 1.0)
    }
}

impl Univariate for Ramp {
    fn draw<G: rand::Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        Ok(rng.random::<f64>().sqrt())
    }
}

/// Three successes in ten trials give the posterior Beta(5, 8).
#[test]
fn it_fits_and_says_what_it_lacks() {
    let model = Model::build(|m| {
        m.observe("successes", Binomial::new(10.0, m.param("p", Ramp)), 3.0);
        m.observe("y", Ramp, 0.5);
    });
    let fit = fit(&model.unwrap());
    assert_moments(fit.trace(), "p", 5.0 / 13.0, (40.0 / 14.0_f64).sqrt() / 13.0);
    assert_mean(fit.simulation().statistic("y", |y| y[0]).unwrap().view(), 2.0 / 3.0);
    assert_mentions(
        &fit.simulation().expected().run().unwrap_err().to_string(),
        &["Ramp", "does not provide its mean"],
    );
}
