//! The posterior of a few parameters, by evaluating it on a grid.

mod chart;
mod draws;
mod given;
mod placed;
mod posterior;

use flujo_core::{
    Estimate, Origin, Progress, Purpose, RunWarning, SampleError, Sampler, Seed, Target, Trace,
    WarningKind, statistic,
};
use flujo_diagnostics::support::log_sum_exp;
use ndarray::{Array2, ArrayD};
use rayon::prelude::*;

use crate::record::Record;
use crate::settings::{Settings, builders, check_parameters, failed, reseeded};
use crate::space::Space;
use chart::{Cells, Chart, Cursor};
use draws::{Drawer, PROPOSALS};
use given::Given;
use placed::Placed;
pub use posterior::GridPosterior;

/// The [coarseness](Cells::coarseness) of a normal density at steps of 1.3 standard deviations.
const TOO_COARSE: f64 = 0.1;
/// Whole numbers alone are tried in every combination, if there are no more than this.
const MOST_COMBINATIONS: f64 = 1e6;

/// The posterior on a grid of at most 10⁷ points: exact moments and evidence in a few dimensions.
///
/// With no [axes](Grid::axis) it places its own points, for up to six continuous parameters.
/// [`Grid::evaluate`] gives the weights, and as a [`Sampler`] it draws from between the points.
///
/// ```
/// use flujo_core::FnTarget;
/// use flujo_samplers::Grid;
///
/// // Six successes in twenty trials.
/// let target = FnTarget::without_gradient(1, |x| match x[0] {
///     p @ 0.0..=1.0 => 6.0 * p.ln() + 14.0 * (1.0 - p).ln(),
///     _ => f64::NEG_INFINITY,
/// });
/// let tenths = Grid::default().axis("x", (0..=10).map(|at| f64::from(at) / 10.0));
/// assert!((tenths.evaluate(&target)?.mean("x[0]")? - 0.318265).abs() < 1e-6);
/// assert!((Grid::default().evaluate(&target)?.mean("x[0]")? - 7.0 / 22.0).abs() < 1e-6);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Grid {
    settings: Settings,
    axes: Vec<(String, Vec<f64>)>,
}

builders!(
    Grid,
    settings: seed,
    chains = "groups of draws",
    draws = "The number of draws in each group. The default is 1000."
);

/// A grid that has been evaluated.
struct Survey {
    chart: Box<dyn Chart>,
    cells: Cells,
    posterior: GridPosterior,
    evaluations: u64,
}

impl Grid {
    /// Rising points, on the user's scale, for one element such as `beta[0]`, or for each element of
    /// a parameter. They are weighted by the trapezoid rule, and may lie on a bound or beyond it.
    ///
    /// Once one parameter has an axis, all need one but whole numbers between two bounds.
    pub fn axis(mut self, name: &str, points: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        let points = points.into_iter().take(chart::MOST_POINTS + 1).map(Into::into);
        self.axes.push((name.to_owned(), points.collect()));
        self
    }

    /// The points and their weights.
    ///
    /// # Errors
    ///
    /// If the grid would be too large, an axis is invalid or missing, no point has any mass, or
    /// the posterior shows itself to be improper.
    pub fn evaluate(&self, target: &dyn Target) -> Result<GridPosterior, SampleError> {
        Ok(self.survey(target, &Space::new(target.layout())?)?.posterior)
    }

