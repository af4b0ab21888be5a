//! The quantities that components predict.

use flujo_autodiff::NodeId;
use flujo_core::{Dimension, Role, Variable};

use super::plan::Output;
use crate::ModelError;
use crate::rebind::Rebound;

/// Draws of those that are neither outcomes nor derived quantities, or the moments of them all.
pub(super) fn outputs(
    rebound: &mut Rebound<'_>,
    wants_moments: bool,
) -> Result<Vec<(Variable, Output)>, ModelError> {
    let (structure, mut outputs) = (rebound.structure, Vec::new());
    for predicted in &structure.components.predicted {
        let name = &predicted.name;
        if rebound.has_new_data() && !rebound.uses_new_data(&[predicted.value]) {
            continue;
        }
        let is_stated = structure.observations.iter().any(|stated| stated.name == *name)
            || structure.derived.iter().any(|derived| derived.variable.name == *name);
        rebound.check_rows(name, &[predicted.value])?;
        rebound.check_parameters(name, &[predicted.value, predicted.variance])?;
        if wants_moments {
            if !structure.components.has_whole_variance(structure, predicted) {
                continue;
            }
            rebound.check_rows(name, &[predicted.variance])?;
            outputs.push(output(rebound, &format!("{name}_mean"), predicted.value)?);
            outputs.push(output(rebound, &format!("{name}_variance"), predicted.variance)?);
        } else if !is_stated {
            outputs.push(output(rebound, name, predicted.value)?);
        }
    }
    if wants_moments && outputs.is_empty() {
        let problem = "finds nothing with a closed-form mean and variance that depends on these \
                       data; take draws instead";
        return Err(ModelError::invalid("moments", problem));
    }
    Ok(outputs)
}

fn output(
    rebound: &mut Rebound<'_>,
    name: &str,
    node: NodeId,
) -> Result<(Variable, Output), ModelError> {
    let dimensions = rebound.compiler.shape(node)?.axes().into_iter().map(Dimension::unnamed);
    let program = rebound.compiler.program(&rebound.state(), &[node])?;
    let variable = Variable::new(name, Role::Derived, dimensions.collect());
    Ok((variable, Output::Derived(program, reason(rebound, node))))
}

/// Why a NaN in this node is an error, if a component predicts it.
pub(super) fn reason(rebound: &Rebound<'_>, node: NodeId) -> Option<String> {
    let components = &rebound.structure.components;
    let predicted =
        components.predicted.iter().find(|one| [one.value, one.variance].contains(&node))?;
    Some(components.reason(rebound.structure, predicted.value))
}
