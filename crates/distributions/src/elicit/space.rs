//! The members of a family as points of a space, and good places to start searching it.

use flujo_math::normal_quantile;

use super::member::Member;
use super::role::Frame;
use super::solve::{Basis, Point, solve};
use super::{ElicitError, ParameterRole};
use crate::{ParameterError, Support};

#[derive(Clone, Copy, Debug)]
pub(super) struct Parameter {
    pub name: &'static str,
    pub role: ParameterRole,
    pub fixed: Option<f64>,
}

type Build<'a> = &'a dyn Fn(&[f64]) -> Result<Box<dyn Member>, ParameterError>;

/// A family with some of its parameters fixed.
#[derive(Clone, Copy)]
pub(super) struct Candidates<'a> {
    pub family: &'static str,
    pub parameters: &'a [Parameter],
    pub build: Build<'a>,
}

impl Candidates<'_> {
    /// Whether there is something to search for, and nothing else is missing.
    pub(super) fn check(&self, unknown: Option<&str>) -> Result<(), ElicitError> {
        let family = self.family;
        let mut free =
            self.parameters.iter().filter(|parameter| parameter.fixed.is_none()).peekable();
        if let Some(name) = unknown {
            let known = self.parameters.iter().map(|parameter| parameter.name).collect();
            Err(ElicitError::UnknownParameter { family, name: name.to_owned(), known })
        } else if free.peek().is_none() {
            Err(ElicitError::NothingFree { family })
        } else if let Some(given) = free.find(|parameter| parameter.role == ParameterRole::Given) {
            Err(ElicitError::MustFix { family, parameter: given.name })
        } else {
            let mut fixed = self
                .parameters
                .iter()
                .filter_map(|parameter| Some((parameter.name, parameter.fixed?)));
            fixed.try_for_each(|(name, value)| {
                ElicitError::unless(value.is_finite(), name, value, "finite")
            })
        }
    }

    fn fixed(&self, role: ParameterRole) -> Option<f64> {
        self.parameters.iter().filter(|parameter| parameter.role == role).find_map(|p| p.fixed)
    }
}

/// One coordinate for each free parameter.
pub(super) struct Space<'a> {
    pub candidates: Candidates<'a>,
    pub frame: Frame,
    /// The support of the first start.
    pub support: Support<f64>,
    /// A typical value of a scale parameter.
    unit: f64,
    /// The index of each coordinate's parameter. Locations come last, because a likelihood may have
    /// kinks in them, and a [`Basis`] can move along a kink in the last coordinate.
    free: Vec<usize>,
}

impl<'a> Space<'a> {
    pub(super) fn new(candidates: Candidates<'a>, mut frame: Frame) -> Result<Self, ElicitError> {
        let parameters = candidates.parameters;
        let mut free: Vec<_> =
            (0..parameters.len()).filter(|&i| parameters[i].fixed.is_none()).collect();
        free.sort_by_key(|&index| parameters[index].role == ParameterRole::Location);

        let given = candidates
            .fixed(ParameterRole::Scale)
            .or(candidates.fixed(ParameterRole::Rate).map(f64::recip));
        let anchor = [ParameterRole::Location, ParameterRole::Lower, ParameterRole::Upper]
            .into_iter()
            .find_map(|role| candidates.fixed(role));
        let offset = anchor.map(|anchor| (anchor - frame.centre).abs());
        let widths = [Some(frame.width), given, offset, Some(frame.centre.abs())];
        frame.width = widths.into_iter().flatten().find(|&width| width > 0.0).unwrap_or(1.0);
        let shifts = parameters
            .iter()
            .any(|p| matches!(p.role, ParameterRole::Location | ParameterRole::Lower));
        let unit = frame.width.max(if shifts { offset.unwrap_or(0.0) } else { frame.centre.abs() });

        let mut space = Self { candidates, frame, support: Support::real(), unit, free };
        let build = |start: Point| (candidates.build)(&space.values(&start));
        let member = space.starts().map(build).reduce(Result::or);
        if let Some(member) = member {
            space.support = member?.extent();
        }
        Ok(space)
    }

    pub(super) fn dimension(&self) -> usize {
        self.free.len()
    }

