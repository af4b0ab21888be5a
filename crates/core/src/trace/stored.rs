//! Draws that stay on disk, and are read a block at a time.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array3, Axis, Slice};

use super::{Draws, Trace, TraceError, check_new};
use crate::{Buffer, Store, Variable};

/// A block holds this many numbers, 32 MB, unless one element alone has more.
const BLOCK: usize = 1 << 22;
/// Whole draws are read this many numbers at a time.
const RUN: usize = 1 << 18;

/// The draws of a variable that lie in a [`Store`], which stays claimed while they exist.
#[derive(Clone)]
pub struct StoredDraws {
    pub(super) variable: Variable,
    store: Arc<dyn Store>,
    round: usize,
    /// That of its first element in a row.
    column: usize,
    chains: usize,
    draws: usize,
    /// Its place among all the trace's variables.
    pub(super) place: usize,
}

impl Trace {
    /// Adds a variable whose draws stay in a round of a store, from this column of each row on.
    ///
    /// # Errors
    ///
    /// If the name is taken.
    pub fn insert_stored(
        &mut self,
        variable: Variable,
        store: Arc<dyn Store>,
        round: usize,
        column: usize,
    ) -> Result<(), TraceError> {
        check_new(&variable.name, self.has(&variable.name), &[], &[])?;
        let (chains, draws) = (self.chains, self.draws);
        let place = self.variables.len() + self.stored.len();
        self.stored.push(StoredDraws { variable, store, round, column, chains, draws, place });
        Ok(())
    }

    /// The variables whose draws stay on disk, since they were too large for memory.
    pub fn stored(&self) -> &[StoredDraws] {
        &self.stored
    }

    /// The variables in memory and those on disk, together in the order of the model.
    pub fn all_variables(&self) -> Vec<&Variable> {
        let mut all: Vec<_> = self.variables.iter().map(Draws::variable).collect();
        self.stored.iter().for_each(|stored| all.insert(stored.place, &stored.variable));
        all
    }

    /// Every `step`-th draw of each chain, with the [stored](Trace::stored) variables read into
    /// memory. With a step of 1, the other variables are shared and not copied.
    ///
    /// # Errors
    ///
    /// If they do not fit, or cannot be read.
    pub fn load(&self, step: usize) -> Result<Self, TraceError> {
        let step = step.clamp(1, self.draws.max(1));
        let mut loaded = Self { stored: Vec::new(), ..self.clone() };
        if step > 1 {
            loaded = loaded.thin(step);
        }
        let count = loaded.chains * loaded.draws;
        let width: usize = self.stored.iter().map(|stored| stored.variable.size()).sum();
        check_room(count * width)?;
        for stored in &self.stored {
            let (variable, size) = (stored.variable.clone(), stored.variable.size());
            let refused = TraceError::Memory { needed: 8.0 * (count * width) as f64, limit: 0.0 };
            let mut values = Buffer::zeros(count * size).ok_or(refused)?;
            stored.fill(0..size, step, &mut values)?;
            let (shape, values) = ([loaded.chains, loaded.draws, size], Arc::new(values));
            loaded.variables.insert(stored.place, Draws { variable, shape, values });
        }
        loaded.index_names();
        Ok(loaded)
    }

    /// Some draws of one chain, with the [stored](Trace::stored) variables read into memory.
    ///
    /// # Errors
    ///
    /// If there are no such draws, they do not fit, or they cannot be read.
    pub fn excerpt(&self, chain: usize, draws: Range<usize>) -> Result<Self, TraceError> {
        if chain >= self.chains() || draws.start > draws.end || draws.end > self.draws() {
            let (expected, found) = (vec![self.chains(), self.draws()], vec![chain, draws.end]);
            return Err(TraceError::Shape { name: "excerpt".to_owned(), expected, found });
        }
        check_room(draws.len() * self.width())?;
        let rows = Slice::from(draws.clone());
        let mut excerpt = self.without_variables(1, draws.len(), |values| {
            values.row(chain).slice_axis(Axis(0), rows).to_owned().insert_axis(Axis(0))
        });
        let (mut held, mut stored) = (self.variables().iter(), self.stored().iter().peekable());
        for (place, variable) in self.all_variables().into_iter().enumerate() {
            let values = match stored.next_if(|stored| stored.place == place) {
                Some(stored) => stored.rows(chain, draws.clone())?,
                None => {
                    let all = held.next().expect("a variable that is not stored is held").flat();
                    let own = all.index_axis_move(Axis(0), chain).slice_axis_move(Axis(0), rows);
                    own.iter().copied().collect()
                }
            };
            excerpt.insert_buffer(variable.clone(), values.into())?;
        }
        Ok(excerpt)
    }

    /// The whole trace in order, as [excerpts](Trace::excerpt) of about 2 MB.
    pub fn excerpts(&self) -> impl Iterator<Item = Result<Self, TraceError>> {
        let runs = runs(self.chains(), self.draws(), self.width());
        runs.map(|(chain, draws)| self.excerpt(chain, draws))
    }

    /// The elements of all the variables.
    fn width(&self) -> usize {
        self.all_variables().into_iter().map(Variable::size).sum()
    }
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
    fn rows(&self, chain: usize, draws: Range<usize>) -> Result<Vec<f64>, TraceError> {
        let size = self.variable.size();
        let mut values = vec![0.0; draws.len() * size];
        self.fill_chain(chain, &Vec::from_iter(draws), 0..size, &mut values).map(|()| values)
    }

    /// Writes every `step`-th draw of some elements.
    fn fill(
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
fn runs(chains: usize, draws: usize, width: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let length = RUN.div_ceil(width.max(1));
    (0..chains).flat_map(move |chain| {
        (0..draws).step_by(length).map(move |first| (chain, first..draws.min(first + length)))
    })
}

fn check_room(numbers: usize) -> Result<(), TraceError> {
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
