//! How much better the data would be explained with more basis functions.
//!
//! Around one draw of f, the log likelihood is taken as quadratic, with gradient g and diagonal
//! curvature W. With prior deviations D, the coefficients then integrate out, and the log evidence
//! is ½ |L⁻¹ D b|² − ln |L| + constant, where L Lᵀ = I + D ΦᵀWΦ D and b = Φᵀ(g + W f).

use flujo_core::{Purpose, Seed};
use flujo_linalg::{Matrix, Scratch, cholesky, multiply, solve_lower};
use flujo_model::{LocalLikelihood, ModelError};
use rand::RngExt;

use super::basis::Basis;
use crate::points::Points;

const ROWS_AT_ONCE: usize = 1024;

/// The quadratic: W, and g + W f.
pub(super) struct Quadratic {
    curvature: Vec<f64>,
    pull: Vec<f64>,
}

impl Quadratic {
    /// The curvature is a secant's, over about the posterior's `spread`, so that a kink has one
    /// too. Random signs keep what couples two rows out of it on average.
    pub(super) fn around(
        likelihood: &mut LocalLikelihood<'_>,
        draw: usize,
        f: &[f64],
        spread: f64,
    ) -> Result<Self, ModelError> {
        let mut stream = Seed(0).stream(Purpose::Simulation, draw as u64);
        let signs: Vec<_> = f.iter().map(|_| if stream.random() { 1.0 } else { -1.0 }).collect();
        let mut gradient = |step: f64| {
            let moved: Vec<_> = f.iter().zip(&signs).map(|(f, sign)| f + sign * step).collect();
            likelihood.at(draw, &moved)
        };
        let (mut step, mut ends) = (spread, [gradient(-spread)?, gradient(spread)?]);
        if ends.iter().any(|(value, _)| !value.is_finite()) {
            step *= 1e-6;
            ends = [gradient(-step)?, gradient(step)?];
        }
        let secant =
            |row: usize| ((ends[0].1[row] - ends[1].1[row]) * signs[row] / (2.0 * step)).max(0.0);
        let curvature: Vec<_> = (0..f.len()).map(secant).collect();
        let pull =
            gradient(0.0)?.1.iter().zip(&curvature).zip(f).map(|((g, w), f)| g + w * f).collect();
        Ok(Self { curvature, pull })
    }

    /// For each set of deviations: the log evidence of these rows with the first `kept` functions
    /// of the basis, and with all. It is NaN where it cannot be computed.
    pub(super) fn evidences(
        &self,
        (basis, kept): (&Basis, usize),
        points: &Points,
        rows: &[usize],
        deviations: &[Vec<f64>],
    ) -> Vec<[f64; 2]> {
        let size = basis.functions();
        let (mut gram, mut work) = (vec![0.0; size * size], vec![0.0; size * size]);
        let mut pull = vec![0.0; size];
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let mut values = basis.values(points, rows);
            for (&row, line) in rows.iter().zip(values.chunks_mut(size)) {
                let root = self.curvature[row].sqrt();
                for (sum, value) in pull.iter_mut().zip(line) {
                    *sum += self.pull[row] * *value;
                    *value *= root;
                }
            }
            let values = Matrix::new(&values, rows.len(), size);
            multiply(&mut work, values.transposed(), values);
            gram.iter_mut().zip(&work).for_each(|(sum, term)| *sum += term);
        }
        let evidence = |scale: &Vec<f64>| {
            for (row, line) in work.chunks_mut(size).enumerate() {
                (0..=row).for_each(|at| line[at] = scale[row] * gram[row * size + at] * scale[at]);
                line[row] += 1.0 + 1e-13 * line[row];
            }
            if cholesky(&mut work, size, &mut Scratch::new(size)).is_err() {
                return [f64::NAN; 2];
            }
            let mut white: Vec<_> =
                pull.iter().zip(scale).map(|(pull, scale)| pull * scale).collect();
            solve_lower(&work, size, &mut white);
            let term = |at: usize| 0.5 * white[at] * white[at] - work[at * (size + 1)].ln();
            [kept, size].map(|count| (0..count).map(term).sum())
        };
        deviations.iter().map(evidence).collect()
    }
}
