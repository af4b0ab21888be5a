//! Holds any sampler to posteriors that are known exactly.

use std::error::Error;
use std::fmt;

use flujo_core::{Origin, Sampler, Seed, Trace};
use flujo_diagnostics::{mcse_mean, mcse_sd};
use flujo_distributions::{
    Bernoulli, Beta, Dirichlet, Exponential, Gamma, InverseGamma, Multinomial, Multivariate,
    MvNormal, Normal, Poisson, Real, Univariate,
};
use flujo_model::Model;
use flujo_samplers::conjugate::{self, NormalInverseGamma};
use ndarray::{Array2, ArrayView2};

use crate::FitModel;

/// A right result is within this many of its standard errors.
const MOST_STANDARD_ERRORS: f64 = 4.0;
/// However large those are, a mean or an sd is within this many standard deviations.
const MOST_ERROR: f64 = 0.25;
/// The allowance for a log evidence that comes with no error of its own.
const EVIDENCE_ERROR: f64 = 0.1;
const SECOND_SEED: Seed = Seed(u64::MAX);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How a sampler did on one posterior.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Showing {
    /// Every mean and standard deviation is right, and so is the evidence if there is one.
    Right,
    /// The sampler gave this error.
    Refused(String),
    /// The fit is marked unreliable, for these reasons.
    Flagged(String),
    /// The fit passes for reliable, and is not: this is its first mistake.
    Wrong(String),
}

/// A sampler's results on eight conjugate models of one to three parameters, with bounded, positive,
/// simplex and correlated ones among them.
///
/// Each mean and standard deviation must be within four Monte Carlo standard errors of the exact
/// one, as the sampler's [`Origin`] gives them. Among so many comparisons a correct sampler
/// would miss one with about one seed in 300, so a mistake counts only if a second seed makes one too.
///
/// ```
/// use flujo_samplers::Nuts;
/// use flujo_workflow::Conformance;
///
/// let conformance = Conformance::of(Nuts::default().seed(1));
/// assert!(conformance.is_exact(), "{conformance}");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Conformance {
    /// The name of each model, with the outcome.
    pub cases: Vec<(&'static str, Showing)>,
}

impl Conformance {
    /// Fits every model with this sampler.
    pub fn of(sampler: impl Sampler) -> Self {
        let cases = cases().expect("the models and their data are valid");
        Self { cases: cases.iter().map(|case| (case.name, case.judge(&sampler))).collect() }
    }

    /// Whether every outcome is right.
    pub fn is_exact(&self) -> bool {
        self.cases.iter().all(|(_, outcome)| *outcome == Showing::Right)
    }

    /// Whether every outcome is right, refused or flagged: what an approximation must meet.
    pub fn is_honest(&self) -> bool {
        !self.cases.iter().any(|(_, outcome)| matches!(outcome, Showing::Wrong(_)))
    }
}

impl fmt::Display for Conformance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cases.iter().try_for_each(|(name, outcome)| match outcome {
            Showing::Right => writeln!(f, "{name:22}  right"),
            Showing::Refused(reason) => writeln!(f, "{name:22}  refused: {reason}"),
            Showing::Flagged(reason) => writeln!(f, "{name:22}  flagged: {reason}"),
            Showing::Wrong(mistake) => writeln!(f, "{name:22}  WRONG: {mistake}"),
        })
    }
}

/// An element's name, mean and standard deviation.
type Moments = (String, f64, f64);

struct Case {
    name: &'static str,
    model: Model,
    moments: Vec<Moments>,
    log_evidence: f64,
}

impl Case {
    fn judge(&self, sampler: &dyn Sampler) -> Showing {
        let first = self.attempt(sampler);
        let again = || sampler.reseeded(SECOND_SEED).map(|other| self.attempt(&*other));
        let is_chance = matches!(first, Showing::Wrong(_)) && again() == Some(Showing::Right);
        if is_chance { Showing::Right } else { first }
    }

    fn attempt(&self, sampler: &dyn Sampler) -> Showing {
        match self.model.fit(sampler) {
            Err(error) => Showing::Refused(error.to_string()),
            Ok(fit) if !fit.is_reliable() => Showing::Flagged(fit.diagnosis().to_string()),
            Ok(fit) => match self.check(fit.trace()) {
                Ok(()) => Showing::Right,
                Err(mistake) => Showing::Wrong(mistake.to_string()),
            },
        }
    }

    fn check(&self, trace: &Trace) -> Result<()> {
        let within = |what: String, found: f64, exact: f64, allowed: f64| -> Result<()> {
            match (found - exact).abs() <= allowed {
                true => Ok(()),
                false => {
                    Err(format!("{what} is {found:.5}, not within {allowed:.5} of {exact:.5}")
                        .into())
                }
            }
        };
        for (name, mean, sd) in &self.moments {
            let draws = trace.element(name)?;
            let errors = standard_errors(draws, trace.run.origin)?;
            let allowed = errors.map(|error| (MOST_STANDARD_ERRORS * error).min(MOST_ERROR * sd));
            within(
                format!("the mean of `{name}`"),
                draws.sum() / draws.len() as f64,
                *mean,
                allowed[0],
            )?;
            within(format!("the sd of `{name}`"), draws.std(1.0), *sd, allowed[1])?;
        }
        trace.run.log_evidence.map_or(Ok(()), |found| {
            let allowed = found.error.map_or(EVIDENCE_ERROR, |error| MOST_STANDARD_ERRORS * error);
            // Constant weights have no sampling error, and leave that of the arithmetic.
            within("the log evidence".to_owned(), found.value, self.log_evidence, allowed.max(1e-5))
        })
    }
}

