//! Labelled draws, with the sampler's statistics and its account of the run.

use std::sync::Arc;

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, ArrayViewD, Axis};

use crate::{Buffer, Data, RunWarning, Seed, Stop, Store, StoredDraws, UnknownName, Variable};

/// The names of the statistics that samplers record for every draw. They are ArviZ's.
pub mod statistic {
    /// 1 if the transition diverged, else 0.
    pub const DIVERGING: &str = "diverging";
    /// The Hamiltonian at the draw.
    pub const ENERGY: &str = "energy";
    /// The number of times that the trajectory doubled.
    pub const TREE_DEPTH: &str = "tree_depth";
    /// 1 if the trajectory was cut short at the greatest depth allowed, else 0.
    pub const REACHED_MAX_TREE_DEPTH: &str = "reached_max_treedepth";
    /// The number of leapfrog steps.
    pub const STEPS: &str = "n_steps";
    /// The integrator's step size.
    pub const STEP_SIZE: &str = "step_size";
    /// The mean probability of acceptance over the trajectory.
    pub const ACCEPTANCE: &str = "acceptance_rate";
    /// The log density at the draw, Jacobian included.
    pub const LOG_DENSITY: &str = "lp";
}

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

/// How the draws of a trace depend on each other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// Markov chains, to which R-hat and autocorrelation apply.
    #[default]
    Chains,
    /// Draws in no order. Each "chain" is a separate run of the method, so they can be compared.
    Runs {
        /// How many independent draws they are all worth.
        effective_size: f64,
    },
    /// Draws in no order from one distribution, however they are split into "chains".
    Independent {
        /// How many independent draws they are worth: fewer than all, if they were resampled.
        effective_size: f64,
    },
    /// A single point, such as a mode, which says nothing of uncertainty.
    Point,
}

/// A number that was computed with some error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The number.
    pub value: f64,
    /// Its standard error, if one is known.
    pub error: Option<f64>,
}

/// A sampler's account of how it made a trace.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// The method, with what it chose by itself.
    pub method: String,
    /// Which statistics of convergence mean anything.
    pub origin: Origin,
    /// The log evidence, if the method estimates it and the target is normalised.
    pub log_evidence: Option<Estimate>,
    /// For an approximation: the Pareto k of the importance weights by which it checked itself.
    pub pareto_k: Option<f64>,
    /// The seed that reproduces the draws.
    pub seed: Option<Seed>,
    /// Warm-up iterations in each chain.
    pub warmup: usize,
    /// Evaluations of the gradient, or of the density alone, for every purpose, over all chains.
    pub gradients: u64,
    /// How many of those gave NaN and were rejected.
    pub undefined: u64,
    /// The parameters' values where each chain started.
    pub starts: Vec<Data>,
    /// Reasons to doubt the draws that only the sampler could see. Any makes a fit unreliable.
    pub warnings: Vec<RunWarning>,
    /// Why the run ended early, if it did. A warning then says so too.
    pub partial: Option<Stop>,
    /// The variables whose draws were not kept.
    pub omitted: Vec<String>,
}

impl Run {
    /// The warnings in words, one to a line.
    pub fn warning_text(&self) -> String {
        self.warnings.iter().map(RunWarning::to_string).collect::<Vec<_>>().join("\n")
    }
}

/// Draws of named variables from one or more chains of equal length.
///
/// ```
/// use flujo_core::{Role, Trace, Variable};
/// use ndarray::array;
///
/// let mut trace = Trace::new(2, 2);
/// let mu = Variable::new("mu", Role::Parameter, vec![]);
/// trace.insert(mu, array![[[1.0], [2.0]], [[3.0], [4.0]]])?;
/// assert_eq!(trace.element("mu")?.mean(), Some(2.5));
/// # Ok::<(), flujo_core::TraceError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    chains: usize,
    draws: usize,
    variables: Vec<Draws>,
    stored: Vec<StoredDraws>,
    statistics: Vec<(String, Array2<f64>)>,
    /// How the draws were made.
    pub run: Run,
}

impl Trace {
    /// A trace with no variables yet, for `chains` chains of `draws` draws each.
    pub fn new(chains: usize, draws: usize) -> Self {
        let (variables, stored, statistics) = Default::default();
        Self { chains, draws, variables, stored, statistics, run: Run::default() }
    }

    /// The number of chains.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The number of draws in each chain.
    pub fn draws(&self) -> usize {
        self.draws
    }

