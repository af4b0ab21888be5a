//! The settings that every Markov chain method has, and the checks that all methods share.

use flujo_core::{Data, SampleError, Seed, Target};

pub(crate) const MOST_CHAINS: usize = 4096;
const LONGEST_WARMUP: usize = 100_000_000;

/// What the user chose. The rest is left to the method.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub seed: Option<Seed>,
    pub chains: Option<usize>,
    pub draws: Option<usize>,
    pub warmup: Option<usize>,
    pub start: Data,
}

impl Settings {
    pub fn chains(&self) -> usize {
        self.chains.unwrap_or(4)
    }

    /// The draws in each chain before a judge asks for more.
    pub fn first_draws(&self) -> usize {
        self.draws.unwrap_or(1000)
    }

    pub fn check(&self) -> Result<(), SampleError> {
        check_count("chains", self.chains(), 1, MOST_CHAINS)?;
        check_count("draws", self.first_draws(), 1, usize::MAX)?;
        check_count("warmup", self.warmup.unwrap_or(0), 0, LONGEST_WARMUP)
    }

    /// Refuses the settings of a whole run on one step of a compound sampler.
    pub fn check_unset(&self) -> Result<(), SampleError> {
        let settings = [
            ("seed", self.seed.is_some()),
            ("chains", self.chains.is_some()),
            ("draws", self.draws.is_some()),
            ("warmup", self.warmup.is_some()),
            ("start", self.start.iter().next().is_some()),
        ];
        settings.into_iter().try_for_each(|(setting, is_set)| {
            check_setting(setting, "set on a step", !is_set, "set on the `Compound` itself")
        })
    }
}

/// Gives a type with a `settings` field the builders of those, and makes its
/// [`Method`](crate::driver::Method) a [`Sampler`](flujo_core::Sampler).
macro_rules! markov_chain_sampler {
    ($method:ty) => {
        impl $method {
            /// Fixes the draws, whatever the number of threads. Without a seed, each run draws its
            /// own and records it in the trace.
            pub fn seed(mut self, seed: u64) -> Self {
                self.settings.seed = Some(flujo_core::Seed(seed));
                self
            }

            /// The number of chains, from 1 to 4096. The default is 4.
            pub fn chains(mut self, chains: usize) -> Self {
                self.settings.chains = Some(chains);
                self
            }

            /// The exact number of draws kept from each chain. By default there are 1000, and more
            /// if a [`Judge`](flujo_core::Judge) asks for them.
            pub fn draws(mut self, draws: usize) -> Self {
                self.settings.draws = Some(draws);
                self
            }

            /// The exact number of iterations, up to 10⁸, in which each chain tunes itself and
            /// whose draws are discarded. By default warm-up ends when the chains have settled.
            pub fn warmup(mut self, iterations: usize) -> Self {
                self.settings.warmup = Some(iterations);
                self
            }

            /// Values, on the user's scale, at which every chain starts. Parameters that are not
            /// named start at random.
            pub fn start(mut self, values: flujo_core::Data) -> Self {
                self.settings.start = values;
                self
            }
        }

        impl flujo_core::Sampler for $method {
            fn sample_with_progress(
                &self,
                target: &dyn flujo_core::Target,
                progress: &dyn flujo_core::Progress,
            ) -> Result<flujo_core::Trace, flujo_core::SampleError> {
                $crate::driver::run(self, &self.settings, target, progress, None)
            }

            fn sample_until(
                &self,
                target: &dyn flujo_core::Target,
                progress: &dyn flujo_core::Progress,
                judge: &dyn flujo_core::Judge,
            ) -> Result<flujo_core::Trace, flujo_core::SampleError> {
                $crate::driver::run(self, &self.settings, target, progress, Some(judge))
            }

            fn reseeded(
                &self,
                seed: flujo_core::Seed,
            ) -> Option<Box<dyn flujo_core::Sampler + Send>> {
                Some(Box::new(self.clone().seed(seed.0)))
            }
        }
    };
}

pub(crate) use markov_chain_sampler;

pub(crate) fn failed(reason: impl Into<String>) -> SampleError {
    SampleError::Failed { reason: reason.into() }
}

/// Refuses a setting's value unless it `is_valid`.
pub(crate) fn check_setting(
    setting: &'static str,
    value: impl ToString,
    is_valid: bool,
    expected: &str,
) -> Result<(), SampleError> {
    if is_valid {
        return Ok(());
    }
    Err(SampleError::Setting { setting, value: value.to_string(), expected: expected.to_owned() })
}

/// `most` is `usize::MAX` where there is no limit.
pub(crate) fn check_count(
    setting: &'static str,
    value: usize,
    least: usize,
    most: usize,
) -> Result<(), SampleError> {
    let expected = match most {
        usize::MAX => format!("at least {least}"),
        _ => format!("from {least} to {most}"),
    };
    check_setting(setting, value, (least..=most).contains(&value), &expected)
}

pub(crate) fn check_probability(setting: &'static str, value: f64) -> Result<(), SampleError> {
    check_setting(setting, value, value > 0.0 && value < 1.0, "above 0 and below 1")
}

pub(crate) fn check_positive(setting: &'static str, value: f64) -> Result<(), SampleError> {
    check_setting(setting, value, value > 0.0 && value.is_finite(), "finite and above 0")
}

pub(crate) fn check_parameters(target: &dyn Target) -> Result<(), SampleError> {
    match target.layout().value_count() {
        0 => Err(failed("there is no parameter to draw; add at least one")),
        _ => Ok(()),
    }
}

pub(crate) fn check_gradient(target: &dyn Target, method: &str) -> Result<(), SampleError> {
    if target.has_gradient() {
        return Ok(());
    }
    Err(failed(format!(
        "{method} needs a gradient, and this target has none; give it one, or use `Slice` or \
         `AdaptiveMetropolis`"
    )))
}
