//! Simulation-based calibration.
//!
//! If parameters are drawn from the prior and data from them, the truth is one more draw from the
//! posterior, so its rank among a sampler's draws is uniform. Talts, Betancourt, Simpson, Vehtari and
//! Gelman (2018), "Validating Bayesian inference algorithms with simulation-based calibration".

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use flujo_core::{Data, Group, Purpose, SampleError, Sampler, Seed, Stream, run_jobs, spread_jobs};
use flujo_diagnostics::support::effective_size;
use flujo_diagnostics::{Uniformity, ess_bulk};
use flujo_model::Model;
use ndarray::ArrayView2;
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Calibration, Ranks, Trial};
use crate::agreement::{agree, agree_on_model, digest};
use crate::error::{Result, refuse};

const SIMULATIONS: std::ops::RangeInclusive<usize> = 10..=1_000_000;
/// If this many first simulations all fail, the rest are not tried.
const FIRST: usize = 8;

/// A request for simulation-based calibration, from
/// [`FitModel::calibration`](crate::FitModel::calibration).
///
/// Each simulation draws parameters from the priors and outcomes from them, and fits those. They run
/// in parallel, and threads do not change the result.
///
/// ```
/// # use flujo_distributions::{Gamma, Poisson};
/// # use flujo_samplers::Nuts;
/// # use flujo_workflow::FitModel;
/// let model = flujo_model::Model::build(|m| {
///     m.observe("count", Poisson::new(m.param("rate", Gamma::new(3.0, 1.0))), [0; 5]);
/// })?;
/// let calibration = model.calibration().simulations(50).seed(1).run(Nuts::default())?;
/// assert!(calibration.passes(), "{calibration}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Calibrate<'m> {
    source: &'m Model,
    fitted: &'m Model,
    simulations: usize,
    level: f64,
    seed: Option<Seed>,
    group: Option<&'m dyn Group>,
}

impl fmt::Debug for Calibrate<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Calibrate");
        fields.field("simulations", &self.simulations).field("level", &self.level);
        fields.field("seed", &self.seed).finish_non_exhaustive()
    }
}

impl<'m> Calibrate<'m> {
    pub(crate) fn new(model: &'m Model) -> Self {
        Self {
            source: model,
            fitted: model,
            simulations: 500,
            level: 0.001,
            seed: None,
            group: None,
        }
    }

    /// The number of data sets, from 10 to a million. The default is 500.
    pub fn simulations(self, simulations: usize) -> Self {
        Self { simulations, ..self }
    }

    /// The chance of a false alarm over all the quantities together. The default is 0.001.
    pub fn level(self, level: f64) -> Self {
        Self { level, ..self }
    }

