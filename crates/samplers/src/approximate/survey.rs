//! Searches from several starts, which find the modes that an approximation has to account for.
//!
//! Importance weights cannot show a mode that no draw comes near.

use flujo_core::{Data, RunWarning, SampleError, WarningKind};
use rayon::prelude::*;

use super::mode::Ending;
use super::outskirts::matters;
use super::peak::{Peak, Spot, climb, distinct_peaks, valley};
use super::problem::{Problem, Start, Use};
use super::trial::Weighted;
use super::{Surface, along, is_finite};
use crate::vector::index_of_greatest;

/// The relative gradient at which a first search ends.
pub(super) const TOLERANCE: f64 = 1e-6;
/// A method that does not need the Hessian measures it for no more coordinates than this.
pub(super) const CHEAP_TO_MEASURE: usize = 256;
/// Two modes are apart if the log density dips this much between them.
pub(super) const DEEP: f64 = 1.5;

/// The number of random points whose densities are compared with those of the draws.
const PROBES: usize = 48;

/// The most evaluations in a first search.
pub(super) fn budget(dimension: usize) -> usize {
    (200 + 20 * dimension).min(2000)
}

pub(super) struct Survey {
    pub starts: Vec<Start>,
    /// For the first few starts, each point that was higher than all before it.
    pub paths: Vec<Vec<Spot>>,
    /// Highest first. There is at least one.
    pub peaks: Vec<Peak>,
    /// How the search for the first of them ended.
    pub ending: Ending,
}

impl Survey {
    pub(super) fn new(
        problem: &Problem<'_>,
        paths: usize,
        most_measured: usize,
    ) -> Result<Self, SampleError> {
        let (count, given) = (problem.settings.starts.max(paths), &problem.settings.shared.start);
        let starts = problem.starts(count, given, Use::Start)?;
        // Searches that share the user's start would see no other mode.
        let scouts =
            given.iter().next().and_then(|_| problem.starts(count, &Data::new(), Use::Scout).ok());
        let all: Vec<_> = starts.iter().chain(scouts.iter().flatten()).collect();
        problem.progress.expect(all.len() as u64);
        let search = |(index, start): (usize, &&Start)| {
            let (mut probe, mut path) = (problem.probe(), Vec::<Spot>::new());
            let surface = &mut |position: &[f64], gradient: &mut [f64]| {
                let value = probe.gradient(position, gradient);
                let highest = path.last().map_or(f64::NEG_INFINITY, |last| last.value);
                if index < paths && value > highest && is_finite(gradient) {
                    path.push(Spot {
                        position: position.to_vec(),
                        value,
                        gradient: gradient.to_vec(),
                    });
                }
                value
            };
            let end = climb(surface, &start.position, TOLERANCE, budget(problem.dimension()));
            problem.progress.advance(1);
            (end, path)
        };
        let (ends, mut visited): (Vec<_>, Vec<_>) = all.par_iter().enumerate().map(search).unzip();
        visited.truncate(paths);

        let mut probe = problem.probe();
        let surface =
            &mut |position: &[f64], gradient: &mut [f64]| probe.gradient(position, gradient);
        let peaks = distinct_peaks(surface, ends.into_iter().flatten().collect(), most_measured, 2);
        let highest = peaks.first().ok_or_else(|| {
            crate::settings::failed("the log density at a start changed between two evaluations")
        })?;
        let ending = Ending::of(surface, highest, &|at| problem.space.continuous_name(at));
        Ok(Self { starts, paths: visited, peaks, ending })
    }

    /// The regular peak with the most mass.
    pub(super) fn main_peak(&self) -> Option<&Peak> {
        let regular = self.peaks.iter().filter(|peak| peak.is_regular);
        regular.max_by(|one, other| one.log_mass().total_cmp(&other.log_mass()))
    }

    /// What the searches saw that speaks against any one Gaussian, given its weighted draws if
    /// those are trusted.
    pub(super) fn doubts(
        &self,
        problem: &Problem<'_>,
        trusted: Option<&Weighted>,
    ) -> Option<RunWarning> {
        if let Ending::Edge { element } = &self.ending {
            return Some(
                RunWarning::new(
                    WarningKind::Improper,
                    format!(
                        "the posterior density does not fall as `{element}` goes to the end of its \
                     range, so the posterior is probably improper"
                    ),
                    "give every parameter a proper prior",
                )
                .about(element),
            );
        }
        let kink = self.peaks.first().filter(|_| self.ending == Ending::Stalled);
        let (main, mut probe) = (self.main_peak().or(kink)?, problem.probe());
        let surface: &mut Surface<'_> =
            &mut |position, gradient| probe.gradient(position, gradient);
        let ones = || vec![1.0; problem.dimension()];
        let axes = main.axes.as_ref().filter(|_| main.is_regular);
        let sd = axes.map_or_else(ones, |axes| axes.sd());
        let log_evidence = trusted.map(|draws| draws.weights.log_mean_ratio().value);
        let accounted = log_evidence.filter(|_| axes.is_some()).unwrap_or(main.log_mass());
        let total = accounted.max(main.log_mass());
        let rival = self.peaks.iter().find_map(|peak| {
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
        });
        // Draws about a mode lie half the dimension below it on average, so none came near this one.
        let highest = trusted.map_or(f64::INFINITY, |draws| {
            draws.sample.log_densities.iter().copied().fold(f64::NEG_INFINITY, f64::max)
        });
        let unreached = highest + 0.5 * problem.dimension() as f64 + 2.0;
        // A search may step over a narrow spike, but a draw from the prior lands on it.
        let mut gradient = ones();
        let points = trusted.and_then(|_| problem.starts(PROBES, &Data::new(), Use::Scout).ok());
        let has_spike =
            points.iter().flatten().any(|at| surface(&at.position, &mut gradient) > unreached);
        let is_missed = |peak: &Peak| {
            peak.is_regular
                && peak.axes.is_some()
                && peak.spot.value > unreached
                && matters((peak.log_mass() - total).exp(), 0.0)
        };
        match rival {
            Some(at) => Some(several_modes(&problem.space.continuous_name(at))),
            None if has_spike || total > accounted + 5.0 || self.peaks.iter().any(is_missed) => {
                Some(RunWarning::new(
                    WarningKind::MissedMass,
                    "a search found a mode with mass that the draws do not account for",
                    "use `Smc`",
                ))
            }
            None => None,
        }
    }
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
