//! The evidence for a model, and Bayes factors.

use std::fmt;

use flujo_core::Estimate;
use flujo_math::Real;

use crate::Fingerprint;
use crate::error::{Result, finite};
use crate::fingerprint::Identity;

/// The marginal likelihood of a model, `p(y) = ∫ p(y | θ) p(θ) dθ`.
///
/// Unlike an [`Elpd`](crate::Elpd), it depends strongly on the width of the priors, however many
/// rows there are.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// Its logarithm, with the Monte Carlo error.
    pub log: Estimate,
    /// The fingerprint of the observed values, by which a Bayes factor refuses other data.
    pub fingerprint: Option<Fingerprint>,
    /// Reasons for doubt. Any makes the estimate unreliable.
    pub warnings: Vec<String>,
}

impl Evidence {
    /// Takes a log evidence from elsewhere, such as a closed form or sequential Monte Carlo.
    pub fn new(log: Estimate) -> Self {
        Self { log, fingerprint: None, warnings: Vec::new() }
    }

    /// Records the fingerprint of the observed values.
    #[must_use]
    pub fn with_data(self, observed: &[f64]) -> Self {
        Self { fingerprint: Some(Fingerprint::of(observed.iter().copied())), ..self }
    }
}

/// How many times more probable the data are under a first model than under a second.
///
/// ```
/// use flujo_model_comparison::{BayesFactor, Estimate, Evidence};
///
/// let evidence = |value| Evidence::new(Estimate { value, error: Some(0.01) });
/// let factor = BayesFactor::between(&evidence(-10.0), &evidence(-12.5))?;
/// assert_eq!(
///     factor.to_string(),
///     "log Bayes factor 2.500 ± 0.014: strong evidence for the first model"
/// );
/// # Ok::<(), flujo_model_comparison::ComparisonError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BayesFactor {
    /// Its logarithm, with the Monte Carlo error.
    pub log: Estimate,
    /// Reasons for doubt. Any makes the estimate unreliable.
    pub warnings: Vec<String>,
    /// What to call the two models.
    pub names: [String; 2],
}

impl BayesFactor {
    /// The ratio of two evidences that were estimated independently.
    ///
    /// # Errors
    ///
    /// If they are of different data, or one is not finite.
    pub fn between(first: &Evidence, second: &Evidence) -> Result<Self> {
        let names = ["the first model", "the second model"];
        let identity =
            |name, of: &Evidence| Identity { name, rows: None, fingerprint: of.fingerprint };
        identity(names[0], first).matches(identity(names[1], second))?;
        let value = finite("the first log evidence", first.log.value)?
            - finite("the second log evidence", second.log.value)?;
        let error = first.log.error.zip(second.log.error).map(|(a, b)| a.hypot(b));
        let warnings = names.iter().zip([first, second]).flat_map(|(name, evidence)| {
            evidence.warnings.iter().map(move |warning| format!("{name}: {warning}"))
        });
        let (log, warnings) = (Estimate { value, error }, warnings.collect());
        Ok(Self { log, warnings, names: names.map(str::to_owned) })
    }

    /// The factor itself, which may overflow.
    pub fn value(&self) -> f64 {
        self.log.value.exp()
    }

    /// The posterior probability of the first model, if the two were equally probable before.
    pub fn probability(&self) -> f64 {
        self.log.value.sigmoid()
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "log evidence {}", with_error(self.log))?;
        write_warnings(out, &self.warnings)
    }
}

impl fmt::Display for BayesFactor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Jeffreys's grades, in half powers of ten.
        let strength = match self.log.value.abs() / std::f64::consts::LN_10 {
            ..0.5 => "next to no",
            ..1.0 => "substantial",
            ..1.5 => "strong",
            ..2.0 => "very strong",
            _ => "decisive",
        };
        let favoured = &self.names[usize::from(self.log.value < 0.0)];
        write!(
            out,
            "log Bayes factor {}: {strength} evidence for {favoured}",
            with_error(self.log)
        )?;
        write_warnings(out, &self.warnings)
    }
}

fn with_error(Estimate { value, error }: Estimate) -> String {
    error.map_or_else(|| format!("{value:.3}"), |error| format!("{value:.3} ± {error:.3}"))
}

fn write_warnings(out: &mut fmt::Formatter<'_>, warnings: &[String]) -> fmt::Result {
    warnings.iter().try_for_each(|warning| write!(out, "\nUNRELIABLE: {warning}"))
}
