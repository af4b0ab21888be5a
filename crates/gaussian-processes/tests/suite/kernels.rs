//! Kernels against closed forms, and the properties that every kernel has.

use std::f64::consts::PI;

use approx::assert_relative_eq;
use flujo_gaussian_processes::*;
use ndarray::{Array2, array};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::alone::assert_close;

#[test]
fn values_match_closed_forms() {
    let k = ExpQuad::new(1.0).covariance([-1.0, 0.7, 1.5]).unwrap();
    assert_close(&[k[[0, 1]], k[[0, 2]], k[[1, 2]]], &[0.235746, 0.043937, 0.726149], 5e-7);
    let late = ExpQuad::new(5.0).covariance([1_700_000_000.0, 1_700_000_003.0]).unwrap();
    assert_relative_eq!(late[[0, 1]], 0.835270211411272, max_relative = 1e-14);
    let cosine = Cosine::new([6.0, 8.0]).between(&[0.0, 0.0], &[1.0, 1.0]).unwrap();
    assert_relative_eq!(cosine, 0.5 * 0.5f64.sqrt(), max_relative = 1e-14);
    assert_eq!(Polynomial::new(70.0, 3, 0.0).between(&[68.0], &[71.0]).unwrap(), -8.0);
}

#[test]
fn periodic_follows_scikit_learn_and_is_a_product_over_columns() {
    let kernel = Periodic::new(0.5, 4.0);
    assert_relative_eq!(
        kernel.between(&[0.0], &[1.0]).unwrap(),
        0.0183156388887342,
        max_relative = 1e-13
    );
    assert_close(
        &kernel.covariance(array![[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]]).unwrap(),
        &[1.0; 9],
        1e-14,
    );
}

#[test]
fn white_noise_belongs_to_rows_and_not_to_inputs() {
    let noise = WhiteNoise::new(2.0);
    assert_eq!(noise.covariance([1.0, 1.0]).unwrap(), array![[4.0, 0.0], [0.0, 4.0]]);
    assert_eq!(noise.cross_covariance([1.0], [1.0]).unwrap(), array![[0.0]]);
}

#[test]
fn distances_on_a_sphere_and_in_a_table() {
    let places = array![[170.0, 0.0], [-100.0, 0.0], [-10.0, 0.0], [33.0, 90.0]];
    let arcs = Matern12::new(1.0).on_great_circles(2.0).covariance(&places).unwrap();
    assert_close(&-arcs.row(0).ln(), &[0.0, PI, 2.0 * PI, PI], 1e-12);
    let chords = Matern12::new(1.0).on_chords(2.0).covariance(&places).unwrap();
    assert_close(&-chords.row(0).ln(), &[0.0, 8f64.sqrt(), 4.0, 8f64.sqrt()], 1e-12);
    let table = Matern12::new(1.0).with_distance_table(-arcs.ln());
    assert_close(&table.covariance([0.0, 1.0, 2.0, 3.0]).unwrap(), &arcs, 1e-12);
    assert_relative_eq!(table.between(&[0.0], &[2.0]).unwrap(), arcs[[0, 2]], max_relative = 1e-12);
    assert!(table.covariance([0.0, 4.0]).is_err() && table.covariance([0.0, 0.5]).is_err());
}

