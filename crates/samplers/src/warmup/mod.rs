//! Warm-up: windows of draws, between which the chains pool what they have learned.

mod history;
mod step_size;

use flujo_core::{Layout, Progress, SampleError};
use rayon::prelude::*;

use crate::chain::Chain;
use crate::metric::{MetricKind, Sample, estimate};
use history::{History, Moments, disagreement, overlap};
use step_size::Tuner;

const SHORTEST_WINDOW: usize = 4;
/// Automatic warm-up learns the metric for at most this many iterations.
const LONGEST_LEARNING: usize = 800;
/// A coordinate beyond this has run away.
const FARTHEST: f64 = 1e100;

/// The settings of a warm-up.
#[derive(Clone, Debug)]
pub(crate) struct Warmup {
    /// The number of iterations, unless warm-up decides.
    pub length: Option<usize>,
    pub target_accept: f64,
    pub max_depth: usize,
    pub metric: MetricKind,
}

/// How a warm-up went.
pub(crate) struct Outcome {
    pub iterations: usize,
    pub warning: Option<String>,
}

/// A chain with what it has learned.
struct Learner<'c, 't> {
    chain: &'c mut Chain<'t>,
    history: History,
    tuner: Tuner,
    /// The greatest log density so far.
    record: f64,
    /// Whether the last window lay well above all those before.
    climbing: bool,
    steps: u64,
}

#[derive(Clone, Copy)]
struct Window {
    length: usize,
    span: usize,
    capacity: usize,
    max_depth: usize,
    search: bool,
    evidence: f64,
    symmetric: bool,
}

impl Learner<'_, '_> {
    fn run(&mut self, window: Window) {
        self.history.prepare(window.length, window.span, window.capacity);
        if window.search {
            step_size::search(self.chain);
        }
        self.tuner.doubt(window.evidence);
        let (record, mut total) = (self.record, 0.0);
        self.steps = 0;
        for _ in 0..window.length {
            let transition = self.chain.step(window.max_depth, &mut self.history);
            let acceptance = match window.symmetric {
                true => transition.symmetric_acceptance,
                false => transition.acceptance,
            };
            let state = &mut self.chain.state;
            state.step_size = self.tuner.update(state.step_size, acceptance);
            self.record = self.record.max(state.point.log_density);
            total += state.point.log_density;
            self.steps += u64::from(transition.steps);
        }
        let spread = (0.5 * self.chain.state.point.position.len() as f64).sqrt();
        self.climbing = total / window.length as f64 > record + spread + 1.0;
    }
}

impl Warmup {
    /// Rows of history that a chain keeps.
    pub fn capacity(dimension: usize, chains: usize) -> usize {
        (((1 << 23) / dimension).clamp(128, 1024) / chains).max(16)
    }

