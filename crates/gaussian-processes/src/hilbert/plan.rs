//! Choosing a basis from the prior, and judging it by the posterior.

use flujo_autodiff::{Expr, Real};
use flujo_model::{Builder, ModelError, Review, Verdict};
use ndarray::{ArrayView1, Axis as Along};

use super::basis::{Axis, Basis};
use super::evidence::Quadratic;
use super::spectrum::Spectrum;
use crate::neighbours::{self, Neighbours};
use crate::points::Points;
use crate::review::{DECISIVE, STRETCHES, exceeds, some_draws};

/// The boundary mirrors the kernel, so the variance at a distance d from it errs by the correlation
/// at 2d. A boundary is placed for the first of these errors, and rejected at the second.
const MIRRORED: (f64, f64) = (0.01, 0.04);
/// The most that doubling an axis may change the log evidence, as a root mean square over draws.
const MOST_GAIN: f64 = 0.25;
/// The most that it may add to the prior variance, as a share.
const MOST_VARIANCE: f64 = 0.02;
/// The farthest automatic boundary, in units of the reach.
const FARTHEST: f64 = 20.0;
/// The largest first size of an axis, in one, two and three dimensions.
const LARGEST_FIRST: [usize; 3] = [100, 24, 10];
/// An automatic basis grows no further than this.
const MOST_AUTOMATIC: usize = 2048;
/// The most numbers in a basis at all its rows.
pub(super) const MOST_VALUES: usize = 400_000_000;

/// A basis, what about it is open to choice, and the training data.
pub(super) struct Plan {
    pub name: String,
    pub basis: Basis,
    pub is_size_fixed: bool,
    pub is_boundary_fixed: bool,
    /// For each axis: the distance from the centre up to which the approximation must hold.
    pub reach: Vec<f64>,
    pub points: Points,
    /// The rows of each group.
    pub groups: Vec<Vec<usize>>,
}

/// The lags at which correlations are looked at, each 2^¼ times the last.
fn lags(axis: &Axis) -> Vec<f64> {
    let longest = axis.period.map_or(1024.0 * axis.half_range, |period| period / 2.0);
    (0..96).map(|step| longest * 2f64.powf(f64::from(step - 95) / 4.0)).collect()
}

/// The first lag at which the correlation is below a level.
fn lag_below(axis: &Axis, correlations: ArrayView1<'_, f64>, level: f64) -> f64 {
    lags(axis)[correlations.iter().position(|&one| one < level).unwrap_or(correlations.len() - 1)]
}

/// Each term's correlation at the [`lags`] of an axis, and last that of their sum.
pub(super) fn correlations<'g>(
    m: &Builder<'g>,
    spectrum: &Spectrum<'g>,
    basis: &Basis,
    at: usize,
) -> Vec<Expr<'g>> {
    let covariances = spectrum.covariances(at, m.graph().constant(lags(&basis.axes[at])));
    let variances = spectrum.covariances(at, 0.0.into());
    let total = covariances.iter().copied().sum::<Expr>()
        / variances.iter().copied().sum::<Expr>().max(1e-300);
    covariances
        .into_iter()
        .zip(variances)
        .map(|(k, variance)| k / variance.max(1e-300))
        .chain([total])
        .collect()
}

