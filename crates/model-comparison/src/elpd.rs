//! An estimate of predictive accuracy, row by row.

use flujo_core::Estimate;
use flujo_diagnostics::ParetoK;

use crate::blocks::names_or_numbers;
use crate::error::{Result, all_finite, at_least, same_shape};
use crate::fingerprint::Identity;
use crate::{Fingerprint, Reading};

/// A logarithm of a mean with a greater Monte Carlo error than this rests on about ten draws, too
/// few for the error itself to be believed.
const GREATEST_ERROR: f64 = 0.3;

/// The expected log pointwise predictive density: how well a model predicts rows that it has not
/// seen. Higher is better.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Elpd {
    /// How it was estimated.
    pub criterion: Criterion,
    /// A score for each row, or in leave-future-out for each forecast.
    pub rows: Vec<Score>,
    /// The number of draws, over all chains; 0 if the scores were given.
    pub draws: usize,
    /// The fingerprint of the observed values, by which a comparison refuses other data.
    pub fingerprint: Option<Fingerprint>,
    /// The model's number of parameters. [`Elpd::reading`] needs it.
    pub parameters: Option<usize>,
    /// How many times the model was fitted for this estimate.
    pub refits: usize,
    /// The probability integral transform of each held-out value, if the refits
    /// [gave one](crate::Refitted::below).
    pub pit: Vec<f64>,
    /// Reasons for doubt beyond those of single rows. Any makes the estimate unreliable.
    pub warnings: Vec<String>,
}

/// A way to estimate the [`Elpd`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    /// Leave-one-out cross-validation, by Pareto smoothed importance sampling.
    Loo,
    /// The widely applicable information criterion.
    Waic,
    /// Cross-validation by refitting without each fold.
    KFold {
        /// The number of folds.
        folds: usize,
        /// A hash of which rows are held out together.
        split: u64,
    },
    /// Forecasts from the past alone.
    LeaveFutureOut {
        /// The steps before the first forecast.
        first: usize,
        /// The steps in each forecast.
        ahead: usize,
        /// Whether a forecast's rows are scored together, or each alone.
        joint: bool,
    },
    /// Pointwise values from elsewhere.
    Given,
}

/// How well one held-out row is predicted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The row's name.
    pub name: String,
    /// Its log predictive density under a fit without it.
    pub elpd: f64,
    /// How many times it counts: its weight, or 1. Its other numbers are those of one copy.
    pub copies: f64,
    /// Its log predictive density under the fit to all rows, which flatters the model.
    pub lppd: Option<f64>,
    /// The Monte Carlo error of `elpd`.
    pub error: Option<f64>,
    /// The Pareto k of its importance ratios, before any repair.
    pub k: Option<ParetoK>,
    /// How high the true k behind `elpd` may be, unless that comes from matching or a refit. An
    /// estimate of k is often too low in a row with much leverage, which the variance and the
    /// skewness of its log likelihood give away.
    pub greatest_k: Option<f64>,
    /// The effective sample size of the importance weights behind `elpd`.
    pub ess: Option<f64>,
    /// Where `elpd` comes from.
    pub method: Method,
    /// Whether `elpd` can be trusted.
    pub reliable: bool,
}

/// Where a [`Score`] comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Pareto smoothed importance sampling.
    Smoothed,
    /// The same, after the parameters of the row's group were integrated out.
    Integrated,
    /// The same, after the draws were moved towards the posterior without the row.
    MomentMatched {
        /// The Pareto k of the moved draws.
        k: ParetoK,
    },
    /// A fit without the row.
    Refit,
    /// WAIC's correction by the variance of the log likelihood.
    Variance,
    /// The caller.
    Given,
}

impl Score {
    /// A score with no name yet, which is reliable unless its error is great.
    pub(crate) fn new(elpd: Estimate, method: Method) -> Self {
        let Estimate { value: elpd, error } = elpd;
        let reliable = elpd.is_finite() && error.is_none_or(|error| error <= GREATEST_ERROR);
        Self {
            name: String::new(),
            elpd,
            copies: 1.0,
            lppd: None,
            error,
            k: None,
            greatest_k: None,
            ess: None,
            method,
            reliable,
        }
    }
}

