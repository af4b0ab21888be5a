//! Finding the largest ratios, and fitting a generalised Pareto distribution to them.

use flujo_math::Function;

use super::ParetoK;
use super::kernels::{apply, exponentiate, greater, greatest, sum, sum_ln_1p};
use crate::sums::{dot, is_rounding_error};

/// The fewest draws to which a tail is fitted.
const SHORTEST: usize = 5;

/// The shape of the largest ratios, and what to put in their place.
pub(super) struct Tail {
    pub k: ParetoK,
    /// Draws, each with its smoothed log ratio less the greatest log ratio.
    pub smoothed: Vec<(usize, f64)>,
}

impl Tail {
    /// Fits the `⌈min(S / 5, 3 √(S / r_eff))⌉` largest of some log ratios, none NaN or +∞.
    pub(super) fn fit(log_ratios: &[f64], relative_efficiency: f64) -> Self {
        let unsmoothed = |k| Self { k, smoothed: Vec::new() };
        let draws = log_ratios.len() as f64;
        let length = (0.2 * draws).min(3.0 * (draws / relative_efficiency).sqrt()).ceil() as usize;
        if length < SHORTEST {
            let constant = draws > 1.0 && log_ratios.iter().all(|&x| x == log_ratios[0]);
            return unsmoothed(if constant { ParetoK::NotNeeded } else { ParetoK::Unknown });
        }
        let largest = largest(log_ratios, length + 1);
        let (cutoff, mut tail) = (largest[0].0, &largest[1..]);
        let top = tail[length - 1].0;
        // The fit takes its scale from the first quartile, so that must lie above the cutoff. And
        // a draw that the target rules out must not be given weight.
        if tail[quartile(length)].0 == cutoff || cutoff == f64::NEG_INFINITY {
            tail = &tail[tail.partition_point(|&(value, _)| value == cutoff)..];
        }
        let is_top = |value: f64| is_rounding_error(top - value, top.abs());
        if is_top(cutoff) || (tail.len() >= SHORTEST && is_top(tail[0].0)) {
            return unsmoothed(ParetoK::NotNeeded);
        }
        if tail.len() < SHORTEST {
            return unsmoothed(ParetoK::Unknown);
        }

        // eˣ − eᶜ as eˣ (1 − eᶜ⁻ˣ), which keeps its digits when the ratios are nearly equal.
        let mut excesses: Vec<f64> = tail.iter().map(|&(value, _)| value).collect();
        let mut shares: Vec<f64> = excesses.iter().map(|value| cutoff - value).collect();
        exponentiate(&mut excesses, top);
        apply(Function::ExpM1, &mut shares);
        excesses.iter_mut().zip(&shares).for_each(|(excess, share)| *excess *= -share);
        let Some(pareto) = Pareto::fit(&excesses) else {
            return unsmoothed(ParetoK::Fitted(f64::INFINITY));
        };

        let floor = (cutoff - top).exp();
        let mut smoothed = pareto.order_statistics(tail.len());
        smoothed.iter_mut().for_each(|ratio| *ratio = (*ratio + floor).min(1.0));
        apply(Function::Ln, &mut smoothed);
        let smoothed = tail.iter().map(|&(_, draw)| draw).zip(smoothed).collect();
        Self { k: ParetoK::Fitted(pareto.shape), smoothed }
    }
}

