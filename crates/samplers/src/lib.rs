#![doc = include_str!("../README.md")]

mod chain;
mod density;
mod integrator;
mod metric;
mod nuts;
mod progress;
mod record;
mod start;
mod tree;
mod vector;
mod warmup;

pub use metric::MetricKind;
pub use nuts::Nuts;
