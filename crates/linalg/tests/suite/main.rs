//! Every function against nalgebra, at sizes on both sides of faer's blocks.

use flujo_linalg::{
    Matrix, NoConvergence, PaddedFactor, Scratch, cholesky, multiply, solve_lower,
    solve_lower_transposed, symmetric_eigen, thin_qr,
};
use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SIZES: [usize; 10] = [0, 1, 2, 3, 8, 9, 17, 33, 70, 150];

/// Elements in (−1, 1) from the Lehmer generator.
fn random(rows: usize, columns: usize, seed: u64) -> DMatrix<f64> {
    let mut state = seed + 12345;
    DMatrix::from_fn(rows, columns, |_, _| {
        state = state * 48271 % 2_147_483_647;
        state as f64 / 1_073_741_824.0 - 1.0
    })
}

fn positive_definite(size: usize) -> DMatrix<f64> {
    let root = random(size, size, 1);
    &root * root.transpose() + DMatrix::identity(size, size)
}

fn rows_of(matrix: &DMatrix<f64>) -> Vec<f64> {
    matrix.transpose().as_slice().to_vec()
}

/// The lower triangle, with NaN in the part that must not be read.
fn lower_only(matrix: &DMatrix<f64>) -> Vec<f64> {
    let mut matrix = matrix.clone();
    matrix.fill_upper_triangle(f64::NAN, 1);
    rows_of(&matrix)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &DMatrix<f64>) {
    let found = DMatrix::from_row_slice(expected.nrows(), expected.ncols(), found);
    assert!((&found - expected).norm() <= 1e-12 * expected.norm(), "{found} is not {expected}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn products_agree_for_every_transposition(
        [rows, inner, columns] in [0..8_usize, 0..8, 0..8].prop_map(|picks| picks.map(|i| SIZES[i])),
        flip_left: bool,
        flip_right: bool,
    ) {
        fn view(matrix: &DMatrix<f64>, by_rows: &[f64], flip: bool, then: impl FnOnce(Matrix<'_>)) {
            let (rows, columns) = matrix.shape();
            then(match flip {
                true => Matrix::new(matrix.as_slice(), columns, rows).transposed(),
                false => Matrix::new(by_rows, rows, columns),
            });
        }
        let (a, b) = (random(rows, inner, 1), random(inner, columns, 2));
        let mut product = vec![f64::NAN; rows * columns];
        view(&a, &rows_of(&a), flip_left, |left| {
            view(&b, &rows_of(&b), flip_right, |right| multiply(&mut product, left, right));
        });
        assert_close(&product, &(a * b));
    }
}

#[test]
fn cholesky_factors_agree() {
    for size in SIZES {
        let matrix = positive_definite(size);
        let mut factor = lower_only(&matrix);
        cholesky(&mut factor, size, &mut Scratch::new(0)).unwrap();
        assert_close(&factor, &matrix.cholesky().unwrap().l());
    }
}

#[test]
fn cholesky_names_the_bad_pivot() {
    for size in SIZES[1..].iter().chain(&[241]) {
        for pivot in [0, size / 2, size - 1] {
            for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
                let mut matrix = positive_definite(*size);
                matrix[(pivot, pivot)] = bad;
                let result = cholesky(&mut rows_of(&matrix), *size, &mut Scratch::new(*size));
                assert_eq!(result.map_err(|error| error.pivot), Err(pivot), "{size}, {bad}");
                assert_eq!(padded_factor(&matrix).err(), Some(pivot), "{size}, {bad}");
            }
        }
    }
}

/// The memory starts as NaN, so that reading what was never written shows.
fn padded_factor(matrix: &DMatrix<f64>) -> Result<Vec<f64>, usize> {
    let size = matrix.nrows();
    let mut memory = vec![f64::NAN; PaddedFactor::length(size)];
    for (at, row) in PaddedFactor::rows_to_fill(&mut memory, size).enumerate() {
        row.copy_from_slice(&matrix.as_slice()[at * size..][at..size]);
    }
    PaddedFactor::decompose(&mut memory, size).map_err(|error| error.pivot)?;
    Ok(memory)
}

