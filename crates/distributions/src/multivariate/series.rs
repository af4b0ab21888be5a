//! Time series with normal innovations.

use rand::Rng;

use super::{
    Algebra, Conditions, Convert, DMatrix, DVector, IntoVector, Joint, LONGEST, Multivariate,
    Parameter, Space, check_length, check_size, covariance_matrix, joint_family, normal_errors,
};
use crate::terms::HALF_LN_TAU;
use crate::{
    Density, Family, IntoFamily, ParameterError, Requirement, Unavailable, Univariate, list,
    variates,
};

/// The autoregression xₜ = `constant` + `rho`₀ xₜ₋₁ + … + `rho`ₚ₋₁ xₜ₋ₚ + `sigma` εₜ.
///
/// The first p elements are independent draws from `init`, and `steps` more follow. The series need
/// not be stationary.
///
/// ```
/// use flujo_distributions::{AR, Multivariate, Normal};
///
/// let series = AR::new([0.5], 1.0, Normal::new(8.0, 1.0), 3)?;
/// assert_eq!(series.mean()?.as_slice(), [8.0, 4.0, 2.0, 1.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct AR<D, R: Algebra = f64> {
    constant: R,
    rho: R::Array,
    sigma: R,
    init: D,
    steps: usize,
}

/// The random walk xₜ = xₜ₋₁ + `mu` + `sigma` εₜ, which starts with a draw from `init`.
///
/// It has one element more than it has `steps`.
///
/// ```
/// use flujo_distributions::{GaussianRandomWalk, Multivariate, Normal};
///
/// let walk = GaussianRandomWalk::new(0.5, 2.0, Normal::new(0.0, 1.0), 2)?;
/// assert_eq!(walk.covariance()?.diagonal().as_slice(), [1.0, 5.0, 9.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct GaussianRandomWalk<D, R: Algebra = f64>(AR<D, R>);

joint_family!(AR<D> => DVector);
joint_family!(GaussianRandomWalk<D> => DVector);

impl<D: Density<R>, R: Algebra> AR<D, R> {
    /// The series with no constant. A single number as `rho` makes it of order 1.
    ///
    /// # Errors
    ///
    /// Unless `rho` is finite and not empty, `sigma` is positive, `init` is continuous on the whole
    /// real line, and there are from 1 to 10⁸ steps.
    pub fn new(
        rho: impl IntoVector<R>,
        sigma: impl Into<R>,
        init: impl IntoFamily<Family = D>,
        steps: usize,
    ) -> Result<Self, ParameterError> {
        Self::with_constant(0.0, rho, sigma, init, steps)
    }

    /// The series with a constant. If it is stationary, its mean is `constant` / (1 − Σ `rho`).
    ///
    /// # Errors
    ///
    /// Unless the constant is finite, and as [`AR::new`].
    pub fn with_constant(
        constant: impl Into<R>,
        rho: impl IntoVector<R>,
        sigma: impl Into<R>,
        init: impl IntoFamily<Family = D>,
        steps: usize,
    ) -> Result<Self, ParameterError> {
        let (rho, init) = (check_length::<Self, R>("rho", rho, 1)?, init.into_family()?);
        let series = Self { constant: constant.into(), rho, sigma: sigma.into(), init, steps };
        series.suited::<Self>()?.checked()
    }

    /// The series, if its length and the support of its start suit the family `F`.
    fn suited<F: Family>(self) -> Result<Self, ParameterError> {
        check_size::<F>("steps", self.steps, 1..=LONGEST)?;
        let support = self.init.support();
        let is_unbounded =
            [-support.lower, support.upper].map(R::known) == [Some(f64::INFINITY); 2];
        if !is_unbounded || support.discrete || self.init.has_atoms() {
            let reason = "`init` must be continuous on the whole real line, as Normal is";
            return Err(ParameterError::Unsuitable { family: F::NAME, inner: D::NAME, reason });
        }
        Ok(self)
    }

    fn order(&self) -> usize {
        R::shape_of(&self.rho).1
    }

    fn length(&self) -> usize {
        self.order() + self.steps
    }

    /// [`Joint::map`], with this name for the constant.
    fn map_as<S: Algebra>(
        &self,
        constant: &'static str,
        convert: &mut impl Convert<R, S>,
    ) -> AR<D::With<S>, S> {
        AR {
            constant: convert.number(constant, self.constant),
            rho: convert.vector("rho", &self.rho),
            sigma: convert.number("sigma", self.sigma),
            init: self.init.map(&mut |number| convert.number("init", number)),
            steps: self.steps,
        }
    }

    fn describe_end(&self, show: &mut impl FnMut(Parameter<'_, R>) -> String) -> String {
        let sigma = show(Parameter::Number(self.sigma));
        let init = self.init.describe(&mut |number| show(Parameter::Number(number)));
        format!("sigma = {sigma}, init = {init}")
    }
}

impl<D: Density<R>, R: Algebra> Joint<R> for AR<D, R> {
    type With<S: Algebra> = AR<D::With<S>, S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> Self::With<S> {
        self.map_as("constant", convert)
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::finite("constant", self.constant));
        conditions.elements(&self.rho, |rho| Requirement::finite("rho", rho));
        conditions.number(Requirement::positive("sigma", self.sigma));
        self.init.requirements(&mut |requirement| conditions.number(requirement));
    }

