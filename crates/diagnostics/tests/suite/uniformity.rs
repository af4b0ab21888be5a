//! The test of uniformity, against R and against counting every case.

use approx::assert_relative_eq;
use flujo_diagnostics::{Band, Uniformity};

use crate::chains::{normals, stream};

fn is_inside(test: &Uniformity, band: &Band) -> bool {
    (0..test.points.len()).all(|at| (band.lower[at]..=band.upper[at]).contains(&test.ecdf[at]))
}

#[test]
fn p_values_keep_their_digits_far_into_the_tail() {
    let mut least = 1.0_f64;
    for line in include_str!("uniformity.csv").lines().skip(1) {
        let line: Vec<f64> = line.split(',').map(|cell| cell.parse().unwrap()).collect();
        let values = stream(1, line[0] as usize).mapv(|u| u - line[1] * u * (1.0 - u));
        let ranks: Vec<usize> = values.iter().map(|u| (20.0 * u) as usize).collect();
        let tests = [Uniformity::of(&values), Uniformity::of_ranks(&ranks, 19)];
        for (test, &expected) in tests.into_iter().zip(&line[2..]) {
            assert_relative_eq!(
                test.unwrap().p_value,
                expected,
                max_relative = 1e-8,
                epsilon = 0.0
            );
            least = least.min(expected);
        }
    }
    assert!(least < 1e-9);
}

#[test]
fn a_p_value_is_the_share_of_all_samples_that_are_as_extreme() {
    let sample = |code: usize| [0, 1, 2, 3, 4].map(|digit| code >> (2 * digit) & 3);
    let all: Vec<_> =
        (0..1024).map(|code| Uniformity::of_ranks(&sample(code), 3).unwrap()).collect();
    let band = all[0].band(0.9).unwrap();
    for test in &all {
        let as_extreme = all.iter().filter(|other| other.p_value <= test.p_value + 1e-12).count();
        assert_relative_eq!(test.p_value, as_extreme as f64 / 1024.0, max_relative = 1e-12);
        assert_eq!(is_inside(test, &band), test.p_value > 0.1);
    }
}

#[test]
fn the_band_holds_uniform_samples_as_often_as_it_says() {
    let samples = normals((1000, 60), 0).mapv(xsf::ndtr);
    let tests: Vec<_> =
        samples.rows().into_iter().map(|row| Uniformity::of(row).unwrap()).collect();
    let band = tests[0].band(0.8).unwrap();
    let inside = tests.iter().filter(|test| is_inside(test, &band)).count() as f64;
    assert!((inside - 800.0).abs() < 4.0 * 160f64.sqrt(), "{inside}");
    assert!(tests.iter().all(|test| is_inside(test, &band) == (test.p_value > 0.2)));
}

#[test]
fn extreme_samples_and_sizes_work() {
    assert_eq!(
        Uniformity::of(&[0.0; 500]).unwrap().to_string(),
        "uniformity of 500 values: p < 1e-15"
    );
    assert_relative_eq!(Uniformity::of(&[1.0]).unwrap().p_value, 0.02, max_relative = 1e-12);
    let coin = Uniformity::of_ranks(&[1; 30], 1).unwrap();
    assert_relative_eq!(coin.p_value, 0.5f64.powi(29), max_relative = 1e-12, epsilon = 0.0);
    assert!(Uniformity::of_ranks(&[0, usize::MAX / 2, usize::MAX], usize::MAX).is_ok());
    let many = normals((1, 100_000), 1).mapv(xsf::ndtr);
    assert!(Uniformity::of(&many).unwrap().p_value > 1e-3);
    assert!(Uniformity::of(&many.powf(1.03)).unwrap().p_value < 1e-6);
}

#[test]
fn bad_input_is_named() {
    let message = Uniformity::of(&[0.5, 1.5]).unwrap_err().to_string();
    assert_eq!(message, "`values[1]` is 1.5, but must be from 0 to 1");
    assert!(Uniformity::of_ranks(&[0, 5], 4).unwrap_err().to_string().contains("`ranks[1]` is 5"));
    assert!(Uniformity::of_ranks(&[], 4).is_err() && Uniformity::of_ranks(&[0], 0).is_err());
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(Uniformity::of(&[0.5]).unwrap().band(level).is_err());
    }
}