    /// Adds a variable with its draws, as chain × draw × element.
    ///
    /// # Errors
    ///
    /// If the name is taken or the shape is wrong.
    pub fn insert(&mut self, variable: Variable, values: Array3<f64>) -> Result<(), TraceError> {
        check_new(
            &variable.name,
            false,
            &[self.chains, self.draws, variable.size()],
            values.shape(),
        )?;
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
        self.variables.push(Draws { variable, shape, values: Arc::new(values) });
        Ok(())
    }

    /// Adds a variable whose draws stay in a round of a store, from this column of each row on.
    ///
    /// # Errors
    ///
    /// If the name is taken.
    pub fn insert_stored(
        &mut self,
        variable: Variable,
        store: Arc<dyn Store>,
        round: usize,
        column: usize,
    ) -> Result<(), TraceError> {
        check_new(&variable.name, self.has(&variable.name), &[], &[])?;
        let (chains, draws) = (self.chains, self.draws);
        let place = self.variables.len() + self.stored.len();
        self.stored.push(StoredDraws { variable, store, round, column, chains, draws, place });
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.variables.iter().any(|known| known.variable.name == name)
            || self.stored.iter().any(|known| known.variable.name == name)
    }

    /// The variables whose draws stay on disk, since they were too large for memory.
    pub fn stored(&self) -> &[StoredDraws] {
        &self.stored
    }

    /// The variables in memory and those on disk, together in the order of the model.
    pub fn all_variables(&self) -> Vec<&Variable> {
        let mut all: Vec<_> = self.variables.iter().map(Draws::variable).collect();
        self.stored.iter().for_each(|stored| all.insert(stored.place, &stored.variable));
        all
    }

    /// Every `step`-th draw of each chain, with the [stored](Trace::stored) variables read into
    /// memory. With a step of 1, the other variables are shared and not copied.
    ///
    /// # Errors
    ///
    /// If they do not fit, or cannot be read.
    pub fn load(&self, step: usize) -> Result<Self, TraceError> {
        let step = step.clamp(1, self.draws.max(1));
        let mut loaded = Self { stored: Vec::new(), ..self.clone() };
        if step > 1 {
            loaded = loaded.thin(step);
        }
        let count = loaded.chains * loaded.draws;
        let width: usize = self.stored.iter().map(|stored| stored.variable.size()).sum();
        crate::stored::check_room(count * width)?;
        for stored in &self.stored {
            let (variable, size) = (stored.variable.clone(), stored.variable.size());
            let refused = TraceError::Memory { needed: 8.0 * (count * width) as f64, limit: 0.0 };
            let mut values = Buffer::zeros(count * size).ok_or(refused)?;
            stored.fill(0..size, step, &mut values)?;
            let (shape, values) = ([loaded.chains, loaded.draws, size], Arc::new(values));
            loaded.variables.insert(stored.place, Draws { variable, shape, values });
        }
        Ok(loaded)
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
    }

    /// Adds a [statistic](statistic) of the sampler, as chain × draw.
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
        let found = self.variables.iter().find(|draws| draws.variable.name == name);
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

/// A request that a trace cannot meet.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum TraceError {
    /// Nothing has the name.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// The name is taken.
    #[error("the trace already has `{name}`; choose another name")]
    Duplicate { name: String },
    /// The draws have the wrong shape.
    #[error("`{name}` needs draws of shape {expected:?}, chains first, but has {found:?}")]
    Shape { name: String, expected: Vec<usize>, found: Vec<usize> },
    /// The variable was left out of the trace.
    #[error("the draws of `{name}` were not kept; fit again with it among those to `keep`")]
    NotKept { name: String },
    /// The variable is among the [stored](Trace::stored) ones.
    #[error(
        "the draws of `{name}` are on disk; bring every n-th into memory with `Trace::load`, or \
         read them by block from `Trace::stored`"
    )]
    OnDisk { name: String },
    /// The store failed.
    #[error("the draws of `{name}` cannot be read: {reason}")]
    Unreadable { name: String, reason: String },
    /// Stored draws do not fit in memory. Both sizes are in bytes.
    #[error(
        "the draws on disk need {}, but the limit on memory for draws is {}; thin them, or keep \
         fewer variables",
        crate::memory::size(*needed),
        crate::memory::size(*limit)
    )]
    Memory { needed: f64, limit: f64 },
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dimension, Role};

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
