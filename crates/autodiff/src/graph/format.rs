//! Expressions as a reader would write them.

use flujo_math::Function;

use super::{Axis, NodeId, Op, Recording};

/// A formula shows at most this many nodes, and "…" for the rest.
const MOST_NODES: usize = 60;

/// How tightly a form binds.
const SUM: u8 = 1;
const PRODUCT: u8 = 2;
const ATOM: u8 = 3;

/// Up to six significant digits.
pub(super) fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let is_plain = rounded == 0.0 || (1e-5..1e9).contains(&rounded.abs());
    if is_plain { rounded.to_string() } else { format!("{rounded:e}") }
}

impl Recording {
    /// A node as a reader would write it, as far back as the nearest names.
    pub fn formula(&self, node: NodeId) -> String {
        self.write(node, 0, &mut { MOST_NODES })
    }

    /// The formula of `id`, in brackets unless it binds at least as tightly as `binding`.
    fn write(&self, id: NodeId, binding: u8, budget: &mut usize) -> String {
        if let Some(name) = self.names.get(&id) {
            return name.clone();
        }
        let Some(left) = budget.checked_sub(1) else { return "…".to_owned() };
        *budget = left;
        let node = &self[id];
        let mut operand = |at: usize, binding| self.write(node.operands[at], binding, budget);
        let infix = match node.op {
            Op::Map(Function::Add) => Some(("+", SUM, SUM)),
            Op::Map(Function::Sub) => Some(("-", SUM, PRODUCT)),
            Op::Map(Function::Mul) => Some(("*", PRODUCT, PRODUCT)),
            Op::Map(Function::Div) => Some(("/", PRODUCT, ATOM)),
            Op::Map(Function::Less) => Some(("<", 0, SUM)),
            Op::Map(Function::LessOrEqual) => Some(("<=", 0, SUM)),
            Op::Map(Function::Equal) => Some(("==", 0, SUM)),
            _ => None,
        };
        let (text, strength) = match (&node.op, infix) {
            (Op::Map(Function::Mul), _) if node.operands[0] == node.operands[1] => {
                (format!("{}²", operand(0, ATOM)), PRODUCT)
            }
            (_, Some((symbol, strength, right))) => (
                format!("{} {symbol} {}", operand(0, strength.max(SUM)), operand(1, right)),
                strength,
            ),
            (Op::Map(Function::Neg), _) => (format!("-{}", operand(0, ATOM)), PRODUCT),
            (Op::Number(value), _) => (number(*value), ATOM),
            (Op::Constant(array), _) if array.ndim() == 1 && array.len() <= 6 => {
                let numbers: Vec<_> = array.iter().map(|&value| number(value)).collect();
                (format!("[{}]", numbers.join(", ")), ATOM)
            }
            (Op::Constant(_) | Op::Variable(_), _) => (format!("<{}>", node.shape), ATOM),
            (Op::Alias | Op::Spread(_) | Op::Reshape(_), _) => return operand(0, binding),
            (Op::Take | Op::Pick, _) => (format!("{}[{}]", operand(0, ATOM), operand(1, 0)), ATOM),
            (Op::Item(Axis::First, at), _) => (format!("{}[{at}]", operand(0, ATOM)), ATOM),
            (Op::Item(_, at), _) => (format!("{}[.., {at}]", operand(0, ATOM)), ATOM),
            (Op::Part(at, _), _) => (format!("{}[{at}]", operand(0, ATOM)), ATOM),
            (Op::Slice(axis, span), _) => {
                let rows = if *axis == Axis::First { "" } else { ".., " };
                let end = span.end.map_or(String::new(), |end| end.to_string());
                (format!("{}[{rows}{}..{end}]", operand(0, ATOM), span.start), ATOM)
            }
            (Op::Carry, _) => ("carry".to_owned(), ATOM),
            (Op::Current, _) => (format!("{}[t]", operand(0, ATOM)), ATOM),
            (Op::Scan, _) => (format!("scan({})", operand(0, 0)), ATOM),
            (op, _) => {
                let mut operands: Vec<_> =
                    (0..node.operands.len().min(6)).map(|at| operand(at, 0)).collect();
                operands.extend((node.operands.len() > 6).then(|| "…".to_owned()));
                (format!("{}({})", name(op), operands.join(", ")), ATOM)
            }
        };
        if strength < binding { format!("({text})") } else { text }
    }
}

/// The variant's or the type's name, in snake case.
fn name(op: &Op) -> String {
    let debug = match op {
        Op::Map(function) => format!("{function:?}"),
        Op::Call(operation) => format!("{operation:?}"),
        Op::Sum(Axis::Last) => "RowSums".to_owned(),
        Op::Length(_) => "Count".to_owned(),
        _ => format!("{op:?}"),
    };
    let mut name = String::new();
    for letter in debug.chars().take_while(|letter| letter.is_alphanumeric()) {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.extend(letter.to_lowercase());
    }
    name
}
