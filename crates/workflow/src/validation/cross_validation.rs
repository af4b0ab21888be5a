//! Cross-validation by refits: in folds, and forward in time.

use flujo_model_comparison::{self as comparison, Criterion, Elpd, Folds, LeaveFutureOut};

use super::leaving::Leaving;
use super::rows::Rows;
use crate::Fit;
use crate::error::{Result, refuse};

/// Folds do not follow a fit's own seed, since scores compare only on the same folds.
const SPLIT: u64 = 0;

impl Fit {
    /// Scores each row under a fit without its fold. The folds are random, and the same for every
    /// model of the data.
    ///
    /// # Errors
    ///
    /// If there are fewer than two folds or more than rows, a refit fails, the outcome is its own
    /// predictor, or a potential reads the data.
    pub fn k_fold(&self, folds: usize) -> Result<Elpd> {
        self.rows(None)?.score_at_random(folds)
    }

    /// [`Fit::k_fold`] with the rows of each label of a column spread evenly over the folds. The
    /// column may be the outcome.
    ///
    /// # Errors
    ///
    /// As [`Fit::k_fold`], or if the model has no such column with an entry for each row.
    pub fn k_fold_stratified(&self, column: &str, folds: usize) -> Result<Elpd> {
        let rows = self.rows(None)?;
        rows.score(&Folds::stratified(&rows.labels(column)?, folds, SPLIT)?)
    }

    /// [`Fit::k_fold`] with each group of a column whole in one fold, which tells how well a new
    /// group is predicted.
    ///
    /// # Errors
    ///
    /// As [`Fit::k_fold_stratified`].
    pub fn k_fold_by_group(&self, column: &str, folds: usize) -> Result<Elpd> {
        let rows = self.rows(None)?;
        rows.score(&Folds::by_group(&rows.labels(column)?, folds, SPLIT)?)
    }

    /// [`Fit::k_fold`] with folds of your own, over the rows of [`Fit::log_likelihood`].
    ///
    /// # Errors
    ///
    /// If the folds are for another number of rows, or a refit fails.
    pub fn k_fold_with(&self, folds: &Folds) -> Result<Elpd> {
        self.rows(None)?.score(folds)
    }

    /// Scores forecasts of `ahead` rows from all the rows before them, starting from the `first`
    /// so many. The rows must be in order of time. The model is fitted again only when reweighting
    /// the last fit fails.
    ///
    /// # Errors
    ///
    /// If that leaves nothing to forecast, the observed variables differ in length, or a refit fails.
    pub fn leave_future_out(&self, first: usize, ahead: usize) -> Result<Elpd> {
        let rows = self.rows(None)?;
        if rows.outcomes.iter().any(|outcome| outcome.length != rows.outcomes[0].length) {
            let problem = "the observed variables differ in length, so a row's number is no time";
            return refuse(problem, "give each row's time to `leave_future_out_with`");
        }
        let times = rows.outcomes.iter().flat_map(|outcome| outcome.steps.clone());
        rows.forecast(LeaveFutureOut::after(first).ahead(ahead).times(Vec::from_iter(times)))
    }

    /// [`Fit::leave_future_out`] with the time in a column of numbers, which rows may share. A
    /// step is one of its distinct values.
    ///
    /// # Errors
    ///
    /// As [`Fit::leave_future_out`], or if the model has no such column with a number for each row.
    pub fn leave_future_out_by(&self, column: &str, settings: LeaveFutureOut) -> Result<Elpd> {
        let rows = self.rows(None)?;
        let times = rows.labels(column)?.into_iter().map(|label| label.parse::<f64>().ok());
        let Some(times) = times.collect::<Option<Vec<_>>>() else {
            return refuse(
                format!("`{column}` is text, which has no order in time"),
                "give numbers",
            );
        };
        let mut distinct = times.clone();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        // Forecasts are named by their times if those can be kept, and else by their ranks.
        let are_whole = distinct.iter().all(|&time| time as usize as f64 == time);
        let step = |time: &f64| match are_whole {
            true => *time as usize,
            false => distinct.partition_point(|other| other < time),
        };
        rows.forecast(settings.times(Vec::from_iter(times.iter().map(step))))
    }

    /// [`Fit::leave_future_out`] with all its settings, over the rows of [`Fit::log_likelihood`].
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or a refit fails.
    pub fn leave_future_out_with(&self, settings: LeaveFutureOut) -> Result<Elpd> {
        self.rows(None)?.forecast(settings)
    }
}

impl Rows<'_> {
    pub(super) fn score_at_random(&self, folds: usize) -> Result<Elpd> {
        self.score(&Folds::random(self.count(), folds, SPLIT)?)
    }

    pub(super) fn score(&self, folds: &Folds) -> Result<Elpd> {
        let rows = self.leaving(Leaving::WholeRows)?;
        Ok(rows.complete(comparison::k_fold(&rows, folds)?.with_lppd(&comparison::lppd(&rows)?)?))
    }

    fn forecast(&self, settings: LeaveFutureOut) -> Result<Elpd> {
        self.require_no_hidden_likelihood()?;
        if self.is_weighted() && settings != settings.clone().joint(true) {
            let problem = "rows that have weights cannot be forecast one by one";
            return refuse(problem, "score the rows of a forecast jointly, or repeat them");
        }
        let mut elpd = settings.run(self)?;
        elpd.warnings.extend(self.warnings());
        // Row by row, a later step would be predicted from the observed steps just before it.
        if let Criterion::LeaveFutureOut { ahead: 2.., joint, .. } = elpd.criterion
            && let Some(outcome) = self.outcomes.iter().find(|outcome| outcome.is_own_predictor)
        {
            if !joint {
                let problem = format!("`{}` is predicted from its own earlier rows", outcome.name);
                return refuse(problem, "score the steps of a forecast jointly");
            }
            elpd.pit.clear();
        }
        Ok(elpd)
    }
}
