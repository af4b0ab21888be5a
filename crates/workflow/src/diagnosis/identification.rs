//! What the data leave open: parameters that they do not reach, and combinations that they cannot
//! take apart.
//!
//! If the likelihood depends on `a` and `b` only through `a + 2 b`, its slope in `b` is twice that in
//! `a` at every draw. That tells a ridge from parameters that are merely correlated, however highly.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use flujo_core::{Role, Target};
use flujo_model::Influence;

use super::{Case, Cause, Element, Finding};
use crate::words::{by_count, names};

/// Slopes are first taken at this many draws, and a bound is crossed from this many.
const FIRST_DRAWS: usize = 16;
const CROSSINGS: usize = 5;
/// A ridge is looked for among the elements whose standard deviation is at least this many times
/// what the likelihood would allow them alone, and among at most this many.
const LOOSE: f64 = 4.0;
const MOST_COLUMNS: usize = 64;
/// Slopes that agree to this share are the same but for rounding.
const TOLERANCE: f64 = 1e-9;

/// The likelihood around the draws.
pub(super) struct Probe<'c> {
    case: &'c Case<'c>,
    influence: Influence<'c>,
    places: HashMap<&'c str, Range<usize>>,
    /// Each continuous element with its place in a state, and its typical slope times its standard
    /// deviation.
    elements: Vec<(&'c Element<'c>, usize, f64)>,
}

impl<'c> Probe<'c> {
    /// There is none for a model without a likelihood, or draws without its parameters.
    pub(super) fn new(case: &'c Case<'c>) -> Option<Self> {
        let mut influence = case.model.influence(case.trace).ok()?;
        let variables = influence.variables().iter();
        let continuous = variables.filter(|(variable, _)| variable.role == Role::Parameter);
        let places: HashMap<_, _> =
            continuous.map(|(variable, place)| (variable.name.as_str(), place.clone())).collect();
        let states: Vec<_> = case.spread(FIRST_DRAWS).map(|draw| influence.state(draw)).collect();
        let samples: Vec<_> = states.iter().map(|state| influence.at(state)).collect();
        let elements = case.continuous().filter_map(|element| {
            let place = places.get(&*element.row.variable)?.start + element.index;
            let squares = samples.iter().map(|(_, slopes)| slopes[place].powi(2)).sum::<f64>();
            Some((element, place, (squares / samples.len() as f64).sqrt() * element.row.sd.ok()?))
        });
        let elements: Vec<_> = elements.filter(|found| found.0.row.sd != Ok(0.0)).collect();
        let has_likelihood = samples.iter().any(|(value, _)| *value != 0.0);
        has_likelihood.then_some(Self { case, influence, places, elements })
    }

    fn is_array(&self, name: &str) -> bool {
        self.places.get(name).is_some_and(|place| place.len() > 1)
    }

    /// The elements that the model uses, but to no effect, as with a predictor that is always 0.
    pub(super) fn uninformed(&mut self) -> Vec<String> {
        let passed =
            self.case.priors.iter().filter(|prior| prior.is_unused || prior.is_standardised);
        // Elements that a constraint ties, such as a correlation matrix's, act through each other.
        let layout = self.case.model.layout();
        let blocks =
            layout.blocks().iter().map(|block| (block, &layout.variables()[block.variable]));
        let tied = blocks.filter(|(block, variable)| block.coordinates.len() < variable.size());
        let passed: HashSet<_> =
            passed.map(|prior| prior.name).chain(tied.map(|it| &*it.1.name)).collect();
        let flat = self.elements.iter().filter(|(element, _, looseness)| {
            *looseness < TOLERANCE && !passed.contains(&*element.row.variable)
        });
        let flat: Vec<_> = flat.collect();
        let mut found = Vec::new();
        if flat.is_empty() || self.case.model.outcomes().is_ok_and(|outcomes| outcomes.is_empty()) {
            return found;
        }
        // A step has no slope either, so the values are moved to their extremes as well.
        for group in flat.chunk_by(|a, b| a.0.row.variable == b.0.row.variable).take(MOST_COLUMNS) {
            let mut state = self.influence.state(0);
            let [low, high] = [f64::min, f64::max].map(|pick| {
                for (element, place, _) in group {
                    state[*place] = element.draws.iter().copied().fold(f64::NAN, pick);
                }
                self.influence.at(&state).0
            });
            let before = self.influence.at(&self.influence.state(0)).0;
            if (low - before).abs() + (high - before).abs() < TOLERANCE {
                found.extend(group.iter().map(|(element, ..)| element.row.name.clone()));
            }
        }
        found
    }

