//! A compiled model.

use std::sync::{Arc, OnceLock};

use flujo_autodiff::{Compiler, Graph, NodeId, Program};
use flujo_core::{BlockKind, Layout, ParameterBlock};

use crate::structure::{Parameter, Structure};
use crate::{Builder, ModelError, Recipe, assemble, check};

/// A model, compiled and checked against its data. Clones share everything.
///
/// It is a [`Target`](flujo_core::Target), so any sampler can draw from it. It prints as equations.
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) compiled: Arc<Compiled>,
    pub(crate) recipe: Option<Arc<Recipe>>,
}

#[derive(Debug)]
pub(crate) struct Compiled {
    pub structure: Structure,
    pub layout: Layout,
    pub gradient: Program,
    /// From a position and the summed-out parameters to all the layout's variables.
    pub values: Program,
    /// The log weights of each summed-out parameter's options.
    pub weights: Vec<Program>,
    /// What few runs need is compiled on first use.
    pub parts: OnceLock<Option<Program>>,
    pub value: OnceLock<Option<Program>>,
    /// From a position and three weights to the parts, and the gradient of their weighted sum.
    pub weighted: OnceLock<Option<Program>>,
    pub centring: crate::centring::Cache,
    pub gaussian_blocks: OnceLock<Vec<usize>>,
    pub inverses: Vec<OnceLock<Option<Program>>>,
}

impl Model {
    /// Runs the statements once, checks the data, and compiles the log density and its gradient.
    ///
    /// # Errors
    ///
    /// The first mistake in the statements or in the data, with the variable and the index.
    pub fn build(statements: impl FnOnce(&Builder<'_>)) -> Result<Self, ModelError> {
        let structure = {
            let graph = Graph::new();
            let builder = Builder::new(&graph);
            statements(&builder);
            assemble::assemble(&graph, builder.finish()?)?
        };
        Self::compile(structure)
    }

    pub(crate) fn compile(structure: Structure) -> Result<Self, ModelError> {
        let compiler = &mut structure.recording.compiler();
        check::model(&structure, compiler)?;
        let (layout, nodes) = lay_out(&structure, compiler)?;
        let weights = structure.summed_out.iter().enumerate();
        let weights = weights.map(|(earlier, summed)| {
            compiler.program(&structure.position(earlier), &[summed.log_weights])
        });
        let compiled = Compiled {
            weights: weights.collect::<Result<_, _>>()?,
            gradient: compiler.gradient(structure.log_density, &structure.position(0))?,
            values: compiler.program(&structure.position(structure.summed_out.len()), &nodes)?,
            layout,
            parts: OnceLock::new(),
            value: OnceLock::new(),
            weighted: OnceLock::new(),
            centring: crate::centring::Cache::default(),
            gaussian_blocks: OnceLock::new(),
            inverses: vec![OnceLock::new(); structure.parameters.len()],
            structure,
        };
        Ok(Self { compiled: Arc::new(compiled), recipe: None })
    }

    pub(crate) fn structure(&self) -> &Structure {
        &self.compiled.structure
    }

    /// The names of the discrete parameters that are summed out, and drawn back exactly.
    pub fn summed_out(&self) -> Vec<&str> {
        let structure = self.structure();
        let parameters =
            structure.summed_out.iter().map(|summed| &structure.parameters[summed.parameter]);
        parameters.map(|parameter| parameter.variable.name.as_str()).collect()
    }
}

impl Compiled {
    /// Each block of the layout, with its index among the parameters.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (usize, &ParameterBlock)> {
        self.structure.sampled_indices().zip(self.layout.blocks())
    }
}

/// The layout, with its variables in the order stated, and the node of each.
fn lay_out(
    structure: &Structure,
    compiler: &mut Compiler<'_>,
) -> Result<(Layout, Vec<NodeId>), ModelError> {
    let (mut layout, mut nodes) = (Layout::default(), Vec::new());
    let (mut derived, mut sampled) =
        (structure.derived.iter().peekable(), structure.sampled_indices().peekable());
    for index in 0..=structure.parameters.len() {
        while let Some(derived) = derived.next_if(|derived| derived.after == index) {
            layout.push_variable(derived.variable.clone());
            nodes.push(derived.node);
        }
        let Some(parameter) = structure.parameters.get(index) else { break };
        let variable = parameter.variable.clone();
        match sampled.next_if_eq(&index) {
            None => layout.push_variable(variable),
            Some(_) => {
                layout.push_block(variable, parameter.coordinate_count, kind(parameter, compiler)?)
            }
        }
        nodes.push(parameter.value);
    }
    Ok((layout, nodes))
}

fn kind(parameter: &Parameter, compiler: &mut Compiler<'_>) -> Result<BlockKind, ModelError> {
    if !parameter.term.is_whole {
        return Ok(BlockKind::Continuous);
    }
    // A bound that depends on other parameters is left to the density.
    let mut bound = |side: usize, open: f64| -> Result<Vec<f64>, ModelError> {
        let known = compiler.constant(parameter.bounds[side])?;
        let values = known.iter().flatten().copied().cycle().chain(std::iter::repeat(open));
        Ok(values.take(parameter.coordinate_count).collect())
    };
    Ok(BlockKind::Integer { lower: bound(0, f64::NEG_INFINITY)?, upper: bound(1, f64::INFINITY)? })
}
