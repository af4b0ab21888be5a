//! A quick look at every element, which picks those whose R-hat and ESS are worth computing.
//!
//! Each draw is put in one of seven classes by five rough quantiles. The class counts in batches of
//! draws give autocorrelation times for stand-ins of the normal scores, the folded scores and both
//! tails, with no sort and no Fourier transform.

use flujo_core::{Dimension, Role, Trace, Variable};
use flujo_diagnostics::RHAT_LIMIT;
use rayon::prelude::*;

/// The quantiles are those of this many draws.
const SAMPLE: usize = 200;
/// The number of batches in half a chain.
const BATCHES: usize = 8;
/// Elements are copied out together, two cache lines at a time.
const TILE: usize = 16;

/// An element is doubtful once the autocorrelation time from batches, or from half chains, reaches
/// this share of the greatest that would pass.
const BATCH_MARGIN: f64 = 0.35;
const HALF_MARGIN: f64 = 0.5;

/// Draws below the 5%, 25% and 50% quantiles, at the median, and above 50%, 75% and 95%.
type Counts = [f64; 7];

/// A value for each class: the mean normal score, that of the folded draws, and the two tails.
const SERIES: [Counts; 4] = [
    [-2.06, -1.07, -0.32, 0.0, 0.32, 1.07, 2.06],
    [1.75, 0.56, -0.8, -0.8, -0.8, 0.56, 1.75],
    [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0],
];

