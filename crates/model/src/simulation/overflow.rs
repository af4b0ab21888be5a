//! Draws from a prior so wide that a distribution's parameters leave the range of floats.
//!
//! Such draws are what a prior check exists to show, so they are given their limits and counted.

use flujo_core::{RunWarning, WarningKind};

/// What stands in for infinity, and the size from which a draw is then taken to be infinite.
const HUGE: f64 = 1e300;
const BEYOND: f64 = 1e280;

/// The ways in which rounding puts a parameter on a bound that it cannot reach, each undone. They
/// are tried in turn, so that a count of 0 or 1 is moved only if nothing else helps.
const RETREATS: [fn(f64) -> f64; 3] = [
    |value| value.clamp(-HUGE, HUGE),
    |value| if value == 0.0 { HUGE.recip() } else { value },
    |value| if value == 1.0 { value.next_down() } else { value },
];

/// Fills `values` after a draw has failed, unless overflow was not the cause. `attempt` draws
/// them from a distribution's inputs, which come from these `parameters`.
pub(super) fn recover(
    parameters: &[f64],
    inputs: &mut [f64],
    values: &mut [f64],
    mut attempt: impl FnMut(&[f64], &mut [f64]) -> bool,
) -> bool {
    for retreat in RETREATS {
        inputs.iter_mut().for_each(|input| *input = retreat(*input));
        if attempt(inputs, values) {
            let beyond = values.iter_mut().filter(|value| value.abs() >= BEYOND);
            beyond.for_each(|value| *value *= f64::INFINITY);
            return true;
        }
    }
    // Infinity less infinity has no limit.
    values.fill(f64::NAN);
    parameters.iter().any(|value| value.is_nan() || value.abs() >= BEYOND)
}

/// A draw in which something overflowed, with the first such element and the reason.
pub(super) struct Overflow {
    pub variable: String,
    pub account: String,
}

pub(super) fn warning(overflows: &[Overflow], draws: usize) -> Option<RunWarning> {
    let Overflow { variable, account } = overflows.first()?;
    let evidence = format!(
        "in {} of {draws} draws a parameter left the range of floats, first for {account}, so \
         values there may be infinite or NaN",
        overflows.len()
    );
    let remedy = "narrow the priors, or scale the predictors";
    Some(RunWarning::new(WarningKind::Undefined, evidence, remedy).about(variable))
}
