//! The files that hold a snapshot: two lengths, a header in JSON, the sampler's bytes, a checksum.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use crc32fast::Hasher;
use flujo_core::{Run, RunWarning, SampleError, Seed, Snapshot, Stop};
use serde::{Deserialize, Serialize};

use super::failure;
use super::rows::Tail;
use crate::write_atomically;

/// They are written by turns, so that one is whole whenever the other is torn.
pub(super) const SLOTS: [&str; 2] = ["state.a", "state.b"];
/// The latest that was synchronised, together with its draws.
pub(super) const SAFE: &str = "state.safe";

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    /// The greatest is the latest.
    pub sequence: u64,
    /// The checksum of the manifest that it belongs to.
    pub manifest: u32,
    pub milliseconds_at_risk: u64,
    rounds: Vec<Round>,
    partial: Option<String>,
    method: String,
    warmup: usize,
    gradients: u64,
    undefined: u64,
    warnings: Vec<RunWarning>,
    omitted: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Round {
    round: usize,
    chains: Vec<Tail>,
}

impl Header {
    /// `tail` takes a round, a chain and a number of draws.
    pub(super) fn new(
        snapshot: &Snapshot,
        tail: impl Fn(usize, usize, usize) -> Result<Tail, SampleError>,
    ) -> Result<Self, SampleError> {
        let round = |(round, draws): &(usize, Vec<usize>)| {
            let tails = draws.iter().enumerate().map(|(chain, &draws)| tail(*round, chain, draws));
            Ok(Round { round: *round, chains: tails.collect::<Result<_, SampleError>>()? })
        };
        let Run { method, warmup, gradients, undefined, warnings, omitted, partial, .. } =
            snapshot.run.clone();
        Ok(Self {
            sequence: 0,
            manifest: 0,
            milliseconds_at_risk: 0,
            rounds: snapshot.rounds.iter().map(round).collect::<Result<_, SampleError>>()?,
            partial: partial.map(|stop| stop.name().to_owned()),
            method,
            warmup,
            gradients,
            undefined,
            warnings,
            omitted,
        })
    }

    /// By round and chain.
    pub(super) fn tails(&self) -> HashMap<(usize, usize), Tail> {
        let tails = self.rounds.iter().flat_map(|Round { round, chains }| {
            chains.iter().enumerate().map(|(chain, &tail)| ((*round, chain), tail))
        });
        tails.collect()
    }

    pub(super) fn into_snapshot(self, seed: Seed, state: Vec<u8>) -> Snapshot {
        let mut run = Run::default();
        (run.seed, run.partial) = (Some(seed), self.partial.as_deref().map(Stop::from_name));
        (run.method, run.warmup, run.gradients) = (self.method, self.warmup, self.gradients);
        (run.undefined, run.warnings, run.omitted) = (self.undefined, self.warnings, self.omitted);
        let round = |it: Round| (it.round, it.chains.iter().map(|tail| tail.draws).collect());
        Snapshot { rounds: self.rounds.into_iter().map(round).collect(), run, state }
    }
}

fn put(out: &mut dyn Write, header: &Header, state: &[u8]) -> io::Result<()> {
    let json = serde_json::to_vec(header)?;
    let lengths = [json.len(), state.len()].map(|length| (length as u64).to_le_bytes());
    let mut hasher = Hasher::new();
    for part in [&[lengths.as_flattened(), &json].concat(), state] {
        hasher.update(part);
        out.write_all(part)?;
    }
    out.write_all(&hasher.finalize().to_le_bytes())
}

/// Writes in place: replacing or emptying a file makes some file systems flush it.
pub(super) fn write(path: &Path, header: &Header, state: &[u8]) -> Result<(), SampleError> {
    let write = || {
        let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
        put(&mut file, header, state)?;
        let length = file.stream_position()?;
        file.set_len(length)
    };
    write().map_err(|error| failure("write", path, error))
}

pub(super) fn write_safely(path: &Path, header: &Header, state: &[u8]) -> Result<(), SampleError> {
    write_atomically(path, |out| put(out, header, state))
        .map_err(|error| failure("write", path, error))
}

/// The header and the sampler's bytes, unless the file is torn.
pub(super) fn parse(bytes: &[u8]) -> Option<(Header, Vec<u8>)> {
    let length =
        |at: usize| usize::try_from(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?)).ok();
    let middle = length(0)?.checked_add(16)?;
    let (body, rest) = bytes.split_at_checked(middle.checked_add(length(8)?)?)?;
    (crc32fast::hash(body) == u32::from_le_bytes(*rest.first_chunk()?)).then_some(())?;
    Some((serde_json::from_slice(&body[16..middle]).ok()?, body[middle..].to_vec()))
}
