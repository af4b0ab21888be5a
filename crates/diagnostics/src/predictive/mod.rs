//! Predictive checks: observations against data sets that a model replicates.

mod calibration;
mod fitted;
mod p_value;
mod paired;
mod rootogram;
mod statistic;

use std::hash::Hash;

use flujo_core::Draws;
use ndarray::{Array2, ArrayView1, ArrayView2, AsArray, Ix1, Ix2};
use rayon::prelude::*;

pub use calibration::CalibrationCurve;
pub use fitted::Fitted;
pub use p_value::PValue;
pub use rootogram::Rootogram;
pub use statistic::{Statistic, StatisticCheck};

use crate::moments::Moments;
use crate::order::Order;
use crate::{Band, Pointwise, Undefined, input, pooled};
use paired::Paired;

/// Observations, with data sets replicated from a prior or a posterior.
///
/// ```
/// use flujo_diagnostics::{Predictive, Statistic};
/// use ndarray::array;
///
/// let observed = [0.0, 0.0, 4.0];
/// let replicated = array![[1.0, 2.0, 1.0], [0.0, 1.0, 2.0], [2.0, 0.0, 4.0], [1.0, 1.0, 5.0]];
/// let predictive = Predictive::new(&observed, &replicated)?;
/// let max = predictive.statistic(Statistic::Max)?.p_value;
/// assert_eq!((max.below, max.tied, max.above), (0.5, 0.25, 0.25));
///
/// for (site, own) in predictive.by(&["north", "north", "south"])? {
///     println!("{site}: {}", own.statistic_with("total", |y| y.iter().sum())?);
/// }
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predictive<'a>(Paired<'a>);

