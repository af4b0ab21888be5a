//! Draws that stay on disk, and are read a block at a time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::Array3;

use crate::{Buffer, Store, TraceError, Variable};

/// A block holds this many numbers, 32 MB, unless one element alone has more.
const BLOCK: usize = 1 << 22;
/// Whole draws are read this many numbers at a time.
const RUN: usize = 1 << 18;

/// The draws of a variable that lie in a [`Store`], which stays claimed while they exist.
#[derive(Clone)]
pub struct StoredDraws {
    pub(crate) variable: Variable,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) round: usize,
    /// That of its first element in a row.
    pub(crate) column: usize,
    pub(crate) chains: usize,
    pub(crate) draws: usize,
    /// Its place among all the trace's variables.
    pub(crate) place: usize,
}

impl StoredDraws {
    /// The variable's name, axes and labels.
    pub fn variable(&self) -> &Variable {
        &self.variable
    }

    /// All the elements, in ranges whose draws take about 32 MB.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (size, width) = (self.variable.size(), BLOCK / (self.chains * self.draws).max(1));
        (0..size).step_by(width.max(1)).map(move |first| first..size.min(first + width.max(1)))
    }

    /// The draws of a range of elements, as chain × draw × element.
    ///
    /// # Errors
    ///
    /// If there are no such elements, they do not fit in memory, or the store cannot be read.
    pub fn read(&self, elements: Range<usize>) -> Result<Array3<f64>, TraceError> {
        let shape = (self.chains, self.draws, elements.len());
        if elements.end > self.variable.size() {
            let (name, expected) = (self.variable.name.clone(), vec![self.variable.size()]);
            return Err(TraceError::Shape { name, expected, found: vec![elements.end] });
        }
        check_room(shape.0 * shape.1 * shape.2)?;
        let mut values = Array3::zeros(shape);
        self.fill(elements, 1, values.as_slice_mut().expect("a new array is in order"))?;
        Ok(values)
    }

    /// All the draws in row-major order, as chain × draw × element, about 2 MB at a time.
    pub fn in_order(&self) -> impl Iterator<Item = Result<Vec<f64>, TraceError>> {
        let runs = runs(self.chains, self.draws, self.variable.size());
        runs.map(|(chain, draws)| self.rows(chain, draws))
    }

    /// Every element of some draws of a chain.
    pub(crate) fn rows(&self, chain: usize, draws: Range<usize>) -> Result<Vec<f64>, TraceError> {
        let size = self.variable.size();
        let mut values = vec![0.0; draws.len() * size];
        self.fill_chain(chain, &Vec::from_iter(draws), 0..size, &mut values).map(|()| values)
    }

    /// Writes every `step`-th draw of some elements.
    pub(crate) fn fill(
        &self,
        elements: Range<usize>,
        step: usize,
        values: &mut [f64],
    ) -> Result<(), TraceError> {
        let draws: Vec<_> = (0..self.draws).step_by(step).collect();
        for (chain, part) in values.chunks_mut((draws.len() * elements.len()).max(1)).enumerate() {
            self.fill_chain(chain, &draws, elements.clone(), part)?;
        }
        Ok(())
    }

    fn fill_chain(
        &self,
        chain: usize,
        draws: &[usize],
        elements: Range<usize>,
        values: &mut [f64],
    ) -> Result<(), TraceError> {
        let columns = self.column + elements.start..self.column + elements.end;
        let read =
            self.store.read(self.round, chain, draws, std::slice::from_ref(&columns), values);
        read.map_err(|error| TraceError::Unreadable {
            name: self.variable.name.clone(),
            reason: error.to_string(),
        })
    }
}

/// Each chain's draws in turn, in ranges that take about 2 MB if a draw has `width` numbers.
pub(crate) fn runs(
    chains: usize,
    draws: usize,
    width: usize,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let length = RUN.div_ceil(width.max(1));
    (0..chains).flat_map(move |chain| {
        (0..draws).step_by(length).map(move |first| (chain, first..draws.min(first + length)))
    })
}

pub(crate) fn check_room(numbers: usize) -> Result<(), TraceError> {
    let needed = numbers as f64 * size_of::<f64>() as f64;
    Buffer::shortage(needed).map_or(Ok(()), |limit| Err(TraceError::Memory { needed, limit }))
}

/// Equal if they are the same draws in the same store.
impl PartialEq for StoredDraws {
    fn eq(&self, other: &Self) -> bool {
        let place = |it: &Self| (it.round, it.column, it.draws);
        Arc::ptr_eq(&self.store, &other.store) && place(self) == place(other)
    }
}

impl fmt::Debug for StoredDraws {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("StoredDraws").field("variable", &self.variable).finish_non_exhaustive()
    }
}
