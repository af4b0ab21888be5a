//! Closed forms against quadrature and summation, and both against known values.

use std::f64::consts::{LN_2, PI};

use approx::assert_relative_eq;
use flujo_distributions::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;
const INFINITY: f64 = f64::INFINITY;

#[test]
fn coins_have_their_known_entropies_and_divergences() -> Outcome {
    for (p, entropy) in [(0.5, LN_2), (0.1, 0.325083), (0.9, 0.325083), (0.0001, 0.001021)] {
        assert_relative_eq!(Bernoulli::new(p)?.entropy()?, entropy, epsilon = 5e-7);
    }
    let (fair, loaded) = (Bernoulli::new(0.5)?, Bernoulli::new(0.1)?);
    assert_relative_eq!(kl_divergence(&fair, &loaded)?, 0.510826, epsilon = 5e-7);
    assert_relative_eq!(kl_divergence(&loaded, &fair)?, 0.368064, epsilon = 5e-7);
    Ok(())
}

#[test]
fn closed_forms_agree_with_quadrature_and_summation() -> Outcome {
    macro_rules! compare {
        ($($family:ident $first:tt $second:tt;)*) => {$(
            let (first, second): ($family, $family) = ($family::new$first?, $family::new$second?);
            for (p, q) in [(first, second), (second, first), (first, first)] {
                // Truncating nothing changes only the type, which hides the closed form.
                let hidden: Truncated<$family> = Truncated::new(q, -INFINITY, INFINITY)?;
                let (closed, numeric) = (kl_divergence(&p, &q)?, kl_divergence(&p, &hidden)?);
                assert!(closed == numeric || (closed - numeric).abs() < 1e-9 * closed.max(1.0), "{p:?} {q:?}: {closed} {numeric}");
            }
        )*};
    }
    compare! {
        Normal (1.0, 2.0) (-3.0, 0.5);
        LogNormal (1.0, 2.0) (-3.0, 0.5);
        LogitNormal (1.0, 0.7) (-1.0, 0.5);
        HalfNormal (2e-9) (5e-9);
        Cauchy (1.0, 2.0) (-3.0, 0.5);
        HalfCauchy (2.0) (70.0);
        Exponential (2.0) (0.3);
        Gamma (0.3, 2.0) (40.0, 7.0);
        InverseGamma (1.5, 2.0) (9.0, 7.0);
        ChiSquared (1.0) (12.0);
        Beta (0.7, 2.0) (30.0, 4.0);
        Laplace (1.0, 2.0) (-3.0, 0.5);
        Gumbel (1.0, 2.0) (-1.0, 1.5);
        Weibull (0.8, 2.0) (3.0, 1.5);
        Pareto (3.0, 2.0) (0.7, 1.5);
        Uniform (0.0, 1.0) (-1.0, 4.0);
        Wald (1.0, 2.0) (3.0, 0.5);
        VonMises (1.0, 2.0) (-2.5, 9.0);
        Poisson (0.3) (700.0);
        Bernoulli (0.3) (1.0);
        Binomial (40.0, 0.2) (40.0, 0.9);
        Geometric (0.01) (0.6);
        NegativeBinomial (3.0, 2.0) (50.0, 2.0);
    }
    Ok(())
}

#[test]
fn closed_forms_keep_their_digits() -> Outcome {
    let close = kl_divergence(&Poisson::new(1e15)?, &Poisson::new(1e15 + 1.0)?)?;
    assert_relative_eq!(close, 0.5e-15, max_relative = 1e-12, epsilon = 0.0);
    // Nearly normal, with equal means and variances in the ratio 2.
    let narrow = kl_divergence(&Gamma::new(1e14, 1e14)?, &Gamma::new(2e14, 2e14)?)?;
    assert_relative_eq!(narrow, 0.5 * (1.0 - LN_2), max_relative = 1e-12);
    let sure = kl_divergence(&Bernoulli::new(0.5)?, &Bernoulli::from_logit(-2000.0)?)?;
    assert_relative_eq!(sure, 1000.0 - LN_2, max_relative = 1e-12);
    Ok(())
}

