//! A sum of squares that is linear in its unknowns, at a size that does not depend on the rows.
//!
//! If every residual is rᵢ = aᵢ·θ + cᵢ with known aᵢ and cᵢ, then Σ rᵢ² = ‖R (θ, 1)‖², where R is
//! the triangular factor of the matrix with rows (aᵢ, cᵢ). Where θ is gathered by group, each group
//! has its own R. Forming AᵀA instead would lose half the digits.

use flujo_linalg::{Matrix, thin_qr};
use flujo_math::Function::{Add, Div, Mul, Sub};
use ndarray::ArcArray1;
use rustc_hash::FxHashMap;

use super::precise::{self, Combination};
use super::rows::FEWEST_ROWS;
use super::{Id, Ir, KnownMatrix, Op, Shared};
use crate::Shape;
use crate::operation::Call;

/// The factor must have at most this share of the rows to be worth making.
const SHRINKAGE: usize = 3;

/// The most steps that an expansion into terms may take, so that its cost stays linear.
const MOST_TERMS: usize = 4096;

/// Data are badly scaled if a column is this many times its spread, or the outcome its residuals.
const BADLY_SCALED: f64 = 1000.0;

/// What a column of known numbers multiplies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unknown {
    One,
    /// A scalar times a node that is the same for all rows of a group: a gather, or 1.
    Grouped {
        scale: Id,
        rows: Id,
    },
    /// A scalar times one element of the vector in a matrix product.
    Element {
        scale: Id,
        product: Id,
        column: usize,
    },
}

/// Rows as Σ known column × unknown.
type Terms = Vec<(Unknown, Id)>;

/// The known column of a term, which is read where it lies.
pub(super) struct Column {
    /// One for all rows, or one for each.
    weights: ArcArray1<f64>,
    /// What they multiply, if that is a column of a matrix.
    of_matrix: Option<(Shared<KnownMatrix>, usize)>,
}

impl Column {
    pub(super) fn at(&self, row: usize) -> f64 {
        let weight = self.weights[row.min(self.weights.len() - 1)];
        self.of_matrix.as_ref().map_or(weight, |(matrix, at)| matrix.get(row, *at) * weight)
    }

    /// Whether it lies so far from 0 that it will mostly cancel against an intercept.
    fn is_far(&self, count: usize) -> bool {
        let first = self.at(0);
        let mut distances = (1..count).map(|row| (self.at(row) - first).abs());
        distances.clone().all(|distance| first.abs() > BADLY_SCALED * distance)
            && distances.any(|distance| distance > 0.0)
    }
}

impl Ir {
    pub(super) fn sum_of_linear_squares(&mut self, term: Id) -> Option<Id> {
        let [residual, _] = self.as_map(term, Mul).filter(|[a, b]| a == b)?;
        let count = Some(self[residual].length).filter(|&count| count >= FEWEST_ROWS)?;
        let terms = self.linear_terms(residual)?;
        let gathers = terms.iter().filter_map(|term| match term.0 {
            Unknown::Grouped { rows, .. } => Some(rows),
            _ => None,
        });
        let gathers: Vec<_> = gathers.collect();
        let groups = self.classes(&gathers, count, count / SHRINKAGE)?;
        let mut members = vec![Vec::new(); groups.firsts.len()];
        groups.of_row.iter().enumerate().for_each(|(row, &group)| members[group].push(row));
        let width = terms.len();
        if members.iter().map(|rows| rows.len().min(width)).sum::<usize>() * SHRINKAGE > count {
            return None;
        }

        let columns: Vec<_> =
            terms.iter().map(|term| self.column_of(*term)).collect::<Option<_>>()?;
        // The last row of a full factor has only the constant, so it is the same at every θ.
        let has_constant = terms.last()?.0 == Unknown::One;
        let (mut factors, mut floor) = (Vec::new(), 0.0);
        for rows in &members {
            let mut upper = triangular_factor(&columns, rows);
            if has_constant && upper.len() >= width * width {
                floor += upper[upper.len() - 1].powi(2);
                upper.truncate(upper.len() - width);
            }
            factors.push((rows[0], upper));
        }
        if !floor.is_finite() || !factors.iter().flat_map(|factor| &factor.1).all(|x| x.is_finite())
        {
            return None;
        }
        let outcome: f64 = (0..count).map(|row| columns[width - 1].at(row).powi(2)).sum();
        let is_close_fit = has_constant && outcome > BADLY_SCALED.powi(2) * floor;
        if is_close_fit || columns.iter().any(|column| column.is_far(count)) {
            return self.precise_sum(&terms, &columns, &members, count);
        }
        if let Some(index) = gathers.iter().find_map(|&rows| self.gather_index(rows)) {
            factors.sort_by_key(|&(origin, _)| index.positions[origin]);
        }
        let mut sum = self.number(floor);
        for (origins, factor) in
            batches(&factors, width).into_iter().filter(|batch| !batch.0.is_empty())
        {
            let reduced = self.reduced_rows(&terms, &factor, &origins, count);
            let squares = self.multiply(reduced, reduced);
            let part = self.plain_sum(squares, origins.len());
            sum = self.add(sum, part);
        }
        Some(sum)
    }

