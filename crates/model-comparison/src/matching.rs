//! Moment matching: moving the draws towards the posterior without a row.
//!
//! Paananen, Piironen, Bürkner and Vehtari (2021), "Implicitly adaptive importance sampling". This
//! departs from it in two ways. Moves are learned on each half of the draws and made on the other,
//! since draws that have been fitted to their own weights give too high a score. And weights are
//! tempered, so that no move rests on a handful of draws.

use flujo_core::Estimate;
use flujo_diagnostics::Weights;
use flujo_diagnostics::support::log_sum_exp;
use flujo_math::Real;
use ndarray::{Array2, ArrayView2, Axis};

use crate::error::{Result, same_shape};
use crate::frame::{Frame, Moments};
use crate::means::{efficiency, exponentials};
use crate::{Method, Score, SourceError};

/// With fewer draws, the moments of half of them are mostly noise.
const FEWEST_DRAWS: usize = 100;
/// The most times that the draws are moved.
const MOST_MOVES: usize = 30;
/// Moving goes on while it gains, at least until this k, at which the ratios have a variance.
const GOOD_K: f64 = 0.5;
/// The greatest [`Stage::reach`].
const LONGEST_REACH: f64 = 8.0;
/// A score with a greater Monte Carlo error is left to a refit.
const GREATEST_ERROR: f64 = 0.1;

/// A posterior whose density can be evaluated away from its draws.
///
/// Both methods can decline, and an exact refit then takes over. They must if a row's likelihood
/// depends on something that a position does not settle, such as a discrete variable that is drawn
/// afresh for each position.
pub trait Movable: Sync {
    /// The draws on an unconstrained scale, as draw × coordinate, with the chains end to end.
    ///
    /// # Errors
    ///
    /// If they cannot be computed.
    fn positions(&self) -> std::result::Result<Option<Array2<f64>>, SourceError>;

    /// At each position, the log posterior density, Jacobian included, and the log likelihood of
    /// `row` given the others. Their difference must be the log density without the row, up to a
    /// constant. Values need not be finite. `positions` is in row-major order.
    ///
    /// # Errors
    ///
    /// If they cannot be computed.
    fn evaluate(
        &self,
        positions: ArrayView2<'_, f64>,
        row: usize,
    ) -> std::result::Result<Option<Vec<(f64, f64)>>, SourceError>;
}

/// The two densities at some positions.
struct Densities {
    posterior: Vec<f64>,
    likelihood: Vec<f64>,
}

impl Densities {
    /// There are none if the model declines, or if the row rules out a position, since the density
    /// without the row then cannot be told there.
    fn at(model: &dyn Movable, positions: ArrayView2<'_, f64>, row: usize) -> Result<Option<Self>> {
        let Some(pairs) = model.evaluate(positions, row)? else { return Ok(None) };
        same_shape("the number of densities", &[positions.nrows()], &[pairs.len()])?;
        if pairs.iter().any(|pair| pair.1 == f64::NEG_INFINITY) {
            return Ok(None);
        }
        let defined = |pair: (f64, f64)| match pair.0.is_finite() && pair.1.is_finite() {
            true => pair,
            false => (f64::NEG_INFINITY, 0.0),
        };
        let (posterior, likelihood) = pairs.into_iter().map(defined).unzip();
        Ok(Some(Self { posterior, likelihood }))
    }

    /// The log ratios towards the posterior without the row, from a proposal's log density.
    fn log_ratios(&self, proposal: &[f64]) -> Vec<f64> {
        (0..proposal.len())
            .map(|at| self.posterior[at] - self.likelihood[at] - proposal[at])
            .collect()
    }
}

