//! A sum of known columns, each times a scalar, as one matrix product.

use flujo_math::Function::{Add, Mul, Sub};
use rustc_hash::FxHashMap;

use super::{Id, Ir, Op};

/// With fewer columns or rows than these, a product saves less than it costs to set up.
const FEWEST_COLUMNS: usize = 5;
const FEWEST_ROWS: usize = 256;

impl Ir {
    /// `rows` with each long sum b₁x₁ + b₂x₂ + … inside it written as X·b.
    pub(super) fn columns_as_matrices(&mut self, rows: Id) -> Id {
        let nodes = if self[rows].length < FEWEST_ROWS { Vec::new() } else { self.row_nodes(rows) };
        if nodes.iter().filter(|&&id| self.scaled_column(id).is_some()).count() < FEWEST_COLUMNS {
            return rows;
        }
        let maps: Vec<_> =
            nodes.into_iter().filter(|&id| matches!(self[id].op, Op::Map(_))).collect();
        // A sum whose one reader is a sum is only a part of that.
        let mut is_part = FxHashMap::default();
        for &id in &maps {
            for &operand in &self[id].operands {
                let is_within = self.is_sum(id) && self.is_sum(operand);
                is_part.entry(operand).and_modify(|is| *is = false).or_insert(is_within);
            }
        }
        let is_part = |id| is_part.get(&id) == Some(&true);
        let mut rewritten = FxHashMap::default();
        for id in maps {
            let (node, new) = (self[id].clone(), |id| *rewritten.get(&id).unwrap_or(&id));
            let Op::Map(function) = node.op else { continue };
            let terms = (self.is_sum(id) && !is_part(id)).then(|| self.signed_terms(id, is_part));
            let sum = terms.and_then(|terms| self.sum_with_product(&terms, new));
            let operands: Vec<_> = node.operands.iter().copied().map(new).collect();
            let new = match sum {
                Some(sum) => sum,
                None if operands == node.operands => continue,
                None => self.map(function, &operands),
            };
            rewritten.insert(id, new);
        }
        *rewritten.get(&rows).unwrap_or(&rows)
    }

    fn is_sum(&self, id: Id) -> bool {
        matches!(self[id].op, Op::Map(Add | Sub)) && !self.is_scalar(id)
    }

    /// The scalar and the finite, known array whose product `id` is.
    fn scaled_column(&self, id: Id) -> Option<[Id; 2]> {
        self.as_map(id, Mul).filter(|&[scale, column]| {
            self.is_scalar(scale) && self.as_array(column).is_some() && self.is_finite(column)
        })
    }

    /// The terms of a sum and of its parts, from left to right.
    fn signed_terms(&self, sum: Id, is_part: impl Fn(Id) -> bool) -> Vec<(f64, Id)> {
        let (mut pending, mut terms) = (vec![(1.0, sum)], Vec::new());
        while let Some((sign, id)) = pending.pop() {
            if id != sum && !is_part(id) {
                terms.push((sign, id));
                continue;
            }
            let second = if self[id].op == Op::Map(Sub) { -sign } else { sign };
            pending.extend([(second, self[id].operands[1]), (sign, self[id].operands[0])]);
        }
        terms
    }

    /// The sum of the terms, if enough are scaled columns. Their product takes the place of the
    /// first, and each other term is replaced by its `new` form.
    fn sum_with_product(&mut self, terms: &[(f64, Id)], new: impl Fn(Id) -> Id) -> Option<Id> {
        let scaled = terms.iter().filter_map(|&(sign, id)| Some((sign, self.scaled_column(id)?)));
        let scaled: Vec<_> = scaled.collect();
        let columns: Vec<_> = scaled.iter().map(|(_, [_, column])| *column).collect();
        let rows = self[*columns.get(FEWEST_COLUMNS - 1)?].length;
        let matrix = self.matrix(&columns, rows, columns.len())?;
        let first_sign = scaled[0].0;
        let scales =
            scaled.iter().map(|&(sign, [scale, _])| (1, self.times(sign * first_sign, scale)));
        let scales: Vec<_> = scales.collect();
        let vector = self.concatenate(scales);
        let (mut product, mut sum) = (Some(self.product(&matrix, vector)), self.number(0.0));
        for &(sign, id) in terms {
            let term =
                if self.scaled_column(id).is_some() { product.take() } else { Some(new(id)) };
            if let Some(term) = term {
                sum = self.map(if sign > 0.0 { Add } else { Sub }, &[sum, term]);
            }
        }
        Some(sum)
    }
}
