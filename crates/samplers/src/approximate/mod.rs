//! Methods that optimise: modes, and approximations that check themselves.

mod advi;
mod check;
mod curvature;
mod doubts;
mod elbo;
mod ending;
mod gaussian;
mod inla;
mod laplace;
mod mode;
mod outskirts;
mod pathfinder;
mod peak;
mod problem;
mod proposal;
mod survey;
mod trial;

pub use advi::{Advi, AdviFit};
pub use check::ImportanceCheck;
pub use ending::Ending;
pub use gaussian::Gaussian;
pub use inla::{Inla, InlaFit};
pub use laplace::{LaplaceApproximation, LaplaceFit};
pub use mode::{MaximumAPosteriori, MaximumLikelihood, Mode};
pub use pathfinder::{Path, Pathfinder, PathfinderFit};

/// A function to maximise. It returns its value at the first argument, and writes its gradient.
type Surface<'a> = dyn FnMut(&[f64], &mut [f64]) -> f64 + 'a;
