//! From an archive to a file.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use flujo_core::{Column, Data, Dimension, Role, StoredDraws, Trace, statistic};
use hdf5_writer::AttributeBuilder;
use ndarray::ArrayView;

use super::container::{Array, Container, Numbers, Storage, Values};
use super::manifest::{Account, Axis, Entry, Manifest, Table, role_name};
use super::names::{Names, without_zeros};
use super::{
    CONSTANT, FORMAT, OBSERVED, POOL, POSTERIOR, attribute, checksum, checksum_after, statistics_of,
};
use crate::foreign::MOST_VARIABLES;
use crate::{Archive, FileError, write_atomically};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub(crate) fn save(archive: &Archive, path: &Path) -> std::result::Result<(), FileError> {
    write_atomically(path, |out| {
        let extras = archive.extras.iter().map(|(extra, trace)| (extra.name(), trace));
        let posterior = archive.prior_alone().is_none().then_some((POSTERIOR, &archive.posterior));
        let traces: Vec<_> = posterior.into_iter().chain(extras).collect();
        lay_out(archive, &traces).map_err(io::Error::other)?.write(out)
    })
}

fn lay_out<'a>(archive: &'a Archive, traces: &[(&str, &'a Trace)]) -> Result<Container<'a>> {
    let (mut file, mut pool) = (Layout::default(), Vec::new());
    for (group, trace) in traces {
        file.draws(group, trace)?;
        let account = Account::new(&trace.run, &mut pool).ok_or("the draws' origin is unknown")?;
        file.manifest.runs.insert((*group).to_owned(), account);
    }
    file.group(OBSERVED, &[], columns(&archive.observed_data, Storage::Whole))?;
    file.group(CONSTANT, &[], columns(&archive.constant_data, Storage::Float))?;
    for (name, data) in &archive.tables {
        file.manifest.tables.insert(name.clone(), Table::new(data, Some(archive), &mut pool));
    }
    if !pool.is_empty() {
        let axes = vec![Dimension::unnamed(pool.len())];
        let values = Values::Numbers(Numbers::Held(pool.into()), Storage::Float);
        file.group(POOL, &[], vec![Given { name: "numbers", role: None, axes, values }])?;
    }
    file.manifest.texts = archive.texts.clone();

    let manifest = serde_json::to_string(&file.manifest)?;
    for attribute in [
        AttributeBuilder::fixed_string(attribute::MAKER, format!("version=2,flujo={RELEASE}")),
        AttributeBuilder::scalar(attribute::FORMAT, FORMAT as i64)?,
        AttributeBuilder::fixed_string(attribute::RELEASE, RELEASE),
        AttributeBuilder::vlen_strings(attribute::MANIFEST, &[&manifest])?,
        AttributeBuilder::scalar(
            attribute::CHECKSUM,
            i64::from(crc32fast::hash(manifest.as_ref())),
        )?,
    ] {
        file.container.attribute(None, attribute);
    }
    Ok(file.container)
}

/// A variable as the user has it.
struct Given<'a> {
    name: &'a str,
    role: Option<Role>,
    /// Those after chain and draw.
    axes: Vec<Dimension>,
    values: Values<'a>,
}

fn numbers<D: ndarray::Dimension>(array: ArrayView<'_, f64, D>, wanted: Storage) -> Values<'_> {
    let numbers = array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::Borrowed);
    let storage = wanted.if_exact(&numbers);
    Values::Numbers(Numbers::Held(numbers), storage)
}

fn on_disk<'a>(draws: &'a StoredDraws, trace: &Trace, mut storage: Storage) -> Result<Values<'a>> {
    if storage != Storage::Float {
        for part in draws.in_order() {
            storage = storage.if_exact(&part?);
        }
    }
    let count = trace.chains() * trace.draws() * draws.variable().size();
    Ok(Values::Numbers(Numbers::Stored(draws, count), storage))
}

fn columns(data: &Data, wanted: Storage) -> Vec<Given<'_>> {
    let columns = data.iter().map(|(name, column)| {
        let (shape, values) = match column {
            Column::Numbers(array) => (array.shape().to_vec(), numbers(array.view(), wanted)),
            Column::Labels(labels) => (vec![labels.len()], Values::Texts(Cow::Borrowed(labels))),
        };
        Given {
            name,
            role: None,
            axes: shape.into_iter().map(Dimension::unnamed).collect(),
            values,
        }
    });
    columns.collect()
}

