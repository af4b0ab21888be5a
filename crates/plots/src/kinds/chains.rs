//! How the chains moved: traces, ranks, autocorrelation and energy.

use flujo_core::{Trace, statistic};
use flujo_diagnostics::support::divergent_draws;
use flujo_diagnostics::{self as diagnostics, Binning, EBFMI_LIMIT, Kde, Undefined};
use ndarray::{ArrayView1, ArrayView2, aview1};

use super::samples::{Estimate, bars, beyond_bins};
use super::selection::{Element, choose};
use super::{MOST_PANELS, are_whole};
use crate::error::{About, Result, unsuitable};
use crate::{Axis, Color, Figure, Geometry, Mark, Panel, Point, Ticks, number};

const MOST_ROWS: usize = 20;
const MOST_CHAINS: usize = 16;
const MOST_LAG: usize = 100;
const RANK_BINS: usize = 20;

/// For each element, the density of each chain (a histogram, for whole numbers) beside its draws in
/// order. Divergences are marked beneath both. Healthy chains overlap, and look like noise.
///
/// # Errors
///
/// If a name is unknown, or there are no draws.
pub fn trace(trace: &Trace, names: &[&str]) -> Result<Figure> {
    let divergent = divergent_draws(trace);
    in_rows(trace, names, |_, element| {
        [densities(element, &divergent), history(element, &divergent).weight(1.7)]
    })
}

/// As [`trace`], with [rank histograms](ranks) in place of the draws in order.
///
/// # Errors
///
/// As for [`trace`].
pub fn trace_ranks(trace: &Trace, names: &[&str]) -> Result<Figure> {
    let divergent = divergent_draws(trace);
    in_rows(trace, names, |_, element| [densities(element, &divergent), rank_panel(element)])
}

/// The draws in order, beside a sideways histogram of them all on the same axis.
///
/// # Errors
///
/// As for [`trace`].
pub fn trace_histogram(trace: &Trace, names: &[&str]) -> Result<Figure> {
    let divergent = divergent_draws(trace);
    in_rows(trace, names, |row, element| {
        let mut history = history(element, &divergent).weight(3.5);
        history.y.group = Some(row + 1);
        let side = Panel { sideways: true, ..Panel::new(history.y.clone(), Axis::density()) };
        let side = side.or_say(|panel| {
            let histogram = Binning::default().histogram(element.draws)?;
            panel.notes.extend(beyond_bins(&histogram));
            let bars = bars(&histogram.edges, &histogram.density());
            panel.marks.push(bars.color(Color::Grey).named("histogram"));
            Ok::<_, Undefined>(())
        });
        [history, side]
    })
}

/// For each element, a histogram of each chain's ranks among all the draws. Chains that agree are
/// flat, at the dashed line.
///
/// # Errors
///
/// As for [`trace`].
pub fn ranks(trace: &Trace, names: &[&str]) -> Result<Figure> {
    Ok(in_grid(trace, names, rank_panel)?.noting(chain_note(trace)))
}

/// For each element, each chain's autocorrelation up to lag 100. The sooner it falls to 0 the better.
///
/// # Errors
///
/// As for [`trace`].
pub fn autocorrelation(trace: &Trace, names: &[&str]) -> Result<Figure> {
    let figure = in_grid(trace, names, |element| {
        Panel::new(Axis::new("lag").whole(true), "autocorrelation").or_say(|panel| {
            let chains = diagnostics::autocorrelation(element.draws, MOST_LAG)?;
            if let Some(Err(reason)) =
                chains.first().filter(|_| chains.iter().all(|chain| chain.is_err()))
            {
                return Err(*reason);
            }
            // The autocorrelations of n independent draws are about normal, with sd 1/√n.
            let (length, zero) = (element.draws.ncols(), Mark::new(Geometry::Horizontal(0.0)));
            let noise = 1.96 / (length as f64).sqrt();
            let strip =
                Geometry::Bars(vec![[[0.0, -noise], [MOST_LAG.min(length - 1) as f64, noise]]]);
            panel.marks.extend([
                Mark::new(strip)
                    .color(Color::Grey)
                    .opacity(0.2)
                    .label("95% range for independent draws"),
                zero,
            ]);
            for (chain, values) in chains.iter().enumerate().take(MOST_CHAINS) {
                match values {
                    Ok(values) => {
                        panel.marks.push(of_chain(in_order(aview1(values)).size(1.3), chain))
                    }
                    Err(reason) => panel.subtitle = format!("chain {chain}: {reason}"),
                }
            }
            Ok(())
        })
    })?;
    Ok(figure.share_x().share_y().noting(chain_note(trace)))
}

/// The distribution of the energy against that of its changes from draw to draw, with each chain's
/// E-BFMI. If the changes are much the narrower, the sampler is slow to reach the tails.
///
/// # Errors
///
/// If the trace has no energy, or it is constant or not finite.
pub fn energy(trace: &Trace) -> Result<Figure> {
    let energy = trace.statistic(statistic::ENERGY).ok_or_else(|| {
        unsuitable("the trace has no energy", "draw it for NUTS or HMC, which record one")
    })?;
    let ebfmi = diagnostics::ebfmi(energy).about("energy")?;
    let least = ebfmi.iter().copied().fold(f64::INFINITY, f64::min);
    let listed: Vec<_> = ebfmi.iter().map(|&value| number::to_place(value, -2)).collect();
    let listed = match listed.len() {
        ..=8 => format!("E-BFMI by chain: {}", listed.join(", ")),
        _ => format!("least E-BFMI: {}", number::to_place(least, -2)),
    };
    let mut panel = Panel::new("energy, less its mean", Axis::density())
        .subtitle(format!("{listed} (below {EBFMI_LIMIT} is a warning)"));
    let both = diagnostics::energy_distributions(energy).about("energy")?;
    let samples = [("marginal energy", &both.marginal), ("change in energy", &both.transitions)];
    for (series, (label, values)) in samples.into_iter().enumerate() {
        let estimate = Estimate::smooth(Kde::default(), aview1(values)).about("energy")?;
        panel.marks.extend(estimate.tint().map(|tint| tint.color(Color::Series(series))));
        estimate.add_to(&mut panel, |line| line.color(Color::Series(series)).label(label));
    }
    Ok(panel.into())
}