#[test]
fn mistakes_are_named() {
    let cases: [(Kernel, &str); 8] = [
        (ExpQuad::new(0.0), "ExpQuad's `ell` is 0, but it must be positive"),
        (Periodic::new(1.0, [1.0, f64::NAN]), "`period[1]` is NaN"),
        (-1.0 * ExpQuad::new(1.0), "`variance` is -1"),
        (Matern32::new([1.0, 2.0, 3.0]), "3 values for 2 input"),
        (Linear::new(0.0).columns([2]), "reads column 2"),
        (ExpQuad::new(1.0).fixed("period"), "no hyperparameter `period`"),
        (ExpQuad::new(1.0).on_chords(1.0), "latitude"),
        (Linear::new(0.0).with_distance(|pair| pair.distance()), "need the inputs"),
    ];
    for (kernel, words) in cases {
        let message = kernel.covariance(array![[10.0, 120.0], [0.0, 0.0]]).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

fn any_kernel() -> impl Strategy<Value = Kernel> {
    let leaf =
        (0..14, 0.2..50.0, 0.2..50.0).prop_map(|(family, a, b): (i32, f64, f64)| match family {
            0 => ExpQuad::new([a, b]),
            1 => Matern12::new([a, b]),
            2 => Matern32::new(a),
            3 => Matern52::new([a, b]),
            4 => RationalQuadratic::new(a, b),
            5 => Periodic::new(a / 10.0, b),
            6 => Cosine::new([a, b]),
            7 => Linear::new([a, -b]),
            8 => Polynomial::new(a, 3, b),
            9 => Constant::new(a),
            10 => WhiteNoise::new(a),
            11 => Matern12::new(a).on_great_circles(b),
            12 => ExpQuad::new(a).on_chords(b),
            _ => Matern32::new(a).columns([1]).amplitude(b),
        });
    leaf.prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), inner, any::<bool>())
            .prop_map(|(a, b, adds)| if adds { a + b } else { a * b })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_combination_is_positive_semi_definite(
        kernel in any_kernel(),
        values in prop::collection::vec(-90.0..90.0f64, 40),
        shrink in prop::sample::select(vec![1.0, 0.1, 0.01]),
    ) {
        let x = Array2::from_shape_vec((20, 2), values).unwrap() * array![2.0, 1.0] * shrink;
        let covariance = kernel.covariance(&x).unwrap();
        let eigen = flujo_linalg::symmetric_eigen(covariance.as_slice().unwrap(), 20).unwrap();
        prop_assert!(eigen.values[0] >= -1e-11 * eigen.values[19], "{kernel}: {:?}", eigen.values);
        let one = kernel.between(&x.row(3).to_vec(), &x.row(7).to_vec()).unwrap();
        prop_assert!((one - covariance[[3, 7]]).abs() <= 1e-11 * eigen.values[19]);
    }
}

#[test]
fn a_kernel_gives_its_covariance_at_a_distance_if_it_has_one() {
    let at_three = |kernel: Kernel| {
        let mut found = None;
        let model = flujo_model::Model::build(|m| {
            m.param("unused", flujo_distributions::Normal::new(0.0, 1.0));
            found = kernel.in_model().at_distance(m, 3.0.into()).known();
        });
        model.map(|_| found.unwrap()).map_err(|error| error.to_string())
    };
    let sum = 2.0 * ExpQuad::new(3.0).on_chords(6.0) + Matern12::new(1.5).on_great_circles(6.0);
    let expected = 2.0 * (-0.5_f64).exp() + (-2.0_f64).exp();
    assert_relative_eq!(at_three(sum + WhiteNoise::new(1.0)).unwrap(), expected, epsilon = 1e-14);
    assert!(at_three(Linear::new(0.0)).unwrap_err().contains("not a function of one distance"));
    assert!(at_three(ExpQuad::new([1.0, 2.0])).is_err());
}

#[test]
fn smooth_kernels_are_refused_on_great_circles() {
    let places = array![[0.0, 0.0], [90.0, 0.0]];
    for smooth in [ExpQuad::new(20.0), Matern32::new(20.0), Matern12::new(1.0) * Cosine::new(2.0)] {
        let refusal = smooth.on_great_circles(6.371).covariance(&places).unwrap_err();
        assert!(refusal.to_string().contains("`on_chords`"), "{refusal}");
    }
    let rough = Matern12::new(1.0).amplitude(2.0).on_great_circles(1.0).covariance(&places);
    assert_relative_eq!(rough.unwrap()[[0, 1]], 4.0 * (-0.5 * PI).exp(), max_relative = 1e-14);
}
