//! The run of any Markov chain method: starts, warm-up, draws, and a judge's requests.

use flujo_core::{
    Data, Freedom, Judge, Progress, Purpose, Request, RunWarning, SampleError, Seed, Stream,
    Target, Trace, WarningKind,
};
use rayon::prelude::*;

use crate::density::Density;
use crate::progress::Ticker;
use crate::record::{self, Record, Recorder};
use crate::settings::{Settings, check_parameters};
use crate::space::Space;
use crate::start::Search;

/// Draws that show their warm-up to have been premature are discarded at most this many times.
const MOST_REPEATS: usize = 2;
/// A judge that is never content is heard this many times.
const MOST_REQUESTS: usize = 1000;

/// The settings of a Markov chain method.
pub(crate) trait Method: Sync {
    /// Checks its own settings against the target, and starts its chains by [`Job::start`].
    fn begin<'j>(&self, job: &mut Job<'j>) -> Result<Box<dyn Chains + 'j>, SampleError>;
}

/// All the chains of one run.
pub(crate) trait Chains {
    /// The names of the statistics that are recorded with each draw.
    fn statistics(&self) -> Vec<&str>;

    /// Tunes the chains from where they are, and freezes them. Returns the iterations of each.
    fn warm_up(&mut self) -> Result<usize, SampleError>;

    /// Fills each chain's recorder.
    fn draw(&mut self, recorders: Vec<Recorder<'_>>) -> Result<(), SampleError>;

    /// Whether the draws show that warm-up, already repeated this many times, ended too soon.
    fn was_premature(&mut self, _trace: &Trace, _repeats: usize) -> bool {
        false
    }

    /// The acceptance that warm-up tunes for, unless the user chose it or there is none.
    fn open_acceptance(&self) -> Option<f64>;

    /// Makes the next warm-up tune for another acceptance.
    fn aim_for(&mut self, acceptance: f64);

    /// Lets the chains make about this many more gradients in all, and then only idle.
    fn allow(&mut self, _gradients: u64) {}

    /// Whether a chain has used up its allowance, which makes its later draws worthless.
    fn is_spent(&self) -> bool {
        false
    }

    fn densities(&self) -> Vec<&Density<'_>>;

    /// Fills in the method and the warnings.
    fn describe(&self, trace: &mut Trace);
}

/// What a run is given.
pub(crate) struct Job<'j> {
    pub settings: &'j Settings,
    pub search: &'j Search<'j>,
    pub progress: &'j dyn Progress,
    seed: Seed,
    starts: Vec<Data>,
}

impl<'j> Job<'j> {
    /// Makes each chain from its stream, if there is memory for `working` numbers in each beside
    /// the draws. `begin` also returns the values at the chain's start.
    pub fn start<C: Send>(
        &mut self,
        working: usize,
        begin: impl Fn(Stream, Ticker<'j>) -> Result<(C, Data), SampleError> + Sync,
    ) -> Result<Vec<C>, SampleError> {
        let (count, width) = (self.settings.chains(), self.search.space.layout.value_count());
        record::check_room(count, self.settings.first_draws(), width, working)?;
        let begin = |index: usize| {
            begin(self.seed.stream(Purpose::Chain, index as u64), Ticker::new(self.progress))
        };
        // Collected whole, so that the error is the first chain's and not the fastest thread's.
        let begun: Vec<Result<_, SampleError>> = (0..count).into_par_iter().map(begin).collect();
        let chains;
        (chains, self.starts) = begun.into_iter().collect::<Result<_, _>>()?;
        Ok(chains)
    }
}

/// Runs a method until the judge, if there is one, is content or asks for what cannot be done.
pub(crate) fn run(
    method: &dyn Method,
    settings: &Settings,
    target: &dyn Target,
    progress: &dyn Progress,
    judge: Option<&dyn Judge>,
) -> Result<Trace, SampleError> {
    settings.check()?;
    check_parameters(target)?;
    let space = &Space::new(target.layout())?;
    let search = &Search { target, space, given: &settings.start };
    let seed = settings.seed.unwrap_or_else(Seed::random);
    // Entering the pool once saves a hand-over between threads at every window.
    rayon::scope(|_| {
        let mut job = Job { settings, search, progress, seed, starts: Vec::new() };
        let chains = method.begin(&mut job)?;
        let mut driver = Driver { job, chains, warmup: 0, undefined: 0, raised: None };
        let trace = driver.draw_afresh()?;
        match judge {
            Some(judge) => driver.satisfy(judge, trace),
            None => Ok(trace),
        }
    })
}

struct Driver<'j> {
    job: Job<'j>,
    chains: Box<dyn Chains + 'j>,
    /// The iterations of each chain that were discarded.
    warmup: usize,
    /// The evaluations that gave NaN among the draws that are kept.
    undefined: u64,
    /// The target acceptance that the judge last asked for.
    raised: Option<f64>,
}