impl Elpd {
    pub(crate) fn new(criterion: Criterion, rows: Vec<Score>, draws: usize) -> Self {
        let (pit, warnings) = (Vec::new(), Vec::new());
        Self {
            criterion,
            rows,
            draws,
            fingerprint: None,
            parameters: None,
            refits: 0,
            pit,
            warnings,
        }
    }

    pub(crate) fn named(mut self, names: Vec<String>, fingerprint: Option<Fingerprint>) -> Self {
        self.rows.iter_mut().zip(names).for_each(|(row, name)| row.name = name);
        Self { fingerprint, ..self }
    }

    pub(crate) fn identity<'a>(&self, name: &'a str) -> Identity<'a> {
        Identity { name, rows: Some(self.rows.len()), fingerprint: self.fingerprint }
    }

    /// Takes each row's elpd from elsewhere, so that it can be compared.
    ///
    /// # Errors
    ///
    /// If there are no rows, or a value is not finite.
    pub fn from_pointwise(elpd: &[f64]) -> Result<Self> {
        at_least("rows", elpd.len(), 1)?;
        all_finite("the elpd", elpd)?;
        let score = |&value| Score::new(Estimate { value, error: None }, Method::Given);
        let given = Self::new(Criterion::Given, elpd.iter().map(score).collect(), 0);
        Ok(given.named(names_or_numbers(None, elpd.len())?, None))
    }

    /// Records the fingerprint of the observed values.
    #[must_use]
    pub fn with_data(self, observed: &[f64]) -> Self {
        Self { fingerprint: Some(Fingerprint::of(observed.iter().copied())), ..self }
    }

    /// Records the model's number of parameters, for the [reading](Elpd::reading) of high k.
    #[must_use]
    pub fn with_parameters(self, parameters: usize) -> Self {
        Self { parameters: Some(parameters), ..self }
    }

    /// Records each row's [`lppd`](crate::lppd), which gives K-fold its effective parameters.
    ///
    /// # Errors
    ///
    /// Unless each row has a finite value.
    pub fn with_lppd(mut self, lppd: &[f64]) -> Result<Self> {
        same_shape("the number of rows", &[self.rows.len()], &[lppd.len()])?;
        all_finite("the lppd", lppd)?;
        self.rows.iter_mut().zip(lppd).for_each(|(row, &lppd)| row.lppd = Some(lppd));
        Ok(self)
    }

    /// Each row's elpd, for one of its [copies](Score::copies).
    pub fn pointwise(&self) -> Vec<f64> {
        self.rows.iter().map(|row| row.elpd).collect()
    }

    /// The elpd of all the rows.
    pub fn total(&self) -> f64 {
        self.rows.iter().map(|row| row.copies * row.elpd).sum()
    }

    /// The standard error of the total over data sets, `√n · sd`. One row has none. Where
    /// forecasts overlap, it allows for their covariance.
    pub fn se(&self) -> Option<f64> {
        self.standard_error(&self.pointwise())
    }

    /// The standard error of the total of a value for each row. Whole copies are observations of
    /// their own, and any other weights are taken for those of a survey.
    pub(crate) fn standard_error(&self, values: &[f64]) -> Option<f64> {
        if self.rows.iter().all(|row| row.copies == 1.0) {
            return self.criterion.standard_error(values);
        }
        let pairs = || self.rows.iter().map(|row| row.copies).zip(values);
        let total: f64 = pairs().map(|(copies, _)| copies).sum();
        let mean = pairs().map(|(copies, value)| copies * value).sum::<f64>() / total;
        let (power, count) = match pairs().all(|(copies, _)| copies.fract() == 0.0) {
            true => (1, total),
            false => (2, pairs().filter(|(copies, _)| *copies > 0.0).count() as f64),
        };
        let squares = pairs().map(|(copies, value)| copies.powi(power) * (value - mean).powi(2));
        (count > 1.0).then(|| (squares.sum::<f64>() * count / (count - 1.0)).sqrt())
    }

    /// lppd − elpd, known as p_loo or p_waic: the effective number of parameters.
    pub fn effective_parameters(&self) -> Option<f64> {
        self.rows.iter().map(|row| Some(row.copies * (row.lppd? - row.elpd))).sum()
    }

    /// The Monte Carlo error of the total, if every row has one that can be trusted.
    pub fn monte_carlo_error(&self) -> Option<f64> {
        let variance = |row: &Score| {
            row.error.filter(|_| row.reliable).map(|error| (row.copies * error).powi(2))
        };
        self.rows.iter().map(variance).sum::<Option<f64>>().map(f64::sqrt)
    }

    /// The greatest Pareto k that this many draws can bear.
    pub fn k_threshold(&self) -> f64 {
        ParetoK::threshold(self.draws)
    }

    /// How many rows had a k up to the threshold, up to 1, and above 1 or unknown, before any
    /// repair.
    pub fn k_counts(&self) -> [usize; 3] {
        let (mut counts, threshold) = ([0; 3], self.k_threshold());
        for k in self.rows.iter().filter_map(|row| row.k).map(ParetoK::severity) {
            counts[usize::from(k > threshold) + usize::from(k > 1.0)] += 1;
        }
        counts
    }

    /// The rows whose scores cannot be trusted.
    pub fn unreliable(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&row| !self.rows[row].reliable).collect()
    }

    /// The rows of PSIS-LOO that were [repaired](crate::Repair). Each one's `method` says how.
    pub fn repaired(&self) -> Vec<usize> {
        let is_repaired = |&row: &usize| self.rows[row].method != Method::Smoothed;
        (0..self.rows.len())
            .filter(|_| self.criterion == Criterion::Loo)
            .filter(is_repaired)
            .collect()
    }

    /// Whether every row can be trusted, and there is no warning.
    pub fn is_reliable(&self) -> bool {
        self.warnings.is_empty() && self.rows.iter().all(|row| row.reliable)
    }

    /// What high k in PSIS-LOO says of the model, if any row had one and
    /// [`parameters`](Elpd::parameters) is set. A repair mends the estimate and not the model, so
    /// the reading stands after it. There is none if such rows were [integrated](Method::Integrated),
    /// since small groups give a high k and a high p_loo however well the model suits them.
    pub fn reading(&self) -> Option<Reading> {
        let is_high = |row: &Score| row.k.and_then(ParetoK::value).is_some_and(|k| k > 0.7);
        let has_small_groups =
            self.rows.iter().any(|row| row.method == Method::Integrated && is_high(row));
        if self.criterion != Criterion::Loo || has_small_groups || !self.rows.iter().any(is_high) {
            return None;
        }
        Some(Reading::of(self.effective_parameters()?, self.parameters?, self.rows.len()))
    }

    /// The share of held-out values that lay in their central predictive interval of this mass.
    /// There is none without a [`pit`](Elpd::pit), or for a mass outside [0, 1].
    pub fn coverage(&self, mass: f64) -> Option<f64> {
        let inside = self.pit.iter().filter(|&&pit| (pit - 0.5).abs() <= 0.5 * mass).count();
        let exists = !self.pit.is_empty() && (0.0..=1.0).contains(&mass);
        exists.then(|| inside as f64 / self.pit.len() as f64)
    }
}

impl Criterion {
    /// The standard error of a sum of scores, or of differences between scores.
    ///
    /// Forecasts that share a step covary, and positive covariances are added in.
    fn standard_error(self, values: &[f64]) -> Option<f64> {
        let count = values.len();
        let shared = match self {
            Self::LeaveFutureOut { ahead, .. } => ahead.max(1) - 1,
            _ => 0,
        };
        if count < 2 * shared + 2 {
            return None;
        }
        let mean = values.iter().sum::<f64>() / count as f64;
        let products = |lag: usize| -> f64 {
            values.iter().zip(&values[lag..]).map(|(a, b)| (a - mean) * (b - mean)).sum()
        };
        let covariances = (1..=shared).map(products).sum::<f64>().max(0.0);
        // Taking out the mean costs one degree of freedom for each lag, on either side.
        let freedom = (count - 2 * shared - 1) as f64;
        Some(((products(0) + 2.0 * covariances) * count as f64 / freedom).sqrt())
    }
}
