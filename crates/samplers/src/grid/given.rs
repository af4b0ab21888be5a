//! The user's points, on the user's scale.

use flujo_core::{
    Data, Layout, RunWarning, SampleError, Target, UnknownName, ValueError, WarningKind,
};
use flujo_diagnostics::support::log_sum_exp;

use super::chart::{Cells, Chart, Cursor, MOST_POINTS, too_large};
use crate::settings::{check_setting, failed};
use crate::space::Space;
use crate::values::insert_value;

/// A point on the edge of a support is evaluated this share of a step inside it.
const NUDGE: f64 = 1e-9;
/// More mass than this beyond an end of an axis is reported.
const MOST_BEYOND: f64 = 0.002;

#[derive(Clone)]
struct Axis {
    points: Vec<f64>,
    /// The coordinate of each point, unless its transform depends on other parameters.
    coordinates: Vec<f64>,
    is_whole: bool,
    /// Whether the support may go on below the points, and above them.
    is_open: [bool; 2],
}

impl Axis {
    /// The value at an index, and the length that a unit of index covers there. At a point that is
    /// the trapezoid rule's weight.
    fn at(&self, index: f64) -> Option<(f64, f64)> {
        let (points, below) = (&self.points, index as usize);
        let (start, share) = (*points.get(below).filter(|_| index >= 0.0)?, index.fract());
        if share > 0.0 {
            let length = points.get(below + 1)? - start;
            return Some((start + share * length, length));
        }
        let span = points.get(below + 1).unwrap_or(&start) - points[below.saturating_sub(1)];
        Some((start, if self.is_whole { 1.0 } else { 0.5 * span }))
    }

    /// The point at one end, and the step that leads out of it.
    fn end(&self, is_upper: bool) -> (f64, f64) {
        match (&self.points[..], is_upper) {
            ([.., inner, end], true) | ([end, inner, ..], false) => (*end, end - inner),
            _ => (self.points[0], if is_upper { 1.0 } else { -1.0 }),
        }
    }
}

/// Every combination of the points of each axis.
#[derive(Clone)]
pub(super) struct Given(Vec<Axis>);

impl Given {
    pub(super) fn new(
        given: &[(String, Vec<f64>)],
        target: &dyn Target,
        space: &Space<'_>,
    ) -> Result<Self, SampleError> {
        let layout = space.layout;
        check_names(given, layout)?;
        let mut size = 1.0;
        let mut lists = Vec::new();
        for block in layout.blocks() {
            let variable = &layout.variables()[block.variable].name;
            for coordinate in block.coordinates.clone() {
                let name = layout.coordinate_name(coordinate);
                let find = |name: &str| given.iter().rfind(|(known, _)| known == name);
                let points = find(&name).or(find(variable)).map(|(_, points)| points);
                let range = space.integers.iter().find(|range| range.coordinate == coordinate);
                size *= match (points, range) {
                    (Some(points), _) => check_points(&name, points, range.is_some())?,
                    (None, Some(range)) if range.has_bounds() == [true; 2] => range.count(),
                    _ => {
                        return Err(failed(format!(
                            "`{name}` has no axis; give one to every parameter that has no finite \
                             list of values, or give none and the grid places itself"
                        )));
                    }
                };
                if size > MOST_POINTS as f64 {
                    return Err(too_large(&format!("{size:.0} or more")));
                }
                lists.push((variable, points, range));
            }
        }

        let cursor = &mut Cursor::new(target);
        let has_parts = cursor.probe.evaluator.parts(&cursor.position).is_some();
        let mut axes = Vec::new();
        for (coordinate, (variable, points, range)) in lists.into_iter().enumerate() {
            let all = || {
                range
                    .iter()
                    .flat_map(|it| (0..it.count() as usize).map(|at| it.lower + at as f64))
                    .collect()
            };
            let points: Vec<f64> = points.cloned().unwrap_or_else(all);
            let place = |&value: &f64| match range {
                Some(range) => {
                    if range.contains(value) {
                        value
                    } else {
                        f64::NAN
                    }
                }
                None => {
                    let placed =
                        target.place(&Data::new().with(variable, value), &mut cursor.position);
                    placed.map_or(f64::NAN, |()| cursor.position[coordinate])
                }
            };
            let coordinates: Vec<f64> = points.iter().map(place).collect();
            if !has_parts && points.iter().zip(&coordinates).any(|(x, u)| x != u && !u.is_nan()) {
                return Err(failed(format!(
                    "the target transforms `{variable}` and does not give its Jacobian; implement \
                     `Evaluator::parts`, or give no axes"
                )));
            }
            let is_open = range.map_or([true; 2], |it| {
                [it.lower < points[0], it.upper > points[points.len() - 1]]
            });
            axes.push(Axis { points, coordinates, is_whole: range.is_some(), is_open });
        }
        Ok(Self(axes))
    }

