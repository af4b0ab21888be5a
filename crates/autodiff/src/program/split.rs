//! A long loop as blocks of rows that any thread can take.
//!
//! Each block makes its own sums, which are added up in the order of the blocks. The blocks follow
//! from the program alone, so the result does not depend on who computed which.

use std::ops::Range;

use flujo_math::Function;
use rustc_hash::FxHashMap;

use super::code::{LANES, Place, RowInstruction, RowOp, Step, TILE};
use crate::ir::PANEL;

// Work is counted in additions of one number, of which a microsecond holds some thousands.

/// A loop with less work than this ends before another thread has woken up to it.
const LEAST_WORK: usize = 1 << 21;
const WORK_FOR_A_THREAD: usize = 1 << 19;
const WORK_FOR_A_BLOCK: usize = 1 << 17;
const MOST_BLOCKS: usize = 256;
/// The work must be this many times the numbers that pass between threads.
const WORK_FOR_A_COPY: usize = 6;
/// Blocks grow until the work is this many times their sums, which one thread alone adds up too.
const WORK_FOR_A_SUM: usize = 64;

#[derive(Debug)]
pub(crate) struct Split {
    pub rows: usize,
    /// The rows in each block but the last.
    pub block: usize,
    pub most_threads: usize,
    /// The loop in the program's arena.
    pub own: Step,
    /// The loop in an assistant's arena, which holds one block of each array of rows.
    pub lent: Step,
    pub lent_size: usize,
    /// What every block may read all of.
    pub tables: Vec<Link>,
    /// The arrays of rows that the loop reads, and those that it writes.
    pub inputs: Vec<Link>,
    pub outputs: Vec<Link>,
    pub reductions: Vec<Reduction>,
}

/// Where an array lies in the program's arena and in an assistant's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub own: usize,
    pub lent: usize,
    pub length: usize,
}

/// Sums, or an extreme, over all the rows.
#[derive(Debug)]
pub(crate) struct Reduction {
    /// `Add`, `Min` or `Max`.
    pub function: Function,
    /// Where the result goes, which is before `partial.own`.
    pub total: usize,
    /// The result of one block, and how much working memory follows it.
    pub partial: Link,
    pub scratch: usize,
    /// The elements that each block adds to.
    pub spans: Vec<Range<usize>>,
}

impl Split {
    /// The blocks of a loop, if it is worth sharing. The arena's `size` grows by a block's sums.
    pub(crate) fn new(
        rows: usize,
        tile: usize,
        instructions: &[RowInstruction],
        size: &mut usize,
    ) -> Option<Self> {
        let cost: usize = instructions.iter().map(|instruction| cost(&instruction.op)).sum();
        let work = Some(rows.saturating_mul(cost)).filter(|&work| work >= LEAST_WORK)?;
        let sums = |block| -> usize {
            let spans = instructions.iter().flat_map(|it| spans(&it.op, rows, block));
            spans.map(|span| span.len()).sum()
        };
        let mut block =
            WORK_FOR_A_BLOCK.div_ceil(cost).max(rows.div_ceil(MOST_BLOCKS)).next_multiple_of(tile);
        let half = rows.div_ceil(2).next_multiple_of(tile);
        while block < half && sums(block) * WORK_FOR_A_SUM > work {
            block = half.min(2 * block);
        }

        let mut layout = Layout { rows, block, own_size: *size, ..Layout::default() };
        let (own, lent) = instructions.iter().map(|it| layout.translate(it)).unzip();
        let Layout { tables, inputs, outputs, reductions, own_size, lent_size, .. } = layout;
        let links = tables.iter().chain(&inputs).chain(&outputs);
        let copies = links.map(|link| link.length).sum::<usize>() + sums(block);
        if block >= rows || copies * WORK_FOR_A_COPY > work {
            return None;
        }
        *size = own_size;
        let [own, lent] = [own, lent].map(|instructions| Step::Loop { rows, tile, instructions });
        let most_threads = (work / WORK_FOR_A_THREAD).min(rows.div_ceil(block));
        Some(Self {
            rows,
            block,
            most_threads,
            own,
            lent,
            lent_size,
            tables,
            inputs,
            outputs,
            reductions,
        })
    }

    pub(crate) fn blocks(&self) -> usize {
        self.rows.div_ceil(self.block)
    }

    pub(crate) fn rows_of(&self, block: usize) -> Range<usize> {
        block * self.block..self.rows.min((block + 1) * self.block)
    }
}

