//! Tests of the public interface.

mod chains;
mod curves;
mod densities;
mod edges;
mod mixing;
mod origins;
mod pareto;
mod posterior;
mod predictive;
mod properties;
mod summary;
mod uniformity;
