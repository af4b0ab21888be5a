//! The built-in kernels: their constructors and their formulas.
#![allow(clippy::new_ret_no_self, reason = "every family makes the one type that `+` and `*` take")]

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use flujo_autodiff::{Expr, Real};

use super::form::Form;
use super::pair::root;
use super::{Kernel, Pair};
use crate::hyperparameter::{Domain, Hyperparameter, PerColumn, for_column};

/// A built-in formula. Values that may come one for each column are first among its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    ExpQuad,
    Matern12,
    Matern32,
    Matern52,
    RationalQuadratic,
    /// The first so many parameters are length-scales, and the rest periods.
    Periodic(usize),
    Cosine,
    Linear,
    Polynomial(u32),
    Constant,
    Amplitude,
    WhiteNoise,
}

impl Family {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ExpQuad => "ExpQuad",
            Self::Matern12 => "Matern12",
            Self::Matern32 => "Matern32",
            Self::Matern52 => "Matern52",
            Self::RationalQuadratic => "RationalQuadratic",
            Self::Periodic(_) => "Periodic",
            Self::Cosine => "Cosine",
            Self::Linear => "Linear",
            Self::Polynomial(_) => "Polynomial",
            Self::Constant => "Constant",
            Self::Amplitude => "Amplitude",
            Self::WhiteNoise => "WhiteNoise",
        }
    }

    /// The lengths of the lists that have one value for all columns or one for each.
    pub(crate) fn lists(self, parameters: usize) -> Vec<usize> {
        match self {
            Self::Constant | Self::Amplitude | Self::WhiteNoise => Vec::new(),
            Self::RationalQuadratic | Self::Polynomial(_) => vec![parameters - 1],
            Self::Periodic(scales) => vec![scales, parameters - scales],
            _ => vec![parameters],
        }
    }

    pub(crate) fn covariance<'g>(self, parameters: &[Expr<'g>], pair: &Pair<'g>) -> Expr<'g> {
        let columns = 0..pair.columns();
        let (leading, last) =
            (&parameters[..parameters.len() - 1], parameters[parameters.len() - 1]);
        match self {
            Self::ExpQuad => squared_distance(pair, parameters, -0.5).exp(),
            Self::Matern12 => (-distance(pair, parameters, 1.0)).exp(),
            Self::Matern32 => {
                let r = distance(pair, parameters, 3.0);
                (r + 1.0) * (-r).exp()
            }
            Self::Matern52 => {
                let r = distance(pair, parameters, 5.0);
                ((r * (1.0 / 3.0) + 1.0) * r + 1.0) * (-r).exp()
            }
            Self::RationalQuadratic => {
                ((squared_distance(pair, leading, 0.5) * last.recip()).ln_1p() * -last).exp()
            }
            Self::Periodic(scales) => {
                let (ell, period) = parameters.split_at(scales);
                let term = |column| {
                    let angle = pair.difference(column) * (PI / for_column(period, column));
                    angle.sin().square() * (-2.0 / for_column(ell, column).square())
                };
                columns.map(term).sum::<Expr>().exp()
            }
            Self::Cosine => columns
                .map(|column| {
                    (pair.difference(column) * (TAU / for_column(parameters, column))).cos()
                })
                .fold(1.0.into(), |product, factor| product * factor),
            Self::Linear => inner_product(pair, parameters),
            Self::Polynomial(degree) => power(inner_product(pair, leading) + last, degree),
            Self::Constant => last,
            Self::Amplitude => last.square(),
            Self::WhiteNoise => last.square() * pair.same,
        }
    }

    pub(crate) fn kernel<R: Real>(self, lists: Vec<(&str, Domain, Vec<R>)>) -> Kernel<R> {
        let each = |(name, domain, values)| Hyperparameter::each(self.name(), name, domain, values);
        let hyperparameters: Vec<_> = lists.into_iter().flat_map(each).collect();
        Kernel::of(Form::Family(self, hyperparameters.len()), hyperparameters)
    }
}

