//! Distributions with extra mass at 0.

use rand::Rng;

use super::{greatest, least, wrapper};
use crate::cumulative::Edge;
use crate::terms::{Odds, within};
use crate::{
    Cumulative, Density, Family, IntoFamily, ParameterError, Parameters, Real, Requirement,
    Support, Tail, Tails, Unavailable, Univariate, list, search, variates,
};

/// All that the two wrappers share. Each is 0 with probability 1 − ψ, and otherwise follows `inner`
/// but for the share of it that `log_kept` leaves out.
macro_rules! with_zeros {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name<D, R = f64> {
            inner: D,
            psi: R,
            ln_psi: R,
            ln_rest: R,
        }

        wrapper!($name(psi; ln_psi, ln_rest));

        impl<D, R: Real> $name<D, R> {
            fn own_requirements(&self) -> [Requirement<R>; 1] {
                [Requirement::probability("psi", self.psi)]
            }
        }

        impl<D: Cumulative<R>, R: Real> $name<D, R> {
            /// From the weight `psi` of the part that follows `inner`.
            ///
            /// # Errors
            ///
            /// If `psi` is not from 0 to 1, or `inner` is an error or does not fit.
            pub fn new(
                psi: impl Into<R>,
                inner: impl IntoFamily<Family = D>,
            ) -> Result<Self, ParameterError> {
                Self::from_odds(Odds::new(psi.into()), inner.into_family()?)
            }

            /// From the log odds of `psi`. It stays accurate where `psi` rounds to 0 or 1.
            ///
            /// # Errors
            ///
            /// If `logit` is NaN, or `inner` is an error or does not fit.
            pub fn from_logit(
                logit: impl Into<R>,
                inner: impl IntoFamily<Family = D>,
            ) -> Result<Self, ParameterError> {
                let logit = Requirement::number("logit", logit.into()).check::<Self>()?;
                Self::from_odds(Odds::from_logit(logit), inner.into_family()?)
            }

            fn from_odds(odds: Odds<R>, inner: D) -> Result<Self, ParameterError> {
                let whole = Self { inner, psi: odds.p, ln_psi: odds.ln_p, ln_rest: odds.ln_q };
                let reason = if whole.inner.has_atoms() {
                    "it has point masses of its own; put this wrapper inside the other"
                } else if whole.log_kept().known() == Some(f64::NEG_INFINITY) {
                    "it is always 0, so nothing is left beyond the hurdle"
                } else {
                    return whole.checked();
                };
                Err(ParameterError::Unsuitable { family: Self::NAME, inner: D::NAME, reason })
            }
        }

        impl<D: Cumulative<R>, R: Real> Density<R> for $name<D, R> {
            fn log_density(&self, x: R) -> R {
                x.equals(0.0).branch(|| self.log_zero(), || self.log_other(x))
            }

            fn support(&self) -> Support<R> {
                let (Support { lower, upper, discrete }, zero) = (self.inner.support(), R::from(0.0));
                Support { lower: least(lower, zero), upper: greatest(upper, zero), discrete }
            }

            fn has_atoms(&self) -> bool {
                !self.inner.support().discrete
            }
        }

        impl<D: Cumulative<R>, R: Real> $name<D, R> {
            /// The tail that does not hold 0 is a share of that of `inner`.
            fn tail_at(&self, tail: Tail, x: R, edge: Edge) -> R {
                let away = |side: Tail| {
                    let share = (edge.log_tail(&self.inner, side, x) - self.log_kept()).min(0.0);
                    tail.given(side, self.ln_psi + share)
                };
                let left = if edge == Edge::Before { x.at_most(0.0) } else { x.less_than(0.0) };
                left.branch(|| away(Tail::Lower), || away(Tail::Upper))
            }
        }

        impl<D: Cumulative<R>, R: Real> Cumulative<R> for $name<D, R> {
            fn log_tail_inside(&self, tail: Tail, x: R) -> R {
                self.tail_at(tail, x, Edge::After)
            }

            fn log_tail_before(&self, tail: Tail, x: R) -> R {
                self.tail_at(tail, x, Edge::Before)
            }
        }

        impl<D: Univariate + Cumulative<f64>> $name<D> {
            /// The factor between an expectation of `inner` and one of the whole, apart from 0.
            fn factor(&self) -> f64 {
                (self.ln_psi - self.log_kept()).exp()
            }
        }
    };
}

