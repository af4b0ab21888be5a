//! A function of columns, with all that it learned from the training rows.

use std::sync::Arc;

use flujo_autodiff::Array;

use super::basis::Basis;
use super::{Field, Table, contiguous, elements, mean_and_deviation, vector};
use crate::FormulaError;
use crate::error::Result;
use crate::notation::{BasisSettings, Named, Operator, Value};

/// A test of each value, and what follows "but" where it fails.
pub(crate) type Condition = (fn(f64) -> bool, &'static str);

const FINITE: Condition = (f64::is_finite, "it must be finite; correct or drop that row");

#[derive(Debug)]
pub(crate) struct Quantity {
    /// The name of the value, to which any basis is applied.
    pub name: String,
    /// The fields that it reads, with their places in the table.
    pub sources: Vec<(usize, Arc<Field>)>,
    step: Step,
    condition: Condition,
    /// The values that a process can take, with the setting that widens them.
    range: Option<([f64; 2], &'static str)>,
    basis: Option<Basis>,
}

/// A [`Value`] whose columns are positions among the sources.
#[derive(Clone, Debug)]
enum Step {
    Number(f64),
    Source(usize),
    /// A number for each level.
    Lookup(usize, Vec<f64>),
    Apply(fn(f64) -> f64, Box<Step>),
    Chain(Box<Step>, Vec<(Operator, Step)>),
}

impl Step {
    fn at(&self, sources: &[&[f64]], row: usize) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Source(source) => sources[*source][row],
            Self::Lookup(source, values) => values[sources[*source][row] as usize],
            Self::Apply(function, inner) => function(inner.at(sources, row)),
            Self::Chain(first, rest) => rest.iter().fold(first.at(sources, row), |left, link| {
                link.0.apply(left, link.1.at(sources, row))
            }),
        }
    }
}

impl Quantity {
    pub(crate) fn learn(named: &Named, table: &Table) -> Result<Self> {
        let (name, step) = (named.name.clone(), Step::Number(0.0));
        let mut quantity =
            Self { name, sources: Vec::new(), step, condition: FINITE, range: None, basis: None };
        quantity.step = quantity.step_of(&named.value, table)?;
        Ok(quantity)
    }

    pub(crate) fn requiring(self, condition: Condition) -> Self {
        Self { condition, ..self }
    }

