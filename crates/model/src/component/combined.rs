//! Factors whose levels are combinations of the values of other columns.

use std::collections::HashMap;

use flujo_autodiff::{Array, Expr, NodeId};
use flujo_core::{Column, Dimension};

use crate::structure::{InputKind, Structure};
use crate::{Builder, Factor, ModelError, columns};

/// What a prediction needs to give a combined factor new levels.
#[derive(Clone, Debug)]
pub(crate) struct Combined {
    pub levels: Dimension,
    parts: Vec<NodeId>,
}

impl Combined {
    /// Each new row's label, if all the parts are given, with one length.
    pub(crate) fn labels(
        &self,
        structure: &Structure,
        data: &flujo_core::Data,
    ) -> Option<Vec<String>> {
        let part = |&node: &NodeId| data.get(&structure.input_at(node)?.name).map(columns::labels);
        let parts: Vec<_> = self.parts.iter().map(part).collect::<Option<_>>()?;
        let label = |row: usize| {
            let labels = parts.iter().map(|part| part.get(row).map(String::as_str));
            Some(labels.collect::<Option<Vec<_>>>()?.join(":"))
        };
        (0..parts[0].len()).map(label).collect()
    }

    /// Refuses a label that is not among the `levels`.
    pub(crate) fn check(levels: Dimension, labels: Vec<String>) -> Result<(), ModelError> {
        let name = levels.name().unwrap_or("group").to_owned();
        InputKind::Factor(levels).read(&name, &Column::from(labels)).map(drop)
    }
}

/// Each row's place among the combinations. Those that are not yet `known` follow, as they appear.
fn places(known: &mut HashMap<Vec<u64>, usize>, parts: &[Array]) -> Result<Array, String> {
    let rows = parts.first().map_or(0, Array::len);
    if parts.iter().any(|part| part.shape() != [rows]) {
        return Err("combines columns that are not vectors of one length".to_owned());
    }
    let mut key = Vec::new();
    let place = |row: usize| {
        key.clear();
        key.extend(parts.iter().map(|part| (part[[row]] + 0.0).to_bits()));
        let next = known.len();
        known.get(&key).copied().unwrap_or_else(|| *known.entry(key.clone()).or_insert(next)) as f64
    };
    Ok((0..rows).map(place).collect::<ndarray::ArcArray1<_>>().into_dyn())
}

impl<'g> Builder<'g> {
    /// A factor with a level for each combination of the `parts` that occurs, labelled as in
    /// `north:3`. Each part is a [factor](Builder::factor) or a column of [data](Builder::data).
    ///
    /// In a prediction, a combination that did not occur is a new group.
    ///
    /// ```
    /// # use flujo_core::Target;
    /// # use flujo_distributions::Normal;
    /// let model = flujo_model::Model::build(|m| {
    ///     let (school, form) = (m.factor("school", ["b", "a", "a"]), m.data("form", [1, 2, 1]));
    ///     let class = m.combined_factor("class", &[(&school).into(), form]);
    ///     let effect = m.param_over("effect", &class, Normal::new(0.0, 1.0));
    ///     m.observe("mark", Normal::new(effect.take(&class), 1.0), [1.2, 0.4, 0.9]);
    /// })?;
    /// assert_eq!(model.layout().variables()[0].element_name(1), "effect[a:2]");
    /// # Ok::<(), flujo_model::ModelError>(())
    /// ```
    pub fn combined_factor(&self, name: &str, parts: &[Expr<'g>]) -> Factor<'g> {
        let mut levels = Dimension::new(name, 0);
        let index = self.attempt(|| {
            let invalid = |problem: &str| ModelError::invalid(name, problem);
            let (nodes, inputs) = (self.ids(parts), self.draft.borrow().inputs.clone());
            let source = |(&node, &part)| {
                let input = inputs.iter().find(|input| input.node == node)?;
                Some((&input.kind, self.value_of(part)?))
            };
            let sources = nodes.iter().zip(parts).map(source).collect::<Option<Vec<_>>>();
            let sources = sources.filter(|sources| !sources.is_empty());
            let sources = sources.ok_or_else(|| invalid("must combine factors or data"))?;
            let (kinds, arrays): (Vec<_>, Vec<_>) = sources.into_iter().unzip();

            let mut seen = HashMap::new();
            places(&mut seen, &arrays).map_err(|problem| invalid(&problem))?;
            let values = |key: &[u64]| Vec::from_iter(key.iter().copied().map(f64::from_bits));
            let mut keys: Vec<_> = seen.into_keys().map(|key| (values(&key), key)).collect();
            keys.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(std::cmp::Ordering::Equal));
            let label = |values: &[f64]| {
                let labels = kinds.iter().zip(values).map(|(kind, &value)| match kind {
                    InputKind::Factor(levels) => levels.label(value as usize),
                    _ => value.to_string(),
                });
                labels.collect::<Vec<_>>().join(":")
            };
            levels = Dimension::labelled(name, keys.iter().map(|key| label(&key.0)));
            let known: HashMap<_, _> = keys.into_iter().map(|key| key.1).zip(0..).collect();
            let [index] =
                self.computed(name, parts, move |parts| Ok([places(&mut known.clone(), parts)?]));
            let combined = Combined { levels: levels.clone(), parts: nodes };
            self.draft.borrow_mut().components.combined.push(combined);
            Ok(index)
        });
        Factor { levels, index }
    }
}
