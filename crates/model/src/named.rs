//! A model's columns of data, by the part that they play.

use flujo_autodiff::{NodeId, Shape};
use flujo_core::{Column, Data, Dimension, UnknownName};

use crate::observed::known;
use crate::structure::{Input, InputKind, Structure};
use crate::{Model, ModelError};

impl Model {
    /// The names of all the columns of data, outcomes included, in the order stated.
    pub fn column_names(&self) -> Vec<&str> {
        self.structure().inputs.iter().map(|input| input.name.as_str()).collect()
    }

    /// A column of the model's data. A factor gives its labels.
    ///
    /// # Errors
    ///
    /// If there is none of that name, or it has missing values.
    pub fn column(&self, name: &str) -> Result<Column, ModelError> {
        let Structure { inputs, recording, .. } = self.structure();
        let input = inputs.iter().find(|input| input.name == name).ok_or_else(|| {
            UnknownName::new("column of data", name, inputs.iter().map(|input| &input.name))
        })?;
        let values = recording.compiler().constant(input.node)?.ok_or_else(|| {
            ModelError::invalid(name, "has missing values; choose a column that has none")
        })?;
        Ok(match &input.kind {
            InputKind::Factor(levels) => {
                Column::Labels(values.iter().map(|&at| levels.label(at as usize)).collect())
            }
            _ => Column::Numbers(values),
        })
    }

    /// The columns that the distribution of an observed variable is computed from, directly or
    /// through a component such as a Gaussian process. Limits of censoring are not among them.
    /// An unknown variable has none.
    pub fn predictors(&self, outcome: &str) -> Vec<&str> {
        let stated = self.structure().observations.iter().filter(|stated| stated.name == outcome);
        let columns = self.inputs_of(
            stated.flat_map(|stated| &stated.uncensored.as_ref().unwrap_or(&stated.term).inputs),
        );
        let columns = columns.filter(|input| input.kind != InputKind::Outcome);
        columns.map(|input| input.name.as_str()).collect()
    }

    /// The levels of the factor with this name, if there is one.
    pub fn levels(&self, factor: &str) -> Option<&Dimension> {
        let structure = self.structure();
        structure.levels_at(structure.inputs.iter().find(|input| input.name == factor)?.node)
    }

    /// The named constants, with their values: the scalar [data](crate::Builder::data) on which a
    /// distribution depends. A [simulation](crate::Simulation::data) can replace them.
    ///
    /// ```
    /// # use flujo_core::Data;
    /// # use flujo_distributions::Normal;
    /// let model = flujo_model::Model::build(|m| {
    ///     let mu = m.param("mu", Normal::new(0.0, m.data("spread", 100.0)));
    ///     m.observe("y", Normal::new(mu, 1.0), [0.3, 1.2]);
    /// })?;
    /// assert_eq!(model.constants(), [("spread", 100.0)]);
    /// let narrow = model.simulation().data(Data::new().with("spread", 1.0)).seed(1).run()?;
    /// assert!(narrow.element("y[0]")?.std(1.0) < 2.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn constants(&self) -> Vec<(&str, f64)> {
        let structure = self.structure();
        let terms = structure.terms();
        let mut compiler = structure.recording.compiler();
        self.inputs_of(terms.flat_map(|term| &term.inputs))
            .filter(|input| input.shape == Shape::Scalar && input.kind == InputKind::Numbers)
            .filter_map(|input| Some((&*input.name, known(&mut compiler, input.node).ok()?.pop()?)))
            .collect()
    }

    /// The values of the observed variables, with NaN where they are missing, and then all the
    /// other columns. A factor that is not observed gives its labels.
    ///
    /// # Errors
    ///
    /// If the values cannot be computed.
    pub fn data(&self) -> Result<(Data, Data), ModelError> {
        let structure = self.structure();
        let mut compiler = structure.recording.compiler();
        let (mut observed, mut others) = (Data::new(), Data::new());
        for stated in &structure.observations {
            let part = if stated.is_predictor { &mut others } else { &mut observed };
            if let Some(values) = compiler.constant(stated.data)? {
                part.insert(&stated.name, Column::Numbers(values));
            }
        }
        for Input { name, .. } in &structure.inputs {
            if observed.get(name).or(others.get(name)).is_none() {
                others.insert(name, self.column(name)?);
            }
        }
        Ok((observed, others))
    }

    fn inputs_of<'m>(
        &'m self,
        nodes: impl Iterator<Item = &'m NodeId>,
    ) -> impl Iterator<Item = &'m Input> {
        let structure = self.structure();
        let columns = structure.columns_of(&nodes.copied().collect::<Vec<_>>());
        structure.inputs.iter().filter(move |input| columns.contains(&input.node))
    }
}
