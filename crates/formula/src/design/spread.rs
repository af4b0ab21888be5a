//! How much each column varies, alone and given the others.

use std::sync::Arc;

use super::term::Rows;
use super::{Part, Table, Term};
use crate::FormulaError;
use crate::error::Result;

/// The narrowest terms are compared with each other, up to this many columns in all.
const MOST_COMPARED: usize = 600;
/// A column is a combination of others if they leave this share of its variance.
const COLLINEAR: f64 = 1e-11;
/// A column is constant if its standard deviation is this share of its mean.
const CONSTANT: f64 = 1e-14;

/// The mean, and the standard deviation with the divisor n, which is exactly 0 for a constant.
pub(crate) fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let (first, count) = (values.first().copied().unwrap_or(f64::NAN), values.len() as f64);
    let mean = first + values.iter().map(|value| value - first).sum::<f64>() / count;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt())
}

/// Of one term, with a number for each column.
#[derive(Clone, Debug)]
pub(crate) struct Spread {
    /// 0 unless the columns are centred.
    pub means: Vec<f64>,
    /// The coefficient that moves the predictor by about 1: the reciprocal of a numeric column's
    /// standard deviation, and 1 for a contrast.
    pub steps: Vec<f64>,
    /// The root of the variance inflation factor. A coefficient can be this many times larger, since
    /// other columns can cancel its effect, as those of `year` and `year²` do.
    pub inflations: Vec<f64>,
    /// For a contrast, how many times less it varies than an even split does; else 1.
    pub rarities: Vec<f64>,
}

impl Spread {
    /// Refuses a column that is constant or a combination of others, unless its term `is_excused`.
    pub(crate) fn of(
        terms: &[Term],
        is_centred: bool,
        is_excused: &[bool],
        table: &Table,
    ) -> Result<Vec<Self>> {
        let owners = terms.iter().enumerate().flat_map(|(at, term)| vec![at; term.width()]);
        let owners: Vec<_> = owners.collect();
        let name = |column: usize| {
            let first = owners.partition_point(|&owner| owner < owners[column]);
            terms[owners[column]].column_names().swap_remove(column - first)
        };
        let compared = compared(terms, is_excused, &owners);
        let Moments { means, mut deviations, products } =
            Moments::of(terms, is_centred, &owners, &compared, table)?;
        for (column, deviation) in deviations.iter_mut().enumerate() {
            let term = &terms[owners[column]];
            if !deviation.is_finite() {
                return Err(FormulaError::invalid(
                    &name(column),
                    "is too large to square; rescale it",
                ));
            } else if *deviation > CONSTANT * means[column].abs() {
                continue;
            } else if !is_excused[owners[column]] {
                return Err(constant(&name(column), term, means[column]));
            }
            *deviation = 0.0;
        }

        let mut inflations = vec![1.0; owners.len()];
        let mut factor = Factor::default();
        for (at, &column) in compared.iter().enumerate().filter(|(_, c)| deviations[**c] > 0.0) {
            let correlation = |other: usize| {
                let product = products[at.max(other) * compared.len() + at.min(other)];
                product / (deviations[column] * deviations[compared[other]])
            };
            if let Err(partners) = factor.add(at, correlation)
                && !is_excused[owners[column]]
            {
                let partners: Vec<_> =
                    partners.iter().take(5).map(|&at| name(compared[at])).collect();
                return Err(collinear(
                    &name(column),
                    &terms[owners[column]],
                    &partners,
                    is_centred,
                ));
            }
        }
        for (&at, inverse) in factor.columns.iter().zip(&factor.inverse_diagonal) {
            inflations[compared[at]] = inverse.sqrt();
        }

        let (mut spreads, mut first) = (Vec::new(), 0);
        for term in terms {
            let (own, has_numbers) =
                (first..first + term.width(), term.parts.iter().any(Part::is_numeric));
            let step = |&deviation: &f64| {
                if has_numbers && deviation > 0.0 { deviation.recip() } else { 1.0 }
            };
            let mut inflations = inflations[own.clone()].to_vec();
            if !has_numbers && !compared.contains(&first) {
                inflations.fill(inflation_by_slopes(term, terms, table)?);
            }
            let steps = deviations[own.clone()].iter().map(step).collect();
            let rarity = |&deviation: &f64| {
                if has_numbers || deviation == 0.0 { 1.0 } else { (0.5 / deviation).max(1.0) }
            };
            let rarities = deviations[own.clone()].iter().map(rarity).collect();
            spreads.push(Self { means: means[own.clone()].to_vec(), steps, inflations, rarities });
            first = own.end;
        }
        Ok(spreads)
    }
}

/// The columns to compare, with the excused ones last so that they take the blame.
fn compared(terms: &[Term], is_excused: &[bool], owners: &[usize]) -> Vec<usize> {
    let mut narrowest: Vec<_> = (0..terms.len()).collect();
    narrowest.sort_by_cached_key(|&at| terms[at].width());
    let (mut is_compared, mut count) = (vec![false; terms.len()], 0);
    for at in narrowest.into_iter().filter(|_| is_excused.contains(&false)) {
        count += terms[at].width();
        is_compared[at] = count <= MOST_COMPARED;
    }
    let mut columns: Vec<_> = (0..owners.len()).filter(|&at| is_compared[owners[at]]).collect();
    columns.sort_by_key(|&column| is_excused[owners[column]]);
    columns
}

