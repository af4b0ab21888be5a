//! Replicates of an outcome for a figure, in bounded time and memory however long the data are.

use flujo_core::{Data, Purpose, Seed, Trace};
use flujo_diagnostics::Predictive;
use flujo_model::{Model, Observations, Simulation};
use ndarray::Array2;

use super::page::grouped;
use crate::Fit;
use crate::columns::{length, pick};
use crate::error::{Result, WorkflowError, refuse};
use crate::outcome::{compared, simulate};
use crate::recording::{INTERVALS, as_recorded, range_at};
use crate::words::{by_count, names};

/// The figures of a fit use at most this many of an outcome's values,
const MOST_VALUES: usize = 20_000;

/// and replicates of about this many numbers in all.
const MOST_NUMBERS: usize = 2_000_000;

pub(crate) const FEWEST_DRAWS: usize = 100;
const MOST_DRAWS: usize = 1000;

/// The most numbers that are simulated, where some rows cannot be drawn without the others.
const MOST_SIMULATED: usize = 50_000_000;

/// All the values of an outcome, or a random sample of them.
#[derive(Clone, Debug)]
pub(crate) struct Sample {
    /// The chosen values, and their places among what `data` gives.
    pub outcome: Observations,
    /// The columns of the chosen rows, if they can be drawn alone. Otherwise it is empty.
    pub data: Data,
    /// How many values there were to choose from.
    total: usize,
    seed: Seed,
}

impl Sample {
    /// At most `most` values. `state` is any one draw of the parameters.
    pub(crate) fn new(
        model: &Model,
        whole: &Observations,
        most: usize,
        seed: Seed,
        state: impl FnOnce() -> Result<Trace>,
    ) -> Result<Self> {
        let (name, mut kept) = (&whole.name, compared(whole)?);
        let (total, mut outcome, mut data) = (kept.len(), whole.clone(), Data::new());
        if total == 0 {
            return refuse(format!("`{name}` has no observed values"), "give it at least one");
        }
        if total > most {
            let stream = &mut seed.stream(Purpose::Statistic, 0);
            let chosen = rand::seq::index::sample(stream, total, most);
            kept = chosen.iter().map(|at| kept[at]).collect();
            kept.sort_unstable();
            data = alone(model, whole, &kept, &state()?).unwrap_or_default();
        }
        outcome.values = kept.iter().map(|&value| whole.values[value]).collect();
        outcome.elements = kept.iter().map(|&value| whole.elements[value]).collect();
        let range = |(place, &value)| Some((place, range_at(whole, value)?));
        outcome.ranges = kept.iter().enumerate().filter_map(range).collect();
        if !data.is_empty() {
            (outcome.elements, outcome.length) = ((0..most).collect(), most);
        } else if whole.values.len() * FEWEST_DRAWS > MOST_SIMULATED {
            let problem = format!(
                "`{name}` has {} values, too many to replicate here, and they cannot be drawn a \
                 few at a time",
                grouped(whole.values.len())
            );
            return refuse(problem, "check a statistic of it with `simulation().statistic`");
        }
        Ok(Self { outcome, data, total, seed })
    }

    /// Says that it is a sample, or that values stand for intervals, if so.
    pub(crate) fn notes(&self) -> impl Iterator<Item = String> {
        let (name, count) = (&self.outcome.name, self.outcome.values.len());
        let (shown, total) = (grouped(count), grouped(self.total));
        let sample = (count < self.total)
            .then(|| format!("This uses a random {shown} of the {total} values of {name}."));
        sample.into_iter().chain(self.outcome.has_intervals.then(|| INTERVALS.to_owned()))
    }

    fn draws(&self) -> usize {
        let simulated = self.outcome.values.len().max(self.outcome.length);
        (MOST_NUMBERS / simulated).clamp(FEWEST_DRAWS, MOST_DRAWS)
    }

    /// Runs a simulation for these rows, with some constants replaced.
    pub(crate) fn replicate(
        self,
        simulation: Simulation<'_>,
        constants: &Data,
    ) -> Result<Replicates> {
        let data = constants.iter().fold(self.data.clone(), |all, (name, one)| all.with(name, one));
        let draws = simulate(&simulation.data(data), &self.outcome, &self.outcome.elements)?;
        let places = Vec::from_iter(0..self.outcome.values.len());
        let (draws, overflow) = as_recorded(draws, &self.outcome, &places, self.seed)?;
        Ok(Replicates { sample: self, draws, overflow })
    }
}

