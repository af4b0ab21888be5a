//! The search for a point from which a chain can start.

use flujo_core::{Data, ParameterBlock, SampleError, Stream, Target, ValueError};
use rand::RngExt;

use crate::density::{Density, Point};
use crate::space::{Integer, Space};
use crate::values::{Among, named_values};

/// The search first draws each coordinate from (−2, 2).
const RADIUS: f64 = 2.0;
/// The radius doubles this many times, to about 10⁹.
const STAGES: usize = 30;
const TRIES_IN_A_STAGE: usize = 24;

/// Where chains may start.
pub(crate) struct Search<'a> {
    pub target: &'a dyn Target,
    pub space: &'a Space<'a>,
    /// The user's values for some of the parameters.
    pub given: &'a Data,
}

impl Search<'_> {
    /// Finds a point with a finite log density and gradient, at which the given parameters have
    /// exactly their values.
    pub(crate) fn find(
        &self,
        density: &mut Density<'_>,
        stream: &mut Stream,
    ) -> Result<Point, SampleError> {
        let Self { target, space, given } = *self;
        let mut point = Point::zeros(target.layout().dimension());
        let mut first_failure: Option<Point> = None;
        let mut misplaced = None;
        let is_given = |block: &ParameterBlock| {
            given.get(&space.layout.variables()[block.variable].name).is_some()
        };
        let mut tries = 0;
        while tries < STAGES * TRIES_IN_A_STAGE {
            // A count may have to be huge while the continuous coordinates are not.
            let stays_near = !space.integers.is_empty() && tries % 8 >= 4;
            propose(&mut point.position, if stays_near { 0 } else { tries }, stream);
            propose_integers(&mut point.position, &space.integers, tries, stream);
            tries += 1;
            match target.place(given, &mut point.position) {
                Ok(()) => {}
                // A bound may depend on a parameter that was not given, so another try may pass.
                Err(error @ ValueError::Outside { .. }) => {
                    misplaced.get_or_insert(error);
                    continue;
                }
                Err(error) => return Err(error.into()),
            }
            check_integers(space, &point.position)?;
            evaluate(&mut point, space, density);
            if point.is_finite() {
                return Ok(self.retreat(point, density));
            }
            density.reject(&point);
            first_failure.get_or_insert_with(|| point.clone());
            if space.layout.blocks().iter().all(is_given) {
                break;
            }
        }
        match (first_failure, misplaced) {
            (None, Some(error)) => Err(error.into()),
            (failure, _) => {
                let reason = explain(target, &failure.unwrap_or(point));
                Err(SampleError::NoStart { tries, reason })
            }
        }
    }

    /// Halves the distance to the origin for as long as that cuts a huge −ln density a hundredfold.
    ///
    /// Only an exponential wall is so steep, such as that of exp(βx) for a large predictor x. A
    /// chain would take hundreds of iterations to climb down it. Other starts stay where they fell,
    /// far apart, as R-hat needs them.
    fn retreat(&self, mut point: Point, density: &mut Density<'_>) -> Point {
        let Self { target, space, given } = *self;
        while point.log_density < -1e4 && !space.continuous.is_empty() {
            let mut nearer = point.clone();
            space.continuous.iter().for_each(|&coordinate| nearer.position[coordinate] *= 0.5);
            if target.place(given, &mut nearer.position).is_err() {
                break;
            }
            evaluate(&mut nearer, space, density);
            if !nearer.is_finite() || nearer.log_density < 0.01 * point.log_density {
                density.reject(&nearer);
                break;
            }
            point = nearer;
        }
        point
    }

    /// The parameters at a point, on the user's scale.
    pub(crate) fn values(
        &self,
        density: &mut Density<'_>,
        point: &Point,
        stream: &mut Stream,
    ) -> Data {
        let (evaluator, position) = density.locate(point);
        named_values(self.space.layout, evaluator, position, stream, Among::Parameters)
    }
}

/// Evaluates a point that has all the coordinates, and clears the slopes that mean nothing.
fn evaluate(point: &mut Point, space: &Space<'_>, density: &mut Density<'_>) {
    if !density.uses_gradient {
        density.gradients += 1;
        let Point { position, gradient, log_density } = point;
        *log_density = density.evaluator().log_density_only(position, gradient);
        return gradient.fill(0.0);
    }
    density.evaluate(point);
    space.integers.iter().for_each(|range| point.gradient[range.coordinate] = 0.0);
}

/// Refuses a given value that is not one of its coordinate's.
fn check_integers(space: &Space<'_>, position: &[f64]) -> Result<(), ValueError> {
    let mut values = space.integers.iter().map(|range| (range, position[range.coordinate]));
    match values.find(|(range, value)| !range.contains(*value) || value.fract() != 0.0) {
        None => Ok(()),
        Some((range, value)) => Err(ValueError::Outside {
            element: space.layout.coordinate_name(range.coordinate),
            value,
            support: format!("a whole number from {} to {}", range.lower, range.upper),
        }),
    }
}

/// Most tries widen the box. Some shrink it, for a support that is narrow around zero, and some
/// shift it whole, for one that needs many coordinates on the same side.
fn propose(position: &mut [f64], index: usize, stream: &mut Stream) {
    let factor = 2_f64.powi((index / TRIES_IN_A_STAGE) as i32);
    let mut uniform = |radius: f64| stream.random_range(-radius..radius);
    let (centre, radius) = match index % 4 {
        1 => (uniform(RADIUS * factor), 0.25 * RADIUS),
        3 => (0.0, RADIUS / factor),
        _ => (0.0, RADIUS * factor),
    };
    position.fill_with(|| centre + uniform(radius));
}

/// Places each whole number a share of the way through a span: its range, or a part of it that
/// widens from a bound or from zero. Some tries give all the same share, for counts that must all
/// be large, and some give rising shares, for changepoints that must be in order.
fn propose_integers(position: &mut [f64], integers: &[Integer], index: usize, stream: &mut Stream) {
    let mut shares: Vec<f64> = integers.iter().map(|_| stream.random()).collect();
    match (index % 3, shares.first()) {
        (1, Some(&first)) => shares.fill(first),
        (2, _) => shares.sort_by(f64::total_cmp),
        _ => {}
    }
    let width = 2.0 * RADIUS * 2_f64.powi((index / TRIES_IN_A_STAGE) as i32);
    for (range, share) in integers.iter().zip(shares) {
        let span = width.min(range.count());
        let (first, span) = match range.has_bounds() {
            [true, true] if index % 4 != 3 => (range.lower, range.count()),
            [true, _] => (range.lower, span),
            [false, true] => (range.upper - span + 1.0, span),
            [false, false] => (-0.5 * span, span),
        };
        position[range.coordinate] = (first + (share * span).floor()).min(range.upper);
    }
}

/// Why the log density or its gradient is not finite at a point.
pub(crate) fn explain(target: &dyn Target, point: &Point) -> String {
    target.explain(&point.position).unwrap_or_else(|| {
        match point.gradient.iter().position(|slope| !slope.is_finite()) {
            Some(index) if point.log_density.is_finite() => {
                let name = target.layout().coordinate_name(index);
                format!("the gradient for `{name}` is {}", point.gradient[index])
            }
            _ => format!("the log density is {}", point.log_density),
        }
    })
}
