//! What the latent and the marginal process share: a kernel on training inputs.

use std::sync::Arc;

use flujo_autodiff::{Array, Expr, Shape};
use flujo_model::Builder;

use super::fitting::{Factored, Use};
use super::operations::{Predicting, Task};
use super::points::{GroupedPoints, Rows};
use crate::points::numbers;
use crate::{Kernel, Mean, Pair, ProcessError, mask};

#[derive(Clone, Debug)]
pub(super) struct Settings<'g> {
    /// The terms of the kernel. They have names if they are predicted apart.
    pub parts: Vec<(Option<String>, Kernel<Expr<'g>>)>,
    pub mean: Mean<Expr<'g>>,
    pub groups: Option<Expr<'g>>,
    /// The user's choice, which is added as it is.
    pub jitter: Option<f64>,
}

impl<'g> Settings<'g> {
    pub(super) fn new<'n>(
        parts: impl IntoIterator<Item = (Option<&'n str>, Kernel<Expr<'g>>)>,
    ) -> Self {
        let parts = parts.into_iter().map(|(name, kernel)| (name.map(String::from), kernel));
        Self { parts: parts.collect(), mean: Mean::zero(), groups: None, jitter: None }
    }
}

pub(super) struct Process<'b, 'g> {
    pub m: &'b Builder<'g>,
    pub name: &'b str,
    pub settings: Settings<'g>,
    /// The sum of the parts.
    pub kernel: Kernel<Expr<'g>>,
    pub x: Expr<'g>,
    pub columns: Vec<Expr<'g>>,
    /// 0 for each row.
    pub zeros: Expr<'g>,
    pub groups: Expr<'g>,
    /// The inputs if they are data, and else zeros, since unknown inputs cannot be merged.
    pub keys: Expr<'g>,
    pub has_known_inputs: bool,
    pub rows: Rows,
    pub points: Arc<GroupedPoints>,
}

/// The output of [`Factored`].
pub(super) struct Factors<'g> {
    /// The log density, or the process at each point.
    pub result: Expr<'g>,
    /// The variance on the diagonal besides the smooth kernel's, jitter included.
    pub noise: Expr<'g>,
    pub factors: Expr<'g>,
    /// 0 for each row that a refit leaves out.
    pub kept: Expr<'g>,
}

impl<'b, 'g> Process<'b, 'g> {
    /// A marginal process has outcomes, whose missing rows are left out and others all kept.
    pub(super) fn new(
        m: &'b Builder<'g>,
        name: &'b str,
        mut settings: Settings<'g>,
        x: Expr<'g>,
        outcomes: Option<&Array>,
    ) -> Result<Self, ProcessError> {
        for (_, kernel) in &mut settings.parts {
            *kernel = kernel.in_training(m);
        }
        let kernel =
            settings.parts.iter().map(|part| part.1.clone()).reduce(|sum, part| sum + part);
        let kernel = kernel
            .ok_or_else(|| ProcessError::input("parts", "is empty; give at least one kernel"))?;
        if let Some(jitter) = settings.jitter.filter(|jitter| !(0.0..1.0).contains(jitter)) {
            let problem = format!("is {jitter}, but it is a share of the variance, from 0 up to 1");
            return Err(ProcessError::input("jitter", problem));
        }
        let columns: Vec<_> = match x.shape() {
            Shape::Scalar => {
                return Err(ProcessError::input(
                    &x.to_string(),
                    "is a scalar, but inputs are a vector, or a matrix with a row for each",
                ));
            }
            Shape::Vector(_) => vec![x],
            Shape::Matrix(..) => x.into_iter().collect(),
        };
        kernel.check(columns.len())?;
        let zeros = Expr::from(0.0).filling(columns[0]);
        let (groups, known) = (settings.groups.unwrap_or(0.0.into()), m.value_of(x));
        let has_known_inputs = known.is_some();
        let invalid = |problem| ProcessError::input(&x.to_string(), problem);
        let arrays = known.or_else(|| m.value_of(zeros)).zip(m.value_of(groups));
        let (inputs, labels) = arrays.ok_or_else(|| invalid("cannot be read".to_owned()))?;
        if let Some(at) = inputs.iter().position(|value| !value.is_finite()) {
            return Err(invalid(format!(
                "is not finite in row {}; correct or drop that row",
                at / columns.len()
            )));
        }
        let rows = Rows::new(&inputs, &labels).map_err(invalid)?;
        if let Some(outcomes) = outcomes.filter(|outcomes| outcomes.shape() != [rows.count()]) {
            let problem = format!(
                "has {} rows, but the outcome has the shape {:?}; give one value for each row",
                rows.count(),
                outcomes.shape()
            );
            return Err(invalid(problem));
        }
        let merges = outcomes.is_none() && has_known_inputs && !kernel.has_white_noise();
        let points =
            GroupedPoints::new(&rows, |row| outcomes.is_none_or(|y| !y[[row]].is_nan()), merges)?;
        if points.rows.is_empty() {
            return Err(invalid("has no rows to fit; give at least one".to_owned()));
        }
        let points = if outcomes.is_none() { points.spread_out(&rows) } else { points };
        let (keys, points) = (if has_known_inputs { x } else { zeros }, Arc::new(points));
        Ok(Self {
            m,
            name,
            settings,
            kernel,
            x,
            columns,
            zeros,
            groups,
            keys,
            has_known_inputs,
            rows,
            points,
        })
    }

