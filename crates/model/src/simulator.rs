//! Forward draws from a family whose type has been forgotten.

use std::fmt::Debug;

use flujo_autodiff::Shape;
use flujo_core::Stream;
use flujo_distributions::{Parameters, Univariate};

/// What to compute from a distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Request {
    Draw,
    Mean,
}

/// The values of a law's inputs.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub memory: &'a [f64],
    /// Where each input starts, and its shape.
    pub places: &'a [(usize, Shape)],
}

/// The element that could not be simulated, and why.
pub(crate) type Failure = (usize, String);

pub(crate) trait Simulator: Debug + Send + Sync {
    /// Fills `output`, which has this shape.
    fn simulate(
        &self,
        request: Request,
        inputs: Values<'_>,
        shape: Shape,
        output: &mut [f64],
        stream: &mut Stream,
    ) -> Result<(), Failure>;

    /// The distribution behind one element of the log density, with its parameters as numbers, and
    /// what is wrong with them, if anything.
    fn describe(&self, inputs: Values<'_>, element: usize) -> String;
}

/// A univariate family. Its own numbers mean nothing: they are replaced for each element.
#[derive(Debug)]
pub(crate) struct Elementwise<T>(pub T);

impl<T: Parameters<f64>> Elementwise<T> {
    #[inline(always)]
    fn at(&self, inputs: Values<'_>, element: usize) -> T::With<f64> {
        let mut places = inputs.places.iter();
        self.0.map(&mut |_| match places.next() {
            Some(&(start, Shape::Scalar)) => inputs.memory[start],
            Some(&(start, _)) => inputs.memory[start + element],
            None => f64::NAN,
        })
    }
}

impl<T> Simulator for Elementwise<T>
where
    T: Parameters<f64> + Send + Sync,
    T::With<f64>: Univariate,
{
    fn simulate(
        &self,
        request: Request,
        inputs: Values<'_>,
        _: Shape,
        output: &mut [f64],
        stream: &mut Stream,
    ) -> Result<(), Failure> {
        for (element, output) in output.iter_mut().enumerate() {
            // `map` bypasses the constructor and its checks.
            let family =
                self.at(inputs, element).checked().map_err(|error| (element, error.to_string()))?;
            let value = match request {
                Request::Draw => family.draw(stream),
                Request::Mean => family.mean(),
            };
            *output = value.map_err(|error| (element, error.to_string()))?;
        }
        Ok(())
    }

    fn describe(&self, inputs: Values<'_>, element: usize) -> String {
        let family = self.at(inputs, element);
        let text = family.describe(&mut |value| flujo_autodiff::Expr::from(value).to_string());
        family.checked().map_or_else(|error| format!("{text}: {error}"), |_| text.clone())
    }
}

/// Where each of these arrays starts when they lie end to end.
pub(crate) fn places(shapes: impl IntoIterator<Item = Shape>) -> Vec<(usize, Shape)> {
    let mut end = 0;
    let place = |shape: Shape| {
        end += shape.size();
        (end - shape.size(), shape)
    };
    shapes.into_iter().map(place).collect()
}
