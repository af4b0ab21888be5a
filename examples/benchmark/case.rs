//! The data and prior constants of one benchmark model.

use std::collections::HashMap;
use std::error::Error;

use flujo::ndarray::{Array2, ArrayD, ArrayView2, Ix2};
use serde_json::Value;

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A JSON object of numbers, lists, and lists of rows.
pub(crate) struct Case(HashMap<String, ArrayD<f64>>);

impl Case {
    pub(crate) fn read(path: &str) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
        let fields: HashMap<String, Value> = serde_json::from_str(&text)?;
        Ok(Self(
            fields.into_iter().filter_map(|(name, value)| Some((name, array(&value)?))).collect(),
        ))
    }

    fn get(&self, name: &str, axes: usize) -> Result<&ArrayD<f64>> {
        let found = self.0.get(name).filter(|array| array.ndim() == axes);
        Ok(found.ok_or(format!("the case needs `{name}`, as numbers with {axes} axes"))?)
    }

    pub(crate) fn number(&self, name: &str) -> Result<f64> {
        Ok(self.get(name, 0)?.sum())
    }

    pub(crate) fn vector(&self, name: &str) -> Result<&[f64]> {
        Ok(self.get(name, 1)?.as_slice().unwrap_or_default())
    }

    pub(crate) fn matrix(&self, name: &str) -> Result<ArrayView2<'_, f64>> {
        Ok(self.get(name, 2)?.view().into_dimensionality::<Ix2>()?)
    }
}

fn array(value: &Value) -> Option<ArrayD<f64>> {
    let numbers =
        |list: &Value| list.as_array()?.iter().map(Value::as_f64).collect::<Option<Vec<_>>>();
    if let Some(number) = value.as_f64() {
        return Some(flujo::ndarray::arr0(number).into_dyn());
    }
    if let Some(vector) = numbers(value) {
        return Some(flujo::ndarray::Array1::from(vector).into_dyn());
    }
    let rows: Vec<_> = value.as_array()?.iter().map(numbers).collect::<Option<_>>()?;
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).ok().map(Array2::into_dyn)
}
