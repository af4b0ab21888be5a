//! A model as equations, and as a Graphviz graph.

use std::collections::HashMap;
use std::fmt::{self, Write};

use flujo_autodiff::{NodeId, Shape};
use flujo_core::Variable;

use crate::Model;
use crate::structure::{InputKind, Order, Structure};

/// One line of a model.
struct Statement {
    /// The name with its axes.
    subject: String,
    relation: &'static str,
    object: String,
    /// What later statements know it by, if they can.
    node: Option<NodeId>,
    sources: Vec<NodeId>,
    /// Graphviz attributes.
    style: &'static str,
}

fn with_axes(variable: &Variable) -> String {
    let axes = variable.dimensions.iter();
    let axes: Vec<_> = axes
        .map(|axis| axis.name().map_or_else(|| axis.length().to_string(), String::from))
        .collect();
    if axes.is_empty() {
        variable.name.clone()
    } else {
        format!("{}[{}]", variable.name, axes.join(", "))
    }
}

fn with_shape(name: &str, shape: Shape) -> String {
    let axes = shape.axes().into_iter().map(flujo_core::Dimension::unnamed).collect();
    with_axes(&Variable::new(name, flujo_core::Role::Derived, axes))
}

fn statements(structure: &Structure) -> Vec<Statement> {
    let parameters = structure.parameters.iter().enumerate().map(|(index, parameter)| {
        let ordered = if parameter.order == Order::Free { "" } else { ", ordered" };
        let summed = if structure.is_summed_out(index) { ", summed out" } else { "" };
        Statement {
            subject: with_axes(&parameter.variable),
            relation: "~",
            object: format!("{}{ordered}{summed}", parameter.term.description),
            node: Some(parameter.value),
            sources: parameter.term.inputs.clone(),
            style: "shape=ellipse",
        }
    });
    let derived = structure.derived.iter().map(|derived| Statement {
        subject: with_axes(&derived.variable),
        relation: "=",
        object: derived.formula.clone(),
        node: Some(derived.node),
        sources: structure.recording.operands(derived.node).to_vec(),
        style: "shape=box",
    });
    let mut statements: Vec<_> = parameters.chain(derived).collect();
    statements.sort_by_key(|statement| statement.node);
    statements.extend(structure.observations.iter().map(|observation| Statement {
        subject: with_shape(&observation.name, observation.shape),
        relation: "~",
        object: format!(
            "{}, observed{}",
            observation.term.description,
            if observation.weights.is_some() { " with weights" } else { "" }
        ),
        node: observation.is_predictor.then_some(observation.term.value),
        sources: observation.term.inputs.iter().copied().chain(observation.weights).collect(),
        style: "shape=ellipse, style=filled, fillcolor=lightgrey",
    }));
    statements.extend(structure.potentials.iter().map(|potential| Statement {
        subject: potential.name.clone(),
        relation: "=",
        object: format!("{}, a potential", potential.formula),
        node: None,
        sources: vec![potential.node],
        style: "shape=octagon",
    }));
    statements
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let statements = statements(self.structure());
        let width =
            statements.iter().map(|statement| statement.subject.chars().count()).max().unwrap_or(0);
        let line = |line: &Statement| {
            format!("{:>width$} {} {}", line.subject, line.relation, line.object)
        };
        f.write_str(&statements.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

impl Model {
    /// The lines that the model prints as, each as its subject, `~` or `=`, and the rest.
    pub fn equations(&self) -> Vec<[String; 3]> {
        let parts = |line: Statement| [line.subject, line.relation.to_owned(), line.object];
        statements(self.structure()).into_iter().map(parts).collect()
    }

    /// The model as a graph in Graphviz's DOT language, with an arrow from each column of data or
    /// variable to what depends on it. Observed variables and data are grey.
    pub fn to_dot(&self) -> String {
        let structure = self.structure();
        let mut statements = statements(structure);
        let stated: Vec<_> = statements.iter().map(|statement| statement.node).collect();
        let columns = structure.inputs.iter().filter(|input| {
            input.kind != InputKind::Outcome && !stated.contains(&Some(input.node))
        });
        statements.extend(columns.map(|input| Statement {
            subject: with_shape(&input.name, input.shape),
            relation: "",
            object: String::new(),
            node: Some(input.node),
            sources: Vec::new(),
            style: "shape=box, style=\"rounded,filled\", fillcolor=lightgrey",
        }));
        let numbers: HashMap<_, _> =
            statements.iter().zip(0..).filter_map(|(line, at)| Some((line.node?, at))).collect();
        let mut dot = String::from("digraph model {\n");
        for (number, statement) in statements.iter().enumerate() {
            let family = statement.object.split('(').next().filter(|_| statement.relation == "~");
            let label = escape(&statement.subject)
                + &family.map_or(String::new(), |family| format!("\\n~ {}", escape(family)));
            let _ = writeln!(dot, "    n{number} [label=\"{label}\", {}];", statement.style);
            for source in
                structure.recording.sources(&statement.sources, |node| numbers.contains_key(&node))
            {
                let _ = writeln!(dot, "    n{} -> n{number};", numbers[&source]);
            }
        }
        dot + "}\n"
    }
}

/// Text inside a quoted DOT label, where a backslash starts an escape and `&` an entity.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
        .replace(char::is_control, " ")
}
