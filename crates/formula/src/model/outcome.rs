//! The outcome in the data: checked against its family, and measured for the default priors.

use std::sync::Arc;

use flujo_autodiff::Array;
use flujo_core::Dimension;

use super::predictor::WIDTH;
use super::prior::{Family, Prior};
use super::priors::{Range, Unknown, rounded};
use crate::design::{Condition, Quantity, Table, elements, mean_and_deviation};
use crate::error::Result;
use crate::limits::CATEGORIES;
use crate::notation::{Named, Response, Target};
use crate::{Formula, FormulaError, Likelihood, Link};

const COUNT: Condition = (
    |y| y >= 0.0 && y.fract() == 0.0,
    "a count is a whole number from 0 up; for a rate, observe the count and add \
     `offset(log(exposure))`",
);
const TRIALS: Condition = (COUNT.0, "the number of trials is a whole number from 0 up");
const WEIGHT: Condition = (|w| w >= 0.0 && w.is_finite(), "a weight is finite and not negative");
const STATUS: Condition = (
    |status| [-1.0, 0.0, 1.0].contains(&status),
    "a status is `none` or 0, `right` or 1, or `left` or -1",
);
const EVENT: Condition = (
    |event| event == 0.0 || event == 1.0,
    "an event is 1 if it was seen and 0 if the time is censored; for another coding write \
     `Surv(time, status == 2)`",
);

pub(super) struct Outcome {
    pub name: String,
    pub values: Values,
    pub trials: Option<Arc<Quantity>>,
    /// The flag, and whether 1 marks an event.
    pub censoring: Option<(Arc<Quantity>, bool)>,
    pub weights: Option<Arc<Quantity>>,
    /// How the data were read, in words.
    pub notes: Vec<String>,
    /// The values, or for a binomial the shares.
    observed: Array,
    /// The share of the rows that are not censored, and at least one row's.
    seen: f64,
    /// The log odds of the commonest result against the rarest, if the values are chances.
    imbalance: f64,
}

pub(super) enum Values {
    Numbers(Arc<Quantity>),
    /// The place of a factor, and its levels.
    Levels(usize, Vec<String>),
}

/// Where a linear predictor lies, and how far it is likely to move.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub centre: f64,
    pub unit: f64,
    /// The share of a unit over which chains start. It is small if the link can leave the range.
    pub reach: f64,
    /// The scale of the intercept's prior, in units.
    pub width: f64,
    /// Whether the unit is the outcome's own spread, to which a rare level's effect adds little.
    pub is_spread: bool,
}

fn support(family: Likelihood) -> Condition {
    use Likelihood::{Bernoulli, Beta, Gamma, Gaussian, LogNormal, StudentT, Weibull};
    match (family.base(), family.has_zeros()) {
        (Gaussian | StudentT, _) => (f64::is_finite, "it must be finite; correct or drop that row"),
        (LogNormal | Gamma | Weibull, false) => (
            |y| y > 0.0 && y.is_finite(),
            "this family is positive; correct the row, or if there are zeros use a hurdle form, \
             such as hurdle-gamma",
        ),
        (LogNormal | Gamma | Weibull, true) => {
            (|y| y >= 0.0 && y.is_finite(), "this family runs from 0 up")
        }
        (Beta, false) => (
            |y| y > 0.0 && y < 1.0,
            "a beta value lies strictly between 0 and 1; for zeros use hurdle-beta, and for \
             counts out of a total the binomial",
        ),
        (Beta, true) => (|y| (0.0..1.0).contains(&y), "this family runs from 0 to just below 1"),
        (Bernoulli, _) => (EVENT.0, "a Bernoulli value is 0 or 1"),
        _ => COUNT,
    }
}

/// Refuses what the left side cannot mean with this family.
pub(super) fn check_family(formula: &Formula) -> Result<()> {
    let (Response { name, target, trials, censoring, .. }, family) =
        (&formula.response, formula.family);
    let problem = match (family.base() == Likelihood::Binomial, trials, target) {
        (true, None, _) => format!(
            "has no number of trials; write `p({name}, n) ~`, or for 0 and 1 use the family bernoulli"
        ),
        (false, Some(_), _) => format!("has trials, so its family must be binomial, not {family}"),
        _ if censoring.is_some() && !family.can_be_censored() => format!(
            "is censored, which the family {family} cannot be; use gaussian, student-t, lognormal, \
             gamma, weibull, poisson or negative-binomial"
        ),
        (.., Target::Column(_, Some(_))) if !family.has_levels() => {
            format!(
                "has levels, so its family must be bernoulli, categorical or ordinal, not {family}"
            )
        }
        (.., Target::Value(_)) if family.has_levels() && family != Likelihood::Bernoulli => {
            format!("must be a column for the family {family}")
        }
        _ => return Ok(()),
    };
    Err(FormulaError::invalid(name, problem))
}

