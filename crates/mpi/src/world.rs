//! Starting and ending a job, and the one exchange that everything else is made of.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use flujo_core::Group;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};

/// Every rank first sends a block of this many bytes: the length of its message, and as much of it
/// as fits. So a short message, such as a gradient of 60 parameters, takes one collective call.
const BLOCK: usize = 512;
const HEADER: usize = size_of::<u64>();
const ROOM: usize = BLOCK - HEADER;

/// In place of a length: the rank's job has returned.
const FINISHED: u64 = u64::MAX;

/// The most bytes that one call gathers, since MPI counts in 32 bits.
const MOST_BYTES: usize = 1 << 30;

/// Other ranks wait this long before they report a failure, so that one which all share is told
/// once, by rank 0.
const DEFERENCE: Duration = Duration::from_secs(1);

/// Whether this process was started by `mpirun`, `mpiexec` or `srun` with an MPI plugin.
pub fn is_launched() -> bool {
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"]
        .into_iter()
        .any(|name| std::env::var_os(name).is_some())
}

/// Starts MPI, runs `job` on this rank with the group of all the ranks, and ends MPI. A process can
/// do that once.
///
/// If the job fails or panics on any rank, or returns while others wait for it, the reason goes to
/// standard error and all the ranks end with status 1.
pub fn run<T, E: Display>(job: impl FnOnce(Arc<dyn Group>) -> Result<T, E>) -> T {
    // Any thread of the pool may exchange, but only one at a time.
    let Some((universe, threading)) = mpi::initialize_with_threading(Threading::Serialized) else {
        eprintln!("error: MPI has been started before; call `run` once, around all the work");
        std::process::exit(1);
    };
    let (rank, size) = (universe.world().rank() as usize, universe.world().size() as usize);
    let world = Arc::new(World { rank, size, is_open: Mutex::new(true) });
    if threading < Threading::Serialized {
        world.fail("this MPI cannot be called from several threads; use one that can");
    }
    match catch_unwind(AssertUnwindSafe(|| job(world.clone()))) {
        Ok(Ok(result)) => {
            world.close();
            result
        }
        Ok(Err(error)) => world.fail(error),
        Err(_) => world.fail("it panicked"),
    }
}

struct World {
    rank: usize,
    size: usize,
    /// Locked for every call of MPI.
    is_open: Mutex<bool>,
}

impl World {
    fn fail(&self, reason: impl Display) -> ! {
        if self.rank > 0 {
            std::thread::sleep(DEFERENCE);
        }
        // One write, so that the lines of several ranks do not mix.
        let line = format!("error on rank {} of {}: {reason}\n", self.rank, self.size);
        eprint!("{line}");
        SimpleCommunicator::world().abort(1)
    }

    /// Waits until every rank has finished.
    fn close(&self) {
        let mut is_open = self.is_open.lock().unwrap_or_else(PoisonError::into_inner);
        self.gather_blocks(FINISHED, &[]);
        *is_open = false;
    }

    /// Every rank's length, and the start of its message.
    fn gather_blocks(&self, header: u64, start: &[u8]) -> Vec<(u64, Vec<u8>)> {
        let (mut own, mut all) = ([0; BLOCK], vec![0; BLOCK * self.size]);
        own[..HEADER].copy_from_slice(&header.to_le_bytes());
        own[HEADER..][..start.len()].copy_from_slice(start);
        SimpleCommunicator::world().all_gather_into(&own[..], &mut all[..]);
        let blocks = all.chunks(BLOCK).filter_map(<[u8]>::split_first_chunk);
        let blocks = Vec::from_iter(blocks.map(|(&header, start)| {
            let length = u64::from_le_bytes(header);
            (length, start[..length.min(ROOM as u64) as usize].to_vec())
        }));
        let first = |is_finished| blocks.iter().position(|it| (it.0 == FINISHED) == is_finished);
        if let (Some(finished), Some(waiting)) = (first(true), first(false)) {
            self.fail(format!(
                "rank {finished} has finished, but rank {waiting} waits for it; every rank must \
                 make the same calls on the group, and a sharded model must be dropped in the job"
            ));
        }
        blocks
    }
}

impl Group for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        if self.size == 1 {
            return vec![bytes.to_vec()];
        }
        let is_open = self.is_open.lock().unwrap_or_else(PoisonError::into_inner);
        assert!(*is_open, "the group is used after its job has ended");
        let mut messages = self.gather_blocks(bytes.len() as u64, &bytes[..bytes.len().min(ROOM)]);
        while messages.iter().any(|(length, so_far)| so_far.len() < *length as usize) {
            let counts = Vec::from_iter(messages.iter().map(|(length, so_far)| {
                (*length as usize - so_far.len()).min(MOST_BYTES / self.size) as Count
            }));
            let mut end = 0;
            let starts = counts.iter().map(|count| {
                end += count;
                end - count
            });
            let (starts, mut all) = (Vec::from_iter(starts), vec![0; end as usize]);
            let own = &bytes[messages[self.rank].1.len()..][..counts[self.rank] as usize];
            let mut parts = PartitionMut::new(&mut all[..], &counts[..], &starts[..]);
            SimpleCommunicator::world().all_gather_varcount_into(own, &mut parts);
            for ((_, so_far), (start, count)) in messages.iter_mut().zip(starts.iter().zip(counts))
            {
                so_far.extend_from_slice(&all[*start as usize..][..count as usize]);
            }
        }
        messages.into_iter().map(|message| message.1).collect()
    }
}
