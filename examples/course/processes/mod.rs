//! Gaussian processes, from kernels to approximations.

pub mod g01_random_vectors;
pub mod g02_kernels;
pub mod g03_regression;
pub mod g04_length_scale_priors;
pub mod g05_classification;
pub mod g06_sum_of_kernels;
pub mod g07_space_flu;
pub mod g08_cox_process;
pub mod g09_islands;
pub mod g10_hsgp;
pub mod g11_formula;
