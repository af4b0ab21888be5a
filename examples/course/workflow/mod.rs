//! The Bayesian workflow, from priors to comparison and the diagnosis of chains.

pub(crate) mod w01_prior_check;
pub(crate) mod w02_switchpoint;
pub(crate) mod w03_posterior_checks;
pub(crate) mod w04_pit;
pub(crate) mod w05_overfitting;
pub(crate) mod w06_entropy;
pub(crate) mod w07_importance_sampling;
pub(crate) mod w08_loo;
pub(crate) mod w09_criteria;
pub(crate) mod w10_comparison;
pub(crate) mod w11_every_method;
pub(crate) mod w12_inla;
pub(crate) mod w13_chains;
pub(crate) mod w14_digits;
pub(crate) mod w15_trajectories;
pub(crate) mod w16_divergences;
pub(crate) mod w17_checks_by_group;
