//! The tests of flujo-distributions.

mod conformance;
mod draws;
mod elicit;
mod hard_cases;
mod interface;
mod multivariate;
mod properties;
mod table;
mod wrappers;
