//! Telling whether two results are of the same observations.

use flujo_core::Fingerprint;

use crate::ComparisonError;
use crate::error::Result;

/// What is known of the data behind a named result.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    pub name: &'a str,
    pub rows: Option<usize>,
    pub fingerprint: Option<Fingerprint>,
}

impl Identity<'_> {
    /// Checks that nothing known of the two differs.
    pub(crate) fn matches(self, other: Self) -> Result<()> {
        let difference = match (self.rows.zip(other.rows), self.fingerprint.zip(other.fingerprint))
        {
            (Some((ours, theirs)), _) if ours != theirs => format!("{ours} rows against {theirs}"),
            (_, Some((ours, theirs))) if ours != theirs => {
                "the observed values differ, or their order, weights or censoring do".to_owned()
            }
            _ => return Ok(()),
        };
        let (first, second) = (self.name.to_owned(), other.name.to_owned());
        Err(ComparisonError::DifferentData { first, second, difference })
    }
}
