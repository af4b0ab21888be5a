//! Draws of a function: lines, bands and fans against a covariate.

use flujo_core::{Draws, Trace};
use flujo_diagnostics::support::{evenly_spread, groups};
use flujo_diagnostics::{Band, Pointwise, Undefined, pooled, smooth};
use ndarray::{ArrayView2, AsArray, Ix1, Ix2};

use super::lines::{around, copied, pick, sd_label, sorted};
use super::{MASS, MOST_GROUPS, at_most, band, require_finite, require_some};
use crate::error::{About, Result, one_each};
use crate::figure::mark::paired;
use crate::{Color, Figure, Geometry, Mark, Panel, Point, Shown, Ticks, number};

/// The masses of a fan's bands, which end at the percentiles 99 down to 51.
const FAN: [f64; 9] = [0.98, 0.86, 0.74, 0.62, 0.5, 0.38, 0.26, 0.14, 0.02];

/// A variable of a trace against one covariate: its median, with 50% and 94% HDIs.
/// [`Curves`] has the other ways to draw it.
///
/// # Errors
///
/// If the name is unknown, or as for [`Curves::plot`].
pub fn prediction<'x>(
    trace: &Trace,
    name: &str,
    covariate: &str,
    x: impl AsArray<'x, f64, Ix1>,
) -> Result<Figure> {
    Curves::from_draws(x, trace.get(name)?).labels(covariate, name).plot()
}

#[derive(Clone, Copy, Debug)]
enum Layer {
    Draws(usize),
    Hdi(f64),
    EqualTailed(f64),
    Fan,
    Sd(f64),
    Median,
    Mean,
}

