//! The summary as text and as data.

use flujo_core::{Dimension, Role, RunWarning, Trace, Variable, WarningKind, statistic};
use flujo_diagnostics::{Summary, Undefined, Warning, hdi};
use ndarray::{Array2, Array3};

use crate::chains::{of_kind, stream, trace_of};

#[track_caller]
fn assert_prints(summary: &Summary, expected: &str) {
    let found = format!("{summary}\n");
    assert!(found == expected, "the summary prints as:\n{found}");
}

fn normal() -> Array2<f64> {
    stream(4, 1000).mapv(xsf::ndtri)
}

/// A scalar `mu`, and a vector `a` whose means are 0, 1, 2 and so on.
fn labelled(labels: &[&str]) -> Trace {
    let normal = normal();
    let mut trace = trace_of([("mu", Role::Parameter, 4.4 + 3.3 * &normal)]);
    let values = Array3::from_shape_fn((4, 1000, labels.len()), |(chain, draw, element)| {
        element as f64 + 0.3 * normal[[chain, draw]]
    });
    let county = Dimension::labelled("county", labels);
    trace.insert(Variable::new("a", Role::Parameter, vec![county]), values).unwrap();
    trace
}

fn troubled() -> Trace {
    let mut overflowed = normal();
    overflowed[[2, 17]] = f64::INFINITY;
    let mut trace = trace_of([
        ("fine", Role::Parameter, normal()),
        ("sticky", Role::Parameter, of_kind("sticky", 4, 1000)),
        ("shifted", Role::Parameter, of_kind("shifted", 4, 1000)),
        ("stretched", Role::Derived, of_kind("stretched", 4, 1000)),
        ("apart", Role::Parameter, Array2::from_shape_fn((4, 1000), |(chain, _)| chain as f64)),
        ("stuck", Role::Parameter, Array2::from_elem((4, 1000), 2.5)),
        ("ratio", Role::Derived, overflowed),
    ]);
    let flags = |count| Array2::from_shape_fn((4, 1000), |(_, draw)| f64::from(draw < count));
    trace.insert_statistic(statistic::DIVERGING, flags(3)).unwrap();
    trace.insert_statistic(statistic::REACHED_MAX_TREE_DEPTH, flags(50)).unwrap();
    let evidence = "The step size collapsed.\nThe posterior may be improper.";
    trace.run.warnings.push(RunWarning::new(WarningKind::Improper, evidence, ""));
    trace
}

#[test]
fn a_healthy_trace_prints_a_table_alone() {
    let summary = Summary::of(&labelled(&["Anoka", "Hennepin"]));
    assert_prints(&summary, include_str!("tables/healthy.txt"));
}

#[test]
fn digits_follow_the_error_at_every_scale() {
    let trace = trace_of([
        ("tiny", Role::Parameter, 1e-9 + 1e-10 * normal()),
        ("time", Role::Parameter, 1.7e9 + 0.01 * normal()),
        ("huge", Role::Parameter, -3e200 + 1e200 * normal()),
        ("wide", Role::Parameter, 5e4 + 2e4 * normal()),
        ("zero", Role::Parameter, normal() - normal().mean().unwrap() - 1e-4),
        ("skewed", Role::Parameter, (2.0 * normal()).exp()),
        ("count", Role::Derived, (10.0 + 3.0 * normal()).round()),
        ("coin", Role::Derived, stream(4, 1000).mapv(|u| f64::from(u < 0.2))),
        ("fixed", Role::Derived, Array2::from_elem((4, 1000), 0.1)),
    ]);
    assert_prints(&Summary::of(&trace), include_str!("tables/scales.txt"));
}

#[test]
fn labels_cannot_break_the_layout() {
    let labels = ["東京都", "Jose\u{301}", "two\nlines", "\t\u{1b}[31m", "\u{202e}back"];
    let summary = Summary::with_mass(&labelled(&labels), 0.89).unwrap();
    assert_prints(&summary, include_str!("tables/labels.txt"));
    assert!(summary.row("a[two\nlines]").is_ok());
    let stuck = Summary::of(&trace_of([("x\r", Role::Parameter, Array2::zeros((4, 10)))]));
    assert!(stuck.warnings()[0].to_string().contains(r"`x\r`"));
}

#[test]
fn each_trouble_is_named_with_a_remedy() {
    assert_prints(&Summary::of(&troubled()), include_str!("tables/troubled.txt"));
}

#[test]
fn warnings_list_every_element_worst_first() {
    let summary = Summary::of(&troubled());
    let rhat = |name: &str| (name.to_owned(), summary.row(name).unwrap().rhat.unwrap());
    let elements = ["apart", "shifted", "stretched", "sticky"].map(rhat).to_vec();
    for expected in [
        Warning::HighRhat { elements },
        Warning::Divergences { count: 12, total: 4000 },
        Warning::MaxTreeDepth { count: 200, total: 4000 },
        Warning::Undefined { elements: vec![("stuck".into(), Undefined::Constant)] },
    ] {
        assert!(summary.warnings().contains(&expected), "{expected:?}");
    }
}

#[test]
fn a_selection_keeps_the_warnings_about_the_rest() {
    let summary = Summary::of(&troubled());
    let fine = summary.select(["fine"]).unwrap();
    assert_eq!((fine.rows(), fine.warnings()), (&summary.rows()[..1], summary.warnings()));
}

#[test]
fn rows_are_found_by_variable_or_element() {
    let summary = Summary::of(&labelled(&["Anoka", "Hennepin"]));
    let chosen = summary.select(["a[Hennepin]", "mu", "a"]).unwrap();
    let names: Vec<_> = chosen.rows().iter().map(|row| row.name.as_str()).collect();
    assert_eq!(names, ["a[Hennepin]", "mu", "a[Anoka]"]);
    assert_eq!(
        summary.select(["tau"]).unwrap_err().to_string(),
        "there is no variable `tau`; choose from `mu`, `a`"
    );
    assert_eq!(
        summary.row("a[Dakota]").unwrap_err().to_string(),
        "there is no element `a[Dakota]` (did you mean `a[Anoka]`?); choose from `a[Anoka]`, `a[Hennepin]`"
    );
}

#[test]
fn the_mass_can_be_chosen() {
    let trace = trace_of([("x", Role::Parameter, normal())]);
    assert_eq!(Summary::of(&trace).rows()[0].hdi, hdi(&normal(), 0.94));
    assert_eq!(Summary::with_mass(&trace, 0.5).unwrap().rows()[0].hdi, hdi(&normal(), 0.5));
    assert_eq!(Summary::with_mass(&trace, 94.0), Err(Undefined::Mass(94.0)));
}

#[test]
fn short_traces_say_that_they_are_short() {
    for (chains, draws) in [(0, 0), (0, 9), (4, 0), (1, 1), (4, 3), (4, 5)] {
        let summary = Summary::of(&trace_of([("x", Role::Derived, stream(chains, draws))]));
        assert!(summary.to_string().contains("Take more draws."), "{summary}");
    }
    assert_eq!(Summary::of(&Trace::new(4, 100)).to_string().lines().count(), 1);
}

#[test]
fn threads_do_not_change_the_result() {
    let trace = labelled(&["a", "b", "c", "d", "e", "f", "g"]);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Summary::of(&trace))
    };
    assert_eq!(on(1), on(4));
}
