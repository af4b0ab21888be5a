//! The Weibull distribution.

use crate::macros::{closed_forms, family};
use crate::terms::{
    EULER, hazard_tail, is_non_negative, ln_factorial, ln_ratio, ln_share, scaled_exp, within,
};
use crate::{Cumulative, Density, Real, Support, Tail, Univariate, variates};

family! {
    /// The Weibull distribution, whose survival function is exp(−(x / `scale`)^`shape`).
    Weibull(shape: positive, scale: positive)
}

impl<R: Real> Weibull<R> {
    /// ln(x / scale). For an ordinary shape it is split, so that a model takes ln x of its data once.
    #[inline(always)]
    fn ln_scaled(&self, x: R) -> R {
        if self.shape.known().is_some_and(|shape| shape > 100.0) {
            ln_ratio(x, self.scale)
        } else {
            x.ln() - self.scale.ln()
        }
    }
}

impl<R: Real> Density<R> for Weibull<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { shape, scale } = *self;
        within(x, is_non_negative(x), || {
            let t = self.ln_scaled(x);
            (shape - 1.0).times_or_zero(t) - (shape * t).exp() + (shape.ln() - scale.ln())
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for Weibull<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let ln_hazard = self.shape * self.ln_scaled(x);
        hazard_tail(tail, ln_hazard.exp(), || ln_hazard)
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        let hazard = || (self.shape * self.ln_scaled(x)).exp();
        x.at_most(0.0).branch(|| R::from(0.0), || -(-hazard()).exp_m1())
    }
}

impl Univariate for Weibull {
    closed_forms! {
        { shape, scale }
        draw(rng) = variates::keep_positive(scaled_exp(scale, variates::exponential(rng).ln() / shape));
        mean() = scaled_exp(scale, ln_factorial(shape.recip()));
        variance() = {
            let first = ln_factorial(shape.recip());
            scaled_exp(scale, first).square() * (ln_factorial(2.0 / shape) - 2.0 * first).exp_m1()
        };
        mode() = scale * (1.0 - shape.recip()).max(0.0).powf(shape.recip());
        entropy() = EULER * (1.0 - shape.recip()) + scale.ln() - shape.ln() + 1.0;
        invert_cdf(below, above) = scaled_exp(scale, (-ln_share(above, below)).ln() / shape);
    }
}
