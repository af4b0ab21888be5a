//! Symmetric matrices that list their upper triangle row by row.

use std::ops::Range;

use flujo_linalg::PaddedFactor;

pub(super) fn packed_length(order: usize) -> usize {
    order * (order + 1) / 2
}

/// Where each row lies in a packed matrix. It starts at the diagonal.
pub(super) fn packed_rows(order: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..order).scan(0, move |end, row| {
        *end += order - row;
        Some(*end - (order - row)..*end)
    })
}

/// Factors a packed matrix with `extra(row)` added to its diagonal, if that is positive definite.
pub(super) fn factor<'a>(
    packed: &[f64],
    order: usize,
    extra: impl Fn(usize) -> f64,
    memory: &'a mut [f64],
) -> Option<PaddedFactor<'a>> {
    let rows = PaddedFactor::rows_to_fill(memory, order).zip(packed_rows(order));
    for (at, (row, range)) in rows.enumerate() {
        row.copy_from_slice(&packed[range.clone()]);
        row[0] = packed[range.start] + extra(at);
    }
    PaddedFactor::decompose(memory, order).ok()
}

/// Copies `values` to the start of `room`, and pads them with zeros.
pub(super) fn load<'a>(room: &'a mut [f64], values: &[f64]) -> &'a mut [f64] {
    let vector = &mut room[..PaddedFactor::padded(values.len())];
    vector[PaddedFactor::padded(values.len()) - 4..].fill(0.0);
    vector[..values.len()].copy_from_slice(values);
    vector
}
