#![doc = include_str!("../README.md")]

mod autocovariance;
mod halves;
mod moments;
mod order;
mod plan;
mod quantity;
mod statistics;
mod summary;
mod sums;
mod undefined;

pub use order::Interval;
pub use statistics::{
    ess_bulk, ess_mean, ess_quantile, ess_sd, ess_tail, hdi, mcse_mean, mcse_quantile, mcse_sd,
    quantile, rhat,
};
pub use summary::{Row, Summary, Warning};
pub use undefined::Undefined;
