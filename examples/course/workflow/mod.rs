//! The Bayesian workflow, from priors to comparison and the diagnosis of chains.

pub mod w01_prior_check;
pub mod w02_switchpoint;
pub mod w03_posterior_checks;
pub mod w04_pit;
pub mod w05_overfitting;
pub mod w06_entropy;
pub mod w07_importance_sampling;
pub mod w08_loo;
pub mod w09_criteria;
pub mod w10_comparison;
pub mod w11_every_method;
pub mod w12_inla;
pub mod w13_chains;
pub mod w14_digits;
pub mod w15_trajectories;
pub mod w16_divergences;
pub mod w17_checks_by_group;
