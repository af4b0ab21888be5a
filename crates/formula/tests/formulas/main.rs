//! Formulas against formulae's design matrices, SciPy's densities and closed forms.

mod damaged;
mod designs;
mod families;
mod fits;
mod mistakes;
mod notation;
mod predictions;
mod priors;

use std::sync::LazyLock;

use flujo_core::{Data, Purpose, Role, Seed, Target, Trace};
use flujo_distributions::{Normal, Univariate};
use flujo_formula::{Formula, Likelihood, Regression};
use flujo_model::{Model, Simulation};
use ndarray::Array3;
use serde_json::Value;

/// From `scripts/formula_reference.py`.
static REFERENCE: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("reference.json")).unwrap());

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

fn table(key: &str) -> Data {
    let columns = REFERENCE[key].as_object().unwrap();
    columns.iter().fold(Data::new(), |data, (name, cells)| match cells[0].is_string() {
        true => {
            let labels = cells.as_array().unwrap().iter().map(|label| label.as_str().unwrap());
            data.with(name, labels.collect::<Vec<_>>())
        }
        false => data.with(name, numbers(cells)),
    })
}

fn data() -> Data {
    table("data")
}

#[track_caller]
fn gaussian(formula: &str, data: &Data) -> Regression {
    let regression = Regression::new(formula, Likelihood::Gaussian, data);
    regression.unwrap_or_else(|error| panic!("{formula}: {error}"))
}

fn with_priors(formula: &str, priors: &[&str]) -> Formula {
    priors.iter().fold(Formula::parse(formula).unwrap(), |formula, prior| formula.prior(prior))
}

/// One draw, in which each element has the value of its name.
fn point(model: &Model, value: impl Fn(&str) -> f64) -> Trace {
    let mut trace = Trace::new(1, 1);
    for variable in model.layout().variables().iter().filter(|v| v.role == Role::Parameter) {
        let at = |(_, _, element)| value(&variable.element_name(element));
        trace.insert(variable.clone(), Array3::from_shape_fn((1, 1, variable.size()), at)).unwrap();
    }
    trace
}

#[track_caller]
fn expected(simulation: Simulation<'_>, outcome: &str) -> Vec<f64> {
    simulation.expected().run().unwrap().get(outcome).unwrap().view().iter().copied().collect()
}

fn normals(count: usize, index: u64) -> Vec<f64> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, index);
    Normal::STANDARD.draw_array(count, stream).unwrap().to_vec()
}

#[track_caller]
fn assert_close<'v>(found: impl IntoIterator<Item = &'v f64>, wanted: &[f64], context: &str) {
    let found: Vec<_> = found.into_iter().collect();
    assert_eq!(found.len(), wanted.len(), "{context}");
    for (at, (found, wanted)) in found.into_iter().zip(wanted).enumerate() {
        let is_close = (found - wanted).abs() <= 1e-9 * wanted.abs().max(1.0);
        assert!(is_close, "{context}: element {at} is {found}, not {wanted}");
    }
}
