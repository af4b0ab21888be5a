//! Prior and posterior predictive checks.

use flujo_diagnostics::support::evenly_spread;
use flujo_diagnostics::{Binning, Pointwise, Predictive, Statistic, StatisticCheck, Undefined};
use ndarray::{ArrayView1, ArrayView2, AsArray, Ix2};

use super::samples::{Estimate, bars, beyond_bins, staircase};
use super::{
    MASS, MOST_GROUPS, are_whole, at_most, band, require_finite, require_some, uniformity,
};
use crate::error::{About, Result, one_each};
use crate::figure::mark::paired;
use crate::{Axis, Color, Figure, Geometry, Mark, Panel, Ticks, number};

type Filled = std::result::Result<(), Undefined>;

/// The number of replicates that are drawn, unless another is asked for.
const DRAWS: usize = 50;

/// The figures that set observed data against replicates from a model, pooled or by group.
///
/// Each fails if its statistic does not exist, or if the groups are not one for each observation.
/// Among groups, a missing statistic spoils only its own panel, which gives the reason.
///
/// ```
/// use flujo_diagnostics::{Predictive, Statistic};
/// use flujo_plots::Checks;
///
/// let observed = [0.0, 2.0, 1.0, 4.0];
/// let replicates = ndarray::array![[1.0, 1.0, 0.0, 3.0], [0.0, 2.0, 2.0, 5.0]];
/// let predictive = Predictive::new(&observed, &replicates)?;
/// let checks = Checks::new("goals", &predictive);
/// let counts = checks.rootogram()?;
/// let means = checks.by(&["home", "away", "home", "away"]).statistic(Statistic::Mean)?;
/// assert_eq!(means.panels.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Checks<'a> {
    name: &'a str,
    predictive: Predictive<'a>,
    groups: Option<Vec<String>>,
    source: &'static str,
    draws: usize,
    notes: Vec<String>,
}

impl<'a> Checks<'a> {
    /// Posterior predictive checks of the outcome with this name.
    pub fn new(name: &'a str, predictive: &Predictive<'a>) -> Self {
        let predictive = predictive.clone();
        Self {
            name,
            predictive,
            groups: None,
            source: "posterior predictive",
            draws: DRAWS,
            notes: Vec::new(),
        }
    }

    /// Says in the labels that the replicates are from the prior.
    pub fn prior(self) -> Self {
        Self { source: "prior predictive", ..self }
    }

    /// Adds a line beneath every figure.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Gives each group a panel. There is one label for each observation.
    pub fn by(self, labels: &[impl ToString]) -> Self {
        Self { groups: Some(labels.iter().map(ToString::to_string).collect()), ..self }
    }

    /// How many replicates [`density`](Self::density) and [`ecdf`](Self::ecdf) draw. Default: 50.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The check that suits the data: [`calibration`](Self::calibration) for 0 and 1,
    /// [`rootogram`](Self::rootogram) for other counts, and otherwise [`density`](Self::density).
    pub fn plot(&self) -> Result<Figure> {
        match (self.predictive.is_binary(), self.predictive.is_discrete()) {
            (true, _) => self.calibration(),
            (_, true) => self.rootogram(),
            _ => self.density(),
        }
    }

    /// The density of the data over those of some replicates. Counts get histograms.
    pub fn density(&self) -> Result<Figure> {
        let figure = self.panels(Panel::new(self.name, Axis::density()), |panel, predictive| {
            densities(panel, predictive.replicates(), self.draws, self.source)?;
            let observed = Estimate::of(predictive.observed())?;
            observed.add_to(panel, |line| line.color(Color::Ink).size(2.0).label("observed"));
            Ok(())
        })?;
        Ok(figure.share_x())
    }

    /// The ECDF of the data over those of some replicates.
    pub fn ecdf(&self) -> Result<Figure> {
        let x = Axis::new(self.name).whole(self.predictive.is_discrete());
        let figure = self.panels(Panel::new(x, "ECDF"), |panel, predictive| {
            ecdfs(panel, predictive.replicates(), self.draws, self.source)?;
            let line = Mark::line(staircase(predictive.observed())?);
            panel.marks.push(line.color(Color::Ink).size(2.0).label("observed"));
            Ok(())
        })?;
        Ok(figure.share_x().share_y())
    }

