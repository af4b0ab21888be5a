//! The evidence, by bridge sampling.

use std::f64::consts::{LN_2, TAU};

use flujo_core::{BlockKind, Coordinates, Estimate, FnTarget, Purpose, Seed, Target};
use flujo_diagnostics::{Undefined, Weights};
use flujo_math::{Block, Real};
use ndarray::{Array2, ArrayView2, ArrayView3, AsArray, Axis, Ix3};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::blocks::pieces;
use crate::error::{Result, at_least, finite, same_shape};
use crate::frame::{Frame, Moments};
use crate::means::{efficiency, log_mean_exp, worth};
use crate::{ComparisonError, Evidence};

/// The points that are evaluated together, and that share a stream if they are proposals.
const BATCH: usize = 256;
/// Coordinates are chosen from this many draws.
const SURVEYED: usize = 256;
/// The most proposals.
const MOST_PROPOSALS: usize = 100_000_000;
/// With a greater error, the two samples overlap too little for the error to be believed.
const GREATEST_ERROR: f64 = 0.2;

/// Estimates the evidence from posterior draws, by the optimal bridge of Meng and Wong (1996)
/// between the posterior and a normal distribution.
///
/// The first half of each chain gives a mean and covariance. The posterior is standardised by them
/// and averaged with its mirror image, which removes its skew (Warp-III of Meng and Schilling,
/// 2002). The second halves then form the bridge. The error is Frühwirth-Schnatter's (2004), with
/// the autocorrelation of the chains' slowest coordinate, plus the share of the mass that
/// so few effective draws could have missed. A mode that no chain found is missing from it.
///
/// A target that [offers better coordinates](flujo_core::Evaluator::better_coordinates) is integrated
/// in those, since no normal distribution overlaps a funnel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bridge {
    seed: u64,
    proposals: Option<usize>,
}

impl Bridge {
    /// The seed of the proposals. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number of draws from the normal distribution, up to 10⁸. The default is as many as the
    /// posterior has. Each takes two evaluations of the density.
    #[must_use]
    pub fn proposals(self, proposals: usize) -> Self {
        Self { proposals: Some(proposals), ..self }
    }

    /// The evidence of `target`, from draws of its positions as chain × draw × coordinate.
    ///
    /// # Errors
    ///
    /// If the target is not normalised or has discrete coordinates; if the positions have another
    /// dimension, or a chain has fewer than 20; or if a coordinate is constant or a draw has no
    /// finite density.
    pub fn evidence<'a>(
        &self,
        target: &dyn Target,
        positions: impl AsArray<'a, f64, Ix3>,
    ) -> Result<Evidence> {
        if !target.is_normalised() {
            return Err(ComparisonError::NotNormalised);
        }
        self.integrate(target, positions.into())
    }

    /// [`Bridge::evidence`] for a closure over unconstrained positions. It must return the log of a
    /// proper prior times the likelihood, with all constants and the Jacobian of any transform.
    ///
    /// # Errors
    ///
    /// As [`Bridge::evidence`].
    pub fn evidence_of<'a>(
        &self,
        log_density: impl Fn(&[f64]) -> f64 + Sync,
        positions: impl AsArray<'a, f64, Ix3>,
    ) -> Result<Evidence> {
        let positions: ArrayView3<'_, f64> = positions.into();
        self.integrate(&FnTarget::without_gradient(positions.dim().2, log_density), positions)
    }

    fn integrate(&self, target: &dyn Target, positions: ArrayView3<'_, f64>) -> Result<Evidence> {
        let (chains, length, size) = positions.dim();
        check(target, positions)?;
        let proposals = self.proposals.unwrap_or(chains * length);
        at_least("proposals", proposals, 20)?;
        if proposals > MOST_PROPOSALS {
            return Err(ComparisonError::invalid(
                "the number of proposals",
                proposals as f64,
                "at most 1e8",
            ));
        }
        if size == 0 {
            let value = target.evaluator().log_density_only(&[], &mut []);
            let value = finite("the log density", value)?;
            return Ok(Evidence::new(Estimate { value, error: Some(0.0) }));
        }
        let pooled = |half: ArrayView3<'_, f64>| {
            let shape = (chains * half.dim().1, size);
            Array2::from_shape_vec(shape, half.iter().copied().collect()).expect("it was counted")
        };
        let (first, second) = positions.split_at(Axis(1), length / 2);
        let (coordinates, [first, kept]) =
            in_better_coordinates(target, [first, second].map(pooled));
        let frame = fit_frame(target, first.view())?;

        let of_draws = in_batches(kept.nrows(), |draws| {
            let standard = frame.standardise(kept.slice_axis(Axis(0), draws.into()));
            warped(target, &coordinates, &frame, standard)
        });
        if let Some(at) = of_draws.iter().position(|point| !point.density.is_finite()) {
            let each = kept.nrows() / chains;
            let what = format!(
                "the log density of draw {} of chain {}",
                length / 2 + at % each,
                at / each
            );
            return Err(ComparisonError::invalid(
                what,
                of_draws[at].density,
                "finite; use this target's own draws",
            ));
        }
        let of_proposals = in_batches(proposals, |draws| {
            let mut stream = Seed(self.seed).stream(Purpose::Evidence, draws.start as u64);
            let normal = || stream.sample(StandardNormal);
            let standard = Array2::from_shape_simple_fn((draws.len(), size), normal);
            warped(target, &coordinates, &frame, standard)
        });
        let ratios =
            |points: &[Point]| points.iter().map(|point| point.log_ratio).collect::<Vec<_>>();
        let slowest = (0..size).into_par_iter().map(|at| worth(&kept.column(at).to_vec(), chains));
        let slowest = slowest.reduce(|| f64::INFINITY, f64::min);
        let mut log = solve(&ratios(&of_draws), (chains, slowest), &ratios(&of_proposals))?;
        // Mass that neither sample reaches shows in no variance, and slow chains keep out of the
        // same regions. Beyond n effective draws, one coordinate's tail holds a share of 1 / n. More
        // coordinates hide more, but by the rule of three no one region holds over 3 / n.
        let unseen = size.min(3) as f64 * (slowest.recip() - 1.0).max(0.0) / of_draws.len() as f64;
        log.error = log.error.map(|error| error.hypot(unseen));

        let mut evidence = Evidence::new(log);
        if log.error.is_none_or(|error| error > GREATEST_ERROR) {
            evidence.warnings.push(
                "the posterior is too far from normal for this many draws, so the error may be far \
                 greater than it seems; take more draws, or use sequential Monte Carlo"
                    .to_owned(),
            );
        }
        Ok(evidence)
    }
}

