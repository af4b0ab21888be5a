//! The importance sampling by which every approximation checks and corrects itself.

use std::fmt;

use flujo_core::{Estimate, Origin, SampleError, Trace};
use flujo_diagnostics::{ParetoK, Weights};

use super::problem::{Problem, Use};
use super::proposal::{Proposal, Sample, WIDE_EVERY};
use super::survey::Survey;
use crate::settings::failed;
use crate::vector::index_of_greatest;

/// A check makes at least this many draws, however few the user wants.
const FEWEST_PROPOSALS: usize = 4000;
/// With this many effective draws, four standard errors of a mean are 0.2 sd.
const FEWEST_EFFECTIVE: f64 = 400.0;
/// With fewer than this, more are drawn.
const WANTED_EFFECTIVE: f64 = 1000.0;
const MOST_MATCHES: u64 = 5;
/// Moments are matched in no more dimensions than this.
const MOST_MATCHED: usize = 512;
/// The error, in sds, that a mean or an sd may have.
const TOLERANCE: f64 = 0.2;

/// How an approximation fared against the posterior, by importance sampling. It prints as a line.
///
/// Draws from it, one in five with heavier tails, are weighted by the posterior's density over
/// theirs. If the weights are uneven, the proposal is moved to the weighted mean and covariance and
/// drawn from anew, up to five times. The last weights are trusted if they are worth 400 draws and
///
/// - their Pareto k is at most 0.5; or
/// - they are worth a quarter of all the draws, and k is at most 0.7 or no weight is above ten
///   times the mean. An estimate of k errs by 0.1, and means nothing if the weights hardly vary.
///
/// Trusted weights correct the draws by resampling. Otherwise the draws are the approximation's
/// own, and the trace has a warning.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    /// The Pareto k of the last weights.
    pub pareto_k: ParetoK,
    /// That of the first weights, before any moments were matched.
    pub first_pareto_k: ParetoK,
    /// The number of draws that were weighted last.
    pub proposals: usize,
    /// How many draws from the posterior they are worth.
    pub effective_size: f64,
    /// Whether the weights are trusted.
    pub is_trusted: bool,
    /// Whether the trace's draws were resampled by them.
    pub is_corrected: bool,
}

impl fmt::Display for Check {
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

/// A sample with its smoothed weights.
pub(super) struct Weighted {
    sample: Sample,
    weights: Weights,
}

impl Weighted {
    fn new(sample: Sample) -> Option<Self> {
        Weights::smoothed(&sample.log_ratios).ok().map(|weights| Self { sample, weights })
    }

    fn efficiency(&self) -> f64 {
        self.weights.ess() / self.sample.log_ratios.len() as f64
    }

    fn is_trusted(&self) -> bool {
        let (k, ratios) = (self.weights.k().severity(), &self.sample.log_ratios);
        let is_even =
            ratios[index_of_greatest(ratios)] - self.weights.log_mean_ratio().value < 10_f64.ln();
        self.weights.ess() >= FEWEST_EFFECTIVE
            && (k <= 0.5 || self.efficiency() >= 0.25 && (k <= 0.7 || is_even))
    }

    /// How many draws would be worth what is wanted, if these are not and more would help.
    fn larger_count(&self) -> Option<usize> {
        let factor = (1.5 * WANTED_EFFECTIVE / self.weights.ess()).min(8.0);
        let is_short = (0.15 * WANTED_EFFECTIVE..WANTED_EFFECTIVE).contains(&self.weights.ess());
        let count = (factor * self.sample.log_ratios.len() as f64) as usize;
        (is_short && factor * self.sample.positions.len() as f64 <= 1e8).then_some(count)
    }
}

/// The first weighted draws from an approximation, and better ones if any were made.
pub(super) struct Trial {
    first: Weighted,
    better: Option<Weighted>,
}

impl Trial {
    /// Enough draws that those which are not wide could fill the trace.
    fn first_count(problem: &Problem<'_>) -> usize {
        let draws = problem.draws();
        let wide = if problem.settings.corrects { 0 } else { draws.div_ceil(WIDE_EVERY - 1) };
        (draws + wide).max(FEWEST_PROPOSALS)
    }

    /// Of a proposal that cannot be improved. `sample` takes a count and the number of the round.
    pub fn of(
        problem: &Problem<'_>,
        mut sample: impl FnMut(usize, u64) -> Sample,
    ) -> Result<Self, SampleError> {
        let mut trial = Self::begin(problem, sample(Self::first_count(problem), 0))?;
        trial.better = trial.first.larger_count().and_then(|count| Weighted::new(sample(count, 1)));
        Ok(trial)
    }

