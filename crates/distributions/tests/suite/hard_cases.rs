//! Inputs on which other libraries have failed, with values from mpmath or a closed form.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use flujo_distributions::*;
use flujo_math::Dual;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[track_caller]
fn value(found: f64, expected: f64) {
    assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = 1e-10);
}

#[track_caller]
fn slope(found: Dual, expected: f64) {
    assert_relative_eq!(found.derivative, expected, epsilon = 0.0, max_relative = 1e-8);
}

fn at(x: f64) -> Dual {
    x.into()
}

fn moving(x: f64) -> Dual {
    Dual::variable(x)
}

#[test]
fn tails_are_not_the_logarithm_of_a_rounded_cdf() -> Outcome {
    value(Normal::new(0.0, 1.0)?.log_cdf(-45.0), -1017.22609424195);
    slope(Normal::new(0.0, 1.0)?.log_cdf(moving(-45.0)), 45.0222003283436);
    value(Normal::new(0.0, 1.0)?.log_cdf(10.0), -7.61985302416053e-24);
    value(Normal::new(0.0, 1.0)?.log_sf(12.0), -75.4106730015688);
    value(Beta::new(2.0, 30.0)?.log_sf(0.9), -65.7453482796462);
    value(Gamma::new(45.0, 2.0)?.log_sf(500.0), -821.331089545474);
    let censored = Gamma::new(moving(45.0), 2.0)?.log_sf(at(30.0));
    value(censored.value, -3.964733020152);
    slope(censored, 0.347397215099414);
    Ok(())
}

#[test]
fn a_huge_parameter_does_not_cancel() -> Outcome {
    for (alpha, expected, in_log_alpha) in [
        (1e6, -2.19084399775562, -1.12497191694e-6),
        (1e12, -2.19084512274045, -1.125e-12),
        (1e18, -2.19084512274158, -1.125e-18),
    ] {
        let found = NegativeBinomial::new(6.5, Dual::new(alpha, alpha))?.log_density(at(4.0));
        value(found.value, expected);
        assert_abs_diff_eq!(found.derivative, in_log_alpha, epsilon = 1e-13);
    }
    Ok(())
}

#[test]
fn nothing_jumps_where_a_method_changes() -> Outcome {
    // The probability of 4 is a rational function times a power, which is exact enough here.
    for step in 0..=400 {
        let alpha = 10_f64.powf(f64::from(step) / 20.0 - 2.0);
        let rising: f64 = (0..4).map(|k| ((f64::from(k) - 6.5) / (alpha + 6.5)).ln_1p()).sum();
        let expected = rising + 4.0 * 6.5_f64.ln() - 24_f64.ln() - alpha * (6.5 / alpha).ln_1p();
        value(NegativeBinomial::new(6.5, alpha)?.log_density(4.0), expected);
    }
    let counts = NegativeBinomial::new(1900.0, 30.0)?;
    let ratio: f64 = (1999.0 + 30.0) / 2000.0 * 1900.0 / 1930.0;
    assert_abs_diff_eq!(
        counts.log_density(2000.0) - counts.log_density(1999.0),
        ratio.ln(),
        epsilon = 1e-11
    );
    Ok(())
}

#[test]
fn no_intermediate_overflows() -> Outcome {
    value(Gamma::new(120.0, 2e-6)?.density(6e7), 7.27859987693768e-8);
    value(Weibull::new(1200.0, 0.25)?.log_density(0.249), 3.66260263104745);
    let angle = VonMises::new(0.0, moving(5000.0))?.log_density(at(0.02));
    value(angle.value, 2.33966639289182);
    slope(angle, -9.9988332421909e-5);
    Ok(())
}

#[test]
fn truncation_works_far_from_the_mean() -> Outcome {
    let far = Truncated::new(Normal::new(0.0, 1.0), 40.0, 42.0)?;
    let terms = far.log_density_array(&[39.0, 40.02]);
    assert_eq!(terms[0], f64::NEG_INFINITY);
    value(terms[1], 2.88930348054899);
    value(far.log_density(40.02), 2.88930348054899);

    let draws = far.draw_array(10_000, &mut ChaCha8Rng::seed_from_u64(0))?;
    assert!(draws.iter().all(|x| (40.0..=42.0).contains(x)));
    // The draws are nearly exponential, so the error of their sd is √2 times that of their mean.
    let error = 0.02495 / 100.0;
    assert_abs_diff_eq!(draws.mean().unwrap(), 40.02497, epsilon = 4.0 * error);
    assert_abs_diff_eq!(draws.std(1.0), 0.02495, epsilon = 4.0 * error * 2_f64.sqrt());
    assert_abs_diff_eq!(far.mean()?, 40.02497, epsilon = 5e-6);
    assert_abs_diff_eq!(far.sd()?, 0.02495, epsilon = 5e-6);
    Ok(())
}