    /// The seed of the data and of every fit, which takes the place of the sampler's own.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(Seed(seed)), ..self }
    }

    /// Fits this model to the simulated outcomes, to test that it is the same one written another
    /// way. Outcomes and quantities are matched by name.
    pub fn fitted_model(self, fitted: &'m Model) -> Self {
        Self { fitted, ..self }
    }

    /// Spreads the simulations over the ranks of a group. Every rank makes the same request, and
    /// gets what one process would. Without a seed, all take that of rank 0.
    pub fn group(self, group: &'m dyn Group) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Runs the simulations. One that fails is recorded, and the rest go on.
    ///
    /// # Errors
    ///
    /// If a setting is out of range, the first eight simulations all fail, the two models have no
    /// quantity in common, or the ranks of a group differ in their requests.
    pub fn run(&self, sampler: impl Sampler) -> Result<Calibration> {
        self.run_with(&sampler)
    }

    fn run_with(&self, sampler: &dyn Sampler) -> Result<Calibration> {
        let mut seed = self.seed.unwrap_or_else(Seed::random);
        if let Some(group) = self.group {
            seed = self.agree(group, sampler, seed)?;
        }
        self.check()?;
        let mut outcomes = self.simulate_each(sampler, seed, 0..FIRST);
        if outcomes.iter().all(Result::is_err) {
            // Only the words of an error pass between ranks, so the first is made again for its type.
            self.simulate(sampler, seed, 0)?;
        }
        outcomes.extend(self.simulate_each(sampler, seed, FIRST..self.simulations));

        let (mut failures, mut unreliable) = (Vec::new(), Vec::new());
        let (mut places, mut columns) = (HashMap::new(), Vec::<(String, Vec<f64>, bool)>::new());
        for (index, outcome) in outcomes.into_iter().enumerate() {
            let Ok((ranks, is_reliable)) = outcome.map_err(|error| failures.push((index, error)))
            else {
                continue;
            };
            unreliable.extend((!is_reliable).then_some(index));
            for Rank { name, share, varies } in ranks {
                let place = *places.entry(name).or_insert_with_key(|name| {
                    columns.push((name.clone(), Vec::new(), false));
                    columns.len() - 1
                });
                columns[place].1.push(share);
                columns[place].2 |= varies;
            }
        }
        let quantities = columns.into_par_iter().filter_map(|(name, shares, varies)| {
            Some(Ranks {
                uniformity: Uniformity::of(&shares).ok().filter(|_| varies)?,
                name,
                shares,
            })
        });
        let quantities: Vec<_> = quantities.collect();
        if quantities.is_empty() {
            let problem = "no quantity varies and has the same name and shape in both models";
            return refuse(problem, "add one with `m.derived`");
        }
        let Self { simulations, level, .. } = *self;
        Ok(Calibration { quantities, simulations, failures, unreliable, level, seed })
    }

    /// Checks that all the ranks ask the same, and returns the seed of the first.
    fn agree(
        &self,
        group: &dyn Group,
        sampler: &dyn Sampler,
        own: Seed,
    ) -> Result<Seed, SampleError> {
        agree(group, "the simulations, the level or the seed", &format!("{self:?}"))?;
        [self.source, self.fitted].into_iter().try_for_each(|it| agree_on_model(group, it))?;
        let seed = Seed(spread_jobs(group, 0..1, |_| own.0)[0]);
        // A sampler's settings are its own affair, so they are compared by what they give.
        let trial = Trial::run([self.source, self.fitted], Data::new(), sampler, (seed, 0));
        let draws = trial.map_or_else(|error| error.to_string(), |it| digest(it.fit.trace()));
        let what = "the sampler's settings, or in the processor's vector width (`FLUJO_SIMD`)";
        agree(group, what, &draws).map(|()| seed)
    }

    fn simulate_each(
        &self,
        sampler: &dyn Sampler,
        seed: Seed,
        indices: Range<usize>,
    ) -> Vec<Result<(Vec<Rank>, bool), String>> {
        let simulate = |index: usize| {
            self.simulate(sampler, seed, index as u64).map_err(|error| error.to_string())
        };
        match self.group {
            Some(group) => spread_jobs(group, indices, simulate),
            None => run_jobs(indices, simulate),
        }
    }

    fn check(&self) -> Result<(), SampleError> {
        let (setting, value, expected) = if !SIMULATIONS.contains(&self.simulations) {
            let range = format!("from {} to {}", SIMULATIONS.start(), SIMULATIONS.end());
            ("simulations", self.simulations.to_string(), range)
        } else if !(self.level > 0.0 && self.level < 1.0) {
            ("level", self.level.to_string(), "above 0 and below 1".to_owned())
        } else {
            return Ok(());
        };
        Err(SampleError::Setting { setting, value, expected })
    }

    /// The ranks in one simulation, and whether its fit was reliable.
    fn simulate(&self, sampler: &dyn Sampler, seed: Seed, index: u64) -> Result<(Vec<Rank>, bool)> {
        let trial = Trial::run([self.source, self.fitted], Data::new(), sampler, (seed, index))?;
        let (trace, summary) = (trial.fit.trace(), trial.fit.summary());
        let stream = &mut seed.stream(Purpose::Statistic, index);
        let worth = |ess| effective_size(trace.run.origin).or(ess).unwrap_or(f64::INFINITY);
        let ranks = trial.pairs(&summary).into_iter().map(|(element, truth)| {
            Rank::new(
                &element.row.name,
                truth,
                element.draws,
                worth(element.row.least_ess()),
                stream,
            )
        });
        let mut ranks: Vec<_> = ranks.collect();

        // Parameters alone have uniform ranks under a sampler that ignores the data; this has not.
        // Modrák et al. (2023), "Simulation-based calibration checking for Bayesian computation".
        let model = match std::ptr::eq(self.source, self.fitted) {
            true => trial.fit.model().clone(),
            false => self.source.with_outcomes(&trial.truth)?,
        };
        if let [Ok(truth), Ok(draws)] =
            [&trial.truth, trace].map(|at| model.total_log_likelihood(at))
        {
            let (name, ess) = (Calibration::LOG_LIKELIHOOD, worth(ess_bulk(&draws).ok()));
            ranks.push(Rank::new(name, truth[[0, 0]], draws.view(), ess, stream));
        }
        Ok((ranks, trial.fit.is_reliable()))
    }
}

/// One of the [`Ranks::shares`].
#[derive(Serialize, Deserialize)]
struct Rank {
    name: String,
    share: f64,
    /// Whether any draw differs from the truth by more than rounding.
    varies: bool,
}

impl Rank {
    fn new(
        name: &str,
        truth: f64,
        draws: ArrayView2<'_, f64>,
        ess: f64,
        stream: &mut Stream,
    ) -> Self {
        let step = (draws.len() as f64 / ess).ceil().clamp(1.0, draws.len().max(1) as f64) as usize;
        let (mut below, mut tied, mut count) = (0.0, 0.0, 0.0);
        for &draw in draws.iter().skip(step / 2).step_by(step) {
            let is_tied = draw == truth || (draw - truth).abs() < 1e-14 * truth.abs();
            tied += f64::from(is_tied);
            below += f64::from(!is_tied && draw < truth);
            count += 1.0;
        }
        let share = (below + stream.random::<f64>() * (tied + 1.0)) / (count + 1.0);
        Self { name: name.to_owned(), share, varies: tied < count }
    }
}
