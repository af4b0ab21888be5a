//! A model with its draws.

use flujo_core::{Data, SampleError, Sampler, Silent, Trace};
use flujo_diagnostics::Summary;
use flujo_model::{LogLikelihood, Model, ModelError, Simulation};

use crate::progress::Bar;

/// Gives a [`Model`] its `fit` method.
pub trait FitModel {
    /// Draws from the posterior with this sampler. An approximation that the draws show to be too
    /// coarse is made finer and the model is fitted again, so [`Fit::model`] may differ from this one.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, no start is found, or the sampler breaks down.
    fn fit(&self, sampler: impl Sampler) -> Result<Fit, SampleError>;
}

impl FitModel for Model {
    fn fit(&self, sampler: impl Sampler) -> Result<Fit, SampleError> {
        fit(self, &sampler)
    }
}

/// An approximation is made finer at most this many times.
const MOST_REFITS: usize = 6;

/// Not generic, so that it is not compiled again with each edit of a user's model.
fn fit(model: &Model, sampler: &dyn Sampler) -> Result<Fit, SampleError> {
    let (mut fit, mut refits) = (fit_once(model, sampler)?, 0);
    let mut reviewed = model.review(&fit.trace);
    while let Some(finer) = reviewed.finer.take().filter(|_| refits < MOST_REFITS) {
        let spent = fit.trace.run.gradients;
        (fit, refits) = (fit_once(&finer, sampler)?, refits + 1);
        fit.trace.run.gradients += spent;
        reviewed = finer.review(&fit.trace);
    }
    if refits > 0 {
        reviewed.notes.push(format!("fitted {} times, each finer than the last", refits + 1));
    }
    fit.trace.run.method.extend(reviewed.notes.iter().map(|note| format!("; {note}")));
    fit.trace.run.warnings.extend(reviewed.warnings);
    Ok(fit)
}

fn fit_once(model: &Model, sampler: &dyn Sampler) -> Result<Fit, SampleError> {
    let mut trace = match Bar::on_terminal() {
        Some(bar) => sampler.sample_with_progress(model, &bar),
        None => sampler.sample_with_progress(model, &Silent),
    }?;
    trace.run.warnings.extend(model.warnings());
    let summed_out: Vec<_> = model.summed_out().iter().map(|name| format!("`{name}`")).collect();
    if !summed_out.is_empty() {
        trace.run.method +=
            &format!("; {} summed out and drawn back exactly", summed_out.join(", "));
    }
    Ok(Fit { model: model.clone(), trace })
}

/// A model with draws from its posterior.
#[derive(Clone, Debug)]
pub struct Fit {
    model: Model,
    trace: Trace,
}

impl Fit {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The draws of every parameter and derived quantity, with the sampler's statistics.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The draws, to [derive](Trace::derive) more quantities from, or to replace by a
    /// [thinned](Trace::thin) copy.
    pub fn trace_mut(&mut self) -> &mut Trace {
        &mut self.trace
    }

    /// How the draws were made, with what was chosen automatically.
    pub fn method(&self) -> &str {
        &self.trace.run.method
    }

    /// Means, intervals and convergence diagnostics. It prints as a table, with any warnings below.
    pub fn summary(&self) -> Summary {
        Summary::of(&self.trace)
    }

    /// New observations for new rows, one set for each posterior draw. The rows need no outcome.
    ///
    /// For expected values, unseen groups or blocks, use [`Fit::simulation`].
    ///
    /// # Errors
    ///
    /// If a column is unknown, missing or invalid, or a parameter has no value for the new rows.
    pub fn predict(&self, data: Data) -> Result<Trace, ModelError> {
        self.simulation().data(data).run()
    }

    /// New observations for the training rows, one set for each posterior draw.
    ///
    /// # Errors
    ///
    /// If a family cannot draw, or the result would not fit in memory.
    pub fn posterior_predictive(&self) -> Result<Trace, ModelError> {
        self.simulation().run()
    }

    /// Draws of the outcomes that are missing from the data, labelled by row.
    ///
    /// # Errors
    ///
    /// As [`Fit::posterior_predictive`].
    pub fn imputed(&self) -> Result<Trace, ModelError> {
        self.simulation().only_missing().run()
    }

    /// Starts a request for forward draws from this posterior. Its seed is the fit's, unless set.
    pub fn simulation(&self) -> Simulation<'_> {
        self.model.simulation().posterior(&self.trace)
    }

    /// The pointwise log likelihood of the training data, computed in blocks on demand.
    ///
    /// # Errors
    ///
    /// If a parameter has been removed from the trace.
    pub fn log_likelihood(&self) -> Result<LogLikelihood<'_>, ModelError> {
        self.log_likelihood_of(&Data::new())
    }

    /// The pointwise log likelihood of new rows, which include their outcomes.
    ///
    /// # Errors
    ///
    /// As [`Fit::predict`].
    pub fn log_likelihood_of(&self, data: &Data) -> Result<LogLikelihood<'_>, ModelError> {
        self.model.log_likelihood(&self.trace, data)
    }
}
