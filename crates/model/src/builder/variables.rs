//! Statements about unknowns, potentials and derived quantities.

use std::rc::Rc;

use flujo_autodiff::{Expr, Shape};
use flujo_core::{Dimension, Role, Variable};
use flujo_distributions::multivariate::Space;

use super::around::Frame;
use super::{Axes, Builder, ParameterDraft};
use crate::law::Law;
use crate::shapes::Source;
use crate::structure::Order;
use crate::transform::Domain;
use crate::{Distribution, ModelError};

impl<'g> Builder<'g> {
    /// An unknown with this prior. It is a scalar, unless the prior's parameters are arrays.
    ///
    /// A continuous one is transformed onto the prior's support, whose bounds may depend on other
    /// parameters. A discrete one is summed out where that is affordable, and drawn back afterwards.
    pub fn param<Kind>(&self, name: &str, prior: impl Distribution<'g, Kind>) -> Expr<'g> {
        self.attempt(|| {
            let law = self.law(name, prior, None)?;
            let (dimensions, domain) = (self.inherited(&law.inputs, law.like.shape()), law.domain);
            self.declare(name, dimensions, Rc::new(law), domain, Order::Free)
        })
    }

    /// A vector or matrix of unknowns, independent under this prior.
    pub fn param_over<Kind>(
        &self,
        name: &str,
        axes: impl Axes,
        prior: impl Distribution<'g, Kind>,
    ) -> Expr<'g> {
        self.attempt(|| {
            let dimensions = axes.dimensions();
            let law = self.law(name, prior, Some(shape_of(name, &dimensions)?))?;
            let domain = law.domain;
            self.declare(name, dimensions, Rc::new(law), domain, Order::Free)
        })
    }

