//! What high Pareto k says of a model.

use std::fmt;

/// What it means that some rows have a Pareto k above 0.7, read from p_loo against the number of
/// parameters p and of rows n.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reading {
    /// p_loo is far below p, under a quarter of it, and p is at most n / 5.
    Misspecified,
    /// p_loo is not above p, and p is above n / 5.
    TooFlexible,
    /// p_loo is above p, by more than a fifth, which noise does not explain.
    BadlyMisspecified {
        /// Whether p is above n / 5, so that the model can bend to pass its predictive checks.
        checks_may_miss: bool,
    },
    /// p_loo is near p, and p is at most n / 5: nothing points to a fault beyond the rows named.
    Influential,
}

impl Reading {
    /// The reading for a model in which some k is high.
    ///
    /// ```
    /// use flujo_model_comparison::Reading;
    ///
    /// assert_eq!(Reading::of(45.0, 60, 100), Reading::TooFlexible);
    /// ```
    pub fn of(p_loo: f64, parameters: usize, rows: usize) -> Self {
        let (p, many) = (parameters as f64, parameters as f64 > rows as f64 / 5.0);
        if p_loo > 1.2 * p {
            Self::BadlyMisspecified { checks_may_miss: many }
        } else if many {
            Self::TooFlexible
        } else if p_loo < 0.25 * p {
            Self::Misspecified
        } else {
            Self::Influential
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Misspecified => {
                "p_loo is far below the number of parameters, so the model is probably \
                 misspecified. Try more dispersion (negative binomial, zero-inflated or hurdle \
                 Poisson, Student t) or more structure."
            }
            Self::TooFlexible => {
                "p_loo is within the number of parameters, but there is more than one parameter \
                 to five rows. The model is too flexible, or its priors too vague, to predict a \
                 row from the others."
            }
            Self::BadlyMisspecified { checks_may_miss: false } => {
                "p_loo is above the number of parameters, so the model is badly misspecified. \
                 Posterior predictive checks should show how."
            }
            Self::BadlyMisspecified { checks_may_miss: true } => {
                "p_loo is above the number of parameters, so the model is badly misspecified. \
                 With more than one parameter to five rows, posterior predictive checks may miss \
                 it."
            }
            Self::Influential => {
                "p_loo is not far from the number of parameters, so it shows no fault in the \
                 model. The rows with high k sway the posterior: look at them."
            }
        })
    }
}
