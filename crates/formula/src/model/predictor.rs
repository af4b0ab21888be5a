//! One linear predictor: its intercept, common terms and offsets, with the rest added on.

use std::sync::Arc;

use flujo_core::Dimension;
use flujo_model::Expr;

use super::groups::GroupEffects;
use super::inputs::Inputs;
use super::outcome::Scale;
use super::prior::{Family, Prior};
use super::priors::{Priors, Range, Unknown, rounded, rounded_beside};
use super::process::Process;
use super::variable_name;
use crate::FormulaError;
use crate::design::{Atoms, Quantity, Spread, Table, Term};
use crate::error::Result;
use crate::limits::{COLUMNS, COMPUTED, NUMERIC_COLUMNS, VARYING};
use crate::notation::RightSide;

/// A default prior's scale, in units of the predictor.
pub(super) const WIDTH: f64 = 2.5;

/// What a predictor is for.
pub(super) struct Purpose {
    /// What its variables' names begin with.
    pub prefix: String,
    pub scale: Scale,
    /// The levels that each have a copy of it.
    pub classes: Option<Dimension>,
    /// How many thresholds take the intercept's place.
    pub thresholds: Option<usize>,
}

pub(super) struct Predictor {
    pub terms: Vec<Term>,
    /// For each term: its coefficients, and its columns' means.
    coefficients: Vec<(Unknown, Vec<f64>)>,
    /// The intercept or the thresholds, and whether the prior is that of the centred form.
    level: Option<(Unknown, bool)>,
    offsets: Vec<Arc<Quantity>>,
    /// For each class, or else once.
    pub varying: Vec<(Vec<GroupEffects>, Vec<Process>)>,
    classes: Option<Dimension>,
}

/// A predictor in a model.
pub(super) struct Linear<'g> {
    /// One for each class, or else one.
    pub sums: Vec<Expr<'g>>,
    pub thresholds: Option<Expr<'g>>,
}

pub(super) fn offsets(side: &RightSide, table: &Table) -> Result<Vec<Arc<Quantity>>> {
    side.offsets.iter().map(|offset| Quantity::learn(offset, table).map(Arc::new)).collect()
}

/// Refuses terms that would take too much room, over so many copies.
pub(super) fn check_size(terms: &[Term], copies: usize, table: &Table) -> Result<()> {
    let total = |size: fn(&Term) -> usize| terms.iter().map(size).fold(0, usize::saturating_add);
    COLUMNS.check(total(Term::cells).saturating_mul(copies))?;
    NUMERIC_COLUMNS.check(total(Term::numeric_width).saturating_mul(copies))?;
    let computed = total(|term| if term.is_computed() { term.numeric_width() } else { 0 });
    COMPUTED.check(computed.saturating_mul(table.rows)).map(drop)
}

impl Predictor {
    pub(super) fn learn(
        side: &RightSide,
        purpose: Purpose,
        table: &Table,
        priors: &mut Priors,
    ) -> Result<Self> {
        let Purpose { prefix, mut scale, classes, thresholds } = purpose;
        let has_level = side.has_intercept || thresholds.is_some();
        let atoms = Atoms::learn(&side.atoms, table)?;
        let terms = atoms.code(&side.terms, has_level)?;
        let copies = classes.as_ref().map_or(1, Dimension::length);
        check_size(&terms, copies, table)?;
        if !has_level {
            scale.unit = (scale.unit * scale.width / WIDTH).hypot(scale.centre);
        }
        let name = |term: &Term| variable_name(&format!("{prefix}{}", term.name));
        let is_excused = |term: &Term| priors.of(&name(term)).is_some_and(Prior::is_proper);
        let is_excused: Vec<_> = terms.iter().map(is_excused).collect();
        let spreads = Spread::of(&terms, has_level, &is_excused, table)?;

        let mut level = None;
        if has_level {
            let unknown = intercept(&prefix, scale, classes.clone(), thresholds);
            level = Some(settle_level(unknown, !terms.is_empty(), priors)?);
        }
        let mut coefficients = Vec::new();
        for (term, Spread { means, steps, inflations, rarities }) in terms.iter().zip(spreads) {
            let each = |value: &dyn Fn(usize) -> f64| -> Vec<_> {
                (0..steps.len()).flat_map(|at| std::iter::repeat_n(value(at), copies)).collect()
            };
            let unit = |at: usize| scale.unit * if scale.is_spread { rarities[at] } else { 1.0 };
            let widths = each(&|at| rounded(WIDTH * unit(at) * steps[at] * inflations[at]));
            let prior = Prior { family: Family::Normal, arguments: vec![vec![0.0], widths] };
            let axis = |labels| Dimension::labelled(&format!("{}_dim", name(term)), labels);
            let unknown = Unknown {
                dimensions: term.labels().map(axis).into_iter().chain(classes.clone()).collect(),
                scales: each(&|at| 0.5 * scale.reach * scale.unit * steps[at]),
                ..Unknown::new(&name(term), Range::Real, prior, 1.0)
            };
            coefficients.push((priors.settle(unknown)?, means));
        }

        let (mut varying, mut count) = (Vec::new(), 0);
        for class in 0..copies {
            let own = classes.iter().map(|classes| format!("{}_", classes.label(class)));
            let prefix = own.fold(prefix.clone(), |prefix, own| prefix + &own);
            let groups = GroupEffects::learn_all(side, &atoms, (&prefix, scale), table, priors)?;
            let is_only = side.processes.len() == 1;
            let process = |term| Process::learn(term, (&prefix, scale), is_only, table, priors);
            let processes = side.processes.iter().map(process).collect::<Result<Vec<_>>>()?;
            count = VARYING.check(
                count + processes.len() + groups.iter().map(GroupEffects::count).sum::<usize>(),
            )?;
            varying.push((groups, processes));
        }
        Ok(Self { terms, coefficients, level, offsets: offsets(side, table)?, varying, classes })
    }

