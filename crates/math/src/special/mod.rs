//! The bodies of the primitives.

pub(crate) mod arithmetic;
pub(crate) mod bessel;
pub(crate) mod coefficients;
pub(crate) mod elementary;
pub(crate) mod gamma;
pub(crate) mod incomplete_beta;
pub(crate) mod incomplete_gamma;
pub(crate) mod normal;
mod tail;
pub(crate) mod trigonometric;
pub(crate) mod urn;

/// ½ ln 2π.
const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;
