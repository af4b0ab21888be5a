//! The bytes in which chains are saved, and sent between processes.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Changes with the fields that any chain or step saves, and with what they mean.
pub(crate) const STATE_VERSION: u8 = 2;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("plain data can be written to memory")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// Joins parts, each after its length. Encoding them would copy a byte at a time.
pub(crate) fn pack(parts: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| 8 + part.as_ref().len()).sum());
    for part in parts.iter().map(AsRef::as_ref) {
        bytes.extend_from_slice(&(part.len() as u64).to_le_bytes());
        bytes.extend_from_slice(part);
    }
    bytes
}

pub(crate) fn unpack(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut parts = Vec::new();
    while !bytes.is_empty() {
        let (length, rest) = bytes.split_first_chunk()?;
        let part;
        (part, bytes) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        parts.push(part);
    }
    Some(parts)
}

/// Defines `save` and `restore` for a type whose state is these fields.
macro_rules! saves_fields {
    ($($($field:ident).+),+) => {
        fn save(&self) -> Option<Vec<u8>> {
            Some($crate::saved::encode(&($(&self.$($field).+,)+)))
        }

        fn restore(&mut self, saved: &[u8]) -> bool {
            let Some(fields) = $crate::saved::decode(saved) else { return false };
            ($(self.$($field).+,)+) = fields;
            true
        }
    };
}

pub(crate) use saves_fields;
