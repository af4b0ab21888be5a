//! The bins of a Cox process.

use flujo_core::Column;
use ndarray::{Array1, Array2};

use crate::ProcessError;
use crate::points::{Points, extent};

const MOST_BINS: usize = 100_000_000;

/// Events counted in equal bins, for a Cox process: counts ~ Poisson(exposure · exp f(centres)).
///
/// A bin includes its lower edge, and the last also its upper one.
///
/// ```
/// let bins = flujo_gaussian_processes::Bins::of([0.0, 0.5, 3.0, 6.0], [3])?;
/// assert_eq!(bins.counts.to_vec(), [2.0, 1.0, 1.0]);
/// assert_eq!((bins.centres[[0, 0]], bins.widths[0]), (1.0, 2.0));
/// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    /// The number of events in each bin. The last dimension varies fastest.
    pub counts: Array1<f64>,
    /// The middle of each bin, as bin × dimension.
    pub centres: Array2<f64>,
    /// The width of a bin in each dimension.
    pub widths: Vec<f64>,
    /// The length or area of a bin, so that exp f is a rate in the units of the events.
    pub exposure: f64,
    /// The edges of the bins in each dimension.
    pub edges: Vec<Vec<f64>>,
}

impl Bins {
    /// So many bins in each dimension, from the first event to the last. The events are a vector,
    /// or a matrix with a row for each.
    ///
    /// # Errors
    ///
    /// As [`Bins::within`], or if the events do not spread out.
    pub fn of<const N: usize>(
        events: impl Into<Column>,
        bins: [usize; N],
    ) -> Result<Self, ProcessError> {
        let events = Points::read("events", events)?;
        Self::count(&events, &bins, &events.columns.iter().map(|x| extent(x)).collect::<Vec<_>>())
    }

    /// So many bins in each dimension, over the window that was watched.
    ///
    /// # Errors
    ///
    /// If an event is not finite or lies outside the window, the events have other dimensions than
    /// the bins, or there are no bins or over 10⁸.
    pub fn within<const N: usize>(
        events: impl Into<Column>,
        bins: [usize; N],
        window: [(f64, f64); N],
    ) -> Result<Self, ProcessError> {
        Self::count(&Points::read("events", events)?, &bins, &window)
    }

    fn count(events: &Points, bins: &[usize], window: &[(f64, f64)]) -> Result<Self, ProcessError> {
        let total = bins.iter().fold(1, |total: usize, &count| total.saturating_mul(count));
        if events.columns.len() != bins.len() || !(1..=MOST_BINS).contains(&total) {
            let problem = format!(
                "is {bins:?}, but must give a number for each of the events' {} column(s), and from \
                 1 to {MOST_BINS} in all",
                events.columns.len()
            );
            return Err(ProcessError::input("bins", problem));
        }
        let (mut places, mut widths, mut all_edges) =
            (vec![0; events.rows()], Vec::new(), Vec::new());
        for ((column, &count), &(low, high)) in events.columns.iter().zip(bins).zip(window) {
            let width = (high - low) / count as f64;
            if !(width.is_finite() && width > 0.0) {
                let problem =
                    format!("span {low} to {high}, which has no width; give `within` a window");
                return Err(ProcessError::input("events", problem));
            }
            let edges: Vec<_> =
                (0..count).map(|at| low + at as f64 * width).chain([high]).collect();
            for (row, (place, x)) in places.iter_mut().zip(column).enumerate() {
                if !(low..=high).contains(x) {
                    let problem =
                        format!("has {x} in row {row}, outside the window from {low} to {high}");
                    return Err(ProcessError::input("events", problem));
                }
                *place = *place * count + edges[1..count].partition_point(|edge| edge <= x);
            }
            widths.push(width);
            all_edges.push(edges);
        }
        let mut counts = Array1::zeros(total);
        places.into_iter().for_each(|place| counts[place] += 1.0);
        let centres = Array2::from_shape_fn((total, bins.len()), |(bin, axis)| {
            let at = bin / bins[axis + 1..].iter().product::<usize>() % bins[axis];
            all_edges[axis][at] + 0.5 * widths[axis]
        });
        Ok(Self { counts, centres, exposure: widths.iter().product(), widths, edges: all_edges })
    }
}
