//! The survival function of censored times.

use crate::order::Order;
use crate::{Undefined, input};

/// A Kaplan–Meier estimate, with an entry for each distinct time.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Survival {
    /// The times of events or censoring, in increasing order.
    pub times: Vec<f64>,
    /// The probability of surviving beyond each.
    pub survival: Vec<f64>,
    /// Its standard error, by Greenwood's formula.
    pub standard_error: Vec<f64>,
    /// How many were still followed just before.
    pub at_risk: Vec<usize>,
    /// How many had the event then.
    pub events: Vec<usize>,
    /// How many were censored then.
    pub censored: Vec<usize>,
}

/// The Kaplan–Meier estimate `S(t) = Π (1 − dᵢ / nᵢ)`. Where `events` is false the time is
/// censored: the event came later, if at all.
///
/// ```
/// let curve = flujo_diagnostics::kaplan_meier(&[1.0, 2.0, 3.0, 4.0], &[true, false, true, true])?;
/// assert_eq!(curve.survival, [0.75, 0.75, 0.375, 0.0]);
/// assert_eq!(curve.median(), Some(3.0));
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
///
/// # Errors
///
/// If there are no times, one is not finite, or the lengths differ.
pub fn kaplan_meier(times: &[f64], events: &[bool]) -> Result<Survival, Undefined> {
    let order = Order::new(&input::finite("times", times.into())?);
    input::length("flags of events", events.len(), times.len())?;
    let mut curve = Survival::default();
    let (mut survival, mut variance) = (1.0, 0.0);
    for (ranks, tied) in order.ties() {
        let at_risk = times.len() - ranks.start;
        let ended = tied.iter().filter(|&&(_, place)| events[place]).count();
        let share = (at_risk - ended) as f64 / at_risk as f64;
        // Greenwood's sum as a recurrence, which stays finite when no one is left.
        variance *= share * share;
        variance += survival * survival * share * (1.0 - share) / at_risk as f64;
        survival *= share;
        curve.times.push(tied[0].0);
        curve.survival.push(survival);
        curve.standard_error.push(f64::sqrt(variance));
        curve.at_risk.push(at_risk);
        curve.events.push(ended);
        curve.censored.push(tied.len() - ended);
    }
    Ok(curve)
}

impl Survival {
    /// The probability of surviving beyond a time.
    pub fn at(&self, time: f64) -> f64 {
        let steps = self.times.partition_point(|&step| step <= time);
        steps.checked_sub(1).map_or(1.0, |last| self.survival[last])
    }

    /// The first time by which survival has fallen to ½, if it ever does.
    pub fn median(&self) -> Option<f64> {
        // A product that is exactly ½ may have been rounded up.
        self.survival.iter().position(|&share| share <= 0.5 + 1e-12).map(|step| self.times[step])
    }
}
