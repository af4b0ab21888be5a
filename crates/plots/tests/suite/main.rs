//! What each figure draws, and that it can be read.

mod checks;
mod composition;
mod curves;
mod data;
mod hard_inputs;
mod output;
mod support;
mod traces;
