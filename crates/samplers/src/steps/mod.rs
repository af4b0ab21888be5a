//! Markov chain methods that move some of a target's variables given the rest, and so compose.

mod adaptive;
mod compound;
mod conditional;
mod directions;
mod elliptical;
mod hmc;
mod metropolis;
mod slice;
mod walker;
mod walkers;

use flujo_core::{ParameterBlock, SampleError, Stream, Target, Variable};
use serde::{Deserialize, Serialize};

pub use adaptive::AdaptiveMetropolis;
pub use compound::Compound;
pub use conditional::Conditional;
pub use elliptical::EllipticalSlice;
pub use hmc::Hmc;
pub use metropolis::{Metropolis, Proposal};
pub use slice::Slice;

use crate::space::Integer;

/// The settings of an update to some variables, for a [`Compound`] sampler.
///
/// An exact draw of a normal mean given its scale, with NUTS for the rest:
///
/// ```
/// use flujo_core::{FnTarget, Role, SampleError, Sampler, Stream, Variable};
/// use flujo_samplers::{Compound, Conditional, Phase, Scope, Step, Stepper};
/// use rand::RngExt;
///
/// // s ~ N(0, 1) and m ~ N(3, eˢ).
/// let scalars = ["s", "m"].map(|name| Variable::new(name, Role::Parameter, vec![]));
/// let target = FnTarget::with_variables(scalars, |x, gradient| {
///     let z = (x[1] - 3.0) * (-x[0]).exp();
///     gradient.copy_from_slice(&[z * z - x[0] - 1.0, -z * (-x[0]).exp()]);
///     -0.5 * (x[0] * x[0] + z * z) - x[0]
/// });
///
/// struct Gibbs;
///
/// impl Step for Gibbs {
///     fn name(&self) -> String {
///         "an exact draw".to_owned()
///     }
///
///     fn stepper(&self, _: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
///         Ok(Box::new(Gibbs))
///     }
/// }
///
/// impl Stepper for Gibbs {
///     fn advance(
///         &mut self,
///         conditional: &mut Conditional<'_>,
///         _: Phase,
///         stream: &mut Stream,
///     ) -> Result<(), SampleError> {
///         let noise: f64 = stream.sample(rand_distr::StandardNormal);
///         conditional.evaluate(&[3.0 + conditional.whole_position()[0].exp() * noise]);
///         conditional.accept();
///         Ok(())
///     }
/// }
///
/// let trace = Compound::default().seed(1).step(["m"], Gibbs).sample(&target)?;
/// assert_eq!(trace.run.method, "an exact draw for `m`; NUTS for `s`");
/// assert!((trace.element("m")?.mean().unwrap() - 3.0).abs() < 0.2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Step: Send + Sync + 'static {
    /// What the account of a run calls it.
    fn name(&self) -> String;

    /// One chain's copy of the step, which has learned nothing yet.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or the step cannot move these variables.
    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError>;

    /// The settings that its name does not give, in words. A checkpoint made with others is refused.
    fn settings(&self) -> String {
        String::new()
    }

    /// Whether a target without a gradient must be refused.
    fn needs_gradient(&self) -> bool {
        false
    }

    /// Whether it may be given discrete variables.
    fn moves_whole_numbers(&self) -> bool {
        false
    }
}

/// A [`Step`] at work in one chain.
pub trait Stepper: Send {
    /// Makes one update. In [`Phase::Frozen`] it must leave the conditional distribution unchanged,
    /// and learn nothing. All its randomness must come from `stream`.
    ///
    /// # Errors
    ///
    /// If it cannot go on, which ends the run.
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        phase: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError>;

    /// Whether it has learned enough. An automatic warm-up waits for that, up to its limit.
    fn is_tuned(&self) -> bool {
        true
    }

    /// The statistics of the latest update, for the trace. The names must be the same from before
    /// the first.
    fn statistics(&self) -> &[(&'static str, f64)] {
        &[]
    }

    /// The acceptance that it tunes for, if a higher one would cure divergences and the user has
    /// left that open.
    fn open_acceptance(&self) -> Option<f64> {
        None
    }

    /// Changes the [open acceptance](Stepper::open_acceptance), before warm-up is run again.
    fn aim_for(&mut self, _acceptance: f64) {}

    /// All that it carries from one update to the next, which may be nothing. Without this, a run
    /// refuses a checkpoint or a group.
    fn save(&self) -> Option<Vec<u8>> {
        None
    }

    /// Takes up what was [saved](Stepper::save), and says whether it could. The default takes up
    /// only nothing.
    fn restore(&mut self, saved: &[u8]) -> bool {
        saved.is_empty()
    }
}

/// How much a [`Stepper`] may change itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Most of warm-up: anything may change.
    Learning,
    /// The end of warm-up, which leaves time only to settle the lengths of moves.
    Closing,
    /// The draws are kept, so nothing may change.
    Frozen,
}

/// The part of a target that one [`Step`] moves.
pub struct Scope<'t> {
    target: &'t dyn Target,
    blocks: Vec<&'t ParameterBlock>,
    coordinates: Vec<usize>,
    /// Those of the coordinates that are whole numbers.
    integers: Vec<Integer>,
}

impl<'t> Scope<'t> {
    /// The whole target.
    pub fn target(&self) -> &'t dyn Target {
        self.target
    }

    /// The variables with their blocks, in the order in which they were named.
    pub fn variables(&self) -> impl Iterator<Item = (&'t Variable, &'t ParameterBlock)> {
        let variables = self.target.layout().variables();
        self.blocks.iter().map(move |&block| (&variables[block.variable], block))
    }

    /// Where the step's coordinates lie in a whole position.
    pub fn coordinates(&self) -> &[usize] {
        &self.coordinates
    }

    /// The number of the step's coordinates.
    pub fn dimension(&self) -> usize {
        self.coordinates.len()
    }
}

/// Makes a [`Step`] with a `settings` field a sampler of all continuous variables.
macro_rules! sampler_of_one_step {
    ($step:ty) => {
        $crate::settings::markov_chain_sampler!($step);

        impl $crate::driver::Method for $step {
            fn begin<'j>(
                &self,
                job: &mut $crate::driver::Job<'j>,
            ) -> Result<Box<dyn $crate::driver::Chains + 'j>, flujo_core::SampleError> {
                let mut step = self.clone();
                step.settings = Default::default();
                $crate::steps::walkers::begin(job, &[], std::sync::Arc::new(step))
            }
        }
    };
}

use sampler_of_one_step;
