//! What a multivariate distribution of plain numbers can tell: densities, draws and moments.

use rand::Rng;

use super::{Conditions, DMatrix, DVector, IntoMatrix, IntoVector, Joint};
use crate::Unavailable;

/// A multivariate distribution whose parameters are plain numbers.
///
/// Only [`Multivariate::draw`] has no default.
pub trait Multivariate: Joint<f64> {
    /// [`DVector<f64>`] or [`DMatrix<f64>`].
    type Value: Event;

    /// The logarithm of the density at `x`, with all constants. It is −∞ outside the support, and
    /// so for a value of another length. A value with a NaN in it gives NaN.
    fn log_density(&self, x: impl IntoEvent<Self::Value>) -> f64 {
        x.into_event().map_or(f64::NEG_INFINITY, |x| log_density_at(self, &x))
    }

    /// The density at `x`.
    fn density(&self, x: impl IntoEvent<Self::Value>) -> f64 {
        self.log_density(x).exp()
    }

    /// One random value.
    ///
    /// # Errors
    ///
    /// If the density is improper.
    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<Self::Value, Unavailable>;

    /// The expected value.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined.
    fn mean(&self) -> Result<Self::Value, Unavailable> {
        Err(Unavailable::NotGiven { family: Self::NAME, method: "mean" })
    }

    /// The covariance of each two elements. Those of a matrix are counted row by row.
    ///
    /// # Errors
    ///
    /// If it is infinite or undefined, or would have more than 16,384 rows.
    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        Err(Unavailable::NotGiven { family: Self::NAME, method: "covariance" })
    }

    /// Where the density is greatest. Of counts that tie, it is any one.
    ///
    /// # Errors
    ///
    /// If the density is level or unbounded.
    fn mode(&self) -> Result<Self::Value, Unavailable> {
        Err(Unavailable::NotGiven { family: Self::NAME, method: "mode" })
    }

    /// −E[ln p(X)], in nats.
    ///
    /// # Errors
    ///
    /// If the density is improper.
    fn entropy(&self) -> Result<f64, Unavailable> {
        Err(Unavailable::NotGiven { family: Self::NAME, method: "entropy" })
    }
}

pub(crate) fn log_density_at(family: &impl Joint<f64>, x: &DMatrix<f64>) -> f64 {
    let (space, mut broken) = (family.space(), Conditions::default());
    if x.shape() != space.shape() {
        return f64::NEG_INFINITY;
    }
    if x.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    }
    space.requirements(x, &mut broken);
    if broken.into_iter().next().is_some() {
        return f64::NEG_INFINITY;
    }
    // ∞ − ∞ comes of an overflow far out, or of a corner where a zero meets a pole.
    family.log_density_inside(x).max(f64::NEG_INFINITY)
}

/// The value of a multivariate distribution.
pub trait Event: Sized {
    /// The value as an array of [`Algebra`](super::Algebra), in which a vector is a row.
    fn into_array(self) -> DMatrix<f64>;

    /// The inverse of [`Event::into_array`].
    fn from_array(array: DMatrix<f64>) -> Self;
}

impl Event for DVector<f64> {
    fn into_array(self) -> DMatrix<f64> {
        DMatrix::from_vec(1, self.len(), self.data.into())
    }

    fn from_array(array: DMatrix<f64>) -> Self {
        Self::from_vec(array.data.into())
    }
}

impl Event for DMatrix<f64> {
    fn into_array(self) -> Self {
        self
    }

    fn from_array(array: Self) -> Self {
        array
    }
}

/// What can be given as a value of type `V`: any [`IntoVector`] or any [`IntoMatrix`].
pub trait IntoEvent<V> {
    /// The value as an array of [`Algebra`](super::Algebra), unless its rows differ in length.
    fn into_event(self) -> Option<DMatrix<f64>>;
}

impl<T: IntoVector<f64>> IntoEvent<DVector<f64>> for T {
    fn into_event(self) -> Option<DMatrix<f64>> {
        Some(self.into_vector())
    }
}

impl<T: IntoMatrix<f64>> IntoEvent<DMatrix<f64>> for T {
    fn into_event(self) -> Option<DMatrix<f64>> {
        self.into_matrix()
    }
}
