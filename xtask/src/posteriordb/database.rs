//! Reading posteriordb's files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use flujo::ndarray::Array2;
use serde_json::{Value, from_value};

use crate::Result;

/// No unzipped file may be longer.
const MOST_BYTES: u64 = 1 << 30;

/// Each quantity's name, as Stan writes it, with its draws as chain × draw.
pub(super) type Reference = Vec<(String, Array2<f64>)>;

/// A `posterior_database` folder.
pub(super) struct Database(PathBuf);

impl Database {
    /// Takes that folder, or the one that holds it.
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let candidates = [folder.join("posterior_database"), folder.to_owned()];
        let found = candidates.into_iter().find(|root| root.join("posteriors").is_dir());
        let advice = "give a checkout of posteriordb, or its `posterior_database`";
        Ok(Self(found.ok_or(format!("{} has no `posteriors` folder; {advice}", folder.display()))?))
    }

    /// A posterior's data and reference draws.
    pub(super) fn posterior(&self, name: &str) -> Result<(Dataset, Reference)> {
        let path = self.0.join(format!("posteriors/{name}.json"));
        let entry: Value = read(&path, |text| Ok(serde_json::from_str(text)?))?;
        let archive = |folder: &str, key: &str| -> Result<PathBuf> {
            let name = entry[key].as_str().ok_or(format!("{} has no `{key}`", path.display()))?;
            Ok(self.0.join(format!("{folder}/{name}.json.zip")))
        };
        let data = archive("data/data", "data_name")?;
        let draws = archive("reference_posteriors/draws/draws", "reference_posterior_name")?;
        let data = read(&data, |text| Ok(Dataset(serde_json::from_str(text)?)))?;
        Ok((data, read(&draws, reference)?))
    }
}

/// Parses a file, or the one member of a zip archive. Any error names the file.
fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let attempt = || {
        let (file, mut text) = (BufReader::new(File::open(path)?), String::new());
        if path.extension().is_some_and(|extension| extension == "zip") {
            zip::ZipArchive::new(file)?.by_index(0)?.take(MOST_BYTES).read_to_string(&mut text)?;
        } else {
            file.take(MOST_BYTES).read_to_string(&mut text)?;
        }
        parse(&text)
    };
    attempt().map_err(|error| format!("cannot read {}: {error}", path.display()).into())
}

fn reference(text: &str) -> Result<Reference> {
    let chains: Vec<BTreeMap<String, Vec<f64>>> = serde_json::from_str(text)?;
    let first = chains.first().filter(|chain| !chain.is_empty()).ok_or("it has no draws")?;
    let quantity = |name: &String| {
        let rows = chains.iter().map(|chain| chain.get(name).cloned()).collect::<Option<Vec<_>>>();
        let draws = rows.as_deref().and_then(matrix);
        Ok((name.clone(), draws.ok_or(format!("the chains of `{name}` differ in length"))?))
    };
    first.keys().map(quantity).collect()
}

fn matrix(rows: &[Vec<f64>]) -> Option<Array2<f64>> {
    let columns = rows.first()?.len();
    let is_even = rows.iter().all(|row| row.len() == columns);
    is_even.then(|| Array2::from_shape_fn((rows.len(), columns), |(row, at)| rows[row][at]))
}

/// Numbers, vectors and matrices by name.
pub(super) struct Dataset(Value);

impl Dataset {
    fn get<T>(&self, name: &str, kind: &str, read: impl Fn(Value) -> Option<T>) -> Result<T> {
        Ok(read(self.0[name].clone()).ok_or(format!("the data have no {kind} `{name}`"))?)
    }

    pub(super) fn number(&self, name: &str) -> Result<f64> {
        self.get(name, "number", |value| value.as_f64())
    }

    pub(super) fn vector(&self, name: &str) -> Result<Vec<f64>> {
        self.get(name, "vector", |value| from_value(value).ok())
    }

    pub(super) fn matrix(&self, name: &str) -> Result<Array2<f64>> {
        self.get(name, "matrix", |value| matrix(&from_value::<Vec<_>>(value).ok()?))
    }

    /// Several vectors at once.
    pub(super) fn vectors<const N: usize>(&self, names: [&str; N]) -> Result<[Vec<f64>; N]> {
        let mut vectors = [const { Vec::new() }; N];
        for (vector, name) in vectors.iter_mut().zip(names) {
            *vector = self.vector(name)?;
        }
        Ok(vectors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_files_are_named() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        assert!(Database::open(folder).err().unwrap().to_string().contains("no `posteriors`"));
        let error = Database(folder.to_owned()).posterior("a-b").err().unwrap().to_string();
        assert!(error.starts_with("cannot read") && error.contains("a-b.json"), "{error}");
    }

    #[test]
    fn draws_are_read_by_chain_and_must_be_even() {
        let draws = reference(r#"[{"a": [1, 2.5]}, {"a": [3, 4]}]"#).unwrap();
        assert_eq!(draws, [("a".to_owned(), flujo::ndarray::array![[1.0, 2.5], [3.0, 4.0]])]);
        for text in ["[]", "[{}]", r#"[{"a": [1]}, {"b": [1]}]"#, r#"[{"a": [1]}, {"a": []}]"#] {
            assert!(reference(text).is_err(), "{text}");
        }
    }
}
