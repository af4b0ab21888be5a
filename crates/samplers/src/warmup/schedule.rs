//! How long each window of warm-up is, and when there have been enough.

use serde::{Deserialize, Serialize};

/// The length of a window while any chain is still climbing toward the bulk of the posterior.
const SHORTEST_WINDOW: usize = 4;
/// From this age the chains count as having arrived.
const ARRIVAL: usize = 2 * SHORTEST_WINDOW;
/// The least age at which four chains can have learned the metric. Fewer chains take longer.
const LEAST_AGE: f64 = 56.0;
/// The least length of the closing window for four chains.
const LEAST_CLOSING: f64 = 30.0;
/// Automatic warm-up learns the metric for at most this many iterations.
const LONGEST_LEARNING: usize = 800;
/// From this age, a chain that lies far below the others is taken to be stuck.
const REST: usize = 40;
/// A chain starts afresh only if this many iterations of learning are left.
const RESTART: usize = 250;

/// Iterations that every chain runs with no word from the others.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Window {
    pub length: usize,
    /// The number of iterations, back from its end, whose draws are then learned from.
    pub span: usize,
    pub max_depth: usize,
    /// Whether the chains seem to have reached the bulk of the posterior.
    pub arrived: bool,
    /// The number of transitions that the step size from the last window is still worth.
    pub evidence: f64,
}

/// Windows that learn the metric, and then a closing one for the step size alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Schedule {
    /// The length of the whole warm-up, if the user chose it.
    fixed: Option<usize>,
    dimension: usize,
    max_depth: usize,
    least_age: usize,
    /// The least age while the metric may still be missing a direction.
    searching_age: usize,
    least_closing: usize,
    done: usize,
    /// The iteration at which a chain last started.
    started: usize,
    /// Grows with the iterations, but halves at each window in which a chain climbs.
    age: usize,
    settled: bool,
}

impl Window {
    /// A window that stands alone, and trusts nothing from before it.
    pub(super) fn plain(length: usize, max_depth: usize) -> Self {
        Self { length, span: length.max(1), max_depth, arrived: false, evidence: 0.0 }
    }
}

impl Schedule {
    pub(super) fn new(
        fixed: Option<usize>,
        chains: usize,
        dimension: usize,
        max_depth: usize,
    ) -> Self {
        let patience = (4.0 / chains as f64).sqrt().max(1.0);
        let least_age = (LEAST_AGE * patience) as usize;
        // Directions stand out from noise only when the pooled draws near the dimension in number.
        let searching_age = least_age.max(dimension.min(360) / chains);
        let least_closing = (LEAST_CLOSING * patience) as usize;
        Self {
            fixed,
            dimension,
            max_depth,
            least_age,
            searching_age,
            least_closing,
            done: 0,
            started: 0,
            age: 0,
            settled: false,
        }
    }

    /// The next window that learns the metric, if there is one.
    pub(super) fn learning(&self) -> Option<Window> {
        let left = self.left();
        if left < SHORTEST_WINDOW || (self.settled && self.fixed.is_none()) {
            return None;
        }
        let length = (self.age / 2).max(SHORTEST_WINDOW);
        let length = if left < 2 * length { left } else { length };
        // Old draws mislead, but a chain that climbs slowly needs enough to span the space.
        let spanning = ((self.done + length) / 2).min(3 * self.dimension);
        Some(Window {
            length,
            span: (2 * (self.age + length) / 3).max(spanning).max(length).max(ARRIVAL),
            // Under a poor metric, more updates are a better buy than long trajectories.
            max_depth: self.max_depth.min(4 + (self.done - self.started) / 24),
            arrived: self.age >= ARRIVAL,
            evidence: self.age as f64 / 8.0,
        })
    }

    /// Takes note of a learning window: whether any chain climbed, whether all agreed, and whether
    /// the metric now suits every direction.
    pub(super) fn advance(&mut self, window: Window, climbed: bool, agreed: bool, suits: bool) {
        self.done += window.length;
        self.age = if climbed { self.age / 2 } else { self.age + window.length };
        self.settled =
            agreed && self.age >= if suits { self.least_age } else { self.searching_age };
    }

    /// Whether no chain has climbed for some time.
    pub(super) fn is_at_rest(&self) -> bool {
        self.age >= REST
    }

    pub(super) fn has_time_to_restart(&self) -> bool {
        self.left() >= RESTART
    }

    /// Takes note that a chain has started afresh.
    pub(super) fn restart(&mut self) {
        (self.started, self.age, self.settled) = (self.done, 0, false);
    }

    /// Takes note that the coordinates have changed, so that the older draws are a poor guide.
    pub(super) fn rejuvenate(&mut self) {
        (self.age, self.settled) = (self.age.min(REST / 2), false);
    }

    /// Asks for another window.
    pub(super) fn unsettle(&mut self) {
        self.settled = false;
    }

    /// The window that tunes the step size to the final metric.
    pub(super) fn closing(&self) -> Window {
        let length = self.total_after(self.done) - self.done;
        let arrived = self.age >= ARRIVAL;
        Window { length, span: length.max(1), max_depth: self.max_depth, arrived, evidence: 3.0 }
    }

    /// The iterations that the warm-up is by now sure to take.
    pub(super) fn total(&self) -> usize {
        let next = self.learning().map_or(0, |window| window.length);
        self.total_after((self.done + next).max(self.least_age))
    }

    /// Those of them that are still to come.
    pub(super) fn foreseen(&self) -> usize {
        self.total() - self.done
    }

    /// Whether there was time enough for an easy posterior to settle.
    pub(super) fn had_time(&self) -> bool {
        self.done >= self.searching_age
    }

    /// The most iterations of learning that are still to come.
    fn left(&self) -> usize {
        self.fixed.map_or(LONGEST_LEARNING, |total| total - total.div_ceil(5)) - self.done
    }

    fn total_after(&self, learning: usize) -> usize {
        self.fixed.unwrap_or(learning + self.least_closing.max(learning / 4))
    }
}
