//! A family with its type erased, so that the checks are compiled once.

use flujo_math::{Block, Dual};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use crate::{Cumulative, ParameterError, Tail, Tails, Unavailable, Univariate};

/// The three formulas of a family, in the order in which they are always given.
pub(super) const FORMULAS: [&str; 3] = ["log_density", "log_cdf", "log_sf"];

/// The methods of [`Univariate`] and [`Cumulative`] that the checks call.
#[allow(missing_docs)]
pub trait Subject: Tails {
    fn formulas(&self, x: f64) -> [f64; 3];
    fn formula_arrays(&self, x: &[f64]) -> [Vec<f64>; 3];
    fn plain_cdf(&self, x: f64) -> f64;
    fn probes(&self) -> Vec<f64>;
    fn tail_quantile(&self, tail: Tail, p: f64) -> Result<f64, Unavailable>;
    fn draws(&self, count: usize) -> Result<Vec<f64>, Unavailable>;
    /// The mean, the variance, the entropy and the mode.
    fn summaries(&self) -> [Result<f64, Unavailable>; 4];
    /// The equal-tailed and the highest-density intervals.
    fn intervals(&self, mass: f64) -> [Result<(f64, f64), Unavailable>; 2];
    fn mass(&self, lower: f64, upper: f64) -> f64;
    fn is_mixed(&self) -> bool;
}

impl<D> Subject for D
where
    D: Univariate + Cumulative<f64>,
    for<'a> D::With<Block<'a>>: Cumulative<Block<'a>>,
{
    fn formulas(&self, x: f64) -> [f64; 3] {
        [self.log_at(x), self.log_beyond(Tail::Lower, x), self.log_beyond(Tail::Upper, x)]
    }

    fn formula_arrays(&self, x: &[f64]) -> [Vec<f64>; 3] {
        [self.log_density_array(x), self.log_cdf_array(x), self.log_sf_array(x)].map(|y| y.to_vec())
    }

    fn plain_cdf(&self, x: f64) -> f64 {
        self.cdf(x)
    }

    fn probes(&self) -> Vec<f64> {
        super::probe_points(self)
    }

    fn tail_quantile(&self, tail: Tail, p: f64) -> Result<f64, Unavailable> {
        if tail == Tail::Lower { self.quantile(p) } else { self.upper_quantile(p) }
    }

    fn draws(&self, count: usize) -> Result<Vec<f64>, Unavailable> {
        Ok(self.draw_array(count, &mut ChaCha8Rng::seed_from_u64(0))?.to_vec())
    }

    fn summaries(&self) -> [Result<f64, Unavailable>; 4] {
        [self.mean(), self.variance(), self.entropy(), self.mode()]
    }

    fn intervals(&self, mass: f64) -> [Result<(f64, f64), Unavailable>; 2] {
        [self.equal_tailed_interval(mass), self.highest_density_interval(mass)]
    }

    fn mass(&self, lower: f64, upper: f64) -> f64 {
        self.log_mass_between(lower, upper).exp()
    }

    fn is_mixed(&self) -> bool {
        self.has_atoms()
    }
}

/// The three formulas over dual numbers.
#[allow(missing_docs)]
pub trait Differentiable {
    fn derivatives(&self, x: Dual) -> [f64; 3];
}

impl<D: Cumulative<Dual>> Differentiable for D {
    fn derivatives(&self, x: Dual) -> [f64; 3] {
        let [lower, upper] = [Tail::Lower, Tail::Upper].map(|tail| self.log_tail(tail, x));
        [self.log_density(x), lower, upper].map(|y| y.derivative)
    }
}

/// Erases the type of a family over plain numbers.
pub fn subject<D>(family: Result<D, ParameterError>) -> Result<Box<dyn Subject>, ParameterError>
where
    D: Cumulative<f64> + Subject + 'static,
{
    Ok(Box::new(family?))
}

/// Erases the type of a family over dual numbers.
pub fn differentiable<D: Cumulative<Dual> + 'static>(
    family: Result<D, ParameterError>,
) -> Result<Box<dyn Differentiable>, ParameterError> {
    Ok(Box::new(family?))
}
