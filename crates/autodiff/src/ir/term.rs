//! Nodes as a `Real`, so that the derivative rules of `flujo-math` can write graph.

use std::cell::RefCell;

use flujo_math::{Function, Real, real_operators};

use super::{Id, Ir};

#[derive(Clone, Copy, Debug)]
enum Term<'i> {
    Number(f64),
    Node(&'i RefCell<Ir>, Id),
}

impl Term<'_> {
    fn id(self, ir: &mut Ir) -> Id {
        match self {
            Self::Number(value) => ir.number(value),
            Self::Node(_, id) => id,
        }
    }
}

impl From<f64> for Term<'_> {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl Real for Term<'_> {
    fn apply(function: Function, arguments: &[Self]) -> Self {
        let cell = arguments.iter().find_map(|argument| match argument {
            Self::Number(_) => None,
            Self::Node(cell, _) => Some(*cell),
        });
        let Some(cell) = cell else {
            let numbers: Vec<_> = arguments.iter().filter_map(|number| number.known()).collect();
            return Self::Number(function.scalar(&numbers));
        };
        let ir = &mut *cell.borrow_mut();
        let operands: Vec<_> = arguments.iter().map(|argument| argument.id(ir)).collect();
        Self::Node(cell, ir.map(function, &operands))
    }

    fn known(self) -> Option<f64> {
        match self {
            Self::Number(value) => Some(value),
            Self::Node(cell, id) => cell.borrow().as_number(id),
        }
    }
}

real_operators!(['i] Term<'i>);

impl Ir {
    /// The derivative of `value`, which applies `function` to `operands`, in one of them.
    pub(super) fn partial(
        &mut self,
        function: Function,
        operand: usize,
        operands: &[Id],
        value: Id,
    ) -> Id {
        let cell = RefCell::new(std::mem::take(self));
        let terms: Vec<_> = operands.iter().map(|&id| Term::Node(&cell, id)).collect();
        let partial = function.partial(operand, &terms, Term::Node(&cell, value));
        let id = partial.id(&mut cell.borrow_mut());
        *self = cell.take();
        id
    }
}
