//! Predictive checks and model comparison, in one call on a [`Fit`](crate::Fit).

mod across;
mod checks;
pub(crate) mod compare;
mod criteria;
mod cross_validation;
mod decisive;
mod evidence;
mod integration;
mod leaving;
mod left_out;
mod loo;
mod refits;
mod replication;
pub(crate) mod rows;

pub use across::Across;
pub use checks::PredictiveCheck;
pub use compare::{average_predictions, compare};
pub use criteria::InformationCriteria;
pub use left_out::LeftOut;
pub use loo::Loo;
