#![doc = include_str!("../README.md")]

mod buffer;
mod controls;
mod data;
mod fingerprint;
mod fn_target;
mod jobs;
mod memory;
mod name;
mod progress;
mod sampler;
mod seed;
mod select;
mod stop;
mod store;
mod stored;
mod target;
mod trace;
mod variable;
mod warning;

pub use buffer::Buffer;
pub use controls::{Controls, Group};
pub use data::{Column, ColumnError, Data, Element};
pub use fingerprint::Fingerprint;
pub use fn_target::FnTarget;
pub use jobs::{run_jobs, spread_jobs};
pub use memory::available as available_memory;
pub use name::UnknownName;
pub use progress::{Progress, Silent};
pub use sampler::{Freedom, Judge, Request, SampleError, Sampler};
pub use seed::{Purpose, Seed, Stream};
pub use stop::{Cancel, Interruptible, Stop};
pub use store::{Identify, Keeping, Manifest, Snapshot, Store};
pub use stored::StoredDraws;
pub use target::{
    BlockKind, Coordinates, Evaluator, Layout, ParameterBlock, Parts, PriorDraws, Target,
    ValueError,
};
pub use trace::{Draws, Estimate, Origin, Run, Trace, TraceError, statistic};
pub use variable::{Dimension, Role, Variable};
pub use warning::{RunWarning, WarningKind};
