//! One chain's part in warm-up.

use flujo_core::{Coordinates, SampleError, Stream};
use serde::{Deserialize, Serialize};

use super::history::History;
use super::region::{Region, log_density_spread};
use super::schedule::Window;
use super::step_size::{self, Tuner};
use super::{Moments, history_capacity};
use crate::chain::{Chain, Sink};
use crate::density::{Density, Point};
use crate::driver::Runner;
use crate::integrator::LONGEST_ROTATION;
use crate::record::Recorder;
use crate::saved::{decode, encode, pack, unpack};
use crate::space::Space;
use crate::start::Search;
use crate::tree::Transition;

/// A chain with what it has learned.
pub(crate) struct Learner<'t> {
    pub chain: Chain<'t>,
    pub(super) notes: Notes,
    /// That of the draws that are kept.
    max_depth: usize,
}

/// What a chain keeps in mind during one warm-up.
#[derive(Serialize, Deserialize)]
pub(super) struct Notes {
    pub history: History,
    tuner: Tuner,
    /// The greatest log density so far.
    record: f64,
    /// The present window, or the last.
    pub window: Window,
    /// The record before it.
    old_record: f64,
    /// Sums over its transitions, and their means once it has ended.
    log_density: f64,
    pub steps: f64,
    /// The moments of the history's halves at its end.
    pub halves: Option<[Moments; 2]>,
    /// Whether the coordinates have changed since then.
    has_moved: bool,
}

impl Notes {
    fn new(point: &Point, target_accept: Option<f64>, chains: usize) -> Self {
        let dimension = point.position.len();
        Self {
            history: History::new(dimension, history_capacity(dimension, chains)),
            tuner: Tuner::new(target_accept),
            record: point.log_density,
            window: Window::plain(0, 1),
            old_record: point.log_density,
            log_density: 0.0,
            steps: 0.0,
            halves: None,
            has_moved: false,
        }
    }
}

struct Discard;

impl Sink for Discard {
    fn push(&mut self, _: &Point, _: &Transition, _: &mut Density<'_>, _: &mut Stream) {}
}

impl Runner for Learner<'_> {
    fn learn(&mut self, step: usize) -> Result<(), SampleError> {
        self.study(step);
        Ok(())
    }

    fn draw(&mut self, recorder: &mut Recorder<'_>) -> Result<(), SampleError> {
        self.chain.step(self.max_depth, recorder);
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, SampleError> {
        let [own, density] = self.chain.save();
        Ok(pack(&[own, density, encode(&self.notes)]))
    }

    fn restore(&mut self, saved: &[u8]) -> Option<()> {
        let [own, density, notes] = unpack(saved)?[..] else { return None };
        self.notes = decode(notes)?;
        self.chain.restore([own, density])
    }
}

impl<'t> Learner<'t> {
    pub(crate) fn new(chain: Chain<'t>, max_depth: usize) -> Self {
        Self { notes: Notes::new(&chain.state.point, None, 1), chain, max_depth }
    }

    /// Drops its notes, and is ready to learn as one of this many chains.
    pub(super) fn begin(&mut self, target_accept: Option<f64>, chains: usize) {
        self.notes = Notes::new(&self.chain.state.point, target_accept, chains);
    }

    /// Takes an iteration of the window, or after the last of them sums it up.
    pub(super) fn study(&mut self, step: usize) {
        let Self { chain, notes, .. } = self;
        let window = notes.window;
        if chain.state.point.position.is_empty() {
            // Only the sweep has anything to tune.
            if step < window.length {
                chain.step(window.max_depth, &mut Discard);
            }
            return;
        }
        let longest = if chain.state.metric.rotates { LONGEST_ROTATION } else { f64::INFINITY };
        if step == 0 {
            notes.history.prepare(window.length, window.span);
            if !window.arrived || std::mem::take(&mut notes.has_moved) {
                step_size::search(chain);
            }
            notes.tuner.doubt(window.evidence);
            (notes.old_record, notes.log_density, notes.steps) = (notes.record, 0.0, 0.0);
            chain.state.step_size = chain.state.step_size.min(longest);
        }
        if step == window.length {
            notes.log_density /= window.length as f64;
            notes.steps /= window.length as f64;
            notes.halves = Some(notes.history.halves());
            return;
        }
        let transition = chain.step(window.max_depth, &mut notes.history);
        chain.state.step_size = notes.tuner.update(&transition, window.arrived).min(longest);
        notes.record = notes.record.max(chain.state.point.log_density);
        notes.log_density += chain.state.point.log_density;
        notes.steps += f64::from(transition.steps);
    }

    /// Whether the last window lay well above all those before it.
    pub(super) fn has_climbed(&self) -> bool {
        let spread = log_density_spread(self.chain.state.point.position.len());
        self.notes.log_density > self.notes.old_record + spread + 1.0
    }

    pub(super) fn region(&self, space: &Space<'_>) -> Region {
        Region::new(&self.notes.history, self.chain.state.metric.scale(), space)
    }

    /// Carries the chain and its history over to other coordinates.
    pub(super) fn change_coordinates(&mut self, coordinates: &Coordinates) {
        let Chain { state, density, .. } = &mut self.chain;
        let at = |position: &[f64]| {
            let mut point = Point::zeros(position.len());
            point.position.copy_from_slice(position);
            point
        };
        let positions =
            self.notes.history.draws().map(|draw| draw.0).chain([&state.point.position[..]]);
        let mut points: Vec<_> = positions.map(at).collect();
        density.change_coordinates(coordinates, &mut points);
        self.notes.record = points.iter().map(|point| point.log_density).fold(f64::MIN, f64::max);
        state.point = points.pop().expect("the chain's own point is the last");
        self.notes.history.replace(&points);
        self.notes.tuner.forget();
        self.notes.has_moved = true;
    }

    /// Goes to a new start, and forgets the old place.
    pub(super) fn restart(&mut self, search: &Search<'_>) -> Result<(), SampleError> {
        self.chain.restart(search)?;
        self.notes.record = self.chain.state.point.log_density;
        self.notes.history.clear();
        Ok(())
    }

    /// Goes to where `guide` is, and forgets the old place.
    pub(super) fn join(&mut self, guide: &Self) {
        self.chain.join(&guide.chain);
        (self.notes.record, self.notes.tuner) = (guide.notes.record, guide.notes.tuner.clone());
        self.notes.history.clear();
    }
}
