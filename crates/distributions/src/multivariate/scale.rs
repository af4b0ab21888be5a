//! The matrix that shapes a normal or a t distribution, in any of its three forms.

use std::sync::OnceLock;

use rand::Rng;

use super::{Algebra, Conditions, Convert, DMatrix, DVector, IntoMatrix, IntoVector, TOLERANCE};
use crate::{Family, ParameterError, variates};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Covariance,
    Precision,
    Cholesky,
}

#[derive(Clone, Debug)]
pub(super) struct Scale<R: Algebra> {
    name: &'static str,
    form: Form,
    matrix: R::Array,
    root: OnceLock<Root<R>>,
}

#[derive(Clone, Debug)]
enum Root<R: Algebra> {
    /// The Cholesky factor of the matrix, which is NaN if there is none.
    Lower(R::Array),
    /// For a plain covariance that is singular, or within rounding of it.
    Thin(Thin),
}

impl<R: Algebra> Scale<R> {
    /// The centre and the scale, if their sizes agree.
    pub(super) fn with_centre<D: Family>(
        mu: impl IntoVector<R>,
        name: &'static str,
        form: Form,
        matrix: impl IntoMatrix<R>,
    ) -> Result<(R::Array, Self), ParameterError> {
        let (family, expected) = (D::NAME, "a square matrix with at least one row");
        let is_square = |(rows, columns): (usize, usize)| rows == columns && rows > 0;
        let matrix = matrix.into_matrix().filter(|matrix| is_square(R::shape_of(matrix)));
        let matrix =
            matrix.ok_or(ParameterError::BadMatrix { family, parameter: name, expected })?;
        let mu = mu.into_vector_for(&matrix);
        let (length, size) = (R::shape_of(&mu).1, R::shape_of(&matrix).0);
        if length != size {
            let expected = format!("{size}, one for each row of `{name}`");
            return Err(ParameterError::BadLength { family, parameter: "mu", length, expected });
        }
        Ok((mu, Self { name, form, matrix, root: OnceLock::new() }))
    }

    pub(super) fn size(&self) -> usize {
        R::shape_of(&self.matrix).0
    }

    /// A plain matrix that stays the same keeps its factor, so that many rows pay for it once.
    pub(super) fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> Scale<S> {
        let matrix = convert.matrix(self.name, &self.matrix);
        let is_same = S::plain(&matrix).is_some_and(|new| R::plain(&self.matrix) == Some(new));
        let root = self.root.get().filter(|_| is_same).and_then(|root| match root {
            Root::Lower(lower) => IntoMatrix::<S>::into_matrix(R::plain(lower)?).map(Root::Lower),
            Root::Thin(thin) => Some(Root::Thin(thin.clone())),
        });
        let root = root.map_or_else(OnceLock::new, OnceLock::from);
        Scale { name: self.name, form: self.form, matrix, root }
    }

    fn root(&self) -> &Root<R> {
        self.root.get_or_init(|| {
            if self.form == Form::Cholesky {
                return Root::Lower(self.matrix.clone());
            }
            let lower = R::cholesky_of(&self.matrix);
            match (self.form, R::plain(&self.matrix), R::plain(&lower)) {
                (Form::Covariance, Some(matrix), Some(lower)) if !is_definite(matrix, lower) => {
                    Root::Thin(Thin::new(matrix))
                }
                _ => Root::Lower(lower),
            }
        })
    }

    pub(super) fn requirements(&self, conditions: &mut Conditions<R>) {
        if self.form == Form::Cholesky {
            return conditions.factor(self.name, &self.matrix);
        }
        conditions.symmetric(self.name, &self.matrix);
        match self.root() {
            Root::Lower(lower) => conditions.definite(self.name, lower),
            Root::Thin(thin) => {
                let holds = R::from(f64::from(thin.is_exact));
                conditions.matrix(self.name, holds, "positive semi-definite");
            }
        }
    }

    /// x − `mu` in coordinates whose covariance is the identity. There are as many as the rank.
    pub(super) fn whiten(&self, x: &R::Array, mu: &R::Array) -> R::Array {
        let offset = R::each([x, mu], |[x, mu]| x - mu);
        match (self.root(), self.form) {
            (Root::Lower(lower), Form::Precision) => R::product(&offset, lower),
            (Root::Lower(lower), _) => R::whiten(lower, &offset),
            (Root::Thin(thin), _) => {
                let [offset, mu] =
                    [&offset, mu].map(|v| R::plain(v).map_or(&[][..], |v| v.as_slice()));
                IntoVector::<R>::into_vector(thin.whiten(offset, mu))
            }
        }
    }

    /// Half the logarithm of the product of the covariance's eigenvalues, those of 0 apart.
    pub(super) fn ln_volume(&self) -> R {
        match self.root() {
            Root::Lower(lower) => {
                let total = R::total([&R::diagonal_of(lower)], |[x]| x.ln());
                if self.form == Form::Precision { -total } else { total }
            }
            Root::Thin(thin) => thin.ln_volume().into(),
        }
    }
}

