//! The user's columns in a model, and what is computed from them. Each is stated once.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flujo_autodiff::Array;
use flujo_core::Dimension;
use flujo_model::{Builder, Expr, Factor};

use super::priors::Unknown;
use crate::FormulaError;
use crate::design::{Coding, Part, Quantity, Table, Term};

pub(super) struct Inputs<'p, 'g> {
    pub m: &'p Builder<'g>,
    table: &'p Table,
    /// The fields that only the outcome reads.
    outcomes: HashSet<usize>,
    /// The names of variables, which no dimension may share.
    reserved: &'p HashSet<String>,
    /// The variables stated so far, and the columns.
    pub variables: HashMap<String, Expr<'g>>,
    pub columns: HashMap<String, Expr<'g>>,
    codes: HashMap<usize, Expr<'g>>,
    groups: HashMap<Vec<usize>, Factor<'g>>,
    quantities: HashMap<*const Quantity, Expr<'g>>,
}

fn reason(error: FormulaError) -> String {
    format!("cannot be computed: {error}")
}

impl<'p, 'g> Inputs<'p, 'g> {
    pub(super) fn new(
        m: &'p Builder<'g>,
        table: &'p Table,
        outcomes: HashSet<usize>,
        reserved: &'p HashSet<String>,
    ) -> Self {
        let (variables, columns, codes, groups, quantities) = Default::default();
        Self { m, table, outcomes, reserved, variables, columns, codes, groups, quantities }
    }

    pub(super) fn record(&mut self, name: &str, variable: Expr<'g>) -> Expr<'g> {
        self.variables.insert(name.to_owned(), variable);
        variable
    }

    pub(super) fn unknown(&mut self, unknown: &Unknown) -> Expr<'g> {
        self.record(&unknown.name, unknown.state(self.m))
    }

    fn dimension_name(&self, name: &str) -> String {
        if self.reserved.contains(name) { format!("{name}_level") } else { name.to_owned() }
    }

