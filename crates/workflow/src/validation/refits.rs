//! Fitting again, or moving the draws, with some rows masked.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use flujo_core::{BlockKind, Group, Purpose, Target};
use flujo_model::Model;
use flujo_model_comparison::{
    Blocks, Fingerprint, JointLikelihood, Movable, Refit, Refitted, SourceError,
};
use ndarray::{Array2, Array3, ArrayView2, Axis, CowArray, Ix3};
use rand::RngExt;
use rayon::prelude::*;

use super::rows::Rows;
use crate::Fit;
use crate::outcome::simulate;
use crate::recording::tie_intervals;

type Result<T> = std::result::Result<T, SourceError>;

/// Held-out rows get a PIT if simulating the data once in each draw takes no more numbers than this.
const MOST_SIMULATED: usize = 50_000_000;

impl Rows<'_> {
    /// The fit without these rows. Each index gives another seed.
    pub(super) fn without(&self, masked: &[usize], index: u64) -> crate::error::Result<Fit> {
        Ok(self.fit.refit(&self.model_without(masked)?, index)?)
    }

    /// The joint log likelihood of some masked rows is what the density gains when they return.
    fn joint(&self, refit: Fit, masked: Vec<usize>) -> JointLikelihood<'_> {
        let start = OnceCell::new();
        Box::new(move |rows| {
            let (positions, without) = match start.get() {
                Some(start) => start,
                None => {
                    let positions = refit.model().positions(refit.trace())?;
                    let without = log_densities(refit.model(), positions.view());
                    start.get_or_init(|| (positions, without))
                }
            };
            let mut rest = self.numbers(&masked);
            rest.retain(|row| rows.binary_search(&(row - self.first)).is_err());
            let with = log_densities(&refit.model().masked(&rest)?, positions.view());
            Ok(with.iter().zip(without).map(|(with, without)| with - without).collect())
        })
    }

    fn can_be_ranked(&self, refit: &Fit) -> bool {
        let first_draw = refit.simulation().left_out().blocks(1).map(|mut blocks| blocks.next());
        self.outcomes.iter().all(|outcome| outcome.values.len() == outcome.rows())
            && self.count() * refit.draw_count() <= MOST_SIMULATED
            && matches!(first_draw, Ok(Some(Ok(_))))
    }
}

impl Refit for Rows<'_> {
    fn rows(&self) -> usize {
        self.count()
    }

    fn refit(&self, masked: &[usize], scored: &[usize], index: u64) -> Result<Refitted<'_>> {
        let fit = self.without(masked, index)?;
        let below = self.can_be_ranked(&fit).then(|| -> Box<dyn Blocks + '_> {
            let (fit, scored) = (fit.clone(), scored.to_vec());
            Box::new(Below { rows: self, fit, scored, flags: OnceLock::new() })
        });
        let warning = fit.diagnosis().alarms().next().map(ToString::to_string);
        let is_joint = self.outcomes.iter().any(|outcome| outcome.is_joint);
        let joint = is_joint.then(|| self.joint(fit.clone(), masked.to_vec()));
        let log_likelihood = Box::new(Scored { rows: self, scored: scored.to_vec(), fit });
        Ok(Refitted { log_likelihood, below, joint, warning })
    }

    fn row_names(&self) -> Option<Vec<String>> {
        Some(self.names())
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Blocks::fingerprint(self)
    }

    fn group(&self) -> Option<&dyn Group> {
        self.group
    }
}

/// The log likelihood of held-out rows under a refit.
struct Scored<'r, 'f> {
    rows: &'r Rows<'f>,
    fit: Fit,
    scored: Vec<usize>,
}

impl Blocks for Scored<'_, '_> {
    fn extent(&self) -> (usize, usize, usize) {
        (self.fit.trace().chains(), self.fit.trace().draws(), self.scored.len())
    }

    fn block(&self, rows: Range<usize>) -> Result<CowArray<'_, f64, Ix3>> {
        let values =
            self.fit.log_likelihood()?.at(&self.rows.numbers(&self.scored[rows.clone()]))?;
        Ok(self.rows.per_copy(values, self.scored[rows].iter().copied()).into())
    }
}

/// Whether a refit's replicate of each held-out row lies below the observed value.
struct Below<'r, 'f> {
    rows: &'r Rows<'f>,
    fit: Fit,
    scored: Vec<usize>,
    flags: OnceLock<Array3<f32>>,
}

