//! Mass far beyond the draws, behind a valley that no chain crosses.
//!
//! Where a likelihood levels off at a small constant, the chains agree on its peak and never see
//! that a flat or vague prior puts most of the mass elsewhere. So the density is followed outward
//! along rays. If its integral is infinite along those from typical draws, so is the posterior's.

use std::f64::consts::{LN_2, TAU};

use flujo_core::{BlockKind, Evaluator, Origin, Purpose, Seed, Target};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::RngExt;

use super::{Case, Cause, Finding};
use crate::words::{by_count, names};

/// About this many draws give the scales, and rays start from this many of them.
const DRAWS: usize = 64;
const STARTS: usize = 3;
/// So many coordinates are followed alone, and so many random directions among the flat ones.
const MOST_COORDINATES: usize = 48;
const DIRECTIONS: usize = 8;
/// A tail is judged at a distance, in sds, between these.
const NEAREST: f64 = 16.0;
const FARTHEST: f64 = 1e100;
/// Under a proper prior, a ray is given up once the log density has fallen this far.
const DEPTH: f64 = 40.0;
/// Mass beyond the draws matters from this share of that among them.
const MATERIAL: f64 = 0.1;

/// An improper posterior. Or else, for a fit that `seems_sound`, mass that it has missed.
pub(super) fn finding(case: &Case<'_>, seems_sound: bool) -> Option<Finding> {
    let (model, layout) = (case.model, case.model.layout());
    let (mut flat, mut outermost) = (Vec::new(), Vec::new());
    for block in layout.blocks().iter().filter(|block| block.kind == BlockKind::Continuous) {
        let name = &layout.variables()[block.variable].name;
        let prior = case.priors.iter().find(|prior| prior.name == name)?;
        if !prior.is_proper {
            flat.extend(block.coordinates.clone());
        } else if prior.parents.is_empty() && !prior.is_standardised {
            outermost.push(block.coordinates.clone());
        }
    }
    // An approximation looks beyond its draws by itself.
    if !seems_sound || matches!(case.trace.run.origin, Origin::Independent { .. }) {
        outermost.clear();
    }
    if flat.is_empty() && outermost.is_empty() {
        return None;
    }
    let positions = model.positions(&case.trace.thin(case.draw_count() / DRAWS)).ok()?;
    let mut rays = Rays::new(model.evaluator(), positions.clone());
    let mut endless = rays.endless(&flat);
    // With a group's effects held still, its scale could not shrink to the level at zero.
    if endless.is_none()
        && let Some(coordinates) = model.non_centred().filter(|_| !flat.is_empty())
    {
        let (mut evaluator, mut positions) = (model.evaluator(), positions);
        evaluator.change_coordinates(&coordinates, positions.as_slice_mut()?);
        endless = Rays::new(evaluator, positions).endless(&flat);
    }
    if let Some(coordinates) = endless {
        let variables = Vec::from_iter(coordinates.iter().map(|&at| layout.coordinate_name(at)));
        let evidence = format!(
            "The density levels off as {} {} far beyond the draws, so the posterior is improper.",
            names(&variables),
            by_count(variables.len(), "moves", "move")
        );
        return Some(Finding::alarm(Cause::Improper, variables, evidence, flat_remedy(case)));
    }
    outermost.sort_by_key(ExactSizeIterator::len);
    let mut coordinates = outermost.into_iter().flatten().take(MOST_COORDINATES);
    let name = layout.coordinate_name(coordinates.find(|&at| rays.has_mass_beyond(at))?);
    let evidence = format!(
        "Much of the posterior of `{name}` lies far beyond its draws, where the likelihood levels \
         off or has another mode."
    );
    let remedy = "Narrow its prior if such values are not credible, and otherwise use `Smc`.";
    Some(Finding::alarm(Cause::MissedMass, vec![name], evidence, remedy))
}

/// What to do about an improper posterior, in a model that has flat priors.
pub(super) fn flat_remedy(case: &Case<'_>) -> String {
    let flat = case.flat();
    let verb = by_count(flat.len(), "has a flat prior", "have flat priors");
    format!("{} {verb}. Give every parameter a proper one.", names(&flat))
}

