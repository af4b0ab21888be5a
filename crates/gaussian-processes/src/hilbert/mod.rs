//! The Hilbert-space approximation: Solin and Särkkä (2020), "Hilbert space methods for
//! reduced-rank Gaussian process regression".

mod basis;
mod design;
mod evidence;
mod plan;
mod special;
mod spectrum;

use flujo_autodiff::{Expr, Real};
use flujo_distributions::Normal;
use flujo_model::{Builder, Factor};

use crate::hyperparameter::{PerColumn, for_column};
use crate::points::{Points, extent, numbers};
use crate::review::STRETCHES;
use crate::{Kernel, Mean, ProcessError};
use basis::{Axis, Basis};
use design::Design;
use plan::Plan;
use special::GroupedProduct;
use spectrum::Spectrum;

/// An automatic boundary serves predictions this many half-ranges from the middle of the inputs.
const REACH: f64 = 1.25;
/// The most functions in a basis.
const MOST_FUNCTIONS: usize = 8192;

/// A Gaussian process as a sum of sines, for any likelihood, at a cost linear in the rows.
///
/// The kernel is a sum of `ExpQuad`, Matérn, `RationalQuadratic`, `Periodic` (of known period) and
/// `Constant` terms. A term reads up to three columns, and may be a product over them.
///
/// The basis is chosen from the inputs and the prior, and checked after sampling against one twice
/// as large. If that would explain the data differently, or the boundary is too near, the model is
/// fitted again with a better basis. A size or boundary that you fix is kept, with a warning.
#[derive(Clone, Debug)]
#[must_use]
pub struct Hsgp<'g> {
    kernel: Kernel<Expr<'g>>,
    mean: Mean<Expr<'g>>,
    sizes: Option<Vec<usize>>,
    boundaries: Option<Vec<f64>>,
    covered: Option<[Vec<f64>; 2]>,
    factor: Option<Factor<'g>>,
}

impl<'g> Hsgp<'g> {
    /// The process with this kernel and a mean of 0.
    pub fn new(kernel: Kernel<Expr<'g>>) -> Self {
        Self {
            kernel,
            mean: Mean::zero(),
            sizes: None,
            boundaries: None,
            covered: None,
            factor: None,
        }
    }

    /// Sets the mean.
    pub fn mean(self, mean: impl Into<Mean<Expr<'g>>>) -> Self {
        Self { mean: mean.into(), ..self }
    }

    /// Fixes the number m of sines, or of a period's harmonics, in every column.
    pub fn size(self, size: usize) -> Self {
        self.sizes([size])
    }

    /// [`Hsgp::size`] for each column.
    pub fn sizes(self, sizes: impl Into<Vec<usize>>) -> Self {
        Self { sizes: Some(sizes.into()), ..self }
    }

    /// Fixes the boundary at c > 1 half-ranges from the middle of the inputs, for all columns or
    /// for each. Predictions may then go right up to it, though the process is pinned to its mean
    /// there.
    pub fn boundary(self, c: impl PerColumn<f64>) -> Self {
        Self { boundaries: Some(c.values()), ..self }
    }

    /// Makes room for predictions from `lower` to `upper`, in all columns or in each. Otherwise
    /// they may go an eighth of the inputs' range beyond them, and are refused further out.
    pub fn covering(self, lower: impl PerColumn<f64>, upper: impl PerColumn<f64>) -> Self {
        Self { covered: Some([lower.values(), upper.values()]), ..self }
    }

    /// Gives each group a process of its own, with the same hyperparameters.
    pub fn by(self, factor: &Factor<'g>) -> Self {
        Self { factor: Some(factor.clone()), ..self }
    }

