//! Checks of the data against the distributions, made before anything is sampled.

use std::collections::HashMap;

use flujo_autodiff::{Array, Compiler, NodeId, Shape};
use flujo_core::Dimension;
use flujo_distributions::ParameterError;
use flujo_distributions::multivariate::Place;

use crate::columns::require;
use crate::error::element_name;
use crate::structure::{
    Condition, Input, InputKind, Observation, Order, Parameter, Structure, Term,
};
use crate::{ModelError, multivariate};

pub(crate) fn model(structure: &Structure, compiler: &mut Compiler<'_>) -> Result<(), ModelError> {
    for column in &structure.inputs {
        input(structure, column, compiler)?;
    }
    for parameter in &structure.parameters {
        requirements(&parameter.variable.name, &parameter.term, None, compiler)?;
    }
    factors(structure)?;
    for stated in &structure.observations {
        observation(stated, compiler)?;
        let aligned = stated.weights.map(|_| structure.aligned(&stated.term, &Default::default()));
        let mut parameters = aligned
            .iter()
            .flat_map(|aligned| &aligned.parameters)
            .map(|&index| &structure.parameters[index]);
        if let Some(label) = parameters.find(|parameter| parameter.term.is_whole) {
            return Err(ModelError::invalid(
                &stated.name,
                format!(
                    "has weights, but all the copies of a row would share one `{}`; state the likelihood as a `Mixture`",
                    label.variable.name
                ),
            ));
        }
    }
    Ok(())
}

/// A factor's codes mean something only in a table with its levels.
fn factors(structure: &Structure) -> Result<(), ModelError> {
    let recording = &structure.recording;
    let mut first_use = HashMap::new();
    for (table, index) in recording.lookups() {
        let Some(input) = structure.input_at(index) else {
            continue;
        };
        let InputKind::Factor(levels) = &input.kind else { continue };
        let length = recording.shape(table).as_columns().0;
        let sources =
            recording.row_sources(&[table], |node| structure.parameter_at(node).is_some());
        let parameters = sources.into_iter().filter_map(|node| structure.parameter_at(node));
        let axes = parameters.map(|index| &structure.parameters[index].variable.dimensions[0]);
        let mut axes = axes.chain([*first_use.entry(table).or_insert(levels)]);
        let differs = |axis: &Dimension| {
            axis.length() == length
                && axis.labels().zip(levels.labels()).is_some_and(|(a, b)| a != b)
        };
        if length != levels.length() || axes.any(differs) {
            return Err(ModelError::invalid(
                &input.name,
                format!(
                    "looks up {}, which has other levels than its own {}; give it the same with `factor_in`",
                    recording.describe(table),
                    levels.length()
                ),
            ));
        }
    }
    Ok(())
}

/// Infinity has a meaning only as a distribution's own parameter, such as a bound.
pub(crate) fn input(
    structure: &Structure,
    input: &Input,
    compiler: &mut Compiler<'_>,
) -> Result<(), ModelError> {
    let mut terms = structure.terms();
    let values = compiler.constant(input.node)?.filter(|_| input.kind == InputKind::Numbers);
    let problem = "data must be finite; correct or drop that row";
    match values.map(|values| require(&input.name, &values, f64::is_finite, problem)) {
        Some(Err(error)) if terms.all(|term| !term.inputs.contains(&input.node)) => Err(error),
        _ => Ok(()),
    }
}

/// The requirements that data alone decide. Rows where `is_present` is 0 are passed over.
pub(crate) fn requirements(
    name: &str,
    term: &Term,
    is_present: Option<&Array>,
    compiler: &mut Compiler<'_>,
) -> Result<(), ModelError> {
    for (index, condition) in term.requirements.iter().enumerate() {
        let Some(holds) = compiler.constant(condition.holds)? else { continue };
        let counts =
            is_present.filter(|flags| flags.shape() == holds.shape()).into_iter().flatten();
        let mut rows = holds.iter().zip(counts.chain(std::iter::repeat(&1.0)));
        if let Some(element) = rows.position(|(&holds, &counts)| holds == 0.0 && counts != 0.0) {
            let shape = compiler.shape(condition.holds)?;
            let value = known(compiler, condition.value)?
                .map_or(f64::NAN, |values| values[element % values.len()]);
            let place = term.event.as_ref().map_or(Place::Number, |event| event.places[index]);
            return Err(broken(name, term.family, (condition, place), (shape, element), value));
        }
    }
    Ok(())
}

/// The error for a requirement that fails at one `element` of an array of this shape.
fn broken(
    name: &str,
    family: &'static str,
    (condition, place): (&Condition, Place),
    (shape, element): (Shape, usize),
    value: f64,
) -> ModelError {
    let Condition { parameter, expected, .. } = *condition;
    let source = match (place, shape) {
        (Place::Number, _) => {
            let element = element_name(name, shape, element);
            return ModelError::Requirement { element, family, parameter, value, expected };
        }
        (Place::Matrix, _) => ParameterError::BadMatrix { family, parameter, expected },
        (_, Shape::Matrix(_, columns)) => {
            let (row, column) = (element / columns, element % columns);
            ParameterError::BadEntry { family, parameter, row, column, value, expected }
        }
        _ => ParameterError::BadElement { family, parameter, index: element, value, expected },
    };
    ModelError::Distribution { variable: name.to_owned(), source }
}

