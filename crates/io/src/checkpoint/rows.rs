//! One chain's draws of one round: rows of little-endian doubles, and nothing else.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use crc32fast::Hasher;
use flujo_core::SampleError;
use serde::{Deserialize, Serialize};

use super::failure;

/// Files are read and written this many numbers at a time.
const CHUNK: usize = 1 << 16;
/// Passing over fewer numbers than this costs less than another read.
const GAP: usize = 1024;

pub(super) fn name(round: usize, chain: usize) -> String {
    format!("draws-{round}-{chain}.f64")
}

/// The round and the chain of a file with this name.
pub(super) fn place(file: &str) -> Option<(usize, usize)> {
    let (round, chain) = file.strip_prefix("draws-")?.strip_suffix(".f64")?.split_once('-')?;
    Some((round.parse().ok()?, chain.parse().ok()?)).filter(|it| name(it.0, it.1) == file)
}

/// How much of a file counts.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tail {
    pub draws: usize,
    /// That of their bytes.
    crc32: u32,
}

pub(super) struct Rows {
    pub path: PathBuf,
    pub width: usize,
}

impl Rows {
    fn bytes(&self, draws: usize) -> u64 {
        (draws as u64).saturating_mul(8 * self.width as u64)
    }

    fn attempt<T>(
        &self,
        action: &str,
        work: impl FnOnce() -> io::Result<T>,
    ) -> Result<T, SampleError> {
        work().map_err(|error| failure(action, &self.path, error))
    }

    /// The checksum of the first rows, unless there are fewer.
    pub(super) fn tail(&self, draws: usize) -> Result<Option<Tail>, SampleError> {
        if draws == 0 {
            return Ok(Some(Tail::default()));
        }
        self.attempt("read", || {
            let mut file = match File::open(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                file => file?,
            };
            let (mut left, mut hasher) = (self.bytes(draws), Hasher::new());
            if file.metadata()?.len() < left || left == 0 {
                return Ok(None);
            }
            let mut buffer = vec![0; left.min(8 * CHUNK as u64) as usize];
            while left > 0 {
                let part = &mut buffer[..left.min(8 * CHUNK as u64) as usize];
                file.read_exact(part)?;
                hasher.update(part);
                left -= part.len() as u64;
            }
            Ok(Some(Tail { draws, crc32: hasher.finalize() }))
        })
    }

    pub(super) fn append(&self, tail: Tail, rows: &[f64]) -> Result<Tail, SampleError> {
        self.attempt("write", || {
            let mut file =
                File::options().write(true).create(true).truncate(false).open(&self.path)?;
            file.seek(SeekFrom::Start(self.bytes(tail.draws)))?;
            let mut hasher = Hasher::new_with_initial(tail.crc32);
            for part in rows.chunks(CHUNK) {
                let bytes: Vec<_> = part.iter().map(|number| number.to_le_bytes()).collect();
                hasher.update(bytes.as_flattened());
                file.write_all(bytes.as_flattened())?;
            }
            Ok(Tail {
                draws: tail.draws + rows.len() / self.width.max(1),
                crc32: hasher.finalize(),
            })
        })
    }

    pub(super) fn synchronise(&self) -> Result<(), SampleError> {
        self.attempt("write", || File::options().write(true).open(&self.path)?.sync_data())
    }

    /// Drops what follows the first rows, and with no rows the file.
    pub(super) fn trim(&self, draws: usize) -> Result<(), SampleError> {
        self.attempt("shorten", || match draws {
            0 => fs::remove_file(&self.path),
            _ => File::options().write(true).open(&self.path)?.set_len(self.bytes(draws)),
        })
    }

    /// As [`Store::read`](flujo_core::Store::read).
    pub(super) fn read(
        &self,
        draws: &[usize],
        columns: &[Range<usize>],
        mut values: &mut [f64],
    ) -> Result<(), SampleError> {
        let (Some(first), Some(last)) = (columns.first(), columns.last()) else { return Ok(()) };
        let (width, span) = (self.width, last.end - first.start);
        let is_near = |draw: &usize, next: &usize| (next - draw) * width - span < GAP;
        let runs = draws.chunk_by(is_near).flat_map(|run| run.chunks(CHUNK.div_ceil(span + GAP)));
        self.attempt("read", || {
            let (mut file, mut buffer) = (File::open(&self.path)?, Vec::new());
            for run in runs {
                buffer.resize((run[run.len() - 1] - run[0]) * width + span, [0; 8]);
                file.seek(SeekFrom::Start(self.bytes(run[0]) + 8 * first.start as u64))?;
                file.read_exact(buffer.as_flattened_mut())?;
                for (draw, part) in
                    run.iter().flat_map(|draw| columns.iter().map(move |it| (draw, it)))
                {
                    let from = &buffer[(draw - run[0]) * width + part.start - first.start..];
                    let to = values.split_off_mut(..part.len()).ok_or(ErrorKind::InvalidInput)?;
                    to.iter_mut().zip(from).for_each(|(to, from)| *to = f64::from_le_bytes(*from));
                }
            }
            Ok(())
        })
    }
}
