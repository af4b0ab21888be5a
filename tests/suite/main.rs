//! Tests across crates, through the umbrella crate, as a user would write them.
