//! Letting the target change its coordinates between windows.

use super::learner::Learner;

/// With fewer draws than this in all chains, the coordinates stay.
const FEWEST_DRAWS: usize = 24;

/// Moves all the chains and their histories to better coordinates, if the target knows of any.
pub(super) fn improve(learners: &mut [Learner<'_>]) -> bool {
    let split =
        learners.iter_mut().map(|learner| (&learner.notes.history, &mut learner.chain.density));
    let (histories, mut densities): (Vec<_>, Vec<_>) = split.unzip();
    let draws: Vec<_> = histories.iter().flat_map(|history| history.draws()).collect();
    let better = (draws.len() >= FEWEST_DRAWS).then(|| densities[0].better_coordinates(&draws));
    let Some(Some(coordinates)) = better else { return false };
    learners.iter_mut().for_each(|learner| learner.change_coordinates(&coordinates));
    true
}
