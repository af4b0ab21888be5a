//! A diagnosis as data, and in words.

use std::fmt;

use flujo_diagnostics::support::printable;

/// What is wrong with a fit or worth knowing about it, from [`Fit::diagnosis`](crate::Fit::diagnosis).
///
/// It prints its verdict, and then each finding with its remedy.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    findings: Vec<Finding>,
}

/// One thing that a [`Diagnosis`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of thing it is.
    pub cause: Cause,
    /// Whether it makes the fit unreliable.
    pub severity: Severity,
    /// The variables or elements concerned, named as in a summary, the most telling first.
    pub variables: Vec<String>,
    /// What was seen.
    pub evidence: String,
    /// What to do. It is empty if the evidence or an earlier finding says so already.
    pub remedy: String,
}

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The estimates should not be used.
    Alarm,
    /// The draws are sound, and this helps to read them.
    Note,
}

/// The kinds of [`Finding`]. Causes come before their symptoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// The run was stopped before it had all its draws.
    Partial,
    /// The posterior seems to have no finite mass.
    Improper,
    /// Some draws are NaN or infinite.
    NotFinite,
    /// A continuous parameter does not move, in some chains or in all.
    Stuck,
    /// Chains have settled in different modes.
    SeparateModes,
    /// The posterior has much mass far beyond the draws.
    MissedMass,
    /// The data identify only a sum or a product of some parameters.
    Unidentified,
    /// The density falls to zero within the bounds of a prior.
    Wall,
    /// The posterior is densest at a bound of a prior.
    AgainstBound,
    /// An approximation's importance weights have a high Pareto k.
    PoorApproximation,
    /// The method or the model has a doubt of its own.
    Reported,
    /// Some transitions diverged.
    Divergences,
    /// The chains cross the range of energies slowly.
    LowBfmi,
    /// Trajectories were cut at the greatest tree depth.
    TreeDepth,
    /// R-hat is too high, or there are too few effective draws.
    NotConverged,
    /// No data bear on a parameter.
    Uninformed,
}

impl Diagnosis {
    pub(super) fn new(mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| (finding.severity, finding.cause));
        for later in 1..findings.len() {
            let remedy = &findings[later].remedy;
            if findings[..later].iter().any(|earlier| earlier.remedy.contains(remedy)) {
                findings[later].remedy.clear();
            }
        }
        Self { findings }
    }

    /// Whether there is no alarm. That speaks for the draws, and not for how well the model suits
    /// the data.
    pub fn is_reliable(&self) -> bool {
        self.alarms().next().is_none()
    }

    /// The alarms and then the notes.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The findings that make the fit unreliable.
    pub fn alarms(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Alarm)
    }

    /// The other findings.
    pub fn notes(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Note)
    }

    /// The first finding with this cause.
    pub fn find(&self, cause: Cause) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.cause == cause)
    }

    /// The verdict in one line.
    pub fn verdict(&self) -> &'static str {
        match self.is_reliable() {
            true => "The draws pass every check.",
            false => "THIS FIT IS UNRELIABLE. Do not use its estimates.",
        }
    }
}

impl Finding {
    pub(super) fn alarm(
        cause: Cause,
        variables: Vec<String>,
        evidence: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        let (evidence, remedy) = (evidence.into(), remedy.into());
        Self { cause, severity: Severity::Alarm, variables, evidence, remedy }
    }

    /// The finding as a note, unless it is serious.
    pub(super) fn only_if(self, is_serious: bool) -> Self {
        Self { severity: if is_serious { Severity::Alarm } else { Severity::Note }, ..self }
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.verdict())?;
        self.findings.iter().try_for_each(|finding| write!(out, "\n{finding}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {}", self.severity, printable(&self.evidence))?;
        match self.remedy.is_empty() {
            true => Ok(()),
            false => write!(out, "\n  {}", printable(&self.remedy)),
        }
    }
}
