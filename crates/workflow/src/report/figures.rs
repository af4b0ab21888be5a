//! Figures that need a model as well as its draws.

use std::collections::HashMap;

use flujo_core::{Column, Data, Dimension, Role, Target, Trace, Variable};
use flujo_diagnostics::pooled;
use flujo_model::{Observations, OutcomeKind};
use flujo_plots::{Checks, Color, Curves, Figure, Forest};
use ndarray::{Array2, ArrayD, ArrayViewD, Axis};

use super::predictive::prior_figure;
use super::replicates::{Replicates, require_proper};
use super::{Result, refuse};
use crate::validation::rows::position;
use crate::words::names;
use crate::{Fit, PredictiveCheck};

/// The prior's draws hold about this many numbers at most.
const MOST_PRIOR_NUMBERS: usize = 4_000_000;

const GRID_POINTS: usize = 100;
const CURVE_DRAWS: usize = 1000;

/// A factor shows this many of its levels, in order of first appearance.
const MOST_LEVELS: usize = 200;

/// The check that suits the data. Counts that no rootogram can hold get an ECDF.
pub(super) fn suited(checks: &Checks<'_>) -> Result<Figure> {
    Ok(checks.plot().or_else(|_| checks.ecdf())?)
}

impl PredictiveCheck {
    /// The figure that suits the data. From a posterior, that is a calibration curve for 0 and 1,
    /// a rootogram for other counts, and otherwise densities. From a prior it is ECDFs, which stay
    /// readable however wide the prior is, or for 0 and 1 the share of ones.
    ///
    /// # Errors
    ///
    /// If the figure's statistic does not exist.
    pub fn plot(&self) -> Result<Figure> {
        let predictive = self.predictive()?;
        match self.is_prior() {
            true => prior_figure(self.name(), self.kind(), &predictive, &[]),
            false => suited(&Checks::new(self.name(), &predictive)),
        }
    }
}

impl Fit {
    /// The prior and the posterior of these variables or elements, or of all if none is named.
    ///
    /// # Errors
    ///
    /// If a name is unknown, the fit is a single point, or the prior cannot be drawn from.
    pub fn plot_prior_posterior(&self, names: &[&str]) -> Result<Figure> {
        require_proper(self.model())?;
        let size = self.model().layout().value_count().max(1);
        let prior = self.model().simulation().without_outcomes().seed(self.seed().0);
        let prior = prior.draws((MOST_PRIOR_NUMBERS / size).clamp(100, 4000)).run()?;
        Ok(self.with_doubt(flujo_plots::prior_posterior(&prior, self.trace(), names)?))
    }

    /// The posterior predictive check that suits an observed variable, as
    /// [`PredictiveCheck::plot`] draws it. Of more than 20,000 values it takes a sample, and says so.
    ///
    /// # Errors
    ///
    /// As [`Fit::predictive_check`].
    pub fn plot_predictive(&self, outcome: &str) -> Result<Figure> {
        let replicates = Replicates::posterior(self, &self.outcome(outcome)?)?;
        let figure = suited(&Checks::new(outcome, &replicates.predictive()?))?;
        Ok(self.with_doubt(replicates.sample.note().into_iter().fold(figure, Figure::note)))
    }

    /// The expected value of an outcome over the range of one covariate, inside the band of new
    /// observations. A factor gets an interval for each level.
    ///
    /// Other predictors are held at their medians, or their commonest labels, and the figure says
    /// so. If there are none, it shows the data.
    ///
    /// # Errors
    ///
    /// If the outcome does not depend on such a column row by row, or cannot be predicted.
    pub fn plot_prediction(&self, outcome: &str, covariate: &str) -> Result<Figure> {
        self.require_posterior()?;
        let (outcome, column) = (self.outcome(outcome)?, self.model().column(covariate)?);
        let (name, mut others) = (outcome.name.as_str(), self.row_columns(&outcome)?);
        let is_matrix = column.numbers().is_some_and(|numbers| numbers.ndim() != 1);
        if is_matrix || !others.iter().any(|other| other.0 == covariate) {
            let problem =
                format!("`{covariate}` is not a vector with an entry for each row of `{name}`");
            return refuse(problem, "name one that its distribution depends on");
        }
        if outcome.is_own_predictor || outcome.elements != outcome.steps {
            let problem =
                format!("`{name}` is not a vector whose rows each follow their own predictors");
            return refuse(problem, "use `predict`, and draw the result with `Curves`");
        }
        others.retain(|other| other.0 != covariate);
        let request =
            Request { fit: self, trace: self.thinned_to(CURVE_DRAWS), name, covariate, others };
        let figure = match &column {
            Column::Labels(labels) => request.by_level(labels)?,
            Column::Numbers(numbers) => request.over_range(&outcome, numbers.view())?,
        };
        let held: Vec<_> = request.others.iter().map(|other| other.0).collect();
        let note = format!("Held at the median or commonest value: {}.", names(&held));
        let figure = if held.is_empty() { figure } else { figure.note(note.replace('`', "")) };
        Ok(self.with_doubt(figure))
    }

