//! Regression through inducing points: Titsias (2009), "Variational learning of inducing variables
//! in sparse Gaussian processes".

mod bound;
mod placement;

use std::sync::Arc;

use flujo_autodiff::{Array, Expr, Real};
use flujo_core::Column;
use flujo_model::{Builder, Outcome};
use ndarray::{Axis, Ix2};

use crate::forms::{Conditional, LeftOut, Observation, log_density};
use crate::points::Points;
use crate::review::STRETCHES;
use crate::{Kernel, Mean, ProcessError, mask};
use bound::{Layout, MOST_VALUES, Regression, column_squares};
use placement::{Placer, matrix};

const FIRST_COUNT: usize = 32;
const MOST_POINTS: usize = 4096;
/// The most new rows whose remainders are drawn jointly.
const MOST_JOINT: usize = 500;

/// Gaussian process regression on many rows in any number of columns, by the variational bound on
/// y ~ N(mean, K + σ² I). With m inducing points a gradient costs rows × m².
///
/// The points are spread over the inputs. After sampling the bound is checked, and while it is loose
/// the model is fitted again with twice as many, up to 1024. Points that you fix are kept, with a
/// warning.
///
/// Predictions give the outcome `name`, with noise, and `{name}_latent`, without. They are joint
/// for up to 500 rows. For more, the small part of the process that the points do not explain is
/// drawn for each row alone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Inducing<'g> {
    kernel: Kernel<Expr<'g>>,
    mean: Mean<Expr<'g>>,
    sigma: Expr<'g>,
    count: Option<usize>,
    points: Option<Column>,
}

impl<'g> Inducing<'g> {
    /// A process with this kernel and a mean of 0, under noise whose standard deviation is `sigma`:
    /// one for all rows, or one for each.
    pub fn new(kernel: Kernel<Expr<'g>>, sigma: impl Into<Expr<'g>>) -> Self {
        Self { kernel, mean: Mean::zero(), sigma: sigma.into(), count: None, points: None }
    }

    /// Sets the mean.
    pub fn mean(self, mean: impl Into<Mean<Expr<'g>>>) -> Self {
        Self { mean: mean.into(), ..self }
    }

