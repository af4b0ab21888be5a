//! The reasons that no member of a family fits.

use crate::ParameterError;

/// Why no distribution could be chosen.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ElicitError {
    /// A fixed parameter is out of its range.
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    /// A fixed parameter does not exist.
    #[error("{family} has no parameter `{name}`; its parameters are {}", .known.join(", "))]
    UnknownParameter { family: &'static str, name: String, known: Vec<&'static str> },
    /// Every parameter is fixed.
    #[error("every parameter of this {family} is fixed, so there is nothing to choose; free one")]
    NothingFree { family: &'static str },
    /// A parameter cannot be searched for.
    #[error("{family}'s `{parameter}` cannot be searched for; give it with `fix`")]
    MustFix { family: &'static str, parameter: &'static str },
    /// An argument is out of its range.
    #[error("`{argument}` is {value}, but it must be {expected}")]
    BadArgument { argument: String, value: f64, expected: String },
    /// Many members fit.
    #[error(
        "the {given} given cannot settle the {free} free parameters of {family}; \
         give more, or fix a parameter"
    )]
    Underdetermined { family: &'static str, given: String, free: usize },
    /// Every member has less mass in the interval.
    #[error(
        "no {family} has {mass} of its mass from {lower} to {upper}: the most it can hold is {}; \
         ask for less, widen the interval or choose another family",
        rounded(*.most)
    )]
    TooMuchMass { family: &'static str, lower: f64, upper: f64, mass: f64, most: f64 },
    /// Every member has more mass in the interval.
    #[error(
        "no {family} has only {mass} of its mass from {lower} to {upper}: the least it can hold is \
         {}; ask for more, narrow the interval or choose another family",
        rounded(*.least)
    )]
    TooLittleMass { family: &'static str, lower: f64, upper: f64, mass: f64, least: f64 },
    /// No member has the quantiles or moments.
    #[error(
        "no {family} has the {quantities} {}: the nearest has {}; \
         free a parameter or choose another family",
        listed(.wanted), listed(.nearest)
    )]
    Unreachable { family: &'static str, quantities: String, wanted: Vec<f64>, nearest: Vec<f64> },
    /// A moment is infinite or undefined for every member.
    #[error("this {family} lacks one of these moments: {quantities}; give quantiles instead")]
    NoMoments { family: &'static str, quantities: String },
    /// The entropy or the likelihood kept rising.
    #[error(
        "the {quantity} of {family} has no maximum here, but keeps rising as the parameters run \
         to an extreme; fix a parameter or choose another family"
    )]
    NoMaximum { family: &'static str, quantity: &'static str },
}

impl ElicitError {
    /// Passes if a condition on an argument `holds`.
    pub(super) fn unless(
        holds: bool,
        argument: impl ToString,
        value: f64,
        expected: impl ToString,
    ) -> Result<(), Self> {
        if holds {
            return Ok(());
        }
        Err(Self::BadArgument {
            argument: argument.to_string(),
            value,
            expected: expected.to_string(),
        })
    }
}

/// Six significant digits.
fn rounded(value: f64) -> String {
    let value = format!("{value:.5e}").parse().unwrap_or(value);
    format!("{value:?}").trim_end_matches(".0").to_owned()
}

fn listed(values: &[f64]) -> String {
    values.iter().map(|&value| rounded(value)).collect::<Vec<_>>().join(", ")
}
