//! What a step sees of a chain: the density of its own coordinates, given the others.

use std::sync::Arc;

use flujo_core::{Data, Purpose, Seed, Stream, ValueError};

use super::Scope;
use crate::density::{Density, Point, gather};
use crate::integer::Sweep;
use crate::saved::{decode, encode};
use crate::values::{Among, named_values};

/// A chain's place, and the density of one step's coordinates with all others held there.
///
/// A step [evaluates](Conditional::evaluate) candidates, and may [accept](Conditional::accept) the
/// latest. Positions are unconstrained and log densities include the Jacobian, as in any
/// [`Target`](flujo_core::Target). [`Conditional::values`] and [`Conditional::place`] work on the
/// user's scale.
pub struct Conditional<'t> {
    /// It holds the latest candidate, which between steps is the chain's position.
    pub(super) density: Density<'t>,
    scopes: Arc<[Scope<'t>]>,
    /// The index of the scope whose turn it is.
    turn: usize,
    whole: Vec<f64>,
    /// The scope's part of `whole`.
    own: Vec<f64>,
    log_density: f64,
    candidate_log_density: f64,
    /// Whether the candidate may differ from `whole` outside the scope.
    has_strayed: bool,
    /// A point of no coordinates, which is all that a sweep needs.
    empty: Point,
}

