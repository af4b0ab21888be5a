//! What netCDF has no place for, as JSON.
//!
//! These types *are* format 1, and so are apart from core's, which may change. A field may be added
//! if it has a default and an earlier release can do without it. None may be renamed or removed.

use std::collections::BTreeMap;

use flujo_core::{
    Column, Data, Dimension, Estimate, Origin, Role, Run, RunWarning, Seed, Stop, WarningKind,
};
use ndarray::ArcArray;
use serde::{Deserialize, Serialize};

use super::{CONSTANT, OBSERVED};
use crate::Archive;

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Manifest {
    /// The variables of each group, in order.
    pub groups: BTreeMap<String, Vec<Entry>>,
    /// For each group of draws.
    pub runs: BTreeMap<String, Account>,
    pub texts: BTreeMap<String, String>,
    pub tables: BTreeMap<String, Table>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Entry {
    /// The name in the file, and the user's.
    pub stored: String,
    pub name: String,
    pub checksum: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The axes after chain and draw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub axes: Vec<Axis>,
    /// A column's texts, if they are not stored as they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texts: Option<Vec<String>>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct Axis {
    name: Option<String>,
    /// The labels, if they are not stored as they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
}

impl Axis {
    pub(super) fn new(own: &Dimension, stored: &Dimension) -> Self {
        let labels = own.labels().filter(|&labels| Some(labels) != stored.labels());
        Self { name: own.name().map(String::from), labels: labels.map(Vec::from) }
    }

    pub(super) fn restore(&self, stored: &Dimension) -> Dimension {
        match (&self.name, &self.labels) {
            (None, _) => Dimension::unnamed(stored.length()),
            (Some(name), Some(labels)) => Dimension::labelled(name, labels),
            (Some(name), None) if stored.name() == Some(name) => stored.clone(),
            (Some(name), None) => stored.labels().map_or_else(
                || Dimension::new(name, stored.length()),
                |labels| Dimension::labelled(name, labels),
            ),
        }
    }
}

const ROLES: [(Role, &str); 4] = [
    (Role::Parameter, "parameter"),
    (Role::Discrete, "discrete"),
    (Role::Derived, "derived"),
    (Role::Outcome, "outcome"),
];

pub(super) fn role_name(role: Role) -> Option<String> {
    ROLES.iter().find(|(known, _)| *known == role).map(|(_, name)| (*name).to_owned())
}

impl Entry {
    pub(super) fn role(&self) -> Option<Role> {
        ROLES.iter().find(|(_, name)| Some(*name) == self.role.as_deref()).map(|(role, _)| *role)
    }
}

/// JSON has no infinity or NaN, so those are given by their bits.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(untagged)]
enum Number {
    Finite(f64),
    Other { bits: u64 },
}

impl From<f64> for Number {
    fn from(number: f64) -> Self {
        if number.is_finite() {
            Self::Finite(number)
        } else {
            Self::Other { bits: number.to_bits() }
        }
    }
}

impl From<Number> for f64 {
    fn from(number: Number) -> Self {
        match number {
            Number::Finite(number) => number,
            Number::Other { bits } => Self::from_bits(bits),
        }
    }
}

/// A [`Run`].
#[derive(Deserialize, Serialize)]
pub(super) struct Account {
    method: String,
    origin: Kind,
    log_evidence: Option<(Number, Option<Number>)>,
    pareto_k: Option<Number>,
    seed: Option<u64>,
    warmup: usize,
    gradients: u64,
    undefined: u64,
    starts: Vec<Table>,
    warnings: Vec<Warning>,
    partial: Option<String>,
    omitted: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Chains,
    Runs { effective_size: Number },
    Independent { effective_size: Number },
    Point,
}

#[derive(Deserialize, Serialize)]
struct Warning {
    kind: String,
    variables: Vec<String>,
    evidence: String,
    remedy: String,
}

impl Account {
    /// The account of a run, unless the format cannot say how its draws depend on each other.
    pub(super) fn new(run: &Run, pool: &mut Vec<f64>) -> Option<Self> {
        let warning = |warning: &RunWarning| Warning {
            kind: warning.kind.name().to_owned(),
            variables: warning.variables.clone(),
            evidence: warning.evidence.clone(),
            remedy: warning.remedy.clone(),
        };
        Some(Self {
            method: run.method.clone(),
            origin: match run.origin {
                Origin::Chains => Kind::Chains,
                Origin::Runs { effective_size: size } => Kind::Runs { effective_size: size.into() },
                Origin::Independent { effective_size: size } => {
                    Kind::Independent { effective_size: size.into() }
                }
                Origin::Point => Kind::Point,
                _ => return None,
            },
            log_evidence: run.log_evidence.map(|it| (it.value.into(), it.error.map(Into::into))),
            pareto_k: run.pareto_k.map(Into::into),
            seed: run.seed.map(|seed| seed.0),
            warmup: run.warmup,
            gradients: run.gradients,
            undefined: run.undefined,
            starts: run.starts.iter().map(|start| Table::new(start, None, pool)).collect(),
            warnings: run.warnings.iter().map(warning).collect(),
            partial: run.partial.map(|stop| stop.name().to_owned()),
            omitted: run.omitted.clone(),
        })
    }

    /// The run, without its starts.
    pub(super) fn run(&self) -> Run {
        let warning = |stored: &Warning| {
            let kind = WarningKind::from_name(&stored.kind);
            let warning = RunWarning::new(kind, &stored.evidence, &stored.remedy);
            stored.variables.iter().fold(warning, RunWarning::about)
        };
        let estimate = |(value, error): (Number, Option<Number>)| Estimate {
            value: value.into(),
            error: error.map(Into::into),
        };
        let mut run = Run::default();
        run.method.clone_from(&self.method);
        run.origin = match self.origin {
            Kind::Chains => Origin::Chains,
            Kind::Runs { effective_size: size } => Origin::Runs { effective_size: size.into() },
            Kind::Independent { effective_size: size } => {
                Origin::Independent { effective_size: size.into() }
            }
            Kind::Point => Origin::Point,
        };
        run.log_evidence = self.log_evidence.map(estimate);
        run.pareto_k = self.pareto_k.map(Into::into);
        run.seed = self.seed.map(Seed);
        (run.warmup, run.gradients, run.undefined) = (self.warmup, self.gradients, self.undefined);
        run.warnings = self.warnings.iter().map(warning).collect();
        run.partial = self.partial.as_deref().map(Stop::from_name);
        run.omitted.clone_from(&self.omitted);
        run
    }

    pub(super) fn starts(&self, archive: &Archive, pool: &[f64]) -> Option<Vec<Data>> {
        self.starts.iter().map(|start| start.data(archive, pool)).collect()
    }
}

/// Named columns.
#[derive(Deserialize, Serialize)]
pub(super) struct Table(Vec<(String, Place)>);

/// Where a column's values are.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    /// Under the same name in this group of data.
    Group(String),
    Pool {
        start: usize,
        shape: Vec<usize>,
    },
    Labels(Vec<String>),
}

