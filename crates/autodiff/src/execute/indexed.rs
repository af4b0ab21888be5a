//! Gathers and their adjoints over a tile.

use std::cell::Cell;

use fearless_simd::{Simd, f64x8, prelude::*};

use super::lanes::{Arena, blocks, store};
use super::reduce;
use crate::ir::{Index, RUN_BREAK};

/// The runs of a tile, if the index has any.
#[inline(always)]
fn runs(index: &Index, first: usize, rows: usize) -> Option<&[Vec<(u32, u32)>]> {
    index.runs.get(first / RUN_BREAK..(first + rows).div_ceil(RUN_BREAK))
}

#[inline(always)]
pub(super) fn gather<S: Simd>(
    simd: S,
    index: &Index,
    source: Arena<'_>,
    output: Arena<'_>,
    first: usize,
    rows: usize,
) {
    let Some(pieces) = runs(index, first, rows) else {
        for (cell, &position) in output.iter().zip(&index.positions[first..][..rows]) {
            cell.set(source[position as usize].get());
        }
        return;
    };
    let mut row = 0;
    for piece in pieces {
        for &(position, count) in piece {
            // What is written past the end of a run, the next run overwrites.
            let value = f64x8::splat(simd, source[position as usize].get());
            for block in blocks(output, row, count as usize) {
                store(value, block);
            }
            row += count as usize;
        }
    }
}

#[inline(always)]
pub(super) fn scatter<S: Simd>(
    simd: S,
    index: &Index,
    values: Arena<'_>,
    sums: Arena<'_>,
    first: usize,
    rows: usize,
) {
    let sums = &sums[..index.bound];
    if first == 0 {
        sums.iter().for_each(|sum| sum.set(0.0));
    }
    let add = |sum: &Cell<f64>, value: f64| sum.set(sum.get() + value);
    let Some(pieces) = runs(index, first, rows) else {
        for (value, &position) in values.iter().zip(&index.positions[first..][..rows]) {
            add(&sums[position as usize], value.get());
        }
        return;
    };
    let mut row = 0;
    for piece in pieces {
        for &(position, count) in piece {
            let count = count as usize;
            add(&sums[position as usize], reduce::sum(simd, blocks(values, row, count), count));
            row += count;
        }
    }
}
