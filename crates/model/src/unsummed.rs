//! A model with its summed-out scalars back in the position.
//!
//! A mode is a maximum over a switchpoint, not a sum. The labels of rows stay summed out: they are
//! part of a mixture's likelihood, and no parameters of it.

use flujo_autodiff::Shape;

use crate::Model;
use crate::structure::Structure;

/// The model in which those scalars are integer blocks, if there are any.
pub(crate) fn model(structure: &Structure) -> Option<Model> {
    let (log_density, parts) = structure.unsummed?;
    let mut unsummed = Structure { log_density, parts, unsummed: None, ..structure.clone() };
    unsummed.summed_out.retain(|sum| structure.parameters[sum.parameter].shape != Shape::Scalar);
    Model::compile(unsummed).ok()
}
