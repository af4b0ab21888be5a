//! The columns that a formula reads, checked, and with their levels.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flujo_autodiff::Array;
use flujo_core::{Column, Data, UnknownName};

use super::{contiguous, elements, vector};
use crate::error::Result;
use crate::formula::usages;
use crate::notation::{Use, Uses};
use crate::{ColumnUse, FormulaError};

/// What was learned about a column.
#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    /// Whether the model holds it as positions among the levels, and not as numbers.
    pub is_factor: bool,
    /// Empty for a column that serves only as numbers.
    pub levels: Vec<String>,
    /// Whether a term has a coefficient for its levels, so that it can get no new ones.
    pub is_closed: bool,
    /// Whether the levels came as numbers, and so have no spelling.
    is_numeric: bool,
    by_label: HashMap<String, usize>,
    /// `None` where two labels read as one number, as `07` and `7` do.
    by_number: HashMap<u64, Option<usize>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub fields: Vec<Arc<Field>>,
    /// Each field as the model holds it.
    pub values: Vec<Array>,
    /// Each field as the model takes it.
    pub data: Data,
    pub rows: usize,
    places: HashMap<String, usize>,
}

fn number_in(label: &str) -> Option<f64> {
    label.parse().ok().filter(|number: &f64| number.is_finite())
}