/// A titled panel for each element.
pub(super) fn in_grid(
    trace: &Trace,
    names: &[&str],
    panel: impl Fn(&Element<'_>) -> Panel,
) -> Result<Figure> {
    let (elements, note) = choose(trace, names, MOST_PANELS)?;
    let panels = elements.iter().map(|element| panel(element).title(&element.name));
    Ok(Figure::wrapped(panels.collect()).noting(note))
}

/// A row of two panels for each element.
fn in_rows(
    trace: &Trace,
    names: &[&str],
    row: impl Fn(usize, &Element<'_>) -> [Panel; 2],
) -> Result<Figure> {
    let (elements, note) = choose(trace, names, MOST_ROWS)?;
    let panels = elements.iter().enumerate().flat_map(|(index, element)| row(index, element));
    let height = if elements.len() <= 2 { 150.0 } else { 100.0 };
    Ok(Figure::new(panels, 2)
        .width(800.0)
        .panel_height(height)
        .noting(note)
        .noting(chain_note(trace)))
}

fn chain_note(trace: &Trace) -> Option<String> {
    let chains = trace.chains();
    (chains > MOST_CHAINS)
        .then(|| format!("Only the first {MOST_CHAINS} of {chains} chains are shown."))
}

fn chains(draws: ArrayView2<'_, f64>) -> impl Iterator<Item = (usize, ArrayView1<'_, f64>)> {
    draws.into_outer_iter().enumerate().take(MOST_CHAINS)
}

fn of_chain(mark: Mark, chain: usize) -> Mark {
    mark.color(Color::Series(chain)).label(format!("chain {chain}"))
}

pub(super) fn in_order(values: ArrayView1<'_, f64>) -> Mark {
    Mark::line(values.iter().enumerate().map(|(index, &value)| [index as f64, value]))
}

fn rug(values: impl Iterator<Item = f64>) -> Option<Mark> {
    let values: Vec<_> = values.collect();
    let mark = |values| Mark::new(Geometry::Rug(values)).color(Color::Alarm).opacity(1.0);
    (!values.is_empty()).then(|| mark(values).label("divergence"))
}

fn densities(element: &Element<'_>, divergent: &[(usize, usize)]) -> Panel {
    Panel::new(element.name.as_str(), Axis::density()).or_say(|panel| {
        // This names the chain of a draw that is not finite, which the chain alone could not.
        diagnostics::quantile(element.draws, 0.5)?;
        for (chain, draws) in chains(element.draws) {
            Estimate::of(draws)?.add_to(panel, |line| of_chain(line.size(1.3), chain));
        }
        panel.marks.extend(rug(divergent.iter().map(|&at| element.draws[at])));
        Ok::<_, Undefined>(())
    })
}

fn history(element: &Element<'_>, divergent: &[(usize, usize)]) -> Panel {
    let x = Axis::new("draw").whole(true).group(0);
    let y = Axis::new(&element.name).whole(are_whole(element.draws));
    let opacity = if element.draws.nrows() == 1 { 1.0 } else { 0.7 };
    let line = |(chain, draws)| of_chain(in_order(draws).size(0.8).opacity(opacity), chain);
    let rug = rug(divergent.iter().map(|&(_, draw)| draw as f64));
    Panel::new(x, y).with_all(chains(element.draws).map(line)).with_all(rug)
}

/// Chain `c` stands on the line y = c.
fn rank_panel(element: &Element<'_>) -> Panel {
    let shown = element.draws.nrows().min(MOST_CHAINS);
    let names = (0..shown).map(|chain| (chain as f64 + 0.4, chain.to_string())).collect();
    let y = Axis::new("chain").ticks(Ticks::Named(names)).limits(0.0, shown as f64);
    Panel::new(Axis::new("rank among all draws").whole(true).group(0), y).or_say(|panel| {
        let histogram =
            diagnostics::rank_histogram(element.draws, RANK_BINS.min(element.draws.ncols()))?;
        let unit = 0.92 / histogram.counts.iter().copied().fold(0.0, f64::max);
        let (edges, mut expected) = (&histogram.edges, Vec::<[Point; 2]>::new());
        for (chain, counts) in chains(histogram.counts.view()) {
            let floor = chain as f64;
            let bar =
                |(ends, count): (&[f64], &f64)| [[ends[0], floor], [ends[1], floor + unit * count]];
            let bars = Mark::new(Geometry::Bars(edges.windows(2).zip(counts).map(bar).collect()));
            panel
                .marks
                .push(bars.color(Color::Series(chain)).named(format!("ranks of chain {chain}")));
            expected.push(
                [0, edges.len() - 1].map(|end| [edges[end], floor + unit * histogram.expected]),
            );
        }
        let line = Mark::lines(expected).color(Color::Ink).size(0.9).dashed(true);
        panel.marks.push(line.label("expected if the chains agree"));
        if element.draws.nrows() == 1 {
            panel.notes.push("The ranks of a single chain are always flat: run several.".into());
        }
        Ok::<_, Undefined>(())
    })
}
