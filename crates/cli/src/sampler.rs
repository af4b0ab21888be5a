//! From the flags to a sampler.

use flujo::prelude::*;

use crate::Result;
use crate::arguments::{Method, Sampling};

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
