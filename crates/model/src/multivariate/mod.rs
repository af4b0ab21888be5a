//! Multivariate families as priors and likelihoods.
//!
//! A variable is one value of the family or, if that is a vector, a matrix with one in each row.
//! A parameter of the family is then shared, or has one item for each row.

mod check;
mod law;
mod simulator;
mod transform;

pub(crate) use check::support;
pub(crate) use transform::{condition, constrain, coordinates, unconstrain};

use flujo_autodiff::{Expr, Real};
use flujo_distributions::multivariate::{Place, Space};

/// What the checks need to know of a multivariate law.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// The total of counts is left out, since it may differ from row to row.
    pub space: Space<f64>,
    /// Where each of the law's requirements applies.
    pub places: Vec<Place>,
}

/// Whether a requirement holds throughout each value: one answer, or one for each row.
pub(crate) fn holds_throughout(holds: Expr<'_>, place: Place) -> Expr<'_> {
    match place {
        Place::Number | Place::Matrix => holds,
        Place::Element(_) => (1.0 - holds).row_sums().equals(0.0),
        Place::Entry(..) => (1.0 - holds).sum().equals(0.0),
    }
}
