//! Making a trace of variables that another program drew.

use flujo_core::{Buffer, Role, Variable};

/// The most variables in one group. An array is one variable, however many elements it has.
pub(crate) const MOST_VARIABLES: usize = 20_000;

/// Whether the system has memory for this many more numbers.
pub(crate) fn has_room(numbers: usize) -> bool {
    // Asking takes longer than reading a small array.
    numbers < 1 << 20 || 8.0 * numbers as f64 <= flujo_core::available_memory()
}

/// The part that each variable seems to play, since other programs do not say.
///
/// Only a continuous parameter raises an alarm by standing still. So one that stands still while
/// others move is taken to be derived, and if none moves, the chains are stuck.
pub(crate) fn roles(variables: &[(Variable, Buffer)]) -> Vec<Role> {
    let motion = |(variable, values): &(Variable, Buffer)| {
        let moves = |(element, first): (usize, &f64)| {
            values[element..].iter().step_by(variable.size()).any(|value| value != first)
        };
        let elements = values.iter().take(variable.size()).enumerate();
        let moving = elements.filter(|&element| moves(element)).count();
        (moving > 0, moving == variable.size(), values.iter().all(|value| value.fract() == 0.0))
    };
    let motions: Vec<_> = variables.iter().map(motion).collect();
    let is_stuck = motions.iter().all(|&(some_move, _, is_whole)| !some_move || is_whole);
    let role = |&(some_move, all_move, is_whole): &(bool, bool, bool)| match () {
        () if is_whole && some_move => Role::Discrete,
        () if all_move || is_stuck => Role::Parameter,
        () => Role::Derived,
    };
    motions.iter().map(role).collect()
}
