//! Numbers as a reader wants them in a figure.

/// `value` rounded to the decimal place `10^place`, with a true minus sign.
pub(crate) fn to_place(value: f64, place: i32) -> String {
    let exponent = magnitude(value);
    let text = if !value.is_finite() {
        value.to_string().replace("inf", "∞")
    } else if value == 0.0 || (exponent < place - 1 && place < -5) {
        "0".to_owned()
    } else if (exponent >= 6 && place >= 3) || exponent >= 15 || exponent < -4 && place < -5 {
        let text = format!("{value:.*e}", (exponent - place).clamp(0, 16) as usize);
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let digits = if digits.contains('.') { digits.trim_end_matches('0') } else { digits };
        match digits.trim_end_matches('.') {
            one @ ("1" | "-1") => format!("{one}0{}", superscript(exponent)),
            digits => format!("{digits}×10{}", superscript(exponent)),
        }
    } else {
        format!("{value:.*}", (-place).clamp(0, 20) as usize)
    };
    let is_zero = text.chars().all(|character| "-0.".contains(character));
    text.replace('-', if is_zero { "" } else { "−" })
}

/// `value` to the second digit of `spread`, so that numbers read together share their digits.
pub(crate) fn beside(value: f64, spread: f64) -> String {
    if spread > 0.0 && spread.is_finite() {
        to_place(value, magnitude(spread) - 1)
    } else {
        short(value)
    }
}

/// Four significant digits at most, with no trailing zeros.
pub(crate) fn short(value: f64) -> String {
    let text = to_place(value, magnitude(value) - 3);
    if text.contains('.') && text.ends_with('0') {
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    } else {
        text
    }
}

/// A share, such as `94%`.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", short(100.0 * share))
}

/// The exponent of the leading digit; 0 where there is none.
pub(crate) fn magnitude(value: f64) -> i32 {
    if value == 0.0 || !value.is_finite() {
        0
    } else {
        (value.abs().log10() + 1e-12).floor() as i32
    }
}

pub(crate) fn superscript(whole: &str) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    whole
        .chars()
        .map(|digit| digit.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        assert_eq!([to_place(-0.004, -2), to_place(-2.5, -1)], ["0.00", "−2.5"]);
        assert_eq!([to_place(2.5e8, 7), to_place(1e-9, -10)], ["2.5×10⁸", "10⁻⁹"]);
        assert_eq!(to_place(1e6 + 0.25, -2), "1000000.25");
        assert_eq!([beside(1890.0028, 2.45), beside(0.019395, 0.0078)], ["1890.0", "0.0194"]);
        assert_eq!([short(0.1 + 0.2), short(1200.0), percent(0.94)], ["0.3", "1200", "94%"]);
        assert_eq!([short(f64::NEG_INFINITY), short(0.0), short(1e10)], ["−∞", "0", "10¹⁰"]);
    }
}
