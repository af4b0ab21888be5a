//! The summary of draws that are not Markov chains.

use approx::assert_relative_eq;
use flujo_core::{Origin, Role};
use flujo_diagnostics::{Summary, Undefined, Warning, sd};
use ndarray::Array2;

use crate::chains::{normals, of_kind, trace_of};

fn summary(origin: Origin, role: Role, draws: Array2<f64>) -> Summary {
    let mut trace = trace_of([("x", role, draws)]);
    trace.run.origin = origin;
    Summary::of(&trace)
}

fn headings(summary: &Summary) -> String {
    let printed = summary.to_string();
    let headings: Vec<_> = printed.lines().next().unwrap().split_whitespace().collect();
    assert_eq!(headings, summary.cells()[0][1..]);
    headings.join(" ")
}

#[test]
fn independent_draws_take_their_errors_from_the_effective_size() {
    let draws = of_kind("shifted", 4, 1000);
    let summary =
        summary(Origin::Independent { effective_size: 900.0 }, Role::Parameter, draws.clone());
    let row = &summary.rows()[0];
    assert_relative_eq!(row.mcse_mean.unwrap(), sd(&draws).unwrap() / 30.0, max_relative = 1e-12);
    assert_eq!([row.rhat, row.ess_bulk, row.ess_tail], [Err(Undefined::NotChains); 3]);
    assert_eq!(summary.warnings(), []);
    assert_eq!(headings(&summary), "mean sd hdi94_low hdi94_high mcse_mean mcse_sd");
    assert!(summary.to_string().ends_with("\n\nThe draws are worth 900 independent ones."));
}

#[test]
fn separate_runs_are_compared_if_there_are_several() {
    let runs = |draws| summary(Origin::Runs { effective_size: 200.0 }, Role::Parameter, draws);
    assert!(matches!(runs(of_kind("shifted", 4, 1000)).warnings(), [Warning::HighRhat { .. }]));
    let (several, one) = (runs(normals((4, 1000), 0)), runs(of_kind("sticky", 1, 1000)));
    assert!(several.warnings().is_empty() && one.warnings().is_empty());
    assert!(headings(&several).ends_with("mcse_sd rhat") && headings(&one).ends_with("mcse_sd"));
    // For normal draws it is σ / √(2 n).
    assert_relative_eq!(several.rows()[0].mcse_sd.unwrap(), 0.05, max_relative = 0.1);
}

#[test]
fn a_point_has_no_spread_and_no_warning_unless_it_is_not_finite() {
    let point = |value| summary(Origin::Point, Role::Parameter, Array2::from_elem((1, 1), value));
    assert_eq!(
        point(2.5).to_string(),
        "   value\nx    2.5\n\nA point says nothing of uncertainty."
    );
    assert_eq!(point(2.5).rows()[0].sd, Err(Undefined::Point));
    assert_eq!(point(2.5).rows()[0].hdi, Err(Undefined::Point));
    assert!(matches!(point(f64::NAN).warnings(), [Warning::Undefined { .. }]));
}

#[test]
fn only_a_continuous_parameter_must_vary() {
    let effective_size = 400.0;
    for origin in
        [Origin::Chains, Origin::Runs { effective_size }, Origin::Independent { effective_size }]
    {
        let warnings = |role| summary(origin, role, Array2::ones((4, 100))).warnings().to_vec();
        assert_eq!((warnings(Role::Discrete), warnings(Role::Derived)), (vec![], vec![]));
        let elements = vec![("x".into(), Undefined::Constant)];
        assert_eq!(warnings(Role::Parameter), [Warning::Undefined { elements }]);
    }
}

#[test]
fn a_tiny_or_impossible_effective_size_is_a_warning() {
    let worth = |effective_size, draws| {
        summary(Origin::Independent { effective_size }, Role::Parameter, normals((1, draws), 0))
    };
    assert!(worth(12.5, 1000).to_string().contains("Warning: 1000 draws are worth only 12."));
    assert_eq!(worth(50.0, 50).warnings(), []);
    assert!(worth(f64::NAN, 1000).to_string().contains("the effective size is NaN"));
}

#[test]
fn an_explanation_prints_in_place_of_the_warnings() {
    let plain = summary(Origin::Chains, Role::Parameter, of_kind("shifted", 4, 100));
    let explained = plain.clone().explained("In other words.".into()).select(["x"]).unwrap();
    assert_eq!(
        (explained.notes().as_str(), explained.warnings()),
        ("In other words.", plain.warnings())
    );
}
