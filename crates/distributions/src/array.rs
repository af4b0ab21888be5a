//! One formula over a whole array, in vector instructions.

use flujo_math::{Block, simd};
use ndarray::{Array, ArrayView, Dimension};

/// Applies `formula` to every element. Where a block gives no finite number, `single` has the last
/// word, since only a plain number can take the rare paths for NaN and for overflow.
pub(crate) fn map<I: Dimension>(
    values: &ArrayView<'_, f64, I>,
    formula: &dyn for<'b> Fn(Block<'b>) -> Block<'b>,
    single: &dyn Fn(f64) -> f64,
) -> Array<f64, I> {
    shaped(values, &|input| by_blocks(input, formula, single))
}

/// The same for a formula with only arithmetic on its argument, which needs no blocks.
pub(crate) fn map_arithmetic<I: Dimension>(
    values: &ArrayView<'_, f64, I>,
    formula: impl Fn(f64) -> f64 + Clone,
) -> Array<f64, I> {
    shaped(values, &|input| {
        let mut output = vec![0.0; input.len()];
        simd::map(input, &mut output, formula.clone());
        output
    })
}

fn shaped<I: Dimension>(
    values: &ArrayView<'_, f64, I>,
    compute: &dyn Fn(&[f64]) -> Vec<f64>,
) -> Array<f64, I> {
    let output = match values.as_slice() {
        Some(input) => compute(input),
        None => compute(&values.iter().copied().collect::<Vec<_>>()),
    };
    Array::from_shape_vec(values.raw_dim(), output).expect("there is one output for each input")
}

fn by_blocks(
    input: &[f64],
    formula: &dyn for<'b> Fn(Block<'b>) -> Block<'b>,
    single: &dyn Fn(f64) -> f64,
) -> Vec<f64> {
    let mut output = vec![0.0; input.len()];
    Block::map([input], &mut output, |[x]| formula(x));
    let is_rare = |x: f64, y: f64| !(x + y).is_finite();
    // Without an early exit this loop is vectorised.
    if input.iter().zip(&output).fold(false, |any, (&x, &y)| any | is_rare(x, y)) {
        for (&x, y) in input.iter().zip(&mut output).filter(|(x, y)| is_rare(**x, **y)) {
            *y = single(x);
        }
    }
    output
}
