//! From scheduled tasks to instructions and the layout of the arena.

use std::sync::Arc;

use flujo_math::MAX_ARITY;
use ndarray::ArcArray1;

use super::code::{LANES, Place, RowInstruction, RowOp, ScalarInstruction, ScalarOp, Step, TILE};
use super::plan::{Kind, Plan, Role};
use super::split::Split;
use super::{Code, schedule};
use crate::ir::{Op, PANEL, RUN_BREAK, Storage};

/// A tile of a matrix with more elements than this leaves the L1 cache between its two uses.
const MATRIX_TILE: usize = 3400;

/// Lays out the plan. `output_lengths` may exceed a scalar output's own, which is then repeated.
pub(super) fn emit(plan: &Plan, input_length: usize, output_lengths: &[usize]) -> Code {
    let times = schedule::times(plan);
    let slot = |task: usize| (times[task], plan.role(task).rows());
    let mut order: Vec<_> = (0..plan.tasks.len()).filter(|&task| !is_load(plan, task)).collect();
    order.sort_by_key(|&task| slot(task));

    // Rows that never leave their loop need room for one tile only.
    let mut readers: Vec<_> = (0..plan.tasks.len())
        .map(|task| matches!(plan.role(task), Role::Producer(_)).then_some(0))
        .collect();
    for (user, task) in plan.tasks.iter().enumerate() {
        for &used in &task.operands {
            let is_local =
                slot(user) == slot(used) && plan.streams(user, used) && !is_load(plan, used);
            readers[used] = readers[used].filter(|_| is_local).map(|count| count + 1);
        }
    }
    plan.outputs.iter().for_each(|&output| readers[output] = None);

    let mut emitter = Emitter {
        plan,
        readers,
        offsets: vec![0; plan.tasks.len()],
        free_tiles: Vec::new(),
        code: Code { size: input_length, ..Code::default() },
    };
    for tasks in order.chunk_by(|&a, &b| slot(a) == slot(b)) {
        match plan.role(tasks[0]).rows() {
            Some(rows) => emitter.emit_loop(rows, tasks),
            None => tasks.iter().for_each(|&task| emitter.emit_whole(task)),
        }
    }
    let Emitter { mut code, offsets, .. } = emitter;
    for (&task, &length) in plan.outputs.iter().zip(output_lengths) {
        code.push_output(offsets[task], length, plan.tasks[task].length == 1);
    }
    // Whole panels are read, even past the end of the last array.
    code.size += PANEL;
    code
}

struct Emitter<'p> {
    plan: &'p Plan,
    /// For a value that lives in a tile buffer: how many reads of it are still to come.
    readers: Vec<Option<usize>>,
    offsets: Vec<usize>,
    free_tiles: Vec<usize>,
    code: Code,
}

