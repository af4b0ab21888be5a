//! Warm-up: windows of draws, between which the chains pool what they have learned.

mod agreement;
mod alone;
mod centring;
mod history;
mod learner;
mod region;
mod rescue;
mod schedule;
mod step_size;

use flujo_core::{Progress, RunWarning, SampleError, Stream, WarningKind};
use rayon::prelude::*;

use crate::chain::{Chain, Sink};
use crate::density::{Density, Point};
use crate::metric::{MetricKind, Sample, estimate};
use crate::space::Space;
use crate::start::Search;
use crate::tree::Transition;
use crate::vector::index_of_greatest;
pub(crate) use agreement::{Moments, disagreements};
pub(crate) use alone::NutsStepper;
use learner::Learner;
use region::Region;
use rescue::Rescue;
use schedule::{Schedule, Window};
pub(crate) use step_size::USUAL_ACCEPTANCE;

/// Chains agree when their [`disagreements`] are below this, an R-hat of about 1.2.
pub(crate) const AGREEMENT: f64 = 0.5;
/// A disagreement above this, an R-hat of about 1.7, earns a warning.
const DISCORD: f64 = 2.0;
/// A coordinate beyond this has run away.
const FARTHEST: f64 = 1e100;
/// So has a whole number beyond this, on a side where it has no bound.
const FARTHEST_INTEGER: f64 = 1e14;
/// The length of an automatic warm-up that has only whole numbers to tune.
pub(crate) const SWEEPS: usize = 400;
/// The coordinates change at most this many times.
const MOST_CHANGES: usize = 5;
/// The iterations that measure a region which a chain has found since warm-up.
const SURVEY: usize = 40;

/// The settings of a warm-up.
#[derive(Clone, Debug)]
pub(crate) struct Warmup {
    /// The number of iterations, unless warm-up decides.
    pub length: Option<usize>,
    /// The mean acceptance, unless warm-up may aim above the usual one.
    pub target_accept: Option<f64>,
    pub max_depth: usize,
    pub metric: MetricKind,
    /// Whether the target may change its coordinates.
    pub centring: bool,
}

/// How a warm-up went.
#[derive(Default)]
pub(crate) struct Outcome {
    pub iterations: usize,
    pub warning: Option<RunWarning>,
    /// How many times a chain was taken out of a negligible mode.
    pub rescues: usize,
    /// Where each chain was at the end.
    regions: Vec<Region>,
}

/// The number of draws that each chain remembers: 1024 in all, or down to 128 if they are long.
pub(crate) fn history_capacity(dimension: usize, chains: usize) -> usize {
    (((1 << 23) / dimension.max(1)).clamp(128, 1024) / chains).max(16)
}

