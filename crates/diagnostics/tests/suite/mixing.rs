//! Ranks, lags, regions and energies of good and bad chains.

use approx::assert_relative_eq;
use flujo_diagnostics::*;
use ndarray::{Array2, Axis, array};

use crate::chains::{normals, stream};

fn sorted() -> Array2<f64> {
    let mut draws = stream(4, 100);
    draws.as_slice_mut().unwrap().sort_by(f64::total_cmp);
    draws
}

#[test]
fn every_view_tells_sorted_draws_from_mixed_ones() {
    let (good, bad) = (stream(4, 100), sorted());
    assert_eq!(rank_histogram(&bad, 4).unwrap().counts, 100.0 * Array2::<f64>::eye(4));
    let flat = rank_histogram(&good, 4).unwrap();
    assert!(flat.counts.iter().all(|count| (count - flat.expected).abs() < 15.0));

    let lag_one = |draws| autocorrelation(draws, 1).unwrap().into_iter().map(|x| x.unwrap()[1]);
    assert!(lag_one(&good).all(|rho| rho.abs() < 0.3) && lag_one(&bad).all(|rho| rho > 0.95));

    let regions = |draws| ess_by_region(draws, 5).unwrap().into_iter().map(|x| x.ess.unwrap());
    assert!(regions(&good).all(|ess| ess > 200.0) && regions(&bad).all(|ess| ess < 20.0));

    let (growing, level) = (ess_by_draws(&good, 4).unwrap(), ess_by_draws(&bad, 4).unwrap());
    assert_eq!(growing.iter().map(|step| step.draws).collect::<Vec<_>>(), [100, 200, 300, 400]);
    assert!(growing.iter().all(|step| step.bulk.unwrap() > 0.5 * step.draws as f64));
    assert!(level.iter().all(|step| step.bulk.unwrap() < 10.0));
    assert_eq!((level[3].bulk, level[3].tail), (ess_bulk(&bad), ess_tail(&bad)));
}

#[test]
fn tied_ranks_are_spread_over_their_bins() {
    let histogram = rank_histogram(&array![[0.0, 0.0, 0.0], [0.0, 1.0, 1.0]], 3).unwrap();
    assert_eq!(histogram.counts, array![[1.5, 1.5, 0.0], [0.5, 0.5, 2.0]]);
    assert_eq!(histogram.edges, [0.0, 2.0, 4.0, 6.0]);
}

#[test]
fn a_stuck_chain_has_no_autocorrelation_and_spares_the_others() {
    let mut draws = stream(2, 10);
    draws.row_mut(0).fill(0.1);
    let found = autocorrelation(&draws, usize::MAX).unwrap();
    assert_eq!((&found[0], found[1].as_ref().unwrap().len()), (&Err(Undefined::Constant), 10));
}

#[test]
fn nested_rhat_works_with_one_draw_a_chain() {
    let labels: Vec<usize> = (0..4000).map(|chain| chain / 10).collect();
    let mut draws = normals((4000, 1), 0);
    // B / W is 1/10, with a relative error of √(2 / 399 + 2 / 3600).
    assert_relative_eq!(rhat_nested(&draws, &labels).unwrap().powi(2) - 1.0, 0.1, epsilon = 0.03);
    draws.iter_mut().zip(&labels).for_each(|(draw, label)| *draw += (label % 2) as f64 * 2.0);
    assert!(rhat_nested(&draws, &labels).unwrap() > 1.3);
    for labels in [&[0, 0, 0, 1][..], &[0, 0, 0, 0], &[0, 1], &[0, 1, 2, 3]] {
        assert!(rhat_nested(&stream(4, 1), labels).is_err(), "{labels:?}");
    }
}

#[test]
fn ebfmi_follows_the_autocorrelation_of_the_energy() {
    assert_relative_eq!(ebfmi(&array![[1.0, 3.0, 2.0, 6.0]]).unwrap()[0], 1.5, epsilon = 1e-14);
    let mut energy = normals((2, 50_000), 0);
    energy.accumulate_axis_inplace(Axis(1), |previous, draw| *draw += 0.9 * previous);
    // It is 2 (1 − ρ), and ρ has the standard error √((1 − ρ²) / n).
    for found in ebfmi(&(energy + 1e6)).unwrap() {
        assert_relative_eq!(found, 0.2, epsilon = 0.016);
    }
    assert_eq!(ebfmi(&Array2::ones((2, 9))), Err(Undefined::Constant));
    let energy = energy_distributions(&array![[1.0, 3.0], [2.0, 6.0]]).unwrap();
    assert_eq!((energy.marginal, energy.transitions), (vec![-2.0, 0.0, -1.0, 3.0], vec![2.0, 4.0]));
}

#[test]
fn an_event_that_always_holds_has_no_error_to_give() {
    assert_eq!(mcse_probability(&stream(4, 100), |u| u > 0.0), Err(Undefined::OneOutcome));
}

#[test]
fn empty_and_broken_chains_are_refused() {
    let mut broken = stream(2, 20);
    broken[[1, 3]] = f64::NAN;
    for draws in [broken, stream(0, 5), stream(2, 0)] {
        let reasons = [
            autocorrelation(&draws, 3).err(),
            rank_histogram(&draws, 3).err(),
            ess_by_region(&draws, 3).err(),
            ess_by_draws(&draws, 3).err(),
            rhat_nested(&draws, &[0, 1]).err(),
            ebfmi(&draws).err(),
            energy_distributions(&draws).err(),
            mcse_probability(&draws, |u| u > 0.5).err(),
        ];
        for reason in reasons.map(|reason| reason.unwrap().to_string()) {
            assert!(
                reason == "draw 3 of chain 1 is NaN" || reason.starts_with("too few"),
                "{reason}"
            );
        }
    }
    let draws = stream(2, 20);
    assert!(rank_histogram(&draws, 0).is_err() && ess_by_region(&draws, usize::MAX).is_err());
    assert!(ess_region(&draws, 0.6, 0.4).is_err());
}
