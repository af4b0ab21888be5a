//! The log likelihood of each row in each draw, computed on demand.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use flujo_autodiff::{Compiler, MAX_SIZE, NodeId, Shape};
use flujo_core::{Data, Purpose, Seed, Trace};
use ndarray::{Array3, ArrayView3};
use rayon::prelude::*;

use crate::component::Goal;
use crate::draws::{draws_of, nth_draw};
use crate::error::element_name;
use crate::observed::present_rows;
use crate::rebind::Rebound;
use crate::simulator::fill_with_normals;
use crate::structure::Observation;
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
    /// The number of its first row.
    first: usize,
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
        let structure = self.structure();
        let mut rebound = Rebound::new(structure, data, false)?;
        rebound.forecast(Goal::Likelihood, true)?;
        let mut parts = Vec::<Part<'_>>::new();
        for observation in structure.outcomes() {
            let (name, node) = (&observation.name, observation.pointwise);
            if !rebound.concerns(observation, &[node])? {
                continue;
            }

            let shape = rebound.compiler.shape(node)?;
            check::observation(observation, &mut rebound.compiler)?;
            let elements = present_rows(observation, &mut rebound.compiler)?;
            let first = parts.last().map_or(0, |last| last.first + last.elements.len());
            parts.push(Part { name, node, shape, first, elements });
        }
        if let Some(error) = rebound.unused_data().filter(|_| parts.is_empty()) {
            return Err(error);
        }
        let needed =
            structure.parameters_of(&parts.iter().map(|part| part.node).collect::<Vec<_>>());
        let parameters = structure.parameters.iter().enumerate().map(|(index, parameter)| {
            Ok(match needed.binary_search(&index).is_ok() {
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
        let mut asked = vec![(Vec::new(), Vec::new()); self.parts.len()];
        for (column, &row) in rows.iter().enumerate() {
            let at = self.parts.partition_point(|part| part.first <= row) - 1;
            asked[at].0.push(column);
            asked[at].1.push(self.parts[at].elements[row - self.parts[at].first]);
        }
        let (mut compiler, mut programs) =
            (self.compiler.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        for (part, (columns, elements)) in
            self.parts.iter().zip(asked).filter(|it| !it.1.0.is_empty())
        {
            programs
                .push((compiler.program_of_elements(&self.state, part.node, &elements)?, columns));
        }
        drop(compiler);
        let worker = || {
            let executors = Vec::from_iter(programs.iter().map(|(program, _)| program.executor()));
            let length = programs.first().map_or(0, |(program, _)| program.input_length());
            (executors, vec![0.0; length], vec![0.0; rows.len()])
        };
        let mut values = vec![0.0; size];
        let draws = values.par_chunks_mut(rows.len().max(1)).enumerate().with_min_len(64);
        draws.for_each_init(worker, |(executors, state, own), (draw, values)| {
            self.load(draw, state);
            if let [only] = &mut executors[..] {
                return only.run(state, values);
            }
            for (executor, (_, columns)) in executors.iter_mut().zip(&programs) {
                executor.run(state, &mut own[..columns.len()]);
                columns.iter().zip(&*own).for_each(|(&column, value)| values[column] = *value);
            }
        });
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
