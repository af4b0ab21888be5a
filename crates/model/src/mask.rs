//! Leaving rows out of the likelihood while every shape stays as it is.
//!
//! Each observed variable has a mask, a constant that is the scalar 1 as recorded. The simplifier
//! then removes all trace of it. A masked model is the same graph with an array in its place.

use flujo_autodiff::{Array, Expr, Graph, NodeId, Real};

use crate::builder::Draft;
use crate::component::revise;
use crate::observed::{present_rows, weights};
use crate::{Builder, Model, ModelError};

impl<'g> Builder<'g> {
    /// For an outcome that is observed [jointly](crate::Observed::jointly): the scalar 1, which
    /// [`Model::masked`] replaces by a vector with 0 for each row that it leaves out.
    ///
    /// The joint density must then be that of the kept rows, and the pointwise density of any row
    /// must be given the other kept rows only. Without this the outcome cannot be cross-validated.
    pub fn mask(&self, outcome: &str) -> Expr<'g> {
        let mask = keep_all(self.graph());
        self.draft.borrow_mut().components.masks.push((outcome.to_owned(), self.graph().id(mask)));
        mask
    }
}

fn keep_all(graph: &Graph) -> Expr<'_> {
    graph.constant(ndarray::arr0(1.0))
}

/// The observations' terms under their masks, and the mask of each that has one.
pub(crate) fn apply<'g>(
    graph: &'g Graph,
    draft: &Draft<'g>,
    terms: &[Expr<'g>],
) -> (Vec<Expr<'g>>, Vec<Option<NodeId>>) {
    let masked = draft.observations.iter().zip(terms).map(|(observation, &term)| {
        if observation.joint.is_some() || observation.filled.is_some() {
            let own = draft.components.masks.iter().find(|(name, _)| *name == observation.name);
            return (term, own.map(|&(_, mask)| mask));
        }
        let mask = keep_all(graph);
        let kept = if observation.weights.is_some() { mask * term } else { term };
        (mask.select(kept, 0.0), Some(graph.id(mask)))
    });
    masked.unzip()
}

impl Model {
    /// The model with just these rows left out of its likelihood. They are numbered as in
    /// [`Model::log_likelihood`], which still scores them.
    ///
    /// Every parameter keeps its shape and every predictor its rows, so that recurrences, latent
    /// processes and groups stay whole, and centres and scales stay those of all the rows.
    ///
    /// ```
    /// # use flujo_core::Target;
    /// # use flujo_distributions::Normal;
    /// let model = flujo_model::Model::build(|m| {
    ///     m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [0.5, 40.0]);
    /// })?;
    /// let mut slope = [0.0];
    /// model.masked(&[1])?.evaluator().log_density(&[0.0], &mut slope);
    /// assert_eq!(slope, [0.5]);
    /// # Ok::<(), flujo_model::ModelError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such row, or it belongs to a joint density that takes no [mask](Builder::mask).
    pub fn masked(&self, rows: &[usize]) -> Result<Self, ModelError> {
        self.keeping(rows, |_| 0.0)
    }

    /// [`Model::masked`], except that a row whose weight is above 1 has that lowered by 1.
    ///
    /// # Errors
    ///
    /// As [`Model::masked`].
    pub fn without_one_copy(&self, rows: &[usize]) -> Result<Self, ModelError> {
        self.keeping(rows, |weight| 1.0 - weight.max(1.0).recip())
    }

    /// The model with a share of the terms of these rows, which follows from each one's weight.
    fn keeping(&self, rows: &[usize], share: fn(f64) -> f64) -> Result<Self, ModelError> {
        let structure = self.structure();
        let (mut compiler, mut constants, mut first) =
            (structure.recording.compiler(), Vec::new(), 0);
        let observations = structure.observations.iter().zip(&structure.masks);
        for (observation, mask) in observations.filter(|(stated, _)| !stated.is_predictor) {
            let elements = present_rows(observation, &mut compiler)?;
            let shape = structure.recording.shape(observation.is_present);
            let (weights, mut flags) =
                (weights(observation, &mut compiler)?, vec![1.0; shape.size()]);
            for element in rows.iter().filter_map(|row| elements.get(row.checked_sub(first)?)) {
                flags[*element] = share(weights[element % weights.len()]);
            }
            first += elements.len();
            let is_changed = flags.iter().any(|&flag| flag != 1.0);
            let axes = if is_changed { shape.axes() } else { Vec::new() };
            flags.resize(axes.iter().product(), 1.0);
            match mask {
                None if is_changed => {
                    let problem = "has a joint density that cannot leave rows out; write it with \
                                   the builder's `mask`";
                    return Err(ModelError::invalid(&observation.name, problem));
                }
                None => {}
                Some(mask) => {
                    let flags = Array::from_shape_vec(axes, flags);
                    constants.push((*mask, flags.expect("there is a flag for each element")));
                }
            }
        }
        if let Some(&row) = rows.iter().find(|&&row| row >= first) {
            return Err(ModelError::no_row(row, first));
        }
        Self::compile(revise(structure, constants)?)
    }

    /// Whether any row is [masked](Model::masked).
    pub fn is_masked(&self) -> bool {
        let structure = self.structure();
        let mut compiler = structure.recording.compiler();
        let mut masks = structure.masks.iter().flatten();
        masks.any(|&mask| compiler.constant(mask).into_iter().flatten().flatten().any(|x| x != 1.0))
    }
}
