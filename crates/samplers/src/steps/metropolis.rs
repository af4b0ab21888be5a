//! Metropolis–Hastings with a proposal of the user's.

use std::fmt;
use std::sync::Arc;

use flujo_core::{BlockKind, Data, SampleError, Stream, ValueError, statistic};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Conditional, Phase, Scope, Step, Stepper, sampler_of_one_step};
use crate::settings::{Settings, check_positive, failed};
use crate::values::insert_value;

/// A distribution q(to | from) of candidates for [`Metropolis`]. A closure can be one.
pub trait Proposal: Send + Sync + 'static {
    /// Draws a candidate into `to`, which comes as a copy of `from`. Returns
    /// ln q(from | to) − ln q(to | from), which is 0 for a symmetric proposal.
    fn propose(&self, from: &[f64], to: &mut [f64], stream: &mut Stream) -> f64;
}

impl<F: Fn(&[f64], &mut [f64], &mut Stream) -> f64 + Send + Sync + 'static> Proposal for F {
    fn propose(&self, from: &[f64], to: &mut [f64], stream: &mut Stream) -> f64 {
        self(from, to, stream)
    }
}

/// Metropolis–Hastings with a fixed proposal: one candidate for each draw, and no tuning.
///
/// It needs no gradient. [`AdaptiveMetropolis`](super::AdaptiveMetropolis) finds a good proposal by
/// itself.
///
/// ```
/// use flujo_core::{FnTarget, Sampler, Stream};
/// use flujo_samplers::Metropolis;
/// use rand::RngExt;
///
/// // Gamma(3, 1), with steps that multiply.
/// let target = FnTarget::without_gradient(1, |x| 2.0 * x[0].max(0.0).ln() - x[0]);
/// let stretch = |from: &[f64], to: &mut [f64], stream: &mut Stream| {
///     let log_factor: f64 = stream.random_range(-2.0..2.0);
///     to[0] = from[0] * log_factor.exp();
///     log_factor
/// };
/// let trace = Metropolis::new(stretch).seed(1).sample(&target)?;
/// assert!((trace.element("x[0]")?.mean().unwrap() - 3.0).abs() < 0.25);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Metropolis {
    settings: Settings,
    source: Source,
    is_on_user_scale: bool,
}

#[derive(Clone)]
enum Source {
    RandomWalk { sd: f64 },
    Given(Arc<dyn Proposal>),
}

impl fmt::Debug for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RandomWalk { sd } => write!(formatter, "RandomWalk({sd})"),
            Self::Given(_) => formatter.write_str("Given"),
        }
    }
}

impl Proposal for Source {
    fn propose(&self, from: &[f64], to: &mut [f64], stream: &mut Stream) -> f64 {
        match self {
            Self::RandomWalk { sd } => {
                to.iter_mut().for_each(|x| *x += sd * stream.sample::<f64, _>(StandardNormal));
                0.0
            }
            Self::Given(proposal) => proposal.propose(from, to, stream),
        }
    }
}

sampler_of_one_step!(Metropolis);

impl Metropolis {
    /// Proposes all the continuous coordinates at once, on the unconstrained scale. In a
    /// [`Compound`](super::Compound) it may also be given discrete variables.
    pub fn new(proposal: impl Proposal) -> Self {
        Self::from_source(Source::Given(Arc::new(proposal)))
    }

    /// Proposes an independent normal step with this standard deviation in every coordinate.
    pub fn random_walk(sd: f64) -> Self {
        Self::from_source(Source::RandomWalk { sd })
    }

    /// Makes the proposal move the variables' own elements, and not their unconstrained
    /// coordinates. A candidate outside the support is rejected. Variables whose elements are tied,
    /// as in a simplex, are refused.
    pub fn on_user_scale(mut self) -> Self {
        self.is_on_user_scale = true;
        self
    }

    fn from_source(source: Source) -> Self {
        Self { settings: Settings::default(), source, is_on_user_scale: false }
    }
}

impl Step for Metropolis {
    fn name(&self) -> String {
        let name = match self.source {
            Source::RandomWalk { .. } => "random-walk Metropolis",
            Source::Given(_) => "Metropolis-Hastings",
        };
        format!("{name}{}", if self.is_on_user_scale { " on the user's scale" } else { "" })
    }

    fn settings(&self) -> String {
        match self.source {
            Source::RandomWalk { sd } => format!("sd {sd}"),
            Source::Given(_) => String::new(),
        }
    }

    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        self.settings.check_unset()?;
        if let Source::RandomWalk { sd } = self.source {
            check_positive("sd", sd)?;
        }
        let tied = scope.variables().find(|(it, block)| it.size() != block.coordinates.len());
        if let Some((variable, _)) = tied.filter(|_| self.is_on_user_scale) {
            return Err(failed(format!(
                "the elements of `{}` are tied by a constraint, so they cannot be proposed on the \
                 user's scale; leave out `on_user_scale`",
                variable.name
            )));
        }
        let kinds = scope.blocks.iter().flat_map(|it| it.coordinates.clone().map(|_| &it.kind));
        Ok(Box::new(MetropolisStepper {
            is_whole: kinds.map(|kind| *kind != BlockKind::Continuous).collect(),
            source: self.source.clone(),
            is_on_user_scale: self.is_on_user_scale,
            candidate: vec![0.0; scope.dimension()],
            statistics: [(statistic::ACCEPTANCE, 0.0)],
        }))
    }

    fn moves_whole_numbers(&self) -> bool {
        matches!(self.source, Source::Given(_))
    }
}

