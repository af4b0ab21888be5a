//! Pieces of formulas that several families share.

pub(crate) use flujo_math::HALF_LN_TAU;
use flujo_math::{Real, normal_quantile};

use crate::Tail;

/// The Euler–Mascheroni constant γ.
pub(crate) const EULER: f64 = 0.577_215_664_901_532_9;
/// ln π.
pub(crate) const LN_PI: f64 = 1.144_729_885_849_400_2;
/// The count or shape from which terms of size k ln k cancel too much to be added up plainly.
pub(crate) const LARGE: f64 = 2000.0;
/// Below this a product may have underflowed, and a series needs only its first term.
pub(crate) const TINY: f64 = 1e-290;

/// The log-density `terms` where `x` is `inside` the support, and −∞ elsewhere.
#[inline(always)]
pub(crate) fn within<R: Real>(x: R, inside: R, terms: impl FnOnce() -> R) -> R {
    let is_nan = || x.known().is_some_and(f64::is_nan);
    inside.branch(terms, || R::from(if is_nan() { f64::NAN } else { f64::NEG_INFINITY }))
}

/// Whether 0 ≤ x < ∞.
#[inline(always)]
pub(crate) fn is_non_negative<R: Real>(x: R) -> R {
    x.at_least(0.0).and(x.less_than(f64::INFINITY))
}

/// Whether 0 < x < ∞.
#[inline(always)]
pub(crate) fn is_positive<R: Real>(x: R) -> R {
    x.greater_than(0.0).and(x.less_than(f64::INFINITY))
}

/// Whether `lower` ≤ x ≤ `upper`.
#[inline(always)]
pub(crate) fn is_between<R: Real>(x: R, lower: impl Into<R>, upper: impl Into<R>) -> R {
    x.at_least(lower).and(x.at_most(upper))
}

/// Whether x is 0, 1, 2, ….
#[inline(always)]
pub(crate) fn is_count<R: Real>(x: R) -> R {
    is_non_negative(x).and(x.floor().equals(x))
}

/// ln(1 + `inner`), or `ln_inner` if `inner` is known to be so large that it may have overflowed.
///
/// A graph does not pay for the second formula. It gives zero density there, 1e154 scales out.
#[inline(always)]
pub(crate) fn ln_1p_wide<R: Real>(inner: R, ln_inner: impl FnOnce() -> R) -> R {
    if inner.greater_than(1e200).known() == Some(1.0) { ln_inner() } else { inner.ln_1p() }
}

/// k ln(k / m) + m − k, from k, the `excess` m − k and ln(m / k).
///
/// Loader (2000), "Fast and accurate computation of binomial probabilities".
#[inline(always)]
fn deviance<R: Real>(k: R, excess: R, log_ratio: R) -> R {
    let near = excess.abs().less_than(k * 0.5);
    near.branch(|| -(k * (excess / k).ln_1p_minus()), || excess - k * log_ratio)
}

/// ln(yᵃ e⁻ʸ / Γ(a)), with no cancellation however large a is.
#[inline]
pub(crate) fn gamma_kernel<R: Real>(a: R, y: R, ln_y: R) -> R {
    let ln_a = a.ln();
    ln_a * 0.5 - HALF_LN_TAU - a.stirling_remainder() - deviance(a, y - a, ln_y - ln_a)
}

/// A probability and its complement, each exact even if it is tiny, with their logarithms.
#[derive(Clone, Copy)]
pub(crate) struct Odds<R> {
    pub p: R,
    pub q: R,
    pub ln_p: R,
    pub ln_q: R,
}

impl<R: Real> Odds<R> {
    #[inline(always)]
    pub(crate) fn new(p: R) -> Self {
        Self { p, q: -p + 1.0, ln_p: p.ln(), ln_q: (-p).ln_1p() }
    }

    #[inline(always)]
    pub(crate) fn from_logit(t: R) -> Self {
        Self { p: t.sigmoid(), q: (-t).sigmoid(), ln_p: -(-t).softplus(), ln_q: -t.softplus() }
    }

    /// p = a / (a + b).
    #[inline(always)]
    pub(crate) fn from_weights(a: R, b: R) -> Self {
        Self { p: a / (a + b), q: b / (a + b), ln_p: -(b / a).ln_1p(), ln_q: -(a / b).ln_1p() }
    }

    /// A tail of Beta(a, b) at p, even if p or q has underflowed.
    #[inline]
    pub(crate) fn beta_tail(self, tail: Tail, a: R, b: R) -> R {
        self.p.min(self.q).at_least(TINY).usually().branch(
            || beta_tail(tail, a, b, self.p, self.q),
            || {
                self.p.less_than(0.5).branch(
                    || tail.given(Tail::Lower, a * self.ln_p - ln_shape_beta(a, b)),
                    || tail.given(Tail::Upper, b * self.ln_q - ln_shape_beta(b, a)),
                )
            },
        )
    }

    /// The logarithm of the probability of `k` successes and `m` failures, in any order.
    #[inline]
    pub(crate) fn binomial(self, k: R, m: R) -> R {
        k.min(m).less_than(LARGE).branch(
            || k.times_or_zero(self.ln_p) + m.times_or_zero(self.ln_q) + ln_choose(k, m),
            || self.beta_kernel(k, m) + (k.recip() + m.recip()).ln(),
        )
    }

