//! Evaluations at plain positions, for the methods that keep no chain.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use flujo_core::{Evaluator, Parts, Target};

/// The evaluations of all threads, and how many of them were undefined.
#[derive(Default)]
pub(crate) struct Tally {
    pub evaluations: AtomicU64,
    pub undefined: AtomicU64,
}

/// One thread's access to the target. Its counts join a tally's when it is dropped.
pub(crate) struct Probe<'p> {
    tally: Option<&'p Tally>,
    pub evaluator: Box<dyn Evaluator + 'p>,
    scratch: Vec<f64>,
    evaluations: u64,
    undefined: u64,
}

impl<'p> Probe<'p> {
    pub(crate) fn new(target: &'p dyn Target, tally: Option<&'p Tally>) -> Self {
        let (evaluator, scratch) = (target.evaluator(), vec![0.0; target.layout().dimension()]);
        Self { tally, evaluator, scratch, evaluations: 0, undefined: 0 }
    }

    pub(crate) fn gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let value = self.evaluator.log_density(position, gradient);
        self.count(value)
    }

    pub(crate) fn value(&mut self, position: &[f64]) -> f64 {
        let value = self.evaluator.log_density_only(position, &mut self.scratch);
        self.count(value)
    }

    /// The log likelihood, plus the log prior density of the values if `with_prior`. It is −∞ for
    /// values that the prior rules out, and `None` if the target cannot tell the parts apart.
    pub(crate) fn on_user_scale(
        &mut self,
        position: &[f64],
        with_prior: bool,
        gradient: &mut [f64],
    ) -> Option<f64> {
        let weights = Parts { prior: with_prior.into(), likelihood: 1.0, jacobian: 0.0 };
        let parts = self.evaluator.weighted_gradient(position, weights, gradient)?;
        let counts = with_prior || parts.prior == f64::NEG_INFINITY;
        Some(self.count(parts.likelihood + if counts { parts.prior } else { 0.0 }))
    }

    /// An infinite density is as undefined as NaN.
    fn count(&mut self, value: f64) -> f64 {
        let is_defined = value < f64::INFINITY;
        self.evaluations += 1;
        self.undefined += u64::from(!is_defined);
        if is_defined { value } else { f64::NAN }
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        let Some(tally) = self.tally else { return };
        tally.evaluations.fetch_add(self.evaluations, Relaxed);
        tally.undefined.fetch_add(self.undefined, Relaxed);
    }
}
