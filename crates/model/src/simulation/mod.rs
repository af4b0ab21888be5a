//! Forward draws: from the prior, at fixed values, or from a posterior for old or new rows.

mod outcome;
mod overflow;
mod plan;
mod predicted;
mod run;

use flujo_core::{Data, Seed, Trace};
use ndarray::Array2;

use crate::simulator::Request;
use crate::{Model, ModelError};
use plan::Plan;

/// A request for forward draws, from [`Model::simulation`].
///
/// Every draw has its own random stream, so neither threads nor blocks change the result.
///
/// ```
/// # use flujo_distributions::Normal;
/// # use flujo_core::Data;
/// let model = flujo_model::Model::build(|m| {
///     let slope = m.param("slope", Normal::new(0.0, 1.0));
///     m.observe("y", Normal::new(slope * m.data("x", [1.0, 2.0]), 0.1), [0.9, 2.1]);
/// })?;
///
/// let prior = model.simulation().draws(500).seed(1).run()?;
/// assert_eq!(prior.get("y")?.view().shape(), [1, 500, 2]);
///
/// let means = model.simulation().given(Data::new().with("slope", 3.0)).expected().run()?;
/// assert_eq!(means.element("y[1]")?[[0, 0]], 6.0);
/// # Ok::<(), flujo_model::ModelError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Simulation<'m> {
    model: &'m Model,
    posterior: Option<&'m Trace>,
    draws: usize,
    seed: Option<Seed>,
    given: Data,
    data: Data,
    allows_new_groups: bool,
    quantity: Request,
    points: Vec<f64>,
    is_uncensored: bool,
    only_missing: bool,
    wants_moments: bool,
    leaves_out: bool,
    skips_outcomes: bool,
    only: Option<String>,
}

impl Model {
    /// Starts a request for forward draws. As it stands, it gives 1000 draws from the prior of
    /// every parameter, derived quantity and outcome.
    pub fn simulation(&self) -> Simulation<'_> {
        Simulation {
            model: self,
            posterior: None,
            draws: 1000,
            seed: None,
            given: Data::new(),
            data: Data::new(),
            allows_new_groups: false,
            quantity: Request::Draw,
            points: Vec::new(),
            is_uncensored: false,
            only_missing: false,
            wants_moments: false,
            leaves_out: false,
            skips_outcomes: false,
            only: None,
        }
    }
}

impl<'m> Simulation<'m> {
    /// The number of draws from the prior. With a posterior there is one for each of its draws.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// The seed. Without one, the posterior's is used, or else one is drawn and recorded.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(Seed(seed)), ..self }
    }

    /// Fixes parameters at these values. The others are drawn as before, given them.
    pub fn given(self, given: Data) -> Self {
        Self { given, ..self }
    }

    /// Takes the parameters from these draws. The result then holds the outcomes, and the derived
    /// quantities and parameters that the request changes.
    pub fn posterior(self, trace: &'m Trace) -> Self {
        Self { posterior: Some(trace), ..self }
    }

    /// Replaces columns of data, by any number of new rows. No outcome is needed. Only outcomes
    /// that depend on these columns are drawn, or all if the prior's
    /// [constants](Model::constants) alone are replaced.
    pub fn data(self, data: Data) -> Self {
        Self { data, ..self }
    }

    /// Lets a factor have labels that the model has not seen. Their effects are drawn afresh from
    /// their priors in each draw.
    pub fn new_groups(self) -> Self {
        Self { allows_new_groups: true, ..self }
    }

    /// Gives each outcome's expected value in place of a new observation.
    pub fn expected(self) -> Self {
        Self { quantity: Request::Mean, ..self }
    }

    /// Gives, as row × value, the probability of each value that an outcome can take. That suits
    /// categories, and counts that have a bound. A [factor](crate::Factor) lends its labels.
    pub fn probabilities(self) -> Self {
        Self { quantity: Request::Mass, ..self }
    }

    /// Gives, as row × value, the probability that an outcome exceeds each of these values.
    pub fn survival(self, values: &[f64]) -> Self {
        Self { quantity: Request::Survival, points: values.to_vec(), ..self }
    }

    /// Gives censored outcomes as they are before censoring. New rows that come with none of the
    /// columns of their limits are treated so without being asked.
    pub fn uncensored(self) -> Self {
        Self { is_uncensored: true, ..self }
    }

    /// Gives, in place of draws, `{name}_mean` and `{name}_variance` for each quantity that has them
    /// in closed form given the parameters, such as a random function at new inputs. One that
    /// combines several such functions is left out.
    pub fn moments(self) -> Self {
        Self { wants_moments: true, ..self }
    }

    /// Draws each training row from the distribution that its
    /// [pointwise likelihood](Model::log_likelihood) is the density of, as LOO-PIT needs. What that
    /// integrates out, a marginal process or a mixture's label, then knows nothing of the row itself.
    pub fn left_out(self) -> Self {
        Self { leaves_out: true, ..self }
    }

    /// Gives only the outcomes that are missing from the data, labelled by row.
    pub fn only_missing(self) -> Self {
        Self { only_missing: true, ..self }
    }

    /// Gives only this variable, and spends no time or memory on other outcomes.
    pub fn only(self, name: &str) -> Self {
        Self { only: Some(name.to_owned()), ..self }
    }

    /// Gives the parameters and derived quantities, and draws no outcome.
    pub fn without_outcomes(self) -> Self {
        Self { skips_outcomes: true, ..self }
    }

    /// All the draws. Where a prior is so wide that a distribution's parameter overflows, the values
    /// are infinite or NaN, and the trace has a warning that counts such draws.
    ///
    /// # Errors
    ///
    /// If the data or the given values do not fit the model, if a potential or an improper prior
    /// rules out forward draws, or if the result would not fit in memory.
    pub fn run(&self) -> Result<Trace, ModelError> {
        let plan = Plan::new(self)?;
        plan.trace(0..plan.count(), plan.chains)
    }

    /// The draws in blocks of at most `size`, each a trace of one chain. A posterior's chains come
    /// one after another.
    ///
    /// # Errors
    ///
    /// As [`Simulation::run`].
    pub fn blocks(
        &self,
        size: usize,
    ) -> Result<impl Iterator<Item = Result<Trace, ModelError>> + use<'m>, ModelError> {
        let (plan, size) = (Plan::new(self)?, size.max(1));
        let starts = (0..plan.count()).step_by(size);
        Ok(starts
            .map(move |start| plan.trace(start..start.saturating_add(size).min(plan.count()), 1)))
    }

    /// A statistic of the variable `name` in each draw, as chain × draw. No draw is kept.
    ///
    /// # Errors
    ///
    /// As [`Simulation::run`], or if the result has no such variable.
    pub fn statistic(
        &self,
        name: &str,
        statistic: impl Fn(&[f64]) -> f64 + Sync,
    ) -> Result<Array2<f64>, ModelError> {
        Plan::new(&self.clone().only(name))?.statistic(&statistic)
    }
}
