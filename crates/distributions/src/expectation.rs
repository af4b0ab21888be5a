//! Expected values without a closed form, by quadrature and by summation.

use flujo_math::{IntegralError, integrate};

use crate::{Tail, Tails};

/// The quantile with the given masses below and above it.
pub(crate) type Inverse<'a> = &'a dyn Fn(f64, f64) -> f64;

/// The expected value of `function`, or `None` if it does not converge.
pub(crate) fn expect(
    tails: &dyn Tails,
    inverse: Inverse,
    function: &dyn Fn(f64) -> f64,
) -> Option<f64> {
    if tails.extent().discrete {
        // A narrow peak far from the median could be missed, and then the mass falls short.
        let median = inverse(0.5, 0.5);
        let mass = over_counts(tails, median, &|_| 1.0).filter(|mass| (mass - 1.0).abs() < 1e-8)?;
        return Some(over_counts(tails, median, function)? / mass);
    }
    // Over probabilities, not values, there is no scale to find and no peak to miss.
    let at = |u: f64| function(if u > 0.0 { inverse(u, 1.0 - u) } else { inverse(1.0 + u, -u) });
    match integrate(at, &[-0.5, 0.0, 0.5], 1e-11) {
        Ok(value) => Some(value),
        // A narrow distribution far from 0 has quantiles with few digits to spare.
        Err(IntegralError::Inaccurate { estimate, error }) if error < 1e-7 * estimate.abs() => {
            Some(estimate)
        }
        Err(_) => None,
    }
}

fn over_counts(tails: &dyn Tails, median: f64, function: &dyn Fn(f64) -> f64) -> Option<f64> {
    let term = |k: f64| match tails.log_at(k).exp() {
        0.0 => 0.0,
        mass => mass * function(k),
    };
    let is_spent = |tail: Tail, k: f64| tails.log_beyond(tail, k) < -40.0;
    let support = tails.extent();
    let up = sum(&term, median, support.upper, &|k| is_spent(Tail::Upper, k))?;
    let down =
        sum(&|k| term(-k), 1.0 - median, -support.lower, &|k| is_spent(Tail::Lower, -k - 1.0))?;
    Some(up + down)
}

/// The sum of `term` over the whole numbers from `first` to `last`, in runs that double in length.
/// It ends early once a run adds nothing and what follows its last number `is_spent`.
pub(crate) fn sum(
    term: &dyn Fn(f64) -> f64,
    first: f64,
    last: f64,
    is_spent: &dyn Fn(f64) -> bool,
) -> Option<f64> {
    let mut runs = Runs { term, size: 0.0, budget: 50_000 };
    let (mut total, mut start, mut length) = (0.0, first, 32.0_f64);
    for _ in 0..2200 {
        if start >= last {
            return Some(if start == last { total + term(last) } else { total });
        }
        length = length.min((last - start).log2().floor().exp2());
        let part = runs.sum(start, length)?;
        (total, start, length) = (total + part, start + length, 2.0 * length);
        if part.abs() <= 1e-16 * runs.size && is_spent(start - 1.0) {
            return Some(total);
        }
    }
    None
}

struct Runs<'a> {
    term: &'a dyn Fn(f64) -> f64,
    /// The sum so far, in absolute value.
    size: f64,
    /// How many more runs may be tried.
    budget: usize,
}

impl Runs<'_> {
    /// The sum of `length` terms from `start`, where `length` is a power of 2.
    fn sum(&mut self, start: f64, length: f64) -> Option<f64> {
        self.budget = self.budget.checked_sub(1)?;
        let (value, error) = if length <= 64.0 {
            ((0..length as u32).map(|step| (self.term)(start + f64::from(step))).sum(), 0.0)
        } else {
            self.extrapolate(start, length)
        };
        if !value.is_finite() {
            return None;
        }
        if error <= 1e-11 * (self.size + value.abs()) {
            self.size += value.abs();
            return Some(value);
        }
        let half = 0.5 * length;
        Some(self.sum(start, half)? + self.sum(start + half, half)?)
    }

    /// Romberg's method, carried to a stride of 1 instead of 0, and an estimate of its error.
    fn extrapolate(&self, start: f64, length: f64) -> (f64, f64) {
        let terms: [f64; 33] =
            std::array::from_fn(|index| (self.term)(start + length / 32.0 * index as f64));
        let ends = 0.5 * (terms[0] - terms[32]);
        let strides = [32, 16, 8, 4, 2, 1];
        let square = |level: usize| (strides[level] as f64 / 32.0).powi(2);
        let mut table = strides.map(|stride| {
            let trapezoid = terms[..32].iter().step_by(stride).sum::<f64>() - ends;
            trapezoid * (length / 32.0 * stride as f64)
        });
        let target = length.powi(-2);
        for order in 1..6 {
            for level in (order..6).rev() {
                let (coarse, fine) = (square(level - order), square(level));
                table[level] +=
                    (table[level] - table[level - 1]) * (fine - target) / (coarse - fine);
            }
        }
        (table[5] + ends, (table[5] - table[4]).abs())
    }
}
