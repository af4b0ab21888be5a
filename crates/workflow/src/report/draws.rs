//! A report on draws that come without their model.

use super::page::{Page, Tone};
use super::{Report, loo, parameters};
use crate::Saved;
use crate::error::Result;

impl Saved {
    /// [`Fit::report`](crate::Fit::report), if the file is the fit of a formula. Otherwise the page
    /// has what needs no model: the warnings, the summary, the chains, and LOO from a stored log
    /// likelihood.
    ///
    /// # Errors
    ///
    /// As [`Fit::report`](crate::Fit::report).
    pub fn report(&self) -> Result<Report> {
        if let Some(fit) = self.fit() {
            return fit.report();
        }
        let (trace, summary, warnings) = (self.trace(), self.summary(), self.warnings());
        let worst = parameters::worst_first(trace, None, &summary);

        let mut body = Page::default();
        parameters::summary(&mut body, trace, None, &summary, &worst);
        parameters::chains(&mut body, trace, &worst);
        body.section("loo", "Leave-one-out cross-validation");
        match self.loo() {
            Ok(scores) => {
                loo::describe(&mut body, &scores);
                body.figures([loo::pareto_k(&scores)]);
            }
            Err(reason) => body.absent("LOO is left out", reason),
        }

        let mut page = Page::default();
        match warnings.is_empty() {
            true => page.boxed(Tone::Good, "The draws give no warning.", &[]),
            false => page.boxed(Tone::Bad, "THESE DRAWS ARE UNRELIABLE.", &[]),
        }
        for warning in &warnings {
            page.boxed(Tone::Bad, "Alarm", &Vec::from_iter(warning.lines()));
        }
        self.notes().iter().for_each(|note| page.paragraph(note));
        page.absent(
            "The equations and the predictive checks are left out",
            "the file has no model",
        );
        page.append(body);
        Ok(Report { html: page.document("Report on saved draws", None) })
    }
}
