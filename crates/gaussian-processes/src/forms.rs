//! What a process tells its model about predictions and about rows that are left out.

use std::f64::consts::TAU;

use flujo_autodiff::{Expr, Real};
use flujo_distributions::Normal;
use flujo_model::{Builder, Form};

use crate::Kernel;

/// The process without its mean, at the rows of the inputs as a prediction has them.
pub(crate) struct Conditional<'g> {
    pub draw: Expr<'g>,
    pub mean: Expr<'g>,
    pub variance: Expr<'g>,
}

/// The process without its mean at each training row, given the other rows.
pub(crate) struct LeftOut<'g> {
    pub mean: Expr<'g>,
    pub variance: Expr<'g>,
    /// That of the row's outcome.
    pub log_density: Expr<'g>,
    /// 0 for a row whose log density is a new row's instead.
    pub holds: Expr<'g>,
}

/// Outcomes y = level + f + noise, with the process f integrated out.
pub(crate) struct Observation<'g> {
    pub y: Expr<'g>,
    pub level: Expr<'g>,
    pub sigma: Expr<'g>,
    pub allows_missing: bool,
    /// What a prediction of f must give for new rows.
    pub inputs: Vec<Expr<'g>>,
    /// The log density of all the rows.
    pub joint: Expr<'g>,
    pub left_out: LeftOut<'g>,
    pub conditional: Conditional<'g>,
}

impl<'g> Observation<'g> {
    /// States the outcome `name`, and `{name}_latent` for predictions.
    pub(crate) fn state(self, m: &Builder<'g>, name: &str, kernel: &Kernel<Expr<'g>>) {
        let Self { y, level, sigma, inputs, left_out, .. } = self;
        let (Conditional { draw, mean, variance }, noise) = (self.conditional, sigma.square());

        let held_out = log_density(y - level - mean, variance + noise);
        let scored = [&inputs[..], &[y, level, noise]].concat();
        let form =
            Form { inputs: scored, draw: held_out, mean: held_out, is_integrated_out: false };
        let pointwise =
            m.with_form(name, left_out.holds.branch(|| left_out.log_density, || held_out), form);

        let form = Form { inputs, draw, mean, is_integrated_out: true };
        let from_others = left_out.mean + left_out.variance.sqrt() * m.fresh_normals(left_out.mean);
        let label = format!("GP({kernel})");
        let f = with_mean(level, m.with_forms(&label, left_out.mean, form, Some(from_others)));
        m.predicted(&format!("{name}_latent"), f, variance);
        let observed = m.observe(name, Normal::new(f, sigma), y);
        if self.allows_missing { observed.allow_missing() } else { observed }
            .jointly(self.joint, pointwise);
        m.predicted(name, f, variance + noise);
    }
}

/// The sum, which prints without a mean of 0.
pub(crate) fn with_mean<'g>(mean: Expr<'g>, deviation: Expr<'g>) -> Expr<'g> {
    if mean.known() == Some(0.0) { deviation } else { mean + deviation }
}

/// ln N(deviation | 0, variance).
pub(crate) fn log_density<'g>(deviation: Expr<'g>, variance: Expr<'g>) -> Expr<'g> {
    -0.5 * (deviation.square() / variance + (TAU * variance).ln())
}
