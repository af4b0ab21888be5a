//! The No-U-Turn sampler's settings, and the run of its chains.

use flujo_core::{Data, Progress, Purpose, SampleError, Sampler, Seed, Target, Trace};
use rayon::prelude::*;

use crate::account;
use crate::chain::Chain;
use crate::metric::MetricKind;
use crate::progress::Ticker;
use crate::record::Record;
use crate::space::Space;
use crate::start::Search;
use crate::warmup::{Warmup, history_capacity};

const MOST_CHAINS: usize = 4096;
const LONGEST_WARMUP: usize = 100_000_000;
const DEEPEST_TREE: usize = 20;
/// Draws that show their warm-up to have been premature are discarded at most this many times.
const MOST_REPEATS: usize = 2;

/// The No-U-Turn sampler, for any target with a gradient.
///
/// Whole-number coordinates get Gibbs or Metropolis steps between its trajectories.
///
/// It holds only settings, which are checked when it runs, so one value serves many runs.
///
/// ```
/// use flujo_core::{Data, FnTarget, Sampler};
/// use flujo_samplers::Nuts;
///
/// let target = FnTarget::new(1, |x, gradient| {
///     gradient[0] = -x[0];
///     -0.5 * x[0] * x[0]
/// });
/// let nuts = Nuts::default().seed(1).chains(2).draws(500).start(Data::new().with("x", 3.0));
/// assert_eq!(nuts.sample(&target)?, nuts.sample(&target)?);
/// # Ok::<(), flujo_core::SampleError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Nuts {
    seed: Option<Seed>,
    chains: usize,
    draws: usize,
    start: Data,
    warmup: Warmup,
}

impl Default for Nuts {
    fn default() -> Self {
        let metric = MetricKind::default();
        let warmup = Warmup { length: None, target_accept: 0.8, max_depth: 10, metric };
        Self { seed: None, chains: 4, draws: 1000, start: Data::new(), warmup }
    }
}