fn check(target: &dyn Target, positions: ArrayView3<'_, f64>) -> Result<()> {
    let layout = target.layout();
    if let Some(block) =
        layout.blocks().iter().find(|block| matches!(block.kind, BlockKind::Integer { .. }))
    {
        return Err(ComparisonError::Discrete(layout.variables()[block.variable].name.clone()));
    }
    let (chains, length, size) = positions.dim();
    same_shape("the number of coordinates", &[layout.dimension()], &[size])?;
    at_least("chains", chains, 1)?;
    at_least("draws in a chain", length, 20)?;
    match positions.indexed_iter().find(|(_, value)| !value.is_finite()) {
        Some(((chain, draw, coordinate), &value)) => Err(ComparisonError::Undefined {
            what: format!("`{}`", layout.coordinate_name(coordinate)),
            reason: Undefined::NotFinite { chain, draw, value },
        }),
        None => Ok(()),
    }
}

/// The coordinates that the target prefers in the light of the first half, and both halves in them.
fn in_better_coordinates(
    target: &dyn Target,
    halves: [Array2<f64>; 2],
) -> (Coordinates, [Array2<f64>; 2]) {
    let mut evaluator = target.evaluator();
    let count = if target.has_gradient() { SURVEYED } else { 0 };
    let spread = halves[0].outer_iter().step_by(halves[0].nrows().div_ceil(SURVEYED)).take(count);
    let survey = spread.map(|position| {
        let (position, mut gradient) = (position.to_vec(), vec![0.0; position.len()]);
        evaluator.log_density(&position, &mut gradient);
        (position, gradient)
    });
    let survey: Vec<_> = survey.collect();
    let draws: Vec<_> =
        survey.iter().map(|(position, slope)| (&position[..], &slope[..])).collect();
    let moved = evaluator.better_coordinates(&draws).map(|coordinates| {
        let mut moved = halves.clone();
        for half in &mut moved {
            let positions = half.as_slice_mut().expect("they were pooled in row-major order");
            target.evaluator().change_coordinates(&coordinates, positions);
        }
        (coordinates, moved)
    });
    let moved = moved.filter(|(_, moved)| moved.iter().flatten().all(|x| x.is_finite()));
    moved.unwrap_or((Coordinates::default(), halves))
}

/// The frame with a full covariance if that gains more than its noise costs, by Akaike's rule, and
/// else with variances alone.
fn fit_frame(target: &dyn Target, positions: ArrayView2<'_, f64>) -> Result<Frame> {
    let (draws, size) = positions.dim();
    let Some(diagonal) = Frame::fit(positions, None, Moments::Variances) else {
        let is_constant = |&at: &usize| {
            Frame::fit(positions.column(at).insert_axis(Axis(1)), None, Moments::Variances)
                .is_none()
        };
        let name = target.layout().coordinate_name((0..size).find(is_constant).unwrap_or(0));
        return Err(ComparisonError::Undefined {
            what: format!("`{name}`"),
            reason: Undefined::Constant,
        });
    };
    let full =
        (draws > 2 * size).then(|| Frame::fit(positions, None, Moments::Covariance)).flatten();
    let cost = (size * (size - 1)) as f64 / (2 * draws.saturating_sub(size).max(1)) as f64;
    Ok(full.filter(|full| diagonal.log_volume() - full.log_volume() > cost).unwrap_or(diagonal))
}

