//! Comparisons and selections as numbers.

use crate::lanes::Lanes;

/// 1 where the mask is set, else 0.
#[inline(always)]
pub(crate) fn indicator<V: Lanes>(like: V, mask: V::Mask) -> V {
    like.constant(0.0).except(mask, 1.0)
}

#[inline(always)]
pub(crate) fn min<V: Lanes>(x: V, y: V) -> V {
    V::select(x.equals(x), V::select(x.less(y), x, y), x)
}

#[inline(always)]
pub(crate) fn max<V: Lanes>(x: V, y: V) -> V {
    V::select(x.equals(x), V::select(y.less(x), x, y), x)
}

#[inline(always)]
pub(crate) fn select<V: Lanes>(condition: V, then: V, otherwise: V) -> V {
    V::select(condition.is(0.0), otherwise, then)
}

#[inline(always)]
pub(crate) fn times_or_zero<V: Lanes>(x: V, y: V) -> V {
    (x * y).except(x.is(0.0) | y.is(0.0), 0.0)
}
