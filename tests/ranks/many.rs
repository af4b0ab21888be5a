//! One model over many data sets.

use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use flujo::core::Target;
use flujo::model::ModelError;
use flujo::prelude::*;
use flujo::workflow::ManyError;

use crate::support::{bits, in_pool, normals, quick};

fn regression(index: usize, rows: usize) -> [Vec<f64>; 2] {
    let (x, noise) = (normals(rows, 2 * index as u64), normals(rows, 2 * index as u64 + 1));
    let slope = (index % 7) as f64 - 3.0;
    let y = x.iter().zip(noise).map(|(x, noise)| 1.0 + slope * x + noise).collect();
    [x, y]
}

/// The normal-inverse-gamma model: σ² ~ IG(3, 2), and coefficients ~ N(0, 25σ²).
fn conjugate([x, y]: [Vec<f64>; 2]) -> Result<Model, ModelError> {
    Model::build(|m| {
        let sigma = m.param("variance", InverseGamma::new(3.0, 2.0)).sqrt();
        let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, 5.0 * sigma)));
        m.observe("y", Normal::new(a + b * m.data("x", x), sigma), y);
    })
}

/// The exact posterior means of the variance and the coefficients.
fn exact_means([x, y]: &[Vec<f64>; 2]) -> [f64; 3] {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (rows, sx, sy) = (x.len() as f64, x.iter().sum::<f64>(), y.iter().sum::<f64>());
    let (ones, xx, xy) = (rows + 0.04, dot(x, x) + 0.04, dot(x, y));
    let [a, b] = [xx * sy - sx * xy, ones * xy - sx * sy].map(|top| top / (ones * xx - sx * sx));
    [(2.0 + 0.5 * (dot(y, y) - a * sy - b * xy)) / (2.0 + 0.5 * rows), a, b]
}

#[test]
fn regressions_of_many_sizes_match_their_conjugate_posteriors() {
    let data = |index| regression(index, 20 + index);
    let fits = ManyFits::new(Nuts::default(), 1).fit((0..100).map(data), conjugate);
    let mut squares = Vec::new();
    for (index, fit) in fits {
        let summary = fit.unwrap().summary();
        for (row, exact) in summary.rows().iter().zip(exact_means(&data(index))) {
            squares.push(((row.mean.unwrap() - exact) / row.mcse_mean.unwrap()).powi(2));
        }
    }
    // Each is nearly χ²(1), so their mean has a standard deviation of 0.08.
    assert_eq!(squares.len(), 300);
    let mean = squares.iter().sum::<f64>() / 300.0;
    assert!((0.65..1.35).contains(&mean) && squares.iter().all(|&z2| z2 < 25.0), "{mean}");
}

#[test]
fn a_result_depends_on_its_data_the_seed_and_its_index_alone() {
    let run = |threads, seed, first, count| {
        in_pool(threads, || {
            let data = (0..count).map(|_| regression(0, 10));
            let fits = ManyFits::new(quick(), seed).starting_at(first).fit(data, conjugate);
            Vec::from_iter(fits.map(|(index, fit)| (index, bits(fit.unwrap().trace()))))
        })
    };
    let all = run(1, 1, 0, 11);
    assert!(all.iter().map(|result| result.0).eq(0..11));
    assert!(all == run(3, 1, 0, 11) && all[9..] == run(2, 1, 9, 2));
    assert!(all[0].1 != all[1].1 && all[0] != run(1, 2, 0, 1)[0]);
}

#[test]
fn failures_stay_with_their_data_sets() {
    let build = |index| match index {
        1 => conjugate([vec![1.0, f64::NAN], vec![1.0, 2.0]]),
        2 => panic!("no such shop: {index}"),
        3 => Model::build(|m| m.potential("never", m.param("a", Normal::new(0.0, 1.0)) * f64::NAN)),
        _ => conjugate(regression(index, 5 + index)),
    };
    let finish = |fit: Fit| match fit.log_likelihood().unwrap().rows() {
        9 => Err("too few"),
        10 => panic!("a mistake"),
        rows => Ok(rows),
    };
    let results = Vec::from_iter(ManyFits::new(quick(), 1).fit_and(0..7, build, finish));
    let errors = Vec::from_iter(results.iter().filter_map(|result| result.1.as_ref().err()));
    use ManyError::{Build, Finish, Panic, Sample};
    assert!(matches!(errors[..], [Build(_), Panic(_), Sample(_), Finish(_), Panic(_)]));
    assert!(errors[0].to_string().contains("x[1]"));
    assert_eq!(errors[1].to_string(), "panicked: no such shop: 2");
    assert_eq!(errors[4].to_string(), "panicked: a mistake");
    assert!(matches!(results[..], [(0, Ok(5)), .., (6, Ok(11))]));
}

#[test]
fn an_endless_series_is_read_only_a_little_ahead() {
    let read = AtomicUsize::new(0);
    let data = (0..).map(|index| regression(index, 5)).inspect(|_| _ = read.fetch_add(1, SeqCst));
    in_pool(2, || {
        let fits = ManyFits::new(quick(), 1).fit_and(data, conjugate, |_| Ok::<_, Infallible>(()));
        assert_eq!(read.load(SeqCst), 0);
        let ahead = fits.take(40).map(|(index, _)| read.load(SeqCst) - index);
        assert_eq!(ahead.max(), Some(16));
    });
}

#[test]
fn a_formula_learns_levels_centres_and_boundaries_from_each_data_set() {
    let data = |index: usize| {
        let rows = 24 + 6 * index;
        let [x, y] = regression(index, rows);
        let hours = Vec::from_iter((0..rows).map(|row| (100 * index + row * (index + 1)) as f64));
        let shops = Vec::from_iter((0..rows).map(|row| format!("shop {}", row % (index + 2))));
        Data::new().with("x", x).with("y", y).with("hour", hours).with("shop", shops)
    };
    let formula = flujo::formula::Formula::parse("y ~ scale(x) + hsgp(hour) + (1 | shop)").unwrap();
    let build = |data: Data| formula.on(&data).map(|regression| regression.model().clone());
    let sampler = || Nuts::default().chains(1).warmup(30).draws(20).max_depth(4);
    let together = ManyFits::new(sampler(), 1).fit((0..3).map(data), build);
    let together = Vec::from_iter(together.map(|(_, fit)| fit.unwrap()));
    for (index, fit) in together.iter().enumerate() {
        let mut alone = ManyFits::new(sampler(), 1).starting_at(index).fit([data(index)], build);
        assert!(bits(fit.trace()) == bits(alone.next().unwrap().1.unwrap().trace()));
        let variables = fit.model().layout().variables();
        let axes = variables.iter().flat_map(|variable| &variable.dimensions);
        let mut shops = axes.filter(|axis| axis.labels().is_some_and(|all| all[0] == "shop 0"));
        assert_eq!(shops.next().unwrap().length(), index + 2);
    }
}
