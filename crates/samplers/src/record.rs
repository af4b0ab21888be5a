//! The memory that draws are written to, which becomes the trace without a copy.

use std::ops::Range;
use std::sync::Arc;

use flujo_core::{Buffer, Evaluator, Layout, SampleError, Store, Stream, Trace, TraceError};
use ndarray::Array2;

use crate::settings::failed;

/// Once some draws stay on disk, the rest take at most this many bytes.
const RESIDENT: f64 = 64e6;

/// Fails unless draws of `width` numbers fit in memory beside `working` more for each chain.
pub(crate) fn check_room(
    chains: usize,
    draws: usize,
    width: usize,
    working: usize,
) -> Result<(), SampleError> {
    let size = Size { chains, draws, working };
    size.check(width, None, "ask for fewer draws or chains")
}

/// How many draws there are, and how many more numbers each chain works with.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub chains: usize,
    pub draws: usize,
    pub working: usize,
}

impl Size {
    fn bytes(self, width: usize) -> f64 {
        8.0 * self.chains as f64 * self.draws as f64 * width as f64
    }

    fn check(self, width: usize, most: Option<usize>, way_out: &str) -> Result<(), SampleError> {
        let Self { chains, draws, working } = self;
        let refusal = |needed, limit| SampleError::Memory {
            chains,
            draws,
            needed,
            limit,
            way_out: way_out.into(),
        };
        if let Some(most) = most.filter(|&most| self.bytes(width) > most as f64) {
            return Err(refusal(self.bytes(width), most as f64));
        }
        let needed = self.bytes(width) + 8.0 * chains as f64 * working as f64;
        Buffer::shortage(needed).map_or(Ok(()), |limit| Err(refusal(needed, limit)))
    }
}

/// Where a variable's draws go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Memory,
    Store,
    Nowhere,
}

/// What the user allows draws to take.
pub(crate) struct Room<'l> {
    pub layout: &'l Layout,
    /// For each variable.
    pub kept: Vec<bool>,
    pub most_bytes: Option<usize>,
    pub has_store: bool,
    /// Whether the chains are spread over processes, which cannot all read the store.
    pub is_spread: bool,
}

impl Room<'_> {
    /// Everything in memory if it fits, and else the smallest variables.
    pub(crate) fn places(&self, size: Size, statistics: usize) -> Result<Vec<Place>, SampleError> {
        let width = |&variable: &usize| self.layout.variables()[variable].size();
        let mut kept: Vec<_> = (0..self.kept.len()).filter(|&at| self.kept[at]).collect();
        let mut places = vec![Place::Nowhere; self.kept.len()];
        kept.iter().for_each(|&variable| places[variable] = Place::Memory);
        let way_out = match self.is_spread {
            true => "ask for fewer draws, or `keep` fewer variables",
            false => {
                "ask for fewer draws, `keep` fewer variables, or give a checkpoint folder, in \
                 which draws can stay on disk"
            }
        };
        let total = kept.iter().map(width).sum::<usize>() + statistics;
        let fits = size.check(total, self.most_bytes, way_out);
        if fits.is_ok() || !self.has_store || self.is_spread {
            return fits.map(|()| places);
        }
        kept.sort_by_key(width);
        let most = self.most_bytes.map_or(RESIDENT, |most| RESIDENT.min(most as f64));
        let mut resident = statistics;
        for variable in kept {
            match size.bytes(resident + width(&variable)) <= most {
                true => resident += width(&variable),
                false => places[variable] = Place::Store,
            }
        }
        let way_out = "the chains' working memory and statistics cannot go to disk, so ask for \
                       fewer chains or draws, or allow more memory";
        size.check(resident, None, way_out).map(|()| places)
    }
}

