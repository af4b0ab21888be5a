//! Why a search for a maximum ended where it did.

use std::fmt;

use flujo_core::{RunWarning, WarningKind};

use super::Surface;
use super::peak::{Peak, Spot};
use crate::algebra::{along, index_of_greatest};

/// How a search for a maximum ended. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field names the parameter that is most involved")]
pub enum Ending {
    /// At a point with no slope, from which the function falls in every direction.
    Converged,
    /// The function levels off as a parameter goes to a bound or to infinity.
    Edge { element: String },
    /// Other values are as high, so the parameters are not identified.
    Ridge { element: String },
    /// The function rises without limit.
    Unbounded { element: String },
    /// At a point that still has a slope, such as a kink or a wall.
    Stalled,
}

impl Ending {
    /// Whether the height is that of a maximum or of a limit, even if its place is in doubt.
    pub fn is_bounded(&self) -> bool {
        matches!(self, Self::Converged | Self::Edge { .. } | Self::Ridge { .. })
    }

    /// Works out why a search ended at `peak`. `name` gives the name of a coordinate.
    pub(super) fn of(
        surface: &mut Surface<'_>,
        peak: &Peak,
        name: &dyn Fn(usize) -> String,
    ) -> Self {
        let Spot { position, value, .. } = &peak.spot;
        if peak.is_regular && (peak.axes.is_some() || position.is_empty()) {
            return Self::Converged;
        }
        let (is_level, mut gradient) = (peak.spot.is_level(1e-6), vec![0.0; position.len()]);
        let mut rise = |at: usize, outwards: f64| {
            let mut moved = position.clone();
            moved[at] += outwards * moved[at].signum();
            surface(&moved, &mut gradient) - value
        };
        let mut far: Vec<_> = (0..position.len()).filter(|&at| position[at].abs() > 6.0).collect();
        far.sort_by(|&one, &other| position[other].abs().total_cmp(&position[one].abs()));
        far.truncate(1000);
        // A scale that collapses leaves the other parameters less room than their last digits.
        let largest = position.iter().fold(1.0, |largest, x| x.abs().max(largest));
        let is_short = |axis: &[f64]| axis.iter().all(|element| element.abs() < 1e-9 * largest);
        let is_pinched =
            !peak.spot.is_level(1e6) || peak.axes.iter().any(|axes| axes.iter().any(is_short));
        for &at in &far {
            let outwards = rise(at, 0.5 * position[at].abs());
            // Or it goes on until its exponential underflows.
            let is_stopped = is_pinched || outwards.is_nan() && position[at].abs() > 150.0;
            if outwards > 0.25 || is_stopped && (-1e6..-0.25).contains(&rise(at, -1.0)) {
                return Self::Unbounded { element: name(at) };
            } else if is_level && outwards > -1e-6 {
                return Self::Edge { element: name(at) };
            }
        }
        let stretched = surface(&along(position, position, 0.5), &mut gradient) - value;
        match (&peak.axes, far.first()) {
            _ if !is_level => Self::Stalled,
            (_, Some(&at)) if stretched > -1e-6 => Self::Edge { element: name(at) },
            (Some(axes), _) => Self::Ridge { element: name(index_of_greatest(&axes.sd())) },
            (None, _) => Self::Converged,
        }
    }

    pub(super) fn warning(&self) -> Option<RunWarning> {
        let warning = RunWarning::new(WarningKind::NoMaximum, self.to_string(), "");
        match self {
            Self::Converged => None,
            Self::Edge { element } | Self::Ridge { element } | Self::Unbounded { element } => {
                Some(warning.about(element))
            }
            Self::Stalled => Some(warning),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Converged => write!(formatter, "the search converged"),
            Self::Edge { element } => write!(
                formatter,
                "there is no maximum inside the range of `{element}`: the density levels off \
                 towards a bound or infinity, and the value given is just where the search stopped"
            ),
            Self::Ridge { element } => write!(
                formatter,
                "the maximum is flat in a direction that involves `{element}`, so other values fit \
                 as well; the parameters are not identified"
            ),
            Self::Unbounded { element } => write!(
                formatter,
                "there is no maximum: the density rises without limit towards the end of the range \
                 of `{element}`, as it does when a scale can shrink to zero"
            ),
            Self::Stalled => write!(
                formatter,
                "the search stalled where there is still a slope: the density has a kink or a wall \
                 there, or no maximum, or its gradient is wrong"
            ),
        }
    }
}
