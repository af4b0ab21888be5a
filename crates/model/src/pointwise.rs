//! The log likelihood of each row in each draw, computed on demand.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use flujo_autodiff::{Compiler, MAX_SIZE, NodeId, Shape};
use flujo_core::{Data, Purpose, Seed, Trace};
use ndarray::{Array3, ArrayView3};
use rayon::prelude::*;

use crate::component::Goal;
use crate::error::element_name;
use crate::observed::present_rows;
use crate::rebind::{Rebound, shape_of};
use crate::simulator::fill_with_normals;
use crate::structure::{Observation, Parameter};
use crate::{Model, ModelError, check};

/// The pointwise log likelihood of some data under a posterior, from [`Model::log_likelihood`].
///
/// Nothing is stored: each block of rows is computed when it is asked for. The rows of several
/// observed variables come one after another. Missing rows are left out, and weights are included.
pub struct LogLikelihood<'m> {
    compiler: Mutex<Compiler<'m>>,
    state: Vec<NodeId>,
    /// Each parameter's draws, or its size if the likelihood does not need them.
    parameters: Vec<Result<ArrayView3<'m, f64>, usize>>,
    /// For the fresh draws of prediction forms, which follow the parameters in the state.
    seed: Seed,
    chains: usize,
    draws: usize,
    parts: Vec<Part<'m>>,
}

/// The rows of one observed variable.
struct Part<'m> {
    name: &'m str,
    node: NodeId,
    shape: Shape,
    elements: Vec<usize>,
}

impl Model {
    /// The pointwise log likelihood under the draws of `posterior`: of the training data if `data`
    /// is empty, and else of the new rows, outcomes included, that it holds.
    ///
    /// # Errors
    ///
    /// If the data do not fit the model, or the draws lack a parameter.
    pub fn log_likelihood<'m>(
        &'m self,
        posterior: &'m Trace,
        data: &Data,
    ) -> Result<LogLikelihood<'m>, ModelError> {
        let structure = &self.0.structure;
        let mut rebound = Rebound::new(structure, data, false)?;
        rebound.forecast(Goal::Likelihood, true)?;
        let mut parts = Vec::new();
        for observation in
            structure.observations.iter().filter(|observation| !observation.is_predictor)
        {
            let (name, node) = (&observation.name, observation.pointwise);
            if !rebound.concerns(observation, &[node])? {
                continue;
            }

            let shape = rebound.compiler.shape(node)?;
            check::observation(observation, &mut rebound.compiler)?;
            let elements = present_rows(observation, &mut rebound.compiler)?;
            parts.push(Part { name, node, shape, elements });
        }
        if let Some(error) = rebound.unused_data().filter(|_| parts.is_empty()) {
            return Err(error);
        }
        let needed =
            structure.parameters_of(&parts.iter().map(|part| part.node).collect::<Vec<_>>());
        let parameters = structure.parameters.iter().enumerate().map(|(index, parameter)| {
            Ok(match needed.contains(&index) {
                true => Ok(draws_of(parameter, posterior)?),
                false => Err(rebound.parameters[index].size()),
            })
        });
        Ok(LogLikelihood {
            parameters: parameters.collect::<Result<_, ModelError>>()?,
            state: rebound.state(),
            seed: posterior.run.seed.unwrap_or(Seed(0)),
            compiler: Mutex::new(rebound.compiler),
            chains: posterior.chains(),
            draws: posterior.draws(),
            parts,
        })
    }
}

impl Rebound<'_> {
    /// Has forward draws follow the pointwise likelihood: the labels that it sums out are drawn afresh.
    pub(crate) fn leave_rows_out(&mut self) -> Result<(), ModelError> {
        let structure = self.structure;
        for Observation { name, term, pointwise, is_joint, .. } in &structure.observations {
            if *is_joint && !structure.components.has_left_out_form(structure, &term.inputs) {
                let problem = "has a joint density, but no draw of a row given the others; state \
                               one with the builder's `with_forms`";
                return Err(ModelError::invalid(name, problem));
            }
            let kept = structure.parameters_of(&[*pointwise]);
            let labels = structure.parameters_of(&term.inputs).into_iter().filter(|index| {
                !is_joint && structure.is_summed_out(*index) && !kept.contains(index)
            });
            self.renewed.extend(labels);
        }
        Ok(())
    }
}

