//! A test of uniformity, and the band that goes with it.

mod masses;
mod paths;

use std::fmt;

use ndarray::{AsArray, Dimension};

use crate::{Band, Undefined, input};
use paths::Paths;

/// The steps in which the distribution function is followed from 0 to 1.
const STEPS: usize = 100;

/// An empirical distribution function, tested against the uniform.
///
/// At each point, the count of independent uniform values up to it is binomial. The statistic is
/// the least of their tail probabilities, so it is as alert near 0 and 1 as in the middle. Its
/// p-value is computed exactly, not simulated, and the [band](Uniformity::band) is left just when
/// the test rejects.
///
/// PITs of the data that a model was fitted to are not quite independent, which makes the test
/// cautious. Thin a chain before ranking against it.
///
/// Säilynoja, Bürkner and Vehtari (2022), "Graphical test for discrete uniformity and its
/// applications in goodness-of-fit evaluation and multiple sample comparison".
///
/// ```
/// use flujo_diagnostics::Uniformity;
///
/// let even: Vec<f64> = (0..200).map(|i| (i as f64 + 0.5) / 200.0).collect();
/// assert!(Uniformity::of(&even)?.p_value > 0.9);
/// let skewed: Vec<f64> = even.iter().map(|u| u * u).collect();
/// assert!(Uniformity::of(&skewed)?.p_value < 1e-6);
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Uniformity {
    /// Up to 101 points from 0 to 1, which are also the uniform distribution function there.
    pub points: Vec<f64>,
    /// The share of the values up to each point.
    pub ecdf: Vec<f64>,
    /// The probability that uniform values stray at least as far. It has eight digits or more down
    /// to 1e-15, and may be 0 below 1e-25.
    pub p_value: f64,
    /// The number of values.
    pub count: usize,
}

impl Uniformity {
    /// Tests values that should be uniform on [0, 1], such as PITs.
    ///
    /// # Errors
    ///
    /// If there are none, or one is not in [0, 1].
    pub fn of<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<Self, Undefined> {
        let values = input::finite("values", values.into())?;
        input::probabilities("values", &values)?;
        let points: Vec<f64> = (0..=STEPS).map(|step| step as f64 / STEPS as f64).collect();
        let step = |&value: &f64| points[1..].partition_point(|&point| point < value);
        Ok(Self::new(&points, values.iter().map(step)))
    }

    /// Tests whole numbers that should be uniform from 0 to `max_rank`, both included, such as the
    /// ranks of true values among `max_rank` draws.
    ///
    /// # Errors
    ///
    /// If there are none, one is above `max_rank`, or that is 0.
    pub fn of_ranks(ranks: &[usize], max_rank: usize) -> Result<Self, Undefined> {
        input::at_least("ranks", ranks.len(), 1)?;
        input::setting("the greatest rank", max_rank as f64, "at least 1", max_rank > 0)?;
        if let Some(index) = ranks.iter().position(|&rank| rank > max_rank) {
            let (value, expected) = (ranks[index] as f64, "at most the greatest rank");
            return Err(Undefined::Invalid { what: "ranks", index, value, expected });
        }
        let levels = max_rank as u128 + 1;
        let steps = levels.min(STEPS as u128);
        let cuts: Vec<u128> = (0..=steps).map(|step| step * levels / steps).collect();
        let points: Vec<f64> = cuts.iter().map(|&cut| cut as f64 / levels as f64).collect();
        let step = |&rank: &usize| cuts[1..].partition_point(|&cut| cut <= rank as u128);
        Ok(Self::new(&points, ranks.iter().map(step)))
    }

    /// From the step between two points that each value falls in.
    fn new(points: &[f64], steps: impl Iterator<Item = usize>) -> Self {
        let mut path = vec![0; points.len()];
        steps.for_each(|step| path[step + 1] += 1);
        (1..path.len()).for_each(|point| path[point] += path[point - 1]);
        let count = path[path.len() - 1];
        let paths = Paths::new(points, count);
        let least = paths.least_tail(&path);
        // Rounding must not part tails that are equal by symmetry.
        let p_value = paths.chance_of_tail(least * (1.0 + 1e-10)).clamp(least, 1.0);
        let ecdf = path.iter().map(|&reached| reached as f64 / count as f64).collect();
        Self { points: points.to_vec(), ecdf, p_value, count }
    }

    /// The band that holds the whole distribution function of uniform values with at least this
    /// probability, at each of the [points](Uniformity::points). Its edges are inside it.
    ///
    /// # Errors
    ///
    /// If the mass is not in (0, 1).
    pub fn band(&self, mass: f64) -> Result<Band, Undefined> {
        let valid = mass > 0.0 && mass < 1.0;
        input::setting("the mass of a band", mass, "between 0 and 1, such as 0.95", valid)?;
        let (paths, risk) = (Paths::new(&self.points, self.count), 1.0 - mass);
        // Bonferroni's tail is safe. Close in on the greatest that is.
        let (mut safe, mut risky) = (risk / (2 * self.points.len()) as f64, 0.5);
        for _ in 0..16 {
            let tail = (safe * risky).sqrt();
            *(if paths.chance_of_tail(tail) <= risk { &mut safe } else { &mut risky }) = tail;
        }
        let share = |count: usize| count as f64 / self.count as f64;
        Ok(paths.limits(safe).map(|counts| (share(counts.start), share(counts.end - 1))).collect())
    }
}

impl fmt::Display for Uniformity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "uniformity of {} values: ", self.count)?;
        match self.p_value {
            p if p < 1e-15 => write!(out, "p < 1e-15"),
            p if p < 1e-3 => write!(out, "p = {p:.1e}"),
            p => write!(out, "p = {p:.3}"),
        }
    }
}
