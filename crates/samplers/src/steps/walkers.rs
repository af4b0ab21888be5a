//! All the chains of a compound sampler: who moves what, and when warm-up ends.

use std::sync::Arc;

use flujo_core::{BlockKind, Layout, ParameterBlock, SampleError, Trace, UnknownName};

use super::directions::MOST_ROTATED;
use super::walker::{COMPARED_DRAWS, Plan, Walker};
use super::{Phase, Scope, Step, Stepper};
use crate::account;
use crate::density::Density;
use crate::driver::{Chains, Job, Leg, Runner};
use crate::runaway::{check_continuous, check_whole_numbers};
use crate::saved::saves_fields;
use crate::settings::{check_gradient, failed};
use crate::space::{Integer, Space};
use crate::start::Search;
use crate::warmup::{AGREEMENT, SWEEPS, disagreements, history_vectors};

/// The shortest window after which the chains are compared, and the closing one.
const WINDOW: usize = 60;
/// Automatic warm-up learns for at most this many iterations, and [`WINDOW`] more for each
/// coordinate of a covariance.
const LONGEST_LEARNING: usize = 3000;

/// A step, and the names of the variables that it moves.
pub(super) type Assignment = (Vec<String>, Arc<dyn Step>);

/// Starts chains in which `rest` moves the continuous variables that are not assigned.
pub(super) fn begin<'j>(
    job: &mut Job<'j>,
    assignments: &[Assignment],
    rest: Arc<dyn Step>,
) -> Result<Box<dyn Chains + 'j>, SampleError> {
    let Job { settings, search, .. } = *job;
    let plan = plan(search, assignments, rest)?;
    let dimension = search.space.layout.dimension();
    let history = match plan.steps.iter().any(|step| step.needs_gradient()) {
        true => history_vectors(dimension, settings.chains()),
        false => 0,
    };
    let working = (COMPARED_DRAWS + history) * dimension + 4 * dimension.min(MOST_ROTATED).pow(2);
    let walkers = job.start(working, |stream| Walker::start(&plan, search, stream))?;
    let (space, length) = (search.space, settings.warmup);
    Ok(Box::new(Walkers { walkers, plan, space, length, learned: None }))
}

fn plan<'t>(
    search: &Search<'t>,
    assignments: &[Assignment],
    rest: Arc<dyn Step>,
) -> Result<Plan<'t>, SampleError> {
    let Search { target, space, .. } = *search;
    let layout = target.layout();
    let mut is_taken = vec![false; layout.variables().len()];
    let mut parts = Vec::new();
    for (names, step) in assignments {
        if names.is_empty() {
            return Err(failed(format!("{} was given no variable; name one", step.name())));
        }
        let mut blocks = Vec::new();
        for name in names {
            let block = find_block(layout, name)?;
            if std::mem::replace(&mut is_taken[block.variable], true) {
                return Err(failed(format!("`{name}` is named twice; give it to one step")));
            }
            if block.kind != BlockKind::Continuous && !step.moves_whole_numbers() {
                return Err(failed(format!(
                    "{} cannot move `{name}`, which is discrete; name it in no step, and it gets \
                     Gibbs or Metropolis steps",
                    step.name()
                )));
            }
            blocks.push(block);
        }
        parts.push((blocks, step.clone()));
    }
    let is_left =
        |block: &&ParameterBlock| !is_taken[block.variable] && block.kind == BlockKind::Continuous;
    parts.push((layout.blocks().iter().filter(is_left).collect(), rest));

    let (mut steps, mut scopes) = (Vec::new(), Vec::new());
    for (blocks, step) in parts {
        let coordinates: Vec<_> = blocks.iter().flat_map(|it| it.coordinates.clone()).collect();
        if coordinates.is_empty() {
            continue;
        }
        if step.needs_gradient() {
            check_gradient(target, &step.name())?;
        }
        let is_own = |range: &&Integer| blocks.iter().any(|it| it.variable == range.variable);
        let integers = space.integers.iter().filter(is_own).copied().collect();
        scopes.push(Scope { target, blocks, coordinates, integers });
        steps.push(step);
    }
    let swept = space.integers.iter().filter(|range| !is_taken[range.variable]).copied().collect();
    Ok(Plan { steps, scopes: scopes.into(), swept })
}

fn find_block<'l>(layout: &'l Layout, name: &str) -> Result<&'l ParameterBlock, SampleError> {
    let name_of = |block: &ParameterBlock| &layout.variables()[block.variable].name;
    if let Some(block) = layout.blocks().iter().find(|block| name_of(block) == name) {
        return Ok(block);
    }
    Err(failed(match layout.variables().iter().any(|variable| variable.name == name) {
        true => format!("`{name}` is derived or summed out, so no step moves it; leave it out"),
        false => {
            UnknownName::new("parameter", name, layout.blocks().iter().map(name_of)).to_string()
        }
    }))
}