    fn survey(&self, target: &dyn Target, space: &Space<'_>) -> Result<Survey, SampleError> {
        check_parameters(target)?;
        let layout = space.layout;
        let cursors = (0..rayon::current_num_threads()).map(|_| Cursor::new(target));
        let cursors = &mut cursors.collect::<Vec<_>>();
        let combinations: f64 = space.integers.iter().map(|range| range.count()).product();
        let is_listed = space.continuous.is_empty() && combinations <= MOST_COMBINATIONS;
        let (chart, mut cells, shape, mut warnings, evaluations): (Box<dyn Chart>, _, _, _, _);
        if is_listed || !self.axes.is_empty() {
            let given = Given::new(&self.axes, target, space)?;
            cells = given.cells(cursors);
            warnings = given.edges(log_total(&cells)?, layout, cursors);
            (shape, chart, evaluations) = (given.shape(), Box::new(given), 0);
        } else {
            let mut placed = Placed::new(target, space)?;
            cells = placed.cells(TOO_COARSE, cursors)?;
            (shape, warnings) = (vec![cells.log_masses.len()], Vec::new());
            (evaluations, chart) = (placed.evaluations, Box::new(placed));
        }

        let (log_total, count) = (log_total(&cells)?, cells.log_masses.len());
        let (coarseness, coordinate) = cells.coarseness(log_total, &space.continuous);
        if coarseness > TOO_COARSE {
            warnings.push(
                RunWarning::new(
                    WarningKind::Coarse,
                    format!(
                        "the grid is too coarse in `{}`: its odd and its even points disagree by \
                     {:.0}%",
                        layout.coordinate_name(coordinate),
                        100.0 * coarseness
                    ),
                    "give closer points, or use `Nuts` or `Smc`",
                )
                .about(layout.coordinate_name(coordinate)),
            );
        }
        let fate = " of the grid, which were given no weight";
        warnings.extend(crate::account::undefined(cells.undefined, fate));
        let variables = layout.blocks().iter().map(|block| &layout.variables()[block.variable]);
        let names: Vec<_> =
            variables.flat_map(|it| (0..it.size()).map(|at| it.element_name(at))).collect();
        let values =
            Array2::from_shape_vec((count, names.len()), std::mem::take(&mut cells.values));
        let weights = cells.log_masses.iter().map(|log_mass| (log_mass - log_total).exp());
        let posterior = GridPosterior {
            names,
            values: values.expect("each point has every element"),
            weights: ArrayD::from_shape_vec(shape, weights.collect())
                .expect("each point has a weight"),
            log_evidence: target.is_normalised().then_some(log_total),
            warnings,
        };
        Ok(Survey { chart, cells, posterior, evaluations: evaluations + count as u64 })
    }
}

fn log_total(cells: &Cells) -> Result<f64, SampleError> {
    Some(log_sum_exp(&cells.log_masses)).filter(|total| total.is_finite()).ok_or_else(|| {
        failed("the density is zero or NaN at every point of the grid; correct the model, or give points that it allows")
    })
}

impl Sampler for Grid {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        self.settings.check()?;
        let (chains, draws) = (self.settings.chains(), self.settings.first_draws());
        let space = Space::new(target.layout())?;
        let mut record = Record::new(space.layout, &[statistic::LOG_DENSITY], chains, draws, 0)?;
        let Survey { chart, cells, posterior, evaluations } = self.survey(target, &space)?;

        let running = posterior.weights.iter().scan(0.0, |sum, weight| {
            *sum += weight;
            Some(*sum)
        });
        let cumulative = &running.collect::<Vec<_>>();
        let drawer =
            Drawer { chart: &*chart, cells: &cells, cumulative, continuous: &space.continuous };
        let (seed, total) = (self.settings.seed.unwrap_or_else(Seed::random), chains * draws);
        progress.expect(total as u64);
        let repeats =
            record.recorders().into_par_iter().enumerate().map(|(chain, mut recorder)| {
                let stream = &mut seed.stream(Purpose::Chain, chain as u64);
                let repeats = drawer.draw(draws, &mut Cursor::new(target), &mut recorder, stream);
                progress.advance(draws as u64);
                repeats
            });
        let repeated = repeats.sum::<usize>() as f64 / total as f64;

        let mut trace = record.into_trace()?;
        let run = &mut trace.run;
        run.method = format!("a grid of {} points", cells.log_masses.len());
        let effective_size = (total as f64 * (1.0 - repeated) / (1.0 + repeated)).max(1.0);
        run.origin = Origin::Independent { effective_size };
        run.log_evidence = posterior.log_evidence.map(|value| Estimate { value, error: None });
        run.seed = Some(seed);
        run.gradients = evaluations + ((PROPOSALS + 1) * total) as u64;
        run.undefined = cells.undefined;
        run.warnings = posterior.warnings;
        Ok(trace)
    }

    reseeded!();
}