/// For factors with too many columns to compare: their effect is that at 0 of any variable which
/// they interact with, and that may be far from its mean.
fn inflation_by_slopes(factors: &Term, terms: &[Term], table: &Table) -> Result<f64> {
    let has = |term: &Term, part: &Part| {
        term.parts.iter().any(|own| {
            matches!((own, part), (Part::Levels(a), Part::Levels(b)) if Arc::ptr_eq(&a.field, &b.field))
        })
    };
    let crossed = terms.iter().filter(|term| factors.parts.iter().all(|part| has(term, part)));
    let mut largest = 1.0_f64;
    for part in crossed.flat_map(|term| &term.parts) {
        if let Part::Numbers(quantity) = part {
            let (mean, deviation) = mean_and_deviation(super::elements(&quantity.in_table(table)?));
            largest =
                largest.max(if deviation > 0.0 { (mean / deviation).hypot(1.0) } else { 1.0 });
        }
    }
    Ok(largest)
}

fn constant(name: &str, term: &Term, value: f64) -> FormulaError {
    let problem = match term.parts.iter().all(Part::is_numeric) {
        true => format!(
            "is {value} in every row, so the data say nothing of its coefficient; leave it out"
        ),
        false => format!(
            "never varies, as when no row has that level or combination; use a group effect, as in \
             `(1 | a:b)`, or state a prior for `{}`",
            term.name
        ),
    };
    FormulaError::invalid(name, problem)
}

fn collinear(name: &str, term: &Term, partners: &[String], is_centred: bool) -> FormulaError {
    let problem = format!(
        "is a combination of `{}`{}, so the data cannot tell their coefficients apart; leave one \
         out, centre a variable that is far from 0, or state a prior for `{}`",
        partners.join("`, `"),
        if is_centred { " and a constant" } else { "" },
        term.name
    );
    FormulaError::invalid(name, problem)
}

struct Moments {
    means: Vec<f64>,
    deviations: Vec<f64>,
    /// The lower triangle of the compared columns' covariances.
    products: Vec<f64>,
}

impl Moments {
    fn of(
        terms: &[Term],
        is_centred: bool,
        owners: &[usize],
        compared: &[usize],
        table: &Table,
    ) -> Result<Self> {
        let (rows, count, size) = (Rows::new(terms, table)?, table.rows as f64, compared.len());
        // A column with an entry in every row is summed about its first value, which keeps its digits.
        let is_dense: Vec<_> =
            terms.iter().map(|term| term.parts.iter().all(Part::is_numeric)).collect();
        let [mut origins, mut sums, mut squares] = [(); 3].map(|()| vec![0.0; owners.len()]);
        let mut places = vec![None; owners.len()];
        compared.iter().enumerate().for_each(|(at, &column)| places[column] = Some(at));
        let (mut products, mut dense, mut filled) =
            (vec![0.0; size * size], vec![0.0; size], Vec::new());
        rows.visit(|row, entries| {
            for &(column, value) in entries {
                if row == 0 && is_centred && is_dense[owners[column]] {
                    origins[column] = value;
                }
                let value = value - origins[column];
                sums[column] += value;
                squares[column] += value * value;
                if let Some(at) = places[column] {
                    dense[at] = value;
                    filled.push(at);
                }
            }
            for &at in &filled {
                let (value, line) = (dense[at], &mut products[at * size..][..at]);
                line.iter_mut().zip(&dense).for_each(|(sum, other)| *sum += value * other);
            }
            filled.drain(..).for_each(|at| dense[at] = 0.0);
        });
        let shifts: Vec<_> =
            sums.iter().map(|sum| if is_centred { sum / count } else { 0.0 }).collect();
        for (at, product) in products.iter_mut().enumerate() {
            *product = *product / count - shifts[compared[at / size]] * shifts[compared[at % size]];
        }
        let deviation =
            |(square, shift): (&f64, &f64)| (square / count - shift * shift).abs().sqrt();
        Ok(Self {
            means: origins.iter().zip(&shifts).map(|(origin, shift)| origin + shift).collect(),
            deviations: squares.iter().zip(&shifts).map(deviation).collect(),
            products,
        })
    }
}

/// The Cholesky factor of a correlation matrix, grown a column at a time.
#[derive(Default)]
struct Factor {
    columns: Vec<usize>,
    rows: Vec<Vec<f64>>,
    inverse_diagonal: Vec<f64>,
}

impl Factor {
    /// Takes in a column, or gives those of which it is a combination.
    fn add(
        &mut self,
        column: usize,
        correlation: impl Fn(usize) -> f64,
    ) -> std::result::Result<(), Vec<usize>> {
        let mut row = Vec::new();
        for (&other, known) in self.columns.iter().zip(&self.rows) {
            let explained: f64 = known.iter().zip(&row).map(|(a, b)| a * b).sum();
            row.push((correlation(other) - explained) / known[row.len()]);
        }
        let left = 1.0 - row.iter().map(|x| x * x).sum::<f64>();
        // The coefficients of its regression on the others.
        let mut slopes = row.clone();
        for (at, known) in self.rows.iter().enumerate().rev() {
            slopes[at] /= known[at];
            let slope = slopes[at];
            slopes[..at].iter_mut().zip(known).for_each(|(earlier, x)| *earlier -= slope * x);
        }
        if left < COLLINEAR {
            let partners = self.columns.iter().zip(&slopes).filter(|pair| pair.1.abs() > 1e-5);
            return Err(partners.map(|pair| *pair.0).collect());
        }
        self.inverse_diagonal.iter_mut().zip(&slopes).for_each(|(sum, x)| *sum += x * x / left);
        self.inverse_diagonal.push(left.recip());
        row.push(left.sqrt());
        self.rows.push(row);
        self.columns.push(column);
        Ok(())
    }
}
