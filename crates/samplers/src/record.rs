//! The memory that draws are written to, which becomes the trace without a copy.

use std::slice::ChunksExactMut;

use flujo_core::{Buffer, Layout, SampleError, Stream, Trace, statistic};
use ndarray::Array2;

use crate::chain::Sink;
use crate::density::{Density, Point};
use crate::space::Space;
use crate::tree::Transition;

/// No run may need more bytes than this, whatever the system would promise.
const MOST_BYTES: f64 = 1e12;

/// Those of a trajectory, and then the log density.
const STATISTICS: [&str; 8] = [
    statistic::DIVERGING,
    statistic::ENERGY,
    statistic::TREE_DEPTH,
    statistic::REACHED_MAX_TREE_DEPTH,
    statistic::STEPS,
    statistic::STEP_SIZE,
    statistic::ACCEPTANCE,
    statistic::LOG_DENSITY,
];

fn statistics(point: &Point, transition: &Transition) -> [f64; STATISTICS.len()] {
    [
        transition.diverged.into(),
        transition.energy,
        transition.depth as f64,
        transition.reached_max_depth.into(),
        transition.steps.into(),
        transition.step_size,
        transition.acceptance,
        point.log_density,
    ]
}

/// Room for every chain's draws.
pub(crate) struct Record<'l> {
    layout: &'l Layout,
    chains: usize,
    draws: usize,
    /// For each variable, chain × draw × element.
    variables: Vec<Buffer>,
    /// For each statistic, chain × draw.
    statistics: [Vec<f64>; STATISTICS.len()],
    /// How many of the statistics, from the first, mean nothing for this target.
    meaningless: usize,
}

impl<'l> Record<'l> {
    /// Fails if the draws do not fit in memory beside `working` more numbers for each chain.
    pub fn new(
        space: &Space<'l>,
        chains: usize,
        draws: usize,
        working: usize,
    ) -> Result<Self, SampleError> {
        let layout = space.layout;
        let width = layout.value_count() + STATISTICS.len();
        let bytes = 8.0 * chains as f64 * (draws as f64 * width as f64 + working as f64);
        let too_many = || SampleError::Setting {
            setting: "draws",
            value: draws.to_string(),
            expected: format!(
                "few enough to fit in memory: {chains} chains of them need {:.1} GB",
                bytes / 1e9
            ),
        };
        if bytes > MOST_BYTES || Buffer::zeros(bytes as usize / size_of::<f64>()).is_none() {
            return Err(too_many());
        }
        let columns = layout
            .variables()
            .iter()
            .map(|variable| Buffer::zeros(chains * draws * variable.size()));
        let variables = columns.collect::<Option<_>>().ok_or_else(too_many)?;
        let meaningless = match (space.continuous.len(), space.integers.len()) {
            (0, 0) => STATISTICS.len(),
            (0, _) => STATISTICS.len() - 1,
            _ => 0,
        };
        let statistics = STATISTICS.map(|_| vec![0.0; chains * draws]);
        Ok(Self { layout, chains, draws, variables, statistics, meaningless })
    }

    /// One sink for each chain.
    pub fn recorders(&mut self) -> Vec<Recorder<'_>> {
        let recorder = |_| Recorder {
            values: vec![0.0; self.layout.value_count()],
            variables: Vec::new(),
            statistics: Vec::new(),
            draw: 0,
        };
        let mut recorders: Vec<_> = (0..self.chains).map(recorder).collect();
        for column in self.variables.iter_mut().filter(|column| !column.is_empty()) {
            let size = column.len() / (self.chains * self.draws);
            for (recorder, part) in recorders.iter_mut().zip(column.chunks_mut(self.draws * size)) {
                recorder.variables.push(part.chunks_exact_mut(size));
            }
        }
        for column in &mut self.statistics {
            for (recorder, part) in recorders.iter_mut().zip(column.chunks_mut(self.draws)) {
                recorder.statistics.push(part);
            }
        }
        recorders
    }

    /// Whether most of some chain's transitions diverged.
    pub fn has_lost_chain(&self) -> bool {
        let mut columns = STATISTICS.iter().zip(&self.statistics);
        let flags = columns.find(|(name, _)| **name == statistic::DIVERGING).into_iter();
        let mut chains = flags.flat_map(|(_, flags)| flags.chunks(self.draws));
        chains.any(|flags| 2.0 * flags.iter().sum::<f64>() > self.draws as f64)
    }

    /// Fails if two variables have the same name.
    pub fn into_trace(self) -> Result<Trace, SampleError> {
        const SIZED: &str = "the column was made with this shape";
        let failed =
            |error: flujo_core::TraceError| SampleError::Failed { reason: error.to_string() };
        let mut trace = Trace::new(self.chains, self.draws);
        for (variable, column) in self.layout.variables().iter().zip(self.variables) {
            trace.insert_buffer(variable.clone(), column).map_err(failed)?;
        }
        for (name, column) in STATISTICS.into_iter().zip(self.statistics).skip(self.meaningless) {
            let values = Array2::from_shape_vec((self.chains, self.draws), column);
            trace.insert_statistic(name, values.expect(SIZED)).map_err(failed)?;
        }
        Ok(trace)
    }
}

/// Writes one chain's part of a [`Record`].
pub(crate) struct Recorder<'r> {
    values: Vec<f64>,
    /// For each variable, the rows still to be written.
    variables: Vec<ChunksExactMut<'r, f64>>,
    statistics: Vec<&'r mut [f64]>,
    draw: usize,
}

impl Sink for Recorder<'_> {
    fn push(
        &mut self,
        point: &Point,
        transition: &Transition,
        density: &mut Density<'_>,
        stream: &mut Stream,
    ) {
        density.values(point, stream, &mut self.values);
        let mut values = self.values.as_slice();
        for row in self.variables.iter_mut().filter_map(Iterator::next) {
            let (own, rest) = values.split_at(row.len());
            match row {
                [scalar] => *scalar = own[0],
                _ => row.copy_from_slice(own),
            }
            values = rest;
        }
        for (column, value) in self.statistics.iter_mut().zip(statistics(point, transition)) {
            column[self.draw] = value;
        }
        self.draw += 1;
    }
}
