//! One formula over a whole array, in vector instructions.

use flujo_math::Block;
use ndarray::{Array, ArrayView, Dimension};

/// Applies `formula` to every element. Where a block gives no finite number, `single` has the last
/// word, since only a plain number can take the rare paths for NaN and for overflow.
pub(crate) fn map<I: Dimension>(
    values: &ArrayView<'_, f64, I>,
    formula: &dyn for<'b> Fn(Block<'b>) -> Block<'b>,
    single: &dyn Fn(f64) -> f64,
) -> Array<f64, I> {
    let values = values.as_standard_layout();
    let mut output = Array::zeros(values.raw_dim());
    if let (Some(input), Some(output)) = (values.as_slice(), output.as_slice_mut()) {
        fill(input, output, formula, single);
    }
    output
}

fn fill(
    input: &[f64],
    output: &mut [f64],
    formula: &dyn for<'b> Fn(Block<'b>) -> Block<'b>,
    single: &dyn Fn(f64) -> f64,
) {
    /// Few enough values to be in the cache still when they are looked over.
    const CHUNK: usize = 16_384;
    for (input, output) in input.chunks(CHUNK).zip(output.chunks_mut(CHUNK)) {
        Block::map([input], output, |[x]| formula(x));
        let is_rare = |x: f64, y: f64| !(x + y).is_finite();
        // Without an early exit this loop is vectorised.
        if input.iter().zip(&*output).fold(false, |any, (&x, &y)| any | is_rare(x, y)) {
            for (&x, y) in input.iter().zip(output).filter(|(x, y)| is_rare(**x, **y)) {
                *y = single(x);
            }
        }
    }
}
