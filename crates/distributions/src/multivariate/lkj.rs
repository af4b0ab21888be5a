//! The distribution of correlation matrices of Lewandowski, Kurowicka and Joe (2009).
//!
//! The rows of the Cholesky factor are independent. Row i, counting from 0, is a vector of length 1
//! whose first i entries point in any direction alike, and whose last, squared, is
//! Beta(bᵢ, i / 2) with bᵢ = η + (n − 1 − i) / 2.

use rand::Rng;

use super::conditions::offsets;
use super::{
    Algebra, Conditions, Convert, DMatrix, Joint, LARGEST, Multivariate, Space, check_size,
    covariance_matrix, joint_family,
};
use crate::terms::{LN_PI, digamma_gap};
use crate::{Family, ParameterError, Real, Requirement, Unavailable, variates};

/// The distribution of `n`×`n` correlation matrices with density ∝ det(R)^(`eta` − 1).
///
/// It is uniform at `eta` = 1, and nears the identity as `eta` grows.
///
/// ```
/// use flujo_distributions::{LKJ, Multivariate};
///
/// let uniform = LKJ::new(2, 1.0)?;
/// approx::assert_relative_eq!(uniform.density([[1.0, 0.4], [0.4, 1.0]]), 0.5, epsilon = 1e-12);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LKJ<R: Algebra = f64>(LKJCholesky<R>);

/// The distribution of the Cholesky factor L of a correlation matrix L Lᵀ that follows [`LKJ`].
///
/// With each row multiplied by a standard deviation, L is what
/// [`MvNormal::from_cholesky`](super::MvNormal::from_cholesky) takes.
#[derive(Clone, Copy, Debug)]
pub struct LKJCholesky<R: Algebra = f64> {
    n: usize,
    eta: R,
}

joint_family!(LKJ => DMatrix);
joint_family!(LKJCholesky => DMatrix);

impl<R: Algebra> LKJ<R> {
    /// The distribution of matrices with `n` rows.
    ///
    /// # Errors
    ///
    /// Unless `n` is from 2 to 16,384 and `eta` is positive.
    pub fn new(n: usize, eta: impl Into<R>) -> Result<Self, ParameterError> {
        Self(LKJCholesky { n: check_size::<Self>("n", n, 2..=LARGEST)?, eta: eta.into() }).checked()
    }
}

impl<R: Algebra> LKJCholesky<R> {
    /// The distribution of factors with `n` rows.
    ///
    /// # Errors
    ///
    /// Unless `n` is from 2 to 16,384 and `eta` is positive.
    pub fn new(n: usize, eta: impl Into<R>) -> Result<Self, ParameterError> {
        Self { n: check_size::<Self>("n", n, 2..=LARGEST)?, eta: eta.into() }.checked()
    }

    /// bᵢ.
    fn shape(&self, row: R) -> R {
        self.eta + (-row + (self.n - 1) as f64) * 0.5
    }

    /// The logarithm of the integral of (1 − |x|²)^(bᵢ − 1) over the ball in i dimensions.
    fn ln_integral(&self, row: R) -> R {
        let (shape, half) = (self.shape(row), row * 0.5);
        half * (-shape.ln() + LN_PI) - shape.ln_gamma_ratio(half)
    }

    /// The normalised log-density, where each entry of the diagonal has the power `power(i)`.
    fn log_density_with(&self, lower: &R::Array, power: impl Fn(R) -> R) -> R {
        let diagonal = R::diagonal_of(lower);
        let rows = R::positions(&diagonal);
        R::total([&diagonal, &rows], |[x, row]| power(row).x_ln_y(x))
            - R::total([&rows], |[row]| self.ln_integral(row))
    }

    fn power(&self, row: R) -> R {
        (self.shape(row) - 1.0) * 2.0
    }
}

impl<R: Algebra> Joint<R> for LKJCholesky<R> {
    type With<S: Algebra> = LKJCholesky<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> LKJCholesky<S> {
        LKJCholesky { n: self.n, eta: convert.number("eta", self.eta) }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::positive("eta", self.eta));
    }

    fn space(&self) -> Space<R> {
        Space::CorrelationFactor(self.n)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        self.log_density_with(x, |row| self.power(row))
    }
}

impl<R: Algebra> Joint<R> for LKJ<R> {
    type With<S: Algebra> = LKJ<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> LKJ<S> {
        LKJ(self.0.map(convert))
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        self.0.requirements(conditions);
    }

    fn space(&self) -> Space<R> {
        Space::Correlation(self.0.n)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        self.0.log_density_with(&R::cholesky_of(x), |_| (self.0.eta - 1.0) * 2.0)
    }
}