/// A row's score by moment matching, if that gives one that can be trusted.
pub(crate) fn match_moments(
    model: &dyn Movable,
    positions: ArrayView2<'_, f64>,
    row: usize,
) -> Result<Option<Score>> {
    if positions.nrows() < FEWEST_DRAWS {
        return Ok(None);
    }
    let (first, second) = positions.split_at(Axis(0), positions.nrows() / 2);
    let (Some(first), Some(second)) =
        (Half::new(model, row, first)?, Half::new(model, row, second)?)
    else {
        return Ok(None);
    };
    let likelihood = [&first.original.likelihood[..], &second.original.likelihood].concat();
    let efficiency = efficiency(&likelihood, 1);

    // The split step. The score is a ratio of two integrals: moved draws suit the lower one, and
    // the draws as they were suit the upper. So both are used, as one sample from the mixture
    // p(x) + p(T⁻¹x) / |T|.
    let (mut of_moved, mut of_mixture, mut likelihood) = (Vec::new(), Vec::new(), Vec::new());
    for (teacher, half) in [(&first, &second), (&second, &first)] {
        let Some(moves) = teacher.learn()? else { return Ok(None) };
        let log_volume: f64 = moves.iter().map(Move::log_volume).sum();
        let start = || half.positions.to_owned();
        let moved = moves.iter().fold(start(), |at, step| step.make(at.view()));
        let undone = moves.iter().rev().fold(start(), |at, step| step.undo(at.view()));
        let (Some(moved), Some(undone)) = (half.at(moved.view())?, half.at(undone.view())?) else {
            return Ok(None);
        };
        let log_ratios = moved.log_ratios(&half.original.posterior);
        of_moved.extend(log_ratios.into_iter().map(|ratio| ratio + log_volume));
        for (here, before) in [(&moved, &half.original), (&half.original, &undone)] {
            let pairs = here.posterior.iter().zip(&before.posterior);
            let mixture: Vec<f64> =
                pairs.map(|(here, before)| here.ln_add_exp(before - log_volume)).collect();
            of_mixture.extend(here.log_ratios(&mixture));
            likelihood.extend(&here.likelihood);
        }
    }
    let Ok(moved) = Weights::smoothed_with(&of_moved, efficiency) else { return Ok(None) };
    // Each draw is in the mixture twice, and counts once.
    let weights = Weights::smoothed_with(&of_mixture, 0.5 * efficiency)?;
    let value = weights.log_mean_exp(&likelihood)?.value;
    // The two uses of a draw pull the score opposite ways, so the error comes from their sum.
    let pull = |at: usize| {
        (weights.log_values()[at] + likelihood[at] - value).exp() - weights.values()[at]
    };
    let (early, late) = (first.positions.nrows(), second.positions.nrows());
    let squares = |start: usize, count: usize| -> f64 {
        (start..start + count).map(|at| (pull(at) + pull(at + count)).powi(2)).sum()
    };
    let error = ((squares(0, late) + squares(2 * late, early)) / efficiency).sqrt();
    // The mixture's ratios are at most twice those of the moved draws alone, so their k holds.
    let is_sound = moved.is_reliable() && error <= GREATEST_ERROR;
    let score =
        Score::new(Estimate { value, error: Some(error) }, Method::MomentMatched { k: moved.k() });
    Ok(is_sound.then(|| Score { ess: Some(weights.ess()), ..score }))
}

/// The affine map that takes one frame to another.
struct Move {
    from: Frame,
    to: Frame,
}

impl Move {
    fn make(&self, positions: ArrayView2<'_, f64>) -> Array2<f64> {
        self.to.place(self.from.standardise(positions).view())
    }

    fn undo(&self, positions: ArrayView2<'_, f64>) -> Array2<f64> {
        self.from.place(self.to.standardise(positions).view())
    }

    fn log_volume(&self) -> f64 {
        self.to.log_volume() - self.from.log_volume()
    }
}

/// Half of the draws.
struct Half<'a> {
    model: &'a dyn Movable,
    row: usize,
    positions: ArrayView2<'a, f64>,
    original: Densities,
}

/// Draws on their way to the posterior without the row.
struct Stage {
    positions: Array2<f64>,
    log_ratios: Vec<f64>,
    /// The power to which the ratios can be raised before their effective sample size
    /// falls to a quarter of the draws. It measures progress with far less noise than k does.
    reach: f64,
}

