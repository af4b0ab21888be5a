//! Broken, short, tied and extreme chains. The figures are from R's posterior.

use approx::assert_relative_eq;
use flujo_core::Role;
use flujo_diagnostics::*;
use ndarray::{Array2, Axis, array};

use crate::chains::{of_kind, stream, trace_of};

#[track_caller]
fn assert_close(found: Result<f64, Undefined>, expected: f64) {
    assert_relative_eq!(found.unwrap(), expected, max_relative = 1e-8, epsilon = 0.0);
}

/// For figures that are known to this many decimals only.
#[track_caller]
fn assert_rounds_to(found: Result<f64, Undefined>, expected: &str) {
    let decimals = expected.split_once('.').unwrap().1.len();
    assert_eq!(format!("{:.decimals$}", found.unwrap()), expected);
}

/// The statistics that have no unit.
pub(crate) fn unitless(draws: &Array2<f64>) -> [Result<f64, Undefined>; 6] {
    let median = ess_quantile(draws, 0.5);
    [rhat(draws), ess_bulk(draws), ess_tail(draws), ess_mean(draws), ess_sd(draws), median]
}

/// The standard errors.
pub(crate) fn errors(draws: &Array2<f64>) -> [Result<f64, Undefined>; 3] {
    [mcse_mean(draws), mcse_sd(draws), mcse_quantile(draws, 0.3)]
}

#[test]
fn the_summary_of_uniform_draws_has_the_known_values() {
    let summary = Summary::of(&trace_of([("x", Role::Parameter, stream(4, 100))]));
    let row = summary.row("x").unwrap();
    assert_close(row.rhat, 0.99621505);
    assert_close(row.ess_bulk, 490.916457);
    assert_close(row.ess_tail, 412.202654);
    assert_close(row.mcse_mean, 0.0129512979);
    assert_close(ess_mean(&stream(4, 100)), 473.884452);
    assert_eq!(summary.warnings(), []);
}

#[test]
fn sorted_draws_have_not_mixed() {
    let mut draws = stream(4, 100);
    draws.as_slice_mut().unwrap().sort_by(f64::total_cmp);
    assert_rounds_to(rhat(&draws), "4.618048");
    assert_rounds_to(ess_bulk(&draws), "4.560964");
    assert_rounds_to(ess_tail(&draws), "12.051927");
}

#[test]
fn constants_are_undefined_at_any_scale_and_despite_rounding() {
    let rounded = stream(4, 100).mapv(|u| (0.1 + u) / 3.0 * 3.0 / (0.1 + u));
    assert!(rounded.iter().any(|&one| one != 1.0));
    let exact = [2.5, 0.0, -1e-300, f64::MAX].map(|value| Array2::from_elem((4, 100), value));
    for draws in exact.iter().chain([&(&rounded * 1e200), &rounded]) {
        assert_eq!(unitless(draws), [Err(Undefined::Constant); 6]);
        assert_eq!(errors(draws), [Err(Undefined::Constant); 3]);
    }
    assert_eq!(quantile(&exact[3], 0.3), Ok(f64::MAX));
}

#[test]
fn a_draw_that_is_not_finite_is_named() {
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        // Draw 50 of 101 is in neither half of its chain.
        for (chain, draw) in [(0, 0), (2, 17), (3, 50)] {
            let mut draws = stream(4, 101);
            draws[[chain, draw]] = value;
            let others = [quantile(&draws, 0.5), hdi(&draws, 0.5).map(|hdi| hdi.lower)];
            for result in unitless(&draws).into_iter().chain(errors(&draws)).chain(others) {
                let message = result.unwrap_err().to_string();
                assert_eq!(message, format!("draw {draw} of chain {chain} is {value}"));
            }
        }
    }
}

#[test]
fn stuck_chains_raise_rhat() {
    let mut draws = stream(4, 100);
    draws.row_mut(3).fill(0.5);
    assert_close(rhat(&draws), 1.52284910);
    assert_close(ess_bulk(&draws), 488.816666);
    for chains in 2..6 {
        let stuck = Array2::from_shape_fn((chains, 100), |(chain, _)| chain as f64);
        assert_eq!(rhat(&stuck), Ok(f64::INFINITY));
    }
}

#[test]
fn short_chains_are_undefined() {
    for (chains, length) in [(0, 0), (0, 100), (4, 0), (1, 1), (4, 1), (4, 2), (4, 3)] {
        let draws = stream(chains, length);
        for result in unitless(&draws).into_iter().chain(errors(&draws)) {
            assert!(matches!(result, Err(Undefined::TooFewDraws { .. })), "{result:?}");
        }
    }
    assert!(rhat(&stream(1, 4)).is_ok() && ess_bulk(&stream(1, 6)).is_ok());
    assert_eq!(ess_bulk(&stream(4, 5)), Err(Undefined::TooFewDraws { found: 5, needed: 6 }));
}

