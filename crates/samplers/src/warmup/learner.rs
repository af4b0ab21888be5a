//! One chain's part in warm-up.

use flujo_core::SampleError;

use super::history::History;
use super::history_capacity;
use super::region::{Region, log_density_spread};
use super::schedule::Window;
use super::step_size::{self, Tuner};
use crate::chain::Chain;
use crate::space::Space;
use crate::start::Search;

/// A chain with what it has learned.
pub(super) struct Learner<'c, 't> {
    pub chain: &'c mut Chain<'t>,
    pub history: History,
    tuner: Tuner,
    /// The greatest log density so far.
    record: f64,
    /// Whether the last window lay well above all those before it.
    pub climbed: bool,
    /// The mean length of that window's trajectories.
    pub steps: f64,
}

impl<'c, 't> Learner<'c, 't> {
    pub fn new(chain: &'c mut Chain<'t>, target_accept: f64, chains: usize) -> Self {
        let (dimension, record) = (chain.state.point.position.len(), chain.state.point.log_density);
        let history = History::new(dimension, history_capacity(dimension, chains));
        Self { chain, history, tuner: Tuner::new(target_accept), record, climbed: true, steps: 0.0 }
    }

    pub fn run(&mut self, window: Window) {
        self.history.prepare(window.length, window.span);
        if !window.arrived {
            step_size::search(self.chain);
        }
        self.tuner.doubt(window.evidence);
        let (old_record, mut log_densities, mut steps) = (self.record, 0.0, 0.0);
        for _ in 0..window.length {
            let transition = self.chain.step(window.max_depth, &mut self.history);
            let state = &mut self.chain.state;
            state.step_size = self.tuner.update(&transition, window.arrived);
            self.record = self.record.max(state.point.log_density);
            log_densities += state.point.log_density;
            steps += f64::from(transition.steps);
        }
        let spread = log_density_spread(self.chain.state.point.position.len());
        self.climbed = log_densities / window.length as f64 > old_record + spread + 1.0;
        self.steps = steps / window.length as f64;
    }

    pub fn region(&self, space: &Space<'_>) -> Region {
        Region::new(&self.history, self.chain.state.metric.scale(), space)
    }

    /// Goes to a new start, and forgets the old place.
    pub fn restart(&mut self, search: &Search<'_>) -> Result<(), SampleError> {
        self.chain.restart(search)?;
        self.record = self.chain.state.point.log_density;
        self.history.clear();
        Ok(())
    }

    /// Goes to where `guide` is, and forgets the old place.
    pub fn join(&mut self, guide: &Self) {
        self.chain.join(guide.chain);
        (self.record, self.tuner) = (guide.record, guide.tuner.clone());
        self.history.clear();
    }
}
