//! A kernel's structure, apart from the values of its hyperparameters.

use std::sync::Arc;

use flujo_autodiff::{Expr, Real};
use ndarray::ArcArray2;

use super::Pair;
use super::families::Family;

type Formula = dyn for<'g> Fn(&Pair<'g>, &[Expr<'g>]) -> Expr<'g> + Send + Sync;
type Distance = dyn for<'g> Fn(&Pair<'g>) -> Expr<'g> + Send + Sync;

/// A tree whose leaves take their hyperparameters from one list, in order.
#[derive(Clone)]
pub(crate) enum Form {
    /// With the number of its hyperparameters.
    Family(Family, usize),
    Custom {
        name: String,
        count: usize,
        formula: Arc<Formula>,
    },
    Sum(Vec<Form>),
    Product(Vec<Form>),
    Viewed(View, Box<Form>),
}

/// How a kernel sees the inputs.
#[derive(Clone)]
pub(crate) enum View {
    Columns(Vec<usize>),
    /// On a sphere of this radius.
    Chords(f64),
    GreatCircles(f64),
    Distance(Arc<Distance>),
    Table(ArcArray2<f64>),
}

impl Form {
    /// The number of hyperparameters.
    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Family(_, count) | Self::Custom { count, .. } => *count,
            Self::Sum(parts) | Self::Product(parts) => parts.iter().map(Self::count).sum(),
            Self::Viewed(_, inner) => inner.count(),
        }
    }

    /// Whether `test` holds here or anywhere below.
    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Sum(parts) | Self::Product(parts) => parts.iter().any(|part| part.any(test)),
                Self::Viewed(_, inner) => inner.any(test),
                _ => false,
            }
    }

    pub(crate) fn has_white_noise(&self) -> bool {
        self.any(&|form| matches!(form, Self::Family(Family::WhiteNoise, _)))
    }

    /// The same form on a line, with no sphere or given distance in between. There is none if a
    /// family needs the inputs themselves.
    pub(crate) fn on_a_line(&self) -> Option<Self> {
        let each = |parts: &[Self]| parts.iter().map(Self::on_a_line).collect::<Option<_>>();
        match self {
            Self::Family(Family::Linear | Family::Polynomial(_), _) => None,
            Self::Viewed(View::Columns(_), _) => None,
            Self::Viewed(_, inner) => inner.on_a_line(),
            Self::Sum(parts) => each(parts).map(Self::Sum),
            Self::Product(parts) => each(parts).map(Self::Product),
            Self::Family(..) | Self::Custom { .. } => Some(self.clone()),
        }
    }

    pub(crate) fn covariance<'g>(&self, values: &[Expr<'g>], pair: &Pair<'g>) -> Expr<'g> {
        let each =
            |parts| shares(parts, values).map(|(part, values)| part.covariance(values, pair));
        match self {
            Self::Family(family, _) => family.covariance(values, pair),
            Self::Custom { formula, .. } => formula(pair, values),
            Self::Sum(parts) => each(parts).sum(),
            Self::Product(parts) => each(parts).reduce(|a, b| a * b).unwrap_or(1.0.into()),
            Self::Viewed(view, inner) => inner.covariance(values, &view.of(pair)),
        }
    }

    /// What white noise adds to a row's variance, for `twin` rows with equal inputs. It is no
    /// difference of two variances, which would lose a small noise.
    pub(crate) fn white_variance<'g>(&self, values: &[Expr<'g>], twin: &Pair<'g>) -> Expr<'g> {
        match self {
            _ if !self.has_white_noise() => 0.0.into(),
            Self::Sum(parts) => {
                shares(parts, values).map(|(part, values)| part.white_variance(values, twin)).sum()
            }
            Self::Product(parts) => {
                let (mut smooth, mut white) = (Expr::from(1.0), Expr::from(0.0));
                for (part, values) in shares(parts, values) {
                    let own = (part.covariance(values, twin), part.white_variance(values, twin));
                    white = white * (own.0 + own.1) + smooth * own.1;
                    smooth *= own.0;
                }
                white
            }
            Self::Viewed(view, inner) => inner.white_variance(values, &view.of(twin)),
            _ => values[0].square(),
        }
    }

    /// Says what is wrong, if this cannot take inputs of so many columns.
    pub(crate) fn check(&self, columns: usize) -> Result<(), String> {
        match self {
            Self::Family(family, count) => {
                match family.lists(*count).into_iter().find(|&n| n != 1 && n != columns) {
                    Some(length) => Err(format!(
                        "gives {} a list of {length} values for {columns} input column(s); give \
                         one value, or one for each column",
                        family.name()
                    )),
                    None => Ok(()),
                }
            }
            Self::Custom { .. } => Ok(()),
            Self::Sum(parts) | Self::Product(parts) => {
                parts.iter().try_for_each(|part| part.check(columns))
            }
            Self::Viewed(view, inner) => {
                let needs_inputs = |form: &Self| {
                    matches!(form, Self::Family(Family::Linear | Family::Polynomial(_), _))
                };
                if matches!(view, View::Distance(_) | View::Table(_)) && inner.any(&needs_inputs) {
                    return Err("gives a distance to Linear or Polynomial, which need the inputs \
                                themselves; add them outside"
                        .to_owned());
                }
                let suits_arcs = |family| {
                    use Family::{Amplitude, Constant, Matern12, WhiteNoise};
                    matches!(family, Matern12 | Amplitude | Constant | WhiteNoise)
                };
                let is_unsuited =
                    |form: &Self| matches!(*form, Self::Family(family, _) if !suits_arcs(family));
                if matches!(view, View::GreatCircles(_)) && inner.any(&is_unsuited) {
                    return Err("is not positive definite; use `on_chords`, or on great circles \
                                use Matern12"
                        .to_owned());
                }
                inner.check(view.check(columns)?)
            }
        }
    }

    /// The formula in words, given each hyperparameter in words.
    pub(crate) fn describe(&self, values: &[String]) -> String {
        let factor = |form: &Self, values| match form {
            Self::Sum(_) => format!("({})", form.describe(values)),
            _ => form.describe(values),
        };
        let joined = |parts, sign| {
            shares(parts, values)
                .map(|(part, own)| factor(part, own))
                .collect::<Vec<_>>()
                .join(sign)
        };
        match self {
            Self::Family(Family::Polynomial(degree), _) => {
                format!("Polynomial({}, degree = {degree})", values.join(", "))
            }
            Self::Family(family, _) => format!("{}({})", family.name(), values.join(", ")),
            Self::Custom { name, .. } => format!("{name}({})", values.join(", ")),
            Self::Sum(parts) => joined(parts, " + "),
            Self::Product(parts) => joined(parts, " * "),
            Self::Viewed(view, inner) => {
                let how = match view {
                    View::Columns(columns) => format!("columns {columns:?}"),
                    View::Chords(_) => "chords".to_owned(),
                    View::GreatCircles(_) => "great circles".to_owned(),
                    View::Distance(_) | View::Table(_) => "a given distance".to_owned(),
                };
                format!("[{} on {how}]", inner.describe(values))
            }
        }
    }
}