pub(crate) fn observation(
    observation: &Observation,
    compiler: &mut Compiler<'_>,
) -> Result<(), ModelError> {
    let Observation { name, term, .. } = observation;
    let not_data = |what: &str| {
        ModelError::invalid(
            name,
            format!(
                "has {what} that depend on parameters, but they must be data; add such a term with `potential`"
            ),
        )
    };
    let values = compiler.constant(observation.data)?.ok_or_else(|| not_data("observed values"))?;
    if !observation.allows_missing {
        let problem =
            "an outcome cannot be missing unless you ask; drop that row, or add `.allow_missing()`";
        require(name, &values, |value| !value.is_nan(), problem)?;
    }
    require(
        name,
        &values,
        |value| !value.is_infinite(),
        "an outcome must be finite; correct or drop that row",
    )?;
    let axes = values.shape().iter().rev().take(term.event_axes);
    let elements: Vec<_> = values.iter().filter(|_| term.event_axes > 0).collect();
    let size = axes.product::<usize>().max(1);
    for (row, value) in elements.chunks(size).enumerate() {
        if let Some(gap) =
            value.iter().position(|x| x.is_nan()).filter(|_| !value.iter().all(|x| x.is_nan()))
        {
            return Err(ModelError::Datum {
                element: element_name(name, compiler.shape(observation.data)?, row * size + gap),
                value: "NaN".to_owned(),
                problem: format!(
                    "a value of {} cannot be missing in part; leave all of it out, or make the series \
                     a parameter and observe the elements that you have",
                    term.family
                ),
            });
        }
    }
    if let Some(weights) = observation.weights {
        let weights = compiler.constant(weights)?.ok_or_else(|| not_data("weights"))?;
        let is_weight = |weight: f64| (0.0..f64::INFINITY).contains(&weight);
        require(
            &format!("{name}'s weight"),
            &weights,
            is_weight,
            "a weight must be finite and not negative",
        )?;
    }
    requirements(name, term, compiler.constant(observation.is_present)?.as_ref(), compiler)?;
    let shape = compiler.shape(observation.data)?;
    match crate::censoring::values(observation, &values, compiler)? {
        Some(values) => support(name, term, shape, values.iter(), compiler),
        None => support(name, term, shape, values.iter(), compiler),
    }
}

/// A value that the user fixes for a parameter.
pub(crate) fn given(
    parameter: &Parameter,
    values: &[f64],
    compiler: &mut Compiler<'_>,
) -> Result<(), ModelError> {
    if parameter.order != Order::Free && !values.is_sorted() {
        return Err(ModelError::invalid(
            &parameter.variable.name,
            "is ordered, so give it increasing values",
        ));
    }
    support(&parameter.variable.name, &parameter.term, parameter.shape, values.iter(), compiler)
}

/// Whether each value that is not missing lies in the support, as far as data alone decide it.
fn support<'v>(
    name: &str,
    term: &Term,
    shape: Shape,
    values: impl Iterator<Item = &'v f64>,
    compiler: &mut Compiler<'_>,
) -> Result<(), ModelError> {
    if let Some(event) = &term.event {
        let (values, totals): (Vec<_>, _) =
            (values.copied().collect(), known(compiler, term.bounds[1])?);
        return multivariate::support(name, term, event.space, shape, &values, totals.as_deref());
    }
    let lower = known(compiler, term.bounds[0])?.unwrap_or_else(|| vec![f64::NEG_INFINITY]);
    let upper = known(compiler, term.bounds[1])?.unwrap_or_else(|| vec![f64::INFINITY]);
    let bounds = lower.iter().cycle().zip(upper.iter().cycle());
    for (element, (&value, (&lower, &upper))) in values.zip(bounds).enumerate() {
        // A limit of censoring and the value at it may have been rounded differently.
        let slack = if term.is_whole { 0.0 } else { 8.0 * f64::EPSILON * value.abs() };
        if value < lower - slack
            || value > upper + slack
            || (term.is_whole && value.fract().abs() > 0.0)
        {
            let kind = if term.is_whole { "a whole number" } else { "a number" };
            return Err(ModelError::Datum {
                element: element_name(name, shape, element),
                value: value.to_string(),
                problem: format!(
                    "a value of {} is {kind}{}; correct it, or choose a family that allows it",
                    term.description,
                    range(lower, upper, false)
                ),
            });
        }
    }
    Ok(())
}

/// A range in words, to follow "a number". It is empty if there are no bounds.
pub(crate) fn range(lower: f64, upper: f64, is_open: bool) -> String {
    match (lower.is_finite(), upper.is_finite(), is_open) {
        (true, true, true) => format!(" strictly between {lower} and {upper}"),
        (true, true, false) => format!(" from {lower} to {upper}"),
        (true, false, true) => format!(" above {lower}"),
        (true, false, false) => format!(" from {lower} up"),
        (false, true, true) => format!(" below {upper}"),
        (false, true, false) => format!(" up to {upper}"),
        (false, false, _) => String::new(),
    }
}

fn known(compiler: &mut Compiler<'_>, node: NodeId) -> Result<Option<Vec<f64>>, ModelError> {
    Ok(compiler.constant(node)?.map(|values| values.iter().copied().collect()))
}
