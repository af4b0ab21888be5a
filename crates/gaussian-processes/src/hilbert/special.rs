//! The operations that spectra and grouped bases need beyond the elementwise ones.

use flujo_autodiff::{Gradients, Inputs, Operation, Real, Shape};

use crate::points::dot;

/// ln Iⱼ(a) − a, from a scalar a and a vector of whole orders j, each less than its length.
#[derive(Debug)]
pub(super) struct LnScaledBessel;

impl LnScaledBessel {
    /// Writes Iⱼ₊₁/Iⱼ at each j, by the recurrence that is stable downwards. An error at order n
    /// shrinks as exp(−(n² − j²)/a).
    fn ratios(a: f64, ratios: &mut [f64]) {
        if !(0.0..1e10).contains(&a) {
            return ratios.fill(f64::NAN);
        }
        let mut ratio = 0.0;
        for order in (0..ratios.len() + 12 + (6.5 * a.sqrt()) as usize).rev() {
            ratio = a / (2.0 * (order + 1) as f64 + a * ratio);
            if let Some(slot) = ratios.get_mut(order) {
                *slot = ratio;
            }
        }
    }
}

impl Operation for LnScaledBessel {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[1])
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[1].size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], scratch: &mut [f64]) {
        let (a, table) = (inputs.values(0)[0], &mut scratch[..output.len()]);
        Self::ratios(a, table);
        let mut logarithm = a.ln_bessel_i0_scaled();
        for slot in table.iter_mut() {
            logarithm += std::mem::replace(slot, logarithm).ln();
        }
        output.iter_mut().zip(inputs.values(1)).for_each(|(value, &j)| *value = table[j as usize]);
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, scratch: &mut [f64]) {
        let (a, orders) = (inputs.values(0)[0], inputs.values(1));
        Self::ratios(a, &mut scratch[..orders.len()]);
        let slope = |(&j, adjoint): (&f64, &f64)| adjoint * (j / a + scratch[j as usize] - 1.0);
        gradients.of(0)[0] = orders.iter().zip(gradients.adjoint).map(slope).sum();
    }
}

/// ln ∫ τ^(α − d/2 − 1) exp(−ατ − s/2τ) dτ, from a scalar α and a vector of s, for this d. It
/// has no gradient at s = 0.
#[derive(Debug)]
pub(super) struct LnScaleMixture(pub usize);

impl LnScaleMixture {
    /// The value and its slopes in α and s. In u = ln τ the integrand is log-concave and analytic,
    /// so the trapezoid rule from its mode converges geometrically.
    fn at(&self, alpha: f64, s: f64) -> [f64; 3] {
        let power = alpha - 0.5 * self.0 as f64;
        if s == 0.0 {
            let value = if power > 0.0 {
                Real::ln_gamma(power) - power * alpha.ln()
            } else {
                f64::INFINITY
            };
            return [value, f64::NAN, f64::NAN];
        }
        let curvature = (power * power + 2.0 * alpha * s).sqrt();
        let mode =
            if power > 0.0 { (power + curvature) / (2.0 * alpha) } else { s / (curvature - power) };
        let exponent = |u: f64, tau: f64| power * u - alpha * tau - 0.5 * s / tau;
        let (step, peak) = ((0.6 / curvature.sqrt()).min(0.25), exponent(mode.ln(), mode));
        let mut sums = [0.0; 3];
        for (first, direction) in [(0, step), (1, -step)] {
            for node in first..3000 {
                let u = mode.ln() + f64::from(node) * direction;
                let tau = u.exp();
                let weight = (exponent(u, tau) - peak).exp();
                sums =
                    [sums[0] + weight, sums[1] + weight * (u - tau), sums[2] - 0.5 * weight / tau];
                if weight.is_nan() || weight * (mode / tau).max(1.0) < 1e-16 {
                    break;
                }
            }
        }
        [peak + (step * sums[0]).ln(), sums[1] / sums[0], sums[2] / sums[0]]
    }
}

impl Operation for LnScaleMixture {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[1])
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        let alpha = inputs.values(0)[0];
        output
            .iter_mut()
            .zip(inputs.values(1))
            .for_each(|(value, &s)| *value = self.at(alpha, s)[0]);
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        for (index, (&s, adjoint)) in inputs.values(1).iter().zip(gradients.adjoint).enumerate() {
            let [_, in_alpha, in_s] = self.at(inputs.values(0)[0], s);
            gradients.of(0)[0] += adjoint * in_alpha;
            gradients.of(1)[index] = adjoint * in_s;
        }
    }
}

/// Each row of a basis times the coefficients of its group. The inputs are the coefficients, group
/// after group, and then as data the basis and each row's group.
#[derive(Debug)]
pub(super) struct GroupedProduct;

fn grouped_rows(inputs: Inputs<'_>) -> impl Iterator<Item = (usize, &[f64])> {
    let size = inputs.shape(1).as_rows().1;
    inputs
        .values(2)
        .iter()
        .map(move |&group| group as usize * size)
        .zip(inputs.values(1).chunks(size))
}

impl Operation for GroupedProduct {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[2])
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        for (value, (start, row)) in output.iter_mut().zip(grouped_rows(inputs)) {
            *value = dot(row, &inputs.values(0)[start..]);
        }
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let adjoints = gradients.adjoint;
        let gradient = gradients.of(0);
        for (adjoint, (start, row)) in adjoints.iter().zip(grouped_rows(inputs)) {
            gradient[start..].iter_mut().zip(row).for_each(|(sum, value)| *sum += adjoint * value);
        }
    }
}
