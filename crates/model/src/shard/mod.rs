//! A model whose rows are held by several processes.
//!
//! Only the first process samples. Its likelihood is one operation of its graph, which sends the
//! parameters to the others and adds up their answers. The others make no choices, so they cannot
//! fall out of step, and whatever works on a model with a potential works on the whole posterior.

mod check;
mod exchange;

use std::sync::{Arc, Mutex};

use flujo_autodiff::{Expr, Graph, NodeId, Shape};
use flujo_core::Group;

use crate::component::Components;
use crate::structure::{Input, InputKind, Potential, Structure};
use crate::{Model, ModelError};
use exchange::{Form, Leader, Shard, Total};

impl Model {
    /// Joins the models that the ranks of a group have built, each on its own rows, into the model
    /// of all the rows. The priors and the potentials count once.
    ///
    /// Rank 0 gets that model, and fits it as one process would. The other ranks stay in this call
    /// and compute their part of each gradient. They get `None` once rank 0 has dropped the model
    /// and its fits. Until then the group must be used for nothing else.
    ///
    /// The parts are added in order of rank, so the same split always gives the same draws. The
    /// joined model has no rows of its own: predictions come from a rank's own model with the
    /// joined [posterior](crate::Simulation::posterior), and scores of rows are refused.
    ///
    /// # Errors
    ///
    /// On every rank alike: if the models differ in anything but their rows, two ranks hold the
    /// same rows, or anything but a row's own likelihood depends on that row.
    pub fn sharded(self, group: Arc<dyn Group>) -> Result<Option<Self>, ModelError> {
        let mut structure = self.structure().clone();
        let prepared = check::outline(&self).and_then(|outline| {
            drop(self);
            let likelihood = add_likelihood(&mut structure)?;
            Ok((outline, Shard::new(&structure, likelihood)?))
        });
        let (shard, fingerprints) = check::agree(&*group, prepared)?;
        if group.rank() > 0 {
            return shard.serve(&*group).map(|()| None);
        }
        let leader = Arc::new(Leader { group, shard: Mutex::new(shard) });
        join(structure, leader, fingerprints).map(Some)
    }

    /// Whether the model's rows are [held by several processes](Model::sharded).
    pub fn is_sharded(&self) -> bool {
        self.structure().components.is_sharded
    }
}

/// Records the sum of the observations' terms.
fn add_likelihood(structure: &mut Structure) -> Result<NodeId, ModelError> {
    let graph = Graph::resuming(std::mem::take(&mut structure.recording));
    let terms = structure.observations.iter().map(|stated| stated.term.log_density);
    let likelihood = graph.id(sum(&graph, terms));
    structure.recording = graph.finish()?;
    Ok(likelihood)
}

fn sum(graph: &Graph, terms: impl Iterator<Item = NodeId>) -> Expr<'_> {
    terms.map(|term| graph.expr(term).sum()).sum()
}

/// The model with the total over the ranks in place of its observations.
fn join(
    mut structure: Structure,
    leader: Arc<Leader>,
    fingerprints: Vec<f64>,
) -> Result<Model, ModelError> {
    let graph = Graph::resuming(std::mem::take(&mut structure.recording));
    let [of_position, of_values] = Form::ALL.map(|form| {
        let inputs = form.inputs(&structure).into_iter().map(|node| graph.expr(node));
        let flat = inputs.map(|input| match input.shape() {
            shape @ Shape::Matrix(..) => input.reshape(shape.size()),
            _ => input,
        });
        graph.call(Total { form, leader: Arc::clone(&leader) }, &[graph.concatenate(flat)]).at(0)
    });
    let potentials = sum(&graph, structure.potentials.iter().map(|potential| potential.node));
    let [prior, _, jacobian] = structure.parts.map(|part| graph.expr(part));
    structure.log_density = graph.id(prior + jacobian + potentials + of_position);
    structure.parts[1] = graph.id(potentials + of_values);

    let observations = std::mem::take(&mut structure.observations).into_iter();
    let (names, laws): (Vec<_>, Vec<_>) =
        observations.map(|stated| (stated.name, stated.term.description)).unzip();
    let note = format!("rows sharded over {} ranks", leader.group.size());
    let formula = format!("{}, {note}", laws.join(" and "));
    let node = graph.id(of_values);
    structure.potentials.push(Potential { name: names.join(", "), node, formula });
    // They stand for the data in the model's identity, so that a checkpoint knows other rows.
    let (name, column) = ("shard_fingerprints".to_owned(), graph.constant(fingerprints));
    let (node, shape) = (graph.id(column), column.shape());
    structure.inputs = vec![Input { name, node, shape, kind: InputKind::Numbers }];
    structure.recording = graph.finish()?;

    let mut notes = std::mem::take(&mut structure.components.notes);
    notes.push(note);
    structure.components = Components::default();
    (structure.components.notes, structure.components.is_sharded) = (notes, true);
    (structure.masks, structure.frozen) = Default::default();
    Model::compile(structure)
}

impl Structure {
    /// Refuses a request that needs rows, if they are sharded.
    pub(crate) fn require_rows(&self) -> Result<(), ModelError> {
        let problem = "has its rows on several ranks, so it can neither predict nor score them; \
                       give its draws to a model of the rows that you want, with \
                       `model.simulation().posterior(fit.trace())` or `model.log_likelihood`";
        match self.components.is_sharded {
            true => Err(ModelError::invalid("the model", problem)),
            false => Ok(()),
        }
    }
}
