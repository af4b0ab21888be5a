//! Runs compiled code, with the vector width chosen at run time and no allocation.

mod arithmetic;
mod in_place;
mod indexed;
mod lanes;
mod product;
mod reduce;
mod team;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*};
use flujo_math::{Function, MAX_ARITY, Real};

use crate::operation::{Call, Gradients, Inputs};
use crate::program::Code;
use crate::program::code::{LANES, RowInstruction, RowOp, ScalarInstruction, ScalarOp, Step};
use crate::program::split::Split;
use lanes::{Arena, blocks, store};
pub(crate) use reduce::guarded_dot;
pub(crate) use team::Team;

/// An arena that starts on a cache line.
#[derive(Debug)]
pub(crate) struct Memory {
    numbers: Vec<f64>,
    start: usize,
}

impl Memory {
    pub(crate) fn new(size: usize) -> Self {
        let numbers = vec![1.0; size + LANES];
        let start = numbers.as_ptr().align_offset(LANES * size_of::<f64>()).min(LANES);
        Self { numbers, start }
    }

    #[inline]
    pub(crate) fn arena(&mut self) -> &mut [f64] {
        &mut self.numbers[self.start..]
    }
}

/// The rows that loops run over, and the row with which the arena's arrays start.
struct Window {
    rows: Range<usize>,
    origin: usize,
}

/// Runs `code` on an arena that holds its constants and its input. With a team for each of its
/// splits, other threads may help.
#[inline]
pub(crate) fn run(level: Level, code: &Code, teams: &[Arc<Team>], arena: &mut [f64]) {
    let window = Window { rows: 0..usize::MAX, origin: 0 };
    enter(level, &code.steps, &code.splits, teams, arena, &window);
}

/// Runs some rows of a loop.
fn run_window(level: Level, step: &Step, arena: &mut [f64], window: Window) {
    enter(level, std::slice::from_ref(step), &[], &[], arena, &window);
}

/// The one copy of the kernels for each vector width.
#[inline(never)]
fn enter(
    level: Level,
    steps: &[Step],
    splits: &[Arc<Split>],
    teams: &[Arc<Team>],
    arena: &mut [f64],
    window: &Window,
) {
    dispatch!(level, simd => run_steps(simd, steps, splits, teams, arena, window));
}

#[inline(always)]
fn run_steps<S: Simd>(
    simd: S,
    steps: &[Step],
    splits: &[Arc<Split>],
    teams: &[Arc<Team>],
    arena: &mut [f64],
    window: &Window,
) {
    for step in steps {
        let cells = Cell::from_mut(&mut *arena).as_slice_of_cells();
        match step {
            Step::Scalars(instructions) => run_scalars(instructions, cells),
            Step::Loop { rows, tile, instructions } => {
                let (mut first, end) = (window.rows.start, window.rows.end.min(*rows));
                while first < end {
                    let rows = (end - first).min(*tile);
                    for instruction in instructions {
                        run_tile(simd, instruction, cells, window, first, rows);
                    }
                    first += tile;
                }
            }
            Step::Split(at) => team::run(simd.level(), &splits[*at], teams.get(*at), arena),
            Step::Assemble { output, length, parts } => {
                assemble(&cells[*output..][..*length], parts, cells)
            }
            Step::Call { call, wanted, operands, output, length, scratch } => {
                let (memory, rest) = arena.split_at_mut(*output);
                let (output, rest) = rest.split_at_mut(*length);
                run_call(call, wanted.as_deref(), memory, operands, output, &mut rest[..*scratch]);
            }
        }
    }
}

#[inline(always)]
fn run_scalars(instructions: &[ScalarInstruction], arena: Arena<'_>) {
    for instruction in instructions {
        let read = |operand: usize| arena[instruction.operands[operand] as usize].get();
        let value = match instruction.op {
            ScalarOp::Arithmetic(op) => arithmetic::scalar(op, read(0), read(1), read(2)),
            ScalarOp::Map(function) => apply(function, &std::array::from_fn(read)),
        };
        arena[instruction.output as usize].set(value);
    }
}

/// One copy of every scalar function, for all vector widths.
#[inline(never)]
fn apply(function: Function, arguments: &[f64; MAX_ARITY]) -> f64 {
    function.scalar(arguments)
}

