//! What a fit must be for an analysis to mean something, and the warning if it is in doubt.

use flujo_core::Origin;

use crate::Fit;
use crate::error::{Result, refuse};

/// What a figure or a table of an unreliable fit says.
pub(crate) const UNRELIABLE: &str = "UNRELIABLE: read the fit's diagnosis first.";

impl Fit {
    pub(crate) fn require_posterior(&self) -> Result<()> {
        if self.trace().run.origin == Origin::Point {
            let remedy = "sample the posterior, or use `information_criteria`";
            return refuse("the fit is a single point, which says nothing of uncertainty", remedy);
        }
        self.require_all_rows()
    }

    pub(crate) fn require_all_rows(&self) -> Result<()> {
        if self.model().is_masked() {
            let remedy = "fit the whole model, or read `log_likelihood` yourself";
            return refuse("the model has masked rows, which the fit has not seen", remedy);
        }
        Ok(())
    }

    pub(crate) fn require_one_process(&self) -> Result<()> {
        if self.model().is_sharded() {
            let remedy = "score the draws with a model of the rows that you want, by its \
                          `log_likelihood`";
            return refuse("the model has its rows on several ranks", remedy);
        }
        Ok(())
    }

    /// The warning that anything computed from an unreliable fit carries.
    pub(crate) fn doubt(&self) -> Option<String> {
        let warning = "the fit itself is unreliable; read its diagnosis first.";
        (!self.is_reliable()).then(|| warning.to_owned())
    }
}
