//! The memory that draws are written to, which becomes the trace without a copy.

use std::slice::ChunksExactMut;

use flujo_core::{Buffer, Evaluator, Layout, SampleError, Stream, Trace, TraceError};
use ndarray::Array2;

use crate::settings::failed;

/// No run may need more bytes than this, whatever the system would promise.
const MOST_BYTES: f64 = 1e12;

/// Fails unless draws of `width` numbers fit in memory beside `working` more for each chain.
pub(crate) fn check_room(
    chains: usize,
    draws: usize,
    width: usize,
    working: usize,
) -> Result<(), SampleError> {
    let bytes = 8.0 * chains as f64 * (draws as f64 * width as f64 + working as f64);
    if bytes <= MOST_BYTES && Buffer::zeros(bytes as usize / size_of::<f64>()).is_some() {
        return Ok(());
    }
    Err(SampleError::Setting {
        setting: "draws",
        value: draws.to_string(),
        expected: format!(
            "few enough to fit in memory: {chains} chains of them need {:.1} GB",
            bytes / 1e9
        ),
    })
}

/// Room for every chain's draws.
pub(crate) struct Record<'l> {
    layout: &'l Layout,
    chains: usize,
    draws: usize,
    /// How many of each chain's draws were copied from an earlier trace.
    copied: usize,
    /// For each variable, chain × draw × element.
    variables: Vec<Buffer>,
    /// For each statistic, chain × draw.
    statistics: Vec<(String, Vec<f64>)>,
}

impl<'l> Record<'l> {
    /// Fails if the draws do not fit in memory beside `working` more numbers for each chain.
    pub fn new(
        layout: &'l Layout,
        statistics: &[&str],
        chains: usize,
        draws: usize,
        working: usize,
    ) -> Result<Self, SampleError> {
        check_room(chains, draws, layout.value_count() + statistics.len(), working)?;
        let sizes = layout.variables().iter().map(|variable| chains * draws * variable.size());
        let variables = sizes.map(Buffer::zeros).collect::<Option<_>>();
        let variables = variables.ok_or_else(|| failed("memory ran out; ask for fewer draws"))?;
        let column = |&name: &&str| (name.to_owned(), vec![0.0; chains * draws]);
        let statistics = statistics.iter().map(column).collect();
        Ok(Self { layout, chains, draws, copied: 0, variables, statistics })
    }

    /// Begins each chain with its draws in a shorter trace, which came from a record like this.
    pub fn resume(&mut self, earlier: Trace) {
        self.copied = earlier.draws();
        let copy = |column: &mut [f64], old: Option<&[f64]>| {
            let old = old.expect("a trace is in row-major order");
            let (length, old_length) = (column.len() / self.chains, old.len() / self.chains);
            for chain in 0..self.chains {
                column[chain * length..][..old_length]
                    .copy_from_slice(&old[chain * old_length..][..old_length]);
            }
        };
        for (column, old) in self.variables.iter_mut().zip(earlier.variables()) {
            copy(column, old.flat().as_slice());
        }
        for ((_, column), (_, old)) in self.statistics.iter_mut().zip(earlier.statistics()) {
            copy(column, old.as_slice());
        }
    }

    /// One writer for each chain.
    pub fn recorders(&mut self) -> Vec<Recorder<'_>> {
        let recorder = |_| Recorder {
            values: vec![0.0; self.layout.value_count()],
            variables: Vec::new(),
            statistics: Vec::new(),
            draw: self.copied,
            draws: self.draws,
        };
        let mut recorders: Vec<_> = (0..self.chains).map(recorder).collect();
        for column in self.variables.iter_mut().filter(|column| !column.is_empty()) {
            let size = column.len() / (self.chains * self.draws);
            for (recorder, part) in recorders.iter_mut().zip(column.chunks_mut(self.draws * size)) {
                recorder.variables.push(part[self.copied * size..].chunks_exact_mut(size));
            }
        }
        for (_, column) in &mut self.statistics {
            for (recorder, part) in recorders.iter_mut().zip(column.chunks_mut(self.draws)) {
                recorder.statistics.push(part);
            }
        }
        recorders
    }

    /// Fails if two variables have the same name.
    pub fn into_trace(self) -> Result<Trace, SampleError> {
        const SIZED: &str = "the column was made with this shape";
        let refused = |error: TraceError| failed(error.to_string());
        let mut trace = Trace::new(self.chains, self.draws);
        for (variable, column) in self.layout.variables().iter().zip(self.variables) {
            trace.insert_buffer(variable.clone(), column).map_err(refused)?;
        }
        for (name, column) in self.statistics {
            let values = Array2::from_shape_vec((self.chains, self.draws), column);
            trace.insert_statistic(&name, values.expect(SIZED)).map_err(refused)?;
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
    draws: usize,
}

impl Recorder<'_> {
    /// The number of draws still to be written.
    pub fn room(&self) -> usize {
        self.draws - self.draw
    }

    /// Writes the values at a position as the next draw. Statistics past the record's are dropped.
    #[inline]
    pub fn write(
        &mut self,
        evaluator: &mut dyn Evaluator,
        position: &[f64],
        stream: &mut Stream,
        statistics: &[f64],
    ) {
        evaluator.values(position, stream, &mut self.values);
        let mut values = self.values.as_slice();
        for row in self.variables.iter_mut().filter_map(Iterator::next) {
            let (own, rest) = values.split_at(row.len());
            match row {
                [scalar] => *scalar = own[0],
                _ => row.copy_from_slice(own),
            }
            values = rest;
        }
        for (column, &value) in self.statistics.iter_mut().zip(statistics) {
            column[self.draw] = value;
        }
        self.draw += 1;
    }
}
