//! A Cholesky factor laid out for vector registers.
//!
//! Work goes by bands of four rows, whose 4 × 8 tiles stay in registers.

mod decompose;
mod invert;
mod solve;
mod tile;

use tile::{Corner, Quad};

/// Above this order, faer's blocking for the cache wins.
const LARGEST_BY_HAND: usize = 240;

/// The upper triangular U with Uᵀ U = A, in the caller's memory. It suits a matrix that is factored
/// at every gradient, and also gives the inverse and derivatives.
///
/// The memory holds a row-major square, [padded](Self::padded) by the identity, and then the
/// reciprocals of its diagonal. Vectors are padded with zeros. A slice that is too short panics.
///
/// ```
/// use flujo_linalg::PaddedFactor;
///
/// let mut memory = vec![0.0; PaddedFactor::length(2)];
/// for (row, values) in PaddedFactor::rows_to_fill(&mut memory, 2).zip([&[4.0, 2.0][..], &[5.0]]) {
///     row.copy_from_slice(values);
/// }
/// let factor = PaddedFactor::decompose(&mut memory, 2)?;
/// let mut x = [8.0, 12.0, 0.0, 0.0];
/// factor.whiten(&mut x);
/// factor.whiten_transposed(&mut x);
/// assert_eq!(x[..2], [1.0, 2.0]);
/// # Ok::<(), flujo_linalg::NotPositiveDefinite>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct PaddedFactor<'a> {
    square: &'a [Quad],
    reciprocals: &'a [Quad],
    order: usize,
}

impl<'a> PaddedFactor<'a> {
    /// The order of the padded square, and the length of the vectors that go with it.
    #[inline]
    pub fn padded(order: usize) -> usize {
        order.next_multiple_of(4)
    }

    /// The length of a factor's memory.
    #[inline]
    pub fn length(order: usize) -> usize {
        Self::padded(order) * (Self::padded(order) + 1)
    }

    /// Reads the factor that [`Self::decompose`] has left in `memory`.
    #[inline]
    pub fn new(memory: &'a [f64], order: usize) -> Self {
        let (square, reciprocals) =
            memory[..Self::length(order)].split_at(Self::padded(order).pow(2));
        Self { square: square.as_chunks().0, reciprocals: reciprocals.as_chunks().0, order }
    }

    /// The reciprocals of the diagonal.
    pub fn reciprocals(self) -> &'a [f64] {
        &self.reciprocals.as_flattened()[..self.order]
    }

    /// ln det U⁻¹, with as few logarithms as the range of a float allows.
    pub fn ln_reciprocal_determinant(self) -> f64 {
        let (mut sum, mut product) = (0.0, 1.0);
        for reciprocal in self.reciprocals.as_flattened() {
            product *= reciprocal;
            if !(1e-100..1e100).contains(&product) {
                (sum, product) = (sum + f64::ln(product), 1.0);
            }
        }
        sum + f64::ln(product)
    }

    #[inline(always)]
    fn width(self) -> usize {
        self.reciprocals.len()
    }

    /// The rows of a band, from vector `first` on.
    #[inline(always)]
    fn rows(self, band: usize, first: usize) -> [&'a [Quad]; 4] {
        let row = |at: usize| {
            &self.square[(4 * band + at) * self.width() + first..][..self.width() - first]
        };
        [row(0), row(1), row(2), row(3)]
    }

    #[inline(always)]
    fn corner(self, band: usize) -> Corner {
        let [a, b, c, d] = self.rows(band, band);
        Corner { rows: [a[0], b[0], c[0], d[0]], reciprocals: self.reciprocals[band] }
    }
}
