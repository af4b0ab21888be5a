//! Tests across crates, through the umbrella crate, as a user would write them.

mod bad_input;
mod components;
mod exact_gp;
mod extending;
mod families;
mod fitting;
mod missing;
mod multivariate;
mod new_rows;
mod prediction;
mod printing;
mod processes_together;
mod sampled_discrete;
mod summed_out;
mod support;
mod transforms;
