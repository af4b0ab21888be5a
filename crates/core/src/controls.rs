//! What surrounds a run: who watches it, what stops it, and where it is kept.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{
    Cancel, Group, Identify, Interruptible, Judge, Layout, Progress, Role, RunWarning, SampleError,
    Sampler, Silent, Stop, Store, Target, Trace, UnknownName, Variable, WarningKind,
};

/// The circumstances of a run, for [`Sampler::sample_with`]. Only the judge changes the draws.
#[derive(Clone)]
#[must_use]
#[non_exhaustive]
pub struct Controls<'c> {
    /// Hears how far the run is.
    pub progress: &'c dyn Progress,
    /// May ask for more draws or shorter steps.
    pub judge: Option<&'c dyn Judge>,
    /// Stops the run.
    pub cancel: Option<Cancel>,
    /// When the run stops.
    pub deadline: Option<Instant>,
    /// Where chains and draws go as the run proceeds.
    pub store: Option<Arc<dyn Store>>,
    /// The time between checkpoints, unless the run chooses it.
    pub interval: Option<Duration>,
    /// Tells this target from that of a checkpoint, where its log density alone might not.
    pub identity: Option<&'c dyn Identify>,
    /// The variables to record, if not all.
    pub keep: Option<Vec<String>>,
    /// The most bytes of draws in memory, unless the system's limit decides.
    pub memory: Option<usize>,
    /// The processes over which the chains are spread.
    pub group: Option<&'c dyn Group>,
}

impl Default for Controls<'_> {
    fn default() -> Self {
        Self {
            progress: &Silent,
            judge: None,
            cancel: None,
            deadline: None,
            store: None,
            interval: None,
            identity: None,
            keep: None,
            memory: None,
            group: None,
        }
    }
}

impl<'c> Controls<'c> {
    /// Reports to `progress`.
    pub fn progress(self, progress: &'c dyn Progress) -> Self {
        Self { progress, ..self }
    }

    /// Does as `judge` asks until it is content.
    pub fn judge(self, judge: &'c dyn Judge) -> Self {
        Self { judge: Some(judge), ..self }
    }

    /// Stops when `cancel` is cancelled.
    pub fn cancel_by(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }

    /// Stops this long from now.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(limit), ..self }
    }

    /// Saves the run to `store` as it proceeds, and resumes what is there.
    pub fn checkpoint(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Saves at this interval. By default it is a thirtieth of the time so far, from 10 ms to a
    /// minute, or longer where saving would otherwise take over 2.5% of the time.
    pub fn checkpoint_every(self, interval: Duration) -> Self {
        Self { interval: Some(interval), ..self }
    }

    /// Records only these variables. Leaving out a parameter earns a warning, since nothing can
    /// then show whether it converged.
    pub fn keep(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { keep: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Holds at most this many bytes of draws in memory. Beyond that the largest variables stay in
    /// the checkpoint, and a run without one is refused.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Spreads the chains over processes, which all return the draws that one alone would. Only
    /// the first touches the checkpoint.
    pub fn group(self, group: &'c dyn Group) -> Self {
        Self { group: Some(group).filter(|group| group.size() > 1), ..self }
    }

    /// Whether anything may stop the run.
    pub(crate) fn can_stop(&self) -> bool {
        self.cancel.is_some() || self.deadline.is_some()
    }

    /// Why the run should stop now, if it should.
    pub fn stop(&self) -> Option<Stop> {
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            return Some(Stop::Cancelled);
        }
        self.deadline.filter(|&deadline| Instant::now() >= deadline).map(|_| Stop::TimeLimit)
    }

    /// For each of the layout's variables, whether it is kept.
    ///
    /// # Errors
    ///
    /// If a name to keep is unknown, or there is none.
    pub fn kept(&self, layout: &Layout) -> Result<Vec<bool>, SampleError> {
        let names = || layout.variables().iter().map(|variable| &variable.name);
        let Some(keep) = &self.keep else { return Ok(names().map(|_| true).collect()) };
        if let Some(name) = keep.iter().find(|&name| names().all(|known| known != name)) {
            return Err(SampleError::Keep(UnknownName::new("variable", name, names())));
        }
        if keep.is_empty() {
            let (value, expected) = ("empty".to_owned(), "one variable or more".to_owned());
            return Err(SampleError::Setting { setting: "keep", value, expected });
        }
        Ok(names().map(|name| keep.contains(name)).collect())
    }

    /// Drops from a trace what is not kept, and says so in its account.
    pub fn omit(&self, layout: &Layout, trace: &mut Trace) {
        let Some(keep) = &self.keep else { return };
        let dropped = layout.variables().iter().filter(|variable| !keep.contains(&variable.name));
        trace.omit(dropped.clone().map(|variable| &variable.name));
        let unknowns = dropped.filter(|it| matches!(it.role, Role::Parameter | Role::Discrete));
        trace.run.warnings.extend(unknowns.map(|Variable { name, .. }| {
            let evidence = format!("`{name}` was not kept, so its convergence cannot be checked");
            RunWarning::new(WarningKind::Other, evidence, "keep every parameter").about(name)
        }));
    }

    /// Runs a method that knows nothing of these controls.
    pub(crate) fn run_whole(
        &self,
        sampler: &(impl Sampler + ?Sized),
        target: &dyn Target,
    ) -> Result<Trace, SampleError> {
        let cannot =
            |what| format!("this method cannot {what}; use `Nuts` or another Markov chain");
        if self.store.as_ref().is_some_and(|store| store.purpose() != crate::Keeping::Scratch) {
            return Err(SampleError::Checkpoint { reason: cannot("be saved as it runs") });
        }
        if self.group.is_some() {
            return Err(SampleError::Failed { reason: cannot("be spread over processes") });
        }
        self.kept(target.layout())?;
        let target = &Interruptible::new(target, self, Duration::ZERO);
        let outcome = Interruptible::catch(|| sampler.sample_with_progress(target, self.progress));
        let way_out = "this method has none until it ends, so give it longer".to_owned();
        let mut trace = outcome.map_err(|stop| SampleError::Stopped { stop, way_out })??;
        self.omit(target.layout(), &mut trace);
        Ok(trace)
    }
}
