//! Products of a tile of a known matrix with a vector.

use fearless_simd::{Simd, f64x8, prelude::*};

use super::lanes::{Arena, blocks, first_lanes, load, store};
use crate::ir::{PANEL, Panels, Piece};
use crate::program::code::LANES;

const BLOCKS: usize = PANEL / LANES;

#[inline(always)]
fn panel(matrix: &Panels, first_row: usize) -> &[Piece] {
    &matrix.pieces[first_row / PANEL * matrix.columns..][..matrix.columns]
}

#[inline(always)]
fn block<S: Simd>(simd: S, piece: &Piece, block: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &piece.0[block * LANES..][..LANES])
}

#[inline(always)]
pub(super) fn product<S: Simd>(
    simd: S,
    matrix: &Panels,
    vector: Arena<'_>,
    output: Arena<'_>,
    first: usize,
    rows: usize,
) {
    for row in (0..rows).step_by(PANEL) {
        let mut sums = [f64x8::splat(simd, 0.0); BLOCKS];
        for (piece, weight) in panel(matrix, first + row).iter().zip(vector) {
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = block(simd, piece, at).mul_add(weight.get(), *sum);
            }
        }
        for (sum, output) in sums.into_iter().zip(blocks(output, row, PANEL)) {
            store(sum, output);
        }
    }
}

/// Each column keeps a vector of running sums after the output, and the last tile adds it up.
#[inline(always)]
pub(super) fn transposed_product<S: Simd>(
    simd: S,
    matrix: &Panels,
    values: Arena<'_>,
    output: Arena<'_>,
    first: usize,
    rows: usize,
) {
    let zero = f64x8::splat(simd, 0.0);
    let sums = blocks(output, matrix.columns.next_multiple_of(LANES), matrix.columns * LANES);
    if first == 0 {
        for sum in sums {
            store(zero, sum);
        }
    }
    for row in (0..rows).step_by(PANEL) {
        let mut weights = [zero; BLOCKS];
        for (at, (weight, values)) in weights.iter_mut().zip(blocks(values, row, PANEL)).enumerate()
        {
            *weight = load(simd, values);
            if rows - row < PANEL {
                *weight = first_lanes(simd, *weight, (rows - row).saturating_sub(at * LANES), 0.0);
            }
        }
        for (piece, running) in panel(matrix, first + row).iter().zip(sums) {
            let mut sum = load(simd, running);
            for (at, weight) in weights.into_iter().enumerate() {
                sum = block(simd, piece, at).mul_add(weight, sum);
            }
            store(sum, running);
        }
    }
    if first + rows == matrix.rows {
        for (cell, sum) in output.iter().zip(sums) {
            cell.set(load(simd, sum).reduce_sum());
        }
    }
}
