//! Running a plan for many draws, in parallel.

use std::ops::Range;

use flujo_autodiff::{Executor, MAX_SIZE};
use flujo_core::{Buffer, Purpose, Stream, Trace};
use ndarray::Array2;
use rayon::prelude::*;

use super::overflow::{self, Overflow};
use super::plan::{Draw, Output, Plan};
use crate::ModelError;
use crate::error::element_name;
use crate::simulator::{Values, fill_with_normals};

/// Each thread gets about this many tasks, so that all finish together.
const TASKS_FOR_A_THREAD: usize = 4;

impl Plan<'_> {
    /// The draws with these numbers, as a trace with this many chains.
    pub(super) fn trace(&self, draws: Range<usize>, chains: usize) -> Result<Trace, ModelError> {
        let sizes: Vec<_> = self.outputs.iter().map(|(variable, _)| variable.size()).collect();
        limit(sizes.iter().sum::<usize>().max(1).saturating_mul(draws.len()))?;
        let arrays = sizes.iter().map(|size| {
            Buffer::zeros(size * draws.len())
                .ok_or(ModelError::OutOfMemory { size: size * draws.len() })
        });
        let mut arrays: Vec<_> = arrays.collect::<Result<_, _>>()?;
        let mut rests: Vec<_> = arrays.iter_mut().map(|array| &mut array[..]).collect();
        let tasks = split(draws.clone()).map(|task| {
            (
                rests
                    .iter_mut()
                    .zip(&sizes)
                    .filter_map(|(rest, size)| rest.split_off_mut(..size * task.len()))
                    .collect::<Vec<_>>(),
                task,
            )
        });
        let tasks: Vec<_> = tasks.collect();
        let outcomes = tasks.into_par_iter().map(|(mut parts, task)| {
            let (mut worker, mut overflows) = (Worker::new(self), Vec::new());
            for (row, draw) in task.enumerate() {
                worker.start(draw)?;
                for (output, (part, &size)) in parts.iter_mut().zip(&sizes).enumerate() {
                    worker.write(output, &mut part[row * size..][..size])?;
                }
                overflows.extend(worker.overflow.take());
            }
            Ok(overflows)
        });
        let overflows = Vec::from_iter(first_error(outcomes.collect())?.into_iter().flatten());

        let mut trace = Trace::new(chains, draws.len().checked_div(chains).unwrap_or(0));
        for ((variable, _), values) in self.outputs.iter().zip(arrays) {
            trace.insert_buffer(variable.clone(), values)?;
        }
        trace.run.method = "forward simulation".to_owned();
        trace.run.seed = Some(self.seed);
        trace.run.warnings.extend(overflow::warning(&overflows, draws.len()));
        Ok(trace)
    }

    /// A statistic of the only output, in each draw.
    pub(super) fn statistic(
        &self,
        statistic: &(dyn Fn(&[f64]) -> f64 + Sync),
    ) -> Result<Array2<f64>, ModelError> {
        limit(self.count())?;
        let parts = split(0..self.count()).collect::<Vec<_>>().into_par_iter().map(|task| {
            let (mut worker, mut values) = (Worker::new(self), vec![0.0; self.outputs[0].0.size()]);
            task.map(|draw| {
                worker.start(draw)?;
                worker.write(0, &mut values).map(|()| statistic(&values))
            })
            .collect::<Result<Vec<_>, _>>()
        });
        let values = first_error(parts.collect())?.concat();
        Ok(Array2::from_shape_vec((self.chains, self.draws), values)
            .expect("each draw gave one value"))
    }
}

fn limit(size: usize) -> Result<(), ModelError> {
    if size > MAX_SIZE { Err(ModelError::TooLarge { size, limit: MAX_SIZE }) } else { Ok(()) }
}

fn split(draws: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let size = draws.len().div_ceil(TASKS_FOR_A_THREAD * rayon::current_num_threads()).max(1);
    draws.clone().step_by(size).map(move |start| start..draws.end.min(start + size))
}

/// The error of the earliest draw, whichever thread met one first.
fn first_error<T>(outcomes: Vec<Result<T, ModelError>>) -> Result<Vec<T>, ModelError> {
    outcomes.into_iter().collect()
}

/// The working memory of one thread.
struct Worker<'p, 'm> {
    plan: &'p Plan<'m>,
    draw: usize,
    /// Every parameter's value in the current draw.
    state: Vec<f64>,
    forms: Executor,
    stages: Vec<Option<Drawer<'p>>>,
    outputs: Vec<Writer<'p>>,
    /// The first in the current draw.
    overflow: Option<Overflow>,
}

