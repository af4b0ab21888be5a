//! All the chains of a compound sampler: who moves what, and when warm-up ends.

use std::sync::Arc;

use flujo_core::{Block, BlockKind, Layout, Progress, SampleError, Trace, UnknownName};
use rayon::prelude::*;

use super::directions::MOST_ROTATED;
use super::walker::{COMPARED_DRAWS, Columns, Plan, Walker};
use super::{Phase, Scope, Step, Stepper};
use crate::account;
use crate::density::Density;
use crate::driver::{Chains, Job};
use crate::record::Recorder;
use crate::settings::{check_gradient, failed};
use crate::space::{Integer, Space};
use crate::start::Search;
use crate::warmup::{
    AGREEMENT, SWEEPS, check_continuous, check_whole_numbers, disagreements, history_capacity,
};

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
    let Job { settings, search, progress, .. } = *job;
    let plan = plan(search, assignments, rest)?;
    let dimension = search.space.layout.dimension();
    let history = match plan.steps.iter().any(|step| step.needs_gradient()) {
        true => 10 * history_capacity(dimension, settings.chains()),
        false => 0,
    };
    let working = (COMPARED_DRAWS + history) * dimension + 4 * dimension.min(MOST_ROTATED).pow(2);
    let walkers =
        job.start(working, |stream, ticker| Walker::start(&plan, search, stream, ticker))?;
    let (columns, length) = (Columns::new(&walkers[0]), settings.warmup);
    Ok(Box::new(Walkers { walkers, plan, columns, space: search.space, progress, length }))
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
    let is_left = |block: &&Block| !is_taken[block.variable] && block.kind == BlockKind::Continuous;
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

fn find_block<'l>(layout: &'l Layout, name: &str) -> Result<&'l Block, SampleError> {
    let name_of = |block: &Block| &layout.variables()[block.variable].name;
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
    columns: Columns,
    space: &'j Space<'j>,
    progress: &'j dyn Progress,
    /// That of warm-up, if the user chose it.
    length: Option<usize>,
}

impl Walkers<'_> {
    /// Runs every chain through a window, and says whether the halves of all agree.
    fn run_window(&mut self, length: usize, phase: Phase) -> Result<bool, SampleError> {
        self.progress.expect(length as u64 * self.walkers.len() as u64);
        let learn = |walker: &mut Walker<'_>| walker.learn(length, phase);
        let halves: Vec<_> = self.walkers.par_iter_mut().map(learn).collect();
        let halves = halves.into_iter().collect::<Result<Vec<_>, _>>()?;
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
        self.columns.names.iter().map(String::as_str).collect()
    }

    fn warm_up(&mut self) -> Result<usize, SampleError> {
        if self.space.layout.dimension() == 0 {
            return Ok(0);
        }
        let widest = self.plan.scopes.iter().map(Scope::dimension).max().unwrap_or(0);
        let (least, most, closing) = match self.length {
            Some(total) => (total - total / 5, total - total / 5, total / 5),
            None => {
                let least = if self.plan.swept.is_empty() { 2 * WINDOW } else { SWEEPS };
                (least, LONGEST_LEARNING + WINDOW * widest.min(MOST_ROTATED), WINDOW)
            }
        };
        self.walkers.iter_mut().for_each(|walker| walker.sweep.thaw());
        let mut done = 0;
        while done < most {
            let length = (done / 4).max(WINDOW).min(most - done);
            let agreed = self.run_window(length, Phase::Learning)?;
            done += length;
            if agreed && done >= least && self.steppers().all(Stepper::is_tuned) {
                break;
            }
        }
        self.run_window(closing, Phase::Closing)?;
        self.walkers.iter_mut().for_each(|walker| walker.sweep.freeze());
        Ok(done + closing)
    }

    fn draw(&mut self, recorders: Vec<Recorder<'_>>) -> Result<(), SampleError> {
        let pairs = self.walkers.par_iter_mut().zip(recorders);
        let outcomes: Vec<_> = pairs.map(|(walker, it)| walker.draw(&self.columns, it)).collect();
        outcomes.into_iter().collect()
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
