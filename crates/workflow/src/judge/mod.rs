//! Deciding whether a fit should go on, and how.

mod screen;

use std::sync::{Mutex, MutexGuard, PoisonError};

use flujo_core::{Freedom, Judge, Origin, Request, Role, Trace, Variable};
use flujo_diagnostics::{ESS_PER_CHAIN, RHAT_LIMIT, Summary, Undefined};
use flujo_model::Model;
use ndarray::Axis;
use serde::{Deserialize, Serialize};

use crate::diagnosis::{Element, Grouping, find_wall, in_memory, is_improper};

/// A fit may spend this many times the gradients of its first round, or [`LEAST_BUDGET`] if more.
const BUDGET_IN_ROUNDS: u64 = 10;
const LEAST_BUDGET: u64 = 1_000_000;
/// Chains grow until the trace holds this many numbers at most, which is 4.3 GB.
const MOST_NUMBERS: usize = 1 << 29;
/// Each round but the last spends a good share of the budget, so this is only a backstop.
const MOST_ROUNDS: usize = 24;

/// The target acceptances that are tried in turn.
const ACCEPTANCES: [f64; 3] = [0.95, 0.99, 0.999];
/// Exact statistics are computed for this many elements at a time.
const BLOCK: usize = 32;

/// The bulk and tail ESS that chains need.
pub(crate) fn least_ess(chains: usize) -> usize {
    ESS_PER_CHAIN * chains.max(4)
}

/// Why a fit stopped short of being good enough.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Limit {
    /// The next round would have passed this many gradients.
    Gradients(u64),
    /// Longer chains would take too much memory.
    Memory,
}

/// What has happened so far. Checkpoints hold these fields, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    pub limit: Option<Limit>,
    /// The target acceptance, if it was raised.
    pub raised_to: Option<f64>,
    raised_before: Option<f64>,
    rounds: usize,
    budget: u64,
    first_draws: usize,
    /// The gradients spent at the last review, and the draws that have been kept since.
    spent: u64,
    kept: usize,
    /// The share of divergent transitions when the acceptance was last raised.
    divergent: f64,
}

/// Asks for a higher acceptance or more draws, as long as that is likely to help and is affordable.
pub(crate) struct GoodEnough<'m> {
    model: &'m Model,
    history: Mutex<History>,
}

impl<'m> GoodEnough<'m> {
    pub(crate) fn new(model: &'m Model) -> Self {
        Self { model, history: Mutex::default() }
    }

    pub(crate) fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Judge for GoodEnough<'_> {
    fn review(&self, trace: &Trace, freedom: Freedom) -> Request {
        let history = &mut *self.history();
        let cost = history.begin_review(trace);
        if trace.run.origin != Origin::Chains
            || history.rounds > MOST_ROUNDS
            || is_improper(self.model, trace)
        {
            return Request::Stop;
        }
        let mut next = *history;
        let raise = freedom.target_accept.and_then(|now| next.raise(self.model, trace, now, cost));
        let request = raise.or_else(|| freedom.draws.then(|| next.lengthen(trace, cost)).flatten());
        // A model that is too coarse will be fitted anew in any case.
        let is_coarse = || self.model.review(&in_memory(trace)).finer.is_some();
        if request.is_some() && history.rounds == 1 && is_coarse() {
            return Request::Stop;
        }
        *history = next;
        request.unwrap_or(Request::Stop)
    }

    fn budget(&self) -> u64 {
        self.history().budget
    }

    fn hear_of_refusal(&self) {
        let history = &mut *self.history();
        history.raised_to = history.raised_before;
        history.limit = Some(Limit::Gradients(history.budget));
    }

    fn save(&self) -> Vec<u8> {
        let history = *self.history();
        postcard::to_allocvec(&history).unwrap_or_default()
    }

    fn restore(&self, saved: &[u8]) -> bool {
        let history = &mut *self.history();
        postcard::from_bytes(saved).map(|saved| *history = saved).is_ok()
    }
}

impl History {
    /// Returns the gradients that the last round took for each draw that it added to the chains.
    fn begin_review(&mut self, trace: &Trace) -> f64 {
        let gradients = trace.run.gradients;
        if self.rounds == 0 {
            self.budget = gradients.saturating_mul(BUDGET_IN_ROUNDS).max(LEAST_BUDGET);
            self.first_draws = trace.draws();
        }
        let added = trace.draws().saturating_sub(self.kept).max(1);
        // A method that counts no gradients is taken to use one for each draw.
        let cost = gradients.saturating_sub(self.spent) as f64 / added as f64;
        (self.spent, self.kept, self.limit) = (gradients, trace.draws(), None);
        self.rounds += 1;
        cost.max(trace.chains() as f64)
    }

