//! The families of an outcome, and the links.

use std::fmt;
use std::str::FromStr;

use flujo_core::UnknownName;

use crate::FormulaError;
use crate::notation::folded;

/// An enum with a name for each variant, and other spellings that are read.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident, $kind:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $type {
            /// All of them.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)* })
            }
        }

        /// Letter case, hyphens, underscores and spaces make no difference.
        impl FromStr for $type {
            type Err = FormulaError;

            fn from_str(name: &str) -> Result<Self, FormulaError> {
                let wanted = folded(name);
                $(if [$name $(, $alias)*].iter().any(|known| folded(known) == wanted) {
                    return Ok(Self::$variant);
                })*
                Err(UnknownName::new($kind, name, Self::ALL).into())
            }
        }
    };
}

named! {
    /// The family of the outcome. The formula gives its first parameter, through a [`Link`].
    ///
    /// In the forms with extra zeros, `psi` is the probability of the other part.
    Likelihood, "family" {
        /// Mean `mu` and standard deviation `sigma`.
        Gaussian = "gaussian" | "normal",
        /// Location `mu`, scale `sigma` and degrees of freedom `nu`.
        StudentT = "student-t" | "t" | "student",
        /// The logarithm has mean `mu` and standard deviation `sigma`.
        LogNormal = "lognormal",
        /// Mean `mu` and shape `alpha`.
        Gamma = "gamma",
        /// Mean `mu` and shape `alpha`.
        Weibull = "weibull",
        /// Mean `mu` and concentration `kappa`.
        Beta = "beta",
        /// Probability `p`.
        Bernoulli = "bernoulli",
        /// Probability `p`, with the trials in the formula: `p(y, n) ~ x`.
        Binomial = "binomial",
        /// Mean `mu`.
        Poisson = "poisson",
        /// Mean `mu` and variance `mu + mu² / alpha`.
        NegativeBinomial = "negative-binomial" | "negbinomial" | "negbin",
        /// Each level's log odds against the first.
        Categorical = "categorical",
        /// Ordered levels, with P(y ≤ j) = F(`threshold[j]` − predictor).
        Ordinal = "ordinal" | "cumulative",
        /// Binomial, with extra zeros.
        ZeroInflatedBinomial = "zero-inflated-binomial",
        /// Poisson, with extra zeros.
        ZeroInflatedPoisson = "zero-inflated-poisson" | "zip",
        /// Negative binomial, with extra zeros.
        ZeroInflatedNegativeBinomial =
            "zero-inflated-negative-binomial" | "zero-inflated-negbinomial" | "zinb",
        /// 0, or binomial given that it is not 0.
        HurdleBinomial = "hurdle-binomial",
        /// 0, or Poisson given that it is not 0.
        HurdlePoisson = "hurdle-poisson",
        /// 0, or negative binomial given that it is not 0.
        HurdleNegativeBinomial = "hurdle-negative-binomial" | "hurdle-negbinomial",
        /// 0, or lognormal.
        HurdleLogNormal = "hurdle-lognormal" | "zero-inflated-lognormal",
        /// 0, or gamma.
        HurdleGamma = "hurdle-gamma" | "zero-inflated-gamma",
        /// 0, or Weibull.
        HurdleWeibull = "hurdle-weibull" | "zero-inflated-weibull",
        /// 0, or beta.
        HurdleBeta = "hurdle-beta" | "zero-inflated-beta",
    }
}

named! {
    /// The function of a family's first parameter μ that the formula describes.
    Link, "link" {
        /// μ.
        Identity = "identity",
        /// ln μ.
        Log = "log",
        /// 1 / μ.
        Inverse = "inverse",
        /// √μ.
        Sqrt = "sqrt",
        /// ln(μ / (1 − μ)).
        Logit = "logit" | "softmax",
        /// Φ⁻¹(μ).
        Probit = "probit",
        /// ln(−ln(1 − μ)).
        Cloglog = "cloglog",
    }
}

impl Likelihood {
    /// The family without its extra zeros.
    pub(crate) fn base(self) -> Self {
        match self {
            Self::ZeroInflatedBinomial | Self::HurdleBinomial => Self::Binomial,
            Self::ZeroInflatedPoisson | Self::HurdlePoisson => Self::Poisson,
            Self::ZeroInflatedNegativeBinomial | Self::HurdleNegativeBinomial => {
                Self::NegativeBinomial
            }
            Self::HurdleLogNormal => Self::LogNormal,
            Self::HurdleGamma => Self::Gamma,
            Self::HurdleWeibull => Self::Weibull,
            Self::HurdleBeta => Self::Beta,
            plain => plain,
        }
    }

    pub(crate) fn has_zeros(self) -> bool {
        self.base() != self
    }

    pub(crate) fn has_levels(self) -> bool {
        matches!(self, Self::Bernoulli | Self::Categorical | Self::Ordinal)
    }

    pub(crate) fn can_be_censored(self) -> bool {
        use Likelihood::{Gamma, Gaussian, LogNormal, NegativeBinomial, Poisson};
        matches!(self, Gaussian | Self::StudentT | LogNormal | Gamma | Self::Weibull)
            || matches!(self, Poisson | NegativeBinomial)
    }

    /// The links that it takes. The first is the default.
    pub fn links(self) -> &'static [Link] {
        use Link::{Cloglog, Identity, Inverse, Log, Logit, Probit, Sqrt};
        match self.base() {
            Self::Gaussian | Self::StudentT => &[Identity, Log, Inverse],
            Self::LogNormal => &[Identity],
            Self::Beta | Self::Bernoulli | Self::Binomial => {
                &[Logit, Probit, Cloglog, Log, Identity]
            }
            Self::Categorical => &[Logit],
            Self::Ordinal => &[Logit, Probit],
            _ => &[Log, Identity, Inverse, Sqrt],
        }
    }

    /// The names of its parameters. Each after the first is a constant, or has a formula of its own.
    pub fn parameters(self) -> Vec<&'static str> {
        let own: &[_] = match self.base() {
            Self::Gaussian | Self::LogNormal => &["mu", "sigma"],
            Self::StudentT => &["mu", "sigma", "nu"],
            Self::Gamma | Self::Weibull | Self::NegativeBinomial => &["mu", "alpha"],
            Self::Beta => &["mu", "kappa"],
            Self::Poisson => &["mu"],
            _ => &["p"],
        };
        own.iter().copied().chain(self.has_zeros().then_some("psi")).collect()
    }
}
