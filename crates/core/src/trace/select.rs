//! New traces from old: fewer variables, labels or draws, pooled chains, and derived quantities.

use ndarray::{Array3, ArrayView2, ArrayView3, ArrayViewD, Axis, Slice};

use crate::{Dimension, Role, StoredDraws, Trace, TraceError, UnknownName, Variable};

impl Trace {
    /// Only these variables, in this order. The sampler's statistics are kept, and any of the
    /// variables that is [stored](Trace::stored) is read into memory.
    ///
    /// # Errors
    ///
    /// If a name is unknown or repeated.
    pub fn select(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, TraceError> {
        let mut selected =
            self.without_variables(self.chains(), self.draws(), |values| values.to_owned());
        for name in names {
            let is_named = |stored: &&StoredDraws| stored.variable.name == name.as_ref();
            if let Some(stored @ StoredDraws { variable, .. }) = self.stored().iter().find(is_named)
            {
                selected.insert(variable.clone(), stored.read(0..variable.size())?)?;
                continue;
            }
            let draws = self.get(name.as_ref())?;
            selected.insert(draws.variable().clone(), draws.flat().to_owned())?;
        }
        Ok(selected)
    }

    /// Only these labels, in this order, of every variable that has the dimension.
    ///
    /// # Errors
    ///
    /// If no variable has the dimension, or one lacks a label.
    pub fn select_labels(
        &self,
        dimension: &str,
        labels: impl IntoIterator<Item = impl ToString>,
    ) -> Result<Self, TraceError> {
        let narrowed = Dimension::labelled(dimension, labels);
        let axes = self.variables().iter().flat_map(|draws| &draws.variable().dimensions);
        let known: std::collections::BTreeSet<_> = axes.filter_map(Dimension::name).collect();
        if !known.contains(dimension) {
            return Err(UnknownName::new("dimension", dimension, known).into());
        }
        if let Some(stored) = self.stored().first() {
            return Err(TraceError::OnDisk { name: stored.variable.name.clone() });
        }
        let mut selected = self.select([""; 0])?;
        for draws in self.variables() {
            let (mut variable, mut values) =
                (draws.variable().clone(), ndarray::CowArray::from(draws.view()));
            for (axis, old) in variable.dimensions.iter_mut().enumerate() {
                if old.name() == Some(dimension) {
                    values = values.select(Axis(axis + 2), &positions(old, &narrowed)?).into();
                    *old = narrowed.clone();
                }
            }
            let shape = (self.chains(), self.draws(), variable.size());
            selected.insert(variable, reshaped(values.iter(), shape))?;
        }
        Ok(selected)
    }

    /// Every `step`-th draw of each chain, from the first. A step of 0 is taken as 1.
    /// [Stored](Trace::stored) variables are left out; [`Trace::load`] thins those too.
    #[must_use]
    pub fn thin(&self, step: usize) -> Self {
        let step = step.clamp(1, self.draws().max(1));
        let every = Slice::new(0, None, step as isize);
        self.map_draws(self.chains(), self.draws().div_ceil(step), |values| {
            values.slice_axis(Axis(1), every).to_owned()
        })
    }

    /// The chains end to end, as one. Diagnose the chains first: pooling hides their differences.
    #[must_use]
    pub fn pool(&self) -> Self {
        let draws = self.chains() * self.draws();
        self.map_draws(1, draws, |values| reshaped(values.iter(), (1, draws, values.dim().2)))
    }

    /// Adds a scalar computed in each draw from scalars, or from elements named as in a summary.
    ///
    /// ```
    /// let mut trace = flujo_core::Trace::from_arrays([("beta", [1.0, -2.0])])?;
    /// trace.derive("is_positive", ["beta"], |[beta]| f64::from(beta > 0.0))?;
    /// assert_eq!(trace.element("is_positive")?.mean(), Some(0.5));
    /// # Ok::<(), flujo_core::TraceError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a source is unknown, or the name is taken.
    pub fn derive<const N: usize>(
        &mut self,
        name: &str,
        sources: [&str; N],
        mut quantity: impl FnMut([f64; N]) -> f64,
    ) -> Result<(), TraceError> {
        let sources =
            sources.iter().map(|source| self.element(source)).collect::<Result<Vec<_>, _>>()?;
        let values = Array3::from_shape_fn((self.chains(), self.draws(), 1), |(chain, draw, _)| {
            quantity(std::array::from_fn(|source| sources[source][[chain, draw]]))
        });
        self.insert(Variable::new(name, Role::Derived, Vec::new()), values)
    }

    /// Adds a quantity with these axes, computed in each draw from whole variables. The closure
    /// returns its elements in row-major order; with no axes, that is one.
    ///
    /// # Errors
    ///
    /// If a source is unknown, the name is taken, or the closure gives another number of elements.
    pub fn derive_array<const N: usize, I: IntoIterator<Item = f64>>(
        &mut self,
        name: &str,
        dimensions: impl IntoIterator<Item = Dimension>,
        sources: [&str; N],
        mut quantity: impl FnMut([ArrayViewD<'_, f64>; N]) -> I,
    ) -> Result<(), TraceError> {
        let variable = Variable::new(name, Role::Derived, dimensions.into_iter().collect());
        let sources = sources
            .iter()
            .map(|source| Ok(self.get(source)?.view()))
            .collect::<Result<Vec<_>, TraceError>>()?;
        let (shape, mut values) = ((self.chains(), self.draws(), variable.size()), Vec::new());
        for (chain, draw) in ndarray::indices((shape.0, shape.1)) {
            let at = |source: usize| {
                sources[source].index_axis(Axis(0), chain).index_axis_move(Axis(0), draw)
            };
            let start = values.len();
            values.extend(quantity(std::array::from_fn(at)).into_iter().take(shape.2 + 1));
            if values.len() - start != shape.2 {
                let [expected, found] =
                    [shape.2, values.len() - start].map(|size| vec![shape.0, shape.1, size]);
                return Err(TraceError::Shape { name: name.to_owned(), expected, found });
            }
        }
        self.insert(variable, reshaped(values.iter(), shape))
    }

    /// The trace with `change` applied to every variable and statistic, as chain × draw × element.
    fn map_draws(
        &self,
        chains: usize,
        draws: usize,
        change: impl Fn(ArrayView3<'_, f64>) -> Array3<f64>,
    ) -> Self {
        let statistic =
            |values: ArrayView2<'_, f64>| change(values.insert_axis(Axis(2))).remove_axis(Axis(2));
        let mut changed = self.without_variables(chains, draws, statistic);
        for old in self.variables() {
            changed.insert(old.variable().clone(), change(old.flat())).expect(SAME);
        }
        changed.omit(self.stored().iter().map(|stored| &stored.variable.name));
        changed
    }

    pub(super) fn without_variables(
        &self,
        chains: usize,
        draws: usize,
        change: impl Fn(ArrayView2<'_, f64>) -> ndarray::Array2<f64>,
    ) -> Self {
        let mut trace = Self::new(chains, draws);
        trace.run = self.run.clone();
        for (name, values) in self.statistics() {
            trace.insert_statistic(name, change(values)).expect(SAME);
        }
        trace
    }
}

const SAME: &str = "the names were distinct, and every array changes in the same way";

fn reshaped<'v>(
    values: impl Iterator<Item = &'v f64>,
    shape: (usize, usize, usize),
) -> Array3<f64> {
    Array3::from_shape_vec(shape, values.copied().collect())
        .expect("the shape is that of the values")
}

/// Where each label of `wanted` lies in `dimension`.
fn positions(dimension: &Dimension, wanted: &Dimension) -> Result<Vec<usize>, UnknownName> {
    let labels = || (0..dimension.length()).map(|position| dimension.label(position));
    let known: std::collections::HashMap<_, _> = labels().zip(0..).collect();
    let position = |label: &String| {
        known.get(label).copied().ok_or_else(|| UnknownName::new("label", label, labels()))
    };
    wanted.labels().unwrap_or_default().iter().map(position).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array2, array};

    /// Each value spells its chain, draw and element.
    fn trace() -> Trace {
        let values =
            |size| Array3::from_shape_fn((2, 5, size), |(c, d, e)| (100 * c + 10 * d + e) as f64);
        let axes = vec![Dimension::unnamed(2), Dimension::labelled("site", ["a", "b", "c"])];
        let mut trace = Trace::new(2, 5);
        trace.insert(Variable::new("mu", Role::Parameter, vec![]), values(1)).unwrap();
        trace.insert(Variable::new("effect", Role::Parameter, axes), values(6)).unwrap();
        trace
            .insert_statistic("lp", Array2::from_shape_fn((2, 5), |(c, d)| (10 * c + d) as f64))
            .unwrap();
        trace
    }

    #[test]
    fn thinning_and_pooling_keep_statistics_with_their_draws() {
        let pooled = trace().thin(2).pool();
        assert_eq!(
            pooled.element("effect[1, b]").unwrap(),
            array![[4.0, 24.0, 44.0, 104.0, 124.0, 144.0]]
        );
        assert_eq!(pooled.statistic("lp").unwrap(), array![[0.0, 2.0, 4.0, 10.0, 12.0, 14.0]]);
        assert_eq!((trace().thin(0).draws(), trace().thin(usize::MAX).draws()), (5, 1));
    }

    #[test]
    fn selection_by_name_and_label() {
        let selected =
            trace().select_labels("site", ["c", "a"]).unwrap().select(["effect"]).unwrap();
        assert_eq!(selected.variables().len(), 1);
        let draws = selected.get("effect").unwrap();
        assert_eq!(
            draws.flat().slice_axis(Axis(1), (0..1).into()).iter().take(4).collect::<Vec<_>>(),
            [&2.0, &0.0, &5.0, &3.0]
        );
        assert_eq!(selected.element("effect[1, c]").unwrap()[[1, 3]], 135.0);
        assert!(
            trace().select_labels("site", ["d"]).unwrap_err().to_string().contains("no label `d`")
        );
        assert!(
            trace()
                .select_labels("sight", ["a"])
                .unwrap_err()
                .to_string()
                .contains("choose from `site`")
        );
    }

    #[test]
    fn derived_quantities_pair_values_of_one_draw() {
        let mut trace = trace();
        trace.derive("gap", ["effect[0, c]", "mu"], |[effect, mu]| effect - mu).unwrap();
        assert!(trace.element("gap").unwrap().iter().all(|&gap| gap == 2.0));
        trace
            .derive_array("totals", [Dimension::unnamed(3)], ["effect"], |[effect]| {
                effect.sum_axis(Axis(0))
            })
            .unwrap();
        assert_eq!(trace.element("totals[1]").unwrap()[[1, 2]], 121.0 + 124.0);
        assert!(trace.derive_array("bad", [], ["mu"], |_| [1.0, 2.0]).is_err());
    }
}
