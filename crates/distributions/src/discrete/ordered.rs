//! Ordered categories, which cut a latent variable into pieces.

use rand::Rng;

use super::categorical::is_category;
use crate::macros::sampled;
use crate::terms::within;
use crate::{
    Cumulative, Density, Family, Normal, ParameterError, Parameters, Real, Requirement, Support,
    Tail, Tails, Unavailable, Univariate, list, variates,
};

fn cutpoint<R: Real>(cutpoints: &[R], index: usize) -> Requirement<R> {
    let value = cutpoints[index];
    let previous = index.checked_sub(1).map_or(R::from(f64::NEG_INFINITY), |at| cutpoints[at]);
    let holds = value.greater_than(previous).and(value.less_than(f64::INFINITY));
    Requirement {
        parameter: "cutpoints",
        value,
        holds,
        expected: "finite and above the one before",
    }
}

macro_rules! ordered {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// K − 1 cutpoints make the categories 0, 1, …, K − 1.
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name<R = f64> {
            eta: R,
            cutpoints: Vec<R>,
        }

        impl<R: Real> $name<R> {
            /// From the centre of the latent variable and the cutpoints.
            ///
            /// # Errors
            ///
            /// Unless all are finite, and the cutpoints increase.
            pub fn new(
                eta: impl Into<R>,
                cutpoints: impl IntoIterator<Item = impl Into<R>>,
            ) -> Result<Self, ParameterError> {
                let cutpoints = list::collect::<Self, R>("cutpoints", cutpoints, cutpoint)?;
                Self { eta: eta.into(), cutpoints }.checked()
            }
        }

        impl<R: Real> Family for $name<R> {
            const NAME: &'static str = stringify!($name);
        }

        impl<R: Real> Parameters<R> for $name<R> {
            type With<S: Real> = $name<S>;

            fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> $name<S> {
                $name { eta: convert(self.eta), cutpoints: list::map(&self.cutpoints, convert) }
            }

            fn requirements(&self, require: &mut impl FnMut(Requirement<R>)) {
                require(Requirement::finite("eta", self.eta));
                (0..self.cutpoints.len()).for_each(|index| require(cutpoint(&self.cutpoints, index)));
            }

            fn named(&self) -> Vec<(&'static str, R)> {
                let cutpoints = self.cutpoints.iter().map(|&value| ("cutpoints", value));
                std::iter::once(("eta", self.eta)).chain(cutpoints).collect()
            }

            fn describe(&self, show: &mut impl FnMut(R) -> String) -> String {
                let (eta, cutpoints) = (show(self.eta), list::describe(&self.cutpoints, show));
                format!("{}(eta = {eta}, cutpoints = {cutpoints})", Self::NAME)
            }
        }

        impl<R: Real> Density<R> for $name<R> {
            fn log_density(&self, x: R) -> R {
                within(x, is_category(x, self.cutpoints.len()), || {
                    let lower = (x - 1.0).choose(&self.cutpoints, f64::NEG_INFINITY);
                    self.ln_between(lower, x.choose(&self.cutpoints, f64::INFINITY))
                })
            }

            fn support(&self) -> Support<R> {
                Support::whole(0.0, self.cutpoints.len() as f64)
            }
        }

        impl<R: Real> Cumulative<R> for $name<R> {
            fn log_tail_inside(&self, tail: Tail, x: R) -> R {
                Self::ln_link(tail.reflect(x.choose(&self.cutpoints, f64::NAN) - self.eta))
            }
        }

        impl Univariate for $name {
            fn tails(&self) -> Option<&dyn Tails> {
                Some(self)
            }

            fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
                let noise = Self::noise(rng);
                Ok(self.cutpoints.partition_point(|&cut| cut - self.eta < noise) as f64)
            }
        }

        sampled!([] $name);
    };
}

ordered! {
    /// Ordered categories with P(X ≤ k) = sigmoid(`cutpoints[k]` − `eta`).
    OrderedLogistic
}

impl<R: Real> OrderedLogistic<R> {
    fn ln_link(z: R) -> R {
        -(-z).softplus()
    }

    /// F(b) − F(a) = F(b) F(−a) (1 − exp(a − b)), in which nothing cancels.
    fn ln_between(&self, lower: R, upper: R) -> R {
        Self::ln_link(upper - self.eta)
            + Self::ln_link(self.eta - lower)
            + (lower - upper).ln_1m_exp()
    }
}

impl OrderedLogistic {
    fn noise<G: Rng + ?Sized>(rng: &mut G) -> f64 {
        variates::uniform(rng).logit()
    }
}

ordered! {
    /// Ordered categories with P(X ≤ k) = Φ(`cutpoints[k]` − `eta`).
    OrderedProbit
}

impl<R: Real> OrderedProbit<R> {
    fn ln_link(z: R) -> R {
        z.ln_normal_cdf()
    }

    /// The interval is mirrored to the side of the lower tail, whose logarithm cannot underflow.
    fn ln_between(&self, lower: R, upper: R) -> R {
        let (from, to, width) = (lower - self.eta, upper - self.eta, upper - lower);
        let middle = (from + to) * 0.5;
        (width * middle.abs().max(1.0)).less_than(1e-3).branch(
            || {
                let curvature = width.square() * (middle.square() - 1.0) / 24.0;
                Normal::STANDARD.map(&mut R::from).log_density(middle) + width.ln() + curvature
            },
            || {
                let (near, far) = (
                    middle.less_than(0.0).select(to, -from),
                    middle.less_than(0.0).select(from, -to),
                );
                let outer = near.ln_normal_cdf();
                outer + (far.ln_normal_cdf() - outer).ln_1m_exp()
            },
        )
    }
}

impl OrderedProbit {
    fn noise<G: Rng + ?Sized>(rng: &mut G) -> f64 {
        variates::normal(rng)
    }
}
