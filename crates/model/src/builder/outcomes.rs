//! Statements about what was observed.

use std::rc::Rc;

use flujo_autodiff::Expr;
use flujo_core::Column;

use super::{Builder, Factor, ObservationDraft};
use crate::structure::InputKind;
use crate::{Distribution, ModelError};

/// What can be observed: anything that makes a [`Column`], an expression of data, or a [`Factor`],
/// whose levels then stand for 0, 1, and so on.
///
/// `Form` only tells them apart.
pub trait Outcome<'g, Form> {
    #[doc(hidden)]
    fn expr(self, builder: &Builder<'g>, name: &str) -> Result<Expr<'g>, ModelError>;
}

impl<'g, T: Into<Column>> Outcome<'g, Column> for T {
    fn expr(self, builder: &Builder<'g>, name: &str) -> Result<Expr<'g>, ModelError> {
        builder.input(name, &self.into(), InputKind::Outcome)
    }
}

impl<'g> Outcome<'g, Expr<'g>> for Expr<'g> {
    fn expr(self, _: &Builder<'g>, _: &str) -> Result<Self, ModelError> {
        Ok(self)
    }
}

impl<'g> Outcome<'g, Factor<'g>> for &Factor<'g> {
    fn expr(self, _: &Builder<'g>, _: &str) -> Result<Expr<'g>, ModelError> {
        Ok(self.into())
    }
}

/// An observation that has been stated, to which options can be added.
pub struct Observed<'b, 'g> {
    builder: &'b Builder<'g>,
    /// Its place among the observations, unless the statement failed.
    index: Option<usize>,
}

impl<'g> Observed<'_, 'g> {
    /// Multiplies each row's log likelihood by its weight, so that a weight of 2 counts it twice.
    /// Weights are data, and none is negative.
    pub fn weighted(self, weights: impl Into<Expr<'g>>) -> Self {
        self.update(|observation| observation.weights = Some(weights.into()))
    }

    /// Treats each NaN as unknown: its row is left out of the likelihood, and is still predicted.
    pub fn allow_missing(self) -> Self {
        self.update(|observation| observation.allows_missing = true)
    }

    /// For rows that are not independent: gives their joint log density, and that of each row given
    /// the others. Both leave out any missing rows. The distribution then serves only for checks and
    /// forward draws, and weights have no meaning.
    pub fn jointly(self, log_density: Expr<'g>, pointwise: Expr<'g>) {
        self.update(|observation| observation.joint = Some([log_density, pointwise]));
    }

    fn update(self, change: impl FnOnce(&mut ObservationDraft<'g>)) -> Self {
        if let Some(index) = self.index {
            change(&mut self.builder.draft.borrow_mut().observations[index]);
        }
        self
    }
}

impl<'g> Builder<'g> {
    /// States that `outcome` was drawn from `likelihood`.
    pub fn observe<Kind, Form>(
        &self,
        name: &str,
        likelihood: impl Distribution<'g, Kind>,
        outcome: impl Outcome<'g, Form>,
    ) -> Observed<'_, 'g> {
        let mut index = None;
        self.attempt(|| {
            self.claim(name)?;
            let data = outcome.expr(self, name)?;
            let law = Rc::new(self.law(name, likelihood, Some(data.shape()))?);
            let observations = &mut self.draft.borrow_mut().observations;
            index = Some(observations.len());
            observations.push(ObservationDraft::new(name, law, data));
            Ok(data)
        });
        Observed { builder: self, index }
    }
}
