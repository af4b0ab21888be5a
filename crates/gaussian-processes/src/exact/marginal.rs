//! An exact process under Gaussian noise, with its values integrated out.

use flujo_autodiff::{Expr, Real};
use flujo_model::{Builder, Factor, Outcome};

use super::fitting::Use;
use super::operations::Task;
use super::process::{Process, Settings};
use crate::forms::{LeftOut, Observation, log_density};
use crate::{Kernel, Mean, ProcessError};

/// Gaussian process regression: y ~ N(mean, K + σ² I), so that only hyperparameters are sampled.
///
/// Predictions give the outcome `name`, with noise, and `{name}_latent`, without. The pointwise
/// likelihood of a training row is its density given all the others. Up to 8000 rows are taken, and
/// each gradient costs their number cubed.
///
/// ```
/// use flujo_core::Data;
/// use flujo_distributions::{HalfNormal, InverseGamma};
/// use flujo_gaussian_processes::{Marginal, Matern52};
/// use flujo_model::Model;
/// use flujo_samplers::Nuts;
/// use flujo_workflow::FitModel;
///
/// let model = Model::build(|m| {
///     let ell = m.param("ell", InverseGamma::new(5.0, 10.0));
///     let sigma = m.param("sigma", HalfNormal::new(0.5));
///     let x = m.data("x", [0.0, 1.0, 2.0, 3.0, 4.0]);
///     Marginal::new(Matern52::new(ell), sigma).observe(m, "y", x, [0.1, 0.8, 0.9, 0.2, -0.7]);
/// })?;
/// let fit = model.fit(Nuts::default().seed(1))?;
///
/// let grid = Data::new().with("x", [0.5, 4.5, 1000.0]);
/// let curves = fit.predict(grid.clone())?;
/// assert_eq!(curves.get("y_latent")?.view().shape(), [4, 1000, 3]);
/// let moments = fit.simulation().data(grid).moments().run()?;
/// assert_eq!(moments.element("y_latent_variance[2]")?[[0, 0]], 1.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Marginal<'g> {
    settings: Settings<'g>,
    sigma: Expr<'g>,
    allows_missing: bool,
}

impl<'g> Marginal<'g> {
    /// A process with this kernel and a mean of 0, under noise whose standard deviation is `sigma`:
    /// one for all rows, or one for each.
    pub fn new(kernel: Kernel<Expr<'g>>, sigma: impl Into<Expr<'g>>) -> Self {
        let settings = Settings::new([(None, kernel)]);
        Self { settings, sigma: sigma.into(), allows_missing: false }
    }

    /// A sum of independent processes. Predictions also give each part, without the mean, as
    /// `{name}_{part}`.
    pub fn sum<'n>(
        parts: impl IntoIterator<Item = (&'n str, Kernel<Expr<'g>>)>,
        sigma: impl Into<Expr<'g>>,
    ) -> Self {
        let parts = parts.into_iter().map(|(name, kernel)| (Some(name), kernel));
        Self { settings: Settings::new(parts), sigma: sigma.into(), allows_missing: false }
    }

    /// The mean: a number, an expression or a [`Mean`].
    pub fn mean(mut self, mean: impl Into<Mean<Expr<'g>>>) -> Self {
        self.settings.mean = mean.into();
        self
    }

    /// An independent function for each group, all with the same hyperparameters.
    pub fn by(mut self, groups: &Factor<'g>) -> Self {
        self.settings.groups = Some(groups.into());
        self
    }

    /// What is added to the diagonal, as a share of the kernel's mean variance. By default nothing
    /// is added unless the noise is lost in rounding, which is refused or warned of.
    pub fn jitter(mut self, jitter: f64) -> Self {
        self.settings.jitter = Some(jitter);
        self
    }

    /// Treats each NaN outcome as unknown: its row is left out of the fit, and is still predicted.
    pub fn allow_missing(self) -> Self {
        Self { allows_missing: true, ..self }
    }

    /// States that `outcome` was observed at the rows of `x`, a vector or a matrix.
    pub fn observe<Kind>(
        self,
        m: &Builder<'g>,
        name: &str,
        x: Expr<'g>,
        outcome: impl Outcome<'g, Kind>,
    ) {
        if let Err(error) = self.state(m, name, x, m.outcome(name, outcome)) {
            error.fail(m, name);
        }
    }

    fn state(
        self,
        m: &Builder<'g>,
        name: &str,
        x: Expr<'g>,
        y: Expr<'g>,
    ) -> Result<(), ProcessError> {
        let outcomes = m.value_of(y).ok_or_else(|| {
            ProcessError::input(
                &y.to_string(),
                "depends on parameters, but an outcome must be data",
            )
        })?;
        let process = Process::new(m, name, self.settings, x, Some(&outcomes))?;
        let (level, noise) = (process.mean()?, self.sigma.square());
        let residuals = process.at_points(y - level);
        let fitted = process.factor(noise, residuals, Use::Density)?;
        let joint = fitted.result + self.sigma.at_least(0.0).select(0.0, f64::NAN).sum();

        // Given the other rows, y has variance 1 / (K⁻¹)ᵢᵢ, and lies (K⁻¹ r)ᵢ / (K⁻¹)ᵢᵢ from its mean.
        // Rasmussen and Williams (2006), "Gaussian Processes for Machine Learning", equation 5.12.
        let [weights, precisions] = [Task::Solve, Task::Precisions]
            .map(|task| process.call(task, &[fitted.factors, residuals]));
        let conditional = process.conditional(&fitted, residuals, m.is_posterior())?;
        let unknown = process.at_rows(1.0 / precisions) - noise;
        let left_out = LeftOut {
            mean: process.at_rows(residuals - weights / precisions),
            variance: fitted.kept.select(unknown, conditional.variance).max(0.0),
            log_density: process.at_rows(log_density(weights / precisions, 1.0 / precisions)),
            holds: fitted.kept,
        };
        let (sigma, allows_missing, inputs) = (self.sigma, self.allows_missing, process.inputs());
        Observation { y, level, sigma, allows_missing, inputs, joint, left_out, conditional }
            .state(m, name, &process.kernel);
        Ok(())
    }
}
