//! Each form of the map against plain matrices, and the estimators on exact cases.

use approx::assert_relative_eq;
use fearless_simd::{Level, dispatch};
use flujo_core::{Purpose, Seed};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::*;

fn normals(rows: usize, columns: usize, index: u64) -> DMatrix<f64> {
    let mut stream = Seed(1).stream(Purpose::Simulation, index);
    DMatrix::from_fn(rows, columns, |_, _| stream.sample(StandardNormal))
}

/// T and Tᵀ, column by column, as the kernels apply them.
fn matrices(metric: &Metric, level: Level) -> [DMatrix<f64>; 2] {
    let size = metric.scale().len();
    [false, true].map(|transposed| {
        let mut matrix = DMatrix::zeros(size, size);
        for column in 0..size {
            let [mut unit, mut work, mut image] = [(); 3].map(|()| Vector::zeros(size));
            unit[column] = 1.0;
            dispatch!(level, simd => {
                let emit = |at: usize, block: f64x8<_>| block.store_array(&mut image.blocks_mut()[at]);
                match transposed {
                    false => metric.velocity(simd, &unit, &mut work, emit),
                    true => metric.force(simd, &unit, &mut work, emit),
                }
            });
            assert!(image.blocks().as_flattened()[size..].iter().all(|&padding| padding == 0.0));
            matrix.set_column(column, &DVector::from_column_slice(&image));
        }
        matrix
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(64)
    })]

    #[test]
    fn every_form_applies_the_same_map(size in 1..80_usize, rank in 0..10_usize, index in 0..99_u64) {
        let rank = rank.min(size);
        let scale = normals(size, 1, index).map(f64::exp);
        let units = normals(size, size, index + 1).qr().q();
        let mut expected = DMatrix::identity(size, size);
        let mut directions = Vec::new();
        for (unit, log) in units.column_iter().zip(&normals(rank, 1, index + 2)) {
            expected += (log.exp() - 1.0) * unit * unit.transpose();
            directions.push(Direction { unit: unit.as_slice().to_vec(), stretch: log.exp() });
        }
        let expected = DMatrix::from_diagonal(&scale.column(0)) * expected;
        for level in [Level::baseline(), Level::new()] {
            let [map, transpose] = matrices(&Metric::new(scale.as_slice(), &directions), level);
            assert_relative_eq!(map, expected, epsilon = 1e-12);
            assert_relative_eq!(transpose, expected.transpose(), epsilon = 1e-12);
        }
    }
}

/// The metric from draws, one in each column, of the normal with covariance `root` `root`ᵀ.
fn fit(root: &DMatrix<f64>, white: &DMatrix<f64>, kind: MetricKind) -> Metric {
    let gradients = -root.transpose().try_inverse().unwrap() * white;
    let sample = Sample {
        positions: (root * white).as_slice().to_vec(),
        gradients: gradients.as_slice().to_vec(),
        moves: white.ncols(),
    };
    estimate(sample, &Metric::new(&vec![1.0; root.nrows()], &[]), 7, kind)
}

/// The least and the greatest standard deviation, over directions, that the sampler would see.
fn whitened_range(metric: &Metric, root: &DMatrix<f64>) -> [f64; 2] {
    let [map, _] = matrices(metric, Level::new());
    let deviations = (map.try_inverse().unwrap() * root).singular_values();
    [deviations.min(), deviations.max()]
}

#[test]
fn independent_normals_give_their_scales_from_two_draws() {
    let scales = [1e-6, 0.3, 1e6];
    let root = DMatrix::from_diagonal(&DVector::from_column_slice(&scales));
    for kind in [MetricKind::Automatic, MetricKind::Diagonal, MetricKind::LowRank] {
        let metric = fit(&root, &normals(3, 2, 0), kind);
        assert_relative_eq!(metric.scale(), &scales[..], max_relative = 1e-12);
        assert_eq!(metric.rank(), 0);
    }
}

#[test]
fn a_correlated_normal_gives_its_covariance_from_unconverged_draws() {
    let correlation: f64 = 0.99999;
    let narrow = (1.0 - correlation * correlation).sqrt();
    let root = DMatrix::from_row_slice(2, 2, &[1e3, 0.0, 1e-3 * correlation, 1e-3 * narrow]);
    let lopsided = DMatrix::from_row_slice(2, 2, &[5.0, 0.0, 1.0, 0.2]) * normals(2, 4, 0);
    for kind in [MetricKind::Automatic, MetricKind::LowRank] {
        let range = whitened_range(&fit(&root, &lopsided, kind), &root);
        assert_relative_eq!(range[..], [1.0, 1.0][..], epsilon = 1e-5);
    }
    assert_eq!(fit(&root, &lopsided, MetricKind::Diagonal).rank(), 0);
}

#[test]
fn a_wide_and_a_narrow_direction_are_found_from_fewer_draws_than_dimensions() {
    let units = normals(300, 2, 0).qr().q();
    let stretches = DMatrix::from_diagonal(&DVector::from_column_slice(&[30.0 - 1.0, 0.1 - 1.0]));
    let root = DMatrix::identity(300, 300) + &units * stretches * units.transpose();
    let metric = fit(&root, &normals(300, 200, 1), MetricKind::Automatic);
    let [least, greatest] = whitened_range(&metric, &root);
    assert!((2..=4).contains(&metric.rank()), "rank {}", metric.rank());
    assert!(greatest / least < 3.0, "a ratio of 300 became {}", greatest / least);
}

#[test]
fn noise_alone_earns_no_direction() {
    // Independent Laplace coordinates, whose gradients are far from linear.
    for dimension in [5, 40, 200] {
        let mut stream = Seed(1).stream(Purpose::Simulation, 0);
        let mut laplace = || (stream.random::<f64>() / stream.random::<f64>()).ln();
        let positions: Vec<f64> = (0..dimension * 150).map(|_| laplace()).collect();
        let gradients = positions.iter().map(|x| -x.signum()).collect();
        let sample = Sample { positions, gradients, moves: 150 };
        let previous = Metric::new(&vec![1.0; dimension], &[]);
        assert_eq!(estimate(sample, &previous, 7, MetricKind::Automatic).rank(), 0);
    }
}

#[test]
fn a_constant_gradient_gives_the_spread_and_a_stuck_chain_the_old_scale() {
    let positions = vec![3.0, 0.0, -3.0, 0.0];
    let sample = Sample { positions, gradients: vec![0.0; 4], moves: 2 };
    let metric = estimate(sample, &Metric::new(&[1.0, 7.0], &[]), 7, MetricKind::Automatic);
    assert_eq!((metric.scale(), metric.rank()), (&[3.0, 7.0][..], 0));
}
