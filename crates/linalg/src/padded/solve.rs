//! Products and solves with a factor.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{MatRef, Par};
use fearless_simd::{Simd, dispatch, f64x4, prelude::*};
use flujo_math::simd::level;

use super::PaddedFactor;
use super::tile::Quad;
use crate::triangular::with_rows;

impl PaddedFactor<'_> {
    /// Replaces v by Uᵀ v.
    pub fn colour(self, vector: &mut [f64]) {
        let vector = &mut vector.as_chunks_mut().0[..self.width()];
        dispatch!(level(), simd => {
            for band in (0..self.width()).rev() {
                let weights = std::mem::take(&mut vector[band]);
                self.add_rows(simd, band, band, weights, vector);
            }
        });
    }

    /// Replaces v by U v.
    pub fn colour_transposed(self, vector: &mut [f64]) {
        let vector = &mut vector.as_chunks_mut().0[..self.width()];
        dispatch!(level(), simd => {
            for band in 0..self.width() {
                vector[band] = self.dot_rows(simd, band, band, vector);
            }
        });
    }

    /// Replaces v by U⁻ᵀ v.
    pub fn whiten(self, vector: &mut [f64]) {
        let vector = &mut vector.as_chunks_mut().0[..self.width()];
        dispatch!(level(), simd => {
            for band in 0..self.width() {
                let (corner, mut values) = (self.corner(band), vector[band]);
                for row in 0..4 {
                    values[row] *= corner.reciprocals[row];
                    for later in row + 1..4 {
                        values[later] -= corner.rows[row][later] * values[row];
                    }
                }
                vector[band] = values;
                self.add_rows(simd, band, band + 1, values.map(|value| -value), vector);
            }
        });
    }

    /// Replaces v by U⁻¹ v.
    pub fn whiten_transposed(self, vector: &mut [f64]) {
        let vector = &mut vector.as_chunks_mut().0[..self.width()];
        dispatch!(level(), simd => {
            for band in (0..self.width()).rev() {
                let (corner, mut sums) = (self.corner(band), self.dot_rows(simd, band, band + 1, vector));
                let mut values = vector[band];
                for row in (0..4).rev() {
                    values[row] = (values[row] - sums[row]) * corner.reciprocals[row];
                    for (sum, earlier) in sums[..row].iter_mut().zip(&corner.rows) {
                        *sum += earlier[row] * values[row];
                    }
                }
                vector[band] = values;
            }
        });
    }

    /// Replaces B by U⁻ᵀ B. B has any number of columns, and its rows are not padded.
    pub fn whiten_columns(self, right: &mut [f64]) {
        let (square, order) = (self.square.as_flattened(), self.order);
        let lower =
            MatRef::from_column_major_slice_with_stride(square, order, order, 4 * self.width());
        solve_lower_triangular_in_place(lower, with_rows(right, order), Par::Seq);
    }

    #[inline(always)]
    fn add_rows<S: Simd>(
        self,
        simd: S,
        band: usize,
        first: usize,
        weights: Quad,
        vector: &mut [Quad],
    ) {
        let rows = self.rows(band, first);
        for (at, quad) in vector[first..self.width()].iter_mut().enumerate() {
            let mut sum = f64x4::load_array(simd, *quad);
            for (row, weight) in rows.into_iter().zip(weights) {
                sum = f64x4::load_array(simd, row[at]).mul_add(weight, sum);
            }
            *quad = sum.to_array();
        }
    }

    #[inline(always)]
    fn dot_rows<S: Simd>(self, simd: S, band: usize, first: usize, vector: &[Quad]) -> Quad {
        let (rows, mut sums) = (self.rows(band, first), [f64x4::splat(simd, 0.0); 4]);
        for (at, quad) in vector[first..self.width()].iter().enumerate() {
            for (sum, row) in sums.iter_mut().zip(rows) {
                *sum =
                    f64x4::load_array(simd, row[at]).mul_add(f64x4::load_array(simd, *quad), *sum);
            }
        }
        let [a, b, c, d] = sums;
        [a.reduce_sum(), b.reduce_sum(), c.reduce_sum(), d.reduce_sum()]
    }
}