/// The correlation matrix L Lᵀ, from a factor whose rows have length 1.
///
/// The correlations shrink by a few roundings, so that the matrix is positive definite in floating
/// point however small the factor's diagonal is.
pub fn correlation_from_factor<R: Algebra>(lower: &R::Array) -> R::Array {
    let size = R::length(lower);
    let kept = -(size * (size + 1.0) * f64::EPSILON) + 1.0;
    let product = R::product(lower, &R::transpose_of(lower));
    let mirrored = R::transpose_of(&product);
    R::each([&product, &mirrored, &offsets::<R>(lower)], |[x, mirror, offset]| {
        offset.equals(0.0).select(1.0, (x + mirror) * (kept * 0.5))
    })
}

impl LKJCholesky {
    /// The variance of any correlation, and of any entry below the factor's diagonal.
    fn spread(&self) -> f64 {
        (2.0 * self.eta + (self.n - 1) as f64).recip()
    }

    /// ln E[Lᵢᵢ].
    fn ln_diagonal_mean(&self, row: usize) -> f64 {
        let (shape, half) = (self.shape(row as f64), 0.5 * row as f64);
        shape.ln_gamma_ratio(0.5)
            - (shape + half).ln_gamma_ratio(0.5)
            - 0.5 * (half / shape).ln_1p()
    }

    fn entropy_with(&self, power: impl Fn(f64) -> f64) -> f64 {
        let of_row = |row: f64| {
            let (shape, half) = (self.shape(row), 0.5 * row);
            let mean_log = digamma_gap(shape) - digamma_gap(shape + half) - (half / shape).ln_1p();
            self.ln_integral(row) - 0.5 * power(row) * mean_log
        };
        (1..self.n).map(|row| of_row(row as f64)).sum()
    }

    fn mode_of<D: Family>(&self, exists: bool) -> Result<DMatrix<f64>, Unavailable> {
        Unavailable::unless::<D>(exists, "mode", "`eta` is at most 1")?;
        Ok(DMatrix::identity(self.n, self.n))
    }
}

impl Multivariate for LKJCholesky {
    type Value = DMatrix<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DMatrix<f64>, Unavailable> {
        let mut lower = DMatrix::identity(self.n, self.n);
        for (at, mut row) in lower.row_iter_mut().enumerate().skip(1) {
            // Normal entries whose squares are Gamma(½), and a last whose square is Gamma(bᵢ).
            row.columns_mut(0, at).apply(|x| *x = variates::normal(rng) * 0.5_f64.sqrt());
            row[at] = (0.5 * variates::ln_gamma(self.shape(at as f64), rng)).exp();
            row /= row.norm();
            row[at] = variates::keep_positive(row[at]);
        }
        Ok(lower)
    }

    fn mean(&self) -> Result<DMatrix<f64>, Unavailable> {
        let entry =
            |row, column| if row == column { self.ln_diagonal_mean(row).exp() } else { 0.0 };
        Ok(DMatrix::from_fn(self.n, self.n, entry))
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        covariance_matrix::<Self>(self.n * self.n, |first, second| {
            let (row, column) = (first / self.n, first % self.n);
            match (first == second && row > 0, column.cmp(&row)) {
                (true, std::cmp::Ordering::Less) => self.spread(),
                (true, std::cmp::Ordering::Equal) => {
                    let ln_square = -(0.5 * row as f64 / self.shape(row as f64)).ln_1p();
                    -ln_square.exp() * (2.0 * self.ln_diagonal_mean(row) - ln_square).exp_m1()
                }
                _ => 0.0,
            }
        })
    }

    fn mode(&self) -> Result<DMatrix<f64>, Unavailable> {
        self.mode_of::<Self>(self.eta > 1.0)
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        Ok(self.entropy_with(|row| self.power(row)))
    }
}

impl Multivariate for LKJ {
    type Value = DMatrix<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DMatrix<f64>, Unavailable> {
        Ok(correlation_from_factor::<f64>(&self.0.draw(rng)?))
    }

    fn mean(&self) -> Result<DMatrix<f64>, Unavailable> {
        Ok(DMatrix::identity(self.0.n, self.0.n))
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        let n = self.0.n;
        covariance_matrix::<Self>(n * n, |first, second| {
            let mirror = first % n * n + first / n;
            let is_same = mirror != first && (second == first || second == mirror);
            if is_same { self.0.spread() } else { 0.0 }
        })
    }

    fn mode(&self) -> Result<DMatrix<f64>, Unavailable> {
        self.0.mode_of::<Self>(self.0.eta > 1.0)
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        Ok(self.0.entropy_with(|_| 2.0 * (self.0.eta - 1.0)))
    }
}
