//! Posteriors one at a time, in pairs, and against their priors.

use flujo_core::Trace;
use flujo_diagnostics::support::divergent_draws;
use flujo_diagnostics::{self as diagnostics, Interval, PValue, Undefined};

use super::samples::{Estimate, beneath};
use super::selection::{Element, choose};
use super::{MASS, MOST_PANELS, are_whole, bar, require_some};
use crate::error::{About, Result, unsuitable};
use crate::figure::mark::paired;
use crate::{Axis, Color, Figure, Geometry, Mark, Panel, number};

/// For each element, its density with the mean and the 94% HDI. [`Posterior`] has the settings.
///
/// # Errors
///
/// If a name is unknown, or there are no draws.
pub fn posterior(trace: &Trace, names: &[&str]) -> Result<Figure> {
    Posterior::default().plot(trace, names)
}

/// The settings of [`posterior`].
///
/// ```
/// # let trace = flujo_plots::Trace::from_arrays([("beta", [-0.1, 0.4, 0.2, 0.3])])?;
/// let figure = flujo_plots::Posterior::default().mass(0.8).reference(0.0).plot(&trace, &["beta"])?;
/// assert!(figure.panels[0].subtitle.ends_with("25.0% < 0 < 75.0%"));
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Posterior {
    mass: f64,
    median: bool,
    reference: Option<f64>,
}

impl Default for Posterior {
    fn default() -> Self {
        Self { mass: MASS, median: false, reference: None }
    }
}

impl Posterior {
    /// The mass of the HDI. Default: 0.94.
    pub fn mass(self, mass: f64) -> Self {
        Self { mass, ..self }
    }

    /// Marks the median in place of the mean.
    pub fn median(self) -> Self {
        Self { median: true, ..self }
    }

    /// Marks a value, and gives the share of the draws on each side of it.
    pub fn reference(self, value: f64) -> Self {
        Self { reference: Some(value), ..self }
    }

    /// The figure of these variables or elements, or of all if none is named.
    ///
    /// # Errors
    ///
    /// As for [`posterior`], if the mass is not in (0, 1], or if the reference is not finite.
    pub fn plot(&self, trace: &Trace, names: &[&str]) -> Result<Figure> {
        check_mass(self.mass)?;
        if let Some(value) = self.reference.filter(|value| !value.is_finite()) {
            return Err(unsuitable(format!("the reference is {value}"), "give a finite number"));
        }
        let (elements, note) = choose(trace, names, MOST_PANELS)?;
        let y = Axis { limits: [None; 2], ..Axis::density() };
        let panel = |element: &Element<'_>| {
            Panel::new(element.name.as_str(), y.clone()).or_say(|panel| self.fill(panel, element))
        };
        Ok(Figure::wrapped(elements.iter().map(panel).collect()).noting(note))
    }

    fn fill(&self, panel: &mut Panel, element: &Element<'_>) -> std::result::Result<(), Undefined> {
        let draws = element.draws;
        let Interval { lower, upper } = diagnostics::hdi(draws, self.mass)?;
        let estimate = Estimate::of(draws)?;
        estimate.fill(panel);
        if let Estimate::Smooth(density) = &estimate {
            let inside = density.points.iter().copied().filter(|&x| lower < x && x < upper);
            let x = std::iter::once(lower).chain(inside).chain([upper]);
            panel.marks.insert(0, beneath(&x.map(|x| [x, density.at(x)]).collect::<Vec<_>>()));
        }
        if !matches!(estimate, Estimate::Constant(_)) {
            let (name, centre) = match self.median {
                true => ("median", diagnostics::median(draws)?),
                false => ("mean", diagnostics::mean(draws)?),
            };
            let interval = format!("{} HDI", number::percent(self.mass));
            let round = |value| number::beside(value, (upper - lower) / 2.0);
            let end =
                |value| if are_whole(draws) { number::to_place(value, 0) } else { round(value) };
            let (from, to) = (end(lower), end(upper));
            panel.subtitle = format!("{name} {}, HDI {from} to {to}", round(centre));
            panel.marks.extend([
                Mark::line(bar(0.0, lower, upper)).color(Color::Ink).size(3.5).label(interval),
                Mark::points([[centre, 0.0]]).color(Color::Ink).size(9.0).label(name),
            ]);
        }
        if let Some(value) = self.reference {
            let PValue { below, tied, above, .. } = PValue::of(value, draws)?;
            let share = |share: f64| format!("{}%", number::to_place(100.0 * share, -1));
            let ties = if tied > 0.0 { format!(", {} equal", share(tied)) } else { String::new() };
            let sides =
                format!("{} < {} < {}{ties}", share(below), number::short(value), share(above));
            panel.subtitle = format!("{}\n{sides}", panel.subtitle);
            panel.marks.push(
                Mark::new(Geometry::Vertical(value))
                    .color(Color::Alarm)
                    .size(1.5)
                    .label("reference"),
            );
        }
        Ok(())
    }
}

