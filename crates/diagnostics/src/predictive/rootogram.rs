//! The frequencies of counts.

use super::Predictive;
use crate::histogram::{bin_of, whole_edges};
use crate::order::Order;
use crate::{Band, Undefined, input};

/// The bins of a range that is too wide for one a count.
const WIDE_BINS: usize = 50;

/// How often each count was observed and replicated. Draw these on a square-root scale.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rootogram {
    /// The bins' edges, halfway between counts. Each bin is one count, unless they span over 100.
    pub edges: Vec<f64>,
    /// The number of observations in each bin.
    pub observed: Vec<f64>,
    /// The mean number in a replicated data set.
    pub expected: Vec<f64>,
    /// The equal-tailed interval of that number.
    pub band: Band,
    /// The mean number that are in no bin.
    pub outside: f64,
}

impl Predictive<'_> {
    /// The frequencies of counts, over the range of the observations and of a typical replicate.
    ///
    /// # Errors
    ///
    /// If a value is not a whole number, or the mass of the band is not in (0, 1].
    pub fn rootogram(&self, mass: f64) -> Result<Rootogram, Undefined> {
        self.require("a whole number", |value| value.fract() == 0.0)?;
        input::each("observations", &self.0.observed, "below 1e15", input::is_whole)?;
        let extremes = |data: &[f64]| input::extremes(data.iter().copied());
        let (least, greatest) = extremes(&self.0.observed);
        let ranges: Band = self.0.map_rows(extremes).into_iter().collect();
        let typical = |ends: &[f64]| Order::new(ends).median().round().clamp(-1e15, 1e15);
        let (least, greatest) =
            (least.min(typical(&ranges.lower)), greatest.max(typical(&ranges.upper)));
        let edges = whole_edges(least, greatest, WIDE_BINS);
        let frequencies = |data: &[f64]| {
            let mut counts = vec![0.0; edges.len() - 1];
            data.iter().filter_map(|&value| bin_of(&edges, value)).for_each(|at| counts[at] += 1.0);
            counts
        };
        let replicated = self.curves(edges.len() - 1, frequencies)?;
        let expected = replicated.mean();
        Ok(Rootogram {
            observed: frequencies(&self.0.observed),
            band: replicated.equal_tailed(mass)?,
            outside: (self.0.observed.len() as f64 - expected.iter().sum::<f64>()).max(0.0),
            expected,
            edges,
        })
    }
}
