//! Labelled draws, with the sampler's statistics.

mod error;
mod select;
mod stored;

use std::collections::BTreeMap;
use std::sync::Arc;

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, ArrayViewD, Axis};

use crate::{Buffer, Column, Dimension, Role, Run, UnknownName, Variable, statistic};
pub use error::TraceError;
pub use stored::StoredDraws;

const SIZED: &str = "the size was checked on insertion";

/// The draws of one variable. Clones share them.
#[derive(Clone, Debug, PartialEq)]
pub struct Draws {
    variable: Variable,
    /// Chains, draws and elements.
    shape: [usize; 3],
    /// In row-major order.
    values: Arc<Buffer>,
}

impl Draws {
    /// The variable's name, axes and labels.
    pub fn variable(&self) -> &Variable {
        &self.variable
    }

    /// The draws as chain × draw × the variable's own axes.
    pub fn view(&self) -> ArrayViewD<'_, f64> {
        let shape = [&self.shape[..2], &self.variable.shape()].concat();
        ArrayViewD::from_shape(shape, &self.values).expect(SIZED)
    }

    /// The draws as chain × draw × element, whatever the variable's shape.
    pub fn flat(&self) -> ArrayView3<'_, f64> {
        ArrayView3::from_shape(self.shape, &self.values).expect(SIZED)
    }

    /// Each element's name, and its draws as chain × draw.
    pub fn elements(&self) -> impl Iterator<Item = (String, ArrayView2<'_, f64>)> {
        let element =
            |at| (self.variable.element_name(at), self.flat().index_axis_move(Axis(2), at));
        (0..self.shape[2]).map(element)
    }
}

/// Draws of named variables from one or more chains of equal length.
///
/// ```
/// use flujo_core::Trace;
/// use ndarray::{Array3, array};
///
/// // Two chains of three draws.
/// let mut trace = Trace::from_arrays([("mu", array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])])?;
/// trace.insert_array("theta", Array3::ones((2, 3, 8)))?;
/// assert_eq!(trace.element("mu")?.mean(), Some(3.5));
/// assert_eq!(trace.element("theta[7]")?.sum(), 6.0);
/// # Ok::<(), flujo_core::TraceError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    chains: usize,
    draws: usize,
    variables: Vec<Draws>,
    /// The index of each of those, by name. A loop of scalar statements makes thousands.
    indices: BTreeMap<String, usize>,
    stored: Vec<StoredDraws>,
    statistics: Vec<(String, Array2<f64>)>,
    /// How the draws were made.
    pub run: Run,
}

impl Trace {
    /// A trace with no variables yet, for `chains` chains of `draws` draws each.
    pub fn new(chains: usize, draws: usize) -> Self {
        let (variables, indices, stored, statistics, run) = Default::default();
        Self { chains, draws, variables, indices, stored, statistics, run }
    }