impl<'j> Driver<'j> {
    fn satisfy(&mut self, judge: &dyn Judge, mut trace: Trace) -> Result<Trace, SampleError> {
        let settings = self.job.settings;
        for _ in 0..MOST_REQUESTS {
            let open = self.chains.open_acceptance().filter(|_| settings.warmup != Some(0));
            let freedom = Freedom { draws: settings.draws.is_none(), target_accept: open };
            if freedom == Freedom::default() {
                break;
            }
            match judge.review(&trace, freedom) {
                Request::Draws(total) if freedom.draws && total > trace.draws() => {
                    let Ok(mut record) = self.record(total) else { break };
                    self.expect(total - trace.draws());
                    record.resume(trace);
                    trace = self.fill(record)?;
                }
                Request::TargetAccept(aim) if open.is_some_and(|now| now < aim && aim < 1.0) => {
                    self.warmup += trace.draws();
                    self.raised = Some(aim);
                    self.chains.aim_for(aim);
                    self.chains.allow(judge.budget().saturating_sub(trace.run.gradients));
                    let anew = self.draw_afresh()?;
                    if self.chains.is_spent() {
                        trace.run.gradients = anew.run.gradients;
                        judge.hear_of_refusal();
                        break;
                    }
                    self.chains.allow(u64::MAX);
                    trace = anew;
                    continue;
                }
                _ => break,
            }
            self.describe(&mut trace);
        }
        Ok(trace)
    }

    /// Warms up, and makes the first number of draws.
    fn draw_afresh(&mut self) -> Result<Trace, SampleError> {
        let (draws, mut repeats) = (self.job.settings.first_draws(), 0);
        loop {
            let record = self.record(draws)?;
            self.expect(draws);
            self.warmup += self.chains.warm_up()?;
            self.undefined = 0;
            let mut trace = self.fill(record)?;
            if repeats == MOST_REPEATS || !self.chains.was_premature(&trace, repeats) {
                self.describe(&mut trace);
                return Ok(trace);
            }
            repeats += 1;
            self.warmup += draws;
        }
    }

    fn record(&self, draws: usize) -> Result<Record<'j>, SampleError> {
        let (layout, chains) = (self.job.search.space.layout, self.job.settings.chains());
        Record::new(layout, &self.chains.statistics(), chains, draws, 0)
    }

    fn expect(&self, iterations: usize) {
        self.job.progress.expect(iterations as u64 * self.job.settings.chains() as u64);
    }

    fn fill(&mut self, mut record: Record<'_>) -> Result<Trace, SampleError> {
        let before = self.count(|density| density.undefined);
        self.chains.draw(record.recorders())?;
        self.undefined += self.count(|density| density.undefined) - before;
        record.into_trace()
    }

    fn count(&self, counter: fn(&Density<'_>) -> u64) -> u64 {
        self.chains.densities().into_iter().map(counter).sum()
    }

    fn describe(&self, trace: &mut Trace) {
        self.chains.describe(trace);
        let run = &mut trace.run;
        if let Some(aim) = self.raised {
            run.method += &format!("; target acceptance raised to {aim}");
        }
        run.seed = Some(self.job.seed);
        run.warmup = self.warmup;
        run.gradients = self.count(|density| density.gradients);
        run.undefined = self.count(|density| density.undefined);
        run.starts = self.job.starts.clone();
        // The wild steps of early warm-up overflow in healthy models too, and bias nothing.
        if self.undefined > 0 {
            run.warnings.push(RunWarning::new(
                WarningKind::Undefined,
                format!(
                    "the log density or its gradient was NaN at {} points after warm-up, which \
                     were rejected as if their density were zero",
                    self.undefined
                ),
                "bound the parameters so that the model is defined everywhere",
            ));
        }
    }
}
