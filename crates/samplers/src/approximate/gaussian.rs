//! A normal distribution over positions.

use flujo_linalg::{Matrix, solve_lower, thin_qr};

use crate::algebra::{diagonal_matrix, dot, is_finite, product};

/// ln √(2π).
pub(super) use flujo_math::HALF_LN_TAU;

/// A fitted normal distribution over a target's *positions*: a positive parameter by its logarithm,
/// a probability by its logit. [`Layout::coordinate_name`](flujo_core::Layout::coordinate_name)
/// names the coordinates.
#[derive(Clone, Debug, PartialEq)]
pub struct Gaussian {
    mean: Vec<f64>,
    factor: Factor,
    /// ln |det A|.
    log_volume: f64,
}

/// The matrix A of x = mean + z A, for a standard normal row z.
#[derive(Clone, Debug, PartialEq)]
enum Factor {
    /// (I + Σₖ (sₖ − 1) vₖᵀ vₖ) diag(scales), with orthonormal rows v.
    LowRank { scales: Vec<f64>, directions: Vec<f64>, stretches: Vec<f64> },
    /// An upper triangle, and the transpose of its inverse.
    Dense { upper: Vec<f64>, inverse: Vec<f64> },
}

impl Gaussian {
    pub(super) fn diagonal(mean: Vec<f64>, scales: Vec<f64>) -> Self {
        Self::low_rank(mean, scales, Vec::new(), Vec::new())
    }

    pub(super) fn low_rank(
        mean: Vec<f64>,
        scales: Vec<f64>,
        directions: Vec<f64>,
        stretches: Vec<f64>,
    ) -> Self {
        let log_volume = scales.iter().chain(&stretches).map(|scale| scale.ln()).sum();
        Self { mean, factor: Factor::LowRank { scales, directions, stretches }, log_volume }
    }

    /// With the covariance AᵀA. The triangle comes from A's QR, which does not square its condition.
    pub(super) fn dense(mean: Vec<f64>, axes: &[f64]) -> Self {
        let size = mean.len();
        let (mut upper, mut lower) =
            (thin_qr(Matrix::new(axes, size, size)).r, vec![0.0; size * size]);
        for (index, row) in upper.chunks_mut(size).enumerate() {
            let sign = row[index].signum();
            for (column, element) in row.iter_mut().enumerate() {
                *element *= sign;
                lower[column * size + index] = *element;
            }
        }
        let mut inverse = diagonal_matrix(&vec![1.0; size]);
        solve_lower(&lower, size, &mut inverse);
        let log_volume = upper.iter().step_by(size + 1).map(|pivot| pivot.ln()).sum();
        Self { mean, factor: Factor::Dense { upper, inverse }, log_volume }
    }

    /// The mean of each coordinate.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The standard deviation of each coordinate.
    pub fn sd(&self) -> Vec<f64> {
        let size = self.mean.len();
        let sd = |at: usize| match &self.factor {
            Factor::Dense { upper, .. } => {
                upper[at..].iter().step_by(size).map(|x| x * x).sum::<f64>().sqrt()
            }
            Factor::LowRank { scales, directions, stretches } => {
                let terms = directions.chunks(size).zip(stretches);
                let extra: f64 =
                    terms.map(|(v, stretch)| (stretch * stretch - 1.0) * v[at] * v[at]).sum();
                scales[at] * (1.0 + extra).sqrt()
            }
        };
        (0..size).map(sd).collect()
    }

    /// The covariance matrix.
    pub fn covariance(&self) -> ndarray::Array2<f64> {
        let (size, axes) = (self.mean.len(), self.axes());
        let axes = Matrix::new(&axes, size, size);
        ndarray::Array2::from_shape_vec((size, size), product(axes.transposed(), axes))
            .expect("the product is square")
    }

    /// The log density at a position.
    ///
    /// # Panics
    ///
    /// If the position has another length than the mean.
    pub fn log_density(&self, position: &[f64]) -> f64 {
        assert_eq!(position.len(), self.mean.len(), "the position's length");
        let whitened = self.whiten(position);
        -0.5 * dot(&whitened, &whitened) - self.log_volume - self.mean.len() as f64 * HALF_LN_TAU
    }

    pub(super) fn log_volume(&self) -> f64 {
        self.log_volume
    }

    pub(super) fn entropy(&self) -> f64 {
        self.log_volume + self.mean.len() as f64 * (0.5 + HALF_LN_TAU)
    }

    pub(super) fn is_finite(&self) -> bool {
        self.log_volume.is_finite() && is_finite(&self.mean)
    }

    pub(super) fn with_mean(self, mean: Vec<f64>) -> Self {
        Self { mean, ..self }
    }

    /// A, row by row.
    pub(super) fn axes(&self) -> Vec<f64> {
        self.spread(&diagonal_matrix(&vec![1.0; self.mean.len()]))
    }

