//! One model over many data sets.

use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind};

use flujo_core::{SampleError, Sampler, Seed, run_jobs};
use flujo_model::Model;

use crate::Fit;
use crate::fit::fit_in_series;

/// Data sets are taken this many for each thread at a time.
const FOR_A_THREAD: usize = 8;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Fits a model to each of many data sets, in parallel.
///
/// The model is built anew from each data set, so no level, mean or boundary passes from one to
/// another. A result depends only on its data, the seed and its index.
///
/// ```
/// # use flujo_distributions::{Gamma, Poisson};
/// # use flujo_model::Model;
/// # use flujo_samplers::Nuts;
/// use flujo_workflow::ManyFits;
///
/// let shops = [vec![3, 5, 4], vec![-1], vec![10, 12]];
/// let build = |sales: Vec<i32>| {
///     Model::build(|m| {
///         m.observe("sales", Poisson::new(m.param("rate", Gamma::new(2.0, 0.5))), sales);
///     })
/// };
/// for (shop, fit) in ManyFits::new(Nuts::default(), 1).fit(shops, build) {
///     assert_eq!(fit.is_ok(), shop != 1);
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ManyFits<S> {
    sampler: S,
    seed: Seed,
    first: usize,
}

/// Why one of [many fits](ManyFits) gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManyError {
    /// The model could not be built from the data set.
    #[error(transparent)]
    Build(Cause),
    /// The sampler failed.
    #[error(transparent)]
    Sample(#[from] SampleError),
    /// The function that was given the fit failed.
    #[error(transparent)]
    Finish(Cause),
    /// Something panicked, with this message.
    #[error("panicked: {0}")]
    Panic(String),
}

impl<S: Sampler> ManyFits<S> {
    /// Each fit's seed follows from `seed` and its index, and takes the place of the sampler's own.
    pub fn new(sampler: S, seed: u64) -> Self {
        Self { sampler, seed: Seed(seed), first: 0 }
    }

    /// The index of the first data set, to resume a series or to do a part of it. The default is 0.
    pub fn starting_at(self, first: usize) -> Self {
        Self { first, ..self }
    }

    /// The fits with their indices, in order, and with their summaries already computed.
    ///
    /// The work is done as the results are read, on the pool of the thread that reads them, and
    /// never more than eight data sets for each thread ahead.
    pub fn fit<D: Send, E: Into<Cause>>(
        self,
        data_sets: impl IntoIterator<Item = D>,
        build: impl Fn(D) -> Result<Model, E> + Sync,
    ) -> impl Iterator<Item = (usize, Result<Fit, ManyError>)> {
        self.fit_and(data_sets, build, |fit| {
            fit.diagnosis();
            Ok::<_, Infallible>(fit)
        })
    }

    /// [`ManyFits::fit`], with each fit turned into what is wanted of it, also in parallel.
    pub fn fit_and<D: Send, T: Send, E: Into<Cause>, F: Into<Cause>>(
        self,
        data_sets: impl IntoIterator<Item = D>,
        build: impl Fn(D) -> Result<Model, E> + Sync,
        finish: impl Fn(Fit) -> Result<T, F> + Sync,
    ) -> impl Iterator<Item = (usize, Result<T, ManyError>)> {
        let mut pending = (self.first..=usize::MAX).zip(data_sets).fuse();
        let one = move |index: usize, data: D| {
            let model = build(data).map_err(|error| ManyError::Build(error.into()))?;
            let fit = fit_in_series(&model, &self.sampler, self.seed, index as u64)?;
            finish(fit).map_err(|error| ManyError::Finish(error.into()))
        };
        let next_results = move || {
            let batch = pending.by_ref().take(FOR_A_THREAD * rayon::current_num_threads());
            let results = run_jobs(batch, |(index, data)| (index, caught(|| one(index, data))));
            (!results.is_empty()).then_some(results)
        };
        std::iter::from_fn(next_results).flatten()
    }
}

fn caught<T>(job: impl FnOnce() -> Result<T, ManyError>) -> Result<T, ManyError> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(ManyError::Panic(text.unwrap_or("no message").to_owned()))
    })
}
