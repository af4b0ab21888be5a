//! The summary of a trace: a row of statistics for each element, and warnings.

mod digits;
mod row;
mod stored;
mod table;
mod warning;

use std::collections::HashMap;
use std::fmt;

use flujo_core::{Draws, Origin, Trace, UnknownName};
use ndarray::Axis;
use rayon::prelude::*;

pub(crate) use digits::plain;
pub use row::Row;
pub use warning::{ESS_PER_CHAIN, RHAT_LIMIT, Warning};

use crate::Undefined;
use crate::order::check_mass;
use crate::plan::Plan;
use crate::support::{effective_size, html_table};

/// Estimates and diagnostics for every element of a trace, with the reasons to doubt them.
///
/// It prints as a table with the warnings beneath. Each estimate is rounded to the place of the
/// first digit of its Monte Carlo standard error, so a rerun should change little but the last
/// digit. A dash stands for a statistic that is [`Undefined`]. The [rows](Row) keep every digit.
///
/// The trace's [`Origin`] decides which statistics mean something. The rest are not shown, and
/// raise no warning.
///
/// | Origin | Standard errors | ESS | R-hat |
/// |---|---|---|---|
/// | Markov chains | from each element's ESS | of each element | yes |
/// | Separate runs | from the effective size | one for all | with two runs or more |
/// | Independent draws | from the effective size | one for all | no |
/// | A point | none, nor any spread | no | no |
///
/// ```
/// use flujo_core::{Dimension, Role, Trace, Variable};
/// use flujo_diagnostics::{Summary, Warning};
/// use ndarray::Array3;
///
/// // Two chains that drift and never settle.
/// let draws = Array3::from_shape_fn((2, 101, 2), |(_, draw, element)| (draw + element) as f64);
/// let county = Dimension::labelled("county", ["Anoka", "Hennepin"]);
/// let mut trace = Trace::new(2, 101);
/// trace.insert(Variable::new("a", Role::Parameter, vec![county]), draws)?;
///
/// let summary = Summary::of(&trace);
/// assert_eq!(summary.row("a[Hennepin]")?.mean?, 51.0);
/// assert!(matches!(summary.warnings(), [Warning::HighRhat { .. }, Warning::LowEss { .. }]));
/// println!("{}", summary.select(["a[Anoka]"])?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    rows: Vec<Row>,
    warnings: Vec<Warning>,
    mass: f64,
    origin: Origin,
    chains: usize,
    explanation: Option<String>,
}

impl Summary {
    /// Summarises a trace with 94% intervals, on all of rayon's threads.
    pub fn of(trace: &Trace) -> Self {
        Self::new(trace, 0.94)
    }

    /// Summarises a trace with intervals that hold this share of the draws.
    ///
    /// # Errors
    ///
    /// If the mass is not in (0, 1].
    pub fn with_mass(trace: &Trace, mass: f64) -> Result<Self, Undefined> {
        Ok(Self::new(trace, check_mass(mass)?))
    }

    fn new(trace: &Trace, mass: f64) -> Self {
        let plan = Plan::new((trace.chains(), trace.draws()));
        let origin = trace.run.origin;
        let elements: Vec<(&Draws, usize)> = (trace.variables().iter())
            .flat_map(|draws| (0..draws.variable().size()).map(move |element| (draws, element)))
            .collect();
        let row = |(draws, element): (&Draws, usize)| {
            let values = draws.flat().index_axis_move(Axis(2), element);
            Row::new(draws.variable(), element, values, &plan, mass, origin)
        };
        let mut rows: Vec<Row> = elements.into_par_iter().map(row).collect();
        let unread = stored::add_rows(trace, &mut rows, &plan, mass);
        let mut warnings = warning::find(trace, &rows);
        warnings.extend(unread);
        Self { rows, warnings, mass, origin, chains: trace.chains(), explanation: None }
    }