    pub(crate) fn within(self, range: Option<([f64; 2], &'static str)>) -> Self {
        Self { range, ..self }
    }

    pub(crate) fn expanded(
        self,
        term: &str,
        settings: &BasisSettings,
        table: &Table,
    ) -> Result<Self> {
        let basis = Basis::learn(settings, elements(&self.in_table(table)?));
        Ok(Self {
            basis: Some(basis.map_err(|problem| FormulaError::invalid(term, problem))?),
            ..self
        })
    }

    fn source(&mut self, name: &str, table: &Table) -> (usize, Arc<Field>) {
        let place = table.place(name);
        let at = self.sources.iter().position(|source| source.0 == place).unwrap_or_else(|| {
            self.sources.push((place, Arc::clone(&table.fields[place])));
            self.sources.len() - 1
        });
        (at, Arc::clone(&table.fields[place]))
    }

    fn step_of(&mut self, value: &Value, table: &Table) -> Result<Step> {
        Ok(match value {
            Value::Number(number) => Step::Number(*number),
            Value::Column(name) => Step::Source(self.source(name, table).0),
            Value::Is(name, level) => {
                let (source, field) = self.source(name, table);
                let wanted = field.level(level)?;
                if !field.is_factor {
                    let number = Step::Number(field.levels[wanted].parse().unwrap_or(f64::NAN));
                    return Ok(Step::Chain(
                        Step::Source(source).into(),
                        vec![(Operator::Equal, number)],
                    ));
                }
                Step::Lookup(
                    source,
                    (0..field.levels.len()).map(|at| f64::from(at == wanted)).collect(),
                )
            }
            Value::Coded(name, words) => {
                let (source, field) = self.source(name, table);
                let code = |level: &String| {
                    let word = words.iter().find(|word| word.0.eq_ignore_ascii_case(level));
                    word.map_or_else(|| level.parse().unwrap_or(f64::NAN), |word| word.1)
                };
                match field.is_factor {
                    true => Step::Lookup(source, field.levels.iter().map(code).collect()),
                    false => Step::Source(source),
                }
            }
            Value::Apply(function, inner) => {
                Step::Apply(*function, self.step_of(inner, table)?.into())
            }
            Value::Chain(first, rest) => {
                let first = self.step_of(first, table)?.into();
                let rest = rest.iter().map(|link| Ok((link.0, self.step_of(&link.1, table)?)));
                Step::Chain(first, rest.collect::<Result<_>>()?)
            }
            Value::Standardised { inner, is_centred, is_scaled } => {
                self.step = self.step_of(inner, table)?;
                let (mean, deviation) = mean_and_deviation(elements(&self.in_table(table)?));
                let centre = if *is_centred { mean } else { 0.0 };
                let scale = if *is_scaled { deviation.hypot(mean - centre) } else { 1.0 };
                if scale == 0.0 {
                    let problem = "scales a column that is the same in every row; leave it out";
                    return Err(FormulaError::invalid(&self.name, problem));
                }
                let links = [(Operator::Minus, centre), (Operator::Over, scale)];
                Step::Chain(
                    self.step.clone().into(),
                    links.map(|l| (l.0, Step::Number(l.1))).into(),
                )
            }
        })
    }

    /// The number of columns, if it is a basis.
    pub(crate) fn basis_width(&self) -> Option<usize> {
        self.basis.as_ref().map(Basis::width)
    }

    /// The place of the column that it is, if it computes nothing.
    pub(crate) fn as_column(&self) -> Option<usize> {
        matches!((&self.step, &self.basis), (Step::Source(_), None)).then(|| self.sources[0].0)
    }

    /// Its number, if it reads no column.
    pub(crate) fn as_number(&self) -> Option<f64> {
        self.sources.is_empty().then(|| self.step.at(&[], 0))
    }

    pub(crate) fn in_table(&self, table: &Table) -> Result<Array> {
        let arrays: Vec<_> =
            self.sources.iter().map(|source| table.values[source.0].clone()).collect();
        self.evaluate(&arrays, table.rows)
    }

    /// A vector, or for a basis a matrix, from the values of the sources.
    pub(crate) fn evaluate(&self, arrays: &[Array], rows: usize) -> Result<Array> {
        let checked = |((_, field), array): (&(usize, Arc<Field>), &Array)| match field.is_factor {
            _ if array.shape() != [rows] => Err(FormulaError::invalid(
                &field.name,
                format!("must have {rows} rows, as the others"),
            )),
            true => field.codes(&contiguous(array)),
            false => Ok(contiguous(array)),
        };
        let arrays: Vec<_> = self.sources.iter().zip(arrays).map(checked).collect::<Result<_>>()?;
        let sources: Vec<_> = arrays.iter().map(elements).collect();
        let values = match self.step {
            Step::Source(source) => arrays[source].clone(),
            ref step => vector((0..rows).map(|row| step.at(&sources, row)).collect()),
        };
        let (x, (test, requirement)) = (elements(&values), self.condition);
        if let Some(row) = x.iter().position(|&value| !test(value)) {
            return Err(self.unfit(&sources, row, requirement));
        }
        if let Some(([lower, upper], setting)) = self.range
            && let Some(row) =
                x.iter().position(|&x| (lower - x).max(x - upper) > 5e-10 * (upper - lower))
        {
            let requirement =
                format!("the process holds only from {lower} to {upper}; fit it with {setting}");
            return Err(self.unfit(&sources, row, &requirement));
        }
        let Some(basis) = &self.basis else { return Ok(values) };
        let mut matrix = vec![0.0; rows * basis.width()];
        for (row, cells) in matrix.chunks_mut(basis.width()).enumerate() {
            basis.fill(x[row], cells).map_err(|problem| self.unfit(&sources, row, &problem))?;
        }
        Ok(Array::from_shape_vec(vec![rows, basis.width()], matrix).expect("it has this size"))
    }

    fn unfit(&self, sources: &[&[f64]], row: usize, requirement: &str) -> FormulaError {
        let value = self.step.at(sources, row);
        let Some((_, field)) = self.sources.first() else {
            return FormulaError::invalid(&self.name, format!("is {value}, but {requirement}"));
        };
        let cell = match field.is_factor {
            true => format!("`{}`", field.levels[sources[0][row] as usize]),
            false => sources[0][row].to_string(),
        };
        let problem = match self.name == field.name {
            true => format!("is {cell}, but {requirement}"),
            false => format!("is {cell}, and `{}` is {value} there, but {requirement}", self.name),
        };
        FormulaError::in_row(&field.name, row, problem)
    }
}
