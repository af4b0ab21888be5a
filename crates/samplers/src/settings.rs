//! The settings and the checks that the methods share.

use flujo_core::{Data, SampleError, Seed, Target};

const MOST_CHAINS: usize = 4096;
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
    pub(crate) fn chains(&self) -> usize {
        self.chains.unwrap_or(4)
    }

    /// The draws in each chain before a judge asks for more.
    pub(crate) fn first_draws(&self) -> usize {
        self.draws.unwrap_or(1000)
    }

    pub(crate) fn check(&self) -> Result<(), SampleError> {
        check_count("chains", self.chains(), 1, MOST_CHAINS)?;
        check_count("draws", self.first_draws(), 1, usize::MAX)?;
        check_count("warmup", self.warmup.unwrap_or(0), 0, LONGEST_WARMUP)
    }

    /// Refuses the settings of a whole run on one step of a compound sampler.
    pub(crate) fn check_unset(&self) -> Result<(), SampleError> {
        let settings = [
            ("seed", self.seed.is_some()),
            ("chains", self.chains.is_some()),
            ("draws", self.draws.is_some()),
            ("warmup", self.warmup.is_some()),
            ("start", !self.start.is_empty()),
        ];
        settings.into_iter().try_for_each(|(setting, is_set)| {
            check_setting(setting, "set on a step", !is_set, "set on the `Compound` itself")
        })
    }
}

/// Gives a type the builders of some of the [`Settings`], which lie at this path in it.
macro_rules! builders {
    ($method:ty, $($field:ident).+: seed $(, $($rest:tt)*)?) => {
        impl $method {
            /// Fixes the result, whatever the number of threads. Without a seed, each run draws its
            /// own and records it in the trace.
            pub fn seed(mut self, seed: u64) -> Self {
                self.$($field).+.seed = Some(flujo_core::Seed(seed));
                self
            }
        }

        $crate::settings::builders!($method, $($field).+: $($($rest)*)?);
    };
    ($method:ty, $($field:ident).+: start $(, $($rest:tt)*)?) => {
        impl $method {
            /// Values, on the user's scale, at which every chain or search starts. Parameters that
            /// are not named start at random.
            pub fn start(mut self, values: flujo_core::Data) -> Self {
                self.$($field).+.start = values;
                self
            }
        }

        $crate::settings::builders!($method, $($field).+: $($($rest)*)?);
    };
    ($method:ty, $($field:ident).+: chains = $chains:literal, draws = $draws:literal) => {
        impl $method {
            #[doc = concat!("The number of ", $chains, ", from 1 to 4096. The default is 4.")]
            pub fn chains(mut self, chains: usize) -> Self {
                self.$($field).+.chains = Some(chains);
                self
            }

            #[doc = $draws]
            pub fn draws(mut self, draws: usize) -> Self {
                self.$($field).+.draws = Some(draws);
                self
            }
        }
    };
    ($method:ty, $($field:ident).+:) => {};
}

/// Gives a type with a `settings` field the builders of those, and makes its
/// [`Method`](crate::driver::Method) a [`Sampler`](flujo_core::Sampler).
macro_rules! markov_chain_sampler {
    ($method:ty) => {
        $crate::settings::builders!(
            $method,
            settings: seed,
            start,
            chains = "chains",
            draws = "The exact number of draws kept from each chain. By default there are 1000, \
                     and more if a [`Judge`](flujo_core::Judge) asks for them."
        );

        impl $method {
            /// The exact number of iterations, up to 10⁸, in which each chain tunes itself and
            /// whose draws are discarded. By default warm-up ends when the chains have settled.
            pub fn warmup(mut self, iterations: usize) -> Self {
                self.settings.warmup = Some(iterations);
                self
            }
        }

        impl flujo_core::Sampler for $method {
            fn sample_with_progress(
                &self,
                target: &dyn flujo_core::Target,
                progress: &dyn flujo_core::Progress,
            ) -> Result<flujo_core::Trace, flujo_core::SampleError> {
                self.sample_with(target, &flujo_core::Controls::default().progress(progress))
            }

            fn sample_with(
                &self,
                target: &dyn flujo_core::Target,
                controls: &flujo_core::Controls<'_>,
            ) -> Result<flujo_core::Trace, flujo_core::SampleError> {
                $crate::driver::run(self, &self.settings, target, controls)
            }

            $crate::settings::reseeded!();
        }
    };
}

/// [`Sampler::reseeded`](flujo_core::Sampler::reseeded), for a type with the builder `seed`.
macro_rules! reseeded {
    () => {
        fn reseeded(&self, seed: flujo_core::Seed) -> Option<Box<dyn flujo_core::Sampler + Send>> {
            Some(Box::new(self.clone().seed(seed.0)))
        }
    };
}

pub(crate) use {builders, markov_chain_sampler, reseeded};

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
