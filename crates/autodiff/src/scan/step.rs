//! The sequential part of a step, cut off from the graph around it.

use std::any::Any;

use flujo_math::Function::{self, Add, LnAddExp};
use rustc_hash::FxHashMap;

use crate::dense::{LogSumExp, MatrixProduct};
use crate::ir::{Id, Ir, Node, Op};
use crate::operation::Call;

/// A step with more elements than this in all is never written out.
const MOST_ELEMENTS: usize = 4096;

pub(super) struct Step {
    /// Leaves for the carry, for the current item of each sequence, and for each captured value.
    pub(super) inputs: Vec<Id>,
    pub(super) sequences: usize,
    pub(super) next: Id,
}

impl Step {
    /// Copies the `nodes` that lead to `next` onto new leaves in place of `inputs`. The simplifier
    /// would otherwise look through an input, and use a value that the step is not given.
    pub(super) fn new(
        ir: &mut Ir,
        inputs: &[Id],
        sequences: usize,
        nodes: &[Id],
        next: Id,
    ) -> Self {
        let mut copies: FxHashMap<_, _> =
            inputs.iter().map(|&input| (input, ir.leaf(ir[input].length))).collect();
        for &id in nodes {
            let Node { op, mut operands, length } = ir[id].clone();
            operands.iter_mut().for_each(|id| *id = *copies.get(id).unwrap_or(id));
            copies.insert(id, ir.node(op, &operands, length));
        }
        let inputs = inputs.iter().map(|input| copies[input]).collect();
        Self { inputs, sequences, next: copies[&next] }
    }

    /// Each element of the next carry, from each element of each input, by elementwise functions
    /// alone. An element may be a scalar, or an array with a value for each of many steps.
    ///
    /// None if the step is large, or has an operation that cannot be written so.
    pub(super) fn by_elements(&self, ir: &mut Ir, inputs: &[Vec<Id>]) -> Option<Vec<Id>> {
        let mut elements: FxHashMap<_, _> =
            self.inputs.iter().copied().zip(inputs.iter().cloned()).collect();
        for id in ir.needed(&[self.next], |_| false) {
            if !elements.contains_key(&id) {
                let node = ir[id].clone();
                let operands: Vec<_> = node.operands.iter().map(|id| &elements[id][..]).collect();
                elements.insert(id, write_out(ir, &node, &operands)?);
            }
        }
        let next = &elements[&self.next];
        Some((0..inputs[0].len()).map(|at| next[at % next.len()]).collect())
    }

    /// Whether [`Step::by_elements`] is worth trying.
    pub(super) fn is_small(&self, ir: &Ir) -> bool {
        let size = |&id: &Id| match &ir[id].op {
            Op::Product(matrix) | Op::TransposedProduct(matrix) => matrix.rows * matrix.columns,
            Op::Call(call) => {
                call.inputs.first().map_or(1, |left| left.as_rows().1) * ir[id].length
            }
            _ => ir[id].length,
        };
        let nodes = ir.needed(&[&self.inputs[..], &[self.next]].concat(), |_| false);
        nodes.iter().map(size).sum::<usize>() <= MOST_ELEMENTS
    }
}

fn write_out(ir: &mut Ir, node: &Node, operands: &[&[Id]]) -> Option<Vec<Id>> {
    let positions = 0..node.length;
    let source = operands.first().copied().unwrap_or_default();
    let zero = ir.number(0.0);
    Some(match &node.op {
        Op::Number(bits) => vec![ir.number(f64::from_bits(*bits))],
        Op::Array(values) => values.iter().map(|&value| ir.number(value)).collect(),
        Op::Map(function) => {
            let arguments = |at: usize| operands.iter().map(move |all| all[at % all.len()]);
            positions.map(|at| ir.map(*function, &arguments(at).collect::<Vec<_>>())).collect()
        }
        Op::Fill => vec![source[0]; node.length],
        Op::Sum => vec![fold(ir, Add, source)],
        Op::Extreme(function) => vec![fold(ir, *function, source)],
        Op::View(offset) => source[*offset..][..node.length].to_vec(),
        Op::Gather(index) => index.iter().map(|at| source[at]).collect(),
        Op::Scatter(index) => {
            let mut sums = vec![zero; node.length];
            index.iter().zip(source).for_each(|(at, &term)| sums[at] = ir.add(sums[at], term));
            sums
        }
        Op::Assemble(offsets) => {
            let mut sums = vec![zero; node.length];
            for (&offset, part) in offsets.iter().zip(operands) {
                let pairs = sums[offset..].iter_mut().zip(*part);
                pairs.for_each(|(sum, &term)| *sum = ir.add(*sum, term));
            }
            sums
        }
        Op::Product(matrix) | Op::TransposedProduct(matrix) => {
            let rows =
                (0..matrix.rows).flat_map(|row| (0..matrix.columns).map(move |at| (row, at)));
            let known: Vec<_> = rows.map(|(row, at)| ir.number(matrix.get(row, at))).collect();
            match node.op {
                Op::Product(_) => product(ir, &known, source, matrix.columns),
                _ => product(ir, source, &known, matrix.rows),
            }
        }
        Op::Call(call) => return write_out_call(ir, call, operands),
        Op::Leaf(_) | Op::Pullback(..) => return None,
    })
}

fn write_out_call(ir: &mut Ir, call: &Call, operands: &[&[Id]]) -> Option<Vec<Id>> {
    let operation: &dyn Any = &*call.operation;
    let width = Some(call.inputs.first()?.as_rows().1).filter(|&width| width > 0)?;
    if operation.is::<LogSumExp>() {
        Some(operands[0].chunks(width).map(|row| fold(ir, LnAddExp, row)).collect())
    } else if operation.is::<MatrixProduct>() {
        Some(product(ir, operands[0], operands[1], width))
    } else {
        None
    }
}

/// The product of two matrices, given row by row, that meet along `inner` elements.
fn product(ir: &mut Ir, left: &[Id], right: &[Id], inner: usize) -> Vec<Id> {
    let columns = right.len() / inner;
    let mut element = |row: &[Id], column: usize| {
        let factors = row.iter().zip(right[column..].iter().step_by(columns));
        let terms: Vec<_> = factors.map(|(&a, &b)| ir.multiply(a, b)).collect();
        fold(ir, Add, &terms)
    };
    let places = left.chunks(inner).flat_map(|row| (0..columns).map(move |column| (row, column)));
    places.map(|(row, column)| element(row, column)).collect()
}

/// Joins one or more terms in pairs, so that few of them wait for each other.
fn fold(ir: &mut Ir, function: Function, terms: &[Id]) -> Id {
    if let [only] = terms {
        return *only;
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    let halves = [fold(ir, function, left), fold(ir, function, right)];
    ir.map(function, &halves)
}
