//! Masses on [0, 1] as a series of cosines, in which smoothing with reflection is a product.

use std::cell::RefCell;
use std::f64::consts::PI;

use realfft::RealFftPlanner;

thread_local! {
    /// Planning costs more than a transform, and there are only a few sizes.
    static PLANNER: RefCell<RealFftPlanner<f64>> = RefCell::new(RealFftPlanner::new());
}

/// The coefficients `aₖ = Σ mⱼ cos(π k xⱼ)` of masses `mⱼ` at evenly spaced nodes `xⱼ`.
pub(super) struct Cosines(Vec<f64>);

impl Cosines {
    pub(super) fn new(mut masses: Vec<f64>) -> Self {
        let last = masses.len() - 1;
        masses[1..last].iter_mut().for_each(|mass| *mass *= 0.5);
        Self(transform(masses))
    }

    /// The density at the nodes: `a₀ + 2 Σ aₖ cos(π k x) exp(−(π k h)² / 2)` for the bandwidth `h`.
    pub(super) fn smoothed(mut self, bandwidth: f64) -> Vec<f64> {
        for (k, coefficient) in self.0.iter_mut().enumerate().skip(1) {
            *coefficient *= (-0.5 * (PI * k as f64 * bandwidth).powi(2)).exp();
        }
        transform(self.0).into_iter().map(|height| height.max(0.0)).collect()
    }

    /// The integral of the square of a derivative of the density, at the bandwidth `√variance`.
    pub(super) fn roughness(&self, derivative: i32, variance: f64) -> f64 {
        let terms =
            self.0.iter().enumerate().skip(1).map(|(k, a)| ((PI * k as f64).powi(2), a * a));
        let significant = terms.take_while(|(square, _)| square * variance < 50.0);
        let term = |(square, power): (f64, f64)| {
            square.powi(derivative) * power * (-square * variance).exp()
        };
        2.0 * significant.fold(0.0, |sum, pair| sum + term(pair))
    }
}

/// `x₀ + (−1)ᵏ xₙ + 2 Σ xⱼ cos(π k j / n)`: the Fourier transform of `x` and its mirror image.
fn transform(mut values: Vec<f64>) -> Vec<f64> {
    let last = values.len() - 1;
    values.extend_from_within(1..last);
    values[last + 1..].reverse();
    let fourier = PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(values.len()));
    let mut spectrum = fourier.make_output_vec();
    fourier.process(&mut values, &mut spectrum).expect("the transform was planned for this size");
    spectrum.iter().map(|amplitude| amplitude.re).collect()
}
