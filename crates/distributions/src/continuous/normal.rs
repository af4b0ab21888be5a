//! The normal distribution and its positive half.

use std::f64::consts::{FRAC_2_PI, LN_2};

use crate::macros::{arithmetic_density, closed_forms, family};
use crate::terms::{HALF_LN_TAU, normal_score, within};
use crate::{
    Cumulative, Density, ParameterError, Real, Requirement, Support, Tail, Univariate, search,
};

family! {
    /// The normal distribution with mean `mu` and standard deviation `sigma`.
    Normal(mu: finite, sigma: positive)
}

impl Normal {
    /// The normal distribution with mean 0 and standard deviation 1.
    pub const STANDARD: Self = Self { mu: 0.0, sigma: 1.0 };
}

impl<R: Real> Normal<R> {
    /// From the mean and the precision 1 / σ².
    ///
    /// # Errors
    ///
    /// Unless `mu` is finite and `tau` is positive.
    pub fn from_precision(mu: impl Into<R>, tau: impl Into<R>) -> Result<Self, ParameterError> {
        let tau = Requirement::positive("tau", tau.into()).check::<Self>()?;
        Self::new(mu, tau.sqrt().recip())
    }
}

impl<R: Real> Density<R> for Normal<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        ((x - self.mu) / self.sigma).square() * -0.5 - (self.sigma.ln() + HALF_LN_TAU)
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.sigma))
    }
}

impl<R: Real> Cumulative<R> for Normal<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        tail.reflect((x - self.mu) / self.sigma).ln_normal_cdf()
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        ((x - self.mu) / self.sigma).normal_cdf()
    }
}

impl Univariate for Normal {
    arithmetic_density!();

    closed_forms! {
        { mu, sigma }
        of_normal(z) = mu + sigma * z;
        mean() = mu;
        variance() = sigma * sigma;
        sd() = sigma;
        mode() = mu;
        entropy() = sigma.ln() + HALF_LN_TAU + 0.5;
        invert_cdf(below, above) = mu + sigma * normal_score(below, above);
    }
}

family! {
    /// The absolute value of a normal variable with mean 0 and standard deviation `sigma`.
    HalfNormal(sigma: positive)
}

impl<R: Real> Density<R> for HalfNormal<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.at_least(0.0), || {
            (x / self.sigma).square() * -0.5 - (self.sigma.ln() + (HALF_LN_TAU - LN_2))
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

/// P(|Z| < z) / (2 φ(0) z) − 1 for z < 0.1, where 2 Φ(z) − 1 would cancel.
#[inline]
fn central_series<R: Real>(z: R) -> R {
    let w = z.square() * 0.5;
    let terms = [-1.0 / 1320.0, 1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0];
    terms.iter().fold(R::from(0.0), |sum, &term| (sum + term) * w)
}

/// P(|Z| < z) for a standard normal Z.
pub(super) fn central_mass<R: Real>(z: R) -> R {
    z.less_than(0.1).branch(
        || z * (central_series(z) + 1.0) * FRAC_2_PI.sqrt(),
        || -((-z).ln_normal_cdf() + LN_2).exp_m1(),
    )
}

impl<R: Real> Cumulative<R> for HalfNormal<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let z = x / self.sigma;
        z.less_than(0.1).branch(
            || {
                let ln_z = x.ln() - self.sigma.ln();
                tail.given(Tail::Lower, ln_z + central_series(z).ln_1p() + (LN_2 - HALF_LN_TAU))
            },
            || tail.given(Tail::Upper, (-z).ln_normal_cdf() + LN_2),
        )
    }
}

impl HalfNormal {
    fn inverse(&self, below: f64, above: f64) -> f64 {
        if below < 0.01 {
            search::quantile(self, below, above, self.sigma * below / FRAC_2_PI.sqrt())
        } else {
            -self.sigma * normal_score(0.5 * above, 1.0)
        }
    }
}

impl Univariate for HalfNormal {
    arithmetic_density!();

    closed_forms! {
        { sigma }
        of_normal(z) = sigma * z.abs();
        mean() = sigma * FRAC_2_PI.sqrt();
        variance() = sigma * sigma * (1.0 - FRAC_2_PI);
        mode() = 0.0;
        entropy() = sigma.ln() + HALF_LN_TAU + 0.5 - LN_2;
        invert_cdf(below, above) = Self { sigma }.inverse(below, above);
    }
}
