//! Telling whether stored draws belong to a model.
//!
//! A hash of the graph would change with every new rewrite. What is compared here is what the model
//! means: its shapes, its data, and the value of each statement at a few points.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use flujo_autodiff::{Compiler, NodeId};
use flujo_core::{BlockKind, Fingerprint, Trace};

use crate::draws::{States, on_values};
use crate::observed::known;
use crate::structure::InputKind;
use crate::{Model, ModelError};

const POINTS: usize = 3;

/// Rounding differs between releases and processors, most of all in an ill-conditioned covariance.
const RELATIVE_TOLERANCE: f64 = 1e-7;
const ABSOLUTE_TOLERANCE: f64 = 1e-6;

/// What a model is, in few enough numbers to store beside its draws.
///
/// It prints as a text that every later release can parse.
///
/// ```
/// # use flujo_distributions::Normal;
/// # use flujo_model::{Identity, Model};
/// let with_spread = |spread: f64| Model::build(|m| _ = m.param("mu", Normal::new(0.0, spread)));
/// let stored: Identity = with_spread(1.0)?.identity()?.to_string().parse()?;
/// assert_eq!(stored.difference(&with_spread(1.0)?.identity()?), None);
/// assert!(stored.difference(&with_spread(2.0)?.identity()?).unwrap().contains("`mu`"));
/// # Ok::<(), flujo_model::ModelError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity(BTreeMap<(Aspect, String), String>);

/// In the order in which a difference best explains those that follow from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Aspect {
    Data,
    Shape,
    Density,
    Derived,
}

impl Aspect {
    const ALL: [Self; 4] = [Self::Data, Self::Shape, Self::Density, Self::Derived];

    fn keyword(self) -> &'static str {
        ["data", "shape", "density", "derived"][self as usize]
    }

    fn noun(self) -> &'static str {
        ["column", "variable", "term", "derived quantity"][self as usize]
    }
}

impl Identity {
    /// The first way in which `current` is another model than this stored one, or has other data.
    /// A derived quantity that has only been added or removed is no difference.
    pub fn difference(&self, current: &Self) -> Option<String> {
        let mut keys: Vec<_> = self.0.keys().chain(current.0.keys()).collect();
        keys.sort_unstable();
        keys.into_iter().find_map(|key| {
            let (aspect, name, noun) = (key.0, &key.1, key.0.noun());
            Some(match (aspect, self.0.get(key), current.0.get(key)) {
                (_, stored, now) if stored == now => return None,
                (Aspect::Derived, None, _) | (Aspect::Derived, _, None) => return None,
                (_, None, _) => format!("the {noun} `{name}` is new"),
                (_, _, None) => format!("the {noun} `{name}` is gone"),
                (Aspect::Data, ..) => format!("the values of the column `{name}` differ"),
                (Aspect::Shape, Some(stored), Some(now)) => {
                    format!("`{name}` had shape {stored}, and now has {now}")
                }
                (_, Some(stored), Some(now)) if are_close(stored, now) => return None,
                (Aspect::Density, ..) => {
                    format!("the distribution of `{name}` differs, or what it is computed from")
                }
                (Aspect::Derived, ..) => format!("`{name}` is computed in another way"),
            })
        })
    }

    fn note(&mut self, aspect: Aspect, name: &str, value: impl fmt::Debug) {
        let entry = self.0.entry((aspect, name.replace(['\n', '\r'], " "))).or_default();
        let separator = if entry.is_empty() { "" } else { " " };
        *entry += &format!("{separator}{value:?}");
    }
}

fn are_close(stored: &str, now: &str) -> bool {
    let is_close = |(stored, now): (&str, &str)| match (stored.parse::<f64>(), now.parse::<f64>()) {
        (Ok(a), Ok(b)) if a.is_finite() => {
            (a - b).abs() <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * a.abs()
        }
        _ => stored == now,
    };
    let (stored, now) = (stored.split(' '), now.split(' '));
    stored.clone().count() == now.clone().count() && stored.zip(now).all(is_close)
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|((aspect, name), value)| {
            writeln!(out, "{}\t{value}\t{name}", aspect.keyword())
        })
    }
}

impl FromStr for Identity {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        let entry = |line: &str| {
            let (keyword, rest) = line.split_once('\t')?;
            let (value, name) = rest.split_once('\t')?;
            let aspect = Aspect::ALL.into_iter().find(|aspect| aspect.keyword() == keyword)?;
            Some(((aspect, name.to_owned()), value.to_owned()))
        };
        let entries = text.lines().map(entry).collect::<Option<_>>();
        entries.map(Self).ok_or_else(|| ModelError::invalid("identity", "is not that of a model"))
    }
}

