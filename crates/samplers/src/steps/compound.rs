//! A sampler put together from steps over named variables.

use std::fmt;
use std::sync::Arc;

use flujo_core::SampleError;

use super::walkers::{self, Assignment};
use super::{Slice, Step};
use crate::driver::{Chains, Job, Method};
use crate::nuts::Nuts;
use crate::settings::{Settings, markov_chain_sampler};

/// A sampler in which each [`Step`] in turn moves its own variables, given all the others.
///
/// The continuous variables that no step names are moved last, by [`Nuts`], or by [`Slice`] if the
/// target has no gradient. The discrete ones get Gibbs or Metropolis steps. The seed, the start and
/// the numbers of chains and iterations are set here, and not on the steps.
///
/// Where two steps record a statistic of one name, the later gains its step's number, as in
/// `acceptance_rate_2`. A draw is `diverging` if any step diverged.
///
/// ```
/// use flujo_core::{FnTarget, Role, Sampler, Variable};
/// use flujo_samplers::{Compound, Metropolis, Slice};
///
/// let scalars = ["a", "b"].map(|name| Variable::new(name, Role::Parameter, vec![]));
/// let target = FnTarget::with_variables_without_gradient(scalars, |x| -x[0].abs() - x[1] * x[1]);
/// let sampler = Compound::default()
///     .step(["a"], Slice::default())
///     .step(["b"], Metropolis::random_walk(1.5));
/// let trace = sampler.seed(1).sample(&target)?;
/// assert_eq!(trace.run.method, "slice sampling for `a`; random-walk Metropolis for `b`");
/// # Ok::<(), flujo_core::SampleError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Compound {
    settings: Settings,
    assignments: Vec<Assignment>,
}

markov_chain_sampler!(Compound);

impl Compound {
    /// Adds a step. Its position is the coordinates of these parameters, in this order. No parameter
    /// may be in two steps.
    pub fn step(
        mut self,
        variables: impl IntoIterator<Item = impl Into<String>>,
        step: impl Step,
    ) -> Self {
        self.assignments.push((variables.into_iter().map(Into::into).collect(), Arc::new(step)));
        self
    }
}

impl Method for Compound {
    fn begin<'j>(&self, job: &mut Job<'j>) -> Result<Box<dyn Chains + 'j>, SampleError> {
        let rest: Arc<dyn Step> = match job.search.target.has_gradient() {
            true => Arc::new(Nuts::default()),
            false => Arc::new(Slice::default()),
        };
        walkers::begin(job, &self.assignments, rest)
    }
}

impl fmt::Debug for Compound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: Vec<_> = self.assignments.iter().map(|it| (&it.0, it.1.name())).collect();
        let mut fields = formatter.debug_struct("Compound");
        fields.field("settings", &self.settings).field("steps", &steps).finish()
    }
}
