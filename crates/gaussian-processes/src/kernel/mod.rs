//! Covariance functions, and the ways in which they combine.

pub(crate) mod families;
pub(crate) mod form;
mod pair;

use std::fmt;
use std::ops::{Add, Mul};
use std::sync::Arc;

use flujo_autodiff::{Expr, Real};
use flujo_model::Builder;
use ndarray::ArcArray2;

pub use families::{
    Constant, Cosine, ExpQuad, Linear, Matern12, Matern32, Matern52, Periodic, Polynomial,
    RationalQuadratic, WhiteNoise,
};
pub use pair::Pair;

use crate::ProcessError;
use crate::hyperparameter::{Domain, Hyperparameter};
use families::Family;
use form::{Form, View, shares};

/// A covariance function, whose hyperparameters are numbers or a model's expressions.
///
/// Kernels combine with `+` and `*`, and a number or expression times a kernel scales its variance.
/// So that such formulas read plainly, a mistake in a kernel is reported where it is first used.
///
/// ```
/// use flujo_gaussian_processes::{ExpQuad, Kernel, Linear};
///
/// let kernel: Kernel = ExpQuad::new(2.0).amplitude(3.0) + 0.5 * Linear::new(0.0).columns([1]);
/// assert_eq!(kernel.between(&[1.0, 2.0], &[1.0, 2.0])?, 9.0 + 0.5 * 4.0);
/// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
/// ```
#[derive(Clone)]
pub struct Kernel<R = f64> {
    pub(crate) form: Form,
    pub(crate) hyperparameters: Vec<Hyperparameter<R>>,
    /// The first name that was asked for and matched no hyperparameter.
    unknown: Option<String>,
}

impl<R: Real> Kernel<R> {
    fn of(form: Form, hyperparameters: Vec<Hyperparameter<R>>) -> Self {
        Self { form, hyperparameters, unknown: None }
    }

    /// The kernel times η², so that its functions are η times as large.
    #[must_use]
    pub fn amplitude(self, eta: impl Into<R>) -> Self {
        Family::Amplitude.kernel(vec![("eta", Domain::NotNegative, vec![eta.into()])]) * self
    }

    /// The kernel on these columns of the inputs alone, counted from 0.
    #[must_use]
    pub fn columns(self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.viewed(View::Columns(columns.into_iter().collect()))
    }

    /// The kernel on straight lines through a sphere of this radius, which keeps every kernel
    /// positive definite. The two columns are longitude and latitude, in degrees.
    #[must_use]
    pub fn on_chords(self, radius: f64) -> Self {
        self.viewed(View::Chords(radius))
    }

    /// The kernel on great circles of a sphere of this radius. The two columns are longitude and
    /// latitude, in degrees.
    ///
    /// Of the families that read a distance, only `Matern12` is positive definite with this one at
    /// every length-scale, and the others are refused: put them [on chords](Kernel::on_chords). A
    /// [custom](Kernel::custom) kernel is taken on trust.
    ///
    /// Gneiting (2013), "Strictly and non-strictly positive definite functions on spheres".
    #[must_use]
    pub fn on_great_circles(self, radius: f64) -> Self {
        self.viewed(View::GreatCircles(radius))
    }

