//! The table that ranks models.

use std::fmt;

use flujo_diagnostics::support::{html_table, printable, text_table};
use ndarray::{Array1, Array2};

use crate::error::{Result, at_least};
use crate::weights::{bootstrap, pseudo_bma, stacking};
use crate::{ComparisonError, Criterion, Elpd};

/// Below this difference in elpd, its standard error is too poorly known to rank two models.
const LEAST_DIFFERENCE: f64 = 4.0;
/// With fewer rows, the standard error of a difference tends to be too small.
const FEW_ROWS: usize = 100;

/// Ranks named models with the default [settings](Compare): stacking weights, on the log scale.
///
/// # Errors
///
/// As [`Compare::table`].
pub fn compare(models: &[(&str, &Elpd)]) -> Result<Comparison> {
    Compare::default().table(models)
}

/// A way to weight models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weighting {
    /// [`stacking_weights`](crate::stacking_weights).
    #[default]
    Stacking,
    /// [`pseudo_bma_weights`](crate::pseudo_bma_weights).
    PseudoBma,
    /// [`bootstrap_weights`](crate::bootstrap_weights).
    PseudoBmaBootstrap,
}

/// The units of a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scale {
    /// The elpd itself. Higher is better.
    #[default]
    Log,
    /// −elpd. Lower is better.
    NegativeLog,
    /// −2 elpd, the scale of information criteria. Lower is better.
    Deviance,
}

impl Scale {
    fn factor_and_name(self) -> (f64, &'static str) {
        match self {
            Self::Log => (1.0, "log"),
            Self::NegativeLog => (-1.0, "negative log"),
            Self::Deviance => (-2.0, "deviance"),
        }
    }
}

/// The settings of a [`Comparison`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compare {
    weighting: Weighting,
    scale: Scale,
    seed: u64,
}

/// Models in order of predictive accuracy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The models, best first.
    pub rows: Vec<Ranked>,
    /// How the models were scored, or [`Criterion::Given`] if in different ways.
    pub criterion: Criterion,
    /// How they were weighted.
    pub weighting: Weighting,
    /// The units of elpd, differences and errors.
    pub scale: Scale,
    /// What to bear in mind, in sentences.
    pub notes: Vec<String>,
}

/// One model in a [`Comparison`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranked {
    /// Its name.
    pub name: String,
    /// Its place among the models as they were given.
    pub index: usize,
    /// Its place in the table: 0 for the best.
    pub rank: usize,
    /// Its elpd, on the table's scale.
    pub elpd: f64,
    /// Its p_loo, or the like.
    pub effective_parameters: Option<f64>,
    /// How much worse it is than the best, on the table's scale. It is never negative.
    pub difference: f64,
    /// The standard error of its elpd.
    pub se: Option<f64>,
    /// The standard error of the difference, from the paired rows. Judge the difference by this.
    pub dse: Option<f64>,
    /// Its weight in an average.
    pub weight: f64,
    /// Whether its estimate is unreliable.
    pub warning: bool,
    /// Whether it cannot be told from the best: the difference in elpd is below 4, or below twice
    /// its standard error.
    pub too_close: bool,
}

impl Compare {
    /// How to weight the models.
    #[must_use]
    pub fn weighting(self, weighting: Weighting) -> Self {
        Self { weighting, ..self }
    }

    /// The units of the table.
    #[must_use]
    pub fn scale(self, scale: Scale) -> Self {
        Self { scale, ..self }
    }

    /// The seed of the bootstrap. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Ranks named models.
    ///
    /// # Errors
    ///
    /// If there are none, two have one name, or two differ in their data or in the rows that they
    /// hold out.
    pub fn table(&self, models: &[(&str, &Elpd)]) -> Result<Comparison> {
        at_least("models", models.len(), 1)?;
        for (at, &first) in models.iter().enumerate() {
            models[at + 1..].iter().try_for_each(|&second| comparable(first, second))?;
        }
        let shape = (models.len(), models[0].1.rows.len());
        let pointwise = Array2::from_shape_fn(shape, |(model, row)| models[model].1.rows[row].elpd);
        let copies = Array1::from_iter(models[0].1.rows.iter().map(|row| row.copies));
        let weights = match self.weighting {
            Weighting::Stacking => stacking(pointwise.view(), &copies),
            Weighting::PseudoBma => pseudo_bma(pointwise.view(), &copies),
            Weighting::PseudoBmaBootstrap => bootstrap(pointwise.view(), &copies, self.seed),
        }?;
        let totals: Vec<f64> = models.iter().map(|(_, elpd)| elpd.total()).collect();
        let mut order: Vec<usize> = (0..models.len()).collect();
        order.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));

        let (best, factor) = (order[0], self.scale.factor_and_name().0);
        let ranked = |(rank, &index): (usize, &usize)| {
            let (name, elpd) = models[index];
            let gaps = (&pointwise.row(best) - &pointwise.row(index)).to_vec();
            let (difference, dse) = (totals[best] - totals[index], elpd.standard_error(&gaps));
            let is_clear =
                difference >= LEAST_DIFFERENCE && dse.is_some_and(|dse| difference >= 2.0 * dse);
            Ranked {
                name: name.to_owned(),
                index,
                rank,
                elpd: factor * totals[index],
                effective_parameters: elpd.effective_parameters(),
                difference: factor.abs() * difference,
                se: elpd.se().map(|se| factor.abs() * se),
                dse: dse.map(|dse| factor.abs() * dse),
                weight: weights[index],
                warning: !elpd.is_reliable(),
                too_close: rank > 0 && !is_clear,
            }
        };
        let rows: Vec<Ranked> = order.iter().enumerate().map(ranked).collect();
        let first = models[0].1.criterion;
        let is_shared = models.iter().all(|(_, elpd)| elpd.criterion == first);
        let criterion = if is_shared { first } else { Criterion::Given };
        let notes = notes(models, &rows, factor.abs(), is_shared);
        Ok(Comparison { rows, criterion, weighting: self.weighting, scale: self.scale, notes })
    }
}

