//! A formula over whole slices, a block of values at a time.

use std::cell::{Cell, OnceCell};
use std::fmt;

use fearless_simd::Level;

use crate::lanes::ROUNDER;
use crate::wide::WIDTH;
use crate::{Function, MAX_ARITY, Real, real_operators, simd};

/// Enough values to hide the cost of a call, and few enough to stay in the first cache.
const CAPACITY: usize = 256;

/// A block of plain values, on which each operation is one vector kernel. See [`Block::map`].
///
/// What does not depend on the inputs stays a single number. So does a condition that is the same
/// for the whole block, and [`Real::branch`] then computes only one side.
#[derive(Clone, Copy)]
pub struct Block<'a>(Content<'a>);

#[derive(Clone, Copy)]
enum Content<'a> {
    Single(f64),
    Many(&'a Arena<'a>, &'a Slot),
}

/// Room for one block, in a list that grows on the first pass and is reused by the others.
#[repr(C, align(64))]
struct Slot {
    values: [Cell<f64>; CAPACITY],
    /// The bits of the number that fills the slot, if one does.
    filling: Cell<Option<u64>>,
    next: OnceCell<Box<Slot>>,
}

impl Slot {
    fn new() -> Self {
        let values = [const { Cell::new(0.0) }; CAPACITY];
        Self { values, filling: Cell::new(None), next: OnceCell::new() }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // A long list would overflow the stack if each slot dropped the next.
        let mut next = self.next.take();
        while let Some(mut slot) = next {
            next = slot.next.take();
        }
    }
}

struct Arena<'a> {
    level: Level,
    length: usize,
    last: Cell<&'a Slot>,
}

impl<'a> Arena<'a> {
    #[inline]
    fn advance(&self) -> &'a Slot {
        let slot = self.last.get().next.get_or_init(|| Box::new(Slot::new()));
        self.last.set(slot);
        slot
    }

    #[inline]
    fn vacant(&self) -> &'a Slot {
        let slot = self.advance();
        slot.filling.set(None);
        slot
    }

    #[inline]
    fn filled(&self, value: f64) -> &'a Slot {
        let slot = self.advance();
        if slot.filling.replace(Some(value.to_bits())) != Some(value.to_bits()) {
            slot.values.iter().for_each(|cell| cell.set(value));
        }
        slot
    }
}

impl Block<'_> {
    /// Sets each `output[i]` to `formula` of the inputs' elements at `i`.
    ///
    /// If there is one long input that holds counts, each count's value is computed only once.
    /// A formula of nothing but arithmetic is quicker through [`simd::map`].
    ///
    /// ```
    /// use flujo_math::{Block, Real};
    ///
    /// fn ln_poisson<R: Real>(count: R, rate: R) -> R {
    ///     count.x_ln_y(rate) - rate - (count + 1.0).ln_gamma()
    /// }
    /// let mut output = [0.0; 3];
    /// Block::map([&[0.0, 1.0, 2.0]], &mut output, |[count]| ln_poisson(count, 2.5.into()));
    /// assert!((output[2] - ln_poisson(2.0, 2.5)).abs() < 1e-15);
    /// ```
    ///
    /// # Panics
    ///
    /// If an input is not as long as `output`.
    pub fn map<const N: usize>(
        inputs: [&[f64]; N],
        output: &mut [f64],
        mut formula: impl for<'b> FnMut([Block<'b>; N]) -> Block<'b>,
    ) {
        for input in inputs {
            assert_eq!(input.len(), output.len(), "each input must be as long as the output");
        }
        let (level, root) = (simd::level(), Slot::new());
        let mut compute = |inputs: [&[f64]; N], output: &mut [f64]| {
            let length = output.len().next_multiple_of(WIDTH);
            let arena = Arena { level, length, last: Cell::new(&root) };
            formula(inputs.map(|input| Block::load(&arena, input))).store(output);
        };
        // The formula at 0, 1, 2, …, as far as the input has asked and its length makes worthwhile.
        let mut table = Vec::new();
        let longest =
            if N == 1 { (output.len() / 16).min(1 << 16) / CAPACITY * CAPACITY } else { 0 };
        for (index, output) in output.chunks_mut(CAPACITY).enumerate() {
            let inputs = inputs.map(|input| &input[index * CAPACITY..][..output.len()]);
            loop {
                match inputs.first().map_or(Err(usize::MAX), |input| look_up(&table, input, output))
                {
                    Ok(()) => break,
                    Err(missing) if missing >= longest => break compute(inputs, output),
                    Err(missing) => {
                        for start in (table.len()..=missing).step_by(CAPACITY) {
                            let counts: [f64; CAPACITY] =
                                std::array::from_fn(|i| (start + i) as f64);
                            table.resize(start + CAPACITY, 0.0);
                            compute([&counts; N], &mut table[start..]);
                        }
                    }
                }
            }
        }
    }
}

