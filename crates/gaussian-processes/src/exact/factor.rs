//! The Cholesky factor K = Uᵀ U of a packed covariance, and what is done with it.
//!
//! A packed matrix lists its upper triangle row by row. A factor is a row-major square, padded by
//! the identity to a multiple of four, followed by the reciprocals of its diagonal. Work goes by
//! bands of four rows, whose 4 × 8 tiles stay in registers.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{Simd, dispatch, f64x4, prelude::*};
use flujo_linalg::{Matrix, Scratch, cholesky_upper, solve_upper, subtract_product};
use flujo_math::simd::level;

/// Above this order, faer's blocking for the cache wins.
const LARGEST_BY_HAND: usize = 240;

/// The rows that one matrix product handles in a large pullback.
const PANEL: usize = 96;

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch::new(0));
}

type Quad = [f64; 4];

/// The order of the padded square, which is also the length of the vectors that go with it.
pub(super) fn padded(order: usize) -> usize {
    order.next_multiple_of(4)
}

pub(super) fn packed_length(order: usize) -> usize {
    order * (order + 1) / 2
}

pub(super) fn factor_length(order: usize) -> usize {
    padded(order) * (padded(order) + 1)
}

/// The room that [`Factor::pull_back`] needs: its square, and one band.
pub(super) fn pull_back_length(order: usize) -> usize {
    padded(order) * (padded(order) + 4)
}

/// Where each row lies in a packed matrix. It starts at the diagonal.
pub(super) fn packed_rows(order: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..order).scan(0, move |end, row| {
        *end += order - row;
        Some(*end - (order - row)..*end)
    })
}

/// Factors a packed matrix with `extra(row)` added to its diagonal, if that is positive definite.
pub(super) fn factor(
    packed: &[f64],
    order: usize,
    extra: impl Fn(usize) -> f64,
    output: &mut [f64],
) -> bool {
    let size = padded(order);
    let (square, reciprocals) = output[..factor_length(order)].split_at_mut(size * size);
    let mut rows = packed_rows(order);
    for (at, row) in square.chunks_exact_mut(size).enumerate() {
        row[size - 4..].fill(0.0);
        match rows.next() {
            Some(range) => {
                row[at..order].copy_from_slice(&packed[range.clone()]);
                row[at] = packed[range.start] + extra(at);
            }
            None => row[at] = 1.0,
        }
    }
    if size <= LARGEST_BY_HAND {
        let (square, reciprocals) = (square.as_chunks_mut().0, reciprocals.as_chunks_mut().0);
        return dispatch!(level(), simd => factor_by_bands(simd, square, reciprocals));
    }
    let outcome = SCRATCH.with_borrow_mut(|scratch| cholesky_upper(square, size, size, scratch));
    for (at, row) in square.chunks_exact_mut(size).enumerate() {
        row[at / 4 * 4..at].fill(0.0);
        reciprocals[at] = row[at].recip();
    }
    outcome.is_ok()
}

/// Four rows of `W` vectors each.
struct Tile<S: Simd, const W: usize>([[f64x4<S>; W]; 4]);

