//! A distribution as a model sees it, whatever its family.

use std::sync::Arc;

use flujo_autodiff::{Expr, Graph, Real, Shape};
use flujo_distributions::{Density, ParameterError, Parameters, Requirement, Univariate};

use crate::simulator::{Elementwise, Simulator};
use crate::transform::Domain;

/// What can be a prior or a likelihood: the result of a family's constructor, as it stands, or a
/// distribution of plain numbers, such as an elicited prior.
///
/// A family of your own needs [`Density`] and [`Univariate`]. `Kind` only tells the cases apart.
pub trait Distribution<'g, Kind> {
    #[doc(hidden)]
    fn law(self, graph: &'g Graph) -> Result<Law<'g>, ParameterError>;
}

/// The parts of a distribution that a model uses.
pub struct Law<'g> {
    pub(crate) family: &'static str,
    /// As the user wrote it.
    pub(crate) description: String,
    /// What the simulator needs, in its order.
    pub(crate) inputs: Vec<Expr<'g>>,
    /// An expression with the shape that the parameters give to a draw.
    pub(crate) like: Expr<'g>,
    /// How many of the last axes make up one value: 0 for a univariate family.
    pub(crate) event_axes: usize,
    pub(crate) requirements: Vec<Requirement<Expr<'g>>>,
    pub(crate) domain: Domain<'g>,
    pub(crate) is_proper: bool,
    pub(crate) has_atoms: bool,
    pub(crate) log_density: Box<dyn Fn(Expr<'g>) -> Expr<'g> + 'g>,
    pub(crate) simulator: Arc<dyn Simulator>,
}

/// A univariate family whose parameters are expressions.
pub struct OfExpressions;

/// A univariate family whose parameters are plain numbers.
pub struct OfNumbers;

impl<'g, D> Distribution<'g, OfExpressions> for Result<D, ParameterError>
where
    D: Density<Expr<'g>> + 'g,
    D::With<f64>: Send + Sync + 'static,
    <D::With<f64> as Parameters<f64>>::With<f64>: Univariate,
{
    fn law(self, _: &'g Graph) -> Result<Law<'g>, ParameterError> {
        let family = self?;
        let (mut inputs, mut requirements) = (Vec::new(), Vec::new());
        let template = family.map(&mut |input| {
            inputs.push(input);
            f64::NAN
        });
        family.requirements(&mut |requirement| requirements.push(requirement));
        let support = family.support();
        let arrays = inputs.iter().filter(|input| input.shape() != Shape::Scalar);
        Ok(Law {
            family: D::NAME,
            description: family.describe(&mut |value| value.to_string()),
            like: arrays.map(|&input| Expr::from(0.0).filling(input)).sum(),
            inputs,
            event_axes: 0,
            requirements,
            domain: match support.discrete {
                true => Domain::Whole { lower: support.lower, upper: support.upper },
                false => Domain::Interval { lower: support.lower, upper: support.upper },
            },
            is_proper: family.is_proper(),
            has_atoms: family.has_atoms(),
            log_density: Box::new(move |value| family.log_density(value).filling(value)),
            simulator: Arc::new(Elementwise(template)),
        })
    }
}

impl<'g, D> Distribution<'g, OfNumbers> for D
where
    D: Univariate,
    Result<D::With<Expr<'g>>, ParameterError>: Distribution<'g, OfExpressions>,
{
    fn law(self, graph: &'g Graph) -> Result<Law<'g>, ParameterError> {
        Ok(self.map(&mut Expr::from)).law(graph)
    }
}

impl<'g> Law<'g> {
    /// The log density of `value`, and `otherwise` where the parameters break a requirement.
    pub(crate) fn guarded_log_density(&self, value: Expr<'g>, otherwise: f64) -> Expr<'g> {
        let conditions = self.requirements.iter().map(|requirement| requirement.holds);
        conditions.fold((self.log_density)(value), |term, holds| holds.select(term, otherwise))
    }
}

/// Whether a value of this shape is one draw shaped `like` that, or several independent ones.
pub(crate) fn fits(like: Shape, event_axes: usize, shape: Shape) -> bool {
    match (like, shape, event_axes) {
        (Shape::Scalar, _, 0) => true,
        (Shape::Vector(length), Shape::Matrix(_, columns), 1) => length == columns,
        _ => like == shape,
    }
}
