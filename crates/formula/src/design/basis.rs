//! Polynomials and B-splines.

use std::collections::HashSet;

use crate::notation::{BasisSettings, SplineSettings};

/// A spline continues its outer pieces for this share of its range, so that it has a slope there.
const MARGIN: f64 = 0.01;

#[derive(Debug)]
pub(super) enum Basis {
    /// x, x², … up to this degree.
    Powers(usize),
    /// Orthonormal over the training rows: p₀ is `first`, and each step (aₖ, bₖ₊₁) gives
    /// pₖ₊₁ = ((x − aₖ) pₖ − bₖ pₖ₋₁) / bₖ₊₁, where x is measured from `centre`.
    Orthogonal { centre: f64, first: f64, steps: Vec<(f64, f64)> },
    /// All the knots, with each end repeated `degree` + 1 times.
    Spline { knots: Vec<f64>, degree: usize, has_intercept: bool },
}

impl Basis {
    /// An error follows the term's name.
    pub(super) fn learn(settings: &BasisSettings, x: &[f64]) -> Result<Self, String> {
        match *settings {
            BasisSettings::Polynomial { degree, is_raw: true } => Ok(Self::Powers(degree)),
            BasisSettings::Polynomial { degree, .. } => orthogonal(degree, x),
            BasisSettings::Spline(ref settings) => spline(settings, x),
        }
    }

    pub(super) fn width(&self) -> usize {
        match self {
            Self::Powers(degree) => *degree,
            Self::Orthogonal { steps, .. } => steps.len(),
            Self::Spline { knots, degree, has_intercept } => {
                knots.len() - degree - 1 - usize::from(!has_intercept)
            }
        }
    }

    /// Writes the functions at `x` over a row of zeros. An error follows "but".
    pub(super) fn fill(&self, x: f64, row: &mut [f64]) -> Result<(), String> {
        match *self {
            Self::Powers(_) => row.iter_mut().zip(1..).for_each(|(cell, k)| *cell = x.powi(k)),
            Self::Orthogonal { centre, first, ref steps } => {
                let (mut before, mut current, mut last_norm) = (0.0, first, 0.0);
                for (cell, &(shift, norm)) in row.iter_mut().zip(steps) {
                    *cell = ((x - centre - shift) * current - last_norm * before) / norm;
                    (before, current, last_norm) = (current, *cell, norm);
                }
            }
            Self::Spline { ref knots, degree, has_intercept } => {
                let (lower, upper) = (knots[0], knots[knots.len() - 1]);
                if (x - x.clamp(lower, upper)).abs() > MARGIN * (upper - lower) {
                    return Err(format!(
                        "the spline holds only from {lower} to {upper}; fit it with a wider \
                         `lower_bound` and `upper_bound`"
                    ));
                }
                let span = match x < upper {
                    true => knots.partition_point(|&knot| knot <= x.max(lower)) - 1,
                    false => knots.partition_point(|&knot| knot < upper) - 1,
                };
                // The Cox–de Boor recurrence, on the degree + 1 functions that are not 0 in the span.
                let mut values = [0.0; crate::limits::DEGREE.most + 1];
                values[0] = 1.0;
                for order in 1..=degree {
                    let mut carried = 0.0;
                    for at in 0..order {
                        let (left, right) = (knots[span + at + 1 - order], knots[span + at + 1]);
                        let share = values[at] / (right - left);
                        values[at] = carried + (right - x) * share;
                        carried = (x - left) * share;
                    }
                    values[order] = carried;
                }
                for (function, &value) in (span - degree..=span).zip(&values) {
                    if let Some(column) = function.checked_sub(usize::from(!has_intercept)) {
                        row[column] = value;
                    }
                }
            }
        }
        match row.iter().all(|value| value.is_finite()) {
            true => Ok(()),
            false => Err("its powers overflow; rescale the column".to_owned()),
        }
    }
}

/// Stieltjes' procedure.
fn orthogonal(degree: usize, x: &[f64]) -> Result<Basis, String> {
    let mut seen = HashSet::new();
    if !x.iter().any(|value| seen.insert((value + 0.0).to_bits()) && seen.len() > degree) {
        return Err(format!(
            "has only {} distinct values; lower the degree below that",
            seen.len()
        ));
    }
    let (centre, first) = (super::mean_and_deviation(x).0, (x.len() as f64).sqrt().recip());
    let (mut before, mut current) = (vec![0.0; x.len()], vec![first; x.len()]);
    let mut steps: Vec<(f64, f64)> = Vec::new();
    for _ in 0..degree {
        let last_norm = steps.last().map_or(0.0, |step| step.1);
        let shift: f64 = x.iter().zip(&current).map(|(x, p)| (x - centre) * p * p).sum();
        for ((next, p), x) in before.iter_mut().zip(&current).zip(x) {
            *next = (x - centre - shift) * p - last_norm * *next;
        }
        let norm = before.iter().map(|p| p * p).sum::<f64>().sqrt();
        before.iter_mut().for_each(|p| *p /= norm);
        std::mem::swap(&mut before, &mut current);
        steps.push((shift, norm));
    }
    Ok(Basis::Orthogonal { centre, first, steps })
}

fn spline(settings: &SplineSettings, x: &[f64]) -> Result<Basis, String> {
    let SplineSettings { degree, has_intercept, inner_count, ref knots, bounds } = *settings;
    let mut sorted = x.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let last = sorted.len() - 1;
    let (lower, upper) = (bounds[0].unwrap_or(sorted[0]), bounds[1].unwrap_or(sorted[last]));
    if !(lower < upper && (upper - lower).is_finite()) {
        return Err(format!("runs from {lower} to {upper}, but a spline needs a finite range"));
    }
    let quantile = |at: usize| {
        let position = (at * last) as f64 / (inner_count + 1) as f64;
        let below = position as usize;
        sorted[below] + position.fract() * (sorted[last.min(below + 1)] - sorted[below])
    };
    let mut knots = knots.clone().unwrap_or_else(|| (1..=inner_count).map(quantile).collect());
    if let Some(knot) = knots.iter().find(|knot| !(lower..=upper).contains(knot)) {
        return Err(format!("has a knot at {knot}, outside its range from {lower} to {upper}"));
    }
    knots.extend([lower, upper].repeat(degree + 1));
    knots.sort_unstable_by(f64::total_cmp);
    Ok(Basis::Spline { knots, degree, has_intercept })
}
