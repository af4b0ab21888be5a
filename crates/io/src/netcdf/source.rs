//! Reading groups of named arrays from a netCDF 4 file that may be damaged.
//!
//! Groups are opened by name and never walked, so a cycle of links is harmless. Every declared size
//! is checked against what the file could hold before anything is allocated for it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use flujo_core::{Buffer, Dimension};
use hdf5_reader::group::Group;
use hdf5_reader::{Attribute, Dataset, Datatype, FileStorage, Hdf5File, OpenOptions, Storage};

use super::labels::{Number, labels};
use super::{NO_COORDINATE, checksum};
use crate::FileError;
use crate::foreign::{MOST_VARIABLES, has_room};

/// Deflate packs at most 1032 bytes into one.
const GREATEST_COMPRESSION: usize = 1100;
/// Arrays that were never written take no room in a file, and may hold this many bytes in all.
const LEAST_BUDGET: usize = 1 << 24;

type Result<T> = std::result::Result<T, FileError>;

pub(super) enum Values {
    Numbers(Buffer),
    Texts(Vec<String>),
    /// Of a type that is neither.
    Other,
}

pub(super) struct Array {
    pub name: String,
    pub dimensions: Vec<Dimension>,
    pub values: Values,
}

impl Array {
    pub(super) fn checksum(&self) -> Option<u32> {
        match &self.values {
            Values::Numbers(numbers) => Some(checksum(&self.dimensions, numbers, &[])),
            Values::Texts(texts) => Some(checksum(&self.dimensions, &[], texts)),
            Values::Other => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Contents {
    pub dimensions: Vec<Dimension>,
    pub arrays: Vec<Array>,
}

pub(super) struct Source<'p> {
    pub path: &'p Path,
    pub attributes: Vec<Attribute>,
    /// The root's children, and the root under the name `/`.
    pub groups: Vec<(String, Group)>,
    /// The dimensions read so far, by the address of their datasets.
    scales: HashMap<u64, Dimension>,
    /// The bytes that the rest of the file's arrays could unpack to.
    budget: usize,
}

impl<'p> Source<'p> {
    pub(super) fn open(path: &'p Path) -> Result<Self> {
        let damaged = |error| FileError::damaged(path, error);
        let storage = FileStorage::open(path).map_err(damaged)?;
        let length = storage.len();
        let budget = (length as usize).saturating_mul(GREATEST_COMPRESSION).max(LEAST_BUDGET);
        let options = OpenOptions::default().with_chunk_cache_bytes(0);
        let options = options.with_max_chunk_bytes(budget).with_max_read_bytes(budget);
        let file = Hdf5File::from_storage_with_options(Arc::new(storage), options);
        let file = file.map_err(damaged)?;
        let expected = file.superblock().eof_address;
        if length < expected {
            let problem = format!("it is cut short, at {length} of {expected} bytes");
            return Err(FileError::damaged(path, problem));
        }
        let root = file.root_group().map_err(damaged)?;
        let (attributes, children) = (root.attributes().map_err(damaged)?, root.groups());
        let children = children.map_err(damaged)?.into_iter();
        let mut groups: Vec<_> = children.map(|group| (group.name().to_owned(), group)).collect();
        groups.push(("/".to_owned(), root));
        Ok(Self { path, attributes, groups, scales: HashMap::new(), budget })
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        let attribute = self.attributes.iter().find(|attribute| attribute.name == name)?;
        attribute.read_strings().ok().and_then(|mut all| all.pop()).or(attribute.read_string().ok())
    }

    pub(super) fn number(&self, name: &str) -> Option<f64> {
        self.attributes.iter().find(|attribute| attribute.name == name)?.read_as_f64().ok()
    }

    /// What a group holds, if there is one. Its arrays are those whose dimensions pass `is_wanted`.
    pub(super) fn group(
        &mut self,
        name: &str,
        is_wanted: impl Fn(&str, &[Dimension]) -> bool,
    ) -> Result<Option<Contents>> {
        let Some((_, group)) = self.groups.iter().find(|(known, _)| known == name) else {
            return Ok(None);
        };
        let offset_size = group.offset_size();
        let datasets = group.datasets().map_err(|error| FileError::damaged(self.path, error))?;
        let (scales, variables): (Vec<_>, Vec<_>) = datasets.into_iter().partition(|dataset| {
            text(dataset, "CLASS").is_some_and(|class| class == "DIMENSION_SCALE")
        });
        if variables.len() > MOST_VARIABLES {
            let problem =
                format!("has over {MOST_VARIABLES} variables in `{name}`; make them arrays");
            return Err(FileError::unusable(self.path, problem));
        }
        let mut contents = Contents::default();
        for scale in scales {
            let dimension = self.dimension(&scale)?;
            self.scales.insert(scale.address(), dimension.clone());
            contents.dimensions.push(dimension);
        }
        for dataset in variables {
            let own = dataset.name().trim_start_matches("_nc4_non_coord_").to_owned();
            let dimensions = self.axes(&dataset, offset_size).ok_or_else(|| {
                FileError::damaged(self.path, format!("`{own}` does not match its dimensions"))
            })?;
            if is_wanted(&own, &dimensions) {
                let values = self.values(&dataset)?;
                contents.arrays.push(Array { name: own, dimensions, values });
            }
        }
        Ok(Some(contents))
    }

    fn dimension(&mut self, scale: &Dataset) -> Result<Dimension> {
        let (name, length) = (scale.name(), scale.shape().first().map_or(0, |&axis| axis as usize));
        let has_values = text(scale, "NAME").is_none_or(|name| !name.starts_with(NO_COORDINATE));
        let labels = match scale.dtype() {
            _ if !has_values || scale.ndim() != 1 => None,
            Datatype::String { .. } | Datatype::VarLen { .. } => self.texts(scale)?,
            _ => {
                self.reserve(scale, size_of::<Number>())?;
                let coordinate: Option<Vec<_>> = self.decode(scale, |number| number)?;
                coordinate.and_then(|all| labels(&all, text(scale, "units").as_deref()))
            }
        };
        Ok(labels
            .map_or_else(|| Dimension::new(name, length), |all| Dimension::labelled(name, all)))
    }

    fn axes(&self, dataset: &Dataset, offset_size: u8) -> Option<Vec<Dimension>> {
        let list =
            dataset.attribute("DIMENSION_LIST").map(|list| list.raw_data).unwrap_or_default();
        let mut references = list.chunks_exact(dataset.vlen_reference_size());
        let axis = |&length: &u64| {
            let length = usize::try_from(length).ok()?;
            let Some(reference) = references.next() else {
                return Some(Dimension::unnamed(length));
            };
            let bytes = dataset.resolve_vlen_reference_bytes(reference, offset_size.into()).ok()?;
            let address = hdf5_reader::reference::resolve_object_reference(&bytes, offset_size);
            let dimension = self.scales.get(&address.ok()?)?;
            match dimension.labels() {
                Some(labels) => (labels.len() == length).then(|| dimension.clone()),
                // A dimension that can grow does not record its length.
                None => Some(Dimension::new(dimension.name()?, length)),
            }
        };
        dataset.shape().iter().map(axis).collect()
    }

    fn values(&mut self, dataset: &Dataset) -> Result<Values> {
        if matches!(dataset.dtype(), Datatype::String { .. } | Datatype::VarLen { .. }) {
            return Ok(self.texts(dataset)?.map_or(Values::Other, Values::Texts));
        }
        let count = self.reserve(dataset, 8)?;
        let mut numbers = if matches!(dataset.dtype(), Datatype::FloatingPoint { size: 8, .. }) {
            let too_large = || FileError::too_large(self.path, dataset.name(), count);
            let mut numbers = Buffer::zeros(count).ok_or_else(too_large)?;
            dataset.read_into(&mut numbers).map_err(|error| self.failed(dataset, &error))?;
            numbers
        } else {
            match self.decode(dataset, f64::from)? {
                Some(numbers) => numbers.into(),
                None => return Ok(Values::Other),
            }
        };
        // The conventions for missing and for packed values, which xarray follows.
        let setting = |name| dataset.attribute(name).ok()?.read_as_f64().ok();
        let (scale, offset) = (setting("scale_factor"), setting("add_offset"));
        for missing in ["_FillValue", "missing_value"].into_iter().filter_map(setting) {
            if !missing.is_nan() {
                numbers.iter_mut().filter(|x| **x == missing).for_each(|x| *x = f64::NAN);
            }
        }
        if scale.or(offset).is_some() {
            numbers.iter_mut().for_each(|x| *x = *x * scale.unwrap_or(1.0) + offset.unwrap_or(0.0));
        }
        Ok(Values::Numbers(numbers))
    }

    /// The elements of a dataset of any numeric type, or none if it has another.
    fn decode<T>(&self, dataset: &Dataset, map: impl Fn(Number) -> T) -> Result<Option<Vec<T>>> {
        let datatype = match dataset.dtype() {
            Datatype::Enum { base, .. } => base,
            datatype => datatype,
        };
        macro_rules! each {
            ($type:ty, $number:path) => {{
                let bytes = dataset.read_native_bytes().map_err(|it| self.failed(dataset, &it))?;
                let decode = |&bytes: &_| map($number(<$type>::from_ne_bytes(bytes).into()));
                bytes.as_chunks().0.iter().map(decode).collect()
            }};
        }
        Ok(Some(match datatype {
            Datatype::FloatingPoint { size: 4, .. } => each!(f32, Number::Single),
            Datatype::FloatingPoint { size: 8, .. } => each!(f64, Number::Double),
            Datatype::FixedPoint { size: 1, signed: true, .. } => each!(i8, Number::Whole),
            Datatype::FixedPoint { size: 2, signed: true, .. } => each!(i16, Number::Whole),
            Datatype::FixedPoint { size: 4, signed: true, .. } => each!(i32, Number::Whole),
            Datatype::FixedPoint { size: 8, signed: true, .. } => each!(i64, Number::Whole),
            Datatype::FixedPoint { size: 1, .. } => each!(u8, Number::Whole),
            Datatype::FixedPoint { size: 2, .. } => each!(u16, Number::Whole),
            Datatype::FixedPoint { size: 4, .. } => each!(u32, Number::Whole),
            Datatype::FixedPoint { size: 8, .. } => each!(u64, Number::Whole),
            _ => return Ok(None),
        }))
    }

    fn texts(&mut self, dataset: &Dataset) -> Result<Option<Vec<String>>> {
        use hdf5_reader::{StringSize, VarLenKind};
        if matches!(dataset.dtype(), Datatype::VarLen { kind: VarLenKind::Sequence, .. }) {
            return Ok(None);
        }
        self.reserve(dataset, size_of::<String>())?;
        let bytes = dataset.read_raw_bytes().map_err(|error| self.failed(dataset, &error))?;
        // Many references may lead to one long string. Each begins with its length.
        let lengths = bytes.chunks(dataset.vlen_reference_size()).filter_map(<[u8]>::first_chunk);
        self.spend(
            dataset,
            match dataset.dtype() {
                Datatype::String { size: StringSize::Fixed(_), .. } => bytes.len(),
                _ => lengths.map(|&length| u32::from_le_bytes(length) as usize).sum(),
            },
        )?;
        dataset.read_strings().map(Some).map_err(|error| self.failed(dataset, &error))
    }

    /// The number of a dataset's elements, if the file could hold them and there is memory for them.
    fn reserve(&mut self, dataset: &Dataset, each: usize) -> Result<usize> {
        // An axis of length 0 does not excuse an absurd one beside it.
        let lengths = dataset.shape().iter().map(|&axis| axis.try_into().unwrap_or(usize::MAX));
        let most = lengths.fold(1, |count: usize, axis: usize| count.saturating_mul(axis.max(1)));
        self.spend(dataset, most.saturating_mul(each))?;
        let count = if dataset.shape().contains(&0) { 0 } else { most };
        // The library holds the stored bytes while they are copied.
        match has_room(count * (each + 8) / 8) {
            true => Ok(count),
            false => Err(FileError::too_large(self.path, dataset.name(), count)),
        }
    }

    fn spend(&mut self, dataset: &Dataset, bytes: usize) -> Result<()> {
        let left = self.budget.checked_sub(bytes);
        self.budget =
            left.ok_or_else(|| self.failed(dataset, &"it is larger than the file allows"))?;
        Ok(())
    }

    fn failed(&self, dataset: &Dataset, cause: &dyn std::fmt::Display) -> FileError {
        FileError::damaged(self.path, format!("`{}` cannot be read, as {cause}", dataset.name()))
    }
}

fn text(dataset: &Dataset, name: &str) -> Option<String> {
    dataset.attribute(name).ok()?.read_string().ok()
}
