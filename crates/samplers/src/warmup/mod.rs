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

use flujo_core::{RunWarning, SampleError, WarningKind};
use serde::{Deserialize, Serialize};

use crate::algebra::index_of_greatest;
use crate::driver::Leg;
use crate::metric::{MetricKind, Sample, estimate};
use crate::runaway::{check_continuous, check_whole_numbers};
use crate::space::Space;
use crate::start::Search;
pub(crate) use agreement::{Moments, disagreements};
pub(crate) use alone::NutsStepper;
pub(crate) use learner::Learner;
use region::Region;
use rescue::Rescue;
use schedule::{Schedule, Window};
pub(crate) use step_size::USUAL_ACCEPTANCE;

/// Chains agree when their [`disagreements`] are below this, an R-hat of about 1.2.
pub(crate) const AGREEMENT: f64 = 0.5;
/// A disagreement above this, an R-hat of about 1.7, earns a warning.
const DISCORD: f64 = 2.0;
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

/// How far the warm-ups of a run have come, and how they went.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// The one that is under way.
    course: Option<Course>,
    /// That of the latest.
    pub warning: Option<RunWarning>,
    /// How many times, in all of them, a chain was taken out of a negligible mode.
    pub rescues: usize,
    /// Where each chain was at the end of the latest.
    regions: Vec<Region>,
}

/// What the chains have found together in one warm-up.
#[derive(Serialize, Deserialize)]
struct Course {
    schedule: Schedule,
    /// Whether the present window is the last.
    is_closing: bool,
    /// The chains that share a region.
    groups: Vec<Vec<usize>>,
    is_discordant: bool,
    rescue: Rescue,
    changes_left: usize,
}

/// The number of draws that each chain remembers: 1024 in all, or down to 128 if they are long.
fn history_capacity(dimension: usize, chains: usize) -> usize {
    (((1 << 23) / dimension.max(1)).clamp(128, 1024) / chains).max(16)
}

/// The vectors that warm-up takes for each chain: positions and gradients in its history, and in
/// two copies while a metric is fitted.
pub(crate) fn history_vectors(dimension: usize, chains: usize) -> usize {
    6 * history_capacity(dimension, chains)
}