impl Warmup {
    /// Tunes all the chains' steps, and then freezes them.
    pub fn run(
        &self,
        chains: &mut [Chain<'_>],
        search: &Search<'_>,
        progress: &dyn Progress,
    ) -> Result<Outcome, SampleError> {
        let space = search.space;
        chains.iter_mut().for_each(|chain| chain.state.sweep.thaw());
        let outcome = match space.continuous.is_empty() {
            true => self.run_sweeps(chains, space, progress),
            false => self.run_windows(chains, search, progress)?,
        };
        for chain in chains {
            chain.state.sweep.freeze();
            check_whole_numbers(space, chain.density.held())?;
        }
        Ok(outcome)
    }

    /// With no metric to learn, the chains have nothing to tell each other.
    fn run_sweeps(
        &self,
        chains: &mut [Chain<'_>],
        space: &Space<'_>,
        progress: &dyn Progress,
    ) -> Outcome {
        let iterations = if space.integers.is_empty() { 0 } else { self.length.unwrap_or(SWEEPS) };
        progress.expect(iterations as u64 * chains.len() as u64);
        chains.par_iter_mut().for_each(|chain| {
            for _ in 0..iterations {
                chain.step(self.max_depth, &mut Discard);
            }
        });
        Outcome { iterations, ..Outcome::default() }
    }

    /// Tunes the chains' metrics and step sizes, while their sweeps tune themselves.
    fn run_windows(
        &self,
        chains: &mut [Chain<'_>],
        search: &Search<'_>,
        progress: &dyn Progress,
    ) -> Result<Outcome, SampleError> {
        let space = search.space;
        let (dimension, count) = (space.continuous.len(), chains.len());
        let mut schedule = Schedule::new(self.length, count, dimension, self.max_depth);
        let learner = |chain| Learner::new(chain, self.target_accept, count);
        let mut learners: Vec<_> = chains.iter_mut().map(learner).collect();
        let mut announced = 0;
        let mut announce = |total: usize| {
            progress
                .expect((total - std::mem::replace(&mut announced, total)) as u64 * count as u64);
        };

        let (mut groups, mut ratios, mut rescue) = (Vec::new(), Vec::new(), Rescue::default());
        let mut changes_left = if self.centring { MOST_CHANGES } else { 0 };
        while let Some(window) = schedule.learning() {
            announce(schedule.total());
            let mut halves = run_window(&mut learners, window, space)?;
            let has_changed =
                window.arrived && changes_left > 0 && centring::improve(&mut learners);
            if has_changed {
                changes_left -= 1;
                halves = learners.iter().map(|learner| learner.history.halves()).collect();
            }
            groups = agreement::groups(&halves);
            ratios = disagreements(halves.as_flattened());
            for group in &groups {
                pool_metric(&mut learners, group, self.metric, window.arrived);
                pool_step_size(&mut learners, group);
            }
            let climbed = learners.iter().any(|learner| learner.climbed);
            schedule.advance(window, climbed, ratios.iter().all(|&ratio| ratio < AGREEMENT));
            if has_changed {
                schedule.rejuvenate();
            }
            if schedule.is_at_rest() {
                rescue.attempt(&mut learners, &groups, &mut schedule, search)?;
            }
        }

        announce(schedule.total());
        let halves = run_window(&mut learners, schedule.closing(), space)?;
        groups.iter().for_each(|group| pool_step_size(&mut learners, group));
        // The closing window is too short to be believed alone, but it can clear an old doubt.
        let last = disagreements(halves.as_flattened());
        let discord = |ratios: &[f64]| ratios.iter().any(|&ratio| ratio > DISCORD);
        let unsettled = schedule.had_time() && discord(&ratios) && discord(&last);
        let warning = unsettled.then(|| unsettled_warning(space, &last));
        Ok(Outcome {
            iterations: schedule.total(),
            warning: warning.or(rescue.warning),
            rescues: rescue.moves,
            regions: learners.iter().map(|learner| learner.region(space)).collect(),
        })
    }

    /// Whether an automatic warm-up left a chain in a region that is negligible beside one where
    /// a chain is now. Only a chain that has risen far is run on, to measure its region.
    pub fn was_premature(
        &self,
        outcome: &Outcome,
        chains: &mut [Chain<'_>],
        space: &Space<'_>,
        progress: &dyn Progress,
    ) -> bool {
        let exposes = |chain: &mut Chain<'_>| {
            if !outcome.regions.iter().any(|old| old.is_far_below(chain.state.point.log_density)) {
                return false;
            }
            progress.expect(SURVEY as u64);
            // The old step size may not suit the new place.
            let (length, max_depth) = (SURVEY, self.max_depth);
            let mut learner = Learner::new(chain, self.target_accept, 1);
            learner.run(Window { length, span: length, max_depth, arrived: false, evidence: 0.0 });
            learner.chain.ticker.flush();
            let now = learner.region(space);
            outcome.regions.iter().any(|old| old.is_negligible_beside(&now))
        };
        self.length.is_none() && chains.iter_mut().any(exposes)
    }
}

struct Discard;

impl Sink for Discard {
    fn push(&mut self, _: &Point, _: &Transition, _: &mut Density<'_>, _: &mut Stream) {}
}

/// Runs every chain through a window, and returns the moments of each one's two halves.
fn run_window(
    learners: &mut [Learner<'_, '_>],
    window: Window,
    space: &Space<'_>,
) -> Result<Vec<[Moments; 2]>, SampleError> {
    let run = |learner: &mut Learner| {
        learner.run(window);
        learner.history.halves()
    };
    let halves = learners.par_iter_mut().map(run).collect();
    for learner in learners {
        check_continuous(space, learner.chain.state.point.position.iter().copied())?;
    }
    Ok(halves)
}

/// Fails if one of the continuous coordinates has run away.
pub(crate) fn check_continuous(
    space: &Space<'_>,
    mut coordinates: impl Iterator<Item = f64>,
) -> Result<(), SampleError> {
    match coordinates.position(|x| x.is_nan() || x.abs() > FARTHEST) {
        Some(index) => Err(ran_off(&space.continuous_name(index), FARTHEST)),
        None => Ok(()),
    }
}

/// Fails if one of a whole position's whole numbers has run away.
pub(crate) fn check_whole_numbers(space: &Space<'_>, position: &[f64]) -> Result<(), SampleError> {
    for range in &space.integers {
        let value = position[range.coordinate];
        if value.abs() > FARTHEST_INTEGER && !range.has_bounds()[usize::from(value > 0.0)] {
            let name = space.layout.coordinate_name(range.coordinate);
            return Err(ran_off(&name, FARTHEST_INTEGER));
        }
    }
    Ok(())
}

fn ran_off(name: &str, limit: f64) -> SampleError {
    let reason = format!(
        "`{name}` ran off beyond {limit:e} in warm-up, so the posterior is probably improper; \
         give it a proper prior, or rescale it if it really is that large"
    );
    SampleError::Failed { reason }
}

/// Gives a group one metric, from the draws of all its chains.
fn pool_metric(learners: &mut [Learner<'_, '_>], group: &[usize], kind: MetricKind, arrived: bool) {
    let mut sample = Sample::default();
    group.iter().for_each(|&member| learners[member].history.add_to(&mut sample));
    let steps =
        group.iter().map(|&member| learners[member].steps).sum::<f64>() / group.len() as f64;
    let mut metric = estimate(sample, &learners[group[0]].chain.state.metric, steps as usize, kind);
    metric.rotates = metric.is_near_normal && arrived;
    group.iter().for_each(|&member| learners[member].chain.state.metric = metric.clone());
}

/// Gives a group the geometric mean of its step sizes, but no chain more than twice its own: a
/// chain in a narrow place needs its small steps to get out.
fn pool_step_size(learners: &mut [Learner<'_, '_>], group: &[usize]) {
    let logs = group.iter().map(|&member| learners[member].chain.state.step_size.ln());
    let mean = (logs.sum::<f64>() / group.len() as f64).exp();
    for &member in group {
        let step_size = &mut learners[member].chain.state.step_size;
        *step_size = mean.min(2.0 * *step_size);
    }
}

/// A warning that names the coordinate on which the chains disagree most.
fn unsettled_warning(space: &Space<'_>, disagreements: &[f64]) -> RunWarning {
    let name = space.continuous_name(index_of_greatest(&disagreements[..space.continuous.len()]));
    RunWarning::new(
        WarningKind::Unsettled,
        format!(
            "warm-up ended before `{name}` had settled, so the posterior may be improper or \
             have several modes"
        ),
        "check the priors, or give a start or a longer warm-up",
    )
    .about(name)
}