#[test]
fn a_padded_factor_multiplies_solves_and_inverts() {
    for size in SIZES.into_iter().chain([241, 290]) {
        let (matrix, padded) = (positive_definite(size), PaddedFactor::padded(size));
        let (memory, exact) = (padded_factor(&matrix).unwrap(), matrix.cholesky().unwrap());
        let (factor, lower, v) = (PaddedFactor::new(&memory, size), exact.l(), random(size, 1, 2));
        let check = |apply: &dyn Fn(&mut [f64]), expected| {
            let mut vector = rows_of(&v);
            vector.resize(padded, 0.0);
            apply(&mut vector);
            assert_close(&vector[..size], &expected);
        };
        check(&|v| factor.colour(v), &lower * &v);
        check(&|v| factor.colour_transposed(v), lower.tr_mul(&v));
        check(&|v| factor.whiten(v), lower.solve_lower_triangular(&v).unwrap());
        check(&|v| factor.whiten_transposed(v), lower.tr_solve_lower_triangular(&v).unwrap());
        let ln_determinant = lower.diagonal().map(f64::ln).sum();
        assert!(
            (factor.ln_reciprocal_determinant() + ln_determinant).abs() <= 1e-12 * ln_determinant
        );

        let (right, mut white) = (random(size, 5, 3), rows_of(&random(size, 5, 3)));
        factor.whiten_columns(&mut white);
        assert_close(&white, &lower.solve_lower_triangular(&right).unwrap());

        let mut inverse = vec![f64::NAN; PaddedFactor::inverse_length(size)];
        factor.invert(&mut inverse);
        let inverse = DMatrix::from_fn(size, size, |row, column| inverse[row * padded + column]);
        assert_close(&rows_of(&inverse), &exact.inverse());
    }
}

#[test]
fn triangular_solves_agree() {
    for size in SIZES {
        let lower = positive_definite(size).cholesky().unwrap().l();
        for columns in [0, 1, 5, size] {
            let right = random(size, columns, 3);
            let (mut plain, mut transposed) = (rows_of(&right), rows_of(&right));
            solve_lower(&lower_only(&lower), size, &mut plain);
            solve_lower_transposed(&lower_only(&lower), size, &mut transposed);
            assert_close(&plain, &lower.solve_lower_triangular(&right).unwrap());
            assert_close(&transposed, &lower.tr_solve_lower_triangular(&right).unwrap());
        }
    }
}

#[test]
fn eigenvalues_agree_and_the_vectors_rebuild_the_matrix() {
    assert!(symmetric_eigen(&[], 0).unwrap().values.is_empty());
    for &size in &SIZES[1..] {
        let matrix = random(size, size, 4) + random(size, size, 4).transpose();
        let eigen = symmetric_eigen(&lower_only(&matrix), size).unwrap();
        let mut expected = matrix.symmetric_eigenvalues().as_slice().to_vec();
        expected.sort_by(f64::total_cmp);
        assert_close(&eigen.values, &DMatrix::from_vec(size, 1, expected));
        let vectors = DMatrix::from_row_slice(size, size, &eigen.vectors);
        let values = DMatrix::from_diagonal(&eigen.values.into());
        assert_close(&rows_of(&(vectors.transpose() * values * vectors)), &matrix);
    }
    assert_eq!(symmetric_eigen(&[1.0, 0.0, f64::NAN, 1.0], 2), Err(NoConvergence));
}

#[test]
fn qr_rebuilds_tall_wide_and_deficient_matrices() {
    for (rows, columns) in [(0, 0), (0, 2), (2, 0), (1, 1), (9, 3), (3, 9), (150, 70)] {
        let deficient = random(rows, 1, 5) * random(1, columns, 6);
        for matrix in [random(rows, columns, 5), deficient, DMatrix::zeros(rows, columns)] {
            let inner = rows.min(columns);
            let qr = thin_qr(Matrix::new(&rows_of(&matrix), rows, columns));
            let q = DMatrix::from_row_slice(rows, inner, &qr.q);
            let r = DMatrix::from_row_slice(inner, columns, &qr.r);
            assert_eq!(r, r.upper_triangle());
            assert_close(&rows_of(&(q.transpose() * &q)), &DMatrix::identity(inner, inner));
            assert_close(&rows_of(&(q * r)), &matrix);
        }
    }
}

#[test]
fn the_hot_functions_allocate_nothing_once_the_thread_is_warm() {
    for size in SIZES.into_iter().chain([300]) {
        let matrix = rows_of(&positive_definite(size));
        let (mut factor, mut product) = (matrix.clone(), matrix.clone());
        let mut scratch = Scratch::new(size);
        let mut work = || {
            let view = Matrix::new(&matrix, size, size);
            multiply(&mut product, view, view.transposed());
            multiply(&mut product, view.transposed(), view);
            factor.copy_from_slice(&matrix);
            cholesky(&mut factor, size, &mut scratch).unwrap();
            solve_lower(&factor, size, &mut product);
            solve_lower_transposed(&factor, size, &mut product);
        };
        work();
        assert_eq!(allocation_counter::measure(work).count_total, 0, "size {size}");
    }
}
