//! Walking a graph without recursion, so that depth cannot overflow the stack.

use std::hash::Hash;

use rustc_hash::FxHashSet;

/// The roots and all that `expand` leads to from them, in ascending order. Nodes are numbered as
/// they are made, so that order puts operands before their users.
pub(crate) fn reachable<Id: Copy + Ord + Hash>(
    roots: &[Id],
    mut expand: impl FnMut(Id, &mut Vec<Id>),
) -> Vec<Id> {
    let (mut seen, mut pending, mut found) = (FxHashSet::default(), roots.to_vec(), Vec::new());
    while let Some(id) = pending.pop() {
        if seen.insert(id) {
            found.push(id);
            expand(id, &mut pending);
        }
    }
    found.sort_unstable();
    found
}
