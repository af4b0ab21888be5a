//! Elementwise nodes: constant folding, algebraic identities and conditions.

use std::cell::Cell;

use flujo_math::Function::{self, *};
use flujo_math::{MAX_ARITY, simd};

use super::{Id, Ir, Node, Op};

/// How many elements are folded at a time.
const CHUNK: usize = 256;

impl Ir {
    pub(crate) fn map(&mut self, function: Function, operands: &[Id]) -> Id {
        let mut operands = operands.to_vec();
        if matches!(function, Add | Mul | TimesOrZero | Equal) {
            // Scalars come first, and known values first among their kind.
            operands.sort_by_key(|&id| (!self.is_scalar(id), !self.is_known(id), id));
        }
        let lengths = operands.iter().map(|&id| self[id].length);
        let length = lengths.reduce(|a, b| if a == 1 { b } else { a }).unwrap_or(1);
        let request = Node { op: Op::Map(function), operands: operands.clone(), length };
        self.answer(request, |ir| {
            ir.fold(function, &operands, length)
                .or_else(|| ir.repair(function, &operands))
                .or_else(|| ir.simplify(function, &operands))
                .or_else(|| ir.map_before_gather(function, &operands))
        })
    }

    pub(crate) fn add(&mut self, a: Id, b: Id) -> Id {
        self.map(Add, &[a, b])
    }

    pub(crate) fn multiply(&mut self, a: Id, b: Id) -> Id {
        self.map(Mul, &[a, b])
    }

    pub(crate) fn times(&mut self, factor: f64, id: Id) -> Id {
        let factor = self.number(factor);
        self.multiply(factor, id)
    }

    /// An array as a scalar times an array, and a scalar as itself times 1.
    pub(super) fn split_scale(&mut self, id: Id) -> (Id, Id) {
        let one = self.number(1.0);
        if self.is_scalar(id) {
            return (id, one);
        }
        match (self.as_map(id, Mul), self.as_map(id, Div)) {
            (Some([scale, rest]), _) if self.is_scalar(scale) => (scale, rest),
            (_, Some([rest, divisor])) if self.is_scalar(divisor) => {
                let (scale, rest) = self.split_scale(rest);
                (self.map(Div, &[scale, divisor]), rest)
            }
            _ => (one, id),
        }
    }

    /// A node as a known number times the rest.
    pub(super) fn split_number(&self, id: Id) -> (f64, Id) {
        let split = self.as_map(id, Mul).and_then(|[a, b]| Some((self.as_number(a)?, b)));
        split.unwrap_or((1.0, id))
    }

    /// The x of which `id` is the negative, if it is written that way.
    pub(super) fn as_negative(&self, id: Id) -> Option<Id> {
        let (factor, rest) = self.split_number(id);
        (factor == -1.0).then_some(rest)
    }

    pub(super) fn is(&self, id: Id, number: f64) -> bool {
        self.as_number(id) == Some(number)
    }

    fn fold(&mut self, function: Function, operands: &[Id], length: usize) -> Option<Id> {
        if length != 0 && !operands.iter().all(|&id| self.is_known(id)) {
            return None;
        }
        let mut point = [f64::NAN; MAX_ARITY];
        for (value, &id) in point.iter_mut().zip(operands) {
            *value = self.as_number(id).unwrap_or(f64::NAN);
        }
        if length == 1 {
            return Some(self.number(function.scalar(&point[..operands.len()])));
        }
        let mut values = vec![0.0; length];
        let mut buffers = point.map(|value| vec![value; length.min(CHUNK)]);
        for (chunk, output) in values.chunks_mut(CHUNK).enumerate() {
            let mut arguments = Vec::with_capacity(operands.len());
            for (buffer, &id) in buffers.iter_mut().zip(operands) {
                let buffer = &mut buffer[..output.len()];
                if let Some(array) = self.as_array(id) {
                    buffer.copy_from_slice(&array[chunk * CHUNK..][..output.len()]);
                }
                arguments.push(Cell::from_mut(buffer).as_slice_of_cells());
            }
            function.vector(simd::level(), &arguments, Cell::from_mut(output).as_slice_of_cells());
        }
        Some(self.array(values))
    }

    fn simplify(&mut self, function: Function, operands: &[Id]) -> Option<Id> {
        match (function, operands) {
            (Neg, &[x]) => Some(self.times(-1.0, x)),
            (Add, &[a, b]) if self.is(a, 0.0) => Some(b),
            (Add, &[a, b]) => match (self.as_negative(a), self.as_negative(b)) {
                (_, Some(b)) => Some(self.map(Sub, &[a, b])),
                (Some(a), _) => Some(self.map(Sub, &[b, a])),
                _ => None,
            },
            (Sub | Div | Pow, &[a, b]) if self.is(b, f64::from(function != Sub)) => Some(a),
            (Sub, &[a, b]) if self.is(a, 0.0) => Some(self.times(-1.0, b)),
            (Sub, &[a, b]) => self.as_negative(b).map(|b| self.add(a, b)),
            (Mul, &[a, b]) => self.simplify_product(a, b),
            (TimesOrZero, &[a, b]) => self.simplify_guarded_product(a, b),
            (Div, &[a, b]) if !self.is_scalar(a) && self.is_scalar(b) => {
                let (scale, rest) = self.split_scale(a);
                let scale = (rest != a).then(|| self.map(Div, &[scale, b]))?;
                Some(self.multiply(scale, rest))
            }
            (Pow, &[_, b]) if self.is(b, 0.0) => Some(self.number(1.0)),
            (Pow, &[a, b]) if self.is(b, 2.0) => Some(self.multiply(a, a)),
            (Pow, &[a, b]) if self.is(b, 3.0) => {
                let square = self.multiply(a, a);
                Some(self.multiply(square, a))
            }
            (Abs, &[x]) if self.is_non_negative(x) || self[x].op == Op::Map(Exp) => Some(x),
            (Less | LessOrEqual | Equal, &[a, b]) => {
                self.compare(function, a, b).map(|outcome| self.number(outcome.into()))
            }
            (Select, &[condition, then, otherwise]) => {
                self.simplify_select(condition, then, otherwise)
            }
            _ => None,
        }
    }

