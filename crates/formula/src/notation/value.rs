//! Arithmetic on columns.

use flujo_core::UnknownName;

use super::arguments::{flag, label, number};
use super::{Kind, Node, Operator, Use, Uses};
use crate::error::Result;

type Function = fn(f64) -> f64;

const FUNCTIONS: [(&str, Function); 14] = [
    ("log", f64::ln),
    ("log2", f64::log2),
    ("log10", f64::log10),
    ("log1p", f64::ln_1p),
    ("exp", f64::exp),
    ("expm1", f64::exp_m1),
    ("sqrt", f64::sqrt),
    ("square", |x| x * x),
    ("abs", f64::abs),
    ("floor", f64::floor),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tanh", f64::tanh),
    ("logit", |p| (p / (1.0 - p)).ln()),
];

/// The functions that make a whole term, and so cannot stand inside arithmetic.
const TERMS: [&str; 9] = ["C", "T", "S", "factor", "poly", "bs", "offset", "gp", "hsgp"];

/// The number that a bare word stands for in arithmetic.
pub(super) fn constant_called(name: &str) -> Option<f64> {
    match name {
        "pi" | "np.pi" | "math.pi" => Some(std::f64::consts::PI),
        "True" | "TRUE" => Some(1.0),
        "False" | "FALSE" => Some(0.0),
        _ => None,
    }
}

/// One number for each row.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Number(f64),
    Column(String),
    /// 1 where the column has this level, and otherwise 0.
    Is(String, String),
    /// A column of numbers, or of these words for them.
    Coded(String, &'static [(&'static str, f64)]),
    Apply(Function, Box<Value>),
    Chain(Box<Value>, Vec<(Operator, Value)>),
    /// Less its mean over the training rows, over their standard deviation, or both.
    Standardised {
        inner: Box<Value>,
        is_centred: bool,
        is_scaled: bool,
    },
}

/// A value, with what messages call it.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub name: String,
    pub value: Value,
}

impl Named {
    pub(super) fn read(node: &Node) -> Result<Self> {
        Ok(Self { name: node.name(), value: Value::read(node)? })
    }

    /// A value that must differ from row to row.
    pub(super) fn varying(node: &Node) -> Result<Self> {
        let named = Self::read(node)?;
        match named.value.constant() {
            Some(_) => Err(node.error("this is a constant; expected a column")),
            None => Ok(named),
        }
    }
}

impl Operator {
    /// NaN stays NaN, also in a comparison.
    pub(crate) fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Self::Plus => left + right,
            Self::Minus => left - right,
            Self::Times => left * right,
            Self::Over => left / right,
            Self::Power => left.powf(right),
            Self::Equal => f64::from(left == right),
            Self::Unequal => f64::from(left != right),
            Self::Less => f64::from(left < right),
            Self::AtMost => f64::from(left <= right),
            Self::Greater => f64::from(left > right),
            Self::AtLeast => f64::from(left >= right),
            Self::Bar | Self::DoubleBar | Self::In | Self::Colon => f64::NAN,
        }
    }
}

impl Value {
    pub(super) fn read(node: &Node) -> Result<Self> {
        match &node.kind {
            Kind::Number(number) => Ok(Self::Number(*number)),
            Kind::Name(name) if let Some(number) = constant_called(name) => {
                Ok(Self::Number(number))
            }
            Kind::Name(name) | Kind::Text(name) => Ok(Self::Column(name.clone())),
            Kind::Level(column, level) => Ok(Self::Is(column.clone(), label(level)?)),
            Kind::List(_) => Err(node.error("expected one value here, not a list")),
            Kind::Parentheses(inner) => Self::read(inner),
            Kind::Negative(inner) => Ok(Self::Apply(|x| -x, Self::read(inner)?.into())),
            Kind::Chain(first, rest) => Self::chain(first, rest),
            Kind::Call(..) => Self::call(node),
        }
    }

