//! Sums over a tile.

use std::cell::Cell;

use fearless_simd::{Simd, f64x8, prelude::*};
use flujo_math::{Function, Real};

use super::lanes::{Block, first_lanes, load};
use crate::program::code::{LANES, Logarithm, TILE};

/// Σ a·b over the first `rows` values, where `factor` loads a block of b.
#[inline(always)]
fn accumulate<S: Simd>(
    simd: S,
    a: &[Block],
    rows: usize,
    factor: impl Fn(usize) -> f64x8<S>,
) -> f64 {
    // The last block may be partial. Two running sums hide the latency of an addition.
    let last = a.len() - 1;
    let mut even = first_lanes(simd, load(simd, &a[last]) * factor(last), rows - last * LANES, 0.0);
    if last > 0 {
        let mut odd = f64x8::splat(simd, 0.0);
        for pair in 0..last / 2 {
            even = load(simd, &a[2 * pair]).mul_add(factor(2 * pair), even);
            odd = load(simd, &a[2 * pair + 1]).mul_add(factor(2 * pair + 1), odd);
        }
        if last % 2 == 1 {
            odd = load(simd, &a[last - 1]).mul_add(factor(last - 1), odd);
        }
        even += odd;
    }
    even.reduce_sum()
}

#[inline(always)]
pub(super) fn sum<S: Simd>(simd: S, a: &[Block], rows: usize) -> f64 {
    accumulate(
        simd,
        a,
        rows,
        #[inline(always)]
        |_| f64x8::splat(simd, 1.0),
    )
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[Block], b: &[Block], rows: usize) -> f64 {
    let b = &b[..a.len()];
    accumulate(
        simd,
        a,
        rows,
        #[inline(always)]
        |block| load(simd, &b[block]),
    )
}

/// Σ `a.times_or_zero(b)`, which differs from the plain sum only where that is NaN.
#[cold]
pub(crate) fn guarded_dot(a: impl Iterator<Item = f64>, b: impl Iterator<Item = f64>) -> f64 {
    a.zip(b).map(|(a, b)| a.times_or_zero(b)).sum()
}

/// The greatest of `sign` times each value, or NaN if any is.
#[inline(always)]
pub(super) fn greatest<S: Simd>(simd: S, sign: f64, a: &[Block], rows: usize) -> f64 {
    let last = a.len() - 1;
    let tail = load(simd, &a[last]) * sign;
    let mut greatest = first_lanes(simd, tail, rows - last * LANES, f64::NEG_INFINITY);
    let mut undefined = greatest.is_nan();
    for block in &a[..last] {
        let values = load(simd, block) * sign;
        (greatest, undefined) = (greatest.max(values), undefined | values.is_nan());
    }
    if undefined.any_true() { f64::NAN } else { greatest.reduce_max() }
}

/// A lane multiplies at most `TILE / LANES` = 32 factors, so these cannot overflow or underflow.
const SAFE_FACTORS: (f64, f64) = (1e-9, 1e9);

/// Σ ln f as ln Π f, which takes one logarithm for each lane.
///
/// For `Softplus`, `y` holds p = sigmoid x, and softplus x = max(x, 0) − ln max(p, 1 − p).
#[inline(always)]
pub(super) fn sum_of_logarithms<S: Simd>(
    simd: S,
    logarithm: Logarithm,
    x: &[Block],
    y: &[Block],
    rows: usize,
) -> f64 {
    let one = f64x8::splat(simd, 1.0);
    let (mut product, mut least, mut most, mut linear) = (one, one, one, one * 0.0);
    for (block, (x, y)) in x.iter().zip(y).enumerate() {
        let x = load(simd, x);
        let (mut factor, mut positive) = match logarithm {
            Logarithm::Ln => (x, one * 0.0),
            Logarithm::Ln1p => (x + 1.0, one * 0.0),
            Logarithm::Softplus => (load(simd, y).max(one - load(simd, y)), x.max(0.0)),
        };
        let left = rows - block * LANES;
        if left < LANES {
            (factor, positive) =
                (first_lanes(simd, factor, left, 1.0), first_lanes(simd, positive, left, 0.0));
        }
        (product, linear) = (product * factor, linear + positive);
        (least, most) = (least.min(factor), most.max(factor));
    }
    let lanes = product.to_array().map(Cell::new);
    Function::Ln.vector(simd.level(), &[&lanes], &lanes);
    let logs = load(simd, &lanes);
    let total = if logarithm == Logarithm::Softplus { linear - logs } else { logs };
    // Each factor adds an absolute error of one rounding, which must be small beside the terms.
    let is_accurate = total.abs().reduce_sum() >= rows as f64 / TILE as f64;
    if is_accurate && least.reduce_min() >= SAFE_FACTORS.0 && most.reduce_max() <= SAFE_FACTORS.1 {
        return total.reduce_sum();
    }
    term_by_term(simd.level(), logarithm, &x.as_flattened()[..rows])
}

#[cold]
fn term_by_term(level: fearless_simd::Level, logarithm: Logarithm, x: &[Cell<f64>]) -> f64 {
    let function = match logarithm {
        Logarithm::Ln => Function::Ln,
        Logarithm::Ln1p => Function::Ln1p,
        Logarithm::Softplus => Function::Softplus,
    };
    let terms = &[const { Cell::new(0.0) }; TILE][..x.len()];
    function.vector(level, &[x], terms);
    terms.iter().map(Cell::get).sum()
}
