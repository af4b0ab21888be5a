//! The observed data of a model, row by row, as plain values.

use std::collections::HashSet;

use flujo_autodiff::{Compiler, Graph, NodeId, Shape};
use flujo_core::Dimension;

use crate::builder::ObservationDraft;
use crate::structure::{InputKind, Observation, Structure};
use crate::{Model, ModelError};

/// Columns are compared with the outcome at lags up to this.
const MOST_LAG: usize = 400;

/// A series that changes fewer times than this may match a shifted column by chance.
const FEWEST_CHANGES: usize = 8;

/// What values an outcome can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OutcomeKind {
    /// Real numbers.
    Continuous,
    /// Whole numbers: counts or categories.
    Count,
    /// 0 or 1.
    Binary,
}

/// One observed variable, from [`Model::outcomes`].
///
/// A *row* is what has one pointwise likelihood: an element, or a whole value of a multivariate
/// family. Missing rows are left out.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Observations {
    /// The variable's name.
    pub name: String,
    /// What values it can take.
    pub kind: OutcomeKind,
    /// The labels that the values 0, 1, … stand for, if a factor was observed.
    pub levels: Option<Dimension>,
    /// Whether its distribution is censored.
    pub is_censored: bool,
    /// The observed values, row after row.
    pub values: Vec<f64>,
    /// The values that stand for a range, by their place among those, with its ends: the censored
    /// ones, and the zeros of a continuous hurdle.
    pub ranges: Vec<(usize, [f64; 2])>,
    /// On the left and on the right: whether only the censored rows have a limit, as with flags.
    pub lacks_limits: [bool; 2],
    /// Whether any value is interval-censored, so that it may lie anywhere in its range.
    pub has_intervals: bool,
    /// Where each value lies among the variable's elements.
    pub elements: Vec<usize>,
    /// For each row, its position along the variable's first axis.
    pub steps: Vec<usize>,
    /// The length of that axis, missing rows included.
    pub length: usize,
    /// Each row's weight, if they were given.
    pub weights: Option<Vec<f64>>,
    /// Whether the rows depend on each other given the parameters, as in a marginal process.
    pub is_joint: bool,
    /// Whether the values also reach other rows' distributions, as lags or through a recurrence.
    pub is_own_predictor: bool,
    /// Whether a prior is computed from the values.
    pub informs_a_prior: bool,
}

impl Observations {
    /// The [levels](Observations::levels), if there are more than two. The values are then no
    /// quantities, as 0 and 1 still are.
    pub fn categories(&self) -> Option<&Dimension> {
        self.levels.as_ref().filter(|levels| levels.length() > 2)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.steps.len()
    }

    /// Whether any row has a weight other than 0 or 1.
    pub fn has_copies(&self) -> bool {
        self.weights.iter().flatten().any(|&weight| weight != 0.0 && weight != 1.0)
    }
}

impl Model {
    /// The observed variables, in the order of the rows of [`Model::log_likelihood`].
    ///
    /// # Errors
    ///
    /// If their values cannot be computed.
    pub fn outcomes(&self) -> Result<Vec<Observations>, ModelError> {
        self.observations(false)
    }

    /// The predictors that have a distribution, from [`data_with_missing`](crate::Builder::data_with_missing).
    /// They have no pointwise likelihood, but the evidence is theirs too.
    ///
    /// # Errors
    ///
    /// As [`Model::outcomes`].
    pub fn modelled_predictors(&self) -> Result<Vec<Observations>, ModelError> {
        self.observations(true)
    }

    /// The names of the potentials that read a column of data, and so may be likelihood terms that
    /// belong to no row.
    pub fn potentials_of_data(&self) -> Vec<&str> {
        let structure = self.structure();
        let reads_data = |node| !structure.columns_of(&[node]).is_empty();
        let potentials = structure.potentials.iter().filter(|potential| reads_data(potential.node));
        potentials.map(|potential| potential.name.as_str()).collect()
    }

    fn observations(&self, are_predictors: bool) -> Result<Vec<Observations>, ModelError> {
        let structure = self.structure();
        let compiler = &mut structure.recording.compiler();
        let priors = structure.parameters.iter().flat_map(|parameter| &parameter.term.inputs);
        let in_priors = structure.columns_of(&priors.copied().collect::<Vec<_>>());
        let (in_priors, stated) = (in_priors.into_iter().collect(), structure.observations.iter());
        stated
            .filter(|stated| stated.is_predictor == are_predictors)
            .map(|stated| describe(structure, stated, &in_priors, compiler))
            .collect()
    }
}

/// The elements of an observation's log density whose data are there.
pub(crate) fn present_rows(
    observation: &Observation,
    compiler: &mut Compiler<'_>,
) -> Result<Vec<usize>, ModelError> {
    let flags = known(compiler, observation.is_present)?;
    Ok((0..flags.len()).filter(|&row| flags[row] != 0.0).collect())
}

/// An observation's weights: one for all its rows, or one for each.
pub(crate) fn weights(
    observation: &Observation,
    compiler: &mut Compiler<'_>,
) -> Result<Vec<f64>, ModelError> {
    observation.weights.map_or(Ok(vec![1.0]), |weights| known(compiler, weights))
}

