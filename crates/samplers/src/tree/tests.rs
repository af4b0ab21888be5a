//! The tree against a plain reading of its definition.

use flujo_core::{FnTarget, Purpose, Seed, Target};
use nalgebra::DVector;

use super::*;

/// Independent normals whose standard deviations run from 1 up to 4.
fn normals(dimension: usize) -> (impl Target, DVector<f64>) {
    let deviations = DVector::from_fn(dimension, |at, _| 1.0 + 3.0 * at as f64 / dimension as f64);
    let precisions = deviations.map(|deviation| deviation.powi(-2));
    let target = FnTarget::new(dimension, move |x, gradient| {
        (0..x.len()).for_each(|at| gradient[at] = -x[at] * precisions[at]);
        0.5 * x.iter().zip(gradient).map(|(x, slope)| x * *slope).sum::<f64>()
    });
    (target, deviations)
}

#[derive(Clone)]
struct Leaf {
    position: DVector<f64>,
    momentum: DVector<f64>,
    energy: f64,
}

/// Whether a run of leaves, or either of its halves with one more leaf, turns.
fn turns(leaves: &[Leaf]) -> bool {
    let half = leaves.len() / 2;
    [leaves, &leaves[..=half], &leaves[half - 1..]].iter().any(|run| {
        let sum: DVector<f64> = run.iter().map(|leaf| &leaf.momentum).sum();
        sum.dot(&run[0].momentum) <= 0.0 || sum.dot(&run[run.len() - 1].momentum) <= 0.0
    })
}

fn any_subtree_turns(leaves: &[Leaf]) -> bool {
    let (first, second) = leaves.split_at(leaves.len() / 2);
    leaves.len() > 1 && (turns(leaves) || any_subtree_turns(first) || any_subtree_turns(second))
}

/// The leaves that may be drawn, in order of time, each with its chance.
fn definition(
    deviations: &DVector<f64>,
    start: &[f64],
    Kernel { step_size, max_depth, .. }: Kernel<'_>,
    stream: &mut Stream,
) -> Vec<(Leaf, f64)> {
    let leaf = |position: DVector<f64>, momentum: DVector<f64>| {
        let squares = position.component_div(deviations).norm_squared() + momentum.norm_squared();
        Leaf { position, momentum, energy: 0.5 * squares }
    };
    let gradient = |x: &DVector<f64>| -x.component_div(deviations).component_div(deviations);
    let mut momentum = DVector::zeros(start.len());
    draw_momentum(momentum.as_mut_slice(), stream);
    let directions: u32 = stream.random();
    let start = leaf(DVector::from_column_slice(start), momentum);
    let weight = |leaf: &Leaf| (start.energy - leaf.energy).exp();

    let (mut leaves, mut chances) = (vec![start.clone()], vec![1.0]);
    for height in 0..max_depth {
        let backward = directions >> height & 1 == 1;
        let step = if backward { -step_size } else { step_size };
        let mut end = leaves[if backward { 0 } else { leaves.len() - 1 }].clone();
        let mut branch = Vec::new();
        for _ in 0..leaves.len() {
            let half = &end.momentum + 0.5 * step * gradient(&end.position);
            let position = &end.position + step * &half;
            end = leaf(position.clone(), half + 0.5 * step * gradient(&position));
            branch.insert(if backward { 0 } else { branch.len() }, end.clone());
        }
        if any_subtree_turns(&branch) {
            break;
        }
        let [old, new] = [&leaves, &branch].map(|leaves| leaves.iter().map(weight).sum::<f64>());
        let switch = (new / old).min(1.0);
        chances.iter_mut().for_each(|chance| *chance *= 1.0 - switch);
        let at = if backward { 0 } else { leaves.len() };
        chances.splice(at..at, branch.iter().map(|leaf| switch * weight(leaf) / new));
        leaves.splice(at..at, branch);
        if turns(&leaves) {
            break;
        }
    }
    leaves.into_iter().zip(chances).collect()
}

