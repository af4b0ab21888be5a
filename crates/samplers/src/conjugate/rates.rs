//! Probabilities and rates: beta, Dirichlet and gamma priors.

use flujo_distributions::{
    Bernoulli, Beta, BetaBinomial, Binomial, Dirichlet, DirichletMultinomial, Exponential, Gamma,
    GeneralizedPareto, Multinomial, NegativeBinomial, Poisson, Real, Requirement,
};
use ndarray::{AsArray, Ix2};

use super::{ConjugateError, Result, Update, check_data, check_size};

/// ln Γ(x + k) − ln Γ(x), in which nothing cancels however large x is.
pub(super) fn ln_rising(x: f64, k: f64) -> f64 {
    if k == 0.0 { 0.0 } else { x.ln_gamma_ratio(k) + k * x.ln() }
}

fn ln_factorial(count: f64) -> f64 {
    Real::ln_gamma(count + 1.0)
}

/// The log probability of one sequence with these counts, under a Dirichlet prior.
fn ln_sequence(concentrations: &[f64], counts: &[f64]) -> f64 {
    let each = concentrations.iter().zip(counts).map(|(&a, &count)| ln_rising(a, count));
    each.sum::<f64>() - ln_rising(concentrations.iter().sum(), counts.iter().sum())
}

fn beta<L>(prior: &Beta, successes: f64, failures: f64, ln_orders: f64) -> Result<Update<Beta, L>> {
    let (alpha, beta) = (prior.alpha(), prior.beta());
    let log_evidence = ln_orders + ln_sequence(&[alpha, beta], &[successes, failures]);
    Update::new(Beta::new(alpha + successes, beta + failures)?, log_evidence)
}

/// The probability of success, given a sequence of 0s and 1s.
///
/// # Errors
///
/// If an outcome is neither 0 nor 1.
pub fn beta_bernoulli(prior: &Beta, outcomes: &[f64]) -> Result<Update<Beta, Bernoulli>> {
    check_data("outcomes", outcomes, |parameter, value| {
        let holds = f64::from(value == 0.0 || value == 1.0);
        Requirement { parameter, value, holds, expected: "0 or 1" }
    })?;
    let successes = outcomes.iter().sum();
    beta(prior, successes, outcomes.len() as f64 - successes, 0.0)
}

impl Update<Beta, Bernoulli> {
    /// The distribution of the next outcome.
    ///
    /// # Errors
    ///
    /// If the posterior's odds overflow.
    pub fn predictive(&self) -> Result<Bernoulli> {
        Ok(Bernoulli::from_logit(self.posterior.alpha().ln() - self.posterior.beta().ln())?)
    }
}

/// The probability of success, given the successes and the trials in each group.
///
/// # Errors
///
/// If the lengths differ, a number is not a count, or a group has more successes than trials.
pub fn beta_binomial(
    prior: &Beta,
    successes: &[f64],
    trials: &[f64],
) -> Result<Update<Beta, Binomial>> {
    check_size("trials", "elements", trials.len(), successes.len())?;
    check_data("successes", successes, Requirement::count)?;
    check_data("trials", trials, Requirement::count)?;
    let (mut failures, mut ln_orders) = (0.0, 0.0);
    for (index, (&value, &trials)) in successes.iter().zip(trials).enumerate() {
        if value > trials {
            let expected = "at most its number of trials";
            return Err(ConjugateError::Datum { name: "successes", index, value, expected });
        }
        failures += trials - value;
        ln_orders -= trials.ln_1p() + (value + 1.0).ln_beta(trials - value + 1.0);
    }
    beta(prior, successes.iter().sum(), failures, ln_orders)
}

impl Update<Beta, Binomial> {
    /// The distribution of the successes in more `trials`.
    ///
    /// # Errors
    ///
    /// If `trials` is not a count.
    pub fn predictive(&self, trials: f64) -> Result<BetaBinomial> {
        Ok(BetaBinomial::new(self.posterior.alpha(), self.posterior.beta(), trials)?)
    }
}

