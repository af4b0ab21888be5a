//! When each task runs.
//!
//! Time alternates: whole tasks run at even times, and loops over rows at odd times. Tasks with the
//! same time and number of rows share a loop, forward and backward alike.

use std::collections::BTreeSet;

use super::plan::{Plan, Role};

/// The time of each task.
pub(super) fn times(plan: &Plan) -> Vec<usize> {
    let count = plan.tasks.len();
    // A task can run with an operand if it takes each tile as it is made, or if both are whole.
    let wait = |task: usize, operand: usize| match (plan.role(operand), plan.role(task)) {
        (Role::Producer(_), _) if plan.streams(task, operand) => 0,
        (Role::Whole, Role::Whole) => 0,
        _ => 1,
    };

    // As early as possible, which shows the loops that there must be.
    let mut times = vec![0_usize; count];
    let mut loops = BTreeSet::new();
    for task in 0..count {
        let operands = plan.tasks[task].operands.iter();
        let ready =
            operands.map(|&operand| times[operand] + wait(task, operand)).max().unwrap_or(0);
        times[task] = match plan.role(task).rows() {
            None => ready.next_multiple_of(2),
            Some(_) => ready | 1,
        };
        loops.extend(plan.role(task).rows().map(|rows| (rows, times[task])));
    }

    // Then as late as those loops allow, so that rows are made where they are used.
    let end = times.iter().max().map_or(0, |last| last + 1);
    let mut deadlines = vec![end; count];
    for task in (0..count).rev() {
        let deadline = deadlines[task];
        times[task] = match plan.role(task).rows() {
            None => deadline & !1,
            Some(rows) => {
                loops.range(..=(rows, deadline)).next_back().map_or(times[task], |last| last.1)
            }
        };
        for &operand in &plan.tasks[task].operands {
            deadlines[operand] = deadlines[operand].min(times[task] - wait(task, operand));
        }
    }
    times
}
