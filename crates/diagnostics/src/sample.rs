//! The centre and spread of a sample of any shape, whose order does not matter.

use flujo_core::Draws;
use ndarray::{ArrayView2, AsArray, Dimension};

use crate::moments::Moments;
use crate::order::Order;
use crate::{Interval, Undefined, input};

/// The mean of all the values.
///
/// # Errors
///
/// If there are none, or one is not finite.
pub fn mean<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<f64, Undefined> {
    Ok(Moments::of(&input::finite("values", values.into())?).mean)
}

/// The standard deviation of all the values, with the divisor `S − 1`.
///
/// # Errors
///
/// If there are fewer than two, or one is not finite.
pub fn sd<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<f64, Undefined> {
    let values = input::finite("values", values.into())?;
    input::at_least("values", values.len(), 2)?;
    Ok(Moments::of(&values).sd())
}

/// The [`quantile`] at ½.
///
/// # Errors
///
/// If there are no values, or one is not finite.
pub fn median<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<f64, Undefined> {
    quantile(values, 0.5)
}

/// The commonest of some whole numbers, such as the draws of a discrete unknown. Of several that are
/// equally common it is the least.
///
/// ```
/// assert_eq!(flujo_diagnostics::mode(&[3.0, 1.0, 3.0, 2.0, 2.0])?, 2.0);
/// assert!(flujo_diagnostics::mode(&[0.5, 1.0]).is_err());
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
///
/// # Errors
///
/// If there are no values, or one is not a whole number.
pub fn mode<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<f64, Undefined> {
    let values = input::finite("values", values.into())?;
    input::each("values", &values, "a whole number", input::is_whole)?;
    let order = Order::new(&values);
    let commonest = order.ties().min_by_key(|(_, tied)| std::cmp::Reverse(tied.len()));
    Ok(commonest.map_or(values[0], |(_, tied)| tied[0].0))
}

/// A quantile of all the values, interpolated linearly as by default in R and NumPy.
///
/// # Errors
///
/// If there are no values, one is not finite, or the probability is not in [0, 1].
pub fn quantile<'a, D: Dimension>(
    values: impl AsArray<'a, f64, D>,
    probability: f64,
) -> Result<f64, Undefined> {
    Order::new(&input::finite("values", values.into())?).quantile(probability)
}

/// The highest-density interval, for a distribution with one mode: the narrowest `[xᵢ, xᵢ₊ₖ]` of
/// the `S` sorted values, where `k = ⌊mass · S⌋`. See also [`hdi_multimodal`](crate::hdi_multimodal).
///
/// ```
/// use flujo_diagnostics::{Interval, hdi};
///
/// let draws = ndarray::array![[0.0, 0.1, 0.3, 0.4, 0.8], [1.1, 1.9, 3.0, 5.5, 9.0]];
/// assert_eq!(hdi(&draws, 0.75), Ok(Interval { lower: 0.0, upper: 3.0 }));
/// ```
///
/// # Errors
///
/// If there are no values, one is not finite, or the mass is not in (0, 1].
pub fn hdi<'a, D: Dimension>(
    values: impl AsArray<'a, f64, D>,
    mass: f64,
) -> Result<Interval, Undefined> {
    Order::new(&input::finite("values", values.into())?).hdi(mass)
}

/// The interval between the [quantiles](quantile) at `(1 ± mass) / 2`. Unlike an [`hdi`], it
/// follows the values through any increasing transform.
///
/// # Errors
///
/// As for [`hdi`].
pub fn equal_tailed<'a, D: Dimension>(
    values: impl AsArray<'a, f64, D>,
    mass: f64,
) -> Result<Interval, Undefined> {
    Order::new(&input::finite("values", values.into())?).equal_tailed(mass)
}

/// The numbers of Tukey's box plot.
#[derive(Clone, Debug, PartialEq)]
pub struct BoxPlot {
    /// The least value within 1.5 interquartile ranges of the box, or the box's own end.
    pub lower_whisker: f64,
    /// The [`quantile`] at ¼.
    pub lower_quartile: f64,
    /// The [`quantile`] at ½.
    pub median: f64,
    /// The [`quantile`] at ¾.
    pub upper_quartile: f64,
    /// The greatest value within 1.5 interquartile ranges of the box, or the box's own end.
    pub upper_whisker: f64,
    /// The mean of all the values.
    pub mean: f64,
    /// How many values there are.
    pub count: usize,
    /// The values beyond the whiskers, in increasing order.
    pub outliers: Vec<f64>,
}

impl BoxPlot {
    /// Describes all the values.
    ///
    /// # Errors
    ///
    /// If there are none, or one is not finite.
    pub fn of<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<Self, Undefined> {
        let values = input::finite("values", values.into())?;
        let order = Order::new(&values);
        let (lower_quartile, upper_quartile) = (order.quantile(0.25)?, order.quantile(0.75)?);
        let reach = 1.5 * (upper_quartile - lower_quartile);
        let fences = lower_quartile - reach..=upper_quartile + reach;
        let inside = order.values().filter(|value| fences.contains(value));
        let (lower_whisker, upper_whisker) =
            input::extremes(inside.chain([lower_quartile, upper_quartile]));
        Ok(Self {
            lower_whisker,
            lower_quartile,
            median: order.quantile(0.5)?,
            upper_quartile,
            upper_whisker,
            mean: Moments::of(&values).mean,
            count: values.len(),
            outliers: order.values().filter(|value| !fences.contains(value)).collect(),
        })
    }
}

/// A variable's draws from all chains end to end, as draw × element. Nothing is copied.
pub fn pooled(draws: &Draws) -> ArrayView2<'_, f64> {
    let (chains, length, elements) = draws.flat().dim();
    let rows = draws.flat().into_shape_with_order((chains * length, elements));
    rows.expect("a trace is in row-major order")
}