    /// The kernel with your distance in place of the Euclidean one. Not every kernel is positive
    /// definite with every distance.
    ///
    /// ```
    /// use flujo_gaussian_processes::{Matern12, Real};
    ///
    /// let city_blocks = Matern12::new(2.0)
    ///     .with_distance(|pair| pair.difference(0).abs() + pair.difference(1).abs());
    /// assert!((city_blocks.between(&[0.0, 0.0], &[1.0, 3.0])? - (-2f64).exp()).abs() < 1e-15);
    /// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
    /// ```
    #[must_use]
    pub fn with_distance(
        self,
        distance: impl for<'g> Fn(&Pair<'g>) -> Expr<'g> + Send + Sync + 'static,
    ) -> Self {
        self.viewed(View::Distance(Arc::new(distance)))
    }

    /// The kernel with distances from a symmetric table. The one column of inputs holds positions
    /// in the table, counted from 0.
    #[must_use]
    pub fn with_distance_table(self, table: impl Into<ArcArray2<f64>>) -> Self {
        self.viewed(View::Table(table.into()))
    }

    /// Keeps the hyperparameters of this name as they are when the others are optimised.
    #[must_use]
    pub fn fixed(self, name: &str) -> Self {
        self.update(name, |hyperparameter| hyperparameter.is_fixed = true)
    }

    /// Lets the hyperparameters of this name, in a [custom](Kernel::custom) kernel, be negative.
    #[must_use]
    pub fn unbounded(self, name: &str) -> Self {
        self.update(name, |hyperparameter| hyperparameter.domain = Domain::Finite)
    }

    /// The hyperparameters, in the order in which the kernel prints them.
    pub fn hyperparameters(&self) -> &[Hyperparameter<R>] {
        &self.hyperparameters
    }

    /// The same kernel with each hyperparameter converted, in order.
    pub fn map<S: Real>(&self, mut convert: impl FnMut(R) -> S) -> Kernel<S> {
        let converted = self.hyperparameters.iter().map(|old| old.with(convert(old.value)));
        let (form, unknown) = (self.form.clone(), self.unknown.clone());
        Kernel { form, hyperparameters: converted.collect(), unknown }
    }

    /// The terms of the outermost sum, or the kernel alone if it is no sum.
    pub fn terms(&self) -> Vec<Self> {
        let Form::Sum(parts) = &self.form else { return vec![self.clone()] };
        let parts = shares(parts, &self.hyperparameters);
        parts.map(|(form, own)| Self::of(form.clone(), own.to_vec())).collect()
    }

    /// The terms of every sum, however deep, each with the factors and views around it.
    pub(crate) fn inner_terms(&self) -> Vec<Self> {
        let split = |parts| {
            let parts = shares(parts, &self.hyperparameters);
            parts.map(|(form, own)| Self::of(form.clone(), own.to_vec())).collect::<Vec<_>>()
        };
        let mut terms = Vec::new();
        match &self.form {
            Form::Sum(parts) => terms.extend(split(parts).iter().flat_map(Self::inner_terms)),
            Form::Viewed(view, form) => {
                let inner = Self::of((**form).clone(), self.hyperparameters.clone()).inner_terms();
                terms.extend(inner.into_iter().map(|term| term.viewed(view.clone())));
            }
            Form::Product(parts) => {
                let factors = split(parts);
                for (at, inner) in
                    factors.iter().map(Self::inner_terms).enumerate().filter(|one| one.1.len() > 1)
                {
                    let others = || factors[..at].iter().chain(&factors[at + 1..]).cloned();
                    terms.extend(inner.into_iter().map(|term| others().fold(term, Mul::mul)));
                }
            }
            Form::Family(..) | Form::Custom { .. } => {}
        }
        if terms.is_empty() { vec![self.clone()] } else { terms }
    }

    /// Whether two rows with equal inputs can have different values.
    pub(crate) fn has_white_noise(&self) -> bool {
        self.form.has_white_noise()
    }

    pub(crate) fn values(&self) -> Vec<R> {
        self.hyperparameters.iter().map(|hyperparameter| hyperparameter.value).collect()
    }

    fn viewed(self, view: View) -> Self {
        Self { form: Form::Viewed(view, Box::new(self.form)), ..self }
    }

    fn update(mut self, name: &str, change: impl Fn(&mut Hyperparameter<R>)) -> Self {
        let named = self.hyperparameters.iter_mut().filter(|found| found.is_called(name));
        if named.map(change).count() == 0 {
            self.unknown.get_or_insert_with(|| name.to_owned());
        }
        self
    }

    fn join(mut self, other: Self, join: impl FnOnce([Form; 2]) -> Form) -> Self {
        self.hyperparameters.extend(other.hyperparameters);
        let unknown = self.unknown.or(other.unknown);
        Self { form: join([self.form, other.form]), hyperparameters: self.hyperparameters, unknown }
    }
}

impl<'g> Kernel<Expr<'g>> {
    /// Checks the hyperparameters that are known, and that the kernel suits so many columns.
    ///
    /// # Errors
    ///
    /// The first mistake in the kernel.
    pub(crate) fn check(&self, columns: usize) -> Result<(), ProcessError> {
        self.hyperparameters.iter().try_for_each(Hyperparameter::check)?;
        if let Some(name) = &self.unknown {
            return Err(ProcessError::unsuitable(self, format!("has no hyperparameter `{name}`")));
        }
        if columns == 0 {
            return Err(ProcessError::unsuitable(self, "has inputs with no columns"));
        }
        self.form.check(columns).map_err(|problem| ProcessError::unsuitable(self, problem))
    }

    /// The covariance of each pair. It is a scalar if it is the same for all.
    ///
    /// # Errors
    ///
    /// As [`Kernel::check`].
    pub(crate) fn at(&self, pair: &Pair<'g>) -> Result<Expr<'g>, ProcessError> {
        self.check(pair.columns())?;
        Ok(self.form.covariance(&self.values(), pair))
    }

    /// The covariance of two rows that are so far apart, by the kernel's own measure: along a chord
    /// or a great circle if it is on a sphere. [Record](Builder::derived) it to draw the fitted
    /// kernel against distance.
    ///
    /// A kernel that is no function of one distance, such as `Linear` or one on chosen columns,
    /// fails the model. A [custom](Kernel::custom) formula gets one column, at `distance` and at 0.
    pub fn at_distance(&self, m: &Builder<'g>, distance: Expr<'g>) -> Expr<'g> {
        let refusal = || ProcessError::unsuitable(self, "is not a function of one distance");
        let covariance = self.form.on_a_line().ok_or_else(refusal).and_then(|form| {
            let pair = Pair::new(vec![distance], vec![0.0.into()], 0.0);
            Self { form, ..self.clone() }.at(&pair)
        });
        covariance.unwrap_or_else(|error| error.fail(m, "at_distance"))
    }