    /// An increasing vector of unknowns within the prior's support, so that a positive prior makes
    /// it positive and ordered.
    ///
    /// If the elements share one prior, they are sorted draws from it. If not, the density is the
    /// product of their priors where they are in order, which is not normalised.
    pub fn ordered<Kind>(
        &self,
        name: &str,
        axis: impl Axes,
        prior: impl Distribution<'g, Kind>,
    ) -> Expr<'g> {
        self.ordered_in(name, axis, prior, |_| None)
    }

    pub(super) fn ordered_in<Kind>(
        &self,
        name: &str,
        axis: impl Axes,
        prior: impl Distribution<'g, Kind>,
        frame: impl FnOnce(&Domain<'g>) -> Option<Frame<'g>>,
    ) -> Expr<'g> {
        self.attempt(|| {
            let dimensions = axis.dimensions();
            let shape = shape_of(name, &dimensions)?;
            let law = self.law(name, prior, Some(shape))?;
            match (law.domain, shape) {
                (Domain::Interval { lower, upper }, Shape::Vector(1..))
                    if law.event_axes == 0
                        && [lower.shape(), upper.shape()] == [Shape::Scalar; 2] =>
                {
                    let order = if law.like.shape() == Shape::Scalar {
                        Order::Sorted
                    } else {
                        Order::Constrained
                    };
                    let domain = Domain::Ordered { lower, upper };
                    self.declare_in(name, dimensions, Rc::new(law), (domain, frame(&domain)), order)
                }
                _ => Err(ModelError::invalid(
                    name,
                    "is ordered, so it must be a vector that is not empty, with a continuous, \
                     univariate prior whose bounds are the same for every element",
                )),
            }
        })
    }

    /// Has a discrete parameter sampled by its own steps, though it could be summed out.
    pub fn do_not_sum_out(&self, parameter: Expr<'g>) {
        self.draft.borrow_mut().sampled.push(parameter);
    }

    /// Adds the sum of `log_density` to the model's. It counts as likelihood, but belongs to no
    /// row, and a model cannot be simulated forward through it.
    pub fn potential(&self, name: &str, log_density: impl Into<Expr<'g>>) {
        match self.claim(name) {
            Ok(()) => {
                self.draft.borrow_mut().potentials.push((name.to_owned(), log_density.into()))
            }
            Err(error) => self.fail(error),
        }
    }

    /// The log density of each element of `value`, as an expression to use in a [scan](Builder::scan)
    /// or a [potential](Builder::potential). It adds nothing to the model by itself.
    pub fn log_density<Kind>(
        &self,
        distribution: impl Distribution<'g, Kind>,
        value: impl Into<Expr<'g>>,
    ) -> Expr<'g> {
        let value = value.into();
        self.attempt(|| {
            let law = self.law(&value.to_string(), distribution, None)?;
            let value =
                if value.shape() == Shape::Scalar { value.filling(law.like) } else { value };
            Ok(law.guarded_log_density(value.into(), f64::NAN))
        })
    }

    /// A quantity to record in every draw. It takes the labels of a parameter that it follows
    /// element by element.
    pub fn derived(&self, name: &str, value: impl Into<Expr<'g>>) -> Expr<'g> {
        let value = value.into();
        self.attempt(|| self.derive(name, self.inherited(&[value], value.shape()), value))
    }

    /// [`Builder::derived`] with stated axes.
    pub fn derived_over(&self, name: &str, axes: impl Axes, value: Expr<'g>) -> Expr<'g> {
        self.attempt(|| self.derive(name, axes.dimensions(), value))
    }

    fn derive(
        &self,
        name: &str,
        dimensions: Vec<Dimension>,
        value: Expr<'g>,
    ) -> Result<Expr<'g>, ModelError> {
        self.claim(name)?;
        let expected = shape_of(name, &dimensions)?;
        if value.shape() != expected {
            let source_of_shape = "what its axes describe".to_owned();
            return Err(ModelError::Shape {
                variable: name.to_owned(),
                found: value.shape(),
                source_of_shape,
                expected,
            });
        }
        let (variable, named) =
            (Variable::new(name, Role::Derived, dimensions), self.graph.name(name, value));
        let draft = &mut *self.draft.borrow_mut();
        draft.derived.push((variable, named, value.to_string(), draft.parameters.len()));
        Ok(named)
    }

    /// The law of a variable, which must fit its shape if that is known.
    pub(super) fn law<Kind>(
        &self,
        name: &str,
        distribution: impl Distribution<'g, Kind>,
        shape: Option<Shape>,
    ) -> Result<Law<'g>, ModelError> {
        let variable = name.to_owned();
        let law = distribution.law(self.graph);
        let law = law.map_err(|source| ModelError::Distribution { variable, source })?;
        let shapes: Vec<_> = law.inputs.iter().map(|input| input.shape()).collect();
        let (like, describe) = (law.like.shape(), |input: usize| law.inputs[input].to_string());
        let source = Source { description: &law.description, like, event_axes: law.event_axes };
        source.check(name, shape.unwrap_or(like), &shapes, describe)?;
        Ok(law)
    }

    pub(super) fn declare(
        &self,
        name: &str,
        dimensions: Vec<Dimension>,
        law: Rc<Law<'g>>,
        domain: Domain<'g>,
        order: Order,
    ) -> Result<Expr<'g>, ModelError> {
        self.declare_in(name, dimensions, law, (domain, None), order)
    }

    pub(super) fn declare_in(
        &self,
        name: &str,
        dimensions: Vec<Dimension>,
        law: Rc<Law<'g>>,
        (domain, frame): (Domain<'g>, Option<Frame<'g>>),
        order: Order,
    ) -> Result<Expr<'g>, ModelError> {
        self.claim(name)?;
        if law.has_atoms {
            return Err(ModelError::invalid(
                name,
                format!(
                    "has the prior {}, which puts mass on single points, and a continuous sampler never \
                 lands on one; multiply a discrete indicator by a continuous parameter instead",
                    law.description
                ),
            ));
        }
        if let Domain::Joint(Space::Counts(..)) = domain {
            let problem = "is a vector of counts with a fixed total, which can be observed but not \
                           sampled; give each count a binomial prior on what the earlier ones leave";
            return Err(ModelError::invalid(name, problem));
        }
        let shape = domain.coordinates(shape_of(name, &dimensions)?);
        let coordinates = self.graph.variable(name, shape);
        let mut constrained = domain.constrain(self.graph, coordinates);
        if let Some(frame) = frame {
            constrained = frame.apply(constrained);
        }
        let value = self.graph.name(name, constrained.value);
        let role =
            if matches!(domain, Domain::Whole { .. }) { Role::Discrete } else { Role::Parameter };
        self.draft.borrow_mut().parameters.push(ParameterDraft {
            variable: Variable::new(name, role, dimensions),
            law,
            domain,
            frame,
            coordinates,
            value,
            log_jacobian: constrained.log_jacobian,
            factor: constrained.factor,
            order,
            gaps: None,
        });
        Ok(value)
    }

    /// The named dimensions of a parameter that one of `exprs` follows element by element.
    fn inherited(&self, exprs: &[Expr<'g>], shape: Shape) -> Vec<Dimension> {
        let draft = self.draft.borrow();
        let named = |node| {
            let at = draft.parameters.binary_search_by_key(&node, |it| self.graph.id(it.value));
            let parameter = &draft.parameters[at.ok()?];
            let is_named = parameter.variable.dimensions.iter().any(|it| it.name().is_some());
            (is_named && parameter.value.shape() == shape).then_some(parameter)
        };
        let arrays = exprs.iter().filter(|expr| expr.shape() != Shape::Scalar);
        let followed = arrays.flat_map(|&expr| {
            let sources = self.graph.sources(expr, |node| named(node).is_some()).into_iter();
            sources.filter(move |&node| self.graph.is_elementwise_in(expr, self.graph.expr(node)))
        });
        match followed.min().and_then(named) {
            Some(parameter) => parameter.variable.dimensions.clone(),
            None => shape.axes().into_iter().map(Dimension::unnamed).collect(),
        }
    }
}

pub(super) fn shape_of(name: &str, dimensions: &[Dimension]) -> Result<Shape, ModelError> {
    if let Some(label) = dimensions.iter().find_map(crate::columns::repeated_label) {
        return Err(ModelError::invalid(
            name,
            format!("has two elements labelled `{label}`; make the labels distinct"),
        ));
    }
    let lengths: Vec<_> = dimensions.iter().map(Dimension::length).collect();
    Shape::from_axes(&lengths)
        .ok_or_else(|| ModelError::invalid(name, "has more than two axes; merge some"))
}
