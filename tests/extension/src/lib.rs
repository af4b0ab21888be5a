//! One of each kind of component, written against flujo's public traits alone.

mod diagnostic;
mod distribution;
mod kernel;
mod operation;
mod sampler;
#[cfg(test)]
mod together;

pub use diagnostic::drift;
pub use distribution::Rayleigh;
pub use kernel::brownian;
pub use operation::CubeRoot;
pub use sampler::Barker;
