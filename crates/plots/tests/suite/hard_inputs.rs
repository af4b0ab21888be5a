//! Degenerate, huge and awkward input gives a readable figure or a clear error.

use flujo_core::{Data, Dimension, Role, Trace, Variable};
use flujo_diagnostics::Predictive;
use flujo_plots::{self as plots, Axis, Checks, Curves, Figure, Mark, Panel, PlotError};
use ndarray::{Array2, Array3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

type Kind = fn(&Trace, &[&str]) -> Result<Figure, PlotError>;

const KINDS: [Kind; 11] = [
    plots::trace,
    plots::trace_ranks,
    plots::trace_histogram,
    plots::ranks,
    plots::autocorrelation,
    plots::ess_by_region,
    plots::ess_by_quantile,
    plots::ess_by_draws,
    plots::posterior,
    plots::forest,
    |trace, names| plots::prior_posterior(trace, trace, names),
];

/// The text of every kind of figure of `x`, with a healthy variable beside it.
fn texts(name: &str, draws: &Array2<f64>) -> Vec<String> {
    let (mut trace, (chains, length)) = (trace_of(name, draws), draws.dim());
    let healthy = Array3::from_shape_vec((chains, length, 1), normals(draws.len(), 7)).unwrap();
    trace.insert(Variable::new("healthy", Role::Parameter, vec![]), healthy).unwrap();
    let kinds = KINDS.into_iter().chain([plots::pairs as Kind]);
    kinds.map(|kind| readable(&kind(&trace, &[]).unwrap())).collect()
}

#[test]
fn a_constant_is_shown_as_one() {
    let texts = texts("x", &Array2::from_elem((4, 100), 2.5));
    assert!(texts[8].contains("always 2.5"), "{}", texts[8]);
    assert!(
        texts[4].contains("every draw is the same")
            && texts[9].contains("R-hat is undefined for x")
    );
}

#[test]
fn single_short_stuck_and_extreme_chains_are_drawn() {
    assert!(texts("x", &matrix(1, 100, 0))[3].contains("a single chain"));
    let stuck = texts("x", &Array2::from_shape_fn((4, 100), |(chain, _)| chain as f64));
    assert!(stuck[9].contains('∞'), "{}", stuck[9]);
    assert!(texts("x", &matrix(100, 10, 0))[0].contains("first 16 of 100 chains"));
    let draws = matrix(2, 50, 0);
    for extreme in
        [matrix(1, 1, 0), matrix(2, 3, 0), &draws * 1e300, &draws * 1e-300, &draws * 1e-4 + 1e9]
    {
        assert!(texts("x", &extreme).iter().all(|text| text.contains("healthy")));
    }
    KINDS
        .iter()
        .for_each(|kind| assert_refused(kind(&trace_of("x", &matrix(4, 0, 0)), &[]), "no draws"));
}

#[test]
fn a_draw_that_is_not_finite_is_never_passed_over() {
    for value in [f64::NAN, f64::INFINITY] {
        let mut draws = matrix(4, 100, 0);
        draws[[2, 17]] = value;
        for text in texts("x", &draws) {
            let is_named = text.contains(&format!("draw 17 of chain 2 is {value}"));
            assert!(
                (is_named || text.contains("not finite: 1.")) && text.contains("healthy"),
                "{text}"
            );
        }
        assert_refused(plots::histogram(draws.row(2)), "[17]");
        assert_refused(plots::kde(draws.row(2)), "[17]");
        assert_refused(
            Curves::new(&normals(100, 1), &draws).plot(),
            &format!("`y[17]` is {value} in draw 2"),
        );
        assert_refused(
            plots::replicate_ecdfs("y", &draws),
            &format!("`y[17]` is {value} in draw 2"),
        );
    }
}

#[test]
fn a_thousand_elements_are_cut_without_hiding_a_scalar() {
    let values = |size| Array3::from_shape_vec((2, 20, size), normals(40 * size, 0)).unwrap();
    let (mut vector, mut scalars) = (Trace::new(2, 20), Trace::new(2, 20));
    vector
        .insert(Variable::new("z", Role::Parameter, vec![Dimension::unnamed(999)]), values(999))
        .unwrap();
    vector.insert(Variable::new("sigma", Role::Parameter, vec![]), values(1)).unwrap();
    for index in 0..1000 {
        scalars
            .insert(Variable::new(&format!("v{index}"), Role::Parameter, vec![]), values(1))
            .unwrap();
    }
    for kind in KINDS.into_iter().chain([plots::pairs as Kind]) {
        let text = readable(&kind(&vector, &[]).unwrap());
        assert!(text.contains("of 1000 elements") && text.contains("sigma"), "{text}");
        assert!(readable(&kind(&scalars, &[]).unwrap()).contains("of 1000 elements"));
    }
    let names: Vec<_> = (0..1000).collect();
    readable(&plots::heat_map("r", &matrix(1000, 1000, 0), &names, &names).unwrap());
}

#[test]
fn a_million_points_make_a_small_file() {
    let (x, y) = (normals(1_000_000, 0), normals(1_000_000, 1));
    let chain = trace_of("x", &Array2::from_shape_vec((1, x.len()), x.clone()).unwrap());
    let figures = [
        plots::scatter(&Data::new().with("x", &x).with("y", &y), "x", "y", None).unwrap(),
        plots::trace(&chain, &[]).unwrap(),
        plots::ecdf(&x).unwrap().rug(&x, "values"),
        Checks::new("y", &Predictive::new(&x[..20_000], &matrix(50, 20_000, 2)).unwrap())
            .intervals()
            .unwrap(),
    ];
    for figure in figures {
        readable(&figure);
        assert!(figure.to_svg().unwrap().len() < 300_000);
    }
    let tangle = || Mark::line(x.iter().zip(&y).map(|(&x, &y)| [x, y]));
    assert_refused(
        Figure::from(Panel::new("x", "y").with(tangle()).with(tangle())).to_svg(),
        "sort a line by x",
    );
}

#[test]
fn long_and_foreign_names_keep_their_ends() {
    let long = format!("begin_{}_end", "very long name ".repeat(40));
    for name in
        [long.as_str(), &"体重".repeat(100), "вес σ²", "الوزن", "tab\tnull\0line\n\u{ffff}."]
    {
        let [first, last] = [name.chars().next(), name.chars().last()].map(Option::unwrap);
        for text in texts(name, &matrix(2, 50, 0)) {
            assert!(text.contains(first) && text.contains(last), "{text}");
        }
        let (observed, replicates) = (normals(4, 0), matrix(20, 4, 1));
        let predictive = Predictive::new(&observed, &replicates).unwrap();
        let groups = [name, name, "b", "b"];
        readable(
            &Checks::new(name, &predictive)
                .by(&groups)
                .ecdf()
                .unwrap()
                .title(name)
                .vertical(0.0, name),
        );
        readable(&plots::heat_map(name, &matrix(4, 4, 0), &groups, &groups).unwrap());
    }
}

#[test]
fn figures_fit_a_phone() {
    for kind in KINDS {
        let figure = kind(&trace(), &[]).unwrap();
        let columns = figure.columns.min(2);
        readable(&figure.columns(columns).width(360.0));
    }
}

fn number() -> impl Strategy<Value = f64> {
    prop_oneof![4 => -10.0..10.0, 2 => any::<f64>(), 1 => Just(f64::NAN), 1 => Just(f64::MAX), 1 => Just(0.0)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn any_marks_and_labels_are_laid_out(
        points in prop::collection::vec([number(), number()], 0..6),
        labels in prop::array::uniform4("[a-z体<][ -~σ体\n]{0,90}"),
        [log_x, log_y, sideways, named] in any::<[bool; 4]>(),
        (count, columns, height) in (1..5_usize, 1..3_usize, 30.0..300.0),
    ) {
        let x = if named { Axis::categories(&labels[0], &labels) } else { Axis::new(&labels[0]) };
        let mut panel = Panel::new(x, labels[1].as_str()).title(&labels[2]).subtitle(&labels[3]);
        (panel.x.log, panel.y.log, panel.sideways) = (log_x, log_y, sideways);
        panel.marks.extend([Mark::line(points.clone()).label(&labels[0]), Mark::points(points.clone())]);
        panel.marks.extend(points.iter().map(|&at| Mark::text(at, &labels[1])));
        let figure = Figure::new(vec![panel; count], columns).panel_height(height).title(&labels[3]);
        readable(&figure);
    }
}
