//! Sums, from which whatever is the same in every row is taken out.

use flujo_math::Function::{Add, Equal, Less, LessOrEqual, Max, Min, Select, Sub, TimesOrZero};

use rustc_hash::FxHashMap;

use super::{Id, Ir, Op};

/// How many levels of terms a sum is split into.
const DEPTH: usize = 24;

impl Ir {
    /// The sum of `count` elements. The rows may be reordered and merged.
    pub(crate) fn sum(&mut self, rows: Id, count: usize) -> Id {
        if let Some(&sum) = self.sums.get(&(rows, count)) {
            return sum;
        }
        let joined = self.columns_as_matrices(rows);
        let sorted = self.sorted_by_group(joined);
        let sum = self.split_sum(sorted, count, DEPTH);
        self.sums.insert((rows, count), sum);
        sum
    }

    /// A scalar total as Σ factor · term + constant, with each term and the constant once.
    pub(crate) fn collect_terms(&mut self, total: Id) -> Id {
        let is_linear = |ir: &Self, id: Id| match (&ir[id].op, &ir[id].operands[..]) {
            (Op::Map(Add | Sub), terms) => {
                terms.iter().any(|&term| matches!(ir[term].op, Op::Map(_) | Op::Sum))
            }
            _ => ir.split_number(id).1 != id,
        };
        let mut factors = FxHashMap::from_iter([(total, 1.0)]);
        let (mut terms, mut constant) = (Vec::new(), 0.0);
        for id in self.needed(&[total], |id| !is_linear(self, id)).into_iter().rev() {
            let Some(&factor) = factors.get(&id) else { continue };
            let mut add = |term, share: f64| *factors.entry(term).or_default() += factor * share;
            match (&self[id].op, &self[id].operands[..]) {
                (Op::Number(bits), _) => constant += factor * f64::from_bits(*bits),
                _ if !is_linear(self, id) => terms.push((factor, id)),
                (Op::Map(function @ (Add | Sub)), &[a, b]) => {
                    add(a, 1.0);
                    add(b, if *function == Add { 1.0 } else { -1.0 });
                }
                _ => add(self.split_number(id).1, self.split_number(id).0),
            }
        }
        terms.into_iter().rev().fold(self.number(constant), |sum, (factor, term)| {
            let term = self.times(factor, term);
            self.add(sum, term)
        })
    }

    /// The sum of the rows as they stand, for the reverse pass, which has computed them already.
    pub(super) fn plain_sum(&mut self, rows: Id, count: usize) -> Id {
        if count == 0 {
            return self.number(0.0);
        }
        if self.is_scalar(rows) {
            return self.times(count as f64, rows);
        }
        if let Some(values) = self.as_array(rows) {
            return self.number(pairwise_sum(values));
        }
        let (scale, rows) = self.split_scale(rows);
        let sum = self.node(Op::Sum, &[rows], 1);
        self.multiply(scale, sum)
    }

    fn split_sum(&mut self, rows: Id, count: usize, depth: usize) -> Id {
        if count == 0 || depth == 0 || self.is_scalar(rows) || self.is_known(rows) {
            return self.plain_sum(rows, count);
        }
        if let Some(&sum) = self.sums.get(&(rows, count)) {
            return sum;
        }
        let sum = self.sum_by_terms(rows, count, depth - 1);
        let sum = sum.or_else(|| self.sum_of_linear_squares(rows));
        let sum = sum.or_else(|| self.sum_over_distinct_rows(rows));
        let sum = sum.unwrap_or_else(|| self.plain_sum(rows, count));
        self.sums.insert((rows, count), sum);
        sum
    }

    fn sum_by_terms(&mut self, rows: Id, count: usize, depth: usize) -> Option<Id> {
        let (scale, rest) = self.split_scale(rows);
        if rest != rows {
            let sum = self.split_sum(rest, count, depth);
            return Some(self.multiply(scale, sum));
        }
        let Op::Map(function) = self[rows].op else { return None };
        match (function, &self[rows].operands.clone()[..]) {
            // Σ (y − μ) is exact where Σ y − n μ cancels. Terms that were rounded anyway lose little.
            (Add | Sub, &[a, b]) if self.is_computed(a) || self.is_computed(b) => {
                let sums = [a, b].map(|term| self.split_sum(term, count, depth));
                Some(self.map(function, &sums))
            }
            (TimesOrZero, &[scale, rest]) if self.is_scalar(scale) => {
                let sum = self.split_sum(rest, count, depth);
                Some(self.map(TimesOrZero, &[scale, sum]))
            }
            (Select, &[condition, a, b]) if self.is_scalar(condition) => {
                let [a, b] = [a, b].map(|term| self.split_sum(term, count, depth));
                Some(self.map(Select, &[condition, a, b]))
            }
            // One impossible or undefined row makes the whole sum so.
            (Select, &[condition, ordinary, other])
                if self.as_number(other).is_some_and(|x| x.is_nan() || x == f64::NEG_INFINITY) =>
            {
                let everywhere = self.holds_everywhere(condition, count, depth);
                let sum = self.split_sum(ordinary, count, depth);
                Some(self.map(Select, &[everywhere, sum, other]))
            }
            (Select, _) => {
                let parts = self.split_by_condition(rows)?;
                let sums = parts.map(|(part, count)| self.split_sum(part, count, depth));
                Some(self.map(Add, &sums))
            }
            _ => None,
        }
    }

    /// A scalar that is 0 if any element of `condition` is.
    pub(super) fn all(&mut self, condition: Id) -> Id {
        self.holds_everywhere(condition, self[condition].length, DEPTH)
    }

    /// A scalar that is 0 if any of the `count` elements of `condition` is.
    fn holds_everywhere(&mut self, condition: Id, count: usize, depth: usize) -> Id {
        let node = self[condition].clone();
        let zero = self.number(0.0);
        match (node.op, &node.operands[..]) {
            _ if node.length == 1 => condition,
            (Op::Map(Select), &[a, b, no]) if no == zero && depth > 0 => {
                let [a, b] = [a, b].map(|part| self.holds_everywhere(part, count, depth - 1));
                self.map(Select, &[a, b, zero])
            }
            (Op::Map(function @ (Less | LessOrEqual)), &[low, high]) if self.is_scalar(low) => {
                let least = self.node(Op::Extreme(Min), &[high], 1);
                self.map(function, &[low, least])
            }
            (Op::Map(function @ (Less | LessOrEqual)), &[low, high]) if self.is_scalar(high) => {
                let greatest = self.node(Op::Extreme(Max), &[low], 1);
                self.map(function, &[greatest, high])
            }
            _ => {
                let fails = self.map(Equal, &[condition, zero]);
                let failures = self.split_sum(fails, count, depth);
                self.map(Equal, &[failures, zero])
            }
        }
    }

    fn is_computed(&self, id: Id) -> bool {
        !self.is_scalar(id) && matches!(self[id].op, Op::Map(_))
    }
}

/// The error grows with the logarithm of the length.
fn pairwise_sum(values: &[f64]) -> f64 {
    if values.len() <= 32 {
        return values.iter().sum();
    }
    let (left, right) = values.split_at(values.len() / 2);
    pairwise_sum(left) + pairwise_sum(right)
}