#[test]
fn one_chain_is_enough() {
    assert_close(ess_bulk(&stream(1, 100)), 85.5544709);
    assert_close(rhat(&stream(1, 100)), 1.00225871);
}

#[test]
fn ties_share_their_mean_rank() {
    let coin = stream(4, 100).mapv(|u| f64::from(u < 0.2));
    assert_close(rhat(&coin), 0.99457545);
    assert_close(ess_bulk(&coin), 373.338916);
    assert_eq!(ess_tail(&coin), Err(Undefined::Tied));
    let signed_zeros = &coin * stream(4, 100).mapv(|u| if u > 0.6 { -1.0 } else { 1.0 });
    assert_eq!(unitless(&signed_zeros), unitless(&coin));
}

#[test]
fn draws_that_vary_only_outside_the_halves_are_undefined() {
    let mut draws = Array2::from_elem((2, 11), 0.1);
    draws[[1, 5]] = 7.0;
    assert_eq!(unitless(&draws), [Err(Undefined::Tied); 6]);
}

#[test]
fn scale_and_offset_do_not_matter() {
    let draws = stream(4, 100);
    // Powers of two, so that the scaled draws are not rounded; 2⁶⁶⁴ is near 1e200.
    for scale in [-1000, -664, -70, 664, 1023].map(|power| 2f64.powi(power)) {
        let scaled = &draws * scale;
        for (found, expected) in unitless(&scaled).into_iter().zip(unitless(&draws)) {
            assert_close(found, expected.unwrap());
        }
        for (found, expected) in errors(&scaled).into_iter().zip(errors(&draws)) {
            assert_close(found, expected.unwrap() * scale);
        }
    }
    let all = |draws| unitless(draws).into_iter().chain(errors(draws));
    for (found, expected) in all(&(&draws + 1e6)).zip(all(&draws)) {
        assert_close(found, expected.unwrap());
    }
}

#[test]
fn a_rounded_median_breaks_the_folded_tie_as_in_posterior() {
    assert_close(rhat(&(stream(4, 100) * 10.0)), 0.996060998572);
}

#[test]
fn autoregressive_chains_have_the_size_that_theory_gives() {
    // ESS = S (1 − φ) / (1 + φ). Over L lags its relative error is about √(4L / S), under 1% here.
    for (kind, coefficient) in [("independent", 0.0), ("well_behaved", 0.3)] {
        let ess = ess_mean(&of_kind(kind, 4, 250_000)).unwrap();
        let expected = 1e6 * (1.0 - coefficient) / (1.0 + coefficient);
        assert_relative_eq!(ess, expected, max_relative = 0.03);
    }
}

#[test]
fn antithetic_chains_reach_the_cap() {
    let mut draws = stream(4, 100) + 1.0;
    draws.iter_mut().skip(1).step_by(2).for_each(|draw| *draw = -*draw);
    assert_close(ess_bulk(&draws), 400.0 * 400f64.log10());
}

#[test]
fn the_hdi_is_the_narrowest_interval() {
    let draws = array![[9.0, 0.1, 0.3, 5.5, 0.8, 1.1, 1.9, 3.0, 0.4, 0.0]];
    for (mass, upper) in [(0.75, 3.0), (0.8, 5.5), (1.0, 9.0)] {
        assert_eq!(hdi(&draws, mass), Ok(Interval { lower: 0.0, upper }));
        assert_eq!(hdi(&-&draws, mass), Ok(Interval { lower: -upper, upper: 0.0 }));
    }
    assert!(hdi(&[0.0, 0.1, f64::NAN, 9.0], 0.75).unwrap_err().to_string().contains("[2]` is NaN"));
    let squares = Array2::from_shape_fn((1, 100), |(_, i)| (i * i) as f64);
    assert_eq!(hdi(&squares, 0.29), Ok(Interval { lower: 0.0, upper: 29.0 * 29.0 }));
}

#[test]
fn probabilities_and_masses_are_checked() {
    let draws = stream(4, 100);
    for bad in [-0.1, 94.0, f64::NAN] {
        for result in [quantile(&draws, bad), ess_quantile(&draws, bad), mcse_quantile(&draws, bad)]
        {
            assert!(matches!(result, Err(Undefined::Probability(_))));
        }
        assert!(matches!(hdi(&draws, bad), Err(Undefined::Mass(_))));
    }
    assert_eq!(hdi(&draws, 0.0), Err(Undefined::Mass(0.0)));
}

#[test]
fn the_layout_in_memory_does_not_matter() {
    let mut view = stream(101, 4).reversed_axes();
    view.invert_axis(Axis(1));
    assert_eq!(unitless(&view), unitless(&view.as_standard_layout().into_owned()));
}