    /// z A for each row z.
    pub(super) fn spread(&self, rows: &[f64]) -> Vec<f64> {
        match &self.factor {
            Factor::Dense { upper, .. } => product(self.matrix(rows), self.matrix(upper)),
            Factor::LowRank { scales, .. } => {
                scaled(self.stretched(rows.to_vec(), |stretch| stretch), scales, |x, scale| {
                    x * scale
                })
            }
        }
    }

    /// mean + z A for each row z.
    pub(super) fn place(&self, rows: &[f64]) -> Vec<f64> {
        scaled(self.spread(rows), &self.mean, |x, mean| x + mean)
    }

    /// The inverse of [`Gaussian::place`].
    pub(super) fn whiten(&self, rows: &[f64]) -> Vec<f64> {
        let centred = scaled(rows.to_vec(), &self.mean, |x, mean| x - mean);
        match &self.factor {
            Factor::Dense { inverse, .. } => {
                product(self.matrix(&centred), self.matrix(inverse).transposed())
            }
            Factor::LowRank { scales, .. } => {
                self.stretched(scaled(centred, scales, |x, scale| x / scale), f64::recip)
            }
        }
    }

    /// g Aᵀ for each row g: a gradient with respect to z.
    pub(super) fn pull_back(&self, rows: &[f64]) -> Vec<f64> {
        match &self.factor {
            Factor::Dense { upper, .. } => {
                product(self.matrix(rows), self.matrix(upper).transposed())
            }
            Factor::LowRank { scales, .. } => self
                .stretched(scaled(rows.to_vec(), scales, |x, scale| x * scale), |stretch| stretch),
        }
    }

    /// The diagonal of the precision matrix of a dense Gaussian, or the reciprocals of the variances.
    pub(super) fn precisions(&self) -> Vec<f64> {
        let size = self.mean.len();
        let Factor::Dense { inverse, .. } = &self.factor else {
            return self.sd().iter().map(|sd| sd.powi(-2)).collect();
        };
        (0..size).map(|at| inverse[at..].iter().step_by(size).map(|x| x * x).sum()).collect()
    }

    fn matrix<'r>(&self, rows: &'r [f64]) -> Matrix<'r> {
        Matrix::new(rows, rows.len() / self.mean.len(), self.mean.len())
    }

    /// The rows, with their parts along each direction multiplied by `factor` of its stretch.
    fn stretched(&self, mut rows: Vec<f64>, factor: impl Fn(f64) -> f64) -> Vec<f64> {
        if let Factor::LowRank { directions, stretches, .. } = &self.factor
            && !stretches.is_empty()
            && !rows.is_empty()
        {
            let excess: Vec<_> = stretches.iter().map(|&stretch| factor(stretch) - 1.0).collect();
            let parts = product(self.matrix(&rows), self.matrix(directions).transposed());
            let parts = scaled(parts, &excess, |part, excess| part * excess);
            let parts = Matrix::new(&parts, parts.len() / excess.len(), excess.len());
            let changes = product(parts, self.matrix(directions));
            rows.iter_mut().zip(changes).for_each(|(x, change)| *x += change);
        }
        rows
    }
}

/// Combines each row with `by`, element by element.
fn scaled(mut rows: Vec<f64>, by: &[f64], combine: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    for row in rows.chunks_exact_mut(by.len()) {
        row.iter_mut().zip(by).for_each(|(x, &by)| *x = combine(*x, by));
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_view_of_a_factor_agrees_with_its_covariance() {
        let mean = vec![1.0, -2.0, 3.0];
        let thin =
            Gaussian::low_rank(mean.clone(), vec![2.0, 0.5, 3.0], vec![0.6, 0.0, 0.8], vec![4.0]);
        let dense = Gaussian::dense(mean.clone(), &thin.axes());
        let covariance = nalgebra::Matrix3::from_iterator(thin.covariance());
        let (point, offset) = ([2.0, -1.0, 0.5], nalgebra::Vector3::new(1.0, 1.0, -2.5));
        let precision = covariance.try_inverse().unwrap();
        let expected = -0.5 * (offset.dot(&(precision * offset)) + covariance.determinant().ln())
            - 3.0 * HALF_LN_TAU;
        let close =
            |one: f64, other: f64| assert!((one - other).abs() < 1e-11, "{one} against {other}");
        for gaussian in [&thin, &dense] {
            close(gaussian.log_density(&point), expected);
            let (back, pulled) =
                (gaussian.whiten(&gaussian.place(&point)), gaussian.pull_back(&mean));
            close(dot(&pulled, &point), dot(&mean, &gaussian.spread(&point)));
            for at in 0..3 {
                close(back[at], point[at]);
                close(gaussian.sd()[at].powi(2), covariance[(at, at)]);
                close(dense.precisions()[at], precision[(at, at)]);
            }
        }
    }
}
