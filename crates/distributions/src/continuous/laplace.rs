//! Exponential tails back to back.

use std::f64::consts::LN_2;

use crate::macros::{arithmetic_density, closed_forms, family};
use crate::terms::ln_share;
use crate::{Cumulative, Density, ParameterError, Real, Requirement, Support, Tail, Univariate};

family! {
    /// The Laplace distribution, with density ∝ exp(−|x − `mu`| / `scale`).
    Laplace(mu: finite, scale: positive)
}

impl<R: Real> Density<R> for Laplace<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        -((x - self.mu).abs() / self.scale) - (self.scale.ln() + LN_2)
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.scale))
    }
}

impl<R: Real> Cumulative<R> for Laplace<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let z = tail.reflect((x - self.mu) / self.scale);
        z.less_than(0.0).branch(|| z - LN_2, || ((-z).exp() * -0.5).ln_1p())
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        let z = (x - self.mu) / self.scale;
        let left = z.less_than(0.0);
        let beyond = left.select(z, -z).exp() * 0.5;
        left.select(beyond, -beyond + 1.0)
    }
}

impl Univariate for Laplace {
    arithmetic_density!();

    closed_forms! {
        { mu, scale }
        mean() = mu;
        variance() = 2.0 * scale * scale;
        mode() = mu;
        entropy() = 1.0 + LN_2 + scale.ln();
        invert_cdf(below, above) = mu + scale * (2.0 * below.min(above)).ln().copysign(below - above);
    }
}

family! {
    /// The asymmetric Laplace distribution. Its density falls at the rate `b` κ to the right of
    /// `mu`, and at `b` / κ to the left.
    AsymmetricLaplace(kappa: positive, mu: finite, b: positive)
}

impl<R: Real> AsymmetricLaplace<R> {
    /// The distribution whose quantile at `q` is `mu`, as in quantile regression.
    ///
    /// # Errors
    ///
    /// Unless `q` is strictly between 0 and 1, `mu` is finite and `b` is positive.
    pub fn from_quantile(
        q: impl Into<R>,
        mu: impl Into<R>,
        b: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let q = Requirement::fraction("q", q.into()).check::<Self>()?;
        Self::new((q / (-q + 1.0)).sqrt(), mu, b)
    }
}

impl<R: Real> Density<R> for AsymmetricLaplace<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { kappa, mu, b } = *self;
        let z = (x - mu) * b;
        (z / kappa).min(-(z * kappa)) + (b.ln() - (kappa + kappa.recip()).ln())
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.b.recip()))
    }
}

impl<R: Real> Cumulative<R> for AsymmetricLaplace<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let Self { kappa, mu, b } = *self;
        let z = (x - mu) * b;
        z.less_than(0.0).branch(
            || tail.given(Tail::Lower, z / kappa - kappa.square().recip().ln_1p()),
            || tail.given(Tail::Upper, -(z * kappa) - kappa.square().ln_1p()),
        )
    }
}

impl Univariate for AsymmetricLaplace {
    closed_forms! {
        { kappa, mu, b }
        mean() = mu + (kappa.recip() - kappa) / b;
        variance() = (kappa / b).square() + (kappa * b).recip().square();
        mode() = mu;
        entropy() = 1.0 + (kappa + kappa.recip()).ln() - b.ln();
        invert_cdf(below, above) = mu + if below < above * kappa * kappa {
            kappa / b * (ln_share(below, above) + kappa.square().recip().ln_1p())
        } else {
            -(ln_share(above, below) + kappa.square().ln_1p()) / (kappa * b)
        };
    }
}
