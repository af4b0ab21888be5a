//! The directions in which a posterior is still too wide or too narrow after scaling.

use flujo_linalg::{
    Eigen, Matrix, Scratch, cholesky, solve_lower_transposed, symmetric_eigen, thin_qr,
};

use super::{Direction, Sample};
use crate::algebra::product;

/// Added to the diagonal of a covariance, relative to its mean.
const RIDGE: f64 = 1e-13;

/// What remains to be corrected after scaling each coordinate.
pub(super) struct Spectrum {
    pub directions: Vec<Direction>,
    /// The one stretch that suits all other directions.
    pub rest: f64,
    /// 1 + corr(x, ∇) after the correction, averaged over directions: 0 for a normal posterior.
    pub misfit: f64,
    /// The same in the direction where it is greatest.
    pub worst_misfit: f64,
}

impl Spectrum {
    /// Fits the `size` directions that need it most. Fails on a degenerate sample.
    pub(super) fn new(sample: &Sample, dimension: usize, size: usize) -> Option<Self> {
        let rows = sample.positions.len() / dimension;
        let positions = Matrix::new(&sample.positions, rows, dimension);
        let gradients = Matrix::new(&sample.gradients, rows, dimension);
        let (Eigen { values, vectors }, inner);
        let units = if size == dimension {
            Eigen { values, vectors } = inverse_mass(positions, gradients)?;
            vectors
        } else {
            let basis = worst_subspace(sample, dimension, size);
            let basis = Matrix::new(&basis, dimension, size);
            inner = [positions, gradients].map(|matrix| product(matrix, basis));
            let [positions, gradients] = inner.each_ref().map(|it| Matrix::new(it, rows, size));
            Eigen { values, vectors } = inverse_mass(positions, gradients)?;
            product(Matrix::new(&vectors, size, size), basis.transposed())
        };

        let along =
            |matrix: Matrix| product(Matrix::new(&units, size, dimension), matrix.transposed());
        let (positions, gradients) = (along(positions), along(gradients));
        let mut others = Products::of(&sample.positions, &sample.gradients);
        let (mut misfit, mut worst_misfit) = (0.0, 0.0_f64);
        for (position, gradient) in positions.chunks(rows).zip(gradients.chunks(rows)) {
            let products = Products::of(position, gradient);
            misfit += products.misfit();
            worst_misfit = worst_misfit.max(products.misfit());
            others.remove(&products);
        }
        let mut rest = 1.0;
        if size < dimension {
            misfit += (dimension - size) as f64 * others.misfit();
            rest = (others.positions / others.gradients).powf(0.25);
        }
        let direction = |(unit, variance): (&[f64], &f64)| Direction {
            unit: unit.to_vec(),
            stretch: variance.sqrt(),
        };
        let directions = units.chunks(dimension).zip(&values).map(direction).collect();
        let usable = values[0] > 0.0 && rest.is_normal() && misfit.is_finite();
        let misfit = misfit.max(0.0) / dimension as f64;
        usable.then_some(Self { directions, rest, misfit, worst_misfit })
    }
}

/// x · x, ∇ · ∇ and x · ∇.
struct Products {
    positions: f64,
    gradients: f64,
    cross: f64,
}

impl Products {
    fn of(positions: &[f64], gradients: &[f64]) -> Self {
        let mut sums = Self { positions: 0.0, gradients: 0.0, cross: 0.0 };
        for (position, gradient) in positions.iter().zip(gradients) {
            sums.positions += position * position;
            sums.gradients += gradient * gradient;
            sums.cross += position * gradient;
        }
        sums
    }

    fn remove(&mut self, part: &Self) {
        self.positions -= part.positions;
        self.gradients -= part.gradients;
        self.cross -= part.cross;
    }

    fn misfit(&self) -> f64 {
        (1.0 + self.cross / (self.positions * self.gradients).sqrt()).min(2.0)
    }
}

/// An orthonormal basis, in columns, for the `size` leading principal components of x + ∇.
///
/// That sum is zero for a standard normal, and along an axis with variance λ it has variance
/// λ + 1/λ − 2. So it shows the wide and the narrow directions alike, free of the sampling noise
/// that all the well-scaled directions would add to a covariance of x or of ∇ alone.
fn worst_subspace(sample: &Sample, dimension: usize, size: usize) -> Vec<f64> {
    let sums = sample.positions.iter().zip(&sample.gradients).map(|(x, slope)| x + slope);
    let sums: Vec<f64> = sums.collect();
    let rows = sums.len() / dimension;
    // A round of subspace iteration, starting from the totals of `size` runs of rows.
    let mut weights = vec![0.0; rows * size];
    (0..rows).for_each(|row| weights[row * size + row * size / rows] = 1.0);
    let sums = Matrix::new(&sums, rows, dimension);
    let span = |weights: &[f64]| product(sums.transposed(), Matrix::new(weights, rows, size));
    let scores = product(sums, Matrix::new(&span(&weights), dimension, size));
    let weights = thin_qr(Matrix::new(&scores, rows, size)).q;
    thin_qr(Matrix::new(&span(&weights), dimension, size)).q
}

/// Solves Σ C_g Σ = Cₓ: with C_g = L Lᵀ, Σ = L⁻ᵀ (Lᵀ Cₓ L)^½ L⁻¹.
pub(crate) fn inverse_mass(positions: Matrix<'_>, gradients: Matrix<'_>) -> Option<Eigen> {
    let size = positions.columns();
    let square = |elements| Matrix::new(elements, size, size);
    let covariance = |matrix: Matrix| {
        let mut gram = product(matrix.transposed(), matrix);
        let ridge = RIDGE * gram.iter().step_by(size + 1).sum::<f64>() / size as f64;
        gram.iter_mut().step_by(size + 1).for_each(|entry| *entry += ridge);
        gram
    };
    let (spread, mut lower) = (covariance(positions), covariance(gradients));
    cholesky(&mut lower, size, &mut Scratch::new(size)).ok()?;
    let half = product(square(&spread), square(&lower));
    let middle =
        symmetric_eigen(&product(square(&lower).transposed(), square(&half)), size).ok()?;
    // Σ = F Fᵀ, where F = L⁻ᵀ V Λ^¼.
    let entry = |at: usize| {
        let (row, column) = (at / size, at % size);
        middle.vectors[column * size + row] * middle.values[column].sqrt().sqrt()
    };
    let mut factor: Vec<f64> = (0..size * size).map(entry).collect();
    solve_lower_transposed(&lower, size, &mut factor);
    symmetric_eigen(&product(square(&factor), square(&factor).transposed()), size).ok()
}
