//! The pieces of a band that stay in registers.

use std::ops::Range;

use fearless_simd::{Simd, f64x4, prelude::*};

pub(super) type Quad = [f64; 4];

/// Four rows of `W` vectors each.
pub(super) struct Tile<S: Simd, const W: usize>([[f64x4<S>; W]; 4]);

impl<S: Simd, const W: usize> Tile<S, W> {
    /// The tile of `square` in this band that starts at vector `column`, less a weighted sum of the
    /// rows in `terms`. The weights of each come from its position among them and its values.
    #[inline(always)]
    pub(super) fn reduced(
        simd: S,
        (square, width): (&[Quad], usize),
        (band, column): (usize, usize),
        terms: Range<usize>,
        weights: impl Fn(usize, &[Quad]) -> Quad,
    ) -> Self {
        let mut tile = [[f64x4::splat(simd, 0.0); W]; 4];
        for (row, sums) in tile.iter_mut().enumerate() {
            for (sum, quad) in
                sums.iter_mut().zip(&square[(4 * band + row) * width + column..][..W])
            {
                *sum = -f64x4::load_array(simd, *quad);
            }
        }
        let mut rows = &square[terms.start * width..];
        for term in 0..terms.len() {
            let Some(row) = rows.split_off(..width) else { break };
            let (quads, weights) = (&row[column..][..W], weights(term, row));
            for (sums, weight) in tile.iter_mut().zip(weights) {
                for (sum, quad) in sums.iter_mut().zip(quads) {
                    *sum = f64x4::load_array(simd, *quad).mul_add(weight, *sum);
                }
            }
        }
        for sum in tile.as_flattened_mut() {
            *sum = -*sum;
        }
        Self(tile)
    }

    /// Multiplies by the inverse of a triangle's transpose, or else of the triangle.
    #[inline(always)]
    pub(super) fn solve<const TRANSPOSED: bool>(&mut self, corner: &Corner) {
        for step in 0..4 {
            let row = if TRANSPOSED { step } else { 3 - step };
            for at in 0..W {
                for earlier in 0..step {
                    let other = if TRANSPOSED { earlier } else { 3 - earlier };
                    let weight = -corner.rows[row.min(other)][row.max(other)];
                    self.0[row][at] = self.0[other][at].mul_add(weight, self.0[row][at]);
                }
                self.0[row][at] *= corner.reciprocals[row];
            }
        }
    }

    #[inline(always)]
    pub(super) fn quads(&self, at: usize) -> [Quad; 4] {
        let [a, b, c, d] = &self.0;
        [a[at].to_array(), b[at].to_array(), c[at].to_array(), d[at].to_array()]
    }
}

/// Writes the 4 × 4 block in this band and vector.
#[inline(always)]
pub(super) fn put(
    square: &mut [Quad],
    width: usize,
    (band, column): (usize, usize),
    block: [Quad; 4],
) {
    for (row, quad) in block.into_iter().enumerate() {
        square[(4 * band + row) * width + column] = quad;
    }
}

#[inline(always)]
pub(super) fn transposed([a, b, c, d]: [Quad; 4]) -> [Quad; 4] {
    let across = |at: usize| [a[at], b[at], c[at], d[at]];
    [across(0), across(1), across(2), across(3)]
}

/// A 4 × 4 triangle on the diagonal of a factor.
pub(super) struct Corner {
    pub rows: [Quad; 4],
    pub reciprocals: Quad,
}

impl Corner {
    /// The factor of a block, or the row at which it has none.
    ///
    /// The square roots are kept off the chain of pivots, whose latency bounds small matrices.
    #[inline(always)]
    pub(super) fn factor(mut rows: [Quad; 4]) -> Result<Self, usize> {
        let (mut reciprocals, mut is_positive) = ([0.0; 4], true);
        for row in 0..4 {
            let (pivot, inverse) = (rows[row], rows[row][row].recip());
            is_positive &= inverse > 0.0 && inverse < f64::INFINITY;
            for later in row + 1..4 {
                for column in later..4 {
                    rows[later][column] -= pivot[later] * inverse * pivot[column];
                }
            }
            reciprocals[row] = inverse.sqrt();
            for column in 0..4 {
                rows[row][column] =
                    if column < row { 0.0 } else { pivot[column] * reciprocals[row] };
            }
        }
        if is_positive {
            return Ok(Self { rows, reciprocals });
        }
        Err(reciprocals.iter().take_while(|&&root| root > 0.0 && root < f64::INFINITY).count())
    }

    /// Replaces B by the symmetric S for which U S and B agree in the upper triangle.
    #[inline(always)]
    pub(super) fn pull_back(&self, mut block: [Quad; 4]) -> [Quad; 4] {
        for row in (0..4).rev() {
            for column in (row..4).rev() {
                let mut value = block[row][column];
                for later in (row + 1..4).rev() {
                    value -= self.rows[row][later] * block[later][column];
                }
                block[row][column] = value * self.reciprocals[row];
                block[column][row] = block[row][column];
            }
        }
        block
    }
}
