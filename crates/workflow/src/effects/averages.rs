//! Expected outcomes of changed rows, averaged within each draw.

use std::cell::OnceCell;

use flujo_core::{Column, Data, Dimension, Trace};
use flujo_diagnostics::pooled;
use flujo_model::{Observations, Simulation};
use ndarray::{Array2, Array4, Axis};

use super::population::Population;
use super::study::Averages;
use super::values::Step;
use crate::Fit;
use crate::columns::{labels, length, pick_rows};
use crate::error::{Result, refuse};

/// Expected values are computed for about this many rows and draws at a time.
const BLOCK: usize = 1 << 21;

/// A result holds at most this many numbers.
const MOST_NUMBERS: usize = 1 << 27;

/// The rows and draws that show whether predictions are random, or depend on the rows' order.
const PROBE: usize = 50;

/// One value of the covariate for each row, and where the result goes.
pub(super) struct Scenario {
    output: usize,
    values: Option<Column>,
    /// What each row's expected outcome is multiplied by, if not by one.
    factors: Option<Vec<f64>>,
}

impl Scenario {
    pub(super) fn unchanged() -> Self {
        Self { output: 0, values: None, factors: None }
    }

    pub(super) fn at(output: usize, values: Column) -> Self {
        Self { output, values: Some(values), factors: None }
    }

    /// The two sides of a difference quotient.
    pub(super) fn differenced(&self, covariate: &str, step: &Step) -> Result<[Self; 2]> {
        let Some(centres) = self.values.as_ref().and_then(Column::numbers) else {
            return refuse(format!("the values of `{covariate}` are text"), "give numbers");
        };
        let sides: Vec<_> = centres.iter().map(|&centre| step.around(centre)).collect();
        Ok([(0, -1.0), (1, 1.0)].map(|(side, sign)| Self {
            output: self.output,
            values: Some(sides.iter().map(|ends| ends[side]).collect()),
            factors: Some(sides.iter().map(|[lower, upper]| sign / (upper - lower)).collect()),
        }))
    }
}

/// What is computed for each row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Quantity {
    Mean,
    Draw,
    Probabilities,
    Survival(Vec<f64>),
}

/// Predicts an outcome whose rows each follow their own predictors.
pub(crate) struct Predictor<'f> {
    fit: &'f Fit,
    name: String,
    /// The training columns that have an entry for each row.
    pub columns: Data,
    pub allows_new_groups: bool,
    pub quantity: Quantity,
    /// Whether a draw's expected values at new rows are themselves drawn, as an exact process's are.
    pub is_random: bool,
    /// The outcome's values, once their probabilities have been computed.
    pub categories: OnceCell<Dimension>,
}

impl<'f> Predictor<'f> {
    /// Refuses a covariate that is not a vector of the outcome's rows, and rows that need an order.
    pub(crate) fn new(
        fit: &'f Fit,
        outcome: &Observations,
        covariate: Option<&str>,
    ) -> Result<Self> {
        let (name, columns) = (outcome.name.clone(), fit.row_columns(outcome)?);
        if let Some(covariate) = covariate {
            let is_matrix =
                fit.model().column(covariate)?.numbers().is_some_and(|all| all.ndim() != 1);
            if is_matrix || columns.get(covariate).is_none() {
                let problem =
                    format!("`{covariate}` is not a vector with an entry for each row of `{name}`");
                return refuse(problem, "name one that its distribution depends on");
            }
        }
        if outcome.is_own_predictor || outcome.elements != outcome.steps {
            let problem =
                format!("`{name}` is not a vector whose rows each follow their own predictors");
            return refuse(problem, "use `predict`");
        }
        let mut predictor = Self {
            fit,
            name,
            columns,
            allows_new_groups: false,
            quantity: match outcome.categories().is_some() {
                true => Quantity::Probabilities,
                false => Quantity::Mean,
            },
            is_random: false,
            categories: OnceCell::new(),
        };
        predictor.probe(outcome.length)?;
        Ok(predictor)
    }

    pub(super) fn few_draws(&self) -> Trace {
        self.fit.loaded().thin(self.fit.trace().draws() * self.fit.trace().chains() / PROBE)
    }

    /// Predicts some training rows twice, and then in reverse.
    fn probe(&mut self, length: usize) -> Result<()> {
        if self.columns.is_empty() {
            return Ok(());
        }
        let trace = self.few_draws();
        let mut rows: Vec<_> = (0..length).step_by(length.div_ceil(PROBE).max(1)).collect();
        let predict = |rows: &[usize], seed| -> Result<Array2<f64>> {
            let draws = self.chosen(&trace, pick_rows(&self.columns, rows)).seed(seed).run()?;
            Ok(pooled(&draws.variables()[0]).to_owned())
        };
        // A family with no mean has nothing to probe, and says so when it is asked.
        let Ok(first) = predict(&rows, 0) else { return Ok(()) };
        let is_random = first != predict(&rows, 1)? && first.iter().all(|mean| mean.is_finite());
        rows.reverse();
        let (reversed, width) = (predict(&rows, 0)?, first.ncols() / rows.len().max(1));
        let differs = first.axis_iter(Axis(1)).enumerate().any(|(at, one)| {
            let other = reversed.column((rows.len() - 1 - at / width) * width + at % width);
            let [a, b] = [one, other].map(|draws| draws.mean().unwrap_or(0.0));
            let spread = one.std(0.0) * if is_random { 1.0 } else { 1e-6 };
            (a - b).abs() > spread + 1e-9 * a.abs()
        });
        if differs {
            return refuse(
                format!("`{}` depends on the order of the rows", self.name),
                "use `predict`",
            );
        }
        self.is_random = is_random;
        Ok(())
    }

