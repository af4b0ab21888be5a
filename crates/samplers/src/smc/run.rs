//! One population's way from the source to the posterior.

use flujo_core::{Progress, SampleError, Stream};
use flujo_diagnostics::resample;
use rand::seq::SliceRandom;

use super::mixture::Mixture;
use super::moves::Mover;
use super::particle::{Particle, PathProbe};
use super::path::Path;
use crate::account::Feature;
use crate::metric::Sample;
use crate::runaway::FARTHEST;
use crate::settings::failed;

/// Each stage goes as far as leaves this share of the particles effective.
const EFFECTIVE_SHARE: f64 = 0.5;
const MOST_STAGES: usize = 2000;
/// The correlation with their starts to which the particles are moved on the way, and at the end.
const PASSING_CORRELATION: f64 = 0.2;
const FINAL_CORRELATION: f64 = 0.1;
/// A population that is still changing at the end is moved at most this many times.
const FINAL_PASSES: usize = 4;
/// For each particle, at most this many draws from the source are tried, and a tenth of that if
/// none is possible.
const MOST_TRIES: usize = 200;
/// What one run adds to the progress.
pub(super) const TICKS: u64 = 100;

/// The particles at the end of a run, in random order, and its account.
pub(crate) struct Population {
    /// Particle × coordinate.
    pub positions: Vec<f64>,
    pub log_densities: Vec<f64>,
    pub log_evidence: f64,
    /// The variance that the log evidence would have if the moves were perfect.
    pub least_variance: f64,
    pub stages: usize,
    /// What the last moves left of the particles' correlation with their starts.
    pub correlation: f64,
    /// The share of the last trajectories that diverged.
    pub diverging: f64,
    /// The name of what was still changing at the end.
    pub drifting: Option<Feature>,
    /// Whether the moves changed the population at any stage. It had then fallen behind the path,
    /// and the evidence is too low.
    pub has_lagged: bool,
    /// A heavy-tailed fit to the particles.
    pub(super) fitted: Option<Mixture>,
    pub evaluations: u64,
    pub undefined: u64,
    /// The part of `undefined` that was met at the posterior itself.
    pub undefined_at_end: u64,
}

pub(super) fn run(
    path: &Path<'_>,
    count: usize,
    stream: &mut Stream,
    progress: &dyn Progress,
) -> Result<Population, SampleError> {
    let (probe, mut mover) = (&mut PathProbe::new(path), Mover::new(path.space.continuous.len()));
    let (mut particles, share) = begin(probe, count, stream)?;
    let (mut log_evidence, mut least_variance) =
        (share.ln(), (1.0 - share) / particles.len() as f64);
    let (mut beta, mut stages, mut ticks, mut weights) = (0.0, 0, 0, Vec::new());
    let mut has_lagged = false;
    while beta < 1.0 {
        if stages > 0 {
            let (_, memory) = mover.mix(&mut particles, PASSING_CORRELATION, probe, stream);
            has_lagged |= memory.drifting().is_some();
        }
        stages += 1;
        check(path, &particles, stages)?;
        let step = advance(&particles, 1.0 - beta, &mut weights);
        beta = if step.size == 1.0 - beta { 1.0 } else { beta + step.size };
        path.set_beta(beta);
        log_evidence += step.log_mean;
        least_variance += (1.0 / step.effective_share - 1.0) / particles.len() as f64;
        let parents =
            resample(&weights, count, stream).map_err(|error| failed(error.to_string()))?;
        particles = parents.into_iter().map(|parent| particles[parent].clone()).collect();
        for particle in &mut particles {
            (particle.point.log_density, particle.has_gradient) = (particle.split.at(beta), false);
        }
        // β grows about geometrically.
        let reached = ((TICKS - 1) as f64 * beta.powf(0.15)) as u64;
        progress.advance(reached - std::mem::replace(&mut ticks, reached));
    }

    let undefined_before = probe.density.undefined;
    mover.trajectories = [0; 2];
    let (mut correlation, mut drifting) = (1.0, None);
    for _ in 0..FINAL_PASSES {
        let memory;
        (correlation, memory) = mover.mix(&mut particles, FINAL_CORRELATION, probe, stream);
        check(path, &particles, stages)?;
        drifting = memory.drifting();
        if drifting.is_none() {
            break;
        }
        has_lagged = true;
    }
    mover.stir(&mut particles, probe, stream);
    progress.advance(TICKS - ticks);

    particles.shuffle(stream);
    let fitted = Mixture::fit(&mut particles, probe, &mut Sample::default()).map(Mixture::widened);
    let dimension = path.space.layout.dimension();
    let mut positions = vec![0.0; count * dimension];
    for (particle, position) in particles.iter().zip(positions.chunks_mut(dimension.max(1))) {
        probe.position(particle, position);
    }
    Ok(Population {
        positions,
        log_densities: particles.iter().map(|particle| particle.point.log_density).collect(),
        log_evidence,
        least_variance,
        stages,
        correlation,
        diverging: mover.trajectories[1] as f64 / mover.trajectories[0].max(1) as f64,
        drifting: drifting.map(|feature| feature_name(path, feature)),
        has_lagged,
        fitted,
        evaluations: probe.density.gradients,
        undefined: probe.density.undefined,
        undefined_at_end: probe.density.undefined - undefined_before,
    })
}

