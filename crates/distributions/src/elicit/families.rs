//! The role of each parameter of each family.

use super::{Elicit, Elicitable, ParameterRole};

macro_rules! elicitable {
    ($($family:ident($($parameter:ident: $role:ident),+) $(with $option:ident)?;)*) => {$(
        impl Elicitable for crate::$family {
            fn elicit() -> Elicit<Self> {
                let roles = [$((stringify!($parameter), ParameterRole::$role)),+];
                Elicit { $($option: true,)? ..Elicit::new(roles, |[$($parameter),+]| Self::new($($parameter),+)) }
            }
        }
    )*};
}

elicitable! {
    AsymmetricLaplace(kappa: Shape, mu: Location, b: Rate);
    Beta(alpha: Shape, beta: Shape);
    Cauchy(location: Location, scale: Scale);
    ChiSquared(nu: Scale);
    ExGaussian(mu: Location, sigma: Scale, nu: Scale) with over_values;
    Exponential(rate: Rate);
    Gamma(shape: Shape, rate: Rate);
    GeneralizedPareto(mu: Lower, sigma: Scale, xi: Signed);
    Gumbel(mu: Location, scale: Scale);
    HalfCauchy(scale: Scale);
    HalfNormal(sigma: Scale);
    HalfStudentT(nu: Shape, sigma: Scale);
    InverseGamma(shape: Shape, scale: Scale);
    Kumaraswamy(a: Shape, b: Shape);
    Laplace(mu: Location, scale: Scale);
    LogNormal(mu: LogScale, sigma: Shape);
    Logistic(mu: Location, scale: Scale);
    LogitNormal(mu: Signed, sigma: Shape);
    Normal(mu: Location, sigma: Scale);
    Pareto(alpha: Shape, minimum: Threshold);
    SkewNormal(mu: Location, sigma: Scale, alpha: Signed) with over_values;
    StudentT(nu: Shape, mu: Location, sigma: Scale);
    Triangular(lower: Lower, upper: Upper, peak: Location);
    Uniform(lower: Lower, upper: Upper);
    VonMises(mu: Location, kappa: Shape) with over_values;
    Wald(mu: Scale, lambda: Scale);
    Weibull(shape: Shape, scale: Scale);

    Bernoulli(p: Probability);
    BetaBinomial(alpha: Shape, beta: Shape, n: Given);
    Binomial(n: Given, p: Probability);
    Geometric(p: Probability);
    NegativeBinomial(mu: Scale, alpha: Shape);
    Poisson(mu: Scale);
}
