//! Arithmetic, on one number and on a tile.

use fearless_simd::{Simd, f64x8, prelude::*};
use flujo_math::Real;

use super::lanes::{Arena, Block, blocks, load, store, times_or_zero};
use crate::program::code::{Arithmetic, RowInstruction};

#[inline(always)]
pub(super) fn scalar(op: Arithmetic, a: f64, b: f64, c: f64) -> f64 {
    match op {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::TimesOrZero => a.times_or_zero(b),
        Arithmetic::MultiplyAdd => a * b + c,
        Arithmetic::MultiplySubtract => a * b - c,
        Arithmetic::SubtractProduct => c - a * b,
        Arithmetic::TimesOrZeroAdd => a.times_or_zero(b) + c,
    }
}

/// An operand of a loop. Each mixture of scalars and arrays is compiled to a loop of its own.
trait Source<S: Simd>: Copy {
    fn get(self, simd: S, block: usize) -> f64x8<S>;
}

impl<S: Simd> Source<S> for f64 {
    #[inline(always)]
    fn get(self, simd: S, _: usize) -> f64x8<S> {
        f64x8::splat(simd, self)
    }
}

impl<S: Simd> Source<S> for &[Block] {
    #[inline(always)]
    fn get(self, simd: S, block: usize) -> f64x8<S> {
        load(simd, &self[block])
    }
}

#[inline(always)]
pub(super) fn tile<S: Simd>(
    simd: S,
    op: Arithmetic,
    instruction: &RowInstruction,
    arena: Arena<'_>,
    first: usize,
    rows: usize,
) {
    let output = blocks(arena, instruction.output.at(first), rows);
    macro_rules! run {
        ([$name:ident = $operand:literal $(, $($rest:tt)*)?] $($bound:ident)* => $value:expr) => {{
            let place = instruction.operands[$operand];
            if place.is_scalar {
                let $name = arena[place.offset as usize].get();
                run!([$($($rest)*)?] $($bound)* $name => $value)
            } else {
                let $name = blocks(arena, place.at(first), rows);
                run!([$($($rest)*)?] $($bound)* $name => $value)
            }
        }};
        ([] $($bound:ident)* => $value:expr) => {
            for (block, output) in output.iter().enumerate() {
                $(let $bound = Source::get($bound, simd, block);)*
                store($value, output);
            }
        };
    }
    match op {
        Arithmetic::Add => run!([a = 0, b = 1] => a + b),
        Arithmetic::Subtract => run!([a = 0, b = 1] => a - b),
        Arithmetic::Multiply => run!([a = 0, b = 1] => a * b),
        Arithmetic::Divide => run!([a = 0, b = 1] => a / b),
        Arithmetic::TimesOrZero => run!([a = 0, b = 1] => times_or_zero(simd, a, b)),
        // The second factor of a product is never a scalar, since scalars are put first.
        _ => {
            let b = blocks(arena, instruction.operands[1].at(first), rows);
            match op {
                Arithmetic::MultiplyAdd => run!([a = 0, c = 2] b => a.mul_add(b, c)),
                Arithmetic::MultiplySubtract => run!([a = 0, c = 2] b => a.mul_sub(b, c)),
                Arithmetic::SubtractProduct => run!([a = 0, c = 2] b => (-a).mul_add(b, c)),
                _ => run!([a = 0, c = 2] b => times_or_zero(simd, a, b) + c),
            }
        }
    }
}
