//! Writing groups of named arrays as netCDF 4.
//!
//! The HDF5 library builds a file in memory, by way of three copies of its content. So it is given
//! the numeric arrays without their values. Those are streamed after its bytes, and their places
//! are entered in the headers, as the HDF5 File Format Specification (version 3) lays them out.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};

use flujo_core::{Dimension, StoredDraws};
use hdf5_writer::{AttributeBuilder, DatasetBuilder, Hdf5Builder, WriteOptions, jenkins_lookup3};

use super::{BLOCK, NO_COORDINATE, encode};

/// An attribute holds 64 kB. The list of a dimension's users is only a convenience, and is left out
/// when it is longer than this.
const MOST_USERS: usize = 4000;

/// How numbers are stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storage {
    Float,
    Whole,
    Flag,
}

impl Storage {
    /// This one if it keeps every bit of the numbers, or else floats.
    pub(super) fn if_exact(self, numbers: &[f64]) -> Self {
        let most = if self == Self::Flag { 0..=1 } else { -(1 << 53)..=1 << 53 };
        let is_exact =
            |x: &f64| most.contains(&(*x as i64)) && (*x as i64 as f64).to_bits() == x.to_bits();
        if self != Self::Float && numbers.iter().all(is_exact) { self } else { Self::Float }
    }

    fn width(self) -> usize {
        if self == Self::Flag { 1 } else { 8 }
    }
}