    /// The part of each row's variance that is white noise, and so is not shared with another row
    /// of equal inputs. It is a scalar if it is the same for all.
    ///
    /// # Errors
    ///
    /// As [`Kernel::check`].
    pub(crate) fn white_variance(&self, columns: &[Expr<'g>]) -> Result<Expr<'g>, ProcessError> {
        self.check(columns.len())?;
        let twin = Pair::new(columns.to_vec(), columns.to_vec(), 0.0);
        Ok(self.form.white_variance(&self.values(), &twin))
    }

    /// The kernel as it was fitted. New data must not give a prediction another one.
    pub(crate) fn in_training(&self, m: &Builder<'g>) -> Self {
        self.map(|value| if value.known().is_some() { value } else { m.training(value) })
    }

    /// The kernel with each length-scale that is not known times `factor`.
    pub(crate) fn stretched(&self, factor: f64) -> Self {
        let mut stretched = self.clone();
        for one in stretched.hyperparameters.iter_mut().filter(|one| one.is_called("ell")) {
            if one.value.known().is_none() {
                one.value = one.value * factor;
            }
        }
        stretched
    }
}

impl Kernel {
    /// The same kernel for use in a model.
    pub fn in_model<'g>(&self) -> Kernel<Expr<'g>> {
        self.map(Expr::from)
    }

    /// The covariance of two different rows with these inputs.
    ///
    /// # Errors
    ///
    /// If the kernel has a mistake, does not suit the inputs, or is not finite there.
    pub fn between(&self, left: &[f64], right: &[f64]) -> Result<f64, ProcessError> {
        if left.len() != right.len() {
            let problem = format!("has {} columns, but `left` has {}", right.len(), left.len());
            return Err(ProcessError::input("right", problem));
        }
        let [first, second] = [left, right].map(|row| row.iter().map(Expr::from).collect());
        let value = self.in_model().at(&Pair::new(first, second, 0.0))?.known();
        value.filter(|value| value.is_finite()).ok_or_else(|| self.not_finite(left, right))
    }

    pub(crate) fn not_finite(&self, left: &[f64], right: &[f64]) -> ProcessError {
        let problem = format!(
            "is not finite between {left:?} and {right:?}; check that these are inputs that it can \
             take (a latitude comes second, and lies within ±90)"
        );
        ProcessError::unsuitable(self, problem)
    }
}

impl<R: Real> Add for Kernel<R> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let terms = |form| if let Form::Sum(terms) = form { terms } else { vec![form] };
        self.join(other, |forms| Form::Sum(forms.into_iter().flat_map(terms).collect()))
    }
}

impl<R: Real> Mul for Kernel<R> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let factors = |form| if let Form::Product(factors) = form { factors } else { vec![form] };
        self.join(other, |forms| Form::Product(forms.into_iter().flat_map(factors).collect()))
    }
}

macro_rules! scaling {
    ([$($generics:tt)*] $factor:ty, $real:ty) => {
        impl<$($generics)*> Mul<Kernel<$real>> for $factor {
            type Output = Kernel<$real>;

            fn mul(self, kernel: Kernel<$real>) -> Kernel<$real> {
                Constant::new::<$real>(self) * kernel
            }
        }

        impl<$($generics)*> Mul<$factor> for Kernel<$real> {
            type Output = Self;

            fn mul(self, variance: $factor) -> Self {
                self * Constant::new::<$real>(variance)
            }
        }
    };
}

scaling!([R: Real] f64, R);
scaling!(['g] Expr<'g>, Expr<'g>);

impl<R: Real> fmt::Display for Kernel<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values: Vec<_> = self.hyperparameters.iter().map(Hyperparameter::describe).collect();
        f.write_str(&self.form.describe(&values))
    }
}

impl<R: Real> fmt::Debug for Kernel<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tiny_white_variance_is_not_lost_beside_a_large_one() {
        let mixed = (Linear::new(0.0) * WhiteNoise::new(1e-10) + ExpQuad::new(1.0)).amplitude(2.0);
        let variance = mixed.in_model().white_variance(&[3.0.into()]).unwrap();
        approx::assert_relative_eq!(variance.known().unwrap() * 1e20, 36.0, max_relative = 1e-14);
    }
}
