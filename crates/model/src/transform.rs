//! Maps from unconstrained coordinates onto a parameter's support.

use flujo_autodiff::{Expr, Graph, Real, Shape};
use flujo_distributions::multivariate::Space;

use crate::multivariate;

/// Where a variable lives. The bounds may be infinite, and may depend on other parameters.
#[derive(Clone, Copy)]
pub(crate) enum Domain<'g> {
    Interval {
        lower: Expr<'g>,
        upper: Expr<'g>,
    },
    /// Whole numbers, which are their own coordinates.
    Whole {
        lower: Expr<'g>,
        upper: Expr<'g>,
    },
    /// An increasing vector between two scalars.
    Ordered {
        lower: Expr<'g>,
        upper: Expr<'g>,
    },
    /// The values of a multivariate family, or a matrix with one in each row.
    Joint(Space<Expr<'g>>),
}

/// A value, and terms that add up to ln |det ∂value/∂coordinates|.
pub(crate) struct Constrained<'g> {
    pub value: Expr<'g>,
    pub log_jacobian: Expr<'g>,
    /// For a matrix: the Cholesky factor that it was made from.
    pub factor: Option<Expr<'g>>,
}

impl<'g> Domain<'g> {
    /// The bounds on every element.
    pub(crate) fn bounds(&self) -> (Expr<'g>, Expr<'g>) {
        match *self {
            Self::Interval { lower, upper }
            | Self::Whole { lower, upper }
            | Self::Ordered { lower, upper } => (lower, upper),
            Self::Joint(Space::Counts(_, total)) => (0.0.into(), total),
            Self::Joint(_) => (f64::NEG_INFINITY.into(), f64::INFINITY.into()),
        }
    }

    /// The domain of some elements of a vector whose elements are independent.
    pub(crate) fn at(&self, positions: Expr<'g>) -> Self {
        let at = |bound: Expr<'g>| {
            if bound.shape() == Shape::Scalar { bound } else { bound.take(positions) }
        };
        let (lower, upper) = (at(self.bounds().0), at(self.bounds().1));
        match self {
            Self::Whole { .. } => Self::Whole { lower, upper },
            _ => Self::Interval { lower, upper },
        }
    }

    /// What a value must be besides within its bounds, to follow "must be".
    pub(crate) fn condition(&self) -> &'static str {
        match self {
            Self::Interval { .. } => "a number",
            Self::Whole { .. } => "a whole number",
            Self::Ordered { .. } => "greater than the one before it, and a number",
            Self::Joint(space) => multivariate::condition(*space),
        }
    }

    /// The shape of the coordinates of a value of this shape.
    pub(crate) fn coordinates(&self, shape: Shape) -> Shape {
        match *self {
            Self::Joint(space) => multivariate::coordinates(space, shape),
            _ => shape,
        }
    }

    pub(crate) fn constrain(&self, graph: &'g Graph, free: Expr<'g>) -> Constrained<'g> {
        let (lower, upper) = self.bounds();
        let sides = Sides::of(lower, upper);
        // ln(s·(1 − s)) for s = sigmoid u.
        let ln_slope = |u: Expr<'g>| -(u.softplus() + (-u).softplus());
        let (value, log_jacobian) = match self {
            Self::Joint(space) => return multivariate::constrain(*space, graph, free),
            Self::Whole { .. } => (free, 0.0.into()),
            Self::Interval { .. } => (
                sides.choose([&|| free, &|| lower + free.exp(), &|| upper - free.exp(), &|| {
                    lower + (upper - lower) * free.sigmoid()
                }]),
                sides.choose([&|| 0.0.into(), &|| free, &|| free, &|| {
                    (upper - lower).ln() + ln_slope(free)
                }]),
            ),
            Self::Ordered { .. } => {
                // Between two bounds, each element takes a share of the room that is left.
                let ln_room = || -free.softplus().cumulative_sum();
                let steps = || graph.concatenate([free.slice(..1), free.slice(1..).exp()]);
                let value = sides.choose([
                    &|| steps().cumulative_sum(),
                    &|| lower + free.exp().cumulative_sum(),
                    &|| upper - (free.exp().sum() - free.exp().cumulative_sum() + free.exp()),
                    &|| lower - (upper - lower) * ln_room().exp_m1(),
                ]);
                let log_jacobian = sides.choose([
                    &|| free.slice(1..).sum(),
                    &|| free.sum(),
                    &|| free.sum(),
                    &|| ((upper - lower).ln() + ln_room() - (-free).softplus()).sum(),
                ]);
                (value, log_jacobian)
            }
        };
        Constrained { value, log_jacobian, factor: None }
    }

    /// The coordinates of `value`. They are not finite where it lies outside, or on an edge.
    pub(crate) fn unconstrain(&self, graph: &'g Graph, value: Expr<'g>) -> Expr<'g> {
        let (lower, upper) = self.bounds();
        let sides = Sides::of(lower, upper);
        match self {
            Self::Joint(space) => multivariate::unconstrain(*space, graph, value),
            Self::Whole { .. } => {
                let is_inside = value.at_least(lower).and(value.at_most(upper));
                is_inside.and(value.floor().equals(value)).select(value, f64::NAN)
            }
            Self::Interval { .. } => {
                let (above, below) = (|| (value - lower).ln(), || (upper - value).ln());
                sides.choose([&|| value, &above, &below, &|| above() - below()])
            }
            Self::Ordered { .. } => {
                let ln_gaps = (value.slice(1..) - value.slice(..-1)).ln();
                let after = |first: Expr<'g>| graph.concatenate([first, ln_gaps]);
                let above = || after((value.at(0) - lower).ln());
                sides.choose([
                    &|| after(value.at(0)),
                    &above,
                    &|| graph.concatenate([ln_gaps, (upper - value.at(-1)).ln()]),
                    &|| above() - (upper - value).ln(),
                ])
            }
        }
    }
}

/// Which bounds are finite. That can differ between elements, and is settled when compiling.
struct Sides<'g> {
    has_lower: Expr<'g>,
    has_upper: Expr<'g>,
}

impl<'g> Sides<'g> {
    fn of(lower: Expr<'g>, upper: Expr<'g>) -> Self {
        let is_finite = |bound: Expr<'g>| bound.abs().less_than(f64::INFINITY);
        Self { has_lower: is_finite(lower), has_upper: is_finite(upper) }
    }

    /// The formula for no bound, a lower one, an upper one, or both.
    fn choose(&self, [none, lower, upper, both]: [&dyn Fn() -> Expr<'g>; 4]) -> Expr<'g> {
        self.has_lower
            .branch(|| self.has_upper.branch(both, lower), || self.has_upper.branch(upper, none))
    }
}