    fn space(&self) -> Space<R> {
        Space::Real(self.length())
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let order = self.order();
        let mut errors = R::trim(x, order, 0);
        for lag in 1..=order {
            let rho = R::repeat(R::element(&self.rho, lag - 1), &errors);
            let past = R::trim(x, order - lag, lag);
            errors = R::each([&errors, &rho, &past], |[error, rho, past]| error - rho * past);
        }
        errors = R::each([&errors, &R::repeat(self.constant, &errors)], |[error, c]| error - c);
        let start = list::total((0..order).map(|at| self.init.log_density(R::element(x, at))));
        start + normal_errors(&errors, self.sigma, R::length(&errors))
    }

    fn is_proper(&self) -> bool {
        self.init.is_proper()
    }

    fn describe(&self, show: &mut impl FnMut(Parameter<'_, R>) -> String) -> String {
        let constant = show(Parameter::Number(self.constant));
        let rho = show(Parameter::Array(&self.rho));
        format!("AR(constant = {constant}, rho = {rho}, {})", self.describe_end(show))
    }
}

impl<D: Univariate> AR<D> {
    /// Σ ρⱼ `earlier`(t − 1 − j).
    fn carried(&self, time: usize, earlier: impl Fn(usize) -> f64) -> f64 {
        self.rho.iter().enumerate().map(|(lag, rho)| rho * earlier(time - 1 - lag)).sum()
    }

    /// The series that has these first elements, and then these standardised innovations.
    fn path(&self, mut values: Vec<f64>, mut innovation: impl FnMut() -> f64) -> DVector<f64> {
        for time in self.order()..self.length() {
            let carried = self.carried(time, |at| values[at]);
            let next = self.constant + carried + self.sigma * innovation();
            // An explosive series stays at the end of the range, and does not turn into NaN.
            let next = if next.is_nan() { values[time - 1] } else { next };
            values.push(next.clamp(f64::MIN, f64::MAX));
        }
        DVector::from_vec(values)
    }
}

impl<D: Univariate> Multivariate for AR<D> {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        let start = (0..self.order()).map(|_| self.init.draw(rng)).collect::<Result<_, _>>()?;
        Ok(self.path(start, || variates::normal(rng)))
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(self.path(vec![self.init.mean()?; self.order()], || 0.0))
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        let variance = self.init.variance()?;
        let start = |row, column| if row == column { variance } else { 0.0 };
        let mut covariance = covariance_matrix::<Self>(self.length(), start)?;
        for time in self.order()..self.length() {
            for other in 0..=time {
                let own = if other == time { self.sigma * self.sigma } else { 0.0 };
                let entry = self.carried(time, |at| covariance[(other, at)]) + own;
                (covariance[(time, other)], covariance[(other, time)]) = (entry, entry);
            }
        }
        Ok(covariance)
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(self.path(vec![self.init.mode()?; self.order()], || 0.0))
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        let step = self.sigma.ln() + HALF_LN_TAU + 0.5;
        Ok(self.order() as f64 * self.init.entropy()? + self.steps as f64 * step)
    }
}

impl<D: Density<R>, R: Algebra> GaussianRandomWalk<D, R> {
    /// The walk whose steps have mean `mu` and standard deviation `sigma`.
    ///
    /// # Errors
    ///
    /// Unless `mu` is finite, `sigma` is positive, `init` is continuous on the whole real line, and
    /// there are from 1 to 10⁸ steps.
    pub fn new(
        mu: impl Into<R>,
        sigma: impl Into<R>,
        init: impl IntoFamily<Family = D>,
        steps: usize,
    ) -> Result<Self, ParameterError> {
        let (rho, init) = (R::vector(vec![R::from(1.0)]), init.into_family()?);
        let series = AR { constant: mu.into(), rho, sigma: sigma.into(), init, steps };
        Self(series.suited::<Self>()?).checked()
    }
}

impl<D: Density<R>, R: Algebra> Joint<R> for GaussianRandomWalk<D, R> {
    type With<S: Algebra> = GaussianRandomWalk<D::With<S>, S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> Self::With<S> {
        GaussianRandomWalk(self.0.map_as("mu", convert))
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::finite("mu", self.0.constant));
        self.0.requirements(conditions);
    }

    fn space(&self) -> Space<R> {
        self.0.space()
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        self.0.log_density_inside(x)
    }

    fn is_proper(&self) -> bool {
        self.0.is_proper()
    }

    fn describe(&self, show: &mut impl FnMut(Parameter<'_, R>) -> String) -> String {
        let mu = show(Parameter::Number(self.0.constant));
        format!("GaussianRandomWalk(mu = {mu}, {})", self.0.describe_end(show))
    }
}

impl<D: Univariate> Multivariate for GaussianRandomWalk<D> {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        self.0.draw(rng)
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        self.0.mean()
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        self.0.covariance()
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        self.0.mode()
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        self.0.entropy()
    }
}