    /// A figure travels without the diagnosis, so it bears the warning itself.
    fn with_doubt(&self, figure: Figure) -> Figure {
        match self.is_reliable() {
            true => figure,
            false => figure.note("UNRELIABLE: read the fit's diagnosis first."),
        }
    }

    /// An outcome's only predictor, if it has one and that is numbers.
    pub(super) fn sole_covariate(&self, outcome: &Observations) -> Option<&str> {
        match self.row_columns(outcome).ok()?[..] {
            [(name, Column::Numbers(_))] => Some(name),
            _ => None,
        }
    }

    fn outcome(&self, name: &str) -> Result<Observations> {
        let mut outcomes = self.model().outcomes()?;
        Ok(outcomes.swap_remove(position(&outcomes, name)?))
    }

    /// The predictors that have an entry for each row of the outcome.
    fn row_columns(&self, outcome: &Observations) -> Result<Vec<(&str, Column)>> {
        let mut columns = Vec::new();
        for name in self.model().predictors(&outcome.name) {
            let column = self.model().column(name)?;
            let rows = match &column {
                Column::Labels(labels) => Some(labels.len()),
                Column::Numbers(numbers) => numbers.shape().first().copied(),
            };
            columns.extend((rows == Some(outcome.length)).then_some((name, column)));
        }
        Ok(columns)
    }
}

/// Predictions of the outcome `name`, as one covariate varies and the others stay.
struct Request<'f> {
    fit: &'f Fit,
    trace: Trace,
    name: &'f str,
    covariate: &'f str,
    others: Vec<(&'f str, Column)>,
}

