//! A fit with all that surrounds it: a checkpoint, a time limit, and what to keep.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use flujo_core::{
    Cancel, Controls, Group, Identify, Progress, Role, RunWarning, SampleError, Sampler, Seed,
    Stop, Target, Trace, TraceError, Variable, WarningKind,
};
use flujo_io::Checkpoint;
use flujo_model::{Identity, Model};

use crate::diagnosis::in_memory;
use crate::fit::Fit;
use crate::judge::GoodEnough;
use crate::progress::{Bar, Plain};

/// An approximation is made finer at most this many times.
const MOST_REFITS: usize = 6;
/// Draws that are only to be judged go to disk beyond this many bytes.
const ONLY_JUDGED: usize = 64_000_000;

/// A request for a [fit](crate::FitModel::fit), from [`FitModel::fitting`](crate::FitModel::fitting).
///
/// ```
/// # use std::time::Duration;
/// # use flujo_distributions::Normal;
/// # use flujo_samplers::Nuts;
/// use flujo_workflow::FitModel;
///
/// # let folder = std::env::temp_dir().join(format!("flujo-fitting-{}", std::process::id()));
/// let model = flujo_model::Model::build(|m| {
///     let mean = m.param("mean", Normal::new(0.0, 10.0));
///     m.observe("y", Normal::new(mean, 1.0), [1.2, 0.4, 2.1]);
/// })?;
/// let nuts = Nuts::default().seed(1);
/// let fit = model.fitting(&nuts).checkpoint(&folder).time_limit(Duration::from_secs(3600)).run()?;
/// assert!(!fit.is_partial());
/// assert_eq!(fit.trace(), model.fit(&nuts)?.trace());
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Fitting<'f> {
    model: &'f Model,
    sampler: Box<dyn Sampler + 'f>,
    controls: Controls<'f>,
    folder: Option<PathBuf>,
    time_limit: Option<Duration>,
    shows_bar: bool,
}

impl<'f> Fitting<'f> {
    pub(crate) fn new(model: &'f Model, sampler: Box<dyn Sampler + 'f>) -> Self {
        let controls = Controls::default();
        Self { model, sampler, controls, folder: None, time_limit: None, shows_bar: true }
    }

    /// Saves chains and draws in this folder as the run proceeds, and resumes what is there, with
    /// the draws of a run that went through. A finished run is returned at once, or extended if
    /// more draws are asked for. Draws that do not fit in memory [stay](Trace::stored) there.
    pub fn checkpoint(self, folder: impl AsRef<Path>) -> Self {
        Self { folder: Some(folder.as_ref().to_owned()), ..self }
    }

    /// Saves at this interval, in place of one that keeps both the cost and a kill's loss small.
    pub fn checkpoint_every(self, interval: Duration) -> Self {
        Self { controls: self.controls.checkpoint_every(interval), ..self }
    }

    /// Stops this long after [`run`](Self::run) is called, with the draws so far.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Stops when `cancel` is cancelled, with the draws so far.
    pub fn cancel_by(self, cancel: &Cancel) -> Self {
        Self { controls: self.controls.cancel_by(cancel), ..self }
    }

    /// Returns only these variables. Other derived quantities are never recorded. Other parameters
    /// are recorded and diagnosed, on disk if they are large, and their alarms stay with the fit.
    /// Prediction needs every parameter.
    pub fn keep(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { controls: self.controls.keep(names), ..self }
    }

    /// Holds at most this many bytes of draws in memory. Beyond that the largest variables stay in
    /// the checkpoint, and a run without one is refused. Prediction and LOO read the parameters
    /// back, if the system has room for them.
    pub fn memory(self, bytes: usize) -> Self {
        Self { controls: self.controls.memory(bytes), ..self }
    }

    /// Shows no progress bar, even on a terminal, and no note of damage to the checkpoint.
    pub fn silent(self) -> Self {
        Self { shows_bar: false, ..self }
    }

    /// Reports to `progress`, in place of the bar.
    pub fn progress(self, progress: &'f dyn Progress) -> Self {
        Self { controls: self.controls.progress(progress), shows_bar: false, ..self }
    }

    /// Spreads the chains over processes. Each makes this same call and gets the same fit, with the
    /// draws of one process. Only the first touches the checkpoint or shows a bar.
    pub fn group(self, group: &'f dyn Group) -> Self {
        let shows_bar = self.shows_bar && group.rank() == 0;
        Self { controls: self.controls.group(group), shows_bar, ..self }
    }

    /// Fits the model. A run that is stopped gives a [partial](Fit::is_partial) fit.
    ///
    /// # Errors
    ///
    /// As [`FitModel::fit`](crate::FitModel::fit). Also if the run stops before it has draws, they
    /// do not fit in memory, or the checkpoint is another run's or cannot be written.
    pub fn run(mut self) -> Result<Fit, SampleError> {
        if let Some(limit) = self.time_limit {
            self.controls = self.controls.time_limit(limit);
        }
        let (layout, memory) = (self.model.layout(), self.controls.memory);
        let variables = layout.variables().iter().zip(self.controls.kept(layout)?);
        let is_unknown = |it: &Variable| matches!(it.role, Role::Parameter | Role::Discrete);
        let only_judged = variables.filter(|&(variable, is_kept)| !is_kept && is_unknown(variable));
        let only_judged: Vec<_> = only_judged.map(|(variable, _)| variable.name.clone()).collect();
        let mut store = self.folder.as_ref().map(Checkpoint::new);
        if only_judged.is_empty() {
            return self.refine(store);
        }
        self.controls.keep.iter_mut().for_each(|keep| keep.extend_from_slice(&only_judged));
        if self.controls.group.is_none() {
            self.controls.memory = Some(memory.map_or(ONLY_JUDGED, |most| most.min(ONLY_JUDGED)));
            store.get_or_insert_with(Checkpoint::scratch);
        }
        let mut fit = self.refine(store)?;
        narrow(&mut fit, &only_judged, memory)?;
        Ok(fit)
    }

