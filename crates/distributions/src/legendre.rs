//! Fixed rules of quadrature, which work over any number type.

use flujo_math::Real;

/// The lower node of the two-point rule on [0, 1].
pub(crate) const NODE: f64 = 0.211_324_865_405_187_1;

/// The lower half of the nodes of the 24-point Gauss–Legendre rule on [0, 1], with their weights.
const RULE: [(f64, f64); 12] = [
    (0.00240639000148932, 0.0061706148999936),
    (0.012635722014345251, 0.014265694314466832),
    (0.030862723998633622, 0.022138719408709904),
    (0.056792236497799485, 0.02964929245771839),
    (0.08999900701304854, 0.03667324070554015),
    (0.12993790421072282, 0.04309508076597664),
    (0.17595317403151223, 0.04880932605205694),
    (0.22728926430558022, 0.05372213505798282),
    (0.2831032461869774, 0.0577528340268628),
    (0.3424786601519183, 0.060835236463901696),
    (0.40444056626319186, 0.06291872817341415),
    (0.4679715535686972, 0.06396909767337608),
];

/// The mean of a smooth function over [0, 1].
#[inline]
pub(crate) fn average<R: Real>(mut function: impl FnMut(f64) -> R) -> R {
    let pairs = RULE.iter().map(|&(node, weight)| (function(node) + function(1.0 - node)) * weight);
    pairs.fold(R::from(0.0), |sum, pair| sum + pair)
}