impl Outcome {
    pub(super) fn learn(formula: &Formula, table: &Table) -> Result<Self> {
        let (response, family) = (&formula.response, formula.family);
        let learn = |named: &Named, condition| {
            let quantity = Quantity::learn(named, table)?.requiring(condition);
            quantity.in_table(table).map(|values| (Arc::new(quantity), values))
        };
        let mut notes = Vec::new();
        let (values, mut observed) = match &response.target {
            Target::Column(column, stated) if table.fields[table.place(column)].is_factor => {
                let place = table.place(column);
                let levels = table.fields[place].levels.clone();
                notes.push(describe_levels(column, &levels, stated.is_some(), family)?);
                (Values::Levels(place, levels), table.codes(place)?)
            }
            _ => {
                let named = Named { name: response.name.clone(), value: response.value() };
                let (quantity, values) = learn(&named, support(family))?;
                (Values::Numbers(quantity), values)
            }
        };
        let trials = response.trials.as_ref().map(|trials| learn(trials, TRIALS)).transpose()?;
        if let (Some((_, trials)), Values::Numbers(successes)) = (&trials, &values) {
            let pairs = || observed.iter().zip(trials);
            if let Some((row, (y, n))) = pairs().enumerate().find(|(_, (y, n))| y > n) {
                let problem = format!("counts {y} successes, but there are only {n} trials");
                return Err(FormulaError::in_row(&successes.sources[0].1.name, row, problem));
            }
            observed = crate::design::vector(pairs().map(|(y, n)| y / n.max(1.0)).collect());
        }
        let (mut censoring, mut seen) = (None, 1.0);
        if let Some(stated) = &response.censoring {
            let (flag, flags) =
                learn(&stated.flag, if stated.marks_events { EVENT } else { STATUS })?;
            let count = |wanted: f64| flags.iter().filter(|&&flag| flag == wanted).count();
            let (name, rows) = (&stated.flag.name, table.rows);
            notes.push(match stated.marks_events {
                true => format!(
                    "{} of {rows} rows are censored on the right (`{name}` is 0)",
                    count(0.0)
                ),
                false => format!(
                    "{} of {rows} rows are censored on the right (`{name}` is right or 1), and {} \
                     on the left (left or -1)",
                    count(1.0),
                    count(-1.0)
                ),
            });
            seen = count(f64::from(stated.marks_events)).max(1) as f64 / rows as f64;
            censoring = Some((flag, stated.marks_events));
        }
        let weights =
            response.weights.as_ref().map(|weights| learn(weights, WEIGHT)).transpose()?;
        let imbalance = imbalance(family, &observed, weights.as_ref().map(|pair| &pair.1));
        let (trials, weights) = (trials.map(|pair| pair.0), weights.map(|pair| pair.0));
        let name = formula.outcome();
        Ok(Self { name, values, trials, censoring, weights, notes, observed, seen, imbalance })
    }

    pub(super) fn levels(&self) -> Option<&[String]> {
        if let Values::Levels(_, levels) = &self.values { Some(levels) } else { None }
    }

    /// The levels that have a predictor of their own.
    pub(super) fn classes(&self) -> Option<Dimension> {
        Some(Dimension::labelled(&format!("{}_reduced_dim", self.name), &self.levels()?[1..]))
    }

