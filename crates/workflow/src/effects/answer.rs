//! The answer to a question about the outcome.

use std::fmt;

use flujo_core::Trace;
use flujo_diagnostics::Summary;

use crate::guards::UNRELIABLE;

/// An answer from [`Effects`](super::Effects): draws of one variable, which is named after the outcome.
///
/// Its axes are the groups, the covariate's values and the outcome's categories, where there are
/// such. It prints as a summary.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub(super) trace: Trace,
    pub(super) description: String,
    pub(super) is_reliable: bool,
}

impl Effect {
    /// The draws.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// A sentence that says what they are.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Their means, intervals and errors, with a warning if the fit is unreliable.
    pub fn summary(&self) -> Summary {
        let summary = Summary::of(&self.trace);
        match self.is_reliable {
            true => summary,
            false => summary.explained(UNRELIABLE.to_owned()),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}\n\n{}",
            flujo_diagnostics::support::printable(&self.description),
            self.summary()
        )
    }
}
