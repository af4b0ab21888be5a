//! Families of real numbers.

mod beta;
mod cauchy;
mod exponential;
mod flat;
mod gamma;
mod kumaraswamy;
mod laplace;
mod log_normal;
mod logistic;
mod normal;
mod pareto;
mod skew_normal;
mod student_t;
mod uniform;
mod von_mises;
mod wald;
mod weibull;

pub use beta::Beta;
pub use cauchy::{Cauchy, HalfCauchy};
pub use exponential::Exponential;
pub use flat::{Flat, HalfFlat};
pub use gamma::{ChiSquared, Gamma, InverseGamma};
pub use kumaraswamy::Kumaraswamy;
pub use laplace::{AsymmetricLaplace, Laplace};
pub use log_normal::{LogNormal, LogitNormal};
pub use logistic::{Gumbel, Logistic};
pub use normal::{HalfNormal, Normal};
pub use pareto::{GeneralizedPareto, Pareto};
pub use skew_normal::SkewNormal;
pub use student_t::{HalfStudentT, StudentT};
pub use uniform::{Triangular, Uniform};
pub use von_mises::VonMises;
pub use wald::{ExGaussian, Wald};
pub use weibull::Weibull;
