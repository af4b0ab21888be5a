//! Tests of the public interface.

mod cross_validation;
mod draws;
mod edges;
mod evidence;
mod reference;
mod regression;
mod repair;
mod table;
mod weights;
