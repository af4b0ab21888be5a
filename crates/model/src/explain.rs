//! Why the log density is not finite at a position, in the user's names.

use flujo_autodiff::{Compiler, Expr, NodeId};

use crate::error::element_name;
use crate::simulator::Values;
use crate::structure::{Structure, Term};

/// A message shows the values of at most this many parameters.
const MOST_PARAMETERS: usize = 5;

/// The first term that is not finite. A summed-out parameter tries a few of its options, and a term
/// is blamed only if it fails with each.
pub(crate) fn explain(structure: &Structure, position: &[f64]) -> Option<String> {
    let mut probes = [0.0, 1.0, 0.5].map(|share| {
        let mut input = position.to_vec();
        for summed in &structure.summed_out {
            let option = &summed.options[((summed.options.len() - 1) as f64 * share) as usize];
            input.extend(
                option.iter().cycle().take(structure.parameters[summed.parameter].coordinate_count),
            );
        }
        Probe { structure, compiler: structure.recording.compiler(), input }
    });
    let count = if structure.summed_out.is_empty() { 1 } else { probes.len() };
    let mut fails = |node| probes[..count].iter_mut().all(|probe| probe.failure(node).is_some());

    let mut explanations = structure.components.explanations.iter();
    if let Some((node, explanation)) = explanations.find(|entry| fails(entry.0)) {
        return Some(format!("{explanation}{}", probes[0].given(&[*node])?));
    }
    let priors =
        structure.parameters.iter().map(|parameter| (&parameter.variable.name, &parameter.term));
    let mut terms =
        priors.chain(structure.observations.iter().map(|stated| (&stated.name, &stated.term)));
    if let Some((name, term)) = terms.find(|(_, term)| fails(term.log_density)) {
        return probes[0].blame(name, term);
    }
    let potential = structure.potentials.iter().find(|potential| fails(potential.node))?;
    let (element, value) = probes[0].failure(potential.node)?;
    let name = element_name(&potential.name, structure.recording.shape(potential.node), element);
    Some(format!("the potential `{name}` is {value}{}", probes[0].given(&[potential.node])?))
}

struct Probe<'s> {
    structure: &'s Structure,
    compiler: Compiler<'s>,
    input: Vec<f64>,
}

impl Probe<'_> {
    fn evaluate(&mut self, nodes: &[NodeId]) -> Option<Vec<f64>> {
        let inputs = self.structure.position(self.structure.summed_out.len());
        let program = self.compiler.program(&inputs, nodes).ok()?;
        let mut output = vec![0.0; program.output_length()];
        program.executor().run(&self.input, &mut output);
        Some(output)
    }

    /// The first element that is not finite, and its value.
    fn failure(&mut self, node: NodeId) -> Option<(usize, f64)> {
        self.evaluate(&[node])?.into_iter().enumerate().find(|(_, value)| !value.is_finite())
    }

    fn blame(&mut self, name: &str, term: &Term) -> Option<String> {
        let recording = &self.structure.recording;
        let (log_densities, values) =
            (self.evaluate(&[term.log_density])?, self.evaluate(&[term.value])?);
        let (lower, upper) = (self.evaluate(&term.bounds[..1])?, self.evaluate(&term.bounds[1..])?);
        let is_elementwise = values.len() == log_densities.len();
        // Of several values outside the support, the furthest says most.
        let excess = |at: usize| match is_elementwise {
            true => (lower[at % lower.len()] - values[at])
                .max(values[at] - upper[at % upper.len()])
                .max(0.0),
            false => 0.0,
        };
        let failures = (0..log_densities.len()).rev().filter(|&at| !log_densities[at].is_finite());
        let element = failures.max_by(|&a, &b| excess(a).total_cmp(&excess(b)))?;

        let places =
            crate::simulator::places(term.inputs.iter().map(|&input| recording.shape(input)));
        let inputs = Values { memory: &self.evaluate(&term.inputs)?, places: &places };
        let name = element_name(name, recording.shape(term.log_density), element);
        let value = if is_elementwise {
            format!(" = {}", Expr::from(values[element]))
        } else {
            String::new()
        };
        let density = match log_densities[element] {
            f64::NEG_INFINITY => "zero",
            f64::INFINITY => "infinite",
            _ => "no",
        };
        let distribution = term.simulator.describe(inputs, element);
        Some(format!(
            "`{name}`{value} has {density} density under {distribution}{}",
            self.given(&term.inputs)?
        ))
    }

    /// The parameters that the nodes depend on, as a clause.
    fn given(&mut self, nodes: &[NodeId]) -> Option<String> {
        let mut parts = Vec::new();
        for index in self.structure.parameters_of(nodes).into_iter().take(MOST_PARAMETERS) {
            let parameter = &self.structure.parameters[index];
            parts.push(match self.evaluate(&[parameter.value])?[..] {
                [value] => format!("`{}` = {}", parameter.variable.name, Expr::from(value)),
                _ => format!("`{}`", parameter.variable.name),
            });
        }
        Some(if parts.is_empty() { String::new() } else { format!(", given {}", parts.join(", ")) })
    }
}
