//! From a file to an archive.
//!
//! Any file is first read as another program's would be. flujo's own then get their names, roles
//! and accounts back from the manifest, for as much as still matches its checksums.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use flujo_core::{Buffer, Column, Data, Dimension, Origin, Role, Trace, Variable, statistic};
use ndarray::{ArcArray, Array2, ArrayViewD};

use super::manifest::{Entry, Manifest};
use super::source::{Array, Contents, Source, Values};
use super::{CONSTANT, FORMAT, OBSERVED, POOL, POSTERIOR, attribute, statistics_of};
use crate::foreign::roles;
use crate::{Archive, Extra, FileError};

/// nutpie's names for statistics, and ArviZ's.
const OTHER_NAMES: [(&str, &str); 4] = [
    ("depth", statistic::TREE_DEPTH),
    ("maxdepth_reached", statistic::REACHED_MAX_TREE_DEPTH),
    ("logp", statistic::LOG_DENSITY),
    ("mean_tree_accept", statistic::ACCEPTANCE),
];

type Result<T> = std::result::Result<T, FileError>;

pub(crate) fn open(path: &Path, extras: &[Extra]) -> Result<Archive> {
    // Nothing outlives the call but its result, so a panic in the HDF5 library leaves no harm.
    let read = AssertUnwindSafe(|| {
        let source = Source::open(path)?;
        let is_original = source.text(attribute::MAKER).is_some_and(|it| it.contains("flujo="));
        let manifest = manifest(&source, is_original)?.unwrap_or_default();
        Reader { source, manifest: &manifest, is_original, change: None, notes: Vec::new() }
            .archive(extras)
    });
    catch_unwind(read).unwrap_or_else(|_| Err(FileError::damaged(path, "it is not valid HDF5")))
}

fn manifest(source: &Source<'_>, is_original: bool) -> Result<Option<Manifest>> {
    let format = source.number(attribute::FORMAT);
    if let Some(found) = format.map(|format| format as u64).filter(|&found| found > FORMAT) {
        let release = source.text(attribute::RELEASE).unwrap_or_else(|| "(unknown)".to_owned());
        return Err(FileError::LaterFormat {
            path: source.path.into(),
            found,
            known: FORMAT,
            release,
        });
    }
    let is_claimed = source.attributes.iter().any(|known| known.name == attribute::MANIFEST);
    if !is_original && !is_claimed {
        return Ok(None);
    }
    let is_sound = |text: &String| {
        source.number(attribute::CHECKSUM) == Some(crc32fast::hash(text.as_ref()).into())
    };
    let text = source.text(attribute::MANIFEST).filter(is_sound);
    let manifest = text.and_then(|text| serde_json::from_str(&text).ok());
    let damaged = || FileError::damaged(source.path, "its account of the run fails its checksum");
    manifest.map(Some).ok_or_else(damaged)
}

struct Reader<'a> {
    source: Source<'a>,
    manifest: &'a Manifest,
    /// Whether flujo made this very file, and not only the one that it is a copy of.
    is_original: bool,
    /// The first variable that is not as flujo saved it.
    change: Option<String>,
    notes: Vec<String>,
}

/// An array, with its entry in the manifest and whether it still matches that.
type Matched<'m> = (Array, Option<(&'m Entry, bool)>);

impl<'a> Reader<'a> {
    fn archive(mut self, extras: &[Extra]) -> Result<Archive> {
        // Groups inherit the root's dimensions, and a single dataset is saved there.
        let has_groups = self.source.groups.iter().any(|(name, _)| name == POSTERIOR);
        self.source.group("/", |_, _| false)?;
        let posterior = self.trace(if has_groups { POSTERIOR } else { "/" }, None)?;
        let has_prior = self.source.groups.iter().any(|(name, _)| name == Extra::Prior.name());
        let is_prior_only = posterior.is_none() && has_prior;
        let posterior = posterior.or(is_prior_only.then(|| Trace::new(0, 0)));
        let mut archive = Archive::new(posterior.ok_or_else(|| self.no_posterior())?);
        (archive.observed_data, archive.constant_data) =
            (self.data(OBSERVED)?, self.data(CONSTANT)?);
        let pool = self.data(POOL)?;
        let change = self.change.take();

        let is_wanted = |it: &Extra| extras.contains(it) || is_prior_only && *it == Extra::Prior;
        for extra in Extra::ALL.into_iter().filter(is_wanted) {
            let role = match extra {
                Extra::Prior => None,
                Extra::LogLikelihood => Some(Role::Derived),
                _ => Some(Role::Outcome),
            };
            match self.trace(extra.name(), role) {
                Ok(trace) => archive.extras.extend(trace.map(|trace| (extra, trace))),
                Err(error @ FileError::TooLarge { .. }) => {
                    self.notes.push(format!("`{}` is left out: {error}.", extra.name()));
                }
                Err(error) => return Err(error),
            }
        }
        archive.texts = self.manifest.texts.clone();
        if let Some(change) = &change {
            self.notes.push(format!(
                "Another program has changed {change} since flujo saved it, so the file is read as \
                 plain draws."
            ));
        } else {
            let pool = pool.iter().find_map(|(_, column)| column.numbers());
            let pool = pool.and_then(|pool| pool.to_slice()).unwrap_or_default();
            let damaged = || FileError::damaged(self.source.path, "a table is not in its place");
            restore_tables(&mut archive, self.manifest, pool).ok_or_else(damaged)?;
        }
        (archive.is_altered, archive.notes) = (change.is_some(), self.notes);
        Ok(archive)
    }

