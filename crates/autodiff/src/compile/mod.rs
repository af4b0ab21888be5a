//! Compiling a recording for particular inputs.

mod lower;
mod revise;

use std::ops::Range;
use std::sync::Arc;

use flujo_math::Function::{Select, TimesOrZero};
use rustc_hash::FxHashSet;

use crate::executor::Compiled;
use crate::graph::{NodeId, Op, Recording};
use crate::ir::{Id, Ir};
use crate::order::reachable;
use crate::program::Code;
use crate::{Array, GraphError, Program, Shape};

/// Turns the nodes of a [`Recording`] into [`Program`]s.
///
/// Any node can first be cut off from what it was computed from, and [fixed](Compiler::fix) at a
/// value or [freed](Compiler::free) to be an input. That is how one recording serves new data.
/// Programs from one compiler share their simplified nodes and their copies of the data.
///
/// ```
/// use flujo_autodiff::Graph;
/// use ndarray::array;
///
/// let graph = Graph::new();
/// let (slope, x) = (graph.variable("slope", ()), graph.constant(vec![1.0, 2.0]));
/// let [slope, x, y] = [slope, x, slope * x].map(|expr| graph.id(expr));
/// let recording = graph.finish()?;
///
/// let mut compiler = recording.compiler();
/// compiler.fix(x, array![1.0, 2.0, 3.0].into_dyn().into_shared())?;
/// let mut values = [0.0; 3];
/// compiler.program(&[slope], &[y])?.executor().run(&[10.0], &mut values);
/// assert_eq!(values, [10.0, 20.0, 30.0]);
/// # Ok::<(), flujo_autodiff::GraphError>(())
/// ```
#[derive(Debug)]
pub struct Compiler<'r> {
    recording: &'r Recording,
    ir: Ir,
    shapes: Vec<Option<Shape>>,
    lowered: Vec<Option<Id>>,
}

impl Recording {
    /// A compiler in which every node still has the value that it was recorded with.
    pub fn compiler(&self) -> Compiler<'_> {
        let count = self.nodes.len();
        Compiler {
            recording: self,
            ir: Ir::default(),
            shapes: vec![None; count],
            lowered: vec![None; count],
        }
    }
}