impl Emitter<'_> {
    /// Room for `length` numbers. An array starts on a cache line, and ends on one.
    fn reserve(&mut self, length: usize) -> usize {
        let unit = if length == 1 { 1 } else { LANES };
        let offset = self.code.size.next_multiple_of(unit);
        self.code.size = offset + length.next_multiple_of(unit);
        offset
    }

    fn emit_whole(&mut self, id: usize) {
        let task = &self.plan.tasks[id];
        let operands: Vec<_> = task.operands.iter().map(|&operand| self.offsets[operand]).collect();
        let output = match &task.kind {
            Kind::Input(offset) => *offset,
            Kind::Node(Op::View(offset)) => operands[0] + offset,
            _ => self.reserve(task.length),
        };
        self.offsets[id] = output;
        let length = task.length;
        let step = match &task.kind {
            Kind::Input(_) | Kind::Node(Op::View(_)) => return,
            Kind::Node(Op::Number(bits)) => {
                return self
                    .code
                    .constants
                    .push((output, ArcArray1::from_elem(1, f64::from_bits(*bits))));
            }
            Kind::Node(Op::Array(values)) => {
                return self.code.constants.push((output, (**values).clone()));
            }
            Kind::Arithmetic(op) => {
                return self.emit_scalar(ScalarOp::Arithmetic(*op), output, &operands);
            }
            Kind::Node(Op::Map(function)) => {
                return self.emit_scalar(ScalarOp::Map(*function), output, &operands);
            }
            Kind::Node(Op::Assemble(starts)) => {
                let part = |at: usize| {
                    (operands[at], starts[at], self.plan.tasks[task.operands[at]].length)
                };
                Step::Assemble { output, length, parts: (0..starts.len()).map(part).collect() }
            }
            Kind::Node(op @ (Op::Call(call) | Op::Pullback(call, _))) => {
                let wanted =
                    if let Op::Pullback(_, wanted) = op { Some(wanted.clone()) } else { None };
                let scratch = call.scratch();
                self.code.size += scratch + LANES;
                Step::Call { call: call.clone(), wanted, operands, output, length, scratch }
            }
            kind => unreachable!("{kind:?} is an input of the program, or runs in a loop"),
        };
        self.code.steps.push(step);
    }

    fn emit_scalar(&mut self, op: ScalarOp, output: usize, places: &[usize]) {
        let operands = std::array::from_fn(|at| places.get(at).map_or(0, |&place| place as u32));
        let instruction = ScalarInstruction { op, output: output as u32, operands };
        match self.code.steps.last_mut() {
            Some(Step::Scalars(instructions)) => instructions.push(instruction),
            _ => self.code.steps.push(Step::Scalars(vec![instruction])),
        }
    }

    fn emit_loop(&mut self, rows: usize, tasks: &[usize]) {
        let mut tile = TILE;
        let mut instructions = Vec::new();
        for id in self.with_loads(tasks) {
            let task = &self.plan.tasks[id];
            let mut operands = [Place::default(); MAX_ARITY];
            for (place, &operand) in operands.iter_mut().zip(&task.operands) {
                *place = self.place(operand, self.plan.streams(id, operand));
                // Each block is read before it is written, so the output can take this buffer.
                if let Some(readers) = &mut self.readers[operand] {
                    *readers -= 1;
                    self.free_tiles.extend((*readers == 0).then_some(self.offsets[operand]));
                }
            }
            let op = row_op(&task.kind);
            if let RowOp::Product(matrix) | RowOp::TransposedProduct(matrix) = &op
                && matrix.columns * TILE > MATRIX_TILE
                && !matches!(matrix.storage, Storage::Columns(_))
            {
                tile = RUN_BREAK;
            }
            // A product writes whole panels, and a gather writes a vector past the end of a run.
            self.offsets[id] = match (&op, self.readers[id]) {
                (_, Some(_)) => self.free_tiles.pop().unwrap_or_else(|| self.reserve(TILE + LANES)),
                (RowOp::Product(_) | RowOp::Gather(_), _) => self.reserve(task.length + PANEL),
                (RowOp::TransposedProduct(_), _) => {
                    self.reserve(task.length.next_multiple_of(LANES) + task.length * LANES)
                }
                _ => self.reserve(task.length),
            };
            let output = self.place(id, matches!(self.plan.role(id), Role::Producer(_)));
            instructions.push(RowInstruction { op, output, operands });
        }
        let Code { steps, splits, size, .. } = &mut self.code;
        match Split::new(rows, tile, &instructions, size) {
            Some(split) => {
                steps.push(Step::Split(splits.len()));
                splits.push(Arc::new(split));
            }
            None => steps.push(Step::Loop { rows, tile, instructions }),
        }
    }

    /// The tasks of a loop, each after the loads that it is the first in the loop to read.
    fn with_loads(&mut self, tasks: &[usize]) -> Vec<usize> {
        let (plan, mut all) = (self.plan, Vec::new());
        for &task in tasks {
            for &load in plan.tasks[task].operands.iter().filter(|&&id| is_load(plan, id)) {
                let readers = self.readers[load].unwrap_or(0);
                all.extend((readers == 0).then_some(load));
                self.readers[load] = Some(readers + 1);
            }
            all.push(task);
        }
        all
    }

    fn place(&self, task: usize, by_rows: bool) -> Place {
        Place {
            offset: self.offsets[task] as u32,
            moves: if by_rows && self.readers[task].is_none() { u32::MAX } else { 0 },
            is_scalar: self.plan.tasks[task].length == 1,
        }
    }
}

fn is_load(plan: &Plan, task: usize) -> bool {
    matches!(plan.tasks[task].kind, Kind::Load(_))
}

fn row_op(kind: &Kind) -> RowOp {
    match kind {
        Kind::Arithmetic(op) => RowOp::Arithmetic(*op),
        Kind::Load(Op::Array(values)) => RowOp::Load((**values).clone()),
        Kind::Dot(false) => RowOp::Dot,
        Kind::Dot(true) => RowOp::GuardedDot,
        Kind::SumOfLogarithms(logarithm) => RowOp::SumOfLogarithms(*logarithm),
        Kind::Node(Op::Map(function)) => RowOp::Map(*function),
        Kind::Node(Op::Fill) => RowOp::Fill,
        Kind::Node(Op::Sum) => RowOp::Sum,
        Kind::Node(Op::Extreme(function)) => RowOp::Extreme(*function),
        Kind::Node(Op::Gather(index)) => RowOp::Gather(index.clone()),
        Kind::Node(Op::Scatter(index)) => RowOp::Scatter(index.clone()),
        Kind::Node(Op::Product(matrix)) => RowOp::Product(matrix.clone()),
        Kind::Node(Op::TransposedProduct(matrix)) => RowOp::TransposedProduct(matrix.clone()),
        _ => unreachable!("{kind:?} does not run in a loop"),
    }
}
