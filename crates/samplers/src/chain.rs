//! One chain: its state, its working memory, and a step.

use flujo_core::{Data, SampleError, Stream};
use serde::{Deserialize, Serialize};

use crate::density::{Density, Point};
use crate::integer::Sweep;
use crate::metric::Metric;
use crate::saved::{decode, encode};
use crate::space::Space;
use crate::start::Search;
use crate::tree::{Kernel, Transition, Tree};

/// All that decides a chain's future draws, beside its stream and the whole numbers that its
/// density holds. It is plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub point: Point,
    pub metric: Metric,
    pub step_size: f64,
    pub sweep: Sweep,
}

impl State {
    /// A state that has learned nothing, at a point with all the coordinates.
    fn new(whole: Point, density: &mut Density<'_>, space: &Space<'_>) -> Self {
        let point = density.hold(whole, &space.continuous);
        let metric = Metric::from_gradient(&point.gradient);
        Self { point, metric, step_size: 0.5, sweep: Sweep::new(&space.integers) }
    }
}

/// Where a chain's draws go.
pub(crate) trait Sink {
    /// Takes the next draw. The density and stream are there to turn its position into values.
    fn push(
        &mut self,
        point: &Point,
        transition: &Transition,
        density: &mut Density<'_>,
        stream: &mut Stream,
    );
}

/// A state with the means to advance it.
pub(crate) struct Chain<'t> {
    pub state: State,
    pub density: Density<'t>,
    /// Past this count of gradients, every trajectory is a single step.
    pub allowance: u64,
    stream: Stream,
    tree: Tree,
}

impl<'t> Chain<'t> {
    /// A chain whose trajectories can double up to `max_depth` times, and the values at its start.
    pub(crate) fn start(
        search: &Search<'t>,
        mut stream: Stream,
        max_depth: usize,
    ) -> Result<(Self, Data), SampleError> {
        let mut density = Density::new(search.target);
        let whole = search.find(&mut density, &mut stream)?;
        let values = search.values(&mut density, &whole, &mut stream);
        let state = State::new(whole, &mut density, search.space);
        let tree = Tree::new(state.point.position.len(), max_depth);
        Ok((Self { state, density, allowance: u64::MAX, stream, tree }, values))
    }

    pub(crate) fn save(&self) -> [Vec<u8>; 2] {
        [encode(&(&self.state, self.allowance, self.stream.get_word_pos())), self.density.save()]
    }

    pub(crate) fn restore(&mut self, [own, density]: [&[u8]; 2]) -> Option<()> {
        let words;
        (self.state, self.allowance, words) = decode(own)?;
        self.stream.set_word_pos(words);
        self.density.restore(density)
    }

    /// Goes to a new start.
    pub(crate) fn restart(&mut self, search: &Search<'_>) -> Result<(), SampleError> {
        self.density.release();
        let whole = search.find(&mut self.density, &mut self.stream)?;
        self.state = State::new(whole, &mut self.density, search.space);
        Ok(())
    }

    /// Takes on another chain's state.
    pub(crate) fn join(&mut self, guide: &Self) {
        self.state = guide.state.clone();
        self.density.hold_as(&guide.density);
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.density.gradients > self.allowance
    }

    /// Makes one draw, without allocating: a sweep of the whole numbers, and then a trajectory.
    pub(crate) fn step(&mut self, max_depth: usize, sink: &mut dyn Sink) -> Transition {
        let max_depth = if self.is_spent() { 1 } else { max_depth };
        let (State { point, metric, step_size, sweep }, stream) =
            (&mut self.state, &mut self.stream);
        sweep.run(&mut self.density, point, stream);
        let kernel = Kernel { metric, step_size: *step_size, max_depth };
        let transition = match point.position.is_empty() {
            true => Transition::default(),
            false => self.tree.transition(kernel, &mut self.density, point, stream),
        };
        sink.push(point, &transition, &mut self.density, stream);
        transition
    }

    /// The chance of accepting one leapfrog step of this size, with a fresh momentum.
    pub(crate) fn probe(&mut self, step_size: f64) -> f64 {
        let (State { point, metric, .. }, stream) = (&mut self.state, &mut self.stream);
        let kernel = Kernel { metric, step_size, max_depth: 1 };
        self.tree.transition(kernel, &mut self.density, &mut point.clone(), stream).acceptance
    }
}
