#![doc = include_str!("../README.md")]

mod autocovariance;
mod conformance;
mod correlation;
mod crossings;
mod curves;
mod density;
mod ecdf;
mod halves;
mod histogram;
mod input;
mod mixing;
mod moments;
mod order;
mod pareto;
mod plan;
mod predictive;
mod quantity;
mod sample;
mod sensitivity;
mod smooth;
mod statistics;
mod summary;
mod sums;
#[doc(hidden)]
pub mod support;
mod survival;
mod undefined;
mod uniformity;

pub use conformance::assert_is_sound;
pub use correlation::{correlation, correlation_matrix};
pub use crossings::Crossings;
pub use curves::{Band, Pointwise};
pub use density::{DensityCurve, DensitySurface, Kde, Kde2d, hdi_multimodal};
pub use ecdf::Ecdf;
pub use flujo_core::{Estimate, Origin, Role, RunWarning, Trace, UnknownName};
pub use histogram::{Binning, Histogram};
pub use mixing::{
    EBFMI_LIMIT, Energy, GrowingEss, RankHistogram, RegionEss, autocorrelation, ebfmi,
    energy_distributions, ess_by_draws, ess_by_region, rank_histogram, rhat_nested,
};
pub use ndarray;
pub use order::Interval;
pub use pareto::{ParetoK, WeightError, Weights, resample};
pub use predictive::{
    CalibrationCurve, Fitted, PValue, Predictive, Rootogram, Statistic, StatisticCheck,
};
pub use sample::{BoxPlot, equal_tailed, hdi, mean, median, mode, pooled, quantile, sd};
pub use sensitivity::PowerScaling;
pub use smooth::smooth;
pub use statistics::{
    ess_bulk, ess_mean, ess_median, ess_quantile, ess_region, ess_sd, ess_tail, mcse_mean,
    mcse_median, mcse_probability, mcse_quantile, mcse_sd, probability, rhat, rhat_bulk,
    rhat_folded, rhat_split,
};
pub use summary::{ESS_PER_CHAIN, RHAT_LIMIT, Row, Summary, Warning};
pub use survival::{Survival, kaplan_meier};
pub use undefined::Undefined;
pub use uniformity::Uniformity;
