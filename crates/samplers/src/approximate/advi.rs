//! Variational inference with a Gaussian, on fixed draws.
//!
//! With its draws held fixed the ELBO is an ordinary smooth function, which L-BFGS maximises in tens
//! of steps with no learning rate (Giordano, Ingram and Broderick's deterministic ADVI). What is left
//! is the error of those draws, and fresh ones measure it.

use flujo_core::{Progress, RunWarning, SampleError, Target, Trace, WarningKind};

use super::check::{ImportanceCheck, Method};
use super::elbo::{Objective, State, balanced_normals};
use super::gaussian::Gaussian;
use super::problem::{Problem, Settings, Use, approximate_sampler};
use super::proposal::Proposal;
use super::survey::{CHEAP_TO_MEASURE, Survey};
use super::trial::Trial;
use crate::settings::{check_positive, failed};

const MOST_FULL_RANK: usize = 1000;
/// The draws double at most this many times.
const MOST_DOUBLINGS: u64 = 7;

/// Automatic differentiation variational inference: the Gaussian on the unconstrained scale that
/// maximises the evidence lower bound (ELBO).
///
/// It maximises the ELBO of a few fixed draws, and then that of twice as many fresh ones, until the
/// fresh draws find [next to nothing](Advi::tolerance) to gain. There is no step size or number of
/// iterations to choose. The draws are [checked and corrected](ImportanceCheck).
///
/// ```
/// use flujo_core::FnTarget;
/// use flujo_samplers::Advi;
///
/// // Two standard normals with a correlation of 0.6.
/// let target = FnTarget::new(2, |x, gradient| {
///     gradient[0] = (0.6 * x[1] - x[0]) / 0.64;
///     gradient[1] = (0.6 * x[0] - x[1]) / 0.64;
///     0.5 * (x[0] * gradient[0] + x[1] * gradient[1])
/// });
/// let fit = Advi::mean_field().seed(1).approximate(&target)?;
/// assert!((fit.gaussian.sd()[0] - 0.8).abs() < 0.01);
/// assert!((fit.trace.element("x[0]")?.std(1.0) - 1.0).abs() < 0.08);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Advi {
    settings: Settings,
    is_full_rank: bool,
    tolerance: f64,
}

approximate_sampler!(Advi, AdviFit);

impl Default for Advi {
    fn default() -> Self {
        Self::mean_field()
    }
}

/// What [`Advi`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AdviFit {
    /// The approximation.
    pub gaussian: Gaussian,
    /// Its ELBO on the last draws. For a normalised target, that bounds the log evidence from below.
    pub elbo: f64,
    /// The ELBO after each step, on the draws of the time.
    pub history: Vec<f64>,
    /// Each time that fresh draws took over: the index in `history`, and their ELBO before any step.
    pub held_out: Vec<(usize, f64)>,
    /// Whether the stopping rule was met. If not, the trace has a warning.
    pub converged: bool,
    /// How well it fits.
    pub check: ImportanceCheck,
    /// The draws, with any warnings.
    pub trace: Trace,
}

impl Advi {
    /// With independent coordinates, which is the default. It understates correlated spreads.
    pub fn mean_field() -> Self {
        Self { settings: Settings::default(), is_full_rank: false, tolerance: 1e-3 }
    }

    /// With any covariance, for up to 1000 coordinates.
    pub fn full_rank() -> Self {
        Self { is_full_rank: true, ..Self::mean_field() }
    }

    /// How much fresh draws may still raise the ELBO, for each of the Gaussian's free numbers. The
    /// default of 0.001 is what a mean that is off by 0.045 sd costs.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    fn run(&self, target: &dyn Target, progress: &dyn Progress) -> Result<AdviFit, SampleError> {
        check_positive("tolerance", self.tolerance)?;
        let (name, remedy) = match self.is_full_rank {
            true => ("full-rank ADVI", "`Nuts`"),
            false => {
                ("mean-field ADVI", "`Nuts`, or `Advi::full_rank` if parameters are correlated")
            }
        };
        let problem = &Problem::new(name, &self.settings, target, progress)?.for_gaussians()?;
        let size = problem.dimension();
        if self.is_full_rank && size > MOST_FULL_RANK {
            return Err(failed(format!(
                "full-rank ADVI takes up to {MOST_FULL_RANK} coordinates, and there are {size}; use \
                 `Advi::mean_field`, `Pathfinder` or `Nuts`"
            )));
        }
        let survey =
            Survey::new(problem, 0, if self.is_full_rank { size } else { CHEAP_TO_MEASURE })?;
        let first_pairs = if self.is_full_rank { 16 + 3 * size / 2 } else { 16 };
        let draw = |stage: u64| {
            balanced_normals(first_pairs << stage, size, &mut problem.stream(Use::Fit, stage))
        };
        let mut objective = Objective::new(problem, self.is_full_rank, draw(0));
        let mut state = objective.begin(&survey).ok_or_else(|| {
            failed(format!(
                "{name} found no Gaussian whose draws all have a finite log density; bound the \
                 parameters so that every value is possible, or use `Nuts`"
            ))
        })?;

        let allowed = self.tolerance * objective.free_numbers() as f64;
        let (mut history, mut held_out, mut converged) = (Vec::new(), Vec::new(), false);
        let mut is_settled = objective.maximise(&mut state, allowed, &mut history);
        for stage in 1..=MOST_DOUBLINGS {
            if !is_settled || converged || objective.normals.len() > 20_000_000 {
                break;
            }
            progress.expect(1);
            objective.normals = draw(stage);
            let (before, index) = (objective.value(&state.gaussian), history.len());
            held_out.push((index, before));
            is_settled =
                before.is_finite() && objective.maximise(&mut state, allowed, &mut history);
            converged = is_settled && state.elbo - before <= allowed;
            progress.advance(1);
        }
        let draws = objective.normals.len() / size;
        drop(objective);

        let State { gaussian, elbo, .. } = state;
        let mut method = Method::new(format!("{name} on {draws} fixed draws"), remedy);
        method.warnings.extend((!converged).then(|| {
            RunWarning::new(
                WarningKind::Improper,
                format!(
                    "{name} did not converge: its ELBO was still changing; the posterior may be \
                     improper, too large, or have heavy tails or a wall"
                ),
                "use `Nuts`",
            )
        }));
        let trial = Trial::with_matching(problem, Proposal::new(vec![(1.0, gaussian.clone())]))?;
        let (check, trace) = trial.conclude(problem, &survey, method)?;
        Ok(AdviFit { gaussian, elbo, history, held_out, converged, check, trace })
    }
}
