//! From the flags to a sampler.

use clap::{Args, ValueEnum};
use flujo::prelude::*;

use crate::Result;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    Nuts,
    Metropolis,
    Smc,
    Laplace,
    Inla,
    Advi,
    Pathfinder,
}

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub(crate) struct Sampling {
    /// How the posterior is computed
    #[arg(long, default_value = "nuts", ignore_case = true)]
    method: Method,
    /// Fixes the draws [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Chains [default: 4]
    #[arg(long, value_name = "N")]
    pub chains: Option<usize>,
    /// Draws in each chain [default: 1000, and more if the chains need them]
    #[arg(long, value_name = "N")]
    pub draws: Option<usize>,
    /// Warm-up iterations in each chain, for nuts and metropolis
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    /// The acceptance that nuts tunes for [default: raised while that cures divergences]
    #[arg(long, value_name = "P")]
    target_accept: Option<f64>,
    /// The most doublings of a trajectory of nuts
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
}

/// Calls the setter of each flag that was given; they have the same names.
macro_rules! set {
    ($sampler:expr, $flags:expr; $($setting:ident),*) => {{
        let sampler = $sampler;
        $(let sampler = $flags.$setting.into_iter().fold(sampler, |it, value| it.$setting(value));)*
        Box::new(sampler)
    }};
}

/// A flag that the method would ignore is refused.
pub(crate) fn choose(flags: &Sampling) -> Result<Box<dyn Sampler>> {
    if (flags.target_accept.is_some() || flags.max_depth.is_some()) && flags.method != Method::Nuts
    {
        return Err("--target-accept and --max-depth are settings of --method nuts alone".into());
    }
    if flags.warmup.is_some() && !matches!(flags.method, Method::Nuts | Method::Metropolis) {
        return Err("--warmup is a setting of --method nuts and metropolis alone".into());
    }
    if flags.chains == Some(0) || flags.draws == Some(0) {
        return Err("--chains and --draws must be at least 1".into());
    }
    Ok(match flags.method {
        Method::Nuts => {
            set!(Nuts::default(), flags; seed, chains, draws, warmup, target_accept, max_depth)
        }
        Method::Metropolis => {
            set!(AdaptiveMetropolis::default(), flags; seed, chains, draws, warmup)
        }
        Method::Smc => set!(Smc::default(), flags; seed, chains, draws),
        Method::Laplace => set!(LaplaceApproximation::default(), flags; seed, chains, draws),
        Method::Inla => set!(Inla::default(), flags; seed, chains, draws),
        Method::Advi => set!(Advi::default(), flags; seed, chains, draws),
        Method::Pathfinder => set!(Pathfinder::default(), flags; seed, chains, draws),
    })
}
