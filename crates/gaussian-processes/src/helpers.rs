//! A prior for a length-scale, distances on a sphere, and the bins of a Cox process.

use flujo_core::Column;
use flujo_distributions::{Elicitable, InverseGamma};
use ndarray::{Array1, Array2};

use crate::points::{Points, extent};
use crate::{Kernel, ProcessError};

const MOST_BINS: usize = 100_000_000;
/// The distances between this many points take about a second.
const MOST_POINTS: usize = 50_000;

/// A prior that keeps a length-scale to what these inputs can tell: the inverse gamma of greatest
/// entropy with 95% of its mass from twice their least distance to two thirds of their greatest.
///
/// Over a wide interval nearly all of that mass lies in the upper part, which in effect rules out
/// length-scales below a fifteenth of the range. For a long series, state a prior of your own.
///
/// The inputs are a vector, or a matrix with a row for each point. For a length-scale of one
/// column, give that column.
///
/// ```
/// let hours: Vec<f64> = (0..24).map(f64::from).collect();
/// let prior = flujo_gaussian_processes::length_scale_prior(&hours)?;
/// assert!((prior.shape() - 5.055).abs() < 1e-3 && (prior.scale() - 30.607).abs() < 1e-2);
/// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
/// ```
///
/// # Errors
///
/// If an input is not finite, the inputs are too few to leave such an interval, or a matrix has
/// over 50,000 rows.
pub fn length_scale_prior(x: impl Into<Column>) -> Result<InverseGamma, ProcessError> {
    let mut points = Points::read("x", x)?;
    if let [column] = &mut points.columns[..] {
        column.sort_by(f64::total_cmp);
        let gaps = column.windows(2).map(|pair| pair[1] - pair[0]);
        return prior_within("x", gaps.chain([extent(column).1 - extent(column).0]));
    }
    if points.rows() > MOST_POINTS {
        return Err(ProcessError::input(
            "x",
            format!("has over {MOST_POINTS} rows; give a sample of them"),
        ));
    }
    let distance = |first: usize, second: usize| {
        points.columns.iter().map(|x| (x[first] - x[second]).powi(2)).sum::<f64>().sqrt()
    };
    let pairs = (0..points.rows()).flat_map(|row| (0..row).map(move |other| (row, other)));
    prior_within("x", pairs.map(|(row, other)| distance(row, other)))
}

/// [`length_scale_prior`] from the distances between the points, as a vector or a table.
///
/// # Errors
///
/// If a distance is negative or not finite, or the distances leave no such interval.
pub fn length_scale_prior_from_distances(
    distances: impl Into<Column>,
) -> Result<InverseGamma, ProcessError> {
    let distances = Points::read("distances", distances)?.columns.concat();
    match distances.iter().find(|distance| **distance < 0.0) {
        Some(distance) => {
            Err(ProcessError::input("distances", format!("has {distance}, which is negative")))
        }
        None => prior_within("distances", distances.into_iter()),
    }
}

/// The table of great-circle distances on a sphere of this radius, for
/// [`length_scale_prior_from_distances`] or [`Kernel::with_distance_table`]. Each row of `places` is
/// a longitude and a latitude, in degrees.
///
/// ```
/// let places = ndarray::array![[0.0, 0.0], [45.0, 90.0]];
/// let distances = flujo_gaussian_processes::great_circle_distances(places, 6371.0)?;
/// assert_eq!(distances[[0, 1]].round(), 10_008.0);
/// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
/// ```
///
/// # Errors
///
/// As [`Kernel::covariance`], or if a latitude is beyond ±90 or the radius is not positive.
pub fn great_circle_distances(
    places: impl Into<Column>,
    radius: f64,
) -> Result<Array2<f64>, ProcessError> {
    let distance = Kernel::<f64>::custom("Distance", [], |pair, []| pair.distance());
    let table = distance.on_great_circles(radius).covariance(places)?;
    // Rounding leaves a place about 1e-16 radians from itself, which would pass for the least gap.
    Ok(table.mapv_into(|distance| if distance < 1e-13 * radius { 0.0 } else { distance }))
}

fn prior_within(
    name: &str,
    distances: impl Iterator<Item = f64>,
) -> Result<InverseGamma, ProcessError> {
    let positive = distances.filter(|distance| *distance > 0.0);
    let (least, greatest) =
        positive.fold((f64::INFINITY, 0.0), |(low, high), d| (d.min(low), d.max(high)));
    let (lower, upper) = (2.0 * least, greatest / 1.5);
    if lower >= upper {
        let problem =
            "has too few distinct points to suggest a length-scale; state a prior yourself";
        return Err(ProcessError::input(name, problem));
    }
    let prior = InverseGamma::elicit().max_entropy(lower, upper, 0.95);
    prior.map_err(|error| ProcessError::input(name, format!("suggests no length-scale: {error}")))
}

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