    /// The scale of the first parameter's predictor beside the `offsets`, and the standard
    /// deviation of the outcome, or for a lognormal of its logarithm.
    pub(super) fn scale(
        &self,
        family: Likelihood,
        link: Link,
        offsets: &[Array],
    ) -> Result<(Scale, f64)> {
        let is_logged = family.base() == Likelihood::LogNormal;
        let offset = |row: usize| offsets.iter().map(|offset| elements(offset)[row]).sum::<f64>();
        let rows = elements(&self.observed).iter().enumerate();
        let rows = rows.filter(|(_, y)| **y > 0.0 || !family.has_zeros());
        let (mut values, offsets): (Vec<_>, Vec<_>) =
            rows.map(|(row, y)| (if is_logged { y.ln() } else { *y }, offset(row))).unzip();
        if values.is_empty() {
            return Err(FormulaError::invalid(
                &self.name,
                "is 0 in every row, so it has no other part to fit",
            ));
        }
        if link == Link::Identity {
            values.iter_mut().zip(&offsets).for_each(|(value, offset)| *value -= offset);
        }
        let ((mean, deviation), mean_offset) =
            (mean_and_deviation(&values), mean_and_deviation(&offsets).0);
        let has_sigma = family.parameters().contains(&"sigma");
        if !deviation.is_finite() {
            return Err(FormulaError::invalid(&self.name, "is too large to square; rescale it"));
        }
        // With no spread, the prior takes its size from the value itself.
        let deviation =
            [deviation, mean.abs(), 1.0].into_iter().find(|size| *size > 0.0).unwrap_or(1.0);
        // Censored values pile up at their limit. A normal's tail with the mass s has a spread near
        // s^(2/3) of the whole, and an exponential's log mean lies ln s from that of its times.
        let deviation = deviation / self.seen.powf(2.0 / 3.0);
        let mut width = WIDTH - self.seen.ln();
        if has_sigma && mean <= 0.0 && link != Link::Identity {
            let problem = format!("has the mean {mean}, but the link {link} needs a positive one");
            return Err(FormulaError::invalid(&self.name, problem));
        }
        let positive = if mean > 0.0 { mean } else { 0.5 / values.len() as f64 };
        let is_share = family.links()[0] == Link::Logit;
        let room = if is_share { positive.min(1.0 - positive).max(0.01) } else { positive };
        if matches!(link, Link::Logit | Link::Probit | Link::Cloglog) {
            // The prior stays at even odds, but must reach those of a rare event.
            width = width.max(self.imbalance);
        }
        let (centre, unit, reach) = match link {
            Link::Identity if has_sigma => (mean, deviation, 1.0),
            Link::Identity => (mean, deviation, 0.1 * (room / deviation).min(1.0)),
            Link::Log => {
                let mean_factor =
                    offsets.iter().map(|offset| (offset - mean_offset).exp()).sum::<f64>();
                let exposure = mean_offset + (mean_factor / offsets.len() as f64).ln();
                (positive.ln() - exposure, 1.0, if is_share { 0.1 * room } else { 0.5 })
            }
            Link::Inverse => (positive.recip() - mean_offset, positive.recip(), 0.05),
            Link::Sqrt => (positive.sqrt() - mean_offset, positive.sqrt(), 0.05),
            Link::Logit => (-mean_offset, 1.0, 1.0),
            Link::Probit | Link::Cloglog => (-mean_offset, 0.6, 0.5),
        };
        Ok((Scale { centre, unit, reach, width, is_spread: link == Link::Identity }, deviation))
    }
}

fn imbalance(family: Likelihood, observed: &Array, weights: Option<&Array>) -> f64 {
    let mut totals = [0.0; CATEGORIES.most];
    for (row, &y) in elements(observed).iter().enumerate() {
        let weight = weights.map_or(1.0, |weights| elements(weights)[row]);
        if family.has_levels() {
            totals[y as usize] += weight;
        } else {
            totals[0] += weight * y;
            totals[1] += weight * (1.0 - y);
        }
    }
    let logs = totals.iter().filter(|total| **total > 0.0).map(|total| total.ln());
    logs.clone().fold(f64::NAN, f64::max) - logs.fold(f64::NAN, f64::min)
}

fn describe_levels(
    name: &str,
    levels: &[String],
    is_stated: bool,
    family: Likelihood,
) -> Result<String> {
    let shown = |separator| levels[..levels.len().min(12)].join(separator);
    let is_numeric = levels.iter().all(|level| level.parse::<f64>().is_ok());
    let problem = match (family, levels) {
        (_, [only]) => format!(
            "is `{only}` in every row; state all its levels, as in `C({name}, levels=[..])`"
        ),
        (Likelihood::Bernoulli, [failure, success]) => {
            return Ok(format!("p is the probability of `{success}`, against `{failure}`"));
        }
        (Likelihood::Bernoulli, _) => format!(
            "has {} values ({}), but a Bernoulli outcome has two; pick one as `{name}['{}']`, or \
             use the family categorical or binomial",
            levels.len(),
            shown(", "),
            levels[1]
        ),
        (Likelihood::Ordinal, _) if !is_stated && !is_numeric => format!(
            "is text, which has no order of its own; list its levels from lowest to highest, as \
             in `ordered({name}, levels=['{}'])`",
            shown("', '")
        ),
        _ => {
            CATEGORIES.check(levels.len())?;
            return Ok(match family {
                Likelihood::Ordinal => format!("the levels are ordered {}", levels.join(" < ")),
                _ => format!("the coefficients are log odds against `{}`", levels[0]),
            });
        }
    };
    Err(FormulaError::invalid(name, problem))
}

/// A family's further parameter, with its default prior. `deviation` is the outcome's.
pub(super) fn parameter(name: &str, family: Likelihood, deviation: f64) -> Unknown {
    let positive = |family, arguments: [f64; 2], typical| {
        Unknown::new(name, Range::Positive, Prior::new(family, &arguments), typical)
    };
    match (name, family.base()) {
        ("sigma", _) => positive(Family::HalfStudentT, [4.0, rounded(deviation)], deviation),
        ("nu", _) => positive(Family::Gamma, [2.0, 0.1], 10.0),
        ("psi", _) => {
            Unknown::new(name, Range::Probability, Prior::new(Family::Beta, &[1.0, 1.0]), 1.0)
        }
        (_, Likelihood::Weibull) => positive(Family::LogNormal, [0.5, 1.5], 1.0),
        (_, Likelihood::NegativeBinomial) => positive(Family::LogNormal, [1.0, 2.0], 2.0),
        _ => positive(Family::LogNormal, [2.0, 2.0], 5.0),
    }
}
