//! Divergences between multivariate distributions.

use super::closed;
use crate::{Dirichlet, Family, Multivariate, MvNormal, Unavailable};

fn unless_alike<D: Family>(length: usize, other: usize) -> Result<(), Unavailable> {
    let reason = "the two distributions differ in their number of elements";
    Unavailable::unless::<D>(length == other, "divergence", reason)
}

impl MvNormal {
    /// KL(self ‖ `other`), in nats. It is infinite if just one of the covariances is singular.
    ///
    /// # Errors
    ///
    /// If the two differ in length, or both covariances are singular.
    pub fn kl_divergence(&self, other: &Self) -> Result<f64, Unavailable> {
        let (mean, other_mean) = (self.mean()?, other.mean()?);
        unless_alike::<Self>(mean.len(), other_mean.len())?;
        let (own, other) = match (self.covariance()?.cholesky(), other.covariance()?.cholesky()) {
            (Some(own), Some(other)) => (own.unpack(), other.unpack()),
            (None, None) => {
                let reason =
                    "both covariances are singular; drop the elements that others determine";
                return Err(Unavailable::absent::<Self>("divergence here", reason));
            }
            _ => return Ok(f64::INFINITY),
        };
        // In coordinates where the other is standard, this one's factor is still triangular.
        let (mut shift, mut factor) = (mean - other_mean, own);
        other.solve_lower_triangular_mut(&mut shift);
        other.solve_lower_triangular_mut(&mut factor);
        let scales: f64 =
            factor.diagonal().iter().map(|&scale| closed::normal(0.0, scale, 1.0)).sum();
        factor.fill_diagonal(0.0);
        Ok(scales + 0.5 * (factor.norm_squared() + shift.norm_squared()))
    }
}

impl Dirichlet {
    /// KL(self ‖ `other`), in nats.
    ///
    /// # Errors
    ///
    /// If the two differ in length.
    pub fn kl_divergence(&self, other: &Self) -> Result<f64, Unavailable> {
        let [own, other] = [self, other].map(Self::a);
        unless_alike::<Self>(own.len(), other.len())?;
        Ok(closed::dirichlet(own, other).max(0.0))
    }
}