    /// How far the log likelihood rises beyond a bound, in a typical draw.
    pub(super) fn gain_beyond(&mut self, element: &Element<'_>, bound: f64, median: f64) -> f64 {
        let Some(variable) = self.places.get(&*element.row.variable) else { return 0.0 };
        let place = variable.start + element.index;
        let gains = self.case.spread(CROSSINGS).map(|draw| {
            let mut state = self.influence.state(draw);
            let mut at = |distance: f64| {
                state[place] = bound + distance * (bound - median);
                self.influence.at(&state).0
            };
            let inside = at(-0.01);
            let beyond = [4.0, 8.0, 16.0, 32.0, 64.0].map(at).into_iter();
            beyond.filter(|value| value.is_finite()).fold(inside, f64::max) - inside
        });
        let mut gains: Vec<_> =
            gains.map(|gain| if gain.is_finite() { gain } else { 0.0 }).collect();
        gains.sort_by(f64::total_cmp);
        gains[gains.len() / 2]
    }

    /// The ridges. They are alarms if they explain the `symptom` of chains that mix badly.
    pub(super) fn unidentified(&mut self, symptom: Option<&Finding>) -> Vec<Finding> {
        let mut loose: Vec<_> = self.elements.iter().filter(|found| found.2 > LOOSE).collect();
        loose.sort_by(|a, b| b.2.total_cmp(&a.2));
        loose.truncate(MOST_COLUMNS);
        loose.sort_by_key(|found| found.1);
        let count = 2 * loose.len() + 8;
        if loose.len() < 2 || self.case.draw_count() < count {
            return Vec::new();
        }
        let states: Vec<_> =
            self.case.spread(count).map(|draw| self.influence.state(draw)).collect();
        let slopes: Vec<_> = states.iter().map(|state| self.influence.at(state).1).collect();
        // Chains that seldom move repeat their states, and few states satisfy any relation.
        if states.windows(2).filter(|pair| pair[0] != pair[1]).count() < loose.len() + 4 {
            return Vec::new();
        }

        let column = |name: &str, places: Range<usize>, is_logarithmic: bool| {
            let slope = |(state, slopes): (&Vec<f64>, &Vec<f64>)| {
                let scale = |at: usize| if is_logarithmic { state[at] } else { 1.0 };
                places.clone().map(|at| scale(at) * slopes[at]).sum()
            };
            (name.to_owned(), states.iter().zip(&slopes).map(slope).collect::<Vec<f64>>())
        };
        let singly = |is_logarithmic| {
            loose
                .iter()
                .map(move |(element, at, _)| column(&element.row.name, *at..at + 1, is_logarithmic))
        };
        // Shifting all of a vector at once shows an intercept beside effects of every group.
        let variables = loose.chunk_by(|a, b| a.0.row.variable == b.0.row.variable);
        let variables = variables.map(|group| group[0].0.row.variable.as_str());
        let wholly = variables.map(|name| column(name, self.places[name].clone(), false));

        let mut found: Vec<_> = relations(wholly).iter().map(|found| found.as_sum(self)).collect();
        if found.is_empty() {
            found.extend(relations(singly(false)).iter().map(|found| found.as_sum(self)));
        }
        if found.is_empty() {
            // A standard value times its scale is a way to write one effect, which is identified.
            let is_own = |(column, (element, ..)): (_, &&(&Element<'_>, usize, f64))| {
                let mut standard = self.case.priors.iter().filter(|prior| prior.is_standardised);
                standard.all(|prior| prior.name != element.row.variable).then_some(column)
            };
            let columns = singly(true).zip(&loose).filter_map(is_own);
            found.extend(relations(columns).iter().filter_map(Relation::as_product));
        }
        let explains = |finding: &Finding| {
            let slow = symptom.into_iter().flat_map(|symptom| &symptom.variables);
            let mut stems =
                slow.flat_map(|name| [name.as_str(), name.split('[').next().unwrap_or(name)]);
            stems.any(|stem| finding.variables.iter().any(|name| name == stem))
        };
        // An intercept beside effects whose spread is learned is what a mixed model means.
        let is_pooled = |name: &String| {
            let mut arrays = self.case.priors.iter().filter(|prior| self.is_array(prior.name));
            arrays.any(|prior| {
                prior.name == name && (prior.is_standardised || !prior.parents.is_empty())
            })
        };
        found.retain(|finding| explains(finding) || !finding.variables.iter().any(is_pooled));
        let findings = found.into_iter().take(3);
        findings
            .map(|finding| (explains(&finding), finding))
            .map(|(is, found)| found.only_if(is))
            .collect()
    }
}

/// Columns of slopes that depend on each other, each with a weight.
struct Relation {
    members: Vec<(String, f64)>,
    /// Whether each column is the first times its weight, so that only their weighted sum counts.
    is_proportional: bool,
}

/// The linear dependences among named columns, by Gram–Schmidt.
fn relations(columns: impl Iterator<Item = (String, Vec<f64>)>) -> Vec<Relation> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    // The names and lengths of the independent columns, and unit vectors with their makeup in those.
    let (mut independent, mut basis) = (Vec::<(String, f64)>::new(), Vec::<[Vec<f64>; 2]>::new());
    let mut relations = Vec::<Relation>::new();
    for (name, mut rest) in columns {
        let length = dot(&rest, &rest).sqrt();
        if !length.is_normal() {
            continue;
        }
        let mut weights = vec![0.0; basis.len()];
        for [unit, makeup] in basis.iter().chain(&basis) {
            let along = dot(&rest, unit);
            rest.iter_mut().zip(unit).for_each(|(rest, unit)| *rest -= along * unit);
            weights.iter_mut().zip(makeup).for_each(|(weight, part)| *weight += along * part);
        }
        let left = dot(&rest, &rest).sqrt();
        if left > TOLERANCE * length {
            let makeup =
                weights.iter().map(|weight| -weight).chain([1.0]).map(|x| x / left).collect();
            basis.push([rest.iter().map(|rest| rest / left).collect(), makeup]);
            independent.push((name, length));
            continue;
        }
        let parts = independent.iter().zip(weights);
        let parts = parts.filter(|((_, size), weight)| (size * weight).abs() > 1e-5 * length);
        let mut members: Vec<_> = parts.map(|((name, _), weight)| (name.clone(), weight)).collect();
        if let [(first, weight)] = &members[..] {
            let is_same =
                |known: &&mut Relation| known.is_proportional && known.members[0].0 == *first;
            match relations.iter_mut().find(is_same) {
                Some(known) => known.members.push((name, *weight)),
                None => {
                    let members = vec![(first.clone(), 1.0), (name, *weight)];
                    relations.push(Relation { members, is_proportional: true });
                }
            }
        } else {
            members.push((name, -1.0));
            relations.push(Relation { members, is_proportional: false });
        }
    }
    relations
}

