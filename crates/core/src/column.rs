//! An array of numbers or a list of labels, and all that converts to one.

use std::sync::Arc;

use ndarray::{ArcArray, Array, Array1, ArrayBase, ArrayViewD, IxDyn, arr0};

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

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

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
}