/// The probability of each category, given a row of counts for each group.
///
/// # Errors
///
/// Unless each row has a count for each category. The index in an error counts along the rows.
pub fn dirichlet_multinomial<'a>(
    prior: &Dirichlet,
    counts: impl AsArray<'a, f64, Ix2>,
) -> Result<Update<Dirichlet, Multinomial>> {
    let counts = counts.into();
    check_size("counts", "columns", counts.ncols(), prior.a().len())?;
    check_data("counts", counts, Requirement::count)?;
    let totals: Vec<f64> = counts.columns().into_iter().map(|column| column.sum()).collect();
    let ln_orders = counts.rows().into_iter().map(|row| ln_factorial(row.sum())).sum::<f64>()
        - counts.iter().copied().map(ln_factorial).sum::<f64>();
    let posterior: Vec<f64> = prior.a().iter().zip(&totals).map(|(a, total)| a + total).collect();
    Update::new(Dirichlet::new(posterior)?, ln_orders + ln_sequence(prior.a(), &totals))
}

impl Update<Dirichlet, Multinomial> {
    /// The distribution of the counts in more `trials`.
    ///
    /// # Errors
    ///
    /// If `trials` is not a count.
    pub fn predictive(&self, trials: f64) -> Result<DirichletMultinomial> {
        Ok(DirichletMultinomial::new(trials, self.posterior.a())?)
    }
}

/// The update by the likelihood exp(`constant`) λ^`events` exp(−λ `exposure`).
fn gamma<L>(prior: &Gamma, events: f64, exposure: f64, constant: f64) -> Result<Update<Gamma, L>> {
    let (shape, rate) = (prior.shape(), prior.rate());
    let ln_growth = (exposure.ln() - rate.ln()).softplus();
    let log_evidence =
        ln_rising(shape, events) - events * (rate + exposure).ln() - shape * ln_growth;
    Update::new(Gamma::new(shape + events, rate + exposure)?, constant + log_evidence)
}

/// The mean of Poisson counts.
///
/// # Errors
///
/// If a number is not a count.
pub fn gamma_poisson(prior: &Gamma, counts: &[f64]) -> Result<Update<Gamma, Poisson>> {
    gamma_poisson_exposed(prior, counts, &vec![1.0; counts.len()])
}

/// The rate of Poisson counts, each of whose means is the rate times its exposure.
///
/// # Errors
///
/// If the lengths differ, a count is not one, or an exposure is not positive.
pub fn gamma_poisson_exposed(
    prior: &Gamma,
    counts: &[f64],
    exposures: &[f64],
) -> Result<Update<Gamma, Poisson>> {
    check_size("exposures", "elements", exposures.len(), counts.len())?;
    check_data("counts", counts, Requirement::count)?;
    check_data("exposures", exposures, Requirement::positive)?;
    let constant = |(&count, exposure): (&f64, &f64)| count * exposure.ln() - ln_factorial(count);
    let constant = counts.iter().zip(exposures).map(constant).sum();
    gamma(prior, counts.iter().sum(), exposures.iter().sum(), constant)
}

impl Update<Gamma, Poisson> {
    /// The distribution of the next count, over this `exposure`.
    ///
    /// # Errors
    ///
    /// If `exposure` is negative or not finite.
    pub fn predictive(&self, exposure: f64) -> Result<NegativeBinomial> {
        check_data("exposure", [&exposure], Requirement::non_negative)?;
        let (shape, rate) = (self.posterior.shape(), self.posterior.rate());
        Ok(NegativeBinomial::new(exposure * shape / rate, shape)?)
    }
}

/// The rate of exponential waiting times.
///
/// # Errors
///
/// If a time is negative or not finite.
pub fn gamma_exponential(prior: &Gamma, times: &[f64]) -> Result<Update<Gamma, Exponential>> {
    check_data("times", times, Requirement::non_negative)?;
    gamma(prior, times.len() as f64, times.iter().sum(), 0.0)
}

impl Update<Gamma, Exponential> {
    /// The distribution of the next time, which is Lomax's.
    ///
    /// # Errors
    ///
    /// If its scale overflows.
    pub fn predictive(&self) -> Result<GeneralizedPareto> {
        let (shape, rate) = (self.posterior.shape(), self.posterior.rate());
        Ok(GeneralizedPareto::new(0.0, rate / shape, 1.0 / shape)?)
    }
}
