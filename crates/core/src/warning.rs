//! What a method says against its own draws.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A reason to doubt the draws that only their maker could see. It prints as a sentence.
///
/// ```
/// use flujo_core::{RunWarning, WarningKind};
///
/// let warning = RunWarning::new(WarningKind::Stuck, "`x` never moved", "shorten the steps").about("x");
/// assert_eq!(warning.to_string(), "`x` never moved; shorten the steps");
/// assert_eq!(WarningKind::from_name(warning.kind.name()), WarningKind::Stuck);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunWarning {
    /// What went wrong, for a program to act on.
    #[serde(with = "by_name")]
    pub kind: WarningKind,
    /// The variables or elements concerned, named as in a summary.
    pub variables: Vec<String>,
    /// What was seen.
    pub evidence: String,
    /// The way out. It may be empty.
    pub remedy: String,
}

impl RunWarning {
    /// A warning about no variable in particular.
    pub fn new(kind: WarningKind, evidence: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind, variables: Vec::new(), evidence: evidence.into(), remedy: remedy.into() }
    }

    /// Adds a variable or an element to those concerned.
    #[must_use]
    pub fn about(mut self, name: impl Into<String>) -> Self {
        self.variables.push(name.into());
        self
    }
}

impl fmt::Display for RunWarning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.remedy.is_empty() { "" } else { "; " };
        write!(out, "{}{separator}{}", self.evidence, self.remedy)
    }
}

/// The kinds of [`RunWarning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// There are signs that the posterior has no finite mass.
    Improper,
    /// Chains or runs had not come to agree. They may merely be slow.
    Unsettled,
    /// Every step of a continuous parameter was rejected.
    Stuck,
    /// No element of a discrete variable could change alone.
    Locked,
    /// A mode, a tail or the neck of a funnel may have been missed.
    MissedMass,
    /// The log density was NaN at points that matter.
    Undefined,
    /// An approximation is too far from the posterior.
    PoorApproximation,
    /// A search did not end at a true maximum.
    NoMaximum,
    /// A grid, a basis or another resolution is too coarse.
    Coarse,
    /// The run was stopped before it had all its draws.
    Partial,
    /// Anything else.
    Other,
}

impl WarningKind {
    const NAMES: [(Self, &str); 10] = [
        (Self::Improper, "improper"),
        (Self::Unsettled, "unsettled"),
        (Self::Stuck, "stuck"),
        (Self::Locked, "locked"),
        (Self::MissedMass, "missed_mass"),
        (Self::Undefined, "undefined"),
        (Self::PoorApproximation, "poor_approximation"),
        (Self::NoMaximum, "no_maximum"),
        (Self::Coarse, "coarse"),
        (Self::Partial, "partial"),
    ];

    /// The name under which files store it, which never changes.
    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(kind, _)| *kind == self).map_or("other", |(_, name)| name)
    }

    /// The kind of this name, or [`Other`](Self::Other) for one that this version does not know.
    pub fn from_name(name: &str) -> Self {
        Self::NAMES.iter().find(|(_, known)| *known == name).map_or(Self::Other, |(kind, _)| *kind)
    }
}

mod by_name {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::WarningKind;

    pub(super) fn serialize<S: Serializer>(kind: &WarningKind, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(kind.name())
    }

    pub(super) fn deserialize<'d, D: Deserializer<'d>>(from: D) -> Result<WarningKind, D::Error> {
        Ok(WarningKind::from_name(&String::deserialize(from)?))
    }
}
