//! The product of two matrices, either of which may be unknown.

use flujo_linalg::{Matrix, multiply};

use crate::{Gradients, Inputs, Operation, Shape};

/// A vector is a row on the left, and a column on the right.
#[derive(Debug)]
pub(crate) struct MatrixProduct;

fn factors(inputs: Inputs<'_>) -> (Matrix<'_>, Matrix<'_>) {
    let ((rows, inner), (_, columns)) = (inputs.shape(0).as_rows(), inputs.shape(1).as_columns());
    (Matrix::new(inputs.values(0), rows, inner), Matrix::new(inputs.values(1), inner, columns))
}

impl Operation for MatrixProduct {
    fn is_by_rows(&self) -> bool {
        true
    }

    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        crate::graph::Op::Dot.shape(inputs)
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        let (left, right) = factors(inputs);
        multiply(output, left, right);
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let (left, right) = factors(inputs);
        let adjoint = Matrix::new(gradients.adjoint, left.rows(), right.columns());
        if gradients.is_wanted(0) {
            multiply(gradients.of(0), adjoint, right.transposed());
        }
        if gradients.is_wanted(1) {
            multiply(gradients.of(1), left.transposed(), adjoint);
        }
    }
}