/// Numbers in row-major order.
pub(super) enum Numbers<'a> {
    Held(Cow<'a, [f64]>),
    /// Draws on disk, and how many numbers they are.
    Stored(&'a StoredDraws, usize),
}

impl Numbers<'_> {
    fn count(&self) -> usize {
        match self {
            Self::Held(numbers) => numbers.len(),
            Self::Stored(_, count) => *count,
        }
    }

    /// Hands them over in order, in blocks that stay in the cache.
    pub(super) fn each_block(
        &self,
        mut take: impl FnMut(&[f64]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut take = |numbers: &[f64]| numbers.chunks(4 * BLOCK).try_for_each(&mut take);
        match self {
            Self::Held(numbers) => take(numbers),
            Self::Stored(draws, _) => {
                draws.in_order().try_for_each(|part| take(&part.map_err(io::Error::other)?))
            }
        }
    }
}

pub(super) enum Values<'a> {
    Numbers(Numbers<'a>, Storage),
    Texts(Cow<'a, [String]>),
}

/// A variable, whose name and dimensions are valid and unique in its group.
pub(super) struct Array<'a> {
    pub name: String,
    pub dimensions: Vec<Dimension>,
    pub values: Values<'a>,
}

#[derive(Default)]
pub(super) struct Container<'a> {
    additions: Vec<Addition>,
    dimensions: i32,
    /// The datasets whose values are yet to be written, by path.
    streams: Vec<(String, Numbers<'a>, Storage)>,
}

enum Addition {
    Dataset(Box<DatasetBuilder>),
    Attribute(Option<String>, Box<AttributeBuilder>),
}

type Result<T> = hdf5_writer::Result<T>;

impl<'a> Container<'a> {
    /// Adds an attribute to a group, or to the root.
    pub(super) fn attribute(&mut self, group: Option<&str>, attribute: AttributeBuilder) {
        self.additions.push(Addition::Attribute(group.map(String::from), Box::new(attribute)));
    }

    /// Adds a group. Its dimensions have coordinates if they are labelled or `is_numbered`.
    pub(super) fn group(
        &mut self,
        group: &str,
        dimensions: &[Dimension],
        is_numbered: bool,
        arrays: Vec<Array<'a>>,
    ) -> Result<()> {
        let path = |name: Option<&str>| format!("{group}/{}", name.unwrap_or_default());
        let mut users = HashMap::<_, Vec<_>>::new();
        for Array { name, dimensions, values } in arrays {
            let (own, mut scales) = (path(Some(&name)), Vec::new());
            for (axis, dimension) in dimensions.iter().enumerate() {
                users.entry(path(dimension.name())).or_default().push((own.clone(), axis as u32));
                scales.push(vec![path(dimension.name())]);
            }
            let shape = dimensions.iter().map(|dimension| dimension.length() as u64).collect();
            let mut dataset = self.dataset(own, shape, values)?;
            if !scales.is_empty() {
                dataset = dataset
                    .attribute(AttributeBuilder::vlen_object_references("DIMENSION_LIST", scales));
            }
            self.additions.push(Addition::Dataset(Box::new(dataset)));
        }
        for dimension in dimensions {
            let (own, length) = (path(dimension.name()), dimension.length());
            let mut title = dimension.name().unwrap_or_default().to_owned();
            let values = match dimension.labels() {
                Some(labels) => Values::Texts(labels.to_vec().into()),
                None if is_numbered => {
                    let positions = (0..length).map(|at| at as f64).collect();
                    Values::Numbers(Numbers::Held(positions), Storage::Whole)
                }
                None => {
                    title = format!("{NO_COORDINATE}.{length:10}");
                    Values::Numbers(Numbers::Held(Cow::default()), Storage::Whole)
                }
            };
            let users = users.remove(&own).filter(|users| users.len() <= MOST_USERS);
            let mut scale = self
                .dataset(own, vec![length as u64], values)?
                .attribute(AttributeBuilder::fixed_string("CLASS", "DIMENSION_SCALE"))
                .attribute(AttributeBuilder::fixed_string("NAME", title))
                .attribute(AttributeBuilder::scalar("_Netcdf4Dimid", self.dimensions)?);
            if let Some(users) = users {
                scale = scale
                    .attribute(AttributeBuilder::object_reference_list("REFERENCE_LIST", users));
            }
            self.dimensions += 1;
            self.additions.push(Addition::Dataset(Box::new(scale)));
        }
        Ok(())
    }

    fn dataset(
        &mut self,
        path: String,
        shape: Vec<u64>,
        values: Values<'a>,
    ) -> Result<DatasetBuilder> {
        let (numbers, storage) = match values {
            Values::Texts(texts) => return DatasetBuilder::vlen_string_data(path, shape, &texts),
            Values::Numbers(numbers, storage) => (numbers, storage),
        };
        let order = hdf5_writer::ByteOrder::LittleEndian;
        let dataset = match storage {
            Storage::Float => DatasetBuilder::typed_with_order::<f64>(&path, shape, order),
            Storage::Whole => DatasetBuilder::typed_with_order::<i64>(&path, shape, order),
            // netCDF has no booleans, and this is how xarray marks them.
            Storage::Flag => DatasetBuilder::typed_with_order::<i8>(&path, shape, order)
                .attribute(AttributeBuilder::fixed_string("dtype", "bool")),
        };
        self.streams.push((path, numbers, storage));
        Ok(dataset.fill_value(vec![0; storage.width()]))
    }

    pub(super) fn write(self, out: &mut dyn Write) -> io::Result<()> {
        let add = |builder: Hdf5Builder, addition| match addition {
            Addition::Dataset(dataset) => builder.dataset(*dataset),
            Addition::Attribute(None, attribute) => builder.attribute(*attribute),
            Addition::Attribute(Some(group), attribute) => {
                builder.group_attribute(group, *attribute)
            }
        };
        let plan = self.additions.into_iter().fold(Hdf5Builder::new(), add).into_plan();
        let byte_order = hdf5_writer::ByteOrder::LittleEndian;
        let options = WriteOptions { byte_order, ..WriteOptions::default() };
        let mut head = plan.and_then(|plan| plan.encode(options)).map_err(io::Error::other)?;

        let (headers, mut end) = (header_addresses(&head).map_err(io::Error::other)?, head.len());
        let unexpected = || io::Error::other("the HDF5 library has laid it out in an unknown way");
        for (path, numbers, storage) in &self.streams {
            let size = numbers.count() * storage.width();
            let header = headers.get(path).and_then(|&address| head.get_mut(address..));
            header.and_then(|header| place(header, end, size)).ok_or_else(unexpected)?;
            end += size;
        }
        set_end(&mut head, end).ok_or_else(unexpected)?;
        out.write_all(&head)?;

        let mut bytes = Vec::new();
        for (_, numbers, storage) in &self.streams {
            numbers.each_block(|block| {
                match storage {
                    Storage::Float => encode(block, f64::to_le_bytes, &mut bytes),
                    Storage::Whole => encode(block, |x| (x as i64).to_le_bytes(), &mut bytes),
                    Storage::Flag => encode(block, |x| [x as u8], &mut bytes),
                }
                out.write_all(&bytes)
            })?;
        }
        Ok(())
    }
}

/// Where each dataset's object header begins, by path.
fn header_addresses(file: &[u8]) -> hdf5_reader::error::Result<HashMap<String, usize>> {
    let mut addresses = HashMap::new();
    for group in hdf5_reader::Hdf5File::from_bytes(file)?.root_group()?.groups()? {
        for dataset in group.datasets()? {
            let path = format!("{}/{}", group.name(), dataset.name());
            addresses.insert(path, dataset.address() as usize);
        }
    }
    Ok(addresses)
}

/// Enters the address and size of a dataset's values in its object header, which is of version 2.
fn place(header: &mut [u8], address: usize, size: usize) -> Option<()> {
    const LAYOUT: u8 = 8;
    const CONTIGUOUS: [u8; 2] = [3, 1];
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | usize::from(low));
    if size == 0 {
        return Some(());
    }
    let flags = *header.strip_prefix(b"OHDR\x02")?.first().filter(|&&flags| flags < 4)?;
    let mut message = 6 + (1 << flags);
    let end = message + number(header.get(6..message)?);
    // A message is its type, two bytes of length, one of flags, and its content.
    while *header.get(..end)?.get(message)? != LAYOUT {
        message += 4 + number(header.get(message + 1..message + 3)?);
    }
    let layout = header.get_mut(message + 4..message + 22)?;
    layout.starts_with(&CONTIGUOUS).then_some(())?;
    layout[2..10].copy_from_slice(&(address as u64).to_le_bytes());
    layout[10..].copy_from_slice(&(size as u64).to_le_bytes());
    seal(header, end)
}

/// Enters the file's length in its superblock, which is of version 2 with addresses of 8 bytes.
fn set_end(file: &mut [u8], end: usize) -> Option<()> {
    (file.get(8..11)? == [2, 8, 8]).then_some(())?;
    file.get_mut(28..36)?.copy_from_slice(&(end as u64).to_le_bytes());
    seal(file, 44)
}

/// Follows the first `length` bytes with their checksum.
fn seal(bytes: &mut [u8], length: usize) -> Option<()> {
    let checksum = jenkins_lookup3(bytes.get(..length)?);
    bytes.get_mut(length..length + 4)?.copy_from_slice(&checksum.to_le_bytes());
    Some(())
}
