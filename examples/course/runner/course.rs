//! What an analysis is handed: its data, and a place for named results and figures.

use std::fmt::{Display, Write};
use std::path::Path;

use flujo::core::Estimate;
use flujo::diagnostics::{mcse_mean, mcse_sd, mean, sd};
use flujo::ndarray::{AsArray, Ix2};
use flujo::prelude::*;

use super::data::Source;
use crate::Result;

/// A result of an analysis.
#[derive(Clone, Debug)]
pub(super) enum Found {
    /// A number or a mean, and perhaps an sd. Each has its Monte Carlo error if that is known.
    Number(Estimate, Option<Estimate>),
    Text(String),
}

pub(crate) struct Course {
    source: Source,
    /// The results that can be checked, which are those from the real data.
    results: Vec<(String, Found)>,
    figures: Vec<(String, Figure)>,
    account: String,
}

impl Course {
    pub(super) fn new(source: Source) -> Self {
        Self { source, results: Vec::new(), figures: Vec::new(), account: String::new() }
    }

    /// The columns of a file of data.
    pub(crate) fn table(&mut self, file: &str) -> Result<Data> {
        self.source.table(file)
    }

    /// Whether there is a folder of data. If not, the verdict says that this part was left out.
    pub(crate) fn has_folder_for(&mut self, part: &str) -> bool {
        self.source.has_folder_for(part)
    }

    /// Reports a number. One that does not exist meets no expectation.
    pub(crate) fn value(&mut self, name: impl Display, value: impl Into<Option<f64>>) {
        self.estimate(name, exact(value.into().unwrap_or(f64::NAN)));
    }

    /// Reports a number with its Monte Carlo error.
    pub(crate) fn estimate(&mut self, name: impl Display, estimate: Estimate) {
        self.report(name, Found::Number(estimate, None));
    }

    /// Reports a mean and an sd.
    pub(crate) fn moments(&mut self, name: impl Display, mean: f64, sd: f64) {
        self.report(name, Found::Number(exact(mean), Some(exact(sd))));
    }

    /// Reports the mean and the sd of chain × draw.
    pub(crate) fn draws<'a>(
        &mut self,
        name: impl Display,
        draws: impl AsArray<'a, f64, Ix2>,
    ) -> Result {
        let draws = draws.into();
        let mean = Estimate { value: mean(draws)?, error: mcse_mean(draws).ok() };
        let sd = Estimate { value: sd(draws)?, error: mcse_sd(draws).ok() };
        self.report(name, Found::Number(mean, Some(sd)));
        Ok(())
    }

    /// Reports the square root of the mean of chain × draw.
    pub(crate) fn root_mean<'a>(
        &mut self,
        name: impl Display,
        draws: impl AsArray<'a, f64, Ix2>,
    ) -> Result {
        let draws = draws.into();
        let value = mean(draws)?.sqrt();
        self.estimate(name, Estimate { value, error: Some(mcse_mean(draws)? / (2.0 * value)) });
        Ok(())
    }

    /// Reports a fit's method and diagnosis, and the posterior of these elements.
    pub(crate) fn fit(&mut self, name: &str, fit: &Fit, elements: &[&str]) -> Result {
        self.text(format!("{name}: method"), fit.method());
        self.text(format!("{name}: is reliable"), fit.is_reliable());
        self.text(format!("{name}: diagnosis"), fit.diagnosis());
        let mut elements = elements.iter();
        elements.try_for_each(|one| self.draws(format!("{name}: {one}"), fit.trace().element(one)?))
    }

    /// Reports anything that prints.
    pub(crate) fn text(&mut self, name: impl Display, text: impl Display) {
        self.report(name, Found::Text(text.to_string()));
    }

    /// Keeps a figure, and reports its legend and notes as `figure NAME`.
    pub(crate) fn save(&mut self, name: &str, figure: Figure) -> Result {
        if let Some(panel) = figure.panels.iter().find(|panel| !panel.message.is_empty()) {
            Err(format!("a panel of `{name}` is empty: {}", panel.message))?;
        }
        let marks = figure.panels.iter().flat_map(|panel| &panel.marks);
        let mut words = vec![format!("{} panel(s)", figure.panels.len())];
        for word in marks.map(|mark| &mark.label).chain(&figure.notes) {
            if !word.is_empty() && !words.contains(word) {
                words.push(word.clone());
            }
        }
        self.text(format!("figure {name}"), words.join("; "));
        self.figures.push((name.to_owned(), figure));
        Ok(())
    }

    fn report(&mut self, name: impl Display, found: Found) {
        let shown = match &found {
            Found::Number(value, None) => format!(" {:.6}", value.value),
            Found::Number(mean, Some(sd)) => format!(" {:.6} ± {:.6}", mean.value, sd.value),
            Found::Text(text) if text.contains('\n') => format!("\n{}\n", text.trim_end()),
            Found::Text(text) => format!(" {text}"),
        };
        writeln!(self.account, "{name}:{shown}").expect("a string takes any text");
        if !self.source.is_simulated {
            self.results.push((name.to_string(), found));
        }
    }

    pub(super) fn result(&self, name: &str) -> Option<&Found> {
        self.results.iter().find(|(known, _)| known == name).map(|(_, found)| found)
    }

    /// Why some results cannot be checked, if that is so.
    pub(super) fn gap(&self) -> Option<&str> {
        self.source.gap.as_deref()
    }

    pub(super) fn account(&self) -> &str {
        &self.account
    }

    pub(super) fn figures(&self) -> &[(String, Figure)] {
        &self.figures
    }

    /// Writes the results as text, and each figure as SVG and PNG.
    pub(super) fn write(&self, folder: &Path, id: &str) -> Result {
        for (name, figure) in self.figures() {
            let figure = match self.source.is_simulated {
                true => &figure.clone().note("From simulated data."),
                false => figure,
            };
            figure.save(folder.join(format!("{id}_{name}.svg")))?;
            figure.save(folder.join(format!("{id}_{name}.png")))?;
        }
        if !self.account.is_empty() {
            std::fs::write(folder.join(format!("{id}.txt")), &self.account)?;
        }
        Ok(())
    }
}

fn exact(value: f64) -> Estimate {
    Estimate { value, error: None }
}
