//! Statements that bring data into a model.

use std::rc::Rc;

use flujo_autodiff::{Expr, Shape};
use flujo_core::{Column, Dimension};

use super::{Builder, Factor, ObservationDraft};
use crate::structure::{InputKind, Order};
use crate::{Distribution, ModelError, columns};

impl<'g> Builder<'g> {
    /// A named scalar, vector or matrix of numbers, which a prediction can replace.
    ///
    /// NaN is an error. So is infinity, unless the column is itself a parameter of a distribution,
    /// such as a limit of censoring.
    pub fn data(&self, name: &str, values: impl Into<Column>) -> Expr<'g> {
        self.attempt(|| self.input(name, &values.into(), InputKind::Numbers))
    }

    /// A vector or matrix of numbers that is part of the model, such as the centres of a prior.
    /// Unlike [data](Builder::data), it has no name and predictions leave it alone.
    #[track_caller]
    pub fn constant(&self, values: impl Into<Column>) -> Expr<'g> {
        self.attempt(|| {
            Ok(self.graph.constant(InputKind::Numbers.read("a constant", &values.into())?))
        })
    }

    /// A column of group labels, text or numbers. Its levels are the distinct labels, sorted.
    ///
    /// ```
    /// # use flujo_distributions::Normal;
    /// # use flujo_core::Target;
    /// let model = flujo_model::Model::build(|m| {
    ///     let county = m.factor("county", ["Hennepin", "Anoka", "Hennepin"]);
    ///     let a = m.param_over("a", &county, Normal::new(0.0, 1.0));
    ///     m.observe("radon", Normal::new(a.take(&county), 1.0), [1.2, 0.4, 0.9]);
    /// })?;
    /// assert_eq!(model.layout().variables()[0].element_name(1), "a[Hennepin]");
    /// # Ok::<(), flujo_model::ModelError>(())
    /// ```
    pub fn factor(&self, name: &str, labels: impl Into<Column>) -> Factor<'g> {
        let labels = labels.into();
        self.factor_in(name, &Dimension::labelled(name, columns::levels(&labels)), labels)
    }

    /// A column of group labels whose levels are given: to fix their order, to include empty
    /// groups, or to let two columns share them, as home and away teams do.
    pub fn factor_in(
        &self,
        name: &str,
        levels: &Dimension,
        labels: impl Into<Column>,
    ) -> Factor<'g> {
        let index =
            self.attempt(|| self.input(name, &labels.into(), InputKind::Factor(levels.clone())));
        Factor { levels: levels.clone(), index }
    }

    /// A predictor whose NaNs are unknown values. All its elements follow `distribution`, and the
    /// missing ones become the parameter `{name}_missing`, labelled by row.
    pub fn data_with_missing<Kind>(
        &self,
        name: &str,
        distribution: impl Distribution<'g, Kind>,
        values: impl Into<Column>,
    ) -> Expr<'g> {
        self.attempt(|| {
            let values = InputKind::Outcome.read(name, &values.into())?;
            let data = self.graph.constant(values.clone());
            let law = Rc::new(self.law(name, distribution, Some(data.shape()))?);
            if law.event_axes > 0 || !matches!(data.shape(), Shape::Vector(_)) {
                return Err(ModelError::invalid(
                    name,
                    "has missing values, so it must be a vector with a univariate distribution",
                ));
            }
            let rows: Vec<_> = (0..values.len()).filter(|&row| values[[row]].is_nan()).collect();
            let mut filled = data;
            if !rows.is_empty() {
                let at = |positions: &[usize]| {
                    self.graph.constant(positions.iter().map(|&at| at as f64).collect::<Vec<_>>())
                };
                let domain = law.domain.at(at(&rows));
                let dimensions = vec![Dimension::labelled(&format!("{name}_row"), &rows)];
                let gaps = self.declare(
                    &format!("{name}_missing"),
                    dimensions,
                    Rc::clone(&law),
                    domain,
                    Order::Free,
                )?;
                // The gaps come first in the table, then the data.
                let mut sources: Vec<_> = (rows.len()..rows.len() + values.len()).collect();
                rows.iter().enumerate().for_each(|(gap, &row)| sources[row] = gap);
                filled = self
                    .concatenate([
                        gaps,
                        self.graph.constant(values.mapv(|x| if x.is_nan() { 0.0 } else { x })),
                    ])
                    .take(at(&sources));
            }
            let filled = self.graph.name(name, filled);
            self.register(name, filled, InputKind::Numbers)?;
            self.claim(name)?;
            let mut draft = self.draft.borrow_mut();
            if let Some(parameter) = draft.parameters.last_mut().filter(|_| !rows.is_empty()) {
                parameter.gaps = Some((filled, rows));
            }
            let observation = ObservationDraft::new(name, law, data);
            draft.observations.push(ObservationDraft {
                allows_missing: true,
                filled: Some(filled),
                ..observation
            });
            Ok(filled)
        })
    }

    /// An expression that is computed from the training data in predictions.
    ///
    /// A sum over rows that a distribution depends on, and so a predictor's mean, is frozen without
    /// being asked. This is for anything else that is learned from the data, such as a first date.
    pub fn frozen(&self, expr: Expr<'g>) -> Expr<'g> {
        let frozen = self.graph.name(&expr.to_string(), expr);
        self.draft.borrow_mut().frozen.push(frozen);
        frozen
    }
}
