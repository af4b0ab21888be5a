//! A distribution as a model sees it, whatever its family.

use std::sync::Arc;

use flujo_autodiff::{Expr, Graph, Operand, Real, Shape};
use flujo_distributions::{Density, ParameterError, Parameters, Requirement, Univariate};

use crate::multivariate::{Event, holds_throughout};
use crate::simulator::{Elementwise, Simulator};
use crate::transform::Domain;

/// What can be a prior or a likelihood: the result of a family's constructor, as it stands, or a
/// distribution of plain numbers, such as an elicited prior.
///
/// A family of your own needs [`Density`] and [`Univariate`], or else
/// [`Joint`](flujo_distributions::Joint) and [`Multivariate`](flujo_distributions::Multivariate).
/// `Kind` only tells the cases apart.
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
    pub(crate) event: Option<Event>,
    pub(crate) requirements: Vec<Requirement<Expr<'g>>>,
    pub(crate) domain: Domain<'g>,
    pub(crate) is_proper: bool,
    pub(crate) has_atoms: bool,
    pub(crate) location_scale: Option<(Expr<'g>, Expr<'g>)>,
    pub(crate) log_density: Box<dyn Fn(Operand<'g>) -> Expr<'g> + 'g>,
    pub(crate) simulator: Arc<dyn Simulator>,
    pub(crate) uncensored: Option<Box<Law<'g>>>,
    pub(crate) recorded: Option<Expr<'g>>,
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
    fn law(self, graph: &'g Graph) -> Result<Law<'g>, ParameterError> {
        let family = self?;
        let uncensored = family.uncensored().map(|inner| Box::new(univariate(inner, graph)));
        Ok(Law { uncensored, recorded: family.recorded(), ..univariate(family, graph) })
    }
}

fn univariate<'g, D>(family: D, graph: &'g Graph) -> Law<'g>
where
    D: Density<Expr<'g>> + 'g,
    D::With<f64>: Send + Sync + 'static,
    <D::With<f64> as Parameters<f64>>::With<f64>: Univariate,
{
    let (mut inputs, mut requirements) = (Vec::new(), Vec::new());
    let template = family.map(&mut |input| {
        inputs.push(input);
        f64::NAN
    });
    family.requirements(&mut |requirement| requirements.push(requirement));
    let support = family.support();
    let array = inputs.iter().copied().find(|input| input.shape() != Shape::Scalar);
    Law {
        family: D::NAME,
        description: family.describe(&mut |value| value.to_string()),
        like: array.unwrap_or(0.0.into()),
        inputs,
        event_axes: 0,
        event: None,
        requirements,
        domain: match support.discrete {
            true => Domain::Whole { lower: support.lower, upper: support.upper },
            false => Domain::Interval { lower: support.lower, upper: support.upper },
        },
        is_proper: family.is_proper(),
        has_atoms: family.has_atoms(),
        location_scale: family.location_scale(),
        log_density: Box::new(move |value| {
            let value = value.bind(graph);
            family.log_density(value).filling(value)
        }),
        simulator: Arc::new(Elementwise(template)),
        uncensored: None,
        recorded: None,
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
    pub(crate) fn guarded_log_density(&self, value: Operand<'g>, otherwise: f64) -> Expr<'g> {
        let conditions = self.requirements.iter().enumerate().map(|(at, requirement)| {
            let throughout = |event: &Event| holds_throughout(requirement.holds, event.places[at]);
            self.event.as_ref().map_or(requirement.holds, throughout)
        });
        conditions.fold((self.log_density)(value), |term, holds| holds.select(term, otherwise))
    }
}
