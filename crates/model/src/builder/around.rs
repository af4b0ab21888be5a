//! Unknowns that are sampled in units which suit them.

use std::rc::Rc;

use flujo_autodiff::{Expr, Real};

use super::{Axes, Builder};
use crate::Distribution;
use crate::structure::Order;
use crate::transform::{Constrained, Domain};

/// value = centre + scale · standard, where the standard value is the domain's usual one.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'g> {
    centre: Expr<'g>,
    scale: Expr<'g>,
}

impl<'g> Frame<'g> {
    /// The part of this frame that maps the domain onto itself, if any does.
    fn within(self, domain: &Domain<'g>) -> Option<Self> {
        let (Domain::Interval { lower, upper } | Domain::Ordered { lower, upper }) = domain else {
            return None;
        };
        match (lower.known()?, upper.known()?) {
            (f64::NEG_INFINITY, f64::INFINITY) => Some(self),
            (0.0, f64::INFINITY) => Some(Self { centre: 0.0.into(), ..self }),
            _ => None,
        }
    }

    pub(crate) fn apply(self, standard: Constrained<'g>) -> Constrained<'g> {
        let value = self.centre + self.scale * standard.value;
        let log_jacobian = standard.log_jacobian.sum() + self.scale.ln().filling(value).sum();
        Constrained { value, log_jacobian, factor: None }
    }

    pub(crate) fn standardise(self, value: Expr<'g>) -> Expr<'g> {
        (value - self.centre) / self.scale
    }
}

/// Statements about unknowns whose size is roughly known, from [`Builder::around`].
#[derive(Clone, Copy)]
pub struct Around<'b, 'g> {
    builder: &'b Builder<'g>,
    frame: Frame<'g>,
}

impl<'g> Builder<'g> {
    /// Has an unknown sampled as `centre + scale · u`, or as `scale · exp u` if it is positive. The
    /// model stays the same, but chains start near the right size. Other bounds set their own scale.
    ///
    /// The centre may depend on earlier unknowns, which takes a correlation out of the coordinates.
    /// The scale is positive.
    ///
    /// ```
    /// # use flujo_distributions::Normal;
    /// flujo_model::Model::build(|m| {
    ///     let year = m.data("year", [1999.0, 2000.0, 2001.0]);
    ///     let slope = m.param("slope", Normal::new(0.0, 1.0));
    ///     let level = m.around(-2000.0 * slope, 1.0).param("level", (), Normal::new(0.0, 1e4));
    ///     m.observe("y", Normal::new(level + slope * year, 1.0), [0.3, -0.2, 0.9]);
    /// })?;
    /// # Ok::<(), flujo_model::ModelError>(())
    /// ```
    pub fn around(
        &self,
        centre: impl Into<Expr<'g>>,
        scale: impl Into<Expr<'g>>,
    ) -> Around<'_, 'g> {
        Around { builder: self, frame: Frame { centre: centre.into(), scale: scale.into() } }
    }
}

impl<'g> Around<'_, 'g> {
    /// [`Builder::param_over`]. The axes of a scalar are `()`.
    pub fn param<Kind>(
        self,
        name: &str,
        axes: impl Axes,
        prior: impl Distribution<'g, Kind>,
    ) -> Expr<'g> {
        let Self { builder, frame } = self;
        builder.attempt(|| {
            let dimensions = axes.dimensions();
            let shape = super::variables::shape_of(name, &dimensions)?;
            let mut law = builder.law(name, prior, Some(shape))?;
            let (domain, frame) = (law.domain, frame.within(&law.domain));
            if let Some(frame) = frame {
                // These describe the coordinates, which for a positive unknown are its logarithm.
                let is_positive = domain.bounds().0.known() == Some(0.0);
                law.location_scale =
                    law.location_scale.map(|(location, scale)| match is_positive {
                        true => (location - frame.scale.ln(), scale),
                        false => (frame.standardise(location), scale / frame.scale),
                    });
            }
            builder.declare_in(name, dimensions, Rc::new(law), (domain, frame), Order::Free)
        })
    }

    /// [`Builder::ordered`]. The centre and the scale are scalars.
    pub fn ordered<Kind>(
        self,
        name: &str,
        axis: impl Axes,
        prior: impl Distribution<'g, Kind>,
    ) -> Expr<'g> {
        let Self { builder, frame } = self;
        if [frame.centre, frame.scale].iter().any(|part| !part.shape().axes().is_empty()) {
            builder.refuse(name, "is ordered, so the centre and the scale must be scalars");
        }
        builder.ordered_in(name, axis, prior, |domain| frame.within(domain))
    }
}
