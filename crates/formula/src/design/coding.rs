//! Which columns a factor gives in each term, so that the whole design has full rank.
//!
//! A term of factors a and b spans the pieces 1, a, b and a:b, each in contrasts. It contributes
//! those that no earlier term with the same numeric variables has. Two pieces that differ in one
//! factor merge into one, in which that factor has a column for every level. This is the rule of
//! patsy and formulae.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Field, Part, Quantity, Table, Term};
use crate::FormulaError;
use crate::error::Result;
use crate::limits::COLUMNS;
use crate::notation::{Atom, AtomKind, Contrast, Named, Value};

/// The columns of one factor in one term.
#[derive(Clone, Debug)]
pub(crate) struct Coding {
    pub place: usize,
    pub field: Arc<Field>,
    pub is_sum: bool,
    /// The reference, or the level that a sum contrast leaves out.
    pub special: usize,
    /// Whether the columns span a constant. For a sum contrast, the first is then that constant.
    pub is_full: bool,
}

impl Coding {
    pub(crate) fn levels(&self) -> usize {
        self.field.levels.len()
    }

    pub(crate) fn width(&self) -> usize {
        self.levels() - usize::from(!self.is_full)
    }

    /// The column that belongs to a level. The special one has none, unless all levels have.
    pub(crate) fn column_of(&self, level: usize) -> Option<usize> {
        match (self.is_full, self.is_sum) {
            (true, false) => Some(level),
            _ if level == self.special => None,
            _ => Some(level - usize::from(level > self.special) + usize::from(self.is_full)),
        }
    }

    /// The columns that are not 0 at a level, with their values, in order.
    pub(crate) fn entries(&self, level: usize) -> impl Iterator<Item = (usize, f64)> {
        let (own, has_mean) = (self.column_of(level), self.is_sum && self.is_full);
        let end = if own.is_none() && self.is_sum { self.width() } else { 0 };
        let ones = has_mean.then_some(0).into_iter().chain(own).map(|column| (column, 1.0));
        ones.chain((usize::from(has_mean)..end).map(|column| (column, -1.0)))
    }

    pub(crate) fn labels(&self) -> Vec<String> {
        let own = (0..self.levels()).filter(|&level| self.column_of(level).is_some());
        let mean = (self.is_sum && self.is_full).then(|| "mean".to_owned());
        mean.into_iter().chain(own.map(|level| self.field.levels[level].clone())).collect()
    }
}

/// A formula's atoms by name, with what they learned.
pub(crate) struct Atoms(Vec<(String, Part)>);

impl Atoms {
    pub(crate) fn learn(atoms: &[Atom], table: &Table) -> Result<Self> {
        let learn = |atom: &Atom| Ok((atom.name.clone(), part(atom, table)?));
        atoms.iter().map(learn).collect::<Result<_>>().map(Self)
    }

