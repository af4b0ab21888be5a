//! ArviZ's netCDF.
//!
//! netCDF 4 is HDF5 with named dimensions. `container` and `source` write and read that layer,
//! `save` and `open` map an archive to it, and the `manifest` holds what netCDF has no place for.

mod container;
mod labels;
mod manifest;
mod names;
mod open;
mod save;
mod source;

use flujo_core::Dimension;

pub(crate) use open::open;
pub(crate) use save::save;

/// The format that is written. It rises only when an earlier release would misread a file.
const FORMAT: u64 = 1;

/// The attributes of the root group.
mod attribute {
    pub(super) const FORMAT: &str = "flujo_format";
    pub(super) const RELEASE: &str = "flujo_version";
    pub(super) const MANIFEST: &str = "flujo_manifest";
    pub(super) const CHECKSUM: &str = "flujo_manifest_checksum";
    /// netCDF's record of the library that made the file. A copy made by another library has its own.
    pub(super) const MAKER: &str = "_NCProperties";
}

const POSTERIOR: &str = "posterior";
const OBSERVED: &str = "observed_data";
const CONSTANT: &str = "constant_data";
/// The group whose one variable holds the numbers that the manifest refers to.
const POOL: &str = "flujo";

/// How netCDF marks a dimension that has no coordinate.
const NO_COORDINATE: &str = "This is a netCDF dimension but not a netCDF variable";

/// The group with the sampler's statistics for a group of draws.
fn statistics_of(group: &str) -> String {
    match group {
        POSTERIOR => "sample_stats".to_owned(),
        _ => format!("sample_stats_{group}"),
    }
}

/// The CRC-32 of a variable's axes and values, whatever type and layout they are stored in.
fn checksum(dimensions: &[Dimension], numbers: &[f64], texts: &[String]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    let mut add = |text: &str| {
        hasher.update(text.as_bytes());
        hasher.update(&[0]);
    };
    for dimension in dimensions {
        add(dimension.name().unwrap_or_default());
        add(&dimension.length().to_string());
        dimension.labels().unwrap_or_default().iter().for_each(|label| add(label));
    }
    texts.iter().for_each(|text| add(text));
    checksum_after(hasher.finalize(), numbers)
}

/// The checksum of a variable that goes on with these numbers.
fn checksum_after(checksum: u32, numbers: &[f64]) -> u32 {
    let (mut hasher, mut bytes) = (crc32fast::Hasher::new_with_initial(checksum), Vec::new());
    for block in numbers.chunks(BLOCK) {
        encode(block, f64::to_le_bytes, &mut bytes);
        hasher.update(&bytes);
    }
    hasher.finalize()
}

/// Numbers become bytes this many at a time, which stay in the cache.
const BLOCK: usize = 1 << 13;

fn encode<const N: usize>(numbers: &[f64], each: impl Fn(f64) -> [u8; N], bytes: &mut Vec<u8>) {
    bytes.resize(N * numbers.len(), 0);
    for (slot, &number) in bytes.as_chunks_mut().0.iter_mut().zip(numbers) {
        *slot = each(number);
    }
}
