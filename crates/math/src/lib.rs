//! Special functions and vector kernels, written once over a generic number type.