    /// A column under its own name: numbers, or positions among its levels.
    pub(super) fn column(&mut self, place: usize) -> Expr<'g> {
        let field = &self.table.fields[place];
        if let Some(&stated) = self.columns.get(&field.name) {
            return stated;
        }
        let (name, column) = (&field.name, self.table.data.get(&field.name).expect("it was read"));
        let stated = if field.is_factor {
            let levels = Dimension::labelled(&self.dimension_name(name), &field.levels);
            let factor = self.m.factor_in(name, &levels, column);
            (&*self.groups.entry(vec![place]).or_insert(factor)).into()
        } else if self.outcomes.contains(&place) {
            self.m.outcome(name, column)
        } else {
            self.m.data(name, column)
        };
        *self.columns.entry(name.clone()).or_insert(stated)
    }

    /// The groups that these columns make together.
    pub(super) fn groups(&mut self, columns: &[String]) -> Factor<'g> {
        let places: Vec<_> = columns.iter().map(|column| self.table.place(column)).collect();
        let parts: Vec<_> = places.iter().map(|&place| self.column(place)).collect();
        let (m, name) = (self.m, self.dimension_name(&columns.join(":")));
        self.groups.entry(places).or_insert_with(|| m.combined_factor(&name, &parts)).clone()
    }

    /// Each row's position among the levels, of which there can be no new ones.
    fn codes(&mut self, coding: &Coding) -> Expr<'g> {
        let (m, column, field) = (self.m, self.column(coding.place), Arc::clone(&coding.field));
        let codes = move |arrays: &[Array]| Ok([field.codes(&arrays[0]).map_err(reason)?]);
        *self
            .codes
            .entry(coding.place)
            .or_insert_with(|| m.computed(&coding.field.name, &[column], codes)[0])
    }

    pub(super) fn quantity(&mut self, quantity: &Arc<Quantity>) -> Expr<'g> {
        if let Some(place) = quantity.as_column() {
            return self.column(place);
        } else if let Some(number) = quantity.as_number() {
            return number.into();
        }
        self.checked(quantity)
    }

    /// A quantity whose condition new rows must meet too, even if it is a plain column.
    pub(super) fn checked(&mut self, quantity: &Arc<Quantity>) -> Expr<'g> {
        let sources: Vec<_> = quantity.sources.iter().map(|source| self.column(source.0)).collect();
        let (m, own) = (self.m, Arc::clone(quantity));
        let values =
            move |arrays: &[Array]| Ok([own.evaluate(arrays, arrays[0].len()).map_err(reason)?]);
        let known = self.quantities.entry(Arc::as_ptr(quantity));
        *known.or_insert_with(|| m.computed(&quantity.name, &sources, values)[0])
    }

    /// One column of a part.
    fn part_column(&mut self, part: &Part, column: usize) -> Expr<'g> {
        match part {
            Part::Numbers(basis) if basis.basis_width().is_some() => {
                self.quantity(basis).column(column)
            }
            Part::Numbers(quantity) => self.quantity(quantity),
            Part::Levels(coding) => {
                let at = |level| {
                    coding.entries(level).find(|entry| entry.0 == column).map_or(0.0, |e| e.1)
                };
                let values: Vec<_> = (0..coding.levels()).map(at).collect();
                self.m.constant(values).take(self.codes(coding))
            }
        }
    }

    /// One column of a term.
    pub(super) fn term_column(&mut self, term: &Term, mut column: usize) -> Expr<'g> {
        let factors = term.parts.iter().rev().map(|part| {
            let own = column % part.width();
            column /= part.width();
            self.part_column(part, own)
        });
        factors.reduce(|product, factor| factor * product).unwrap_or(1.0.into())
    }

    /// A term times its coefficients. Factors are looked up, and never become columns.
    pub(super) fn contribution(&mut self, term: &Term, coefficients: Expr<'g>) -> Expr<'g> {
        let is_scalar = coefficients.shape().axes().is_empty();
        if let ([Part::Numbers(basis)], false) = (&term.parts[..], is_scalar) {
            return self.quantity(basis).dot(coefficients);
        } else if is_scalar {
            return coefficients * self.term_column(term, 0);
        }
        let table = self.cell_values(term, coefficients);
        // For each product of numeric columns, the places in the table of its cells.
        let (mut slices, mut cell) = (vec![(None, vec![0.0])], None);
        for part in &term.parts {
            let count = part.cells();
            if let Part::Levels(coding) = part {
                let codes = self.codes(coding);
                cell = Some(cell.map_or(codes, |cell: Expr<'g>| cell * count as f64 + codes));
                for (_, places) in &mut slices {
                    let split = |place: &f64| {
                        (0..count).map(|at| place * count as f64 + at as f64).collect::<Vec<_>>()
                    };
                    *places = places.iter().flat_map(split).collect();
                }
                continue;
            }
            let columns: Vec<_> = (0..count).map(|at| self.part_column(part, at)).collect();
            let split = |(product, places): &(Option<Expr<'g>>, Vec<f64>), at: usize| {
                let places = places.iter().map(|place| place * count as f64 + at as f64).collect();
                (Some(product.map_or(columns[at], |product| product * columns[at])), places)
            };
            slices = slices
                .iter()
                .flat_map(|slice| (0..count).map(move |at| (slice, at)))
                .map(|(s, at)| split(s, at))
                .collect();
        }
        let is_whole = slices.len() == 1;
        let value = |(product, places): (Option<Expr<'g>>, Vec<f64>)| {
            let coefficient = match cell {
                Some(cell) if is_whole => table.take(cell),
                Some(cell) => table.take(self.m.constant(places)).take(cell),
                None => table.at(places[0] as usize),
            };
            product.map_or(coefficient, |product| coefficient * product)
        };
        slices.into_iter().map(value).sum()
    }

    /// The coefficient of each combination of levels and numeric columns. The contrasts are applied
    /// to one axis after another, each of which comes first in its turn.
    fn cell_values(&self, term: &Term, coefficients: Expr<'g>) -> Expr<'g> {
        let (mut values, mut size) = (coefficients, term.width());
        for part in &term.parts {
            let rest = size / part.width();
            let mut matrix = values.reshape((part.width(), rest));
            if let Part::Levels(coding) = part
                && (coding.is_sum || !coding.is_full)
            {
                let contrasts = matrix.slice(usize::from(coding.is_full)..);
                let special = match coding.is_sum {
                    true => -contrasts.column_sums(),
                    false => self.m.constant(vec![0.0; rest]),
                };
                let row = |level| coding.column_of(level).unwrap_or(coding.width()) as f64;
                let rows = self.m.constant((0..coding.levels()).map(row).collect::<Vec<_>>());
                let levels = self.m.concatenate([matrix, special.reshape((1, rest))]).take(rows);
                matrix =
                    if coding.is_full { levels + matrix.at(0).as_rows_of(levels) } else { levels };
            }
            size = rest * part.cells();
            values = matrix.transpose().reshape(size);
        }
        values
    }
}
