//! Chains leave the modes that hold no mass, and only those.

use flujo_core::{FnTarget, Sampler, Target};
use flujo_diagnostics::rhat;

use crate::support::*;

/// Two normals that no trajectory can cross between. Above `border`, x₀ ~ N(20, 1) and
/// x₁ ~ N(0, 1). Below it, x₀ has the mean −20, with these sds, and this log height at the top.
fn two_modes(border: f64, sds: [f64; 2], height: f64) -> impl Target {
    FnTarget::new(2, move |x, gradient| {
        let (mean, sds, height) =
            if x[0] > border { (20.0, [1.0, 1.0], 0.0) } else { (-20.0, sds, height) };
        let offsets = [x[0] - mean, x[1]];
        (0..2).for_each(|at| gradient[at] = -offsets[at] / sds[at].powi(2));
        height + 0.5 * (gradient[0] * offsets[0] + gradient[1] * offsets[1])
    })
}

#[test]
fn modes_of_like_mass_are_reported_and_spoil_no_chain() {
    // The second is far lower, and as much wider.
    for (sds, height) in [([0.01, 100.0], -3.0), ([1.0, 30_f64.exp()], -30.0)] {
        let trace = nuts().chains(12).sample(&two_modes(0.0, sds, height)).unwrap();
        assert!(rhat(element(&trace, 0)).unwrap() > 1.2);
        assert!(trace.run.warnings[0].to_string().contains("`x[0]`"), "{:?}", trace.run.warnings);
        assert!(!trace.run.method.contains("negligible"));
        for chain in 0..12 {
            let (mode, draws) = (element(&trace, 0)[[chain, 0]], element(&trace, 1));
            let sd = if mode > 0.0 { 1.0 } else { sds[1] };
            assert_moments(draws.row(chain).insert_axis(ndarray::Axis(0)), 0.0, sd);
        }
    }
}

#[test]
fn a_negligible_mode_keeps_no_chain_on_any_number_of_threads() {
    let run = || nuts().chains(12).sample(&two_modes(0.0, [0.01, 100.0], -30.0)).unwrap();
    let trace = on_threads(1, run);
    assert_moments(element(&trace, 0), 20.0, 1.0);
    assert_moments(element(&trace, 1), 0.0, 1.0);
    assert!(trace.run.method.contains("negligible") && trace.run.warnings.is_empty());
    assert_eq!(trace, on_threads(3, run));
}

#[test]
fn a_best_mode_that_few_chains_found_earns_a_warning() {
    let trace = nuts().chains(40).warmup(200).sample(&two_modes(1.5, [1.0; 2], -30.0)).unwrap();
    assert_moments(element(&trace, 0), 20.0, 1.0);
    assert!(trace.run.warnings[0].to_string().contains("a better one may have been missed"));
}
