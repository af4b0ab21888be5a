//! Maximum a posteriori and maximum likelihood.

use std::fmt;

use flujo_core::{Data, Origin, Progress, SampleError, Target, Trace};
use rayon::prelude::*;

use super::ending::Ending;
use super::peak::{climb, distinct_peaks};
use super::problem::{Problem, Settings, Start, Use, optimising_sampler};
use super::survey::{TOLERANCE, budget};
use crate::settings::failed;
use crate::values::insert_value;

/// With more coordinates than this, convergence is judged by the gradient alone.
const MOST_MEASURED: usize = 1000;
/// The most combinations of whole numbers, each of which is maximised over.
const MOST_CASES: f64 = 100_000.0;
/// With many combinations, each gets fewer starts, for about this many searches in all.
const SEARCHES: usize = 1000;

/// The values with the highest posterior density on the user's scale, so with no Jacobian.
///
/// It climbs from several starts by L-BFGS, and checks the end against the Hessian. It tries every
/// combination of the whole-number parameters, summed-out scalars included. As a
/// [`Sampler`](flujo_core::Sampler) it gives one draw, which says nothing of uncertainty.
///
/// ```
/// use flujo_core::FnTarget;
/// use flujo_samplers::{Ending, MaximumAPosteriori};
///
/// let target = FnTarget::new(1, |x, gradient| {
///     gradient[0] = 2.0 - x[0].exp();
///     2.0 * x[0] - x[0].exp()
/// });
/// let mode = MaximumAPosteriori::default().seed(1).find(&target)?;
/// assert_eq!(mode.ending, Ending::Converged);
/// assert!((mode.value("x[0]")? - 2_f64.ln()).abs() < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MaximumAPosteriori {
    settings: Settings,
}

/// The values with the highest likelihood, among those that the priors allow.
///
/// It works as [`MaximumAPosteriori`] does, on a target that can
/// [drop its prior](flujo_core::Evaluator::weighted_gradient). Discrete labels of rows stay summed
/// out, as in the likelihood of a mixture.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MaximumLikelihood {
    settings: Settings,
}

optimising_sampler!(
    MaximumAPosteriori,
    /// Finds the highest point that any search reaches.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, no start is found, or the whole numbers have over 100,000 combinations.
    find -> Mode
);

optimising_sampler!(
    MaximumLikelihood,
    /// Finds the highest point that any search reaches.
    ///
    /// # Errors
    ///
    /// As [`MaximumAPosteriori::find`], and if the target cannot tell its likelihood apart.
    find -> Mode
);

impl MaximumAPosteriori {
    fn run(&self, target: &dyn Target, progress: &dyn Progress) -> Result<Mode, SampleError> {
        find(&self.settings, true, target, progress)
    }
}

impl MaximumLikelihood {
    fn run(&self, target: &dyn Target, progress: &dyn Progress) -> Result<Mode, SampleError> {
        find(&self.settings, false, target, progress)
    }
}

/// The highest point that a search found. It prints as a list of values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mode {
    /// Every variable there. They can be another method's start, less the derived ones.
    pub values: Data,
    /// What was maximised: the log likelihood, plus the log prior density for a posterior mode.
    pub log_density: f64,
    /// The log likelihood, if the target can tell it apart.
    pub log_likelihood: Option<f64>,
    /// The number of free parameters, as AIC and BIC count them.
    pub parameters: usize,
    /// Whether it is a true maximum.
    pub ending: Ending,
    /// The values as one draw, with a warning unless the search converged.
    pub trace: Trace,
}

impl Mode {
    /// A scalar, or one element named as in a summary.
    ///
    /// # Errors
    ///
    /// If there is no such element.
    pub fn value(&self, element: &str) -> Result<f64, flujo_core::TraceError> {
        Ok(self.trace.element(element)?[[0, 0]])
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}: {:.6}", self.trace.run.method, self.log_density)?;
        let elements = || self.trace.variables().iter().flat_map(|draws| draws.elements());
        let width = elements().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        for (name, values) in elements() {
            let value = values[[0, 0]];
            match value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
                true => writeln!(formatter, "{name:width$} {value:>15.6}")?,
                false => writeln!(formatter, "{name:width$} {value:>15.6e}")?,
            }
        }
        write!(formatter, "{}", self.ending)
    }
}

