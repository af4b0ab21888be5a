//! A model with its draws.

use std::fmt;
use std::sync::{Arc, OnceLock};

use flujo_core::{Data, Purpose, Role, SampleError, Sampler, Seed, Trace};
use flujo_diagnostics::Summary;
use flujo_model::{LogLikelihood, Model, ModelError, Simulation};
use rand::RngExt;

use crate::diagnosis::{Diagnosis, diagnose};
use crate::fitting::Fitting;
use crate::judge::History;

/// Fits silently, with a seed that follows from `seed` and `index`.
pub(crate) fn fit_in_series(
    model: &Model,
    sampler: &dyn Sampler,
    seed: Seed,
    index: u64,
) -> Result<Fit, SampleError> {
    let sampler = sampler.reseeded(Seed(seed.stream(Purpose::Refit, index).random()));
    Fitting::new(model, sampler.ok_or_else(cannot_repeat)?).silent().run()
}

pub(crate) fn cannot_repeat() -> SampleError {
    let reason =
        "this sampler cannot be run again with another seed; implement `Sampler::reseeded`";
    SampleError::Failed { reason: reason.to_owned() }
}

/// A model with draws from its posterior.
#[derive(Clone)]
pub struct Fit {
    model: Model,
    trace: Trace,
    sampler: Option<Arc<dyn Sampler + Send>>,
    history: History,
    /// Computed when first asked for, and again after the trace has been lent out to be changed.
    assessment: OnceLock<(Summary, Diagnosis)>,
    /// Likewise, the trace with its parameters read from disk, if there was room.
    loaded: OnceLock<Trace>,
}

impl fmt::Debug for Fit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Fit");
        fields.field("model", &self.model).field("trace", &self.trace).finish_non_exhaustive()
    }
}

impl Fit {
    pub(crate) fn new(
        model: Model,
        trace: Trace,
        sampler: Option<Arc<dyn Sampler + Send>>,
        history: History,
    ) -> Self {
        Self {
            model,
            trace,
            sampler,
            history,
            assessment: OnceLock::new(),
            loaded: OnceLock::new(),
        }
    }

    pub(crate) fn history(&self) -> History {
        self.history
    }

    /// Fits another model silently and in the same way. Each index gives another seed.
    pub(crate) fn refit(&self, model: &Model, index: u64) -> Result<Self, SampleError> {
        let sampler = self.sampler.as_deref().ok_or_else(cannot_repeat)?;
        fit_in_series(model, sampler, self.seed(), index)
    }

    pub(crate) fn draw_count(&self) -> usize {
        self.trace().chains() * self.trace().draws()
    }

    /// The seed of whatever is random in the analysis of this fit.
    pub(crate) fn seed(&self) -> Seed {
        self.trace.run.seed.unwrap_or(Seed(0))
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The draws of every parameter and derived quantity, with the sampler's statistics.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The trace for work that needs every parameter. Those on disk are read into memory; where
    /// they do not fit they stay there, and asking for one gives the way out.
    pub(crate) fn loaded(&self) -> &Trace {
        let stored = || self.trace.stored().iter().map(|stored| stored.variable());
        if let Some(loaded) = self.loaded.get() {
            return loaded;
        } else if stored().all(|variable| variable.role == Role::Derived) {
            return &self.trace;
        }
        let mut needed = self.trace.clone();
        needed.omit(stored().filter(|it| it.role == Role::Derived).map(|it| &it.name));
        needed.run = self.trace.run.clone();
        needed.load(1).map_or(&self.trace, |loaded| self.loaded.get_or_init(|| loaded))
    }

    /// The draws, to [derive](Trace::derive) more quantities from, or to replace by a
    /// [thinned](Trace::thin) copy.
    pub fn trace_mut(&mut self) -> &mut Trace {
        self.assessment.take();
        self.loaded.take();
        &mut self.trace
    }

    /// How the draws were made, with what was chosen automatically.
    pub fn method(&self) -> &str {
        &self.trace.run.method
    }

    /// Means, intervals and convergence diagnostics. It prints as a table, with the
    /// [diagnosis](Fit::diagnosis) below if that found anything.
    pub fn summary(&self) -> Summary {
        let (summary, diagnosis) = self.assessment();
        match diagnosis.findings() {
            [] => summary.clone().explained(String::new()),
            _ => summary.clone().explained(diagnosis.to_string()),
        }
    }

    /// What is wrong with the draws, if anything: the variables, the evidence and the remedy.
    ///
    /// ```
    /// # use flujo_distributions::{Normal, Uniform};
    /// # use flujo_samplers::Nuts;
    /// use flujo_workflow::{Cause, FitModel};
    ///
    /// let model = flujo_model::Model::build(|m| {
    ///     let sigma = m.param("sigma", Uniform::new(0.0, 10.0));
    ///     m.observe("y", Normal::new(0.0, sigma), [31.0, -54.0, 12.0, 40.0]);
    /// })?;
    /// let fit = model.fit(Nuts::default().seed(1))?;
    /// assert!(!fit.is_reliable());
    /// assert_eq!(fit.diagnosis().find(Cause::AgainstBound).unwrap().variables, ["sigma"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn diagnosis(&self) -> &Diagnosis {
        &self.assessment().1
    }

    /// Whether the [diagnosis](Fit::diagnosis) has no alarm.
    pub fn is_reliable(&self) -> bool {
        self.diagnosis().is_reliable()
    }

    /// Whether the run was stopped before it had all its draws. That is an alarm.
    pub fn is_partial(&self) -> bool {
        self.trace.run.partial.is_some()
    }

    fn assessment(&self) -> &(Summary, Diagnosis) {
        // Not `get_or_init`: a thread that waits for rayon may take up a job that asks again.
        self.assessment.get().unwrap_or_else(|| {
            let summary = Summary::of(&self.trace);
            let diagnosis = diagnose(&self.model, &self.trace, &summary, self.history);
            self.assessment.get_or_init(|| (summary, diagnosis))
        })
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
        self.model.simulation().posterior(self.loaded())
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
        self.model.log_likelihood(self.loaded(), data)
    }
}