impl<S: Simd, const W: usize> Tile<S, W> {
    /// The tile of `square` in this band that starts at vector `column`, less a weighted sum of the
    /// rows in `terms`. The weights of each come from its position among them and its values.
    #[inline(always)]
    fn reduced(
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
    fn solve<const TRANSPOSED: bool>(&mut self, corner: &Corner) {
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
    fn quads(&self, at: usize) -> [Quad; 4] {
        let [a, b, c, d] = &self.0;
        [a[at].to_array(), b[at].to_array(), c[at].to_array(), d[at].to_array()]
    }
}

/// Writes the 4 × 4 block in this band and vector.
#[inline(always)]
fn put(square: &mut [Quad], width: usize, (band, column): (usize, usize), block: [Quad; 4]) {
    for (row, quad) in block.into_iter().enumerate() {
        square[(4 * band + row) * width + column] = quad;
    }
}

#[inline(always)]
fn transposed([a, b, c, d]: [Quad; 4]) -> [Quad; 4] {
    let across = |at: usize| [a[at], b[at], c[at], d[at]];
    [across(0), across(1), across(2), across(3)]
}

/// A 4 × 4 triangle on the diagonal of a factor.
struct Corner {
    rows: [Quad; 4],
    reciprocals: Quad,
}

impl Corner {
    /// The square roots are kept off the chain of pivots, whose latency bounds small matrices.
    #[inline(always)]
    fn factor(mut rows: [Quad; 4]) -> Option<Self> {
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
        is_positive.then_some(Self { rows, reciprocals })
    }

    /// Replaces B by the symmetric S for which U S and B agree in the upper triangle.
    #[inline(always)]
    fn pull_back(&self, mut block: [Quad; 4]) -> [Quad; 4] {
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

#[inline(always)]
fn factor_by_bands<S: Simd>(simd: S, square: &mut [Quad], reciprocals: &mut [Quad]) -> bool {
    #[inline(always)]
    fn reduced<S: Simd, const W: usize>(
        simd: S,
        square: &[Quad],
        width: usize,
        (band, column): (usize, usize),
    ) -> Tile<S, W> {
        let weights = |_, row: &[Quad]| row[band];
        Tile::reduced(simd, (square, width), (band, column), 0..4 * band, weights)
    }

    let width = reciprocals.len();
    for (band, reciprocals) in reciprocals.iter_mut().enumerate() {
        let diagonal = reduced::<S, 1>(simd, square, width, (band, band));
        let Some(corner) = Corner::factor(diagonal.quads(0)) else { return false };
        put(square, width, (band, band), corner.rows);
        *reciprocals = corner.reciprocals;
        let mut column = band + 1;
        while column + 2 <= width {
            let mut tile = reduced::<S, 2>(simd, square, width, (band, column));
            tile.solve::<true>(&corner);
            put(square, width, (band, column), tile.quads(0));
            put(square, width, (band, column + 1), tile.quads(1));
            column += 2;
        }
        if column < width {
            let mut tile = reduced::<S, 1>(simd, square, width, (band, column));
            tile.solve::<true>(&corner);
            put(square, width, (band, column), tile.quads(0));
        }
    }
    true
}

/// A factor that [`factor`] has written. Its vectors are [`padded`], with zeros.
#[derive(Clone, Copy)]
pub(super) struct Factor<'a> {
    square: &'a [Quad],
    reciprocals: &'a [Quad],
}

impl<'a> Factor<'a> {
    pub(super) fn new(values: &'a [f64], order: usize) -> Self {
        let (square, reciprocals) = values[..factor_length(order)].split_at(padded(order).pow(2));
        Self { square: square.as_chunks().0, reciprocals: reciprocals.as_chunks().0 }
    }

    /// ln det U⁻¹, with as few logarithms as the range of a float allows.
    pub(super) fn ln_reciprocal_determinant(self) -> f64 {
        let (mut sum, mut product) = (0.0, 1.0);
        for reciprocal in self.reciprocals.as_flattened() {
            product *= reciprocal;
            if !(1e-100..1e100).contains(&product) {
                (sum, product) = (sum + f64::ln(product), 1.0);
            }
        }
        sum + f64::ln(product)
    }

    /// Replaces v by Uᵀ v.
    pub(super) fn colour(self, vector: &mut [f64]) {
        let vector = &mut vector.as_chunks_mut().0[..self.width()];
        dispatch!(level(), simd => {
            for band in (0..self.width()).rev() {
                let weights = std::mem::take(&mut vector[band]);
                self.add_rows(simd, band, band, weights, vector);
            }
        });
    }

    /// Replaces v by U v.
    pub(super) fn colour_transposed(self, vector: &mut [f64]) {
        let vector = &mut vector.as_chunks_mut().0[..self.width()];
        dispatch!(level(), simd => {
            for band in 0..self.width() {
                vector[band] = self.dot_rows(simd, band, band, vector);
            }
        });
    }

    /// Replaces v by U⁻ᵀ v.
    pub(super) fn whiten(self, vector: &mut [f64]) {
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
    pub(super) fn whiten_transposed(self, vector: &mut [f64]) {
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

    /// Writes the symmetric S for which U S and a bᵀ + c · diag(U)⁻¹ agree in the upper triangle.
    ///
    /// If the second is the derivative of something in U, then S / 2 is its derivative in K. With
    /// a = 0 and c = 1, S is K⁻¹. Either costs 2n³/3 operations.
    pub(super) fn pull_back(self, (a, b, c): (&[f64], &[f64], f64), output: &mut [f64]) {
        let size = 4 * self.width();
        let output = &mut output[..pull_back_length(size)];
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
        let panel = if size <= LARGEST_BY_HAND { size } else { PANEL };
        let mut end = size;
        while end > 0 {
            let start = end.saturating_sub(panel);
            if end < size {
                self.pull_back_beside(start..end, &mut output[..size * size]);
            }
            let square = output.as_chunks_mut().0;
            dispatch!(level(), simd => self.pull_back_bands(simd, start / 4..end / 4, square));
            end = start;
        }
    }

    /// Finishes the rows J to the right of their diagonal block, given the later rows T, and takes
    /// their share out of that block: S(J, T) = U(J, J)⁻¹ (B(J, T) − U(J, T) S(T, T)).
    fn pull_back_beside(self, rows: Range<usize>, output: &mut [f64]) {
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
        solve_upper(corner, &mut ours[end..], rest, size);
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
    fn pull_back_bands<S: Simd>(self, simd: S, bands: Range<usize>, square: &mut [Quad]) {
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

    #[inline(always)]
    fn width(self) -> usize {
        self.reciprocals.len()
    }

    /// The rows of a band, from vector `first` on.
    #[inline(always)]
    fn rows(self, band: usize, first: usize) -> [&'a [Quad]; 4] {
        let row = |at: usize| {
            &self.square[(4 * band + at) * self.width() + first..][..self.width() - first]
        };
        [row(0), row(1), row(2), row(3)]
    }

    #[inline(always)]
    fn corner(self, band: usize) -> Corner {
        let [a, b, c, d] = self.rows(band, band);
        Corner { rows: [a[0], b[0], c[0], d[0]], reciprocals: self.reciprocals[band] }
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
