#![doc = include_str!("../README.md")]

mod error;
mod figure;
mod kinds;
mod number;
mod render;

pub use error::PlotError;
pub use figure::Figure;
pub use figure::mark::{Color, Geometry, Mark, Point, Shown};
pub use figure::panel::{Axis, Panel, Ticks};
pub use flujo_core::{Data, Trace};
pub use kinds::chains::{autocorrelation, energy, ranks, trace, trace_histogram, trace_ranks};
pub use kinds::checks::{Checks, replicate_densities, replicate_ecdfs};
pub use kinds::comparison::{comparison, pareto_k, sensitivity};
pub use kinds::contours::{contours, kde_contours, trajectories};
pub use kinds::curves::{Curves, prediction};
pub use kinds::data::{box_plot, correlations, group_means, scatter};
pub use kinds::efficiency::{elbo, ess_by_draws, ess_by_quantile, ess_by_region};
pub use kinds::families::{cdf, density, function};
pub use kinds::forest::{Forest, forest};
pub use kinds::lines::{line, mean_sd, points};
pub use kinds::matrices::{heat_map, network, shares, surface};
pub use kinds::posterior::{Posterior, pairs, posterior, prior_posterior};
pub use kinds::samples::{ecdf, histogram, histogram_with, kde, kde_with};
pub use kinds::survival::{kaplan_meier, survival};
pub use kinds::uniformity::{calibration_ranks, pit, pit_by};
pub use ndarray;
#[cfg(feature = "png")]
pub use render::png::Png;