#[inline(always)]
fn run_tile<S: Simd>(
    simd: S,
    instruction: &RowInstruction,
    arena: Arena<'_>,
    window: &Window,
    first: usize,
    rows: usize,
) {
    let offset = first.wrapping_sub(window.origin);
    let output = instruction.output.at(offset);
    let place = |operand: usize| instruction.operands[operand].at(offset);
    let operand = |operand: usize| blocks(arena, place(operand), rows);
    let sum = match &instruction.op {
        RowOp::Sum => reduce::sum(simd, operand(0), rows),
        RowOp::Dot | RowOp::GuardedDot => {
            let sum = reduce::dot(simd, operand(0), operand(1), rows);
            match sum.is_nan() && matches!(instruction.op, RowOp::GuardedDot) {
                true => {
                    let values = |at| arena[place(at)..][..rows].iter().map(Cell::get);
                    guarded_dot(values(0), values(1))
                }
                false => sum,
            }
        }
        RowOp::SumOfLogarithms(logarithm) => {
            reduce::sum_of_logarithms(simd, *logarithm, operand(0), operand(1), rows)
        }
        RowOp::Extreme(function) => {
            let sign = if *function == Function::Max { 1.0 } else { -1.0 };
            let earlier = if first == 0 { f64::NEG_INFINITY } else { sign * arena[output].get() };
            let greatest = reduce::greatest(simd, sign, operand(0), rows);
            return arena[output].set(sign * Real::max(earlier, greatest));
        }
        RowOp::Arithmetic(op) => {
            return arithmetic::tile(simd, *op, instruction, arena, offset, rows);
        }
        RowOp::Map(function) => {
            return map(simd.level(), *function, instruction, arena, offset, rows);
        }
        RowOp::Fill => {
            let value = f64x8::splat(simd, arena[place(0)].get());
            for block in blocks(arena, output, rows) {
                store(value, block);
            }
            return;
        }
        RowOp::Load(values) => {
            let values = values.as_slice().unwrap_or_default();
            return arena[output..][..rows]
                .iter()
                .zip(&values[first..])
                .for_each(|(cell, &x)| cell.set(x));
        }
        RowOp::Gather(index) => {
            return indexed::gather(simd, index, &arena[place(0)..], &arena[output..], first, rows);
        }
        RowOp::Scatter(index) => {
            return indexed::scatter(
                simd,
                index,
                &arena[place(0)..],
                &arena[output..],
                first,
                rows,
            );
        }
        RowOp::Product(matrix) => {
            let (vector, output) = (&arena[place(0)..], &arena[output..]);
            return product::product(simd, matrix, vector, output, first..first + rows);
        }
        RowOp::TransposedProduct(matrix) => {
            let (values, output, end) = (&arena[place(0)..], &arena[output..], first + rows);
            let is_last = end == window.rows.end.min(matrix.rows);
            return product::transposed_product(simd, matrix, values, output, first..end, is_last);
        }
    };
    arena[output].set(if first == 0 { sum } else { arena[output].get() + sum });
}

#[inline(never)]
fn map(
    level: Level,
    function: Function,
    instruction: &RowInstruction,
    arena: Arena<'_>,
    first: usize,
    rows: usize,
) {
    let mut arguments: [Arena<'_>; MAX_ARITY] = [&[]; MAX_ARITY];
    let arguments = &mut arguments[..function.arity()];
    for (argument, place) in arguments.iter_mut().zip(instruction.operands) {
        *argument = blocks(arena, place.at(first), rows).as_flattened();
    }
    function.vector(
        level,
        arguments,
        blocks(arena, instruction.output.at(first), rows).as_flattened(),
    );
}

#[inline(never)]
fn assemble(output: Arena<'_>, parts: &[(usize, usize, usize)], arena: Arena<'_>) {
    output.iter().for_each(|cell| cell.set(0.0));
    for &(place, offset, length) in parts {
        for (sum, value) in output[offset..].iter().zip(&arena[place..][..length]) {
            sum.set(sum.get() + value.get());
        }
    }
}

#[inline(never)]
fn run_call(
    call: &Call,
    wanted: Option<&[bool]>,
    memory: &[f64],
    operands: &[usize],
    output: &mut [f64],
    scratch: &mut [f64],
) {
    let shapes = &call.inputs[..];
    let inputs = Inputs { memory, offsets: operands, shapes };
    let Some(wanted) = wanted else { return call.operation.value(inputs, output, scratch) };
    let [value, adjoint] =
        [0, 1].map(|at| &memory[operands[shapes.len() + at]..][..call.output.size()]);
    output.fill(0.0);
    if adjoint.iter().any(|&element| element != 0.0) {
        let mut gradients = Gradients { output: value, adjoint, gradients: output, shapes, wanted };
        call.operation.pullback(inputs, &mut gradients, scratch);
    }
}