impl Model {
    /// The identity at fixed positions. It also depends on how positions map to values, as the
    /// state of a chain does.
    ///
    /// # Errors
    ///
    /// If the statements cannot be evaluated.
    pub fn identity(&self) -> Result<Identity, ModelError> {
        let (structure, layout) = (self.structure(), &self.compiled.layout);
        let point = |point: usize| {
            // Steps of the golden ratio spread over (−1, 1), and no two coordinates are alike.
            let step = |at: usize| (at * POINTS + point + 1) as f64 * 0.618_033_988_749_895;
            let mut position: Vec<_> =
                (0..layout.dimension()).map(|at| 2.0 * step(at).fract() - 1.0).collect();
            for block in layout.blocks() {
                let BlockKind::Integer { lower, upper } = &block.kind else { continue };
                let bounds = lower.iter().zip(upper);
                for (x, (lower, upper)) in
                    position[block.coordinates.clone()].iter_mut().zip(bounds)
                {
                    *x = (2.0 + 2.0 * *x).round().max(*lower).min(*upper);
                }
            }
            for summed in &structure.summed_out {
                let option = summed.options[point % summed.options.len()].iter().cycle();
                position
                    .extend(option.take(structure.parameters[summed.parameter].coordinate_count));
            }
            position
        };
        let inputs = structure.position(structure.summed_out.len());
        let mut identity =
            self.identify(structure.recording.compiler(), &inputs, (0..POINTS).map(point))?;
        for derived in &structure.derived {
            identity.note(Aspect::Shape, &derived.variable.name, derived.variable.shape());
        }
        Ok(identity)
    }

    /// The identity at the first, middle and last of these draws. They are on the user's scale, so
    /// it does not depend on how a release parameterises or computes the model.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter, or have it in another shape or with other labels.
    pub fn identity_at(&self, trace: &Trace) -> Result<Identity, ModelError> {
        let (structure, count) = (self.structure(), trace.chains() * trace.draws());
        let parameters = || structure.parameters.iter();
        let mut points = vec![Vec::new(); POINTS.min(count)];
        for (point, values) in points.iter_mut().enumerate() {
            let place = point * (count - 1) / (POINTS - 1);
            let (chain, draw) = (place / trace.draws(), place % trace.draws());
            let excerpt = trace.excerpt(chain, draw..draw + 1)?;
            States::new(parameters(), &excerpt)?.load(0, values);
        }
        let inputs: Vec<_> = parameters().map(|parameter| parameter.value).collect();
        self.identify(on_values(structure, parameters())?, &inputs, points.into_iter())
    }

    fn identify(
        &self,
        mut compiler: Compiler<'_>,
        inputs: &[NodeId],
        points: impl Iterator<Item = Vec<f64>>,
    ) -> Result<Identity, ModelError> {
        let (structure, mut identity) = (self.structure(), Identity::default());
        let predictors =
            Vec::from_iter(structure.observations.iter().filter(|stated| stated.is_predictor));
        for input in &structure.inputs {
            let with_gaps = predictors.iter().find(|stated| stated.name == input.name);
            let mut values = known(&mut compiler, with_gaps.map_or(input.node, |s| s.data))?;
            if let InputKind::Factor(levels) = &input.kind {
                let labels = levels.labels().unwrap_or_default().iter();
                values.extend(labels.flat_map(|label| label.bytes().chain([0xff])).map(f64::from));
            }
            identity.note(Aspect::Data, &input.name, Fingerprint::of(values).0);
        }
        let mut statements = Vec::new();
        for parameter in &structure.parameters {
            let variable = &parameter.variable;
            identity.note(Aspect::Shape, &variable.name, variable.shape());
            statements.push((Aspect::Density, &variable.name, parameter.term.log_density));
        }
        for (stated, mask) in structure.observations.iter().zip(&structure.masks) {
            statements.push((Aspect::Density, &stated.name, stated.term.log_density));
            let flags = mask.map(|mask| known(&mut compiler, mask)).transpose()?;
            if let Some(flags) = flags.filter(|flags| flags.contains(&0.0)) {
                let name = format!("mask of {}", stated.name);
                identity.note(Aspect::Data, &name, Fingerprint::of(flags).0);
            }
        }
        statements.extend(structure.potentials.iter().map(|p| (Aspect::Density, &p.name, p.node)));
        let derived = structure.derived.iter();
        statements.extend(derived.map(|d| (Aspect::Derived, &d.variable.name, d.node)));

        let nodes: Vec<_> = statements.iter().map(|statement| statement.2).collect();
        let program = compiler.program(inputs, &nodes)?;
        let (mut executor, mut output) = (program.executor(), vec![0.0; program.output_length()]);
        for point in points {
            executor.run(&point, &mut output);
            let mut rest = &output[..];
            for &(aspect, name, node) in &statements {
                let own;
                (own, rest) = rest.split_at(compiler.shape(node)?.size());
                identity.note(aspect, name, digest(aspect, own));
            }
        }
        Ok(identity)
    }
}

/// The sum of a term. A derived quantity's is weighted, so that order and signs count and nothing
/// cancels.
fn digest(aspect: Aspect, values: &[f64]) -> f64 {
    if aspect == Aspect::Density {
        return values.iter().sum();
    }
    let weight = |at: usize| 1.0 + at as f64 / values.len() as f64;
    let finite = values.iter().enumerate().filter(|(_, x)| x.is_finite());
    finite.map(|(at, x)| weight(at) * (2.0 * x.abs() + x)).sum()
}
