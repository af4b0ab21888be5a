//! From values on the user's scale to the positions that a sampler moves.

use std::collections::HashSet;

use flujo_autodiff::Program;
use flujo_core::{Data, Trace, ValueError};
use ndarray::Array2;
use rayon::prelude::*;

use crate::draws::States;
use crate::model::Compiled;
use crate::{Model, ModelError, check};

impl Model {
    /// The position of each draw, as draw × coordinate with the chains end to end, in the
    /// coordinates of a fresh evaluator. The draws may come from any sampler.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter, or one lies outside its support or on the edge.
    pub fn positions(&self, trace: &Trace) -> Result<Array2<f64>, ModelError> {
        let (structure, layout) = (self.structure(), &self.compiled.layout);
        let mut compiler = structure.recording.compiler();
        let (mut values, mut coordinates) = (Vec::new(), Vec::new());
        let states = States::new(structure.sampled(), trace)?;
        for parameter in structure.sampled() {
            compiler.free(parameter.value, parameter.shape);
            compiler.redirect(parameter.inverse.0, parameter.value)?;
            values.push(parameter.value);
            coordinates.push(parameter.inverse.1);
        }
        let program = compiler.program(&values, &coordinates)?;
        let (count, dimension) = (trace.chains() * trace.draws(), layout.dimension());
        let mut positions = vec![0.0; count * dimension];
        let rows = positions.par_chunks_mut(dimension.max(1)).enumerate().with_min_len(256);
        rows.for_each_init(
            || (program.executor(), Vec::new()),
            |(executor, state), (draw, position)| {
                states.load(draw, state);
                executor.run(state, position);
            },
        );
        if let Some(at) = positions.iter().position(|coordinate| !coordinate.is_finite()) {
            let problem = format!(
                "is outside its support or on the edge in draw {}, where it has no position; use \
                 this model's own draws, and a prior that keeps it off the edge",
                at / dimension
            );
            return Err(ModelError::invalid(&layout.coordinate_name(at % dimension), problem));
        }
        Ok(Array2::from_shape_vec((count, dimension), positions).expect("it was sized for these"))
    }
}

impl Compiled {
    /// [`Target::place`](flujo_core::Target::place).
    pub(crate) fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        let Self { structure, layout, inverses, .. } = self;
        // A summed-out parameter needs no start, so one that is given for it is passed over.
        let summed_out = structure
            .summed_out
            .iter()
            .map(|it| &*structure.parameters[it.parameter].variable.name);
        let summed_out: HashSet<_> = summed_out.collect();
        let given = values.iter().filter(|(name, _)| !summed_out.contains(name));
        let values = given.fold(Data::new(), |values, (name, column)| values.with(name, column));
        let (mut blocks, mut compiler) = (self.blocks(), None);
        for (block, elements) in layout.match_values(&values)? {
            let (index, _) =
                blocks.find(|it| it.1.variable == block.variable).expect("they are in order");
            let (parameter, variable) =
                (&structure.parameters[index], &layout.variables()[block.variable]);
            let program = inverses[index].get_or_init(|| {
                let inputs = [structure.position(0), vec![parameter.inverse.0]].concat();
                let outputs = [parameter.inverse.1, parameter.bounds[0], parameter.bounds[1]];
                let compiler = compiler.get_or_insert_with(|| structure.recording.compiler());
                compiler.program(&inputs, &outputs).ok()
            });
            let mut output =
                vec![
                    f64::NAN;
                    program.as_ref().map_or(block.coordinates.len() + 2, Program::output_length)
                ];
            if let Some(program) = program {
                program.executor().run(&[position, &elements[..]].concat(), &mut output);
            }
            let (coordinates, bounds) = output.split_at(block.coordinates.len());
            if let Some(element) = coordinates.iter().position(|coordinate| !coordinate.is_finite())
            {
                let lower_count =
                    structure.recording.shape(parameter.bounds[0]).size().min(bounds.len() - 1);
                let (lower, upper) = bounds.split_at(lower_count);
                let range = check::range(
                    lower[element % lower.len()],
                    upper[element % upper.len()],
                    !parameter.term.is_whole,
                );
                return Err(ValueError::Outside {
                    element: variable.element_name(element),
                    value: elements[element],
                    support: format!("{}{range}", parameter.condition),
                });
            }
            position[block.coordinates.clone()].copy_from_slice(coordinates);
        }
        Ok(())
    }
}
