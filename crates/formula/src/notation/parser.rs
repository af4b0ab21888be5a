//! From tokens to trees, by recursive descent of bounded depth.

use super::lexer::{Symbol, Token, tokens};
use super::value::constant_called;
use super::{Argument, Kind, Node, Operator};
use crate::FormulaError;
use crate::error::Result;
use crate::limits::{LENGTH, NESTING};

/// The two sides of each formula. A semicolon or a new line comes between two.
pub(crate) fn statements(text: &str) -> Result<Vec<(Node, Node)>> {
    LENGTH.check(text.len())?;
    let (mut parser, mut statements) = (Parser::new(text, 0)?, Vec::new());
    loop {
        if parser.peek().symbol == Symbol::Mark('~') {
            return Err(parser.expected("the outcome, as in `y ~ x`"));
        }
        let left = parser.chain(0)?;
        parser.close('~', "`~` between the outcome and the terms, as in `y ~ x`")?;
        statements.push((left, parser.chain(0)?));
        let is_ended = parser.accept(';') || parser.peek().starts_line;
        if parser.peek().symbol == Symbol::End {
            return Ok(statements);
        } else if !is_ended {
            return Err(parser.expected("`+` or another operator"));
        }
    }
}

/// The one expression that runs from the byte `start` to the end.
pub(crate) fn expression(text: &str, start: usize) -> Result<Node> {
    let mut parser = Parser::new(text, start)?;
    let node = parser.chain(0)?;
    if parser.peek().symbol == Symbol::End { Ok(node) } else { Err(parser.expected("the end")) }
}

struct Parser<'t> {
    tokens: Vec<Token<'t>>,
    next: usize,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn new(text: &'t str, start: usize) -> Result<Self> {
        Ok(Self { tokens: tokens(text, start)?, next: 0, depth: 0 })
    }

    fn peek(&self) -> Token<'t> {
        self.tokens[self.next]
    }

    fn accept(&mut self, mark: char) -> bool {
        let is_next = self.peek().symbol == Symbol::Mark(mark);
        self.next += usize::from(is_next);
        is_next
    }

    fn close(&mut self, mark: char, wanted: &str) -> Result<()> {
        if self.accept(mark) { Ok(()) } else { Err(self.expected(wanted)) }
    }

    fn expected(&self, wanted: &str) -> FormulaError {
        let Token { symbol, offset, .. } = self.peek();
        let previous = self.next.checked_sub(1).map(|at| self.tokens[at].symbol);
        let hint = match (previous, symbol) {
            (Some(Symbol::Name(_)), Symbol::Name(_) | Symbol::Number(_)) => {
                "; a name with spaces needs backticks or quotes, as in 'body mass'"
            }
            _ => "",
        };
        FormulaError::at(offset, format!("expected {wanted}{hint}"))
    }

    /// Operators of this level or above.
    fn chain(&mut self, level: usize) -> Result<Node> {
        if level == Operator::Power.level() {
            return self.signed();
        }
        let (first, mut rest) = (self.chain(level + 1)?, Vec::new());
        while let Symbol::Operator(operator) = self.peek().symbol
            && operator.level() == level
        {
            self.next += 1;
            rest.push((operator, self.chain(level + 1)?));
        }
        let offset = first.offset;
        Ok(if rest.is_empty() {
            first
        } else {
            Node { kind: Kind::Chain(first.into(), rest), offset }
        })
    }

    /// A power, perhaps with a sign. Every recursion passes through here.
    fn signed(&mut self) -> Result<Node> {
        NESTING.check(self.depth)?;
        self.depth += 1;
        let Token { symbol, offset, .. } = self.peek();
        let kind = if let Symbol::Operator(sign @ (Operator::Plus | Operator::Minus)) = symbol {
            self.next += 1;
            let inner = self.signed()?;
            if sign == Operator::Plus { inner.kind } else { Kind::Negative(inner.into()) }
        } else {
            let base = Node { kind: self.primary()?, offset };
            if self.peek().symbol == Symbol::Operator(Operator::Power) {
                self.next += 1;
                Kind::Chain(base.into(), vec![(Operator::Power, self.signed()?)])
            } else {
                base.kind
            }
        };
        self.depth -= 1;
        Ok(Node { kind, offset })
    }

    fn primary(&mut self) -> Result<Kind> {
        let Token { symbol, offset, .. } = self.peek();
        if !matches!(symbol, Symbol::Mark('(' | '[' | '{'))
            && matches!(symbol, Symbol::Operator(_) | Symbol::Mark(_) | Symbol::End)
        {
            return Err(self.expected("a name, a number or `(`"));
        }
        self.next += 1;
        let is_on_line = !self.peek().starts_line;
        Ok(match symbol {
            Symbol::Number(number) => Kind::Number(number),
            Symbol::Text(text) => Kind::Text(text.to_owned()),
            Symbol::Name(name) if is_on_line && self.accept('(') => {
                Kind::Call(name.to_owned(), self.arguments(')')?)
            }
            Symbol::Name(name) | Symbol::QuotedName(name) if self.accept('[') => {
                let level = self.chain(0)?;
                self.close(']', "`]`")?;
                Kind::Level(name.to_owned(), level.into())
            }
            Symbol::QuotedName(name) if constant_called(name).is_some() => {
                Kind::Text(name.to_owned())
            }
            Symbol::Name(name) | Symbol::QuotedName(name) => Kind::Name(name.to_owned()),
            Symbol::Mark('[') => {
                Kind::List(self.arguments(']')?.into_iter().map(|item| item.value).collect())
            }
            Symbol::Mark('{') => {
                let value = self.chain(0)?;
                self.close('}', "`}`")?;
                Kind::Call("I".to_owned(), vec![Argument { keyword: None, value, offset }])
            }
            _ => {
                let inner = self.chain(0)?;
                self.close(')', "`)`")?;
                Kind::Parentheses(inner.into())
            }
        })
    }

    fn arguments(&mut self, end: char) -> Result<Vec<Argument>> {
        let mut arguments = Vec::new();
        while !self.accept(end) {
            let Token { symbol, offset, .. } = self.peek();
            let mut keyword = None;
            if let (Symbol::Name(name), ')') = (symbol, end)
                && self.tokens[self.next + 1].symbol == Symbol::Mark('=')
            {
                keyword = Some(name.to_owned());
                self.next += 2;
            }
            arguments.push(Argument { keyword, value: self.chain(0)?, offset });
            if self.peek().symbol != Symbol::Mark(end) {
                self.close(',', &format!("`,` or `{end}`"))?;
            }
        }
        Ok(arguments)
    }
}
