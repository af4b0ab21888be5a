//! Draws from a packed covariance that may be singular.
//!
//! A smooth kernel on a fine grid has low numerical rank r, which Cholesky's method with pivoting
//! finds in n r² operations, with no jitter.

use fearless_simd::dispatch;
use flujo_linalg::PaddedFactor;
use flujo_math::simd::level;

use super::packed::{factor, load, packed_rows};

/// The share of a variance that may be left out, or added. It is a little above rounding.
const NEGLIGIBLE: f64 = 1e-13;

/// A share of a variance that rounding cannot take away, so that losing it shows an invalid kernel.
pub(super) const INDEFINITE: f64 = 1e-6;

pub(super) fn scratch(order: usize) -> usize {
    PaddedFactor::length(order) + 2 * PaddedFactor::padded(order)
}

/// Colours standard normals, or gives NaN if the matrix is no covariance.
pub(super) fn draw(packed: &[f64], normals: &[f64], output: &mut [f64], scratch: &mut [f64]) {
    let order = output.len();
    // Past this rank, the method without pivoting is quicker.
    if pivoted(packed, normals, (order / 5).max(40), output, scratch) {
        return;
    }
    let (vector, room) = scratch.split_at_mut(PaddedFactor::padded(order));
    let extra = |row| 10.0 * NEGLIGIBLE * packed[start(order, row)];
    if let Some(factor) = factor(packed, order, extra, room) {
        factor.colour(load(vector, normals));
        output.copy_from_slice(&vector[..order]);
    } else {
        pivoted(packed, normals, order, output, scratch);
    }
}

/// Where a row starts in a packed matrix.
fn start(order: usize, row: usize) -> usize {
    row * (2 * order + 1 - row) / 2
}

/// Whether the rank is at most `most`, in which case the output is written.
fn pivoted(
    packed: &[f64],
    normals: &[f64],
    most: usize,
    output: &mut [f64],
    scratch: &mut [f64],
) -> bool {
    let order = output.len();
    // The share of each variance that the columns so far leave unexplained.
    let (shares, rest) = scratch.split_at_mut(order);
    let (scales, columns) = rest.split_at_mut(order);
    for ((share, scale), row) in shares.iter_mut().zip(&mut *scales).zip(packed_rows(order)) {
        let variance = packed[row.start];
        *scale = if variance > 0.0 { variance.recip().min(f64::MAX) } else { 0.0 };
        *share = if variance >= 0.0 { variance * *scale } else { -1.0 };
    }
    output.fill(0.0);
    for (rank, normal) in normals.iter().enumerate() {
        let larger = |best: (usize, f64), (at, &share): (usize, &f64)| {
            if share > best.1 { (at, share) } else { best }
        };
        let (pivot, share) = shares.iter().enumerate().fold((0, NEGLIGIBLE), larger);
        if share == NEGLIGIBLE {
            break;
        }
        if rank == most {
            return false;
        }
        let (earlier, column) = columns[..(rank + 1) * order].split_at_mut(rank * order);
        for (row, range) in packed_rows(order).take(pivot).enumerate() {
            column[row] = packed[range.start + pivot - row];
        }
        column[pivot..].copy_from_slice(&packed[start(order, pivot)..][..order - pivot]);
        let reciprocal = (scales[pivot] / share).sqrt();
        dispatch!(level(), _ => {
            for other in earlier.chunks_exact(order) {
                let weight = other[pivot];
                column.iter_mut().zip(other).for_each(|(value, other)| *value -= weight * other);
            }
            for (((value, share), scale), output) in column.iter_mut().zip(&mut *shares).zip(&*scales).zip(&mut *output) {
                *value *= reciprocal;
                *share -= *value * *value * scale;
                *output += *value * normal;
            }
        });
        shares[pivot] = 0.0;
    }
    if !shares.iter().all(|&share| share >= -INDEFINITE) {
        output.fill(f64::NAN);
    }
    true
}