impl Nuts {
    /// Fixes the draws, whatever the number of threads. Without a seed, each run draws its own and
    /// records it in the trace.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(Seed(seed));
        self
    }

    /// The number of chains, from 1 to 4096. The default is 4.
    pub fn chains(mut self, chains: usize) -> Self {
        self.chains = chains;
        self
    }

    /// The number of draws kept from each chain. The default is 1000.
    pub fn draws(mut self, draws: usize) -> Self {
        self.draws = draws;
        self
    }

    /// The exact number of warm-up iterations in each chain, up to 10⁸. By default warm-up ends
    /// when the chains have settled, after 1000 iterations at most, and is repeated if the draws
    /// then find a far better mode.
    pub fn warmup(mut self, iterations: usize) -> Self {
        self.warmup.length = Some(iterations);
        self
    }

    /// The mean acceptance for which the step size is tuned, between 0 and 1. The default is 0.8.
    /// A higher one gives shorter steps, which cost more and diverge less. Where warm-up meets
    /// the large energy errors that precede divergences, it aims higher by itself: at most for
    /// 0.4 times the rejections, so for 0.92 in place of 0.8.
    pub fn target_accept(mut self, probability: f64) -> Self {
        self.warmup.target_accept = probability;
        self
    }

    /// The most times that a trajectory may double, from 1 to 20. The default is 10.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.warmup.max_depth = depth;
        self
    }

    /// Values, on the user's scale, at which every chain starts. Parameters that are not named
    /// start at random.
    pub fn start(mut self, values: Data) -> Self {
        self.start = values;
        self
    }

    /// The kind of metric. By default warm-up chooses.
    pub fn metric(mut self, kind: MetricKind) -> Self {
        self.warmup.metric = kind;
        self
    }

    fn check(&self, target: &dyn Target) -> Result<(), SampleError> {
        let count = |setting, value: usize, least: usize, most: usize| {
            if (least..=most).contains(&value) {
                return Ok(());
            }
            let expected = match most {
                usize::MAX => format!("at least {least}"),
                _ => format!("from {least} to {most}"),
            };
            Err(SampleError::Setting { setting, value: value.to_string(), expected })
        };
        count("chains", self.chains, 1, MOST_CHAINS)?;
        count("draws", self.draws, 1, usize::MAX)?;
        count("warmup", self.warmup.length.unwrap_or(0), 0, LONGEST_WARMUP)?;
        count("max_depth", self.warmup.max_depth, 1, DEEPEST_TREE)?;
        let accept = self.warmup.target_accept;
        if !(accept > 0.0 && accept < 1.0) {
            let (value, expected) = (accept.to_string(), "above 0 and below 1".to_owned());
            return Err(SampleError::Setting { setting: "target_accept", value, expected });
        }
        if target.layout().value_count() == 0 {
            let reason = "there is no parameter to draw; add at least one".to_owned();
            return Err(SampleError::Failed { reason });
        }
        Ok(())
    }

    fn run(&self, target: &dyn Target, progress: &dyn Progress) -> Result<Trace, SampleError> {
        let (space, max_depth) = (&Space::new(target.layout())?, self.warmup.max_depth);
        let seed = self.seed.unwrap_or_else(Seed::random);
        let dimension = space.continuous.len();
        let vectors = 3 * max_depth + 10 * history_capacity(dimension, self.chains);
        let working = vectors.saturating_mul(dimension);
        let mut record = Record::new(space, self.chains, self.draws, working)?;

        let search = &Search { target, space, given: &self.start };
        let begin = |index: usize| {
            let stream = seed.stream(Purpose::Chain, index as u64);
            Chain::start(search, stream, Ticker::new(progress), max_depth)
        };
        // Collected whole, so that the error is the first chain's and not the fastest thread's.
        let begun: Vec<Result<_, SampleError>> =
            (0..self.chains).into_par_iter().map(begin).collect();
        let (mut chains, starts): (Vec<_>, Vec<_>) = begun.into_iter().collect::<Result<_, _>>()?;

        let undefined = |chains: &[Chain]| chains.iter().map(|chain| chain.density.undefined).sum();
        let (mut discarded, mut rescues, mut repeats) = (0, 0, 0);
        let (outcome, undefined_in_draws) = loop {
            progress.expect((self.chains * self.draws) as u64);
            let outcome = self.warmup.run(&mut chains, search, progress)?;
            rescues += outcome.rescues;
            let undefined_before: u64 = undefined(&chains);
            chains.par_iter_mut().zip(record.recorders()).for_each(|(chain, mut recorder)| {
                for _ in 0..self.draws {
                    chain.step(max_depth, &mut recorder);
                }
                chain.ticker.flush();
            });
            let undefined_in_draws = undefined(&chains) - undefined_before;
            // Steps tuned on the way to the posterior may be useless there. A wall would make them
            // diverge again, so this is tried only once.
            let is_mistuned =
                repeats == 0 && self.warmup.length.is_none() && record.has_lost_chain();
            if repeats == MOST_REPEATS
                || !(is_mistuned
                    || self.warmup.was_premature(&outcome, &mut chains, space, progress))
            {
                break (outcome, undefined_in_draws);
            }
            repeats += 1;
            discarded += outcome.iterations + self.draws;
        };

        let mut trace = record.into_trace()?;
        let endless =
            account::endless_trajectories(&trace, &chains, space).filter(|_| max_depth >= 8);
        let run = &mut trace.run;
        run.method = account::method(&chains, space);
        if rescues > 0 {
            run.method += &format!("; chains moved out of negligible modes in warm-up: {rescues}");
        }
        run.seed = Some(seed);
        run.warmup = discarded + outcome.iterations;
        run.gradients = chains.iter().map(|chain| chain.density.gradients).sum();
        run.undefined = undefined(&chains);
        run.starts = starts;
        run.warnings.extend(endless.or(outcome.warning));
        run.warnings.extend(account::locked_variables(&chains, space));
        // The wild steps of early warm-up overflow in healthy models too, and bias nothing.
        if undefined_in_draws > 0 {
            run.warnings.push(format!(
                "the log density or its gradient was NaN at {undefined_in_draws} points after \
                 warm-up, which were rejected as if their density were zero; bound the parameters \
                 so that the model is defined everywhere"
            ));
        }
        Ok(trace)
    }
}

impl Sampler for Nuts {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        self.check(target)?;
        // Entering the pool once saves a hand-over between threads at every window.
        rayon::scope(|_| self.run(target, progress))
    }
}