    /// Of Gaussians, whose moments are matched to the weighted draws for as long as that helps.
    pub fn with_matching(
        problem: &Problem<'_>,
        mut proposal: Proposal,
    ) -> Result<Self, SampleError> {
        let count = Self::first_count(problem);
        let mut trial = Self::begin(problem, proposal.sample(problem, count, 0))?;
        for round in (1..=MOST_MATCHES).filter(|_| problem.dimension() <= MOST_MATCHED) {
            let last = trial.last();
            if last.is_trusted() && last.efficiency() >= 0.4 {
                break;
            }
            let Some(matched) = proposal.matched(&last.sample, &last.weights) else { break };
            let Some(next) = Weighted::new(matched.sample(problem, count, round)) else { break };
            // Weights that are not trusted can overstate their worth, so they set no standard.
            let gain = next.efficiency() / last.efficiency();
            let is_done = last.is_trusted() && gain < 1.2;
            if !last.is_trusted() || next.is_trusted() && gain > 1.0 {
                (proposal, trial.better) = (matched, Some(next));
            }
            if is_done {
                break;
            }
        }
        if let Some(count) = trial.last().larger_count() {
            trial.better = Weighted::new(proposal.sample(problem, count, MOST_MATCHES + 1));
        }
        Ok(trial)
    }

    fn begin(problem: &Problem<'_>, sample: Sample) -> Result<Self, SampleError> {
        let first = Weighted::new(sample).ok_or_else(|| {
            failed(format!(
                "the posterior density is zero or undefined at every draw of {}; the posterior may \
                 be improper, or far from normal; use `Nuts`",
                problem.name
            ))
        })?;
        Ok(Self { first, better: None })
    }

    fn last(&self) -> &Weighted {
        self.better.as_ref().unwrap_or(&self.first)
    }

    /// The trace, with its account and its warnings.
    pub fn conclude(
        &self,
        problem: &Problem<'_>,
        survey: &Survey,
        method: Method<'_>,
    ) -> Result<(Check, Trace), SampleError> {
        let (last, is_trusted) = (self.last(), self.last().is_trusted());
        let check = Check {
            pareto_k: last.weights.k(),
            first_pareto_k: self.first.weights.k(),
            proposals: last.sample.log_ratios.len(),
            effective_size: last.weights.ess(),
            is_trusted,
            is_corrected: is_trusted && problem.settings.corrects,
        };
        let evidence = last.weights.log_mean_ratio();
        let mut warnings = Vec::from_iter(survey.doubts(problem, evidence.value));
        warnings.extend(method.warnings);
        if !is_trusted {
            warnings.push(format!(
                "{} does not fit this posterior, and cannot be corrected: the Pareto k of its \
                 importance weights is {}, and {} weighted draws are worth {:.0}; use {}",
                problem.name, check.pareto_k, check.proposals, check.effective_size, method.remedy
            ));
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
        if sample.undefined > 0 {
            warnings.push(format!(
                "the log density was NaN at {} draws, which counted as a density of zero; bound the \
                 parameters so that the model is defined everywhere",
                sample.undefined
            ));
        }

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
    fn own_error(&self, problem: &Problem<'_>, own: &Weights) -> Option<String> {
        let (right, found) =
            (moments(&self.last().sample, &self.last().weights), moments(&self.first.sample, own));
        let error = |(right, found): (&[f64; 2], &[f64; 2])| {
            (right[0] - found[0]).abs().max((right[1] - found[1]).abs()) / right[1]
        };
        let errors: Vec<_> = right.iter().zip(&found).map(error).collect();
        let worst = index_of_greatest(&errors);
        let points = self.first.sample.log_densities.iter().zip(own.values());
        let outside: f64 =
            points.filter(|(value, _)| !value.is_finite()).map(|(_, share)| share).sum();
        let fault = match errors[worst] > TOLERANCE {
            true => format!(
                "the mean or the sd of `{}` is off by {:.2} sd",
                problem.space.continuous_name(worst),
                errors[worst]
            ),
            false if outside > 0.0 => {
                format!("{:.1}% of the draws are impossible", 100.0 * outside)
            }
            false => return None,
        };
        Some(format!(
            "importance sampling shows that {fault}; leave `correct` on to put that right"
        ))
    }
}

/// What a method adds to the account of a run.
pub(super) struct Method<'a> {
    pub description: String,
    /// What to use if it fails.
    pub remedy: &'a str,
    pub warnings: Vec<String>,
    /// Its own estimate, for draws that are not corrected.
    pub log_evidence: Option<f64>,
    /// The most that its draws can be worth.
    pub most_effective: f64,
}

impl<'a> Method<'a> {
    pub fn new(description: String, remedy: &'a str) -> Self {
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
    let effective_size = (chosen.len() as f64).powi(2) / super::dot(&copies, &copies);
    trace.run.origin = Origin::Independent { effective_size: effective_size.min(most_effective) };
    Ok(trace)
}

/// The weighted mean and sd of each coordinate.
fn moments(sample: &Sample, weights: &Weights) -> Vec<[f64; 2]> {
    let rows = || sample.rows().zip(weights.values()).filter(|(_, weight)| **weight > 0.0);
    let mut moments = vec![[0.0; 2]; sample.positions.len() / sample.log_ratios.len()];
    for (row, weight) in rows() {
        moments.iter_mut().zip(row).for_each(|([mean, _], x)| *mean += weight * x);
    }
    for (row, weight) in rows() {
        moments
            .iter_mut()
            .zip(row)
            .for_each(|([mean, variance], x)| *variance += weight * (x - *mean).powi(2));
    }
    moments.into_iter().map(|[mean, variance]| [mean, f64::sqrt(variance)]).collect()
}
