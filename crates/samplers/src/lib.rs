#![doc = include_str!("../README.md")]

mod account;
mod algebra;
mod approximate;
mod chain;
pub mod conjugate;
mod density;
mod driver;
mod dynamics;
mod gaussian_prior;
mod grid;
mod integer;
mod integrator;
mod metric;
mod nuts;
mod probe;
mod record;
mod runaway;
mod saved;
mod settings;
mod smc;
mod space;
mod start;
mod steps;
mod tree;
mod values;
mod vector;
mod warmup;

pub use approximate::{
    Advi, AdviFit, Ending, Gaussian, ImportanceCheck, Inla, InlaFit, LaplaceApproximation,
    LaplaceFit, MaximumAPosteriori, MaximumLikelihood, Mode, Path, Pathfinder, PathfinderFit,
};
pub use dynamics::{Dynamics, PhasePoint, Trajectory};
pub use flujo_core::{Cancel, Controls, Data, FnTarget, SampleError, Sampler, Target, Trace};
pub use grid::{Grid, GridPosterior};
pub use metric::MetricKind;
pub use nuts::Nuts;
pub use smc::Smc;
pub use steps::{
    AdaptiveMetropolis, Compound, Conditional, EllipticalSlice, Hmc, Metropolis, Phase, Proposal,
    Scope, Slice, Step, Stepper,
};
