//! The importance sampling by which every approximation checks and corrects itself.

use std::fmt;

use flujo_core::{Estimate, Origin, RunWarning, SampleError, Trace, WarningKind};
use flujo_diagnostics::{ParetoK, Weights};

use super::problem::{Problem, Use};
use super::proposal::Sample;
use super::survey::Survey;
use super::trial::Trial;
use crate::algebra::{dot, index_of_greatest};
use crate::settings::failed;

/// The error, in sds, that a mean or an sd may have.
const TOLERANCE: f64 = 0.2;

/// How an approximation fared against the posterior, by importance sampling. It prints as a line.
///
/// Draws from it, one in five with heavier tails, are weighted by the posterior's density over
/// theirs. If the weights are uneven, the proposal is moved to the weighted mean and covariance and
/// drawn from anew, up to six times. The last weights are trusted if they are worth 400 draws for the
/// mean and the variance of every coordinate, and
///
/// - their Pareto k is at most 0.5; or
/// - 1 / Σ w² is a quarter of all the draws, and k is at most 0.7 or no weight is above ten times
///   the mean. An estimate of k errs by 0.1, and means nothing if the weights hardly vary.
///
/// Trusted weights correct the draws by resampling. Otherwise the draws are the approximation's
/// own, and the trace has a warning.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ImportanceCheck {
    /// The Pareto k of the last weights.
    pub pareto_k: ParetoK,
    /// That of the first weights, before any moments were matched.
    pub first_pareto_k: ParetoK,
    /// The number of draws that were weighted last.
    pub proposals: usize,
    /// How many draws from the posterior they are worth, for the moment that they know least well.
    pub effective_size: f64,
    /// Whether the weights are trusted.
    pub is_trusted: bool,
    /// Whether the trace's draws were resampled by them.
    pub is_corrected: bool,
}

impl fmt::Display for ImportanceCheck {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pareto_k, first_pareto_k, proposals, effective_size, .. } = self;
        let outcome =
            if self.is_corrected { "corrected by importance resampling" } else { "not corrected" };
        write!(formatter, "{outcome} (Pareto k {pareto_k}")?;
        if pareto_k != first_pareto_k {
            write!(formatter, ", at first {first_pareto_k}")?;
        }
        write!(formatter, "; {proposals} weighted draws are worth {effective_size:.0})")
    }
}

impl Trial {
    /// The trace, with its account and its warnings.
    pub(super) fn conclude(
        &self,
        problem: &Problem<'_>,
        survey: &Survey,
        method: Method<'_>,
    ) -> Result<(ImportanceCheck, Trace), SampleError> {
        let (last, is_trusted) = (self.last(), self.last().is_trusted());
        let check = ImportanceCheck {
            pareto_k: last.weights.k(),
            first_pareto_k: self.first.weights.k(),
            proposals: last.sample.log_ratios.len(),
            effective_size: last.worth,
            is_trusted,
            is_corrected: is_trusted && problem.settings.corrects,
        };
        let evidence = last.weights.log_mean_ratio();
        let mut warnings = Vec::from_iter(survey.doubts(problem, is_trusted.then_some(last)));
        warnings.extend(method.warnings);
        if !is_trusted {
            let evidence = format!(
                "{} does not fit this posterior, and cannot be corrected: the Pareto k of its \
                 importance weights is {}, and {} weighted draws are worth {:.0}",
                problem.name, check.pareto_k, check.proposals, check.effective_size
            );
            let remedy = format!("use {}", method.remedy);
            warnings.push(RunWarning::new(WarningKind::PoorApproximation, evidence, remedy));
        }
        let own;
        let (sample, weights) = match check.is_corrected {
            true => (&last.sample, &last.weights),
            false => {
                let weights = Weights::plain(&self.first.sample.own_log_weights);
                own = weights.map_err(|error| failed(error.to_string()))?;
                warnings.extend(is_trusted.then(|| self.own_error(problem, &own)).flatten());
                (&self.first.sample, &own)
            }
        };
        let fate = " among the draws, which counted as a density of zero";
        warnings.extend(crate::account::undefined(sample.undefined as u64, fate));

        let mut trace = resample(problem, sample, weights, method.most_effective)?;
        let run = &mut trace.run;
        run.method = format!("{}, {check}", method.description);
        run.pareto_k = check.pareto_k.value();
        let evidence = match method.log_evidence {
            Some(value) if !check.is_corrected => Estimate { value, error: None },
            _ => evidence,
        };
        run.log_evidence =
            (problem.target.is_normalised() && warnings.is_empty()).then_some(evidence);
        run.starts = survey.starts.iter().map(|start| start.values.clone()).collect();
        run.warnings = warnings;
        Ok((check, trace))
    }

    /// A warning if the approximation's own draws are off, by the weights that are trusted.
    fn own_error(&self, problem: &Problem<'_>, own: &Weights) -> Option<RunWarning> {
        let [means, sds] = self.last().sample.moments(self.last().weights.values());
        let [own_means, own_sds] = self.first.sample.moments(own.values());
        let error =
            |at: usize| (means[at] - own_means[at]).abs().max((sds[at] - own_sds[at]).abs());
        let errors: Vec<_> = (0..sds.len()).map(|at| error(at) / sds[at]).collect();
        let worst = index_of_greatest(&errors);
        let points = self.first.sample.log_densities.iter().zip(own.values());
        let outside: f64 =
            points.filter(|(value, _)| !value.is_finite()).map(|(_, share)| share).sum();
        let element = (errors[worst] > TOLERANCE).then(|| problem.space.continuous_name(worst));
        let fault = match &element {
            Some(name) => {
                format!("the mean or the sd of `{name}` is off by {:.2} sd", errors[worst])
            }
            None if outside > 0.0 => {
                format!("{:.1}% of the draws are impossible", 100.0 * outside)
            }
            None => return None,
        };
        let mut warning = RunWarning::new(
            WarningKind::PoorApproximation,
            format!("importance sampling shows that {fault}"),
            "leave `correction` on to put that right",
        );
        warning.variables.extend(element);
        Some(warning)
    }
}

/// What a method adds to the account of a run.
pub(super) struct Method<'a> {
    pub description: String,
    /// What to use if it fails.
    pub remedy: &'a str,
    pub warnings: Vec<RunWarning>,
    /// Its own estimate, for draws that are not corrected.
    pub log_evidence: Option<f64>,
    /// The most that its draws can be worth.
    pub most_effective: f64,
}

impl<'a> Method<'a> {
    pub(super) fn new(description: String, remedy: &'a str) -> Self {
        Self {
            description,
            remedy,
            warnings: Vec::new(),
            log_evidence: None,
            most_effective: f64::INFINITY,
        }
    }
}

fn resample(
    problem: &Problem<'_>,
    sample: &Sample,
    weights: &Weights,
    most_effective: f64,
) -> Result<Trace, SampleError> {
    let chosen = weights.resample(problem.draws(), &mut problem.stream(Use::Resampling, 0));
    let (rows, mut copies) =
        (sample.rows().collect::<Vec<_>>(), vec![0.0_f64; sample.log_ratios.len()]);
    chosen.iter().for_each(|&index| copies[index] += 1.0);
    let points: Vec<_> =
        chosen.iter().map(|&index| (rows[index], sample.log_densities[index])).collect();
    let mut trace = problem.trace(problem.settings.shared.chains(), &points)?;
    let effective_size = (chosen.len() as f64).powi(2) / dot(&copies, &copies);
    trace.run.origin = Origin::Independent { effective_size: effective_size.min(most_effective) };
    Ok(trace)
}
