#![doc = include_str!("../README.md")]

mod account;
mod chain;
mod density;
mod integer;
mod integrator;
mod metric;
mod nuts;
mod progress;
mod record;
mod space;
mod start;
mod tree;
mod vector;
mod warmup;

pub use metric::MetricKind;
pub use nuts::Nuts;
