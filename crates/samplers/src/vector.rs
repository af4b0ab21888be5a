//! Vectors laid out for SIMD: aligned to a cache line, and padded with zeros to whole blocks.

use fearless_simd::{Simd, SimdBase, f64x8};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The number of elements in a [`Block`].
pub(crate) const LANES: usize = 8;

/// One cache line of elements, which the kernels treat as a unit.
pub(crate) type Block = [f64; LANES];

/// Reads a block into registers.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, block: &Block) -> f64x8<S> {
    f64x8::load_array_ref(simd, block)
}

/// A vector that kernels see as [`Block`]s, with no remainder, and other code as a slice.
#[derive(Debug)]
pub(crate) struct Vector {
    storage: Box<[f64]>,
    /// The first aligned element of `storage`.
    offset: usize,
    length: usize,
}

impl Vector {
    pub(crate) fn zeros(length: usize) -> Self {
        let storage = vec![0.0; length.next_multiple_of(LANES) + LANES - 1].into_boxed_slice();
        let offset = storage.as_ptr().align_offset(size_of::<Block>()) % LANES;
        Self { storage, offset, length }
    }

    pub(crate) fn from_slice(elements: &[f64]) -> Self {
        let mut vector = Self::zeros(elements.len());
        vector.copy_from_slice(elements);
        vector
    }

    #[inline(always)]
    pub(crate) fn blocks(&self) -> &[Block] {
        self.storage[self.offset..].as_chunks().0
    }

    #[inline(always)]
    pub(crate) fn blocks_mut(&mut self) -> &mut [Block] {
        self.storage[self.offset..].as_chunks_mut().0
    }

    /// Copies a vector of the same length.
    #[inline(always)]
    pub(crate) fn assign(&mut self, source: &Self) {
        // A call to `memcpy` costs more than a short copy does.
        match (self.blocks_mut(), source.blocks()) {
            ([to], [from]) => *to = *from,
            ([first, second], [from, next]) => (*first, *second) = (*from, *next),
            (to, from) => to.copy_from_slice(from),
        }
    }
}

impl Clone for Vector {
    fn clone(&self) -> Self {
        Self::from_slice(self)
    }
}

impl Serialize for Vector {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Vector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|elements| Self::from_slice(&elements))
    }
}

impl std::ops::Deref for Vector {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.storage[self.offset..][..self.length]
    }
}

impl std::ops::DerefMut for Vector {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.offset..][..self.length]
    }
}