/// The `count` largest values with their places, in increasing order.
///
/// The values are dealt into about 3 · `count` groups. At least `count` values reach the
/// `count`-th largest of the groups' maxima, and few more do, so only those are sorted.
fn largest(values: &[f64], count: usize) -> Vec<(f64, usize)> {
    let mut maxima = values[..(3 * count).min(values.len())].to_vec();
    for round in values.chunks(maxima.len()).skip(1) {
        maxima.iter_mut().zip(round).for_each(|(most, &value)| *most = greater(*most, value));
    }
    let mut keys: Vec<i64> =
        maxima.into_iter().map(|most| ordered(most.to_bits() as i64)).collect();
    let place = keys.len() - count;
    let bound = f64::from_bits(ordered(*keys.select_nth_unstable(place).1) as u64);

    let mut places = vec![0; values.len()];
    let mut found = 0;
    for (place, &value) in values.iter().enumerate() {
        places[found] = place;
        found += usize::from(value >= bound);
    }
    let keyed = |&place: &usize| (ordered(values[place].to_bits() as i64), place);
    let mut candidates: Vec<(i64, usize)> = places[..found].iter().map(keyed).collect();
    candidates.sort_unstable_by_key(|&(key, _)| key);
    candidates[found - count..].iter().map(|&(_, place)| (values[place], place)).collect()
}

/// Turns the bits of a float into an integer that sorts as it does, and back.
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// Where the first quartile of this many sorted values lies.
fn quartile(count: usize) -> usize {
    (count + 2) / 4 - 1
}

/// A generalised Pareto distribution from 0, whose tail is the heavier the greater its shape.
struct Pareto {
    shape: f64,
    scale: f64,
}

impl Pareto {
    /// Fits increasing values by the method of Zhang and Stephens (2009): the posterior mean of
    /// `θ = −k / σ` over a grid, under the profile likelihood. The shape is then drawn towards ½ as
    /// if by ten more values, as in R's loo.
    fn fit(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let (top, quartile) = (values[values.len() - 1], values[quartile(values.len())]);
        let profile = |theta: f64| {
            let shape = sum_ln_1p(values, -theta) / count;
            let scale = if shape == 0.0 { sum(values) / count } else { -shape / theta };
            Self { shape, scale }
        };
        let points = 30 + values.len().isqrt();
        let offset = |point: usize| (1.0 - (points as f64 / (point as f64 + 0.5)).sqrt()) / 3.0;
        let grid: Vec<f64> = (0..points).map(|at| 1.0 / top + offset(at) / quartile).collect();
        let log_likelihood = |fit: Self| -count * (fit.scale.ln() + fit.shape + 1.0);
        let mut weights: Vec<f64> = grid.iter().map(|&at| log_likelihood(profile(at))).collect();
        let best = greatest(&weights);
        let total = exponentiate(&mut weights, best);
        let Self { shape, scale } = profile(dot(&grid, &weights) / total);
        let shape = (shape * count + 5.0) / (count + 10.0);
        (shape.is_finite() && scale > 0.0).then_some(Self { shape, scale })
    }

    /// The quantiles at `(i + ½) / count`.
    fn order_statistics(&self, count: usize) -> Vec<f64> {
        let mut values: Vec<f64> = (0..count).map(|at| -(at as f64 + 0.5) / count as f64).collect();
        apply(Function::Ln1p, &mut values);
        // The formula has a limit at 0, which so small a shape gives to the last bit.
        let shape = if self.shape == 0.0 { 1e-100 } else { self.shape };
        values.iter_mut().for_each(|value| *value *= -shape);
        apply(Function::ExpM1, &mut values);
        values.iter_mut().for_each(|value| *value *= self.scale / shape);
        values
    }
}

#[cfg(test)]
mod tests {
    use flujo_core::{Purpose, Seed};
    use rand::RngExt;

    use super::*;

    #[test]
    fn selection_agrees_with_a_full_sort() {
        let mut stream = Seed(1).stream(Purpose::Statistic, 0);
        for _ in 0..300 {
            let (length, levels) = (stream.random_range(1..500), stream.random_range(1..2000));
            let values: Vec<f64> =
                (0..length).map(|_| f64::from(stream.random_range(0..levels)).ln() - 3.0).collect();
            let count = stream.random_range(1..=length);
            let mut sorted: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
            sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
            let found = largest(&values, count);
            assert!(found.iter().all(|&(value, place)| values[place] == value));
            assert!(found.iter().map(|x| x.0).eq(sorted[length - count..].iter().map(|x| x.0)));
        }
    }
}