/// Room for every chain's draws.
pub(crate) struct Record<'l> {
    layout: &'l Layout,
    places: Vec<Place>,
    chains: usize,
    draws: usize,
    /// For each variable in memory: where it lies among the values, and chain × draw × element.
    variables: Vec<(Range<usize>, Buffer)>,
    /// Where each variable of a [row](Store) lies among the values.
    recorded: Vec<Range<usize>>,
    /// For each statistic, chain × draw.
    statistics: Vec<(String, Vec<f64>)>,
}

impl<'l> Record<'l> {
    /// Fails if the draws do not fit in memory beside `working` more numbers for each chain.
    pub(crate) fn new(
        layout: &'l Layout,
        statistics: &[&str],
        chains: usize,
        draws: usize,
        working: usize,
    ) -> Result<Self, SampleError> {
        check_room(chains, draws, layout.value_count() + statistics.len(), working)?;
        let places = vec![Place::Memory; layout.variables().len()];
        Self::placed(layout, places, statistics, chains, draws)
    }

    pub(crate) fn placed(
        layout: &'l Layout,
        places: Vec<Place>,
        statistics: &[&str],
        chains: usize,
        draws: usize,
    ) -> Result<Self, SampleError> {
        let (mut variables, mut recorded, mut end) = (Vec::new(), Vec::new(), 0);
        for (variable, &place) in layout.variables().iter().zip(&places) {
            let values = end..end + variable.size();
            end = values.end;
            recorded.extend((place != Place::Nowhere).then(|| values.clone()));
            if place == Place::Memory {
                let column = Buffer::zeros(chains * draws * values.len());
                let ran_out = || failed("memory ran out; ask for fewer draws");
                variables.push((values, column.ok_or_else(ran_out)?));
            }
        }
        let column = |&name: &&str| (name.to_owned(), vec![0.0; chains * draws]);
        let statistics = statistics.iter().map(column).collect();
        Ok(Self { layout, places, chains, draws, variables, recorded, statistics })
    }

    /// The numbers in a row.
    pub(crate) fn width(&self) -> usize {
        self.recorded.iter().map(Range::len).sum::<usize>() + self.statistics.len()
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        !self.places.contains(&Place::Store)
    }

    /// The columns of a row that are held in memory.
    pub(crate) fn resident_columns(&self) -> Vec<Range<usize>> {
        let places = self.places.iter().filter(|&&place| place != Place::Nowhere);
        let (mut columns, mut end) = (Vec::new(), 0);
        for (values, &place) in self.recorded.iter().zip(places) {
            columns.extend((place == Place::Memory).then(|| end..end + values.len()));
            end += values.len();
        }
        columns.push(end..end + self.statistics.len());
        columns
    }

    /// Begins each chain with its draws in a shorter trace, which came from a record like this.
    pub(crate) fn resume(&mut self, earlier: Trace) {
        let copy = |column: &mut [f64], old: Option<&[f64]>| {
            let old = old.expect("a trace is in row-major order");
            let (length, old_length) = (column.len() / self.chains, old.len() / self.chains);
            for chain in 0..self.chains {
                column[chain * length..][..old_length]
                    .copy_from_slice(&old[chain * old_length..][..old_length]);
            }
        };
        for ((_, column), old) in self.variables.iter_mut().zip(earlier.variables()) {
            copy(column, old.flat().as_slice());
        }
        for ((_, column), (_, old)) in self.statistics.iter_mut().zip(earlier.statistics()) {
            copy(column, old.as_slice());
        }
    }

