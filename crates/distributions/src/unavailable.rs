//! The reasons that a distribution gives no number.

use crate::Family;

/// Why a moment, a quantile or a draw cannot be given.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Unavailable {
    /// The quantity is infinite or undefined.
    #[error("{family} has no {quantity}: {reason}")]
    DoesNotExist { family: &'static str, quantity: &'static str, reason: &'static str },
    /// The quantity may exist, but the family does not say how to find it.
    #[error("{family} does not provide its {quantity}: implement `Univariate::{method}` for it")]
    NotProvided { family: &'static str, quantity: &'static str, method: &'static str },
    /// The same, for a multivariate family.
    #[error("{family} does not provide its {method}: implement `Multivariate::{method}` for it")]
    NotGiven { family: &'static str, method: &'static str },
    /// A covariance matrix would not fit in memory.
    #[error("the covariance of this {family} would have {size} rows, and the limit is {limit}")]
    TooLarge { family: &'static str, size: usize, limit: usize },
    /// A sum or an integral did not settle.
    #[error("the {quantity} of this {family} did not converge, and may be infinite")]
    NotConverged { family: &'static str, quantity: &'static str },
    /// An argument is not a probability.
    #[error("a probability must be from 0 to 1, but this one is {value}")]
    NotAProbability { value: f64 },
}

impl Unavailable {
    /// Passes if the `quantity` of the family `D` `exists`.
    #[inline]
    pub(crate) fn unless<D: Family>(
        exists: bool,
        quantity: &'static str,
        reason: &'static str,
    ) -> Result<(), Self> {
        if exists { Ok(()) } else { Err(Self::absent::<D>(quantity, reason)) }
    }

    pub(crate) fn absent<D: Family>(quantity: &'static str, reason: &'static str) -> Self {
        Self::DoesNotExist { family: D::NAME, quantity, reason }
    }

    /// The same reason, given for a quantity that depends on the missing one.
    pub(crate) fn about(mut self, wanted: &'static str) -> Self {
        if let Self::DoesNotExist { quantity, .. }
        | Self::NotProvided { quantity, .. }
        | Self::NotConverged { quantity, .. } = &mut self
        {
            *quantity = wanted;
        }
        self
    }

    #[inline]
    pub(crate) fn unless_probability(value: f64) -> Result<(), Self> {
        if (0.0..=1.0).contains(&value) { Ok(()) } else { Err(Self::NotAProbability { value }) }
    }
}
