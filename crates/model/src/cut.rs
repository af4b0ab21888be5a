//! The narrowest place between the parameters and some nodes.

use std::collections::HashMap;

use flujo_autodiff::NodeId;

use crate::structure::Structure;

/// One end of a node, which one path at most may pass through: where it is entered, or left.
type End = (NodeId, bool);

impl Structure {
    /// The fewest nodes through which the parameters reach `inputs`, as late as can be.
    ///
    /// A family holds a rate beside its logarithm, or a probability beside those of both outcomes.
    /// Their means would not belong together, so only what they all come from is averaged. It is a
    /// minimum vertex cut, found by augmenting paths from the inputs back to the parameters.
    pub(crate) fn narrowest_cut(&self, inputs: &[NodeId]) -> Vec<NodeId> {
        // For each node on a path, the one before it, unless the path starts there.
        let mut fed_by = HashMap::<NodeId, Option<NodeId>>::new();
        loop {
            let mut reached = HashMap::<End, Option<End>>::new();
            let mut pending = Vec::from_iter(inputs.iter().map(|&input| ((input, false), None)));
            let mut found = None;
            while let Some((end @ (node, is_left), before)) =
                pending.pop().filter(|_| found.is_none())
            {
                if reached.contains_key(&end) {
                    continue;
                }
                reached.insert(end, before);
                let mut go = |next: End| pending.push((next, Some(end)));
                match (is_left, fed_by.get(&node)) {
                    (false, None) => go((node, true)),
                    (false, Some(feeder)) => feeder.iter().for_each(|&feeder| go((feeder, true))),
                    (true, _) if self.parameter_at(node).is_some() => found = Some(end),
                    (true, feeder) => {
                        feeder.iter().for_each(|_| go((node, false)));
                        self.recording.operands(node).iter().for_each(|&next| go((next, false)));
                    }
                }
            }
            if found.is_none() {
                let is_cut = |&node: &NodeId| {
                    reached.contains_key(&(node, false)) && !reached.contains_key(&(node, true))
                };
                let mut cut = Vec::from_iter(fed_by.into_keys().filter(is_cut));
                cut.sort_unstable();
                return cut;
            }
            let path = std::iter::successors(found, |end| reached[end]);
            for end @ (node, _) in path.filter(|end| !end.1) {
                match reached[&end].map(|before| before.0) {
                    Some(before) if before == node => fed_by.remove(&node),
                    before => fed_by.insert(node, before),
                };
            }
        }
    }
}