/// factor · r². What depends on the inputs alone is kept apart, to be computed once.
fn squared_distance<'g>(pair: &Pair<'g>, ell: &[Expr<'g>], factor: f64) -> Expr<'g> {
    if let [ell] = ell {
        return pair.squared_distance() * (factor / ell.square());
    }
    let term = |(column, ell): (usize, &Expr<'g>)| {
        pair.difference(column).square() * (factor / ell.square())
    };
    ell.iter().enumerate().map(term).sum()
}

/// √factor · r.
fn distance<'g>(pair: &Pair<'g>, ell: &[Expr<'g>], factor: f64) -> Expr<'g> {
    match ell {
        [ell] => pair.distance() * (factor.sqrt() / ell.abs()),
        _ => root(squared_distance(pair, ell, factor)),
    }
}

fn inner_product<'g>(pair: &Pair<'g>, centre: &[Expr<'g>]) -> Expr<'g> {
    let term = |column| {
        let centre = for_column(centre, column);
        (pair.left(column) - centre) * (pair.right(column) - centre)
    };
    (0..pair.columns()).map(term).sum()
}

/// By squaring, since the base may be negative.
fn power(base: Expr<'_>, exponent: u32) -> Expr<'_> {
    match exponent {
        0 => 1.0.into(),
        1 => base,
        _ if exponent.is_multiple_of(2) => power(base, exponent / 2).square(),
        _ => power(base, exponent - 1) * base,
    }
}

macro_rules! with_length_scale {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl $name {
            /// The kernel with one length-scale, or one for each column.
            pub fn new<R: Real>(ell: impl PerColumn<R>) -> Kernel<R> {
                Family::$name.kernel(vec![("ell", Domain::Positive, ell.values())])
            }
        }
    )*};
}

with_length_scale! {
    /// exp(−r²/2), where r² = Σ (x − x′)²/ell². Its functions are infinitely smooth.
    ExpQuad;
    /// exp(−r), where r² = Σ (x − x′)²/ell². Its functions are continuous but have no slope.
    Matern12;
    /// (1 + √3 r) exp(−√3 r), where r² = Σ (x − x′)²/ell². Its functions have one derivative.
    Matern32;
    /// (1 + √5 r + 5r²/3) exp(−√5 r), where r² = Σ (x − x′)²/ell². Its functions have two
    /// derivatives.
    Matern52;
    /// Π cos(2π (x − x′)/ell) over the columns. Its functions are sinusoids of period ell.
    Cosine;
}

/// (1 + r²/2α)^−α, where r² = Σ (x − x′)²/ell²: a mixture of [`ExpQuad`]s of many length-scales.
#[derive(Clone, Copy, Debug)]
pub struct RationalQuadratic;

impl RationalQuadratic {
    /// The kernel with one length-scale, or one for each column.
    pub fn new<R: Real>(ell: impl PerColumn<R>, alpha: impl Into<R>) -> Kernel<R> {
        Family::RationalQuadratic.kernel(vec![
            ("ell", Domain::Positive, ell.values()),
            ("alpha", Domain::Positive, vec![alpha.into()]),
        ])
    }
}

/// exp(−2 Σ sin²(π (x − x′)/period)/ell²), summed over the columns.
///
/// This is the convention of Rasmussen and Williams, Stan and scikit-learn. PyMC's length-scale is
/// half of this one.
#[derive(Clone, Copy, Debug)]
pub struct Periodic;

impl Periodic {
    /// The kernel with one length-scale and period, or one for each column.
    pub fn new<R: Real>(ell: impl PerColumn<R>, period: impl PerColumn<R>) -> Kernel<R> {
        let ell = ell.values();
        Family::Periodic(ell.len()).kernel(vec![
            ("ell", Domain::Positive, ell),
            ("period", Domain::Positive, period.values()),
        ])
    }
}

/// Σ (x − c)(x′ − c). Its functions are planes that are 0 at the centre c.
#[derive(Clone, Copy, Debug)]
pub struct Linear;

impl Linear {
    /// The kernel with one centre, or one for each column.
    pub fn new<R: Real>(centre: impl PerColumn<R>) -> Kernel<R> {
        Family::Linear.kernel(vec![("centre", Domain::Finite, centre.values())])
    }
}

/// ([`Linear`] + offset)^degree.
#[derive(Clone, Copy, Debug)]
pub struct Polynomial;

impl Polynomial {
    /// The kernel with one centre, or one for each column. The offset is not negative.
    pub fn new<R: Real>(centre: impl PerColumn<R>, degree: u32, offset: impl Into<R>) -> Kernel<R> {
        Family::Polynomial(degree).kernel(vec![
            ("centre", Domain::Finite, centre.values()),
            ("offset", Domain::NotNegative, vec![offset.into()]),
        ])
    }
}

/// The same covariance for every pair. Its functions are flat.
#[derive(Clone, Copy, Debug)]
pub struct Constant;

impl Constant {
    /// The kernel with this variance.
    pub fn new<R: Real>(variance: impl Into<R>) -> Kernel<R> {
        Family::Constant.kernel(vec![("variance", Domain::NotNegative, vec![variance.into()])])
    }
}

/// σ² between a row and itself, and 0 between two rows, even if their inputs are equal.
#[derive(Clone, Copy, Debug)]
pub struct WhiteNoise;

impl WhiteNoise {
    /// The kernel with this standard deviation.
    pub fn new<R: Real>(sigma: impl Into<R>) -> Kernel<R> {
        Family::WhiteNoise.kernel(vec![("sigma", Domain::NotNegative, vec![sigma.into()])])
    }
}

impl<R: Real> Kernel<R> {
    /// A kernel of your own, as a formula of a pair of rows and of named hyperparameters. It must
    /// be symmetric and positive semi-definite. Gradients need no more work.
    ///
    /// The hyperparameters are positive, unless [`Kernel::unbounded`] names them.
    ///
    /// ```
    /// use flujo_gaussian_processes::{Kernel, Real};
    ///
    /// let brownian: Kernel = Kernel::custom("Brownian", [("rate", 2.0)], |pair, [rate]| {
    ///     rate * pair.left(0).min(pair.right(0))
    /// });
    /// assert_eq!(brownian.between(&[3.0], &[1.5])?, 3.0);
    /// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
    /// ```
    pub fn custom<const N: usize>(
        name: &str,
        hyperparameters: [(&str, R); N],
        formula: impl for<'g> Fn(&Pair<'g>, [Expr<'g>; N]) -> Expr<'g> + Send + Sync + 'static,
    ) -> Self {
        let named =
            |(parameter, value)| Hyperparameter::new(name, parameter, Domain::Positive, value);
        let form = Form::Custom {
            name: name.to_owned(),
            count: N,
            formula: Arc::new(move |pair, values| {
                formula(pair, std::array::from_fn(|i| values[i]))
            }),
        };
        Self::of(form, hyperparameters.map(named).into())
    }
}
