//! Named columns of numbers or labels.

use std::collections::BTreeMap;

use ndarray::{Array2, ArrayView1};

use crate::{Column, UnknownName};

/// Named columns: new rows to predict for, or values of variables to start from.
///
/// ```
/// use flujo_core::Data;
///
/// let data = Data::new().with("year", &[80.0, 100.0]).with("site", ["north", "south"]);
/// assert_eq!(data.get("year").and_then(|year| year.numbers()).unwrap().sum(), 180.0);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    columns: Vec<(String, Column)>,
    indices: BTreeMap<String, usize>,
}

impl Data {
    /// No columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column, or replaces the one of that name.
    #[must_use]
    pub fn with(mut self, name: &str, column: impl Into<Column>) -> Self {
        self.insert(name, column);
        self
    }

    /// [`Data::with`], in place.
    pub fn insert(&mut self, name: &str, column: impl Into<Column>) {
        let index = *self.indices.entry(name.to_owned()).or_insert(self.columns.len());
        match self.columns.get_mut(index) {
            Some((_, old)) => *old = column.into(),
            None => self.columns.push((name.to_owned(), column.into())),
        }
    }

    /// The column of that name.
    pub fn get(&self, name: &str) -> Option<&Column> {
        self.indices.get(name).map(|&index| &self.columns[index].1)
    }

    /// Whether there are no columns.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// The vector of numbers of that name.
    ///
    /// # Errors
    ///
    /// If there is no such column, or it is anything else.
    pub fn numbers(&self, name: &str) -> Result<ArrayView1<'_, f64>, ColumnError> {
        let vector = self.column(name)?.numbers().and_then(|all| all.into_dimensionality().ok());
        vector.ok_or_else(|| ColumnError::Kind { name: name.into(), wanted: "a vector of numbers" })
    }

    /// The labels of that name.
    ///
    /// # Errors
    ///
    /// If there is no such column, or it holds numbers.
    pub fn labels(&self, name: &str) -> Result<&[String], ColumnError> {
        match self.column(name)? {
            Column::Labels(labels) => Ok(labels),
            Column::Numbers(_) => Err(ColumnError::Kind { name: name.into(), wanted: "labels" }),
        }
    }

    /// These vectors side by side, as row × name.
    ///
    /// # Errors
    ///
    /// As [`Data::numbers`], or if they differ in length.
    pub fn matrix(&self, names: &[&str]) -> Result<Array2<f64>, ColumnError> {
        let columns = names.iter().map(|name| self.numbers(name)).collect::<Result<Vec<_>, _>>()?;
        let rows = columns.first().map_or(0, |first| first.len());
        if let Some((&name, column)) = names.iter().zip(&columns).find(|one| one.1.len() != rows) {
            let (name, first) = (name.into(), names[0].into());
            return Err(ColumnError::Length { name, found: column.len(), first, rows });
        }
        Ok(Array2::from_shape_fn((rows, names.len()), |(row, column)| columns[column][row]))
    }

    fn column(&self, name: &str) -> Result<&Column, UnknownName> {
        let known = self.iter().map(|(known, _)| known);
        self.get(name).ok_or_else(|| UnknownName::new("column", name, known))
    }

    /// The names and columns, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.columns.iter().map(|(name, column)| (name.as_str(), column))
    }
}

/// Why [`Data`] cannot give a column as it was asked for.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ColumnError {
    /// No column has the name.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// The column holds something else.
    #[error("`{name}` does not hold {wanted}; `get` gives a column of any kind")]
    Kind { name: String, wanted: &'static str },
    /// Columns that go side by side differ in length.
    #[error("`{name}` has {found} rows, but `{first}` has {rows}; give each the same rows")]
    Length { name: String, found: usize, first: String, rows: usize },
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn columns_come_by_kind_or_with_the_reason_why_not() {
        let data = Data::new().with("x", [1, 2]).with("y", [3, 4]).with("site", ["a", "b"]);
        let data = data.with("short", [5]).with("scalar", 1.0);
        assert_eq!(data.matrix(&["y", "x"]).unwrap(), array![[3.0, 1.0], [4.0, 2.0]]);
        assert_eq!(data.labels("site").unwrap(), ["a", "b"]);
        assert!(matches!(data.numbers("sight"), Err(ColumnError::Unknown(_))));
        assert!(matches!(data.matrix(&["x", "short"]), Err(ColumnError::Length { found: 1, .. })));
        for error in
            [data.numbers("site").err(), data.numbers("scalar").err(), data.labels("x").err()]
        {
            assert!(matches!(error, Some(ColumnError::Kind { .. })));
        }
    }

    #[test]
    fn a_repeated_name_replaces_the_column() {
        let data = Data::new().with("x", 1.0).with("x", 2.0);
        assert_eq!(data.iter().collect::<Vec<_>>(), [("x", &Column::from(2.0))]);
    }
}
