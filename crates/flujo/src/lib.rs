//! The Bayesian workflow in Rust: write a model, check its priors, sample it, diagnose the draws
//! and predict.
//!
//! This crate re-exports all the others. Most programs need only the [`prelude`].
//!
//! ```
//! use flujo::prelude::*;
//!
//! let (years, temperatures) = ([-2.0, -1.0, 0.0, 1.0, 2.0], [8.9, 9.4, 9.1, 9.6, 9.5]);
//! let model = Model::build(|m| {
//!     let year = m.data("year", &years);
//!     let alpha = m.param("alpha", Normal::new(9.0, 10.0));
//!     let beta = m.param("beta", Normal::new(0.0, 0.03));
//!     let sigma = m.param("sigma", HalfNormal::new(5.0));
//!     m.observe("temperature", Normal::new(alpha + beta * year, sigma), &temperatures);
//! })?;
//!
//! let fit = model.fit(Nuts::default().seed(1))?;
//! println!("{}", fit.summary());
//! let future = fit.predict(Data::new().with("year", &[80.0, 100.0]))?;
//! assert_eq!(future.get("temperature")?.view().shape(), [4, 1000, 2]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use flujo_autodiff as autodiff;
pub use flujo_core as core;
pub use flujo_diagnostics as diagnostics;
pub use flujo_distributions as distributions;
pub use flujo_formula as formula;
pub use flujo_gaussian_processes as gaussian_processes;
pub use flujo_io as io;
pub use flujo_linalg as linalg;
pub use flujo_math as math;
pub use flujo_model as model;
pub use flujo_model_comparison as model_comparison;
#[cfg(feature = "mpi")]
pub use flujo_mpi as mpi;
#[cfg(feature = "plots")]
pub use flujo_plots as plots;
pub use flujo_samplers as samplers;
pub use flujo_workflow as workflow;
pub use ndarray;

/// What it takes to write a model, fit it and read the result.
pub mod prelude {
    pub use flujo_core::{Cancel, Data, Dimension, Sampler, Seed, Trace};
    pub use flujo_diagnostics::Summary;
    pub use flujo_distributions::prelude::*;
    pub use flujo_formula::{Formula, Likelihood, Link, Regression};
    pub use flujo_gaussian_processes::{
        Bins, Constant, Cosine, ExpQuad, GaussianProcess, Hsgp, Inducing, Kernel, Latent, Linear,
        Marginal, Matern12, Matern32, Matern52, Mean, Periodic, Polynomial, RationalQuadratic,
        WhiteNoise, length_scale_prior,
    };
    pub use flujo_io::Extra;
    pub use flujo_model::{Builder, Expr, Factor, Model};
    #[cfg(feature = "plots")]
    pub use flujo_plots::{self as plots, Figure};
    pub use flujo_samplers::{
        AdaptiveMetropolis, Compound, EllipticalSlice, Grid, Hmc, Metropolis, Nuts, Slice, Smc,
    };
    pub use flujo_samplers::{
        Advi, Inla, LaplaceApproximation, MaximumAPosteriori, MaximumLikelihood, Pathfinder,
    };
    #[cfg(feature = "explorer")]
    pub use flujo_workflow::Explorer;
    #[cfg(feature = "plots")]
    pub use flujo_workflow::comparison_report;
    pub use flujo_workflow::{ExportCsv, Save, Saved, WorkflowError};
    pub use flujo_workflow::{Fit, FitModel, ManyFits, average_predictions, compare};
}
