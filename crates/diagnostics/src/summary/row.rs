//! The statistics of one element.

use flujo_core::{Role, Variable};
use ndarray::ArrayView2;

use crate::plan::Plan;
use crate::quantity::Quantity;
use crate::{Interval, Undefined};

/// One line of a [`Summary`](crate::Summary), at full precision.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The element's name, such as `sigma` or `a[Hennepin]`.
    pub name: String,
    /// The name of the variable that it belongs to, such as `a`.
    pub variable: String,
    /// That variable's part in the model.
    pub role: Role,
    /// The mean of the draws.
    pub mean: Result<f64, Undefined>,
    /// Their standard deviation, with the divisor `S − 1`; 0 for a constant.
    pub sd: Result<f64, Undefined>,
    /// See [`hdi`](crate::hdi).
    pub hdi: Result<Interval, Undefined>,
    /// See [`mcse_mean`](crate::mcse_mean).
    pub mcse_mean: Result<f64, Undefined>,
    /// See [`mcse_sd`](crate::mcse_sd).
    pub mcse_sd: Result<f64, Undefined>,
    /// See [`ess_bulk`](crate::ess_bulk).
    pub ess_bulk: Result<f64, Undefined>,
    /// See [`ess_tail`](crate::ess_tail).
    pub ess_tail: Result<f64, Undefined>,
    /// See [`rhat`](crate::rhat).
    pub rhat: Result<f64, Undefined>,
    /// Rough standard errors of the HDI's ends, good enough to choose their digits.
    pub(super) end_errors: Result<[f64; 2], Undefined>,
}

impl Row {
    pub(super) fn new(
        variable: &Variable,
        element: usize,
        draws: ArrayView2<'_, f64>,
        plan: &Plan,
        mass: f64,
    ) -> Self {
        let quantity = Quantity::new(draws, plan);
        let quantity = quantity.as_ref().map_err(|&reason| reason);
        let hdi = quantity.and_then(|quantity| quantity.order().hdi(mass));
        let ess_bulk = quantity.and_then(Quantity::ess_bulk);
        let ess_tail = quantity.and_then(Quantity::ess_tail);
        Self {
            name: variable.element_name(element),
            variable: variable.name.clone(),
            role: variable.role,
            mean: quantity.map(Quantity::mean),
            sd: quantity.and_then(Quantity::sd),
            hdi,
            mcse_mean: quantity.and_then(Quantity::mcse_mean),
            mcse_sd: quantity.and_then(Quantity::mcse_sd),
            ess_bulk,
            ess_tail,
            rhat: quantity.and_then(Quantity::rhat),
            end_errors: ess_tail.or(ess_bulk).and_then(|ess| Ok(quantity?.end_errors(hdi?, ess))),
        }
    }

    /// The lesser of bulk and tail ESS, of those that exist.
    pub(super) fn least_ess(&self) -> Option<f64> {
        self.ess_bulk.into_iter().chain(self.ess_tail).reduce(f64::min)
    }

    /// Why a diagnostic is missing, if that is a reason to doubt the draws. Only a continuous
    /// parameter must keep moving: anything else may be constant or tied by its nature.
    pub(super) fn alarming_reason(&self) -> Option<Undefined> {
        let diagnostics = [self.ess_bulk, self.rhat, self.ess_tail, self.mcse_mean, self.mcse_sd];
        let reason = diagnostics.into_iter().find_map(Result::err)?;
        let repeats = matches!(reason, Undefined::Constant | Undefined::Tied);
        (!repeats || self.role == Role::Parameter).then_some(reason)
    }
}
