//! What a distribution of plain numbers can tell: draws, moments, quantiles and intervals.

use rand::{Rng, RngExt};
use rand_distr::Open01;

use crate::{Density, Tails, Unavailable, search};

/// A univariate distribution whose parameters are plain numbers.
///
/// Every method has a default, so `impl Univariate for Mine {}` is enough for a likelihood. With
/// [`Univariate::tails`] come quantiles, intervals and draws.
pub trait Univariate: Density<f64> {
    /// `Some(self)` for a family that is [`Cumulative`](crate::Cumulative).
    fn tails(&self) -> Option<&dyn Tails> {
        None
    }

    /// One random value.
    ///
    /// # Errors
    ///
    /// If the density is improper, or the family has neither a sampler nor a CDF.
    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        let below: f64 = rng.sample(Open01);
        self.invert_cdf(below, 1.0 - below).map_err(|_| missing(self, "draws", "draw"))
    }

    /// The expected value.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined.
    fn mean(&self) -> Result<f64, Unavailable> {
        Err(missing(self, "mean", "mean"))
    }

    /// The variance.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined.
    fn variance(&self) -> Result<f64, Unavailable> {
        Err(missing(self, "variance", "variance"))
    }

    /// The standard deviation.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined.
    fn sd(&self) -> Result<f64, Unavailable> {
        self.variance().map(f64::sqrt)
    }

    /// Where the density is greatest. Of counts that tie, it is any one.
    ///
    /// # Errors
    ///
    /// If the density is level, or unbounded at both ends.
    fn mode(&self) -> Result<f64, Unavailable> {
        Err(missing(self, "mode", "mode"))
    }

    /// −E[ln p(X)], in nats.
    ///
    /// # Errors
    ///
    /// If the density is improper.
    fn entropy(&self) -> Result<f64, Unavailable> {
        Err(missing(self, "entropy", "entropy"))
    }

    /// The least x with P(X ≤ x) ≥ `below`, where `above` is 1 − `below`. Both are positive, and
    /// the smaller is exact. Implement this where there is a closed form; callers want
    /// [`Univariate::quantile`].
    ///
    /// # Errors
    ///
    /// If the family has no CDF.
    fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, Unavailable> {
        let tails = self.tails().ok_or_else(|| missing(self, "quantiles", "tails"))?;
        Ok(search::quantile(tails, below, above, search::normal_guess(self, below, above)))
    }

    /// The least x with P(X ≤ x) ≥ `p`. At 0 and 1 it is a bound of the support.
    ///
    /// # Errors
    ///
    /// If `p` is NaN or outside [0, 1], or the family has no CDF.
    #[inline]
    fn quantile(&self, p: f64) -> Result<f64, Unavailable> {
        Unavailable::unless_probability(p)?;
        // A CDF near 1 has been rounded, and must still lead back to its own count.
        let rounding = if self.support().discrete && p < 1.0 { 0.3 * f64::EPSILON } else { 0.0 };
        split(self, p, 1.0 - p + rounding)
    }

    /// The least x with P(X > x) ≤ `p`: the quantile at 1 − `p`, however small `p` is.
    ///
    /// # Errors
    ///
    /// As [`Univariate::quantile`].
    #[inline]
    fn upper_quantile(&self, p: f64) -> Result<f64, Unavailable> {
        Unavailable::unless_probability(p)?;
        split(self, 1.0 - p, p)
    }

    /// The quantile at ½.
    ///
    /// # Errors
    ///
    /// If the family has no CDF.
    fn median(&self) -> Result<f64, Unavailable> {
        self.quantile(0.5)
    }

    /// The interval that holds `mass` and leaves as much below as above.
    ///
    /// # Errors
    ///
    /// As [`Univariate::quantile`].
    fn equal_tailed_interval(&self, mass: f64) -> Result<(f64, f64), Unavailable> {
        Unavailable::unless_probability(mass)?;
        let outside = 0.5 * (1.0 - mass);
        Ok((self.quantile(outside)?, self.upper_quantile(outside)?))
    }
}

/// The point with these masses on either side, of which one may be 0.
#[inline]
pub(crate) fn split<D: Univariate>(family: &D, below: f64, above: f64) -> Result<f64, Unavailable> {
    if below > 0.0 && above > 0.0 {
        family.invert_cdf(below, above)
    } else if family.is_proper() {
        Ok(if below > 0.0 { family.support().upper } else { family.support().lower })
    } else {
        Err(missing(family, "quantiles", "tails"))
    }
}

#[cold]
pub(crate) fn missing<D: Density<f64>>(
    family: &D,
    quantity: &'static str,
    method: &'static str,
) -> Unavailable {
    if family.is_proper() {
        Unavailable::NotProvided { family: D::NAME, quantity, method }
    } else {
        let reason = "its density does not integrate to one; use a proper distribution";
        Unavailable::DoesNotExist { family: D::NAME, quantity, reason }
    }
}
