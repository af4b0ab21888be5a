//! The graph at settled shapes, in which equal nodes are one node.
//!
//! Every node is a flat array. One of length 1 is a scalar, and stands for any array whose
//! elements are all equal. Nodes are made only through constructors that fold constants and
//! simplify, so the reverse pass is simplified as it is written.

mod columns;
mod duration;
mod elementwise;
mod index;
mod linear;
mod logarithm;
mod matrix;
mod precise;
mod range;
mod restrict;
mod reverse;
mod rows;
mod squares;
mod sum;
mod term;
mod usual;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use flujo_math::Function;
use ndarray::ArcArray1;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use index::{Index, RUN_BREAK};
pub(crate) use matrix::{KnownMatrix, PANEL, Piece, Storage};

use crate::operation::Call;
use range::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(usize);

/// A shared value that is compared by address.
#[derive(Debug)]
pub(crate) struct Shared<T>(pub Arc<T>);

impl<T> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Shared<T> {}

impl<T> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl<T> std::ops::Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    /// A value that a program is given. The number keeps leaves apart.
    Leaf(usize),
    /// A known scalar, by its bits.
    Number(u64),
    /// A known array, contiguous, whose elements are not all equal.
    Array(Shared<ArcArray1<f64>>),
    Map(Function),
    /// A scalar written out as an array, for what cannot broadcast.
    Fill,
    Sum,
    /// The `Min` or `Max` of all elements, or NaN if any is. It is only ever compared.
    Extreme(Function),
    /// The operand's elements from this offset on.
    View(usize),
    /// Zeros, plus each operand at its offset.
    Assemble(Vec<usize>),
    /// output\[i\] = operand\[index\[i\]\].
    Gather(Shared<Index>),
    /// output\[index\[i\]\] += operand\[i\].
    Scatter(Shared<Index>),
    /// A known matrix times the operand.
    Product(Shared<KnownMatrix>),
    /// A known matrix, transposed, times the operand.
    TransposedProduct(Shared<KnownMatrix>),
    Call(Shared<Call>),
    /// The gradients in all of a call's inputs, end to end, and which of them are read. Its
    /// operands are the call's inputs, its output and its adjoint.
    Pullback(Shared<Call>, Vec<bool>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub op: Op,
    pub operands: Vec<Id>,
    pub length: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Ir {
    /// Operands come before the nodes that use them.
    nodes: Vec<Node>,
    /// Bounds on each node's elements, unless one may be NaN.
    ranges: Vec<Option<Range>>,
    /// What each request has been answered with.
    answers: FxHashMap<Node, Id>,
    sums: FxHashMap<(Id, usize), Id>,
    indices: FxHashMap<(Arc<[u32]>, usize), Shared<Index>>,
    /// Known matrices, by the nodes that they are made of and their number of columns.
    matrices: FxHashMap<(Vec<Id>, usize), Shared<KnownMatrix>>,
    /// The `Assemble` nodes whose parts are in order and do not overlap.
    disjoint: FxHashSet<Id>,
    reindexed: FxHashMap<(Id, Shared<Index>), Id>,
}

impl std::ops::Index<Id> for Ir {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl Ir {
    pub(crate) fn leaf(&mut self, length: usize) -> Id {
        self.node(Op::Leaf(self.nodes.len()), &[], length)
    }

    pub(crate) fn number(&mut self, value: f64) -> Id {
        self.node(Op::Number(value.to_bits()), &[], 1)
    }

    pub(crate) fn array(&mut self, values: impl Into<ArcArray1<f64>>) -> Id {
        let values: ArcArray1<f64> = values.into();
        match values.first() {
            Some(&first) if values.iter().all(|value| value.to_bits() == first.to_bits()) => {
                self.number(first)
            }
            _ => {
                let length = values.len();
                self.node(Op::Array(Shared::new(values)), &[], length)
            }
        }
    }

    pub(crate) fn as_number(&self, id: Id) -> Option<f64> {
        match self[id].op {
            Op::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(crate) fn as_array(&self, id: Id) -> Option<&[f64]> {
        match &self[id].op {
            Op::Array(values) => values.as_slice(),
            _ => None,
        }
    }

    /// The elements of a known node, with a scalar repeated to `length`.
    pub(crate) fn values(&self, id: Id, length: usize) -> Option<ArcArray1<f64>> {
        match &self[id].op {
            Op::Number(bits) => Some(ArcArray1::from_elem(length, f64::from_bits(*bits))),
            Op::Array(values) => Some(values.0.as_ref().clone()),
            Op::Fill => self.values(self[id].operands[0], length),
            _ => None,
        }
    }

    pub(crate) fn is_known(&self, id: Id) -> bool {
        matches!(self[id].op, Op::Number(_) | Op::Array(_))
    }

    pub(crate) fn is_leaf(&self, id: Id) -> bool {
        matches!(self[id].op, Op::Leaf(_))
    }

    pub(crate) fn is_scalar(&self, id: Id) -> bool {
        self[id].length == 1
    }

    /// The operands of `id`, if it applies `function`.
    pub(crate) fn as_map<const N: usize>(&self, id: Id, function: Function) -> Option<[Id; N]> {
        let node = &self[id];
        (node.op == Op::Map(function)).then(|| node.operands[..].try_into().ok()).flatten()
    }

    /// The outputs and all that they are computed from, looking no further back than `is_given`.
    pub(crate) fn needed(&self, outputs: &[Id], is_given: impl Fn(Id) -> bool) -> Vec<Id> {
        crate::order::reachable(outputs, |id, pending| {
            if !is_given(id) {
                pending.extend(&self[id].operands);
            }
        })
    }

    /// The one node with this operation and these operands, as it stands.
    pub(crate) fn node(&mut self, op: Op, operands: &[Id], length: usize) -> Id {
        self.answer(Node { op, operands: operands.to_vec(), length }, |_| None)
    }

    /// The node for a request: the one that answered it before, or else what `simplify` makes of
    /// it, or else the request itself.
    fn answer(&mut self, request: Node, simplify: impl FnOnce(&mut Self) -> Option<Id>) -> Id {
        if let Some(&id) = self.answers.get(&request) {
            return id;
        }
        let id = simplify(self).unwrap_or_else(|| {
            self.ranges.push(self.find_range(&request));
            self.nodes.push(request.clone());
            Id(self.nodes.len() - 1)
        });
        self.answers.insert(request, id);
        id
    }
}
