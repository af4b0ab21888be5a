//! A posterior as weights on points.

use std::fmt;

use flujo_core::{RunWarning, UnknownName};
use ndarray::{Array2, ArrayD, ArrayView1, ArrayViewD};

/// The points of a [`Grid`](super::Grid) with their weights. Its moments have no sampling error.
///
/// It covers the parameters that have axes. Those that are summed out, and derived quantities, are
/// in the grid's draws.
#[derive(Clone, Debug, PartialEq)]
pub struct GridPosterior {
    pub(super) names: Vec<String>,
    /// Point × element.
    pub(super) values: Array2<f64>,
    pub(super) weights: ArrayD<f64>,
    pub(super) log_evidence: Option<f64>,
    pub(super) warnings: Vec<RunWarning>,
}

impl GridPosterior {
    /// The probability of each point. On the user's grid the array has an axis for each of the
    /// [names](Self::names). A grid that placed itself is a list.
    pub fn weights(&self) -> ArrayViewD<'_, f64> {
        self.weights.view()
    }

    /// The elements of the parameters, named as in a summary.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// An element's value at each point, in the order in which the weights iterate.
    ///
    /// # Errors
    ///
    /// If no element has this name.
    pub fn values(&self, name: &str) -> Result<ArrayView1<'_, f64>, UnknownName> {
        self.column(name).map(|at| self.values.column(at))
    }

    /// The posterior mean of a function of the elements, which it gets in the order of the names.
    pub fn expectation(&self, function: impl Fn(ArrayView1<'_, f64>) -> f64) -> f64 {
        let points =
            self.values.outer_iter().zip(&self.weights).filter(|(_, weight)| **weight > 0.0);
        points.map(|(values, weight)| weight * function(values)).sum()
    }

    /// An element's posterior mean.
    ///
    /// # Errors
    ///
    /// If no element has this name.
    pub fn mean(&self, name: &str) -> Result<f64, UnknownName> {
        self.column(name).map(|at| self.expectation(|values| values[at]))
    }

    /// An element's posterior standard deviation.
    ///
    /// # Errors
    ///
    /// If no element has this name.
    pub fn sd(&self, name: &str) -> Result<f64, UnknownName> {
        let (at, mean) = (self.column(name)?, self.mean(name)?);
        Ok(self.expectation(|values| (values[at] - mean).powi(2)).sqrt())
    }

    /// The log evidence, if the target is normalised.
    pub fn log_evidence(&self) -> Option<f64> {
        self.log_evidence
    }

    /// Reasons to doubt the grid: mass beyond an edge, steps that are too long, a density of NaN.
    pub fn warnings(&self) -> &[RunWarning] {
        &self.warnings
    }

    fn column(&self, name: &str) -> Result<usize, UnknownName> {
        let found = self.names.iter().position(|known| known == name);
        found.ok_or_else(|| UnknownName::new("element on the grid", name, &self.names))
    }
}

impl fmt::Display for GridPosterior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "A grid of {} points", self.weights.len())?;
        if let Some(log_evidence) = self.log_evidence {
            write!(f, ", with the log evidence {log_evidence:.6}")?;
        }
        let width = self.names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        for name in &self.names {
            let (mean, sd) = self.mean(name).ok().zip(self.sd(name).ok()).ok_or(fmt::Error)?;
            let digits = (4.0 - sd.log10().floor()).clamp(0.0, 20.0) as usize;
            write!(f, "\n{name:width$}  {mean:.digits$} ± {sd:.digits$}")?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\nWarning: {warning}."))
    }
}
