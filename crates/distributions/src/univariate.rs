//! What a distribution of plain numbers can tell: draws, moments, quantiles and intervals.

use flujo_math::Block;
use ndarray::{Array, Array1, AsArray, Dimension};
use rand::{Rng, RngExt};
use rand_distr::Open01;

use crate::{Cumulative, Density, Tails, Unavailable, array, expectation, peak, search};

/// A univariate distribution whose parameters are plain numbers.
///
/// Every method has a default, so `impl Univariate for Mine {}` is enough for a likelihood. With
/// [`Univariate::tails`] come all the rest, by searches and quadrature; closed forms only make
/// them faster.
pub trait Univariate: Density<f64> {
    /// `Some(self)` for a family that is [`Cumulative`].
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

    /// For a family whose draw is a function of one standard normal `z`: that function. A model then
    /// draws the normals for all its rows first, which is faster.
    fn of_normal(&self, _z: f64) -> Option<f64> {
        None
    }

    /// The expected value.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined.
    fn mean(&self) -> Result<f64, Unavailable> {
        self.expectation(|x| x).map_err(|error| error.about("mean"))
    }

    /// The variance.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined.
    fn variance(&self) -> Result<f64, Unavailable> {
        let variance = self.mean().and_then(|mean| self.expectation(|x| (x - mean) * (x - mean)));
        variance.map_err(|error| error.about("variance"))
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
        highest(self)
    }

    /// −E[ln p(X)], in nats.
    ///
    /// # Errors
    ///
    /// If the density is improper.
    fn entropy(&self) -> Result<f64, Unavailable> {
        unless_atoms(self, "entropy")?;
        self.expectation(|x| -self.log_density(x)).map_err(|error| error.about("entropy"))
    }

    /// The expected value of `function`, by quadrature or summation.
    ///
    /// # Errors
    ///
    /// If it does not converge, or the family has no CDF.
    fn expectation(&self, function: impl Fn(f64) -> f64) -> Result<f64, Unavailable> {
        let quantity = "expectation";
        expectation::expect(tails_for(self, quantity)?, &inverse(self), &function)
            .ok_or(Unavailable::NotConverged { family: Self::NAME, quantity })
    }

    /// The least x with P(X ≤ x) ≥ `below`, where `above` is 1 − `below`. Both are positive, and
    /// the smaller is exact. Implement this where there is a closed form; callers want
    /// [`Univariate::quantile`].
    ///
    /// # Errors
    ///
    /// If the family has no CDF.
    fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, Unavailable> {
        Ok(search::quantile(tails_for(self, "quantiles")?, below, above, f64::NAN))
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

    /// The narrowest interval that holds `mass`. With one peak, no density outside it is higher
    /// than any inside.
    ///
    /// # Errors
    ///
    /// As [`Univariate::quantile`], and if point masses mix with a density.
    fn highest_density_interval(&self, mass: f64) -> Result<(f64, f64), Unavailable> {
        Unavailable::unless_probability(mass)?;
        let tails = tails_for(self, "highest-density interval")?;
        unless_atoms(self, "highest-density interval")?;
        match mass {
            0.0 => self.mode().map(|mode| (mode, mode)),
            1.0 => self.equal_tailed_interval(mass),
            _ => Ok(peak::narrowest(tails, &inverse(self), mass)),
        }
    }

    /// [`Density::log_density`] at each element of a slice or an array, several times faster than
    /// one at a time.
    ///
    /// ```
    /// use flujo_distributions::{Poisson, Univariate};
    ///
    /// let terms = Poisson::new(2.0)?.log_density_array(&[0.0, 1.0, 1.5]);
    /// assert_eq!((terms[0], terms[2]), (-2.0, f64::NEG_INFINITY));
    /// # Ok::<(), flujo_distributions::ParameterError>(())
    /// ```
    fn log_density_array<'a, I: Dimension>(&self, values: impl AsArray<'a, f64, I>) -> Array<f64, I>
    where
        for<'b> Self::With<Block<'b>>: Density<Block<'b>>,
    {
        array::map(&values.into(), &|x| self.map(&mut Block::from).log_density(x), &|x| {
            self.log_density(x)
        })
    }

    /// [`Cumulative::log_cdf`] at each element.
    fn log_cdf_array<'a, I: Dimension>(&self, values: impl AsArray<'a, f64, I>) -> Array<f64, I>
    where
        Self: Cumulative<f64>,
        for<'b> Self::With<Block<'b>>: Cumulative<Block<'b>>,
    {
        array::map(&values.into(), &|x| self.map(&mut Block::from).log_cdf(x), &|x| self.log_cdf(x))
    }

    /// [`Cumulative::log_sf`] at each element.
    fn log_sf_array<'a, I: Dimension>(&self, values: impl AsArray<'a, f64, I>) -> Array<f64, I>
    where
        Self: Cumulative<f64>,
        for<'b> Self::With<Block<'b>>: Cumulative<Block<'b>>,
    {
        array::map(&values.into(), &|x| self.map(&mut Block::from).log_sf(x), &|x| self.log_sf(x))
    }

    /// [`Cumulative::cdf`] at each element.
    fn cdf_array<'a, I: Dimension>(&self, values: impl AsArray<'a, f64, I>) -> Array<f64, I>
    where
        Self: Cumulative<f64>,
        for<'b> Self::With<Block<'b>>: Cumulative<Block<'b>>,
    {
        array::map(&values.into(), &|x| self.map(&mut Block::from).cdf(x), &|x| self.cdf(x))
    }

    /// [`Univariate::quantile`] at each element.
    ///
    /// # Errors
    ///
    /// The first error of an element.
    fn quantile_array<'a, I: Dimension>(
        &self,
        probabilities: impl AsArray<'a, f64, I>,
    ) -> Result<Array<f64, I>, Unavailable> {
        let mut values = probabilities.into().to_owned();
        for value in &mut values {
            *value = self.quantile(*value)?;
        }
        Ok(values)
    }

    /// `count` random values.
    ///
    /// # Errors
    ///
    /// As [`Univariate::draw`].
    fn draw_array<G: Rng + ?Sized>(
        &self,
        count: usize,
        rng: &mut G,
    ) -> Result<Array1<f64>, Unavailable> {
        let mut draws = Array1::zeros(count);
        for draw in &mut draws {
            *draw = self.draw(rng)?;
        }
        Ok(draws)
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

fn inverse<D: Univariate>(family: &D) -> impl Fn(f64, f64) -> f64 {
    |below, above| split(family, below, above).unwrap_or(f64::NAN)
}

/// The mode, by a search.
pub(crate) fn highest<D: Univariate>(family: &D) -> Result<f64, Unavailable> {
    let tails = tails_for(family, "mode")?;
    unless_atoms(family, "mode")?;
    let level = Unavailable::absent::<D>("mode", "its density is level");
    peak::mode(tails, &inverse(family)).ok_or(level)
}

fn tails_for<'a, D: Univariate>(
    family: &'a D,
    quantity: &'static str,
) -> Result<&'a dyn Tails, Unavailable> {
    family.tails().ok_or_else(|| missing(family, quantity, "tails"))
}

fn unless_atoms<D: Univariate>(family: &D, quantity: &'static str) -> Result<(), Unavailable> {
    let reason = "it mixes point masses with a density, and the two cannot be compared";
    Unavailable::unless::<D>(!family.has_atoms(), quantity, reason)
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
        Unavailable::absent::<D>(quantity, reason)
    }
}
