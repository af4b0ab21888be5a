#![doc = include_str!("../README.md")]

mod fit;
mod progress;

pub use fit::{Fit, FitModel};
