//! A position as named arrays, on the user's scale.

use flujo_core::{Data, Evaluator, Layout, Stream, Variable};
use ndarray::ArrayD;

/// Which of a layout's variables are meant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Among {
    /// Those that have a block.
    Parameters,
    All,
}

/// Variables at a position, on the user's scale.
pub(crate) fn named_values(
    layout: &Layout,
    evaluator: &mut dyn Evaluator,
    position: &[f64],
    stream: &mut Stream,
    among: Among,
) -> Data {
    let mut values = vec![0.0; layout.value_count()];
    evaluator.values(position, stream, &mut values);
    let mut rest = &values[..];
    let mut parameters = layout.blocks().iter().map(|block| block.variable).peekable();
    let mut data = Data::new();
    for (index, variable) in layout.variables().iter().enumerate() {
        let elements = rest.split_off(..variable.size()).unwrap_or_default();
        if parameters.next_if_eq(&index).is_some() || among == Among::All {
            insert_value(&mut data, variable, elements.iter().copied());
        }
    }
    data
}

/// Adds a variable with the first of these elements, as many as it has.
pub(crate) fn insert_value(
    data: &mut Data,
    variable: &Variable,
    elements: impl Iterator<Item = f64>,
) {
    let array = ArrayD::from_shape_vec(variable.shape(), elements.take(variable.size()).collect());
    data.insert(&variable.name, array.expect("there is a number for each element"));
}