    fn chain(first: &Node, rest: &[(Operator, Node)]) -> Result<Self> {
        if let [(operator @ (Operator::Equal | Operator::Unequal), second)] = rest
            && let Some((column, level)) = match (&first.kind, &second.kind) {
                (_, Kind::Text(level)) => first.column().zip(Some(level)),
                (Kind::Text(level), _) => second.column().zip(Some(level)),
                _ => None,
            }
        {
            let is = Self::Is(column.to_owned(), level.clone());
            return Ok(Self::Chain(is.into(), vec![(*operator, Self::Number(1.0))]));
        }
        let link = |(operator, operand): &(Operator, Node)| match operator.apply(1.0, 1.0).is_nan()
        {
            true => Err(operand.error("only + - * / ^ and comparisons work inside a function")),
            false => Ok((*operator, Self::read(operand)?)),
        };
        if rest.len() > 1 && rest[0].0.level() == Operator::Less.level() {
            return Err(rest[1]
                .1
                .error("comparisons cannot be chained; write `(a < x) * (x < b)`"));
        }
        Ok(Self::Chain(Self::read(first)?.into(), rest.iter().map(link).collect::<Result<_>>()?))
    }

    fn call(node: &Node) -> Result<Self> {
        let (function, arguments) = node.call().unwrap_or_default();
        let only = || Self::read(node.bind("x", [])?.0);
        let standardised = |inner: Self, is_centred, is_scaled| {
            Ok(Self::Standardised { inner: inner.into(), is_centred, is_scaled })
        };
        match function {
            "Q" => node.column().map(|name| Self::Column(name.to_owned())).map_or_else(only, Ok),
            "I" | "as.numeric" => only(),
            "center" | "centre" => standardised(only()?, true, false),
            "scale" | "standardize" | "standardise" => {
                let (x, [centre, scale]) = node.bind("x", ["center", "scale"])?;
                standardised(Self::read(x)?, flag(centre, true)?, flag(scale, true)?)
            }
            "log" if arguments.len() == 2 => {
                let (x, [base]) = node.bind("x", ["base"])?;
                let unit = Self::Number(number(node.given(base, "base")?)?.ln());
                let ln = Self::Apply(f64::ln, Self::read(x)?.into());
                Ok(Self::Chain(ln.into(), vec![(Operator::Over, unit)]))
            }
            "power" | "pow" => {
                let (x, [exponent]) = node.bind("x", ["exponent"])?;
                let exponent = Self::read(node.given(exponent, "exponent")?)?;
                Ok(Self::Chain(Self::read(x)?.into(), vec![(Operator::Power, exponent)]))
            }
            "s" | "te" | "t2" | "ns" | "cr" | "rcs" => Err(node.error(format!(
                "there is no `{function}`; for a smooth curve write `hsgp(x)` or `bs(x, df=5)`"
            ))),
            _ if TERMS.contains(&function) => Err(node.error(format!(
                "`{function}` makes a whole term on the right of `~`, and cannot stand here"
            ))),
            _ => match FUNCTIONS.iter().find(|known| known.0 == function) {
                Some(known) => Ok(Self::Apply(known.1, only()?.into())),
                None => {
                    let known = ["I", "scale", "center"].into_iter().chain(TERMS);
                    let known = known.chain(FUNCTIONS.iter().map(|known| known.0));
                    Err(node.error(UnknownName::new("function", function, known).to_string()))
                }
            },
        }
    }

    /// Its number, if it reads no column.
    pub(crate) fn constant(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Apply(function, inner) => inner.constant().map(function),
            Self::Chain(first, rest) => rest.iter().try_fold(first.constant()?, |left, link| {
                Some(link.0.apply(left, link.1.constant()?))
            }),
            Self::Standardised { inner, .. } => inner.constant().map(|_| f64::NAN),
            _ => None,
        }
    }

    pub(crate) fn uses<'f>(&'f self, uses: &mut Uses<'f>) {
        match self {
            Self::Number(_) => {}
            Self::Column(name) => uses.push((name, Use::Numbers)),
            Self::Is(name, _) => uses.push((name, Use::Levels(None))),
            Self::Coded(name, _) => uses.push((name, Use::Either)),
            Self::Apply(_, inner) | Self::Standardised { inner, .. } => inner.uses(uses),
            Self::Chain(first, rest) => {
                first.uses(uses);
                rest.iter().for_each(|link| link.1.uses(uses));
            }
        }
    }
}
