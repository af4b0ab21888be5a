//! Reasons to doubt a set of draws, as data and in words.

use std::collections::HashSet;
use std::fmt;
use std::mem::discriminant;

use flujo_core::{RunWarning, Trace, statistic};

use super::{Row, digits};
use crate::Undefined;
use crate::support::{effective_size, printable};

/// The greatest R-hat to accept, as advised by Vehtari et al. (2021).
pub const RHAT_LIMIT: f64 = 1.01;
/// The least bulk and tail ESS to accept for each chain, on the same advice.
pub const ESS_PER_CHAIN: usize = 100;

/// A message names this many of the worst elements.
const NAMED: usize = 3;

/// A reason to doubt a set of draws. It prints as a finding, and under that a remedy.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// Some transitions diverged.
    Divergences {
        /// How many did.
        count: usize,
        /// The number of draws in all chains.
        total: usize,
    },
    /// Diagnostics that should exist do not. There is one such warning for each kind of reason.
    Undefined {
        /// The names of the elements, each with its reason.
        elements: Vec<(String, Undefined)>,
    },
    /// R-hat is above 1.01.
    HighRhat {
        /// The names of the elements, each with its R-hat, worst first.
        elements: Vec<(String, f64)>,
    },
    /// Bulk or tail ESS is below 100 a chain.
    LowEss {
        /// 100 times the number of chains.
        limit: usize,
        /// The names of the elements, each with the lesser of the two, worst first.
        elements: Vec<(String, f64)>,
    },
    /// Draws in no order were resampled from so few that they are worth less than 100.
    FewEffectiveDraws {
        /// How many independent draws they are worth.
        effective_size: f64,
        /// How many there are.
        total: usize,
    },
    /// Some trajectories were cut short at the maximum tree depth.
    MaxTreeDepth {
        /// How many were.
        count: usize,
        /// The number of draws in all chains.
        total: usize,
    },
    /// One of the sampler's own [warnings](flujo_core::Run::warnings).
    Sampler(RunWarning),
}

/// All the warnings that a trace and its rows call for.
pub(super) fn find(trace: &Trace, rows: &[Row]) -> Vec<Warning> {
    let mut warnings: Vec<_> = trace.run.warnings.iter().cloned().map(Warning::Sampler).collect();
    let total = trace.chains() * trace.draws();
    if let count @ 1.. = trace.divergences() {
        warnings.push(Warning::Divergences { count, total });
    }

    // A matrix that moves may have elements that are fixed by construction, as a correlation's diagonal is.
    let moving: HashSet<_> = rows
        .iter()
        .filter(|row| row.sd.is_ok_and(|sd| sd > 0.0))
        .map(|row| &row.variable)
        .collect();
    let matrices = trace.all_variables().into_iter().filter(|it| it.dimensions.len() == 2);
    let matrices: HashSet<_> = matrices.map(|variable| &variable.name).collect();
    let is_fixed = |row: &Row| {
        row.mcse_mean == Err(Undefined::Constant)
            && moving.contains(&row.variable)
            && matrices.contains(&row.variable)
    };
    let mut undefined = flagged(rows, |row| row.alarming_reason().filter(|_| !is_fixed(row)));
    while let Some(kind) = undefined.first().map(|(_, reason)| discriminant(reason)) {
        let alike = undefined.extract_if(.., |(_, reason)| discriminant(reason) == kind);
        warnings.push(Warning::Undefined { elements: alike.collect() });
    }

    let mut elements = flagged(rows, |row| row.rhat.ok().filter(|&rhat| rhat > RHAT_LIMIT));
    if !elements.is_empty() {
        elements.sort_by(|a, b| b.1.total_cmp(&a.1));
        warnings.push(Warning::HighRhat { elements });
    }

    let limit = ESS_PER_CHAIN * trace.chains();
    let mut elements = flagged(rows, |row| row.least_ess().filter(|&ess| ess < limit as f64));
    if !elements.is_empty() {
        elements.sort_by(|a, b| a.1.total_cmp(&b.1));
        warnings.push(Warning::LowEss { limit, elements });
    }

    if let Some(effective_size) = effective_size(trace.run.origin)
        && effective_size < (ESS_PER_CHAIN as f64).min(0.5 * total as f64)
    {
        warnings.push(Warning::FewEffectiveDraws { effective_size, total });
    }

    let cut = trace.statistic(statistic::REACHED_MAX_TREE_DEPTH);
    if let count @ 1.. = cut.into_iter().flatten().filter(|&&flag| flag != 0.0).count() {
        warnings.push(Warning::MaxTreeDepth { count, total });
    }
    warnings
}

