//! Slice sampling along lines.

use flujo_core::{SampleError, Stream};
use rand::RngExt;
use rand_distr::Exp1;

use super::directions::{Directions, Line, LineMove};
use super::{Scope, Step, Stepper, sampler_of_one_step};
use crate::settings::{Settings, check_positive};

/// After this many misses a bracket has shrunk by about 10⁴⁰, and the chain stays where it is.
const MOST_MISSES: usize = 200;

/// Slice sampling along the principal axes of the posterior, which warm-up learns together with a
/// width for each. It needs no gradient.
///
/// A bracket is about twelve standard deviations wide, and now and then up to a hundred times that,
/// so it only shrinks and never steps out. That is exact, and takes about three evaluations for
/// each coordinate. Above 256 coordinates it keeps to the coordinate axes.
///
/// ```
/// use flujo_core::{FnTarget, Sampler};
/// use flujo_samplers::Slice;
///
/// let laplace = FnTarget::without_gradient(1, |x| -x[0].abs());
/// let trace = Slice::default().seed(1).sample(&laplace)?;
/// assert!((trace.element("x[0]")?.std(1.0) - 2_f64.sqrt()).abs() < 0.15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Slice {
    settings: Settings,
    width: f64,
}

impl Default for Slice {
    fn default() -> Self {
        Self { settings: Settings::default(), width: 4.0 }
    }
}

sampler_of_one_step!(Slice);

impl Slice {
    /// The width of the first brackets, on the unconstrained scale. The default is 4.
    pub fn width(mut self, width: f64) -> Self {
        self.width = width;
        self
    }
}

impl Step for Slice {
    fn name(&self) -> String {
        "slice sampling".to_owned()
    }

    fn settings(&self) -> String {
        format!("width {}", self.width)
    }

    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        self.settings.check_unset()?;
        check_positive("width", self.width)?;
        Ok(Box::new(Directions::<Bracket>::new(scope.dimension(), self.width)))
    }
}

/// A bracket placed at random about the chain, which shrinks until a point of it is in the slice.
struct Bracket;

impl LineMove for Bracket {
    const ACCEPTANCE: f64 = 0.26;
    const SCALE: f64 = 12.0;
    const IS_REPORTED: bool = false;

    /// Returns 1 if the first point was in the slice.
    fn take(line: &mut Line<'_, '_>, width: f64, stream: &mut Stream) -> f64 {
        let depth: f64 = stream.sample(Exp1);
        let here = line.log_density();
        // As a difference, which keeps the depth where the log density is huge.
        let is_inside = |distance: f64| line.at(distance) - here > -depth;
        let lower = -width * stream.random::<f64>();
        let misses = shrink([lower, lower + width], stream, is_inside);
        if misses.is_some() {
            line.accept();
        }
        f64::from(misses == Some(0))
    }
}

/// Draws points between two ends, which close in on 0, until one is in the slice. Returns the
/// number of misses before it, unless the search was given up.
pub(super) fn shrink(
    mut ends: [f64; 2],
    stream: &mut Stream,
    mut is_inside: impl FnMut(f64) -> bool,
) -> Option<usize> {
    (0..MOST_MISSES).find(|_| {
        let point = ends[0] + stream.random::<f64>() * (ends[1] - ends[0]);
        ends[usize::from(point > 0.0)] = point;
        is_inside(point)
    })
}
