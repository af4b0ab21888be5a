//! An exact process whose values are sampled.

use flujo_autodiff::{Array, Expr};
use flujo_distributions::Normal;
use flujo_model::{Builder, Factor, Form};

use super::fitting::Use;
use super::process::{Process, Settings};
use crate::forms::{Conditional, with_mean};
use crate::{Kernel, Mean, ProcessError};

/// An exact Gaussian process as a prior for a function, under any likelihood.
///
/// It is whitened: f = mean + chol(K) z, with z standard normal. Rows with equal inputs share one
/// element of z, unless the kernel has white noise. The elements go from coarse to fine: each
/// belongs to the input farthest from those before it.
///
/// Up to 8000 distinct rows are taken, and each gradient costs their number cubed. With Gaussian
/// noise, [`Marginal`](crate::Marginal) is quicker.
///
/// ```
/// use flujo_core::Data;
/// use flujo_distributions::{InverseGamma, Poisson};
/// use flujo_gaussian_processes::{ExpQuad, Latent, Real};
/// use flujo_model::Model;
/// use flujo_samplers::Nuts;
/// use flujo_workflow::FitModel;
///
/// let model = Model::build(|m| {
///     let ell = m.param("ell", InverseGamma::new(5.0, 10.0));
///     let x = m.data("x", [0.0, 1.0, 1.0, 2.0, 4.0]);
///     let f = Latent::new(ExpQuad::new(ell)).mean(1.0).prior(m, "f", x);
///     m.observe("count", Poisson::new(f.exp()), [1.0, 3.0, 4.0, 8.0, 2.0]);
/// })?;
/// let fit = model.fit(Nuts::default().seed(1))?;
/// let curves = fit.predict(Data::new().with("x", [3.0, 5.0]))?;
/// assert_eq!(curves.get("f")?.view().shape(), [4, 1000, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Latent<'g>(Settings<'g>);

impl<'g> Latent<'g> {
    /// A process with this kernel and a mean of 0.
    pub fn new(kernel: Kernel<Expr<'g>>) -> Self {
        Self(Settings::new([(None, kernel)]))
    }

    /// A sum of independent processes. It costs as much to fit as one, and predictions also give
    /// each part, without the mean, as `{name}_{part}`. No part may have white noise.
    pub fn sum<'n>(parts: impl IntoIterator<Item = (&'n str, Kernel<Expr<'g>>)>) -> Self {
        Self(Settings::new(parts.into_iter().map(|(name, kernel)| (Some(name), kernel))))
    }

    /// The mean: a number, an expression or a [`Mean`].
    pub fn mean(self, mean: impl Into<Mean<Expr<'g>>>) -> Self {
        Self(Settings { mean: mean.into(), ..self.0 })
    }

    /// An independent function for each group, all with the same hyperparameters.
    pub fn by(self, groups: &Factor<'g>) -> Self {
        Self(Settings { groups: Some(groups.into()), ..self.0 })
    }

    /// What is added to the diagonal, as a share of the mean variance. The default is 1e-8, and is
    /// refused or warned of if that exceeds 1% of a term of the kernel.
    pub fn jitter(self, jitter: f64) -> Self {
        Self(Settings { jitter: Some(jitter), ..self.0 })
    }

    /// The function at the rows of `x`, a vector or a matrix. It is recorded as `name`, and its
    /// whitened values are the parameter `{name}_z`.
    pub fn prior(self, m: &Builder<'g>, name: &str, x: Expr<'g>) -> Expr<'g> {
        self.state(m, name, x).unwrap_or_else(|error| error.fail(m, name))
    }

    fn state(self, m: &Builder<'g>, name: &str, x: Expr<'g>) -> Result<Expr<'g>, ProcessError> {
        let process = Process::new(m, name, self.0, x, None)?;
        let mut parts = process.settings.parts.iter();
        if let Some(part) = parts.find(|part| part.0.is_some() && part.1.has_white_noise()) {
            let problem = "has white noise, which cannot be predicted as a part; add a normal \
                           effect for each row, or give the whole kernel to `Latent::new`";
            return Err(ProcessError::unsuitable(&part.1, problem));
        }
        let z =
            m.param_over(&format!("{name}_z"), process.points.rows.len(), Normal::new(0.0, 1.0));
        let fitted = process.factor(0.0.into(), z, Use::Colour)?;
        let Conditional { draw, mean, variance } =
            process.conditional(&fitted, fitted.result, 1.0.into())?;
        let form = Form { inputs: process.inputs(), draw, mean, is_integrated_out: false };
        let deviation =
            m.with_form(&format!("GP({})", process.kernel), process.at_rows(fitted.result), form);
        let f = m.derived(name, with_mean(process.mean()?, deviation));
        let has_white_noise = process.kernel.has_white_noise();
        m.predicted(
            name,
            f,
            if has_white_noise { variance + only_new(&process) } else { variance },
        );
        Ok(f)
    }
}

/// 0, or a refusal at the training inputs: the moments give each row fresh white noise, but a
/// training row keeps its own.
fn only_new<'g>(process: &Process<'_, 'g>) -> Expr<'g> {
    let (m, inputs) = (process.m, [process.keys, process.groups]);
    let (old, zero) = (inputs.map(|input| m.value_of(input)), || [Array::zeros(&[1][..])]);
    let [zero] = m.computed_for_form(process.name, &inputs, zero(), move |new| {
        if old.iter().zip(new).all(|(old, new)| old.as_ref() == Some(new)) {
            return Err("has white noise, so `moments` cannot give it at its training inputs; \
                        summarise its draws instead"
                .to_owned());
        }
        Ok(zero())
    });
    zero.sum()
}
