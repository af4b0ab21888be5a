//! Whether a variable has the shape of a draw from its distribution.

use flujo_autodiff::Shape;

use crate::ModelError;

/// A distribution, as far as shapes go.
pub(crate) struct Source<'d> {
    pub description: &'d str,
    /// The shape that the parameters give to a draw.
    pub like: Shape,
    pub event_axes: usize,
}

impl Source<'_> {
    /// Passes if the variable `name` is one draw or several independent ones. `inputs` are the
    /// shapes of the distribution's parameters, and `describe` names one.
    pub(crate) fn check(
        &self,
        name: &str,
        found: Shape,
        inputs: &[Shape],
        describe: impl Fn(usize) -> String,
    ) -> Result<(), ModelError> {
        let error = |source_of_shape, expected| {
            Err(ModelError::Shape { variable: name.to_owned(), found, source_of_shape, expected })
        };
        if self.event_axes == 0 {
            let odd = inputs.iter().position(|&input| input != Shape::Scalar && input != found);
            return odd.map_or(Ok(()), |odd| {
                error(format!("`{}` in {}", describe(odd), self.description), inputs[odd])
            });
        }
        match (self.like, found) {
            (Shape::Vector(length), Shape::Matrix(_, columns)) if length == columns => Ok(()),
            (like, _) if like == found => Ok(()),
            (like, _) => error(format!("a draw from {}", self.description), like),
        }
    }
}