struct MetropolisStepper {
    source: Source,
    is_on_user_scale: bool,
    candidate: Vec<f64>,
    /// For each coordinate.
    is_whole: Vec<bool>,
    statistics: [(&'static str, f64); 1],
}

impl MetropolisStepper {
    /// Draws a candidate, and returns the logarithm of the proposal's ratio: −∞ if it overflowed.
    fn propose(
        &mut self,
        from: &[f64],
        scope: &Scope<'_>,
        stream: &mut Stream,
    ) -> Result<f64, SampleError> {
        self.candidate.copy_from_slice(from);
        let log_odds = self.source.propose(from, &mut self.candidate, stream);
        let name = |index: usize| scope.target.layout().coordinate_name(scope.coordinates[index]);
        let is_wrong = |(value, &is_whole): (&f64, &bool)| {
            value.is_nan() || (is_whole && value.fract() != 0.0)
        };
        if let Some(index) = self.candidate.iter().zip(&self.is_whole).position(is_wrong) {
            let (name, from, to) = (name(index), from[index], self.candidate[index]);
            let kind = if self.is_whole[index] { "a whole number" } else { "a number" };
            return Err(failed(format!(
                "the proposal took `{name}` from {from} to {to}; it must give {kind}"
            )));
        }
        if log_odds.is_nan() {
            return Err(failed(format!(
                "the proposal for `{}` returned NaN; it must return ln q(from | to) − ln q(to | from)",
                name(0)
            )));
        }
        let is_finite = self.candidate.iter().all(|value| value.is_finite());
        Ok(if is_finite { log_odds } else { f64::NEG_INFINITY })
    }

    /// Evaluates a candidate, and returns the logarithm of its Metropolis–Hastings ratio.
    fn try_coordinates(
        &mut self,
        conditional: &mut Conditional<'_>,
        stream: &mut Stream,
    ) -> Result<f64, SampleError> {
        let log_odds = self.propose(conditional.position(), conditional.scope(), stream)?;
        if log_odds == f64::NEG_INFINITY {
            return Ok(log_odds);
        }
        Ok(conditional.evaluate(&self.candidate) - conditional.log_density() + log_odds)
    }

    /// The same on the user's scale, where the density has no Jacobian.
    fn try_values(
        &mut self,
        conditional: &mut Conditional<'_>,
        stream: &mut Stream,
    ) -> Result<f64, SampleError> {
        let present = conditional.parameters();
        let elements = |name: &str| present.get(name).and_then(|column| column.numbers());
        let own = conditional.scope().variables().filter_map(|it| elements(&it.0.name));
        let from: Vec<f64> = own.flatten().copied().collect();
        let log_odds = self.propose(&from, conditional.scope(), stream)?;

        let (mut values, mut candidate) = (Data::new(), self.candidate.iter().copied());
        for (variable, _) in conditional.scope().variables() {
            insert_value(&mut values, variable, &mut candidate);
        }
        let log_density = match conditional.place(&values) {
            Ok(f64::NEG_INFINITY) | Err(ValueError::Outside { .. }) => {
                return Ok(f64::NEG_INFINITY);
            }
            Ok(log_density) => log_density,
            Err(error) => return Err(failed(error.to_string())),
        };
        let [here, there] = match conditional.log_jacobians() {
            Some(log_jacobians) => log_jacobians,
            None if from == conditional.position() => [0.0; 2],
            None => {
                return Err(failed(
                    "the target transforms its variables but does not give its Jacobian apart, so \
                     its density on the user's scale is unknown; leave out `on_user_scale`",
                ));
            }
        };
        Ok((log_density - there) - (conditional.log_density() - here) + log_odds)
    }
}

impl Stepper for MetropolisStepper {
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        _: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError> {
        let log_ratio = match self.is_on_user_scale {
            true => self.try_values(conditional, stream)?,
            false => self.try_coordinates(conditional, stream)?,
        };
        let (is_accepted, chance) = decide(log_ratio, stream);
        if is_accepted {
            conditional.accept();
        }
        self.statistics[0].1 = chance;
        Ok(())
    }

    fn save(&self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }

    fn statistics(&self) -> &[(&'static str, f64)] {
        &self.statistics
    }
}

/// Whether to accept a move with this log ratio, and the chance that it had. NaN is a rejection.
pub(super) fn decide(log_ratio: f64, stream: &mut Stream) -> (bool, f64) {
    let chance = if log_ratio.is_nan() { 0.0 } else { log_ratio.min(0.0).exp() };
    (stream.random::<f64>() < chance, chance)
}
