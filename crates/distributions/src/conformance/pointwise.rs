//! The checks that need no integral.

use super::subject::FORMULAS;
use super::{Outcome, Subject, TAIL_MASSES, ensure};
use crate::{Support, Tail};

pub(super) fn check(family: &dyn Subject) -> Outcome {
    edges(family)?;
    tails(family)?;
    quantiles(family)?;
    arrays(family)?;
    draws(family)
}

/// The values on either side of x that rounding could have made it.
fn neighbours(x: f64) -> (f64, f64) {
    let reach = (x.abs() * 2e-13).clamp(1e-307, 1e300);
    (x.min(f64::MAX) - reach, x.max(f64::MIN) + reach)
}

fn edges(family: &dyn Subject) -> Outcome {
    let Support { lower, upper, discrete } = family.extent();
    let none = f64::NEG_INFINITY;
    for (points, expected) in [
        ([none, lower - 1.0 - lower.abs()], [none, none, 0.0]),
        ([-none, upper + 1.0 + upper.abs()], [none, 0.0, none]),
    ] {
        for x in points {
            let found = family.formulas(x);
            ensure!(found == expected, "{FORMULAS:?} are {found:?} at {x}, outside the support");
            ensure!(
                family.plain_cdf(x) == expected[1].exp(),
                "cdf is wrong at {x}, outside the support"
            );
        }
    }
    for x in [lower, upper] {
        let found = family.formulas(x);
        ensure!(!found.iter().any(|y| y.is_nan()), "{FORMULAS:?} are {found:?} at the bound {x}");
    }
    ensure!(family.plain_cdf(f64::NAN).is_nan(), "cdf is a number at NaN");
    let found = family.formulas(f64::NAN);
    ensure!(found.iter().all(|y| y.is_nan()), "{FORMULAS:?} are {found:?} at NaN");
    for x in family.probes().into_iter().filter(|x| discrete && x.abs() < 1e15) {
        let ([_, below, above], found) = (family.formulas(x), family.formulas(x + 0.5));
        ensure!(found == [none, below, above], "{FORMULAS:?} are {found:?} at {x} + ½");
    }
    for p in [f64::NAN, -0.1, 1.1] {
        ensure!(family.tail_quantile(Tail::Lower, p).is_err(), "there is a quantile at {p}");
    }
    Ok(())
}

fn tails(family: &dyn Subject) -> Outcome {
    let mut previous = f64::NEG_INFINITY;
    for x in family.probes() {
        let [density, below, above] = family.formulas(x);
        ensure!(!density.is_nan(), "log_density is NaN at {x:e}");
        let (total, cdf) = (below.exp() + above.exp(), family.plain_cdf(x));
        ensure!((total - 1.0).abs() < 1e-11, "the tails add up to {total} at {x:e}");
        ensure!(
            (cdf - below.exp()).abs() <= 1e-12 * cdf + 1e-300,
            "cdf is not exp(log_cdf) at {x:e}"
        );
        ensure!(below <= 0.0 && above <= 0.0, "a tail holds more than 1 at {x:e}");
        ensure!(below >= previous * (1.0 + 1e-11), "the CDF falls before {x:e}");
        previous = below;
    }
    Ok(())
}

fn quantiles(family: &dyn Subject) -> Outcome {
    for p in [1e-200, 1e-30, 0.5].into_iter().chain(TAIL_MASSES) {
        for tail in [Tail::Lower, Tail::Upper] {
            let x = family.tail_quantile(tail, p).map_err(|error| error.to_string())?;
            let (left, right) = if family.extent().discrete && x.abs() < 1e12 {
                (x - 1.0, x)
            } else {
                neighbours(x)
            };
            let [before, after] = [left, right].map(|x| family.log_beyond(tail, x));
            let (least, most) = tail.pick((before, after), (after, before));
            let slack = 1e-10 * (1.0 - p.ln());
            ensure!(
                least <= p.ln() + slack && p.ln() - slack <= most,
                "{x:e} should leave {p:e} in the {tail:?} tail, but leaves {:e}",
                family.log_beyond(tail, x).exp()
            );
        }
    }
    Ok(())
}

fn arrays(family: &dyn Subject) -> Outcome {
    let Support { lower, upper, .. } = family.extent();
    let mut points = family.probes();
    points.extend([lower, upper, lower - 1.0, f64::NAN]);
    let arrays = family.formula_arrays(&points);
    for (index, &x) in points.iter().enumerate() {
        for ((name, array), plain) in FORMULAS.iter().zip(&arrays).zip(family.formulas(x)) {
            let found = array[index];
            let same = found == plain || found.is_nan() && plain.is_nan();
            ensure!(
                same || (found - plain).abs() <= 1e-10 * plain.abs().max(1.0),
                "{name} at {x:e} is {plain:e}, but {found:e} in an array"
            );
        }
    }
    Ok(())
}

/// By the Dvoretzky–Kiefer–Wolfowitz inequality a sound sampler fails less than once in 1e9 tries.
fn draws(family: &dyn Subject) -> Outcome {
    const COUNT: usize = 10_000;
    let limit = (2e9_f64.ln() / (2.0 * COUNT as f64)).sqrt();
    let Support { lower, upper, discrete } = family.extent();
    let draws = family.draws(COUNT).map_err(|error| error.to_string())?;
    for &x in &draws {
        let possible = lower <= x && x <= upper && (!discrete || x == x.floor());
        ensure!(possible, "the draw {x:e} is outside the support");
    }
    for x in family.probes() {
        let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / COUNT as f64;
        let (left, right) = if discrete && x.abs() < 1e12 { (x, x) } else { neighbours(x) };
        let (least, most) = (family.plain_cdf(left), family.plain_cdf(right));
        ensure!(
            least - limit < share && share < most + limit,
            "{share} of the draws are at most {x:e}, where the CDF is {least}"
        );
    }
    Ok(())
}
