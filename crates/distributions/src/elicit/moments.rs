//! The member with given moments.

use super::ElicitError;
use super::role::Frame;
use super::solve::{Point, solve, solve_from};
use super::space::{Candidates, Space};

/// A moment and the value that it should have.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Moment {
    /// The mean μ.
    Mean(f64),
    /// The standard deviation σ.
    Sd(f64),
    /// E[(X − μ)³] / σ³.
    Skewness(f64),
    /// E[(X − μ)⁴] / σ⁴ − 3.
    ExcessKurtosis(f64),
}

impl Moment {
    /// The order, the name and the value.
    fn parts(self) -> (u8, &'static str, f64) {
        match self {
            Self::Mean(value) => (1, "mean", value),
            Self::Sd(value) => (2, "sd", value),
            Self::Skewness(value) => (3, "skewness", value),
            Self::ExcessKurtosis(value) => (4, "excess kurtosis", value),
        }
    }
}

pub(super) fn fit(candidates: Candidates, given: &[Moment]) -> Result<Vec<f64>, ElicitError> {
    let mut given = given.to_vec();
    given.sort_by_key(|moment| moment.parts().0);
    let (mut mean, mut sd, mut last_order) = (None, None, 0);
    for moment in &given {
        let (order, name, value) = moment.parts();
        ElicitError::unless(value.is_finite(), name, value, "finite")?;
        ElicitError::unless(order != 2 || value > 0.0, name, value, "positive")?;
        ElicitError::unless(order > last_order, name, value, "given only once")?;
        (mean, sd) = (mean.or((order == 1).then_some(value)), sd.or((order == 2).then_some(value)));
        last_order = order;
    }
    let centre = mean.or(sd).unwrap_or(0.0);
    let (least, most) = mean.map_or((f64::INFINITY, f64::NEG_INFINITY), |mean| (mean, mean));
    let frame = Frame { centre, width: sd.unwrap_or(0.0), least, most, is_covered: true };
    let space = Space::new(candidates, frame)?;
    mean.map_or(Ok(()), |mean| space.require_inside("mean", mean))?;
    space.settled_by(given.len(), "moments")?;

    let width = space.frame.width;
    let residuals = |point: &Point| {
        let member = space.member(point)?;
        // A miss in the mean counts against the present spread, which keeps the valley broad.
        let spread = match sd {
            Some(sd) => member.moment(Moment::Sd(sd)).hypot(sd),
            None => width,
        };
        let residual = |&moment: &Moment| match (moment, member.moment(moment)) {
            (Moment::Mean(wanted), found) => ((found - wanted) / spread).asinh(),
            (Moment::Sd(wanted), found) => (found / wanted).ln(),
            (_, found) => found.asinh() - moment.parts().2.asinh(),
        };
        Some(given.iter().map(residual).collect::<Vec<_>>())
    };
    let (lower, upper) = (space.support.lower, space.support.upper);
    let landmarks = [
        (0.2, (centre - width).max(lower.midpoint(centre))),
        (0.8, (centre + width).min(upper.midpoint(centre))),
    ];
    let starts = space.seeds(landmarks).zip(space.starts()).flat_map(<[Point; 2]>::from);
    let names: Vec<_> = given.iter().map(|moment| moment.parts().1).collect();
    let quantities = names.join(", ");

    let mut nearest = match solve_from(&residuals, starts) {
        Some(solution) if solution.miss < 1e-6 => {
            // A moment that all members share settles nothing. One met in a limit looks the same,
            // so a second opinion comes from a start.
            let elsewhere =
                space.starts().find_map(|start| solve(&residuals, start, f64::INFINITY));
            space.settled_by(
                solution.rank.max(elsewhere.map_or(0, |other| other.rank)),
                &quantities,
            )?;
            return Ok(space.values(&solution.point));
        }
        other => other.map(|solution| solution.point),
    };
    // The lower moments weigh ever more, until the last alone gives way.
    for weight in [30.0, 1e3, 3e4] {
        let weighted = |point: &Point| {
            let mut values = residuals(point)?;
            values.iter_mut().rev().skip(1).for_each(|value| *value *= weight);
            Some(values)
        };
        nearest =
            nearest.and_then(|point| solve(&weighted, point, 0.0)).map(|solution| solution.point);
    }
    let is_exact = |point: &&Point| {
        residuals(point).is_some_and(|all| all.iter().all(|miss| miss.abs() < 1e-6))
    };
    if let Some(point) = nearest.as_ref().filter(is_exact) {
        return Ok(space.values(point));
    }
    let Some(member) = nearest.and_then(|point| space.member(&point)) else {
        return Err(ElicitError::NoMoments { family: candidates.family, quantities });
    };
    let (wanted, nearest) =
        given.iter().map(|&moment| (moment.parts().2, member.moment(moment))).unzip();
    Err(ElicitError::Unreachable { family: candidates.family, quantities, wanted, nearest })
}