/// Refuses a mass once, where otherwise every panel would.
pub(super) fn check_mass(mass: f64) -> Result<()> {
    diagnostics::hdi(&[0.0], mass).map(drop).about("an interval")
}

/// Each element against each other, with the divergent draws marked and densities on the diagonal.
/// Two elements give one panel, with the first on x. At most eight are shown, or five if none is named.
///
/// # Errors
///
/// If a name is unknown, there are no draws, or there are fewer than two elements.
pub fn pairs(trace: &Trace, names: &[&str]) -> Result<Figure> {
    let (elements, note) = choose(trace, names, if names.is_empty() { 5 } else { 8 })?;
    let divergent = divergent_draws(trace);
    let axis =
        |at: usize| Axis::new(&elements[at].name).whole(are_whole(elements[at].draws)).group(at);
    let scatter = |column: usize, row: usize| {
        let (x, y) = (elements[column].draws, elements[row].draws);
        let mut panel =
            Panel::new(axis(column), axis(row)).with(Mark::points(paired(x, y)).label("draw"));
        if !divergent.is_empty() {
            let points = Mark::points(divergent.iter().map(|&at| [x[at], y[at]]));
            let size = if elements.len() == 2 { 5.0 } else { 3.5 };
            panel
                .marks
                .push(points.color(Color::Alarm).opacity(1.0).size(size).label("divergence"));
        }
        panel
    };
    let cell = |row: usize, column: usize| match column.cmp(&row) {
        std::cmp::Ordering::Less => scatter(column, row),
        std::cmp::Ordering::Equal => Panel::new(axis(row), Axis::density())
            .or_say(|panel| Estimate::of(elements[row].draws).map(|estimate| estimate.fill(panel))),
        std::cmp::Ordering::Greater => Panel::new("", ""),
    };
    let figure = match elements.len() {
        1 => return Err(unsuitable("pairs need two elements", "name more, or draw `posterior`")),
        2 => Figure::from(scatter(0, 1)).panel_height(340.0),
        count => {
            let panels = (0..count * count).map(|index| cell(index / count, index % count));
            let side = if count == 3 { 160.0 } else { 120.0 };
            Figure::new(panels, count).panel_height(side).width(60.0 + (side + 40.0) * count as f64)
        }
    };
    Ok(figure.noting(note))
}

/// For each element, the density of its prior draws and of its posterior draws. If none is named,
/// it shows the variables that both traces have.
///
/// # Errors
///
/// If a name is missing from either trace, they have no variable in common, or there are no draws.
pub fn prior_posterior(prior: &Trace, posterior: &Trace, names: &[&str]) -> Result<Figure> {
    let all = posterior.variables().iter().map(|draws| draws.variable().name.as_str());
    let names: Vec<_> = match names {
        [] => all.filter(|name| prior.get(name).is_ok()).collect(),
        _ => names.to_vec(),
    };
    require_some(names.len(), "variables of both traces")?;
    let (elements, note) = choose(posterior, &names, MOST_PANELS)?;
    let panel = |element: &Element<'_>| {
        let both =
            [("prior", 1, prior.element(&element.name)?), ("posterior", 0, element.draws.view())];
        Ok(Panel::new(element.name.as_str(), Axis::density()).or_say(|panel| {
            for (label, series, draws) in both {
                let estimate =
                    Estimate::of(draws).map_err(|reason| format!("{label}: {reason}"))?;
                panel.marks.extend(estimate.tint().map(|tint| tint.color(Color::Series(series))));
                estimate.add_to(panel, |line| line.color(Color::Series(series)).label(label));
            }
            Ok::<_, String>(())
        }))
    };
    Ok(Figure::wrapped(elements.iter().map(panel).collect::<Result<_>>()?).noting(note))
}
