//! Elicitation and divergences.

mod divergence;
mod known;
mod refusals;
mod round_trips;

use flujo_distributions::Parameters;

fn values(family: &impl Parameters<f64>) -> Vec<f64> {
    family.named().into_iter().map(|(_, value)| value).collect()
}

#[track_caller]
fn assert_parameters(family: &impl Parameters<f64>, expected: &[f64], tolerance: f64) {
    let is_close =
        |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance * expected.abs();
    assert!(values(family).iter().zip(expected).all(is_close), "{family:?}, not {expected:?}");
}
