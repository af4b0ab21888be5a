//! Gaussian processes, from kernels to approximations.

pub(crate) mod g01_random_vectors;
pub(crate) mod g02_kernels;
pub(crate) mod g03_regression;
pub(crate) mod g04_length_scale_priors;
pub(crate) mod g05_classification;
pub(crate) mod g06_sum_of_kernels;
pub(crate) mod g07_space_flu;
pub(crate) mod g08_cox_process;
pub(crate) mod g09_islands;
pub(crate) mod g10_hsgp;
pub(crate) mod g11_formula;
