//! What is done with a plain covariance matrix: factor it, invert it, and draw from it.

use std::f64::consts::TAU;

use flujo_core::{Purpose, Seed};
use flujo_linalg::{
    Matrix, Scratch, cholesky, multiply, solve_lower, solve_lower_transposed, solve_upper,
    subtract_product, symmetric_eigen,
};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::compiled::CompiledKernel;
use crate::points::{Points, dot};
use crate::{Kernel, ProcessError};

/// Shares of each variance that are added to it, in turn, until the matrix has a factor.
pub(super) const JITTERS: [f64; 4] = [0.0, 1e-10, 1e-8, 1e-6];

/// A row with less of its variance left than this is determined by the others, up to rounding.
const LEAST_PIVOT: f64 = 1e-12;

/// The lower Cholesky factor of a covariance matrix.
#[derive(Clone, Debug)]
pub(super) struct Factor {
    lower: Vec<f64>,
    size: usize,
    pub jitter: f64,
}

impl Factor {
    pub(super) fn of_size(size: usize) -> Self {
        Self { lower: vec![0.0; size * size], size, jitter: 0.0 }
    }

    /// Factors the covariance of `points` with the first of the jitters that will do.
    pub(super) fn update(
        &mut self,
        (kernel, compiled): (&Kernel, &mut CompiledKernel),
        points: &Points,
        jitters: &[f64],
    ) -> Result<(), ProcessError> {
        let mut row = 0;
        for &jitter in jitters {
            compiled.fill_lower(points, &mut self.lower)?;
            match self.decompose(jitter) {
                Ok(()) => return Ok(()),
                Err(failed) => row = failed,
            }
        }
        Err(ProcessError::NotPositiveDefinite { kernel: kernel.to_string(), row })
    }

    /// Replaces the matrix by its factor, or gives the row at which that fails.
    fn decompose(&mut self, jitter: f64) -> Result<(), usize> {
        self.jitter = jitter;
        self.lower.iter_mut().step_by(self.size + 1).for_each(|variance| *variance *= 1.0 + jitter);
        let variances: Vec<_> = self.diagonal().collect();
        cholesky(&mut self.lower, self.size, &mut Scratch::new(self.size))
            .map_err(|at| at.pivot)?;
        let is_lost = |(pivot, variance): (f64, f64)| pivot * pivot < LEAST_PIVOT * variance;
        self.diagonal().zip(variances).position(is_lost).map_or(Ok(()), Err)
    }

    fn diagonal(&self) -> impl Iterator<Item = f64> {
        self.lower.iter().step_by(self.size + 1).copied()
    }

    /// Replaces B by L⁻¹ B.
    pub(super) fn whiten(&self, right: &mut [f64]) {
        solve_lower(&self.lower, self.size, right);
    }

    /// ln N(r | 0, K), after which the residuals r are K⁻¹ r.
    pub(super) fn log_density(&self, residuals: &mut [f64]) -> f64 {
        self.whiten(residuals);
        let squares = dot(residuals, residuals) + self.size as f64 * TAU.ln();
        solve_lower_transposed(&self.lower, self.size, residuals);
        -0.5 * squares - self.diagonal().map(f64::ln).sum::<f64>()
    }

    /// Writes S = K⁻¹ in ⅔ n³ operations, by Takahashi's recurrence on blocks from the last: with
    /// U = Lᵀ and B = U₁₁⁻¹ U₁₂, S₁₂ = −B S₂₂ and S₁₁ = U₁₁⁻¹ U₁₁⁻ᵀ − B S₂₁.
    pub(super) fn invert(&self, inverse: &mut [f64]) {
        const BLOCK: usize = 96;
        let n = self.size;
        let mut ratio = vec![0.0; BLOCK * n];
        for start in (0..n).step_by(BLOCK).rev() {
            let (width, end) = (BLOCK.min(n - start), n.min(start + BLOCK));
            let (rest, corner) = (n - end, start * n + start);
            let upper = Matrix::strided(&self.lower[corner..], width, width, n).transposed();
            let mut root = vec![0.0; width * width];
            root.iter_mut().step_by(width + 1).for_each(|one| *one = 1.0);
            solve_upper(upper, &mut root, width, width);
            let (root, mut own) = (Matrix::new(&root, width, width), vec![0.0; width * width]);
            multiply(&mut own, root, root.transposed());
            let (above, below) = inverse.split_at_mut(end * n);
            above[start * n..].fill(0.0);
            if rest > 0 {
                let beside = Matrix::strided(&self.lower[end * n + start..], rest, width, n);
                multiply(&mut ratio[..width * rest], root, beside.transposed());
                let ratio = Matrix::new(&ratio[..width * rest], width, rest);
                let known = Matrix::strided(&below[end..], rest, rest, n);
                subtract_product(&mut above[corner + width..], n, ratio, known);
                let found = Matrix::strided(&above[corner + width..], width, rest, n);
                subtract_product(&mut own, width, ratio, found.transposed());
                for (row, line) in below.chunks_mut(n).enumerate() {
                    let column = above[corner + width + row..].iter().step_by(n);
                    line[start..end].iter_mut().zip(column).for_each(|(to, from)| *to = *from);
                }
            }
            for (line, own) in above[corner..].chunks_mut(n).zip(own.chunks(width)) {
                line[..width].copy_from_slice(own);
            }
        }
    }
}

/// Normal draws, one in each row, from a covariance that may be singular. `scale` is the largest
/// variance that it was computed from, which sets the size of its rounding errors.
pub(super) fn draw(
    kernel: &Kernel,
    (mean, covariance): (&[f64], Vec<f64>),
    scale: f64,
    (count, seed): (usize, u64),
) -> Result<Array2<f64>, ProcessError> {
    let size = mean.len();
    let limit = super::MOST_ROWS.pow(2);
    if count.saturating_mul(size) > limit {
        return Err(ProcessError::input(
            "count",
            format!("is {count}, and the limit is {limit} numbers in all the draws; take fewer"),
        ));
    }
    let mut factor = Factor { lower: covariance.clone(), size, jitter: 0.0 };
    let vectors;
    let root = match factor.decompose(0.0) {
        Ok(()) => Matrix::new(&factor.lower, size, size).transposed(),
        Err(row) => {
            let mut eigen = symmetric_eigen(&covariance, size)
                .ok()
                .filter(|eigen| eigen.values[0] >= -1e-8 * scale * size as f64)
                .ok_or_else(|| ProcessError::NotPositiveDefinite {
                    kernel: kernel.to_string(),
                    row,
                })?;
            for (vector, value) in eigen.vectors.chunks_mut(size).zip(&eigen.values) {
                vector.iter_mut().for_each(|element| *element *= value.max(0.0).sqrt());
            }
            vectors = eigen.vectors;
            Matrix::new(&vectors, size, size)
        }
    };
    let (mut normals, mut draws) = (vec![0.0; count * size], vec![0.0; count * size]);
    for (index, normals) in (0..).zip(normals.chunks_mut(size.max(1))) {
        let mut stream = Seed(seed).stream(Purpose::Simulation, index);
        normals.fill_with(|| stream.sample(StandardNormal));
    }
    multiply(&mut draws, Matrix::new(&normals, count, size), root);
    draws.iter_mut().zip(mean.iter().cycle()).for_each(|(draw, mean)| *draw += mean);
    Ok(super::matrix(count, size, draws))
}
