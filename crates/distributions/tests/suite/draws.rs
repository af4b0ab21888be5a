//! A sharper test than the conformance suite's, for each sampler that is more than an inverse CDF.

use flujo_distributions::conformance::{Subject, subject};
use flujo_distributions::*;

/// Pearson's test on bins between quantiles, which a sound sampler fails once in a million times.
fn assert_follows_cdf(name: &str, family: &dyn Subject) {
    const COUNT: usize = 200_000;
    let masses =
        [1e-3].into_iter().chain((1..20).map(|step| f64::from(step) / 20.0)).chain([0.999]);
    let mut edges: Vec<f64> =
        masses.map(|p| family.tail_quantile(Tail::Lower, p).unwrap()).collect();
    edges.retain(|&edge| family.plain_cdf(edge) < 1.0);
    edges.dedup();
    edges.push(f64::INFINITY);
    let mut found = vec![0.0; edges.len()];
    for draw in family.draws(COUNT).unwrap() {
        found[edges.partition_point(|&edge| edge < draw)] += 1.0;
    }
    let (mut statistic, mut before) = (0.0, 0.0);
    for (&edge, found) in edges.iter().zip(found) {
        let expected = (family.plain_cdf(edge) - before) * COUNT as f64;
        statistic += (found - expected).powi(2) / expected;
        before = family.plain_cdf(edge);
    }
    let chance = ChiSquared::new((edges.len() - 1) as f64).unwrap().sf(statistic);
    assert!(chance > 1e-6, "{name}: χ² = {statistic} in {} bins", edges.len());
}

#[test]
fn many_draws_follow_the_cdf() {
    macro_rules! each {
        ($($family:expr),* $(,)?) => {$(
            assert_follows_cdf(stringify!($family), &*subject($family).unwrap());
        )*};
    }
    each![
        Gamma::new(0.02, 1.0),
        Gamma::new(0.6, 1.0),
        Gamma::new(1e12, 1.0),
        Beta::new(0.05, 0.4),
        Beta::new(3.0, 0.7),
        StudentT::new(0.1, 0.0, 1.0),
        StudentT::new(3.0, 0.0, 1.0),
        SkewNormal::new(0.0, 1.0, -3.0),
        Wald::new(1.0, 1e-9),
        Wald::new(2.0, 3.0),
        VonMises::new(3.0, 0.7),
        VonMises::new(0.0, 1e13),
        Poisson::new(5.0),
        Poisson::new(13.0),
        Poisson::new(9e11),
        Poisson::new(2e12),
        Binomial::new(60.0, 0.7),
        Binomial::new(120.0, 0.45),
        Binomial::new(9e8, 0.3),
        Binomial::new(1e11, 0.3),
        NegativeBinomial::new(40.0, 0.3),
        BetaBinomial::new(3.0, 0.5, 25.0),
        Geometric::new(0.2),
        Hypergeometric::new(60.0, 25.0, 40.0),
        Hypergeometric::new(1e5, 250.0, 300.0),
        Hypergeometric::new(1e4, 4e3, 3e3),
        Truncated::new(Normal::new(0.0, 1.0), 1.3, 4.0),
        Hurdle::new(0.8, Poisson::new(0.15)),
    ];
}
