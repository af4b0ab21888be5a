//! One chain of a compound sampler.

use std::sync::Arc;

use flujo_core::{Data, SampleError, Stream, statistic};

use super::{Conditional, Phase, Scope, Step, Stepper};
use crate::density::Density;
use crate::integer::Sweep;
use crate::progress::Ticker;
use crate::record::Recorder;
use crate::settings::failed;
use crate::space::Integer;
use crate::start::Search;
use crate::warmup::Moments;

/// The most draws of a window that are kept to compare the chains.
pub(super) const COMPARED_DRAWS: usize = 100;

/// Which step moves which coordinates.
pub(super) struct Plan<'t> {
    pub steps: Vec<Arc<dyn Step>>,
    /// One for each step.
    pub scopes: Arc<[Scope<'t>]>,
    /// The whole numbers that are in no scope.
    pub swept: Vec<Integer>,
}

pub(super) struct Walker<'t> {
    pub conditional: Conditional<'t>,
    pub steppers: Vec<Box<dyn Stepper>>,
    pub sweep: Sweep,
    stream: Stream,
    ticker: Ticker<'t>,
}

impl<'t> Walker<'t> {
    /// A chain, and the values at its start.
    pub fn start(
        plan: &Plan<'t>,
        search: &Search<'t>,
        mut stream: Stream,
        ticker: Ticker<'t>,
    ) -> Result<(Self, Data), SampleError> {
        let steps = plan.steps.iter().zip(plan.scopes.iter());
        let steppers = steps.map(|(step, scope)| step.stepper(scope)).collect::<Result<_, _>>()?;
        let mut density = Density::new(search.target);
        density.uses_gradient = plan.steps.iter().any(|step| step.needs_gradient());
        let start = search.find(&mut density, &mut stream)?;
        let values = search.values(&mut density, &start, &mut stream);
        let conditional = Conditional::new(density, start, plan.scopes.clone());
        Ok((Self { conditional, steppers, sweep: Sweep::new(&plan.swept), stream, ticker }, values))
    }

    /// One iteration: a sweep of the whole numbers, and then each step in turn.
    fn advance(&mut self, phase: Phase) -> Result<(), SampleError> {
        let Self { conditional, steppers, sweep, stream, ticker } = self;
        conditional.sweep(sweep, stream);
        for (turn, stepper) in steppers.iter_mut().enumerate() {
            conditional
                .take_turn(turn, |conditional| stepper.advance(conditional, phase, stream))?;
            if !conditional.log_density().is_finite() {
                let names = conditional.scope().variables().map(|it| format!("`{}`", it.0.name));
                return Err(failed(format!(
                    "the step for {} moved to where the density is zero or undefined; it must \
                     reject such a candidate",
                    names.collect::<Vec<_>>().join(", ")
                )));
            }
        }
        ticker.tick();
        Ok(())
    }

    /// Runs a window of warm-up, and returns the moments of its two halves.
    pub fn learn(&mut self, length: usize, phase: Phase) -> Result<[Moments; 2], SampleError> {
        let width = self.conditional.whole_position().len() + 1;
        let stride = length.div_ceil(COMPARED_DRAWS);
        let mut rows = Vec::with_capacity(length.min(COMPARED_DRAWS) * width);
        for iteration in 0..length {
            self.advance(phase)?;
            if iteration % stride == 0 {
                rows.extend_from_slice(self.conditional.whole_position());
                rows.push(self.conditional.log_density());
            }
        }
        self.ticker.flush();
        let (first, second) = rows.split_at(rows.len() / width / 2 * width);
        Ok([first, second].map(|rows| Moments::new(rows, width, width)))
    }

    pub fn draw(
        &mut self,
        columns: &Columns,
        mut recorder: Recorder<'_>,
    ) -> Result<(), SampleError> {
        let mut row = vec![0.0; columns.names.len().max(1)];
        for _ in 0..recorder.room() {
            self.advance(Phase::Frozen)?;
            row.fill(f64::NEG_INFINITY);
            row[0] = self.conditional.log_density();
            let statistics = self.steppers.iter().flat_map(|stepper| stepper.statistics());
            for (&column, &(_, value)) in columns.places.iter().zip(statistics) {
                row[column] = value.max(row[column]);
            }
            let (density, position) = self.conditional.parts();
            recorder.write(density.evaluator(), position, &mut self.stream, &row);
        }
        self.ticker.flush();
        Ok(())
    }
}

/// The trace's statistics: the log density, and then those of the steps.
pub(super) struct Columns {
    pub names: Vec<String>,
    /// The column of each statistic of each step.
    places: Vec<usize>,
}

impl Columns {
    /// A name that is taken gains the number of its step. All steps share one flag for divergence.
    pub fn new(walker: &Walker<'_>) -> Self {
        let (mut names, mut places) = (Vec::new(), Vec::new());
        if !walker.conditional.whole_position().is_empty() {
            names.push(statistic::LOG_DENSITY.to_owned());
        }
        for (index, stepper) in walker.steppers.iter().enumerate() {
            for &(name, _) in stepper.statistics() {
                let known = names.iter().position(|known| known == name);
                places.push(known.filter(|_| name == statistic::DIVERGING).unwrap_or_else(|| {
                    let suffix = known.map_or(String::new(), |_| format!("_{}", index + 1));
                    names.push(format!("{name}{suffix}"));
                    names.len() - 1
                }));
            }
        }
        Self { names, places }
    }
}
