//! One chain's part in warm-up.

use flujo_core::{Coordinates, SampleError};

use super::history::History;
use super::history_capacity;
use super::region::{Region, log_density_spread};
use super::schedule::Window;
use super::step_size::{self, Tuner};
use crate::chain::Chain;
use crate::density::Point;
use crate::integrator::LONGEST_ROTATION;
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
    /// Whether the coordinates have changed since that window.
    has_moved: bool,
}

impl<'c, 't> Learner<'c, 't> {
    pub fn new(chain: &'c mut Chain<'t>, target_accept: Option<f64>, chains: usize) -> Self {
        let (dimension, record) = (chain.state.point.position.len(), chain.state.point.log_density);
        let history = History::new(dimension, history_capacity(dimension, chains));
        let tuner = Tuner::new(target_accept);
        Self { chain, history, tuner, record, climbed: true, steps: 0.0, has_moved: false }
    }

    pub fn run(&mut self, window: Window) {
        self.history.prepare(window.length, window.span);
        if !window.arrived || std::mem::take(&mut self.has_moved) {
            step_size::search(self.chain);
        }
        self.tuner.doubt(window.evidence);
        let (old_record, mut log_densities, mut steps) = (self.record, 0.0, 0.0);
        let longest =
            if self.chain.state.metric.rotates { LONGEST_ROTATION } else { f64::INFINITY };
        self.chain.state.step_size = self.chain.state.step_size.min(longest);
        for _ in 0..window.length {
            let transition = self.chain.step(window.max_depth, &mut self.history);
            let state = &mut self.chain.state;
            state.step_size = self.tuner.update(&transition, window.arrived).min(longest);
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

    /// Carries the chain and its history over to other coordinates.
    pub fn change_coordinates(&mut self, coordinates: &Coordinates) {
        let Chain { state, density, .. } = &mut *self.chain;
        let at = |position: &[f64]| {
            let mut point = Point::zeros(position.len());
            point.position.copy_from_slice(position);
            point
        };
        let positions = self.history.draws().map(|draw| draw.0).chain([&state.point.position[..]]);
        let mut points: Vec<_> = positions.map(at).collect();
        density.change_coordinates(coordinates, &mut points);
        self.record = points.iter().map(|point| point.log_density).fold(f64::MIN, f64::max);
        state.point = points.pop().expect("the chain's own point is the last");
        self.history.replace(&points);
        self.tuner.forget();
        self.has_moved = true;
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
