//! Leaving a row out by integrating over the parameters of its own group.
//!
//! For any line through a position, the posterior's integral along it, over that of the posterior
//! without a row, is the row's likelihood given the other rows and the rest of the position. Its
//! reciprocal is as valid an importance ratio as the usual one, and where the line follows the
//! row's influence it hardly varies (Li, Qiu, Zhang and Feng, 2016). Groups that share no term of
//! the density are all integrated in the same evaluations.

mod find;
mod lines;

use std::collections::HashMap;
use std::sync::Arc;

use flujo_autodiff::NodeId;
use flujo_core::{Purpose, Seed, Target, Trace};
use ndarray::{Array1, Array2, Array3, Axis};

use crate::observed::{present_rows, weights};
use crate::{Model, ModelError};
use find::{Grouping, Terms};
use lines::{Line, Lines};

/// The step of the quadrature. It is quartered for the rows that it does not resolve.
const STEP: f64 = 0.5;

/// Parameters that fall into groups, such that no term of the density reads two groups: the
/// effects of one factor, or a latent variable for each row. It comes from [`Model::separable`].
pub struct Separable<'m> {
    shared: Arc<Shared<'m>>,
    grouping: Grouping,
}

struct Shared<'m> {
    model: &'m Model,
    terms: Terms,
    chains: usize,
    /// Draw × coordinate.
    positions: Array2<f64>,
    /// For each row, its term and its weight.
    rows: Vec<(usize, f64)>,
}

impl Model {
    /// The ways to leave rows out of these draws by integration, those with the most groups first.
    /// There are none where a discrete unknown is summed out.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter.
    pub fn separable(&self, trace: &Trace) -> Result<Vec<Separable<'_>>, ModelError> {
        let structure = self.structure();
        // A draw that has been rounded onto a bound has no position.
        let (true, Ok(positions)) = (structure.summed_out.is_empty(), self.positions(trace)) else {
            return Ok(Vec::new());
        };
        let observed = structure.observations.iter().map(|stated| stated.term.log_density);
        let parameters = structure.parameters.iter();
        let priors = parameters.flat_map(|one| [one.term.log_density, one.log_jacobian]);
        let potentials = structure.potentials.iter().map(|potential| potential.node);
        let nodes: Vec<NodeId> = observed.chain(priors).chain(potentials).collect();
        let terms = Terms::new(structure, nodes)?;

        let (mut compiler, mut rows) = (structure.recording.compiler(), Vec::new());
        for (stated, &start) in structure.observations.iter().zip(&terms.starts) {
            if stated.is_predictor {
                continue;
            } else if stated.is_joint {
                return Ok(Vec::new());
            }
            let weights = weights(stated, &mut compiler)?;
            let present = present_rows(stated, &mut compiler)?.into_iter();
            rows.extend(present.map(|row| (start + row, weights[row % weights.len()])));
        }
        let groupings = find::groupings(&self.compiled, &terms, positions.view());
        let shared =
            Arc::new(Shared { model: self, terms, chains: trace.chains(), positions, rows });
        let with = |grouping| Separable { shared: Arc::clone(&shared), grouping };
        Ok(groupings.into_iter().map(with).collect())
    }
}

