//! Checks of the data against the distributions, made before anything is sampled.

use flujo_autodiff::{Array, Compiler, NodeId, Shape};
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
    structure.observations.iter().try_for_each(|stated| observation(stated, compiler))
}

/// Infinity has a meaning only as a distribution's own parameter, such as a bound.
pub(crate) fn input(
    structure: &Structure,
    input: &Input,
    compiler: &mut Compiler<'_>,
) -> Result<(), ModelError> {
    let priors = structure.parameters.iter().map(|parameter| &parameter.term);
    let mut terms =
        priors.chain(structure.observations.iter().map(|observation| &observation.term));
    match compiler.constant(input.node)? {
        Some(values)
            if input.kind == InputKind::Numbers
                && terms.all(|term| !term.inputs.contains(&input.node)) =>
        {
            require(
                &input.name,
                &values,
                f64::is_finite,
                "data must be finite; correct or drop that row",
            )
        }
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
    support(name, term, compiler.shape(observation.data)?, values.iter(), compiler)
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
        if value < lower || value > upper || (term.is_whole && value.fract().abs() > 0.0) {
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

/// A warning for each parameter that the data say nothing about.
pub(crate) fn uninformed(structure: &Structure) -> Vec<String> {
    let observations =
        structure.observations.iter().map(|observation| observation.term.log_density);
    let evidence: Vec<_> =
        observations.chain(structure.potentials.iter().map(|potential| potential.node)).collect();
    let informed = structure.ancestors(&evidence);
    let parameters = structure.parameters.iter().enumerate();
    let uninformed = parameters.filter(|(index, parameter)| {
        !structure.observations.is_empty() && !informed.contains(index) && parameter.gaps.is_none()
    });
    let warn = |(_, parameter): (usize, &Parameter)| {
        format!(
            "No observation depends on `{}`, so its draws follow its prior; check that the model uses it.",
            parameter.variable.name
        )
    };
    uninformed.map(warn).collect()
}
