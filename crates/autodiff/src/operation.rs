//! Operations on whole arrays, which users can write too.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use crate::Shape;

/// A function of whole arrays with a hand-written derivative. [`Graph::call`](crate::Graph::call)
/// puts one in a graph. Where it is undefined, it writes NaN.
///
/// ```
/// use flujo_autodiff::{Gradient, Gradients, Graph, Inputs, Operation, Shape};
///
/// /// The Euclidean length of a vector.
/// #[derive(Debug)]
/// struct Norm;
///
/// impl Operation for Norm {
///     fn shape(&self, _: &[Shape]) -> Result<Shape, String> {
///         Ok(Shape::Scalar)
///     }
///
///     fn value(&self, inputs: Inputs, output: &mut [f64], _: &mut [f64]) {
///         output[0] = inputs.values(0).iter().fold(0.0, |norm, &x| x.hypot(norm));
///     }
///
///     fn pullback(&self, inputs: Inputs, gradients: &mut Gradients, _: &mut [f64]) {
///         let scale = gradients.adjoint[0] / gradients.output[0];
///         for (gradient, x) in gradients.of(0).iter_mut().zip(inputs.values(0)) {
///             *gradient = scale * x;
///         }
///     }
/// }
///
/// let mut norm = Gradient::of(2, |graph: &Graph, x| graph.call(Norm, &[x]))?;
/// let mut gradient = [0.0; 2];
/// assert_eq!(norm.evaluate(&[0.0, 2.0], &mut gradient)?, 2.0);
/// assert_eq!(gradient, [0.0, 1.0]);
/// # Ok::<(), flujo_autodiff::GraphError>(())
/// ```
pub trait Operation: Any + Debug + Send + Sync {
    /// The shape of the output.
    ///
    /// # Errors
    ///
    /// If the operation does not apply to these shapes: say what it needs.
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String>;

    /// How many numbers of scratch space the other methods need, so that they never allocate.
    fn scratch(&self, _inputs: &[Shape]) -> usize {
        0
    }

    /// Whether each row of the output depends on that row alone of the first input, a matrix. A few
    /// rows can then be computed without the rest.
    fn is_by_rows(&self) -> bool {
        false
    }

    /// Whether each column of the output depends on that column alone of the second input, as in
    /// the solution of a linear system.
    fn is_by_columns(&self) -> bool {
        false
    }

    /// Writes every element of the output.
    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], scratch: &mut [f64]);

    /// Writes adjointᵀ · ∂output/∂input for each input. The gradients start at 0.
    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, scratch: &mut [f64]);
}

/// The inputs of an [`Operation`].
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a> {
    pub(crate) memory: &'a [f64],
    pub(crate) offsets: &'a [usize],
    pub(crate) shapes: &'a [Shape],
}

impl<'a> Inputs<'a> {
    /// The elements of an input, row by row.
    pub fn values(&self, input: usize) -> &'a [f64] {
        &self.memory[self.offsets[input]..][..self.shapes[input].size()]
    }

    /// The shape of an input.
    pub fn shape(&self, input: usize) -> Shape {
        self.shapes[input]
    }
}

/// What an [`Operation`]'s pullback reads and writes.
#[derive(Debug)]
pub struct Gradients<'a> {
    /// The operation's output.
    pub output: &'a [f64],
    /// The derivative of the final result in each element of the output.
    pub adjoint: &'a [f64],
    pub(crate) gradients: &'a mut [f64],
    pub(crate) shapes: &'a [Shape],
    pub(crate) wanted: &'a [bool],
}

impl Gradients<'_> {
    /// The gradient in one input, to be written.
    pub fn of(&mut self, input: usize) -> &mut [f64] {
        let start = self.shapes[..input].iter().map(|shape| shape.size()).sum();
        &mut self.gradients[start..][..self.shapes[input].size()]
    }

    /// Whether anything reads the gradient in this input. If not, the work can be skipped.
    pub fn is_wanted(&self, input: usize) -> bool {
        self.wanted[input]
    }
}

/// An operation at particular shapes.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub operation: Arc<dyn Operation>,
    pub inputs: Vec<Shape>,
    pub output: Shape,
}

impl Call {
    pub(crate) fn scratch(&self) -> usize {
        self.operation.scratch(&self.inputs)
    }
}
