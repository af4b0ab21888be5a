//! NUTS on hand-written targets, through its public interface.

mod failures;
mod integers;
mod modes;
mod recovery;
mod runs;
mod starts;
mod support;
mod warmup;
