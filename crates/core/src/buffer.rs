//! Memory for many draws.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

/// From this many numbers on, a buffer asks for huge pages.
const LARGE: usize = 1 << 20;

/// Numbers that a sampler or a simulation fills, and [hands to a trace](crate::Trace::insert_buffer).
///
/// A large one lies on huge pages where the system has them. With ordinary pages, touching fresh
/// memory costs more than drawing the random numbers that go into it.
#[derive(Debug)]
pub struct Buffer {
    storage: Storage,
    length: usize,
}

#[derive(Debug)]
enum Storage {
    Heap(Vec<f64>),
    Pages(MmapMut),
}

impl Buffer {
    /// `length` zeros, unless the system has no room for them.
    pub fn zeros(length: usize) -> Option<Self> {
        if length < LARGE {
            return Some(vec![0.0; length].into());
        }
        let pages = MmapMut::map_anon(length.checked_mul(size_of::<f64>())?).ok()?;
        // It is only advice, so a system that refuses it loses nothing but time.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Some(Self { storage: Storage::Pages(pages), length })
    }

    /// The most bytes that draws may take, if `bytes` are more than that. It is three quarters of
    /// what the machine, the control group and `ulimit -v` leave, and never over a terabyte.
    pub fn shortage(bytes: f64) -> Option<f64> {
        if bytes < (4 * LARGE * size_of::<f64>()) as f64 {
            return None;
        }
        let limit = (0.75 * crate::memory::available()).min(1e12);
        let is_refused = || Self::zeros(bytes as usize / size_of::<f64>()).is_none();
        (bytes > limit || is_refused()).then_some(limit.min(bytes))
    }

    /// Keeps only the first `length` numbers.
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}

impl From<Vec<f64>> for Buffer {
    fn from(numbers: Vec<f64>) -> Self {
        Self { length: numbers.len(), storage: Storage::Heap(numbers) }
    }
}

impl Deref for Buffer {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        match &self.storage {
            Storage::Heap(numbers) => &numbers[..self.length],
            Storage::Pages(pages) => &bytemuck::cast_slice(pages)[..self.length],
        }
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f64] {
        match &mut self.storage {
            Storage::Heap(numbers) => &mut numbers[..self.length],
            Storage::Pages(pages) => &mut bytemuck::cast_slice_mut(pages)[..self.length],
        }
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_and_large_buffers_start_as_zeros_and_keep_what_is_written() {
        for length in [1, LARGE + 3] {
            let mut buffer = Buffer::zeros(length).unwrap();
            buffer[length - 1] += 2.5;
            assert_eq!((buffer.len(), buffer.iter().sum::<f64>()), (length, 2.5));
        }
    }

    #[test]
    fn a_request_beyond_all_memory_is_refused() {
        assert!(Buffer::zeros(usize::MAX / 4).is_none() && Buffer::zeros(1 << 58).is_none());
    }
}
