//! From the draws of a trace back to the positions that a sampler moves.

use flujo_core::Trace;
use ndarray::Array2;
use rayon::prelude::*;

use crate::pointwise::{draws_of, nth_draw};
use crate::{Model, ModelError};

impl Model {
    /// The position of each draw, as draw × coordinate with the chains end to end, in the
    /// coordinates of a fresh evaluator. The draws may come from any sampler.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter, or one lies outside its support or on the edge.
    pub fn positions(&self, trace: &Trace) -> Result<Array2<f64>, ModelError> {
        let (structure, layout) = (&self.0.structure, &self.0.layout);
        let mut compiler = structure.recording.compiler();
        let (mut values, mut coordinates, mut draws) = (Vec::new(), Vec::new(), Vec::new());
        for parameter in structure.sampled() {
            compiler.free(parameter.value, parameter.shape);
            compiler.redirect(parameter.inverse.0, parameter.value)?;
            values.push(parameter.value);
            coordinates.push(parameter.inverse.1);
            draws.push(draws_of(parameter, trace)?);
        }
        let program = compiler.program(&values, &coordinates)?;
        let (count, dimension) = (trace.chains() * trace.draws(), layout.dimension());
        let mut positions = vec![0.0; count * dimension];
        let rows = positions.par_chunks_mut(dimension.max(1)).enumerate().with_min_len(256);
        rows.for_each_init(
            || (program.executor(), Vec::new()),
            |(executor, state), (draw, position)| {
                state.clear();
                draws.iter().for_each(|draws| state.extend_from_slice(nth_draw(draws, draw)));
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
