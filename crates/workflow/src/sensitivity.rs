//! Which estimates rest on the priors, and which on the data.

use std::fmt;

use flujo_core::{Origin, UnknownName};
use flujo_diagnostics::{PowerScaling, equal_tailed};
use ndarray::Array2;
use rayon::prelude::*;

use crate::Fit;
use crate::error::{Result, refuse};
use crate::words::{by_count, names, table};

/// How each estimate responds to a stronger or weaker prior and likelihood, from
/// [`Fit::sensitivity`]. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensitivity {
    /// One for each element that is not nearly constant, in the order of the summary.
    pub rows: Vec<Response>,
    /// The parameters whose priors were scaled.
    pub scaled: Vec<String>,
    /// Reasons to doubt the numbers.
    pub warnings: Vec<String>,
}

/// One row of a [`Sensitivity`]. Each number is a [`PowerScaling::sensitivity`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// The element, named as in a summary.
    pub name: String,
    /// Its sensitivity to the priors.
    pub prior: f64,
    /// Its sensitivity to the likelihood.
    pub likelihood: f64,
}

/// What a [`Response`] suggests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reliance {
    /// The priors hardly matter.
    Robust,
    /// The priors matter, and so do the data: they may pull different ways.
    Conflict,
    /// The priors matter, and the data do not.
    WeakLikelihood,
}

impl Response {
    /// The reading of both numbers against [`PowerScaling::THRESHOLD`].
    pub fn reliance(&self) -> Reliance {
        match [self.prior, self.likelihood].map(|value| value >= PowerScaling::THRESHOLD) {
            [false, _] => Reliance::Robust,
            [true, true] => Reliance::Conflict,
            [true, false] => Reliance::WeakLikelihood,
        }
    }
}

impl Sensitivity {
    /// The row of a scalar or of one element.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn row(&self, name: &str) -> Result<&Response, UnknownName> {
        let unknown = || UnknownName::new("element", name, self.rows.iter().map(|row| &row.name));
        self.rows.iter().find(|row| row.name == name).ok_or_else(unknown)
    }
}

impl Fit {
    /// The sensitivity of every estimate to the priors and to the likelihood, by power scaling. It
    /// reweights the draws, and fits nothing.
    ///
    /// Only the priors at the top are scaled. One that depends on other parameters, or is that of
    /// standardised effects, is part of the model's structure.
    ///
    /// # Errors
    ///
    /// If the fit is a single point, lacks a parameter, or has a draw whose density is not finite.
    pub fn sensitivity(&self) -> Result<Sensitivity> {
        let priors = self.model().priors();
        let top = priors.iter().filter(|prior| prior.parents.is_empty() && !prior.is_standardised);
        self.sensitivity_to(&top.map(|prior| prior.name).collect::<Vec<_>>())
    }

    /// [`Fit::sensitivity`] to the priors of these parameters alone.
    ///
    /// # Errors
    ///
    /// As [`Fit::sensitivity`], or if a name is not that of a parameter.
    pub fn sensitivity_to(&self, parameters: &[&str]) -> Result<Sensitivity> {
        let (model, trace) = (self.model(), self.loaded());
        if trace.run.origin == Origin::Point || self.draw_count() < 2 {
            return refuse(
                "the fit is a single point, with no draws to reweight",
                "sample the posterior",
            );
        }
        let mut warnings = Vec::new();
        if !self.is_reliable() {
            warnings.push("The fit is unreliable, and so are these numbers.".to_owned());
        }
        let mut scale = |name: &str, log_densities: Array2<f64>| {
            let scaling = PowerScaling::of(&log_densities).or_else(|reason| {
                refuse(format!("{name} cannot be scaled: {reason}"), "read the fit's diagnosis")
            })?;
            if !scaling.is_reliable() {
                warnings.push(format!("The weights that scale {name} are too uneven to trust."));
            }
            Result::<_>::Ok(scaling)
        };
        let prior = scale("the prior", model.log_prior(trace, parameters)?)?;
        let likelihood = scale("the likelihood", model.total_log_likelihood(trace)?)?;

        let elements: Vec<_> =
            trace.variables().iter().flat_map(|draws| draws.elements()).collect();
        let rows = elements.into_par_iter().filter_map(|(name, draws)| {
            // The distance would be the relative change in a few stray draws, however rare.
            equal_tailed(draws, 0.98).ok().filter(|bulk| bulk.lower < bulk.upper)?;
            let (prior, likelihood) = (prior.sensitivity(draws), likelihood.sensitivity(draws));
            Some(Response { name, prior: prior.ok()?, likelihood: likelihood.ok()? })
        });
        let scaled = parameters.iter().map(|&name| name.to_owned()).collect();
        Ok(Sensitivity { rows: rows.collect(), scaled, warnings })
    }
}

impl fmt::Display for Sensitivity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let reading = match row.reliance() {
                Reliance::Robust => "",
                Reliance::Conflict => "the prior and the data may conflict",
                Reliance::WeakLikelihood => "rests on the prior; the data say little",
            };
            let [prior, likelihood] =
                [row.prior, row.likelihood].map(|value| format!("{value:.3}"));
            [row.name.clone(), prior, likelihood, reading.to_owned()]
        });
        table(out, ["", "prior", "likelihood", ""], rows)?;
        match self.scaled.len() {
            0 => write!(out, "\nNo prior was scaled.")?,
            count => {
                let priors = by_count(count, "prior", "priors");
                write!(out, "\nScaled: the {priors} of {}.", names(&self.scaled))?;
            }
        }
        write!(out, " A value from {} up is sensitive.", PowerScaling::THRESHOLD)?;
        self.warnings.iter().try_for_each(|warning| write!(out, "\nWarning: {warning}"))
    }
}
