//! The draws of a trace, as the inputs of a model's programs.

use flujo_autodiff::Compiler;
use flujo_core::Trace;
use ndarray::ArrayView3;

use crate::ModelError;
use crate::rebind::shape_of;
use crate::structure::{Parameter, Structure};

/// The draws of some parameters. A *state* is their values in one draw, end to end.
pub(crate) struct States<'t>(Vec<ArrayView3<'t, f64>>);

impl<'t> States<'t> {
    pub(crate) fn new<'p>(
        parameters: impl IntoIterator<Item = &'p Parameter>,
        trace: &'t Trace,
    ) -> Result<Self, ModelError> {
        let draws = parameters.into_iter().map(|parameter| draws_of(parameter, trace));
        draws.collect::<Result<_, _>>().map(Self)
    }

    /// Replaces `state` by that of a draw, counting through the chains.
    pub(crate) fn load(&self, draw: usize, state: &mut Vec<f64>) {
        state.clear();
        self.0.iter().for_each(|draws| state.extend_from_slice(nth_draw(draws, draw)));
    }

    pub(crate) fn at(&self, draw: usize) -> Vec<f64> {
        let mut state = Vec::new();
        self.load(draw, &mut state);
        state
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

/// A compiler whose variables are the values of these parameters.
pub(crate) fn on_values<'s>(
    structure: &'s Structure,
    parameters: impl Iterator<Item = &'s Parameter>,
) -> Result<Compiler<'s>, ModelError> {
    let mut compiler = structure.recording.compiler();
    for parameter in parameters {
        compiler.free(parameter.value, parameter.shape);
        // The prior of a matrix may read the factor that it was made from.
        if parameter.term.event_axes == 2 {
            compiler.redirect(parameter.inverse.0, parameter.value)?;
            compiler.redirect(parameter.coordinates, parameter.inverse.1)?;
        }
    }
    Ok(compiler)
}