    /// The request for new observations of these rows.
    pub(crate) fn drawn<'s>(&'s self, trace: &'s Trace, rows: Data) -> Simulation<'s> {
        let request = self.fit.model().simulation().posterior(trace).seed(self.fit.seed().0);
        let request = request.data(rows).uncensored().only(&self.name);
        if self.allows_new_groups { request.new_groups() } else { request }
    }

    /// The request for the chosen quantity of each.
    pub(crate) fn chosen<'s>(&'s self, trace: &'s Trace, rows: Data) -> Simulation<'s> {
        let request = self.drawn(trace, rows);
        match &self.quantity {
            Quantity::Mean => request.expected(),
            Quantity::Draw => request,
            Quantity::Probabilities => request.probabilities(),
            Quantity::Survival(values) => request.survival(values),
        }
    }

    pub(super) fn averages(
        &self,
        trace: &Trace,
        population: &Population,
        covariate: Option<&str>,
        scenarios: &[Scenario],
    ) -> Result<Averages> {
        let rows = population.rows();
        let outputs = scenarios.last().map_or(0, |scenario| scenario.output + 1);
        let shape = (trace.chains() * trace.draws(), population.groups.len(), outputs);
        let mut averages: Option<Averages> = None;
        // What is drawn afresh must be drawn once for all the scenarios that are compared.
        let is_joint = self.is_random || self.allows_new_groups || self.quantity == Quantity::Draw;
        for batch in scenarios.chunks(if is_joint { scenarios.len().max(1) } else { 1 }) {
            let data = stacked(population, covariate, batch);
            let blocks = self.chosen(trace, data).blocks(BLOCK / (rows * batch.len()).max(1))?;
            let mut draw = 0;
            for block in blocks {
                let block = block?;
                let draws = &block.variables()[0];
                let categories = draws
                    .variable()
                    .dimensions
                    .last()
                    .filter(|_| !matches!(self.quantity, Quantity::Mean | Quantity::Draw));
                let width = categories
                    .map_or(1, |all| self.categories.get_or_init(|| all.clone()).length());
                if draws.variable().size() != batch.len() * rows * width {
                    let problem = format!("`{}` does not have one value for each row", self.name);
                    return refuse(problem, "use `predict`");
                }
                let averages = match &mut averages {
                    Some(averages) => averages,
                    None => averages.insert(room(shape, width)?),
                };
                for values in pooled(draws).rows() {
                    let values = values.to_slice().expect("a trace is in row-major order");
                    let mut sums = averages.index_axis_mut(Axis(0), draw);
                    let sums = sums.as_slice_mut().expect("it was made in row-major order");
                    for (scenario, values) in batch.iter().zip(values.chunks(rows * width)) {
                        scenario.add(values, population, (outputs, width), sums);
                    }
                    draw += 1;
                }
            }
        }
        averages.map_or_else(|| refuse("the fit has no draws", "sample first"), Ok)
    }
}

impl Scenario {
    /// Adds one draw's row × category `values` to group × output × category `sums`.
    fn add(
        &self,
        values: &[f64],
        population: &Population,
        (outputs, width): (usize, usize),
        sums: &mut [f64],
    ) {
        let weights = population.shares.iter().enumerate().map(|(row, &(group, share))| {
            (group, share * self.factors.as_ref().map_or(1.0, |factors| factors[row]))
        });
        if sums.len() == outputs {
            // With one group and one category, the sum can stay in a register.
            let terms = weights.zip(values).map(|((_, weight), value)| weight * value);
            sums[self.output] += terms.sum::<f64>();
            return;
        }
        for ((group, weight), values) in weights.zip(values.chunks_exact(width)) {
            let sums = &mut sums[(group * outputs + self.output) * width..][..width];
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
    }
}

fn room((draws, groups, outputs): (usize, usize, usize), width: usize) -> Result<Averages> {
    let size = [groups, outputs, width].into_iter().fold(draws, usize::saturating_mul);
    if size > MOST_NUMBERS {
        let problem =
            format!("the result would hold {size} numbers, and the limit is {MOST_NUMBERS}");
        return refuse(problem, "ask for fewer groups or values, or thin the draws");
    }
    Ok(Array4::zeros((draws, groups, outputs, width)))
}

/// The population's rows once for each scenario, with its values of the covariate.
fn stacked(population: &Population, covariate: Option<&str>, scenarios: &[Scenario]) -> Data {
    let rows = population.rows();
    let mut data = match scenarios.len() {
        1 => population.data.clone(),
        count => {
            pick_rows(&population.data, &Vec::from_iter((0..rows * count).map(|row| row % rows)))
        }
    };
    if let Some(covariate) = covariate {
        let columns = || scenarios.iter().filter_map(|scenario| scenario.values.as_ref());
        let column = match columns().next() {
            Some(Column::Labels(_)) => Column::Labels(columns().flat_map(labels).collect()),
            _ => columns().filter_map(Column::numbers).flatten().copied().collect(),
        };
        data.insert(covariate, column);
    }
    data
}

impl Fit {
    /// The predictors that have an entry for each row of the outcome.
    pub(crate) fn row_columns(&self, outcome: &Observations) -> Result<Data> {
        let mut columns = Data::new();
        for name in self.model().predictors(&outcome.name) {
            let column = self.model().column(name)?;
            if length(&column) == Some(outcome.length) {
                columns.insert(name, column);
            }
        }
        Ok(columns)
    }
}
