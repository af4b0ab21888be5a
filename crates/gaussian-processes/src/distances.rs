//! The distances between inputs, and the prior that they suggest for a length-scale.

use flujo_core::Column;
use flujo_distributions::{Elicitable, InverseGamma};
use ndarray::Array2;

use crate::points::{Points, span};
use crate::{Kernel, ProcessError};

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
        return prior_within("x", gaps.chain([span(column)]));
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
