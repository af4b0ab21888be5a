//! The No-U-Turn sampler's settings, and the run of its chains.

use flujo_core::{SampleError, Stream, Trace, statistic};

use crate::account;
use crate::chain::{Chain, Sink};
use crate::density::{Density, Point};
use crate::driver::{Chains, Job, Leg, Method, Runner};
use crate::metric::MetricKind;
use crate::record::Recorder;
use crate::saved::saves_fields;
use crate::settings::{
    Settings, check_count, check_gradient, check_probability, markov_chain_sampler,
};
use crate::start::Search;
use crate::steps::{Scope, Step, Stepper};
use crate::tree::Transition;
use crate::warmup::{Learner, NutsStepper, Outcome, USUAL_ACCEPTANCE, Warmup, history_vectors};

const DEEPEST_TREE: usize = 20;

/// The log density, and then the statistics of a trajectory.
pub(crate) const STATISTICS: [&str; 8] = [
    statistic::LOG_DENSITY,
    statistic::DIVERGING,
    statistic::ENERGY,
    statistic::TREE_DEPTH,
    statistic::REACHED_MAX_TREE_DEPTH,
    statistic::STEPS,
    statistic::STEP_SIZE,
    statistic::ACCEPTANCE,
];

pub(crate) fn statistics(point: &Point, transition: &Transition) -> [f64; STATISTICS.len()] {
    [
        point.log_density,
        transition.diverged.into(),
        transition.energy,
        transition.depth as f64,
        transition.reached_max_depth.into(),
        transition.steps.into(),
        transition.step_size,
        transition.acceptance,
    ]
}

/// The No-U-Turn sampler, for any target with a gradient.
///
/// Whole-number coordinates get Gibbs or Metropolis steps between its trajectories. An automatic
/// warm-up takes 1000 iterations at most, and is repeated if the draws then find a far better mode.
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
    settings: Settings,
    warmup: Warmup,
}

impl Default for Nuts {
    fn default() -> Self {
        let metric = MetricKind::default();
        let warmup =
            Warmup { length: None, target_accept: None, max_depth: 10, metric, centring: true };
        Self { settings: Settings::default(), warmup }
    }
}

markov_chain_sampler!(Nuts);

impl Nuts {
    /// The mean acceptance for which the step size is tuned, between 0 and 1. A higher one gives
    /// shorter steps, which cost more and diverge less. By default it is 0.8, or up to 0.92 where
    /// warm-up meets the large energy errors that precede divergences. A nearly normal posterior
    /// accepts more, since longer steps would save nothing there.
    pub fn target_accept(mut self, probability: f64) -> Self {
        self.warmup.target_accept = Some(probability);
        self
    }

    /// The most times that a trajectory may double, from 1 to 20. The default is 10.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.warmup.max_depth = depth;
        self
    }

    /// The kind of metric. By default warm-up chooses.
    pub fn metric(mut self, kind: MetricKind) -> Self {
        self.warmup.metric = kind;
        self
    }

    /// Whether warm-up chooses how far to centre each element of a location-scale variable, as it
    /// does by default. Otherwise the model is sampled as it is written.
    pub fn centring(mut self, is_automatic: bool) -> Self {
        self.warmup.centring = is_automatic;
        self
    }

    fn named_settings(&self) -> Vec<(&'static str, String)> {
        let Warmup { target_accept, max_depth, metric, centring, .. } = self.warmup;
        vec![
            ("method", "NUTS".to_owned()),
            ("target_accept", target_accept.map_or("automatic".to_owned(), |it| it.to_string())),
            ("max_depth", max_depth.to_string()),
            ("metric", format!("{metric:?}")),
            ("centring", centring.to_string()),
        ]
    }

    fn check(&self) -> Result<(), SampleError> {
        check_count("max_depth", self.warmup.max_depth, 1, DEEPEST_TREE)?;
        check_probability("target_accept", self.warmup.target_accept.unwrap_or(USUAL_ACCEPTANCE))
    }
}

impl Method for Nuts {
    fn begin<'j>(&self, job: &mut Job<'j>) -> Result<Box<dyn Chains + 'j>, SampleError> {
        self.check()?;
        let Job { settings, search, .. } = *job;
        let (dimension, max_depth) = (search.space.continuous.len(), self.warmup.max_depth);
        if dimension > 0 {
            check_gradient(search.target, "NUTS")?;
        }
        let vectors = 3 * max_depth + history_vectors(dimension, settings.chains());
        let begin = |stream| {
            let (chain, values) = Chain::start(search, stream, max_depth)?;
            Ok((Learner::new(chain, max_depth), values))
        };
        Ok(Box::new(NutsChains {
            learners: job.start(vectors.saturating_mul(dimension), begin)?,
            search,
            settings: self.named_settings(),
            warmup: Warmup { length: settings.warmup, ..self.warmup.clone() },
            is_open: self.warmup.target_accept.is_none() && dimension > 0,
            outcome: Outcome::default(),
        }))
    }
}

