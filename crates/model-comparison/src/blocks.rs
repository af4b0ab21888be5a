//! A value for each draw and row, read a block of rows at a time.

use std::ops::Range;

use ndarray::{ArrayBase, ArrayView3, Axis, CowArray, Data, Ix2, Ix3};
use rayon::prelude::*;

use crate::error::{Result, at_least, same_shape};
use crate::{ComparisonError, Fingerprint, SourceError};

/// The most values in a block, 32 MB, unless one row has more.
const BLOCK: usize = 1 << 22;
/// The rows that are gathered at once: four cache lines from each draw.
const TILE: usize = 32;
/// The draws that are read side by side, so that their cache misses overlap.
const GROUP: usize = 8;

/// A value for each draw and row, such as the pointwise log likelihood, that need not all be in
/// memory at once.
///
/// An `ndarray` array or view is one, as chain × draw × row, or as draw × row for a single chain.
pub trait Blocks: Sync {
    /// The numbers of chains, of draws in each, and of rows.
    fn extent(&self) -> (usize, usize, usize);

    /// Some rows, as chain × draw × row. Blocks of up to 32 MB are asked for, one at a time.
    ///
    /// # Errors
    ///
    /// If they cannot be computed or read.
    fn block(&self, rows: Range<usize>)
    -> std::result::Result<CowArray<'_, f64, Ix3>, SourceError>;

    /// What to call each row. By default they are `row 0`, `row 1` and so on.
    fn row_names(&self) -> Option<Vec<String>> {
        None
    }

    /// The fingerprint of the observed values, which results then carry.
    fn fingerprint(&self) -> Option<Fingerprint> {
        None
    }
}

type Block<'a> = std::result::Result<CowArray<'a, f64, Ix3>, SourceError>;

impl<S: Data<Elem = f64> + Sync> Blocks for ArrayBase<S, Ix3> {
    fn extent(&self) -> (usize, usize, usize) {
        self.dim()
    }

    fn block(&self, rows: Range<usize>) -> Block<'_> {
        Ok(self.slice_axis(Axis(2), rows.into()).into())
    }
}

impl<S: Data<Elem = f64> + Sync> Blocks for ArrayBase<S, Ix2> {
    fn extent(&self) -> (usize, usize, usize) {
        (1, self.nrows(), self.ncols())
    }

    fn block(&self, rows: Range<usize>) -> Block<'_> {
        Ok(self.slice_axis(Axis(1), rows.into()).insert_axis(Axis(0)).into())
    }
}

/// The given names, or numbers in their place.
pub(crate) fn names_or_numbers(names: Option<Vec<String>>, rows: usize) -> Result<Vec<String>> {
    let names = names.unwrap_or_else(|| (0..rows).map(|row| format!("row {row}")).collect());
    same_shape("the number of row names", &[rows], &[names.len()])?;
    Ok(names)
}

/// A source whose values are checked as they are read.
pub(crate) struct Reader<'a> {
    source: &'a dyn Blocks,
    pub chains: usize,
    /// The draws of all the chains.
    pub draws: usize,
    pub names: Vec<String>,
    /// The least value allowed.
    least: f64,
}

impl<'a> Reader<'a> {
    /// Reads finite values.
    pub(crate) fn new(source: &'a dyn Blocks) -> Result<Self> {
        Self::named(source, names_or_numbers(source.row_names(), source.extent().2)?, f64::MIN)
    }

    pub(crate) fn named(source: &'a dyn Blocks, names: Vec<String>, least: f64) -> Result<Self> {
        let (chains, length, rows) = source.extent();
        same_shape("the number of rows", &[names.len()], &[rows])?;
        at_least("rows", rows, 1)?;
        let draws = chains.saturating_mul(length);
        at_least("draws", draws, 2)?;
        Ok(Self { source, chains, draws, names, least })
    }

