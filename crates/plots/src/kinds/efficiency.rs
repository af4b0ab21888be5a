//! What a run is worth: effective sample sizes, and the ELBO.

use flujo_core::{Origin, Trace};
use flujo_diagnostics::{self as diagnostics, ESS_PER_CHAIN, GrowingEss, Undefined};
use ndarray::{ArrayView2, aview1};

use super::chains::{in_grid, in_order};
use crate::error::{About, Result, unsuitable};
use crate::{Axis, Color, Figure, Geometry, Mark, Panel};

const STEPS: usize = 20;

/// A label, and the ESS at each x.
type Series = (&'static str, Vec<(f64, std::result::Result<f64, Undefined>)>);

/// For each element, the ESS of the probability of each twentieth of its distribution. A dip shows
/// where the chains get stuck.
///
/// # Errors
///
/// If a name is unknown, there are no draws, or they are not from Markov chains.
pub fn ess_by_region(trace: &Trace, names: &[&str]) -> Result<Figure> {
    efficiency(trace, names, Axis::new("quantile").limits(0.0, 1.0), |draws| {
        let regions = diagnostics::ess_by_region(draws, STEPS)?;
        let regions =
            regions.iter().map(|region| (region.lower.midpoint(region.upper), region.ess));
        Ok(vec![("ESS of a small interval", regions.collect())])
    })
}

/// For each element, the ESS of its quantiles.
///
/// # Errors
///
/// As for [`ess_by_region`].
pub fn ess_by_quantile(trace: &Trace, names: &[&str]) -> Result<Figure> {
    efficiency(trace, names, Axis::new("quantile").limits(0.0, 1.0), |draws| {
        let probabilities = (0..STEPS).map(|step| (step as f64 + 0.5) / STEPS as f64);
        let ess = probabilities
            .map(|probability| (probability, diagnostics::ess_quantile(draws, probability)));
        Ok(vec![("ESS of the quantile", ess.collect())])
    })
}

/// For each element, bulk and tail ESS as the chains grow. Both should rise in a straight line.
///
/// # Errors
///
/// As for [`ess_by_region`].
pub fn ess_by_draws(trace: &Trace, names: &[&str]) -> Result<Figure> {
    efficiency(trace, names, Axis::rising("draws in all chains").whole(true), |draws| {
        let mut steps = diagnostics::ess_by_draws(draws, STEPS)?;
        // That the first steps are too short for an ESS says nothing of the chains.
        let is_long = |step: &GrowingEss| !matches!(step.bulk, Err(Undefined::TooFewDraws { .. }));
        steps.drain(..steps.iter().position(is_long).unwrap_or(0));
        Ok(vec![
            ("bulk ESS", steps.iter().map(|step| (step.draws as f64, step.bulk)).collect()),
            ("tail ESS", steps.iter().map(|step| (step.draws as f64, step.tail)).collect()),
        ])
    })
}

/// The line that an ESS should pass.
pub(super) fn enough(chains: usize, line: fn(f64) -> Geometry) -> Mark {
    Mark::new(line((ESS_PER_CHAIN * chains) as f64))
        .label(format!("ESS of {ESS_PER_CHAIN} a chain"))
}

fn efficiency(
    trace: &Trace,
    names: &[&str],
    x: Axis,
    series: impl Fn(ArrayView2<'_, f64>) -> std::result::Result<Vec<Series>, Undefined>,
) -> Result<Figure> {
    if trace.run.origin != Origin::Chains {
        return Err(unsuitable(
            "the draws are not from Markov chains",
            "see the summary for their worth",
        ));
    }
    let figure = in_grid(trace, names, |element| {
        Panel::new(x.clone(), Axis::rising("ESS")).or_say(|panel| {
            let mut reason = None;
            for (index, (label, values)) in series(element.draws)?.into_iter().enumerate() {
                reason = values.iter().find_map(|(_, ess)| ess.err()).or(reason);
                let points: Vec<_> =
                    values.iter().filter_map(|&(x, ess)| Some([x, ess.ok()?])).collect();
                if !points.is_empty() {
                    let color = Color::Series(index);
                    panel.marks.push(Mark::line(points.clone()).color(color).size(1.0));
                    panel.marks.push(Mark::points(points).color(color).size(4.5).label(label));
                }
            }
            match reason {
                Some(reason) if panel.marks.is_empty() => return Err(reason),
                Some(reason) => panel.subtitle = format!("undefined in places: {reason}"),
                None => {}
            }
            panel.marks.push(enough(trace.chains(), Geometry::Horizontal));
            Ok(())
        })
    })?;
    Ok(figure.share_x().share_y())
}

/// The ELBO at each iteration of a variational fit, which should level off. The axis is cut where
/// the first estimates would flatten the rest.
///
/// # Errors
///
/// If no estimate is finite.
pub fn elbo(history: &[f64]) -> Result<Figure> {
    let finite: Vec<_> = history.iter().copied().filter(|value| value.is_finite()).collect();
    let quantile = |probability| diagnostics::quantile(&finite, probability).about("ELBO");
    let (least, low, top) = (quantile(0.0)?, quantile(0.1)?, quantile(1.0)?);
    let floor = low - 2.0 * (top - low);
    let line = in_order(aview1(history)).size(1.2).named("ELBO");
    let mut panel = Panel::new(Axis::new("iteration").whole(true), "ELBO").with(line);
    if least < floor && floor < top {
        panel.y = panel.y.limits(floor, top + 0.04 * (top - floor));
        panel.notes.push(format!(
            "The lowest estimates, down to {}, are cut off.",
            crate::number::short(least)
        ));
    }
    Ok(panel.into())
}
