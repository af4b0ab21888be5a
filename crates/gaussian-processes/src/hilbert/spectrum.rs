//! A kernel as a sum of separable terms, and their spectra (Rasmussen and Williams 2006, §4.2).

use std::f64::consts::{LN_2, PI, TAU};

use flujo_autodiff::{Expr, Real};

use super::special::{LnScaleMixture, LnScaledBessel};
use crate::hyperparameter::for_column;
use crate::kernel::families::Family;
use crate::kernel::form::{Form, View, shares};
use crate::{Kernel, Pair, ProcessError};

const MOST_TERMS: usize = 1000;

/// A column of the inputs, with its period if it has one.
pub(super) type Direction = (usize, Option<f64>);

/// The terms of a kernel that vary in the same directions, and so can share a basis.
#[derive(Clone)]
pub(super) struct Spectrum<'g> {
    pub directions: Vec<Direction>,
    terms: Vec<Vec<Factor<'g>>>,
}

#[derive(Clone)]
struct Factor<'g> {
    family: Family,
    values: Vec<Expr<'g>>,
    directions: Vec<Direction>,
}

impl<'g> Spectrum<'g> {
    /// The spectra whose sum is the kernel's, for inputs of so many columns.
    pub(super) fn of(kernel: &Kernel<Expr<'g>>, columns: usize) -> Result<Vec<Self>, ProcessError> {
        kernel.check(columns)?;
        let unsuitable = |problem| {
            ProcessError::unsuitable(
                kernel,
                format!("{problem}; use `Latent`, `Marginal` or `Inducing`"),
            )
        };
        let mut spectra: Vec<Self> = Vec::new();
        let all: Vec<_> = (0..columns).collect();
        for term in expand(&kernel.form, &kernel.values(), &all).map_err(unsuitable)? {
            let mut directions: Vec<_> =
                term.iter().flat_map(|one| one.directions.clone()).collect();
            directions.sort_by_key(|direction| direction.0);
            if directions.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                let problem = "multiplies two kernels of one column, which has no known spectrum";
                return Err(unsuitable(problem.to_owned()));
            }
            match spectra.iter_mut().find(|spectrum| spectrum.directions == directions) {
                Some(spectrum) => spectrum.terms.push(term),
                None => spectra.push(Self { directions, terms: vec![term] }),
            }
        }
        Ok(spectra)
    }

    /// ln S at angular frequencies given for each direction. In a periodic direction they are the
    /// orders of harmonics, and S is the variance of a cosine's or a sine's coefficient.
    pub(super) fn ln_density(&self, frequencies: &[Expr<'g>]) -> Expr<'g> {
        let of_factor = |factor: &Factor<'g>| {
            let position = |own: &Direction| self.directions.iter().position(|one| one == own);
            let own = factor.directions.iter().filter_map(position).map(|at| frequencies[at]);
            factor.ln_density(&own.collect::<Vec<_>>())
        };
        let terms = self.terms.iter().map(|term| term.iter().map(of_factor).sum::<Expr>());
        terms.reduce(|sum, term| sum.ln_add_exp(term)).unwrap_or(f64::NEG_INFINITY.into())
    }

    /// Each term's covariance between points that are `lag` apart in one direction.
    pub(super) fn covariances(&self, direction: usize, lag: Expr<'g>) -> Vec<Expr<'g>> {
        let of_factor = |factor: &Factor<'g>| {
            let offset =
                |own: &Direction| if *own == self.directions[direction] { lag } else { 0.0.into() };
            let left: Vec<_> = factor.directions.iter().map(offset).collect();
            let right = vec![0.0.into(); left.len()];
            factor.family.covariance(&factor.values, &Pair::new(left, right, 0.0))
        };
        let product =
            |term: &Vec<_>| term.iter().map(of_factor).fold(1.0.into(), |a: Expr<'g>, b| a * b);
        self.terms.iter().map(product).collect()
    }

    /// For each term: the frequency past which little of its spectrum lies, times the lag at which
    /// its correlation is 0.6.
    pub(super) fn bandwidths(&self) -> Vec<f64> {
        let of_factor = |factor: &Factor<'_>| match factor.family {
            Family::Matern12 => 12.0,
            Family::Matern32 => 8.0,
            Family::Matern52 | Family::RationalQuadratic => 6.0,
            _ => 4.5,
        };
        self.terms.iter().map(|term| term.iter().map(of_factor).fold(0.0, f64::max)).collect()
    }
}