    fn no_posterior(&self) -> FileError {
        let names = self.source.groups.iter().map(|(name, _)| name).filter(|name| *name != "/");
        let names: Vec<_> = names.take(12).map(|name| format!("`{name}`")).collect();
        let others =
            if names.is_empty() { String::new() } else { format!(", only {}", names.join(", ")) };
        let problem = format!(
            "has no group `posterior` with the dimensions `chain` and `draw`{others}; save the \
             result of sampling"
        );
        FileError::unusable(self.source.path, problem)
    }

    /// Pairs a group's arrays with the manifest's entries, whose order they take.
    fn matched(&mut self, group: &str, arrays: Vec<Array>) -> Result<Vec<Matched<'a>>> {
        let entries = self.manifest.groups.get(group).map_or(&[][..], Vec::as_slice);
        let places: HashMap<_, _> =
            arrays.iter().enumerate().map(|(place, array)| (array.name.clone(), place)).collect();
        let (mut arrays, mut matched) = (Vec::from_iter(arrays.into_iter().map(Some)), Vec::new());
        for entry in entries {
            let array = places.get(&entry.stored).and_then(|&place| arrays[place].take());
            let is_same = array.as_ref().and_then(Array::checksum) == Some(entry.checksum);
            let what = || format!("`{}` in `{group}`", entry.name);
            if !is_same && self.is_original {
                let problem = format!("{} does not match its checksum", what());
                return Err(FileError::damaged(self.source.path, problem));
            } else if !is_same {
                self.change.get_or_insert_with(what);
            }
            matched.extend(array.map(|array| (array, Some((entry, is_same)))));
        }
        matched.extend(arrays.into_iter().flatten().map(|array| (array, None)));
        Ok(matched)
    }

    /// A group of draws, whose variables have `role` unless the manifest or their values tell it.
    fn trace(&mut self, group: &str, role: Option<Role>) -> Result<Option<Trace>> {
        let Contents { dimensions, arrays } =
            self.source.group(group, |_, _| true)?.unwrap_or_default();
        let in_arrays = arrays.iter().find_map(|array| extent(&array.dimensions));
        let is_ours = self.is_original && self.manifest.groups.contains_key(group);
        let extent = in_arrays.or(extent(&dimensions).filter(|_| is_ours));
        let matched = self.matched(group, arrays)?;
        let Some([chains, draws]) = extent else { return Ok(None) };

        let (mut variables, mut known_roles, mut is_same_run) = (Vec::new(), Vec::new(), true);
        for (array, entry) in matched {
            let name = entry.map_or(&array.name, |(entry, _)| &entry.name).clone();
            let Some((mut axes, values)) = by_draw(array, [chains, draws]) else {
                self.notes
                    .push(format!("`{name}` in `{group}` is no array of draws, and is left out."));
                continue;
            };
            match entry {
                Some((entry, true)) => {
                    axes = entry.axes.iter().zip(&axes).map(|(own, it)| own.restore(it)).collect();
                }
                Some((_, false)) => is_same_run = false,
                None => {}
            }
            known_roles.push(entry.and_then(|(entry, _)| entry.role()).or(role));
            variables.push((Variable::new(&name, Role::Derived, axes), values));
        }
        let guessed = if known_roles.contains(&None) { roles(&variables) } else { Vec::new() };
        let mut trace = Trace::new(chains, draws);
        for (at, (mut variable, values)) in variables.into_iter().enumerate() {
            variable.role = known_roles[at].unwrap_or_else(|| guessed[at]);
            let inserted = trace.insert_buffer(variable, values);
            inserted.map_err(|error| FileError::damaged(self.source.path, error))?;
        }
        self.statistics(&statistics_of(group), &mut trace)?;
        if let Some(account) = self.manifest.runs.get(group) {
            trace.run = account.run();
        }
        if let Origin::Runs { effective_size } | Origin::Independent { effective_size } =
            &mut trace.run.origin
            && !is_same_run
        {
            *effective_size = effective_size.min(chains as f64 * draws as f64);
        }
        Ok(Some(trace))
    }

    fn statistics(&mut self, group: &str, trace: &mut Trace) -> Result<()> {
        // A compound step has a flag for each of its parts. Other arrays, such as gradients, are large.
        let is_flag =
            |name: &str| [statistic::DIVERGING, statistic::REACHED_MAX_TREE_DEPTH].contains(&name);
        let contents = self.source.group(group, |name, axes| axes.len() == 2 || is_flag(name))?;
        let matched = self.matched(group, contents.unwrap_or_default().arrays)?;
        let names: Vec<_> = matched.iter().map(|(array, _)| array.name.clone()).collect();
        let extent = [trace.chains(), trace.draws()];
        for (array, entry) in matched {
            let usual = OTHER_NAMES.iter().find(|(other, _)| *other == array.name).map(|it| it.1);
            let usual = usual.filter(|usual| names.iter().all(|name| name != usual));
            let name = entry.map_or(usual.unwrap_or(&array.name), |it| &it.0.name).to_owned();
            let Some((axes, values)) = by_draw(array, extent) else {
                if name == statistic::DIVERGING {
                    let note =
                        "The divergences are of other draws than these, and are not counted.";
                    self.notes.push(note.to_owned());
                }
                continue;
            };
            let parts: usize = axes.iter().map(Dimension::length).product();
            let values = Array2::from_shape_fn(extent, |(chain, draw)| {
                let own = &values[(chain * extent[1] + draw) * parts..][..parts];
                own.iter().copied().reduce(f64::max).unwrap_or(0.0)
            });
            let inserted = trace.insert_statistic(&name, values);
            inserted.map_err(|error| FileError::damaged(self.source.path, error))?;
        }
        Ok(())
    }

    fn data(&mut self, group: &str) -> Result<Data> {
        let arrays = self.source.group(group, |_, _| true)?.unwrap_or_default().arrays;
        let mut data = Data::new();
        for (Array { name, dimensions, values }, entry) in self.matched(group, arrays)? {
            let name = entry.map_or(&name, |(entry, _)| &entry.name);
            let shape: Vec<_> = dimensions.iter().map(Dimension::length).collect();
            let own_texts = entry.filter(|it| it.1).and_then(|(entry, _)| entry.texts.clone());
            let column = match values {
                Values::Numbers(numbers) => {
                    ArcArray::from_shape_vec(shape, numbers.to_vec()).ok().map(Column::Numbers)
                }
                Values::Texts(texts) if shape.len() <= 1 => Some(own_texts.unwrap_or(texts).into()),
                _ => None,
            };
            match column {
                Some(column) => data.insert(name, column),
                None => {
                    self.notes.push(format!("`{name}` in `{group}` is no column, and is left out."))
                }
            }
        }
        Ok(data)
    }
}

