//! A known matrix, laid out for its products with vectors.

/// Rows in a panel.
pub(crate) const PANEL: usize = 32;

/// A matrix as panels of [`PANEL`] rows, each stored column by column. Both the product and the
/// transposed product then read memory in order, a vector of rows at a time.
#[derive(Debug)]
pub(crate) struct Panels {
    pub rows: usize,
    pub columns: usize,
    pub is_finite: bool,
    /// Rows past the last are zero.
    pub pieces: Vec<Piece>,
}

/// One column of one panel.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Piece(pub [f64; PANEL]);

impl Panels {
    pub fn from_fn(rows: usize, columns: usize, element: impl Fn(usize, usize) -> f64) -> Self {
        let mut pieces = vec![Piece([0.0; PANEL]); rows.div_ceil(PANEL) * columns];
        let mut is_finite = true;
        for row in 0..rows {
            for (column, piece) in pieces[row / PANEL * columns..][..columns].iter_mut().enumerate()
            {
                piece.0[row % PANEL] = element(row, column);
                is_finite &= piece.0[row % PANEL].is_finite();
            }
        }
        Self { rows, columns, is_finite, pieces }
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.pieces[row / PANEL * self.columns + column].0[row % PANEL]
    }

    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        (0..self.rows).map(move |row| self.get(row, column))
    }
}
