//! Vectors of values in the arena.
//!
//! The arena is a slice of `Cell`s, so that an instruction may write where it reads. Arrays are
//! read in whole blocks: the lanes past the last row hold anything, and sums leave them out.

use std::cell::Cell;

use fearless_simd::{Simd, f64x8, prelude::*};

use crate::program::code::LANES;

pub(super) type Arena<'a> = &'a [Cell<f64>];
pub(super) type Block = [Cell<f64>; LANES];

/// The blocks that cover `rows` values from `place` on.
#[inline(always)]
pub(super) fn blocks(arena: Arena<'_>, place: usize, rows: usize) -> &[Block] {
    &arena[place..].as_chunks().0[..rows.div_ceil(LANES)]
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, block: &Block) -> f64x8<S> {
    let [a, b, c, d, e, f, g, h] = block;
    f64x8::load_array(
        simd,
        [a.get(), b.get(), c.get(), d.get(), e.get(), f.get(), g.get(), h.get()],
    )
}

#[inline(always)]
pub(super) fn store<S: Simd>(values: f64x8<S>, block: &Block) {
    for (cell, value) in block.iter().zip(values.to_array()) {
        cell.set(value);
    }
}

/// The first `count` lanes of `values`, then `filler`.
#[inline(always)]
pub(super) fn first_lanes<S: Simd>(
    simd: S,
    values: f64x8<S>,
    count: usize,
    filler: f64,
) -> f64x8<S> {
    let lanes = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    lanes.simd_lt(count as u32 as f64).select(values, f64x8::splat(simd, filler))
}

#[inline(always)]
pub(super) fn times_or_zero<S: Simd>(simd: S, a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
    (a.simd_eq(0.0) | b.simd_eq(0.0)).select(f64x8::splat(simd, 0.0), a * b)
}
