//! Observations against their expected values.

use std::hash::Hash;

use ndarray::{Array2, ArrayView1, AsArray, Ix1, Ix2};

use super::paired::Paired;
use crate::moments::Moments;
use crate::{Undefined, input};

/// Observations, with draws of their expected values. Those have none of the observation noise
/// that the replicates of a [`Predictive`](crate::Predictive) have.
///
/// ```
/// use flujo_diagnostics::Fitted;
///
/// let means = ndarray::array![[1.0, 2.0, 3.0], [2.0, 2.0, 2.0]];
/// assert_eq!(Fitted::new(&[1.0, 2.0, 3.0], &means)?.r_squared()?, [1.0, 0.0]);
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Debug)]
pub struct Fitted<'a>(Paired<'a>);

impl<'a> Fitted<'a> {
    /// Takes the expected values as draw × observation, and does not copy them.
    ///
    /// # Errors
    ///
    /// If there are no observations or no draws, the sizes differ, or a value is not finite.
    pub fn new<'b>(
        observed: impl AsArray<'b, f64, Ix1>,
        means: impl AsArray<'a, f64, Ix2>,
    ) -> Result<Self, Undefined> {
        Paired::new(observed.into(), "means", means.into()).map(Self)
    }

    /// The same for each group, given a label for each observation, in order of first appearance.
    ///
    /// # Errors
    ///
    /// If the labels are too few or too many.
    pub fn by<L: Clone + Eq + Hash>(
        &self,
        labels: &[L],
    ) -> Result<Vec<(L, Fitted<'static>)>, Undefined> {
        self.0.by(labels, Fitted)
    }

    /// Each observation less each draw of its expected value, as draw × observation.
    pub fn residuals(&self) -> Array2<f64> {
        &ArrayView1::from(&self.0.observed) - &self.0.rows
    }

    /// Bayesian R² for each draw: `Var(fit) / (Var(fit) + Var(y − fit))`, which is from 0 to 1.
    ///
    /// Gelman, Goodrich, Gabry and Vehtari (2019), "R-squared for Bayesian regression models".
    ///
    /// # Errors
    ///
    /// If the observations are constant, so that there is nothing to explain.
    pub fn r_squared(&self) -> Result<Vec<f64>, Undefined> {
        let observed = &self.0.observed;
        input::at_least("observations", observed.len(), 2)?;
        Moments::varying(observed)?;
        Ok(self.0.map_rows(|fit| {
            // In these units no difference overflows, and no spread that matters underflows.
            let unit = observed.iter().chain(fit).fold(0.0, |greatest, x| x.abs().max(greatest));
            let fit: Vec<f64> = fit.iter().map(|x| x / unit).collect();
            let rest: Vec<f64> = observed.iter().zip(&fit).map(|(y, x)| y / unit - x).collect();
            let (explained, rest) = (Moments::of(&fit).sd(), Moments::of(&rest).sd());
            if explained == 0.0 { 0.0 } else { (explained / explained.hypot(rest)).powi(2) }
        }))
    }
}