    pub(super) fn has_intercept(&self) -> bool {
        self.level.as_ref().is_some_and(|level| level.0.range == Range::Real)
    }

    /// All that it computes from the columns.
    pub(super) fn quantities(&self) -> impl Iterator<Item = &Arc<Quantity>> {
        let (groups, processes) = &self.varying[0];
        let terms = self.terms.iter().chain(groups.iter().flat_map(|group| &group.terms));
        let parts = terms.flat_map(|term| &term.parts).filter_map(|part| match part {
            crate::design::Part::Numbers(quantity) => Some(quantity),
            crate::design::Part::Levels(_) => None,
        });
        parts.chain(&self.offsets).chain(processes.iter().flat_map(|process| &process.inputs))
    }

    /// States the variables. The processes are left to the caller, unless it `has_processes`.
    pub(super) fn state<'g>(&self, inputs: &mut Inputs<'_, 'g>, has_processes: bool) -> Linear<'g> {
        let m = inputs.m;
        let slopes: Vec<_> = self.coefficients.iter().map(|pair| inputs.unknown(&pair.0)).collect();
        let of_class = |all: Expr<'g>, class: usize| {
            if self.classes.is_some() { all.column(class) } else { all }
        };

        // The sampler moves the predictor's mean, which is nearly independent of the slopes.
        let mean_of = |class: usize| -> Expr<'g> {
            let mean = |(all, (_, means)): (&Expr<'g>, &(Unknown, Vec<f64>))| match of_class(
                *all, class,
            ) {
                own if own.shape().axes().is_empty() => own * means[0],
                own => own.dot(m.constant(means)),
            };
            slopes.iter().zip(&self.coefficients).map(mean).sum()
        };
        let level = self.level.as_ref().map(|(unknown, is_centred)| {
            let mean = match self.classes {
                Some(_) => m.stack((0..self.varying.len()).map(mean_of)),
                None => mean_of(0),
            };
            let shift = if self.has_intercept() { -mean } else { mean };
            inputs.record(&unknown.name, unknown.state_shifted(m, shift, *is_centred))
        });

        let mut sums = Vec::new();
        for (class, (groups, processes)) in self.varying.iter().enumerate() {
            let mut parts = Vec::from_iter(
                level.filter(|_| self.has_intercept()).map(|all| of_class(all, class)),
            );
            let common = self.terms.iter().zip(&slopes);
            parts
                .extend(common.map(|(term, &all)| inputs.contribution(term, of_class(all, class))));
            parts.extend(self.offsets.iter().map(|offset| inputs.quantity(offset)));
            parts.extend(GroupEffects::state_all(groups, inputs));
            parts.extend(
                processes.iter().filter(|_| has_processes).map(|process| process.state(inputs)),
            );
            sums.push(parts.into_iter().sum());
        }
        Linear { sums, thresholds: level.filter(|_| !self.has_intercept()) }
    }
}

fn intercept(
    prefix: &str,
    scale: Scale,
    classes: Option<Dimension>,
    thresholds: Option<usize>,
) -> Unknown {
    let (name, range, dimension, centre) = match thresholds {
        Some(count) => (
            "threshold",
            Range::Increasing,
            Some(Dimension::new("threshold_dim", count)),
            -scale.centre,
        ),
        None => ("Intercept", Range::Real, classes, scale.centre),
    };
    let width = rounded(scale.width * scale.unit);
    let prior = Prior::new(Family::Normal, &[rounded_beside(centre, width), width]);
    // The first threshold is sampled with the gaps above it, which start near half a unit.
    let size = 0.5 * scale.reach * scale.unit;
    let centre = centre - thresholds.map_or(0.0, |count| 0.5 * size * count as f64);
    Unknown {
        dimensions: dimension.into_iter().collect(),
        centre,
        ..Unknown::new(&format!("{prefix}{name}"), range, prior, size)
    }
}

/// The default prior is that of the centred form, and the user may state either.
fn settle_level(
    unknown: Unknown,
    has_slopes: bool,
    priors: &mut Priors,
) -> Result<(Unknown, bool)> {
    let (plain, centred) = (unknown.name.clone(), format!("{}_centred", unknown.name));
    let is_centred = match (priors.mention(&plain), priors.mention(&centred)) {
        (true, true) => {
            return Err(FormulaError::invalid(
                &plain,
                format!("has a prior, and so has `{centred}`; give one"),
            ));
        }
        (false, false) => has_slopes,
        (_, is_centred) => is_centred,
    };
    let size = unknown.dimensions.first().map_or(1, Dimension::length);
    let is_listed = priors.of(&plain).is_some()
        || (0..size).all(|at| {
            unknown
                .dimensions
                .first()
                .is_some_and(|axis| priors.of(&format!("{plain}[{}]", axis.label(at))).is_some())
        });
    if !is_centred && has_slopes && !is_listed {
        let problem = "has a prior for only some elements, and the default for the rest is that of \
                       the centred form; state one for the whole too";
        return Err(FormulaError::invalid(&plain, problem));
    }
    let unknown = priors.settle_as(unknown, if is_centred { &centred } else { &plain }, &[])?;
    if is_centred && unknown.prior.locations().is_none() {
        let problem = "takes only Normal, StudentT, Cauchy, Laplace, Logistic, Uniform or Flat";
        return Err(FormulaError::invalid(&centred, problem));
    }
    Ok((unknown, is_centred))
}
