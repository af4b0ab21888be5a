//! Effects that vary by group.
//!
//! Correlated effects are stated one after another, each normal given those before it. That is the
//! same as one multivariate normal, but lets warm-up choose how far to centre each effect of each
//! group, and lets a prediction draw new groups.

use flujo_core::Dimension;
use flujo_distributions::Normal;
use flujo_model::{Builder, Expr, Factor};

use super::inputs::Inputs;
use super::outcome::Scale;
use super::predictor::{WIDTH, check_size};
use super::prior::{Family, Prior};
use super::priors::{Priors, Range, Unknown, rounded};
use super::variable_name;
use crate::FormulaError;
use crate::design::{Atoms, Spread, Table, Term};
use crate::error::Result;
use crate::limits::{EFFECTS, VARYING};
use crate::notation::RightSide;

/// A slope's variable is far from 0 if its mean is this many standard deviations away.
const FAR: f64 = 10.0;

/// Groups are tested for nesting in this many of the next coarser groupings.
const OUTER: usize = 4;

pub(super) struct GroupEffects {
    columns: Vec<String>,
    pub terms: Vec<Term>,
    effects: Vec<Effect>,
    correlation: Option<Unknown>,
    pub notes: Vec<String>,
}

struct Effect {
    name: String,
    /// The name without the groups.
    label: String,
    /// A term and one of its columns, unless this is the intercept.
    column: Option<(usize, usize)>,
    deviation: Unknown,
}

/// An effect in each group, plus those of the groups that it lies within.
struct Total<'g> {
    label: String,
    groups: Factor<'g>,
    values: Expr<'g>,
}

impl<'g> Total<'g> {
    /// Its value for each of the `inner` groups, if each of them lies within one of its own.
    fn over(&self, m: &Builder<'g>, inner: &Factor<'g>) -> Option<Expr<'g>> {
        let (outer, rows) = (m.value_of((&self.groups).into())?, m.value_of(inner.into())?);
        let mut parents = vec![None; inner.levels().length()];
        let mut pairs = rows.iter().zip(&outer);
        pairs.all(|(&own, &parent)| *parents[own as usize].get_or_insert(parent) == parent).then(
            || {
                self.values.take(
                    m.constant(Vec::from_iter(parents.iter().map(|parent| parent.unwrap_or(0.0)))),
                )
            },
        )
    }
}

impl GroupEffects {
    pub(super) fn learn_all(
        side: &RightSide,
        atoms: &Atoms,
        (prefix, scale): (&str, Scale),
        table: &Table,
        priors: &mut Priors,
    ) -> Result<Vec<Self>> {
        let (mut all, mut count) = (Vec::<Self>::new(), 0);
        for stated in &side.groups {
            let group = stated.columns.join(":");
            let values = stated.columns.iter().map(|column| &table.values[table.place(column)]);
            if values.clone().all(|values| values.iter().all(|value| *value == values[[0]])) {
                let problem = "has one group, so nothing can vary by it; leave that term out";
                return Err(FormulaError::invalid(&group, problem));
            }
            let is_centred = side
                .groups
                .iter()
                .any(|other| other.has_intercept && other.has_same_grouping(stated));
            let terms = atoms.code(&stated.terms, is_centred)?;
            let own =
                terms.iter().map(Term::width).sum::<usize>() + usize::from(stated.has_intercept);
            count = VARYING.check(count + EFFECTS.check(own)?)?;
            check_size(&terms, 1, table)?;
            let spreads = Spread::of(&terms, is_centred, &vec![false; terms.len()], table)?;

            // Each effect's label, its term's name, its column, and its likely size in units.
            let (mut sizes, mut notes, mut at_zero) = (Vec::new(), Vec::new(), 1.0_f64);
            for (at, (term, spread)) in terms.iter().zip(&spreads).enumerate() {
                for (column, label) in term.column_names().into_iter().enumerate() {
                    let size = spread.steps[column] * spread.inflations[column];
                    at_zero = at_zero.hypot(spread.means[column] * size);
                    if (spread.means[column] * spread.steps[column]).abs() > FAR {
                        notes.push(format!(
                            "`{label}` is far from 0, where the intercepts of `{group}` apply; \
                             `center({label})` gives the usual model, and samples better"
                        ));
                    }
                    sizes.push((variable_name(&label), &*term.name, Some((at, column)), size));
                }
            }
            if stated.has_intercept {
                sizes.insert(0, ("1".to_owned(), "1", None, at_zero));
            }
            let mut effects = Vec::new();
            for (label, term, column, size) in &sizes {
                let name = variable_name(&format!("{prefix}{label}|{group}"));
                let prior = Prior::new(Family::HalfNormal, &[rounded(WIDTH * scale.unit * size)]);
                let typical = 0.3 * scale.reach * scale.unit * size;
                let deviation =
                    Unknown::new(&format!("{name}_sigma"), Range::Positive, prior, typical);
                let (own, whole_term) =
                    (deviation.name.clone(), format!("{prefix}{term}|{group}_sigma"));
                let deviation = priors.settle_as(deviation, &own, &[whole_term])?;
                effects.push(Effect { name, label: label.clone(), column: *column, deviation });
            }
            let mut correlation = None;
            if stated.is_correlated && effects.len() > 1 {
                let earlier =
                    all.iter().filter(|e| e.correlation.is_some() && e.columns == stated.columns);
                let number = Some(earlier.count() + 1).filter(|number| *number > 1);
                let number = number.map_or_else(String::new, |number| format!("_{number}"));
                let prior = Prior::new(Family::Lkj, &[2.0]);
                let unknown = Unknown::new(
                    &format!("{prefix}{group}_corr{number}"),
                    Range::Correlation,
                    prior,
                    1.0,
                );
                let axis = |side| {
                    Dimension::labelled(
                        &format!("{}_{side}", unknown.name),
                        sizes.iter().map(|s| &s.0),
                    )
                };
                let dimensions = vec![axis("row"), axis("column")];
                correlation = Some(priors.settle(Unknown { dimensions, ..unknown })?);
            }
            all.push(Self {
                columns: stated.columns.clone(),
                terms: terms.clone(),
                effects,
                correlation,
                notes,
            });
        }
        Ok(all)
    }