fn find(
    settings: &Settings,
    with_prior: bool,
    target: &dyn Target,
    progress: &dyn Progress,
) -> Result<Mode, SampleError> {
    let unsummed = target.unsummed();
    let name = if with_prior { "maximum a posteriori" } else { "maximum likelihood" };
    let problem = &Problem::new(name, settings, unsummed.as_deref().unwrap_or(target), progress)?;
    let cases = count_cases(problem)?;
    let count = settings.starts.min((SEARCHES / cases).max(1));
    let starts = problem.starts(count, &settings.shared.start, Use::Start)?;
    check_objective(problem, with_prior, &starts[0].position)?;

    progress.expect(cases as u64);
    let searches = (0..cases).into_par_iter().filter_map(|case| {
        let found = search(problem, with_prior, &starts, case);
        progress.advance(1);
        found
    });
    let best = searches.reduce_with(|one, next| if next.value > one.value { next } else { one });
    let Some(Found { position, value, ending, others }) = best else {
        return Err(failed(format!(
            "{name} is not finite at any start; give a start at which it is"
        )));
    };

    let mut trace = problem.trace(1, &[(&position, value)])?;
    let run = &mut trace.run;
    run.method = format!("{name} from {count} starts");
    if cases > 1 {
        run.method += &format!(" for each of {cases} values of the whole numbers");
    }
    if others > 0 {
        run.method += &format!(", the highest of {} local maxima", others + 1);
    }
    run.origin = Origin::Point;
    run.starts = starts.into_iter().map(|start| start.values).collect();
    run.warnings.extend(ending.warning());
    let mut values = Data::new();
    for draws in trace.variables() {
        insert_value(&mut values, draws.variable(), draws.flat().into_iter().copied());
    }
    let log_likelihood = problem.probe().evaluator.parts(&position).map(|parts| parts.likelihood);
    let parameters = problem.dimension();
    Ok(Mode { values, log_density: value, log_likelihood, parameters, ending, trace })
}

fn count_cases(problem: &Problem<'_>) -> Result<usize, SampleError> {
    let mut cases = 1.0;
    for range in &problem.space.integers {
        cases *= range.count();
        if cases > MOST_CASES {
            return Err(failed(format!(
                "{} tries every combination of the whole-number parameters, and with `{}` there are \
                 over {MOST_CASES}; bound them more tightly, or use `Nuts`",
                problem.name,
                problem.space.layout.coordinate_name(range.coordinate)
            )));
        }
    }
    Ok(cases as usize)
}

/// A target that cannot weight its parts will do for a posterior mode if it transforms nothing.
fn check_objective(
    problem: &Problem<'_>,
    with_prior: bool,
    position: &[f64],
) -> Result<(), SampleError> {
    let (layout, mut probe) = (problem.space.layout, problem.probe());
    if probe.on_user_scale(position, with_prior, &mut position.to_vec()).is_some() {
        return Ok(());
    }
    let trace = problem.trace(1, &[(position, 0.0)])?;
    let is_untransformed = layout.blocks().iter().all(|block| {
        trace.variables()[block.variable].flat().iter().eq(&position[block.coordinates.clone()])
    });
    if with_prior && is_untransformed {
        return Ok(());
    }
    Err(failed(format!(
        "{} needs the log density without its {}, which this target cannot give; implement \
         `Evaluator::weighted_gradient`",
        problem.name,
        if with_prior { "Jacobian" } else { "prior" }
    )))
}

/// The best of the searches for one combination of the whole numbers.
struct Found {
    position: Vec<f64>,
    value: f64,
    ending: Ending,
    /// How many lower maxima they found.
    others: usize,
}

fn search(
    problem: &Problem<'_>,
    with_prior: bool,
    starts: &[Start],
    mut case: usize,
) -> Option<Found> {
    let (space, mut probe) = (&problem.space, problem.probe());
    let (mut whole, mut slopes) = (starts[0].position.clone(), vec![0.0; problem.dimension()]);
    for range in &space.integers {
        whole[range.coordinate] = range.lower + (case % range.count() as usize) as f64;
        case /= range.count() as usize;
    }
    let surface = &mut |position: &[f64], gradient: &mut [f64]| {
        space.continuous.iter().zip(position).for_each(|(&at, &x)| whole[at] = x);
        let value = probe.on_user_scale(&whole, with_prior, &mut slopes);
        let value = value.unwrap_or_else(|| probe.gradient(&whole, &mut slopes));
        space.continuous.iter().zip(gradient).for_each(|(&at, slope)| *slope = slopes[at]);
        value
    };
    let ends = starts.iter().filter_map(|start| {
        let start: Vec<_> = space.continuous.iter().map(|&at| start.position[at]).collect();
        climb(surface, &start, TOLERANCE, budget(start.len()))
    });
    let ends = ends.collect();
    let peaks = distinct_peaks(surface, ends, MOST_MEASURED, usize::MAX);
    let (best, others) = peaks.split_first()?;
    let ending = Ending::of(surface, best, &|at| space.continuous_name(at));
    space.continuous.iter().zip(&best.spot.position).for_each(|(&at, &x)| whole[at] = x);
    let others = others.iter().filter(|peak| peak.is_regular).count();
    Some(Found { position: whole, value: best.spot.value, ending, others })
}
