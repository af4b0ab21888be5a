//! The vector instructions in use.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd, dispatch};

/// The widest vector instructions that the processor has, found once at run time.
///
/// The environment variable `FLUJO_SIMD` holds flujo to a lower level on x86: `avx2`, `sse4.2` or
/// `sse2`. Results are the same to rounding at every level, and bit for bit at one level.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let wanted = std::env::var("FLUJO_SIMD").unwrap_or_default();
        let named = levels().into_iter().find(|(name, _)| *name == wanted);
        named.map_or_else(Level::new, |(_, level)| level)
    });
    *LEVEL
}

/// Every level that the processor offers, by name and widest first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let offered = [
        best.as_avx512().map(|simd| ("avx512", simd.level())),
        best.as_avx2().map(|simd| ("avx2", simd.level())),
        best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        best.as_sse2().map(|simd| ("sse2", simd.level())),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let offered = [Some(("native", best))];
    offered.into_iter().flatten().collect()
}

/// Sets each `output[i]` to `formula(input[i])`, in one loop compiled for every [`level`].
///
/// The compiler vectorises a formula that is inlined and does only arithmetic and selection on its
/// argument, which then runs as fast as memory allows. Others belong in [`Block::map`].
///
/// # Panics
///
/// If `input` is not as long as `output`.
///
/// [`Block::map`]: crate::Block::map
#[inline]
pub fn map(input: &[f64], output: &mut [f64], formula: impl Fn(f64) -> f64 + Clone) {
    assert_eq!(input.len(), output.len(), "the input must be as long as the output");
    dispatch!(level(), _ => {
        // The output cannot alias a local copy, so work on its parameters can leave the loop.
        let formula = formula.clone();
        for (output, &x) in output.iter_mut().zip(input) {
            *output = formula(x);
        }
    });
}
