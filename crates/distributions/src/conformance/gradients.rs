//! Derivatives through dual numbers, against finite differences.

use flujo_math::Dual;

use super::subject::FORMULAS;
use super::{Outcome, Plain, Subject, WithDuals, ensure};

pub(super) fn check(
    family: &dyn Subject,
    parameters: &[f64],
    plain: Plain,
    dual: WithDuals,
) -> Outcome {
    let count = parameters.len();
    for x in family.probes() {
        // The value is the last of the arguments.
        let arguments = [parameters, &[x]].concat();
        let noise = noise(family, x);
        for index in 0..=count {
            let mut duals: Vec<Dual> = arguments.iter().copied().map(Dual::from).collect();
            duals[index].derivative = 1.0;
            let with_duals = dual(&duals[..count]).map_err(|error| error.to_string())?;
            let found = with_duals.derivatives(duals[count]);
            let moved = |step: f64| {
                let mut moved = arguments.clone();
                moved[index] += step;
                plain(&moved[..count]).map_or([f64::NAN; 3], |family| family.formulas(moved[count]))
            };
            for (formula, (expected, error)) in
                differences(&moved, arguments[index], noise).into_iter().enumerate()
            {
                let (name, found) = (FORMULAS[formula], found[formula]);
                ensure!(
                    error == f64::INFINITY
                        || (found - expected).abs() <= 1e-7 * expected.abs() + error,
                    "the derivative of {name} at {x:e} in argument {index} is {found:e}, not {expected:e}"
                );
            }
        }
    }
    Ok(())
}

/// The rounding error that each formula may have: its own, and what a few units in the last place
/// of x would cause, which is more where a distribution is narrow and far from 0.
fn noise(family: &dyn Subject, x: f64) -> [f64; 3] {
    let shift = 4.0 * f64::EPSILON * x.abs();
    let step = if family.extent().discrete { shift.ceil() } else { shift };
    let [left, centre, right] = [x - step, x, x + step].map(|x| family.formulas(x));
    std::array::from_fn(|index| {
        let change = (right[index] - centre[index]).abs().min((left[index] - centre[index]).abs());
        let inherited = if change.is_finite() && step > 0.0 { change * shift / step } else { 0.0 };
        1e-12 * centre[index].abs().max(1.0) + inherited
    })
}

/// Each formula's slope with a bound on its error, from the step that makes that bound least. The
/// bound is infinite where there is no slope: at a jump, a kink or a bound, and in a count.
fn differences(moved: &dyn Fn(f64) -> [f64; 3], argument: f64, noise: [f64; 3]) -> [(f64, f64); 3] {
    let mut best = [(f64::NAN, f64::INFINITY); 3];
    let centre = moved(0.0);
    let size = if argument == 0.0 { 1.0 } else { argument.abs() };
    for power in [-12, -18, -24] {
        // A power of 2 moves the argument without rounding; a whole step would pass for a count.
        let step = (size.log2().floor() + f64::from(power)).exp2();
        if step < 1e-290 || step >= 1.0 && argument == argument.floor() {
            continue;
        }
        let values = [-2.0, -1.0, 1.0, 2.0].map(|multiple| moved(multiple * step));
        for (formula, best) in best.iter_mut().enumerate() {
            let [far_left, left, right, far_right] =
                values.map(|value| value[formula] - centre[formula]);
            let (near, far) = ((right - left) / 2.0, (far_right - far_left) / 4.0);
            let roughness =
                (near - far).abs() + (4.0 * (left + right) - (far_left + far_right)).abs();
            let rounding = noise[formula];
            let error = (2.0 * roughness + rounding) / step;
            if error < best.1 && roughness <= 0.01 * near.abs() + rounding {
                *best = ((near + (near - far) / 3.0) / step, error);
            }
        }
    }
    best
}
