//! Parameters that are lists of numbers.

use crate::{Family, ParameterError, Real, Requirement};

/// Collects a list that is not empty and whose elements each meet a requirement.
pub(crate) fn collect<D: Family, R: Real>(
    parameter: &'static str,
    values: impl IntoIterator<Item = impl Into<R>>,
    requirement: impl Fn(&[R], usize) -> Requirement<R>,
) -> Result<Vec<R>, ParameterError> {
    let (family, values): (_, Vec<R>) = (D::NAME, values.into_iter().map(Into::into).collect());
    if values.is_empty() {
        let expected = "at least one".to_owned();
        return Err(ParameterError::BadLength { family, parameter, length: 0, expected });
    }
    for index in 0..values.len() {
        let Requirement { value, holds, expected, .. } = requirement(&values, index);
        if holds.known() == Some(0.0) {
            let value = value.known().unwrap_or(f64::NAN);
            return Err(ParameterError::BadElement { family, parameter, index, value, expected });
        }
    }
    Ok(values)
}

/// The list with each number converted.
#[inline]
pub(crate) fn map<R: Real, S>(values: &[R], convert: &mut impl FnMut(R) -> S) -> Vec<S> {
    values.iter().map(|&value| convert(value)).collect()
}

#[inline]
pub(crate) fn total<R: Real>(values: impl IntoIterator<Item = R>) -> R {
    values.into_iter().reduce(|sum, value| sum + value).unwrap_or(R::from(0.0))
}

/// The probabilities must add up to 1, but for rounding.
pub(crate) fn sum_is_one<R: Real>(parameter: &'static str, values: &[R]) -> Requirement<R> {
    let value = total(values.iter().copied());
    let holds = (value - 1.0).abs().at_most(1e-8);
    Requirement { parameter, value, holds, expected: "1; divide the elements by their sum" }
}

/// The list in square brackets.
pub(crate) fn describe<R: Real>(values: &[R], show: &mut impl FnMut(R) -> String) -> String {
    format!("[{}]", map(values, show).join(", "))
}

/// ln Σ wₖ exp(tₖ). A weight of 0 adds nothing, and keeps its gradient.
#[inline]
pub(crate) fn ln_weighted_sum<R: Real>(weights: &[R], terms: &[R]) -> R {
    let pairs = || weights.iter().zip(terms);
    let counted =
        pairs().map(|(weight, &term)| weight.greater_than(0.0).select(term, f64::NEG_INFINITY));
    let top = counted.reduce(Real::max).unwrap_or(R::from(f64::NEG_INFINITY));
    top.abs().less_than(f64::INFINITY).branch(
        || {
            top + total(pairs().map(|(weight, &term)| weight.times_or_zero((term - top).exp())))
                .ln()
        },
        || top,
    )
}

/// The index of the share in which `point` falls, when the shares are laid end to end.
#[inline]
pub(crate) fn locate(shares: impl IntoIterator<Item = f64>, mut point: f64) -> usize {
    let mut last = 0;
    for (index, share) in shares.into_iter().enumerate().filter(|(_, share)| *share > 0.0) {
        (last, point) = (index, point - share);
        if point < 0.0 {
            break;
        }
    }
    last
}
