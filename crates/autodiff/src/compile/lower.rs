//! What each recorded operation is, in the flat arrays of the simplifier.

use std::sync::Arc;

use super::{Compiler, flatten};
use crate::dense::{MatrixProduct, TakeRows};
use crate::graph::{Axis, NodeId, Op, Span};
use crate::ir::Id;
use crate::operation::Call;
use crate::{GraphError, Operation, Shape, scan};

/// With fewer rows than this, a matrix in panels is mostly padding.
const FEWEST_PANEL_ROWS: usize = 4;

impl Compiler<'_> {
    /// Lowers a node whose operands have been lowered.
    pub(super) fn lower_one(&mut self, node: NodeId) -> Result<Id, GraphError> {
        let recorded = &self.recording[node];
        let ids: Vec<_> =
            recorded.value_operands().iter().filter_map(|id| self.lowered[id.0]).collect();
        let (shapes, shape) = (self.operand_shapes(node), self.settled_shape(node));
        let (rows, columns) = shapes.first().map_or((1, 1), |shape| shape.as_rows());
        let size = shape.size();
        let ir = &mut self.ir;
        Ok(match &recorded.op {
            Op::Variable(_) | Op::Carry | Op::Current => ir.leaf(size),
            Op::Take | Op::Pick => return self.lower_lookup(node, [ids[0], ids[1]]),
            _ if size == 0 => ir.array(Vec::new()),
            Op::Number(value) => ir.number(*value),
            Op::Constant(array) => ir.array(flatten((**array).clone())),
            Op::Alias | Op::Reshape(_) => ids[0],
            Op::Map(function) => ir.map(*function, &ids),
            Op::Length(Axis::Both) => ir.number((rows * columns) as f64),
            Op::Length(_) => ir.number(columns as f64),
            Op::Sum(Axis::Both) => ir.sum(ids[0], rows * columns),
            Op::Sum(_) => {
                let index = ir.index((0..rows * columns).map(|at| at / columns), rows);
                ir.scatter(ids[0], &index)
            }
            Op::Slice(axis, span) => self.slice(ids[0], shapes[0], *axis, *span),
            Op::Item(axis, position) => {
                self.slice(ids[0], shapes[0], *axis, Span::single(*position))
            }
            Op::Part(position, _) => {
                self.slice(ids[0], shapes[0], Axis::Last, Span::single(*position as isize))
            }
            Op::Transpose => {
                ir.gather_at(ids[0], (0..size).map(|at| at % rows * columns + at / rows), size)
            }
            Op::Diagonal => ir.gather_at(ids[0], (0..size).map(|at| at * (size + 1)), size * size),
            Op::DiagonalMatrix => {
                let index = ir.index((0..columns).map(|at| at * (columns + 1)), size);
                ir.scatter(ids[0], &index)
            }
            Op::Spread(_) if shapes[0] == shape || shapes[0] == Shape::Scalar => ids[0],
            Op::Spread(Axis::First) => {
                ir.gather_at(ids[0], (0..size).map(|at| at % columns), columns)
            }
            Op::Spread(_) => {
                ir.gather_at(ids[0], (0..size).map(|at| at / (size / columns)), columns)
            }
            Op::Stack => ir.concatenate(ids.iter().map(|&id| (size / ids.len(), id))),
            Op::Concatenate => ir.concatenate(shapes.iter().map(|shape| shape.size()).zip(ids)),
            Op::Dot => self.dot([ids[0], ids[1]], [shapes[0], shapes[1]], shape),
            Op::Call(operation) => self.call(Arc::clone(operation), &ids, shapes, shape),
            Op::Scan => {
                let initial = self.lowered[self.recording[recorded.operands[1]].operands[0].0];
                let (currents, sequences) = ids[2..].split_at(ids.len() / 2 - 1);
                let recurrence = scan::Recurrence {
                    steps: shape.as_columns().0,
                    initial: initial.expect("the carry's operand is lowered before it"),
                    carry: ids[1],
                    next: ids[0],
                    sequences: currents.iter().copied().zip(sequences.iter().copied()).collect(),
                };
                return recurrence.lower(ir);
            }
        })
    }

    fn call(
        &mut self,
        operation: Arc<dyn Operation>,
        ids: &[Id],
        inputs: Vec<Shape>,
        output: Shape,
    ) -> Id {
        self.ir.call(Call { operation, inputs, output }, ids)
    }

    fn slice(&mut self, id: Id, shape: Shape, axis: Axis, span: Span) -> Id {
        let (rows, columns) =
            if axis == Axis::First { shape.as_columns() } else { shape.as_rows() };
        let resolve = |length| span.resolve(length).expect("the shape rule has checked the span");
        if axis == Axis::First {
            let range = resolve(rows);
            return self.ir.view(id, range.start * columns, range.len() * columns);
        }
        let range = resolve(columns);
        let positions =
            (0..rows).flat_map(|row| range.clone().map(move |column| row * columns + column));
        self.ir.gather_at(id, positions, rows * columns)
    }

    fn dot(&mut self, [left, right]: [Id; 2], shapes: [Shape; 2], shape: Shape) -> Id {
        let ((rows, inner), (_, columns)) = (shapes[0].as_rows(), shapes[1].as_columns());
        if rows == 1 && columns == 1 || inner == 0 {
            let products = self.ir.multiply(left, right);
            return self.ir.sum(products, inner);
        }
        if inner == 1 && (rows == 1 || columns == 1) {
            return self.ir.multiply(left, right);
        }
        if columns == 1
            && rows >= FEWEST_PANEL_ROWS
            && let Some(matrix) = self.ir.matrix(&[left], rows, inner)
        {
            return self.ir.product(&matrix, right);
        }
        if rows == 1
            && inner >= FEWEST_PANEL_ROWS
            && let Some(matrix) = self.ir.matrix(&[right], inner, columns)
        {
            return self.ir.transposed_product(&matrix, left);
        }
        self.call(Arc::new(MatrixProduct), &[left, right], shapes.to_vec(), shape)
    }

    /// `take` and `pick`, which are gathers if the index is known.
    fn lower_lookup(
        &mut self,
        node: NodeId,
        [array, mut index]: [Id; 2],
    ) -> Result<Id, GraphError> {
        let recorded = &self.recording[node];
        let (shapes, shape) = (self.operand_shapes(node), self.settled_shape(node));
        // `pick` looks within each row, which is `take` on the flattened matrix.
        let (length, width, stride) = match (&recorded.op, shapes[0]) {
            (Op::Pick, Shape::Matrix(_, columns)) => (columns, 1, columns),
            (_, array) => (array.as_columns().0, array.as_columns().1, 0),
        };
        let count = if stride == 0 { shapes[1].size() } else { shape.size() };
        let Some(positions) = self.ir.values(index, count) else {
            index = self.ir.fill(index, count);
            let operation = Arc::new(TakeRows { length, width, stride });
            return Ok(self.call(
                operation,
                &[array, index],
                vec![shapes[0], Shape::Vector(count)],
                shape,
            ));
        };
        if let Some(position) =
            positions.iter().position(|&value| TakeRows::position(value, length).is_none())
        {
            let [array, index] = [0, 1].map(|at| self.recording.describe(recorded.operands[at]));
            return Err(GraphError::Index {
                index,
                position,
                value: positions[position],
                array,
                length,
            });
        }
        let starts =
            positions.iter().enumerate().map(|(row, &at)| row * stride + at as usize * width);
        Ok(self.ir.gather_at(
            array,
            starts.flat_map(|start| start..start + width),
            shapes[0].size(),
        ))
    }
}
