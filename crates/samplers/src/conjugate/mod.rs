//! Exact posteriors for priors that are conjugate to their likelihoods.
//!
//! Each function takes a prior and data, and returns an [`Update`]. Its posterior is of the prior's
//! type, so it can be the prior for more data, and the log evidences then add up.
//!
//! ```
//! use flujo_distributions::{Beta, Univariate};
//! use flujo_samplers::conjugate;
//!
//! let update = conjugate::beta_binomial(&Beta::new(1.0, 1.0)?, &[6.0], &[20.0])?;
//! assert_eq!(update.posterior, Beta::new(7.0, 15.0)?);
//! assert!((update.log_evidence + 21_f64.ln()).abs() < 1e-12);
//! assert!((update.predictive(22.0)?.mean()? - 7.0).abs() < 1e-12);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod normal;
mod rates;

use std::marker::PhantomData;

use flujo_distributions::{ParameterError, Requirement};

pub use normal::{NormalInverseGamma, normal, normal_known_sd, regression, regression_known_sd};
pub use rates::{
    beta_bernoulli, beta_binomial, dirichlet_multinomial, gamma_exponential, gamma_poisson,
    gamma_poisson_exposed,
};

/// A posterior of the type `P`, after data from the family `Likelihood`.
#[derive(Clone, Debug, PartialEq)]
pub struct Update<P, Likelihood> {
    /// The distribution of the parameters, given the data.
    pub posterior: P,
    /// The log probability or density of the data under the prior, with all constants.
    pub log_evidence: f64,
    likelihood: PhantomData<Likelihood>,
}

impl<P, Likelihood> Update<P, Likelihood> {
    fn new(posterior: P, log_evidence: f64) -> Result<Self> {
        match log_evidence.is_finite() {
            true => Ok(Self { posterior, log_evidence, likelihood: PhantomData }),
            false => Err(ConjugateError::Overflow),
        }
    }
}

/// Why there is no update.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ConjugateError {
    /// The likelihood does not allow a datum.
    #[error("`{name}[{index}]` is {value}, but it must be {expected}")]
    Datum { name: &'static str, index: usize, value: f64, expected: &'static str },
    /// Two arguments do not pair off.
    #[error("`{name}` has {found} {unit}, but it needs {expected}")]
    Size { name: &'static str, unit: &'static str, found: usize, expected: usize },
    /// A parameter is out of range.
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    /// A covariance matrix is singular.
    #[error("the prior covariance is singular; take the fixed combinations out of the model")]
    Singular,
    /// A sum is too large for a floating-point number.
    #[error("the update overflows; rescale the data and the prior")]
    Overflow,
}

type Result<T> = std::result::Result<T, ConjugateError>;

/// Refuses the first value that fails its requirement.
fn check_data<'a>(
    name: &'static str,
    values: impl IntoIterator<Item = &'a f64>,
    require: impl Fn(&'static str, f64) -> Requirement<f64>,
) -> Result<()> {
    for (index, &value) in values.into_iter().enumerate() {
        let Requirement { holds, expected, .. } = require(name, value);
        if holds == 0.0 {
            return Err(ConjugateError::Datum { name, index, value, expected });
        }
    }
    Ok(())
}

fn check_size(name: &'static str, unit: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(ConjugateError::Size { name, unit, found, expected })
    }
}
