//! Leave-future-out cross-validation.

use std::ops::Range;

use flujo_core::Estimate;
use flujo_diagnostics::{ParetoK, WeightError, Weights};

use crate::blocks::{Reader, map_rows, names_or_numbers};
use crate::error::{Result, at_least, same_shape};
use crate::means::efficiency;
use crate::refit::possible;
use crate::{ComparisonError, Criterion, Elpd, JointLikelihood, Method, Refit, Score};

/// One fit scores this many rows at most, or eight forecasts' worth if that is more, which bounds
/// what a refit that keeps its whole log likelihood must hold.
const MOST_SCORED: usize = 4096;

/// Scores forecasts of a series, each made from the steps before it.
///
/// The model is fitted to the first steps. Later forecasts weight those draws by the likelihood of
/// the steps seen since, and the model is fitted again only when the weights' Pareto k is too high.
///
/// Bürkner, Gabry and Vehtari (2020), "Approximate leave-future-out cross-validation for Bayesian
/// time series models".
#[derive(Clone, Debug, PartialEq)]
pub struct LeaveFutureOut {
    first: usize,
    ahead: usize,
    times: Option<Vec<usize>>,
    threshold: Option<f64>,
    joint: bool,
}

impl LeaveFutureOut {
    /// Makes the first forecast from this many steps, and one more after each further step.
    pub fn after(steps: usize) -> Self {
        Self { first: steps, ahead: 1, times: None, threshold: None, joint: true }
    }

    /// The number of steps in each forecast. The default is 1.
    #[must_use]
    pub fn ahead(self, steps: usize) -> Self {
        Self { ahead: steps, ..self }
    }

    /// Each row's time, in any order. The steps are the distinct times, so rows may share one. By
    /// default a row's time is its number.
    #[must_use]
    pub fn times(self, times: impl Into<Vec<usize>>) -> Self {
        Self { times: Some(times.into()), ..self }
    }

    /// The Pareto k above which the model is fitted again. The default is [`ParetoK::threshold`],
    /// which is 0.7 from 2,200 draws up. At −∞ every forecast has its own fit.
    #[must_use]
    pub fn threshold(self, k: f64) -> Self {
        Self { threshold: Some(k), ..self }
    }

    /// Whether a forecast's score is the joint density of its rows, as by default, or the sum of
    /// each row's own. The sum needs far fewer draws when a forecast has many rows.
    #[must_use]
    pub fn joint(self, joint: bool) -> Self {
        Self { joint, ..self }
    }

    /// A score for each forecast.
    ///
    /// # Errors
    ///
    /// If the series is too short for one forecast, the times are of another number of rows, a
    /// refit fails, or a forecast's rows are impossible.
    pub fn run(&self, model: &dyn Refit) -> Result<Elpd> {
        let Self { first, ahead, joint, .. } = *self;
        at_least("steps ahead", ahead, 1)?;
        if self.threshold.is_some_and(f64::is_nan) {
            return Err(ComparisonError::invalid("the threshold of k", f64::NAN, "a number"));
        }
        let series = Series::new(self.times.as_deref(), model.rows())?;
        at_least("steps for one forecast", series.steps(), first.saturating_add(ahead))?;
        let names = names_or_numbers(model.row_names(), model.rows())?;
        let mut estimate = Elpd::new(Criterion::LeaveFutureOut { first, ahead, joint }, vec![], 0);
        estimate.fingerprint = model.fingerprint();

        let (mut origin, mut has_pit) = (first, true);
        while origin + ahead <= series.steps() {
            let limit = series.starts[origin] + MOST_SCORED;
            let within = series.starts.partition_point(|&start| start <= limit) - 1;
            let end = within.max(origin + 8 * ahead).min(series.steps());
            let scored = series.rows(origin..end);
            let masked = sorted(series.rows(origin..series.steps()));
            let refitted = model.refit(&masked, scored, origin as u64)?;
            let reader = refitted.reader(scored, &names)?;
            let below = refitted.below.as_ref().map(|below| reader.beside(&**below)).transpose()?;
            (estimate.refits, estimate.draws) = (estimate.refits + 1, reader.draws);
            let warning = |why| format!("the fit before time {}: {why}", series.times[origin]);
            estimate.warnings.extend(refitted.warning.as_ref().map(warning));
            has_pit &= below.is_some();

            let joint = refitted.joint.as_ref();
            let mut fit =
                Forecaster { series: &series, reader, below, joint, origin, sums: vec![] };
            let mut seen = vec![0.0; fit.reader.draws];
            while origin + ahead <= end {
                let Some(score) = self.forecast(&mut fit, origin, &seen, &mut estimate.pit)? else {
                    break;
                };
                estimate.rows.push(score);
                seen = fit.log_likelihood_before(origin + 1)?;
                origin += 1;
            }
        }
        if !has_pit {
            estimate.pit.clear();
        }
        Ok(estimate)
    }

