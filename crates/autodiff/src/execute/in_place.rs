//! Products with a tile of a large matrix that is read where the user keeps it.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*};
use ndarray::ArcArray1;

use super::lanes::{Arena, Block, blocks, first_lanes, load, store};
use crate::ir::{KnownMatrix, Storage};
use crate::program::code::LANES;

/// This many rows, or columns, are taken together to hide the latency of an addition.
const TOGETHER: usize = 4;

#[inline(never)]
pub(super) fn product(
    level: Level,
    matrix: &KnownMatrix,
    vector: Arena<'_>,
    output: Arena<'_>,
    rows: Range<usize>,
) {
    let (width, output) = (matrix.columns, blocks(output, 0, rows.len()));
    dispatch!(level, simd => match &matrix.storage {
        Storage::Rows(values) => {
            dot_rows(simd, tail(values, rows.start * width), width, vector, output.as_flattened());
        }
        Storage::Columns(columns) => {
            output.as_flattened().iter().for_each(|cell| cell.set(0.0));
            let (groups, rest) = columns.as_chunks::<TOGETHER>();
            for (group, weights) in groups.iter().zip(vector.chunks(TOGETHER)) {
                add_columns(simd, group.each_ref().map(|it| tail(it, rows.start)), weights, output);
            }
            for (column, weight) in rest.iter().zip(vector[width - rest.len()..].chunks(1)) {
                add_columns(simd, [tail(column, rows.start)], weight, output);
            }
        }
        Storage::Panels(_) => unreachable!("panels have kernels of their own"),
    });
}

/// Adds to `output`, or to the running `sums` of each column.
#[inline(never)]
pub(super) fn transposed_product(
    level: Level,
    matrix: &KnownMatrix,
    values: Arena<'_>,
    output: Arena<'_>,
    sums: &[Block],
    rows: Range<usize>,
) {
    let (width, first, count) = (matrix.columns, rows.start, rows.len());
    dispatch!(level, simd => match &matrix.storage {
        Storage::Rows(elements) => {
            let output = blocks(output, 0, width);
            add_rows(simd, tail(elements, first * width), width, &values[..count], output);
        }
        Storage::Columns(columns) => {
            let (groups, rest) = columns.as_chunks::<TOGETHER>();
            for (group, sums) in groups.iter().zip(sums.chunks(TOGETHER)) {
                dot_columns(simd, group.each_ref().map(|it| tail(it, first)), values, count, sums);
            }
            for (column, sum) in rest.iter().zip(sums[width - rest.len()..].chunks(1)) {
                dot_columns(simd, [tail(column, first)], values, count, sum);
            }
        }
        Storage::Panels(_) => unreachable!("panels have kernels of their own"),
    });
}

#[inline(always)]
fn tail(values: &ArcArray1<f64>, first: usize) -> &[f64] {
    &values.as_slice().unwrap_or_default()[first..]
}

/// The values from `start` on, with zeros past the last.
#[inline(always)]
fn padded<S: Simd>(simd: S, values: &[f64], start: usize) -> f64x8<S> {
    match values.get(start..start.wrapping_add(LANES)) {
        Some(whole) => f64x8::from_slice(simd, whole),
        None => f64x8::load_array(simd, last_values(values, start)),
    }
}

#[cold]
#[inline(never)]
fn last_values(values: &[f64], start: usize) -> [f64; LANES] {
    std::array::from_fn(|lane| values.get(start + lane).copied().unwrap_or(0.0))
}

/// Each row times `vector`. A row's last block reaches into the next row, whose finite values meet
/// zeros.
#[inline(always)]
fn dot_rows<S: Simd>(simd: S, matrix: &[f64], width: usize, vector: Arena<'_>, output: Arena<'_>) {
    let (whole, last) = blocks(vector, 0, width).split_at((width - 1) / LANES);
    let skipped = whole.len() * LANES;
    let last = first_lanes(simd, load(simd, &last[0]), width - skipped, 0.0);
    for (group, cells) in output.as_chunks::<TOGETHER>().0.iter().enumerate() {
        let starts: [usize; TOGETHER] = std::array::from_fn(|row| (group * TOGETHER + row) * width);
        let mut sums = [last; TOGETHER];
        for (sum, start) in sums.iter_mut().zip(starts) {
            *sum *= padded(simd, matrix, start.wrapping_add(skipped));
        }
        for (offset, weights) in (0..skipped).step_by(LANES).zip(whole) {
            let weights = load(simd, weights);
            for (sum, start) in sums.iter_mut().zip(starts) {
                *sum = padded(simd, matrix, start.wrapping_add(offset)).mul_add(weights, *sum);
            }
        }
        for (cell, sum) in cells.iter().zip(sums) {
            cell.set(sum.reduce_sum());
        }
    }
}

/// Adds each row times its weight to `output`, whose lanes past `width` mean nothing.
#[inline(always)]
fn add_rows<S: Simd>(simd: S, matrix: &[f64], width: usize, weights: Arena<'_>, output: &[Block]) {
    for (group, weights) in weights.chunks(TOGETHER).enumerate() {
        let starts: [usize; TOGETHER] = std::array::from_fn(|row| (group * TOGETHER + row) * width);
        let weights: [f64; TOGETHER] =
            std::array::from_fn(|row| weights.get(row).map_or(0.0, |weight| weight.get()));
        for (offset, output) in (0..width).step_by(LANES).zip(output) {
            let mut sum = f64x8::splat(simd, 0.0);
            for (start, weight) in starts.into_iter().zip(weights) {
                sum = padded(simd, matrix, start.wrapping_add(offset)).mul_add(weight, sum);
            }
            store(load(simd, output) + sum, output);
        }
    }
}

/// Adds each column times its weight to `output`.
#[inline(always)]
fn add_columns<S: Simd, const N: usize>(
    simd: S,
    columns: [&[f64]; N],
    weights: Arena<'_>,
    output: &[Block],
) {
    let weights: [f64; N] = std::array::from_fn(|column| weights[column].get());
    for (block, output) in output.iter().enumerate() {
        let mut sum = load(simd, output);
        for (column, weight) in columns.into_iter().zip(weights) {
            sum = padded(simd, column, block * LANES).mul_add(weight, sum);
        }
        store(sum, output);
    }
}

/// Adds each column times the first `rows` values to its running sums.
#[inline(always)]
fn dot_columns<S: Simd, const N: usize>(
    simd: S,
    columns: [&[f64]; N],
    values: Arena<'_>,
    rows: usize,
    running: &[Block],
) {
    let mut sums = [f64x8::splat(simd, 0.0); N];
    for (row, values) in (0..rows).step_by(LANES).zip(blocks(values, 0, rows)) {
        let mut values = load(simd, values);
        if rows - row < LANES {
            values = first_lanes(simd, values, rows - row, 0.0);
        }
        for (sum, column) in sums.iter_mut().zip(columns) {
            *sum = padded(simd, column, row).mul_add(values, *sum);
        }
    }
    for (sum, running) in sums.into_iter().zip(running) {
        store(load(simd, running) + sum, running);
    }
}