enum Writer<'p> {
    Parameter(Range<usize>),
    Derived(Executor, Option<&'p str>),
    Outcome(Drawer<'p>),
}

impl<'p, 'm> Worker<'p, 'm> {
    fn new(plan: &'p Plan<'m>) -> Self {
        let writer = |(_, output): &'p (_, Output)| match output {
            Output::Parameter(slot) => Writer::Parameter(slot.clone()),
            Output::Derived(program, reason) => {
                Writer::Derived(program.executor(), reason.as_deref())
            }
            Output::Outcome(draw) => Writer::Outcome(Drawer::new(draw)),
        };
        Self {
            plan,
            draw: 0,
            overflow: None,
            state: vec![0.0; plan.forms.input_length() + plan.forms.output_length()],
            forms: plan.forms.executor(),
            stages: plan.stages.iter().map(|stage| stage.drawn.as_ref().map(Drawer::new)).collect(),
            outputs: plan.outputs.iter().map(writer).collect(),
        }
    }

    /// A stream for one part of the current draw: 0 for the parameters, and one for each output.
    /// An outcome is then the same whether or not the others are drawn.
    fn stream(&self, part: usize) -> Stream {
        let mut stream = self.plan.seed.stream(Purpose::Simulation, self.draw as u64);
        stream.set_stream(part as u64);
        stream
    }

    /// Gives every parameter its value in this draw.
    fn start(&mut self, draw: usize) -> Result<(), ModelError> {
        (self.draw, self.overflow) = (draw, None);
        let mut stream = self.stream(0);
        let length = self.plan.forms.input_length();
        let (state, forms) = self.state.split_at_mut(length);
        fill_with_normals(&mut state[length - self.plan.fresh_count..], &mut stream);
        for (stage, drawer) in self.plan.stages.iter().zip(&mut self.stages) {
            if let Some(drawer) = drawer {
                drawer.executor.run(state, &mut drawer.inputs);
                let (earlier, rest) = state.split_at_mut(stage.slot.start);
                let prior = self.plan.is_prior.then_some(&*earlier);
                let found =
                    drawer.simulate(draw, &mut stream, &mut rest[..stage.slot.len()], prior)?;
                self.overflow = self.overflow.take().or(found);
            }
            let slot = &mut state[stage.slot.clone()];
            if let Some(values) = &stage.fixed {
                slot.copy_from_slice(values);
            }
            if let Some((draws, old_width, new_width)) = &stage.copied {
                let values = crate::draws::nth_draw(draws, draw);
                for (old, new) in values.chunks(*old_width).zip(slot.chunks_mut(*new_width)) {
                    new[..old.len()].copy_from_slice(old);
                }
            }
        }
        if !forms.is_empty() {
            self.forms.run(state, forms);
        }
        Ok(())
    }

    fn write(&mut self, output: usize, values: &mut [f64]) -> Result<(), ModelError> {
        let mut stream = self.stream(self.plan.skipped + output + 1);
        match &mut self.outputs[output] {
            Writer::Parameter(slot) => values.copy_from_slice(&self.state[slot.clone()]),
            Writer::Derived(executor, reason) => {
                executor.run(&self.state, values);
                if let Some(reason) = reason.filter(|_| values.iter().any(|value| value.is_nan())) {
                    let element = self.plan.outputs[output].0.name.clone();
                    return Err(ModelError::Simulation {
                        element,
                        draw: self.draw,
                        reason: reason.to_owned(),
                    });
                }
            }
            Writer::Outcome(drawer) => {
                drawer.executor.run(&self.state, &mut drawer.inputs);
                let prior = self.plan.is_prior.then_some(&self.state[..]);
                let found = drawer.simulate(self.draw, &mut stream, values, prior)?;
                self.overflow = self.overflow.take().or(found);
            }
        }
        Ok(())
    }
}

struct Drawer<'p> {
    draw: &'p Draw,
    executor: Executor,
    inputs: Vec<f64>,
    /// Room for all the elements, if only some are kept.
    whole: Vec<f64>,
}

impl<'p> Drawer<'p> {
    fn new(draw: &'p Draw) -> Self {
        let whole = vec![0.0; if draw.kept.is_some() { draw.shape.size() } else { 0 }];
        Self {
            draw,
            executor: draw.program.executor(),
            inputs: vec![0.0; draw.program.output_length()],
            whole,
        }
    }

    /// `prior` holds the parameters so far, if they come from the prior.
    fn simulate(
        &mut self,
        number: usize,
        stream: &mut Stream,
        values: &mut [f64],
        prior: Option<&[f64]>,
    ) -> Result<Option<Overflow>, ModelError> {
        let Draw { name, places, simulator, request, shape, is_sorted, kept, .. } = self.draw;
        let whole = if kept.is_some() { &mut self.whole[..] } else { &mut *values };
        let mut attempt = |memory: &[f64], whole: &mut [f64]| {
            whole
                .iter_mut()
                .zip(self.draw.points.iter().cycle())
                .for_each(|(value, &x)| *value = x);
            simulator.simulate(*request, Values { memory, places }, *shape, whole, stream)
        };
        let mut overflow = None;
        if let Err((element, reason)) = attempt(&self.inputs, whole) {
            let element = element_name(name, *shape, element);
            let retry = |inputs: &[f64], whole: &mut [f64]| attempt(inputs, whole).is_ok();
            if !prior.is_some_and(|prior| overflow::recover(prior, &mut self.inputs, whole, retry))
            {
                return Err(ModelError::Simulation { element, draw: number, reason });
            }
            let account = format!("`{element}` in draw {number} ({reason})");
            overflow = Some(Overflow { variable: name.clone(), account });
        }
        for (value, &element) in values.iter_mut().zip(kept.iter().flatten()) {
            *value = self.whole[element];
        }
        if *is_sorted {
            values.sort_unstable_by(f64::total_cmp);
        }
        Ok(overflow)
    }
}
