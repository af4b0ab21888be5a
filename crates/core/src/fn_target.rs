//! A hand-written closure as a target.

use crate::{
    BlockKind, Data, Dimension, Evaluator, Layout, Role, Stream, Target, ValueError, Variable,
};

/// A target made of a closure that returns the log density and writes its gradient.
///
/// The position is the one vector variable `x`, unless [`FnTarget::with_variables`] names its parts.
#[derive(Clone)]
pub struct FnTarget<F> {
    layout: Layout,
    log_density: F,
    has_gradient: bool,
    gaussian_blocks: Vec<usize>,
}

impl<F: Fn(&[f64], &mut [f64]) -> f64 + Sync> FnTarget<F> {
    /// A target over `dimension` real numbers.
    pub fn new(dimension: usize, log_density: F) -> Self {
        Self::with_variables([vector(dimension)], log_density)
    }

    /// A target whose position holds the elements of these variables, one after another.
    pub fn with_variables(variables: impl IntoIterator<Item = Variable>, log_density: F) -> Self {
        let mut layout = Layout::default();
        for variable in variables {
            let size = variable.size();
            layout.push_block(variable, size, BlockKind::Continuous);
        }
        Self { layout, log_density, has_gradient: true, gaussian_blocks: Vec::new() }
    }

    /// Declares the variables, counted from 0, whose prior given the others is jointly normal.
    #[must_use]
    pub fn with_gaussian_blocks(self, blocks: impl IntoIterator<Item = usize>) -> Self {
        Self { gaussian_blocks: blocks.into_iter().collect(), ..self }
    }
}

impl FnTarget<()> {
    /// A target over `dimension` real numbers, from the log density alone. Methods that need a
    /// gradient refuse it.
    pub fn without_gradient(
        dimension: usize,
        log_density: impl Fn(&[f64]) -> f64 + Sync,
    ) -> FnTarget<impl Fn(&[f64], &mut [f64]) -> f64 + Sync> {
        Self::with_variables_without_gradient([vector(dimension)], log_density)
    }

    /// [`FnTarget::with_variables`] from the log density alone.
    pub fn with_variables_without_gradient(
        variables: impl IntoIterator<Item = Variable>,
        log_density: impl Fn(&[f64]) -> f64 + Sync,
    ) -> FnTarget<impl Fn(&[f64], &mut [f64]) -> f64 + Sync> {
        let target = FnTarget::with_variables(variables, move |position, gradient| {
            gradient.fill(f64::NAN);
            log_density(position)
        });
        FnTarget { has_gradient: false, ..target }
    }
}

fn vector(dimension: usize) -> Variable {
    Variable::new("x", Role::Parameter, vec![Dimension::unnamed(dimension)])
}

impl<F: Fn(&[f64], &mut [f64]) -> f64 + Sync> Target for FnTarget<F> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(FnEvaluator(&self.log_density))
    }

    fn has_gradient(&self) -> bool {
        self.has_gradient
    }

    fn gaussian_blocks(&self) -> Vec<usize> {
        self.gaussian_blocks.clone()
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        for (block, elements) in self.layout.match_values(values)? {
            position[block.coordinates.clone()].copy_from_slice(&elements);
        }
        Ok(())
    }
}

struct FnEvaluator<'f, F>(&'f F);

impl<F: Fn(&[f64], &mut [f64]) -> f64 + Sync> Evaluator for FnEvaluator<'_, F> {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        (self.0)(position, gradient)
    }

    fn values(&mut self, position: &[f64], _: &mut Stream, values: &mut [f64]) {
        values.copy_from_slice(position);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target() -> impl Target {
        let mean = Variable::new("mean", Role::Parameter, vec![]);
        let effect = Variable::new("effect", Role::Parameter, vec![Dimension::unnamed(2)]);
        FnTarget::with_variables([mean, effect], |_, _| 0.0)
    }

    fn placed(values: Data) -> Result<[f64; 3], String> {
        let mut position = [9.0; 3];
        target().place(&values, &mut position).map_err(|error| error.to_string())?;
        Ok(position)
    }

    #[test]
    fn only_the_named_coordinates_move() {
        assert_eq!(placed(Data::new().with("effect", [1.0, 2.0])), Ok([9.0, 1.0, 2.0]));
        assert_eq!(placed(Data::new().with("effect", 4.0)), Ok([9.0, 4.0, 4.0]));
    }

    #[test]
    fn bad_values_are_named() {
        let message = |values| placed(values).unwrap_err();
        assert_eq!(
            message(Data::new().with("maen", 1.0)),
            "there is no parameter `maen` (did you mean `mean`?); choose from `mean`, `effect`"
        );
        assert!(message(Data::new().with("effect", [1.0])).contains("shape [2]"));
        assert!(
            message(Data::new().with("effect", [1.0, f64::NAN])).contains("`effect[1]` is NaN")
        );
        assert!(message(Data::new().with("mean", ["a"])).contains("is text"));
    }
}