    /// The mean of each row, or of all.
    pub(super) fn mean(&self) -> Result<Expr<'g>, ProcessError> {
        self.settings.mean.at(&self.columns)
    }

    /// From a value for each training row, or one for all, to the same for the points.
    pub(super) fn at_points(&self, values: Expr<'g>) -> Expr<'g> {
        match values.shape() {
            Shape::Scalar => values,
            // Adding the zeros has a wrong length reported.
            _ => (values + self.zeros).take(self.positions(&self.points.rows)),
        }
    }

    /// From a value for each point to one for each training row.
    pub(super) fn at_rows(&self, values: Expr<'g>) -> Expr<'g> {
        values.take(self.positions(&self.points.of_row))
    }

    /// Factors the covariance with this noise variance, and puts `vector` to its use.
    pub(super) fn factor(
        &self,
        noise: Expr<'g>,
        vector: Expr<'g>,
        purpose: Use,
    ) -> Result<Factors<'g>, ProcessError> {
        let (m, count) = (self.m, self.points.rows.len());
        let [left, right] = self.points.pairs().map(|rows| m.graph().constant(rows));
        let covariance = covariance(&self.kernel, (&self.columns, left), (&self.columns, right))?;
        let noise = self.at_points(noise + self.kernel.white_variance(&self.columns)?);
        let (jitter, noise) = self.jitter(noise, purpose)?;
        let (kept, noise, offset) = match purpose {
            Use::Colour => (1.0.into(), noise, 0.0.into()),
            Use::Density => {
                let kept = m.mask(self.name);
                let (noise, offset) = mask::variance(self.kept_points(kept), noise);
                (kept, noise, offset)
            }
        };
        let operation = Factored { points: Arc::clone(&self.points), jitter, purpose };
        let place = operation.jitter_place();
        let output = m.graph().call(operation, &[covariance, noise, vector]);
        let factors = output.slice(place + 1..);
        let result =
            if purpose == Use::Colour { output.slice(..count) } else { output.at(0) + offset };
        let explanation = format!(
            "the covariance of `{}`, from {}, is not finite and positive definite; if the kernel or \
             its distance is your own, check that the two suit each other, and else raise `jitter` \
             from {jitter:e}",
            self.name, self.kernel
        );
        let is_fixed = self
            .kernel
            .hyperparameters()
            .iter()
            .map(|found| found.value)
            .chain([noise, self.x])
            .all(|expr| m.value_of(expr).is_some());
        if is_fixed {
            let zeros = Expr::from(0.0).filling(vector);
            let trial = Factored { points: Arc::clone(&self.points), jitter, purpose };
            let trial = m.value_of(m.graph().call(trial, &[covariance, noise, zeros]).at(0));
            if trial.is_some_and(|value| value.sum().is_nan()) {
                m.refuse(self.name, format!("fails: {explanation}"));
            }
        }
        m.explain(if purpose == Use::Colour { result } else { factors }, explanation);
        Ok(Factors { result, noise: noise + output.at(place), factors, kept })
    }

    /// A mask's flags for the points. One flag for all the rows stays one.
    fn kept_points(&self, kept: Expr<'g>) -> Expr<'g> {
        let points = Arc::clone(&self.points);
        self.m.computed(self.name, &[kept], move |arrays| match &arrays[0] {
            all if all.ndim() == 0 => Ok([all.clone()]),
            flags => Ok([numbers(points.rows.iter().map(|&row| flags[[row]] as usize))]),
        })[0]
    }

    pub(super) fn call(&self, task: Task, inputs: &[Expr<'g>]) -> Expr<'g> {
        self.m.graph().call(Predicting(task, Arc::clone(&self.points)), inputs)
    }

    fn positions(&self, positions: &[usize]) -> Expr<'g> {
        self.m.graph().constant(numbers(positions.iter().copied()))
    }
}

/// The covariance, less any white noise, of pairs whose sides are each some rows of some columns.
pub(super) fn covariance<'g>(
    kernel: &Kernel<Expr<'g>>,
    left: (&[Expr<'g>], Expr<'g>),
    right: (&[Expr<'g>], Expr<'g>),
) -> Result<Expr<'g>, ProcessError> {
    let [first, second] = [left, right]
        .map(|(columns, rows)| columns.iter().map(|column| column.take(rows)).collect());
    Ok(kernel.at(&Pair::new(first, second, 0.0))?.filling(left.1))
}
