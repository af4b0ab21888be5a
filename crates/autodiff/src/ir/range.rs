//! Bounds on a node's elements, which settle conditions such as `exp(x) > 0` when compiling.
//!
//! The bounds are those of exact arithmetic on finite inputs: nothing overflows to infinity or
//! underflows to zero.

use flujo_math::Function;

use super::{Id, Ir, Node, Op};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
}

const FINITE: Range = Range { low: f64::MIN, high: f64::MAX };

impl Range {
    fn spanning(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let (mut low, mut high, mut defined) = (f64::INFINITY, f64::NEG_INFINITY, true);
        for value in values {
            (low, high) =
                (if value < low { value } else { low }, if value > high { value } else { high });
            defined &= !value.is_nan();
        }
        (defined && low <= high).then_some(Self { low, high })
    }

    pub(super) fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub(super) fn excludes_zero(self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }

    fn without_overflow(self) -> Self {
        Self { low: self.low.clamp(f64::MIN, f64::MAX), high: self.high.clamp(f64::MIN, f64::MAX) }
    }

    /// The range of a function that is monotone in each of two finite arguments.
    fn corners(function: Function, a: Self, b: Self) -> Option<Self> {
        let corners = [[a.low, b.low], [a.low, b.high], [a.high, b.low], [a.high, b.high]];
        let range = Self::spanning(corners.map(|corner| function.scalar(&corner)))?;
        (a.is_finite() && b.is_finite()).then(|| range.without_overflow())
    }

    /// The range of a sum of any number of elements, none included.
    fn summed(self) -> Self {
        Self {
            low: if self.low >= 0.0 { 0.0 } else { f64::MIN },
            high: if self.high <= 0.0 { 0.0 } else { f64::MAX },
        }
    }
}

impl Ir {
    pub(super) fn range(&self, id: Id) -> Option<Range> {
        self.ranges[id.0]
    }

    pub(super) fn is_finite(&self, id: Id) -> bool {
        self.range(id).is_some_and(Range::is_finite)
    }

    pub(super) fn is_non_negative(&self, id: Id) -> bool {
        self.range(id).is_some_and(|range| range.low >= 0.0)
    }

    /// Notes that xₜ = aₜ·xₜ₋₁ + bₜ is at least the least b, if x₀, a and b are never negative.
    pub(crate) fn bound_recurrence(&mut self, carries: Id, inputs @ [.., offsets]: [Id; 3]) {
        if inputs.iter().all(|&id| self.is_non_negative(id) && self.is_finite(id)) {
            self.ranges[carries.0] =
                self.range(offsets).map(|range| Range { high: f64::MAX, ..range });
        }
    }

    /// The range of parts that are added at these offsets to `length` zeros.
    fn assembled_range(&self, offsets: &[usize], parts: &[Id], length: usize) -> Option<Range> {
        let ranges = parts.iter().map(|&part| self.range(part).filter(|range| range.is_finite()));
        let ranges: Vec<_> = ranges.collect::<Option<_>>()?;
        let follow =
            |end, (&offset, &part): (&usize, &Id)| (offset == end).then(|| end + self[part].length);
        match offsets.iter().zip(parts).try_fold(0, follow) == Some(length) {
            true => Range::spanning(ranges.iter().flat_map(|range| [range.low, range.high])),
            false => Some(FINITE),
        }
    }

    /// The outcome of a comparison, if the ranges settle it.
    pub(super) fn compare(&self, function: Function, left: Id, right: Id) -> Option<bool> {
        let (a, b) = (self.range(left)?, self.range(right)?);
        // A log probability does overflow to −∞, and formulas test for that.
        let tests_overflow = a.high == f64::NEG_INFINITY || b.high == f64::NEG_INFINITY;
        match function {
            Function::LessOrEqual if a.high <= b.low => Some(true),
            Function::Less if a.low >= b.high => Some(false),
            _ if tests_overflow => None,
            Function::Less if a.high < b.low => Some(true),
            Function::LessOrEqual if a.low > b.high => Some(false),
            Function::Equal if a.high < b.low || a.low > b.high => Some(false),
            _ => None,
        }
    }

    pub(super) fn find_range(&self, node: &Node) -> Option<Range> {
        let first = || self.range(node.operands[0]);
        match &node.op {
            Op::Leaf(_) => Some(FINITE),
            Op::Number(bits) => Range::spanning([f64::from_bits(*bits)]),
            Op::Array(values) => Range::spanning(values.as_slice()?.iter().copied()),
            Op::Map(function) => self.map_range(*function, &node.operands),
            Op::Fill | Op::Extreme(_) | Op::View(_) | Op::Gather(_) => first(),
            Op::Sum | Op::Scatter(_) => {
                first().filter(|range| range.is_finite()).map(Range::summed)
            }
            Op::Product(matrix) | Op::TransposedProduct(matrix) => {
                first().filter(|range| range.is_finite() && matrix.is_finite).and(Some(FINITE))
            }
            Op::Assemble(offsets) => self.assembled_range(offsets, &node.operands, node.length),
            Op::Call(_) | Op::Pullback(..) => None,
        }
    }

    fn map_range(&self, function: Function, operands: &[Id]) -> Option<Range> {
        use Function::*;
        let (low, high) = function.range();
        let stated = Range { low, high };
        let range = |operand: usize| self.range(operands[operand]);
        let positive = |range: Range| Range { low: range.low.max(f64::MIN_POSITIVE), ..range };
        match function {
            Less | LessOrEqual | Equal => Some(stated),
            Select => {
                let (a, b) = (range(1)?, range(2)?);
                Range::spanning([a.low, a.high, b.low, b.high])
            }
            Add | Sub | Min | Max => Range::corners(function, range(0)?, range(1)?),
            Mul | TimesOrZero | Div => {
                let (a, b) = (range(0)?, range(1)?);
                let mut product = Range::corners(function, a, b)?;
                if operands[0] == operands[1] {
                    product.low = product.low.max(0.0);
                }
                let product = if a.low > 0.0 && b.low > 0.0 { positive(product) } else { product };
                (function != Div || b.excludes_zero()).then_some(product)
            }
            Ln => range(0).filter(|x| x.low > 0.0 && x.is_finite()).and(Some(FINITE)),
            Ln1p => range(0).filter(|x| x.low > -1.0 && x.is_finite()).and(Some(FINITE)),
            Sqrt => {
                let x = range(0).filter(|x| x.low >= 0.0)?;
                Range::spanning([x.low.sqrt(), x.high.sqrt().max(x.high)])
            }
            Abs | Floor | Exp | ExpM1 | Sin | Cos | Atan | Tanh | Sigmoid | Softplus => {
                range(0).filter(|x| x.is_finite()).map(|_| stated.without_overflow())
            }
            _ => None,
        }
    }
}
