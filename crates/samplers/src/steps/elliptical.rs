//! Elliptical slice sampling of variables that have a normal prior.

use std::f64::consts::TAU;
use std::sync::Arc;

use flujo_core::{Fingerprint, Parts, SampleError, Stream};
use ndarray::{ArrayView1, ArrayView2};
use rand::RngExt;
use rand_distr::Exp1;

use super::slice::shrink;
use super::{Conditional, Phase, Scope, Slice, Step, Stepper, walkers};
use crate::driver::{Chains, Job, Method};
use crate::gaussian_prior::{GaussianPrior, gaussian_coordinates};
use crate::saved::saves_fields;
use crate::settings::{Settings, check_setting, failed, markov_chain_sampler};

/// Elliptical slice sampling, for variables whose prior is normal given the rest. It has nothing to
/// tune, and suits a prior that says more than the likelihood does, as a latent process's may.
///
/// As a sampler it moves the target's [Gaussian blocks](flujo_core::Target::gaussian_blocks), and
/// [`Slice`] moves the other continuous variables. A hand-written target needs no gradient if it is
/// given its [prior](EllipticalSlice::prior).
///
/// ```
/// use flujo_core::{FnTarget, Sampler};
/// use flujo_samplers::EllipticalSlice;
/// use ndarray::array;
///
/// // x ~ N(0, 2), and one observation 1 ~ N(x, 2).
/// let target = FnTarget::without_gradient(1, |x| -(x[0].powi(2) + (x[0] - 1.0).powi(2)) / 8.0);
/// let sampler = EllipticalSlice::default().prior(&[0.0], &array![[4.0]]);
/// let trace = sampler.seed(1).sample(&target)?;
/// assert!((trace.element("x[0]")?.mean().unwrap() - 0.5).abs() < 0.15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EllipticalSlice {
    settings: Settings,
    prior: Option<Arc<GivenPrior>>,
}

#[derive(Debug)]
struct GivenPrior {
    mean: Vec<f64>,
    shape: [usize; 2],
    covariance: Vec<f64>,
}

markov_chain_sampler!(EllipticalSlice);

impl EllipticalSlice {
    /// The normal distribution, over all the coordinates that are moved, from which the ellipses are
    /// drawn. The target's log density must still be the whole posterior's, prior included. Any
    /// normal gives exact draws, and one near the posterior gives them soonest.
    pub fn prior<'a>(
        mut self,
        mean: impl Into<ArrayView1<'a, f64>>,
        covariance: impl Into<ArrayView2<'a, f64>>,
    ) -> Self {
        let (mean, covariance) = (mean.into().to_vec(), covariance.into());
        let (shape, covariance) = (covariance.dim().into(), covariance.iter().copied().collect());
        self.prior = Some(Arc::new(GivenPrior { mean, shape, covariance }));
        self
    }
}

impl GivenPrior {
    fn over(&self, coordinates: Vec<usize>) -> Result<GaussianPrior, SampleError> {
        let (Self { mean, shape, covariance }, size) = (self, coordinates.len());
        check_setting(
            "prior",
            format_args!("a mean of length {} with a covariance of shape {shape:?}", mean.len()),
            mean.len() == size && *shape == [size; 2],
            &format!("over the {size} coordinates that the step moves"),
        )?;
        let entry = |row: usize, column: usize| covariance[row * size + column];
        let is_mirrored = |row, column| {
            let unit = entry(row, row).sqrt() * entry(column, column).sqrt();
            (entry(row, column) - entry(column, row)).abs() <= 1e-9 * unit
        };
        let is_symmetric = (0..size).all(|row| (0..row).all(|column| is_mirrored(row, column)));
        let prior = GaussianPrior::with_covariance(coordinates, mean, covariance);
        prior.filter(|_| is_symmetric).ok_or_else(|| SampleError::Setting {
            setting: "prior",
            value: "no normal distribution".to_owned(),
            expected: "finite, with a symmetric and positive definite covariance".to_owned(),
        })
    }
}

impl Method for EllipticalSlice {
    fn begin<'j>(&self, job: &mut Job<'j>) -> Result<Box<dyn Chains + 'j>, SampleError> {
        let step = Arc::new(Self { settings: Settings::default(), prior: self.prior.clone() });
        if self.prior.is_some() {
            return walkers::begin(job, &[], step);
        }
        let (target, layout) = (job.search.target, job.search.space.layout);
        let gaussian = gaussian_coordinates(target)?;
        let blocks = layout.blocks().iter().filter(|block| {
            !block.coordinates.is_empty()
                && gaussian.binary_search(&block.coordinates.start).is_ok()
        });
        let names: Vec<_> = blocks.map(|it| layout.variables()[it.variable].name.clone()).collect();
        if names.is_empty() {
            return Err(not_normal("no parameter has a"));
        }
        walkers::begin(job, &[(names, step)], Arc::new(Slice::default()))
    }
}