    /// The rows, in the order that they print.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The row of a scalar or of one element: `sigma`, `a[Hennepin]`, `m[0, 2]`.
    ///
    /// # Errors
    ///
    /// If there is no such row.
    pub fn row(&self, name: &str) -> Result<&Row, UnknownName> {
        self.rows.iter().find(|row| row.name == name).ok_or_else(|| self.unknown(name))
    }

    /// The reasons to doubt the draws; none if all is well.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The mass of the highest-density intervals.
    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// How the draws depend on each other.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Prints this text beneath the table, in place of the warnings. They stay as data.
    #[must_use]
    pub fn explained(self, text: String) -> Self {
        Self { explanation: Some(text), ..self }
    }

    /// The table as it prints, without the padding: the headings, then a line for each row. The
    /// first cell of a line is the row's name.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let columns = table::columns(self).into_iter();
        table::lines(&self.rows, columns.map(|(heading, cells)| [vec![heading], cells].concat()))
    }

    /// What prints beneath the table: what the draws are worth, if they are not chains, and the
    /// warnings or their [explanation](Summary::explained). It may be empty.
    pub fn notes(&self) -> String {
        let origin = match effective_size(self.origin) {
            Some(size) => format!("The draws are worth {} independent ones.", digits::ess(size)),
            None if self.origin == Origin::Point => "A point says nothing of uncertainty.".into(),
            None => String::new(),
        };
        let doubts = self.explanation.clone().unwrap_or_else(|| {
            let lines = self.warnings.iter().map(|warning| format!("Warning: {warning}"));
            lines.collect::<Vec<_>>().join("\n")
        });
        [origin, doubts].join("\n").trim_matches('\n').to_owned()
    }

    /// The table and the notes beneath it, as HTML.
    pub fn to_html(&self) -> String {
        html_table(&self.cells(), &self.notes())
    }

    /// Shows the table in an evcxr notebook, which calls this on the last value of a cell.
    pub fn evcxr_display(&self) {
        println!("EVCXR_BEGIN_CONTENT text/html\n{}\nEVCXR_END_CONTENT", self.to_html());
    }

    /// The rows of these variables or elements, in this order. All the warnings stay, since
    /// trouble with one variable casts doubt on the rest.
    ///
    /// # Errors
    ///
    /// If a name matches no row.
    pub fn select(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, UnknownName> {
        let mut positions = HashMap::<&str, Vec<usize>>::new();
        for (position, row) in self.rows.iter().enumerate() {
            for name in [&row.variable, &row.name] {
                positions.entry(name).or_default().push(position);
            }
        }
        let mut unused: Vec<_> = self.rows.iter().map(Some).collect();
        let mut rows = Vec::new();
        for name in names {
            let found = positions.get(name.as_ref()).ok_or_else(|| self.unknown(name.as_ref()))?;
            rows.extend(found.iter().filter_map(|&position| unused[position].take()).cloned());
        }
        let (warnings, explanation) = (self.warnings.clone(), self.explanation.clone());
        Ok(Self { rows, warnings, explanation, ..*self })
    }

    /// Lists the elements of the variable that was meant, or else the variables.
    fn unknown(&self, name: &str) -> UnknownName {
        let variable = name.split_once('[').map_or(name, |(variable, _)| variable);
        let mut elements = self.rows.iter().filter(|row| row.variable == variable).peekable();
        if elements.peek().is_some() {
            return UnknownName::new("element", name, elements.map(|row| &row.name));
        }
        let variables = self.rows.chunk_by(|a, b| a.variable == b.variable);
        UnknownName::new("variable", name, variables.map(|rows| &rows[0].variable))
    }
}

/// Whether R-hat means something.
fn compares_chains(origin: Origin, chains: usize) -> bool {
    match origin {
        Origin::Runs { .. } => chains > 1,
        Origin::Independent { .. } | Origin::Point => false,
        _ => true,
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&table::text(self))?;
        let notes = self.notes();
        if notes.is_empty() { Ok(()) } else { write!(out, "\n\n{notes}") }
    }
}