    pub(super) fn shape(&self) -> Vec<usize> {
        self.0.iter().map(|axis| axis.points.len()).collect()
    }

    /// All the cells, with the last axis varying fastest.
    pub(super) fn cells(&self, cursors: &mut [Cursor<'_>]) -> Cells {
        self.face(None, cursors)
    }

    /// The cells that have one index along one axis, or all of them.
    fn face(&self, fixed: Option<(usize, usize)>, cursors: &mut [Cursor<'_>]) -> Cells {
        let mut ranges: Vec<_> = self.0.iter().map(|axis| 0..axis.points.len() as i32).collect();
        if let Some((axis, index)) = fixed {
            ranges[axis] = index as i32..index as i32 + 1;
        }
        let count = ranges.iter().map(ExactSizeIterator::len).product();
        let mut cells =
            Cells { indices: Vec::with_capacity(count * ranges.len()), ..Cells::default() };
        let mut index: Vec<i32> = ranges.iter().map(|range| range.start).collect();
        for _ in 0..count {
            cells.indices.extend_from_slice(&index);
            for (index, range) in index.iter_mut().zip(&ranges).rev() {
                *index += 1;
                if *index < range.end {
                    break;
                }
                *index = range.start;
            }
        }
        cells.evaluate(count, self, cursors);
        cells
    }

    /// A warning for each end of an axis beyond which the posterior goes on.
    pub(super) fn edges(
        &self,
        log_total: f64,
        layout: &Layout,
        cursors: &mut [Cursor<'_>],
    ) -> Vec<RunWarning> {
        let mut warnings = Vec::new();
        for (at, axis) in self.0.iter().enumerate() {
            // The marginal density of this axis at any value.
            let mut density = |value: f64| {
                let mut moved = self.clone();
                moved.0[at] = Axis {
                    points: vec![value],
                    coordinates: vec![f64::NAN],
                    is_whole: true,
                    ..*axis
                };
                (log_sum_exp(&moved.face(Some((at, 0)), cursors).log_masses) - log_total).exp()
            };
            let sides = [(false, "below"), (true, "above")].into_iter().zip(axis.is_open);
            for ((is_upper, side), _) in sides.filter(|(_, is_open)| *is_open) {
                let (end, step) = axis.end(is_upper);
                // The support may end within a step. If not, the tail is taken to be geometric.
                let shares: &[f64] = if axis.is_whole { &[1.0] } else { &[1.0, 0.49, 0.1] };
                let mut outside = shares.iter().map(|share| (share, density(end + share * step)));
                let Some((share, outer)) = outside.find(|(_, outer)| *outer > 0.0) else {
                    continue;
                };
                let inner = density(end);
                let rim = if axis.is_whole { 0.0 } else { 0.5 * inner };
                let tail = if *share == 1.0 {
                    outer / (1.0 - outer / inner).max(0.01)
                } else {
                    0.5 * outer
                };
                let beyond = (rim + tail) * share * step.abs();
                if beyond > MOST_BEYOND {
                    warnings.push(
                        RunWarning::new(
                            WarningKind::MissedMass,
                            format!(
                                "the grid ends at {end}, but roughly {:.1}% of the posterior of \
                             `{}` lies {side} that",
                                100.0 / (1.0 + beyond.recip()),
                                layout.coordinate_name(at)
                            ),
                            "extend its axis, or give no axes and the grid places itself",
                        )
                        .about(layout.coordinate_name(at)),
                    );
                }
            }
        }
        warnings
    }

    /// Moves the cursor to the values at an index, and says whether the support has them.
    fn locate(&self, index: &[f64], values: &mut [f64], cursor: &mut Cursor<'_>) -> bool {
        for ((axis, &index), coordinate) in self.0.iter().zip(index).zip(&mut cursor.position) {
            *coordinate =
                if index.fract() == 0.0 { axis.coordinates[index as usize] } else { f64::NAN };
        }
        let is_near = |(found, value): (f64, &f64)| (found - value).abs() <= 1e-13 * value.abs();
        if cursor.position.iter().all(|it| it.is_finite())
            && cursor.parameters().zip(&*values).all(is_near)
        {
            return true;
        }
        if place(values, cursor) {
            return true;
        }
        for (axis, value) in self.0.iter().zip(values.iter_mut()).filter(|it| !it.0.is_whole) {
            let mut ends = [false, true].into_iter().map(|is_upper| axis.end(is_upper));
            *value -= ends.find(|(end, _)| end == value).map_or(0.0, |(_, step)| NUDGE * step);
        }
        place(values, cursor)
    }
}

impl Chart for Given {
    fn log_mass(&self, index: &[f64], cursor: &mut Cursor<'_>) -> f64 {
        let (mut values, mut log_volume) = (std::mem::take(&mut cursor.scratch), 0.0);
        for ((axis, &index), value) in self.0.iter().zip(index).zip(&mut values) {
            let length;
            (*value, length) = axis.at(index).unwrap_or((0.0, 0.0));
            log_volume += length.ln();
        }
        let is_inside = log_volume > f64::NEG_INFINITY && self.locate(index, &mut values, cursor);
        cursor.scratch = values;
        if !is_inside {
            return f64::NEG_INFINITY;
        }
        let parts = cursor.probe.evaluator.parts(&cursor.position);
        log_volume
            + parts.map_or_else(|| cursor.log_density(), |parts| parts.prior + parts.likelihood)
    }

    fn parameters(&self, index: &[f64], _: &mut Cursor<'_>, values: &mut Vec<f64>) {
        values.extend(self.0.iter().zip(index).map(|(axis, &index)| axis.points[index as usize]));
    }
}

fn place(values: &[f64], cursor: &mut Cursor<'_>) -> bool {
    let (layout, mut data) = (cursor.target.layout(), Data::new());
    for block in layout.blocks() {
        let (variable, values) =
            (&layout.variables()[block.variable], &values[block.coordinates.clone()]);
        if let flujo_core::BlockKind::Integer { lower, upper } = &block.kind
            && values.iter().zip(lower).zip(upper).any(|((x, lower), upper)| x < lower || x > upper)
        {
            return false;
        }
        insert_value(&mut data, variable, values.iter().copied());
    }
    cursor.position.fill(0.0);
    cursor.target.place(&data, &mut cursor.position).is_ok()
}

fn check_names(given: &[(String, Vec<f64>)], layout: &Layout) -> Result<(), SampleError> {
    let variable = |block: &flujo_core::ParameterBlock| &layout.variables()[block.variable];
    if let Some(tied) =
        layout.blocks().iter().find(|it| it.coordinates.len() != variable(it).size())
    {
        return Err(failed(format!(
            "a constraint ties the elements of `{}`, so they cannot have axes; give no axes, and \
             the grid places itself",
            variable(tied).name
        )));
    }
    let elements = (0..layout.dimension()).map(|coordinate| layout.coordinate_name(coordinate));
    let variables = || layout.blocks().iter().map(|block| &variable(block).name);
    let is_known =
        |name: &String| variables().any(|it| it == name) || elements.clone().any(|it| it == *name);
    match given.iter().find(|(name, _)| !is_known(name)) {
        None => Ok(()),
        Some((name, _)) if layout.variables().iter().any(|it| it.name == *name) => {
            Err(failed(format!(
                "`{name}` is summed out or computed from the parameters, so it needs no axis; leave it out"
            )))
        }
        Some((name, _)) => Err(failed(
            ValueError::from(UnknownName::new("parameter", name, variables())).to_string(),
        )),
    }
}

/// Returns their number.
fn check_points(name: &str, points: &[f64], is_whole: bool) -> Result<f64, SampleError> {
    let fewest = if is_whole { 1 } else { 3 };
    let value = format!("{} points for `{name}`", points.len());
    check_setting("axis", value, points.len() >= fewest, &format!("at least {fewest}"))?;
    let is_bad = |&at: &usize| {
        let step = at.checked_sub(1).map_or(1.0, |last| points[at] - points[last]);
        let is_even = step == 1.0 && points[at].fract() == 0.0;
        !(points[at].is_finite() && step > 0.0 && step.is_finite() && (is_even || !is_whole))
    };
    let expected = match is_whole {
        true => "a whole number, and one more than the point before it",
        false => "finite, and greater than the point before it",
    };
    if let Some(at) = (0..points.len()).find(is_bad) {
        check_setting(
            "axis",
            format!("{} at point {at} of `{name}`", points[at]),
            false,
            expected,
        )?;
    }
    Ok(points.len() as f64)
}
