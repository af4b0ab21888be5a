//! The check that a family means the same in a model as it does alone.

use flujo_autodiff::{Expr, Gradient};
use flujo_distributions::conformance::probe_points;
use flujo_distributions::{Density, Univariate};
use flujo_math::Dual;

/// Panics unless a distribution's log density, and its gradient in every stored number, are the
/// same in a compiled graph as in plain arithmetic. It completes
/// [`assert_conforms!`](flujo_distributions::conformance::assert_conforms), which knows no graphs.
///
/// ```
/// flujo_model::assert_graph_agrees(&flujo_distributions::Gamma::new(2.5, 1.0)?);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[track_caller]
pub fn assert_graph_agrees<D>(family: &D)
where
    D: Univariate,
    D::With<Dual>: Density<Dual>,
    for<'g> D::With<Expr<'g>>: Density<Expr<'g>>,
{
    // Infinite numbers, such as open bounds, stay constants.
    let mut point = Vec::new();
    family.map(&mut |number| {
        point.extend(number.is_finite().then_some(number));
        number
    });
    let mut values = probe_points(family);
    values.retain(|&x| family.log_density(x).is_finite());
    assert!(!values.is_empty(), "{} has no quantiles to probe at", D::NAME);

    let graph_form = Gradient::of(point.len(), |graph, numbers| {
        let mut numbers = numbers.into_iter();
        let mut variable = |number: f64| {
            number.is_finite().then(|| numbers.next()).flatten().unwrap_or(number.into())
        };
        family.map(&mut variable).log_density(graph.constant(values.clone()))
    });
    let mut gradient = vec![0.0; point.len()];
    let value = graph_form.and_then(|mut form| form.evaluate(&point, &mut gradient));

    let assert_close = |what: &str, found: f64, terms: Vec<f64>| {
        let (expected, size) =
            (terms.iter().sum::<f64>(), terms.iter().map(|term| term.abs()).sum::<f64>());
        let is_close = found == expected || (found - expected).abs() <= 1e-10 * size;
        assert!(is_close, "{family:?}: {what} is {found} in a graph, but {expected} alone");
    };
    let value = value.unwrap_or_else(|error| panic!("{family:?} does not compile: {error}"));
    assert_close("the log density", value, values.iter().map(|&x| family.log_density(x)).collect());
    for (varied, &slope) in gradient.iter().enumerate() {
        let mut finite = 0..;
        let mut is_varied = |number: f64| number.is_finite() && finite.next() == Some(varied);
        let dual = family.map(&mut |number| {
            if is_varied(number) { Dual::variable(number) } else { number.into() }
        });
        let slopes = values.iter().map(|&x| dual.log_density(x.into()).derivative);
        assert_close(&format!("the derivative in stored number {varied}"), slope, slopes.collect());
    }
}
