//! NUTS on hand-written targets, through its public interface.

mod dynamics;
mod failures;
mod integers;
mod judged;
mod modes;
mod recovery;
mod runs;
mod starts;
mod steps;
mod support;
mod warmup;
