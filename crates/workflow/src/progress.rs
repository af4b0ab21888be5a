//! A progress bar that appears only when a fit is slow and someone is watching.

use std::io::{IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flujo_core::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(500);

pub(crate) struct Bar {
    appears_at: Instant,
    target: fn() -> ProgressDrawTarget,
    total: AtomicU64,
    done: AtomicU64,
    shown: OnceLock<ProgressBar>,
}

impl Bar {
    /// A bar on standard error, unless that is a pipe or a file.
    pub(crate) fn on_terminal() -> Option<Self> {
        std::io::stderr().is_terminal().then(|| Self::new(DELAY, ProgressDrawTarget::stderr))
    }

    fn new(delay: Duration, target: fn() -> ProgressDrawTarget) -> Self {
        Self {
            appears_at: Instant::now() + delay,
            target,
            total: 0.into(),
            done: 0.into(),
            shown: OnceLock::new(),
        }
    }

    fn show(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("Sampling {wide_bar} {percent:>3}%  {elapsed:>3}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::with_draw_target(Some(self.total.load(Relaxed)), (self.target)())
            .with_style(style)
    }
}

impl Progress for Bar {
    fn expect(&self, total: u64) {
        self.total.fetch_add(total, Relaxed);
    }

    fn advance(&self, iterations: u64) {
        let done = self.done.fetch_add(iterations, Relaxed) + iterations;
        if Instant::now() >= self.appears_at {
            let bar = self.shown.get_or_init(|| self.show());
            bar.update(|state| {
                state.set_len(self.total.load(Relaxed));
                state.set_pos(done);
            });
        }
    }

    fn mishap(&self, message: &str) {
        Plain.mishap(message);
    }
}

/// What stands for the bar in a pipe or a file.
pub(crate) struct Plain;

impl Progress for Plain {
    fn expect(&self, _: u64) {}

    fn advance(&self, _: u64) {}

    fn mishap(&self, message: &str) {
        let _ = writeln!(std::io::stderr(), "Note: {message}.");
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.shown.get().inspect(|bar| bar.finish_and_clear());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_some_work(delay: Duration) -> Bar {
        let bar = Bar::new(delay, ProgressDrawTarget::hidden);
        bar.expect(10);
        bar.advance(3);
        bar.expect(5);
        bar.advance(4);
        bar
    }

    #[test]
    fn nothing_is_shown_before_the_delay() {
        assert!(after_some_work(Duration::from_secs(3600)).shown.get().is_none());
    }

    #[test]
    fn after_it_the_bar_follows_the_work_and_a_growing_total() {
        let bar = after_some_work(Duration::ZERO);
        let shown = bar.shown.get().unwrap();
        assert_eq!((shown.position(), shown.length()), (7, Some(15)));
    }
}
