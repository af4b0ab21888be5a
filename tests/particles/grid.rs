use approx::assert_abs_diff_eq;
use flujo::core::{FnTarget, Target};
use flujo::prelude::*;
use flujo::samplers::GridPosterior;

use crate::models::*;
use crate::support::{assert_mentions, assert_moments, eight_schools, on_threads};

fn evenly(low: f64, high: f64, steps: u32) -> impl Iterator<Item = f64> {
    (0..=steps).map(move |at| low + (high - low) * f64::from(at) / f64::from(steps))
}

#[track_caller]
fn trusted(grid: &Grid, target: &dyn Target) -> GridPosterior {
    let posterior = grid.evaluate(target).unwrap();
    assert!(posterior.warnings().is_empty(), "{posterior}");
    posterior
}

#[track_caller]
fn assert_exact(posterior: &GridPosterior, name: &str, [mean, sd]: [f64; 2], epsilon: f64) {
    assert_abs_diff_eq!(posterior.mean(name).unwrap(), mean, epsilon = epsilon);
    assert_abs_diff_eq!(posterior.sd(name).unwrap(), sd, epsilon = epsilon);
}

#[test]
fn a_coin_on_tenths_and_on_points_of_its_own() {
    let tenths = Grid::default().seed(1).axis("theta", evenly(0.0, 1.0, 10));
    assert_exact(&trusted(&tenths, &coin()), "theta", [0.318265, 0.097028], 5e-7);
    let own = trusted(&Grid::default(), &coin());
    assert_exact(&own, "theta", [0.318182, 0.097120], 5e-7);
    assert_abs_diff_eq!(own.log_evidence().unwrap(), COIN_EVIDENCE, epsilon = 5e-7);
    for grid in [tenths, Grid::default().seed(1)] {
        assert_moments(&grid.sample(&coin()).unwrap(), "theta", 0.318182, 0.097120);
    }
}

#[test]
fn coal_has_its_evidence_with_the_switchpoint_summed_out_or_on_the_grid() {
    let given = Grid::default().axis("r0", evenly(1.5, 5.0, 25)).axis("r1", evenly(0.2, 1.7, 25));
    for (grid, is_summed_out) in
        [given, Grid::default()].iter().flat_map(|it| [(it, true), (it, false)])
    {
        let posterior = trusted(grid, &coal(is_summed_out));
        assert_abs_diff_eq!(posterior.log_evidence().unwrap(), COAL_EVIDENCE, epsilon = 1e-4);
        for &(name, mean, sd) in &COAL_MOMENTS[usize::from(is_summed_out)..] {
            assert_exact(&posterior, name, [mean, sd], 1e-3 * sd);
        }
    }
    let trace = Grid::default().seed(1).sample(&coal(true)).unwrap();
    COAL_MOMENTS.iter().for_each(|&(name, mean, sd)| assert_moments(&trace, name, mean, sd));
}

#[test]
fn bounds_that_hold_mass_or_move_are_respected() {
    let failures = Model::build(|m| {
        m.observe("y", Bernoulli::new(m.param("p", Uniform::new(0.0, 1.0))), [0.0]);
    });
    let edge = trusted(&Grid::default().axis("p", evenly(0.0, 1.0, 4)), &failures.unwrap());
    assert_abs_diff_eq!(edge.log_evidence().unwrap(), 0.5_f64.ln(), epsilon = 1e-8);

    assert_exact(&trusted(&Grid::default(), &nested()), "x", [0.25, 7_f64.sqrt() / 12.0], 1e-4);
    let square =
        Grid::default().axis("a", evenly(0.0, 1.0, 100)).axis("x", evenly(0.005, 0.995, 99));
    assert_abs_diff_eq!(
        square.evaluate(&nested()).unwrap().mean("x").unwrap(),
        0.25,
        epsilon = 0.01
    );
    assert_exact(&trusted(&Grid::default(), &wall()), "t", [400.03, 63.10], 0.1);
}