impl Separable<'_> {
    /// Those of the rows that belong to a group, in rounds that each have one row of a group at
    /// most. Rows are numbered as in [`Model::log_likelihood`].
    pub fn rounds(&self, rows: &[usize]) -> Vec<Vec<usize>> {
        let (mut rounds, mut counts) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for (row, group) in rows.iter().filter_map(|&row| Some((row, self.group(row)?))) {
            let round = counts.entry(group).or_insert(0);
            rounds.resize(rounds.len().max(*round + 1), Vec::new());
            rounds[*round].push(row);
            *round += 1;
        }
        rounds
    }

    /// The log likelihood of one copy of each row of a [round](Separable::rounds), given all the
    /// other rows, as chain × draw × row. It is NaN for a row whose integrals did not converge.
    ///
    /// # Errors
    ///
    /// If the rows are not of one round.
    pub fn log_likelihood(&self, round: &[usize]) -> Result<Array3<f64>, ModelError> {
        let (mut values, _) = self.lines(round)?.integrate(STEP, None);
        let rough = Vec::from_iter((0..round.len()).filter(|&at| values[[0, at]].is_nan()));
        if !rough.is_empty() {
            let rows = Vec::from_iter(rough.iter().map(|&at| round[at]));
            let (finer, _) = self.lines(&rows)?.integrate(0.25 * STEP, None);
            for (&at, finer) in rough.iter().zip(finer.columns()) {
                values.column_mut(at).assign(&finer);
            }
        }
        Ok(self.by_chain(values))
    }

    /// [`Separable::log_likelihood`], and the draws with each row's group drawn afresh without the
    /// row. Replicates from those, weighted by the reciprocal of the likelihood, have not seen it.
    ///
    /// # Errors
    ///
    /// If the rows are not of one round.
    pub fn redraw(&self, round: &[usize], seed: Seed) -> Result<(Array3<f64>, Trace), ModelError> {
        let (Shared { model, chains, positions, .. }, lines) = (&*self.shared, self.lines(round)?);
        let (log_likelihood, offsets) = lines.integrate(0.5 * STEP, Some(seed));
        let (mut evaluator, mut stream) = (model.evaluator(), seed.stream(Purpose::Simulation, 0));
        let mut values = Array2::zeros((positions.nrows(), model.layout().value_count()));
        for (draw, mut values) in values.outer_iter_mut().enumerate() {
            let mut position = positions.row(draw).to_vec();
            lines.shift(draw, &offsets.row(draw).to_vec(), &mut position);
            evaluator.values(&position, &mut stream, values.as_slice_mut().expect("it is a row"));
        }
        let (mut trace, values) =
            (Trace::new(*chains, positions.nrows() / chains), self.by_chain(values));
        let mut start = 0;
        for variable in model.layout().variables() {
            let own = values.slice_axis(Axis(2), (start..start + variable.size()).into());
            trace.insert(variable.clone(), own.to_owned())?;
            start += variable.size();
        }
        Ok((self.by_chain(log_likelihood), trace))
    }

    fn group(&self, row: usize) -> Option<usize> {
        self.grouping.owners[self.shared.rows.get(row)?.0]
    }

    fn by_chain(&self, values: Array2<f64>) -> Array3<f64> {
        let ((draws, width), chains) = (values.dim(), self.shared.chains);
        values.into_shape_with_order((chains, draws / chains, width)).expect("chains are alike")
    }

    /// A row's line runs along Σa, where Σ is the covariance of its group's coordinates and a the
    /// slope of its term. That is how the group's mean moves when the row is left out.
    fn lines(&self, round: &[usize]) -> Result<Lines<'_>, ModelError> {
        let Shared { model, terms, positions, rows, .. } = &*self.shared;
        if self.rounds(round).first().map_or(0, Vec::len) != round.len() {
            let problem = "must each belong to another group; take them from `rounds`";
            return Err(ModelError::invalid("the rows", problem));
        }
        let slopes = self.grouping.slopes(terms, &positions.row(0).to_vec());
        let line = |&row: &usize| {
            let ((term, weight), group) = (rows[row], self.group(row).expect("it is in a round"));
            let coordinates = self.grouping.groups[group].clone();
            let mut draws = positions.select(Axis(1), &coordinates);
            draws -= &(draws.sum_axis(Axis(0)) / draws.nrows() as f64);
            let slope = match coordinates.len() {
                1 => Array1::ones(1),
                _ => Array1::from_iter(slopes.iter().map(|slopes| slopes[term])),
            };
            let along = draws.dot(&slope);
            let direction = along.dot(&draws) / (along.dot(&along) * along.len() as f64).sqrt();
            Line { group, term, share: weight.max(1.0).recip(), coordinates, direction }
        };
        let lines = round.iter().map(line).collect();
        Lines::new(model.structure(), terms, &self.grouping, positions.view(), lines)
    }
}