/// The form as a sum of products.
fn expand<'g>(
    form: &Form,
    values: &[Expr<'g>],
    columns: &[usize],
) -> Result<Vec<Vec<Factor<'g>>>, String> {
    match form {
        Form::Family(family, _) => {
            let direction = |(at, &column): (usize, &usize)| match family {
                Family::Periodic(scales) => match for_column(&values[*scales..], at).known() {
                    None => Err("has an unknown period, and a basis needs a number".to_owned()),
                    period => Ok((column, period)),
                },
                Family::Cosine | Family::Linear | Family::Polynomial(_) | Family::WhiteNoise => {
                    Err(format!("has no spectral density, because of its {}", family.name()))
                }
                _ => Ok((column, None)),
            };
            let is_flat = matches!(family, Family::Constant | Family::Amplitude);
            let directions = columns.iter().filter(|_| !is_flat).enumerate().map(direction);
            let directions = directions.collect::<Result<_, _>>()?;
            Ok(vec![vec![Factor { family: *family, values: values.to_vec(), directions }]])
        }
        Form::Sum(parts) => {
            let parts = shares(parts, values).map(|(part, own)| expand(part, own, columns));
            Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
        }
        Form::Product(parts) => {
            shares(parts, values).try_fold(vec![Vec::new()], |terms, (part, own)| {
                let others = expand(part, own, columns)?;
                if terms.len() * others.len() > MOST_TERMS {
                    return Err(format!("has over {MOST_TERMS} terms"));
                }
                let times = |term: &Vec<_>| {
                    others.iter().map(|other| [&term[..], other].concat()).collect::<Vec<_>>()
                };
                Ok(terms.iter().flat_map(times).collect())
            })
        }
        Form::Viewed(View::Columns(chosen), inner) => {
            expand(inner, values, &chosen.iter().map(|&at| columns[at]).collect::<Vec<_>>())
        }
        _ => Err("has a formula or a distance whose spectral density is not known".to_owned()),
    }
}

impl<'g> Factor<'g> {
    fn ln_density(&self, frequencies: &[Expr<'g>]) -> Expr<'g> {
        let (last, half) = (self.values[self.values.len() - 1], 0.5 * frequencies.len() as f64);
        let scales =
            &self.values[..self.family.lists(self.values.len()).first().copied().unwrap_or(0)];
        let each = || frequencies.iter().enumerate().map(|(at, &w)| (for_column(scales, at), w));
        let squares = || each().map(|(ell, w)| w.square() * ell.square()).sum::<Expr>();
        let volume = || each().map(|(ell, _)| ell.abs().ln()).sum::<Expr>();
        let matern = |nu: f64| {
            let constant =
                half * (2.0 * PI / nu).ln() + Real::ln_gamma(nu + half) - Real::ln_gamma(nu);
            volume() + constant - (squares() * (0.5 / nu)).ln_1p() * (nu + half)
        };
        let call = |operation: &dyn Fn(&'g flujo_autodiff::Graph) -> Expr<'g>| {
            frequencies[0].graph().map_or(f64::NAN.into(), operation)
        };
        match self.family {
            Family::ExpQuad => volume() + half * TAU.ln() - squares() * 0.5,
            Family::Matern12 => matern(0.5),
            Family::Matern32 => matern(1.5),
            Family::Matern52 => matern(2.5),
            // A gamma mixture, over the precision τ, of the densities of exp(−τ r²/2).
            Family::RationalQuadratic => {
                let mixture = call(&|graph| {
                    graph.call(LnScaleMixture(frequencies.len()), &[last, squares()])
                });
                volume() + half * TAU.ln() + last * last.ln() - last.ln_gamma() + mixture
            }
            // exp(a cos θ) = I₀(a) + 2 Σ Iⱼ(a) cos jθ, with a = 1/ell².
            Family::Periodic(_) => each()
                .map(|(ell, order)| {
                    call(&|graph| graph.call(LnScaledBessel, &[ell.square().recip(), order]))
                        + order.min(1.0) * LN_2
                })
                .sum(),
            Family::Amplitude => last.abs().ln() * 2.0,
            _ => last.ln(),
        }
    }
}

impl Kernel {
    /// The spectral density S(ω) = ∫ k(r) exp(−i ω·r) dr at angular frequencies: a vector, or a
    /// matrix with a row for each.
    ///
    /// ```
    /// let density = flujo_gaussian_processes::Matern12::new(1.0).spectral_density([3.0])?;
    /// assert!((density[0] - 2.0 / (1.0 + 9.0)).abs() < 1e-15);
    /// # Ok::<(), flujo_gaussian_processes::ProcessError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless the kernel is a sum of [`ExpQuad`](crate::ExpQuad), Matérn and
    /// [`RationalQuadratic`](crate::RationalQuadratic) terms, each on all the columns or a product
    /// over them.
    pub fn spectral_density(
        &self,
        frequencies: impl Into<flujo_core::Column>,
    ) -> Result<ndarray::Array1<f64>, ProcessError> {
        let points = crate::points::Points::read("frequencies", frequencies)?;
        let graph = flujo_autodiff::Graph::new();
        let spectra = Spectrum::of(&self.in_model(), points.columns.len())?;
        let all: Vec<_> = (0..points.columns.len()).map(|column| (column, None)).collect();
        if spectra.iter().any(|spectrum| spectrum.directions != all) {
            return Err(ProcessError::unsuitable(
                self,
                "has no density, since it is periodic or flat in a column",
            ));
        }
        let columns: Vec<_> = points.columns.iter().map(|w| graph.constant(w.clone())).collect();
        let (node, mut density) =
            (graph.id(spectra[0].ln_density(&columns).exp()), vec![0.0; points.rows()]);
        graph.finish()?.compiler().program(&[], &[node])?.executor().run(&[], &mut density);
        Ok(density.into())
    }
}
