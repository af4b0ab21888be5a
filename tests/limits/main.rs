//! Large data and large models: threads, memory, and what is refused.

mod memory;
mod refusals;
mod threads;

use flujo::core::{Column, Purpose, Seed};
use flujo::prelude::*;

/// Standard normal numbers. Each `index` gives others.
fn normals(count: usize, index: u64) -> Vec<f64> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, index);
    Normal::STANDARD.draw_array(count, stream).unwrap().to_vec()
}

/// 0s and 1s with a probability that rises with `signal`.
fn outcomes(signal: impl ExactSizeIterator<Item = f64>) -> Column {
    let noise = normals(signal.len(), 1000);
    signal.zip(noise).map(|(signal, noise)| f64::from(signal > 1.7 * noise)).collect()
}

fn on_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(work)
}
