//! How long a program will take, for the choice between two that give the same result.

use flujo_math::Function::{Add, Div, Mul, Sub, TimesOrZero};

use super::{Id, Ir, Op};

/// Starting an instruction on an array, and calling an operation.
const ARRAY: f64 = 8.0;
const CALL: f64 = 40.0;
/// A function other than arithmetic.
const FUNCTION: f64 = 8.0;
/// An element of an array.
const LANE: f64 = 0.125;

impl Ir {
    /// Roughly, in scalar additions, for outputs given as (node, length).
    pub(crate) fn duration(&self, outputs: &[(Id, usize)]) -> f64 {
        let outputs: Vec<_> = outputs.iter().map(|output| output.0).collect();
        let cost = |id: Id| {
            let node = &self[id];
            let length =
                node.operands.iter().map(|&id| self[id].length).fold(node.length, usize::max);
            let (start, each) = match &node.op {
                Op::Leaf(_) | Op::Number(_) | Op::Array(_) | Op::View(_) => return 0.0,
                Op::Map(Add | Sub | Mul | Div | TimesOrZero) => (ARRAY, 1.0),
                Op::Map(_) => (ARRAY, FUNCTION),
                Op::Product(matrix) | Op::TransposedProduct(matrix) => {
                    (CALL, matrix.rows.min(matrix.columns) as f64)
                }
                Op::Call(_) | Op::Pullback(..) => (CALL, 2.0 * FUNCTION),
                _ => (ARRAY, FUNCTION / 2.0),
            };
            if length == 1 { each } else { start + LANE * each * length as f64 }
        };
        self.needed(&outputs, |_| false).into_iter().map(cost).sum()
    }
}