fn groups(archive: &Archive) -> [(&'static str, &Data); 2] {
    [(OBSERVED, &archive.observed_data), (CONSTANT, &archive.constant_data)]
}

impl Table {
    /// Adds to the pool those numbers that are not among the archive's data.
    pub(super) fn new(data: &Data, archive: Option<&Archive>, pool: &mut Vec<f64>) -> Self {
        let place = |(name, column): (&str, &Column)| {
            let mut groups = archive.into_iter().flat_map(groups);
            let same =
                groups.find(|(_, data)| data.get(name).is_some_and(|it| is_same(it, column)));
            let place = match (same, column) {
                (Some((group, _)), _) => Place::Group(group.to_owned()),
                (None, Column::Labels(labels)) => Place::Labels(labels.to_vec()),
                (None, Column::Numbers(numbers)) => {
                    let start = pool.len();
                    pool.extend(numbers);
                    Place::Pool { start, shape: numbers.shape().to_vec() }
                }
            };
            (name.to_owned(), place)
        };
        Self(data.iter().map(place).collect())
    }

    /// The columns, unless one is not in its place.
    pub(super) fn data(&self, archive: &Archive, pool: &[f64]) -> Option<Data> {
        self.0.iter().try_fold(Data::new(), |data, (name, place)| {
            let column = match place {
                Place::Group(group) => {
                    groups(archive).iter().find(|(known, _)| known == group)?.1.get(name)?.clone()
                }
                Place::Labels(labels) => labels.into(),
                Place::Pool { start, shape } => {
                    let size = shape.iter().try_fold(1_usize, |size, &axis| size.checked_mul(axis));
                    let numbers = pool.get(*start..)?.get(..size?)?.to_vec();
                    Column::Numbers(ArcArray::from_shape_vec(&shape[..], numbers).ok()?)
                }
            };
            Some(data.with(name, column))
        })
    }
}

fn is_same(first: &Column, second: &Column) -> bool {
    match (first, second) {
        (Column::Numbers(a), Column::Numbers(b)) => {
            a.shape() == b.shape() && a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits())
        }
        _ => first == second,
    }
}