#[test]
fn depths_and_draws_follow_the_definition() {
    // Long steps make the weights unequal; short ones and long points force many batches.
    let cases = [(1, 1.5, 4000), (3, 1.7, 4000), (9, 0.15, 300), (9, 1.2, 4000), (600, 0.5, 300)];
    for (dimension, step_size, trials) in cases {
        let (target, deviations) = normals(dimension);
        let metric = &Metric::new(&vec![1.0; dimension], &[]);
        let kernel = Kernel { metric, step_size, max_depth: 7 };
        let (mut density, mut point) = (Density::new(&target), Point::zeros(dimension));
        point.position.copy_from_slice(deviations.as_slice());
        density.evaluate(&mut point);
        let mut tree = Tree::new(dimension, kernel.max_depth);
        // Observed less expected, and its variance, for the draw's energy and its place in time.
        let mut scores = [[0.0; 2]; 2];
        for trial in 0..trials {
            let stream = || Seed(1).stream(Purpose::Chain, trial);
            let leaves = definition(&deviations, &point.position, kernel, &mut stream());
            tree.level = [Level::new(), Level::baseline()][trial as usize % 2];
            let transition = tree.transition(kernel, &mut density, &mut point, &mut stream());
            assert_eq!(1 << transition.depth, leaves.len());

            let draw = DVector::from_column_slice(&point.position);
            let drawn = leaves.iter().position(|(leaf, _)| (&leaf.position - &draw).norm() < 1e-9);
            let drawn = drawn.expect("the draw is a leaf of the trajectory");
            assert!((transition.energy - leaves[drawn].0.energy).abs() < 1e-9);
            assert!(leaves[drawn].1 > 0.0);
            let features: [&dyn Fn(usize) -> f64; 2] = [&|at| leaves[at].0.energy, &|at| {
                (at as f64 + 0.5 - leaves.len() as f64 / 2.0).abs()
            }];
            for (feature, [gap, variance]) in features.iter().zip(&mut scores) {
                let terms = || leaves.iter().enumerate().map(|(at, leaf)| (feature(at), leaf.1));
                let mean: f64 = terms().map(|(value, chance)| value * chance).sum();
                *gap += feature(drawn) - mean;
                *variance +=
                    terms().map(|(value, chance)| (value - mean).powi(2) * chance).sum::<f64>();
            }
        }
        for [gap, variance] in scores {
            assert!(
                gap.abs() <= 4.0 * variance.sqrt(),
                "{dimension}: {gap} with variance {variance}"
            );
        }
    }
}

#[test]
fn a_fall_in_energy_past_the_range_of_weights_is_drawn() {
    let (target, _) = normals(1);
    let kernel = Kernel { metric: &Metric::new(&[1.0], &[]), step_size: 0.5, max_depth: 10 };
    let (mut density, mut point) = (Density::new(&target), Point::zeros(1));
    point.position[0] = 1e4;
    density.evaluate(&mut point);
    let stream = &mut Seed(1).stream(Purpose::Chain, 0);
    let transition = Tree::new(1, 10).transition(kernel, &mut density, &mut point, stream);
    assert!(point.position[0].abs() < 9e3 && !transition.diverged);
    assert!(transition.acceptance > 0.5 && transition.symmetric_acceptance.is_finite());
}

#[test]
fn hops_keep_a_skewed_density_however_wrong_the_metric() {
    // The logarithm of an exponential variable.
    let target = FnTarget::new(1, |x, gradient| {
        gradient[0] = -x[0].exp_m1();
        x[0] - x[0].exp()
    });
    for (scale, step_size, steps) in [(1.5, 0.9, 3..=5), (3.0, 0.4, 4..=8), (9.0, 0.1, 16..=28)] {
        let metric = &mut Metric::new(&[scale], &[]);
        (metric.rotates, metric.is_normal_throughout) = (true, true);
        let kernel = Kernel { metric, step_size, max_depth: 10 };
        let (mut density, mut point) = (Density::new(&target), Point::zeros(1));
        density.evaluate(&mut point);
        let (mut tree, stream) = (Tree::new(1, 10), &mut Seed(1).stream(Purpose::Chain, 0));
        let draws = ndarray::Array2::from_shape_simple_fn((1, 100_000), || {
            let transition = tree.transition(kernel, &mut density, &mut point, stream);
            assert!(transition.diverged || steps.contains(&transition.steps), "{transition:?}");
            point.position[0].exp()
        });
        for limit in [0.1, 0.7, 2.5] {
            let below = draws.mapv(|x| f64::from(x < limit));
            let error = flujo_diagnostics::mcse_mean(below.view()).unwrap();
            let gap = below.mean().unwrap() + f64::exp_m1(-limit);
            assert!(error < 0.005 && gap.abs() < 4.0 * error, "{scale}, {limit}: {gap} ± {error}");
        }
        let shallow = Kernel { max_depth: 2, ..kernel };
        assert!((0..50).all(|_| shallow.hop_length(stream).is_none_or(|length| length == 2)));
    }
}
