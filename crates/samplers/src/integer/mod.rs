//! A sweep over a position's whole numbers, each by the step that suits its range.

mod conditional;
mod gibbs;
mod table;
mod walk;

use flujo_core::Stream;
use serde::{Deserialize, Serialize};

use crate::density::{Density, Point};
use crate::space::Integer;
use conditional::Conditional;
use table::Table;
use walk::Walk;

/// The most values in one table, and in all of a chain's.
const LONGEST_TABLE: usize = 4096;
const ALL_TABLES: usize = 4 * LONGEST_TABLE;
/// Few Metropolis coordinates share this many rounds, which cost about as much as a trajectory.
const ROUNDS: usize = 4;

/// Whether a coordinate gets Gibbs steps, and not Metropolis ones.
pub(crate) fn is_enumerated(range: &Integer) -> bool {
    range.count() <= gibbs::MOST_VALUES as f64
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Step {
    Gibbs,
    Metropolis { walk: Walk, table: Option<Table> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Site {
    range: Integer,
    step: Step,
    /// Whether any step has met a second value that is possible.
    has_choice: bool,
}

/// The steps of all the whole numbers, with what they have learned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sweep {
    sites: Vec<Site>,
    rounds: usize,
    /// The sweeps so far, until the steps are frozen.
    age: Option<usize>,
}

impl Sweep {
    pub(crate) fn new(integers: &[Integer]) -> Self {
        let wide = integers.iter().filter(|range| !is_enumerated(range)).count().max(1);
        let room = (ALL_TABLES / wide).min(LONGEST_TABLE);
        let site = |&range: &Integer| {
            let step = if is_enumerated(&range) {
                Step::Gibbs
            } else {
                let length = range.count().min(room as f64) as usize;
                let table = (length > gibbs::MOST_VALUES).then(|| Table::new(range.lower, length));
                Step::Metropolis { walk: Walk::new(), table }
            };
            Site { range, step, has_choice: false }
        };
        let sites = integers.iter().map(site).collect();
        Self { sites, rounds: (ROUNDS / wide).max(1), age: Some(0) }
    }

    /// Resumes tuning, if it has ended.
    pub(crate) fn thaw(&mut self) {
        self.age.get_or_insert(0);
    }

    /// Ends all tuning. From here on, each step leaves the posterior unchanged.
    pub(crate) fn freeze(&mut self) {
        self.age = None;
    }

    /// For each coordinate, whether a step has met a second value that is possible.
    pub(crate) fn choices(&self) -> impl Iterator<Item = bool> {
        self.sites.iter().map(|site| site.has_choice)
    }

    /// Updates every whole number that `density` holds, and then `point` to match.
    #[inline]
    pub(crate) fn run(
        &mut self,
        density: &mut Density<'_>,
        point: &mut Point,
        stream: &mut Stream,
    ) {
        if !self.sites.is_empty() {
            self.visit_sites(density, point, stream);
        }
    }

    fn visit_sites(&mut self, density: &mut Density<'_>, point: &mut Point, stream: &mut Stream) {
        self.age = self.age.map(|age| age + 1);
        let mut moved = false;
        density.embed(point);
        for Site { range, step, has_choice } in &mut self.sites {
            let start = density.held()[range.coordinate];
            let evaluate = &mut |value| {
                density.held()[range.coordinate] = value;
                let log_density = density.evaluate_held();
                *has_choice |= log_density.is_finite();
                log_density
            };
            let mut conditional = Conditional {
                range: *range,
                value: start,
                log_density: point.log_density,
                evaluate,
            };
            step.take(&mut conditional, self.rounds, self.age, stream);
            let Conditional { value, log_density, .. } = conditional;
            (density.held()[range.coordinate], point.log_density) = (value, log_density);
            moved |= value != start;
        }
        if moved && !point.position.is_empty() {
            density.evaluate(point);
        }
    }
}

impl Step {
    /// Learns as it goes, if it has an `age`.
    fn take(
        &mut self,
        conditional: &mut Conditional<'_>,
        rounds: usize,
        age: Option<usize>,
        stream: &mut Stream,
    ) {
        let Self::Metropolis { walk, table } = self else {
            return gibbs::step(conditional, stream);
        };
        // At 4, 6, 8, 12, 16, 24, …, and the later the weightier.
        let is_due = |age: &usize| *age >= 4 && age >> age.trailing_zeros() <= 3;
        if let (Some(table), Some(age)) = (table.as_mut(), age.filter(is_due)) {
            table.survey(conditional, (age as f64).powi(2), stream);
        }
        walk.leap(conditional, stream);
        for _ in 0..rounds {
            if let Some(table) = table {
                table.step(conditional, stream);
            }
            if age.is_some() {
                walk.learn(conditional, stream);
            } else {
                walk.step(conditional, stream);
            }
        }
    }
}