/// As a step of a [`Compound`](crate::Compound), each chain tunes itself alone and the model's
/// centring stays as it is written.
impl Step for Nuts {
    fn name(&self) -> String {
        "NUTS".to_owned()
    }

    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        self.settings.check_unset()?;
        self.check()?;
        Ok(Box::new(NutsStepper::new(self.warmup.clone(), scope.dimension())))
    }

    fn settings(&self) -> String {
        let named = self.named_settings().into_iter().skip(1);
        named.map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(", ")
    }

    fn needs_gradient(&self) -> bool {
        true
    }
}

struct NutsChains<'j> {
    learners: Vec<Learner<'j>>,
    search: &'j Search<'j>,
    settings: Vec<(&'static str, String)>,
    warmup: Warmup,
    /// Whether the target acceptance may be raised.
    is_open: bool,
    outcome: Outcome,
}

impl<'j> NutsChains<'j> {
    fn chains(&self) -> impl Iterator<Item = &Chain<'j>> {
        self.learners.iter().map(|learner| &learner.chain)
    }
}

impl Chains for NutsChains<'_> {
    fn statistics(&self) -> Vec<&str> {
        let space = self.search.space;
        match (space.continuous.len(), space.integers.len()) {
            (0, 0) => Vec::new(),
            (0, _) => STATISTICS[..1].to_vec(),
            _ => STATISTICS.to_vec(),
        }
    }

    fn settings(&self) -> Vec<(&str, String)> {
        self.settings.clone()
    }

    fn runners(&mut self) -> Vec<&mut dyn Runner> {
        self.learners.iter_mut().map(|learner| learner as _).collect()
    }

    fn meet(&mut self) -> Result<Option<Leg>, SampleError> {
        self.warmup.meet(&mut self.outcome, &mut self.learners, self.search)
    }

    fn was_premature(&mut self, trace: &Trace, repeats: usize) -> bool {
        // Steps tuned on the way to the posterior may be useless there. A wall would make them
        // diverge again, so this is tried only once.
        let is_mistuned = repeats == 0 && self.warmup.length.is_none() && has_lost_chain(trace);
        let Self { learners, search, warmup, outcome, .. } = self;
        is_mistuned || warmup.was_premature(outcome, learners, search.space)
    }

    fn open_acceptance(&self) -> Option<f64> {
        self.is_open.then(|| self.warmup.target_accept.unwrap_or(USUAL_ACCEPTANCE))
    }

    fn allow(&mut self, gradients: u64) {
        // An idle chain still takes a step in each iteration that is left.
        const IDLING: u64 = 10_000;
        let share = (gradients / self.learners.len() as u64).saturating_sub(IDLING);
        for Learner { chain, .. } in &mut self.learners {
            chain.allowance = chain.density.gradients.saturating_add(share);
        }
    }

    fn is_spent(&self) -> bool {
        self.chains().any(Chain::is_spent)
    }

    fn aim_for(&mut self, acceptance: f64) {
        self.warmup.target_accept = Some(acceptance);
    }

    fn densities(&self) -> Vec<&Density<'_>> {
        self.chains().map(|chain| &chain.density).collect()
    }

    fn log_densities(&self) -> Vec<f64> {
        self.chains().map(|chain| chain.state.point.log_density).collect()
    }

    saves_fields!(warmup.target_accept, outcome);

    fn describe(&self, trace: &mut Trace) {
        let chains = &self.chains().collect::<Vec<_>>();
        let (space, rescues) = (self.search.space, self.outcome.rescues);
        let endless = account::endless_trajectories(trace, chains, space);
        let endless = endless.filter(|_| self.warmup.max_depth >= 8);
        let run = &mut trace.run;
        run.method = account::method(vec![account::nuts(chains, space)], space, &space.integers);
        if rescues > 0 {
            run.method += &format!("; chains moved out of negligible modes in warm-up: {rescues}");
        }
        run.warnings.extend(endless.or_else(|| self.outcome.warning.clone()));
        let sweeps = chains.iter().map(|chain| &chain.state.sweep);
        run.warnings.extend(account::locked_variables(sweeps, space, &space.integers));
    }
}

/// Whether most of some chain's transitions diverged.
fn has_lost_chain(trace: &Trace) -> bool {
    let Some(flags) = trace.statistic(statistic::DIVERGING) else { return false };
    flags.rows().into_iter().any(|flags| 2.0 * flags.sum() > trace.draws() as f64)
}

impl Sink for Recorder<'_> {
    fn push(
        &mut self,
        point: &Point,
        transition: &Transition,
        density: &mut Density<'_>,
        stream: &mut Stream,
    ) {
        let (evaluator, position) = density.locate(point);
        self.write(evaluator, position, stream, &statistics(point, transition));
    }
}
