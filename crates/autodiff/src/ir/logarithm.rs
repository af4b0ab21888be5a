//! Repairs of forms that lose digits, such as `ln(sigmoid t)` and `ln(1 + x)`.

use flujo_math::Function::{self, *};

use super::{Id, Ir, Node, Op};

/// How far into a product or a choice a logarithm looks for an exponential.
const DEPTH: usize = 6;

impl Ir {
    pub(super) fn repair(&mut self, function: Function, operands: &[Id]) -> Option<Id> {
        match (function, operands) {
            (Ln, &[x]) => self.repaired_ln(x, DEPTH),
            (Ln1p, &[x]) => self.repaired_ln_1p(x),
            (Exp, &[x]) => self.as_map(x, Ln).map(|[x]| x).filter(|&x| self.is_non_negative(x)),
            (Sqrt, &[x]) => {
                let [exponent] = self.as_map(x, Exp)?;
                let half = self.times(0.5, exponent);
                Some(self.map(Exp, &[half]))
            }
            (Sub, &[a, b]) if self.is(b, 1.0) => {
                self.as_map::<1>(a, Exp).map(|t| self.map(ExpM1, &t))
            }
            (Sub, &[a, b]) if self.is(a, 1.0) => self.complement(b, DEPTH),
            // ln(1 − exp(−eᵗ)) is t to rounding well before eᵗ underflows.
            (Ln1mExp, &[x]) => {
                let [t] = self.as_map(self.as_negative(x)?, Exp)?;
                let limit = self.number(-40.0);
                let is_tiny = self.map(Less, &[t, limit]);
                let plain = self.node(Op::Map(Ln1mExp), &[x], self[x].length);
                Some(self.node(Op::Map(Select), &[is_tiny, t, plain], self[x].length))
            }
            (Div, &[numerator, denominator]) => {
                let [one, exponential] = self.as_map(denominator, Add)?;
                let [t] = self.as_map(exponential, Exp).filter(|_| self.is(one, 1.0))?;
                if numerator == exponential {
                    return Some(self.map(Sigmoid, &[t]));
                }
                let sigmoid = self.of_negative(Sigmoid, t);
                Some(self.multiply(numerator, sigmoid))
            }
            _ => None,
        }
    }

    fn of_negative(&mut self, function: Function, x: Id) -> Id {
        let negative = self.times(-1.0, x);
        self.map(function, &[negative])
    }

    /// ln x in a better form, if x has one.
    fn repaired_ln(&mut self, x: Id, depth: usize) -> Option<Id> {
        let node = self[x].clone();
        let depth = depth.checked_sub(1)?;
        match (node.op.clone(), &node.operands[..]) {
            (Op::Map(Exp), &[t]) => Some(t),
            (Op::Map(Sigmoid), &[t]) => {
                let softplus = self.of_negative(Softplus, t);
                Some(self.times(-1.0, softplus))
            }
            (Op::Map(Sqrt), &[square]) => {
                let ln = self.repaired_ln(square, depth).unwrap_or_else(|| self.plain_ln(square));
                Some(self.times(0.5, ln))
            }
            (Op::Map(Add), &[one, rest]) if self.is(one, 1.0) => Some(self.map(Ln1p, &[rest])),
            (Op::Map(Sub), &[one, rest]) if self.is(one, 1.0) => Some(self.of_negative(Ln1p, rest)),
            (Op::Map(Add), &[a, b]) => {
                let logs = [self.as_map::<1>(a, Exp)?[0], self.as_map::<1>(b, Exp)?[0]];
                Some(self.map(LnAddExp, &logs))
            }
            (Op::Map(Mul), &[sign, rest]) if self.is(sign, -1.0) => {
                self.as_map::<1>(rest, ExpM1).map(|t| self.map(Ln1mExp, &t))
            }
            (Op::Map(function @ (Mul | Div)), &[a, b])
                if self.is_never_negative(a) && self.is_never_negative(b) =>
            {
                let logs = self.repaired_pair([a, b], depth)?;
                Some(self.map(if function == Mul { Add } else { Sub }, &logs))
            }
            (Op::Map(Select), &[condition, a, b]) => {
                let [a, b] = self.repaired_pair([a, b], depth)?;
                Some(self.map(Select, &[condition, a, b]))
            }
            (Op::Assemble(offsets), parts) => {
                self.repaired_parts(&offsets, parts, node.length, depth)
            }
            (Op::Fill, &[source]) => self.repaired_ln(source, depth),
            (Op::View(_) | Op::Gather(_), &[source]) => {
                self.repaired_ln(source, depth).map(|ln| self.same_part(&node, ln))
            }
            _ => None,
        }
    }

