//! The checks that integrate the density, or add up the masses.

use flujo_math::integrate;

use super::{Outcome, Subject, ensure};
use crate::{Support, Tail, expectation};

pub(super) fn check(family: &dyn Subject) -> Outcome {
    masses(family)?;
    let [mean, variance, entropy, mode] = family.summaries();
    let everywhere = |function: &dyn Fn(f64) -> f64| integral(family, function, f64::INFINITY);
    let centre = mean.clone().unwrap_or(0.0);
    let spread = family.probes().iter().map(|x| (x - centre).abs()).fold(f64::MAX, f64::min);
    for (name, given, found, scale) in [
        ("mean", mean, everywhere(&|x| x), variance.clone().map_or(spread, f64::sqrt)),
        ("variance", variance, everywhere(&|x| (x - centre) * (x - centre)), 0.0),
        ("entropy", entropy, everywhere(&|x| -family.log_at(x)), 1.0),
    ] {
        match (given, found) {
            (Ok(given), Ok(found)) => ensure!(
                (given - found).abs() <= 1e-7 * (found.abs() + scale),
                "the {name} is given as {given:e}, but its integral is {found:e}"
            ),
            (Err(error), Ok(found)) => {
                ensure!(
                    name == "entropy" && family.is_mixed(),
                    "{error}, but its integral is {found:e}"
                );
            }
            (Ok(given), Err(error)) => {
                return Err(format!("the {name} is given as {given:e}, but {error}"));
            }
            (Err(_), Err(_)) => {}
        }
    }
    if let Ok(mode) = mode {
        peak(family, mode)?;
    }
    intervals(family)
}

fn masses(family: &dyn Subject) -> Outcome {
    for x in family.probes().into_iter().chain([f64::INFINITY]) {
        let (found, cdf) = (integral(family, &|_| 1.0, x)?, family.plain_cdf(x));
        // Close to a bound, the floats are too coarse for a relative error.
        ensure!(
            (found - cdf).abs() <= 1e-8 * cdf + 1e-13,
            "the density integrates to {found:e} up to {x:e}, where the CDF is {cdf:e}"
        );
    }
    Ok(())
}

/// The integral of `function` times the density, up to and including `end`.
fn integral(family: &dyn Subject, function: &dyn Fn(f64) -> f64, end: f64) -> Result<f64, String> {
    let Support { lower, upper, discrete } = family.extent();
    let term = |x: f64| match family.log_at(x).exp() {
        0.0 => 0.0,
        density => density * function(x),
    };
    if discrete {
        let far = |tail| family.tail_quantile(tail, 1e-25).map_err(|error| error.to_string());
        let (first, last) = (far(Tail::Lower)?, far(Tail::Upper)?.min(end));
        return if last - first < 1e5 {
            Ok((0..=(last - first) as i32).map(|step| term(first + f64::from(step))).sum())
        } else {
            expectation::sum(&term, first, last, &|_| false).ok_or("a sum diverges".to_owned())
        };
    }
    let mut points = [family.probes(), vec![lower, upper, 0.0]].concat();
    points.retain(|&x| {
        lower <= x
            && x <= end.min(upper)
            && (x != 0.0 || x == lower || x == upper || family.is_mixed())
    });
    points.sort_by(f64::total_cmp);
    points.dedup();
    let is_atom = |x: &&f64| family.is_mixed() && x.is_finite() && family.mass(**x, **x) > 0.0;
    let atoms: f64 = points.iter().filter(is_atom).map(|&x| term(x)).sum();
    if points.len() < 2 {
        return Ok(atoms);
    }
    match integrate(term, &points, 1e-10) {
        Ok(value) => Ok(atoms + value),
        Err(flujo_math::IntegralError::Inaccurate { estimate, error }) if error < 1e-14 => {
            Ok(atoms + estimate)
        }
        Err(error) => Err(error.to_string()),
    }
}

fn peak(family: &dyn Subject, mode: f64) -> Outcome {
    let (probes, height) = (family.probes(), family.log_at(mode));
    let gap = probes.windows(2).map(|pair| pair[1] - pair[0]).nth(probes.len() / 2).unwrap_or(1.0);
    let step = if family.extent().discrete { 1.0 } else { 1e-3 * gap };
    for x in probes.into_iter().chain([mode - step, mode + step]) {
        let other = family.log_at(x);
        ensure!(
            other <= height + 1e-11,
            "the density is higher at {x:e} than at the mode {mode:e}"
        );
    }
    Ok(())
}

fn intervals(family: &dyn Subject) -> Outcome {
    const MASS: f64 = 0.89;
    let [equal, narrowest] = family.intervals(MASS);
    let equal = equal.map_err(|error| error.to_string())?;
    let narrowest =
        if family.is_mixed() { equal } else { narrowest.map_err(|error| error.to_string())? };
    let is_exact = !family.extent().discrete && !family.is_mixed();
    for (low, high) in [equal, narrowest] {
        let held = family.mass(low, high);
        ensure!(
            held > MASS - 1e-8 && (held < MASS + 1e-8 || !is_exact),
            "the interval from {low:e} to {high:e} holds {held}, not {MASS}"
        );
    }
    ensure!(
        narrowest.1 - narrowest.0 <= (equal.1 - equal.0) * (1.0 + 1e-9),
        "the highest-density interval {narrowest:?} is wider than the equal-tailed {equal:?}"
    );
    Ok(())
}
