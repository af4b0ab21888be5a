//! The Laplace approximation.

use flujo_core::{Progress, SampleError, Target, Trace};

use super::check::{ImportanceCheck, Method};
use super::gaussian::Gaussian;
use super::problem::{Problem, Settings, approximate_sampler};
use super::proposal::Proposal;
use super::survey::Survey;
use super::trial::Trial;
use crate::settings::failed;

const MOST_COORDINATES: usize = 5000;

/// The Gaussian with the posterior's mode and its curvature there, on the unconstrained scale.
///
/// The Hessian comes from differences of the gradient. The draws are [checked and corrected](ImportanceCheck).
/// A posterior with no smooth mode, or with over 5000 coordinates, is refused.
///
/// ```
/// use flujo_core::FnTarget;
/// use flujo_samplers::LaplaceApproximation;
///
/// // The logarithm of a Gamma(9, 1) variable, whose mean is 2.14.
/// let target = FnTarget::new(1, |x, gradient| {
///     gradient[0] = 9.0 - x[0].exp();
///     9.0 * x[0] - x[0].exp()
/// });
/// let fit = LaplaceApproximation::default().seed(1).approximate(&target)?;
/// assert!((fit.gaussian.mean()[0] - 9_f64.ln()).abs() < 1e-8);
/// assert!((fit.trace.element("x[0]")?.mean().unwrap() - 2.14).abs() < 0.025);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct LaplaceApproximation {
    settings: Settings,
}

approximate_sampler!(LaplaceApproximation, LaplaceFit);

/// What [`LaplaceApproximation`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LaplaceFit {
    /// The approximation, at the mode with the most mass.
    pub gaussian: Gaussian,
    /// ln p(mode) + ½ ln det(2π Σ), if the target is normalised. A corrected trace has a better one.
    pub log_evidence: Option<f64>,
    /// How well it fits.
    pub check: ImportanceCheck,
    /// The draws, with any warnings.
    pub trace: Trace,
}

impl LaplaceApproximation {
    fn run(&self, target: &dyn Target, progress: &dyn Progress) -> Result<LaplaceFit, SampleError> {
        let problem = &Problem::new("the Laplace approximation", &self.settings, target, progress)?
            .for_gaussians()?;
        if problem.dimension() > MOST_COORDINATES {
            return Err(failed(format!(
                "the Laplace approximation takes up to {MOST_COORDINATES} coordinates, and there \
                 are {}; use `Pathfinder` or `Nuts`",
                problem.dimension()
            )));
        }
        let survey = Survey::new(problem, 0, MOST_COORDINATES)?;
        let Some((peak, axes)) =
            survey.main_peak().and_then(|peak| Some((peak, peak.axes.as_ref()?)))
        else {
            return Err(failed(format!(
                "the Laplace approximation needs a smooth mode, but {}; see that the priors are \
                 proper, and use `Nuts`, or `Inla` for a hierarchical model",
                survey.ending
            )));
        };
        let gaussian = Gaussian::dense(peak.spot.position.clone(), &axes.rows);
        let log_evidence = target.is_normalised().then(|| peak.log_mass());
        let method = Method::new(
            "Laplace approximation".to_owned(),
            "`Nuts`, or `Inla` for a hierarchical model",
        );
        let trial = Trial::with_matching(problem, Proposal::new(vec![(1.0, gaussian.clone())]))?;
        let (check, trace) = trial.conclude(problem, &survey, Method { log_evidence, ..method })?;
        Ok(LaplaceFit { gaussian, log_evidence, check, trace })
    }
}