impl Plan {
    /// Sets what is open: the boundary for the prior's typical length-scale, and the size for its
    /// shortest.
    pub(super) fn choose<'g>(&mut self, m: &Builder<'g>, spectrum: &Spectrum<'g>) {
        for at in
            (0..self.basis.axes.len()).filter(|_| !self.is_size_fixed || !self.is_boundary_fixed)
        {
            let (axis, correlations) =
                (self.basis.axes[at], correlations(m, spectrum, &self.basis, at));
            let quantile = |correlation: Expr<'g>, level: f64, share: f64| {
                let draws = m.prior_draws(correlation, 300)?;
                let mut lags: Vec<_> =
                    draws.outer_iter().map(|draw| lag_below(&axis, draw, level)).collect();
                lags.sort_by(f64::total_cmp);
                Some(lags[(share * lags.len() as f64) as usize])
            };
            if !self.is_boundary_fixed && axis.period.is_none() {
                let lag = quantile(correlations[correlations.len() - 1], MIRRORED.0, 0.6);
                self.basis.axes[at].boundary =
                    self.boundary_for(at, lag.unwrap_or(axis.half_range));
            }
            if !self.is_size_fixed {
                let terms = correlations.iter().zip(spectrum.bandwidths());
                let highest =
                    terms.map(|(&term, width)| width / quantile(term, 0.6, 0.01).unwrap_or(0.0));
                let size = (highest.fold(0.0, f64::max) / self.basis.axes[at].fundamental()).ceil();
                let largest = LARGEST_FIRST[self.basis.axes.len() - 1]
                    / if axis.period.is_some() { 2 } else { 1 };
                self.basis.axes[at].size = (size as usize).clamp(4, largest);
            }
        }
    }

    /// The boundary that lies half this lag beyond the reach.
    fn boundary_for(&self, at: usize, lag: f64) -> f64 {
        (self.reach[at] + 0.5 * lag).min(FARTHEST * self.reach[at]) / self.basis.axes[at].half_range
    }

    /// The watched expressions are f, and then for each axis its correlation and, at each of the
    /// [`STRETCHES`], the prior deviations of the basis that is doubled in it.
    pub(super) fn judge(&self, review: &Review<'_>) -> Result<Verdict, ModelError> {
        let basis = self.basis.with_settings(&review.resolution());
        let (mut finer, mut faults) = (basis.clone(), Vec::new());
        let watched = |at: usize| 1 + at * (1 + STRETCHES.len());
        let shortfalls = self.shortfalls(review, &basis, watched)?;
        for (at, (axis, shortfall)) in basis.axes.iter().zip(shortfalls).enumerate() {
            let place = if basis.axes.len() > 1 {
                format!(" in column {}", axis.column)
            } else {
                String::new()
            };
            let mut growth = 1.0;
            if let Some(shortfall) = shortfall {
                faults
                    .push(format!("is too small{place}: doubling it {shortfall}, so raise `size`"));
                growth = 2.0;
            }
            let correlations = review.values(watched(at), &some_draws(review, 400))?;
            let Some(mean) = correlations.mean_axis(Along(0)).filter(|_| axis.period.is_none())
            else {
                finer.axes[at].size = (axis.size as f64 * growth) as usize;
                continue;
            };
            // The grid of lags gives one that is too long by up to a step.
            let needed = lag_below(axis, mean.view(), MIRRORED.1) / 2f64.powf(0.25);
            if needed > 2.0 * (axis.half_width() - self.reach[at]) {
                let boundary = self.boundary_for(at, lag_below(axis, mean.view(), MIRRORED.0));
                faults.push(format!(
                    "ends too near the data{place} for length-scales this long, so raise `boundary` \
                     and `size` in step, or use an exact process"
                ));
                if !self.is_boundary_fixed && boundary > axis.boundary {
                    finer.axes[at].boundary = boundary;
                    growth *= boundary / axis.boundary;
                }
            }
            finer.axes[at].size = (axis.size as f64 * growth).ceil() as usize;
        }
        if faults.is_empty()
            && let Some(inputs) = self.misses_a_signal(review, &basis)?
        {
            faults.push(neighbours::FAULT.to_owned());
            // With about a function for each input, more cannot help.
            let open = finer.axes.iter_mut().filter(|axis| axis.period.is_none());
            open.filter(|_| 2 * basis.functions() <= inputs).for_each(|axis| axis.size *= 2);
        }
        let (name, description) = (&self.name, basis.describe());
        if faults.is_empty() {
            return Ok(Verdict::Adequate {
                note: format!("`{name}` has a basis of {description}"),
            });
        }
        if self.is_size_fixed {
            finer.axes.iter_mut().zip(&basis.axes).for_each(|(new, old)| new.size = old.size);
        }
        let fits = self.is_size_fixed
            || finer.functions() <= MOST_AUTOMATIC.min(MOST_VALUES / self.points.rows());
        Ok(Verdict::Inadequate {
            warning: format!("The basis of `{name}` ({description}) {}.", faults.join("; and it ")),
            finer: Some(finer.settings()).filter(|settings| fits && *settings != basis.settings()),
        })
    }

    /// The number of distinct inputs, if the likelihood pulls f the same way at neighbouring ones.
    fn misses_a_signal(
        &self,
        review: &Review<'_>,
        basis: &Basis,
    ) -> Result<Option<usize>, ModelError> {
        let open = basis.axes.iter().filter(|axis| axis.period.is_none());
        let columns: Vec<_> = open.map(|axis| axis.column).collect();
        let neighbours = Neighbours::new(&self.points, &columns, &self.groups);
        let draws = some_draws(review, 16);
        let (f, mut likelihood) = (review.values(0, &draws)?, review.likelihood_in(0)?);
        let scores =
            draws.iter().zip(f.outer_iter()).map(|(&draw, f)| likelihood.at(draw, &f.to_vec()));
        let scores: Vec<_> = scores.collect::<Result<_, _>>()?;
        Ok(neighbours
            .agree(scores.iter().map(|score| &score.1[..]))
            .then(|| neighbours.most_inputs()))
    }

    /// For each axis: what doubling it does, if that matters.
    fn shortfalls(
        &self,
        review: &Review<'_>,
        basis: &Basis,
        watched: impl Fn(usize) -> usize,
    ) -> Result<Vec<Option<String>>, ModelError> {
        let (draws, kept) = (some_draws(review, 16), basis.functions());
        let (f, mut likelihood) = (review.values(0, &draws)?, review.likelihood_in(0)?);
        let largest = f.fold(1e-100, |most: f64, value| most.max(value.abs()));
        let spread = f.std_axis(Along(0), 0.0).mean().unwrap_or(0.0).max(1e-8 * largest);
        let around = |(&draw, f): (&usize, ArrayView1<'_, f64>)| {
            Quadratic::around(&mut likelihood, draw, &f.to_vec(), spread)
        };
        let quadratics: Vec<_> =
            draws.iter().zip(f.outer_iter()).map(around).collect::<Result<_, _>>()?;
        let shortfall = |at: usize| {
            let stretched =
                (1..=STRETCHES.len()).map(|index| review.values(watched(at) + index, &draws));
            let (stretched, doubled) =
                (stretched.collect::<Result<Vec<_>, _>>()?, basis.doubled(at));
            let (mut squares, mut variance, mut shorter) = (0.0, 0.0, 0.0);
            for (index, quadratic) in quadratics.iter().enumerate() {
                let deviations: Vec<_> =
                    stretched.iter().map(|all| all.row(index).to_vec()).collect();
                let mut totals = [[0.0; 2]; STRETCHES.len()];
                for rows in &self.groups {
                    let own =
                        quadratic.evidences((&doubled, kept), &self.points, rows, &deviations);
                    totals
                        .as_flattened_mut()
                        .iter_mut()
                        .zip(own.as_flattened())
                        .for_each(|(sum, one)| *sum += one);
                }
                squares += (totals[0][1] - totals[0][0]).powi(2);
                let gains = totals.map(|[coarse, fine]| fine - coarse.max(totals[0][0]));
                shorter += gains.into_iter().fold(0.0, f64::max);
                let mass = |deviations: &[f64]| deviations.iter().map(|one| one * one).sum::<f64>();
                variance +=
                    mass(&deviations[0][kept..]) / mass(&deviations[0]).max(f64::MIN_POSITIVE);
            }
            let count = draws.len() as f64;
            let (gain, variance) = ((squares / count).sqrt(), variance / count);
            let shorter = shorter / count;
            Ok(if exceeds(gain, MOST_GAIN) {
                Some(format!("changes the log evidence by {gain:.1}"))
            } else if shorter > DECISIVE {
                Some(format!("gains {shorter:.0} in log evidence at a shorter length-scale"))
            } else {
                exceeds(variance, MOST_VARIANCE)
                    .then(|| format!("adds {:.0}% to the prior variance", 100.0 * variance))
            })
        };
        (0..basis.axes.len()).map(shortfall).collect()
    }
}
