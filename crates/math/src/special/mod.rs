//! The bodies of the primitives.

pub(crate) mod arithmetic;
pub(crate) mod bessel;
pub(crate) mod coefficients;
pub(crate) mod elementary;
pub(crate) mod gamma;
pub(crate) mod incomplete_beta;
pub(crate) mod incomplete_gamma;
pub(crate) mod normal;
pub(crate) mod ordinary_tails;
mod tail;
mod term;
pub(crate) mod trigonometric;
pub(crate) mod urn;

/// ½ ln 2π, the constant of a normal log density.
pub const HALF_LN_TAU: f64 = 0.918_938_533_204_672_8;

/// What rounding takes from ln 2.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