impl Warmup {
    /// Begins a warm-up, or pools what the chains learned in a window. Then gives them the next
    /// window, or freezes them.
    pub(crate) fn meet(
        &self,
        outcome: &mut Outcome,
        learners: &mut [Learner<'_>],
        search: &Search<'_>,
    ) -> Result<Option<Leg>, SampleError> {
        let space = search.space;
        let mut course = match outcome.course.take() {
            None => self.begin(learners, space),
            Some(course) if course.is_closing => {
                return course.close(outcome, learners, space).map(|()| None);
            }
            Some(mut course) => {
                self.pool(&mut course, learners, search)?;
                course
            }
        };
        let (learning, mut foreseen) = (course.schedule.learning(), course.schedule.foreseen());
        let mut window = learning.unwrap_or_else(|| course.schedule.closing());
        // With no metric to learn, the chains have nothing to tell each other.
        if space.continuous.is_empty() {
            foreseen = if space.integers.is_empty() { 0 } else { self.length.unwrap_or(SWEEPS) };
            window = Window::plain(foreseen, self.max_depth);
        }
        course.is_closing = learning.is_none() || space.continuous.is_empty();
        learners.iter_mut().for_each(|learner| learner.notes.window = window);
        outcome.course = Some(course);
        Ok(Some(Leg { length: window.length, foreseen }))
    }

    fn begin(&self, learners: &mut [Learner<'_>], space: &Space<'_>) -> Course {
        let (dimension, count) = (space.continuous.len(), learners.len());
        for learner in learners {
            learner.chain.state.sweep.thaw();
            learner.begin(self.target_accept, count);
        }
        Course {
            schedule: Schedule::new(self.length, count, dimension, self.max_depth),
            is_closing: false,
            groups: Vec::new(),
            is_discordant: false,
            rescue: Rescue::default(),
            changes_left: if self.centring { MOST_CHANGES } else { 0 },
        }
    }

    /// Tunes the coordinates, metrics and step sizes, and rescues chains that are stuck.
    fn pool(
        &self,
        course: &mut Course,
        learners: &mut [Learner<'_>],
        search: &Search<'_>,
    ) -> Result<(), SampleError> {
        let Course { schedule, groups, is_discordant, rescue, changes_left, .. } = course;
        let (window, mut halves) = (learners[0].notes.window, halves(learners, search.space)?);
        let has_changed = window.arrived && *changes_left > 0 && centring::improve(learners);
        if has_changed {
            *changes_left -= 1;
            halves = learners.iter().map(|learner| learner.notes.history.halves()).collect();
        }
        *groups = agreement::groups(&halves);
        let ratios = disagreements(halves.as_flattened());
        *is_discordant = is_discord(&ratios);
        for group in groups.iter() {
            pool_metric(learners, group, self.metric, window.arrived);
            pool_step_size(learners, group);
        }
        let climbed = learners.iter().any(Learner::has_climbed);
        let suits = learners.iter().all(|it| it.chain.state.metric.is_normal_throughout);
        schedule.advance(window, climbed, ratios.iter().all(|&ratio| ratio < AGREEMENT), suits);
        if has_changed {
            schedule.rejuvenate();
        }
        if schedule.is_at_rest() {
            rescue.attempt(learners, groups, schedule, search)?;
        }
        Ok(())
    }

    /// Whether an automatic warm-up left a chain in a region that is negligible beside one where
    /// a chain is now. Only a chain that has risen far is run on, to measure its region.
    pub(crate) fn was_premature(
        &self,
        outcome: &Outcome,
        learners: &mut [Learner<'_>],
        space: &Space<'_>,
    ) -> bool {
        let exposes = |learner: &mut Learner<'_>| {
            let log_density = learner.chain.state.point.log_density;
            if !outcome.regions.iter().any(|old| old.is_far_below(log_density)) {
                return false;
            }
            // The old step size may not suit the new place.
            learner.begin(self.target_accept, 1);
            learner.notes.window = Window::plain(SURVEY, self.max_depth);
            (0..SURVEY).for_each(|step| learner.study(step));
            let now = learner.region(space);
            learner.begin(None, 1);
            outcome.regions.iter().any(|old| old.is_negligible_beside(&now))
        };
        self.length.is_none() && learners.iter_mut().any(exposes)
    }
}

impl Course {
    fn close(
        self,
        outcome: &mut Outcome,
        learners: &mut [Learner<'_>],
        space: &Space<'_>,
    ) -> Result<(), SampleError> {
        if !space.continuous.is_empty() {
            let last = disagreements(halves(learners, space)?.as_flattened());
            self.groups.iter().for_each(|group| pool_step_size(learners, group));
            // The closing window is too short to be believed alone, but it can clear an old doubt.
            let unsettled = self.schedule.had_time() && self.is_discordant && is_discord(&last);
            let warning = unsettled.then(|| unsettled_warning(space, &last));
            outcome.warning = warning.or(self.rescue.warning);
            outcome.rescues += self.rescue.moves;
            outcome.regions = learners.iter().map(|learner| learner.region(space)).collect();
        }
        learners.iter_mut().try_for_each(|learner| {
            learner.begin(None, 1);
            learner.chain.state.sweep.freeze();
            check_whole_numbers(space, learner.chain.density.held())
        })
    }
}

fn is_discord(ratios: &[f64]) -> bool {
    ratios.iter().any(|&ratio| ratio > DISCORD)
}

/// The moments of each chain's two halves at the end of a window, unless one has run away.
fn halves(
    learners: &mut [Learner<'_>],
    space: &Space<'_>,
) -> Result<Vec<[Moments; 2]>, SampleError> {
    for learner in learners.iter() {
        check_continuous(space, learner.chain.state.point.position.iter().copied())?;
    }
    Ok(learners.iter_mut().filter_map(|learner| learner.notes.halves.take()).collect())
}

/// Gives a group one metric, from the draws of all its chains.
fn pool_metric(learners: &mut [Learner<'_>], group: &[usize], kind: MetricKind, arrived: bool) {
    let mut sample = Sample::default();
    group.iter().for_each(|&member| learners[member].notes.history.add_to(&mut sample));
    let steps =
        group.iter().map(|&member| learners[member].notes.steps).sum::<f64>() / group.len() as f64;
    let mut metric = estimate(sample, &learners[group[0]].chain.state.metric, steps as usize, kind);
    metric.rotates = metric.is_near_normal && arrived;
    group.iter().for_each(|&member| learners[member].chain.state.metric = metric.clone());
}

/// Gives a group the geometric mean of its step sizes, but no chain more than twice its own: a
/// chain in a narrow place needs its small steps to get out.
fn pool_step_size(learners: &mut [Learner<'_>], group: &[usize]) {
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