impl Request<'_> {
    /// Draw × row.
    fn predict(&self, values: Column, rows: usize, is_expected: bool) -> Result<Array2<f64>> {
        let held = self.others.iter().map(|(name, column)| (name, typical(column, rows)));
        let data = held.fold(Data::new(), |data, (name, column)| data.with(name, column));
        let simulation = self.fit.model().simulation().posterior(&self.trace);
        let simulation = simulation.seed(self.fit.seed().0).data(data.with(self.covariate, values));
        let simulation = simulation.only(self.name);
        let draws = if is_expected { simulation.expected().run() } else { simulation.run() }?;
        Ok(pooled(draws.get(self.name)?).to_owned())
    }

    fn by_level(&self, labels: &[String]) -> Result<Figure> {
        let groups = flujo_diagnostics::groups(labels);
        let levels: Vec<_> = groups.iter().take(MOST_LEVELS).map(|group| group.0.clone()).collect();
        let means = self.predict(Column::Labels(levels[..].into()), levels.len(), true)?;
        let mut trace = Trace::new(1, means.nrows());
        let axes = vec![Dimension::labelled(self.covariate, &levels)];
        trace.insert(
            Variable::new(self.covariate, Role::Derived, axes),
            means.insert_axis(Axis(0)),
        )?;
        let figure = Forest::default().diagnostics(false).plot(&trace, &[])?;
        let note = format!("Only the first {MOST_LEVELS} of {} levels are shown.", groups.len());
        let figure = if groups.len() > MOST_LEVELS { figure.note(note) } else { figure };
        Ok(figure.x_label(&format!("expected {}", self.name)))
    }

    fn over_range(&self, outcome: &Observations, column: ArrayViewD<'_, f64>) -> Result<Figure> {
        let grid = grid(column.iter().copied().collect());
        let at = |x: &[f64], is_expected| self.predict(x.into(), x.len(), is_expected);
        // A family with no mean, such as the Cauchy, still has new observations.
        let means = at(&grid, true).ok().filter(|means| means.iter().all(|mean| mean.is_finite()));
        if let Some(means) = &means {
            let reversed: Vec<_> = grid.iter().rev().copied().collect();
            self.require_no_order(means, &at(&reversed, true)?)?;
        }

        let x: Vec<_> = outcome.steps.iter().map(|&step| column[[step]]).collect();
        let (is_binary, new) = (outcome.kind == OutcomeKind::Binary, at(&grid, false)?);
        let curves = Curves::new(&grid, means.as_ref().unwrap_or(&new)).hdi(0.94).median();
        let curves = match (self.others.is_empty(), is_binary) {
            (true, true) => curves.binary(&x, &outcome.values, ["no", "yes"]),
            (true, false) => curves.data(&x, &outcome.values),
            (false, _) => curves,
        };
        let mut figure = curves.labels(self.covariate, self.name).plot()?;
        let marks = &mut figure.panels[0].marks;
        let subject = if means.is_some() { "expected" } else { "new data" };
        for mark in marks.iter_mut().filter(|mark| mark.color != Color::Ink) {
            mark.label = format!("{subject}, {}", mark.label);
            mark.opacity = mark.opacity.max(0.45);
        }
        // The data go behind, where many of them cannot hide the curve.
        marks.sort_by_key(|mark| mark.color != Color::Ink);
        if means.is_some() && !is_binary {
            let outer = Curves::new(&grid, &new).central(0.94).plot()?;
            let outer = outer.panels.into_iter().flat_map(|panel| panel.marks);
            marks.splice(..0, outer.map(|band| band.label("new data, central 94%")));
        }
        Ok(if self.others.is_empty() { figure } else { figure.rug(&x, "observed") })
    }

    /// Refuses a curve that changes, by more than its own uncertainty, when the rows are reversed.
    fn require_no_order(&self, means: &Array2<f64>, reversed: &Array2<f64>) -> Result<()> {
        let mut pairs = means.columns().into_iter().zip(reversed.axis_iter(Axis(1)).rev());
        let differs = pairs.any(|(one, other)| {
            let [a, b] = [one, other].map(|draws| draws.mean().unwrap_or(0.0));
            (a - b).abs() > one.std(0.0) + 1e-9 * a.abs()
        });
        if differs {
            let problem =
                format!("`{}` depends on the order of the rows of `{}`", self.name, self.covariate);
            return refuse(problem, "use `predict`, and draw the result with `Curves`");
        }
        Ok(())
    }
}

/// Evenly spaced points over the values' range, rounded if all the values are whole.
fn grid(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let is_whole = values.iter().all(|value| value.fract() == 0.0);
    let (lower, upper) = (values[0], values[values.len() - 1]);
    if lower == upper {
        return values;
    }
    let mut grid = ndarray::Array1::linspace(lower, upper, GRID_POINTS).to_vec();
    if is_whole {
        grid.iter_mut().for_each(|point| *point = point.round());
        grid.dedup();
    }
    grid
}

/// A column of so many rows, each with the commonest label or the lower median of each number.
fn typical(column: &Column, rows: usize) -> Column {
    match column {
        Column::Labels(labels) => {
            let mut counts = HashMap::new();
            labels.iter().for_each(|label| *counts.entry(label).or_insert(0) += 1);
            let commonest = labels.iter().rev().max_by_key(|label| counts[label]);
            Column::Labels(commonest.into_iter().cycle().take(rows).cloned().collect())
        }
        Column::Numbers(numbers) => {
            // The lower median is one of the values, as a number of trials must be.
            let middle = |all: ndarray::ArrayView1<'_, f64>| {
                *all.to_vec().select_nth_unstable_by((all.len() - 1) / 2, f64::total_cmp).1
            };
            let row = numbers.map_axis(Axis(0), middle);
            let shape = [&[rows], row.shape()].concat();
            let repeated = row.iter().copied().cycle().take(rows * row.len()).collect();
            ArrayD::from_shape_vec(shape, repeated).expect("a row was repeated").into()
        }
    }
}
