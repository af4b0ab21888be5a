//! What it means to leave a row out: when that is not defined, and when the row has copies.

use flujo_model::{Model, Observations};
use flujo_model_comparison::Elpd;
use ndarray::{Array3, Axis};

use super::rows::Rows;
use crate::error::{Result, refuse};

/// What a score leaves out of a row that has a weight. Either way, each copy is scored alone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaving {
    /// One copy, as if the row had been repeated.
    OneCopy,
    /// The row with all its copies.
    WholeRows,
}

impl Rows<'_> {
    /// These rows, for a score that leaves them out whatever their order.
    pub(super) fn leaving(&self, leaving: Leaving) -> Result<Self> {
        self.require_no_hidden_likelihood()?;
        for Observations { name, weights, is_own_predictor, .. } in &self.outcomes {
            let fraction = weights.iter().flatten().find(|weight| weight.fract() != 0.0);
            if *is_own_predictor {
                let problem = format!(
                    "`{name}` is also a predictor of its other rows, through which a row that is \
                     left out would still inform the fit"
                );
                return refuse(problem, "score its forecasts with `leave_future_out`");
            } else if let (Some(weight), Leaving::OneCopy) = (fraction, leaving) {
                let problem = format!(
                    "`{name}` has a weight of {weight}, which is no number of copies, so it has no \
                     one observation to leave out"
                );
                return refuse(problem, "use `k_fold`, which leaves out whole rows");
            }
        }
        Ok(Self { leaves_copies: leaving == Leaving::OneCopy, ..self.by_copies() })
    }

    /// These rows, with the log likelihood of one copy of each.
    pub(super) fn by_copies(&self) -> Self {
        let own = |outcome: &Observations| {
            outcome.weights.clone().unwrap_or_else(|| vec![1.0; outcome.rows()])
        };
        let copies = self.is_weighted().then(|| self.outcomes.iter().flat_map(own).collect());
        Self { copies, ..self.clone() }
    }

    pub(super) fn is_weighted(&self) -> bool {
        self.outcomes.iter().any(Observations::has_copies)
    }

    pub(super) fn require_no_hidden_likelihood(&self) -> Result<()> {
        let Some(&potential) = self.fit.model().potentials_of_data().first() else { return Ok(()) };
        refuse(
            format!(
                "the potential `{potential}` reads the data, but has no rows to leave out or score"
            ),
            "if it is likelihood, state it with `observe`, and if it is a prior, give it its \
             numbers with `constant`",
        )
    }

    /// The model without these rows, or without one copy of each.
    pub(super) fn model_without(&self, rows: &[usize]) -> Result<Model> {
        let (model, rows) = (self.fit.model(), self.numbers(rows));
        Ok(if self.leaves_copies { model.without_one_copy(&rows) } else { model.masked(&rows) }?)
    }

    /// Makes the log likelihood of some rows that of one copy, if that is what is scored.
    pub(super) fn per_copy(
        &self,
        mut values: Array3<f64>,
        rows: impl Iterator<Item = usize>,
    ) -> Array3<f64> {
        if let Some(copies) = &self.copies {
            let divisor = |row: usize| if copies[row] > 0.0 { copies[row] } else { 1.0 };
            let divisors = ndarray::Array1::from_iter(rows.map(divisor));
            values.lanes_mut(Axis(2)).into_iter().for_each(|mut draw| draw /= &divisors);
        }
        values
    }

    /// Gives the scores of these rows their numbers of copies, and their warnings.
    pub(super) fn complete(&self, mut elpd: Elpd) -> Elpd {
        let copies = self.copies.iter().flatten();
        elpd.rows.iter_mut().zip(copies).for_each(|(row, &copies)| row.copies = copies);
        elpd.warnings.extend(self.warnings());
        elpd
    }
}