#[test]
fn different_families_match_known_values() -> Outcome {
    let (normal, laplace) = (Normal::new(0.0, 1.0)?, Laplace::new(0.0, 1.0)?);
    let expected = LN_2 + (2.0 / PI).sqrt() - 0.5 * (2.0 * PI).ln() - 0.5;
    assert_relative_eq!(kl_divergence(&normal, &laplace)?, expected, max_relative = 1e-9);
    assert_relative_eq!(
        kl_divergence(&HalfNormal::new(1.0)?, &normal)?,
        LN_2,
        max_relative = 1e-10
    );
    let flat = kl_divergence(&Uniform::new(0.0, 1.0)?, &Beta::new(2.0, 2.0)?)?;
    assert_relative_eq!(flat, 2.0 - 6f64.ln(), max_relative = 1e-10);
    let coin = kl_divergence(&Bernoulli::new(0.5)?, &Poisson::new(1.0)?)?;
    assert_relative_eq!(coin, 1.0 - LN_2, max_relative = 1e-12);
    Ok(())
}

#[test]
fn it_is_infinite_when_supports_or_tails_demand_it() -> Outcome {
    let (normal, poisson) = (Normal::new(50.0, 1.0)?, Poisson::new(0.01)?);
    let censored: Censored<Normal> = Censored::new(normal, -INFINITY, 51.0)?;
    for divergence in [
        kl_divergence(&normal, &Gamma::new(2.0, 1.0)?),
        kl_divergence(&poisson, &Binomial::new(500.0, 0.5)?),
        kl_divergence(&poisson, &Poisson::new(0.0)?),
        kl_divergence(&poisson, &normal),
        kl_divergence(&normal, &poisson),
        kl_divergence(&censored, &normal),
        kl_divergence(&StudentT::new(2.0, 0.0, 1.0)?, &normal),
        kl_divergence(&Exponential::new(1.0)?, &InverseGamma::new(2.0, 1.0)?),
    ] {
        assert_eq!(divergence, Ok(INFINITY));
    }
    assert!(kl_divergence(&StudentT::new(2.5, 0.0, 1.0)?, &normal)?.is_finite());
    assert!(kl_divergence(&censored, &censored)? < 1e-12);
    Ok(())
}

#[test]
fn multivariate_divergences_match_their_factors() -> Outcome {
    let normal = |mu: [f64; 2], cov: [f64; 4]| {
        MvNormal::<f64>::new(&mu[..], DMatrix::from_row_slice(2, 2, &cov))
    };
    let (p, q) =
        (normal([1.0, 0.0], [2.0, 1.0, 1.0, 2.0])?, normal([0.0, 2.0], [5.0, -1.0, -1.0, 5.0])?);
    // Along the diagonals the two elements are independent under both.
    let along = |shift: f64, own: f64, other: f64| {
        0.5 * ((own + shift * shift / 2.0) / other - 1.0 - (own / other).ln())
    };
    let expected = along(1.0, 3.0, 4.0) + along(3.0, 1.0, 6.0);
    assert_relative_eq!(p.kl_divergence(&q)?, expected, max_relative = 1e-13);
    let singular = normal([0.0, 0.0], [1.0; 4])?;
    assert_eq!((p.kl_divergence(&singular)?, singular.kl_divergence(&p)?), (INFINITY, INFINITY));

    // A Dirichlet vector is made of independent beta shares.
    let dirichlet = |a: &[f64]| Dirichlet::<f64>::new(a);
    let expected = kl_divergence(&Beta::new(0.5, 5.0)?, &Beta::new(4.0, 8.0)?)?
        + kl_divergence(&Beta::new(2.0, 3.0)?, &Beta::new(1.0, 7.0)?)?;
    let p = dirichlet(&[0.5, 2.0, 3.0])?;
    assert_relative_eq!(
        p.kl_divergence(&dirichlet(&[4.0, 1.0, 7.0])?)?,
        expected,
        max_relative = 1e-13
    );
    assert!(p.kl_divergence(&dirichlet(&[1.0, 1.0])?).is_err());
    Ok(())
}
