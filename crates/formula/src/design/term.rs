//! A coded term, and its values row by row.

use std::collections::HashMap;
use std::sync::Arc;

use flujo_autodiff::Array;

use super::{Coding, Quantity, Table, elements};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Numbers(Arc<Quantity>),
    Levels(Coding),
}

impl Part {
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Numbers(quantity) => quantity.basis_width().unwrap_or(1),
            Self::Levels(coding) => coding.width(),
        }
    }

    /// The number of its levels, or else of its columns.
    pub(crate) fn cells(&self) -> usize {
        if let Self::Levels(coding) = self { coding.levels() } else { self.width() }
    }

    pub(crate) fn is_numeric(&self) -> bool {
        matches!(self, Self::Numbers(_))
    }
}

/// Every product of one column from each part. The last part changes fastest.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub name: String,
    pub parts: Vec<Part>,
}

fn product(counts: impl Iterator<Item = usize>) -> usize {
    counts.fold(1, usize::saturating_mul)
}

impl Term {
    pub(crate) fn width(&self) -> usize {
        product(self.parts.iter().map(Part::width))
    }

    pub(crate) fn cells(&self) -> usize {
        product(self.parts.iter().map(Part::cells))
    }

    /// The number of products of its numeric parts.
    pub(crate) fn numeric_width(&self) -> usize {
        product(self.parts.iter().filter(|part| part.is_numeric()).map(Part::width))
    }

    /// Whether it is a column of the data as it stands, or a lookup of factors.
    pub(crate) fn is_computed(&self) -> bool {
        match &self.parts[..] {
            [Part::Numbers(quantity)] => quantity.as_column().is_none(),
            parts => parts.iter().any(Part::is_numeric),
        }
    }

    /// The label of each column, unless it has only one, of plain numbers.
    pub(crate) fn labels(&self) -> Option<Vec<String>> {
        let own = self.parts.iter().filter_map(|part| match part {
            Part::Numbers(quantity) => {
                Some((0..quantity.basis_width()?).map(|at| at.to_string()).collect())
            }
            Part::Levels(coding) => Some(coding.labels()),
        });
        own.reduce(|left: Vec<_>, right| {
            left.iter().flat_map(|a| right.iter().map(move |b| format!("{a}, {b}"))).collect()
        })
    }

    pub(crate) fn column_names(&self) -> Vec<String> {
        let name = crate::model::variable_name(&self.name);
        match self.labels() {
            Some(labels) => labels.iter().map(|label| format!("{name}[{label}]")).collect(),
            None => vec![name],
        }
    }
}

/// The values of some terms in a table, without the zeros of their factors.
pub(super) struct Rows<'t> {
    terms: &'t [Term],
    /// For each part of each term: its values, or its codes.
    arrays: Vec<Vec<Array>>,
    count: usize,
}

impl<'t> Rows<'t> {
    pub(super) fn new(terms: &'t [Term], table: &Table) -> Result<Self> {
        let (mut arrays, mut computed) = (Vec::new(), HashMap::new());
        for term in terms {
            let array = |part: &Part| match part {
                Part::Levels(coding) => table.codes(coding.place),
                Part::Numbers(quantity) => {
                    let known = computed.entry(Arc::as_ptr(quantity));
                    known.or_insert_with(|| quantity.in_table(table)).clone()
                }
            };
            arrays.push(term.parts.iter().map(array).collect::<Result<_>>()?);
        }
        Ok(Self { terms, arrays, count: table.rows })
    }

    /// Calls `visit` with each row, and its pairs of a column and a value, in order.
    pub(super) fn visit(&self, mut visit: impl FnMut(usize, &[(usize, f64)])) {
        let prepare = |(term, arrays): (&'t Term, &'_ Vec<Array>)| (term.width(), arrays.len());
        let sizes: Vec<_> = self.terms.iter().zip(&self.arrays).map(prepare).collect();
        let parts = self.terms.iter().flat_map(|term| &term.parts);
        let parts = parts.zip(self.arrays.iter().flatten());
        let parts: Vec<_> =
            parts.map(|(part, array)| (part, part.width(), elements(array))).collect();
        let (mut entries, mut partial, mut longer) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..self.count {
            entries.clear();
            let (mut first_column, mut rest) = (0, &parts[..]);
            for &(width, count) in &sizes {
                let own;
                (own, rest) = rest.split_at(count);
                if let [(Part::Numbers(_), 1, values)] = own {
                    entries.push((first_column, values[row]));
                } else {
                    partial.clear();
                    partial.push((0, 1.0));
                    for &(part, width, values) in own {
                        longer.clear();
                        for &(column, value) in &partial {
                            let times = |(at, x): (usize, f64)| (column * width + at, value * x);
                            if let Part::Levels(coding) = part {
                                longer.extend(coding.entries(values[row] as usize).map(times));
                            } else {
                                let cells = values[row * width..][..width].iter().copied();
                                longer.extend(cells.enumerate().map(times));
                            }
                        }
                        std::mem::swap(&mut partial, &mut longer);
                    }
                    entries.extend(partial.iter().map(|&(at, value)| (first_column + at, value)));
                }
                first_column += width;
            }
            visit(row, &entries);
        }
    }
}