impl Compiler<'_> {
    /// Gives `node` this value, which may have a new shape. Do so before anything uses the node.
    ///
    /// # Errors
    ///
    /// If the array has more than two axes.
    pub fn fix(&mut self, node: NodeId, value: Array) -> Result<(), GraphError> {
        let mut constant = self.recording[node].clone();
        (constant.op, constant.operands) = (Op::Constant(Box::new(value.clone())), Vec::new());
        self.shapes[node.0] = Some(self.recording.shape_of(&constant, &[])?);
        self.lowered[node.0] = Some(self.ir.array(flatten(value)));
        Ok(())
    }

    /// Makes `node` a variable of this shape. Do so before anything uses the node.
    pub fn free(&mut self, node: NodeId, shape: Shape) {
        self.shapes[node.0] = Some(shape);
        self.lowered[node.0] = Some(self.ir.leaf(shape.size()));
    }

    /// The shape of a node.
    ///
    /// # Errors
    ///
    /// If the new shapes do not fit together.
    pub fn shape(&mut self, node: NodeId) -> Result<Shape, GraphError> {
        let recording = self.recording;
        let missing = reachable(&[node], |id, pending| {
            pending.extend(recording[id].operands.iter().filter(|_| self.shapes[id.0].is_none()));
        });
        for id in missing {
            if self.shapes[id.0].is_none() {
                let shapes = self.operand_shapes(id);
                self.shapes[id.0] = Some(recording.shape_of(&recording[id], &shapes)?);
            }
        }
        Ok(self.settled_shape(node))
    }

    /// The value of a node, if it depends on no variable.
    ///
    /// # Errors
    ///
    /// If shapes do not fit, or an index is out of range.
    pub fn constant(&mut self, node: NodeId) -> Result<Option<Array>, GraphError> {
        let (id, shape) = (self.lower(node)?, self.settled_shape(node));
        let values = self.ir.values(id, shape.size());
        Ok(values.and_then(|values| values.into_shape_with_order(shape.axes()).ok()))
    }

    /// The program that takes `inputs` end to end, and gives `outputs` end to end.
    ///
    /// # Errors
    ///
    /// If shapes do not fit, an index is out of range, or `inputs` are not variables or lack one
    /// that the outputs need.
    pub fn program(
        &mut self,
        inputs: &[NodeId],
        outputs: &[NodeId],
    ) -> Result<Program, GraphError> {
        let outputs =
            outputs.iter().map(|&node| Ok((self.lower(node)?, self.settled_shape(node).size())));
        let outputs = outputs.collect::<Result<Vec<_>, GraphError>>()?;
        let inputs = self.variables(inputs)?;
        self.finish(&inputs, &outputs, None)
    }

    /// The program that takes `inputs`, and gives the elements of `output` at these positions. If
    /// `output` is computed row by row, the other rows cost nothing.
    ///
    /// # Errors
    ///
    /// As [`Compiler::program`].
    pub fn program_of_elements(
        &mut self,
        inputs: &[NodeId],
        output: NodeId,
        positions: &[usize],
    ) -> Result<Program, GraphError> {
        let (rows, size) = (self.lower(output)?, self.settled_shape(output).size());
        if positions.iter().any(|&position| position >= size) {
            return Err(self.misuse(output, "has fewer elements than were asked for"));
        }
        let taken = self.ir.restrict(rows, positions);
        let inputs = self.variables(inputs)?;
        self.finish(&inputs, &[(taken, positions.len())], None)
    }

    /// The program that takes `inputs`, and gives the sum of `output` and then its gradient.
    ///
    /// # Errors
    ///
    /// As [`Compiler::program`].
    pub fn gradient(&mut self, output: NodeId, inputs: &[NodeId]) -> Result<Program, GraphError> {
        let (value, inputs) = (self.total(output)?, self.variables(inputs)?);
        self.with_gradient(&[value], &inputs, &[])
    }

    /// The program that takes `inputs` and then a weight for each of `outputs`. It gives the sum of
    /// each output, and then the gradient of their weighted sum. A weight of zero drops its output,
    /// even if that is not finite.
    ///
    /// # Errors
    ///
    /// As [`Compiler::program`].
    pub fn weighted_gradient(
        &mut self,
        outputs: &[NodeId],
        inputs: &[NodeId],
    ) -> Result<Program, GraphError> {
        let totals = outputs.iter().map(|&output| self.total(output));
        let totals = totals.collect::<Result<Vec<_>, GraphError>>()?;
        let weights: Vec<_> = totals.iter().map(|_| self.ir.leaf(1)).collect();
        let inputs = self.variables(inputs)?;
        self.with_gradient(&totals, &inputs, &weights)
    }

    /// The program for the `totals` and the gradient of their weighted sum. One total needs no
    /// weight.
    fn with_gradient(
        &mut self,
        totals: &[Id],
        inputs: &[Id],
        weights: &[Id],
    ) -> Result<Program, GraphError> {
        let given = [inputs, weights].concat();
        let outputs = self.totals_and_gradients(totals, inputs, weights);
        let whole = self.finish(&given, &outputs, None)?;
        let Some((usual, holds)) = self.ir.assuming_the_usual(totals) else { return Ok(whole) };
        let usual: Vec<_> = usual.into_iter().map(|total| self.ir.collect_terms(total)).collect();
        let mut outputs = self.totals_and_gradients(&usual, inputs, weights);
        let undefined = self.ir.number(f64::NAN);
        outputs[0].0 = self.ir.map(Select, &[holds, usual[0], undefined]);
        self.finish(&given, &outputs, Some(whole))
    }

    fn totals_and_gradients(
        &mut self,
        totals: &[Id],
        inputs: &[Id],
        weights: &[Id],
    ) -> Vec<(Id, usize)> {
        let (zero, one) = (self.ir.number(0.0), self.ir.number(1.0));
        let sum = totals.iter().enumerate().fold(zero, |sum, (at, &total)| {
            let term = self.ir.map(TimesOrZero, &[*weights.get(at).unwrap_or(&one), total]);
            self.ir.add(sum, term)
        });
        let gradients = self.ir.pull_back(sum, one, inputs).into_iter();
        let gradients = gradients.zip(inputs.iter().map(|&input| self.ir[input].length));
        totals.iter().map(|&total| (total, 1)).chain(gradients).collect()
    }

    /// The sum of a node's elements, with like terms collected.
    fn total(&mut self, node: NodeId) -> Result<Id, GraphError> {
        let rows = self.lower(node)?;
        let sum = self.ir.sum(rows, self.settled_shape(node).size());
        Ok(self.ir.collect_terms(sum))
    }

    fn variables(&mut self, nodes: &[NodeId]) -> Result<Vec<Id>, GraphError> {
        let variable = |&node: &NodeId| match self.lower(node)? {
            id if self.ir.is_leaf(id) => Ok(id),
            _ => Err(self.misuse(node, "is not a variable, so it cannot be an input")),
        };
        nodes.iter().map(variable).collect()
    }

    fn finish(
        &self,
        inputs: &[Id],
        outputs: &[(Id, usize)],
        fallback: Option<Program>,
    ) -> Result<Program, GraphError> {
        let roots: Vec<_> = outputs.iter().map(|output| output.0).collect();
        let needed = self.ir.needed(&roots, |_| false).into_iter();
        let mut missing: FxHashSet<_> = needed.filter(|&id| self.ir.is_leaf(id)).collect();
        // Only the inputs that are read take room, and time to copy.
        let (mut used, mut reads, mut end) = (Vec::new(), Vec::<Range<usize>>::new(), 0);
        for &input in inputs {
            let start = end;
            end += self.ir[input].length;
            if missing.remove(&input) {
                used.push(input);
                match reads.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => reads.push(start..end),
                }
            }
        }
        if let Some(missing) = missing.into_iter().min() {
            let node = self.lowered.iter().position(|&id| id == Some(missing)).unwrap_or(0);
            return Err(
                self.misuse(NodeId(node), "is needed, but is not among the program's inputs")
            );
        }
        let code = Code::new(&self.ir, &used, outputs)?;
        Ok(Program(Arc::new(Compiled { code, reads, input_length: end, fallback })))
    }

    fn misuse(&self, node: NodeId, problem: &str) -> GraphError {
        let problem = format!("{} {problem}", self.recording.describe(node));
        GraphError::Misuse { problem, location: self.recording[node].location }
    }

    fn lower(&mut self, node: NodeId) -> Result<Id, GraphError> {
        if let Some(id) = self.lowered[node.0] {
            return Ok(id);
        }
        self.shape(node)?;
        let recording = self.recording;
        let missing = reachable(&[node], |id, pending| {
            pending.extend(
                recording[id].value_operands().iter().filter(|_| self.lowered[id.0].is_none()),
            );
        });
        for id in missing {
            if self.lowered[id.0].is_none() {
                self.lowered[id.0] = Some(self.lower_one(id)?);
            }
        }
        Ok(self.lowered[node.0].expect("the node is among those just lowered"))
    }

    fn settled_shape(&self, node: NodeId) -> Shape {
        self.shapes[node.0].expect("shapes are settled from the operands up")
    }

    fn operand_shapes(&self, node: NodeId) -> Vec<Shape> {
        self.recording[node].operands.iter().map(|&operand| self.settled_shape(operand)).collect()
    }
}

/// The elements row by row, without a copy if they lie that way already.
fn flatten(array: Array) -> ndarray::ArcArray1<f64> {
    let shared = array.clone().into_shape_with_order(array.len()).ok();
    shared
        .filter(|flat| flat.is_standard_layout())
        .unwrap_or_else(|| array.iter().copied().collect())
}
