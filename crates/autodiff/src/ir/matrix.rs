//! A known matrix, laid out for its products with vectors.

use ndarray::ArcArray1;

use super::{Id, Ir, Shared};

/// Rows in a panel.
pub(crate) const PANEL: usize = 32;

/// A matrix with more elements than this (16 MB) is read where it lies. Its products wait for
/// memory in any layout, so a copy would gain little.
pub(super) const LARGEST_COPIED: usize = 1 << 21;

#[derive(Debug)]
pub(crate) struct KnownMatrix {
    pub rows: usize,
    pub columns: usize,
    pub is_finite: bool,
    pub storage: Storage,
}

#[derive(Debug)]
pub(crate) enum Storage {
    /// Panels of [`PANEL`] rows, each stored column by column. Both the product and the transposed
    /// product then read memory in order, a vector of rows at a time. Rows past the last are zero.
    Panels(Vec<Piece>),
    /// The user's own array of finite numbers, row by row.
    Rows(ArcArray1<f64>),
    /// The user's own arrays, one for each column.
    Columns(Vec<ArcArray1<f64>>),
}

/// One column of one panel.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Piece(pub [f64; PANEL]);

impl KnownMatrix {
    /// A matrix in panels.
    pub(crate) fn from_fn(
        rows: usize,
        columns: usize,
        element: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let mut pieces = vec![Piece([0.0; PANEL]); rows.div_ceil(PANEL) * columns];
        let mut is_finite = true;
        for row in 0..rows {
            for (column, piece) in pieces[row / PANEL * columns..][..columns].iter_mut().enumerate()
            {
                piece.0[row % PANEL] = element(row, column);
                is_finite &= piece.0[row % PANEL].is_finite();
            }
        }
        Self { rows, columns, is_finite, storage: Storage::Panels(pieces) }
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        match &self.storage {
            Storage::Panels(pieces) => pieces[row / PANEL * self.columns + column].0[row % PANEL],
            Storage::Rows(values) => values[row * self.columns + column],
            Storage::Columns(columns) => columns[column][row],
        }
    }

    pub(crate) fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        (0..self.rows).map(move |row| self.get(row, column))
    }
}

impl Ir {
    /// A matrix of at least two columns, if `parts` are known arrays: either the whole of it, row by
    /// row, or each of its columns.
    pub(crate) fn matrix(
        &mut self,
        parts: &[Id],
        rows: usize,
        columns: usize,
    ) -> Option<Shared<KnownMatrix>> {
        let key = (parts.to_vec(), columns);
        if let Some(matrix) = self.matrices.get(&key) {
            return Some(matrix.clone());
        }
        let array = |&part: &Id| self.as_array(part).and_then(|_| self.values(part, 0));
        let mut arrays: Vec<_> = parts.iter().map(array).collect::<Option<_>>()?;
        let is_finite = parts.iter().all(|&part| self.is_finite(part));
        let storage =
            if arrays.len() == 1 { Storage::Rows(arrays.pop()?) } else { Storage::Columns(arrays) };
        let mut matrix = KnownMatrix { rows, columns, is_finite, storage };
        if rows * columns <= LARGEST_COPIED || !is_finite {
            matrix = KnownMatrix::from_fn(rows, columns, |row, column| matrix.get(row, column));
        }
        Some(self.matrices.entry(key).or_insert(Shared::new(matrix)).clone())
    }
}
