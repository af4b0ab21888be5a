//! Student's t distribution and its positive half.

use std::f64::consts::LN_2;

use rand::Rng;

use crate::macros::{closed_forms, family};
use crate::terms::{
    HALF_LN_TAU, beta_tail, digamma_gap, ln_1p_wide, ln_shape_beta, normal_score, within,
};
use crate::{Cumulative, Density, Real, Support, Tail, Unavailable, Univariate, search, variates};

family! {
    /// Student's t distribution with `nu` degrees of freedom, location `mu` and scale `sigma`.
    StudentT(nu: positive, mu: finite, sigma: positive)
}

family! {
    /// The absolute value of a [`StudentT`] variable about 0.
    HalfStudentT(nu: positive, sigma: positive)
}

/// The log-density at the centre, for a scale of 1.
#[inline(always)]
fn ln_peak<R: Real>(nu: R) -> R {
    (nu * 0.5).ln_gamma_ratio(0.5) - HALF_LN_TAU
}

impl<R: Real> HalfStudentT<R> {
    /// The log-density of the whole distribution at a `distance` from its centre.
    #[inline(always)]
    fn two_sided(&self, distance: R) -> R {
        let Self { nu, sigma } = *self;
        let ratio = (distance / (sigma * nu.sqrt())).square();
        let kernel = ln_1p_wide(ratio, || (distance.abs().ln() - sigma.ln()) * 2.0 - nu.ln());
        kernel * ((nu + 1.0) * -0.5) + (ln_peak(nu) - sigma.ln())
    }

    /// Whether z is so small that the mass from 0 to z is two terms of its series, and the second
    /// of those relative to the first. The incomplete beta function has no gradient at z = 0.
    #[inline(always)]
    fn series(&self, z: R) -> (R, R) {
        let second = z.square() * (self.nu.recip() + 1.0) / -6.0;
        (second.greater_than(-1e-9), second)
    }

    /// A tail of |X|, from P(|X| > z) = I(ν / (ν + z²); ν / 2, ½).
    #[inline]
    fn beta_form(&self, tail: Tail, distance: R) -> R {
        let Self { nu, sigma } = *self;
        let (half, ratio) = (nu * 0.5, (distance / sigma).square() / nu);
        ratio.less_than(1e30).branch(
            || {
                let rest = (ratio + 1.0).recip();
                beta_tail(tail, R::from(0.5), half, ratio * rest, rest)
            },
            || {
                let ln_rest = nu.ln() - (distance.ln() - sigma.ln()) * 2.0;
                tail.given(Tail::Upper, half * ln_rest - ln_shape_beta(half, R::from(0.5)))
            },
        )
    }
}

impl<R: Real> StudentT<R> {
    #[inline(always)]
    fn half(&self) -> HalfStudentT<R> {
        HalfStudentT { nu: self.nu, sigma: self.sigma }
    }
}

impl<R: Real> Density<R> for StudentT<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        self.half().two_sided(x - self.mu)
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.sigma * ((self.nu + 1.0).recip() * 2.0 + 1.0).sqrt()))
    }
}

impl<R: Real> Density<R> for HalfStudentT<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.at_least(0.0), || self.two_sided(x) + LN_2)
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for StudentT<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let distance = tail.reflect(x - self.mu);
        let z = distance / self.sigma;
        let (central, second) = self.half().series(z);
        central.branch(
            || (ln_peak(self.nu).exp() * z * (second + 1.0) + 0.5).ln(),
            || {
                let smaller = self.half().beta_form(Tail::Upper, distance.abs()) - LN_2;
                distance.less_than(0.0).branch(|| smaller, || smaller.ln_1m_exp())
            },
        )
    }
}

impl<R: Real> Cumulative<R> for HalfStudentT<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let (central, second) = self.series(x / self.sigma);
        let first = || ln_peak(self.nu) + LN_2 + x.ln() - self.sigma.ln();
        central.branch(|| tail.given(Tail::Lower, first() + second), || self.beta_form(tail, x))
    }
}

/// Roughly the point with the mass `beyond` ≤ ½ above it, for a scale of 1.
fn guess(nu: f64, beyond: f64) -> f64 {
    let z = -normal_score(beyond, 1.0);
    let w = z * z;
    if w < 2.0 * nu && nu > 0.5 {
        // The Cornish–Fisher expansion, Abramowitz and Stegun 26.7.5.
        let third = (((3.0 * w + 19.0) * w + 17.0) * w - 15.0) / 384.0;
        let second = ((5.0 * w + 16.0) * w + 3.0) / 96.0;
        z * (1.0 + ((w + 1.0) / 4.0 + (second + third / nu) / nu) / nu)
    } else {
        nu.sqrt() * ((ln_peak(nu) - 0.5 * nu.ln() - beyond.ln()) / nu).exp()
    }
}

fn standard_draw<G: Rng + ?Sized>(nu: f64, rng: &mut G) -> f64 {
    let scale = if nu < 0.2 {
        (0.5 * ((0.5 * nu).ln() - variates::ln_gamma(0.5 * nu, rng))).exp()
    } else {
        (0.5 * nu / variates::gamma(0.5 * nu, rng)).sqrt()
    };
    variates::normal(rng) * scale
}

fn standard_entropy(nu: f64) -> f64 {
    let half = 0.5 * nu;
    (half + 0.5) * (nu.recip().ln_1p() + digamma_gap(half + 0.5) - digamma_gap(half)) - ln_peak(nu)
}

/// E|X| for a scale of 1.
fn absolute_mean(nu: f64) -> f64 {
    2.0 * ln_peak(nu).exp() * (nu / (nu - 1.0))
}

impl Univariate for StudentT {
    closed_forms! {
        { nu, mu, sigma }
        draw(rng) = (mu + sigma * standard_draw(nu, rng)).clamp(f64::MIN, f64::MAX);
        mean() = {
            Unavailable::unless::<Self>(nu > 1.0, "mean", "`nu` must be above 1")?;
            mu
        };
        variance() = {
            Unavailable::unless::<Self>(nu > 2.0, "variance", "`nu` must be above 2")?;
            sigma * sigma * (nu / (nu - 2.0))
        };
        mode() = mu;
        entropy() = standard_entropy(nu) + sigma.ln();
        invert_cdf(below, above) = if below == above {
            mu
        } else {
            let (half, beyond) = (HalfStudentT { nu, sigma }, 2.0 * below.min(above));
            mu + half.invert_cdf(1.0 - beyond, beyond)?.copysign(below - above)
        };
    }
}

impl Univariate for HalfStudentT {
    closed_forms! {
        { nu, sigma }
        draw(rng) = variates::keep_positive(sigma * standard_draw(nu, rng).abs());
        mean() = {
            Unavailable::unless::<Self>(nu > 1.0, "mean", "`nu` must be above 1")?;
            sigma * absolute_mean(nu)
        };
        variance() = {
            Unavailable::unless::<Self>(nu > 2.0, "variance", "`nu` must be above 2")?;
            sigma * sigma * (nu / (nu - 2.0) - absolute_mean(nu).square())
        };
        mode() = 0.0;
        entropy() = standard_entropy(nu) + sigma.ln() - LN_2;
        invert_cdf(below, above) = {
            let start = if below < 1e-8 { below } else { guess(nu, 0.5 * above) };
            search::quantile(&Self { nu, sigma }, below, above, sigma * start)
        };
    }
}