    /// The logarithms of both, if at least one has a better form.
    fn repaired_pair(&mut self, pair: [Id; 2], depth: usize) -> Option<[Id; 2]> {
        let repaired = pair.map(|id| self.repaired_ln(id, depth));
        (repaired != [None; 2])
            .then(|| [0, 1].map(|side| repaired[side].unwrap_or_else(|| self.plain_ln(pair[side]))))
    }

    /// The logarithm of parts that lie side by side with zeros between, if one has a better form.
    fn repaired_parts(
        &mut self,
        offsets: &[usize],
        parts: &[Id],
        length: usize,
        depth: usize,
    ) -> Option<Id> {
        let repaired: Vec<_> = parts.iter().map(|&part| self.repaired_ln(part, depth)).collect();
        repaired.iter().find_map(|&part| part)?;
        let (ln_zero, mut end, mut logs) = (self.number(f64::NEG_INFINITY), 0, Vec::new());
        for ((&offset, &part), repaired) in offsets.iter().zip(parts).zip(repaired) {
            logs.push((offset.checked_sub(end)?, ln_zero));
            logs.push((self[part].length, repaired.unwrap_or_else(|| self.plain_ln(part))));
            end = offset + self[part].length;
        }
        logs.push((length - end, ln_zero));
        Some(self.concatenate(logs))
    }

    /// ln x with no search for a better form, which would start again from the full depth.
    fn plain_ln(&mut self, x: Id) -> Id {
        match self.is_known(x) {
            true => self.map(Ln, &[x]),
            false => self.node(Op::Map(Ln), &[x], self[x].length),
        }
    }

    /// Whether no element is below 0, though one may be NaN.
    fn is_never_negative(&self, id: Id) -> bool {
        match self[id].op {
            Op::Map(function) if function.range().0 >= 0.0 => true,
            _ => self.is_non_negative(id),
        }
    }

    fn repaired_ln_1p(&mut self, x: Id) -> Option<Id> {
        if let Some(t) = self.as_map::<1>(x, Exp) {
            return Some(self.map(Softplus, &t));
        }
        if let Some([t]) = self.as_map(x, ExpM1) {
            return Some(t);
        }
        let complement = self.complement(self.as_negative(x)?, DEPTH)?;
        Some(self.map(Ln, &[complement]))
    }

    /// 1 − p without a subtraction, if p has such a form.
    fn complement(&mut self, p: Id, depth: usize) -> Option<Id> {
        let (node, depth) = (self[p].clone(), depth.checked_sub(1)?);
        match (&node.op, &node.operands[..]) {
            (Op::Map(Sigmoid), &[t]) => Some(self.of_negative(Sigmoid, t)),
            (Op::Map(Exp), &[t]) => {
                let value = self.map(ExpM1, &[t]);
                Some(self.times(-1.0, value))
            }
            (Op::Map(Mul), _) => {
                self.as_map::<1>(self.as_negative(p)?, ExpM1).map(|t| self.map(Exp, &t))
            }
            (Op::Fill, &[source]) => self.complement(source, depth),
            (Op::View(_) | Op::Gather(_), &[source]) => {
                self.complement(source, depth).map(|complement| self.same_part(&node, complement))
            }
            (Op::Assemble(offsets), parts) => {
                let (mut end, mut complements) = (0, Vec::new());
                for (&offset, &part) in offsets.iter().zip(parts) {
                    complements.push((
                        self[part].length,
                        self.complement(part, depth).filter(|_| offset == end)?,
                    ));
                    end += self[part].length;
                }
                (end == node.length).then(|| self.concatenate(complements))
            }
            _ => None,
        }
    }

    /// What the view or gather `part` takes, but from `source`.
    fn same_part(&mut self, part: &Node, source: Id) -> Id {
        match &part.op {
            Op::Gather(index) => self.gather(source, index),
            Op::View(offset) => self.view(source, *offset, part.length),
            _ => unreachable!("only views and gathers are parts"),
        }
    }
}
