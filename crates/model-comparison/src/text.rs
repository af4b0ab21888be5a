//! An [`Elpd`] as text.

use std::fmt;

use flujo_diagnostics::ParetoK;
use flujo_diagnostics::support::{by_count, printable};

use crate::criteria::GREATEST_VARIANCE;
use crate::{Criterion, Elpd, Method, Score};

/// The most unreliable rows that are named. Every matched or refitted row is.
const MOST_NAMED: usize = 10;

impl Criterion {
    /// What follows `elpd` and `p` in a heading.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Loo => "_loo",
            Self::Waic => "_waic",
            Self::KFold { .. } => "_kfold",
            Self::LeaveFutureOut { .. } => "_lfo",
            Self::Given => "",
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loo => write!(out, "PSIS-LOO"),
            Self::Waic => write!(out, "WAIC"),
            Self::KFold { folds, .. } => write!(out, "{folds}-fold cross-validation"),
            Self::LeaveFutureOut { ahead, .. } => write!(out, "Leave-future-out, {ahead} ahead"),
            Self::Given => write!(out, "Given scores"),
        }
    }
}

impl fmt::Display for Elpd {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let forecasts = matches!(self.criterion, Criterion::LeaveFutureOut { .. });
        let unit = if forecasts { "forecast" } else { "row" };
        write!(out, "{}: {}", self.criterion, counted(self.rows.len(), unit))?;
        for (count, noun) in [(self.draws, "draw"), (self.refits, "refit")] {
            if count > 0 {
                write!(out, ", {}", counted(count, noun))?;
            }
        }
        let suffix = self.criterion.suffix();
        write!(out, "\nelpd{suffix} {:.2}", self.total())?;
        if let Some(se) = self.se() {
            write!(out, ", se {se:.2}")?;
        }
        if let Some(p) = self.effective_parameters() {
            write!(out, ", p{suffix} {p:.2}")?;
        }
        if let Some(error) = self.monte_carlo_error() {
            write!(out, ", Monte Carlo error {error:.2}")?;
        }
        if let Some(share) = self.coverage(0.9) {
            write!(out, "\n90% intervals hold {:.1}% of the held-out values.", 100.0 * share)?;
        }
        if self.criterion == Criterion::Loo {
            self.write_k(out)?;
        }
        self.write_unreliable(out, unit)?;
        self.warnings.iter().try_for_each(|warning| write!(out, "\nUNRELIABLE: {warning}"))?;
        match self.reading().zip(self.parameters) {
            Some((reading, p)) => {
                write!(out, "\nHigh k, with {}: {reading}", counted(p, "parameter"))
            }
            None => Ok(()),
        }
    }
}

impl Elpd {
    fn write_k(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([good, bad, worse], threshold) = (self.k_counts(), self.k_threshold());
        let unknown = self.rows.iter().filter(|row| row.k == Some(ParetoK::Unknown)).count();
        write!(out, "\nPareto k: {good} up to {threshold:.2}, {bad} up to 1, ")?;
        write!(out, "{} above 1", worse - unknown)?;
        if unknown > 0 {
            write!(out, ", {unknown} unknown for want of draws")?;
        }
        let repaired = self.repaired().into_iter().map(|row| &self.rows[row]);
        let (integrated, others): (Vec<_>, Vec<_>) =
            repaired.partition(|row| row.method == Method::Integrated);
        if !integrated.is_empty() {
            write!(
                out,
                "\nRepaired by integrating out their groups' parameters: {}",
                counted(integrated.len(), "row")
            )?;
        }
        let (refitted, matched): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|row| row.method == Method::Refit);
        for (how, rows) in [("moment matching", matched), ("an exact refit", refitted)] {
            if !rows.is_empty() {
                write!(out, "\nRepaired by {how}: {}", listed(&rows))?;
            }
        }
        Ok(())
    }

    fn write_unreliable(&self, out: &mut fmt::Formatter<'_>, unit: &str) -> fmt::Result {
        let mut rows: Vec<&Score> = self.rows.iter().filter(|row| !row.reliable).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let severity = |row: &Score| row.k.map_or(0.0, ParetoK::severity);
        rows.sort_by(|a, b| severity(b).total_cmp(&severity(a)));
        let (count, named) = (rows.len(), &rows[..rows.len().min(MOST_NAMED)]);
        write!(out, "\nUNRELIABLE in {}: {}", counted(count, unit), listed(named))?;
        if count > named.len() {
            write!(out, " and {} more", count - named.len())?;
        }
        let is_weighted = |row: &&Score| {
            matches!(row.method, Method::Smoothed | Method::Integrated)
                && row.k != Some(ParetoK::Unknown)
        };
        match self.criterion {
            Criterion::Waic => write!(out, ". Their p_waic is above {GREATEST_VARIANCE}; use LOO."),
            Criterion::Loo if rows.iter().any(is_weighted) => {
                write!(out, ". Refit without each, or use K-fold cross-validation.")
            }
            _ => write!(out, ". Too few draws count towards the score; take more."),
        }
    }
}

/// Rows by name, each with its k if it has one.
fn listed(rows: &[&Score]) -> String {
    let entry = |row: &&Score| match (printable(&row.name), row.k, row.method) {
        (name, Some(before), Method::MomentMatched { k }) => {
            format!("{name} (k {before}, then {k})")
        }
        (name, Some(k), _) => format!("{name} (k {k})"),
        (name, None, _) => name,
    };
    rows.iter().map(entry).collect::<Vec<_>>().join(", ")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", by_count(count, "", "s"))
}
