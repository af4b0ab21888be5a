//! A mixture of multivariate t distributions that imitates a group of particles.
//!
//! As an independence proposal it gives nearly independent draws for one evaluation each where the
//! posterior is nearly normal, and it carries particles between modes.

use std::f64::consts::TAU;

use flujo_core::Stream;
use flujo_linalg::{Eigen, Matrix, symmetric_eigen};
use flujo_math::Real;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

use super::particle::{Particle, PathProbe};
use crate::algebra::product;
use crate::metric::{Sample, inverse_mass};

/// Beyond this dimension no fit is close enough to be accepted.
const MOST_DIMENSIONS: usize = 128;
/// Clusters are split to this depth, so there are at most 8.
const DEPTH: usize = 3;
/// A split must raise the log likelihood of a normal fit to one coordinate by this much for each
/// particle. Splitting normal draws lowers it.
const LEAST_GAIN: f64 = 0.1;

struct Component {
    share: f64,
    mean: Vec<f64>,
    /// The map T from a standard draw and its inverse, each column by column.
    map: Vec<f64>,
    inverse: Vec<f64>,
    /// ln(share / det T).
    log_height: f64,
}

pub(super) struct Mixture {
    components: Vec<Component>,
    freedom: f64,
    /// What normalises the density.
    log_constant: f64,
}

impl Mixture {
    /// Fits the particles, and adds to `sample` some of their positions and gradients, less the
    /// means of their clusters.
    pub(super) fn fit(
        particles: &mut [Particle],
        probe: &mut PathProbe<'_>,
        sample: &mut Sample,
    ) -> Option<Self> {
        let dimension = probe.path.space.continuous.len();
        if dimension == 0 {
            return None;
        }
        let (is_small, mut clusters) = (dimension <= MOST_DIMENSIONS, Vec::new());
        let members = evenly(particles.len(), 500.max(8 * dimension)).collect::<Vec<_>>();
        let total = members.len() as f64;
        split(particles, members, if is_small { DEPTH } else { 0 }, &mut clusters);
        let mut components = Vec::new();
        for cluster in clusters {
            let positions = cluster.iter().flat_map(|&at| particles[at].point.position.iter());
            let positions = Centred::new(positions.copied().collect(), dimension);
            let share = cluster.len() as f64 / total;
            let mut component = None;
            if probe.path.target.has_gradient() {
                let [positions, gradients] = slopes(particles, &cluster, probe);
                sample.positions.extend(&positions.rows);
                sample.gradients.extend(&gradients.rows);
                sample.moves += positions.count() / 2;
                component =
                    is_small.then(|| Component::by_gradients(share, &positions, &gradients));
            }
            let by_moments = || is_small.then(|| Component::by_moments(share, &positions))?;
            components.extend(component.flatten().or_else(by_moments));
        }
        // Tails a little heavier than normal, at a cost in acceptance that no dimension raises.
        (!components.is_empty()).then(|| Self::new(components, 4.0 + 3.0 * dimension as f64))
    }

    fn new(components: Vec<Component>, freedom: f64) -> Self {
        let half = 0.5 * components[0].mean.len() as f64;
        let total: f64 = components.iter().map(|component| component.share).sum();
        let log_constant = (0.5 * freedom).ln_gamma_ratio(half) - half * TAU.ln() - total.ln();
        Self { components, freedom, log_constant }
    }

    /// With tails heavy enough to cover what the particles missed.
    pub(super) fn widened(self) -> Self {
        Self::new(self.components, 3.0)
    }

    /// `work` is as long as a position.
    pub(super) fn draw(&self, stream: &mut Stream, work: &mut [f64], position: &mut [f64]) {
        let total: f64 = self.components.iter().map(|component| component.share).sum();
        let mut rest = stream.random::<f64>() * total;
        let chosen = self.components.iter().find(|component| {
            rest -= component.share;
            rest < 0.0
        });
        let Component { mean, map, .. } = chosen.unwrap_or(&self.components[0]);
        let squares = ChiSquared::new(self.freedom).expect("the degrees of freedom are positive");
        let stretch = (self.freedom / stream.sample(squares)).sqrt();
        work.fill_with(|| stretch * stream.sample::<f64, _>(StandardNormal));
        position.copy_from_slice(mean);
        add_product(map, work.iter().copied(), position);
    }

    /// A component's term of the log density, less the constant, and the factor from its standard
    /// draw, which is left in `work`, to the slope along that.
    fn term(&self, component: &Component, position: &[f64], work: &mut [f64]) -> (f64, f64) {
        work.fill(0.0);
        let offsets = position.iter().zip(&component.mean).map(|(x, mean)| x - mean);
        add_product(&component.inverse, offsets, work);
        let squares: f64 = work.iter().map(|part| part * part).sum();
        let power = self.freedom + position.len() as f64;
        let term = component.log_height - 0.5 * power * (1.0 + squares / self.freedom).ln();
        (term, -power / (self.freedom + squares))
    }

