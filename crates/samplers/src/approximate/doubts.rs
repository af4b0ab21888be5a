//! What speaks against any one Gaussian, however even its importance weights are.

use flujo_core::{Data, RunWarning, WarningKind};

use super::Surface;
use super::ending::Ending;
use super::outskirts::{matters, unreached};
use super::peak::{Peak, valley};
use super::problem::{Problem, Use};
use super::survey::Survey;
use super::trial::Weighted;
use crate::algebra::{along, index_of_greatest};

/// Two modes are apart if the log density dips this much between them.
pub(super) const DEEP: f64 = 1.5;

/// The number of random points whose densities are compared with those of the draws.
const PROBES: usize = 48;

impl Survey {
    /// The first doubt, given the weighted draws if those are trusted.
    pub(super) fn doubts(
        &self,
        problem: &Problem<'_>,
        trusted: Option<&Weighted>,
    ) -> Option<RunWarning> {
        if let Ending::Edge { element } = &self.ending {
            let evidence = format!(
                "the posterior density does not fall as `{element}` goes to the end of its range, \
                 so the posterior is probably improper"
            );
            let remedy = "give every parameter a proper prior";
            return Some(RunWarning::new(WarningKind::Improper, evidence, remedy).about(element));
        }
        let kink = self.peaks.first().filter(|_| self.ending == Ending::Stalled);
        let of_peaks = self.main_peak().or(kink).and_then(|main| {
            self.rival(problem, main, trusted).or_else(|| self.missed(problem, main, trusted?))
        });
        of_peaks.or_else(|| unreached(problem, trusted?))
    }

    /// A warning if a valley parts the main peak from another whose mass matters.
    fn rival(
        &self,
        problem: &Problem<'_>,
        main: &Peak,
        trusted: Option<&Weighted>,
    ) -> Option<RunWarning> {
        let mut probe = problem.probe();
        let surface: &mut Surface<'_> =
            &mut |position, gradient| probe.gradient(position, gradient);
        let sd = main.regular_axes().map_or_else(|| vec![1.0; problem.dimension()], |it| it.sd());
        let total = log_total(main, trusted);
        let coordinate = self.peaks.iter().find_map(|peak| {
            let offsets = along(&peak.spot.position, &main.spot.position, -1.0);
            let distances: Vec<_> = offsets.iter().zip(&sd).map(|(x, sd)| (x / sd).abs()).collect();
            // A kink has no curvature to give its mass, so its height stands in.
            let share = match main.is_regular && peak.is_regular {
                true => (peak.log_mass() - total).exp(),
                false => (peak.spot.value - main.spot.value).exp(),
            };
            let farthest = index_of_greatest(&distances);
            let is_rival = matters(share, share * distances[farthest].powi(2))
                && valley(surface, &main.spot, &peak.spot) > DEEP
                && (peak.is_regular
                    || Ending::of(surface, peak, &|_| String::new()) == Ending::Stalled);
            is_rival.then_some(farthest)
        })?;
        Some(several_modes(&problem.space.continuous_name(coordinate)))
    }

    /// A warning if no draw came near a peak whose mass matters, or near a spike.
    fn missed(&self, problem: &Problem<'_>, main: &Peak, draws: &Weighted) -> Option<RunWarning> {
        // Draws about a mode lie half the dimension below it on average.
        let highest = draws.sample.log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let out_of_reach = highest + 0.5 * problem.dimension() as f64 + 2.0;
        let (evidence, total) =
            (draws.weights.log_mean_ratio().value, log_total(main, Some(draws)));
        let is_missed = |peak: &Peak| {
            let (height, log_mass) = (peak.spot.value, peak.log_mass());
            log_mass > evidence + 5.0
                || height > out_of_reach && matters((log_mass - total).exp(), 0.0)
        };
        // A search may step over a narrow spike, but a draw from the prior lands on it.
        let has_spike = || {
            let (points, mut probe) =
                (problem.starts(PROBES, &Data::new(), Use::Scout), problem.probe());
            points.iter().flatten().any(|point| probe.value(&point.position) > out_of_reach)
        };
        let mut measured = self.peaks.iter().filter(|peak| peak.regular_axes().is_some());
        let evidence = "a search found a mode with mass that the draws do not account for";
        (measured.any(is_missed) || has_spike())
            .then(|| RunWarning::new(WarningKind::MissedMass, evidence, "use `Smc`"))
    }
}

/// The log mass of the posterior: that of the main peak, or of the draws if that is more. A peak
/// with no curvature has only its height, with which the draws cannot be compared.
fn log_total(main: &Peak, trusted: Option<&Weighted>) -> f64 {
    let draws = main.regular_axes().and(trusted);
    draws.map_or(f64::NEG_INFINITY, |it| it.weights.log_mean_ratio().value).max(main.log_mass())
}

pub(super) fn several_modes(element: &str) -> RunWarning {
    RunWarning::new(
        WarningKind::MissedMass,
        format!(
            "the posterior has more than one mode, with different values of `{element}`, and \
             the approximation may miss some"
        ),
        "use `Smc`, or remove the symmetry, as by ordering the components of a mixture",
    )
    .about(element)
}
