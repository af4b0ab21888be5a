//! The search for a point from which a chain can start.

use flujo_core::{Data, Evaluator, SampleError, Stream, Target, ValueError};
use ndarray::ArrayD;
use rand::RngExt;

use crate::density::{Density, Point};

/// The search first draws each coordinate from (−2, 2).
const RADIUS: f64 = 2.0;
/// The radius doubles this many times, to about 10⁹.
const STAGES: usize = 30;
const TRIES_IN_A_STAGE: usize = 24;

/// Finds a point with a finite log density and gradient, at which the parameters named in `given`
/// have exactly those values.
pub(crate) fn find(
    target: &dyn Target,
    given: &Data,
    density: &mut Density<'_>,
    stream: &mut Stream,
) -> Result<Point, SampleError> {
    let mut point = Point::zeros(target.layout().dimension());
    let mut first_failure: Option<Point> = None;
    let mut misplaced = None;
    let mut tries = 0;
    while tries < STAGES * TRIES_IN_A_STAGE {
        propose(&mut point.position, tries, stream);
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
        if first_failure.as_ref().is_some_and(|first| *first.position == *point.position) {
            // Every coordinate was given.
            tries -= 1;
            break;
        }
        density.evaluate(&mut point);
        if point.is_finite() {
            return Ok(retreat(point, target, given, density));
        }
        density.reject(&point);
        first_failure.get_or_insert_with(|| point.clone());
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
/// Only an exponential wall is so steep, such as that of exp(βx) for a large predictor x. A chain
/// would take hundreds of iterations to climb down it. Other starts stay where they fell, far
/// apart, as R-hat needs them.
fn retreat(
    mut point: Point,
    target: &dyn Target,
    given: &Data,
    density: &mut Density<'_>,
) -> Point {
    while point.log_density < -1e4 {
        let mut nearer = point.clone();
        nearer.position.iter_mut().for_each(|coordinate| *coordinate *= 0.5);
        if target.place(given, &mut nearer.position).is_err() {
            break;
        }
        density.evaluate(&mut nearer);
        if !nearer.is_finite() || nearer.log_density < 0.01 * point.log_density {
            density.reject(&nearer);
            break;
        }
        point = nearer;
    }
    point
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

fn explain(target: &dyn Target, point: &Point) -> String {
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

/// The parameters at `position`, on the user's scale.
pub(crate) fn values(
    target: &dyn Target,
    evaluator: &mut dyn Evaluator,
    position: &[f64],
    stream: &mut Stream,
) -> Data {
    let layout = target.layout();
    let mut values = vec![0.0; layout.value_count()];
    evaluator.values(position, stream, &mut values);
    let mut values = values.into_iter();
    let mut parameters = layout.blocks().iter().map(|block| block.variable).peekable();
    let mut data = Data::new();
    for (index, variable) in layout.variables().iter().enumerate() {
        let elements = values.by_ref().take(variable.size()).collect();
        if parameters.next_if_eq(&index).is_some() {
            let array = ArrayD::from_shape_vec(variable.shape(), elements);
            data.insert(&variable.name, array.expect("the size is the product of the shape"));
        }
    }
    data
}
