//! Known positions to gather from or scatter to.

use std::sync::Arc;

use super::{Ir, Shared};

/// No run crosses a multiple of this, so that every tile holds whole runs.
pub(crate) const RUN_BREAK: usize = 128;

/// Below this mean length, runs cost more than they save.
const SHORTEST_MEAN_RUN: usize = 6;

#[derive(Debug)]
pub(crate) struct Index {
    pub positions: Arc<[u32]>,
    /// The length of the array that the positions lie in.
    pub bound: usize,
    /// For each [`RUN_BREAK`] positions, their runs of equal ones as (position, count). Empty
    /// unless the runs are long.
    pub runs: Vec<Vec<(u32, u32)>>,
}

impl Index {
    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = usize> {
        self.positions.iter().map(|&position| position as usize)
    }

    /// The first position, if the others follow it one by one.
    pub(crate) fn as_range(&self) -> Option<usize> {
        let first = self.iter().next().unwrap_or(0);
        self.iter().eq(first..first + self.positions.len()).then_some(first)
    }

    /// Whether sorting the positions would give long runs that are not there now.
    pub(crate) fn gains_by_sorting(&self) -> bool {
        let breaks = self.positions.len() / RUN_BREAK;
        self.runs.is_empty()
            && self.positions.len() >= SHORTEST_MEAN_RUN * (self.bound + breaks + 1)
    }
}

impl Ir {
    /// The one index with these positions, each of which is below `bound`.
    pub(crate) fn index(
        &mut self,
        positions: impl IntoIterator<Item = usize>,
        bound: usize,
    ) -> Shared<Index> {
        let positions: Arc<[u32]> = positions.into_iter().map(|position| position as u32).collect();
        let entry = self.indices.entry((Arc::clone(&positions), bound));
        entry
            .or_insert_with(|| Shared::new(Index { runs: runs(&positions), positions, bound }))
            .clone()
    }
}

fn runs(positions: &[u32]) -> Vec<Vec<(u32, u32)>> {
    let pieces = positions.chunks(RUN_BREAK).map(|piece| piece.chunk_by(u32::eq));
    if pieces.clone().flatten().count() * SHORTEST_MEAN_RUN > positions.len() {
        return Vec::new();
    }
    pieces.map(|runs| runs.map(|run| (run[0], run.len() as u32)).collect()).collect()
}