impl<'a> Predictive<'a> {
    /// Takes the replicates as draw × observation, and does not copy them.
    ///
    /// # Errors
    ///
    /// If there are no observations or no replicates, the sizes differ, or a value is not finite.
    pub fn new<'b>(
        observed: impl AsArray<'b, f64, Ix1>,
        replicated: impl AsArray<'a, f64, Ix2>,
    ) -> Result<Self, Undefined> {
        Paired::new(observed.into(), "replicates", replicated.into()).map(Self)
    }

    /// Takes the replicates from a variable of a trace.
    ///
    /// # Errors
    ///
    /// As for [`Predictive::new`].
    pub fn from_draws<'b>(
        observed: impl AsArray<'b, f64, Ix1>,
        replicated: &'a Draws,
    ) -> Result<Self, Undefined> {
        Self::new(observed, pooled(replicated))
    }

    /// The observations.
    pub fn observed(&self) -> ArrayView1<'_, f64> {
        ArrayView1::from(&self.0.observed)
    }

    /// The replicates, as draw × observation.
    pub fn replicates(&self) -> ArrayView2<'_, f64> {
        self.0.rows.view()
    }

    /// Whether all observations and replicates are whole numbers.
    pub fn is_discrete(&self) -> bool {
        self.0.observed.iter().chain(&self.0.rows).all(|value| value.fract() == 0.0)
    }

    /// Whether all observations and replicates are 0 or 1.
    pub fn is_binary(&self) -> bool {
        self.0.observed.iter().chain(&self.0.rows).all(|&value| is_binary(value))
    }

    /// The same checks for each group, given a label for each observation. The groups are in order
    /// of first appearance, and an observation keeps its [PIT](Predictive::pit).
    ///
    /// # Errors
    ///
    /// If the labels are too few or too many.
    pub fn by<L: Clone + Eq + Hash>(
        &self,
        labels: &[L],
    ) -> Result<Vec<(L, Predictive<'static>)>, Undefined> {
        self.0.by(labels, Predictive)
    }

    /// Where each observation lies among its own replicates.
    pub fn p_values(&self) -> Vec<PValue> {
        self.0.map_columns(|observed, replicates| PValue::counted(observed, replicates, 0.0))
    }

    /// Each observation's probability integral transform: its rank among its replicates, with ties
    /// broken at random, spread over (0, 1).
    ///
    /// If an observation is one more draw like its replicates, this is exactly uniform, for counts
    /// too and however few the replicates. Test that with [`Uniformity`](crate::Uniformity).
    pub fn pit(&self, seed: u64) -> Vec<f64> {
        let draws = self.0.rows.nrows() as f64;
        // The observation ties with itself, as one of S + 1 values.
        let with_itself = |p: PValue| {
            let [below, tied, above] =
                [p.below, p.tied + 1.0 / draws, p.above].map(|share| share * draws / (draws + 1.0));
            PValue { below, tied, above }
        };
        self.randomise(self.p_values().into_iter().map(with_itself), seed)
    }

    /// The PITs when each replicate has an importance weight, given as draw × observation on the
    /// log scale. With the weights of leave-one-out, this is LOO-PIT.
    ///
    /// # Errors
    ///
    /// If the shape is not that of the replicates, a log weight is NaN or +∞, or all of an
    /// observation's are −∞.
    pub fn weighted_pit<'b>(
        &self,
        log_weights: impl AsArray<'b, f64, Ix2>,
        seed: u64,
    ) -> Result<Vec<f64>, Undefined> {
        let (log_weights, rows) = (log_weights.into(), &self.0.rows);
        input::length("rows of log weights", log_weights.nrows(), rows.nrows())?;
        input::length("columns of log weights", log_weights.ncols(), rows.ncols())?;
        input::each_cell("log_weights", log_weights, "finite or −∞", |x| x < f64::INFINITY)?;
        let p_value = |at: usize| {
            PValue::weighted(self.0.observed[at], rows.column(at), log_weights.column(at))
        };
        let p_values: Result<Vec<_>, _> = (0..rows.ncols()).into_par_iter().map(p_value).collect();
        Ok(self.randomise(p_values?.into_iter(), seed))
    }

    fn randomise(&self, p_values: impl Iterator<Item = PValue>, seed: u64) -> Vec<f64> {
        p_values.zip(&self.0.places).map(|(p, &place)| p.randomised(seed, place)).collect()
    }

    /// The mean of each observation's replicates.
    pub fn mean(&self) -> Vec<f64> {
        self.0.map_columns(|_, replicates| Moments::of(replicates).mean)
    }

    /// Each observation less the mean of its replicates.
    pub fn residuals(&self) -> Vec<f64> {
        self.0.observed.iter().zip(self.mean()).map(|(observed, mean)| observed - mean).collect()
    }

    /// Each residual over the standard deviation of the replicates, unless those are constant.
    pub fn standardised_residuals(&self) -> Vec<Result<f64, Undefined>> {
        self.0.map_columns(|observed, replicates| {
            Moments::varying(replicates).map(|moments| (observed - moments.mean) / moments.sd())
        })
    }

    /// The normal scores of the [PITs](Predictive::pit), which are standard normal under the model
    /// whatever its family. Dunn and Smyth (1996), "Randomized quantile residuals".
    pub fn quantile_residuals(&self, seed: u64) -> Vec<f64> {
        let score = |pit: f64| xsf::ndtri(pit.clamp(f64::MIN_POSITIVE, 1.0_f64.next_down()));
        self.pit(seed).into_iter().map(score).collect()
    }

    /// The [simultaneous](Pointwise::simultaneous) band of the replicated data sets' distribution
    /// functions, at some points. The observations' [`Ecdf`](crate::Ecdf) should stay inside.
    ///
    /// # Errors
    ///
    /// If a point is not finite, or the mass is not in (0, 1].
    pub fn ecdf_band(&self, points: &[f64], mass: f64) -> Result<Band, Undefined> {
        input::each("points", points, "finite", f64::is_finite)?;
        let shares = |replicate: &[f64]| {
            let order = Order::new(replicate);
            points.iter().map(|&point| order.share_up_to(point)).collect()
        };
        self.curves(points.len(), shares)?.simultaneous(mass)
    }

    /// A curve of this length from each replicated data set.
    fn curves(
        &self,
        length: usize,
        curve: impl Fn(&[f64]) -> Vec<f64> + Sync,
    ) -> Result<Pointwise, Undefined> {
        let curves = self.0.map_rows(curve);
        Pointwise::of(&Array2::from_shape_fn((curves.len(), length), |(row, at)| curves[row][at]))
    }

    /// Checks that every observation and replicate is of some kind.
    fn require(&self, kind: &'static str, passes: fn(f64) -> bool) -> Result<(), Undefined> {
        input::each("observations", &self.0.observed, kind, passes)?;
        input::each_cell("replicates", self.replicates(), kind, passes)
    }
}

fn is_binary(value: f64) -> bool {
    value == 0.0 || value == 1.0
}
