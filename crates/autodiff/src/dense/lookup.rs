//! Indexing by positions that are known only at run time.

use std::ops::Range;

use crate::{Gradients, Inputs, Operation, Shape};

/// For the i-th position p, the `width` elements from `i · stride + p · width` on. A position that
/// is not a whole number below `length` gives NaN.
#[derive(Debug)]
pub(crate) struct TakeRows {
    pub length: usize,
    pub width: usize,
    pub stride: usize,
}

impl TakeRows {
    pub(crate) fn position(value: f64, length: usize) -> Option<usize> {
        Some(value as usize).filter(|&position| position as f64 == value && position < length)
    }

    fn sources(&self, positions: &[f64]) -> impl Iterator<Item = Option<Range<usize>>> {
        positions.iter().enumerate().map(|(row, &value)| {
            let start = row * self.stride + Self::position(value, self.length)? * self.width;
            Some(start..start + self.width)
        })
    }
}

impl Operation for TakeRows {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(Shape::Matrix(inputs[1].size(), self.width))
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        for (output, source) in output.chunks_mut(self.width).zip(self.sources(inputs.values(1))) {
            match source {
                Some(source) => output.copy_from_slice(&inputs.values(0)[source]),
                None => output.fill(f64::NAN),
            }
        }
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let adjoints = gradients.adjoint.chunks(self.width);
        let gradient = gradients.of(0);
        for (adjoint, source) in adjoints.zip(self.sources(inputs.values(1))) {
            let sums = &mut gradient[source.unwrap_or_default()];
            sums.iter_mut().zip(adjoint).for_each(|(sum, value)| *sum += value);
        }
    }
}
