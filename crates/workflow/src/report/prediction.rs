//! The figure of an outcome against one covariate.

use flujo_core::{Column, Data, Dimension, Role, Trace, Variable};
use flujo_diagnostics::pooled;
use flujo_model::{Observations, OutcomeKind};
use flujo_plots::{Color, Curves, Figure, Forest};
use ndarray::{Array2, ArrayViewD, Axis, Slice};

use crate::Fit;
use crate::columns::{length, typical};
use crate::effects::{Predictor, spaced};
use crate::error::Result;
use crate::outcome::find;
use crate::words::names;

const GRID_POINTS: usize = 100;
const CURVE_DRAWS: usize = 1000;

/// A factor shows this many of its levels.
const MOST_LEVELS: usize = 200;

impl Fit {
    /// The expected value of an outcome over the range of one covariate, inside the band of new
    /// observations. A factor gets an interval for each level, and an outcome with more than two
    /// labels shows the probability of each.
    ///
    /// Other predictors are held at their medians, or their commonest labels, and the figure says
    /// so. If there are none, it shows the data.
    ///
    /// # Errors
    ///
    /// If the outcome does not depend on such a column row by row, or cannot be predicted.
    pub fn plot_prediction(&self, outcome: &str, covariate: &str) -> Result<Figure> {
        self.require_posterior()?;
        let outcome = find(self.model(), outcome)?;
        let predictor = Predictor::new(self, &outcome, Some(covariate))?;
        let request =
            Request { trace: self.thinned_to(CURVE_DRAWS), outcome, covariate, predictor };
        let column = self.model().column(covariate)?;
        let mut figure = match (self.model().levels(covariate), column.numbers()) {
            (_, Some(numbers)) => request.over_range(numbers)?,
            (levels, None) => request.by_level(levels.expect("labels come from a factor"))?,
        };
        let held: Vec<_> = request.others().map(|other| other.0).collect();
        if !held.is_empty() {
            let held = names(&held).replace('`', "");
            figure = figure.note(format!("Held at the median or commonest value: {held}."));
        }
        if request.outcome.is_censored {
            figure = figure.note("Predictions are of the values before censoring.");
        }
        Ok(self.with_doubt(figure))
    }

    /// An outcome's only predictor, if it has one and that is numbers.
    pub(super) fn sole_covariate(&self, outcome: &Observations) -> Option<String> {
        match self.row_columns(outcome).ok()?.iter().collect::<Vec<_>>()[..] {
            [(name, Column::Numbers(_))] => Some(name.to_owned()),
            _ => None,
        }
    }
}

/// Predictions of an outcome, as one covariate varies and the others stay.
struct Request<'f> {
    trace: Trace,
    outcome: Observations,
    covariate: &'f str,
    predictor: Predictor<'f>,
}

impl Request<'_> {
    fn others(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.predictor.columns.iter().filter(|other| other.0 != self.covariate)
    }

    fn rows(&self, values: Column) -> Data {
        let count = length(&values).unwrap_or(0);
        let add = |data: Data, (name, column)| data.with(name, typical(column, count));
        self.others().fold(Data::new(), add).with(self.covariate, values)
    }

    /// Draw × row, or draw × (row, category).
    fn expected(&self, values: Column) -> Result<Array2<f64>> {
        let draws = self.predictor.chosen(&self.trace, self.rows(values)).run()?;
        Ok(pooled(&draws.variables()[0]).to_owned())
    }

    fn categories(&self) -> Option<&Dimension> {
        self.outcome.categories()
    }

    fn by_level(&self, levels: &Dimension) -> Result<Figure> {
        let shown: Vec<_> =
            (0..levels.length().min(MOST_LEVELS)).map(|at| levels.label(at)).collect();
        let means = self.expected(Column::Labels(shown[..].into()))?;
        let mut trace = Trace::new(1, means.nrows());
        let mut axes = vec![Dimension::labelled(self.covariate, &shown)];
        axes.extend(self.categories().cloned());
        let variable = Variable::new(self.covariate, Role::Derived, axes);
        trace.insert(variable, means.insert_axis(Axis(0)))?;
        let figure = Forest::default().diagnostics(false).plot(&trace, &[])?;
        let note = format!("Only the first {MOST_LEVELS} of {} levels are shown.", levels.length());
        let figure = if levels.length() > MOST_LEVELS { figure.note(note) } else { figure };
        let quantity = if self.categories().is_some() { "probability of" } else { "expected" };
        Ok(figure.x_label(&format!("{quantity} {}", self.outcome.name)))
    }

    fn over_range(&self, column: ArrayViewD<'_, f64>) -> Result<Figure> {
        let (outcome, grid) =
            (&self.outcome, spaced(column.iter().copied().collect(), GRID_POINTS));
        let x: Vec<_> = outcome.steps.iter().map(|&step| column[[step]]).collect();
        if let Some(categories) = self.categories() {
            return Ok(self.by_category(categories, &grid)?.rug(&x, "observed"));
        }
        // A family with no mean, such as the Cauchy, still has new observations.
        let means = self.expected(grid[..].into()).ok();
        let means = means.filter(|means| means.iter().all(|mean| mean.is_finite()));
        let new = self.predictor.drawn(&self.trace, self.rows(grid[..].into())).run()?;
        let new = pooled(&new.variables()[0]);

        let (is_binary, is_alone) =
            (outcome.kind == OutcomeKind::Binary, self.others().count() == 0);
        let classes = match outcome.levels.as_ref().and_then(Dimension::labels) {
            Some([no, yes]) if [no, yes] != ["0", "1"] => [no.as_str(), yes.as_str()],
            _ => ["no", "yes"],
        };
        let curves =
            Curves::new(&grid, means.as_ref().map_or(new, |means| means.view())).hdi(0.94).median();
        let curves = match (is_alone, is_binary) {
            (true, true) => curves.binary(&x, &outcome.values, classes),
            (true, false) => curves.data(&x, &outcome.values),
            (false, _) => curves,
        };
        let mut figure = curves.labels(self.covariate, &outcome.name).plot()?;
        let marks = &mut figure.panels[0].marks;
        let subject = if means.is_some() { "expected" } else { "new data" };
        for mark in marks.iter_mut().filter(|mark| mark.color != Color::Ink) {
            mark.label = format!("{subject}, {}", mark.label);
            mark.opacity = mark.opacity.max(0.45);
        }
        // The data go behind, where many of them cannot hide the curve.
        marks.sort_by_key(|mark| mark.color != Color::Ink);
        if means.is_some() && !is_binary {
            let outer = Curves::new(&grid, new).equal_tailed(0.94).plot()?;
            let outer = outer.panels.into_iter().flat_map(|panel| panel.marks);
            marks.splice(..0, outer.map(|band| band.label("new data, central 94%")));
        }
        Ok(if is_alone { figure } else { figure.rug(&x, "observed") })
    }

    fn by_category(&self, categories: &Dimension, grid: &[f64]) -> Result<Figure> {
        let (all, count) = (self.expected(grid.into())?, categories.length());
        let label = format!("probability of {}", self.outcome.name);
        let curve = |at: usize| -> Result<Figure> {
            let columns = Slice::from(at..).step_by(count as isize);
            let curves = Curves::new(grid, all.slice_axis(Axis(1), columns)).hdi(0.94).median();
            Ok(curves.labels(self.covariate, &label).plot()?.named(&categories.label(at)))
        };
        (1..count).try_fold(curve(0)?, |figure, at| Ok(figure.overlay(curve(at)?)?))
    }
}
