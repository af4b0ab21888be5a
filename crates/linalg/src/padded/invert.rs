//! The inverse of a matrix and the derivative of its factor, both by Takahashi's recurrence.

use std::ops::Range;

use faer::Par;
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use fearless_simd::{Simd, dispatch, f64x4, prelude::*};
use flujo_math::simd::level;

use super::tile::{Quad, Tile, put, transposed};
use super::{LARGEST_BY_HAND, PaddedFactor};
use crate::matrix::strided_mut;
use crate::{Matrix, subtract_product};

/// The rows that one matrix product handles in a large matrix.
const PANEL: usize = 96;

impl PaddedFactor<'_> {
    /// The length of the output of [`Self::invert`] and [`Self::pull_back`]: a padded square, and
    /// one band of working memory.
    #[inline]
    pub fn inverse_length(order: usize) -> usize {
        Self::padded(order) * (Self::padded(order) + 4)
    }

    /// Writes A⁻¹ as a padded square, in 2n³/3 operations.
    pub fn invert(self, output: &mut [f64]) {
        let size = 4 * self.width();
        for (at, &reciprocal) in self.reciprocals.as_flattened().iter().enumerate() {
            let row = &mut output[at * size..][..size];
            row[at / 4 * 4..].fill(0.0);
            row[at] = reciprocal;
        }
        self.solve_symmetric(output);
    }

    /// Writes the symmetric S for which U S and a bᵀ + c · diag(U)⁻¹ agree in the upper triangle.
    ///
    /// If the second is the derivative of something in U, then S / 2 is its derivative in A. The
    /// output and the cost are those of [`Self::invert`].
    pub fn pull_back(self, (a, b, c): (&[f64], &[f64], f64), output: &mut [f64]) {
        let size = 4 * self.width();
        dispatch!(level(), simd => {
            let (b, reciprocals) = (b[..size].as_chunks::<4>().0, self.reciprocals.as_flattened());
            let lanes = f64x4::load_array(simd, [0.0, 1.0, 2.0, 3.0]);
            let square = output.as_chunks_mut::<4>().0;
            for at in 0..size {
                let row = &mut square[at * b.len()..][at / 4..b.len()];
                let on_diagonal = lanes.simd_eq((at % 4) as u8 as f64);
                let zero = f64x4::splat(simd, 0.0);
                let mut extra = on_diagonal.select(f64x4::splat(simd, c * reciprocals[at]), zero);
                for (quad, b) in row.iter_mut().zip(&b[at / 4..]) {
                    *quad = f64x4::load_array(simd, *b).mul_add(a[at], extra).to_array();
                    extra = zero;
                }
            }
        });
        self.solve_symmetric(output);
    }

    /// Replaces B by the symmetric S for which U S and B agree in the upper triangle.
    fn solve_symmetric(self, output: &mut [f64]) {
        let size = 4 * self.width();
        let output = &mut output[..Self::inverse_length(size)];
        let panel = if size <= LARGEST_BY_HAND { size } else { PANEL };
        let mut end = size;
        while end > 0 {
            let start = end.saturating_sub(panel);
            if end < size {
                self.solve_beside(start..end, &mut output[..size * size]);
            }
            let square = output.as_chunks_mut().0;
            dispatch!(level(), simd => self.solve_bands(simd, start / 4..end / 4, square));
            end = start;
        }
    }

    /// Finishes the rows J to the right of their diagonal block, given the later rows T, and takes
    /// their share out of that block: S(J, T) = U(J, J)⁻¹ (B(J, T) − U(J, T) S(T, T)).
    fn solve_beside(self, rows: Range<usize>, output: &mut [f64]) {
        let (size, upper, Range { start, end }) =
            (4 * self.width(), self.square.as_flattened(), rows);
        let (height, rest) = (end - start, size - end);
        let (ours, later) = output[start * size..].split_at_mut(height * size);
        let beside = Matrix::strided(&upper[start * size + end..], height, rest, size);
        subtract_product(
            &mut ours[end..],
            size,
            beside,
            Matrix::strided(&later[end..], rest, rest, size),
        );
        let corner = Matrix::strided(&upper[start * size + start..], height, height, size);
        let right = strided_mut(&mut ours[end..], height, rest, size);
        solve_upper_triangular_in_place(corner.0, right, Par::Seq);
        for (column, row) in later.chunks_exact_mut(size).enumerate() {
            for (at, value) in row[start..end].iter_mut().enumerate() {
                *value = ours[at * size + end + column];
            }
        }
        let below = Matrix::strided(&later[start..], rest, height, size);
        subtract_product(&mut ours[start..], size, beside, below);
    }

    /// The same recurrence within one diagonal block, band by band.
    #[inline(always)]
    fn solve_bands<S: Simd>(self, simd: S, bands: Range<usize>, square: &mut [Quad]) {
        #[inline(always)]
        fn put_both(
            square: &mut [Quad],
            width: usize,
            (band, column): (usize, usize),
            block: [Quad; 4],
        ) {
            put(square, width, (band, column), block);
            put(square, width, (column, band), transposed(block));
        }

        let width = self.width();
        let (square, room) = square.split_at_mut(4 * width * width);
        for band in bands.clone().rev() {
            let (corner, terms) = (self.corner(band), 4 * band + 4..4 * bands.end);
            let ([a, b, c, d], packed) = (self.rows(band, band + 1), &mut room[..terms.len()]);
            for (at, block) in packed.as_chunks_mut().0.iter_mut().enumerate() {
                *block = transposed([a[at], b[at], c[at], d[at]]);
            }
            let weights = |term: usize, _: &[Quad]| packed[term];
            let mut column = band + 1;
            while column + 2 <= bands.end {
                let place = (band, column);
                let mut tile =
                    Tile::<S, 2>::reduced(simd, (square, width), place, terms.clone(), weights);
                tile.solve::<false>(&corner);
                put_both(square, width, place, tile.quads(0));
                put_both(square, width, (band, column + 1), tile.quads(1));
                column += 2;
            }
            if column < bands.end {
                let place = (band, column);
                let mut tile =
                    Tile::<S, 1>::reduced(simd, (square, width), place, terms.clone(), weights);
                tile.solve::<false>(&corner);
                put_both(square, width, place, tile.quads(0));
            }
            let diagonal =
                Tile::<S, 1>::reduced(simd, (square, width), (band, band), terms, weights);
            put(square, width, (band, band), corner.pull_back(diagonal.quads(0)));
        }
    }
}