    /// Fits the model, and again while the draws show an approximation in it to be too coarse.
    fn refine(&self, store: Option<Checkpoint>) -> Result<Fit, SampleError> {
        let (mut store, mut refits) = (store.map(Arc::new), 0);
        let mut fit = self.fit_once(self.model, &*self.sampler, store.clone())?;
        // One seed then reproduces the whole series, even if it was drawn.
        let seeded = fit.trace().run.seed.and_then(|seed| self.sampler.reseeded(seed));
        let sampler = seeded.as_deref().map_or(&*self.sampler, |seeded| seeded);
        let mut reviewed = self.model.review(&in_memory(fit.trace()));
        while let Some(finer) =
            reviewed.finer.take().filter(|_| refits < MOST_REFITS && !fit.is_partial())
        {
            let spent = fit.trace().run.gradients;
            store = store.map(|store| Arc::new(store.sequel()));
            match self.fit_once(&finer, sampler, store.clone()) {
                Err(SampleError::Stopped { stop, way_out }) => {
                    mark_unrefined(fit.trace_mut(), stop, &way_out);
                    break;
                }
                finer => (fit, refits) = (finer?, refits + 1),
            }
            fit.trace_mut().run.gradients += spent;
            reviewed = finer.review(&in_memory(fit.trace()));
        }
        if let Some(store) = store.filter(|_| !fit.is_partial()) {
            store.remove_sequels()?;
        }
        if refits > 0 {
            reviewed.notes.push(format!("fitted {} times, each finer than the last", refits + 1));
        }
        let run = &mut fit.trace_mut().run;
        run.method.extend(reviewed.notes.iter().map(|note| format!("; {note}")));
        run.warnings.extend(reviewed.warnings);
        Ok(fit)
    }

    fn fit_once(
        &self,
        model: &Model,
        sampler: &dyn Sampler,
        store: Option<Arc<Checkpoint>>,
    ) -> Result<Fit, SampleError> {
        let (judge, bar) =
            (GoodEnough::new(model), self.shows_bar.then(Bar::on_terminal).flatten());
        let identity = self.folder.as_ref().map(|_| model.identity().map(Identified)).transpose();
        let identity =
            identity.map_err(|error| SampleError::Checkpoint { reason: error.to_string() })?;
        let mut controls = self.controls.clone().judge(&judge);
        if self.shows_bar {
            controls.progress = bar.as_ref().map_or(&Plain as &dyn Progress, |bar| bar);
        }
        controls.store = store.map(|store| store as _);
        controls.identity = identity.as_ref().map(|identity| identity as _);
        let mut trace = sampler.sample_with(model, &controls)?;
        let summed_out: Vec<_> =
            model.summed_out().iter().map(|name| format!("`{name}`")).collect();
        if !summed_out.is_empty() {
            trace.run.method +=
                &format!("; {} summed out and drawn back exactly", summed_out.join(", "));
        }
        let sampler = sampler.reseeded(Seed(0)).map(Arc::from);
        Ok(Fit::new(model.clone(), trace, sampler, *judge.history()))
    }
}

struct Identified(Identity);

impl Identify for Identified {
    fn text(&self) -> String {
        self.0.to_string()
    }

    fn difference(&self, stored: &str) -> Option<String> {
        stored
            .parse::<Identity>()
            .map_or_else(|error| Some(error.to_string()), |it| it.difference(&self.0))
    }
}

fn mark_unrefined(trace: &mut Trace, stop: Stop, way_out: &str) {
    let evidence = format!("the draws are partial: the run {stop} before a finer fit had any");
    trace.run.warnings.insert(0, RunWarning::new(WarningKind::Partial, evidence, way_out));
    trace.run.partial = Some(stop);
}

/// Drops parameters from a fit. The alarms that needed them become warnings of the run, which are
/// saved with it.
fn narrow(fit: &mut Fit, dropped: &[String], memory: Option<usize>) -> Result<(), SampleError> {
    let alarms = |fit: &Fit| Vec::from_iter(fit.diagnosis().alarms().cloned());
    let mut lost = alarms(fit);
    let trace = fit.trace_mut();
    trace.omit(dropped);
    let width: usize = trace.all_variables().iter().map(|variable| variable.size()).sum();
    if memory.is_none_or(|most| 8 * trace.chains() * trace.draws() * width <= most) {
        match trace.load(1) {
            Ok(loaded) => *trace = loaded,
            Err(TraceError::Memory { .. }) => {}
            Err(error) => return Err(SampleError::Storage { reason: error.to_string() }),
        }
    }
    if !lost.is_empty() {
        let left = alarms(fit);
        lost.retain(|alarm| left.iter().all(|other| other.cause != alarm.cause));
    }
    fit.trace_mut().run.warnings.extend(lost.into_iter().map(|alarm| {
        let evidence = alarm.evidence.trim_end_matches('.');
        let warning = RunWarning::new(WarningKind::Other, evidence, alarm.remedy);
        alarm.variables.into_iter().fold(warning, RunWarning::about)
    }));
    Ok(())
}
