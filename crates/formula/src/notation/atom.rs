//! What interactions are made of: a column, a factor, a function of columns, or a basis.

use super::arguments::{count, flag, label, labels, number, numbers};
use super::{Argument, Named, Node, Use, Uses, folded};
use crate::error::Result;
use crate::limits::{DEGREE, SPLINES};

#[derive(Clone, Debug)]
pub(crate) struct Atom {
    pub name: String,
    pub kind: AtomKind,
}

#[derive(Clone, Debug)]
pub(crate) enum AtomKind {
    /// Numbers or a factor, as the data have it.
    Column(String),
    Factor {
        column: String,
        contrast: Contrast,
        levels: Option<Vec<String>>,
    },
    Numbers(Named, Option<BasisSettings>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Contrast {
    pub is_sum: bool,
    /// The reference, or the level that a sum contrast leaves out.
    pub level: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum BasisSettings {
    Polynomial { degree: usize, is_raw: bool },
    Spline(SplineSettings),
}

#[derive(Clone, Debug)]
pub(crate) struct SplineSettings {
    pub degree: usize,
    pub has_intercept: bool,
    pub inner_count: usize,
    /// The inner knots, unless they are quantiles.
    pub knots: Option<Vec<f64>>,
    pub bounds: [Option<f64>; 2],
}

impl Atom {
    pub(super) fn read(node: &Node) -> Result<Self> {
        let kind = match (node.column(), node.call()) {
            (Some("."), _) => {
                return Err(node.error("`.` is not taken for all the columns; name each one"));
            }
            (Some(column), _) => AtomKind::Column(column.to_owned()),
            (_, Some(("poly", _))) => {
                let (x, [degree, raw]) = node.bind("x", ["degree", "raw"])?;
                let degree = DEGREE.check(degree.map_or(Ok(1), |degree| count(degree, 1))?)?;
                let settings = BasisSettings::Polynomial { degree, is_raw: flag(raw, false)? };
                AtomKind::Numbers(Named::varying(x)?, Some(settings))
            }
            (_, Some(("bs", _))) => spline(node)?,
            _ => match factor(node)? {
                Some(factor) => factor,
                None => AtomKind::Numbers(Named::varying(node)?, None),
            },
        };
        Ok(Self { name: node.name(), kind })
    }

    pub(crate) fn uses<'f>(&'f self, uses: &mut Uses<'f>) {
        match &self.kind {
            AtomKind::Column(column) => uses.push((column, Use::Either)),
            AtomKind::Factor { column, levels, .. } => {
                uses.push((column, Use::Levels(levels.as_deref())));
            }
            AtomKind::Numbers(named, _) => named.value.uses(uses),
        }
    }
}

/// The factor that a call makes, if it is one of the functions that do.
pub(super) fn factor(node: &Node) -> Result<Option<AtomKind>> {
    let (inner, contrast, levels) = match node.call().unwrap_or_default().0 {
        "C" => {
            let (inner, [contrast, levels]) = node.bind("data", ["contrast|contr", "levels"])?;
            (inner, contrast.map(read_contrast).transpose()?, levels)
        }
        function @ ("T" | "S" | "relevel") => {
            let (inner, [level, levels]) = node.bind("data", ["ref|omit", "levels"])?;
            let level = level.map(label).transpose()?;
            (inner, Some(Contrast { is_sum: function == "S", level }), levels)
        }
        "factor" | "as.factor" | "ordered" => {
            let (inner, [levels, _]) = node.bind("x", ["levels", "ordered"])?;
            (inner, None, levels)
        }
        _ => return Ok(None),
    };
    let levels = levels.map(labels).transpose()?;
    Ok(Some(match (inner.column(), factor(inner)?) {
        (Some(column), _) => {
            let (column, contrast) = (column.to_owned(), contrast.unwrap_or_default());
            AtomKind::Factor { column, contrast, levels }
        }
        (_, Some(AtomKind::Factor { column, contrast: own, levels: own_levels })) => {
            let (contrast, levels) = (contrast.unwrap_or(own), levels.or(own_levels));
            AtomKind::Factor { column, contrast, levels }
        }
        _ => {
            let problem = "a factor is made from a column; for a condition write `I(x > 0)`";
            return Err(inner.error(problem));
        }
    }))
}

fn read_contrast(node: &Node) -> Result<Contrast> {
    let (name, arguments) = node.call().unwrap_or((node.column().unwrap_or_default(), &[]));
    let is_sum = match folded(name).trim_start_matches("contr") {
        "treatment" => false,
        "sum" => true,
        _ => return Err(node.error("expected the contrast `Treatment` or `Sum`")),
    };
    let level = Argument::bind_all(name, arguments, &["reference|omit|ref"])?[0];
    Ok(Contrast { is_sum, level: level.map(label).transpose()? })
}

fn spline(node: &Node) -> Result<AtomKind> {
    let others =
        ["df", "knots", "degree", "intercept", "lower_bound", "upper_bound", "Boundary.knots"];
    let (x, [df, knots, degree, intercept, lower, upper, both]) = node.bind("x", others)?;
    let degree = DEGREE.check(degree.map_or(Ok(3), |degree| count(degree, 0))?)?;
    let (has_intercept, knots) = (flag(intercept, false)?, knots.map(numbers).transpose()?);
    let least = degree + usize::from(has_intercept);
    let implied = least + knots.as_ref().map_or(0, Vec::len);
    let width = SPLINES.check(df.map_or(Ok(implied), |df| count(df, least.max(1)))?)?;
    if width == 0 || knots.is_some() && width != implied {
        return Err(node.error("give either `df` or `knots`"));
    }
    let mut bounds = [lower.map(number).transpose()?, upper.map(number).transpose()?];
    if let Some(both) = both {
        let [lower, upper] = numbers(both)?[..] else {
            return Err(both.error("expected two numbers"));
        };
        bounds = [Some(lower), Some(upper)];
    }
    let settings =
        SplineSettings { degree, has_intercept, inner_count: width - least, knots, bounds };
    Ok(AtomKind::Numbers(Named::varying(x)?, Some(BasisSettings::Spline(settings))))
}
