//! Telling whether two lists of values are the same.

/// A hash of values in their order. It is the same on every platform and in every release, since
/// saved fits hold it.
///
/// ```
/// use flujo_core::Fingerprint;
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