    /// ln(pᵃ qᵇ / B(a, b)), with no cancellation however large a and b are.
    #[inline]
    pub(crate) fn beta_kernel(self, a: R, b: R) -> R {
        let Self { ln_p: ln_a_share, ln_q: ln_b_share, .. } = Self::from_weights(a, b);
        let excess = b * self.p - a * self.q;
        let remainders =
            (a + b).stirling_remainder() - a.stirling_remainder() - b.stirling_remainder();
        (a.ln() + ln_b_share) * 0.5 - HALF_LN_TAU + remainders
            - deviance(a, excess, self.ln_p - ln_a_share)
            - deviance(b, -excess, self.ln_q - ln_b_share)
    }
}

/// ln((k + m)! / (k! m!)), which is exactly 0 if either is 0.
#[inline]
pub(crate) fn ln_choose<R: Real>(k: R, m: R) -> R {
    let (few, many) = (k.min(m), k.max(m) + 1.0);
    many.ln_gamma_ratio(few) + few * many.ln() - (few + 1.0).ln_gamma()
}

/// ln(x / y), exact when they are close and when the ratio is out of range.
#[inline]
pub(crate) fn ln_ratio<R: Real>(x: R, y: R) -> R {
    let excess = (x - y) / y;
    excess
        .greater_than(-0.5)
        .and(excess.less_than(1e3))
        .branch(|| excess.ln_1p(), || x.ln() - y.ln())
}

/// A tail, from formulas for both that are each accurate only while that tail is not nearly all.
/// The one that is likely to be smaller goes `first`.
#[inline]
pub(crate) fn by_smaller<R: Real>(tail: Tail, first: Tail, formula: impl Fn(Tail) -> R) -> R {
    let (log_mass, second) = (formula(first), first.opposite());
    let small = log_mass.less_than(-0.1);
    small.branch(|| tail.given(first, log_mass), || tail.given(second, formula(second)))
}

/// A tail of Gamma(a, 1) at y. Its logarithm serves where y has underflowed.
#[inline]
pub(crate) fn gamma_tail<R: Real>(tail: Tail, a: R, y: R, ln_y: impl FnOnce() -> R) -> R {
    y.at_least(TINY).usually().branch(
        || if tail == Tail::Lower { y.ln_gamma_lower(a) } else { y.ln_gamma_upper(a) },
        || tail.given(Tail::Lower, a * ln_y() - ln_factorial(a)),
    )
}

/// ln Γ(1 + a), accurate for tiny a too.
#[inline]
pub(crate) fn ln_factorial<R: Real>(a: R) -> R {
    // −γ a + ζ(2) a² / 2 − ζ(3) a³ / 3.
    let series = || a * ((a * -0.400_685_634_386_531_4 + 0.822_467_033_424_113_2) * a - EULER);
    a.abs().less_than(1e-4).branch(series, || (a + 1.0).ln_gamma())
}

/// ln(a B(a, b)), which divides xᵃ in the first term of a beta tail. It is accurate for tiny a too.
#[inline]
pub(crate) fn ln_shape_beta<R: Real>(a: R, b: R) -> R {
    let vanishing = || ln_factorial(a) - b.ln_gamma_ratio(a) - a * b.ln();
    a.less_than(1.0).branch(vanishing, || a.ln() + a.ln_beta(b))
}

/// `scale` eᵗ, even where eᵗ alone is out of range.
#[inline]
pub(crate) fn scaled_exp(scale: f64, t: f64) -> f64 {
    if t.abs() < 700.0 { scale * t.exp() } else { (scale.ln() + t).exp() }
}

/// A tail of Beta(a, b) at p = 1 − q.
#[inline]
pub(crate) fn beta_tail<R: Real>(tail: Tail, a: R, b: R, p: R, q: R) -> R {
    if tail == Tail::Lower { p.ln_beta_lower(q, a, b) } else { q.ln_beta_lower(p, b, a) }
}

/// A tail where the survival function is exp(−`hazard`).
#[inline]
pub(crate) fn hazard_tail<R: Real>(tail: Tail, hazard: R, ln_hazard: impl FnOnce() -> R) -> R {
    match tail {
        Tail::Lower => hazard.less_than(TINY).branch(ln_hazard, || (-hazard).ln_1m_exp()),
        Tail::Upper => -hazard,
    }
}

/// The logarithm of a tail, from the masses of both, which are each exact.
#[inline(always)]
pub(crate) fn ln_share<R: Real>(share: R, rest: R) -> R {
    share.less_than(0.5).branch(|| share.ln(), || (-rest).ln_1p())
}

/// The standard normal quantile with these masses on either side.
#[inline]
pub(crate) fn normal_score(below: f64, above: f64) -> f64 {
    if below <= above { normal_quantile(below) } else { -normal_quantile(above) }
}

/// ψ(a) − ln a, which keeps entropies accurate at large shapes.
pub(crate) fn digamma_gap(a: f64) -> f64 {
    if a < 50.0 {
        return a.digamma() - a.ln();
    }
    let w = (a * a).recip();
    -0.5 / a - w * (1.0 / 12.0 - w * (1.0 / 120.0 - w * (1.0 / 252.0 - w / 240.0)))
}
