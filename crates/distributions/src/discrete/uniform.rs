//! Equally likely whole numbers.

use rand::RngExt;

use crate::macros::{closed_forms, family};
use crate::terms::{is_between, ln_share, within};
use crate::{
    Cumulative, Density, Real, Requirement, Support, Tail, Unavailable, Univariate, search,
};

family! {
    /// Each whole number from `lower` to `upper`, both included, with the same probability.
    DiscreteUniform(lower: whole, upper: whole)
    requires(Requirement {
        parameter: "upper",
        value: upper,
        holds: is_between(upper - lower, 0.0, 9e15),
        expected: "at least `lower`, and within 9e15 of it",
    })
}

impl<R: Real> Density<R> for DiscreteUniform<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let inside = is_between(x, self.lower, self.upper).and(x.floor().equals(x));
        within(x, inside, || -(self.upper - self.lower).ln_1p())
    }

    fn support(&self) -> Support<R> {
        Support::whole(self.lower, self.upper)
    }
}

impl<R: Real> Cumulative<R> for DiscreteUniform<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let count = self.upper - self.lower + 1.0;
        let (below, above) = ((x - self.lower + 1.0) / count, (self.upper - x) / count);
        ln_share(tail.pick(below, above), tail.pick(above, below))
    }
}

impl Univariate for DiscreteUniform {
    closed_forms! {
        { lower, upper }
        draw(rng) = lower + rng.random_range(0..=(upper - lower) as u64) as f64;
        mean() = lower.midpoint(upper);
        variance() = (upper - lower) * (upper - lower + 2.0) / 12.0;
        mode() = {
            Unavailable::unless::<Self>(lower == upper, "mode", "every value is as likely")?;
            lower
        };
        entropy() = (upper - lower).ln_1p();
        invert_cdf(below, above) =
            search::quantile(&Self { lower, upper }, below, above, lower + below * (upper - lower));
    }
}