impl<'t> Conditional<'t> {
    /// The part of the target that the step moves.
    pub fn scope(&self) -> &Scope<'t> {
        &self.scopes[self.turn]
    }

    /// The present values of the step's coordinates.
    pub fn position(&self) -> &[f64] {
        &self.own
    }

    /// The present values of all the target's coordinates.
    pub fn whole_position(&self) -> &[f64] {
        &self.whole
    }

    /// The target's log density at the present position.
    pub fn log_density(&self) -> f64 {
        self.log_density
    }

    /// The log density with the step's coordinates at `position`, which becomes the candidate.
    ///
    /// It is finite or −∞. Where the target gives NaN, it is −∞ and the run reports that. A whole
    /// number that is out of range, or not whole, also gives −∞.
    ///
    /// # Panics
    ///
    /// If the length is not the scope's dimension.
    pub fn evaluate(&mut self, position: &[f64]) -> f64 {
        self.restore_others();
        let (coordinates, held) = (&self.scopes[self.turn].coordinates, self.density.held());
        assert_eq!(position.len(), coordinates.len(), "a step gave a position of another length");
        coordinates.iter().zip(position).for_each(|(&at, &value)| held[at] = value);
        self.evaluate_candidate()
    }

    /// [`Conditional::evaluate`], which also writes the gradient for the step's coordinates.
    pub fn evaluate_with_gradient(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.density.focus(&self.scopes[self.turn].coordinates);
        let log_density = self.evaluate(position);
        gather(self.density.held_gradient(), &self.scopes[self.turn].coordinates, gradient);
        self.density.focus(&[]);
        log_density
    }

    /// Moves the chain to the candidate. It is an error for a step to end where the density is zero.
    pub fn accept(&mut self) {
        self.whole.copy_from_slice(self.density.held());
        gather(&self.whole, &self.scopes[self.turn].coordinates, &mut self.own);
        (self.log_density, self.has_strayed) = (self.candidate_log_density, false);
    }

    /// All the target's variables at the present position, on the user's scale. Any that are summed
    /// out are drawn anew from `stream`.
    pub fn values(&mut self, stream: &mut Stream) -> Data {
        let layout = self.scope().target.layout();
        named_values(layout, self.density.evaluator(), &self.whole, stream, Among::All)
    }

    /// Makes the candidate the place where the named parameters have these values, on the user's
    /// scale, and all others keep theirs. Returns its log density.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a shape is wrong, or a value lies outside its variable's support.
    pub fn place(&mut self, values: &Data) -> Result<f64, ValueError> {
        // A coordinate would not keep its value if one of these were its bound, so all are placed.
        let mut all = self.parameters();
        values.iter().for_each(|(name, column)| all.insert(name, column));
        self.restore_others();
        (self.has_strayed, self.candidate_log_density) = (true, f64::NEG_INFINITY);
        self.scopes[self.turn].target.place(&all, self.density.held())?;
        Ok(self.evaluate_candidate())
    }

    fn evaluate_candidate(&mut self) -> f64 {
        let held = self.density.held();
        let is_possible = self.scopes[self.turn].integers.iter().all(|range| {
            let value = held[range.coordinate];
            range.contains(value) && value.fract() == 0.0
        });
        self.candidate_log_density =
            if is_possible { self.density.evaluate_held() } else { f64::NEG_INFINITY };
        self.candidate_log_density
    }

    fn restore_others(&mut self) {
        if std::mem::take(&mut self.has_strayed) {
            self.density.held().copy_from_slice(&self.whole);
        }
    }

    pub(super) fn new(mut density: Density<'t>, start: Point, scopes: Arc<[Scope<'t>]>) -> Self {
        let (whole, log_density) = (start.position.to_vec(), start.log_density);
        let empty = density.hold(start, &[]);
        Self {
            density,
            scopes,
            turn: 0,
            own: Vec::with_capacity(whole.len()),
            whole,
            log_density,
            candidate_log_density: log_density,
            has_strayed: false,
            empty,
        }
    }

    /// What outlasts a turn.
    pub(super) fn save(&self) -> [Vec<u8>; 2] {
        [encode(&(&self.whole, self.log_density)), self.density.save()]
    }

    pub(super) fn restore(&mut self, [own, density]: [&[u8]; 2]) -> Option<()> {
        (self.whole, self.log_density) = decode(own)?;
        self.density.restore(density)
    }

    /// Gives a scope its turn, and afterwards forgets any candidate.
    pub(super) fn take_turn<T>(&mut self, turn: usize, step: impl FnOnce(&mut Self) -> T) -> T {
        (self.turn, self.candidate_log_density) = (turn, self.log_density);
        self.own.clear();
        self.own.extend(self.scopes[turn].coordinates.iter().map(|&at| self.whole[at]));
        let outcome = step(self);
        self.has_strayed = true;
        self.restore_others();
        outcome
    }

    pub(super) fn sweep(&mut self, sweep: &mut Sweep, stream: &mut Stream) {
        self.empty.log_density = self.log_density;
        sweep.run(&mut self.density, &mut self.empty, stream);
        self.whole.copy_from_slice(self.density.held());
        self.log_density = self.empty.log_density;
    }

    /// Lets `trajectory` move a point of the step's coordinates, which the step keeps between turns.
    pub(crate) fn follow<T>(
        &mut self,
        point: &mut Point,
        trajectory: impl FnOnce(&mut Density<'t>, &mut Point) -> T,
    ) -> T {
        self.density.focus(&self.scopes[self.turn].coordinates);
        let is_current = self.own.len() == self.whole.len()
            && point.log_density == self.log_density
            && point.position[..] == self.own[..];
        if !is_current {
            point.position.copy_from_slice(&self.own);
            self.density.evaluate(point);
        }
        let outcome = trajectory(&mut self.density, point);
        self.density.embed(point);
        self.density.focus(&[]);
        self.candidate_log_density = point.log_density;
        self.accept();
        outcome
    }

    /// The variables that have coordinates, on the user's scale.
    pub(super) fn parameters(&mut self) -> Data {
        // Only variables without coordinates depend on the stream.
        let stream = &mut Seed(0).stream(Purpose::Chain, 0);
        let layout = self.scope().target.layout();
        named_values(layout, self.density.evaluator(), &self.whole, stream, Among::Parameters)
    }

    /// The log Jacobians here and at the candidate, if the target tells them apart.
    pub(super) fn log_jacobians(&mut self) -> Option<[f64; 2]> {
        let (evaluator, candidate) = self.density.locate(&self.empty);
        Some([evaluator.parts(&self.whole)?.jacobian, evaluator.parts(candidate)?.jacobian])
    }

    /// The chain's position and the means to evaluate it.
    pub(super) fn parts(&mut self) -> (&mut Density<'t>, &[f64]) {
        (&mut self.density, &self.whole)
    }
}