fn not_normal(subject: &str) -> SampleError {
    failed(format!(
        "{subject} prior that is known to be normal, which elliptical slice sampling needs; give \
         one with `prior`, or use `Slice`"
    ))
}

impl Step for EllipticalSlice {
    fn name(&self) -> String {
        "elliptical slice sampling".to_owned()
    }

    fn settings(&self) -> String {
        let numbers =
            |it: &GivenPrior| Fingerprint::of(it.mean.iter().chain(&it.covariance).copied());
        self.prior.as_deref().map(|it| format!("prior #{:x}", numbers(it).0)).unwrap_or_default()
    }

    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        self.settings.check_unset()?;
        let coordinates = scope.coordinates().to_vec();
        let prior = match &self.prior {
            Some(given) => given.over(coordinates)?,
            None => {
                let gaussian = gaussian_coordinates(scope.target())?;
                if let Some(&at) = coordinates.iter().find(|at| gaussian.binary_search(at).is_err())
                {
                    let name = scope.target().layout().coordinate_name(at);
                    return Err(not_normal(&format!("`{name}` has no")));
                }
                GaussianPrior::new(coordinates)
            }
        };
        let zeros = || vec![0.0; scope.dimension()];
        Ok(Box::new(Ellipse {
            prior,
            is_known: self.prior.is_some(),
            is_fixed: self.prior.is_some()
                || scope.dimension() == scope.target().layout().dimension(),
            deviation: zeros(),
            candidate: zeros(),
            whole: vec![0.0; scope.target().layout().dimension()],
        }))
    }
}

struct Ellipse {
    prior: GaussianPrior,
    /// Whether `prior` was ever filled in.
    is_known: bool,
    /// Whether there is nothing on which it can depend.
    is_fixed: bool,
    deviation: Vec<f64>,
    candidate: Vec<f64>,
    /// The candidate among the other coordinates.
    whole: Vec<f64>,
}

impl Ellipse {
    /// Brings the prior up to date with the other variables, and says whether there is one.
    fn find_prior(&mut self, conditional: &mut Conditional<'_>) -> Result<bool, SampleError> {
        if self.is_known && self.is_fixed {
            return Ok(true);
        }
        let (density, position) = conditional.parts();
        if let Some(gradients) = self.prior.update(density.evaluator(), position) {
            density.gradients += gradients;
            self.is_known = true;
            return Ok(true);
        }
        let weights = Parts { prior: 1.0, likelihood: 0.0, jacobian: 1.0 };
        match density.evaluator().weighted_gradient(position, weights, &mut self.whole) {
            Some(_) if !self.is_fixed => Ok(false),
            _ => Err(not_normal("the target cannot give apart a")),
        }
    }
}

impl Stepper for Ellipse {
    saves_fields!(prior, is_known);

    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        _: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError> {
        // That depends on the other variables alone, so passing the turn is exact.
        if !self.find_prior(conditional)? {
            return Ok(());
        }
        let Self { prior, deviation, candidate, whole, .. } = self;
        prior.draw_deviation(stream, deviation);
        whole.copy_from_slice(conditional.whole_position());
        let (posterior_here, prior_here) = (conditional.log_density(), prior.log_density(whole));
        let depth: f64 = stream.sample(Exp1);
        let mut is_inside = |angle: f64| {
            let ((sine, cosine), position) = (angle.sin_cos(), conditional.position());
            for (index, (&at, mean)) in prior.coordinates().iter().zip(prior.mean()).enumerate() {
                whole[at] = mean + (position[index] - mean) * cosine + deviation[index] * sine;
                candidate[index] = whole[at];
            }
            let gain = conditional.evaluate(candidate) - posterior_here;
            gain - (prior.log_density(whole) - prior_here) > -depth
        };
        // The first angle cuts the ellipse open, into a bracket about the chain.
        let first = TAU * stream.random::<f64>();
        if is_inside(first) || shrink([first - TAU, first], stream, is_inside).is_some() {
            conditional.accept();
        }
        Ok(())
    }
}
