//! The whole workflow on one page, and the figures that need a model.

mod comparison;
mod draws;
mod figures;
mod loo;
mod opening;
pub(crate) mod page;
mod parameters;
mod prediction;
pub(crate) mod predictive;
pub(crate) mod replicates;

use std::fmt;
use std::path::Path;

pub use comparison::comparison_report;

use crate::Fit;
use crate::error::Result;
use page::Page;

/// One HTML file, with no script and nothing to fetch, from [`Fit::report`] or
/// [`comparison_report`].
#[derive(Clone, PartialEq, Eq)]
#[must_use = "a report does nothing until it is saved"]
pub struct Report {
    html: String,
}

impl Report {
    /// The whole page.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// Writes the page to a file.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(flujo_io::write_atomically(path, |out| out.write_all(self.html.as_bytes()))?)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Report({} bytes)", self.html.len())
    }
}

impl Fit {
    /// The verdict and diagnosis, then the model, the prior predictive check, the summary, the
    /// chains, the posterior predictive check and LOO. A part that cannot be made says why.
    ///
    /// Of many parameters it shows the worst, and of many rows a sample. The fit's seed fixes it.
    ///
    /// # Errors
    ///
    /// If the model's observed values cannot be computed.
    pub fn report(&self) -> Result<Report> {
        let outcomes = self.model().outcomes()?;
        let (summary, scores) = (self.summary(), loo::score(self, &outcomes));
        let worst = parameters::worst_first(self.trace(), Some(self), &summary);

        let mut body = Page::default();
        opening::model(&mut body, self.model());
        predictive::prior(&mut body, self, &outcomes);
        parameters::summary(&mut body, self.trace(), Some(self), &summary, &worst);
        parameters::chains(&mut body, self.trace(), &worst);
        predictive::posterior(&mut body, self, &outcomes, scores.as_ref().ok());
        loo::section(&mut body, self, &scores);

        let mut page = Page::default();
        opening::verdict(&mut page, self);
        page.append(body);
        let names = outcomes.iter().map(|outcome| outcome.name.clone());
        let title = match crate::words::list(names) {
            names if names.is_empty() => "Report on a fit".to_owned(),
            names => format!("Report on a model of {names}"),
        };
        Ok(Report { html: page.document(&title, None) })
    }
}