    /// The process at inputs `x`, which are data: a vector, or a matrix with a row for each point.
    ///
    /// Its whitened coefficients are the parameter `{name}_z`, or `{name}_1_z` and so on if terms
    /// need different bases. Its values are not stored with the draws; simulations and predictions
    /// give them as `name`.
    pub fn prior(&self, m: &Builder<'g>, name: &str, x: Expr<'g>) -> Expr<'g> {
        self.state(m, name, x).unwrap_or_else(|error| error.fail(m, name))
    }

    fn state(&self, m: &Builder<'g>, name: &str, x: Expr<'g>) -> Result<Expr<'g>, ProcessError> {
        let (points, columns) = Points::in_model(m, x)?;
        self.check_settings(columns.len())?;
        let spectra =
            STRETCHES.map(|factor| Spectrum::of(&self.kernel.stretched(factor), columns.len()));
        let spectra = spectra.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut f = self.mean.at(&columns)?;
        for part in 0..spectra[0].len() {
            let name = if spectra[0].len() == 1 {
                name.to_owned()
            } else {
                format!("{name}_{}", part + 1)
            };
            let spectra: Vec<_> = spectra.iter().map(|all| &all[part]).collect();
            f += if spectra[0].directions.is_empty() {
                self.level(m, &name, spectra[0]).filling(columns[0])
            } else {
                let plan = self.plan(m, name, spectra[0], &points)?;
                self.expand(m, plan, &spectra, x)
            };
        }
        let f = m.graph().name(name, f);
        m.predicted(name, f, 0.0.into());
        Ok(f)
    }

    fn check_settings(&self, columns: usize) -> Result<(), ProcessError> {
        let check = |name: &str, values: &[f64], least: f64| {
            let is_valid = values.iter().all(|value| value.is_finite() && *value > least);
            if is_valid && [1, columns].contains(&values.len()) {
                return Ok(());
            }
            let problem = format!(
                "is {values:?}, but must be one finite number above {least}, or one for each of the \
                 {columns} column(s)"
            );
            Err(ProcessError::input(name, problem))
        };
        let sizes = self.sizes.iter().map(|sizes| sizes.iter().map(|&size| size as f64).collect());
        sizes.into_iter().try_for_each(|sizes: Vec<_>| check("size", &sizes, 0.0))?;
        self.boundaries.iter().try_for_each(|boundaries| check("boundary", boundaries, 1.0))?;
        self.covered
            .iter()
            .flatten()
            .try_for_each(|ends| check("covering", ends, f64::NEG_INFINITY))
    }

    /// The part of a process that is the same everywhere.
    fn level(&self, m: &Builder<'g>, name: &str, spectrum: &Spectrum<'g>) -> Expr<'g> {
        let (name, prior) = (format!("{name}_z"), Normal::new(0.0, 1.0));
        let z = match &self.factor {
            Some(factor) => m.param_over(&name, factor, prior).take(factor),
            None => m.param(&name, prior),
        };
        (spectrum.ln_density(&[]) * 0.5).exp() * z
    }

    fn plan(
        &self,
        m: &Builder<'g>,
        name: String,
        spectrum: &Spectrum<'g>,
        points: &Points,
    ) -> Result<Plan, ProcessError> {
        if spectrum.directions.len() > 3 {
            return Err(ProcessError::unsuitable(
                &self.kernel,
                "has a term of over three columns; use `Inducing`",
            ));
        }
        let (mut axes, mut reach) = (Vec::new(), Vec::new());
        for &(column, period) in &spectrum.directions {
            let (low, high) = extent(&points.columns[column]);
            let (centre, half_range) = (0.5 * low + 0.5 * high, 0.5 * high - 0.5 * low);
            if half_range == 0.0 && period.is_none() {
                return Err(ProcessError::input(
                    "x",
                    format!("is {low} all through column {column}; leave it out"),
                ));
            }
            let size = self.sizes.as_ref().map_or(1, |sizes| for_column(sizes, column));
            let boundary = self.boundaries.as_ref().map_or(REACH, |all| for_column(all, column));
            axes.push(Axis { column, period, centre, half_range, size, boundary });
            let least = half_range * if self.boundaries.is_some() { 1.0 } else { REACH };
            let ends =
                self.covered.iter().flatten().map(|ends| (for_column(ends, column) - centre).abs());
            reach.push(ends.fold(least, f64::max));
        }
        let mut groups = vec![(0..points.rows()).collect()];
        if let Some(factor) = &self.factor {
            let index = m.value_of(factor.into()).filter(|index| index.len() == points.rows());
            let index =
                index.ok_or_else(|| ProcessError::input("by", "must have a group for each row"))?;
            groups = vec![Vec::new(); factor.levels().length()];
            index.iter().enumerate().for_each(|(row, &group)| groups[group as usize].push(row));
        }
        let (is_size_fixed, is_boundary_fixed) = (self.sizes.is_some(), self.boundaries.is_some());
        let (basis, points) = (Basis { axes, slowest: 0 }, points.clone());
        let mut plan =
            Plan { name, basis, is_size_fixed, is_boundary_fixed, reach, points, groups };
        plan.choose(m, spectrum);
        match plan.basis.functions() {
            ..=MOST_FUNCTIONS => Ok(plan),
            count => Err(ProcessError::input(
                "size",
                format!("gives {count} functions, and the limit is {MOST_FUNCTIONS}; lower it"),
            )),
        }
    }

    /// Σⱼ √S(ωⱼ) zⱼ φⱼ(x), with its check. The spectra are those at the [`STRETCHES`].
    fn expand(
        &self,
        m: &Builder<'g>,
        plan: Plan,
        spectra: &[&Spectrum<'g>],
        x: Expr<'g>,
    ) -> Expr<'g> {
        let (name, axes) = (&plan.name, 0..plan.basis.axes.len());
        let resolution = m.resolution(&format!("{name}_basis"), &plan.basis.settings());
        // The root is taken in logarithms, where a density that underflows keeps its gradient.
        let deviations = |doubled: Option<usize>, spectra: &[&Spectrum<'g>]| {
            let basis = plan.basis.clone();
            let [frequencies] = m.computed(name, &[resolution], move |arrays| {
                let basis = basis.with_settings(&arrays[0]);
                Ok([doubled
                    .map_or(basis.clone(), |at| basis.doubled(at))
                    .frequencies()
                    .into_dyn()
                    .into()])
            });
            let frequencies: Vec<_> = axes.clone().map(|at| frequencies.column(at)).collect();
            spectra.iter().map(|one| (one.ln_density(&frequencies) * 0.5).exp()).collect::<Vec<_>>()
        };
        let mut scales = deviations(None, &spectra[..1])[0];
        if self.factor.is_some() {
            let (basis, groups) = (plan.basis.clone(), plan.groups.len());
            let [repeated] = m.computed(name, &[resolution], move |arrays| {
                let count = basis.with_settings(&arrays[0]).functions();
                Ok([numbers((0..groups * count).map(|at| at % count))])
            });
            scales = scales.take(repeated);
        }
        let coefficients =
            scales * m.param_like(&format!("{name}_z"), scales, Normal::new(0.0, 1.0));

        let design = Design::of(&plan);
        let merges = design.merges;
        let inputs: Vec<_> =
            [resolution, x].into_iter().chain(self.factor.as_ref().map(Expr::from)).collect();
        let [values, groups, sources] = m.computed(name, &inputs, move |arrays| design.at(arrays));
        let f = match self.factor {
            Some(_) => m.graph().call(GroupedProduct, &[coefficients, values, groups]),
            None => values.dot(coefficients),
        };
        let f = if merges { f.take(sources) } else { f };

        let mut watched = vec![f];
        for at in axes.clone() {
            watched.extend(plan::correlations(m, spectra[0], &plan.basis, at).pop());
            watched.extend(deviations(Some(at), spectra));
        }
        m.check(resolution, &watched, move |review| plan.judge(review));
        f
    }
}
