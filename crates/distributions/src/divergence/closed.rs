//! Divergences between two members of one family, as sums of terms that are not negative, so that
//! little cancels.

use std::any::Any;

use flujo_math::{Dual, Real};

use crate::terms::{EULER, ln_ratio};
use crate::{
    Bernoulli, Beta, Binomial, Cauchy, ChiSquared, Density, Exponential, Gamma, Geometric, Gumbel,
    HalfCauchy, HalfNormal, InverseGamma, Laplace, LogNormal, LogitNormal, NegativeBinomial,
    Normal, Pareto, Poisson, Uniform, VonMises, Wald, Weibull,
};

/// The divergence, if the two are of one family that has a formula for them.
pub(super) fn divergence(first: &dyn Any, second: &dyn Any) -> Option<f64> {
    macro_rules! formulas {
        ($p:ident, $q:ident: $($family:ident $(if $condition:expr)? => $formula:expr,)*) => {$(
            if let (Some($p), Some($q)) = (first.downcast_ref::<$family>(), second.downcast_ref::<$family>())
                $(&& $condition)?
            {
                return Some($formula);
            }
        )*};
    }
    formulas! { p, q:
        Normal => normal(p.mu() - q.mu(), p.sigma(), q.sigma()),
        LogNormal => normal(p.mu() - q.mu(), p.sigma(), q.sigma()),
        LogitNormal => normal(p.mu() - q.mu(), p.sigma(), q.sigma()),
        HalfNormal => normal(0.0, p.sigma(), q.sigma()),
        Cauchy => cauchy(p.location() - q.location(), p.scale(), q.scale()),
        HalfCauchy => cauchy(0.0, p.scale(), q.scale()),
        Exponential => gap(q.rate(), p.rate()),
        Gamma => gamma(p.shape(), q.shape(), p.rate(), q.rate()),
        InverseGamma => gamma(p.shape(), q.shape(), p.scale(), q.scale()),
        ChiSquared => gamma(0.5 * p.nu(), 0.5 * q.nu(), 1.0, 1.0),
        Beta => dirichlet(&[p.alpha(), p.beta()], &[q.alpha(), q.beta()]),
        Laplace => {
            let shift = (p.mu() - q.mu()).abs() / p.scale();
            gap(p.scale(), q.scale()) + p.scale() / q.scale() * exp_gap(-shift)
        },
        Gumbel => gumbel(p.scale() / q.scale(), (q.mu() - p.mu()) / q.scale()),
        // The negative logarithm of a Weibull variable is a Gumbel variable.
        Weibull => gumbel(q.shape() / p.shape(), q.shape() * ln_ratio(p.scale(), q.scale())),
        Pareto if p.minimum() >= q.minimum() =>
            gap(q.alpha(), p.alpha()) + q.alpha() * ln_ratio(p.minimum(), q.minimum()),
        Uniform if p.lower() >= q.lower() && p.upper() <= q.upper() =>
            ln_ratio(q.upper() - q.lower(), p.upper() - p.lower()),
        Wald => 0.5 * (gap(q.lambda(), p.lambda())
            + q.lambda() / p.mu() * ((p.mu() - q.mu()) / q.mu()).square()),
        VonMises => {
            let (spread, turn) = (p.circular_variance(), (0.5 * (p.mu() - q.mu())).sin());
            q.kappa().ln_bessel_i0_scaled() - p.kappa().ln_bessel_i0_scaled()
                + (q.kappa() - p.kappa()) * spread
                + 2.0 * q.kappa() * (1.0 - spread) * turn.square()
        },
        Poisson => counts(p.mu(), q.mu(), || p.log_density(1.0) + p.mu() - q.log_density(1.0) - q.mu()),
        Bernoulli => trial([0.0, 1.0].map(|x| (p.log_density(x), q.log_density(x)))),
        Binomial if p.n() == q.n() && p.n() > 0.0 =>
            p.n() * trial([0.0, p.n()].map(|x| (p.log_density(x) / p.n(), q.log_density(x) / p.n()))),
        NegativeBinomial if p.alpha() == q.alpha() && q.mu() > 0.0 => {
            let (m, n, alpha) = (p.mu(), q.mu(), p.alpha());
            let (own, other) = (alpha + m, alpha + n);
            counts(m, n / other * own, || 0.0) + alpha * gap(own, other)
        },
        Geometric => {
            let ends = |family: &Geometric| {
                let success = family.log_density(family.support().lower);
                [success, success.ln_1m_exp()]
            };
            trial([0, 1].map(|index| (ends(p)[index], ends(q)[index]))) / p.p()
        },
    }
    None
}

/// r − 1 − ln r for r = a / b.
fn gap(a: f64, b: f64) -> f64 {
    exp_gap(ln_ratio(a, b))
}

/// eˣ − 1 − x.
fn exp_gap(x: f64) -> f64 {
    if x.abs() < 0.5 { -x.exp_m1().ln_1p_minus() } else { x.exp_m1() - x }
}

pub(super) fn normal(shift: f64, sigma_p: f64, sigma_q: f64) -> f64 {
    0.5 * (exp_gap(2.0 * ln_ratio(sigma_p, sigma_q)) + (shift / sigma_q).square())
}

/// ln(((s + t)² + shift²) / 4st).
fn cauchy(shift: f64, s: f64, t: f64) -> f64 {
    (2.0 * (0.5 * shift.hypot(s - t)).ln() - s.ln() - t.ln()).softplus()
}

/// For a ratio of scales r and a shift in units of the second: the mean of eᶻ − z, for z the second's
/// standard variable negated, against the first's own.
fn gumbel(r: f64, shift: f64) -> f64 {
    let ln_gamma = Real::ln_gamma(1.0 + r);
    exp_gap(shift + ln_gamma) + (ln_gamma - r.ln() + EULER * (r - 1.0))
}

/// What the shapes a and b of two gamma distributions add when the means are equal.
fn shapes(a: f64, b: f64) -> f64 {
    let remainder = Dual::variable(a).stirling_remainder();
    0.5 * gap(b, a) + (b.stirling_remainder() - remainder.value - (b - a) * remainder.derivative)
}

fn gamma(a: f64, b: f64, rate_p: f64, rate_q: f64) -> f64 {
    shapes(a, b) + b * exp_gap(ln_ratio(a, b) + ln_ratio(rate_q, rate_p))
}

pub(super) fn dirichlet(a: &[f64], b: &[f64]) -> f64 {
    let (total_a, total_b) = (a.iter().sum(), b.iter().sum());
    let terms = a.iter().zip(b).map(|(&a, &b)| gamma(a, b, total_a, total_b));
    terms.sum::<f64>() - shapes(total_a, total_b)
}

/// m ln(m / n) − m + n, where a mean that has underflowed leaves the logarithm to `log_ratio`.
fn counts(m: f64, n: f64, log_ratio: impl Fn() -> f64) -> f64 {
    if m == 0.0 {
        n
    } else if (1e-100..1e100).contains(&(n / m)) {
        m * gap(n, m)
    } else {
        m * if n > 0.0 { ln_ratio(m, n) } else { log_ratio() } - m + n
    }
}

/// The divergence of one trial, from the two log probabilities of each outcome.
fn trial(outcomes: [(f64, f64); 2]) -> f64 {
    outcomes.iter().map(|&(p, q)| counts(p.exp(), q.exp(), || p - q)).sum()
}
