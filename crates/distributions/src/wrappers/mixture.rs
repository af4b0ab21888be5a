//! A weighted sum of densities.

use rand::Rng;

use super::{IntoComponents, greatest, least};
use crate::macros::sampled;
use crate::terms::by_smaller;
use crate::univariate::highest;
use crate::{
    Cumulative, Density, Family, ParameterError, Parameters, Real, Requirement, Support, Tail,
    Tails, Unavailable, Univariate, list, search, variates,
};

/// A value from one of several components, chosen with the given weights.
///
/// ```
/// use flujo_distributions::{Mixture, Normal, StudentT, Univariate};
///
/// let twins = Mixture::new([0.5, 0.5], [Normal::new(-1.0, 1.0), Normal::new(3.0, 1.0)])?;
/// assert_eq!(twins.mean()?, 1.0);
///
/// // A tuple holds different families.
/// let robust = Mixture::new([0.9, 0.1], (Normal::new(0.0, 1.0), StudentT::new(2.0, 0.0, 5.0)))?;
/// assert!(robust.variance().is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Mixture<D, R = f64> {
    weights: Vec<R>,
    components: Vec<D>,
}

impl<D: Density<R>, R: Real> Mixture<D, R> {
    /// From a weight for each component.
    ///
    /// # Errors
    ///
    /// Unless the weights are probabilities that add up to 1, and the components are as many,
    /// proper, and all discrete or all continuous.
    pub fn new(
        weights: impl IntoIterator<Item = impl Into<R>>,
        components: impl IntoComponents<Component = D>,
    ) -> Result<Self, ParameterError> {
        let (family, parameter) = (Self::NAME, "weights");
        let weights = list::collect::<Self, R>(parameter, weights, |weights, index| {
            Requirement::probability(parameter, weights[index])
        })?;
        let components = components.into_components()?;
        if weights.len() != components.len() {
            let (length, expected) =
                (weights.len(), format!("{}, one for each component", components.len()));
            return Err(ParameterError::BadLength { family, parameter, length, expected });
        }
        let discrete = components[0].support().discrete;
        let reason = if components.iter().any(|component| !component.is_proper()) {
            "a density is improper, so its weight has no meaning"
        } else if components.iter().any(|component| component.support().discrete != discrete) {
            "masses and densities cannot be added; use all discrete or all continuous components"
        } else if components.iter().any(Density::has_atoms) {
            "point masses and densities cannot be added; put the mixture inside the other wrapper"
        } else {
            return Self { weights, components }.checked();
        };
        Err(ParameterError::Unsuitable { family, inner: D::NAME, reason })
    }

    /// The weights.
    pub fn weights(&self) -> &[R] {
        &self.weights
    }

    /// The components.
    pub fn components(&self) -> &[D] {
        &self.components
    }

    /// ln Σ wₖ exp(`term`(component k)).
    #[inline]
    fn ln_sum(&self, term: impl Fn(&D) -> R) -> R {
        list::ln_weighted_sum(&self.weights, &self.components.iter().map(term).collect::<Vec<_>>())
    }
}

impl<D: Family, R: Real> Family for Mixture<D, R> {
    const NAME: &'static str = "Mixture";
}

impl<D: Parameters<R>, R: Real> Parameters<R> for Mixture<D, R> {
    type With<S: Real> = Mixture<D::With<S>, S>;

    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Self::With<S> {
        Mixture {
            weights: list::map(&self.weights, convert),
            components: self.components.iter().map(|component| component.map(convert)).collect(),
        }
    }

    fn requirements(&self, require: &mut impl FnMut(Requirement<R>)) {
        self.weights
            .iter()
            .for_each(|&weight| require(Requirement::probability("weights", weight)));
        require(list::sum_is_one("sum(weights)", &self.weights));
        self.components.iter().for_each(|component| component.requirements(require));
    }

    fn named(&self) -> Vec<(&'static str, R)> {
        let weights = self.weights.iter().map(|&weight| ("weights", weight));
        weights.chain(self.components.iter().flat_map(Parameters::named)).collect()
    }

    fn describe(&self, show: &mut impl FnMut(R) -> String) -> String {
        let weights = list::describe(&self.weights, show);
        let parts: Vec<_> = self.components.iter().map(|part| part.describe(show)).collect();
        format!("Mixture(weights = {weights}, {})", parts.join(", "))
    }
}

impl<D: Density<R>, R: Real> Density<R> for Mixture<D, R> {
    fn log_density(&self, x: R) -> R {
        self.ln_sum(|component| component.log_density(x))
    }

    fn support(&self) -> Support<R> {
        let rest = self.components[1..].iter().map(Density::support);
        rest.fold(self.components[0].support(), |all, one| Support {
            lower: least(all.lower, one.lower),
            upper: greatest(all.upper, one.upper),
            ..all
        })
    }
}

impl<D: Cumulative<R>, R: Real> Cumulative<R> for Mixture<D, R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        by_smaller(tail, tail, |tail| self.ln_sum(|component| component.log_tail(tail, x)))
    }
}

impl<D: Univariate> Mixture<D> {
    /// The components that have any weight.
    fn present(&self) -> impl Iterator<Item = (f64, &D)> {
        self.weights.iter().copied().zip(&self.components).filter(|(weight, _)| *weight > 0.0)
    }

    fn average(&self, of: impl Fn(&D) -> Result<f64, Unavailable>) -> Result<f64, Unavailable> {
        self.present().map(|(weight, component)| Ok(weight * of(component)?)).sum()
    }
}

impl<D: Univariate + Cumulative<f64>> Univariate for Mixture<D> {
    fn tails(&self) -> Option<&dyn Tails> {
        Some(self)
    }

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        let chosen = list::locate(self.weights.iter().copied(), variates::uniform(rng));
        self.components[chosen].draw(rng)
    }

    fn mean(&self) -> Result<f64, Unavailable> {
        self.average(D::mean)
    }

    fn variance(&self) -> Result<f64, Unavailable> {
        let mean = self.mean().map_err(|error| error.about("variance"))?;
        self.average(|component| Ok(component.variance()? + (component.mean()? - mean).square()))
    }

    fn mode(&self) -> Result<f64, Unavailable> {
        // A component with little weight can still have the highest peak, and hide from a grid.
        let peaks = self.present().filter_map(|(_, component)| component.mode().ok());
        Ok(peaks.fold(highest(self)?, |best, peak| {
            if self.log_density(peak) > self.log_density(best) { peak } else { best }
        }))
    }

    fn expectation(&self, function: impl Fn(f64) -> f64) -> Result<f64, Unavailable> {
        self.average(|component| component.expectation(&function))
    }

    fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, Unavailable> {
        let guess = self.average(|component| component.invert_cdf(below, above));
        Ok(search::quantile(self, below, above, guess.unwrap_or(f64::NAN)))
    }
}

sampled!([D: Univariate + Cumulative<f64>] Mixture<D>);
