#![doc = include_str!("../README.md")]

#[cfg(feature = "mpi")]
mod world;

#[cfg(feature = "mpi")]
pub use world::{is_launched, run};
