//! K-fold cross-validation.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use flujo_core::{Purpose, Seed};
use rand::seq::SliceRandom;

use crate::blocks::names_or_numbers;
use crate::error::{Result, at_least, same_shape};
use crate::refit::hold_out_each;
use crate::{Criterion, Elpd, Fingerprint, Refit};

/// A split of the rows into two or more folds, none empty. Score every model on the same split.
///
/// ```
/// use flujo_core::Seed;
/// use flujo_model_comparison::Folds;
///
/// let folds = Folds::by_group(&["a", "b", "a", "c", "b", "c"], 3, 1)?;
/// assert_eq!(folds.of_each_row(), [0, 1, 0, 2, 1, 2]);
/// # Ok::<(), flujo_model_comparison::ComparisonError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    /// Numbered in order of first appearance, so that equal splits are equal.
    of_each_row: Vec<usize>,
    count: usize,
}

impl Folds {
    /// Deals rows at random into folds whose sizes differ by at most one.
    ///
    /// # Errors
    ///
    /// If there are fewer than two folds, or fewer rows than folds.
    pub fn random(rows: usize, folds: usize, seed: u64) -> Result<Self> {
        Self::stratified(&vec![(); rows], folds, seed)
    }

    /// Deals rows at random, so that each fold has its share of every stratum, to within one row.
    ///
    /// # Errors
    ///
    /// As [`Folds::random`].
    pub fn stratified<T: Hash + Eq>(strata: &[T], folds: usize, seed: u64) -> Result<Self> {
        at_least("folds", folds, 2)?;
        at_least("rows for these folds", strata.len(), folds)?;
        let (strata, _) = numbered(strata);
        let mut order = shuffled(strata.len(), seed);
        order.sort_by_key(|&row| strata[row]);
        let mut of_each_row = vec![0; order.len()];
        order.iter().enumerate().for_each(|(turn, &row)| of_each_row[row] = turn % folds);
        Self::given(&of_each_row)
    }

    /// Keeps each group's rows in one fold, which asks how well a new group is predicted. Groups
    /// are taken in random order, each by the fold that has the fewest rows so far.
    ///
    /// # Errors
    ///
    /// If there are fewer than two folds, or fewer groups than folds.
    pub fn by_group<T: Hash + Eq>(groups: &[T], folds: usize, seed: u64) -> Result<Self> {
        at_least("folds", folds, 2)?;
        let (groups, count) = numbered(groups);
        at_least("groups for these folds", count, folds)?;
        let mut sizes = vec![0; count];
        groups.iter().for_each(|&group| sizes[group] += 1);
        let mut loads: BTreeSet<(usize, usize)> = (0..folds).map(|fold| (0, fold)).collect();
        let mut of_each_group = vec![0; count];
        for group in shuffled(count, seed) {
            let (load, fold) = loads.pop_first().unwrap_or_default();
            of_each_group[group] = fold;
            loads.insert((load + sizes[group], fold));
        }
        Self::given(&groups.iter().map(|&group| of_each_group[group]).collect::<Vec<_>>())
    }

    /// A fold for each distinct label. With groups as labels, that leaves out one group at a time.
    ///
    /// # Errors
    ///
    /// If there are fewer than two distinct labels.
    pub fn given<T: Hash + Eq>(labels: &[T]) -> Result<Self> {
        let (of_each_row, count) = numbered(labels);
        at_least("folds", count, 2)?;
        Ok(Self { of_each_row, count })
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Each row's fold. Folds are numbered from 0, in order of their first rows.
    pub fn of_each_row(&self) -> &[usize] {
        &self.of_each_row
    }
}

/// Each label's number in order of first appearance, and how many are distinct.
fn numbered<T: Hash + Eq>(labels: &[T]) -> (Vec<usize>, usize) {
    let mut known = HashMap::new();
    let number = |label| {
        let next = known.len();
        *known.entry(label).or_insert(next)
    };
    (labels.iter().map(number).collect(), known.len())
}

fn shuffled(count: usize, seed: u64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(&mut Seed(seed).stream(Purpose::Folds, 0));
    order
}

/// Refits without each fold, in parallel, and scores each of its rows alone.
///
/// # Errors
///
/// If the folds are of another number of rows, a refit fails, or a held-out row is impossible.
pub fn k_fold(model: &dyn Refit, folds: &Folds) -> Result<Elpd> {
    same_shape("the number of rows in the folds", &[model.rows()], &[folds.of_each_row.len()])?;
    let names = names_or_numbers(model.row_names(), model.rows())?;
    let mut members = Vec::from_iter((0..folds.count).map(|fold| (fold, Vec::new())));
    folds.of_each_row.iter().enumerate().for_each(|(row, &fold)| members[fold].1.push(row));
    let results = hold_out_each(model, &members, &names)?;
    let results = results.into_iter().collect::<Result<Vec<_>>>()?;

    let split = Fingerprint::of(folds.of_each_row.iter().map(|&fold| fold as f64)).0;
    let draws = results.iter().map(|fold| fold.draws).min().unwrap_or(0);
    let mut estimate = Elpd::new(Criterion::KFold { folds: folds.count, split }, Vec::new(), draws);
    (estimate.fingerprint, estimate.refits) = (model.fingerprint(), folds.count);
    let has_pit = results.iter().all(|fold| !fold.pit.is_empty());
    let mut taken = vec![0; folds.count];
    for &fold in &folds.of_each_row {
        estimate.rows.push(results[fold].scores[taken[fold]].clone());
        estimate.pit.extend(has_pit.then(|| results[fold].pit[taken[fold]]));
        taken[fold] += 1;
    }
    for (fold, result) in results.into_iter().enumerate() {
        estimate
            .warnings
            .extend(result.warning.map(|why| format!("the fit without fold {fold}: {why}")));
    }
    Ok(estimate)
}