#[derive(Default)]
struct Layout<'a> {
    container: Container<'a>,
    manifest: Manifest,
}

impl<'a> Layout<'a> {
    fn draws(&mut self, group: &str, trace: &'a Trace) -> Result<()> {
        let leading =
            [Dimension::new("chain", trace.chains()), Dimension::new("draw", trace.draws())];
        let (mut held, mut stored) = (trace.variables().iter(), trace.stored().iter().peekable());
        let variables = trace.all_variables().into_iter().map(|variable| {
            let storage = match variable.role {
                Role::Discrete | Role::Outcome => Storage::Whole,
                _ => Storage::Float,
            };
            let values = match stored.next_if(|draws| draws.variable().name == variable.name) {
                Some(draws) => on_disk(draws, trace, storage)?,
                None => numbers(held.next().expect("it is not stored").flat(), storage),
            };
            let axes = variable.dimensions.clone();
            Ok(Given { name: &variable.name, role: Some(variable.role), axes, values })
        });
        self.group(group, &leading, variables.collect::<Result<_>>()?)?;
        let statistics = trace.statistics().map(|(name, values)| {
            let storage = match name {
                statistic::DIVERGING | statistic::REACHED_MAX_TREE_DEPTH => Storage::Flag,
                statistic::TREE_DEPTH | statistic::STEPS => Storage::Whole,
                _ => Storage::Float,
            };
            Given { name, role: None, axes: Vec::new(), values: numbers(values, storage) }
        });
        match trace.statistics().next() {
            Some(_) => self.group(&statistics_of(group), &leading, statistics.collect()),
            None => Ok(()),
        }
    }

    /// Adds a group whose variables all begin with the `leading` dimensions.
    fn group(&mut self, group: &str, leading: &[Dimension], given: Vec<Given<'a>>) -> Result<()> {
        if given.is_empty() && leading.is_empty() {
            return Ok(());
        } else if given.len() > MOST_VARIABLES {
            let problem =
                format!("`{group}` has over {MOST_VARIABLES} variables; make them arrays");
            return Err(problem.into());
        }
        let own_names: Vec<_> = given.iter().map(|variable| variable.name).collect();
        let (mut names, stored_names) = Names::new(leading, &own_names);
        let (mut arrays, mut entries) = (Vec::new(), Vec::new());
        for (Given { name, role, axes, mut values }, stored) in given.into_iter().zip(stored_names)
        {
            let (stored_axes, mut texts) = (names.axes(&stored, &axes), None);
            if let Values::Texts(own) = &mut values
                && let Cow::Owned(valid) = without_zeros(own)
            {
                texts = Some(std::mem::replace(own, valid.into()).into_owned());
            }
            let dimensions = [leading, &stored_axes].concat();
            let axes = axes.iter().zip(&stored_axes).filter(|_| role.is_some());
            entries.push(Entry {
                stored: stored.clone(),
                name: name.to_owned(),
                checksum: match &values {
                    Values::Numbers(numbers, _) => {
                        let mut sum = checksum(&dimensions, &[], &[]);
                        numbers.each_block(|block| {
                            sum = checksum_after(sum, block);
                            Ok(())
                        })?;
                        sum
                    }
                    Values::Texts(texts) => checksum(&dimensions, &[], texts),
                },
                role: role.and_then(role_name),
                axes: axes.map(|(own, stored)| Axis::new(own, stored)).collect(),
                texts,
            });
            arrays.push(Array { name: stored, dimensions, values });
        }
        // Only what ArviZ selects from needs its positions numbered.
        let is_numbered = ![CONSTANT, POOL].contains(&group);
        self.container.group(group, &names.dimensions, is_numbered, arrays)?;
        for (name, text) in [("inference_library", "flujo"), ("inference_library_version", RELEASE)]
        {
            self.container.attribute(Some(group), AttributeBuilder::fixed_string(name, text));
        }
        self.manifest.groups.insert(group.to_owned(), entries);
        Ok(())
    }
}