/// The values of a node, or none if it depends on a parameter.
pub(crate) fn known(compiler: &mut Compiler<'_>, node: NodeId) -> Result<Vec<f64>, ModelError> {
    Ok(compiler.constant(node)?.into_iter().flatten().collect())
}

/// `in_priors` are the columns that priors are computed from.
fn describe(
    structure: &Structure,
    observation: &Observation,
    in_priors: &HashSet<NodeId>,
    compiler: &mut Compiler<'_>,
) -> Result<Observations, ModelError> {
    let (term, data) = (&observation.term, known(compiler, observation.data)?);
    let (rows, shape) =
        (present_rows(observation, compiler)?, compiler.shape(observation.is_present)?);
    let (width, (length, columns)) = (data.len() / shape.size().max(1), shape.as_columns());
    let elements: Vec<_> = rows.iter().flat_map(|row| row * width..(row + 1) * width).collect();
    let weights = observation.weights.map(|weights| known(compiler, weights)).transpose()?;
    let [lower, upper] = [known(compiler, term.bounds[0])?, known(compiler, term.bounds[1])?];
    let is_all = |bounds: &[f64], value| !bounds.is_empty() && bounds.iter().all(|&x| x == value);
    let (own, predictors) =
        (structure.own_columns(observation), structure.columns_of(&term.inputs));
    let censoring = crate::censoring::find(observation, (&data, &elements), compiler)?;
    Ok(Observations {
        name: observation.name.clone(),
        kind: match term.is_whole {
            true if is_all(&lower, 0.0) && is_all(&upper, 1.0) => OutcomeKind::Binary,
            true => OutcomeKind::Count,
            false => OutcomeKind::Continuous,
        },
        levels: structure.levels_at(observation.data).cloned(),
        is_censored: observation.uncensored.is_some(),
        values: elements.iter().map(|&element| data[element]).collect(),
        ranges: censoring.ranges,
        lacks_limits: censoring.lacks_limits,
        has_intervals: censoring.has_intervals,
        elements,
        steps: rows.iter().map(|row| row / columns).collect(),
        length,
        weights: weights.map(|all| rows.iter().map(|row| all[row % all.len()]).collect()),
        is_joint: observation.is_joint,
        is_own_predictor: observation.rearranged.iter().any(|column| predictors.contains(column))
            || has_lagged_copy(&predictors, &data, compiler)?,
        informs_a_prior: own.iter().any(|column| in_priors.contains(column)),
    })
}

impl Structure {
    /// The columns of data that the nodes are computed from.
    pub(crate) fn columns_of(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        let is_column = |node| self.input_at(node).is_some();
        let mut sources = self.components.sources(self, nodes, is_column);
        sources.retain(|&node| is_column(node));
        sources
    }

    /// The columns of numbers that an outcome is computed from.
    fn own_columns(&self, observation: &Observation) -> Vec<NodeId> {
        let is_factor = |&node: &NodeId| {
            self.input_at(node).is_some_and(|input| matches!(input.kind, InputKind::Factor(_)))
        };
        let mut columns = self.columns_of(&[observation.data]);
        columns.retain(|column| !is_factor(column));
        columns
    }
}

impl<'g> ObservationDraft<'g> {
    /// The columns that make the outcome, and reach it or its distribution other than row for row.
    pub(crate) fn rearranged(&self, graph: &'g Graph, columns: &HashSet<NodeId>) -> Vec<NodeId> {
        let is_rearranged = |&column: &NodeId| {
            let column = graph.expr(column);
            let mut users = self.law.inputs.iter().chain([&self.data]);
            column.shape() != Shape::Scalar
                && users
                    .any(|&user| user.graph().is_some() && !graph.is_elementwise_in(user, column))
        };
        let sources = graph.sources(self.data, |node| columns.contains(&node));
        sources.into_iter().filter(is_rearranged).collect()
    }
}

/// Whether a predictor holds the outcome itself, some rows later: a lag that was made beforehand.
fn has_lagged_copy(
    predictors: &[NodeId],
    outcome: &[f64],
    compiler: &mut Compiler<'_>,
) -> Result<bool, ModelError> {
    let rows = outcome.len();
    let changes = (1..rows / 2).filter(|&row| (outcome[row] - outcome[row - 1]).abs() > 0.0);
    let telling: Vec<_> = changes.take(FEWEST_CHANGES).flat_map(|row| [row - 1, row]).collect();
    for &column in predictors.iter().filter(|_| telling.len() == 2 * FEWEST_CHANGES) {
        let (length, width) = compiler.shape(column)?.as_columns();
        let Some(values) = compiler.constant(column)?.filter(|_| length == rows) else { continue };
        let values = values.as_standard_layout();
        let values = values.as_slice().unwrap_or_default();
        let is_copy = |first: usize, lag: usize| {
            let mut rows = telling.iter().copied().chain(0..rows - lag);
            rows.all(|row| {
                values[(row + lag) * width + first] == outcome[row] || outcome[row].is_nan()
            })
        };
        if (0..width).any(|first| (1..=MOST_LAG.min(rows / 2)).any(|lag| is_copy(first, lag))) {
            return Ok(true);
        }
    }
    Ok(false)
}