fn comparable((first, ours): (&str, &Elpd), (second, theirs): (&str, &Elpd)) -> Result<()> {
    if first == second {
        return Err(ComparisonError::SameName(first.to_owned()));
    }
    let same_task = match (ours.criterion, theirs.criterion) {
        (Criterion::LeaveFutureOut { .. }, _) | (_, Criterion::LeaveFutureOut { .. }) => {
            let same_times = ours.rows.iter().zip(&theirs.rows).all(|(a, b)| a.name == b.name);
            ours.criterion == theirs.criterion && same_times
        }
        (a @ Criterion::KFold { .. }, b @ Criterion::KFold { .. }) => {
            a == b || ours.rows.len() != theirs.rows.len()
        }
        _ => true,
    };
    if !same_task {
        return Err(ComparisonError::DifferentTasks { first: first.into(), second: second.into() });
    }
    ours.identity(first).matches(theirs.identity(second))
}

fn notes(
    models: &[(&str, &Elpd)],
    rows: &[Ranked],
    factor: f64,
    one_criterion: bool,
) -> Vec<String> {
    let (mut notes, best) = (Vec::new(), printable(&rows[0].name));
    for row in rows {
        let (name, least) = (printable(&row.name), factor * LEAST_DIFFERENCE);
        if row.too_close {
            let why = match row.dse {
                _ if row.difference < least => format!("is below {least}"),
                Some(dse) => format!("is less than twice its standard error, {dse:.2}"),
                None => "has no standard error".to_owned(),
            };
            notes.push(format!(
                "The difference between `{best}` and `{name}` is too small to trust: {:.2} {why}.",
                row.difference
            ));
        }
        if row.warning {
            notes.push(format!("The estimate for `{name}` is UNRELIABLE; print it to see why."));
        }
    }
    if rows.iter().skip(1).any(|row| !row.too_close)
        && models[0].1.rows.iter().map(|row| row.copies).sum::<f64>() < FEW_ROWS as f64
    {
        notes.push(format!("With fewer than {FEW_ROWS} rows, dse tends to be too small."));
    }
    if !one_criterion {
        notes.push("The models were scored in different ways, whose biases differ.".to_owned());
    }
    if models.len() > 1 && models.iter().any(|(_, elpd)| elpd.fingerprint.is_none()) {
        notes.push(
            "Only the numbers of rows show that the data are the same; `with_data` checks the values."
                .to_owned(),
        );
    }
    notes
}

impl Comparison {
    /// The weights, in the order in which the models were given.
    pub fn weights(&self) -> Vec<f64> {
        let mut rows: Vec<&Ranked> = self.rows.iter().collect();
        rows.sort_by_key(|row| row.index);
        rows.iter().map(|row| row.weight).collect()
    }

    /// The table and its notes, as HTML.
    pub fn to_html(&self) -> String {
        html_table(&self.cells(), &self.notes.join("\n"))
    }

    /// Shows the table in an evcxr notebook, which calls this on the last value of a cell.
    pub fn evcxr_display(&self) {
        println!("EVCXR_BEGIN_CONTENT text/html\n{}\nEVCXR_END_CONTENT", self.to_html());
    }

    /// The table as text: the headings, then a line for each model, whose name comes first.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let suffix = self.criterion.suffix();
        let (elpd, p) = (format!("elpd{suffix}"), format!("p{suffix}"));
        let headings =
            ["", "rank", &elpd, &p, "difference", "se", "dse", "weight", "warning", "scale"];
        let number =
            |value: Option<f64>| value.map_or("-".to_owned(), |value| format!("{value:.2}"));
        let line = |row: &Ranked| {
            let mut cells = vec![printable(&row.name), row.rank.to_string()];
            let (elpd, difference) = (Some(row.elpd), Some(row.difference));
            let numbers =
                [elpd, row.effective_parameters, difference, row.se, row.dse, Some(row.weight)];
            cells.extend(numbers.map(number));
            let warning = if row.warning { "yes" } else { "no" };
            cells.extend([warning, self.scale.factor_and_name().1].map(str::to_owned));
            cells
        };
        let headings = headings.map(str::to_owned).to_vec();
        std::iter::once(headings).chain(self.rows.iter().map(line)).collect()
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&text_table(&self.cells(), &[0]))?;
        self.notes.iter().try_for_each(|note| write!(out, "\n{note}"))
    }
}