struct Walkers<'j> {
    walkers: Vec<Walker<'j>>,
    plan: Plan<'j>,
    space: &'j Space<'j>,
    /// That of warm-up, if the user chose it.
    length: Option<usize>,
    /// The iterations of the present warm-up before this window.
    learned: Option<usize>,
}

impl Walkers<'_> {
    /// Whether the halves of all the chains agree at the end of a window, unless one has run away.
    fn have_agreed(&mut self) -> Result<bool, SampleError> {
        let halves: Vec<_> = self.walkers.iter_mut().filter_map(|it| it.halves.take()).collect();
        for walker in &self.walkers {
            let position = walker.conditional.whole_position();
            check_continuous(self.space, self.space.continuous.iter().map(|&at| position[at]))?;
            check_whole_numbers(self.space, position)?;
        }
        Ok(disagreements(halves.as_flattened()).iter().all(|&ratio| ratio < AGREEMENT))
    }

    fn steppers(&self) -> impl Iterator<Item = &dyn Stepper> {
        self.walkers.iter().flat_map(|walker| &walker.steppers).map(|stepper| &**stepper)
    }
}

impl Chains for Walkers<'_> {
    fn statistics(&self) -> Vec<&str> {
        self.walkers[0].columns.names.iter().map(String::as_str).collect()
    }

    fn settings(&self) -> Vec<(&str, String)> {
        let steps = self.plan.steps.iter().zip(self.plan.scopes.iter()).map(|(step, scope)| {
            let names: Vec<_> = scope.variables().map(|it| it.0.name.as_str()).collect();
            let settings = Some(step.settings()).filter(|settings| !settings.is_empty());
            let settings = settings.map(|settings| format!(" ({settings})")).unwrap_or_default();
            format!("{}{settings} for {}", step.name(), names.join(", "))
        });
        vec![("method", steps.collect::<Vec<_>>().join(", then "))]
    }

    fn runners(&mut self) -> Vec<&mut dyn Runner> {
        self.walkers.iter_mut().map(|walker| walker as _).collect()
    }

    fn meet(&mut self) -> Result<Option<Leg>, SampleError> {
        if self.space.layout.dimension() == 0 {
            return Ok(None);
        }
        let widest = self.plan.scopes.iter().map(Scope::dimension).max().unwrap_or(0);
        let (least, most, closing) = match self.length {
            Some(total) => (total - total / 5, total - total / 5, total / 5),
            None => {
                let least = if self.plan.swept.is_empty() { 2 * WINDOW } else { SWEEPS };
                (least, LONGEST_LEARNING + WINDOW * widest.min(MOST_ROTATED), WINDOW)
            }
        };
        let (mut done, mut is_settled) = (0, false);
        if let Some(learned) = self.learned.take() {
            let (agreed, (length, phase)) = (self.have_agreed()?, self.walkers[0].window);
            if phase == Phase::Closing {
                self.walkers.iter_mut().for_each(|walker| walker.sweep.freeze());
                return Ok(None);
            }
            done = learned + length;
            is_settled = agreed && done >= least && self.steppers().all(Stepper::is_tuned);
        }
        let window = match is_settled || done == most {
            true => (closing, Phase::Closing),
            false => ((done / 4).max(WINDOW).min(most - done), Phase::Learning),
        };
        for walker in &mut self.walkers {
            walker.sweep.thaw();
            walker.window = window;
        }
        self.learned = Some(done);
        let learning =
            if window.1 == Phase::Closing { 0 } else { window.0.max(least.saturating_sub(done)) };
        Ok(Some(Leg { length: window.0, foreseen: learning + closing }))
    }

    fn open_acceptance(&self) -> Option<f64> {
        self.steppers().find_map(Stepper::open_acceptance)
    }

    fn aim_for(&mut self, acceptance: f64) {
        let steppers = self.walkers.iter_mut().flat_map(|walker| &mut walker.steppers);
        let open = steppers.filter(|stepper| stepper.open_acceptance().is_some());
        open.for_each(|stepper| stepper.aim_for(acceptance));
    }

    fn densities(&self) -> Vec<&Density<'_>> {
        self.walkers.iter().map(|walker| &walker.conditional.density).collect()
    }

    fn log_densities(&self) -> Vec<f64> {
        self.walkers.iter().map(|walker| walker.conditional.log_density()).collect()
    }

    saves_fields!(learned);

    fn describe(&self, trace: &mut Trace) {
        let Plan { steps, scopes, swept } = &self.plan;
        let moves = steps.iter().zip(scopes.iter()).map(|(step, scope)| {
            (step.name(), scope.blocks.iter().map(|block| block.variable).collect())
        });
        let unsettled = account::unsettled(trace, self.space.layout);
        let run = &mut trace.run;
        run.method = account::method(moves.collect(), self.space, swept);
        run.warnings.extend(unsettled);
        let sweeps = self.walkers.iter().map(|walker| &walker.sweep);
        run.warnings.extend(account::locked_variables(sweeps, self.space, swept));
    }
}