/// The model's columns at some rows of a vector outcome, if those rows have the same likelihood
/// without the others. They have not where a recurrence or a lag links them.
fn alone(model: &Model, outcome: &Observations, rows: &[usize], state: &Trace) -> Option<Data> {
    if outcome.is_joint || outcome.is_own_predictor || outcome.elements != outcome.steps {
        return None;
    }
    let steps: Vec<_> = rows.iter().map(|&row| outcome.steps[row]).collect();
    let mut data = Data::new();
    for name in model.column_names() {
        let column = model.column(name).ok()?;
        if length(&column) == Some(outcome.length) {
            data.insert(name, pick(&column, &steps));
        }
    }
    let prefix = format!("{}[", outcome.name);
    let scores = |data: &Data, rows: &[usize]| {
        let likelihood = model.log_likelihood(state, data).ok()?;
        let first = likelihood.names().position(|name| name.starts_with(&prefix))?;
        let rows: Vec<_> = rows.iter().map(|row| first + row).collect();
        (*rows.last()? < likelihood.rows()).then(|| likelihood.at(&rows).ok())?
    };
    let among = scores(&Data::new(), rows)?;
    let apart = scores(&data, &Vec::from_iter(0..rows.len()))?;
    let agree = |(a, b): (&f64, &f64)| a == b || (a - b).abs() <= 1e-9 * (1.0 + a.abs());
    among.iter().zip(&apart).all(agree).then_some(data)
}

/// Refuses a model whose prior has no draws, more plainly than a simulation would.
pub(super) fn require_proper(model: &Model) -> Result<()> {
    let improper = model.priors().into_iter().filter(|prior| !prior.is_proper);
    let improper: Vec<_> = improper.map(|prior| prior.name).collect();
    if improper.is_empty() {
        return Ok(());
    }
    let have = by_count(improper.len(), "has an improper prior", "have improper priors");
    let problem = format!("{} {have}, from which nothing can be drawn", names(&improper));
    refuse(problem, "a wide proper one would serve")
}

/// One draw of the parameters from the prior.
pub(crate) fn prior_state(model: &Model, seed: Seed) -> Result<Trace> {
    require_proper(model)?;
    Ok(model.simulation().without_outcomes().draws(1).seed(seed.0).run()?)
}

/// A sample with replicates of it.
pub(crate) struct Replicates {
    pub sample: Sample,
    /// Draw × value.
    pub draws: Array2<f64>,
    /// What was done about those that overflowed.
    pub overflow: Option<String>,
}

impl Replicates {
    pub(crate) fn prior(model: &Model, outcome: &Observations, seed: Seed) -> Result<Self> {
        require_proper(model)?;
        let sample = Sample::new(model, outcome, MOST_VALUES, seed, || prior_state(model, seed))?;
        let simulation = model.simulation().seed(seed.0).draws(sample.draws());
        sample.replicate(simulation, &Data::new())
    }

    pub(crate) fn posterior(fit: &Fit, outcome: &Observations) -> Result<Self> {
        fit.require_posterior()?;
        let state = || Ok(fit.loaded().thin(usize::MAX));
        let sample = Sample::new(fit.model(), outcome, MOST_VALUES, fit.seed(), state)?;
        let trace = fit.thinned_to(sample.draws());
        let simulation = fit.model().simulation().posterior(&trace).seed(fit.seed().0);
        sample.replicate(simulation, &Data::new())
    }

    pub(crate) fn name(&self) -> &str {
        &self.sample.outcome.name
    }

    pub(crate) fn predictive(&self) -> Result<Predictive<'_>> {
        let undefined = |reason| WorkflowError::Check { outcome: self.name().into(), reason };
        Predictive::new(&self.sample.outcome.values, &self.draws).map_err(undefined)
    }
}

impl Fit {
    /// From `count` to twice as many draws, evenly spread, or all if there are fewer.
    pub(super) fn thinned_to(&self, count: usize) -> Trace {
        self.loaded().thin(self.draw_count() / count)
    }
}