/// Draws of a function, as draw × point, against the points' x in any order.
///
/// Layers are drawn in the order that they are asked for. With none, they are the 94% and 50% HDIs
/// and the median. Every band is pointwise, and comes from all the draws.
///
/// ```
/// use flujo_plots::Curves;
///
/// let x = [2.0, 0.0, 1.0];
/// let draws = ndarray::array![[2.1, 0.2, 0.9], [1.8, -0.1, 1.1], [2.4, 0.0, 1.3]];
/// let figure = Curves::new(&x, &draws)
///     .labels("dose", "response")
///     .hdi(0.8)
///     .draws(40)
///     .mean()
///     .data(&[0.5, 1.5], &[0.4, 1.7])
///     .plot()?;
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Curves<'a> {
    x: Vec<f64>,
    draws: ArrayView2<'a, f64>,
    labels: [&'a str; 2],
    layers: Vec<Layer>,
    outlined: bool,
    smoothed: bool,
    data: Option<[Vec<f64>; 2]>,
    classes: Option<[&'a str; 2]>,
    groups: Option<Vec<String>>,
    data_groups: Option<Vec<String>>,
}

impl<'a> Curves<'a> {
    /// Curves with no layers yet.
    pub fn new<'x>(x: impl AsArray<'x, f64, Ix1>, draws: impl AsArray<'a, f64, Ix2>) -> Self {
        Self {
            x: copied(x),
            draws: draws.into(),
            labels: ["x", "y"],
            layers: Vec::new(),
            outlined: false,
            smoothed: false,
            data: None,
            classes: None,
            groups: None,
            data_groups: None,
        }
    }

    /// The curves of a variable of a trace, from all its chains. The y axis has its name.
    pub fn from_draws<'x>(x: impl AsArray<'x, f64, Ix1>, draws: &'a Draws) -> Self {
        Self::new(x, pooled(draws)).labels("x", &draws.variable().name)
    }

    /// Labels the axes.
    pub fn labels(self, x: &'a str, y: &'a str) -> Self {
        Self { labels: [x, y], ..self }
    }

    /// Adds so many of the draws, evenly spread, as translucent lines.
    pub fn draws(self, count: usize) -> Self {
        self.layer(Layer::Draws(count))
    }

    /// Adds a band of highest-density intervals.
    pub fn hdi(self, mass: f64) -> Self {
        self.layer(Layer::Hdi(mass))
    }

    /// Adds a band of equal-tailed intervals.
    pub fn equal_tailed(self, mass: f64) -> Self {
        self.layer(Layer::EqualTailed(mass))
    }

    /// Adds a fan of central bands, whose upper edges are the percentiles from 51 to 99.
    pub fn fan(self) -> Self {
        self.layer(Layer::Fan)
    }

    /// Adds a band of so many standard deviations on each side of the mean.
    pub fn sd(self, count: f64) -> Self {
        self.layer(Layer::Sd(count))
    }

    /// Adds the median.
    pub fn median(self) -> Self {
        self.layer(Layer::Median)
    }

    /// Adds the mean.
    pub fn mean(self) -> Self {
        self.layer(Layer::Mean)
    }

    /// Draws the edges of bands, and does not fill them.
    pub fn outlined(self) -> Self {
        Self { outlined: true, ..self }
    }

    /// Smooths the edges of bands, and says so in their labels.
    pub fn smoothed(self) -> Self {
        Self { smoothed: true, ..self }
    }

    /// Adds observations as dots.
    pub fn data<'x, 'y>(
        self,
        x: impl AsArray<'x, f64, Ix1>,
        y: impl AsArray<'y, f64, Ix1>,
    ) -> Self {
        Self { data: Some([copied(x), copied(y)]), classes: None, ..self }
    }

    /// Adds observations of 0 and 1, jittered, with names for the two on the axis.
    pub fn binary<'x, 'y>(
        self,
        x: impl AsArray<'x, f64, Ix1>,
        y: impl AsArray<'y, f64, Ix1>,
        names: [&'a str; 2],
    ) -> Self {
        Self { classes: Some(names), ..self.data(x, y) }
    }

    /// Gives each group a panel. There is one label for each point of the curves.
    pub fn by(self, labels: &[impl ToString]) -> Self {
        Self { groups: Some(labels.iter().map(ToString::to_string).collect()), ..self }
    }

    /// Puts each observation in its group's panel. Without this, every panel shows them all.
    pub fn data_by(self, labels: &[impl ToString]) -> Self {
        Self { data_groups: Some(labels.iter().map(ToString::to_string).collect()), ..self }
    }

    /// The figure.
    ///
    /// # Errors
    ///
    /// If lengths that go together differ, there are no points or no draws, an x or a draw is not
    /// finite, or a mass is not in (0, 1].
    pub fn plot(&self) -> Result<Figure> {
        one_each((self.draws.ncols(), "columns of draws"), (self.x.len(), "x"))?;
        require_some(self.draws.len(), "curves")?;
        require_finite(self.labels[1], self.draws)?;
        if let Some([x, y]) = &self.data {
            one_each((y.len(), "observed y"), (x.len(), "observed x"))?;
            let labels = self.data_groups.as_ref().map_or(x.len(), Vec::len);
            one_each((labels, "group labels"), (x.len(), "observation"))?;
        }
        let Some(labels) = &self.groups else {
            return Ok(self.panel(None, (0..self.x.len()).collect())?.into());
        };
        one_each((labels.len(), "group labels"), (self.x.len(), "x"))?;
        let mut groups = groups(labels);
        let note = at_most(&mut groups, MOST_GROUPS, "groups");
        let panels = groups
            .into_iter()
            .map(|(name, points)| Ok(self.panel(Some(&name), points)?.title(name)));
        Ok(Figure::wrapped(panels.collect::<Result<_>>()?).share_x().share_y().noting(note))
    }

    fn layer(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }

    fn panel(&self, group: Option<&str>, points: Vec<usize>) -> Result<Panel> {
        let order = sorted(&self.x, points)?;
        let (x, draws) = (pick(&self.x, &order), self.draws.select(ndarray::Axis(1), &order));
        let marks = self.marks(&x, draws.view()).about(self.labels[1])?;
        let mut panel = Panel::new(self.labels[0], self.labels[1]).with_all(marks);
        if let Some([x, y]) = &self.data {
            let belongs = |&row: &usize| match (group, &self.data_groups) {
                (Some(group), Some(labels)) => labels[row] == group,
                _ => true,
            };
            // Multiples of the golden ratio are spread evenly, and need no seed.
            let jitter = |row: usize| 0.07 * ((row as f64 * 0.618_033_988_749_895).fract() - 0.5);
            let point = |row: usize| [x[row], y[row] + self.classes.map_or(0.0, |_| jitter(row))];
            let dots = Mark::points((0..x.len()).filter(belongs).map(point)).color(Color::Ink);
            let (size, label) =
                (dots.size.min(5.0), self.classes.map_or("observed", |_| "observed, jittered"));
            panel.marks.push(dots.size(size).label(label));
        }
        if let Some([zero, one]) = self.classes {
            let between = [0.25, 0.5, 0.75].map(|value| (value, number::short(value)));
            let ends = [(0.0, format!("{zero}: 0")), (1.0, format!("{one}: 1"))];
            panel.y.ticks = Ticks::Named(ends.into_iter().chain(between).collect());
        }
        Ok(panel)
    }

    fn marks(
        &self,
        x: &[f64],
        draws: ArrayView2<'_, f64>,
    ) -> std::result::Result<Vec<Mark>, Undefined> {
        let default = [Layer::Hdi(MASS), Layer::Hdi(0.5), Layer::Median];
        let layers = if self.layers.is_empty() { &default[..] } else { &self.layers };
        let pointwise = Pointwise::of(draws)?;
        let has_draws = layers.iter().any(|layer| matches!(layer, Layer::Draws(_)));
        let (mut marks, mut bands, mut centres) = (Vec::new(), 0, 0);
        for &layer in layers {
            let (edges, label) = match layer {
                Layer::Hdi(mass) => {
                    (pointwise.hdi(mass)?, format!("{} HDI", number::percent(mass)))
                }
                Layer::EqualTailed(mass) => {
                    (pointwise.equal_tailed(mass)?, format!("central {}", number::percent(mass)))
                }
                Layer::Sd(count) => {
                    (around(&pointwise.mean(), &pointwise.sd()?, count), sd_label(count))
                }
                Layer::Fan => {
                    for mass in FAN {
                        let label = format!("central {}", number::percent(mass));
                        marks.push(
                            self.band(x, pointwise.equal_tailed(mass)?, label, 0)?
                                .opacity(0.14)
                                .shown(Shown::Hidden),
                        );
                    }
                    let key =
                        Geometry::Band { x: Vec::new(), lower: Vec::new(), upper: Vec::new() };
                    marks.push(Mark::new(key).opacity(0.4).label("central bands of 2% to 98%"));
                    continue;
                }
                Layer::Draws(count) => {
                    let lines: Vec<_> = evenly_spread(draws.nrows(), count)
                        .map(|draw| paired(x, draws.row(draw)))
                        .collect();
                    let opacity = (1.6 / (lines.len() as f64).sqrt()).clamp(0.05, 1.0);
                    let label = match (lines.len(), draws.nrows()) {
                        (1, 1) => "one draw".to_owned(),
                        (shown, all) if shown == all => format!("{all} draws"),
                        (shown, all) => format!("{shown} of {all} draws"),
                    };
                    marks.push(Mark::lines(lines).size(1.0).opacity(opacity).label(label));
                    continue;
                }
                Layer::Median | Layer::Mean => {
                    let (label, y) = match layer {
                        Layer::Mean => ("mean", pointwise.mean()),
                        _ => ("median", pointwise.median()),
                    };
                    let line = Mark::line(paired(x, &y)).size(2.0).dashed(centres > 0).label(label);
                    marks.push(line.color(Color::Series(usize::from(has_draws))));
                    centres += 1;
                    continue;
                }
            };
            marks.push(self.band(x, edges, label, bands)?);
            bands += 1;
        }
        Ok(marks)
    }

    /// Each band is darker than the one before, so that the legend tells them apart.
    fn band(
        &self,
        x: &[f64],
        mut edges: Band,
        mut label: String,
        before: u32,
    ) -> std::result::Result<Mark, Undefined> {
        if self.smoothed {
            edges = Band { lower: smooth(x, &edges.lower)?, upper: smooth(x, &edges.upper)? };
            label += ", smoothed";
        }
        let darkness = f64::from(before.min(4));
        let mark = if x[0] == x[x.len() - 1] {
            // A band at one x has no area.
            let ends = |at: usize| [[x[at], edges.lower[at]], [x[at], edges.upper[at]]];
            Mark::lines((0..x.len()).map(ends)).size(1.5 + 3.0 * darkness).opacity(0.5)
        } else if self.outlined {
            let lines: [Vec<Point>; 2] = [paired(x, &edges.lower), paired(x, &edges.upper)];
            Mark::lines(lines).size(1.0 + 0.6 * darkness).dashed(true)
        } else {
            band(x, edges).opacity(0.2 + 0.18 * darkness)
        };
        Ok(mark.label(label))
    }
}