    /// For counts: how often each was seen, against its expected frequency and central 94% interval.
    /// The y coordinates are square roots, so that rare counts show.
    pub fn rootogram(&self) -> Result<Figure> {
        let frame = Panel::new(Axis::new(self.name).whole(true), "frequency (√ scale)");
        let figure = self.panels(frame, |panel, predictive| {
            let found = predictive.rootogram(MASS)?;
            let roots =
                |values: &[f64]| values.iter().map(|value| value.sqrt()).collect::<Vec<_>>();
            let [observed, lower, upper] =
                [&found.observed, &found.band.lower, &found.band.upper].map(|v| roots(v));
            let x: Vec<_> = found.edges.windows(2).map(|ends| ends[0].midpoint(ends[1])).collect();
            let intervals = (0..x.len()).map(|at| [[x[at], lower[at]], [x[at], upper[at]]]);
            panel.marks.extend([
                bars(&found.edges, &roots(&found.expected))
                    .opacity(0.3)
                    .label(format!("{} mean", self.source)),
                Mark::lines(intervals).label(format!("central {}", number::percent(MASS))),
                Mark::points(paired(&x, &observed))
                    .color(Color::Ink)
                    .opacity(1.0)
                    .label("observed"),
            ]);
            let highest = observed.iter().chain(&upper).copied().fold(1.0, f64::max);
            let unit = 10f64.powi(number::magnitude(highest / 6.0)).max(1.0);
            let step = (highest / 6.0 / unit).ceil() * unit;
            let ticks = (0..=7)
                .map(|at| f64::from(at) * step)
                .map(|root| (root, number::short(root * root)));
            panel.y.ticks = Ticks::Named(ticks.collect());
            if found.outside > 0.0 {
                panel.notes.push("Some replicated counts lie beyond the bars.".into());
            }
            Ok(())
        })?;
        Ok(figure.share_x())
    }

    /// For data of 0 and 1: the share of ones against the predicted probability, by isotonic
    /// regression, with the band that a calibrated model would stay in at each point.
    pub fn calibration(&self) -> Result<Figure> {
        let frame = Panel::new(
            format!("predicted probability of {}", self.name).as_str(),
            "observed share",
        );
        let figure = self.panels(frame, |panel, predictive| {
            let curve = predictive.calibration(MASS)?;
            let label = format!("central {} if calibrated", number::percent(MASS));
            panel.marks.extend([
                band(&curve.predicted, curve.band.clone()).label(label),
                Mark::line([[0.0, 0.0], [1.0, 1.0]]).color(Color::Grey).size(1.0).dashed(true),
                Mark::line(paired(&curve.predicted, &curve.observed))
                    .color(Color::Ink)
                    .label("observed"),
            ]);
            Ok(())
        })?;
        Ok(figure.share_x().share_y())
    }

    /// The distribution of a statistic over the replicates, with its observed value and p-value.
    pub fn statistic(&self, statistic: Statistic) -> Result<Figure> {
        self.test(&statistic.to_string(), |predictive| predictive.statistic(statistic))
    }

    /// [`statistic`](Self::statistic), for any function of a data set.
    pub fn statistic_with(
        &self,
        name: &str,
        statistic: impl Fn(&[f64]) -> f64 + Sync,
    ) -> Result<Figure> {
        self.test(name, |predictive| predictive.statistic_with(name, &statistic))
    }

    /// Each observation's p-value, randomised over ties, against a band for uniformity: see
    /// [`pit`](crate::pit). The posterior has seen the data, so this is more lenient than LOO-PIT.
    pub fn pit(&self, seed: u64) -> Result<Figure> {
        let (label, values) = (format!("PIT of {}", self.name), self.predictive.pit(seed));
        let figure = match &self.groups {
            Some(groups) => uniformity::pit_by(&label, &values, groups),
            None => uniformity::pit(&label, &values),
        };
        Ok(figure?.noting(self.notes.clone()))
    }

    /// Each observation in order, over the central 50% and 94% of its replicates.
    pub fn intervals(&self) -> Result<Figure> {
        let frame = Panel::new(Axis::new("observation").whole(true), self.name);
        self.panels(frame, |panel, predictive| {
            let pointwise = Pointwise::of(predictive.replicates())?;
            for (mass, opacity) in [(MASS, 0.25), (0.5, 0.5)] {
                let band = pointwise.equal_tailed(mass)?;
                let ends = band.lower.iter().zip(&band.upper).zip(0..);
                let bars = ends.map(|((&lower, &upper), row)| {
                    [[f64::from(row) - 0.5, lower], [f64::from(row) + 0.5, upper]]
                });
                let label = format!("{}, central {}", self.source, number::percent(mass));
                panel
                    .marks
                    .push(Mark::new(Geometry::Bars(bars.collect())).opacity(opacity).label(label));
            }
            let points =
                predictive.observed().into_iter().zip(0..).map(|(&y, row)| [f64::from(row), y]);
            panel.marks.push(Mark::points(points).color(Color::Ink).label("observed"));
            Ok(())
        })
    }