#[test]
fn it_places_itself_on_counts_modes_ridges_kinks_and_heavy_tails() {
    let counts = trusted(&Grid::default(), &thinned());
    assert_exact(&counts, "n", [27.0, 15_f64.sqrt()], 1e-8);
    let evidence = Poisson::<f64>::new(15.0).unwrap().log_density(12.0);
    assert_abs_diff_eq!(counts.log_evidence().unwrap(), evidence, epsilon = 1e-10);

    let left = trusted(&Grid::default(), &two_modes(2)).expectation(|x| f64::from(x[0] < 0.0));
    assert_abs_diff_eq!(left, 0.1, epsilon = 1e-4);

    let ridge = FnTarget::without_gradient(2, |x| {
        -0.5 * (x[0].powi(2) + (x[1] - 1e3 * x[0] - 1e5).powi(2))
    });
    assert_exact(&trusted(&Grid::default(), &ridge), "x[1]", [1e5, 1000.0005], 0.01);
    assert_exact(&trusted(&Grid::default(), &laplace()), "x[0]", [0.0, 2_f64.sqrt()], 2e-3);

    let cauchy = Model::build(|m| _ = m.param("x", Cauchy::new(3.0, 2.0))).unwrap();
    assert_abs_diff_eq!(
        trusted(&Grid::default(), &cauchy).log_evidence().unwrap(),
        0.0,
        epsilon = 1e-6
    );
}

#[test]
fn mass_at_an_edge_and_long_steps_are_noticed() {
    let warning = |grid: Grid, target: &dyn Target| grid.sample(target).unwrap().run.warning_text();
    let on =
        |name, low, high, steps| Grid::default().draws(10).axis(name, evenly(low, high, steps));
    assert_mentions(
        &warning(on("theta", 0.0, 0.5, 50), &coin()),
        &["ends at 0.5", "`theta`", "above"],
    );
    assert_mentions(&warning(on("theta", 0.0, 1.0, 4), &coin()), &["too coarse in `theta`"]);
    assert_mentions(&warning(on("b", -10.0, 50.0, 100), &separated()), &["ends at 50"]);
    assert_mentions(&warning(on("n", 12.0, 30.0, 18), &thinned()), &["ends at 30"]);
    assert_mentions(&warning(on("x", -6.0, 6.0, 60), &partly_undefined()), &["NaN"]);
    // The mass lies evenly on two neighbours, and then along a diagonal.
    let between = FnTarget::without_gradient(1, |x| -50.0 * (x[0] - 0.5).powi(2));
    assert_mentions(&warning(on("x", -5.0, 5.0, 10), &between), &["too coarse"]);
    let diagonal =
        FnTarget::without_gradient(2, |x| -0.5 * x[0] * x[0] - 1e3 * (x[0] - x[1]).powi(2));
    assert_mentions(&warning(on("x", -6.0, 6.0, 24), &diagonal), &["too coarse"]);
}

#[test]
fn what_a_grid_cannot_do_is_refused() {
    let refusal = |grid: Grid, target: &dyn Target| grid.evaluate(target).unwrap_err().to_string();
    let on = |name, points: &[f64]| Grid::default().axis(name, points.iter().copied());
    let never = FnTarget::without_gradient(8, |_| unreachable!("the size is known beforehand"));
    assert_mentions(&refusal(Grid::default().axis("x", 0..100), &never), &["the most is 10000000"]);
    assert_mentions(&refusal(Grid::default(), &eight_schools(false)), &["10 axes", "`Nuts`"]);
    assert_mentions(&refusal(Grid::default(), &separated()), &["`b`", "improper"]);
    assert_mentions(&refusal(on("thta", &[0.1, 0.2, 0.3]), &coin()), &["`thta`", "`theta`"]);
    assert_mentions(&refusal(on("theta", &[0.1, 0.3, 0.2]), &coin()), &["point 2 of `theta`"]);
    assert_mentions(&refusal(on("theta", &[]), &coin()), &["at least 3"]);
    assert_mentions(&refusal(on("theta", &[2.0, 3.0, 4.0]), &coin()), &["every point"]);
    assert_mentions(&refusal(on("r0", &[2.0, 3.0, 4.0]), &coal(true)), &["`r1` has no axis"]);
    assert_mentions(&refusal(on("s", &[1890.0]), &coal(true)), &["summed out"]);
    assert_mentions(&refusal(on("n", &[12.0, 14.0]), &thinned()), &["one more than"]);
}

#[test]
fn draws_depend_on_the_seed_alone() {
    let (model, grid) = (coal(true), Grid::default().draws(50));
    let draw =
        |seed, threads| on_threads(threads, || grid.clone().seed(seed).sample(&model).unwrap());
    assert_eq!(draw(1, 1), draw(1, 4));
    let traces = [draw(1, 2), draw(2, 2)];
    let firsts = traces.iter().flat_map(|trace| trace.element("r0").unwrap().column(0).to_vec());
    assert_eq!(firsts.map(f64::to_bits).collect::<std::collections::HashSet<_>>().len(), 8);
}