    /// Fixes the number of inducing points.
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), points: None, ..self }
    }

    /// Fixes the inducing points: a vector, or a matrix with a row for each.
    pub fn points(self, points: impl Into<Column>) -> Self {
        Self { points: Some(points.into()), count: None, ..self }
    }

    /// States that `outcome` was observed at the rows of `x`, a vector or a matrix of data.
    pub fn observe<Kind>(
        self,
        m: &Builder<'g>,
        name: &str,
        x: Expr<'g>,
        outcome: impl Outcome<'g, Kind>,
    ) {
        if let Err(error) = self.state(m, name, x, m.outcome(name, outcome)) {
            error.fail(m, name);
        }
    }

    fn state(
        &self,
        m: &Builder<'g>,
        name: &str,
        x: Expr<'g>,
        y: Expr<'g>,
    ) -> Result<(), ProcessError> {
        let (kernel, sigma) = (&self.kernel, self.sigma);
        let (points, columns) = Points::in_model(m, x)?;
        kernel.check(columns.len())?;
        if kernel.has_white_noise() {
            return Err(ProcessError::unsuitable(
                kernel,
                "has white noise, which no points explain; move it to `sigma`",
            ));
        }
        if y.shape() != columns[0].shape() {
            let problem =
                format!("must have one number for each of the {} rows of `x`", points.rows());
            return Err(ProcessError::input(name, problem));
        }
        let (placer, count) = self.placer(points)?;
        let resolution = m.resolution(&format!("{name}_points"), &[count as f64]);
        let place = |is_doubled: bool| {
            let placer = Arc::clone(&placer);
            let place = move |arrays: &[Array]| {
                Ok([placer.place(arrays[0][[0]] as usize, is_doubled).into_dyn().into()])
            };
            m.computed(name, &[resolution], place)[0]
        };
        let (z, level) = (place(false), self.mean.at(&columns)?);
        let (layout, residuals) = (Layout::new(m, name, z, (x, &columns)), y - level);
        let is_kept = m.mask(name);
        let (masked_sigma, offset) = mask::deviation(is_kept, sigma);
        let fitted = Regression::new(&layout, kernel, residuals, masked_sigma)?;
        m.explain(
            fitted.factor,
            format!("the covariance of {kernel} is not positive definite at the inducing points"),
        );

        // A row's residual from the other rows is its residual from all, over 1 − its leverage.
        let explained = fitted.factor.solve_lower(fitted.projection);
        let kept = 1.0 - column_squares(explained) / masked_sigma.square();
        let surprise = (residuals - fitted.white.dot(explained)) / kept;
        let unknown = column_squares(explained) / kept;
        let observation = Observation {
            y,
            level,
            sigma,
            allows_missing: false,
            inputs: vec![x],
            joint: fitted.evidence + offset - fitted.penalty,
            left_out: LeftOut {
                mean: residuals - surprise,
                variance: unknown,
                log_density: log_density(surprise, unknown + sigma.square()),
                holds: 1.0.into(),
            },
            conditional: self.predict(m, name, (z, x, &columns), &fitted)?,
        };
        observation.state(m, name, kernel);

        let (doubled, mut watched) =
            (Layout::new(m, name, place(true), (x, &columns)), vec![fitted.penalty]);
        for stretched in STRETCHES[1..].iter().map(|&factor| kernel.stretched(factor)) {
            let evidence = |layout| {
                Regression::new(layout, &stretched, residuals, masked_sigma).map(|one| one.evidence)
            };
            watched.push(evidence(&doubled)? - evidence(&layout)?.max(fitted.evidence));
        }
        let (name, is_fixed) = (name.to_owned(), self.count.is_some() || self.points.is_some());
        m.check(resolution, &[m.stack(watched), is_kept * surprise], move |review| {
            placer.judge(review, &name, is_fixed)
        });
        Ok(())
    }

    fn placer(&self, inputs: Points) -> Result<(Arc<Placer>, usize), ProcessError> {
        let given =
            self.points.as_ref().map(|points| Points::read("points", points)).transpose()?;
        if given.as_ref().is_some_and(|given| given.columns.len() != inputs.columns.len()) {
            return Err(ProcessError::input("points", "must have the columns of the inputs"));
        }
        let count = given.as_ref().map(Points::rows).or(self.count).unwrap_or(FIRST_COUNT);
        let limit = MOST_POINTS.min(MOST_VALUES / inputs.rows());
        if !(1..=limit).contains(&count) {
            return Err(ProcessError::input(
                "count",
                format!("is {count}, but must be from 1 to {limit} for these rows"),
            ));
        }
        Ok((Arc::new(Placer { inputs, given: given.as_ref().map(matrix) }), count))
    }

    fn predict(
        &self,
        m: &Builder<'g>,
        name: &str,
        (z, x, columns): (Expr<'g>, Expr<'g>, &[Expr<'g>]),
        fitted: &Regression<'g>,
    ) -> Result<Conditional<'g>, ProcessError> {
        let (kernel, layout) = (&self.kernel.in_training(m), Layout::new(m, name, z, (x, columns)));
        let (factor, white, is_posterior) =
            (m.training(fitted.factor), m.training(fitted.white), m.is_posterior());
        let jitter = m.training(layout.jitter(kernel)?);
        let projection = layout.project(kernel, jitter)?;
        let explained = factor.solve_lower(projection);
        let spread = is_posterior.select(column_squares(explained), column_squares(projection));
        let variance = spread + layout.remainder(kernel, projection)?;

        // The new rows join the points, with coefficients about which the data say nothing.
        let [joined, added] = m.computed(name, &[z, x], |arrays| {
            let rows = matrix(&Points::of(arrays[1].view())?);
            let count = if rows.nrows() > MOST_JOINT { 1 } else { rows.nrows() };
            let added = rows.view().split_at(Axis(0), count).0;
            let points = arrays[0].view().into_dimensionality::<Ix2>();
            let joined =
                points.and_then(|points| ndarray::concatenate(Axis(0), &[points.view(), added]));
            let joined =
                joined.map_err(|error| error.to_string())?.as_standard_layout().to_shared();
            Ok([joined.into_dyn(), Array::zeros(&[added.nrows()][..])])
        });
        let wider = Layout::new(m, name, joined, (x, columns));
        let (through, normals) =
            (wider.project(kernel, jitter)?, m.fresh_normals(layout.points[0]));
        let weights = is_posterior.select(factor.solve_lower_transposed(white + normals), normals);
        let draw = m.concatenate([weights, m.fresh_normals(added)]).dot(through)
            + wider.remainder(kernel, through)?.sqrt() * m.fresh_normals(columns[0]);
        Ok(Conditional { draw, mean: is_posterior * white.dot(explained), variance })
    }
}
