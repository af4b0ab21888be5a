//! Forward draws from a multivariate family, a row at a time.

use flujo_autodiff::{Expr, Shape};
use flujo_core::Stream;
use flujo_distributions::multivariate::{Convert, DMatrix, Event, Multivariate, Parameter};

use super::law::Lift;
use crate::simulator::{Failure, Request, Simulator, Values};

/// A multivariate family. Its own numbers mean nothing: they are replaced for each row.
#[derive(Debug)]
pub(super) struct Rowwise<T>(pub T);

/// Replaces each parameter by its value for one row.
struct Row<'a> {
    memory: &'a [f64],
    places: std::slice::Iter<'a, (usize, Shape)>,
    row: usize,
    /// Whether some parameter is not the same in every row.
    varies: bool,
}

impl<'a> Row<'a> {
    fn new(inputs: Values<'a>, row: usize) -> Self {
        Self { memory: inputs.memory, places: inputs.places.iter(), row, varies: false }
    }

    fn next(&mut self) -> (&'a [f64], Shape) {
        let &(start, shape) =
            self.places.next().expect("`map` visits the same parameters each time");
        (&self.memory[start..][..shape.size()], shape)
    }
}

impl Convert<f64, f64> for Row<'_> {
    fn number(&mut self, _: &'static str, _: f64) -> f64 {
        let (values, shape) = self.next();
        self.varies |= shape != Shape::Scalar;
        values[if shape == Shape::Scalar { 0 } else { self.row }]
    }

    fn vector(&mut self, _: &'static str, _: &DMatrix<f64>) -> DMatrix<f64> {
        let (mut values, shape) = self.next();
        if let Shape::Matrix(_, columns) = shape {
            self.varies = true;
            values = &values[self.row * columns..][..columns];
        }
        DMatrix::from_row_slice(1, values.len(), values)
    }

    fn matrix(&mut self, _: &'static str, _: &DMatrix<f64>) -> DMatrix<f64> {
        let (values, shape) = self.next();
        DMatrix::from_row_slice(shape.as_rows().0, shape.as_rows().1, values)
    }
}

impl<T: Multivariate<With<f64> = T> + Send + Sync> Simulator for Rowwise<T> {
    fn simulate(
        &self,
        request: Request,
        inputs: Values<'_>,
        shape: Shape,
        output: &mut [f64],
        stream: &mut Stream,
    ) -> Result<(), Failure> {
        let size = (self.0.space().shape().0 * shape.as_rows().1).max(1);
        let (mut family, mut varies) = (self.0.clone(), true);
        for (row, output) in output.chunks_mut(size).enumerate() {
            let fail = |reason: String| (row * size, reason);
            if varies {
                // `map` bypasses the constructor and its checks.
                let mut values = Row::new(inputs, row);
                family =
                    family.map::<f64>(&mut values).checked().map_err(|e| fail(e.to_string()))?;
                varies = values.varies;
            }
            let value = match request {
                Request::Draw => family.draw(stream),
                Request::Mean => family.mean(),
                Request::Mass | Request::Survival => {
                    return Err(fail(
                        "it is multivariate, so only draws and means can be given".to_owned(),
                    ));
                }
            };
            let value = value.map_err(|error| fail(error.to_string()))?.into_array().transpose();
            if value.len() != size {
                return Err(fail(format!("{} gave {} numbers, not {size}", T::NAME, value.len())));
            }
            output.copy_from_slice(value.as_slice());
        }
        Ok(())
    }

    fn describe(&self, inputs: Values<'_>, row: usize) -> String {
        let family = self.0.map::<f64>(&mut Row::new(inputs, row));
        let text = family.describe(&mut |parameter| match parameter {
            Parameter::Number(number) => Expr::from(number).to_string(),
            Parameter::Array(array) if array.nrows() == 1 => Lift.vector("", array).to_string(),
            Parameter::Array(array) => Lift.matrix("", array).to_string(),
        });
        family.checked().map_or_else(|error| format!("{text}: {error}"), |_| text.clone())
    }
}
