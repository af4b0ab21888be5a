//! From a matrix to its factor.

use std::cell::RefCell;

use fearless_simd::{Simd, dispatch};
use flujo_math::simd::level;

use super::tile::{Corner, Quad, Tile, put};
use super::{LARGEST_BY_HAND, PaddedFactor};
use crate::{NotPositiveDefinite, Scratch};

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch::new(0));
}

impl<'a> PaddedFactor<'a> {
    /// Pads `memory` for a matrix, and gives each row of that to be filled, from the diagonal on.
    #[inline]
    pub fn rows_to_fill(memory: &mut [f64], order: usize) -> impl Iterator<Item = &mut [f64]> {
        let size = Self::padded(order);
        let (rows, padding) = memory[..size * size].split_at_mut(order * size);
        for (at, row) in (order..).zip(padding.chunks_exact_mut(size.max(4))) {
            row[size - 4..].fill(0.0);
            row[at] = 1.0;
        }
        rows.chunks_exact_mut(size.max(4)).enumerate().map(move |(at, row)| {
            row[size - 4..].fill(0.0);
            &mut row[at..order]
        })
    }

    /// Replaces the matrix whose [rows were filled](Self::rows_to_fill) by its factor.
    ///
    /// # Errors
    ///
    /// If it is not positive definite or not finite. `memory` then means nothing.
    pub fn decompose(memory: &'a mut [f64], order: usize) -> Result<Self, NotPositiveDefinite> {
        let size = Self::padded(order);
        let (square, reciprocals) = memory[..Self::length(order)].split_at_mut(size * size);
        if size <= LARGEST_BY_HAND {
            let (square, reciprocals) = (square.as_chunks_mut().0, reciprocals.as_chunks_mut().0);
            dispatch!(level(), simd => by_bands(simd, square, reciprocals))?;
        } else {
            // An upper triangle in rows is a lower one in columns.
            SCRATCH.with_borrow_mut(|scratch| scratch.cholesky_in_columns(square, size))?;
            for (at, row) in square.chunks_exact_mut(size).enumerate() {
                row[at / 4 * 4..at].fill(0.0);
                reciprocals[at] = row[at].recip();
            }
        }
        Ok(Self::new(memory, order))
    }
}

#[inline(always)]
fn by_bands<S: Simd>(
    simd: S,
    square: &mut [Quad],
    reciprocals: &mut [Quad],
) -> Result<(), NotPositiveDefinite> {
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
        let corner = match Corner::factor(diagonal.quads(0)) {
            Ok(corner) => corner,
            Err(row) => return Err(NotPositiveDefinite { pivot: 4 * band + row }),
        };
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
    Ok(())
}
