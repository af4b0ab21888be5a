//! Numbers as text, with only the digits that can be trusted.

use super::warning::RHAT_LIMIT;

/// A double holds this many decimal digits.
const MOST_DIGITS: i32 = 15;
/// The digits shown of a value that has no standard error.
const PLAIN_DIGITS: i32 = 6;

/// Rounds to the place of the standard error's first digit: 4.4123 ± 0.052 is `4.41`. With no
/// error to go by, the value is [`plain`].
pub(super) fn supported(value: f64, error: Option<f64>) -> String {
    match error.filter(|error| error.is_normal()) {
        Some(error) => round_at(value, exponent(error, 1)),
        None => plain(value),
    }
}

/// Six significant digits, or all those of a longer whole part, without trailing zeros.
pub(crate) fn plain(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return round_at(value, 0);
    }
    let first = exponent(value, MOST_DIGITS);
    let mut place = first + 1 - PLAIN_DIGITS;
    let coarsest = if (0..MOST_DIGITS).contains(&first) { 0 } else { first };
    place = place.min(coarsest);
    let mut units = units(value, place);
    while units % 10 == 0 && place < coarsest {
        (units, place) = (units / 10, place + 1);
    }
    write(units, place)
}

/// Three decimals, and never so rounded that a value above the limit seems to meet it.
pub(super) fn rhat(value: f64) -> String {
    let shown = if value > RHAT_LIMIT { value.max(RHAT_LIMIT + 0.001) } else { value };
    if shown < 1000.0 { format!("{shown:.3}") } else { format!("{shown:.1e}") }
}

/// Rounded down, so that a value below a limit never seems to meet it.
pub(super) fn ess(value: f64) -> String {
    value.floor().to_string()
}

/// The power of ten of the first digit, once the value is rounded to so many digits.
fn exponent(value: f64, digits: i32) -> i32 {
    let text = format!("{value:.*e}", digits as usize - 1);
    text.split_once('e').and_then(|(_, exponent)| exponent.parse().ok()).unwrap_or(0)
}

/// Rounds to a multiple of `10^place`.
fn round_at(value: f64, place: i32) -> String {
    if !value.is_finite() {
        return value.to_string();
    }
    let finest = if value == 0.0 { place } else { exponent(value, MOST_DIGITS) + 1 - MOST_DIGITS };
    let place = place.max(finest);
    write(units(value, place), place)
}

/// The nearest whole number of units of `10^place`. One power of ten alone could overflow.
fn units(value: f64, place: i32) -> i64 {
    (value * 10f64.powi(-place / 2) * 10f64.powi(place / 2 - place)).round() as i64
}

/// `units · 10^place`, with an exponent where it would otherwise need a long run of zeros.
fn write(units: i64, place: i32) -> String {
    let digits = units.unsigned_abs().to_string();
    let first = place + digits.len() as i32 - 1;
    let sign = if units < 0 { "-" } else { "" };
    if units == 0 && !(-5..=0).contains(&place) {
        digits
    } else if first < -5 || (first > 5 && place > 0) {
        format!("{sign}{}e{first}", with_point(&digits, digits.len() - 1))
    } else if place > 0 {
        format!("{sign}{digits}{}", "0".repeat(place as usize))
    } else {
        format!("{sign}{}", with_point(&digits, (-place).max(0) as usize))
    }
}

/// Puts a decimal point before the last `decimals` digits.
fn with_point(digits: &str, decimals: usize) -> String {
    let mut text = format!("{digits:0>width$}", width = decimals + 1);
    if decimals > 0 {
        text.insert(text.len() - decimals, '.');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_end_at_the_first_digit_of_their_error() {
        for (value, error, expected) in [
            (4.4123, 0.052, "4.41"),
            (4.4123, 0.096, "4.4"),
            (0.096, 0.096, "0.1"),
            (9.9996, 0.002, "10.000"),
            (-0.004, 0.02, "0.00"),
            (-0.006, 0.02, "-0.01"),
            (12_345.0, 300.0, "12300"),
            (-20.0, 300.0, "0"),
            (1.7e9 + 0.014, 0.01, "1700000000.01"),
            (1.7e9, 2e7, "1.70e9"),
            (1.0234e-9, 3e-12, "1.023e-9"),
            (-1e-13, 3e-11, "0"),
            (-1.234e200, 1e198, "-1.23e200"),
            (1.234e-305, 1e-307, "1.23e-305"),
            (1.0 / 3.0, 1e-30, "0.333333333333333"),
            (f64::INFINITY, 1.0, "inf"),
        ] {
            assert_eq!(supported(value, Some(error)), expected);
        }
    }

    #[test]
    fn values_without_an_error_are_short() {
        for (value, expected) in [
            (-0.0, "0"),
            (2.5, "2.5"),
            (100.0, "100"),
            (1.0 - f64::EPSILON, "1"),
            (-std::f64::consts::PI, "-3.14159"),
            (123_456_789.0, "123456789"),
            (0.00125, "0.00125"),
            (1e-9, "1e-9"),
            (2.5e200, "2.5e200"),
            (5e-324, "4.94066e-324"),
            (f64::MAX, "1.79769e308"),
        ] {
            assert_eq!(plain(value), expected);
        }
    }

    #[test]
    fn rounding_never_hides_a_crossed_limit() {
        let shown = [0.9996, 1.01, 1.010_000_1, 1.0126, 2.5e7, f64::INFINITY].map(rhat);
        assert_eq!(shown, ["1.000", "1.010", "1.011", "1.013", "2.5e7", "inf"]);
        assert_eq!(ess(399.9), "399");
    }
}
