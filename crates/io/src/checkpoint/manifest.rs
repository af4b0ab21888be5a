//! The file that says what a run is, and what the columns of its draws are.

use std::path::Path;

use flujo_core::{Dimension, Manifest, Role, SampleError, Seed, Variable};
use serde::{Deserialize, Serialize};

use super::{failure, folder, refused};
use crate::write_atomically;

pub(super) const NAME: &str = "manifest.json";
const VERSION: u64 = 1;
const ROLES: [(Role, &str); 4] = [
    (Role::Parameter, "parameter"),
    (Role::Discrete, "discrete"),
    (Role::Derived, "derived"),
    (Role::Outcome, "outcome"),
];

/// The one field that every version has.
#[derive(Deserialize)]
struct Version {
    flujo_checkpoint: u64,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    flujo_checkpoint: u64,
    seed: u64,
    settings: Vec<(String, String)>,
    variables: Vec<Entry>,
    statistics: Vec<String>,
    log_densities: Vec<f64>,
    identity: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    role: String,
    dimensions: Vec<Axis>,
}

#[derive(Serialize, Deserialize)]
struct Axis {
    name: Option<String>,
    length: usize,
    labels: Option<Vec<String>>,
}

impl Entry {
    fn new(variable: &Variable) -> Self {
        let axis = |it: &Dimension| Axis {
            name: it.name().map(str::to_owned),
            length: it.length(),
            labels: it.labels().map(<[_]>::to_vec),
        };
        let role = ROLES.iter().find(|it| it.0 == variable.role).map_or("derived", |it| it.1);
        let dimensions = variable.dimensions.iter().map(axis).collect();
        Self { name: variable.name.clone(), role: role.to_owned(), dimensions }
    }

    fn variable(self) -> Variable {
        let dimension = |axis: Axis| match (axis.name, axis.labels) {
            (Some(name), Some(labels)) => Dimension::labelled(&name, labels),
            (Some(name), None) => Dimension::new(&name, axis.length),
            (None, _) => Dimension::unnamed(axis.length),
        };
        let role = ROLES.iter().find(|it| it.1 == self.role).map_or(Role::Derived, |it| it.0);
        Variable::new(&self.name, role, self.dimensions.into_iter().map(dimension).collect())
    }
}

/// Returns its checksum.
pub(super) fn write(folder: &Path, manifest: &Manifest) -> Result<u32, SampleError> {
    let Manifest { seed, variables, statistics, settings, identity, log_densities } =
        manifest.clone();
    let contents = Contents {
        flujo_checkpoint: VERSION,
        seed: seed.0,
        settings,
        variables: variables.iter().map(Entry::new).collect(),
        statistics,
        log_densities,
        identity,
    };
    let path = folder.join(NAME);
    let bytes = serde_json::to_vec(&contents).map_err(|error| failure("write", &path, error))?;
    write_atomically(&path, |out| out.write_all(&bytes))
        .map_err(|error| SampleError::Storage { reason: error.to_string() })?;
    Ok(crc32fast::hash(&bytes))
}

pub(super) fn damaged(folder: &Path) -> SampleError {
    refused(&folder.join(NAME), "is damaged, or is not a checkpoint's; use another folder")
}

/// The manifest with its checksum, if there is one.
pub(super) fn read(folder: &Path) -> Result<Option<(Manifest, u32)>, SampleError> {
    let path = folder.join(NAME);
    let Some(bytes) = folder::contents(&path)? else { return Ok(None) };
    let damaged = || damaged(folder);
    let version =
        serde_json::from_slice::<Version>(&bytes).map_err(|_| damaged())?.flujo_checkpoint;
    if version > VERSION {
        let reason = format!(
            "has format {version}, and this release of flujo reads up to {VERSION}; use a later one"
        );
        return Err(refused(&path, &reason));
    }
    let Contents { seed, settings, variables, statistics, log_densities, identity, .. } =
        serde_json::from_slice(&bytes).map_err(|_| damaged())?;
    let variables: Vec<_> = variables.into_iter().map(Entry::variable).collect();
    let size = |it: &Variable| it.shape().iter().map(|&length| length as f64).product::<f64>();
    if !(0.0..1e12).contains(&variables.iter().map(size).sum::<f64>()) {
        return Err(damaged());
    }
    let seed = Seed(seed);
    let manifest = Manifest { seed, variables, statistics, settings, identity, log_densities };
    Ok(Some((manifest, crc32fast::hash(&bytes))))
}
