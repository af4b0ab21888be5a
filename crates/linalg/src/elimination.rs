//! General square systems, by Gaussian elimination with partial pivoting.

/// Replaces B in `right` by A⁻¹ B, and leaves rubbish in `matrix`. B has `size` rows and any number
/// of columns. A singular A gives NaN.
///
/// ```
/// let mut right = [4.0, 3.0];
/// flujo_linalg::solve(&mut [0.0, 2.0, 1.0, 1.0], 2, &mut right);
/// assert_eq!(right, [1.0, 2.0]);
/// ```
///
/// # Panics
///
/// Unless `matrix` has `size`² elements and `right` a multiple of `size`.
pub fn solve(matrix: &mut [f64], size: usize, right: &mut [f64]) {
    assert_eq!(matrix.len(), size * size, "the matrix must be square");
    let width = right.len().checked_div(size).unwrap_or(0);
    assert_eq!(right.len(), size * width, "the right side must have as many rows");
    for step in 0..size {
        let magnitude = |row: &usize| matrix[row * size + step].abs();
        let pivot =
            (step..size).max_by(|a, b| magnitude(a).total_cmp(&magnitude(b))).unwrap_or(step);
        if matrix[pivot * size + step] == 0.0 {
            return right.fill(f64::NAN);
        }
        (0..size).for_each(|at| matrix.swap(step * size + at, pivot * size + at));
        (0..width).for_each(|at| right.swap(step * width + at, pivot * width + at));
        for row in step + 1..size {
            let factor = matrix[row * size + step] / matrix[step * size + step];
            subtract_row(matrix, size, row, step, factor);
            subtract_row(right, width, row, step, factor);
        }
    }
    for step in (0..size).rev() {
        right[step * width..][..width].iter_mut().for_each(|x| *x /= matrix[step * size + step]);
        (0..step).for_each(|row| subtract_row(right, width, row, step, matrix[row * size + step]));
    }
}

fn subtract_row(matrix: &mut [f64], width: usize, row: usize, other: usize, factor: f64) {
    let rows = [row, other].map(|row| row * width..(row + 1) * width);
    let [row, other] = matrix.get_disjoint_mut(rows).expect("the two rows differ");
    row.iter_mut().zip(other).for_each(|(x, y)| *x -= factor * *y);
}