/// The methods of `Univariate` that the two wrappers share.
macro_rules! moments {
    () => {
        fn tails(&self) -> Option<&dyn Tails> {
            Some(self)
        }

        fn mean(&self) -> Result<f64, Unavailable> {
            Ok(self.factor() * self.inner.mean()?)
        }

        fn variance(&self) -> Result<f64, Unavailable> {
            let rest = -(self.ln_psi - self.log_kept()).exp_m1();
            let spread = self.inner.variance()? + rest * self.inner.mean()?.square();
            Ok(self.factor() * spread.max(0.0))
        }

        fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, Unavailable> {
            let is_reached = |edge: Edge| {
                let mass = |tail: Tail| edge.log_tail(self, tail, 0.0);
                if below <= above {
                    below.ln() <= mass(Tail::Lower)
                } else {
                    above.ln() >= mass(Tail::Upper)
                }
            };
            let (side, mass) = if is_reached(Edge::Before) {
                (Tail::Lower, below / self.factor())
            } else if !self.has_atoms() || !is_reached(Edge::After) {
                (Tail::Upper, above / self.factor())
            } else {
                return Ok(0.0);
            };
            let (before, after) = side.pick((mass, 1.0 - mass), (1.0 - mass, mass));
            let guess = crate::univariate::split(&self.inner, before, after).unwrap_or(f64::NAN);
            Ok(search::quantile(self, below, above, guess))
        }
    };
}

with_zeros! {
    /// A value from `inner` with probability `psi`, and otherwise 0. Zeros come from both parts.
    ///
    /// ```
    /// use flujo_distributions::{Density, Poisson, ZeroInflated};
    ///
    /// let catch = ZeroInflated::new(0.7, Poisson::new(3.0))?;
    /// approx::assert_relative_eq!(catch.density(0.0), 0.3 + 0.7 * (-3.0_f64).exp(), epsilon = 1e-15);
    /// # Ok::<(), flujo_distributions::ParameterError>(())
    /// ```
    ZeroInflated
}

impl<D: Cumulative<R>, R: Real> ZeroInflated<D, R> {
    fn log_kept(&self) -> R {
        R::from(0.0)
    }

    fn log_zero(&self) -> R {
        if !self.inner.support().discrete {
            return self.ln_rest;
        }
        let own = self.inner.log_density(R::from(0.0));
        // The logarithm of a weight of exactly 0 has lost its gradient.
        if self.ln_psi.min(self.ln_rest).equals(f64::NEG_INFINITY).known() == Some(1.0) {
            return list::ln_weighted_sum(&[-self.psi + 1.0, self.psi], &[R::from(0.0), own]);
        }
        self.ln_rest.ln_add_exp(self.ln_psi + own)
    }

    fn log_other(&self, x: R) -> R {
        self.ln_psi + self.inner.log_density(x)
    }
}

impl<D: Univariate + Cumulative<f64>> Univariate for ZeroInflated<D> {
    moments!();

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        if variates::uniform(rng) < self.psi { self.inner.draw(rng) } else { Ok(0.0) }
    }
}

with_zeros! {
    /// 0 with probability 1 − `psi`, and otherwise a value from `inner` given that it is not 0.
    ///
    /// ```
    /// use flujo_distributions::{Density, Gamma, Hurdle};
    ///
    /// let rainfall = Hurdle::new(0.25, Gamma::new(2.0, 0.1))?;
    /// approx::assert_relative_eq!(rainfall.density(0.0), 0.75);
    /// # Ok::<(), flujo_distributions::ParameterError>(())
    /// ```
    Hurdle
}

impl<D: Cumulative<R>, R: Real> Hurdle<D, R> {
    /// ln P(X ≠ 0) under `inner`.
    fn log_kept(&self) -> R {
        let (support, zero) = (self.inner.support(), R::from(0.0));
        if !support.discrete {
            zero
        } else if support.lower.known().is_some_and(|lower| lower >= 0.0) {
            self.inner.log_sf(zero)
        } else {
            self.inner.log_sf(zero).ln_add_exp(self.inner.log_cdf(R::from(-1.0)))
        }
    }

    fn log_zero(&self) -> R {
        self.ln_rest
    }

    fn log_other(&self, x: R) -> R {
        let kept = self.log_kept();
        within(x, kept.greater_than(f64::NEG_INFINITY), || {
            self.ln_psi + self.inner.log_density(x) - kept
        })
    }
}

impl<D: Univariate + Cumulative<f64>> Univariate for Hurdle<D> {
    moments!();

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        if variates::uniform(rng) >= self.psi {
            return Ok(0.0);
        }
        // Rejection is quickest when zeros are rare, and inversion ends in bounded time when not.
        for _ in 0..8 {
            match self.inner.draw(rng)? {
                0.0 => {}
                x => return Ok(x),
            }
        }
        let beyond =
            Self { inner: self.inner.clone(), psi: 1.0, ln_psi: 0.0, ln_rest: f64::NEG_INFINITY };
        let below = variates::uniform(rng);
        beyond.invert_cdf(below, 1.0 - below)
    }
}