/// About how many additions one row costs.
fn cost(op: &RowOp) -> usize {
    match op {
        RowOp::Map(function) => function.cost(),
        RowOp::Product(matrix) | RowOp::TransposedProduct(matrix) => matrix.columns,
        RowOp::Gather(_) | RowOp::Scatter(_) | RowOp::SumOfLogarithms(_) => 4,
        _ => 1,
    }
}

/// If `op` reduces the rows: how it combines them, its length and its working memory.
fn reduction(op: &RowOp) -> Option<(Function, usize, usize)> {
    match op {
        RowOp::Sum | RowOp::Dot | RowOp::GuardedDot | RowOp::SumOfLogarithms(_) => {
            Some((Function::Add, 1, 0))
        }
        RowOp::Extreme(function) => Some((*function, 1, 0)),
        RowOp::Scatter(index) => Some((Function::Add, index.bound, 0)),
        RowOp::TransposedProduct(matrix) => {
            Some((Function::Add, matrix.columns, (matrix.columns + 1) * LANES))
        }
        _ => None,
    }
}

/// The elements of a reduction that each block adds to. Rows sorted by group touch few.
fn spans(op: &RowOp, rows: usize, block: usize) -> Vec<Range<usize>> {
    let span = |positions: &[u32]| {
        let ends = positions.iter().fold((u32::MAX, 0), |(a, b), &at| (a.min(at), b.max(at)));
        ends.0 as usize..ends.1 as usize + 1
    };
    match (op, reduction(op)) {
        (RowOp::Scatter(index), _) => index.positions.chunks(block).map(span).collect(),
        (_, Some((_, length, _))) => vec![0..length; rows.div_ceil(block)],
        (_, None) => Vec::new(),
    }
}

/// How an instruction uses a place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Access {
    Table(usize),
    Rows,
    Tile,
}

#[derive(Default)]
struct Layout {
    rows: usize,
    block: usize,
    own_size: usize,
    lent_size: usize,
    lent: FxHashMap<(u32, Access), usize>,
    tables: Vec<Link>,
    inputs: Vec<Link>,
    outputs: Vec<Link>,
    reductions: Vec<Reduction>,
}

impl Layout {
    /// An instruction as its owner runs it, and as an assistant does.
    fn translate(&mut self, instruction: &RowInstruction) -> (RowInstruction, RowInstruction) {
        let (mut own, mut lent) = (instruction.clone(), instruction.clone());
        for (at, place) in lent.operands.iter_mut().enumerate() {
            let table = match &instruction.op {
                RowOp::Gather(index) if at == 0 => Some(index.bound),
                RowOp::Product(matrix) if at == 0 => Some(matrix.columns),
                _ => place.is_scalar.then_some(1),
            };
            self.lend(place, table, false);
        }
        let Some((function, length, scratch)) = reduction(&instruction.op) else {
            self.lend(&mut lent.output, None, true);
            return (own, lent);
        };
        let partial = Link {
            own: reserve(&mut self.own_size, length + scratch),
            lent: reserve(&mut self.lent_size, length + scratch),
            length,
        };
        (own.output.offset, lent.output.offset) = (partial.own as u32, partial.lent as u32);
        let total = instruction.output.offset as usize;
        let spans = spans(&instruction.op, self.rows, self.block);
        self.reductions.push(Reduction { function, total, partial, scratch, spans });
        (own, lent)
    }

    /// Moves a place into an assistant's arena.
    fn lend(&mut self, place: &mut Place, table: Option<usize>, is_written: bool) {
        let (access, room, length, links) = match table {
            Some(length) => (Access::Table(length), length, length, Some(&mut self.tables)),
            None if place.moves == 0 => (Access::Tile, TILE, TILE, None),
            None if is_written => (Access::Rows, self.block, self.rows, Some(&mut self.outputs)),
            None => (Access::Rows, self.block, self.rows, Some(&mut self.inputs)),
        };
        let lent = self.lent.entry((place.offset, access)).or_insert_with(|| {
            let lent = reserve(&mut self.lent_size, room);
            if let Some(links) = links {
                links.push(Link { own: place.offset as usize, lent, length });
            }
            lent
        });
        place.offset = *lent as u32;
    }
}

/// Room from a cache line on, with more for the kernels that pass the end of an array.
fn reserve(size: &mut usize, length: usize) -> usize {
    let offset = size.next_multiple_of(LANES);
    *size = offset + length + PANEL;
    offset
}
