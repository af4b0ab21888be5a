//! The algebra of inducing points, as expressions.
//!
//! With L Lᵀ = K(Z, Z) and V = L⁻¹ K(Z, X), the process is Vᵀw plus a remainder, and w ~ N(0, I).

use std::f64::consts::TAU;

use flujo_autodiff::{Array, Expr, Real};
use flujo_model::Builder;

use crate::{Kernel, Pair, ProcessError};

/// The share of the mean variance that is added to the diagonal of K(Z, Z). It loosens the bound
/// and keeps it a bound.
pub(super) const JITTER: f64 = 1e-9;

/// The most numbers in K(Z, X).
pub(super) const MOST_VALUES: usize = 100_000_000;

/// Inducing points, with zeros in the shapes of their covariances with themselves and the inputs.
#[derive(Clone)]
pub(super) struct Layout<'g> {
    pub points: Vec<Expr<'g>>,
    inputs: Vec<Expr<'g>>,
    square: Expr<'g>,
    wide: Expr<'g>,
}

impl<'g> Layout<'g> {
    /// For the matrix of points `z`, and inputs `x` with these columns.
    pub(super) fn new(
        m: &Builder<'g>,
        name: &str,
        z: Expr<'g>,
        (x, inputs): (Expr<'g>, &[Expr<'g>]),
    ) -> Self {
        let zeros = |arrays: &[Array]| {
            let shape = [arrays[0].shape()[0], arrays[1].shape()[0]];
            if shape[0] * shape[1] > 2 * MOST_VALUES {
                return Err(format!(
                    "has too many rows, {}, for {} inducing points",
                    shape[1], shape[0]
                ));
            }
            Ok([Array::zeros(&shape[..])])
        };
        let ([square], [wide]) =
            (m.computed(name, &[z, z], zeros), m.computed(name, &[z, x], zeros));
        let points = (0..inputs.len()).map(|at| z.column(at)).collect();
        Self { points, inputs: inputs.to_vec(), square, wide }
    }

    /// What is added to the diagonal of K(Z, Z).
    pub(super) fn jitter(&self, kernel: &Kernel<Expr<'g>>) -> Result<Expr<'g>, ProcessError> {
        Ok(kernel.at(&Pair::diagonal(&self.points))?.mean() * JITTER + 1e-200)
    }

    /// V, as point × row.
    pub(super) fn project(
        &self,
        kernel: &Kernel<Expr<'g>>,
        jitter: Expr<'g>,
    ) -> Result<Expr<'g>, ProcessError> {
        let covariance = |others: &[Expr<'g>], like: Expr<'g>| {
            let left = self.points.iter().map(|z| z.as_columns_of(like)).collect();
            let right = others.iter().map(|x| x.as_rows_of(like)).collect();
            kernel.at(&Pair::new(left, right, 0.0)).map(|values| values + like)
        };
        let own = covariance(&self.points, self.square)?
            + jitter.filling(self.points[0]).diagonal_matrix();
        Ok(own.cholesky().solve_lower(covariance(&self.inputs, self.wide)?))
    }

    /// The variance at each row that V leaves unexplained.
    pub(super) fn remainder(
        &self,
        kernel: &Kernel<Expr<'g>>,
        projection: Expr<'g>,
    ) -> Result<Expr<'g>, ProcessError> {
        Ok((kernel.at(&Pair::diagonal(&self.inputs))? - column_squares(projection)).max(0.0))
    }
}

/// The sum of squares of each column.
pub(super) fn column_squares(matrix: Expr<'_>) -> Expr<'_> {
    // This has the shape of a column even if there are none.
    let column = matrix.dot(matrix.transpose()).diagonal();
    Expr::from(1.0).filling(column).dot(matrix.square())
}

/// The regression of residuals r on Vᵀw.
pub(super) struct Regression<'g> {
    pub projection: Expr<'g>,
    /// The factor B of w's posterior precision, B Bᵀ = I + V Σ⁻¹ Vᵀ.
    pub factor: Expr<'g>,
    /// B⁻¹ V Σ⁻¹ r, so that w's posterior mean is B⁻ᵀ times this.
    pub white: Expr<'g>,
    /// ln N(r | 0, VᵀV + Σ).
    pub evidence: Expr<'g>,
    /// ½ tr Σ⁻¹(K − VᵀV), by which the bound is lower.
    pub penalty: Expr<'g>,
}

impl<'g> Regression<'g> {
    pub(super) fn new(
        layout: &Layout<'g>,
        kernel: &Kernel<Expr<'g>>,
        residuals: Expr<'g>,
        sigma: Expr<'g>,
    ) -> Result<Self, ProcessError> {
        let projection = layout.project(kernel, layout.jitter(kernel)?)?;
        let (scaled, residuals) =
            (projection * sigma.recip().as_rows_of(projection), residuals / sigma);
        let gram = scaled.dot(scaled.transpose());
        let factor =
            (gram + Expr::from(1.0).filling(layout.points[0]).diagonal_matrix()).cholesky();
        let white = factor.solve_lower(scaled.dot(residuals));
        let evidence = 0.5 * white.square().sum()
            - factor.diagonal().ln().sum()
            - (0.5 * (residuals.square() + TAU.ln()) + sigma.ln()).sum();
        let variances =
            (kernel.at(&Pair::diagonal(&layout.inputs))? / sigma.square()).filling(residuals);
        let penalty = 0.5 * (variances.sum() - gram.diagonal().sum());
        Ok(Self { projection, factor, white, evidence, penalty })
    }
}
