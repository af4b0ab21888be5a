//! Named columns of numbers or labels.

use std::sync::Arc;

use ndarray::{ArcArray, Array, Array1, Array2, ArrayBase, ArrayView1, ArrayViewD, IxDyn, arr0};

use crate::UnknownName;

/// One named input: an array of numbers, or a list of labels. Clones share their storage.
///
/// It converts from a number, from a slice, array or `Vec` of numbers, booleans or strings, and
/// from any `ndarray` array. An owned `Vec<f64>` or row-major `Array` is moved, not copied.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// A scalar, vector or matrix.
    Numbers(ArcArray<f64, IxDyn>),
    /// One label for each row.
    Labels(Arc<[String]>),
}

impl Column {
    /// The numbers, unless the column holds labels.
    pub fn numbers(&self) -> Option<ArrayViewD<'_, f64>> {
        match self {
            Self::Numbers(numbers) => Some(numbers.view()),
            Self::Labels(_) => None,
        }
    }
}

/// A type of which a [`Column`] can be made.
pub trait Element: Sized {
    /// Collects the elements, in order, into an array of this shape.
    fn collect(elements: impl Iterator<Item = Self>, shape: &[usize]) -> Column;
}

macro_rules! numeric_elements {
    ($($type:ty),*) => {$(
        impl Element for $type {
            fn collect(elements: impl Iterator<Item = Self>, shape: &[usize]) -> Column {
                // Collecting a `Vec<f64>` back into one reuses its buffer.
                let numbers = elements.map(|element| element as f64).collect();
                let array = ArcArray::from_shape_vec(shape, numbers);
                Column::Numbers(array.expect("the shape is that of the elements"))
            }
        }

        impl From<$type> for Column {
            fn from(number: $type) -> Self {
                Self::Numbers(arr0(number as f64).into_dyn().into_shared())
            }
        }
    )*};
}
numeric_elements!(f64, f32, i8, i16, i32, i64, u8, u16, u32, u64, usize);

impl Element for bool {
    fn collect(elements: impl Iterator<Item = Self>, shape: &[usize]) -> Column {
        u8::collect(elements.map(u8::from), shape)
    }
}

impl Element for String {
    fn collect(elements: impl Iterator<Item = Self>, _: &[usize]) -> Column {
        Column::Labels(elements.collect())
    }
}

impl Element for &str {
    fn collect(elements: impl Iterator<Item = Self>, shape: &[usize]) -> Column {
        String::collect(elements.map(String::from), shape)
    }
}

impl<T: Element + Clone> From<&[T]> for Column {
    fn from(elements: &[T]) -> Self {
        T::collect(elements.iter().cloned(), &[elements.len()])
    }
}

impl<T: Element + Clone> From<&Vec<T>> for Column {
    fn from(elements: &Vec<T>) -> Self {
        elements.as_slice().into()
    }
}

impl<T: Element + Clone, const N: usize> From<&[T; N]> for Column {
    fn from(elements: &[T; N]) -> Self {
        elements.as_slice().into()
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Column {
    fn from(elements: [T; N]) -> Self {
        T::collect(elements.into_iter(), &[N])
    }
}

impl<T: Element> From<Vec<T>> for Column {
    fn from(elements: Vec<T>) -> Self {
        let shape = [elements.len()];
        T::collect(elements.into_iter(), &shape)
    }
}

impl<T, S, D> From<&ArrayBase<S, D>> for Column
where
    T: Element + Clone,
    S: ndarray::Data<Elem = T>,
    D: ndarray::Dimension,
{
    fn from(array: &ArrayBase<S, D>) -> Self {
        match array.as_slice() {
            Some(elements) => T::collect(elements.iter().cloned(), array.shape()),
            None => T::collect(array.iter().cloned(), array.shape()),
        }
    }
}

impl<T: Element + Clone, D: ndarray::Dimension> From<ndarray::ArrayView<'_, T, D>> for Column {
    fn from(view: ndarray::ArrayView<'_, T, D>) -> Self {
        (&view).into()
    }
}

impl<D: ndarray::Dimension> From<Array<f64, D>> for Column {
    fn from(array: Array<f64, D>) -> Self {
        Self::Numbers(array.into_dyn().into_shared())
    }
}

impl From<&Column> for Column {
    fn from(column: &Column) -> Self {
        column.clone()
    }
}

impl FromIterator<f64> for Column {
    fn from_iter<I: IntoIterator<Item = f64>>(numbers: I) -> Self {
        Array1::from_iter(numbers).into()
    }
}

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
        match self.columns.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = column.into(),
            None => self.columns.push((name.to_owned(), column.into())),
        }
    }

    /// The column of that name.
    pub fn get(&self, name: &str) -> Option<&Column> {
        self.iter().find(|(known, _)| *known == name).map(|(_, column)| column)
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
    fn integers_and_booleans_become_the_same_numbers() {
        assert_eq!(Column::from(&[1_u8, 0]), Column::from(vec![1.0, 0.0]));
        assert_eq!(Column::from([true, false]), Column::from(vec![1.0, 0.0]));
    }

    #[test]
    fn an_owned_vector_is_not_copied() {
        let numbers = vec![1.0; 1000];
        let address = numbers.as_ptr();
        assert_eq!(Column::from(numbers).numbers().unwrap().as_ptr(), address);
    }

    #[test]
    fn a_transposed_view_keeps_its_logical_order() {
        let column = Column::from(array![[1.0, 2.0], [3.0, 4.0]].t());
        assert_eq!(column.numbers().unwrap(), array![[1.0, 3.0], [2.0, 4.0]].into_dyn());
    }

    #[test]
    fn a_repeated_name_replaces_the_column() {
        let data = Data::new().with("x", 1.0).with("x", 2.0);
        assert_eq!(data.iter().collect::<Vec<_>>(), [("x", &Column::from(2.0))]);
    }
}