    fn simplify_product(&mut self, a: Id, b: Id) -> Option<Id> {
        if let Some(number) = self.as_number(a) {
            let (inner, rest) = self.split_number(b);
            if number == 1.0 {
                return Some(b);
            } else if number == 0.0 && self.is_finite(b) {
                return Some(a);
            } else if rest != b && (number * inner).is_normal() {
                return Some(self.times(number * inner, rest));
            }
        }
        if let Some([x]) = self.as_map(a, Sqrt).filter(|&[x]| a == b && self.is_non_negative(x)) {
            return Some(x);
        }
        if self.is_scalar(b) {
            return None;
        }
        if let Some([rest, divisor]) =
            self.as_map(a, Div).filter(|&[_, by]| a == b && self.is_known(by))
        {
            let inverse = [self.number(1.0), divisor];
            let inverse = self.map(Div, &inverse);
            let scaled = self.is_finite(inverse).then(|| self.multiply(inverse, rest))?;
            return Some(self.multiply(scaled, scaled));
        }
        // (x / √v)² needs no root.
        if let Some([x, root]) = self.as_map(a, Div).filter(|_| a == b)
            && let Some([v]) = self.as_map(root, Sqrt)
            && !self.is_scalar(v)
            && self.range(v).is_some_and(|range| range.low > 0.0)
        {
            let ratio = self.map(Div, &[x, v]);
            return Some(self.multiply(x, ratio));
        }
        // Scalar factors move outwards, where they merge and can leave a sum.
        let ((scale_a, rest_a), (scale_b, rest_b)) = (self.split_scale(a), self.split_scale(b));
        if rest_b == b && (rest_a == a || self.is_scalar(a)) {
            return None;
        }
        let (scale, rest) = (self.multiply(scale_a, scale_b), self.multiply(rest_a, rest_b));
        Some(self.multiply(scale, rest))
    }

    fn simplify_guarded_product(&mut self, a: Id, b: Id) -> Option<Id> {
        if self.is(a, 0.0) || self.is(b, 0.0) {
            return Some(self.number(0.0));
        }
        let is_ordinary = |id| {
            let no_zero = self.as_array(id).is_none_or(|values| !values.contains(&0.0));
            self.is_known(id) && self.is_finite(id) && no_zero
        };
        if is_ordinary(a) || is_ordinary(b) {
            return Some(self.multiply(a, b));
        }
        let ((factor_a, rest_a), (factor_b, rest_b)) = (self.split_number(a), self.split_number(b));
        let factor = factor_a * factor_b;
        ((rest_a, rest_b) != (a, b) && factor.is_normal()).then(|| {
            let rest = self.map(TimesOrZero, &[rest_a, rest_b]);
            self.times(factor, rest)
        })
    }

    fn simplify_select(&mut self, condition: Id, then: Id, otherwise: Id) -> Option<Id> {
        if self.is(condition, 0.0) {
            return Some(otherwise);
        }
        if then == otherwise || self.range(condition).is_some_and(|range| range.excludes_zero()) {
            return Some(then);
        }
        let is_comparison = matches!(self[condition].op, Op::Map(Less | LessOrEqual | Equal));
        if is_comparison && self.is(then, 1.0) && self.is(otherwise, 0.0) {
            return Some(condition);
        }
        if self.is_scalar(then) && self.is_scalar(otherwise) {
            return None;
        }
        // Both branches do the same thing to different values: choose first, and do it once.
        let ((factor_a, a), (factor_b, b)) =
            (self.split_number(then), self.split_number(otherwise));
        if a == b && self.is_known(condition) {
            let factors = [condition, self.number(factor_a), self.number(factor_b)];
            let factors = self.map(Select, &factors);
            return Some(self.multiply(factors, a));
        }
        let (outer, a, b) =
            if factor_a == factor_b { (factor_a, a, b) } else { (1.0, then, otherwise) };
        match (&self[a], &self[b]) {
            (
                Node { op: Op::Map(f), operands: x, .. },
                Node { op: Op::Map(g), operands: y, .. },
            ) if f == g && x.len() == 1 => {
                let (function, choice) = (*f, [condition, x[0], y[0]]);
                let chosen = self.map(Select, &choice);
                let value = self.map(function, &[chosen]);
                Some(self.times(outer, value))
            }
            _ => None,
        }
    }

    /// f(a\[index\], b\[index\]) = f(a, b)\[index\], which is less work when a and b are shorter.
    fn map_before_gather(&mut self, function: Function, operands: &[Id]) -> Option<Id> {
        let array = *operands.iter().find(|&&id| !self.is_scalar(id))?;
        let Op::Gather(index) = self[array].op.clone() else { return None };
        let source = |id: Id| match &self[id].op {
            _ if self.is_scalar(id) => Some(id),
            Op::Gather(other) if *other == index => Some(self[id].operands[0]),
            _ => None,
        };
        let sources: Vec<_> = operands.iter().map(|&id| source(id)).collect::<Option<_>>()?;
        (index.bound < index.positions.len()).then(|| {
            let mapped = self.map(function, &sources);
            self.gather(mapped, &index)
        })
    }
}
