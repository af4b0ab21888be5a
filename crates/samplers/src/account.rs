//! What a run says of itself: the steps that it took, and its doubts about the draws.

use flujo_core::{BlockKind, Trace, statistic};
use ndarray::Axis;

use crate::chain::Chain;
use crate::integer::is_enumerated;
use crate::space::Space;
use crate::vector::index_of_greatest;

/// The steps, with the variables that each one moves if not all are continuous.
pub(crate) fn method(chains: &[Chain<'_>], space: &Space<'_>) -> String {
    if space.layout.dimension() == 0 {
        return "independent draws".to_owned();
    }
    let nuts = match chains.iter().map(|chain| chain.state.metric.rank()).max() {
        None | Some(0) => "NUTS with a diagonal metric".to_owned(),
        Some(rank) => format!("NUTS with a low-rank metric (rank {rank})"),
    };
    if space.integers.is_empty() {
        return nuts;
    }
    let blocks = space.layout.blocks().iter().filter(|block| !block.coordinates.is_empty());
    let continuous = blocks.filter(|block| block.kind == BlockKind::Continuous);
    let integers = |enumerated: bool| {
        let ranges = space.integers.iter().filter(|range| is_enumerated(range) == enumerated);
        ranges.map(|range| range.variable).collect()
    };
    let steps = [
        (nuts.as_str(), continuous.map(|block| block.variable).collect()),
        ("Gibbs", integers(true)),
        ("Metropolis", integers(false)),
    ];
    let describe = |(step, mut variables): (&str, Vec<usize>)| {
        variables.dedup();
        let name = |&variable: &usize| format!("`{}`", space.layout.variables()[variable].name);
        let names: Vec<_> = variables.iter().map(name).collect();
        (!names.is_empty()).then(|| format!("{step} for {}", names.join(", ")))
    };
    steps.into_iter().filter_map(describe).collect::<Vec<_>>().join("; ")
}

/// A warning if trajectories often fail to turn, which is how a flat direction shows.
pub(crate) fn endless_trajectories(
    trace: &Trace,
    chains: &[Chain<'_>],
    space: &Space<'_>,
) -> Option<String> {
    let shares = trace.statistic(statistic::REACHED_MAX_TREE_DEPTH)?.mean_axis(Axis(1))?;
    let (chain, share) = chains.iter().zip(shares).find(|(_, share)| *share > 0.25)?;
    let widest = index_of_greatest(chain.state.metric.scale());
    Some(format!(
        "{:.0}% of a chain's trajectories never turned back, so the posterior may be improper or \
         nearly so; it is widest in `{}`; give every parameter a proper prior",
        100.0 * share,
        space.continuous_name(widest)
    ))
}

/// A warning for each discrete variable of which no element could change alone. Chains that share
/// a start would then agree, and be wrong.
pub(crate) fn locked_variables(chains: &[Chain<'_>], space: &Space<'_>) -> Vec<String> {
    let mut sites: Vec<_> = space.integers.iter().map(|range| (range, false)).collect();
    for chain in chains {
        sites.iter_mut().zip(chain.state.sweep.choices()).for_each(|(site, has)| site.1 |= has);
    }
    sites.retain(|(range, _)| range.count() > 1.0);
    let variables = sites.chunk_by(|one, next| one.0.variable == next.0.variable);
    let locked = variables.filter(|sites| sites.iter().all(|(_, has_choice)| !has_choice));
    let warnings = locked.map(|sites| {
        format!(
            "`{}` never left its start, since every change to one element alone was impossible; \
             if a constraint such as a fixed total ties it to other unknowns, make one of them a \
             function of the rest",
            space.layout.variables()[sites[0].0.variable].name
        )
    });
    warnings.collect()
}
