//! The mean and spread of some positions, as an affine map from standard ones.

use flujo_linalg::{Matrix, Scratch, cholesky, multiply, solve_lower};
use ndarray::{Array1, Array2, ArrayView2, Axis, aview1};

/// How much of the first two moments a [`Frame`] has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moments {
    Mean,
    Variances,
    Covariance,
}

/// The map `x = centre + scale · (L z)`, where `L Lᵀ` is a correlation matrix. All positions are
/// draw × coordinate.
pub(crate) struct Frame {
    centre: Array1<f64>,
    scale: Array1<f64>,
    /// L, row by row, unless it is the identity.
    lower: Option<Vec<f64>>,
}

const CONTIGUOUS: &str = "the array was made in row-major order";

impl Frame {
    /// The frame of positions under weights that sum to 1, or under equal ones. There is none if
    /// the positions do not vary in every direction that it needs.
    pub(crate) fn fit(
        positions: ArrayView2<'_, f64>,
        weights: Option<&[f64]>,
        moments: Moments,
    ) -> Option<Self> {
        let (draws, size) = positions.dim();
        let equal = vec![1.0 / draws as f64; draws];
        let weights = weights.unwrap_or(&equal);
        let mut centre = Array1::zeros(size);
        for (position, &weight) in positions.outer_iter().zip(weights) {
            centre.scaled_add(weight, &position);
        }
        if moments == Moments::Mean {
            return Some(Self { centre, scale: Array1::ones(size), lower: None });
        }
        let roots = aview1(weights).mapv(f64::sqrt).insert_axis(Axis(1));
        let mut deviations = (positions.as_standard_layout().into_owned() - &centre) * roots;
        let scale = deviations.fold_axis(Axis(0), 0.0, |sum, x| sum + x * x).mapv(f64::sqrt);
        let varies =
            |(&scale, centre): (&f64, &f64)| scale.is_finite() && scale > 1e-13 * centre.abs();
        if !scale.iter().zip(&centre).all(varies) {
            return None;
        }
        if moments == Moments::Variances {
            return Some(Self { centre, scale, lower: None });
        }
        deviations /= &scale;
        let standard = Matrix::new(deviations.as_slice().expect(CONTIGUOUS), draws, size);
        let mut lower = vec![0.0; size * size];
        multiply(&mut lower, standard.transposed(), standard);
        cholesky(&mut lower, size, &mut Scratch::new(size)).ok()?;
        Some(Self { centre, scale, lower: Some(lower) })
    }

    /// `ln |det ∂x/∂z|`.
    pub(crate) fn log_volume(&self) -> f64 {
        let diagonal = self.lower.iter().flatten().step_by(self.scale.len() + 1);
        self.scale.iter().chain(diagonal).map(|factor| factor.ln()).sum()
    }

    /// z from x.
    pub(crate) fn standardise(&self, positions: ArrayView2<'_, f64>) -> Array2<f64> {
        let standard = (&positions - &self.centre) / &self.scale;
        let Some(lower) = &self.lower else { return standard };
        let mut columns = standard.t().as_standard_layout().into_owned();
        solve_lower(lower, self.scale.len(), columns.as_slice_mut().expect(CONTIGUOUS));
        columns.reversed_axes()
    }

    /// x from z, in row-major order.
    pub(crate) fn place(&self, standard: ArrayView2<'_, f64>) -> Array2<f64> {
        let (draws, size) = standard.dim();
        let mut positions = standard.as_standard_layout().into_owned();
        if let Some(lower) = &self.lower {
            let standard = positions.clone();
            multiply(
                positions.as_slice_mut().expect(CONTIGUOUS),
                Matrix::new(standard.as_slice().expect(CONTIGUOUS), draws, size),
                Matrix::new(lower, size, size).transposed(),
            );
        }
        positions * &self.scale + &self.centre
    }
}
