//! The tests of Gaussian processes.