    pub(super) fn log_density(&self, position: &[f64], work: &mut [f64]) -> f64 {
        let terms = self.components.iter().map(|component| self.term(component, position, work).0);
        self.log_constant + terms.reduce(Real::ln_add_exp).unwrap_or(f64::NEG_INFINITY)
    }

    /// Returns the log density, and writes its gradient.
    pub(super) fn gradient(&self, position: &[f64], work: &mut [f64], gradient: &mut [f64]) -> f64 {
        let log_density = self.log_density(position, work);
        gradient.fill(0.0);
        for component in &self.components {
            let (term, factor) = self.term(component, position, work);
            let weight = factor * (term + self.log_constant - log_density).exp();
            for (slope, column) in gradient.iter_mut().zip(component.inverse.chunks(work.len())) {
                *slope +=
                    weight * column.iter().zip(&*work).map(|(entry, z)| entry * z).sum::<f64>();
            }
        }
        log_density
    }
}

/// At most `most` indices, spread evenly below `count`.
pub(super) fn evenly(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let taken = count.min(most);
    (0..taken).map(move |index| index * count / taken)
}

fn add_product(columns: &[f64], weights: impl Iterator<Item = f64>, sum: &mut [f64]) {
    for (column, weight) in columns.chunks_exact(sum.len()).zip(weights) {
        sum.iter_mut().zip(column).for_each(|(sum, entry)| *sum += weight * entry);
    }
}

/// The positions and the gradients of enough of a cluster's members for a fit.
fn slopes(
    particles: &mut [Particle],
    cluster: &[usize],
    probe: &mut PathProbe<'_>,
) -> [Centred; 2] {
    let (dimension, mut rows) = (probe.path.space.continuous.len(), [Vec::new(), Vec::new()]);
    for at in evenly(cluster.len(), (4 * dimension).clamp(100, 400)) {
        let particle = &mut particles[cluster[at]];
        if probe.differentiate(particle) {
            rows[0].extend_from_slice(&particle.point.position);
            rows[1].extend_from_slice(&particle.point.gradient);
        }
    }
    rows.map(|rows| Centred::new(rows, dimension))
}

/// Cuts the members in two where one coordinate has two clear groups, and those again.
fn split(
    particles: &[Particle],
    mut members: Vec<usize>,
    depth: usize,
    clusters: &mut Vec<Vec<usize>>,
) {
    let dimension = particles[members[0]].point.position.len();
    let (mut best, mut values) = ((LEAST_GAIN, None), Vec::new());
    for coordinate in (0..dimension).filter(|_| depth > 0) {
        values.clear();
        values.extend(members.iter().map(|&at| particles[at].point.position[coordinate]));
        let (gain, threshold) = best_cut(&mut values, 8 + 3 * dimension);
        if gain > best.0 {
            best = (gain, Some((coordinate, threshold)));
        }
    }
    let Some((coordinate, threshold)) = best.1 else { return clusters.push(members) };
    let below = members.extract_if(.., |at| particles[*at].point.position[coordinate] < threshold);
    split(particles, below.collect(), depth - 1, clusters);
    split(particles, members, depth - 1, clusters);
}

/// The greatest gain in mean log likelihood from fitting a normal to each side of a cut, with at
/// least `fewest` values on each, and the first value above that cut.
fn best_cut(values: &mut [f64], fewest: usize) -> (f64, f64) {
    values.sort_unstable_by(f64::total_cmp);
    let (count, median) = (values.len(), values[values.len() / 2]);
    let add = |[sum, squares]: [f64; 2], value: &f64| {
        [sum + (value - median), squares + (value - median).powi(2)]
    };
    let cost = |size: usize, [sum, squares]: [f64; 2]| {
        let (size, share) = (size as f64, size as f64 / count as f64);
        share * ((squares / size - (sum / size).powi(2)).sqrt() / share).ln()
    };
    let all = values.iter().fold([0.0; 2], add);
    let (whole, mut left, mut best) = (cost(count, all), [0.0; 2], (0.0, median));
    // A good cut lies in a gap, so only the widest of each few neighbouring gaps is tried.
    let mut taken = 0;
    for first in (fewest..count.saturating_sub(fewest)).step_by(8) {
        let gap = |at: &usize| values[*at] - values[at - 1];
        let cuts = first..(first + 8).min(count - fewest);
        let cut = cuts.max_by(|one, other| gap(one).total_cmp(&gap(other))).unwrap_or(first);
        left = values[std::mem::replace(&mut taken, cut)..cut].iter().fold(left, add);
        let gain =
            whole - cost(cut, left) - cost(count - cut, [all[0] - left[0], all[1] - left[1]]);
        if gain.is_finite() && gain > best.0 && gap(&cut) > 0.0 {
            best = (gain, values[cut]);
        }
    }
    best
}