impl Below<'_, '_> {
    fn simulate(&self) -> Result<Array3<f32>> {
        let mut flags = Array2::zeros((self.fit.draw_count(), self.scored.len()));
        let mut first = 0;
        for outcome in &self.rows.outcomes {
            let own = first..first + outcome.rows();
            let scored = self.scored.iter().enumerate().filter(|(_, row)| own.contains(row));
            let places = Vec::from_iter(scored.clone().map(|(_, row)| row - first));
            let elements = Vec::from_iter(places.iter().map(|&place| outcome.elements[place]));
            let simulation = self.fit.simulation().left_out();
            let mut replicates = simulate(&simulation, outcome, &elements)?;
            tie_intervals(&mut replicates, outcome, &places);
            for ((column, &row), replicates) in scored.zip(replicates.columns()) {
                let tie = self.rows.fit.seed().stream(Purpose::Statistic, row as u64).random();
                let observed = outcome.values[row - first];
                flags.column_mut(column).zip_mut_with(&replicates, |flag, &replicate| {
                    *flag =
                        if replicate == observed { tie } else { f32::from(replicate < observed) };
                });
            }
            first = own.end;
        }
        Ok(flags.into_shape_with_order(self.extent())?)
    }
}

impl Blocks for Below<'_, '_> {
    fn extent(&self) -> (usize, usize, usize) {
        (self.fit.trace().chains(), self.fit.trace().draws(), self.scored.len())
    }

    fn block(&self, rows: Range<usize>) -> Result<CowArray<'_, f64, Ix3>> {
        let flags = match self.flags.get() {
            Some(flags) => flags,
            None => self.simulate().map(|flags| self.flags.get_or_init(|| flags))?,
        };
        Ok(flags.slice_axis(Axis(2), rows.into()).mapv(f64::from).into())
    }
}

/// The posterior over positions, for moment matching.
///
/// A row's log likelihood is the model's log density less that of the model without it. So it is
/// given the other rows, and whatever is summed or integrated out of the one is out of the other.
pub(super) struct Positions<'r, 'f> {
    rows: &'r Rows<'f>,
    /// Rows that no reweighting can leave out.
    declined: &'r [usize],
    /// The models without the rows that were last asked for.
    recent: Mutex<VecDeque<(usize, Model)>>,
}

impl<'r, 'f> Positions<'r, 'f> {
    pub(super) fn new(rows: &'r Rows<'f>, declined: &'r [usize]) -> Self {
        Self { rows, declined, recent: Mutex::default() }
    }

    fn without(&self, row: usize) -> Result<Model> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, model)) = recent().iter().find(|known| known.0 == row) {
            return Ok(model.clone());
        }
        let model = self.rows.model_without(&[row])?;
        let mut recent = recent();
        recent.truncate(2 * rayon::current_num_threads());
        recent.push_front((row, model.clone()));
        Ok(model)
    }
}

impl Movable for Positions<'_, '_> {
    fn positions(&self) -> Result<Option<Array2<f64>>> {
        let (model, trace) = (self.rows.fit.model(), self.rows.fit.loaded());
        let blocks = model.layout().blocks();
        let can_move = blocks.iter().all(|block| block.kind == BlockKind::Continuous);
        // A draw that has been rounded onto a bound has no position, and then only refits remain.
        Ok((can_move && !blocks.is_empty()).then(|| model.positions(trace).ok()).flatten())
    }

    fn evaluate(
        &self,
        positions: ArrayView2<'_, f64>,
        row: usize,
    ) -> Result<Option<Vec<(f64, f64)>>> {
        if self.declined.contains(&row) {
            return Ok(None);
        }
        let [whole, without] = [self.rows.fit.model(), &self.without(row)?]
            .map(|model| log_densities(model, positions));
        Ok(Some(whole.iter().zip(without).map(|(&whole, rest)| (whole, whole - rest)).collect()))
    }
}

fn log_densities(model: &Model, positions: ArrayView2<'_, f64>) -> Vec<f64> {
    let worker = || (model.evaluator(), vec![0.0; positions.ncols()]);
    let draws = (0..positions.nrows()).into_par_iter().with_min_len(256);
    let values = draws.map_init(worker, |(evaluator, scratch), draw| {
        evaluator.log_density_only(&positions.row(draw).to_vec(), scratch)
    });
    values.collect()
}
