//! Many intervals in one column.

use flujo_core::{Origin, Trace};
use flujo_diagnostics::{self as diagnostics, RHAT_LIMIT, Undefined};
use ndarray::ArrayView2;

use super::efficiency::enough;
use super::posterior::check_mass;
use super::selection::choose;
use super::{MASS, MOST_ROWS, at_most, bar, require_some};
use crate::error::Result;
use crate::{Axis, Color, Figure, Geometry, Mark, Panel, number};

/// For each element, the median with 50% and 94% HDIs, and for Markov chains the bulk ESS and R-hat.
/// [`Forest`] has the settings.
///
/// # Errors
///
/// If a name is unknown, or there are no draws.
pub fn forest(trace: &Trace, names: &[&str]) -> Result<Figure> {
    Forest::default().plot(trace, names)
}

/// The settings of [`forest`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Forest {
    /// Of the thick and of the thin line.
    masses: [f64; 2],
    by_chain: bool,
    diagnostics: bool,
}

impl Default for Forest {
    fn default() -> Self {
        Self { masses: [0.5, MASS], by_chain: false, diagnostics: true }
    }
}

/// A model or a chain: its name, and its draws in each row where it has any.
type Series<'a> = (String, Vec<Option<ArrayView2<'a, f64>>>);

impl Forest {
    /// The masses of the thick and of the thin interval. Default: 0.5 and 0.94.
    pub fn masses(self, inner: f64, outer: f64) -> Self {
        Self { masses: [inner, outer], ..self }
    }

    /// Draws each chain apart, in [`plot`](Self::plot).
    pub fn by_chain(self) -> Self {
        Self { by_chain: true, ..self }
    }

    /// Whether ESS and R-hat stand beside the intervals of Markov chains. Default: true.
    pub fn diagnostics(self, diagnostics: bool) -> Self {
        Self { diagnostics, ..self }
    }

    /// The figure of these variables or elements, or of all if none is named.
    ///
    /// # Errors
    ///
    /// As for [`forest`], or if a mass is not in (0, 1].
    pub fn plot(&self, trace: &Trace, names: &[&str]) -> Result<Figure> {
        let (elements, note) = choose(trace, names, MOST_ROWS)?;
        let rows: Vec<_> = elements.iter().map(|element| element.name.clone()).collect();
        let all = [(String::new(), elements.iter().map(|element| Some(element.draws)).collect())];
        let chain = |chain: usize| {
            let draws = elements.iter().map(|element| {
                element.draws.index_axis_move(ndarray::Axis(0), chain).insert_axis(ndarray::Axis(0))
            });
            (format!("chain {chain}"), draws.map(Some).collect())
        };
        let mut chains: Vec<Series<'_>> =
            (0..trace.chains()).filter(|_| self.by_chain).map(chain).collect();
        let cut = at_most(&mut chains, Color::DISTINCT, "chains");
        let intervals = if self.by_chain { &chains[..] } else { &all[..] };
        Ok(self.figure(&rows, intervals, &all, &[trace])?.noting(note).noting(cut))
    }

    /// Several models in the same rows, each in its own colour. A model may lack some of the names.
    ///
    /// # Errors
    ///
    /// If no model has a name, there are no models or no draws, or a mass is not in (0, 1].
    pub fn compare(&self, models: &[(&str, &Trace)], names: &[&str]) -> Result<Figure> {
        let mut models = models.to_vec();
        let mut notes = Vec::from_iter(at_most(&mut models, Color::DISTINCT, "models"));
        require_some(models.len(), "models")?;
        let has =
            |trace: &Trace, name: &str| trace.get(name).is_ok() || trace.element(name).is_ok();
        if let Some(name) =
            names.iter().find(|name| !models.iter().any(|(_, trace)| has(trace, name)))
        {
            models[0].1.element(name)?;
        }
        let mut rows = Vec::new();
        for (_, trace) in &models {
            let own: Vec<_> = names.iter().copied().filter(|name| has(trace, name)).collect();
            if names.is_empty() || !own.is_empty() {
                let (elements, note) = choose(trace, &own, MOST_ROWS)?;
                notes.extend(note);
                for element in elements {
                    if !rows.contains(&element.name) {
                        rows.push(element.name);
                    }
                }
            }
        }
        notes.extend(at_most(&mut rows, MOST_ROWS, "elements"));
        let series: Vec<Series<'_>> = (models.iter())
            .map(|&(name, trace)| {
                (name.to_owned(), rows.iter().map(|row| trace.element(row).ok()).collect())
            })
            .collect();
        let traces: Vec<_> = models.iter().map(|&(_, trace)| trace).collect();
        Ok(self.figure(&rows, &series, &series, &traces)?.noting(notes))
    }