    /// ‖R (θ, 1)‖² with R and the product in twice the precision.
    fn precise_sum(
        &mut self,
        terms: &Terms,
        columns: &[Column],
        members: &[Vec<usize>],
        count: usize,
    ) -> Option<Id> {
        let (mut factor, mut origins) = (Vec::new(), Vec::new());
        for rows in members {
            let upper = precise::triangular_factor(columns, rows);
            for row in upper.chunks(columns.len()).filter(|row| row.iter().any(|x| x.0 != 0.0)) {
                factor.extend_from_slice(row);
                origins.push(rows[0]);
            }
        }
        let height = origins.len();
        if height == 0 || !factor.iter().all(|x| x.0.is_finite()) {
            return None;
        }
        let origins = self.index(origins, count);
        let unknown = |&(unknown, _): &(Unknown, Id)| {
            let (scale, part) = match unknown {
                Unknown::One => return self.number(1.0),
                Unknown::Grouped { scale, rows } => (scale, self.gather(rows, &origins)),
                Unknown::Element { scale, product, column } => {
                    (scale, self.view(self[product].operands[0], column, 1))
                }
            };
            self.multiply(scale, part)
        };
        let unknowns: Vec<_> = terms.iter().map(unknown).collect();
        let inputs = unknowns.iter().map(|&id| Shape::Vector(self[id].length)).collect();
        let operation = std::sync::Arc::new(Combination { height, factor });
        let reduced =
            self.call(Call { operation, inputs, output: Shape::Vector(height) }, &unknowns);
        let squares = self.multiply(reduced, reduced);
        Some(self.plain_sum(squares, height))
    }

    /// R (θ, 1), where row i of R belongs to the group of the old row `origins[i]`.
    fn reduced_rows(
        &mut self,
        terms: &Terms,
        factor: &[f64],
        origins: &[usize],
        count: usize,
    ) -> Id {
        let (width, height) = (terms.len(), origins.len());
        let origins = self.index(origins.iter().copied(), count);
        let mut sum = self.number(0.0);
        for (at, &(unknown, _)) in terms.iter().enumerate() {
            let column = |ir: &mut Self| {
                ir.array((0..height).map(|row| factor[row * width + at]).collect::<Vec<_>>())
            };
            let (scale, part) = match unknown {
                Unknown::One => (self.number(1.0), column(self)),
                Unknown::Grouped { scale, rows } => {
                    let (column, rows) = (column(self), self.gather(rows, &origins));
                    (scale, self.multiply(column, rows))
                }
                // A product's columns lie side by side, and the first stands for them all.
                Unknown::Element { scale, product, column: 0 } => {
                    let vector = self[product].operands[0];
                    let element = |row, column| factor[row * width + at + column];
                    let matrix = KnownMatrix::from_fn(height, self[vector].length, element);
                    (scale, self.product(&Shared::new(matrix), vector))
                }
                Unknown::Element { .. } => continue,
            };
            let part = self.multiply(scale, part);
            sum = self.add(sum, part);
        }
        sum
    }

    fn column_of(&self, (unknown, weights): (Unknown, Id)) -> Option<Column> {
        let mut of_matrix = None;
        if let Unknown::Element { product, column, .. } = unknown
            && let Op::Product(matrix) = &self[product].op
        {
            of_matrix = Some((matrix.clone(), column));
        }
        Some(Column { weights: self.values(weights, 1)?, of_matrix })
    }

