//! One chain of a compound sampler.

use std::sync::Arc;

use flujo_core::{Data, SampleError, Stream, statistic};

use super::{Conditional, Phase, Scope, Step, Stepper};
use crate::density::Density;
use crate::driver::Runner;
use crate::integer::Sweep;
use crate::record::Recorder;
use crate::saved::{decode, encode, pack, unpack};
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
    pub columns: Columns,
    /// The statistics of a draw.
    row: Vec<f64>,
    /// The length and phase of the present window.
    pub window: (usize, Phase),
    /// Some of its positions, each with its log density.
    visited: Vec<f64>,
    /// The moments of their halves, once it has ended.
    pub halves: Option<[Moments; 2]>,
    /// The name of a step that cannot be saved.
    unsaved: Option<String>,
}

impl<'t> Walker<'t> {
    /// A chain, and the values at its start.
    pub(super) fn start(
        plan: &Plan<'t>,
        search: &Search<'t>,
        mut stream: Stream,
    ) -> Result<(Self, Data), SampleError> {
        let steps = plan.steps.iter().zip(plan.scopes.iter());
        let steppers: Vec<_> =
            steps.map(|(step, scope)| step.stepper(scope)).collect::<Result<_, _>>()?;
        let mut density = Density::new(search.target);
        density.uses_gradient = plan.steps.iter().any(|step| step.needs_gradient());
        let start = search.find(&mut density, &mut stream)?;
        let values = search.values(&mut density, &start, &mut stream);
        let conditional = Conditional::new(density, start, plan.scopes.clone());
        let columns = Columns::new(&steppers, !conditional.whole_position().is_empty());
        let unsaved = steppers.iter().position(|stepper| stepper.save().is_none());
        let walker = Self {
            conditional,
            steppers,
            sweep: Sweep::new(&plan.swept),
            stream,
            row: vec![0.0; columns.names.len().max(1)],
            columns,
            window: (0, Phase::Learning),
            visited: Vec::new(),
            halves: None,
            unsaved: unsaved.map(|step| plan.steps[step].name()),
        };
        Ok((walker, values))
    }

    /// One iteration: a sweep of the whole numbers, and then each step in turn.
    fn advance(&mut self, phase: Phase) -> Result<(), SampleError> {
        let Self { conditional, steppers, sweep, stream, .. } = self;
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
        Ok(())
    }
}

impl Runner for Walker<'_> {
    fn learn(&mut self, step: usize) -> Result<(), SampleError> {
        let ((length, phase), width) = (self.window, self.conditional.whole_position().len() + 1);
        if step == length {
            let rows = std::mem::take(&mut self.visited);
            let (first, second) = rows.split_at(rows.len() / width / 2 * width);
            self.halves = Some([first, second].map(|rows| Moments::new(rows, width, width)));
            return Ok(());
        }
        if step == 0 {
            self.visited.reserve_exact(length.min(COMPARED_DRAWS) * width);
        }
        self.advance(phase)?;
        if step.is_multiple_of(length.div_ceil(COMPARED_DRAWS)) {
            self.visited.extend_from_slice(self.conditional.whole_position());
            self.visited.push(self.conditional.log_density());
        }
        Ok(())
    }

    fn draw(&mut self, recorder: &mut Recorder<'_>) -> Result<(), SampleError> {
        self.advance(Phase::Frozen)?;
        let row = &mut self.row;
        row.fill(f64::NEG_INFINITY);
        row[0] = self.conditional.log_density();
        let statistics = self.steppers.iter().flat_map(|stepper| stepper.statistics());
        for (&column, &(_, value)) in self.columns.places.iter().zip(statistics) {
            row[column] = value.max(row[column]);
        }
        let (density, position) = self.conditional.parts();
        recorder.write(density.evaluator(), position, &mut self.stream, row);
        Ok(())
    }

    fn save(&self) -> Result<Vec<u8>, SampleError> {
        let Self { sweep, window, visited, halves, .. } = self;
        let mut parts = Vec::from(self.conditional.save());
        parts.push(encode(&(sweep, window, visited, halves, self.stream.get_word_pos())));
        for stepper in &self.steppers {
            parts.push(stepper.save().ok_or_else(|| SampleError::Checkpoint {
                reason: format!(
                    "{} cannot be saved, or sent to another process; implement `Stepper::save`",
                    self.unsaved.as_deref().unwrap_or("a step")
                ),
            })?);
        }
        Ok(pack(&parts))
    }

    fn restore(&mut self, saved: &[u8]) -> Option<()> {
        let [place, density, own, ref steps @ ..] = unpack(saved)?[..] else { return None };
        let words;
        (self.sweep, self.window, self.visited, self.halves, words) = decode(own)?;
        self.stream.set_word_pos(words);
        self.conditional.restore([place, density])?;
        self.steppers.iter_mut().zip(steps).all(|(it, saved)| it.restore(saved)).then_some(())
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
    fn new(steppers: &[Box<dyn Stepper>], has_density: bool) -> Self {
        let (mut names, mut places) = (Vec::new(), Vec::new());
        if has_density {
            names.push(statistic::LOG_DENSITY.to_owned());
        }
        for (index, stepper) in steppers.iter().enumerate() {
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
