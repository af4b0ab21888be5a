//! Weighted draws, the rule for trusting them, and the search for better ones.

use flujo_core::SampleError;
use flujo_diagnostics::Weights;

use super::problem::Problem;
use super::proposal::{Proposal, Sample, WIDE_EVERY};
use crate::algebra::index_of_greatest;
use crate::settings::failed;

/// The first sample has at least this many draws, however few the user wants. Later ones, which
/// show that the first fell short, have at least twice as many.
const FEWEST_PROPOSALS: usize = 2000;
/// With this many effective draws, four standard errors of a mean are 0.2 sd.
const FEWEST_EFFECTIVE: f64 = 400.0;
/// With fewer than this, more are drawn.
const WANTED_EFFECTIVE: f64 = 800.0;
const MOST_MATCHES: u64 = 6;
const MOST_EXTENSIONS: u64 = 3;
/// More draws multiply a sample by this much at most.
const MOST_GROWTH: f64 = 8.0;
/// Moments are matched in no more dimensions than this.
const MOST_MATCHED: usize = 512;

/// A sample with its smoothed weights.
pub(super) struct Weighted {
    pub sample: Sample,
    pub weights: Weights,
    /// How many independent draws it is worth, for the mean or the variance that it knows least well.
    pub worth: f64,
}

impl Weighted {
    fn new(sample: Sample) -> Option<Self> {
        let weights = Weights::smoothed(&sample.log_ratios).ok()?;
        // Smoothing hides the very weights that show a tail to have been drawn too seldom.
        let total = weights.log_mean_ratio().value + (sample.log_ratios.len() as f64).ln();
        let raw: Vec<_> = sample.log_ratios.iter().map(|ratio| (ratio - total).exp()).collect();
        let worth = least_worth(&sample, &raw).min(weights.ess());
        Some(Self { sample, weights, worth })
    }

    fn efficiency(&self) -> f64 {
        self.weights.ess() / self.sample.log_ratios.len() as f64
    }

    pub(super) fn is_trusted(&self) -> bool {
        let (k, ratios) = (self.weights.k().severity(), &self.sample.log_ratios);
        let largest =
            (ratios[index_of_greatest(ratios)] - self.weights.log_mean_ratio().value).exp();
        self.worth >= FEWEST_EFFECTIVE
            && (k <= 0.5 || self.efficiency() >= 0.25 && (k <= 0.7 || largest < 10.0))
    }

    /// With more draws from the same proposal, if these are worth too few and more would help.
    fn extended(&self, room: f64, sample: impl FnOnce(usize) -> Sample) -> Option<Self> {
        let factor = (1.5 * WANTED_EFFECTIVE / self.worth).min(room);
        let is_short =
            self.worth < WANTED_EFFECTIVE && self.weights.ess() > 0.25 * FEWEST_EFFECTIVE;
        if !is_short || factor < 1.2 || factor * self.sample.positions.len() as f64 > 1e8 {
            return None;
        }
        let more = sample(((factor - 1.0) * self.sample.log_ratios.len() as f64) as usize);
        Self::new(Sample::join(&[&self.sample, &more]))
    }
}

/// The least of Σ w (h − h̄)² / Σ w² (h − h̄)² over h = each coordinate and its squared deviation:
/// the variance of h over that of its weighted mean.
fn least_worth(sample: &Sample, weights: &[f64]) -> f64 {
    let [means, sds] = sample.moments(weights);
    let scales: Vec<_> = sds.iter().map(|sd| sd.recip()).collect();
    let mut sums = vec![[0.0; 4]; means.len()];
    for (row, &weight) in sample.rows().zip(weights).filter(|(_, weight)| **weight > 0.0) {
        for (((sums, x), mean), scale) in sums.iter_mut().zip(row).zip(&means).zip(&scales) {
            let square = ((x - mean) * scale).powi(2);
            let (first, second) = (weight * square, weight * (square - 1.0).powi(2));
            let terms = [first, weight * first, second, weight * second];
            *sums = std::array::from_fn(|at| sums[at] + terms[at]);
        }
    }
    let worths = sums.iter().map(|sums| (sums[0] / sums[1]).min(sums[2] / sums[3]));
    worths.map(|worth| if worth.is_nan() { 1.0 } else { worth }).fold(f64::INFINITY, f64::min)
}

/// The first weighted draws from an approximation, and the last if there were more.
///
/// The last stand, even if earlier ones looked better: weights that have missed a tail look best.
pub(super) struct Trial {
    pub first: Weighted,
    later: Option<Weighted>,
}

impl Trial {
    /// Enough draws that those which are not wide could fill the trace, if they have to.
    fn first_count(problem: &Problem<'_>) -> usize {
        let draws = problem.draws();
        let wide = if problem.settings.corrects { 0 } else { draws.div_ceil(WIDE_EVERY - 1) };
        (draws + wide).max(FEWEST_PROPOSALS)
    }

    /// Of a proposal that cannot be improved. `sample` takes a count and the number of the round.
    pub(super) fn of(
        problem: &Problem<'_>,
        mut sample: impl FnMut(usize, u64) -> Sample,
    ) -> Result<Self, SampleError> {
        let mut trial = Self::begin(problem, sample(Self::first_count(problem), 0))?;
        trial.later = trial.first.extended(MOST_GROWTH, |count| sample(count, 1));
        Ok(trial)
    }

    /// Of Gaussians, whose moments are matched to the weighted draws for as long as that helps.
    pub(super) fn with_matching(
        problem: &Problem<'_>,
        mut proposal: Proposal,
    ) -> Result<Self, SampleError> {
        let mut trial =
            Self::begin(problem, proposal.sample(problem, Self::first_count(problem), 0))?;
        let count = problem.draws().max(2 * FEWEST_PROPOSALS);
        for round in (1..=MOST_MATCHES).filter(|_| problem.dimension() <= MOST_MATCHED) {
            let (last, enough) = (trial.last(), if round == 1 { 0.5 } else { 0.3 });
            if last.is_trusted() && last.efficiency() >= enough {
                break;
            }
            let Some(matched) = proposal.matched(&last.sample) else { break };
            let Some(next) = Weighted::new(matched.sample(problem, count, round)) else { break };
            let has_levelled =
                round > 1 && next.is_trusted() && next.efficiency() < 1.2 * last.efficiency();
            (proposal, trial.later) = (matched, Some(next));
            if has_levelled {
                break;
            }
        }
        for round in MOST_MATCHES + 1..=MOST_MATCHES + MOST_EXTENSIONS {
            let last = trial.last();
            // Further draws are for weights that fail only because one of them is heavy.
            let may_pass = !last.is_trusted() && last.weights.k().severity() <= 0.7;
            let room = MOST_GROWTH * count as f64 / last.sample.log_ratios.len() as f64;
            if round > MOST_MATCHES + 1 && !may_pass {
                break;
            }
            let more = |count| proposal.sample(problem, count, round);
            let Some(extended) = last.extended(room, more) else { break };
            trial.later = Some(extended);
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
        Ok(Self { first, later: None })
    }

    pub(super) fn last(&self) -> &Weighted {
        self.later.as_ref().unwrap_or(&self.first)
    }
}
