//! The course's data: from a folder if one is given, and otherwise bundled or simulated.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use flujo::io::TableReader;
use flujo::prelude::*;

use crate::Result;

pub(super) struct Source {
    folder: Option<PathBuf>,
    /// Whether a simulation has stood in for a file, after which no stated number applies.
    pub is_simulated: bool,
    /// What was simulated or left out.
    pub gap: Option<String>,
}

/// The name of a file that only the folder has.
#[derive(Debug)]
pub(super) struct Unavailable(String);

impl Source {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, is_simulated: false, gap: None }
    }

    pub(super) fn has_folder_for(&mut self, part: &str) -> bool {
        if self.folder.is_none() {
            self.gap = Some(format!("ran without {part}"));
        }
        self.folder.is_some()
    }

    pub(super) fn table(&mut self, file: &str) -> Result<Data> {
        let reader = TableReader::default();
        let table = match (&self.folder, file) {
            (Some(folder), _) if file.ends_with(".json") => {
                return case(&folder.join("../peers/cases").join(file));
            }
            (Some(folder), "coal.csv") => reader.names(["date"]).read(folder.join(file)),
            (Some(folder), _) => reader.read(folder.join(file)),
            (None, "coal.csv") => {
                reader.read_from(&include_bytes!("../../data/coal.csv")[..], file)
            }
            (None, "iris.csv") => {
                reader.read_from(&include_bytes!("../../data/iris.csv")[..], file)
            }
            (None, _) => {
                let data = stand_in(file)?;
                self.is_simulated = true;
                self.gap = Some(format!("ran on a simulation in place of {file}"));
                return Ok(data);
            }
        };
        Ok(table?.into_data())
    }
}

/// The lists of numbers in a JSON object.
fn case(path: &Path) -> Result<Data> {
    let about = |error: &dyn fmt::Display| format!("cannot read {}: {error}", path.display());
    let text = std::fs::read_to_string(path).map_err(|error| about(&error))?;
    let fields: BTreeMap<String, serde_json::Value> =
        serde_json::from_str(&text).map_err(|error| about(&error))?;
    let mut data = Data::new();
    for (name, value) in fields.into_iter().filter(|(_, value)| value.is_array()) {
        data.insert(
            &name,
            serde_json::from_value::<Vec<f64>>(value).map_err(|error| about(&error))?,
        );
    }
    Ok(data)
}

/// Data of the same kind as a file that was itself invented, or whose values matter little.
fn stand_in(file: &str) -> Result<Data> {
    let stream = &mut Seed(1).generator();
    Ok(match file {
        "pp_mass.csv" => {
            let prey = Normal::new(-2.0, 8.0)?.draw_array(1000, stream)?;
            let predator = 0.8 * &prey + Normal::new(3.0, 3.0)?.draw_array(1000, stream)?;
            Data::new().with("prey", prey.exp()).with("predator", predator.exp())
        }
        "student_t.json" => {
            Data::new().with("y", StudentT::new(4.0, 1.0, 2.0)?.draw_array(200, stream)?)
        }
        "gp_regression.json" => {
            let x = Uniform::new(0.0, std::f64::consts::TAU)?.draw_array(15, stream)?;
            let y = x.sin() + Normal::new(0.0, 0.1)?.draw_array(15, stream)?;
            Data::new().with("x", x).with("y", y)
        }
        "space_flu.csv" => {
            let age = DiscreteUniform::new(0.0, 79.0)?.draw_array(60, stream)?;
            let risk =
                ((&age - 40.0) / 14.0).pow2() + Logistic::new(-3.0, 1.0)?.draw_array(60, stream)?;
            Data::new().with("age", age).with("space_flu", risk.mapv(|risk| f64::from(risk > 0.0)))
        }
        _ => Err(Unavailable(file.to_owned()))?,
    })
}

impl fmt::Display for Unavailable {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "it needs {}, which is not bundled", self.0)
    }
}

impl std::error::Error for Unavailable {}