/// What is known at a standard point z.
struct Point {
    /// The target's log density at the position of z.
    density: f64,
    /// The warped target's log density, less the standard normal one.
    log_ratio: f64,
}

fn in_batches(
    count: usize,
    task: impl Fn(std::ops::Range<usize>) -> Vec<Point> + Sync,
) -> Vec<Point> {
    let batches: Vec<_> = pieces(0..count, BATCH).collect();
    batches.into_par_iter().flat_map_iter(&task).collect()
}

fn warped(
    target: &dyn Target,
    coordinates: &Coordinates,
    frame: &Frame,
    standard: Array2<f64>,
) -> Vec<Point> {
    let size = standard.ncols();
    let (mut evaluator, mut scratch) = (target.evaluator(), vec![0.0; size]);
    if !coordinates.settings.is_empty() {
        evaluator.change_coordinates(coordinates, &mut []);
    }
    let mut densities = |standard: ArrayView2<'_, f64>| -> Vec<f64> {
        let positions = frame.place(standard);
        let positions =
            positions.as_slice().expect("a frame places in row-major order").chunks(size);
        positions.map(|position| evaluator.log_density_only(position, &mut scratch)).collect()
    };
    let (here, mirrored) = (densities(standard.view()), densities((-&standard).view()));
    // Where the target is undefined it has no mass, as for a sampler.
    let defined = |density: f64| if density.is_finite() { density } else { f64::NEG_INFINITY };
    let constant = frame.log_volume() - LN_2 + 0.5 * size as f64 * TAU.ln();
    let point = |(at, z): (usize, ndarray::ArrayView1<'_, f64>)| Point {
        density: here[at],
        log_ratio: defined(here[at]).ln_add_exp(defined(mirrored[at])) + constant + 0.5 * z.dot(&z),
    };
    standard.outer_iter().enumerate().map(point).collect()
}

/// The log evidence from the log ratios at the draws and at the proposals.
///
/// With `t = ratio − log evidence + odds`, where the odds are of the effective numbers of draws
/// and proposals, it solves `mean σ(t) over proposals = e^odds · mean σ(−t) over draws`. The left
/// falls and the right rises, so bisection cannot fail, where the usual iteration can oscillate.
///
/// A draw is worth no more than it is for the `slowest` coordinate. The ratios alone can seem to mix
/// well while the chains are seldom or never in some region, such as the neck of a funnel.
fn solve(
    of_draws: &[f64],
    (chains, slowest): (usize, f64),
    of_proposals: &[f64],
) -> Result<Estimate> {
    if of_proposals.iter().all(|&ratio| ratio == f64::NEG_INFINITY) {
        return Err(ComparisonError::NoOverlap);
    }
    // ln σ(sign · (ratio − centre)).
    let terms = |ratios: &[f64], sign: f64, centre: f64| {
        let mut terms = vec![0.0; ratios.len()];
        Block::map([ratios], &mut terms, |[ratio]| -((ratio - centre) * -sign).softplus());
        terms
    };
    let all = of_draws.iter().chain(of_proposals).copied().filter(|ratio| ratio.is_finite());
    let (least, most) = all.fold((f64::MAX, f64::MIN), |(a, b), x| (a.min(x), b.max(x)));
    let root = |odds: f64| {
        // Beyond these bounds every term on one side is negligible.
        let (mut low, mut high) = (least - 50.0, most + 50.0);
        for _ in 0..1100 {
            let middle = low.midpoint(high);
            if high - low <= 1e-10 || middle == low || middle == high {
                break;
            }
            let left = log_mean_exp(&terms(of_proposals, 1.0, middle - odds));
            let right = odds + log_mean_exp(&terms(of_draws, -1.0, middle - odds));
            *(if left > right { &mut low } else { &mut high }) = middle;
        }
        low.midpoint(high)
    };
    let odds = (of_draws.len() as f64 / of_proposals.len() as f64).ln();
    let worth = |value: f64, odds: f64| {
        efficiency(&terms(of_draws, -1.0, value - odds), chains).min(slowest)
    };
    let odds = odds + worth(root(odds), odds).ln();
    let value = root(odds);
    let variance = |terms: Vec<f64>| -> Result<f64> {
        Ok(Weights::plain(&terms)?.log_mean_ratio().error.unwrap_or(0.0).powi(2))
    };
    let variance = variance(terms(of_proposals, 1.0, value - odds))?
        + variance(terms(of_draws, -1.0, value - odds))? / worth(value, odds);
    Ok(Estimate { value, error: Some(variance.sqrt()) })
}