fn flagged<T>(rows: &[Row], evidence: impl Fn(&Row) -> Option<T>) -> Vec<(String, T)> {
    rows.iter().filter_map(|row| evidence(row).map(|found| (row.name.clone(), found))).collect()
}

impl Warning {
    /// What was found, as a sentence.
    pub fn finding(&self) -> String {
        match self {
            Self::Divergences { count, total } => {
                format!("{count} of {total} transitions diverged, so the estimates may be biased.")
            }
            Self::Undefined { elements } => {
                let names = list(elements, |reason| reason.to_string());
                format!("Convergence cannot be checked for {names}.")
            }
            Self::HighRhat { elements } => {
                format!("R-hat is above {RHAT_LIMIT} for {}.", list(elements, digits::rhat))
            }
            Self::LowEss { limit, elements } => {
                format!("Bulk or tail ESS is below {limit} for {}.", list(elements, digits::ess))
            }
            Self::FewEffectiveDraws { effective_size, total } => {
                format!("{total} draws are worth only {}.", digits::ess(*effective_size))
            }
            Self::MaxTreeDepth { count, total } => {
                format!("{count} of {total} trajectories were cut at the maximum tree depth.")
            }
            Self::Sampler(warning) => {
                warning.to_string().lines().map(printable).collect::<Vec<_>>().join("\n  ")
            }
        }
    }

    /// What to do about it, unless the finding says.
    pub fn remedy(&self) -> Option<&'static str> {
        Some(match self {
            Self::Divergences { .. } => {
                "Raise the target acceptance; if they remain, reparameterise or tighten the priors."
            }
            Self::Undefined { elements } => match elements.first()?.1 {
                Undefined::TooFewDraws { .. } => "Take more draws.",
                Undefined::Tied => {
                    "A continuous draw seldom repeats. Look for stuck chains or draws on a bound."
                }
                Undefined::NotFinite { .. } => {
                    "Look for an overflow, a division by 0, or a logarithm or root of a negative."
                }
                Undefined::Setting { .. } => "Correct the origin that the trace records.",
                _ => {
                    "The chains are stuck. Check the starting values and the scales of the priors."
                }
            },
            Self::HighRhat { .. } => {
                "The chains disagree. Run them longer; if that fails, look for several modes."
            }
            Self::LowEss { .. } => {
                "The estimates and their errors are unreliable. Take more draws, or reparameterise."
            }
            Self::FewEffectiveDraws { .. } => {
                "The estimates and their errors are unreliable. Take more draws, or use NUTS."
            }
            Self::MaxTreeDepth { .. } => {
                "That slows the chains. Raise the depth, or rescale and decorrelate the parameters."
            }
            Self::Sampler(_) => return None,
        })
    }
}

/// The first few elements with their evidence, and a count of the rest.
fn list<T: Copy>(elements: &[(String, T)], show: impl Fn(T) -> String) -> String {
    let item =
        |(name, evidence): &(String, T)| format!("`{}` ({})", printable(name), show(*evidence));
    let named = elements.iter().take(NAMED).map(item).collect::<Vec<_>>().join(", ");
    match elements.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.finding())?;
        self.remedy().map_or(Ok(()), |remedy| write!(out, "\n  {remedy}"))
    }
}
