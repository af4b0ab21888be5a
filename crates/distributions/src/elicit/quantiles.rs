//! The member with given quantiles.

use flujo_math::normal_quantile;

use super::ElicitError;
use super::role::Frame;
use super::solve::{Point, solve, solve_from};
use super::space::{Candidates, Space};

pub(super) fn fit(candidates: Candidates, given: &[(f64, f64)]) -> Result<Vec<f64>, ElicitError> {
    for (index, &(p, x)) in given.iter().enumerate() {
        ElicitError::unless(
            p > 0.0 && p < 1.0,
            format_args!("quantiles[{index}].0"),
            p,
            "a probability above 0 and below 1",
        )?;
        ElicitError::unless(x.is_finite(), format_args!("quantiles[{index}].1"), x, "finite")?;
    }
    let mut order: Vec<_> = (0..given.len()).collect();
    order.sort_by(|&i, &j| given[i].0.total_cmp(&given[j].0));
    let [first, last] =
        [order.first(), order.last()].map(|end| end.map_or((0.5, 1.0), |&index| given[index]));
    let space = Space::new(candidates, Frame::spanning(first.1, last.1))?;
    space.settled_by(given.len(), "quantiles")?;
    check_values(&space, given, &order)?;

    // Each count is aimed at the middle of its step in the CDF; the least and the greatest, whose
    // steps reach 0 or 1, at a share that they can meet.
    let support = space.support;
    let aim = |(p, x): (f64, f64)| match support.discrete {
        true if x == support.lower => (p, x + 0.5 * p),
        true if x == support.upper => (p, x - 0.5 * (1.0 - p)),
        _ => (p, x),
    };
    let residuals = |point: &Point| {
        let member = space.member(point)?;
        Some(
            given.iter().map(|&pair| member.score(aim(pair).1) - normal_quantile(pair.0)).collect(),
        )
    };
    let solution =
        solve_from(&residuals, space.seeds([aim(first), aim(last)]).chain(space.starts()));
    let reached = |point: &Point| -> Vec<f64> {
        let member = space.member(point);
        given
            .iter()
            .map(|&(p, _)| member.as_ref().map_or(f64::NAN, |member| member.quantile(p)))
            .collect()
    };
    let wanted: Vec<_> = given.iter().map(|&(_, x)| x).collect();
    let nearest = match solution {
        Some(solution) => {
            let on_steps =
                support.discrete.then(|| onto_steps(&space, given, solution.point.clone()));
            if let Some(point) = on_steps.flatten().filter(|point| reached(point) == wanted) {
                return Ok(space.values(&point));
            }
            if given.len() > space.dimension() || !support.discrete && solution.miss < 1e-6 {
                return Ok(space.values(&solution.point));
            }
            solution.point
        }
        None => {
            space.seeds([first, last]).next().unwrap_or_else(|| Point::zeros(space.dimension()))
        }
    };
    Err(ElicitError::Unreachable {
        family: candidates.family,
        quantities: "quantiles".to_owned(),
        wanted,
        nearest: reached(&nearest),
    })
}

/// The values must be possible, and rise with the probabilities. Counts may repeat.
fn check_values(space: &Space, given: &[(f64, f64)], order: &[usize]) -> Result<(), ElicitError> {
    let discrete = space.support.discrete;
    for pair in order.windows(2) {
        let [(lower_p, lower_x), (p, x)] = [given[pair[0]], given[pair[1]]];
        ElicitError::unless(
            p > lower_p,
            format_args!("quantiles[{}].0", pair[1]),
            p,
            "different from the other probabilities",
        )?;
        let expected = format_args!("above {lower_x}, the quantile at {lower_p}");
        ElicitError::unless(
            x > lower_x || discrete && x == lower_x,
            format_args!("quantiles[{}].1", pair[1]),
            x,
            expected,
        )?;
    }
    for (index, &(_, x)) in given.iter().enumerate() {
        let argument = format!("quantiles[{index}].1");
        ElicitError::unless(!discrete || x.fract() == 0.0, &argument, x, "a whole number")?;
        space.require_inside(argument, x)?;
    }
    Ok(())
}

/// A count is the quantile at every probability within its step, so only a miss beyond it counts.
fn onto_steps(space: &Space, given: &[(f64, f64)], start: Point) -> Option<Point> {
    let residuals = |point: &Point| {
        let member = space.member(point)?;
        let beyond = |&(p, x): &(f64, f64)| {
            let score = normal_quantile(p);
            score.min(member.score(x + 0.499)).max(member.score(x - 0.499)) - score
        };
        Some(given.iter().map(beyond).collect())
    };
    solve(&residuals, start, 1e-12).map(|solution| solution.point)
}
