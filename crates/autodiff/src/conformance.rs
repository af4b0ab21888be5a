//! The check that an operation's pullback is the derivative of its value.

use crate::{Gradient, Operation, Shape};

/// Panics unless an operation's pullback agrees with central differences of its value, in every
/// element of these inputs. Choose a point where it is smooth.
///
/// The outputs are summed with unequal weights, so a pullback that ignores its adjoint or
/// transposes it is caught.
#[track_caller]
pub fn assert_pullback_agrees(operation: impl Operation, inputs: &[(Shape, &[f64])]) {
    let name = format!("{operation:?}");
    let point: Vec<_> = inputs.iter().flat_map(|input| input.1).copied().collect();
    let function = Gradient::of(point.len(), |graph, all| {
        let mut end = 0;
        let cut = |&(shape, values): &(Shape, &[f64])| {
            end += values.len();
            all.slice(end - values.len()..end).reshape(shape)
        };
        let output = graph.call(operation, &inputs.iter().map(cut).collect::<Vec<_>>());
        let weights: Vec<_> =
            (1..=output.shape().size()).map(|at| (at as f64).cos() + 2.0).collect();
        output.reshape(weights.len()) * graph.constant(weights)
    });
    let mut function = function.unwrap_or_else(|error| panic!("{name} does not compile: {error}"));
    let (mut gradient, mut scratch) = (vec![0.0; point.len()], vec![0.0; point.len()]);
    let value = function.evaluate(&point, &mut gradient).expect("the lengths agree");
    for (element, &found) in gradient.iter().enumerate() {
        let step = 1e-4 * if point[element] == 0.0 { 1.0 } else { point[element].abs() };
        let mut at = |steps: f64| {
            let mut moved = point.clone();
            moved[element] += steps * step;
            function.evaluate(&moved, &mut scratch).expect("the lengths agree")
        };
        let expected = (8.0 * (at(1.0) - at(-1.0)) - (at(2.0) - at(-2.0))) / (12.0 * step);
        let tolerance = 1e-7 * expected.abs() + 100.0 * f64::EPSILON * value.abs() / step;
        assert!(
            (found - expected).abs() <= tolerance,
            "{name}: the pullback gives {found} for element {element} of the inputs, but \
             differences give {expected}"
        );
    }
}