#[test]
fn zero_times_the_logarithm_of_zero_is_zero() -> Outcome {
    assert_eq!(Binomial::new(7.0, moving(1.0))?.log_density(at(7.0)), Dual::new(0.0, 7.0));
    assert_eq!(Binomial::new(7.0, moving(0.0))?.log_density(at(0.0)), Dual::new(0.0, -7.0));
    assert_eq!(Poisson::new(moving(0.0))?.log_density(at(0.0)), Dual::new(0.0, -1.0));
    assert_eq!(Poisson::new(0.0)?.log_density(1.0), f64::NEG_INFINITY);
    assert_eq!(Bernoulli::new(moving(1.0))?.log_density(at(1.0)), Dual::new(0.0, 1.0));
    assert_eq!(Geometric::new(moving(1.0))?.log_density(at(1.0)), Dual::new(0.0, 1.0));
    slope(NegativeBinomial::new(moving(0.0), 2.0)?.log_density(at(0.0)), -1.0);
    value(Gamma::new(1.0, 3.0)?.density(0.0), 3.0);
    value(Beta::new(4.0, 1.0)?.density(1.0), 4.0);
    value(Weibull::new(1.0, 0.5)?.density(0.0), 2.0);
    value(Kumaraswamy::new(1.0, 5.0)?.density(0.0), 5.0);
    Ok(())
}

#[test]
fn a_link_does_not_saturate() -> Outcome {
    let failure = Bernoulli::from_logit(moving(45.0))?.log_density(at(0.0));
    value(failure.value, -45.0);
    slope(failure, -1.0);
    let two = Poisson::from_log_rate(moving(-800.0))?.log_density(at(2.0));
    value(two.value, -1600.69314718056);
    slope(two, 2.0);
    value(Poisson::from_log_rate(-800.0)?.log_sf(1.0), -1600.69314718056);
    value(OrderedLogistic::new(-60.0, [-1.0, 2.0])?.log_density(1.0), -59.0510691809427);
    value(OrderedProbit::new(-60.0, [-1.0, 2.0])?.log_density(1.0), -1745.49676304486);
    value(Binomial::from_logit(3.0, 800.0)?.log_cdf(1.0), 3_f64.ln() - 1600.0);
    value(Hurdle::from_logit(45.0, Poisson::from_log_rate(-800.0))?.log_density(0.0), -45.0);
    value(Hurdle::new(0.5, Poisson::from_log_rate(-800.0))?.density(1.0), 0.5);
    Ok(())
}

#[test]
fn a_quantile_search_goes_to_the_end() -> Outcome {
    value(Gamma::new(0.5, 1.0)?.quantile(1e-10)?, 7.85398163397448e-21);
    value(InverseGamma::new(200.0, 3.0)?.quantile(0.5)?, 0.0150250342904974);
    assert_eq!(Binomial::new(5.0, 0.02)?.quantile(0.3)?, 0.0);
    for p in [f64::NAN, -1e-9, 1.5, f64::INFINITY] {
        assert!(matches!(
            Gamma::new(2.0, 1.0)?.quantile(p),
            Err(Unavailable::NotAProbability { .. })
        ));
    }
    Ok(())
}

#[test]
fn draws_survive_tiny_shapes_and_huge_means() -> Outcome {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let draws = Beta::new(0.002, 0.006)?.draw_array(100_000, rng)?;
    assert!(draws.iter().all(|&x| 0.0 < x && x < 1.0));
    let share = draws.iter().filter(|&&x| x > 0.5).count() as f64 / 1e5;
    assert_abs_diff_eq!(share, 0.249995, epsilon = 4.0 * (0.25 * 0.75 / 1e5_f64).sqrt());

    assert_abs_diff_eq!(Poisson::new(1e25)?.draw(rng)?, 1e25, epsilon = 6.0 * 1e25_f64.sqrt());
    assert_abs_diff_eq!(
        Binomial::new(1e25, 0.5)?.draw(rng)?,
        5e24,
        epsilon = 3.0 * 1e25_f64.sqrt()
    );
    assert_relative_eq!(NegativeBinomial::new(1e25, 1e6)?.draw(rng)?, 1e25, max_relative = 6e-3);
    Ok(())
}

#[test]
fn a_mixture_survives_a_zero_weight_and_a_far_value() -> Outcome {
    // `map` moves one number freely, which the constructor would refuse.
    let mixture = Mixture::new([0.0, 1.0], [Normal::new(0.0, 1.0), Normal::new(2.0, 1.0)])?;
    let moved = |wanted: usize| {
        let mut index = 0;
        let mut convert = |x: f64| {
            index += 1;
            Dual::new(x, f64::from(index - 1 == wanted))
        };
        mixture.map(&mut convert).log_density(at(0.5))
    };
    value(moved(0).value, -2.04393853320467);
    for (index, expected) in [(0, std::f64::consts::E), (1, 1.0), (2, 0.0), (4, -1.5)] {
        slope(moved(index), expected);
    }

    let pair = Mixture::new([0.3, 0.7], [Normal::new(-1.0, 1.0), Normal::new(2.0, 1.0)])?;
    value(pair.log_density(60.0), -1683.27561347714);
    let apart = Mixture::new([0.5, 0.5], [Uniform::new(0.0, 1.0), Uniform::new(2.0, 3.0)])?;
    assert_eq!(apart.log_density(1.5), f64::NEG_INFINITY);

    let all_poisson = ZeroInflated::new(moving(1.0), Poisson::new(3.0))?;
    slope(all_poisson.log_density(at(0.0)), 1.0 - 3_f64.exp());
    Ok(())
}
