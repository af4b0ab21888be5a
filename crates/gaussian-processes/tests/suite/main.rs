//! The tests of Gaussian processes.

mod alone;
mod helpers;
mod hilbert;
mod inducing;
mod kernels;
