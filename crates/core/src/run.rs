//! A sampler's account of a run.

use crate::{Data, RunWarning, Seed, Stop};

/// A sampler's account of how it made a trace.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The method, with what it chose by itself.
    pub method: String,
    /// Which statistics of convergence mean anything.
    pub origin: Origin,
    /// The log evidence, if the method estimates it and the target is normalised.
    pub log_evidence: Option<Estimate>,
    /// For an approximation: the Pareto k of the importance weights by which it checked itself.
    pub pareto_k: Option<f64>,
    /// The seed that reproduces the draws.
    pub seed: Option<Seed>,
    /// Warm-up iterations in each chain.
    pub warmup: usize,
    /// Evaluations of the gradient, or of the density alone, for every purpose, over all chains.
    pub gradients: u64,
    /// How many of those gave NaN and were rejected.
    pub undefined: u64,
    /// The parameters' values where each chain started.
    pub starts: Vec<Data>,
    /// Reasons to doubt the draws that only the sampler could see. Any makes a fit unreliable.
    pub warnings: Vec<RunWarning>,
    /// Why the run ended early, if it did. A warning then says so too.
    pub partial: Option<Stop>,
    /// The variables whose draws were not kept.
    pub omitted: Vec<String>,
}

impl Run {
    /// The warnings in words, one to a line.
    pub fn warning_text(&self) -> String {
        self.warnings.iter().map(RunWarning::to_string).collect::<Vec<_>>().join("\n")
    }
}

/// How the draws of a trace depend on each other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// Markov chains, to which R-hat and autocorrelation apply.
    #[default]
    Chains,
    /// Draws in no order. Each "chain" is a separate run of the method, so they can be compared.
    Runs {
        /// How many independent draws they are all worth.
        effective_size: f64,
    },
    /// Draws in no order from one distribution, however they are split into "chains".
    Independent {
        /// How many independent draws they are worth: fewer than all, if they were resampled.
        effective_size: f64,
    },
    /// A single point, such as a mode, which says nothing of uncertainty.
    Point,
}

/// A number that was computed with some error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The number.
    pub value: f64,
    /// Its standard error, if one is known.
    pub error: Option<f64>,
}