/// Each part with its own hyperparameters.
pub(crate) fn shares<'a, T>(
    parts: &'a [Form],
    mut values: &'a [T],
) -> impl Iterator<Item = (&'a Form, &'a [T])> {
    parts.iter().map(move |part| {
        let (own, rest) = values.split_at(part.count());
        values = rest;
        (part, own)
    })
}

impl View {
    fn of<'g>(&self, pair: &Pair<'g>) -> Pair<'g> {
        match self {
            Self::Columns(columns) => pair.map(|row| columns.iter().map(|&at| row[at]).collect()),
            Self::Chords(radius) => pair.map(|row| on_sphere(row, *radius)),
            Self::GreatCircles(radius) => {
                // 2 atan(|u − v| / |u + v|) is accurate at every angle, which acos(u·v) is not.
                let mut ends = pair.map(|row| on_sphere(row, 1.0));
                let chord = ends.distance();
                ends.right.iter_mut().for_each(|coordinate| *coordinate = -*coordinate);
                pair.at_distance((chord / ends.distance()).atan() * (2.0 * radius))
            }
            Self::Distance(distance) => pair.at_distance(distance(pair)),
            Self::Table(table) => pair.at_distance(look_up(table, pair.left[0], pair.right[0])),
        }
    }

    /// The number of columns that the kernel inside sees.
    fn check(&self, columns: usize) -> Result<usize, String> {
        match self {
            Self::Columns(chosen) => match chosen.iter().max() {
                None => Err("is given no columns; choose at least one".to_owned()),
                Some(last) if *last >= columns => Err(format!(
                    "reads column {last}, but the inputs have {columns}, counted from 0"
                )),
                _ => Ok(chosen.len()),
            },
            Self::Chords(radius) | Self::GreatCircles(radius) => {
                if !(radius.is_finite() && *radius > 0.0) {
                    Err(format!("is on a sphere of radius {radius}, which must be positive"))
                } else if columns != 2 {
                    Err(format!(
                        "needs two columns, longitude and latitude, and has {columns}; choose them \
                         with `columns`"
                    ))
                } else {
                    Ok(if matches!(self, Self::Chords(_)) { 3 } else { 1 })
                }
            }
            Self::Distance(_) => Ok(1),
            Self::Table(_) if columns != 1 => {
                Err(format!("needs one column, of positions in its table, and has {columns}"))
            }
            Self::Table(table) => {
                let is_bad = |&((row, column), &d): &((usize, usize), &f64)| {
                    let mirrored = table.get((column, row)).copied().unwrap_or(f64::NAN);
                    !(d >= 0.0 && (d - mirrored).abs() <= 1e-10 * d)
                };
                match table.indexed_iter().find(is_bad) {
                    Some(((row, column), d)) => Err(format!(
                        "has the distance {d} at [{row}, {column}], but a table of distances is \
                         square, symmetric, finite and not negative"
                    )),
                    None => Ok(1),
                }
            }
        }
    }
}

/// The point in space with this longitude and latitude. Past a pole it is NaN, since the two
/// columns have then most likely been swapped.
fn on_sphere<'g>(row: &[Expr<'g>], radius: f64) -> Vec<Expr<'g>> {
    let latitude = row[1].abs().at_most(90.0).select(row[1], f64::NAN);
    let [longitude, latitude] = [row[0], latitude].map(|degrees| degrees * 1f64.to_radians());
    let ring = latitude.cos() * radius;
    vec![ring * longitude.cos(), ring * longitude.sin(), latitude.sin() * radius]
}

/// `table[row, column]`, or NaN if there is no such element.
fn look_up<'g>(table: &ArcArray2<f64>, row: Expr<'g>, column: Expr<'g>) -> Expr<'g> {
    let size = table.nrows() as f64;
    let exists = |at: Expr<'g>| at.at_least(0.0).and(at.less_than(size)).and(at.floor().equals(at));
    let index = exists(row).and(exists(column)).select(row * size + column, size * size);
    let elements = table.iter().copied().chain([f64::NAN]);
    match (index.graph(), index.known()) {
        (Some(graph), _) => graph.constant(elements.collect::<Vec<_>>()).take(index),
        (_, at) => at.and_then(|at| { elements }.nth(at as usize)).unwrap_or(f64::NAN).into(),
    }
}
