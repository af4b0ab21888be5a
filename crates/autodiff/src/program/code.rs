//! The instructions that an executor runs. Every number in them is a place in the arena.

use flujo_math::{Function, MAX_ARITY};
use ndarray::ArcArray1;

use crate::ir::{Index, KnownMatrix, Shared};
use crate::operation::Call;

/// The values that one vector instruction handles.
pub(crate) const LANES: usize = 8;

/// The most rows that a loop takes at a time, so that its working values stay in the L1 cache.
pub(crate) const TILE: usize = 256;

/// What the executor does in line, with no call and no copy of a scalar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    TimesOrZero,
    /// a·b + c.
    MultiplyAdd,
    /// a·b − c.
    MultiplySubtract,
    /// c − a·b.
    SubtractProduct,
    /// `a.times_or_zero(b)` + c.
    TimesOrZeroAdd,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Logarithm {
    Ln,
    Ln1p,
    Softplus,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum ScalarOp {
    Arithmetic(Arithmetic),
    Map(Function),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ScalarInstruction {
    pub op: ScalarOp,
    pub output: u32,
    pub operands: [u32; MAX_ARITY],
}

/// Where an instruction of a loop finds the current tile of a value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    pub offset: u32,
    /// All ones for an array that is kept whole, and 0 for a scalar or a buffer of one tile.
    pub moves: u32,
    pub is_scalar: bool,
}

impl Place {
    #[inline(always)]
    pub(crate) fn at(self, first_row: usize) -> usize {
        (self.offset + (first_row as u32 & self.moves)) as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) enum RowOp {
    Arithmetic(Arithmetic),
    Map(Function),
    Fill,
    Load(ArcArray1<f64>),
    Gather(Shared<Index>),
    Product(Shared<KnownMatrix>),
    Sum,
    Extreme(Function),
    Dot,
    GuardedDot,
    SumOfLogarithms(Logarithm),
    Scatter(Shared<Index>),
    /// Its output is followed by [`LANES`] running sums for each column.
    TransposedProduct(Shared<KnownMatrix>),
}

#[derive(Clone, Debug)]
pub(crate) struct RowInstruction {
    pub op: RowOp,
    pub output: Place,
    pub operands: [Place; MAX_ARITY],
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Scalars(Vec<ScalarInstruction>),
    Loop {
        rows: usize,
        tile: usize,
        instructions: Vec<RowInstruction>,
    },
    /// A long loop, by its number among the code's splits.
    Split(usize),
    /// Zeros, plus each part, given as (place, offset in the output, length).
    Assemble {
        output: usize,
        length: usize,
        parts: Vec<(usize, usize, usize)>,
    },
    /// The output lies after every operand, and the scratch space after it. With `wanted` it is
    /// the pullback, whose last two operands are the call's output and its adjoint.
    Call {
        call: Shared<Call>,
        wanted: Option<Vec<bool>>,
        operands: Vec<usize>,
        output: usize,
        length: usize,
        scratch: usize,
    },
}
