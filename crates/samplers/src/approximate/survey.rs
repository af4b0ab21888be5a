//! Searches from several starts, which find the modes that an approximation has to account for.
//!
//! Importance weights cannot show a mode that no draw comes near.

use flujo_core::{Data, SampleError};
use rayon::prelude::*;

use super::ending::Ending;
use super::peak::{Peak, Spot, climb, distinct_peaks};
use super::problem::{Problem, Start, Use};
use crate::algebra::is_finite;

/// The relative gradient at which a first search ends.
pub(super) const TOLERANCE: f64 = 1e-6;
/// A method that does not need the Hessian measures it for no more coordinates than this.
pub(super) const CHEAP_TO_MEASURE: usize = 256;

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
            (!given.is_empty()).then(|| problem.starts(count, &Data::new(), Use::Scout).ok());
        let all: Vec<_> = starts.iter().chain(scouts.iter().flatten().flatten()).collect();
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
}