    /// Draws from elsewhere, as named arrays: chain × draw for a scalar, and then an array's own
    /// axes. A plain vector is one chain. Each becomes a parameter.
    ///
    /// For arrays of different ranks, pass [`Data::iter`](crate::Data::iter), or add some by
    /// [`Trace::insert_array`].
    ///
    /// # Errors
    ///
    /// If a name is repeated, an array holds no draws, or they differ in their chains or draws.
    pub fn from_arrays(
        arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Column>)>,
    ) -> Result<Self, TraceError> {
        let mut trace = Self::new(0, 0);
        for (name, array) in arrays {
            let (variable, values) = unlabelled(name.as_ref(), array.into())?;
            if trace.variables.is_empty() {
                (trace.chains, trace.draws, _) = values.dim();
            }
            trace.insert(variable, values)?;
        }
        Ok(trace)
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The number of draws in each chain.
    pub fn draws(&self) -> usize {
        self.draws
    }

    /// Adds a parameter from a plain array, as in [`Trace::from_arrays`].
    ///
    /// # Errors
    ///
    /// If the name is taken or the shape is wrong.
    pub fn insert_array(&mut self, name: &str, array: impl Into<Column>) -> Result<(), TraceError> {
        let (variable, values) = unlabelled(name, array.into())?;
        self.insert(variable, values)
    }

    /// Adds a variable, with its role and labels, and its draws as chain × draw × element.
    ///
    /// # Errors
    ///
    /// If the name is taken or the shape is wrong.
    pub fn insert(&mut self, variable: Variable, values: Array3<f64>) -> Result<(), TraceError> {
        let shape = [self.chains, self.draws, variable.size()];
        check_new(&variable.name, false, &shape, values.shape())?;
        let numbers = if values.is_standard_layout() {
            let length = values.len();
            let (mut numbers, offset) = values.into_raw_vec_and_offset();
            numbers.drain(..offset.unwrap_or(0));
            numbers.truncate(length);
            numbers
        } else {
            values.iter().copied().collect()
        };
        self.insert_buffer(variable, numbers.into())
    }

    /// [`Trace::insert`] for draws that lie in row-major order in a buffer.
    ///
    /// # Errors
    ///
    /// If the name is taken or the length is wrong.
    pub fn insert_buffer(&mut self, variable: Variable, values: Buffer) -> Result<(), TraceError> {
        let taken = self.has(&variable.name);
        let shape = [self.chains, self.draws, variable.size()];
        check_new(&variable.name, taken, &[shape.iter().product()], &[values.len()])?;
        self.indices.insert(variable.name.clone(), self.variables.len());
        self.variables.push(Draws { variable, shape, values: Arc::new(values) });
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.indices.contains_key(name) || self.stored.iter().any(|it| it.variable.name == name)
    }

    fn index_names(&mut self) {
        self.indices = self.variables.iter().map(|it| it.variable.name.clone()).zip(0..).collect();
    }

    /// Drops these variables if they are here, and lists them as [omitted](Run::omitted).
    pub fn omit(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        for name in names {
            let name = name.as_ref();
            if let Some(place) = self.all_variables().iter().position(|it| it.name == name) {
                self.variables.retain(|draws| draws.variable.name != name);
                self.stored.retain(|draws| draws.variable.name != name);
                self.stored.iter_mut().for_each(|it| it.place -= usize::from(it.place > place));
            }
            if self.run.omitted.iter().all(|known| known != name) {
                self.run.omitted.push(name.to_owned());
            }
        }
        self.index_names();
    }

    /// Adds a [statistic] of the sampler, as chain × draw.
    ///
    /// # Errors
    ///
    /// If the name is taken or the shape is wrong.
    pub fn insert_statistic(&mut self, name: &str, values: Array2<f64>) -> Result<(), TraceError> {
        let taken = self.statistic(name).is_some();
        check_new(name, taken, &[self.chains, self.draws], values.shape())?;
        self.statistics.push((name.to_owned(), values));
        Ok(())
    }

    /// The variables in memory, in the order of the model. That is all but the [stored](Trace::stored).
    pub fn variables(&self) -> &[Draws] {
        &self.variables
    }

    /// The draws of the variable with this name.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn get(&self, name: &str) -> Result<&Draws, TraceError> {
        let found = self.indices.get(name).map(|&index| &self.variables[index]);
        let known = self.variables.iter().map(|draws| &draws.variable.name);
        found.ok_or_else(|| match name.to_owned() {
            name if self.has(&name) => TraceError::OnDisk { name },
            name if self.run.omitted.contains(&name) => TraceError::NotKept { name },
            _ => UnknownName::new("variable", name, known).into(),
        })
    }

    /// The draws, as chain × draw, of a scalar or of one element named as in a summary:
    /// `sigma`, `a[Hennepin]`, `m[0, 2]`.
    ///
    /// # Errors
    ///
    /// If there is no such element.
    pub fn element(&self, name: &str) -> Result<ArrayView2<'_, f64>, TraceError> {
        let owns = |draws: &&Draws| {
            let rest = name.strip_prefix(&draws.variable.name);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
        };
        let elements = || self.variables.iter().filter(owns).flat_map(Draws::elements);
        if let Some((_, draws)) = elements().find(|(known, _)| known == name) {
            return Ok(draws);
        }
        if elements().next().is_none() {
            let variable = name.split_once('[').map_or(name, |(variable, _)| variable);
            let is_away = self.has(variable) || self.run.omitted.iter().any(|it| it == variable);
            self.get(if is_away { variable } else { name })?;
        }
        Err(UnknownName::new("element", name, elements().map(|(name, _)| name)).into())
    }

    /// One of the sampler's [statistics](statistic) as chain × draw, if it was recorded.
    pub fn statistic(&self, name: &str) -> Option<ArrayView2<'_, f64>> {
        self.statistics().find(|(known, _)| *known == name).map(|(_, values)| values)
    }

    /// All the sampler's statistics, by name.
    pub fn statistics(&self) -> impl Iterator<Item = (&str, ArrayView2<'_, f64>)> {
        self.statistics.iter().map(|(name, values)| (name.as_str(), values.view()))
    }

    /// The number of draws whose transition diverged.
    pub fn divergences(&self) -> usize {
        let flags = self.statistic(statistic::DIVERGING);
        flags.map_or(0, |flags| flags.iter().filter(|&&flag| flag != 0.0).count())
    }
}