/// The elements that may have an R-hat above the limit or an ESS below `least_ess`, worst first.
pub(super) fn doubtful(trace: &Trace, least_ess: f64) -> Vec<(&Variable, usize)> {
    let mut found = scores(trace, least_ess);
    for stored in trace.stored() {
        for block in stored.blocks() {
            let (mut part, whole) = (Trace::new(trace.chains(), trace.draws()), stored.variable());
            let variable = Variable::new("", whole.role, vec![Dimension::unnamed(block.len())]);
            // The summary reports draws that cannot be read.
            if stored.read(block.clone()).and_then(|values| part.insert(variable, values)).is_ok() {
                let scores = scores(&part, least_ess).into_iter();
                found.extend(
                    scores.map(|(score, _, element)| (score, whole, block.start + element)),
                );
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, variable, element)| (variable, element)).collect()
}

/// The doubtful elements of the variables in memory, each after its score.
fn scores(trace: &Trace, least_ess: f64) -> Vec<(f64, &Variable, usize)> {
    let tiles = trace.variables().iter().flat_map(|draws| {
        let size = draws.variable().size();
        (0..size).step_by(TILE).map(move |first| (draws, first..size.min(first + TILE)))
    });
    let (chains, length) = (trace.chains(), trace.draws());
    let count = chains * length;
    let tiles = tiles.collect::<Vec<_>>().into_par_iter().with_min_len(8);
    let scores = tiles.map_init(Vec::new, |columns, (draws, elements)| {
        let values = draws.flat().to_slice().expect("a trace is stored in row-major order");
        columns.resize(elements.len() * count, 0.0);
        for (draw, row) in values.chunks_exact(draws.variable().size()).enumerate() {
            for (column, &value) in row[elements.clone()].iter().enumerate() {
                columns[column * count + draw] = value;
            }
        }
        let must_move = draws.variable().role == Role::Parameter;
        let scores = elements.zip(columns.chunks_exact(count.max(1))).map(|(element, column)| {
            (doubt(column, length, least_ess, must_move), draws.variable(), element)
        });
        scores.filter(|(score, ..)| *score > 1.0).collect::<Vec<_>>()
    });
    scores.collect::<Vec<_>>().concat()
}

/// Above 1 if chains of this `length`, which lie end to end, need a closer look.
fn doubt(column: &[f64], length: usize, least_ess: f64, must_move: bool) -> f64 {
    let batch = length / (2 * BATCHES);
    if batch < 8 {
        return f64::INFINITY;
    }
    let quantiles = rough_quantiles(column);
    let halves = column.chunks_exact(length).flat_map(|chain| chain.chunks_exact(length / 2));
    let batches = halves.flat_map(|half| {
        let edge = |index: usize| index * half.len() / BATCHES;
        (0..BATCHES).map(move |index| &half[edge(index)..edge(index + 1)])
    });
    let batches: Vec<_> = batches.map(|draws| classify(draws, quantiles)).collect();
    let halves: Vec<_> = batches.chunks(BATCHES).map(sum).collect();
    let total = sum(&halves);

    let by_ess = column.len() as f64 / least_ess;
    let by_rhat = (RHAT_LIMIT * RHAT_LIMIT - 1.0) * (length / 2) as f64;
    let scores = SERIES.iter().map(|series| {
        let centre = mean(series, &total);
        let variance = mean(&series.map(|value| (value - centre).powi(2)), &total);
        if variance < 1e-12 {
            return if must_move { f64::INFINITY } else { 0.0 };
        }
        let time = |groups: &[Counts]| {
            let square = |counts: &Counts| size(counts) * (mean(series, counts) - centre).powi(2);
            groups.iter().map(square).sum::<f64>() / (groups.len() - 1) as f64 / variance
        };
        let from_batches = time(&batches) / (BATCH_MARGIN * by_ess);
        from_batches.max(time(&halves) / (HALF_MARGIN * by_ess.min(by_rhat)))
    });
    scores.fold(0.0, f64::max)
}

fn rough_quantiles(column: &[f64]) -> [f64; 5] {
    // An odd step does not fall in with chains that alternate.
    let step = (column.len() / SAMPLE) | 1;
    let mut sample: Vec<_> = column.iter().step_by(step).copied().collect();
    let (count, mut rest, mut passed) = (sample.len(), &mut sample[..], 0);
    [5, 25, 50, 75, 95].map(|percent| {
        let rank = count * percent / 100;
        let (_, quantile, above) =
            std::mem::take(&mut rest).select_nth_unstable_by(rank - passed, f64::total_cmp);
        (rest, passed) = (above, rank + 1);
        *quantile
    })
}

fn classify(draws: &[f64], quantiles: [f64; 5]) -> Counts {
    let below = |at: usize| count(draws, |draw| draw < quantiles[at]);
    let not_above = |at: usize| draws.len() - count(draws, |draw| draw > quantiles[at]);
    let ends =
        [0, below(0), below(1), below(2), not_above(2), not_above(3), not_above(4), draws.len()];
    std::array::from_fn(|class| ends[class + 1].saturating_sub(ends[class]) as f64)
}

/// A sum with no check for overflow runs a vector at a time in every profile.
fn count(draws: &[f64], holds: impl Fn(f64) -> bool) -> usize {
    draws.iter().fold(0, |count: usize, &draw| count.wrapping_add(holds(draw).into()))
}

fn sum(groups: &[Counts]) -> Counts {
    std::array::from_fn(|class| groups.iter().map(|counts| counts[class]).sum())
}

fn size(counts: &Counts) -> f64 {
    counts.iter().sum()
}

fn mean(series: &Counts, counts: &Counts) -> f64 {
    series.iter().zip(counts).map(|(value, count)| value * count).sum::<f64>() / size(counts)
}

#[cfg(test)]
mod tests {
    use flujo_core::{Purpose, Seed};
    use flujo_diagnostics::Summary;
    use flujo_distributions::{Normal, Univariate};
    use ndarray::Array3;
    use rand::RngExt;

    use super::*;

    /// Autoregressive chains, of which `fault` may change the last.
    fn chains(count: usize, memory: f64, fault: fn(f64, f64, usize) -> f64) -> Trace {
        let stream = &mut Seed(count as u64).stream(Purpose::Chain, memory.to_bits());
        let mut values = Array3::zeros((4, 1000, count));
        for element in 0..count {
            let (strength, mut state) = (stream.random::<f64>(), 0.0);
            for (chain, draw) in ndarray::indices((4, 1000)) {
                let noise = Normal::STANDARD.draw(stream).unwrap();
                state = memory * state + (1.0 - memory * memory).sqrt() * noise;
                values[[chain, draw, element]] =
                    if chain == 3 { fault(state, strength, draw) } else { state };
            }
        }
        let mut trace = Trace::new(4, 1000);
        let variable = Variable::new("x", Role::Parameter, vec![Dimension::unnamed(count)]);
        trace.insert(variable, values).unwrap();
        trace
    }

    #[test]
    fn whatever_fails_the_exact_check_is_doubted() {
        let faults: [fn(f64, f64, usize) -> f64; 5] = [
            |x, _, _| x,
            |x, strength, _| x + 0.6 * strength,
            |x, strength, _| x * (1.0 + strength),
            |x, strength, draw| if (draw as f64) < 150.0 * strength { -3.0 } else { x },
            |x, strength, draw| x + strength * (draw as f64 / 500.0 - 1.0),
        ];
        let mut failures = 0;
        for (fault, memory) in faults.into_iter().flat_map(|f| [0.0, 0.5, 0.8].map(|m| (f, m))) {
            let trace = chains(100, memory, fault);
            let doubted: Vec<_> = doubtful(&trace, 400.0).iter().map(|found| found.1).collect();
            for (element, row) in Summary::of(&trace).rows().iter().enumerate() {
                if row.rhat.unwrap() > RHAT_LIMIT || row.least_ess().unwrap() < 400.0 {
                    failures += 1;
                    assert!(doubted.contains(&element), "{memory}: {row:?}");
                }
            }
        }
        assert!(failures > 500, "{failures}");
    }

    #[test]
    fn chains_that_mix_well_are_seldom_doubted() {
        assert!(doubtful(&chains(500, 0.2, |x, _, _| x), 400.0).len() < 25);
    }
}