/// Draws from the source where the posterior is not zero, and the share of the source that is.
fn begin(
    probe: &mut PathProbe<'_>,
    count: usize,
    stream: &mut Stream,
) -> Result<(Vec<Particle>, f64), SampleError> {
    let (path, mut particles, mut tries) = (probe.path, Vec::with_capacity(count), 0);
    let (mut source, mut position) = (path.draws(), vec![0.0; path.space.layout.dimension()]);
    let mut failure = None;
    while particles.len() < count
        && tries < count * MOST_TRIES / if particles.is_empty() { 10 } else { 1 }
    {
        tries += 1;
        source.draw(stream, &mut position);
        if !position.iter().all(|coordinate| coordinate.is_finite()) {
            continue;
        }
        let particle = probe.particle(&position);
        if particle.point.log_density.is_finite() {
            particles.push(particle);
        } else {
            probe.density.undefined += u64::from(particle.point.log_density != f64::NEG_INFINITY);
            failure.get_or_insert_with(|| (position.clone(), particle.point.log_density));
        }
    }
    if particles.len() >= count / 20 {
        let share = particles.len() as f64 / tries as f64;
        return Ok((particles, share));
    }
    let reason = failure.map_or("no draw had a position".to_owned(), |(position, log_density)| {
        path.target.explain(&position).unwrap_or(format!("the log density is {log_density}"))
    });
    Err(failed(format!(
        "only {} of {tries} first particles had a finite log density: {reason}; correct the model, \
         give it priors that allow the data more often, or use `Nuts` or `Slice` with a start",
        particles.len()
    )))
}

struct Step {
    /// The rise in β.
    size: f64,
    /// The logarithm of the mean weight.
    log_mean: f64,
    effective_share: f64,
}

/// The longest step, up to `room`, that leaves enough particles effective. Writes their weights.
fn advance(particles: &[Particle], room: f64, weights: &mut Vec<f64>) -> Step {
    let greatest = particles.iter().map(|it| it.split.excess).fold(f64::NEG_INFINITY, f64::max);
    let mut gaps: Vec<f64> = particles.iter().map(|it| greatest - it.split.excess).collect();
    let count = gaps.len();
    let median = *gaps.select_nth_unstable_by(count / 2, f64::total_cmp).1;
    let mut weigh = |size: f64| {
        weights.clear();
        weights.extend(particles.iter().map(|it| (size * (it.split.excess - greatest)).exp()));
        let (sum, squares) =
            weights.iter().fold((0.0, 0.0), |(sum, squares), w| (sum + w, squares + w * w));
        let mean = sum / count as f64;
        Step { size, log_mean: size * greatest + mean.ln(), effective_share: mean * sum / squares }
    };
    let whole = weigh(room);
    if whole.effective_share >= EFFECTIVE_SHARE {
        return whole;
    }
    // A step of 10⁻³ / median gap leaves half of the weights as good as equal.
    let (mut low, mut high) = ((1e-3 / median).min(room).ln(), (1e3 / median).min(room).ln());
    for _ in 0..10 {
        let middle = 0.5 * (low + high);
        *(if weigh(middle.exp()).effective_share >= EFFECTIVE_SHARE {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    weigh(low.exp().min(room))
}

/// Fails if the particles have run away, or the path has no end.
fn check(path: &Path<'_>, particles: &[Particle], stages: usize) -> Result<(), SampleError> {
    let mut escaped = particles.iter().map(|it| it.coordinates().position(|x| x.abs() > FARTHEST));
    if let Some(feature) = escaped.find_map(|feature| feature) {
        return Err(failed(format!(
            "{} ran away, so the posterior is probably improper; give every parameter a proper prior",
            feature_name(path, feature)
        )));
    }
    if stages > MOST_STAGES {
        return Err(failed(format!(
            "tempering had reached only {:.1e} after {MOST_STAGES} stages, so the density may be \
             unbounded; check the model, narrow its priors, or use `Nuts`",
            path.beta()
        )));
    }
    Ok(())
}

fn feature_name(path: &Path<'_>, feature: usize) -> Feature {
    let integers = path.space.integers.iter().map(|range| &range.coordinate);
    match path.space.continuous.iter().chain(integers).nth(feature) {
        Some(&coordinate) => Feature::Element(path.space.layout.coordinate_name(coordinate)),
        None => Feature::LogDensity,
    }
}