impl LogLikelihood<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.elements.len()).sum()
    }

    /// Each row's name, such as `y[3]`.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let names = |part: &Part<'_>| {
            part.elements
                .iter()
                .map(|&at| element_name(part.name, part.shape, at))
                .collect::<Vec<_>>()
        };
        self.parts.iter().flat_map(names)
    }

    /// All the rows, as chain × draw × row.
    ///
    /// # Errors
    ///
    /// If that would not fit in memory.
    pub fn all(&self) -> Result<Array3<f64>, ModelError> {
        self.block(0..self.rows())
    }

    /// Some rows, as chain × draw × row. A range that runs past the last row stops there.
    ///
    /// # Errors
    ///
    /// If the block would not fit in memory.
    pub fn block(&self, rows: Range<usize>) -> Result<Array3<f64>, ModelError> {
        self.at(&Vec::from_iter(rows.start..rows.end.min(self.rows())))
    }

    /// These rows in this order, as chain × draw × row.
    ///
    /// # Errors
    ///
    /// If there is no such row, or the result would not fit in memory.
    pub fn at(&self, rows: &[usize]) -> Result<Array3<f64>, ModelError> {
        let (count, size) = (self.rows(), rows.len().saturating_mul(self.chains * self.draws));
        if let Some(&row) = rows.iter().find(|&&row| row >= count) {
            return Err(ModelError::no_row(row, count));
        } else if size > MAX_SIZE {
            return Err(ModelError::TooLarge { size, limit: MAX_SIZE });
        }
        let (mut values, mut first) = (vec![0.0; size], 0);
        for part in &self.parts {
            let own = rows.iter().enumerate().filter_map(|(column, row)| {
                Some((column, *part.elements.get(row.checked_sub(first)?)?))
            });
            let (columns, elements): (Vec<_>, Vec<_>) = own.unzip();
            first += part.elements.len();
            if elements.is_empty() {
                continue;
            }
            let mut compiler = self.compiler.lock().unwrap_or_else(PoisonError::into_inner);
            let program = compiler.program_of_elements(&self.state, part.node, &elements)?;
            drop(compiler);
            let worker = || {
                (program.executor(), vec![0.0; program.input_length()], vec![0.0; columns.len()])
            };
            let draws = values.par_chunks_mut(rows.len()).enumerate().with_min_len(64);
            draws.for_each_init(worker, |(executor, state, own), (draw, values)| {
                self.load(draw, state);
                if own.len() == values.len() {
                    return executor.run(state, values);
                }
                executor.run(state, own);
                columns.iter().zip(own).for_each(|(&column, value)| values[column] = *value);
            });
        }
        Ok(Array3::from_shape_vec((self.chains, self.draws, rows.len()), values)
            .expect("it was sized for these rows"))
    }

    fn load(&self, draw: usize, mut state: &mut [f64]) {
        for parameter in &self.parameters {
            let values = parameter.as_ref().map(|draws| nth_draw(draws, draw));
            let (slot, rest) = state.split_at_mut(values.map_or_else(|size| *size, <[f64]>::len));
            values.into_iter().for_each(|values| slot.copy_from_slice(values));
            state = rest;
        }
        if !state.is_empty() {
            fill_with_normals(state, &mut self.seed.stream(Purpose::Simulation, draw as u64));
        }
    }
}

/// A parameter's draws as chain × draw × element, if the trace has them as the model does.
pub(crate) fn draws_of<'t>(
    parameter: &Parameter,
    trace: &'t Trace,
) -> Result<ArrayView3<'t, f64>, ModelError> {
    let draws = trace.get(&parameter.variable.name)?;
    let (ours, theirs) = (&parameter.variable, draws.variable());
    let same_labels = ours
        .dimensions
        .iter()
        .zip(&theirs.dimensions)
        .all(|(a, b)| a.labels().zip(b.labels()).is_none_or(|(a, b)| a == b));
    if ours.shape() != theirs.shape() || !same_labels {
        let problem = format!(
            "is {} in the model, but the draws have another shape or other labels; use this model's own draws",
            shape_of(ours)
        );
        return Err(ModelError::invalid(&ours.name, problem));
    }
    Ok(draws.flat())
}

/// The elements in one draw, counting through the chains.
pub(crate) fn nth_draw<'t>(draws: &ArrayView3<'t, f64>, draw: usize) -> &'t [f64] {
    let size = draws.dim().2;
    &draws.to_slice().expect("a trace is stored in row-major order")[draw * size..][..size]
}
