//! Leaving rows out of a Gaussian likelihood, by giving them so much noise that they say nothing.
//!
//! Each function takes the flags of the kept rows, and gives the new noise with what to add to the
//! log density, in which each row that is left out is still a constant factor.

use std::f64::consts::TAU;

use flujo_autodiff::{Expr, Real};

/// Its square swamps any variance of real data, and that square's square is still a number.
const DEVIATION: f64 = 1e50;

pub(crate) fn deviation<'g>(kept: Expr<'g>, sigma: Expr<'g>) -> (Expr<'g>, Expr<'g>) {
    (kept.select(sigma, DEVIATION), offset(kept))
}

pub(crate) fn variance<'g>(kept: Expr<'g>, noise: Expr<'g>) -> (Expr<'g>, Expr<'g>) {
    (kept.select(noise, DEVIATION * DEVIATION), offset(kept))
}

fn offset(kept: Expr<'_>) -> Expr<'_> {
    (1.0 - kept).sum() * (DEVIATION * TAU.sqrt()).ln()
}
