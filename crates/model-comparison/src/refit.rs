//! Fitting a model again without some rows.

use flujo_core::{Estimate, Group, run_jobs, spread_jobs};
use flujo_diagnostics::Weights;

use crate::blocks::{Reader, map_rows};
use crate::error::Result;
use crate::means::efficiency;
use crate::{Blocks, ComparisonError, Fingerprint, Method, Score, SourceError};

/// A model that can be fitted again without some of its rows.
///
/// Rows are masked, not dropped: they keep their numbers and every parameter keeps its shape, but
/// they add nothing to the likelihood.
pub trait Refit: Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// Fits the model with the `masked` rows, which are in increasing order, left out of the
    /// likelihood. The result has a column for each of the `scored` rows, in the order given; they
    /// are all masked.
    ///
    /// Refits may run at the same time. `index` differs between those of one job and does not
    /// depend on threads, so it can choose a stream of random numbers.
    ///
    /// # Errors
    ///
    /// If the fit fails.
    fn refit(
        &self,
        masked: &[usize],
        scored: &[usize],
        index: u64,
    ) -> std::result::Result<Refitted<'_>, SourceError>;

    /// What to call each row. By default they are `row 0`, `row 1` and so on.
    fn row_names(&self) -> Option<Vec<String>> {
        None
    }

    /// The fingerprint of the observed values, which results then carry.
    fn fingerprint(&self) -> Option<Fingerprint> {
        None
    }

    /// Processes that all make the same call on the same model, and share out the refits of K-fold
    /// and of LOO's repair. By default there is only this one.
    fn group(&self) -> Option<&dyn Group> {
        None
    }
}

/// Gives each draw's joint log likelihood of some masked rows, which are in increasing order,
/// given the rows that were fitted.
pub type JointLikelihood<'a> =
    Box<dyn Fn(&[usize]) -> std::result::Result<Vec<f64>, SourceError> + 'a>;

/// What a [`Refit`] says of the rows that it did not see.
pub struct Refitted<'a> {
    /// Each scored row's log likelihood in each draw. It may be −∞ in some.
    pub log_likelihood: Box<dyn Blocks + 'a>,
    /// For each scored row and draw, the probability that a replicate falls below the observation,
    /// or 1 if one did and else 0. A tie counts as a uniform number that is fixed for the row.
    /// With it, a result has a [`pit`](crate::Elpd::pit) and a coverage.
    pub below: Option<Box<dyn Blocks + 'a>>,
    /// The joint log likelihood, where that is not the sum of the rows' own, as when a Gaussian
    /// process is integrated out. Only leave-future-out uses it.
    pub joint: Option<JointLikelihood<'a>>,
    /// Why the draws are in doubt, if they are.
    pub warning: Option<String>,
}

/// The scores of the rows that a refit left out.
pub(crate) struct HeldOut {
    pub scores: Vec<Score>,
    /// One for each score, or none.
    pub pit: Vec<f64>,
    pub draws: usize,
    pub warning: Option<String>,
}

impl<'a> Refitted<'a> {
    /// A sound fit, whose rows are independent given a draw.
    pub fn new(log_likelihood: impl Blocks + 'a) -> Self {
        Self { log_likelihood: Box::new(log_likelihood), below: None, joint: None, warning: None }
    }

    /// Reads the log likelihood of the `scored` rows, given the names of all rows.
    pub(crate) fn reader(&self, scored: &[usize], names: &[String]) -> Result<Reader<'_>> {
        let names = scored.iter().map(|&row| names[row].clone()).collect();
        Reader::named(&*self.log_likelihood, names, f64::NEG_INFINITY)
    }
}

/// Holds out each set of rows, given with the index of its refit, over all threads and processes.
pub(crate) fn hold_out_each(
    model: &dyn Refit,
    sets: &[(usize, Vec<usize>)],
    names: &[String],
) -> Result<Vec<Result<HeldOut>>> {
    let run = |at: usize| hold_out(model, &sets[at].1, names, sets[at].0);
    let Some(group) = model.group() else { return Ok(run_jobs(0..sets.len(), run)) };
    let numbers = sets.iter().flat_map(|(_, rows)| rows.iter().chain([&usize::MAX]));
    let all = group.all_gather(&Fingerprint::of(numbers.map(|&row| row as f64)).0.to_le_bytes());
    if let Some(rank) = all.iter().position(|other| *other != all[0]) {
        let problem = format!("ranks 0 and {rank} hold out other rows; give all the same folds");
        return Err(ComparisonError::Source(problem.into()));
    }
    let send = |at: usize| {
        let HeldOut { scores, pit, draws, warning } = run(at).map_err(|error| error.to_string())?;
        let scores = Vec::from_iter(scores.iter().map(|score| (score.elpd, score.error)));
        Ok::<_, String>((scores, pit, draws, warning))
    };
    let received = spread_jobs(group, 0..sets.len(), send).into_iter().zip(sets);
    let results = received.map(|(sent, (_, rows))| {
        let (scores, pit, draws, warning) = sent.map_err(SourceError::from)?;
        let scores = scores.into_iter().zip(rows);
        let scores =
            scores.map(|((value, error), &row)| score(&names[row], Estimate { value, error }));
        Ok(HeldOut { scores: scores.collect(), pit, draws, warning })
    });
    Ok(results.collect())
}

fn score(name: &str, elpd: Estimate) -> Score {
    Score { name: name.to_owned(), ..Score::new(elpd, Method::Refit) }
}

/// Refits without some rows, which are in increasing order, and scores each of them alone.
fn hold_out(model: &dyn Refit, rows: &[usize], names: &[String], index: usize) -> Result<HeldOut> {
    let refitted = model.refit(rows, rows, index as u64)?;
    let reader = refitted.reader(rows, names)?;
    let scores = map_rows([&reader], 0..rows.len(), |row, [values]| {
        let equal =
            Weights::smoothed_with(&vec![0.0; values.len()], efficiency(values, reader.chains))?;
        possible(score(&reader.names[row], equal.log_mean_exp(values)?))
    })?;
    let pit = match &refitted.below {
        Some(below) => reader
            .beside(&**below)?
            .map(|values| Ok(values.iter().sum::<f64>() / values.len() as f64))?,
        None => Vec::new(),
    };
    Ok(HeldOut { scores, pit, draws: reader.draws, warning: refitted.warning.clone() })
}

/// The score, unless no draw allows its rows.
pub(crate) fn possible(score: Score) -> Result<Score> {
    match score.elpd.is_finite() {
        true => Ok(score),
        false => Err(ComparisonError::Impossible { name: score.name }),
    }
}