    /// The terms of `rows` with the constant last, if it is linear with known columns.
    fn linear_terms(&mut self, rows: Id) -> Option<Terms> {
        let one = self.number(1.0);
        // Each entry stands for scale × weights × rows, with a scalar scale and known weights.
        let mut pending = vec![(one, one, rows)];
        let (mut terms, mut places) = (Terms::new(), FxHashMap::default());
        for _ in 0..MOST_TERMS {
            let Some((scale, weights, rows)) = pending.pop() else {
                terms.sort_by_key(|term| term.0 == Unknown::One);
                return Some(terms);
            };
            let node = self[rows].clone();
            let unknowns = match (&node.op, &node.operands[..]) {
                _ if rows != one && (self.is_scalar(rows) || self.is_known(rows)) => {
                    let (scale, weights) = self.absorb(scale, weights, Mul, rows);
                    pending.push((scale, weights, one));
                    continue;
                }
                (Op::Map(function @ (Add | Sub)), &[a, b]) => {
                    let signed = self.times(if *function == Sub { -1.0 } else { 1.0 }, weights);
                    pending.extend([(scale, weights, a), (scale, signed, b)]);
                    continue;
                }
                (Op::Map(function @ Mul), &[factor, rest])
                | (Op::Map(function @ Div), &[rest, factor])
                    if self.is_scalar(factor) || self.is_known(factor) =>
                {
                    let (scale, weights) = self.absorb(scale, weights, *function, factor);
                    pending.push((scale, weights, rest));
                    continue;
                }
                (Op::Number(_), _) if scale == one => vec![Unknown::One],
                (Op::Number(_) | Op::Gather(_), _) => vec![Unknown::Grouped { scale, rows }],
                (Op::Product(matrix), _) => {
                    let element = |column| Unknown::Element { scale, product: rows, column };
                    (0..matrix.columns).map(element).collect()
                }
                _ => return None,
            };
            for unknown in unknowns {
                let zero = self.number(0.0);
                let place = *places.entry(unknown).or_insert_with(|| {
                    terms.push((unknown, zero));
                    terms.len() - 1
                });
                terms[place].1 = self.add(terms[place].1, weights);
            }
        }
        None
    }

    /// Multiplies or divides the weights by a known `factor`, or else the scale.
    fn absorb(
        &mut self,
        scale: Id,
        weights: Id,
        function: flujo_math::Function,
        factor: Id,
    ) -> (Id, Id) {
        match self.is_known(factor) {
            true => (scale, self.map(function, &[weights, factor])),
            false => (self.map(function, &[scale, factor]), weights),
        }
    }
}

/// The R of these rows of the columns, row by row. It takes the rows a batch at a time, so that
/// its memory does not grow with them.
fn triangular_factor(columns: &[Column], rows: &[usize]) -> Vec<f64> {
    let (width, mut upper) = (columns.len(), Vec::new());
    for batch in rows.chunks(1024.max(4 * width)) {
        batch.iter().for_each(|&row| upper.extend(columns.iter().map(|column| column.at(row))));
        if upper.len() >= width * width {
            upper = thin_qr(Matrix::new(&upper, upper.len() / width, width)).r;
        }
    }
    upper
}

/// The rows of the groups' factors, each with a row of its group, in batches that are one loop each.
///
/// With many groups and few columns, the k-th batch has the k-th row of every group, or zeros. The
/// groups are then read in order, with no gather, and the zeros below the diagonals drop out.
fn batches(factors: &[(usize, Vec<f64>)], width: usize) -> Vec<(Vec<usize>, Vec<f64>)> {
    let heights = factors.iter().map(|(_, upper)| upper.len() / width);
    let (tallest, total) = (heights.clone().max().unwrap_or(0), heights.sum::<usize>());
    if factors.len() < FEWEST_ROWS || tallest * factors.len() > 2 * total {
        let origins = factors.iter().flat_map(|(origin, upper)| vec![*origin; upper.len() / width]);
        return vec![(
            origins.collect(),
            factors.iter().flat_map(|factor| factor.1.clone()).collect(),
        )];
    }
    let batch = |row: usize| {
        // Adding 0 turns −0 into 0, so that a column of zeros is seen as one.
        let element = |upper: &[f64], at| upper.get(row * width + at).map_or(0.0, |x| x + 0.0);
        let rows =
            factors.iter().flat_map(|(_, upper)| (0..width).map(move |at| element(upper, at)));
        (factors.iter().map(|factor| factor.0).collect(), rows.collect())
    };
    (0..tallest).map(batch).collect()
}
