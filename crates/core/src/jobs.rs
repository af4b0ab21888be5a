//! Running many long jobs on the current pool of threads, or on those of several processes.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Processes that make one run together. Each makes the same calls in the same order.
pub trait Group: Send + Sync {
    /// This process's place, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Gives `bytes` to every process, and returns those of all by rank. Their lengths may differ.
    /// Calls come one at a time, from any thread. It must end the job if it fails.
    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;
}

/// Runs `job` on each item in parallel, and returns the results in order.
///
/// It is for jobs that are large and parallel themselves, such as whole fits. A thread that waits
/// within one may take up other work, and under a plain parallel iterator that piles one unfinished
/// job on another. Here no more are ever under way than the pool has threads.
///
/// ```
/// assert_eq!(flujo_core::run_jobs(1..4, |number| number * number), [1, 4, 9]);
/// ```
pub fn run_jobs<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    job: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let items = Vec::from_iter(items);
    let lanes = rayon::current_num_threads().min(items.len());
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let lane = |_| std::iter::from_fn(next).map(|(index, item)| (index, job(item)));
    let mut results: Vec<_> =
        (0..lanes).into_par_iter().with_max_len(1).flat_map_iter(lane).collect();
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

/// [`run_jobs`] over a group: index `i` runs on rank `i % size`, and every rank gets all the results.
///
/// # Panics
///
/// Unless all the ranks make the same call.
pub fn spread_jobs<T: Send + Serialize + DeserializeOwned>(
    group: &dyn Group,
    indices: Range<usize>,
    job: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    const OUT_OF_STEP: &str = "the ranks do not make the same calls on their group";
    let own = run_jobs(indices.clone().filter(|index| index % group.size() == group.rank()), job);
    let own = postcard::to_allocvec(&own).expect("the results can be serialised");
    let read = |bytes: Vec<u8>| postcard::from_bytes::<Vec<T>>(&bytes).expect(OUT_OF_STEP);
    let mut all = Vec::from_iter(group.all_gather(&own).into_iter().map(read).map(Vec::into_iter));
    indices.map(|index| all[index % group.size()].next().expect(OUT_OF_STEP)).collect()
}
