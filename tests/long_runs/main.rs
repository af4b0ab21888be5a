//! Checkpoints, stopping, draws on disk, and chains over several processes.

mod fits;
mod folders;
mod groups;
mod killed;
mod memory;
mod resuming;
mod stopping;
mod support;
