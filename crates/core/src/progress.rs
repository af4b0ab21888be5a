//! How a long computation says how far it is.

/// Receives reports from a running sampler, from any thread.
pub trait Progress: Sync {
    /// Announces that the job has `total` more iterations, over all chains, than was known.
    fn expect(&self, total: u64);

    /// Reports that `iterations` more are done. Samplers batch these calls when iterations are cheap.
    fn advance(&self, iterations: u64);

    /// Tells of a mishap that costs time but changes no draw, such as damage to a checkpoint.
    fn mishap(&self, _message: &str) {}
}

/// Ignores all reports.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Progress for Silent {
    fn expect(&self, _: u64) {}
    fn advance(&self, _: u64) {}
}