    fn test(
        &self,
        name: &str,
        check: impl Fn(&Predictive<'_>) -> std::result::Result<StatisticCheck, Undefined>,
    ) -> Result<Figure> {
        let frame = Panel::new(format!("{name} of {}", self.name).as_str(), Axis::density());
        self.panels(frame, |panel, predictive| {
            let check = check(predictive)?;
            let histogram = Binning::default().histogram(&check.replicated)?;
            let observed = Mark::new(Geometry::Vertical(check.observed)).color(Color::Ink);
            panel.marks.extend([
                bars(&histogram.edges, &histogram.density()).opacity(0.5).label(self.source),
                observed.size(2.0).dashed(false).label("observed"),
            ]);
            panel.notes.extend(beyond_bins(&histogram));
            panel.x = panel.x.clone().whole(are_whole(&check.replicated));
            let share = |share| number::to_place(share, -3);
            panel.subtitle = format!("P(≤ observed) = {}", share(check.p_value.at_most()));
            if check.p_value.tied >= 0.0005 {
                panel.subtitle += &format!("\nP(< observed) = {}", share(check.p_value.below));
            }
            if check.undefined > 0 {
                panel.subtitle += &format!("\nundefined in {} replicates", check.undefined);
            }
            Ok(())
        })
    }

    fn panels(
        &self,
        mut frame: Panel,
        fill: impl Fn(&mut Panel, &Predictive<'_>) -> Filled,
    ) -> Result<Figure> {
        let Some(labels) = &self.groups else {
            fill(&mut frame, &self.predictive).about(self.name)?;
            return Ok(Figure::from(frame).noting(self.notes.clone()));
        };
        one_each(
            (labels.len(), "group labels"),
            (self.predictive.observed().len(), "observation"),
        )?;
        let mut groups = self.predictive.by(labels).about(self.name)?;
        let note = at_most(&mut groups, MOST_GROUPS, "groups");
        let panel = |(name, group): (String, Predictive<'_>)| {
            frame.clone().title(name).or_say(|panel| fill(panel, &group))
        };
        Ok(Figure::wrapped(groups.into_iter().map(panel).collect())
            .noting(note.into_iter().chain(self.notes.clone())))
    }
}

/// The ECDFs of up to 100 simulated data sets, as draw × observation, where there are no data yet.
///
/// # Errors
///
/// If there are none, or a value is not finite.
pub fn replicate_ecdfs<'a>(name: &str, replicates: impl AsArray<'a, f64, Ix2>) -> Result<Figure> {
    simulated(Panel::new(name, "ECDF"), replicates.into(), ecdfs)
}

/// As [`replicate_ecdfs`], with densities.
///
/// # Errors
///
/// As for [`replicate_ecdfs`].
pub fn replicate_densities<'a>(
    name: &str,
    replicates: impl AsArray<'a, f64, Ix2>,
) -> Result<Figure> {
    simulated(Panel::new(name, Axis::density()), replicates.into(), densities)
}

fn simulated(
    mut panel: Panel,
    replicates: ArrayView2<'_, f64>,
    fill: fn(&mut Panel, ArrayView2<'_, f64>, usize, &str) -> Filled,
) -> Result<Figure> {
    require_some(replicates.len(), "replicates")?;
    let name = panel.x.label.clone();
    require_finite(&name, replicates)?;
    fill(&mut panel, replicates, 2 * DRAWS, "simulated data set").about(&name)?;
    Ok(panel.into())
}

fn some(
    replicates: ArrayView2<'_, f64>,
    count: usize,
) -> impl Iterator<Item = ArrayView1<'_, f64>> {
    evenly_spread(replicates.nrows(), count)
        .map(move |draw| replicates.index_axis_move(ndarray::Axis(0), draw))
}

fn faint(mark: Mark, label: &str) -> Mark {
    mark.size(0.8).opacity(0.25).label(label)
}

fn ecdfs(panel: &mut Panel, replicates: ArrayView2<'_, f64>, count: usize, label: &str) -> Filled {
    let lines =
        some(replicates, count).map(staircase).collect::<std::result::Result<Vec<_>, _>>()?;
    panel.marks.push(faint(Mark::lines(lines), label));
    Ok(())
}

fn densities(
    panel: &mut Panel,
    replicates: ArrayView2<'_, f64>,
    count: usize,
    label: &str,
) -> Filled {
    some(replicates, count).try_for_each(|replicate| {
        Estimate::of(replicate).map(|estimate| estimate.add_to(panel, |line| faint(line, label)))
    })
}
