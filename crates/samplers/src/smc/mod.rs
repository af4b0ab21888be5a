//! Sequential Monte Carlo with adaptive tempering.

mod memory;
mod mixture;
mod moves;
mod particle;
mod path;
mod reference;
mod run;
mod verdict;

use flujo_core::{
    Progress, Purpose, SampleError, Sampler, Seed, Silent, Stream, Target, Trace, statistic,
};
use rayon::prelude::*;

use crate::record::Record;
use crate::settings::{Settings, builders, check_count, check_parameters, reseeded};
use crate::space::Space;
use path::{Path, Source};
use run::Population;
use verdict::{evidence_sd, have_lagged, is_doubtful};

const FEWEST_PARTICLES: usize = 100;
const MOST_PARTICLES: usize = 10_000_000;
const MOST_ATTEMPTS: usize = 6;
const PRIOR: &str = "the prior";

/// Sequential Monte Carlo: for a posterior with several modes, and for the evidence.
///
/// Particles start as draws from the prior. The likelihood is let in by stages, after each of which
/// they are resampled and moved. A target that cannot draw from its prior starts from a
/// heavy-tailed distribution about the origin. No gradient is needed, but one is used.
///
/// Each "chain" of the trace is an independent run. Their spread gives the error of the evidence,
/// and runs that disagree give a warning.
///
/// ```
/// use flujo_core::{FnTarget, Sampler};
/// use flujo_samplers::Smc;
///
/// // A tenth of the mass lies at −8, and the rest at 8.
/// let bump = |x: f64| (-0.5 * x * x).exp();
/// let target =
///     FnTarget::without_gradient(1, |x| (0.1 * bump(x[0] + 8.0) + 0.9 * bump(x[0] - 8.0)).ln());
/// let trace = Smc::default().seed(1).sample(&target)?;
/// let left = trace.element("x[0]")?.iter().filter(|&&x| x < 0.0).count();
/// assert!((left as f64 / 4000.0 - 0.1).abs() < 0.03);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Smc {
    settings: Settings,
    particles: Option<usize>,
}

builders!(
    Smc,
    settings: seed,
    chains = "independent runs, which are the \"chains\" of the trace",
    draws = "The number of particles kept from each run. The default is 1000."
);

impl Smc {
    /// The number of particles in each run, from 100 to 10⁷ and no fewer than the draws. By default
    /// it is the number of draws, or 1000 if that is more. More find smaller modes, and the error
    /// of the evidence falls as their square root.
    pub fn particles(mut self, particles: usize) -> Self {
        self.particles = Some(particles);
        self
    }
}

impl Sampler for Smc {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        let (chains, draws) = (self.settings.chains(), self.settings.first_draws());
        let (layout, count) = (target.layout(), self.particles.unwrap_or(draws.max(1000)));
        self.settings.check()?;
        check_count("draws", draws, 1, MOST_PARTICLES)?;
        check_count("particles", count, FEWEST_PARTICLES.max(draws), MOST_PARTICLES)?;
        check_parameters(target)?;
        let (space, dimension) = (&Space::new(layout)?, layout.dimension());
        let working = count.saturating_mul(7 * dimension + 100);
        let mut record = Record::new(layout, &[statistic::LOG_DENSITY], chains, draws, working)?;

        let seed = self.settings.seed.unwrap_or_else(Seed::random);
        let mut outcome = Outcome::new(target, space, seed, chains, count, progress)?;
        let recorders = record.recorders().into_par_iter().zip(&mut outcome.streams);
        recorders.zip(&outcome.runs).for_each(|((mut recorder, stream), run)| {
            let mut evaluator = target.evaluator();
            for (draw, &log_density) in run.log_densities[..draws].iter().enumerate() {
                let position = &run.positions[draw * dimension..][..dimension];
                recorder.write(&mut *evaluator, position, stream, &[log_density]);
            }
        });

        let Outcome { runs, source, evaluations, undefined, .. } = outcome;
        let mut trace = record.into_trace()?;
        verdict::judge(&mut trace, layout, &runs, source == PRIOR);
        let stages = runs.iter().map(|run| run.stages).max().unwrap_or(0);
        let run = &mut trace.run;
        run.method =
            format!("SMC with {count} particles, tempered from {source} (stages: {stages})");
        run.seed = Some(seed);
        run.log_evidence = target.is_normalised().then(|| verdict::log_evidence(&runs));
        (run.gradients, run.undefined) = (evaluations, undefined);
        Ok(trace)
    }

    reseeded!();
}

/// The runs that count, and the cost of all.
struct Outcome {
    runs: Vec<Population>,
    streams: Vec<Stream>,
    /// Where they were tempered from, in words.
    source: &'static str,
    evaluations: u64,
    undefined: u64,
}

impl Outcome {
    /// Where the way from the source is too hard for the moves, each run goes again from a fit to
    /// its own particles. That way is short, and the runs stay independent.
    ///
    /// A regression with wide priors needs this: at one temperature its noise scale falls through
    /// a funnel, by orders of magnitude.
    fn new(
        target: &dyn Target,
        space: &Space<'_>,
        seed: Seed,
        runs: usize,
        count: usize,
        progress: &dyn Progress,
    ) -> Result<Self, SampleError> {
        let source = Source::of(target, &mut seed.stream(Purpose::Particles, 0));
        let streams = (1..=runs as u64).map(|run| seed.stream(Purpose::Particles, run)).collect();
        let name = if source == Source::Prior { PRIOR } else { "a reference distribution" };
        let mut outcome =
            Self { runs: Vec::new(), streams, source: name, evaluations: 0, undefined: 0 };
        for attempt in 0..MOST_ATTEMPTS {
            progress.expect(runs as u64 * run::TICKS);
            let new = outcome.streams.par_iter_mut().enumerate().map(|(index, stream)| {
                let fitted = outcome.runs.get(index).and_then(|run| run.fitted.as_ref());
                run::run(&Path::new(target, space, source, fitted), count, stream, progress)
            });
            // Collected whole, so that the error is the first run's and not the fastest thread's.
            let new: Vec<_> = new.collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;
            outcome.evaluations += new.iter().map(|run| run.evaluations).sum::<u64>();
            outcome.undefined += new.iter().map(|run| run.undefined).sum::<u64>();
            if attempt > 0 {
                let is_worse = have_lagged(&new) || evidence_sd(&new) > evidence_sd(&outcome.runs);
                if is_worse && !have_lagged(&outcome.runs) {
                    break;
                }
                outcome.source = "fits to earlier particles";
            }
            let goes_on = if attempt == 0 { is_doubtful(&new) } else { have_lagged(&new) };
            outcome.runs = new;
            if !goes_on || outcome.runs.iter().any(|run| run.fitted.is_none()) {
                break;
            }
        }
        Ok(outcome)
    }
}

/// One run under a fixed seed, to learn where a posterior lies.
pub(crate) fn explore(
    target: &dyn Target,
    space: &Space<'_>,
    count: usize,
) -> Result<Population, SampleError> {
    let mut outcome = Outcome::new(target, space, Seed(0), 1, count, &Silent)?;
    Ok(Population { evaluations: outcome.evaluations, ..outcome.runs.swap_remove(0) })
}
