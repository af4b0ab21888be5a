//! Cholesky factors and solutions of linear systems.

use std::cell::RefCell;

use flujo_linalg::{Matrix, Scratch, multiply, solve_lower, solve_lower_transposed};

use crate::{Gradients, Inputs, Operation, Shape};

thread_local! {
    /// It grows to the largest matrix that the thread has seen, and then allocates no more.
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch::new(0));
}

fn order(inputs: Inputs<'_>) -> usize {
    inputs.shape(0).as_rows().0
}

fn clear_upper(matrix: &mut [f64], size: usize) {
    (0..size).for_each(|row| matrix[row * size..][row + 1..size].fill(0.0));
}

fn transpose(matrix: &mut [f64], size: usize) {
    for row in 0..size {
        (0..row).for_each(|column| matrix.swap(row * size + column, column * size + row));
    }
}

#[derive(Debug)]
pub(crate) struct Cholesky;

impl Operation for Cholesky {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        match inputs[0] {
            Shape::Matrix(rows, columns) if rows == columns => Ok(inputs[0]),
            _ => Err("`cholesky` needs a square matrix".to_owned()),
        }
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[0].size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        output.copy_from_slice(inputs.values(0));
        let size = order(inputs);
        if SCRATCH.with_borrow_mut(|scratch| flujo_linalg::cholesky(output, size, scratch)).is_err()
        {
            output.fill(f64::NAN);
        }
    }

    /// With Φ the lower triangle, its diagonal halved, and S = L⁻ᵀ Φ(Lᵀ L̄) L⁻¹, the gradient is
    /// Φ(S + Sᵀ). Murray (2016), "Differentiation of the Cholesky decomposition".
    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, adjoint: &mut [f64]) {
        let (size, lower) = (order(inputs), gradients.output);
        adjoint.copy_from_slice(gradients.adjoint);
        clear_upper(adjoint, size);
        let result = gradients.of(0);
        multiply(
            result,
            Matrix::new(lower, size, size).transposed(),
            Matrix::new(adjoint, size, size),
        );
        clear_upper(result, size);
        (0..size).for_each(|at| result[at * (size + 1)] *= 0.5);
        solve_lower_transposed(lower, size, result);
        transpose(result, size);
        solve_lower_transposed(lower, size, result);
        for row in 0..size {
            for column in 0..row {
                result[row * size + column] += std::mem::take(&mut result[column * size + row]);
            }
        }
    }
}

fn solution_shape(inputs: &[Shape]) -> Result<Shape, String> {
    match (inputs[0], inputs[1].split_first()) {
        (Shape::Matrix(rows, columns), Some((height, _))) if rows == columns && rows == height => {
            Ok(inputs[1])
        }
        _ => Err("a solve needs a square matrix, and a right side with as many rows".to_owned()),
    }
}

/// For X = A⁻¹ B, with B̄ = A⁻ᵀ X̄ in `right`: writes Ā = −B̄ Xᵀ, and B̄.
fn finish_pullback(size: usize, right: &mut [f64], gradients: &mut Gradients<'_>) {
    gradients.of(1).copy_from_slice(right);
    if gradients.is_wanted(0) {
        right.iter_mut().for_each(|value| *value = -*value);
        let columns = right.len() / size;
        let solution = Matrix::new(gradients.output, size, columns);
        multiply(gradients.of(0), Matrix::new(right, size, columns), solution.transposed());
    }
}

#[derive(Debug)]
pub(crate) struct SolveLower {
    pub transposed: bool,
}

fn substitute(inputs: Inputs<'_>, transposed: bool, right: &mut [f64]) {
    let solve = if transposed { solve_lower_transposed } else { solve_lower };
    solve(inputs.values(0), order(inputs), right);
}

impl Operation for SolveLower {
    fn is_by_columns(&self) -> bool {
        true
    }

    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        solution_shape(inputs)
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[1].size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        output.copy_from_slice(inputs.values(1));
        substitute(inputs, self.transposed, output);
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, right: &mut [f64]) {
        let size = order(inputs);
        right.copy_from_slice(gradients.adjoint);
        substitute(inputs, !self.transposed, right);
        finish_pullback(size, right, gradients);
        if self.transposed {
            transpose(gradients.of(0), size);
        }
        clear_upper(gradients.of(0), size);
    }
}

#[derive(Debug)]
pub(crate) struct Solve;

impl Operation for Solve {
    fn is_by_columns(&self) -> bool {
        true
    }

    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        solution_shape(inputs)
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[0].size() + inputs[1].size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], scratch: &mut [f64]) {
        let matrix = &mut scratch[..inputs.shape(0).size()];
        matrix.copy_from_slice(inputs.values(0));
        output.copy_from_slice(inputs.values(1));
        flujo_linalg::solve(matrix, order(inputs), output);
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, scratch: &mut [f64]) {
        let size = order(inputs);
        let (matrix, right) = scratch.split_at_mut(size * size);
        matrix.copy_from_slice(inputs.values(0));
        transpose(matrix, size);
        right.copy_from_slice(gradients.adjoint);
        flujo_linalg::solve(matrix, size, right);
        finish_pullback(size, right, gradients);
    }
}