    /// Tunes the chains' metrics and step sizes.
    pub fn run(
        &self,
        chains: &mut [Chain<'_>],
        layout: &Layout,
        progress: &dyn Progress,
    ) -> Result<Outcome, SampleError> {
        let (dimension, count) = (layout.dimension(), chains.len());
        let learner = |chain| {
            let chain: &mut Chain = chain;
            let record = chain.state.point.log_density;
            let (history, tuner) = (History::new(dimension), Tuner::new(self.target_accept));
            Learner { chain, history, tuner, record, climbing: true, steps: 0 }
        };
        let mut learners: Vec<_> = chains.iter_mut().map(learner).collect();
        let capacity = Self::capacity(dimension, count);
        let patience = (4.0 / count as f64).sqrt().max(1.0);
        let (least_age, least_closing) = ((80.0 * patience) as usize, (30.0 * patience) as usize);
        let learning = self.length.map_or(LONGEST_LEARNING, |length| length - length.div_ceil(5));
        let mut announced = self.length.unwrap_or(least_age + least_closing);
        progress.expect((announced * count) as u64);
        let mut announce = |total: usize| {
            if total > announced {
                progress.expect(((total - announced) * count) as u64);
                announced = total;
            }
        };

        let (mut done, mut age) = (0, 0);
        let mut groups = Vec::new();
        let mut worst = (0, 0.0);
        while learning - done >= SHORTEST_WINDOW {
            let mut length = (age / 2).max(SHORTEST_WINDOW);
            if learning - done < 2 * length {
                length = learning - done;
            }
            let window = Window {
                length,
                span: (2 * (age + length) / 3).max(length).max(2 * SHORTEST_WINDOW),
                capacity,
                max_depth: self.max_depth.min(4 + done / 12),
                search: age < 2 * SHORTEST_WINDOW,
                evidence: age as f64 / 8.0,
                symmetric: age >= 2 * SHORTEST_WINDOW,
            };
            announce(done + length);
            learners.par_iter_mut().for_each(|learner| learner.run(window));
            check_range(&learners, layout)?;
            done += length;
            age = if learners.iter().any(|learner| learner.climbing) {
                age / 2
            } else {
                age + length
            };

            let halves: Vec<_> = learners.iter().map(|learner| learner.history.halves()).collect();
            groups = group(&halves);
            worst = disagreement(halves.as_flattened());
            for group in &groups {
                self.pool_metric(&mut learners, group, length);
                pool_step_size(&mut learners, group);
            }
            if self.length.is_none() && age >= least_age && worst.1 < 0.5 {
                break;
            }
        }

        let length = self.length.map_or(least_closing.max(done / 4), |length| length - done);
        announce(done + length);
        let window = Window {
            length,
            span: length.max(1),
            capacity: 1,
            max_depth: self.max_depth,
            search: age < 2 * SHORTEST_WINDOW,
            evidence: 3.0,
            symmetric: true,
        };
        learners.par_iter_mut().for_each(|learner| learner.run(window));
        check_range(&learners, layout)?;
        groups.iter().for_each(|group| pool_step_size(&mut learners, group));
        let warning = (done >= least_age && worst.1 > 2.0).then(|| {
            let name =
                if worst.0 < dimension { layout.coordinate_name(worst.0) } else { "lp".into() };
            format!(
                "warm-up ended before `{name}` had settled: the posterior may be improper or have \
                 several modes; give every parameter a proper prior, or lengthen the warm-up"
            )
        });
        Ok(Outcome { iterations: done + length, warning })
    }

    fn pool_metric(&self, learners: &mut [Learner<'_, '_>], group: &[usize], length: usize) {
        let mut sample = Sample::default();
        group.iter().for_each(|&member| learners[member].history.add_to(&mut sample));
        let steps: u64 = group.iter().map(|&member| learners[member].steps).sum();
        let directions = (2 * steps as usize / (length * group.len())).clamp(32, 128);
        let previous = learners[group[0]].chain.state.metric.scale();
        let metric = estimate(sample, previous, self.metric, directions);
        group.iter().for_each(|&member| learners[member].chain.state.metric = metric.clone());
    }
}

/// Sorts the chains into groups that are in the same region.
fn group(halves: &[[Moments; 2]]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (chain, own) in halves.iter().enumerate() {
        match groups.iter_mut().find(|group| overlap(&halves[group[0]], own)) {
            Some(group) => group.push(chain),
            None => groups.push(vec![chain]),
        }
    }
    groups
}

/// Gives a group the geometric mean of its step sizes, but no chain more than twice its own.
fn pool_step_size(learners: &mut [Learner<'_, '_>], group: &[usize]) {
    let logs = group.iter().map(|&member| learners[member].chain.state.step_size.ln());
    let mean = (logs.sum::<f64>() / group.len() as f64).exp();
    for &member in group {
        let step_size = &mut learners[member].chain.state.step_size;
        *step_size = mean.min(2.0 * *step_size);
    }
}

fn check_range(learners: &[Learner<'_, '_>], layout: &Layout) -> Result<(), SampleError> {
    let runaway = |learner: &Learner| {
        learner.chain.state.point.position.iter().position(|x| x.is_nan() || x.abs() > FARTHEST)
    };
    learners.iter().find_map(runaway).map_or(Ok(()), |coordinate| {
        let name = layout.coordinate_name(coordinate);
        let reason = format!(
            "`{name}` ran off beyond {FARTHEST:e} in warm-up, so the posterior is probably \
             improper; give it a proper prior"
        );
        Err(SampleError::Failed { reason })
    })
}
