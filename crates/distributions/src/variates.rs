//! Standard random variates for any legal parameter, with no set-up that is worth keeping.

use flujo_math::Real;
use rand::{Rng, RngExt};
use rand_distr::{Exp1, Open01, StandardNormal};

/// The least positive number. A draw that would round to an open bound stays just inside it.
const LEAST: f64 = 5e-324;

#[inline]
pub(crate) fn uniform<G: Rng + ?Sized>(rng: &mut G) -> f64 {
    rng.sample(Open01)
}

#[inline]
pub(crate) fn normal<G: Rng + ?Sized>(rng: &mut G) -> f64 {
    rng.sample(StandardNormal)
}

#[inline]
pub(crate) fn exponential<G: Rng + ?Sized>(rng: &mut G) -> f64 {
    rng.sample(Exp1)
}

/// The nearest number that is positive and finite.
#[inline]
pub(crate) fn keep_positive(x: f64) -> f64 {
    x.clamp(LEAST, f64::MAX)
}

/// The nearest number that is strictly between 0 and 1.
#[inline]
pub(crate) fn keep_fraction(x: f64) -> f64 {
    x.clamp(LEAST, 1.0 - f64::EPSILON / 2.0)
}

/// Gamma(shape, 1), which may underflow for a shape far below 1.
#[inline]
pub(crate) fn gamma<G: Rng + ?Sized>(shape: f64, rng: &mut G) -> f64 {
    let boosted = if shape < 1.0 { shape + 1.0 } else { shape };
    let draw = rand_distr::Gamma::new(boosted, 1.0).map_or(f64::NAN, |gamma| rng.sample(gamma));
    if shape < 1.0 { draw * (-exponential(rng) / shape).exp() } else { draw }
}

/// The logarithm of Gamma(shape, 1), from G(a) = G(a + 1) U^(1/a).
#[inline]
pub(crate) fn ln_gamma<G: Rng + ?Sized>(shape: f64, rng: &mut G) -> f64 {
    if shape < 1.0 {
        gamma(shape + 1.0, rng).ln() - exponential(rng) / shape
    } else {
        gamma(shape, rng).ln()
    }
}

/// Beta(a, b).
#[inline]
pub(crate) fn beta<G: Rng + ?Sized>(a: f64, b: f64, rng: &mut G) -> f64 {
    if a.min(b) < 0.1 {
        let logit = ln_gamma(a, rng) - ln_gamma(b, rng);
        // Shapes so small that both logarithms overflow leave all the mass at the two ends.
        return if logit.is_nan() {
            f64::from(uniform(rng) < a / (a + b))
        } else {
            logit.sigmoid()
        };
    }
    let first = gamma(a, rng);
    first / (first + gamma(b, rng))
}

/// Poisson(mean), as a float, so that no count is too large.
#[inline]
pub(crate) fn poisson<G: Rng + ?Sized>(mean: f64, rng: &mut G) -> f64 {
    if mean > 1e12 {
        // The Cornish–Fisher expansion, whose error in probability is of order 1 / mean.
        let z = normal(rng);
        return (mean + mean.min(f64::MAX).sqrt() * z + (z * z - 1.0) / 6.0).round();
    }
    if mean == 0.0 {
        return 0.0;
    }
    rand_distr::Poisson::new(mean).map_or(f64::NAN, |poisson| rng.sample(poisson))
}

/// Binomial(n, p), where q = 1 − p.
#[inline]
pub(crate) fn binomial<G: Rng + ?Sized>(mut n: f64, mut p: f64, q: f64, rng: &mut G) -> f64 {
    if q < p {
        return n - binomial(n, q, p, rng);
    }
    if n * p < 50.0 {
        // Inversion from 0 needs one power, where rejection needs a dozen constants.
        let (odds, mut left) = (p / q, uniform(rng));
        let (mut k, mut mass) = (0.0, (n * (-p).ln_1p()).exp());
        while left > mass && mass > 0.0 && k < n {
            left -= mass;
            mass *= odds * (n - k) / (k + 1.0);
            k += 1.0;
        }
        // Rounding can leave a sliver of the uniform variable beyond every mass.
        return if mass > 0.0 { k } else { (n * p).floor() };
    }
    // A huge n is halved by drawing the middle one of its n uniform variables (Devroye 1986, X.4).
    let mut successes = 0.0;
    while n > 1e9 && n.is_finite() {
        let rank = (0.5 * n).floor();
        let middle = beta(rank, n + 1.0 - rank, rng);
        if middle <= p {
            successes += rank;
            (n, p) = (n - rank, (p - middle) / (1.0 - middle));
        } else {
            (n, p) = (rank - 1.0, p / middle);
        }
    }
    let binomial = rand_distr::Binomial::new(n as u64, p);
    successes + binomial.map_or(f64::NAN, |binomial| rng.sample(binomial) as f64)
}
