//! The bodies of the primitives.

pub mod arithmetic;
pub mod bessel;
pub mod coefficients;
pub mod elementary;
pub mod gamma;
pub mod incomplete_beta;
pub mod incomplete_gamma;
pub mod normal;
mod tail;
pub mod trigonometric;
pub mod urn;

/// ½ ln 2π.
const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
