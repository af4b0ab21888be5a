//! The Kullback–Leibler divergence.

mod closed;
mod joint;

use flujo_math::{IntegralError, integrate};

use crate::{Cumulative, Tail, Unavailable, Univariate};

/// KL(p ‖ q) = E[ln p(X) − ln q(X)] for X from `p`, in nats.
///
/// Two members of one family mostly have a closed form. Any other pair is integrated or summed. The
/// divergence is infinite if `p` has mass where `q` has none, or if the tails of `q` are too light.
///
/// ```
/// use flujo_distributions::{Bernoulli, Cauchy, Normal, kl_divergence};
///
/// let surprise = kl_divergence(&Bernoulli::new(0.5)?, &Bernoulli::new(0.1)?)?;
/// assert!((surprise - 0.510826).abs() < 1e-6);
///
/// let (light, heavy) = (Normal::new(0.0, 1.0)?, Cauchy::new(0.0, 1.0)?);
/// assert!(kl_divergence(&light, &heavy)? < 0.3);
/// assert_eq!(kl_divergence(&heavy, &light)?, f64::INFINITY);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the integral or the sum does not settle, as when much of `p` lies closer to an end of its
/// support than floating-point numbers resolve.
pub fn kl_divergence<P, Q>(p: &P, q: &Q) -> Result<f64, Unavailable>
where
    P: Univariate + Cumulative<f64> + 'static,
    Q: Cumulative<f64> + 'static,
{
    let (own, other) = (p.support(), q.support());
    let value = match closed::divergence(p, q) {
        Some(value) => Some(value),
        None if own.discrete && !other.discrete && !q.has_atoms() => Some(f64::INFINITY),
        None if other.discrete && !own.discrete && !p.has_atoms() => Some(f64::INFINITY),
        None if mass_outside(p, other.lower, other.upper) > f64::NEG_INFINITY => {
            Some(f64::INFINITY)
        }
        None if own.discrete => by_summation(p, q),
        None => by_quadrature(p, q),
    };
    // Rounding can leave the divergence of nearly equal distributions just below 0.
    let value = value.filter(|value| !value.is_nan()).map(|value| value.max(0.0));
    value.ok_or(Unavailable::NotConverged { family: P::NAME, quantity: "divergence" })
}

/// The logarithm of the larger of the masses below `lower` and above `upper`.
fn mass_outside(p: &impl Cumulative<f64>, lower: f64, upper: f64) -> f64 {
    p.log_tail_before(Tail::Lower, lower).max(p.log_sf(upper))
}

fn is_atom(family: &impl Cumulative<f64>, x: f64) -> bool {
    let jumps = |tail: Tail| family.log_tail_before(tail, x) != family.log_tail(tail, x);
    family.support().discrete || family.has_atoms() && (jumps(Tail::Lower) || jumps(Tail::Upper))
}

/// ln p(x) − ln q(x), where a point mass is infinitely more than any density.
fn log_ratio(p: &impl Cumulative<f64>, q: &impl Cumulative<f64>, x: f64) -> f64 {
    if is_atom(p, x) && !is_atom(q, x) {
        f64::INFINITY
    } else {
        p.log_density(x) - q.log_density(x)
    }
}

fn by_summation(p: &(impl Univariate + Cumulative<f64>), q: &impl Cumulative<f64>) -> Option<f64> {
    let is_infinite = std::cell::Cell::new(false);
    let sum = p.expectation(|x| {
        let term = log_ratio(p, q, x);
        is_infinite.set(is_infinite.get() || term == f64::INFINITY);
        term
    });
    if is_infinite.get() { Some(f64::INFINITY) } else { sum.ok() }
}

/// Over the probabilities of `p` there is no scale to find and no peak to miss.
fn by_quadrature(p: &(impl Univariate + Cumulative<f64>), q: &impl Cumulative<f64>) -> Option<f64> {
    // A quantile that rounds to an end of the support stands for a point just inside.
    let support = p.support();
    let lower = if is_atom(p, support.lower) { support.lower } else { support.lower.next_up() };
    let upper = if is_atom(p, support.upper) { support.upper } else { support.upper.next_down() };
    if mass_outside(p, lower, upper) > -16.0 {
        return None;
    }
    let at = |u: f64| {
        let x = if u > 0.0 { p.quantile(u) } else { p.upper_quantile(-u) };
        x.map_or(f64::NAN, |x| log_ratio(p, q, x.max(lower).min(upper)))
    };
    // The added 1 keeps the tolerance above rounding when the two are nearly equal.
    match integrate(|u| at(u) + 1.0, &[-0.5, 0.0, 0.5], 1e-12) {
        Ok(value) => Some(value - 1.0),
        Err(IntegralError::Inaccurate { estimate, error }) if error < 1e-7 * estimate => {
            Some(estimate - 1.0)
        }
        Err(
            IntegralError::Diverges { sign: 1.0, .. }
            | IntegralError::NotFinite { value: f64::INFINITY, .. },
        ) => Some(f64::INFINITY),
        Err(_) => None,
    }
}
