//! The modified Bessel function I₀.

use super::HALF_LN_TAU;
use super::term::Point;

/// ln I₀(x) − x: the power series below 20, and from there the asymptotic one, whose least term is
/// about e⁻²ˣ.
pub(crate) fn ln_i0_scaled<P: Point>(x: P) -> P {
    let size = x.abs();
    let small = size.value() < 20.0;
    let factor = if small { size.square() * 0.25 } else { size.recip() * 0.125 };
    let (mut term, mut sum) = (P::from(1.0), P::from(0.0));
    for k in (1..=40).map(f64::from) {
        term = term * factor * if small { 1.0 / (k * k) } else { (2.0 * k - 1.0).powi(2) / k };
        sum = sum + term;
        if term.unless_lost_in(sum).is_none() {
            break;
        }
    }
    if small {
        sum.ln_1p() - x
    } else if x.value() > 0.0 {
        sum.ln_1p() - size.ln() * 0.5 - HALF_LN_TAU
    } else {
        sum.ln_1p() + (size * 2.0 - size.min(f64::MAX).ln() * 0.5) - HALF_LN_TAU
    }
}
