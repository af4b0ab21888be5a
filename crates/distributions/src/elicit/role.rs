//! How a parameter follows from a coordinate that has no units and no bounds.

use flujo_math::Real;

/// What kind of number a parameter is, which tells a search its range and its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterRole {
    /// Any number in the units of the values. It stays between a `Lower` and an `Upper`.
    Location,
    /// A positive number in the units of the values, or about as large as they are.
    Scale,
    /// The reciprocal of a `Scale`.
    Rate,
    /// The logarithm of a `Scale`.
    LogScale,
    /// A positive number without units.
    Shape,
    /// Any number without units.
    Signed,
    /// A number between 0 and 1.
    Probability,
    /// The lower end of the support.
    Lower,
    /// The upper end of the support.
    Upper,
    /// A `Scale` that is also the lower end of the support.
    Threshold,
    /// A parameter that must be fixed, such as a number of trials.
    Given,
}

/// Where the values of a request lie.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub centre: f64,
    pub width: f64,
    /// A free `Lower` is at most this, and a free `Upper` at least `most`. Both are infinite if
    /// the request names no value.
    pub least: f64,
    pub most: f64,
    /// Whether a free `Threshold` must also be at most `least`.
    pub is_covered: bool,
}

impl Frame {
    /// The frame of values from `least` to `most`, all of which the support must hold.
    pub(super) fn spanning(least: f64, most: f64) -> Self {
        Self {
            centre: least.midpoint(most),
            width: 0.5 * most - 0.5 * least,
            least,
            most,
            is_covered: true,
        }
    }
}

impl ParameterRole {
    /// The parameter at the coordinate `t`, where `unit` is a typical scale. An end of the support
    /// is a square away from its limit, so that it can touch the limit and still move smoothly.
    pub(super) fn value(self, t: f64, frame: &Frame, unit: f64) -> f64 {
        let limit = |end: f64| if end.is_finite() { end } else { frame.centre };
        match self {
            Self::Location => frame.centre + frame.width * t.sinh(),
            Self::Scale => unit * t.exp(),
            Self::Rate => (-t).exp() / unit,
            Self::LogScale => unit.ln() + t,
            Self::Shape => t.exp(),
            Self::Signed => t.sinh(),
            Self::Probability => t.sigmoid(),
            Self::Lower => limit(frame.least) - frame.width * t.sinh().square(),
            Self::Upper => limit(frame.most) + frame.width * t.sinh().square(),
            Self::Threshold if frame.least <= 0.0 || frame.least.is_infinite() => unit * (-t).exp(),
            Self::Threshold => frame.least * (-t * if frame.is_covered { t } else { 1.0 }).exp(),
            Self::Given => f64::NAN,
        }
    }

    /// Coordinates to start from, the likeliest first. The first shape gives a Student t four
    /// moments.
    pub(super) fn starts(self) -> [f64; 3] {
        match self {
            Self::Shape => [1.7, -0.3, 4.0],
            Self::Signed => [0.1, -0.8, 1.5],
            Self::Lower | Self::Upper | Self::Threshold => [1.0, 0.5, 2.0],
            Self::Location => [0.0, 0.5, -0.5],
            _ => [0.0, 1.5, -1.5],
        }
    }
}