/// Those of the mean and of the standard deviation.
fn standard_errors(draws: ArrayView2<'_, f64>, origin: Origin) -> Result<[f64; 2]> {
    match origin {
        Origin::Runs { effective_size } | Origin::Independent { effective_size } => {
            let (mean, sd) = (draws.sum() / draws.len() as f64, draws.std(1.0));
            let squares = draws.mapv(|draw| (draw - mean).powi(2));
            Ok([sd, 0.5 * squares.std(1.0) / sd].map(|spread| spread / effective_size.sqrt()))
        }
        Origin::Point => Err("a single point is no posterior".into()),
        _ => Ok([mcse_mean(draws)?, mcse_sd(draws)?]),
    }
}

fn moments(name: impl ToString, exact: &impl Univariate) -> Result<Moments> {
    Ok((name.to_string(), exact.mean()?, exact.sd()?))
}

fn joint_moments(
    name: &str,
    exact: &impl Multivariate<Value = flujo_distributions::DVector<f64>>,
) -> Result<Vec<Moments>> {
    let (mean, covariance) = (exact.mean()?, exact.covariance()?);
    Ok((0..mean.len())
        .map(|at| (format!("{name}[{at}]"), mean[at], covariance[(at, at)].sqrt()))
        .collect())
}

fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut add = |name, model, moments, log_evidence| {
        cases.push(Case { name, model, moments, log_evidence })
    };

    let (prior, y) =
        (Beta::<f64>::new(1.0, 1.0)?, std::array::from_fn::<_, 20, _>(|at| f64::from(at < 6)));
    let model = Model::build(|m| _ = m.observe("y", Bernoulli::new(m.param("p", prior)), y))?;
    let exact = conjugate::beta_bernoulli(&prior, &y)?;
    add("beta-Bernoulli", model, vec![moments("p", &exact.posterior)?], exact.log_evidence);

    let (prior, y) = (Gamma::<f64>::new(2.0, 0.5)?, [3.0, 0.0, 5.0, 2.0, 4.0]);
    let model = Model::build(|m| _ = m.observe("y", Poisson::new(m.param("rate", prior)), y))?;
    let exact = conjugate::gamma_poisson(&prior, &y)?;
    add("gamma-Poisson", model, vec![moments("rate", &exact.posterior)?], exact.log_evidence);

    let y = [120.0, 35.0, 410.0, 88.0, 9.0, 260.0, 171.0, 54.0];
    let model = Model::build(|m| _ = m.observe("y", Exponential::new(m.param("rate", prior)), y))?;
    let exact = conjugate::gamma_exponential(&prior, &y)?;
    add("gamma-exponential", model, vec![moments("rate", &exact.posterior)?], exact.log_evidence);

    let (a, y) = ([1.0, 2.0, 3.0], [12.0, 5.0, 8.0]);
    let model = Model::build(|m| {
        m.observe("y", Multinomial::new(25.0, m.param("p", Dirichlet::new(a))), y);
    })?;
    let exact = conjugate::dirichlet_multinomial(&Dirichlet::new(a)?, &[y])?;
    add("Dirichlet-multinomial", model, joint_moments("p", &exact.posterior)?, exact.log_evidence);

    // A line with errors that repeat nowhere.
    let y: Vec<_> = (0..30).map(f64::from).map(|x| 1.0 + 0.05 * x + (x * x).sin()).collect();
    let prior = Normal::<f64>::new(0.0, 2.0)?;
    let model = Model::build(|m| _ = m.observe("y", Normal::new(m.param("mu", prior), 2.0), &y))?;
    let exact = conjugate::normal_known_sd(&prior, 2.0, &y)?;
    add("normal, known sd", model, vec![moments("mu", &exact.posterior)?], exact.log_evidence);

    let variance = InverseGamma::<f64>::new(3.0, 2.0)?;
    let model = Model::build(|m| {
        let sd = m.param("variance", variance).sqrt();
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 2.0 * sd)), sd), &y);
    })?;
    let exact = conjugate::normal(&NormalInverseGamma::of_mean(0.0, 0.25, variance)?, &y)?;
    let known = [
        moments("mu", &exact.posterior.marginals()?[0]),
        moments("variance", &exact.posterior.variance()),
    ];
    add("normal", model, known.into_iter().collect::<Result<_>>()?, exact.log_evidence);

    let design = Array2::from_shape_fn((30, 2), |(row, column)| [1.0, 0.1 * row as f64][column]);
    let prior = MvNormal::<f64>::new([0.0; 2], [[4.0, 0.0], [0.0, 4.0]])?;
    let model = Model::build(|m| {
        let beta = m.param_over("beta", 2, Normal::new(0.0, 2.0));
        m.observe("y", Normal::new(m.data("x", &design).dot(beta), 1.5), &y);
    })?;
    let exact = conjugate::regression_known_sd(&prior, 1.5, &design, &y)?;
    add(
        "regression, known sd",
        model,
        joint_moments("beta", &exact.posterior)?,
        exact.log_evidence,
    );

    let model = Model::build(|m| {
        let sd = m.param("variance", variance).sqrt();
        let beta = m.param_over("beta", 2, Normal::new(0.0, 2.0 * sd));
        m.observe("y", Normal::new(m.data("x", &design).dot(beta), sd), &y);
    })?;
    let exact = conjugate::regression(&NormalInverseGamma::new(&prior, variance)?, &design, &y)?;
    let mut known = joint_moments("beta", &exact.posterior.coefficients()?)?;
    known.push(moments("variance", &exact.posterior.variance())?);
    add("regression", model, known, exact.log_evidence);
    Ok(cases)
}