    fn figure(
        &self,
        rows: &[String],
        intervals: &[Series<'_>],
        diagnosed: &[Series<'_>],
        traces: &[&Trace],
    ) -> Result<Figure> {
        self.masses.into_iter().try_for_each(check_mass)?;
        let y = Axis::categories("", rows).group(0);
        let mut first = Panel::new("value", y.clone()).rows(rows.len()).weight(3.0);
        first.height = first.height.max((rows.len() * (intervals.len() + 1) * 9) as f64);
        self.intervals(&mut first, rows, intervals);
        let height = first.height;
        let mut panels = vec![first];
        if self.diagnostics && traces.iter().all(|trace| trace.run.origin == Origin::Chains) {
            let chains = traces.iter().map(|trace| trace.chains()).max().unwrap_or(1);
            let limit = Mark::new(Geometry::Vertical(RHAT_LIMIT)).color(Color::Alarm);
            let limit = limit.label(format!("R-hat of {RHAT_LIMIT}"));
            let ess = Panel::new(Axis::rising("bulk ESS"), y.clone())
                .with(enough(chains, Geometry::Vertical));
            let rhat = Panel::new("R-hat", y).with(limit);
            panels.push(column(ess, rows, diagnosed, |draws| diagnostics::ess_bulk(draws)));
            panels.push(column(rhat, rows, diagnosed, |draws| diagnostics::rhat(draws)));
        }
        let width = if panels.len() == 1 { 560.0 } else { 780.0 };
        Ok(Figure::new(panels, 3).width(width).panel_height(height))
    }

    fn intervals(&self, panel: &mut Panel, rows: &[String], series: &[Series<'_>]) {
        let [inner, outer] = self.masses.map(|mass| format!("{} HDI", number::percent(mass)));
        let mut dots = Vec::new();
        for (index, (name, _)) in series.iter().enumerate() {
            let found = in_rows(panel, "The interval", rows, series, index, |draws| {
                let [inner, outer] = self.masses.map(|mass| diagnostics::hdi(draws, mass));
                Ok((diagnostics::median(draws)?, [inner?, outer?]))
            });
            let lines = |which: usize| {
                let bars =
                    found.iter().map(|(y, (_, hdi))| bar(*y, hdi[which].lower, hdi[which].upper));
                Mark::lines(bars).color(Color::Series(index))
            };
            let (thick, thin) = (lines(0).size(4.5), lines(1).size(1.5));
            panel.marks.extend(match series.len() {
                1 => [thick.label(&inner), thin.label(&outer)],
                _ => [thick.label(name), thin.named(format!("{name}: {outer}"))],
            });
            dots.extend(found.iter().map(|(y, (median, _))| [*median, *y]));
        }
        let size = if series.len() == 1 { 7.0 } else { 5.5 };
        panel
            .marks
            .push(Mark::points(dots).color(Color::Ink).size(size).opacity(1.0).label("median"));
        if series.len() > 1 {
            panel.notes.push(format!("Thick lines are the {inner}, and thin lines the {outer}."));
        }
    }
}

/// A panel with a dot for a statistic in each row.
fn column(
    mut panel: Panel,
    rows: &[String],
    series: &[Series<'_>],
    statistic: impl Fn(ArrayView2<'_, f64>) -> std::result::Result<f64, Undefined>,
) -> Panel {
    let name = panel.x.label.clone();
    for index in 0..series.len() {
        let found = in_rows(&mut panel, &name, rows, series, index, &statistic);
        let (finite, infinite): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|(_, value)| value.is_finite());
        let color = if series.len() == 1 { Color::Grey } else { Color::Series(index) };
        let dots = Mark::points(finite.iter().map(|&(y, value)| [value, y]));
        panel.marks.push(dots.color(color).size(5.5).opacity(1.0).named(&name));
        panel.marks.extend(infinite.iter().map(|&(y, _)| Mark::text([RHAT_LIMIT, y], "∞")));
    }
    panel
}

/// The y and the statistic of each row of one series. Those that do not exist get a note.
fn in_rows<T>(
    panel: &mut Panel,
    what: &str,
    rows: &[String],
    series: &[Series<'_>],
    index: usize,
    statistic: impl Fn(ArrayView2<'_, f64>) -> std::result::Result<T, Undefined>,
) -> Vec<(f64, T)> {
    let shift = (index as f64 + 1.0) / (series.len() as f64 + 1.0) - 0.5;
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for (row, draws) in series[index].1.iter().enumerate() {
        match draws.map(&statistic) {
            Some(Ok(value)) => found.push((row as f64 + shift, value)),
            Some(Err(reason)) => missing.push((&rows[row], reason)),
            None => {}
        }
    }
    if let [(name, reason), rest @ ..] = &missing[..] {
        let others =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        panel.notes.push(format!("{what} is undefined for {name} ({reason}){others}."));
    }
    found
}
