//! Centres and bands of many curves.

use ndarray::{AsArray, Ix2};
use rayon::prelude::*;

use crate::moments::Moments;
use crate::order::{Order, check_mass};
use crate::{Interval, Undefined, input};

/// An interval at each of some points.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Band {
    /// The lower edge.
    pub lower: Vec<f64>,
    /// The upper edge.
    pub upper: Vec<f64>,
}

impl FromIterator<(f64, f64)> for Band {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(edges: I) -> Self {
        let (lower, upper) = edges.into_iter().unzip();
        Self { lower, upper }
    }
}

/// Draws of a curve, sorted once at each point so that any number of bands can be read off.
///
/// ```
/// use flujo_diagnostics::Pointwise;
///
/// // Lines through the origin with slopes from 0 to 100, at x = 0, 1 and 2.
/// let lines = ndarray::Array2::from_shape_fn((101, 3), |(slope, x)| (slope * x) as f64);
/// let curves = Pointwise::of(&lines)?;
/// assert_eq!(curves.median(), [0.0, 50.0, 100.0]);
/// assert_eq!(curves.equal_tailed(0.5)?.upper, [0.0, 75.0, 150.0]);
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pointwise {
    draws: usize,
    points: Vec<Order>,
}

impl Pointwise {
    /// Takes draw × point.
    ///
    /// # Errors
    ///
    /// If there are no draws, or a value is not finite.
    pub fn of<'a>(curves: impl AsArray<'a, f64, Ix2>) -> Result<Self, Undefined> {
        let curves = curves.into();
        input::finite_rows("curves", curves)?;
        let sorted = |point| Order::new(&curves.column(point).to_vec());
        let points = (0..curves.ncols()).into_par_iter().map(sorted).collect();
        Ok(Self { draws: curves.nrows(), points })
    }

    fn moments(&self) -> impl Iterator<Item = Moments> {
        self.points.iter().map(|order| Moments::of(&order.values().collect::<Vec<_>>()))
    }

    /// The mean at each point.
    pub fn mean(&self) -> Vec<f64> {
        self.moments().map(|moments| moments.mean).collect()
    }

    /// The standard deviation at each point.
    ///
    /// # Errors
    ///
    /// If there is only one draw.
    pub fn sd(&self) -> Result<Vec<f64>, Undefined> {
        input::at_least("draws", self.draws, 2)?;
        Ok(self.moments().map(|moments| moments.sd()).collect())
    }

    /// The median at each point.
    pub fn median(&self) -> Vec<f64> {
        self.points.iter().map(Order::median).collect()
    }

    /// A [`quantile`](crate::quantile) at each point.
    ///
    /// # Errors
    ///
    /// If the probability is not in [0, 1].
    pub fn quantile(&self, probability: f64) -> Result<Vec<f64>, Undefined> {
        self.points.iter().map(|order| order.quantile(probability)).collect()
    }

    /// The [`hdi`](crate::hdi) at each point.
    ///
    /// # Errors
    ///
    /// If the mass is not in (0, 1].
    pub fn hdi(&self, mass: f64) -> Result<Band, Undefined> {
        self.band(|order| order.hdi(mass))
    }

    /// The [`equal_tailed`](crate::equal_tailed) interval at each point.
    ///
    /// # Errors
    ///
    /// If the mass is not in (0, 1].
    pub fn equal_tailed(&self, mass: f64) -> Result<Band, Undefined> {
        self.band(|order| order.equal_tailed(mass))
    }

    /// The narrowest band, from the `k`th lowest value to the `k`th highest at every point, that
    /// holds at least this share of the curves whole.
    ///
    /// # Errors
    ///
    /// If the mass is not in (0, 1].
    pub fn simultaneous(&self, mass: f64) -> Result<Band, Undefined> {
        let held = ((check_mass(mass)? * self.draws as f64).ceil() as usize).min(self.draws);
        // The greatest `k` whose band holds each curve.
        let mut depths = vec![self.draws.div_ceil(2); self.draws];
        for (ranks, tied) in self.points.iter().flat_map(Order::ties) {
            for &(_, draw) in tied {
                depths[draw] = depths[draw].min(ranks.end).min(self.draws - ranks.start);
            }
        }
        let depth = *depths.select_nth_unstable(self.draws - held).1;
        let edges = |order: &Order| (order.at(depth - 1), order.at(self.draws - depth));
        Ok(self.points.iter().map(edges).collect())
    }

    fn band(&self, of: impl Fn(&Order) -> Result<Interval, Undefined>) -> Result<Band, Undefined> {
        self.points.iter().map(|order| of(order).map(|ends| (ends.lower, ends.upper))).collect()
    }
}
