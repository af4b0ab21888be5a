//! What a run says of itself: the steps that it took, and its doubts about the draws.

use std::fmt;

use flujo_core::{BlockKind, Layout, RunWarning, Trace, WarningKind, statistic};
use ndarray::{ArrayView3, Axis};

use crate::algebra::index_of_greatest;
use crate::chain::Chain;
use crate::integer::{Sweep, is_enumerated};
use crate::space::{Integer, Space};
use crate::warmup::{AGREEMENT, Moments, disagreements};

/// Shorter chains than this are not expected to agree, or even to move.
const LEAST_JUDGED: usize = 100;

/// A step's name, and the indices of the variables that it moves.
pub(crate) type Move = (String, Vec<usize>);

/// Something that is watched for drift or disagreement.
#[derive(Clone, Debug)]
pub(crate) enum Feature {
    Element(String),
    LogDensity,
}

impl Feature {
    pub(crate) fn concerned_in(&self, warning: RunWarning) -> RunWarning {
        match self {
            Self::Element(name) => warning.about(name),
            Self::LogDensity => warning,
        }
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Element(name) => write!(out, "`{name}`"),
            Self::LogDensity => write!(out, "the log density"),
        }
    }
}

/// NUTS, with what it chose for itself.
pub(crate) fn nuts(chains: &[&Chain<'_>], space: &Space<'_>) -> Move {
    let mut nuts = match chains.iter().map(|chain| chain.state.metric.rank()).max() {
        None | Some(0) => "NUTS with a diagonal metric".to_owned(),
        Some(rank) => format!("NUTS with a low-rank metric (rank {rank})"),
    };
    let centring = &chains[0].density.coordinates.description;
    if !centring.is_empty() {
        nuts += &format!(" and {centring}");
    }
    let blocks = space.layout.blocks().iter().filter(|block| !block.coordinates.is_empty());
    let continuous = blocks.filter(|block| block.kind == BlockKind::Continuous);
    (nuts, continuous.map(|block| block.variable).collect())
}

/// These steps and those of the `swept` coordinates, with the variables that each one moves unless
/// the first moves all.
pub(crate) fn method(mut moves: Vec<Move>, space: &Space<'_>, swept: &[Integer]) -> String {
    if space.layout.dimension() == 0 {
        return "independent draws".to_owned();
    }
    if moves.len() == 1 && swept.is_empty() {
        return moves.swap_remove(0).0;
    }
    for (step, enumerated) in [("Gibbs", true), ("Metropolis", false)] {
        let ranges = swept.iter().filter(|range| is_enumerated(range) == enumerated);
        moves.push((step.to_owned(), ranges.map(|range| range.variable).collect()));
    }
    let describe = |(step, mut variables): Move| {
        variables.dedup();
        let name = |&variable: &usize| format!("`{}`", space.layout.variables()[variable].name);
        let names: Vec<_> = variables.iter().map(name).collect();
        (!names.is_empty()).then(|| format!("{step} for {}", names.join(", ")))
    };
    moves.into_iter().filter_map(describe).collect::<Vec<_>>().join("; ")
}

/// A warning if the log density was NaN at any points. `fate` says where, and what became of them.
pub(crate) fn undefined(count: u64, fate: &str) -> Option<RunWarning> {
    let evidence = || format!("the log density or its gradient was NaN at {count} points{fate}");
    let remedy = "bound the parameters so that the model is defined everywhere";
    (count > 0).then(|| RunWarning::new(WarningKind::Undefined, evidence(), remedy))
}

/// A warning if trajectories often fail to turn, which is how a flat direction shows.
pub(crate) fn endless_trajectories(
    trace: &Trace,
    chains: &[&Chain<'_>],
    space: &Space<'_>,
) -> Option<RunWarning> {
    let shares = trace.statistic(statistic::REACHED_MAX_TREE_DEPTH)?.mean_axis(Axis(1))?;
    let (chain, share) = chains.iter().zip(shares).find(|(_, share)| *share > 0.25)?;
    let widest = space.continuous_name(index_of_greatest(chain.state.metric.scale()));
    Some(
        RunWarning::new(
            WarningKind::Improper,
            format!(
                "{:.0}% of a chain's trajectories never turned back, so the posterior may be \
             improper or nearly so; it is widest in `{widest}`",
                100.0 * share
            ),
            "give every parameter a proper prior",
        )
        .about(widest),
    )
}

/// A warning if a chain never moved a continuous parameter, or the halves of the chains disagree
/// widely on any parameter or on the log density. That is how steps without a gradient show an
/// improper posterior.
pub(crate) fn unsettled(trace: &Trace, layout: &Layout) -> Option<RunWarning> {
    (trace.draws() >= LEAST_JUDGED).then_some(())?;
    let is_discordant = |ratio: f64| ratio > AGREEMENT || ratio.is_nan();
    let ratios = |draws: &[f64], size: usize| {
        let chains = draws.chunks(trace.draws() * size);
        let halves = chains.flat_map(|it| <[_; 2]>::from(it.split_at(trace.draws() / 2 * size)));
        disagreements(&halves.map(|rows| Moments::new(rows, size, size)).collect::<Vec<_>>())
    };
    let mut worst: Option<(f64, Feature)> = None;
    for block in layout.blocks().iter().filter(|block| !block.coordinates.is_empty()) {
        let variable = &layout.variables()[block.variable];
        let (mut is_still, mut all_ratios) = (vec![true; trace.chains()], Vec::new());
        let mut examine = |draws: ArrayView3<'_, f64>| {
            let (size, draws) = (draws.dim().2, draws.to_slice()?);
            for (is_still, chain) in is_still.iter_mut().zip(draws.chunks(trace.draws() * size)) {
                *is_still &= chain[size..] == chain[..chain.len() - size];
            }
            all_ratios.extend(ratios(draws, size));
            Some(())
        };
        if let Some(stored) = trace.stored().iter().find(|it| it.variable().name == variable.name) {
            // The summary reports draws that cannot be read.
            stored.blocks().try_for_each(|elements| examine(stored.read(elements).ok()?.view()))?;
        } else {
            let Ok(draws) = trace.get(&variable.name) else { continue };
            examine(draws.flat())?;
        }
        if block.kind == BlockKind::Continuous && is_still.contains(&true) {
            return Some(
                RunWarning::new(
                    WarningKind::Stuck,
                    format!(
                        "a chain never moved `{}`, since every step was rejected",
                        variable.name
                    ),
                    "make the steps shorter, or use a method that tunes them",
                )
                .about(&variable.name),
            );
        }
        for (element, ratio) in all_ratios.into_iter().enumerate() {
            if is_discordant(ratio) && worst.as_ref().is_none_or(|worst| ratio > worst.0) {
                worst = Some((ratio, Feature::Element(variable.element_name(element))));
            }
        }
    }
    let name = worst.map(|worst| worst.1).or_else(|| {
        let log_densities = trace.statistic(statistic::LOG_DENSITY)?.to_slice()?;
        is_discordant(ratios(log_densities, 1)[0]).then_some(Feature::LogDensity)
    });
    name.map(|name| {
        name.concerned_in(RunWarning::new(
            WarningKind::Unsettled,
            format!(
                "the chains had not settled on {name}, so the posterior may be improper or have \
                 several modes, or the steps may be too short"
            ),
            "check the priors, or draw more",
        ))
    })
}

/// A warning for each discrete variable of which no element could change alone. Chains that share
/// a start would then agree, and be wrong.
pub(crate) fn locked_variables<'s>(
    sweeps: impl Iterator<Item = &'s Sweep>,
    space: &Space<'_>,
    swept: &[Integer],
) -> Vec<RunWarning> {
    let mut sites: Vec<_> = swept.iter().map(|range| (range, false)).collect();
    for sweep in sweeps {
        sites.iter_mut().zip(sweep.choices()).for_each(|(site, has)| site.1 |= has);
    }
    sites.retain(|(range, _)| range.count() > 1.0);
    let variables = sites.chunk_by(|one, next| one.0.variable == next.0.variable);
    let locked = variables.filter(|sites| sites.iter().all(|(_, has_choice)| !has_choice));
    let warnings = locked.map(|sites| {
        let name = &space.layout.variables()[sites[0].0.variable].name;
        RunWarning::new(
            WarningKind::Locked,
            format!(
                "`{name}` never left its start, since every change to one element alone was \
                 impossible"
            ),
            "if a constraint such as a fixed total ties it to other unknowns, make one of \
                 them a function of the rest",
        )
        .about(name)
    });
    warnings.collect()
}
