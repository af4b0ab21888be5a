//! One chain: its state, its working memory, and a step.

use flujo_core::Stream;

use crate::density::{Density, Point};
use crate::integer::Sweep;
use crate::metric::Metric;
use crate::progress::Ticker;
use crate::tree::{Kernel, Transition, Tree};

/// All that decides a chain's future draws, beside the whole numbers that its density holds. It
/// is plain data.
#[derive(Debug)]
pub(crate) struct State {
    pub point: Point,
    pub stream: Stream,
    pub metric: Metric,
    pub step_size: f64,
    pub sweep: Sweep,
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
    pub ticker: Ticker<'t>,
    tree: Tree,
}

impl<'t> Chain<'t> {
    /// A chain whose trajectories can double up to `max_depth` times.
    pub fn new(state: State, density: Density<'t>, ticker: Ticker<'t>, max_depth: usize) -> Self {
        let tree = Tree::new(state.point.position.len(), max_depth);
        Self { state, density, ticker, tree }
    }

    /// Makes one draw, without allocating: a sweep of the whole numbers, and then a trajectory.
    pub fn step(&mut self, max_depth: usize, sink: &mut dyn Sink) -> Transition {
        let State { point, stream, metric, step_size, sweep } = &mut self.state;
        sweep.run(&mut self.density, point, stream);
        let kernel = Kernel { metric, step_size: *step_size, max_depth };
        let transition = match point.position.is_empty() {
            true => Transition::default(),
            false => self.tree.transition(kernel, &mut self.density, point, stream),
        };
        sink.push(point, &transition, &mut self.density, stream);
        self.ticker.tick();
        transition
    }

    /// The chance of accepting one leapfrog step of this size, with a fresh momentum.
    pub fn probe(&mut self, step_size: f64) -> f64 {
        let State { point, stream, metric, .. } = &mut self.state;
        let kernel = Kernel { metric, step_size, max_depth: 1 };
        self.tree.transition(kernel, &mut self.density, &mut point.clone(), stream).acceptance
    }
}