impl Scale<f64> {
    pub(super) fn rank(&self) -> usize {
        match self.root() {
            Root::Lower(lower) => lower.ncols(),
            Root::Thin(thin) => thin.pivots.len(),
        }
    }

    /// A normal vector about 0 with this covariance.
    pub(super) fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> DVector<f64> {
        let z = DVector::from_fn(self.rank(), |_, _| variates::normal(rng));
        match (self.root(), self.form) {
            (Root::Lower(lower), Form::Precision) => lower.tr_solve_lower_triangular_unchecked(&z),
            (Root::Lower(factor) | Root::Thin(Thin { factor, .. }), _) => factor * z,
        }
    }

    pub(super) fn covariance(&self) -> DMatrix<f64> {
        match (self.root(), self.form) {
            (Root::Lower(lower), Form::Precision) => {
                nalgebra::Cholesky::pack_dirty(lower.clone()).inverse()
            }
            (Root::Lower(lower), Form::Cholesky) => lower * lower.transpose(),
            _ => self.matrix.clone(),
        }
    }
}

/// The share of a variance below which what is left of it, given other elements, is rounding.
fn negligible(size: usize) -> f64 {
    4.0 * size as f64 * f64::EPSILON
}

/// Whether a factor shows that the matrix is definite, beyond the reach of rounding.
fn is_definite(matrix: &DMatrix<f64>, lower: &DMatrix<f64>) -> bool {
    // Small pivots before it magnify the rounding in a pivot, so the margin is wide.
    (0..matrix.nrows()).all(|at| lower[(at, at)].powi(2) > TOLERANCE * matrix[(at, at)])
}

/// A factor B of a covariance B Bᵀ, with as many columns as the rank.
///
/// It is Cholesky's method, taking next the element with the largest share of its variance left,
/// so units do not matter. Higham (2002), "Accuracy and Stability of Numerical Algorithms", 10.3.
#[derive(Clone, Debug)]
struct Thin {
    factor: DMatrix<f64>,
    /// The row in which each column has its diagonal entry.
    pivots: Vec<usize>,
    /// Whether B Bᵀ is the matrix but for rounding, as it is if that is positive semi-definite.
    is_exact: bool,
    ln_volume: OnceLock<f64>,
}

impl Thin {
    fn new(matrix: &DMatrix<f64>) -> Self {
        let size = matrix.nrows();
        let (mut rest, mut pivots, mut columns) = (matrix.clone(), Vec::new(), Vec::new());
        for _ in 0..size {
            let shares = (0..size).map(|at| (at, rest[(at, at)] / matrix[(at, at)].abs()));
            let live = shares.filter(|&(_, share)| share > negligible(size));
            let Some((pivot, _)) = live.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let column = rest.column(pivot) / rest[(pivot, pivot)].sqrt();
            rest.ger(-1.0, &column, &column, 1.0);
            rest.row_mut(pivot).fill(0.0);
            rest.column_mut(pivot).fill(0.0);
            pivots.push(pivot);
            columns.extend(column.iter());
        }
        let sd = matrix.diagonal().map(f64::sqrt);
        let is_small = |row, column| rest[(row, column)].abs() <= TOLERANCE * sd[row] * sd[column];
        let is_exact =
            (0..size).all(|row: usize| (0..size).all(|column: usize| is_small(row, column)));
        let factor = DMatrix::from_vec(size, pivots.len(), columns);
        Self { factor, pivots, is_exact, ln_volume: OnceLock::new() }
    }

    /// The z with B z = `offset`, or an infinite vector if there is none.
    fn whiten(&self, offset: &[f64], mu: &[f64]) -> Vec<f64> {
        if offset.len() != self.factor.nrows() {
            return vec![f64::NAN];
        }
        let (mut rest, mut z) = (DVector::from_column_slice(offset), Vec::new());
        for (column, &pivot) in self.factor.column_iter().zip(&self.pivots) {
            z.push(rest[pivot] / column[pivot]);
            rest.axpy(-rest[pivot] / column[pivot], &column, 1.0);
        }
        // The plane is as thick as the variance that was neglected, and the rounding of x.
        let thickness = negligible(offset.len()).sqrt() * z.iter().fold(10.0, |a, z| z.hypot(a));
        let is_on_plane = self.factor.row_iter().zip(&rest).zip(mu).all(|((row, rest), mu)| {
            rest.abs() <= thickness * row.norm() + negligible(offset.len()) * mu.abs()
        });
        if is_on_plane { z } else { vec![f64::INFINITY] }
    }

    /// ½ ln det BᵀB.
    fn ln_volume(&self) -> f64 {
        *self.ln_volume.get_or_init(|| {
            let diagonal = match self.pivots.len() {
                0 => DVector::zeros(0),
                rank if rank < self.factor.nrows() => self.factor.clone().qr().r().diagonal(),
                _ => self.factor.select_rows(&self.pivots).diagonal(),
            };
            diagonal.iter().map(|x| x.abs().ln()).sum()
        })
    }
}