/// The parameter that a plain array holds, and its draws as chain × draw × element.
fn unlabelled(name: &str, array: Column) -> Result<(Variable, Array3<f64>), TraceError> {
    let refusal = || TraceError::NotDraws { name: name.to_owned() };
    let Column::Numbers(numbers) = array else { return Err(refusal()) };
    let (chains, draws, axes) = match *numbers.shape() {
        [] => return Err(refusal()),
        [draws] => (1, draws, Vec::new()),
        [chains, draws, ref axes @ ..] => (chains, draws, axes.to_vec()),
    };
    let variable =
        Variable::new(name, Role::Parameter, axes.into_iter().map(Dimension::unnamed).collect());
    let values = numbers.into_shape_clone((chains, draws, variable.size()));
    Ok((variable, values.expect("the axes are the array's own").into_owned()))
}

fn check_new(
    name: &str,
    taken: bool,
    expected: &[usize],
    found: &[usize],
) -> Result<(), TraceError> {
    let name = name.to_owned();
    if taken {
        Err(TraceError::Duplicate { name })
    } else if expected != found {
        Err(TraceError::Shape { name, expected: expected.to_vec(), found: found.to_vec() })
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace() -> Trace {
        let axes =
            vec![Dimension::labelled("county", ["Anoka", "Hennepin"]), Dimension::unnamed(3)];
        let values = Array3::from_shape_fn((2, 4, 6), |(c, d, e)| (100 * c + 10 * d + e) as f64);
        let mut trace = Trace::new(2, 4);
        trace.insert(Variable::new("a", Role::Parameter, axes), values).unwrap();
        trace
    }

    #[test]
    fn labels_and_axes_reach_the_same_draw() {
        let trace = trace();
        assert_eq!(trace.element("a[Hennepin, 1]").unwrap()[[1, 2]], 124.0);
        assert_eq!(trace.get("a").unwrap().view()[[1, 2, 1, 1]], 124.0);
    }

    #[test]
    fn plain_arrays_of_any_rank_and_order_keep_their_draws() {
        let matrices = ndarray::Array4::from_shape_fn((2, 4, 2, 3), |(c, d, i, j)| {
            (1000 * c + 100 * d + 10 * i + j) as f64
        });
        let by_draw = Array2::from_shape_fn((4, 2), |(d, c)| (10 * c + d) as f64);
        let data = crate::Data::new().with("m", matrices).with("s", by_draw.reversed_axes());
        let trace = Trace::from_arrays(data.iter()).unwrap();
        assert_eq!(trace.element("m[1, 2]").unwrap()[[1, 3]], 1312.0);
        assert_eq!(trace.element("s").unwrap()[[1, 2]], 12.0);

        let mut chain = Trace::from_arrays([("x", [1.0, 2.0, 3.0])]).unwrap();
        assert_eq!((chain.chains(), chain.draws()), (1, 3));
        assert!(matches!(chain.insert_array("y", [1.0]), Err(TraceError::Shape { .. })));
        for column in [Column::from(1.0), Column::from(["a", "b", "c"])] {
            assert!(matches!(chain.insert_array("y", column), Err(TraceError::NotDraws { .. })));
        }
    }

    #[test]
    fn names_still_reach_their_draws_after_an_omission() {
        let mut trace = Trace::from_arrays([("a", [1.0]), ("b", [2.0]), ("c", [3.0])]).unwrap();
        trace.omit(["a"]);
        assert_eq!(trace.get("b").unwrap().flat().sum(), 2.0);
        assert!(matches!(trace.get("a"), Err(TraceError::NotKept { .. })));
    }

    #[test]
    fn unknown_names_list_the_choices() {
        let message = |name| trace().element(name).unwrap_err().to_string();
        assert_eq!(message("b"), "there is no variable `b`; choose from `a`");
        assert!(message("a[Dakota, 0]").contains("choose from `a[Anoka, 0]`"));
    }

    #[test]
    fn wrong_shapes_and_repeated_names_are_refused() {
        let scalar = |name| Variable::new(name, Role::Derived, vec![]);
        let repeated = trace().insert(scalar("a"), Array3::zeros((2, 4, 1)));
        assert!(matches!(repeated, Err(TraceError::Duplicate { .. })));
        let misshapen = trace().insert(scalar("b"), Array3::zeros((4, 2, 1)));
        assert!(matches!(misshapen, Err(TraceError::Shape { .. })));
    }
}
