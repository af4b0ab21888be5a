//! Products of a tile of a known matrix with a vector.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};

use super::lanes::{Arena, Block, blocks, first_lanes, load, store};
use super::{in_place, reduce};
use crate::ir::{KnownMatrix, PANEL, Piece, Storage};
use crate::program::code::LANES;

const BLOCKS: usize = PANEL / LANES;

#[inline(always)]
fn block<S: Simd>(simd: S, piece: &Piece, block: usize) -> f64x8<S> {
    f64x8::from_slice(simd, &piece.0[block * LANES..][..LANES])
}

#[inline(always)]
pub(super) fn product<S: Simd>(
    simd: S,
    matrix: &KnownMatrix,
    vector: Arena<'_>,
    output: Arena<'_>,
    rows: Range<usize>,
) {
    let Storage::Panels(pieces) = &matrix.storage else {
        return in_place::product(simd.level(), matrix, vector, output, rows);
    };
    for row in (0..rows.len()).step_by(PANEL) {
        let mut sums = [f64x8::splat(simd, 0.0); BLOCKS];
        let panel = &pieces[(rows.start + row) / PANEL * matrix.columns..][..matrix.columns];
        for (piece, weight) in panel.iter().zip(vector) {
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = block(simd, piece, at).mul_add(weight.get(), *sum);
            }
        }
        for (sum, output) in sums.into_iter().zip(blocks(output, row, PANEL)) {
            store(sum, output);
        }
    }
}

/// A tile adds to the output, or to the vector of running sums that each column keeps after it. The
/// last tile adds those up.
#[inline(always)]
pub(super) fn transposed_product<S: Simd>(
    simd: S,
    matrix: &KnownMatrix,
    values: Arena<'_>,
    output: Arena<'_>,
    rows: Range<usize>,
    is_last: bool,
) {
    let (start, count) = (matrix.columns.next_multiple_of(LANES), rows.len());
    let sums = blocks(output, start, matrix.columns * LANES);
    if rows.start == 0 {
        for sum in blocks(output, 0, start + matrix.columns * LANES) {
            store(f64x8::splat(simd, 0.0), sum);
        }
    }
    match &matrix.storage {
        _ if !reduce::sum(simd, blocks(values, 0, count), count).is_finite() => {
            add_guarded(matrix, values, output, rows);
        }
        Storage::Panels(pieces) => {
            add_panels(simd, &pieces[rows.start / PANEL * matrix.columns..], values, sums, count);
        }
        _ => in_place::transposed_product(simd.level(), matrix, values, output, sums, rows),
    }
    if is_last {
        for (cell, sum) in output.iter().zip(sums) {
            cell.set(cell.get() + load(simd, sum).reduce_sum());
        }
    }
}

#[inline(always)]
fn add_panels<S: Simd>(simd: S, pieces: &[Piece], values: Arena<'_>, sums: &[Block], rows: usize) {
    for row in (0..rows).step_by(PANEL) {
        let mut weights = [f64x8::splat(simd, 0.0); BLOCKS];
        for (at, (weight, values)) in weights.iter_mut().zip(blocks(values, row, PANEL)).enumerate()
        {
            *weight = load(simd, values);
            if rows - row < PANEL {
                *weight = first_lanes(simd, *weight, (rows - row).saturating_sub(at * LANES), 0.0);
            }
        }
        for (piece, running) in pieces[row / PANEL * sums.len()..].iter().zip(sums) {
            let mut sum = load(simd, running);
            for (at, weight) in weights.into_iter().enumerate() {
                sum = block(simd, piece, at).mul_add(weight, sum);
            }
            store(sum, running);
        }
    }
}

/// For values that are not all finite: a zero of the matrix gives zero even against those.
#[cold]
fn add_guarded(matrix: &KnownMatrix, values: Arena<'_>, output: Arena<'_>, rows: Range<usize>) {
    for (column, sum) in output[..matrix.columns].iter().enumerate() {
        let elements = rows.clone().map(|row| matrix.get(row, column));
        sum.set(sum.get() + reduce::guarded_dot(elements, values.iter().map(Cell::get)));
    }
}
