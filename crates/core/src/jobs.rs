//! Running many long jobs on the current pool of threads.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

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
