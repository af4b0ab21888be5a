//! Convergence diagnostics and summaries of posterior draws.
