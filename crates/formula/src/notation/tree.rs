//! The syntax tree, which serves terms, arithmetic and priors alike.

use std::fmt;

use super::lexer::is_plain_name;
use crate::FormulaError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Bar,
    DoubleBar,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Plus,
    Minus,
    Times,
    Over,
    In,
    Colon,
    Power,
}

impl Operator {
    /// Each spelling, before any that it begins with.
    pub(crate) const SPELLINGS: [(&'static str, Self); 16] = [
        ("||", Self::DoubleBar),
        ("|", Self::Bar),
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        ("<", Self::Less),
        (">=", Self::AtLeast),
        (">", Self::Greater),
        ("+", Self::Plus),
        ("-", Self::Minus),
        ("^", Self::Power),
        ("**", Self::Power),
        ("*", Self::Times),
        ("/", Self::Over),
        ("%in%", Self::In),
        (":", Self::Colon),
    ];

    /// How tightly it binds, as in R.
    pub(crate) fn level(self) -> usize {
        match self {
            Self::Bar | Self::DoubleBar => 0,
            Self::Plus | Self::Minus => 2,
            Self::Times | Self::Over => 3,
            Self::In => 4,
            Self::Colon => 5,
            Self::Power => 6,
            _ => 1,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    /// Where it starts in the text.
    pub offset: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Number(f64),
    Name(String),
    Text(String),
    List(Vec<Node>),
    Call(String, Vec<Argument>),
    /// `column['level']`.
    Level(String, Box<Node>),
    Parentheses(Box<Node>),
    Negative(Box<Node>),
    /// Operators of one level, from left to right. A long sum is thus no deeper than a short one.
    Chain(Box<Node>, Vec<(Operator, Node)>),
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub keyword: Option<String>,
    pub value: Node,
    pub offset: usize,
}

impl Node {
    pub(crate) fn error(&self, problem: impl Into<String>) -> FormulaError {
        FormulaError::at(self.offset, problem)
    }

    /// The column that it names, bare or quoted.
    pub(crate) fn column(&self) -> Option<&str> {
        match &self.kind {
            Kind::Name(name) | Kind::Text(name) => Some(name),
            Kind::Call(function, arguments) if function == "Q" && arguments.len() == 1 => {
                arguments[0].value.column()
            }
            _ => None,
        }
    }

    /// The function's name without its module, and the arguments.
    pub(crate) fn call(&self) -> Option<(&str, &[Argument])> {
        let Kind::Call(function, arguments) = &self.kind else { return None };
        let modules = ["np.", "numpy.", "math.", "pm."];
        let bare = modules.iter().find_map(|module| function.strip_prefix(module));
        Some((bare.unwrap_or(function), arguments))
    }

    /// What a variable is called after it.
    pub(crate) fn name(&self) -> String {
        self.column().map_or_else(|| self.to_string(), str::to_owned)
    }
}

fn listed<T: fmt::Display>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keyword.iter().try_for_each(|keyword| write!(f, "{keyword}="))?;
        self.value.fmt(f)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Number(number) => write!(f, "{number}"),
            Kind::Name(name) if is_plain_name(name) => f.write_str(name),
            Kind::Name(name) => write!(f, "`{name}`"),
            Kind::Text(text) => write!(f, "'{text}'"),
            Kind::List(items) => write!(f, "[{}]", listed(items)),
            Kind::Call(function, arguments) => write!(f, "{function}({})", listed(arguments)),
            Kind::Level(column, level) => write!(f, "{column}[{level}]"),
            Kind::Parentheses(inner) => write!(f, "({inner})"),
            Kind::Negative(inner) => write!(f, "-{inner}"),
            Kind::Chain(first, rest) => {
                first.fmt(f)?;
                rest.iter().try_for_each(|(operator, operand)| {
                    let spelling = Operator::SPELLINGS.iter().find(|known| known.1 == *operator);
                    let space = if operator.level() >= Operator::Colon.level() { "" } else { " " };
                    write!(f, "{space}{}{space}{operand}", spelling.map_or("", |known| known.0))
                })
            }
        }
    }
}
