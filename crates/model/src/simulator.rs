//! Forward draws from a family whose type has been forgotten.

use std::fmt::Debug;

use flujo_autodiff::Shape;
use flujo_core::Stream;
use flujo_distributions::{Density, Parameters, Tail, Unavailable, Univariate};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Open01, StandardNormal};

/// What to compute from a distribution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Request {
    Draw,
    Mean,
    /// For each row, the probability of each value that the output holds.
    Mass,
    /// For each row, the probability of more than each value that the output holds.
    Survival,
}

/// The values of a law's inputs.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub memory: &'a [f64],
    /// Where each input starts, and its shape.
    pub places: &'a [(usize, Shape)],
}

impl Values<'_> {
    /// An input's value for one element of an elementwise family.
    #[inline(always)]
    fn element(&self, input: usize, element: usize) -> f64 {
        let (start, shape) = self.places[input];
        self.memory[if shape == Shape::Scalar { start } else { start + element }]
    }
}

/// So many scalar inputs can stay in registers.
const FEW_INPUTS: usize = 8;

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
    fn at(&self, inputs: Values<'_>, element: usize) -> T::With<f64> {
        self.with(|input| inputs.element(input, element))
    }

    /// The family with each input as `value` gives it.
    #[inline(always)]
    fn with(&self, value: impl Fn(usize) -> f64) -> T::With<f64> {
        let mut next = 0;
        self.0.map(&mut |_| {
            next += 1;
            value(next - 1)
        })
    }

    /// Replaces each element by `result` of it and of its distribution, whose inputs are
    /// `value(input, element)`.
    #[inline(always)]
    fn fill(
        &self,
        output: &mut [f64],
        value: impl Fn(usize, usize) -> f64,
        mut result: impl FnMut(&T::With<f64>, f64) -> Result<f64, Unavailable>,
    ) -> Result<(), Failure> {
        for (element, output) in output.iter_mut().enumerate() {
            let family = self.with(|input| value(input, element));
            // `map` bypasses the constructor and its checks.
            let mut is_valid = true;
            family.requirements(&mut |requirement| is_valid &= requirement.holds != 0.0);
            if !is_valid {
                return Err((
                    element,
                    self.objection(|input| value(input, element)).unwrap_or_default(),
                ));
            }
            *output = result(&family, *output).map_err(|error| (element, error.to_string()))?;
        }
        Ok(())
    }

    #[cold]
    fn objection(&self, value: impl Fn(usize) -> f64) -> Option<String> {
        self.with(value).checked().err().map(|error| error.to_string())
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
        shape: Shape,
        output: &mut [f64],
        stream: &mut Stream,
    ) -> Result<(), Failure> {
        let any = |input, element| inputs.element(input, element);
        if request == Request::Mean {
            return self.fill(output, any, |family, _| family.mean());
        }
        let count = shape.as_rows().1;
        let of_row = |input, element| inputs.element(input, element / count);
        if request == Request::Mass {
            return self.fill(output, of_row, |family, x| Ok(family.density(x)));
        }
        if request == Request::Survival {
            return self.fill(output, of_row, |family, x| {
                let missing = Unavailable::NotProvided {
                    family: T::NAME,
                    quantity: "survival function",
                    method: "tails",
                };
                Ok(family.tails().ok_or(missing)?.log_beyond(Tail::Upper, x).exp())
            });
        }
        // A draw's stream only seeds this generator, which is several times faster.
        let mut generator = Xoshiro256PlusPlus::from_rng(stream);
        if self.with(|_| 1.0).of_normal(0.0).is_some() {
            fill_with_normals(output, &mut generator);
        }
        let draw = |family: &T::With<f64>, z| {
            family.of_normal(z).map_or_else(|| family.draw(&mut generator), Ok)
        };
        match inputs.places {
            // In a regression only the first parameter varies, so the others' checks leave the loop.
            [(start, shape), others @ ..]
                if shape.size() == output.len()
                    && others.len() < FEW_INPUTS
                    && others.iter().all(|other| other.1 == Shape::Scalar) =>
            {
                let first = &inputs.memory[*start..][..output.len()];
                let scalars: [_; FEW_INPUTS] = std::array::from_fn(|at| {
                    others.get(at).map_or(0.0, |other| inputs.memory[other.0])
                });
                self.fill(
                    output,
                    |input, element| if input == 0 { first[element] } else { scalars[input - 1] },
                    draw,
                )
            }
            _ => self.fill(output, any, draw),
        }
    }

    fn describe(&self, inputs: Values<'_>, element: usize) -> String {
        let family = self.at(inputs, element);
        let text = family.describe(&mut |value| flujo_autodiff::Expr::from(value).to_string());
        self.objection(|input| inputs.element(input, element))
            .map_or_else(|| text.clone(), |error| format!("{text}: {error}"))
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

/// Independent standard normal draws: whole groups on vector registers, and the rest one by one.
pub(crate) fn fill_with_normals(values: &mut [f64], generator: &mut impl Rng) {
    let (groups, rest) = values.as_chunks_mut();
    for tile in groups.chunks_mut(32) {
        tile.as_flattened_mut().fill_with(|| generator.sample(Open01));
        flujo_math::box_muller(tile);
    }
    rest.fill_with(|| generator.sample(StandardNormal));
}