    /// One writer for each chain, at its first draw.
    pub(crate) fn recorders(&mut self) -> Vec<Recorder<'_>> {
        let recorder = |_| Recorder {
            values: vec![0.0; self.layout.value_count()],
            variables: Vec::new(),
            statistics: Vec::new(),
            recorded: &self.recorded,
            rows: None,
            draw: 0,
        };
        let mut recorders: Vec<_> = (0..self.chains).map(recorder).collect();
        for (values, column) in self.variables.iter_mut().filter(|it| !it.1.is_empty()) {
            let parts = column.chunks_mut(self.draws * values.len());
            for (recorder, part) in recorders.iter_mut().zip(parts) {
                recorder.variables.push((values.clone(), part));
            }
        }
        for (_, column) in &mut self.statistics {
            for (recorder, part) in recorders.iter_mut().zip(column.chunks_mut(self.draws)) {
                recorder.statistics.push(part);
            }
        }
        recorders
    }

    /// Keeps only the first draws of each chain.
    pub(crate) fn shorten(&mut self, draws: usize) {
        let (chains, old) = (self.chains, std::mem::replace(&mut self.draws, draws));
        let close_up = |column: &mut [f64], size: usize| {
            for chain in 1..chains {
                let first = chain * old * size;
                column.copy_within(first..first + draws * size, chain * draws * size);
            }
            chains * draws * size
        };
        for (values, column) in &mut self.variables {
            let length = close_up(column, values.len());
            column.truncate(length);
        }
        for (_, column) in &mut self.statistics {
            let length = close_up(column, 1);
            column.truncate(length);
        }
    }

    /// Fails if two variables have the same name.
    pub(crate) fn into_trace(self) -> Result<Trace, SampleError> {
        self.into_trace_with(None)
    }

    /// The trace, in which what is not in memory is in this round of a store.
    pub(crate) fn into_trace_with(
        self,
        store: Option<(&Arc<dyn Store>, usize)>,
    ) -> Result<Trace, SampleError> {
        const SIZED: &str = "the column was made with this shape";
        let refused = |error: TraceError| failed(error.to_string());
        let mut trace = Trace::new(self.chains, self.draws);
        let (mut buffers, mut column) = (self.variables.into_iter(), 0);
        for (variable, place) in self.layout.variables().iter().zip(self.places) {
            match (place, store) {
                (Place::Memory, _) => {
                    trace.insert_buffer(variable.clone(), buffers.next().expect(SIZED).1)
                }
                (Place::Store, Some((store, round))) => {
                    trace.insert_stored(variable.clone(), store.clone(), round, column)
                }
                _ => continue,
            }
            .map_err(refused)?;
            column += variable.size();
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
    variables: Vec<(Range<usize>, &'r mut [f64])>,
    statistics: Vec<&'r mut [f64]>,
    recorded: &'r [Range<usize>],
    /// Gathers the rows that are written, if they are also wanted elsewhere.
    pub rows: Option<Vec<f64>>,
    /// The next to be written.
    pub draw: usize,
}

impl Recorder<'_> {
    /// Writes the values at a position as the next draw. Statistics past the record's are dropped.
    #[inline]
    pub(crate) fn write(
        &mut self,
        evaluator: &mut dyn Evaluator,
        position: &[f64],
        stream: &mut Stream,
        statistics: &[f64],
    ) {
        evaluator.values(position, stream, &mut self.values);
        for (own, column) in &mut self.variables {
            match &self.values[own.clone()] {
                &[scalar] => column[self.draw] = scalar,
                own => column[self.draw * own.len()..][..own.len()].copy_from_slice(own),
            }
        }
        for (column, &value) in self.statistics.iter_mut().zip(statistics) {
            column[self.draw] = value;
        }
        if let Some(rows) = &mut self.rows {
            self.recorded.iter().for_each(|own| rows.extend_from_slice(&self.values[own.clone()]));
            rows.extend_from_slice(&statistics[..self.statistics.len()]);
        }
        self.draw += 1;
    }

    /// Writes the next draws from the [resident columns](Record::resident_columns) of their rows.
    pub(crate) fn copy(&mut self, mut rows: &[f64]) {
        while !rows.is_empty() {
            let variables = self.variables.iter_mut().map(|(own, column)| (own.len(), column));
            for (size, column) in variables.chain(self.statistics.iter_mut().map(|it| (1, it))) {
                let own;
                (own, rows) = rows.split_at(size);
                column[self.draw * size..][..size].copy_from_slice(own);
            }
            self.draw += 1;
        }
    }
}