/// Reads each input's value from the table, up to the first that is not there. That is returned as
/// an index, which is huge unless the input is a whole number from 0 up.
fn look_up(table: &[f64], input: &[f64], output: &mut [f64]) -> Result<(), usize> {
    for (&x, output) in input.iter().zip(output) {
        let rounded = x + ROUNDER;
        if (rounded - ROUNDER).to_bits() != x.to_bits() {
            return Err(usize::MAX);
        }
        let index = usize::try_from(rounded.to_bits() ^ ROUNDER.to_bits()).unwrap_or(usize::MAX);
        *output = *table.get(index).ok_or(index)?;
    }
    Ok(())
}

impl<'a> Block<'a> {
    fn load(arena: &'a Arena<'a>, values: &[f64]) -> Self {
        let slot = arena.vacant();
        slot.values.iter().zip(values).for_each(|(cell, &value)| cell.set(value));
        // Padding with a real value sends no lane down a side that the others do not take.
        slot.values[values.len()..arena.length].iter().for_each(|cell| cell.set(values[0]));
        Self(Content::Many(arena, slot))
    }

    fn store(self, output: &mut [f64]) {
        match self.0 {
            Content::Single(value) => output.fill(value),
            Content::Many(_, slot) => {
                output.iter_mut().zip(&slot.values).for_each(|(value, cell)| *value = cell.get());
            }
        }
    }

    /// A single number, if every lane has the same bits.
    fn collapsed(self) -> Self {
        let Content::Many(arena, slot) = self.0 else { return self };
        let first = slot.values[0].get();
        let is_uniform = slot.values[..arena.length].chunks(64).all(|cells| {
            cells.iter().fold(0, |bits, cell| bits | (cell.get().to_bits() ^ first.to_bits())) == 0
        });
        if is_uniform { first.into() } else { self }
    }
}

impl Real for Block<'_> {
    #[inline(never)]
    fn apply(function: Function, arguments: &[Self]) -> Self {
        if let (Function::Select, Some(condition)) = (function, arguments[0].known()) {
            return arguments[if condition == 0.0 { 2 } else { 1 }];
        }
        let (mut point, mut shared) = ([0.0; MAX_ARITY], None);
        for (value, argument) in point.iter_mut().zip(arguments) {
            match argument.0 {
                Content::Single(single) => *value = single,
                Content::Many(arena, _) => shared = Some(arena),
            }
        }
        let Some(arena) = shared else { return function.scalar(&point).into() };
        let mut slices: [&[Cell<f64>]; MAX_ARITY] = [&[]; MAX_ARITY];
        for (slice, argument) in slices.iter_mut().zip(arguments) {
            *slice = &match argument.0 {
                Content::Single(value) => arena.filled(value),
                Content::Many(_, slot) => slot,
            }
            .values[..arena.length];
        }
        let slot = arena.vacant();
        function.vector(arena.level, &slices[..arguments.len()], &slot.values[..arena.length]);
        let result = Self(Content::Many(arena, slot));
        match function {
            Function::Less | Function::LessOrEqual | Function::Equal | Function::Select => {
                result.collapsed()
            }
            _ => result,
        }
    }

    #[inline(always)]
    fn known(self) -> Option<f64> {
        match self.0 {
            Content::Single(value) => Some(value),
            Content::Many(..) => None,
        }
    }
}

impl From<f64> for Block<'_> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self(Content::Single(value))
    }
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Content::Single(value) => value.fmt(formatter),
            Content::Many(arena, slot) => formatter
                .debug_list()
                .entries(slot.values[..arena.length].iter().map(Cell::get))
                .finish(),
        }
    }
}

real_operators!(['a] Block<'a>);
