//! The law of a multivariate family.

use std::sync::Arc;

use flujo_autodiff::{Expr, Graph, Operand, Real, Shape};
use flujo_distributions::ParameterError;
use flujo_distributions::multivariate::{
    Algebra, Conditions, Convert, DMatrix, IntoMatrix, IntoVector, Joint, Multivariate, Parameter,
    Space,
};

use super::Event;
use super::simulator::Rowwise;
use crate::Distribution;
use crate::law::Law;
use crate::transform::Domain;

/// A multivariate family whose parameters are expressions.
pub struct JointOfExpressions;

/// A multivariate family whose parameters are plain numbers.
pub struct JointOfNumbers;

impl<'g, D, T> Distribution<'g, JointOfExpressions> for Result<D, ParameterError>
where
    D: Joint<Expr<'g>, With<Expr<'g>> = D, With<f64> = T> + 'g,
    T: Multivariate<With<f64> = T> + Send + Sync + 'static,
{
    fn law(self, graph: &'g Graph) -> Result<Law<'g>, ParameterError> {
        let family = self?;
        let description = describe(&family);
        let mut inputs = Inputs { graph, all: Vec::new(), by_row: Vec::new(), vectors: Vec::new() };
        let family = family.map::<Expr<'g>>(&mut inputs);
        let (space, mut conditions) = (family.space(), Conditions::default());
        let like = inputs.like(D::NAME, space.shape())?;
        family.requirements(&mut conditions);
        let (requirements, places) =
            conditions.into_iter().map(|stated| (stated.requirement, stated.place)).unzip();
        let template = family.map::<f64>(&mut Blank);
        Ok(Law {
            family: D::NAME,
            description,
            inputs: inputs.all,
            like,
            event_axes: if space.shape().0 == 1 { 1 } else { 2 },
            event: Some(Event { space: template.space(), places }),
            requirements,
            domain: Domain::Joint(space),
            is_proper: family.is_proper(),
            has_atoms: false,
            location_scale: None,
            log_density: Box::new(move |value| {
                let log_density = family.log_density_inside(&value);
                // A transform or a check of the data sees to the rest, but a total can be unknown.
                let Space::Counts(_, total) = space else { return log_density };
                value.bind(graph).row_sums().equals(total).select(log_density, f64::NEG_INFINITY)
            }),
            simulator: Arc::new(Rowwise(template)),
            uncensored: None,
            recorded: None,
        })
    }
}

impl<'g, D> Distribution<'g, JointOfNumbers> for D
where
    D: Multivariate,
    Result<D::With<Expr<'g>>, ParameterError>: Distribution<'g, JointOfExpressions>,
{
    fn law(self, graph: &'g Graph) -> Result<Law<'g>, ParameterError> {
        Ok(self.map::<Expr<'g>>(&mut Lift)).law(graph)
    }
}

fn describe<'g>(family: &impl Joint<Expr<'g>>) -> String {
    family.describe(&mut |parameter| match parameter {
        Parameter::Number(number) => number.to_string(),
        Parameter::Array(array) => array.to_string(),
    })
}

/// Binds each parameter to the graph, and notes it.
struct Inputs<'g> {
    graph: &'g Graph,
    all: Vec<Expr<'g>>,
    /// For each parameter that differs from row to row, something with one element for each.
    by_row: Vec<(&'static str, Expr<'g>)>,
    /// The vectors that all rows share.
    vectors: Vec<Expr<'g>>,
}

impl<'g> Convert<Expr<'g>, Expr<'g>> for Inputs<'g> {
    fn number(&mut self, name: &'static str, number: Expr<'g>) -> Expr<'g> {
        self.all.push(number);
        self.by_row.extend((number.shape() != Shape::Scalar).then_some((name, number)));
        number
    }

    fn vector(&mut self, name: &'static str, vector: &Operand<'g>) -> Operand<'g> {
        let vector = vector.bind(self.graph);
        self.all.push(vector);
        match vector.shape() {
            Shape::Matrix(..) => self.by_row.push((name, vector.column(0))),
            _ => self.vectors.push(vector),
        }
        vector.into()
    }

    fn matrix(&mut self, _: &'static str, matrix: &Operand<'g>) -> Operand<'g> {
        let matrix = matrix.bind(self.graph);
        self.all.push(matrix);
        matrix.into()
    }
}

impl<'g> Inputs<'g> {
    /// An expression with the shape of a draw, which follows new data as the parameters do.
    fn like(
        &self,
        family: &'static str,
        (rows, length): (usize, usize),
    ) -> Result<Expr<'g>, ParameterError> {
        let zeros = |like: Expr<'g>| Expr::from(0.0).filling(like);
        for &(parameter, items) in &self.by_row {
            let (first, counted) = self.by_row[0];
            let expected = match items.shape() {
                _ if rows > 1 => "just one, since a value is one matrix".to_owned(),
                Shape::Matrix(..) => "just one, or one for each row".to_owned(),
                shape if shape == counted.shape() => continue,
                _ => format!("one for each of the {} rows of `{first}`", counted.shape().size()),
            };
            let length = items.shape().size();
            return Err(ParameterError::BadLength { family, parameter, length, expected });
        }
        let row = match self.vectors.iter().find(|vector| vector.shape() == Shape::Vector(length)) {
            Some(&vector) => zeros(vector),
            None => self.graph.constant(vec![0.0; length]),
        };
        let repeated = |index: Expr<'g>| self.graph.stack([row]).take(index);
        Ok(match self.by_row[..] {
            _ if rows > 1 => repeated(row),
            [] => row,
            _ => repeated(self.by_row.iter().map(|&(_, items)| zeros(items)).sum()),
        })
    }
}

/// Gives each parameter its size, and NaN for its numbers.
struct Blank;

impl<'g> Convert<Expr<'g>, f64> for Blank {
    fn number(&mut self, _: &'static str, _: Expr<'g>) -> f64 {
        f64::NAN
    }

    fn vector(&mut self, _: &'static str, vector: &Operand<'g>) -> DMatrix<f64> {
        DMatrix::from_element(1, Expr::shape_of(vector).1, f64::NAN)
    }

    fn matrix(&mut self, _: &'static str, matrix: &Operand<'g>) -> DMatrix<f64> {
        let (rows, columns) = Expr::shape_of(matrix);
        DMatrix::from_element(rows, columns, f64::NAN)
    }
}

/// Takes plain numbers as they are.
pub(super) struct Lift;

impl<'g> Convert<f64, Expr<'g>> for Lift {
    fn number(&mut self, _: &'static str, number: f64) -> Expr<'g> {
        number.into()
    }

    fn vector(&mut self, _: &'static str, vector: &DMatrix<f64>) -> Operand<'g> {
        IntoVector::<Expr<'g>>::into_vector(vector.as_slice())
    }

    fn matrix(&mut self, _: &'static str, matrix: &DMatrix<f64>) -> Operand<'g> {
        IntoMatrix::<Expr<'g>>::into_matrix(matrix).expect("a matrix has rows of one length")
    }
}
