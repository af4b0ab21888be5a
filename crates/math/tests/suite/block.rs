//! Formulas over slices.

use approx::assert_relative_eq;
use flujo_math::{Block, Real};

fn formula<R: Real>(x: R, y: R, scale: R) -> R {
    let inside = x.greater_than(0.0).and(y.less_than(0.9));
    inside.branch(|| x.ln_gamma() * scale.exp() + y, || (x * y).abs().max(scale) - 2.0)
}

#[test]
fn a_formula_gives_what_it_gives_for_single_numbers() {
    for length in [0, 1, 7, 8, 9, 255, 256, 257, 1500] {
        // Blocks take one side, both and the other, so the slots change roles between them.
        let x: Vec<f64> = (0..length).map(|i| f64::from(i % 1000 - 400) * 0.1).collect();
        let y: Vec<f64> = (0..length).map(|i| f64::from(i) / 1400.0).collect();
        let mut output = vec![f64::NAN; x.len()];
        Block::map([&x, &y], &mut output, |[x, y]| formula(x, y, 0.3.into()));
        for (index, &found) in output.iter().enumerate() {
            let expected = formula(x[index], y[index], 0.3);
            assert_relative_eq!(found, expected, epsilon = 1e-14, max_relative = 1e-14);
        }
    }
}

#[test]
fn parameters_stay_single_and_a_side_that_no_lane_takes_is_skipped() {
    let mut output = [0.0; 3];
    Block::map([&[1.0, 2.0, 3.0]], &mut output, |[x]| {
        assert_eq!((Block::from(4.0).sqrt() + 1.0).known(), Some(3.0));
        assert_eq!(x.known(), None);
        x.greater_than(0.0).branch(|| x * 2.0, || panic!("no lane takes this side"))
    });
    assert_eq!(output, [2.0, 4.0, 6.0]);
    Block::map([], &mut output, |[]| 7.0.into());
    assert_eq!(output, [7.0; 3]);
}

#[test]
fn a_formula_may_be_long() {
    let mut output = [0.0; 2];
    Block::map([&[1.0, 2.0]], &mut output, |[x]| (0..30_000).fold(x, |sum, _| sum + x));
    assert_eq!(output, [30_001.0, 60_002.0]);
}

#[test]
#[should_panic(expected = "as long as the output")]
fn lengths_must_agree() {
    Block::map([&[1.0]], &mut [0.0; 2], |[x]| x);
}

#[test]
fn counts_are_computed_once_and_give_the_same_bits() {
    let mut x: Vec<f64> = (0..20_000).map(|i| f64::from(i * 7 % (i / 20 + 1))).collect();
    for (index, other) in
        [-0.0, -1.0, 2.5, 1e-30, 5e3, 1e300, f64::INFINITY, f64::NAN].into_iter().enumerate()
    {
        x[2000 * index + 77] = other;
    }
    let (mut tabled, mut direct, mut calls) = (x.clone(), x.clone(), 0);
    Block::map([&x], &mut tabled, |[x]| {
        calls += 1;
        (x + 1.0).ln_gamma() + x.recip()
    });
    Block::map([&x, &x], &mut direct, |[x, y]| (x + 1.0).ln_gamma() + y.recip());
    assert!(tabled.iter().zip(direct).all(|(a, b)| a.to_bits() == b.to_bits()));
    assert!(calls <= 8 + 4, "{calls}");
}

#[test]
fn the_plain_loop_applies_its_formula() {
    let (input, mut output) = ([1.0, 2.0, 3.0, 4.0, 5.0], [0.0; 5]);
    flujo_math::simd::map(&input, &mut output, |x| x * x);
    assert_eq!(output, [1.0, 4.0, 9.0, 16.0, 25.0]);
}