    /// The coded terms. An interaction may give several, or none if earlier ones span it.
    pub(crate) fn code(&self, terms: &[Vec<usize>], has_intercept: bool) -> Result<Vec<Term>> {
        let is_factor = |atom: &usize| matches!(self.0[*atom].1, Part::Levels(_));
        let sorted = |mut atoms: Vec<usize>| {
            atoms.sort_unstable();
            atoms
        };
        let numeric = terms.iter().filter(|term| !term.iter().any(is_factor));
        let mut spanned: HashSet<_> = numeric.map(|term| sorted(term.clone())).collect();
        spanned.extend(has_intercept.then(Vec::new));
        let (mut coded, mut columns) = (Vec::new(), 0_usize);
        // As in R, `a:b + a` is `a + a:b`: a stated term is never swallowed by one that contains it.
        let with_margins = |term: &Vec<usize>| {
            let is_margin = |other: &&Vec<usize>| {
                other.len() < term.len()
                    && other.iter().any(is_factor)
                    && other.iter().all(|atom| term.contains(atom))
                    && term.iter().all(|atom| is_factor(atom) || other.contains(atom))
            };
            let mut margins: Vec<_> = terms.iter().filter(is_margin).cloned().collect();
            margins.sort_by_key(Vec::len);
            margins.into_iter().chain([term.clone()])
        };
        for term in terms.iter().flat_map(with_margins) {
            let (factors, numbers): (Vec<_>, Vec<_>) = term.iter().copied().partition(is_factor);
            let within = |set: u32| (0..factors.len()).filter(move |at| set >> at & 1 == 1);
            let atoms_of = |set: u32| within(set).map(|at| factors[at]).chain(numbers.clone());
            let mut sets: Vec<u32> = (0..1 << factors.len()).collect();
            sets.retain(|&set| {
                spanned.insert(sorted(atoms_of(set).collect())) || factors.is_empty()
            });
            sets.sort_by_key(|set| (set.count_ones(), std::cmp::Reverse(set.reverse_bits())));
            for (set, full) in merged(sets) {
                let is_whole = set.count_ones() as usize == factors.len();
                let atoms = if is_whole { term.clone() } else { atoms_of(set).collect() };
                let part = |atom: &usize| match self.0[*atom].1.clone() {
                    Part::Levels(coding) => {
                        let is_full = within(full).any(|at| factors[at] == *atom);
                        Part::Levels(Coding { is_full, ..coding })
                    }
                    numbers => numbers,
                };
                let names: Vec<_> = atoms.iter().map(|&atom| self.0[atom].0.as_str()).collect();
                let term = Term { name: names.join(":"), parts: atoms.iter().map(part).collect() };
                columns = COLUMNS.check(columns.saturating_add(term.cells()))?;
                coded.push(term);
            }
        }
        Ok(coded)
    }
}

/// Merges pieces, each a set of factors, into pairs of a set and those in it that are coded in full.
fn merged(sets: Vec<u32>) -> Vec<(u32, u32)> {
    let mut pieces: Vec<_> = sets.into_iter().map(|set| (set, 0)).collect();
    let absorbs = |long: (u32, u32), short: (u32, u32)| {
        long.1 == short.1 && long.0 & short.0 == short.0 && (long.0 ^ short.0).count_ones() == 1
    };
    while let Some((short, long)) = (0..pieces.len()).find_map(|short| {
        (short + 1..pieces.len())
            .find(|&long| absorbs(pieces[long], pieces[short]))
            .map(|l| (short, l))
    }) {
        pieces[long].1 |= pieces[long].0 ^ pieces[short].0;
        pieces.remove(short);
    }
    pieces
}

fn part(atom: &Atom, table: &Table) -> Result<Part> {
    let factor = |column: &str, contrast: &Contrast| {
        let place = table.place(column);
        let field = Arc::clone(&table.fields[place]);
        if let [only] = &field.levels[..] {
            let problem = format!("is `{only}` in every row, so it explains nothing; leave it out");
            return Err(FormulaError::invalid(&atom.name, problem));
        }
        let special = match &contrast.level {
            Some(level) => field.level(level)?,
            None if contrast.is_sum => field.levels.len() - 1,
            None => 0,
        };
        Ok(Part::Levels(Coding { place, field, is_sum: contrast.is_sum, special, is_full: false }))
    };
    let quantity = match &atom.kind {
        AtomKind::Factor { column, contrast, .. } => return factor(column, contrast),
        AtomKind::Column(column) if table.fields[table.place(column)].is_factor => {
            return factor(column, &Contrast::default());
        }
        AtomKind::Column(column) => Quantity::learn(
            &Named { name: column.clone(), value: Value::Column(column.clone()) },
            table,
        )?,
        AtomKind::Numbers(named, None) => Quantity::learn(named, table)?,
        AtomKind::Numbers(named, Some(settings)) => {
            Quantity::learn(named, table)?.expanded(&atom.name, settings, table)?
        }
    };
    Ok(Part::Numbers(Arc::new(quantity)))
}