fn restore_tables(archive: &mut Archive, manifest: &Manifest, pool: &[f64]) -> Option<()> {
    for (name, table) in &manifest.tables {
        archive.tables.insert(name.clone(), table.data(archive, pool)?);
    }
    for (group, account) in &manifest.runs {
        let starts = account.starts(archive, pool)?;
        let extra = archive.extras.iter_mut().find(|(extra, _)| extra.name() == group);
        match extra {
            Some((_, trace)) => trace.run.starts = starts,
            None if group == POSTERIOR => archive.posterior.run.starts = starts,
            None => {}
        }
    }
    Some(())
}

/// Where `chain` and `draw` are among some dimensions.
fn places(dimensions: &[Dimension]) -> Option<[usize; 2]> {
    let place = |name| dimensions.iter().position(|dimension| dimension.name() == Some(name));
    Some([place("chain")?, place("draw")?])
}

fn extent(dimensions: &[Dimension]) -> Option<[usize; 2]> {
    Some(places(dimensions)?.map(|place| dimensions[place].length()))
}

/// An array's own axes, and its numbers with chains and draws first, if it has these chains and draws.
fn by_draw(array: Array, expected: [usize; 2]) -> Option<(Vec<Dimension>, Buffer)> {
    let Array { dimensions, values: Values::Numbers(numbers), .. } = array else { return None };
    let leading = places(&dimensions).filter(|_| extent(&dimensions) == Some(expected))?;
    let others: Vec<_> = (0..dimensions.len()).filter(|axis| !leading.contains(axis)).collect();
    let axes = others.iter().map(|&axis| dimensions[axis].clone()).collect();
    if leading == [0, 1] {
        return Some((axes, numbers));
    }
    let shape: Vec<_> = dimensions.iter().map(Dimension::length).collect();
    let stored = ArrayViewD::from_shape(shape, &numbers).ok()?;
    let ordered = stored.permuted_axes([&leading[..], &others].concat());
    Some((axes, Vec::from_iter(ordered.iter().copied()).into()))
}
