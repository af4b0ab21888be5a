//! Telling whether two results are of the same observations.

use crate::ComparisonError;
use crate::error::Result;

/// A hash of observed values in their order, the same on every platform.
///
/// ```
/// use flujo_model_comparison::Fingerprint;
///
/// assert_eq!(Fingerprint::of([1, 2].map(f64::from)), Fingerprint::of([1.0, 2.0]));
/// assert_ne!(Fingerprint::of([2.0, 1.0]), Fingerprint::of([1.0, 2.0]));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// The fingerprint of these values.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        // Each value is stirred in by a step of SplitMix64. Adding 0 makes −0 into 0.
        Self(values.into_iter().fold(0, |state: u64, value| {
            let bits = if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
            let mut state = state.wrapping_add(0x9e37_79b9_7f4a_7c15) ^ bits;
            state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            state ^ (state >> 31)
        }))
    }
}

/// What is known of the data behind a named result.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    pub name: &'a str,
    pub rows: Option<usize>,
    pub fingerprint: Option<Fingerprint>,
}

impl Identity<'_> {
    /// Checks that nothing known of the two differs.
    pub fn matches(self, other: Self) -> Result<()> {
        let difference = match (self.rows.zip(other.rows), self.fingerprint.zip(other.fingerprint))
        {
            (Some((ours, theirs)), _) if ours != theirs => format!("{ours} rows against {theirs}"),
            (_, Some((ours, theirs))) if ours != theirs => {
                "the observed values differ, or their order does".to_owned()
            }
            _ => return Ok(()),
        };
        let (first, second) = (self.name.to_owned(), other.name.to_owned());
        Err(ComparisonError::DifferentData { first, second, difference })
    }
}