    /// Scores the forecast from `origin`, given each draw's log likelihood of the steps `seen`
    /// since the fit. There is none if the fit is too stale, which a fresh one never is.
    fn forecast(
        &self,
        fit: &mut Forecaster<'_>,
        origin: usize,
        seen: &[f64],
        pit: &mut Vec<f64>,
    ) -> Result<Option<Score>> {
        let (steps, is_fresh) = (origin..origin + self.ahead, origin == fit.origin);
        let through = fit.log_likelihood_before(steps.end)?;
        let weights = match Weights::smoothed_with(seen, efficiency(&through, fit.reader.chains)) {
            Err(WeightError::NoWeight) => return Ok(None),
            weights => weights?,
        };
        let threshold = self.threshold.unwrap_or_else(|| ParetoK::threshold(seen.len()));
        if !is_fresh && (weights.k().severity() > threshold || threshold == f64::NEG_INFINITY) {
            return Ok(None);
        }
        let columns = fit.columns(steps.clone());
        let parts = match (self.joint, fit.joint) {
            (true, _) => vec![weights.log_mean_exp(&given(through, seen))?],
            (false, None) => {
                map_rows([&fit.reader], columns.clone(), |_, [row]| Ok(weights.log_mean_exp(row)?))?
            }
            (false, Some(joint)) => {
                let past = fit.series.rows(fit.origin..origin);
                let score = |&row: &usize| {
                    let through = fit.ask(joint, &[past, &[row]].concat())?;
                    Ok(weights.log_mean_exp(&given(through, seen))?)
                };
                fit.series.rows(steps.clone()).iter().map(score).collect::<Result<_>>()?
            }
        };
        let method = if is_fresh { Method::Refit } else { Method::Smoothed };
        let variance = parts.iter().map(|part| Some(part.error?.powi(2))).sum::<Option<f64>>();
        let value = parts.iter().map(|part| part.value).sum();
        let mut score = Score::new(Estimate { value, error: variance.map(f64::sqrt) }, method);
        if !is_fresh && !value.is_finite() {
            return Ok(None);
        }
        score.reliable = parts.iter().all(|&part| Score::new(part, method).reliable);
        (score.name, score.ess) = (fit.series.name(steps), Some(weights.ess()));
        if !is_fresh {
            score.k = Some(weights.k());
            score.reliable &= weights.k().severity() <= 0.7;
        }
        // Where rows depend on each other, weights cannot bring a replicate up to date.
        if let Some(below) = fit.below.as_ref().filter(|_| is_fresh || fit.joint.is_none()) {
            pit.extend(map_rows([below], columns, |_, [row]| Ok(weights.mean(row)?.value))?);
        }
        possible(score).map(Some)
    }
}

/// The log likelihood of what comes after the steps `seen`, from that of all of them.
fn given(mut through: Vec<f64>, seen: &[f64]) -> Vec<f64> {
    for (value, &seen) in through.iter_mut().zip(seen) {
        *value = if seen == f64::NEG_INFINITY { seen } else { *value - seen };
    }
    through
}

fn sorted(rows: &[usize]) -> Vec<usize> {
    let mut rows = rows.to_vec();
    rows.sort_unstable();
    rows
}

/// Rows in order of time, cut into steps.
struct Series {
    order: Vec<usize>,
    /// Where each step starts in `order`, and then where the last ends.
    starts: Vec<usize>,
    /// Each step's time.
    times: Vec<usize>,
}

impl Series {
    fn new(times: Option<&[usize]>, rows: usize) -> Result<Self> {
        same_shape("the number of times", &[rows], &[times.map_or(rows, <[usize]>::len)])?;
        let time = |row: usize| times.map_or(row, |times| times[row]);
        let mut order: Vec<usize> = (0..rows).collect();
        order.sort_by_key(|&row| time(row));
        let (mut starts, mut times) = (vec![0], Vec::new());
        for step in order.chunk_by(|&a, &b| time(a) == time(b)) {
            starts.push(starts[times.len()] + step.len());
            times.push(time(step[0]));
        }
        Ok(Self { order, starts, times })
    }

    fn steps(&self) -> usize {
        self.times.len()
    }

    fn rows(&self, steps: Range<usize>) -> &[usize] {
        &self.order[self.starts[steps.start]..self.starts[steps.end]]
    }

    fn name(&self, steps: Range<usize>) -> String {
        match &self.times[steps] {
            [first, .., last] => format!("times {first} to {last}"),
            only => format!("time {}", only[0]),
        }
    }
}

/// A fit to the steps before `origin`.
struct Forecaster<'a> {
    series: &'a Series,
    reader: Reader<'a>,
    below: Option<Reader<'a>>,
    joint: Option<&'a JointLikelihood<'a>>,
    origin: usize,
    /// Each draw's log likelihood of the first step after the fit, of the first two, and so on.
    sums: Vec<Vec<f64>>,
}

impl Forecaster<'_> {
    fn columns(&self, steps: Range<usize>) -> Range<usize> {
        let starts = &self.series.starts;
        starts[steps.start] - starts[self.origin]..starts[steps.end] - starts[self.origin]
    }

    /// Each draw's joint log likelihood of the steps from the origin up to `end`.
    fn log_likelihood_before(&mut self, end: usize) -> Result<Vec<f64>> {
        for step in self.origin + self.sums.len()..end {
            let sum = match self.joint {
                Some(joint) => self.ask(joint, self.series.rows(self.origin..step + 1))?,
                None => {
                    let mut sum = self.reader.sum(self.columns(step..step + 1))?;
                    let before = self.sums.last().into_iter().flatten();
                    sum.iter_mut().zip(before).for_each(|(sum, before)| *sum += before);
                    sum
                }
            };
            self.sums.push(sum);
        }
        Ok(self.sums[end - self.origin - 1].clone())
    }

    fn ask(&self, joint: &JointLikelihood<'_>, rows: &[usize]) -> Result<Vec<f64>> {
        let values = joint(&sorted(rows))?;
        same_shape("the number of joint log likelihoods", &[self.reader.draws], &[values.len()])?;
        Ok(values)
    }
}
