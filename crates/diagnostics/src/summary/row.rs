//! The statistics of one element.

use flujo_core::{Origin, Role, Variable};
use ndarray::ArrayView2;

use super::compares_chains;
use crate::plan::Plan;
use crate::quantity::Quantity;
use crate::support::effective_size;
use crate::{Interval, Undefined, input};

/// One line of a [`Summary`](crate::Summary), at full precision.
///
/// What means nothing for the draws' [`Origin`] is [`Undefined::NotChains`] or [`Undefined::Point`].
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
        origin: Origin,
    ) -> Self {
        let quantity = Quantity::new(draws, plan);
        let quantity = quantity.as_ref().map_err(|&reason| reason);
        let absent =
            Err(if origin == Origin::Point { Undefined::Point } else { Undefined::NotChains });
        let mut row = Self {
            name: variable.element_name(element),
            variable: variable.name.clone(),
            role: variable.role,
            mean: quantity.map(Quantity::mean),
            sd: absent,
            hdi: Err(Undefined::Point),
            mcse_mean: absent,
            mcse_sd: absent,
            ess_bulk: absent,
            ess_tail: absent,
            rhat: absent,
            end_errors: Err(Undefined::Point),
        };
        if origin == Origin::Point {
            return row;
        }
        row.sd = quantity.and_then(Quantity::sd);
        row.hdi = quantity.and_then(|quantity| quantity.order().hdi(mass));
        if compares_chains(origin, plan.chains) {
            row.rhat = quantity.and_then(Quantity::rhat);
        }
        let ess = if let Some(size) = effective_size(origin) {
            let valid = size > 0.0 && size.is_finite();
            let size = input::setting("the effective size", size, "above 0", valid).map(|()| size);
            row.mcse_mean = size.and_then(|size| quantity?.mean_error(size));
            row.mcse_sd = size.and_then(|size| quantity?.sd_error(size));
            row.mcse_mean.and(size)
        } else {
            row.mcse_mean = quantity.and_then(Quantity::mcse_mean);
            row.mcse_sd = quantity.and_then(Quantity::mcse_sd);
            row.ess_bulk = quantity.and_then(Quantity::ess_bulk);
            row.ess_tail = quantity.and_then(Quantity::ess_tail);
            row.ess_tail.or(row.ess_bulk)
        };
        row.end_errors = ess.and_then(|ess| Ok(quantity?.end_errors(row.hdi?, ess)));
        row
    }

    /// The lesser of bulk and tail ESS, of those that exist.
    pub fn least_ess(&self) -> Option<f64> {
        self.ess_bulk.into_iter().chain(self.ess_tail).reduce(f64::min)
    }

    /// Why a diagnostic is missing, if that is a reason to doubt the draws. Only a continuous
    /// parameter must keep moving: anything else may be constant or tied by its nature.
    pub(super) fn alarming_reason(&self) -> Option<Undefined> {
        let all =
            [self.mean, self.ess_bulk, self.rhat, self.ess_tail, self.mcse_mean, self.mcse_sd];
        let applies = |reason: &_| !matches!(reason, Undefined::NotChains | Undefined::Point);
        let reason = all.into_iter().filter_map(Result::err).find(applies)?;
        let repeats = matches!(reason, Undefined::Constant | Undefined::Tied);
        (!repeats || self.role == Role::Parameter).then_some(reason)
    }
}
