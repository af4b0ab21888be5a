//! Taking chains out of modes that hold none of the posterior.
//!
//! Copying the best chain at once would hide a rugged posterior, whose best mode may be yet to be
//! found. So stuck chains start afresh until most chains have reached one mode by themselves.

use flujo_core::{RunWarning, SampleError, WarningKind};
use serde::{Deserialize, Serialize};

use super::learner::Learner;
use super::schedule::Schedule;
use crate::start::Search;

/// What has been done about stuck chains.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Rescue {
    pub moves: usize,
    pub warning: Option<RunWarning>,
}

impl Rescue {
    /// Moves each chain that has come to rest in a negligible region. `groups` are the chains that
    /// share a region.
    pub(super) fn attempt(
        &mut self,
        learners: &mut [Learner<'_>],
        groups: &[Vec<usize>],
        schedule: &mut Schedule,
        search: &Search<'_>,
    ) -> Result<(), SampleError> {
        let regions: Vec<_> = learners.iter().map(|it| it.region(search.space)).collect();
        let by_mass = |&one: &usize, &other: &usize| {
            regions[one].least_mass.total_cmp(&regions[other].least_mass)
        };
        let chains = 0..learners.len();
        let level = chains.clone().filter(|&chain| regions[chain].is_level);
        let Some(best) = level.clone().max_by(by_mass) else { return Ok(()) };
        let is_lost = |chain: &usize| regions[*chain].is_negligible_beside(&regions[best]);
        let group = groups.iter().filter(|group| group.contains(&best)).flatten();
        let found: Vec<_> = group.copied().filter(|chain| !is_lost(chain)).collect();
        let is_confirmed = 2 * found.len() > chains.len();
        let starts_afresh = !is_confirmed && schedule.has_time_to_restart();

        for (stuck, &guide) in level.filter(is_lost).zip(found.iter().cycle()) {
            self.moves += 1;
            if starts_afresh {
                learners[stuck].restart(search)?;
                schedule.restart();
                continue;
            }
            let [stuck, guide] = learners.get_disjoint_mut([stuck, guide]).expect("one is lost");
            stuck.join(guide);
            schedule.unsettle();
            if !is_confirmed {
                self.warning = Some(RunWarning::new(
                    WarningKind::MissedMass,
                    format!(
                        "the posterior has several modes, and only {} of {} chains found the \
                         best one seen before the others were moved there, so a better one may \
                         have been missed",
                        found.len(),
                        chains.len()
                    ),
                    "run more chains, or give a start",
                ));
            }
        }
        Ok(())
    }
}