impl<'a> Half<'a> {
    fn new(
        model: &'a dyn Movable,
        row: usize,
        positions: ArrayView2<'a, f64>,
    ) -> Result<Option<Self>> {
        let is_sound = |original: &Densities| original.posterior.iter().all(|x| x.is_finite());
        let original = Densities::at(model, positions, row)?.filter(is_sound);
        Ok(original.map(|original| Self { model, row, positions, original }))
    }

    fn at(&self, positions: ArrayView2<'_, f64>) -> Result<Option<Densities>> {
        Densities::at(self.model, positions, self.row)
    }

    /// Moves that each take the draws' own moments to their weighted ones. The simplest kind that
    /// gains much is taken, and else the best that gains anything.
    fn learn(&self) -> Result<Option<Vec<Move>>> {
        let (draws, size) = self.positions.dim();
        let kinds = [Moments::Mean, Moments::Variances, Moments::Covariance];
        let kinds = &kinds[..if size > 1 && draws >= 10 * size { 3 } else { 2 }];
        let stage = |positions, densities: &Densities| {
            Stage::new(positions, densities.log_ratios(&self.original.posterior))
        };
        let (mut moves, mut now) = (Vec::new(), stage(self.positions.to_owned(), &self.original));
        // One move is tried even on draws that have arrived, unless it could gain nothing.
        let is_hopeful = now.reach < 0.98 * LONGEST_REACH;
        while moves.len() < MOST_MOVES && (moves.is_empty() && is_hopeful || !now.has_arrived()) {
            let weights = tempered(&now.log_ratios, now.reach.min(1.0));
            let mut best: Option<(Move, Stage)> = None;
            for &kind in kinds {
                let frame = |weights| Frame::fit(now.positions.view(), weights, kind);
                let Some((from, to)) = frame(None).zip(frame(Some(&weights))) else { continue };
                let step = Move { from, to };
                let positions = step.make(now.positions.view());
                let Some(densities) = self.at(positions.view())? else { return Ok(None) };
                let next = stage(positions, &densities);
                let gain = next.reach / now.reach;
                let is_best = best.as_ref().is_none_or(|best| next.reach > best.1.reach);
                // Far from the target, widening the draws loses at first and gains later.
                let is_last_resort = now.reach < 1.2 && kind == Moments::Covariance;
                if (gain > 1.02 && is_best) || (is_last_resort && best.is_none()) {
                    best = Some((step, next));
                }
                if gain > 1.25 {
                    break;
                }
            }
            let Some((step, next)) = best else { break };
            moves.push(step);
            now = next;
        }
        Ok(Some(moves).filter(|moves| !moves.is_empty() || now.has_arrived()))
    }
}

impl Stage {
    fn new(positions: Array2<f64>, log_ratios: Vec<f64>) -> Self {
        // Bisection, on the power's logarithm to base 2.
        let (mut low, mut high) = (-20.0, LONGEST_REACH.log2());
        for _ in 0..14 {
            let middle = f64::midpoint(low, high);
            let squares: f64 = tempered(&log_ratios, middle.exp2()).iter().map(|w| w * w).sum();
            *(if squares * log_ratios.len() as f64 <= 4.0 { &mut low } else { &mut high }) = middle;
        }
        Self { positions, log_ratios, reach: low.exp2() }
    }

    fn has_arrived(&self) -> bool {
        let is_light = |weights: Weights| weights.k().severity() <= GOOD_K;
        self.reach >= 2.5 && Weights::smoothed(&self.log_ratios).is_ok_and(is_light)
    }
}

/// Weights in proportion to a power of the ratios, which sum to 1.
fn tempered(log_ratios: &[f64], power: f64) -> Vec<f64> {
    let logs: Vec<f64> = log_ratios.iter().map(|ratio| power * ratio).collect();
    exponentials(&logs, log_sum_exp(&logs))
}
