//! Progress reports in batches.

use std::time::{Duration, Instant};

use flujo_core::Progress;

/// Batches grow while they take less than this.
const INTERVAL: Duration = Duration::from_millis(10);
/// Small enough that reports go on if iterations suddenly become slow.
const LARGEST_BATCH: u64 = 128;

/// Reports every slow iteration, and fast ones in batches. The clock decides nothing else.
pub(crate) struct Ticker<'p> {
    progress: &'p dyn Progress,
    pending: u64,
    batch: u64,
    reported: Instant,
}

impl<'p> Ticker<'p> {
    pub fn new(progress: &'p dyn Progress) -> Self {
        Self { progress, pending: 0, batch: 1, reported: Instant::now() }
    }

    /// Counts one iteration.
    pub fn tick(&mut self) {
        self.pending += 1;
        if self.pending == self.batch {
            self.flush();
            let previous = std::mem::replace(&mut self.reported, Instant::now());
            let fast = self.reported - previous < INTERVAL;
            self.batch = if fast { self.batch * 2 } else { self.batch / 4 }.clamp(1, LARGEST_BATCH);
        }
    }

    /// Reports the iterations not yet reported.
    pub fn flush(&mut self) {
        if self.pending > 0 {
            self.progress.advance(std::mem::take(&mut self.pending));
        }
    }
}