impl Relation {
    fn variables(&self) -> Vec<String> {
        self.members.iter().map(|(name, _)| name.clone()).collect()
    }

    fn as_sum(&self, probe: &Probe<'_>) -> Finding {
        let variables = self.variables();
        let term = |(index, (name, weight)): (usize, &(String, f64))| {
            let sign = if index == 0 {
                ""
            } else if *weight < 0.0 {
                " − "
            } else {
                " + "
            };
            let size = format!("{:.2e}", weight.abs()).parse().unwrap_or(1.0);
            let size = if size == 1.0 { String::new() } else { format!("{size} ") };
            format!("{sign}{size}`{name}`")
        };
        let evidence = match self.is_proportional && variables.len() <= 5 {
            true => {
                let sum: String = self.members.iter().enumerate().map(term).collect();
                format!("The data identify only the sum {sum}, and not its parts.")
            }
            false => format!(
                "The data cannot tell {} apart: a change in one is undone by the others.",
                names(&variables)
            ),
        };
        let remedy = match variables.iter().find(|name| probe.is_array(name)) {
            Some(array) => format!(
                "Only the priors split it. Read the sum, or make `{array}` sum to zero with \
                 `ZeroSumNormal`."
            ),
            None => "Only the priors separate them. Drop one, or fix its value.".to_owned(),
        };
        Finding::alarm(Cause::Unidentified, variables, evidence, remedy)
    }

    fn as_product(&self) -> Option<Finding> {
        let [(first, _), (second, power)] = &self.members[..] else { return None };
        let sign =
            [(1.0, '×'), (-1.0, '/')].into_iter().find(|(own, _)| (power - own).abs() < 1e-6)?;
        let evidence =
            format!("The data identify only `{first}` {} `{second}`, and not each.", sign.1);
        let remedy = "Only the priors separate them. Make the result one parameter, or fix either.";
        Some(Finding::alarm(Cause::Unidentified, self.variables(), evidence, remedy))
    }
}

/// The parameters on which no observation depends. With a flat prior they have no posterior.
pub(super) fn unused(case: &Case<'_>) -> Option<Finding> {
    let unused: Vec<_> = case.priors.iter().filter(|prior| prior.is_unused).collect();
    let variables: Vec<_> = unused.iter().map(|prior| prior.name.to_owned()).collect();
    let evidence = format!("No observation depends on {}.", names(&variables));
    let finding = follows_prior(variables, evidence, "Check that the model uses what it should.")?;
    Some(finding.only_if(unused.iter().any(|prior| !prior.is_proper)))
}

pub(super) fn uninformed(elements: Vec<String>) -> Option<Finding> {
    let evidence = format!("The likelihood does not change with {}.", names(&elements));
    let remedy = "Look for a predictor that is always 0, or a group with no rows.";
    Some(follows_prior(elements, evidence, remedy)?.only_if(false))
}

fn follows_prior(variables: Vec<String>, evidence: String, remedy: &str) -> Option<Finding> {
    let whose =
        by_count(variables.len(), "Its draws follow its prior", "Their draws follow their priors");
    let remedy = format!("{whose}. {remedy}");
    (!variables.is_empty()).then(|| Finding::alarm(Cause::Uninformed, variables, evidence, remedy))
}
