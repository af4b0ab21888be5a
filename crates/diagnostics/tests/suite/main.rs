//! Tests of the public interface.

mod chains;
mod edges;
mod posterior;
mod properties;
mod summary;