    pub(super) fn count(&self) -> usize {
        self.effects.len()
    }

    /// What each effect adds to each row. The coarsest groups are stated first.
    pub(super) fn state_all<'g>(all: &[Self], inputs: &mut Inputs<'_, 'g>) -> Vec<Expr<'g>> {
        let (mut all, mut totals) = (Vec::from_iter(all), Vec::new());
        all.sort_by_cached_key(|one| inputs.groups(&one.columns).levels().length());
        all.into_iter().flat_map(|one| one.state(inputs, &mut totals)).collect()
    }

    fn state<'g>(&self, inputs: &mut Inputs<'_, 'g>, totals: &mut Vec<Total<'g>>) -> Vec<Expr<'g>> {
        let (m, groups) = (inputs.m, inputs.groups(&self.columns));
        let deviations: Vec<_> =
            self.effects.iter().map(|effect| inputs.unknown(&effect.deviation)).collect();
        // Both triangles are read, so that a diagnosis finds no element unused.
        let correlation = self.correlation.as_ref().map(|correlation| inputs.unknown(correlation));
        let factor = correlation.map(|matrix| ((matrix + matrix.transpose()) * 0.5).cholesky());
        // With uₖ = σₖ Σⱼ Lₖⱼ wⱼ for standard normal w, the earlier effects give w₀ … wₖ₋₁.
        let (mut standard, mut parts) = (Vec::<Expr<'g>>::new(), Vec::new());
        for (at, (effect, deviation)) in self.effects.iter().zip(deviations).enumerate() {
            let (mean, spread) = match factor.filter(|_| at > 0).map(|factor| factor.at(at)) {
                Some(row) => {
                    let earlier =
                        standard.iter().enumerate().map(|(j, &w)| deviation * row.at(j) * w);
                    (earlier.sum(), deviation * row.at(at))
                }
                None => (Expr::from(0.0), deviation),
            };
            // A group within another is sampled with that one's effect added, since the data fix
            // the sum far better than the parts.
            let mut outer =
                totals.iter().rev().filter(|total| total.label == effect.label).take(OUTER);
            let outer = outer.find_map(|total| total.over(m, &groups)).unwrap_or(0.0.into());
            let around = m.around(-outer, effect.deviation.scales[0]);
            let values = around.param(&effect.name, &groups, Normal::<Expr>::new(mean, spread));
            let label = effect.label.clone();
            totals.push(Total { label, groups: groups.clone(), values: values + outer });
            standard.push((values - mean) / spread);
            let by_row = inputs.record(&effect.name, values).take(&groups);
            parts.push(match effect.column {
                Some((term, column)) => by_row * inputs.term_column(&self.terms[term], column),
                None => by_row,
            });
        }
        parts
    }
}