fn key(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

fn label_at(column: &Column, row: usize) -> String {
    match column {
        Column::Numbers(numbers) => (numbers[[row]] + 0.0).to_string(),
        Column::Labels(labels) => labels[row].clone(),
    }
}

/// The distinct labels, sorted as numbers if they all read as such.
fn distinct(column: &Column) -> Vec<String> {
    let mut levels: Vec<_> = match column {
        Column::Labels(labels) => HashSet::<_>::from_iter(&**labels).into_iter().cloned().collect(),
        Column::Numbers(numbers) => {
            let keys: HashSet<_> = numbers.iter().map(|&number| key(number)).collect();
            keys.into_iter().map(|key| f64::from_bits(key).to_string()).collect()
        }
    };
    levels.sort_unstable();
    if levels.iter().all(|level| number_in(level).is_some()) {
        levels.sort_by(|a, b| number_in(a).partial_cmp(&number_in(b)).expect("both are finite"));
    }
    levels
}

impl Field {
    fn new(
        name: &str,
        is_factor: bool,
        is_closed: bool,
        is_text: bool,
        levels: Vec<String>,
    ) -> Self {
        let mut by_number = HashMap::new();
        for (at, number) in
            levels.iter().enumerate().filter_map(|(at, l)| Some((at, number_in(l)?)))
        {
            by_number.entry(key(number)).and_modify(|place| *place = None).or_insert(Some(at));
        }
        let by_label = levels.iter().cloned().zip(0..).collect();
        let (name, is_numeric) = (name.to_owned(), !is_text);
        Self { name, is_factor, levels, is_closed, is_numeric, by_label, by_number }
    }

    fn place_of_number(&self, number: f64) -> Option<usize> {
        *self.by_number.get(&key(number))?
    }

    /// A label that is no level stands for the one that reads as the same small number. Where both
    /// are text that must be whole and have no exponent: `1.10` is not `1.1`, nor `2E1` `20`.
    fn place_of(&self, label: &str) -> Option<usize> {
        self.by_label.get(label).copied().or_else(|| {
            let number = number_in(label).filter(|number| number.abs() < 2.0_f64.powi(53))?;
            let place = self.place_of_number(number)?;
            let has_exponent =
                [label, &self.levels[place]].iter().any(|it| it.contains(['e', 'E']));
            (self.is_numeric || number.fract() == 0.0 && !has_exponent).then_some(place)
        })
    }

    /// Refuses two labels of one column that would become one level.
    fn check_spellings(&self, labels: &[String], places: &[Option<usize>]) -> Result<()> {
        let mut spellings = vec![None; self.levels.len()];
        for (row, (label, place)) in labels.iter().zip(places).enumerate() {
            let Some(&place) = place.as_ref() else { continue };
            let first = *spellings[place].get_or_insert(label);
            if first != label {
                let problem = format!(
                    "is `{label}`, and an earlier row has `{first}`, but both read as the level \
                     `{}`; spell them alike, or give the one that is new another name",
                    self.levels[place]
                );
                return Err(FormulaError::in_row(&self.name, row, problem));
            }
        }
        Ok(())
    }

    pub(crate) fn level(&self, label: &str) -> Result<usize> {
        let kind = format!("level of `{}` called", self.name);
        Ok(self.place_of(label).ok_or_else(|| UnknownName::new(&kind, label, &self.levels))?)
    }

    pub(crate) fn unseen(&self, row: usize, label: Option<&str>) -> FormulaError {
        let what = label.map_or_else(|| "a new level".to_owned(), |label| format!("`{label}`"));
        let mut shown: Vec<_> = self.levels.iter().take(8).map(String::as_str).collect();
        shown.extend((self.levels.len() > shown.len()).then_some("…"));
        let problem = format!(
            "is {what}, which is none of the levels {}; correct it, since only a group effect such \
             as `(1 | {})` can take new ones",
            shown.join(", "),
            self.name
        );
        FormulaError::in_row(&self.name, row, problem)
    }

    /// Each row's position among the levels, from the values that the model holds.
    pub(crate) fn codes(&self, values: &Array) -> Result<Array> {
        if self.is_factor {
            return match values.iter().position(|&code| code >= self.levels.len() as f64) {
                Some(row) => Err(self.unseen(row, None)),
                None => Ok(values.clone()),
            };
        }
        let code = |(row, &number): (usize, &f64)| match self.place_of_number(number) {
            Some(place) => Ok(place as f64),
            None => Err(self.unseen(row, Some(&number.to_string()))),
        };
        Ok(vector(values.iter().enumerate().map(code).collect::<Result<_>>()?))
    }

    /// The values for the model to hold, and the column with its labels spelt as the levels are.
    fn read(&self, column: &Column) -> Result<(Array, Column)> {
        if !self.is_factor {
            let numbers = self.numbers(column)?;
            return Ok((numbers.clone(), Column::Numbers(numbers)));
        }
        let places: Vec<_> = match column {
            Column::Labels(labels) => labels.iter().map(|label| self.place_of(label)).collect(),
            Column::Numbers(numbers) => numbers.iter().map(|&x| self.place_of_number(x)).collect(),
        };
        if let Some(row) = places.iter().position(Option::is_none).filter(|_| self.is_closed) {
            return Err(self.unseen(row, Some(&label_at(column, row))));
        }
        let is_respelt = match column {
            Column::Labels(labels) => {
                labels.iter().zip(&places).any(|(l, at)| at.is_some_and(|at| self.levels[at] != *l))
            }
            Column::Numbers(_) => self.levels.iter().any(|level| {
                number_in(level).is_some_and(|number| (number + 0.0).to_string() != *level)
            }),
        };
        if let (true, Column::Labels(labels)) = (is_respelt, column) {
            self.check_spellings(labels, &places)?;
        }
        let spelt = |(row, place): (usize, &Option<usize>)| {
            place.map_or_else(|| label_at(column, row), |at| self.levels[at].clone())
        };
        let column = match is_respelt {
            true => Column::Labels(places.iter().enumerate().map(spelt).collect()),
            false => column.clone(),
        };
        let codes = places.iter().map(|place| place.unwrap_or(self.levels.len()) as f64);
        Ok((vector(codes.collect()), column))
    }

    fn numbers(&self, column: &Column) -> Result<Array> {
        let fail = |row: usize, problem: &str| {
            FormulaError::in_row(
                &self.name,
                row,
                format!("is `{}`, {problem}", label_at(column, row)),
            )
        };
        let numbers = match column {
            Column::Numbers(numbers) => contiguous(numbers),
            Column::Labels(labels) => {
                let number = |(row, label): (usize, &String)| {
                    number_in(label).ok_or_else(|| fail(row, "but the formula needs a number here"))
                };
                vector(labels.iter().enumerate().map(number).collect::<Result<_>>()?)
            }
        };
        match elements(&numbers).iter().position(|number| !number.is_finite()) {
            Some(row) => Err(fail(row, "but data must be finite; correct or drop that row")),
            None => Ok(numbers),
        }
    }
}

impl Table {
    /// The named columns, which have one length, and the rows in which one of them is missing. Such
    /// a row is an error with the `way_out`, unless there is none.
    pub(crate) fn select<'n>(
        names: impl IntoIterator<Item = &'n str>,
        data: &Data,
        way_out: Option<&str>,
    ) -> Result<(Data, Vec<usize>)> {
        let (mut selected, mut gaps, mut first) = (Data::new(), Vec::new(), None);
        for name in names {
            let known = || UnknownName::new("column", name, data.iter().map(|column| column.0));
            let column = data.get(name).ok_or_else(known)?;
            let (rows, missing): (_, Vec<_>) = match column {
                Column::Numbers(numbers) if numbers.ndim() != 1 => {
                    return Err(FormulaError::invalid(
                        name,
                        "must be a list with a value for each row",
                    ));
                }
                Column::Numbers(all) => {
                    let numbers = contiguous(all);
                    let rows = elements(&numbers).iter().enumerate();
                    (all.len(), rows.filter(|cell| cell.1.is_nan()).map(|cell| cell.0).collect())
                }
                Column::Labels(all) => {
                    let is_missing = |&row: &usize| all[row].is_empty() || all[row] == "NaN";
                    (all.len(), (0..all.len()).filter(is_missing).collect())
                }
            };
            let (other, expected) = *first.get_or_insert((name, rows));
            if rows != expected {
                let problem = format!("has {rows} rows, but `{other}` has {expected}");
                return Err(FormulaError::invalid(name, problem));
            }
            if let Some((&row, way_out)) = missing.first().zip(way_out) {
                let problem = format!("is missing ({} such in all); {way_out}", missing.len());
                return Err(FormulaError::in_row(name, row, problem));
            }
            gaps.extend(missing);
            selected.insert(name, column);
        }
        gaps.sort_unstable();
        gaps.dedup();
        Ok((selected, gaps))
    }

    /// The data without these rows, which are sorted.
    pub(crate) fn without(data: Data, dropped: &[usize]) -> Data {
        fn kept<'c, T: Clone + 'c, All: FromIterator<T>>(
            cells: impl IntoIterator<Item = &'c T>,
            dropped: &[usize],
        ) -> All {
            let rows = cells.into_iter().enumerate();
            rows.filter(|row| dropped.binary_search(&row.0).is_err())
                .map(|row| row.1.clone())
                .collect()
        }
        if dropped.is_empty() {
            return data;
        }
        data.iter().fold(Data::new(), |rest, (name, column)| match column {
            Column::Numbers(numbers) => rest.with(name, kept::<_, Column>(numbers, dropped)),
            Column::Labels(labels) => rest.with(name, Column::Labels(kept(&**labels, dropped))),
        })
    }

    /// Learns the fields from [selected](Table::select) columns.
    pub(crate) fn learn(uses: &Uses<'_>, data: &Data) -> Result<Self> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        uses.iter().for_each(|&(name, how)| by_name.entry(name).or_default().push(how));
        let mut fields = Vec::new();
        for (name, usage) in usages(uses) {
            let (column, uses) = (data.get(&name).expect("it was selected"), &by_name[&*name]);
            let is_text = column.numbers().is_none();
            let is_factor = usage == ColumnUse::Categories || usage == ColumnUse::Any && is_text;
            let is_closed = uses.iter().any(|how| matches!(how, Use::Levels(_)))
                || usage == ColumnUse::Any && is_text;
            let mut stated = uses.iter().filter_map(|how| match how {
                Use::Levels(levels) => *levels,
                _ => None,
            });
            let levels = match stated.next() {
                Some(levels) if stated.any(|other| other != levels) => {
                    return Err(FormulaError::invalid(&name, "has two lists of levels; give one"));
                }
                Some(levels) => levels.to_vec(),
                None if is_factor || is_closed => distinct(column),
                None => Vec::new(),
            };
            fields.push(Arc::new(Field::new(&name, is_factor, is_closed, is_text, levels)));
        }
        Self::read(fields, data)
    }

    /// The same fields in other rows. A field that is not among the `data` is left empty.
    pub(crate) fn like(&self, data: &Data) -> Result<Self> {
        Self::read(self.fields.clone(), data)
    }

    fn read(fields: Vec<Arc<Field>>, given: &Data) -> Result<Self> {
        let (mut values, mut data) = (Vec::new(), Data::new());
        for field in &fields {
            let read = given.get(&field.name).map(|column| field.read(column)).transpose()?;
            values.push(read.as_ref().map_or_else(|| vector(Vec::new()), |read| read.0.clone()));
            read.into_iter().for_each(|read| data.insert(&field.name, read.1));
        }
        let rows = values.iter().map(Array::len).max().unwrap_or(0);
        let places = fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        Ok(Self { fields, values, data, rows, places })
    }

    /// The position of a column that the formula names.
    pub(crate) fn place(&self, name: &str) -> usize {
        self.places[name]
    }

    pub(crate) fn codes(&self, place: usize) -> Result<Array> {
        self.fields[place].codes(&self.values[place])
    }
}
