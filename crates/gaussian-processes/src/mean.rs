//! Mean functions.

use std::fmt;
use std::sync::Arc;

use flujo_autodiff::{Expr, Real};

use crate::ProcessError;
use crate::hyperparameter::{Domain, Hyperparameter, PerColumn};

type Formula = dyn for<'g> Fn(&[Expr<'g>], &[Expr<'g>]) -> Expr<'g> + Send + Sync;

/// The mean of a process, as a function of a row of inputs.
///
/// In a model, any expression serves as a mean, and converts to this.
#[derive(Clone)]
pub struct Mean<R = f64> {
    formula: Arc<Formula>,
    /// How many columns it must have, if that is known.
    columns: Option<usize>,
    pub(crate) coefficients: Vec<Hyperparameter<R>>,
}

impl<R: Real> Mean<R> {
    /// 0 everywhere.
    pub fn zero() -> Self {
        Self::custom([], |_, []| 0.0.into())
    }

    /// The same level everywhere.
    pub fn constant(level: impl Into<R>) -> Self {
        Self::custom([("level", level.into())], |_, [level]| level)
    }

    /// intercept + Σ slope · x, with a slope for each column.
    pub fn linear(intercept: impl Into<R>, slopes: impl PerColumn<R>) -> Self {
        let mut coefficients =
            Hyperparameter::each(OWNER, "slope", Domain::Finite, slopes.values());
        let columns = Some(coefficients.len());
        coefficients.insert(0, coefficient(("intercept", intercept.into())));
        let formula: Arc<Formula> = Arc::new(|row, values| {
            row.iter().zip(&values[1..]).fold(values[0], |sum, (&x, &slope)| sum + slope * x)
        });
        Self { formula, columns, coefficients }
    }

    /// A formula of your own, of a row's columns and of named coefficients.
    pub fn custom<const N: usize>(
        coefficients: [(&str, R); N],
        formula: impl for<'g> Fn(&[Expr<'g>], [Expr<'g>; N]) -> Expr<'g> + Send + Sync + 'static,
    ) -> Self {
        Self {
            formula: Arc::new(move |row, values| formula(row, std::array::from_fn(|i| values[i]))),
            columns: None,
            coefficients: coefficients.map(coefficient).into(),
        }
    }

    /// The coefficients, in the constructor's order.
    pub fn coefficients(&self) -> &[Hyperparameter<R>] {
        &self.coefficients
    }

    /// The same mean with each coefficient converted, in order.
    pub(crate) fn map<S: Real>(&self, mut convert: impl FnMut(R) -> S) -> Mean<S> {
        let coefficients =
            self.coefficients.iter().map(|old| old.with(convert(old.value))).collect();
        Mean { formula: Arc::clone(&self.formula), columns: self.columns, coefficients }
    }
}

const OWNER: &str = "the mean";

fn coefficient<R: Real>((name, value): (&str, R)) -> Hyperparameter<R> {
    Hyperparameter::new(OWNER, name, Domain::Finite, value)
}

impl<'g> Mean<Expr<'g>> {
    /// The mean of each row, from the columns of the inputs. It is a scalar if it is the same for
    /// all.
    ///
    /// # Errors
    ///
    /// If a coefficient is not finite, or a linear mean lacks a slope for each column.
    pub(crate) fn at(&self, columns: &[Expr<'g>]) -> Result<Expr<'g>, ProcessError> {
        let mut known = self.coefficients.iter().filter(|found| found.value.known().is_some());
        known.try_for_each(Hyperparameter::check)?;
        if let Some(slopes) = self.columns.filter(|&slopes| slopes != columns.len()) {
            let problem = format!("has {slopes} slope(s) for {} input column(s)", columns.len());
            return Err(ProcessError::unsuitable(OWNER, problem));
        }
        let values: Vec<_> = self.coefficients.iter().map(|found| found.value).collect();
        Ok((self.formula)(columns, &values))
    }
}

impl<R: Real> Default for Mean<R> {
    fn default() -> Self {
        Self::zero()
    }
}

impl<R: Real> From<f64> for Mean<R> {
    fn from(level: f64) -> Self {
        Self::constant(level)
    }
}

impl<'g> From<Expr<'g>> for Mean<Expr<'g>> {
    fn from(value: Expr<'g>) -> Self {
        Self::constant(value)
    }
}

impl<R: Real> fmt::Debug for Mean<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.coefficients.iter().map(Hyperparameter::describe).collect();
        write!(f, "Mean({})", values.join(", "))
    }
}
