//! The operations that a graph records, and the shapes of their results.

use std::ops::Range;
use std::sync::Arc;

use flujo_math::Function;

use super::Array;
use crate::Operation;
use crate::Shape::{self, Matrix, Scalar, Vector};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Axis {
    First,
    Last,
    /// All the elements at once.
    Both,
}

/// Positions along an axis. A negative one counts back from the end, so that a slice keeps its
/// meaning when the data change length.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub start: isize,
    pub end: Option<isize>,
}

impl Span {
    pub(crate) fn single(position: isize) -> Self {
        Self { start: position, end: (position != -1).then(|| position.saturating_add(1)) }
    }

    pub(crate) fn resolve(self, length: usize) -> Option<Range<usize>> {
        let place = |position: isize| match position {
            0.. => Some(position.unsigned_abs()).filter(|&position| position <= length),
            _ => length.checked_add_signed(position),
        };
        let (start, end) = (place(self.start)?, self.end.map_or(Some(length), place)?);
        (start <= end).then_some(start..end)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Number(f64),
    /// Boxed, since an array's header would double the size of every node.
    Constant(Box<Array>),
    Variable(Shape),
    /// The operand, as a node of its own.
    Alias,
    Map(Function),
    /// Over the last axis, or over both.
    Sum(Axis),
    Length(Axis),
    /// Items of the first operand at the positions in the second.
    Take,
    /// From each row of the first operand, the element at that row's position in the second.
    Pick,
    Slice(Axis, Span),
    /// A slice of one item, without that axis.
    Item(Axis, isize),
    /// Element or column `.0` of exactly `.1`.
    Part(usize, usize),
    Transpose,
    Reshape(Shape),
    Diagonal,
    DiagonalMatrix,
    /// The first operand, repeated along an axis to the shape of the second.
    Spread(Axis),
    Stack,
    Concatenate,
    Dot,
    Call(Arc<dyn Operation>),
    /// Inside a scan's step: what was carried in. The operand is its first value.
    Carry,
    /// Inside a scan's step: the current item of the first operand. The second is the carry.
    Current,
    /// Operands: the next carry, the `Carry`, then each `Current`, then each sequence.
    Scan,
}

impl Op {
    /// The shape of the result, or what the operation needs instead.
    pub(crate) fn shape(&self, shapes: &[Shape]) -> Result<Shape, String> {
        let need = |shape: Option<Shape>, advice: &str| shape.ok_or_else(|| advice.to_owned());
        match (self, shapes) {
            (Self::Number(_) | Self::Length(_) | Self::Sum(Axis::Both), _) => Ok(Scalar),
            (Self::Constant(array), _) => need(
                Shape::from_axes(array.shape()),
                "an array has more than two axes; reshape it to a matrix",
            ),
            (Self::Variable(shape), _) | (Self::Alias | Self::Carry, [shape]) => Ok(*shape),
            (Self::Map(_), _) => need(
                common(shapes),
                "elementwise operands need the same shape, since only scalars broadcast; use \
                 `take`, `column`, `as_rows_of` or `as_columns_of` to line them up",
            ),
            (Self::Sum(_), [shape]) => Ok(shape.without_last()),
            (Self::Take, [array, index]) => need(
                array.split_first().and_then(|(_, item)| match (*index, item) {
                    (Scalar, _) => Some(item),
                    (_, Scalar) => Some(*index),
                    (Vector(count), _) => item.repeated(count),
                    (Matrix(..), _) => None,
                }),
                "`take` picks elements of a vector, or a list of rows of a matrix",
            ),
            (Self::Pick, [array, index]) => need(
                match (*array, *index) {
                    (Vector(_), _) => Some(*index),
                    (Matrix(rows, _), _) => common(&[Vector(rows), *index]),
                    (Scalar, _) => None,
                },
                "`pick` needs a vector, or a matrix and one position for each of its rows",
            ),
            (Self::Slice(axis, span), [shape]) => need(
                sliced(*shape, *axis, *span),
                "the slice does not fit; positions count from 0, or back from the end if negative",
            ),
            (Self::Item(axis, position), [shape]) => need(
                sliced(*shape, *axis, Span::single(*position)).and_then(|slice| match axis {
                    Axis::First => slice.split_first().map(|(_, item)| item),
                    _ => Some(slice.without_last()),
                }),
                &format!("it has no position {position}; positions count from 0"),
            ),
            (Self::Part(_, count), [shape]) => need(
                (*shape != Scalar && shape.as_rows().1 == *count).then(|| shape.without_last()),
                &format!("its {count} parts were used one by one, so their number cannot change"),
            ),
            (Self::Transpose, [Matrix(rows, columns)]) => Ok(Matrix(*columns, *rows)),
            (Self::Transpose, [shape]) => Ok(*shape),
            (Self::Reshape(new), [old]) => need(
                (new.size() == old.size()).then_some(*new),
                &format!("it has another number of elements than {new}"),
            ),
            (Self::Diagonal, [Matrix(rows, columns)]) if rows == columns => Ok(Vector(*rows)),
            (Self::Diagonal, _) => need(None, "`diagonal` needs a square matrix"),
            (Self::DiagonalMatrix, [Vector(length)]) => Ok(Matrix(*length, *length)),
            (Self::DiagonalMatrix, _) => need(None, "`diagonal_matrix` needs a vector"),
            (Self::Spread(axis), [shape, like]) => {
                let fits = match (axis, *like) {
                    (Axis::First, Matrix(_, columns)) => *shape == Vector(columns),
                    (Axis::Last, Matrix(rows, _)) => *shape == Vector(rows),
                    _ => false,
                };
                let fits = fits || *shape == Scalar || shape == like;
                need(fits.then_some(*like), "the first does not repeat to the shape of the second")
            }
            (Self::Stack, []) | (Self::Concatenate, []) => Ok(Vector(0)),
            (Self::Stack, _) => need(
                common(shapes).and_then(|item| item.repeated(shapes.len())),
                "`stack` needs scalars, or vectors of one length",
            ),
            (Self::Concatenate, _) => need(
                concatenated(shapes),
                "`concatenate` needs scalars and vectors, or matrices with equally many columns",
            ),
            (Self::Dot, [left, right]) => need(
                match (*left, *right) {
                    (Vector(a), Vector(b)) if a == b => Some(Scalar),
                    (Matrix(rows, a), Vector(b)) if a == b => Some(Vector(rows)),
                    (Vector(a), Matrix(b, columns)) if a == b => Some(Vector(columns)),
                    (Matrix(rows, a), Matrix(b, columns)) if a == b => Some(Matrix(rows, columns)),
                    _ => None,
                },
                "`dot` needs the last axis of the first as long as the first axis of the second",
            ),
            (Self::Call(operation), _) => operation.shape(shapes),
            (Self::Current, [sequence, _]) => need(
                sequence.split_first().map(|(_, item)| item),
                "a scan runs over the elements of vectors or the rows of matrices",
            ),
            (Self::Scan, [next, carry, rest @ ..]) => {
                let sequences = &rest[rest.len() / 2..];
                let mut lengths = sequences.iter().map(|shape| shape.as_columns().0);
                let steps = lengths.next().filter(|&first| lengths.all(|other| other == first));
                let steps = steps.ok_or("a scan needs one or more sequences, all of one length")?;
                let advice = "a scan's carry is a scalar or a vector, and keeps its shape";
                need(carry.repeated(steps).filter(|_| next == carry), advice)
            }
            _ => unreachable!("{self:?} was recorded with {} operands", shapes.len()),
        }
    }
}

/// The shape that all have, scalars apart.
fn common(shapes: &[Shape]) -> Option<Shape> {
    let mut arrays = shapes.iter().copied().filter(|&shape| shape != Scalar);
    let first = arrays.next().unwrap_or(Scalar);
    arrays.all(|shape| shape == first).then_some(first)
}

fn sliced(shape: Shape, axis: Axis, span: Span) -> Option<Shape> {
    match (shape, axis) {
        (Scalar, _) => None,
        (Vector(length), _) => Some(Vector(span.resolve(length)?.len())),
        (Matrix(rows, columns), Axis::First) => Some(Matrix(span.resolve(rows)?.len(), columns)),
        (Matrix(rows, columns), _) => Some(Matrix(rows, span.resolve(columns)?.len())),
    }
}

fn concatenated(shapes: &[Shape]) -> Option<Shape> {
    let item = |shape: &Shape| shape.split_first().map_or(Scalar, |(_, item)| item);
    let first = item(&shapes[0]);
    let count = shapes.iter().map(|shape| shape.as_columns().0).sum();
    first.repeated(count).filter(|_| shapes.iter().all(|shape| item(shape) == first))
}
