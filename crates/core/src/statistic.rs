//! The names of the statistics that samplers record for every draw. They are ArviZ's.

/// 1 if the transition diverged, else 0.
pub const DIVERGING: &str = "diverging";
/// The Hamiltonian at the draw.
pub const ENERGY: &str = "energy";
/// The number of times that the trajectory doubled.
pub const TREE_DEPTH: &str = "tree_depth";
/// 1 if the trajectory was cut short at the greatest depth allowed, else 0.
pub const REACHED_MAX_TREE_DEPTH: &str = "reached_max_treedepth";
/// The number of leapfrog steps.
pub const STEPS: &str = "n_steps";
/// The integrator's step size.
pub const STEP_SIZE: &str = "step_size";
/// The mean probability of acceptance over the trajectory.
pub const ACCEPTANCE: &str = "acceptance_rate";
/// The log density at the draw, Jacobian included.
pub const LOG_DENSITY: &str = "lp";