    /// Reads finite values that pair off with this reader's.
    pub(crate) fn beside<'b>(&self, source: &'b dyn Blocks) -> Result<Reader<'b>> {
        let (chains, length, rows) = source.extent();
        let (expected, found) = ([self.draws, self.rows()], [chains.saturating_mul(length), rows]);
        same_shape("the numbers of draws and rows", &expected, &found)?;
        Reader::named(source, self.names.clone(), f64::MIN)
    }

    pub(crate) fn rows(&self) -> usize {
        self.names.len()
    }

    /// `task` of each row's draws, which have their chains end to end.
    pub(crate) fn map<T: Send>(&self, task: impl Fn(&[f64]) -> Result<T> + Sync) -> Result<Vec<T>> {
        map_rows([self], 0..self.rows(), |_, [values]| task(values))
    }

    /// Each draw's sum over some rows.
    pub(crate) fn sum(&self, rows: Range<usize>) -> Result<Vec<f64>> {
        let mut sums = vec![0.0; self.draws];
        for rows in pieces(rows, BLOCK / self.draws) {
            let block = self.block(rows.clone())?;
            let mut gathered = Vec::new();
            for tile in pieces(0..rows.len(), TILE) {
                gather(block.slice_axis(Axis(2), tile.clone().into()), &mut gathered);
                for (row, values) in tile.zip(gathered.chunks(stride(self.draws))) {
                    let values = self.checked(rows.start + row, values)?;
                    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                }
            }
        }
        Ok(sums)
    }

    fn block(&self, rows: Range<usize>) -> Result<CowArray<'a, f64, Ix3>> {
        let expected = [self.chains, self.draws / self.chains, rows.len()];
        let block = self.source.block(rows)?;
        same_shape("the shape of a block", &expected, block.shape())?;
        Ok(block)
    }

    /// One row's draws, without the padding after them.
    fn checked<'v>(&self, row: usize, values: &'v [f64]) -> Result<&'v [f64]> {
        let values = &values[..self.draws];
        let is_bad = |value: &f64| !(self.least..f64::INFINITY).contains(value);
        // A finite sum clears them all at once.
        if !ndarray::aview1(values).sum().is_finite()
            && let Some(at) = values.iter().position(is_bad)
        {
            let (name, length) = (self.names[row].clone(), self.draws / self.chains);
            let (chain, draw) = (at / length, at % length);
            return Err(ComparisonError::NotFinite { name, row, chain, draw, value: values[at] });
        }
        Ok(values)
    }
}

/// `task` of each of some rows and its draws from every reader, in parallel. The error is that of
/// the first row to fail, whatever the threads do.
pub(crate) fn map_rows<const N: usize, T: Send>(
    readers: [&Reader<'_>; N],
    rows: Range<usize>,
    task: impl Fn(usize, [&[f64]; N]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let draws = readers[0].draws;
    let mut results = Vec::with_capacity(rows.len());
    for rows in pieces(rows, BLOCK / draws) {
        let blocks = readers.iter().map(|reader| reader.block(rows.clone()));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let run = |gathered: &mut [Vec<f64>; N], tile: Range<usize>| {
            for (block, gathered) in blocks.iter().zip(gathered.iter_mut()) {
                gather(block.slice_axis(Axis(2), tile.clone().into()), gathered);
            }
            let row_result = |(place, row): (usize, usize)| {
                let (row, mut values) = (rows.start + row, [&[][..]; N]);
                for at in 0..N {
                    values[at] =
                        readers[at].checked(row, &gathered[at][place * stride(draws)..])?;
                }
                task(row, values)
            };
            tile.enumerate().map(row_result).collect::<Result<Vec<T>>>()
        };
        let tiles: Vec<_> = pieces(0..rows.len(), TILE).collect();
        let tiles: Vec<_> =
            tiles.into_par_iter().map_init(|| [const { Vec::new() }; N], run).collect();
        for tile in tiles {
            results.extend(tile?);
        }
    }
    Ok(results)
}

/// Cuts a range into pieces of `size`, or of 1.
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let (size, end) = (size.max(1), range.end);
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// The distance between gathered rows: an odd number of cache lines, so that they share no set.
fn stride(draws: usize) -> usize {
    8 * (draws.div_ceil(8) | 1)
}

/// Copies chain × draw × row so that each row's draws lie together.
fn gather(tile: ArrayView3<'_, f64>, gathered: &mut Vec<f64>) {
    let (chains, length, rows) = tile.dim();
    let stride = stride(chains * length);
    gathered.resize(rows * stride, 0.0);
    for (chain, draws) in tile.outer_iter().enumerate() {
        for (group, draws) in draws.axis_chunks_iter(Axis(0), GROUP).enumerate() {
            let slots = gathered[chain * length + group * GROUP..].chunks_mut(stride);
            if draws.nrows() == GROUP && draws.row(0).is_standard_layout() {
                let draws: [&[f64]; GROUP] = std::array::from_fn(|draw| {
                    draws.index_axis_move(Axis(0), draw).to_slice().expect("it is contiguous")
                });
                for (row, slots) in slots.enumerate().take(rows) {
                    slots[..GROUP].copy_from_slice(&draws.map(|draw| draw[row]));
                }
            } else {
                for (slots, row) in slots.zip(draws.columns()) {
                    slots.iter_mut().zip(row).for_each(|(slot, &value)| *slot = value);
                }
            }
        }
    }
}
