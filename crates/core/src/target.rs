//! What a sampler needs to know of a posterior.

use crate::{Data, Layout, Stream, ValueError};

/// A log density over positions, and the map between positions and named values.
///
/// A *position* is the flat, unconstrained vector that a sampler moves. *Values* are the user's
/// variables on the user's scale.
pub trait Target: Sync {
    /// The variables and the blocks of a position.
    fn layout(&self) -> &Layout;

    /// A fresh evaluator with its own working memory. Each chain takes one.
    fn evaluator(&self) -> Box<dyn Evaluator + '_>;

    /// Moves `position` to where the named parameters have the given values, leaving the
    /// coordinates of the others as they are.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a shape is wrong, or a value lies outside its variable's support.
    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError>;

    /// Whether the log density is that of a proper prior times a likelihood, with all constants.
    fn is_normalised(&self) -> bool {
        false
    }

    /// Whether [`Evaluator::log_density`] writes a gradient. A method that needs one refuses a
    /// target that has none.
    fn has_gradient(&self) -> bool {
        true
    }

    /// A source of exact draws from the prior, if that is proper and can be drawn forward. They have
    /// the log density `prior + jacobian` of [`Evaluator::parts`].
    fn prior(&self) -> Option<Box<dyn PriorDraws + '_>> {
        None
    }

    /// The indices in [`Layout::blocks`] of the blocks whose prior, given all the other blocks, is
    /// jointly normal. Elliptical slice sampling and INLA work on those.
    fn gaussian_blocks(&self) -> Vec<usize> {
        Vec::new()
    }

    /// The same target with the discrete scalars that it sums out as integer blocks, if it has any.
    /// A search for a mode maximises over them.
    fn unsummed(&self) -> Option<Box<dyn Target>> {
        None
    }

    /// Says, in the user's names, why the log density or its gradient is not finite at `position`.
    fn explain(&self, _position: &[f64]) -> Option<String> {
        None
    }
}

/// Draws from the prior of a [`Target`].
pub trait PriorDraws {
    /// Writes the next draw. One that rounds onto the edge of its support has no position, and
    /// leaves some coordinate NaN or infinite.
    fn draw(&mut self, stream: &mut Stream, position: &mut [f64]);
}

/// Evaluates a [`Target`] for one chain, without allocating.
pub trait Evaluator: Send {
    /// Returns the log density at `position`, Jacobian included, and writes its gradient.
    ///
    /// Outside the support it is −∞, and the gradient means nothing. NaN says that the target is
    /// undefined there, which a sampler treats as a rejection and reports.
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64;

    /// The log density alone, which may be cheaper. `scratch` is as long as a position.
    fn log_density_only(&mut self, position: &[f64], scratch: &mut [f64]) -> f64 {
        self.log_density(position, scratch)
    }

    /// Writes the elements of all the layout's variables, one variable after another.
    ///
    /// A variable that was summed out of the log density is drawn back, with the chain's `stream`.
    fn values(&mut self, position: &[f64], stream: &mut Stream, values: &mut [f64]);

    /// The log density in its three parts, if the target can tell them apart.
    fn parts(&mut self, _position: &[f64]) -> Option<Parts> {
        None
    }

    /// Returns the [parts](Evaluator::parts), and writes the gradient of their sum under `weights`.
    /// That serves tempering, and modes without the Jacobian or the prior. It is offered only in
    /// the default [`Coordinates`].
    fn weighted_gradient(
        &mut self,
        _position: &[f64],
        _weights: Parts,
        _gradient: &mut [f64],
    ) -> Option<Parts> {
        None
    }

    /// Coordinates in which the posterior would be much easier to sample, if some draws show any.
    /// Each draw is a position with its gradient, in this evaluator's present coordinates.
    fn better_coordinates(&mut self, _draws: &[(&[f64], &[f64])]) -> Option<Coordinates> {
        None
    }

    /// Takes up coordinates that an evaluator of this target proposed, and moves the `positions`,
    /// which lie end to end, so that their values stay the same.
    fn change_coordinates(&mut self, _coordinates: &Coordinates, _positions: &mut [f64]) {}
}

/// One of the ways in which a target can map positions to values. The default is the one that a
/// fresh evaluator has, and the one that [`Target::place`] uses.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Coordinates {
    /// Numbers that only the target can read.
    pub settings: Vec<f64>,
    /// What they do, for the account of a run.
    pub description: String,
}

/// The three terms whose sum is a log density.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parts {
    /// The log prior density of the values.
    pub prior: f64,
    /// The log likelihood.
    pub likelihood: f64,
    /// ln |det ∂values/∂position|.
    pub jacobian: f64,
}