struct Rays<'m> {
    evaluator: Box<dyn Evaluator + 'm>,
    positions: Array2<f64>,
    sds: Array1<f64>,
    gradient: Vec<f64>,
}

/// Some coordinates, each with how far it moves in a unit of distance.
type Direction = [(usize, f64)];

impl<'m> Rays<'m> {
    fn new(evaluator: Box<dyn Evaluator + 'm>, positions: Array2<f64>) -> Self {
        let (sds, gradient) = (positions.std_axis(Axis(0), 0.0), vec![0.0; positions.ncols()]);
        Self { evaluator, positions, sds, gradient }
    }

    fn starts(&self) -> impl Iterator<Item = usize> + use<> {
        flujo_diagnostics::support::evenly_spread(self.positions.nrows(), STARTS)
    }

    fn at(&mut self, start: usize, direction: &Direction, distance: f64) -> f64 {
        let mut position = self.positions.row(start).to_vec();
        direction.iter().for_each(|&(at, step)| position[at] += distance * step);
        self.evaluator.log_density(&position, &mut self.gradient)
    }

    /// The coordinates of a direction, among the `flat` ones, in which the mass has no end.
    fn endless(&mut self, flat: &[usize]) -> Option<Vec<usize>> {
        let stream = &mut Seed(0).stream(Purpose::Statistic, 0);
        let alone = flat.iter().take(MOST_COORDINATES).map(|&at| vec![(at, self.sds[at])]);
        let mut directions = Vec::from_iter(alone);
        if flat.len() > 1 {
            let random = |&at: &usize| (at, self.sds[at] * stream.random_range(-1.0..1.0));
            let random: Vec<_> = flat.repeat(DIRECTIONS).iter().map(random).collect();
            directions.extend(random.chunks(flat.len()).map(<[_]>::to_vec));
            directions.push(flat.iter().map(|&at| (at, 0.1 * self.positions[[0, at]])).collect());
        }
        let is_endless = |direction: &Vec<(usize, f64)>| {
            direction.iter().any(|(_, step)| *step != 0.0)
                && [1.0, -1.0]
                    .into_iter()
                    .any(|sign| self.starts().all(|start| self.is_level(start, direction, sign)))
        };
        Some(directions.into_iter().find(is_endless)?.iter().map(|part| part.0).collect())
    }

    /// Whether the density falls no faster than 1 / distance, as far out as it can be computed.
    fn is_level(&mut self, start: usize, direction: &Direction, sign: f64) -> bool {
        let mut at = |distance: f64| self.at(start, direction, sign * distance);
        let (mut reach, mut last) = (FARTHEST, at(FARTHEST));
        if last.is_nan() {
            let mut beyond = std::mem::replace(&mut reach, NEAREST);
            for _ in 0..8 {
                let middle = (reach * beyond).sqrt();
                match at(middle) {
                    value if value.is_nan() => beyond = middle,
                    value => (reach, last) = (middle, value),
                }
            }
        }
        last.is_finite()
            && [1.0, 2.0]
                .into_iter()
                .all(|halvings: f64| last + halvings * LN_2 >= at(reach / halvings.exp2()) - 0.01)
    }

    /// Whether, given the rest of each of a few draws, a coordinate has much mass beyond its own.
    fn has_mass_beyond(&mut self, coordinate: usize) -> bool {
        let width = |draws: ArrayView1<'_, f64>| {
            draws.fold(f64::MIN, |a, &b| a.max(b)) - draws.fold(f64::MAX, |a, &b| a.min(b))
        };
        let (first, sd) = (2.0 * width(self.positions.column(coordinate)), self.sds[coordinate]);
        let direction = [(coordinate, 1.0)];
        self.starts().all(|start| {
            // The bulk is taken for a normal distribution, whose peak is a little above the draw.
            let (peak, mut share) = (self.at(start, &direction, 0.0) + 1.0, 0.0);
            for sign in [1.0, -1.0] {
                for distance in (0..64).map(|doublings| first * 2_f64.powi(doublings)) {
                    let fall = peak - self.at(start, &direction, sign * distance);
                    if fall.is_nan() || fall > DEPTH {
                        break;
                    }
                    share += (-fall).exp() * distance * LN_2 / (TAU.sqrt() * sd);
                }
            }
            share > MATERIAL
        })
    }
}
