//! The terminating series that is a tail of a beta-binomial or a hypergeometric distribution,
//! relative to its first mass.

use super::term::Point;

/// The most terms of a series that may have to be added to its end.
const LONGEST: f64 = 1e8;

/// ln Σ tⱼ from j = 0 to m, where t₀ = 1 and tⱼ₊₁ / tⱼ = (m − j)(a + j) / ((c + j)(b + m − 1 − j)).
pub(crate) fn ln_series<P: Point>(m: f64, a: P, c: f64, b: P) -> P {
    let is_count = |x: f64| x >= 0.0 && x.fract() == 0.0 && x < 1e16;
    let (least, most) = (a.value().min(b.value()), a.value().max(b.value()));
    let is_valid = least > 0.0 && m <= LONGEST || most <= -m && least > -1e16;
    if !(is_valid && is_count(m) && is_count(c - 1.0) && (a.value() + b.value()).is_finite()) {
        return P::from(f64::NAN);
    }
    // Only for 0 < b < 1 can the terms fall and then rise again.
    let may_rise = b.value() > 0.0 && b.value() < 1.0;
    let (mut term, mut sum, mut ln_scale) = (P::from(1.0), P::from(0.0), P::from(0.0));
    for j in (0..10 * LONGEST as u32).map(f64::from) {
        let left = m - j;
        if left == 0.0 || !may_rise && j > 0.0 && (term * left).unless_lost_in(sum).is_none() {
            return if ln_scale.value() == 0.0 { sum.ln_1p() } else { ln_scale + sum.ln() };
        }
        term = term * ((a + j) / (b + (left - 1.0))) * (left / (c + j));
        sum = sum + term;
        if sum.value() > 1e100 {
            // Beside this the first term is lost too.
            (term, ln_scale, sum) = (term / sum, ln_scale + sum.ln(), P::from(1.0));
        } else if sum.value().is_nan() {
            break;
        }
    }
    P::from(f64::NAN)
}
