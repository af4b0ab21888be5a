//! Draws from between the points of a grid.
//!
//! A cell is chosen by its weight, and a place in it uniformly. That is the proposal of an
//! independence Metropolis step, which removes the error of taking the density as flat in a cell.

use flujo_core::Stream;
use rand::RngExt;

use super::chart::{Cells, Chart, Cursor};
use crate::record::Recorder;

/// The proposals for each draw, and before the first.
pub(super) const PROPOSALS: usize = 4;
const FIRST_PROPOSALS: usize = 32;

pub(super) struct Drawer<'a> {
    pub chart: &'a dyn Chart,
    pub cells: &'a Cells,
    /// The running sums of the weights.
    pub cumulative: &'a [f64],
    pub continuous: &'a [usize],
}

impl Drawer<'_> {
    /// Returns how many of the draws repeat the one before.
    pub(super) fn draw(
        &self,
        draws: usize,
        cursor: &mut Cursor<'_>,
        recorder: &mut Recorder<'_>,
        stream: &mut Stream,
    ) -> usize {
        let mut index = vec![0.0; cursor.position.len()];
        self.choose(&mut index, stream);
        self.chart.log_mass(&index, cursor);
        let (mut position, mut log_ratio, mut repeats) = (cursor.position.clone(), 0.0, 0);
        for draw in 0..draws {
            let proposals =
                if draw == 0 && !self.continuous.is_empty() { FIRST_PROPOSALS } else { PROPOSALS };
            let mut moved = false;
            for _ in 0..proposals {
                let log_weight = self.choose(&mut index, stream);
                self.continuous.iter().for_each(|&at| index[at] += stream.random::<f64>() - 0.5);
                let proposed = self.chart.log_mass(&index, cursor) - log_weight;
                if proposed.is_finite() && stream.random::<f64>().ln() < proposed - log_ratio {
                    position.copy_from_slice(&cursor.position);
                    (log_ratio, moved) = (proposed, true);
                }
            }
            repeats += usize::from(!moved);
            let log_density = cursor.probe.value(&position);
            recorder.write(&mut *cursor.probe.evaluator, &position, stream, &[log_density]);
        }
        repeats
    }

    /// Writes the index of a cell, and returns its log mass.
    fn choose(&self, index: &mut [f64], stream: &mut Stream) -> f64 {
        let threshold = stream.random::<f64>() * self.cumulative[self.cumulative.len() - 1];
        let cell = self.cumulative.partition_point(|&sum| sum <= threshold);
        let whole = &self.cells.indices[cell * index.len()..];
        index.iter_mut().zip(whole).for_each(|(to, &from)| *to = from.into());
        self.cells.log_masses[cell]
    }
}
