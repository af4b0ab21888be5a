//! Ending a run early.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::{
    Controls, Coordinates, Data, Evaluator, Layout, Parts, PriorDraws, Stream, Target, ValueError,
};

/// A request to stop, which any thread or signal handler may make. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A request that has not been made yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops every run that was given this or a clone.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether the request has been made.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Why a run has only some of its draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// By a [`Cancel`].
    Cancelled,
    /// By its time limit.
    TimeLimit,
    /// The draws were read from the checkpoint of a run that had not ended.
    Unfinished,
}

impl Stop {
    /// Its name in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cancelled => "cancelled",
            Self::TimeLimit => "time_limit",
            Self::Unfinished => "unfinished",
        }
    }

    /// The inverse of [`Stop::name`]. An unknown name is taken as [`Stop::Unfinished`].
    pub fn from_name(name: &str) -> Self {
        let known = [Self::Cancelled, Self::TimeLimit].into_iter().find(|it| it.name() == name);
        known.unwrap_or(Self::Unfinished)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Cancelled => "was cancelled",
            Self::TimeLimit => "reached its time limit",
            Self::Unfinished => "had not ended",
        })
    }
}

/// A target whose evaluations unwind once a run should have stopped, which ends any method
/// promptly without a test in each of its loops. Nothing is printed.
///
/// Where panics abort, nothing unwinds, and a method stops only where it looks for itself.
pub struct Interruptible<'t> {
    target: &'t dyn Target,
    controls: &'t Controls<'t>,
    grace: Duration,
    noticed: OnceLock<Instant>,
}

impl<'t> Interruptible<'t> {
    /// Gives the method `grace` in which to stop by itself.
    pub fn new(target: &'t dyn Target, controls: &'t Controls<'t>, grace: Duration) -> Self {
        Self { target, controls, grace, noticed: OnceLock::new() }
    }

    /// Runs work that evaluates such a target.
    ///
    /// # Errors
    ///
    /// If it was interrupted, which may leave what it was changing half done.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Stop> {
        catch_unwind(AssertUnwindSafe(work))
            .map_err(|payload| *payload.downcast().unwrap_or_else(|other| resume_unwind(other)))
    }
}

impl Target for Interruptible<'_> {
    fn layout(&self) -> &Layout {
        self.target.layout()
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        let evaluator = self.target.evaluator();
        // A process that left a meeting of its group alone would hang the others.
        let is_alone = self.controls.group.is_none();
        if !(cfg!(panic = "unwind") && is_alone && self.controls.can_stop()) {
            return evaluator;
        }
        Box::new(Watch { evaluator, owner: self, left: 1, batch: 1, looked: Instant::now() })
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        self.target.place(values, position)
    }

    fn is_normalised(&self) -> bool {
        self.target.is_normalised()
    }

    fn has_gradient(&self) -> bool {
        self.target.has_gradient()
    }

    fn prior(&self) -> Option<Box<dyn PriorDraws + '_>> {
        self.target.prior()
    }

    fn gaussian_blocks(&self) -> Vec<usize> {
        self.target.gaussian_blocks()
    }

    fn unsummed(&self) -> Option<Box<dyn Target>> {
        self.target.unsummed()
    }

    fn explain(&self, position: &[f64]) -> Option<String> {
        self.target.explain(position)
    }
}

/// Reading the clock costs as much as a small gradient, so it is read about once a millisecond.
struct Watch<'w> {
    evaluator: Box<dyn Evaluator + 'w>,
    owner: &'w Interruptible<'w>,
    left: u32,
    batch: u32,
    looked: Instant,
}

impl Watch<'_> {
    #[inline]
    fn count(&mut self) -> &mut dyn Evaluator {
        self.left -= 1;
        if self.left == 0 {
            self.look();
        }
        &mut *self.evaluator
    }

    #[cold]
    fn look(&mut self) {
        let now = Instant::now();
        let is_fast = now - std::mem::replace(&mut self.looked, now) < Duration::from_millis(1);
        self.batch = if is_fast { self.batch * 2 } else { self.batch / 2 }.clamp(1, 256);
        self.left = self.batch;
        if let Some(stop) = self.owner.controls.stop()
            && now - *self.owner.noticed.get_or_init(|| now) >= self.owner.grace
        {
            resume_unwind(Box::new(stop));
        }
    }
}

impl Evaluator for Watch<'_> {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.count().log_density(position, gradient)
    }

    fn log_density_only(&mut self, position: &[f64], scratch: &mut [f64]) -> f64 {
        self.count().log_density_only(position, scratch)
    }

    fn values(&mut self, position: &[f64], stream: &mut Stream, values: &mut [f64]) {
        self.count().values(position, stream, values);
    }

    fn parts(&mut self, position: &[f64]) -> Option<Parts> {
        self.count().parts(position)
    }

    fn weighted_gradient(
        &mut self,
        position: &[f64],
        weights: Parts,
        gradient: &mut [f64],
    ) -> Option<Parts> {
        self.count().weighted_gradient(position, weights, gradient)
    }

    fn better_coordinates(&mut self, draws: &[(&[f64], &[f64])]) -> Option<Coordinates> {
        self.evaluator.better_coordinates(draws)
    }

    fn change_coordinates(&mut self, coordinates: &Coordinates, positions: &mut [f64]) {
        self.evaluator.change_coordinates(coordinates, positions);
    }
}