/// Rows less their mean.
struct Centred {
    rows: Vec<f64>,
    mean: Vec<f64>,
}

impl Centred {
    fn new(mut rows: Vec<f64>, dimension: usize) -> Self {
        let (mut mean, weight) = (vec![0.0; dimension], dimension as f64 / rows.len() as f64);
        add_product(&rows, std::iter::repeat(weight), &mut mean);
        rows.iter_mut().zip(mean.iter().cycle()).for_each(|(value, mean)| *value -= mean);
        Self { rows, mean }
    }

    fn count(&self) -> usize {
        self.rows.len() / self.mean.len()
    }

    fn sds(&self) -> Vec<f64> {
        let column = |at: usize| self.rows.iter().skip(at).step_by(self.mean.len());
        let sd = |at| (column(at).map(|x| x * x).sum::<f64>() / self.count() as f64).sqrt();
        (0..self.mean.len()).map(sd).collect()
    }

    fn scaled(&self, scale: &[f64], power: i32) -> Vec<f64> {
        let factors: Vec<f64> = scale.iter().map(|scale| scale.powi(power)).collect();
        self.rows.iter().zip(factors.iter().cycle()).map(|(value, factor)| value * factor).collect()
    }
}

impl Component {
    /// With the covariance diag(`scale`) V Λ Vᵀ diag(`scale`).
    fn new(
        share: f64,
        mean: &[f64],
        scale: &[f64],
        Eigen { values, vectors }: Eigen,
    ) -> Option<Self> {
        let size = mean.len();
        let roots: Vec<f64> = values.iter().map(|value| value.sqrt()).collect();
        let (mut map, mut inverse) = (vectors.clone(), vectors.clone());
        for (axis, (unit, root)) in vectors.chunks(size).zip(&roots).enumerate() {
            for (at, (entry, scale)) in unit.iter().zip(scale).enumerate() {
                map[axis * size + at] = entry * scale * root;
                inverse[at * size + axis] = entry / (scale * root);
            }
        }
        let log_height = share.ln() - roots.iter().chain(scale).map(|it| it.ln()).sum::<f64>();
        log_height.is_finite().then(|| Self {
            share,
            mean: mean.to_vec(),
            map,
            inverse,
            log_height,
        })
    }

    fn by_moments(share: f64, positions: &Centred) -> Option<Self> {
        let (size, count, scale) = (positions.mean.len(), positions.count(), positions.sds());
        let rows = positions.scaled(&scale, -1);
        let rows = Matrix::new(&rows, count, size);
        let mut correlation = product(rows.transposed(), rows);
        correlation.iter_mut().for_each(|entry| *entry /= count as f64);
        Self::new(share, &positions.mean, &scale, symmetric_eigen(&correlation, size).ok()?)
    }

    /// The fit of least Fisher divergence, which has no sampling noise if the density is normal.
    /// `None` where it contradicts the moments, as it does at a wall.
    fn by_gradients(share: f64, positions: &Centred, gradients: &Centred) -> Option<Self> {
        let (size, count, sds) = (positions.mean.len(), positions.count(), positions.sds());
        let scale: Vec<_> = sds.iter().zip(gradients.sds()).map(|(x, g)| (x / g).sqrt()).collect();
        if count <= size || !scale.iter().all(|scale| scale.is_normal()) {
            return None;
        }
        let rows = [positions.scaled(&scale, -1), gradients.scaled(&scale, 1)];
        let [spread, slopes] = rows.each_ref().map(|rows| Matrix::new(rows, count, size));
        let mut fit = Self::new(share, &positions.mean, &scale, inverse_mass(spread, slopes)?)?;
        let variance =
            |at: usize| fit.map.iter().skip(at).step_by(size).map(|t| t * t).sum::<f64>();
        let along = |column: &[f64]| column.iter().zip(&gradients.mean).map(|(t, g)| t * g).sum();
        let shift: Vec<f64> = fit.map.chunks(size).map(along).collect();
        let is_wide = (0..size).any(|at| variance(at) > 3.0 * sds[at] * sds[at]);
        let noise = (6.0 * size as f64 + 30.0) / count as f64;
        if is_wide || shift.iter().map(|part| part * part).sum::<f64>() > noise {
            return None;
        }
        // The mean of a normal is x̄ + Σ ∇̄.
        add_product(&fit.map, shift.into_iter(), &mut fit.mean);
        Some(fit)
    }
}