    /// Every parameter's value at a point.
    pub(super) fn values(&self, point: &Point) -> Vec<f64> {
        let (candidates, mut frame) = (&self.candidates, self.frame);
        let mut values: Vec<_> =
            candidates.parameters.iter().map(|p| p.fixed.unwrap_or(f64::NAN)).collect();
        let (floor, ceiling) =
            (candidates.fixed(ParameterRole::Lower), candidates.fixed(ParameterRole::Upper));
        let mut inside = candidates.fixed(ParameterRole::Location);
        // Backwards, so that the ends of the support can make room for a location.
        for (&index, &coordinate) in self.free.iter().zip(point.iter()).rev() {
            frame.least = [inside, ceiling].into_iter().flatten().fold(frame.least, f64::min);
            frame.most = [inside, floor].into_iter().flatten().fold(frame.most, f64::max);
            let role = candidates.parameters[index].role;
            values[index] = role.value(coordinate, &frame, self.unit);
            if role == ParameterRole::Location {
                values[index] = ceiling
                    .into_iter()
                    .fold(floor.into_iter().fold(values[index], f64::max), f64::min);
                inside = Some(values[index]);
            }
        }
        values
    }

    pub(super) fn member(&self, point: &Point) -> Option<Box<dyn Member>> {
        (self.candidates.build)(&self.values(point)).ok()
    }

    /// Combinations of the roles' starts: first the three that take the same choice for all.
    pub(super) fn starts(&self) -> impl Iterator<Item = Point> {
        let count = 3_usize.pow(self.dimension().min(3) as u32);
        let same = [0, count / 2, count - 1];
        let codes = same.into_iter().chain((0..count).filter(move |code| !same.contains(code)));
        codes.map(|code| {
            Point::from_fn(self.dimension(), |axis, _| {
                let role = self.candidates.parameters[self.free[axis]].role;
                role.starts()[code / 3_usize.pow(axis as u32 % 3) % 3]
            })
        })
    }

    /// The starts, each moved until two (probability, value) pairs are roughly among its quantiles.
    /// A pair outside the support is left out.
    pub(super) fn seeds(&self, landmarks: [(f64, f64); 2]) -> impl Iterator<Item = Point> {
        self.starts().filter_map(move |start| {
            let member = self.member(&start)?;
            let mut targets = landmarks.map(|(p, x)| (normal_quantile(p), x)).to_vec();
            targets.retain(|&(_, x)| member.score(x).is_finite());
            targets.dedup_by_key(|&mut (_, x)| x);
            // On these scales a start that is off by many orders of magnitude still has a slope.
            let residuals = |point: &Point| {
                let member = self.member(point)?;
                match targets[..] {
                    [(low, left), (high, right)] => {
                        let (left, right) = (member.score(left), member.score(right));
                        let shift = left.midpoint(right) - low.midpoint(high);
                        Some(vec![shift.asinh(), ((right - left) / (high - low)).ln()])
                    }
                    [(score, x)] => Some(vec![(member.score(x) - score).asinh()]),
                    _ => None,
                }
            };
            Some(solve(&residuals, start.clone(), 1e-12).map_or(start, |solution| solution.point))
        })
    }

    /// Directions in which a unit step moves the distribution by about its own width. `None` if
    /// floating-point numbers no longer resolve the distribution.
    pub(super) fn basis(&self, point: &Point) -> Option<Basis> {
        let member = self.member(point)?;
        let mut marks = [0.02, 0.2, 0.5, 0.8, 0.98].map(|p| member.quantile(p)).to_vec();
        marks.retain(|&x| member.score(x).is_finite());
        let (first, last) = (*marks.first()?, *marks.last()?);
        if !self.support.discrete && last - first <= 1e-13 * first.abs() {
            return None;
        }
        let scores = |point: &Point| {
            let member = self.member(point)?;
            Some(marks.iter().map(|&x| 0.4 * member.score(x)).collect())
        };
        let mut basis = Basis::axes(self.dimension());
        basis.refine(&scores, point).map(|_| basis)
    }

    /// Passes if `x` is within the support of some start, as it is if the support can move.
    pub(super) fn require_inside(
        &self,
        argument: impl ToString,
        x: f64,
    ) -> Result<(), ElicitError> {
        let mut members = self.starts().filter_map(|start| self.member(&start));
        let expected = format_args!("inside the support of this {}", self.candidates.family);
        ElicitError::unless(
            members.any(|member| member.score(x).is_finite()),
            argument,
            x,
            expected,
        )
    }

    /// Passes if there are at least as many independent conditions as free parameters.
    pub(super) fn settled_by(&self, conditions: usize, given: &str) -> Result<(), ElicitError> {
        let (family, free) = (self.candidates.family, self.dimension());
        if conditions >= free {
            return Ok(());
        }
        Err(ElicitError::Underdetermined { family, given: given.to_owned(), free })
    }
}
