//! The Dirichlet distribution.

use rand::Rng;

use super::{
    Algebra, Conditions, Convert, DMatrix, DVector, IntoVector, Joint, Multivariate, Space,
    check_length, column, covariance_matrix, joint_family, sum,
};
use crate::terms::{HALF_LN_TAU, LARGE, digamma_gap, gamma_kernel};
use crate::{Family, ParameterError, Real, Requirement, Unavailable, list, variates};

/// The distribution of probabilities that add up to 1, with density ∝ Π xₖ^(`a`ₖ − 1).
///
/// ```
/// use flujo_distributions::{Dirichlet, Multivariate};
///
/// let shares = Dirichlet::new([2.0, 1.0, 1.0])?;
/// assert_eq!(shares.mean()?.as_slice(), [0.5, 0.25, 0.25]);
/// approx::assert_relative_eq!(shares.density([0.5, 0.3, 0.2]), 3.0, epsilon = 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dirichlet<R: Algebra = f64> {
    pub(super) a: R::Array,
}

joint_family!(Dirichlet => DVector);

impl<R: Algebra> Dirichlet<R> {
    /// From the concentration of each category.
    ///
    /// # Errors
    ///
    /// Unless there are at least two, and each is positive.
    pub fn new(a: impl IntoVector<R>) -> Result<Self, ParameterError> {
        Self { a: check_length::<Self, R>("a", a, 2)? }.checked()
    }

    /// The log-density as that of gamma variables given their sum, in which nothing large cancels.
    pub(super) fn log_density_of_large(&self, x: &R::Array) -> R {
        let total = sum::<R>(&self.a);
        let gammas = R::total([&self.a, x, &R::repeat(total, x)], |[a, x, total]| {
            let ln_y = total.ln() + x.ln();
            x.ln()
                .equals(f64::NEG_INFINITY)
                .branch(|| (a - 1.0).x_ln_y(x), || gamma_kernel(a, total * x, ln_y) - ln_y)
        });
        gammas + R::length(x) * total.ln() - gamma_kernel(total, total, total.ln())
    }
}

impl Dirichlet {
    /// The parameter `a`: the concentration of each category.
    pub fn a(&self) -> &[f64] {
        self.a.as_slice()
    }
}

impl<R: Algebra> Joint<R> for Dirichlet<R> {
    type With<S: Algebra> = Dirichlet<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> Dirichlet<S> {
        Dirichlet { a: convert.vector("a", &self.a) }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.elements(&self.a, |a| Requirement::positive("a", a));
        conditions.number(Requirement::finite("sum(a)", sum::<R>(&self.a)));
    }

    fn space(&self) -> Space<R> {
        Space::Simplex(R::shape_of(&self.a).1)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let total = sum::<R>(&self.a);
        total.less_than(LARGE).usually().branch(
            || {
                R::total([&self.a, x], |[a, x]| (a - 1.0).x_ln_y(x))
                    + (Real::ln_gamma(total) - R::total([&self.a], |[a]| Real::ln_gamma(a)))
            },
            || self.log_density_of_large(x),
        )
    }
}

impl Dirichlet {
    /// Gamma variables over their sum, by way of logarithms, since with a tiny shape all underflow.
    pub(super) fn shares<G: Rng + ?Sized>(&self, rng: &mut G) -> DVector<f64> {
        let logs = column(&self.a).map(|a| variates::ln_gamma(a, rng));
        let top = logs.max();
        if top == f64::NEG_INFINITY {
            let total = self.a.sum();
            let corner = list::locate(self.a.iter().map(|a| a / total), variates::uniform(rng));
            return DVector::from_fn(logs.len(), |at, _| f64::from(at == corner));
        }
        let weights = logs.map(|log| (log - top).exp());
        &weights / weights.sum()
    }
}

/// `factor` times the covariance of one draw from categories with these weights.
pub(super) fn category_covariance<D: Family>(
    weights: &[f64],
    factor: f64,
) -> Result<DMatrix<f64>, Unavailable> {
    let (total, others) = (weights.iter().sum::<f64>(), others(weights));
    covariance_matrix::<D>(weights.len(), |row, column| {
        let second = if row == column { others[row] } else { -weights[column] };
        factor * (weights[row] / total * (second / total))
    })
}

/// For each weight, the sum of those after it.
pub(super) fn following(weights: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; weights.len()];
    (1..weights.len()).rev().for_each(|at| sums[at - 1] = sums[at] + weights[at]);
    sums
}

/// For each weight, the sum of the others, which a subtraction from the total could lose.
pub(super) fn others(weights: &[f64]) -> Vec<f64> {
    let (mut sums, mut before) = (following(weights), 0.0);
    for (sum, weight) in sums.iter_mut().zip(weights) {
        *sum += before;
        before += weight;
    }
    sums
}

impl Multivariate for Dirichlet {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        Ok(self.shares(rng).map(variates::keep_fraction))
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(column(&self.a) / self.a.sum())
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        category_covariance::<Self>(self.a.as_slice(), (self.a.sum() + 1.0).recip())
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        let excess = column(&self.a).add_scalar(-1.0);
        let is_single = excess.min() >= 0.0 && excess.max() > 0.0;
        Unavailable::unless::<Self>(is_single, "mode", "its density is level or unbounded")?;
        Ok(&excess / excess.sum())
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        let part = |a: f64| 0.5 * a.ln() + a.stirling_remainder() - (a - 1.0) * digamma_gap(a);
        let (total, free) = (self.a.sum(), self.a.len() as f64 - 1.0);
        Ok(self.a.map(part).sum() - part(total) + free * (HALF_LN_TAU - total.digamma()))
    }
}