    fn left(&self) -> f64 {
        self.budget.saturating_sub(self.spent) as f64
    }

    /// A higher acceptance, if there are divergences that it may cure.
    fn raise(&mut self, model: &Model, trace: &Trace, now: f64, cost: f64) -> Option<Request> {
        let count = trace.divergences();
        let share = count as f64 / (trace.chains() * trace.draws()) as f64;
        let next = ACCEPTANCES.into_iter().find(|&next| next > now).filter(|_| count > 0)?;
        // Divergences come in bursts, so one rise that did not help says little. The last is dear,
        // and is kept for a few that remain or for many that are falling.
        let is_futile = now >= ACCEPTANCES[1] && share > 0.005_f64.max(0.5 * self.divergent);
        if is_futile || find_wall(model, &in_memory(trace)).is_some() {
            return None;
        }
        // Rejections fall in proportion to the step size or its square.
        let slowing = ((1.0 - now) / (1.0 - next)).sqrt();
        if slowing * cost * self.first_draws as f64 > self.left() {
            self.limit = Some(Limit::Gradients(self.budget));
            return None;
        }
        self.raised_before = self.raised_to;
        (self.raised_to, self.divergent, self.kept) = (Some(next), share, 0);
        Some(Request::TargetAccept(next))
    }

    /// More draws, if the chains need them and can get enough.
    fn lengthen(&mut self, trace: &Trace, cost: f64) -> Option<Request> {
        let Shortfall { ess, rhat } = shortfall(trace)?;
        let draws = trace.draws() as f64;
        let width = trace.all_variables().into_iter().map(Variable::size).sum::<usize>();
        let by_memory = (MOST_NUMBERS / (trace.chains() * width).max(1)) as f64 / draws;
        let by_budget = 1.0 + self.left() / cost / draws;
        let affordable = by_memory.min(by_budget);
        // An ESS of a few dozen may be wrong by a factor of two.
        if affordable < 1.2_f64.max(0.5 * ess) {
            let by_gradients = Limit::Gradients(self.budget);
            self.limit = Some(if by_memory < by_budget { Limit::Memory } else { by_gradients });
            return None;
        }
        let growth = (1.3 * ess.max(rhat)).clamp(1.5, 4.0).min(affordable);
        let wanted = (growth * draws) as usize;
        let round = if wanted >= 1000 { 100 } else { 1 };
        Some(Request::Draws(wanted / round * round))
    }
}

/// How many times longer the chains must be, by each statistic of the worst element.
#[derive(Clone, Copy, Debug, Default)]
struct Shortfall {
    ess: f64,
    rhat: f64,
}

/// The shortfall, unless there is none or longer chains would not make it up.
fn shortfall(trace: &Trace) -> Option<Shortfall> {
    let needed = least_ess(trace.chains()) as f64;
    for block in screen::doubtful(trace, needed).chunks(BLOCK) {
        let chosen = gather(trace, block)?;
        let (summary, mut worst) = (Summary::of(&chosen), Shortfall::default());
        for element in Element::all(&chosen, &summary) {
            if Grouping::of(&element).is_some() {
                return None;
            }
            let row = element.row;
            // A random walk that has seldom moved ties its draws, and more of them cure that.
            let is_tied = row.role == Role::Parameter && row.ess_tail == Err(Undefined::Tied);
            let ess = row.least_ess().map_or(0.0, |ess| needed / ess);
            let excess = |rhat: f64| rhat * rhat - 1.0;
            worst.ess = worst.ess.max(ess).max(if is_tied { 2.0 } else { 0.0 });
            worst.rhat = worst.rhat.max(row.rhat.map_or(0.0, excess) / excess(RHAT_LIMIT));
        }
        if worst.ess.max(worst.rhat) > 1.0 {
            return Some(worst);
        }
    }
    None
}

/// A trace of these elements alone, unless one is on disk and cannot be read.
fn gather(trace: &Trace, elements: &[(&Variable, usize)]) -> Option<Trace> {
    let mut chosen = Trace::new(trace.chains(), trace.draws());
    for (index, &(variable, element)) in elements.iter().enumerate() {
        let elements = element..element + 1;
        let values = match trace.stored().iter().find(|it| it.variable().name == variable.name) {
            Some(stored) => stored.read(elements).ok()?,
            None => trace
                .get(&variable.name)
                .ok()?
                .flat()
                .slice_axis(Axis(2), elements.into())
                .to_owned(),
        };
        chosen.insert(Variable::new(&index.to_string(), variable.role, Vec::new()), values).ok()?;
    }
    Some(chosen)
}
