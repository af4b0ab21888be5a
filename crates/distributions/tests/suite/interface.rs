//! What a user meets first: constructors, errors, intervals and arrays.

use approx::assert_relative_eq;
use flujo_distributions::*;
use flujo_math::Dual;
use ndarray::array;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn no_type_needs_to_be_written() -> Outcome {
    assert_eq!(Normal::new(3.0, 1.0)?.mean()?, 3.0);
    assert_eq!(Binomial::new(10, 0.5)?.mean()?, 5.0);
    assert_eq!(Normal::new(0.0, 1.0)?.cdf(0.0), 0.5);
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    assert_eq!(rng.sample(Bernoulli::new(1.0)?), 1.0);
    assert_eq!(rng.sample(Censored::right(Exponential::new(1.0), -1.0)?), -1.0);
    let zero = ZeroInflated::<_, f64>::new(0.7, Poisson::<f64>::new(3.0)?)?.log_density(0.0);
    assert_relative_eq!(zero, (0.3 + 0.7 * (-3_f64).exp()).ln(), max_relative = 1e-14);
    Ok(())
}

#[test]
fn named_constructors_give_what_they_name() -> Outcome {
    fn assert_moments(family: &impl Univariate, mean: f64, sd: f64) {
        assert_relative_eq!(family.mean().unwrap(), mean, max_relative = 1e-13);
        assert_relative_eq!(family.sd().unwrap(), sd, max_relative = 1e-13);
    }
    assert_moments(&Normal::from_precision(1.0, 4.0)?, 1.0, 0.5);
    assert_moments(&Gamma::from_mean_sd(4.0, 1.5)?, 4.0, 1.5);
    assert_moments(&Gamma::from_shape_scale(4.0, 3.0)?, 12.0, 6.0);
    assert_moments(&InverseGamma::from_mean_sd(4.0, 1.5)?, 4.0, 1.5);
    assert_moments(&LogNormal::from_mean_sd(4.0, 1.5)?, 4.0, 1.5);
    assert_moments(&Exponential::from_mean(4.0)?, 4.0, 4.0);
    assert_moments(&Beta::from_mean_sd(0.3, 0.1)?, 0.3, 0.1);
    assert_moments(&Beta::from_mean_concentration(0.5, 3.0)?, 0.5, 0.25);
    assert_moments(&BetaBinomial::from_mean_concentration(0.5, 2.0, 6.0)?, 3.0, 2.0);
    assert_moments(&NegativeBinomial::from_successes(2.0, 0.5)?, 2.0, 2.0);
    assert_relative_eq!(
        AsymmetricLaplace::from_quantile(0.9, 2.0, 1.0)?.cdf(2.0),
        0.9,
        epsilon = 1e-15
    );
    Ok(())
}

#[test]
fn an_error_names_the_parameter_that_was_given() {
    macro_rules! messages {
        ($($family:expr => $message:expr;)*) => {$(
            assert_eq!($family.unwrap_err().to_string(), $message);
        )*};
    }
    messages! {
        Normal::<f64>::new(0.0, -1.0) => "Normal's `sigma` is -1, but it must be positive and finite";
        Gamma::<f64>::from_mean_sd(2.0, -1.0) => "Gamma's `sd` is -1, but it must be positive and finite";
        Beta::<f64>::from_mean_sd(0.5, 0.6) =>
            "Beta's `sd` is 0.6, but it must be positive and below √(mean (1 − mean))";
        Uniform::<f64>::new(2.0, 2.0) => "Uniform's `upper` is 2, but it must be above `lower`, by a finite width";
        Binomial::<f64>::new(2.5, 0.5) => "Binomial's `n` is 2.5, but it must be a whole number from 0 up";
        Hypergeometric::<f64>::new(5, 2, 6) => "Hypergeometric's `draws` is 6, but it must be at most `population`";
        Categorical::<f64>::new([0.5, -0.25, 0.75]) => "Categorical's `p[1]` is -0.25, but it must be from 0 to 1";
        Categorical::<f64>::new([1.0, 1.0]) =>
            "Categorical's `sum(p)` is 2, but it must be 1; divide the elements by their sum";
        Categorical::<f64>::new([0.0; 0]) => "Categorical's `p` has 0 elements, but it must have at least one";
        OrderedProbit::<f64>::new(0.0, [1.0, 1.0]) =>
            "OrderedProbit's `cutpoints[1]` is 1, but it must be finite and above the one before";
        Truncated::<_, f64>::new(Gamma::new(0.0, 1.0), 0.0, 1.0) =>
            "Gamma's `shape` is 0, but it must be positive and finite";
    }
}

#[test]
fn what_does_not_exist_says_so() -> Outcome {
    let message = StudentT::new(2.0, 0.0, 1.0)?.variance().unwrap_err().to_string();
    assert_eq!(message, "StudentT has no variance: `nu` must be above 2");
    fn assert_refuses(family: &impl Univariate) {
        let draw = family.draw(&mut ChaCha8Rng::seed_from_u64(0));
        let interval = family.highest_density_interval(0.9).map(|ends| ends.0);
        let summaries = [family.mean(), family.variance(), family.mode(), family.entropy()];
        for found in
            [draw, interval, family.quantile(0.0), family.median()].into_iter().chain(summaries)
        {
            assert!(matches!(found, Err(Unavailable::DoesNotExist { .. })), "{found:?}");
        }
    }
    assert_refuses(&Flat::new()?);
    assert_refuses(&HalfFlat::new()?);
    assert_eq!(Flat::new()?.log_density(-3.0), 0.0);
    assert_eq!(HalfFlat::new()?.log_density_array(&[-3.0, 3.0]), array![f64::NEG_INFINITY, 0.0]);
    Ok(())
}

#[test]
fn a_count_is_the_quantile_of_its_own_cdf() -> Outcome {
    fn assert_round_trip(
        family: &(impl Univariate + Cumulative<f64>),
        counts: std::ops::Range<i32>,
    ) {
        for k in counts.map(f64::from) {
            assert_eq!(family.quantile(family.cdf(k)), Ok(k), "{family:?}");
            assert_eq!(family.upper_quantile(family.sf(k)), Ok(k), "{family:?}");
        }
    }
    assert_round_trip(&Poisson::new(3.0)?, 0..24);
    assert_round_trip(&Binomial::new(40.0, 0.5)?, 0..41);
    assert_round_trip(&NegativeBinomial::new(6.5, 2.0)?, 0..100);
    assert_round_trip(&Geometric::new(0.5)?, 1..45);
    assert_round_trip(&DiscreteUniform::new(-5.0, 4.0)?, -5..5);
    Ok(())
}

#[test]
fn the_narrowest_interval_is_found() -> Outcome {
    let (low, high) = Exponential::new(2.0)?.highest_density_interval(0.9)?;
    assert_eq!(low, 0.0);
    assert_relative_eq!(high, 10_f64.ln() / 2.0, max_relative = 1e-14);

    let gamma = Gamma::new(3.0, 2.0)?;
    let (low, high) = gamma.highest_density_interval(0.94)?;
    assert_relative_eq!(gamma.density(low), gamma.density(high), max_relative = 1e-10);
    assert_relative_eq!(gamma.cdf(high) - gamma.cdf(low), 0.94, max_relative = 1e-12);

    // Half the mass fits in the narrow component, and no interval across both competes.
    let two_peaks = Mixture::new([0.4, 0.6], [Normal::new(0.0, 1.0), Normal::new(50.0, 0.1)])?;
    let (low, high) = two_peaks.highest_density_interval(0.5)?;
    let reach = Normal::new(0.0, 0.1)?.upper_quantile(1.0 / 12.0)?;
    assert_relative_eq!(low, 50.0 - reach, max_relative = 1e-10);
    assert_relative_eq!(high, 50.0 + reach, max_relative = 1e-10);

    for (mu, mass) in [(0.3, 0.5), (4.2, 0.89), (70.0, 0.94), (900.5, 0.5)] {
        let counts = Poisson::new(mu)?;
        let holds = |low: f64, width: f64| counts.cdf(low + width) - counts.cdf(low - 1.0);
        let (low, high) = counts.highest_density_interval(mass)?;
        assert!(holds(low, high - low) >= mass);
        for other in (0..1000).map(f64::from) {
            assert!(holds(other, high - low - 1.0) < mass);
            assert!(holds(other, high - low) <= holds(low, high - low));
        }
    }
    Ok(())
}

#[test]
fn an_array_keeps_its_shape_and_order() -> Outcome {
    let (gamma, values) = (Gamma::new(2.0, 1.0)?, array![[0.5, 1.0, 2.0], [3.0, 4.0, 5.0]]);
    let found = gamma.cdf_array(values.t());
    assert_eq!(found.dim(), (3, 2));
    for (&x, &cdf) in values.t().iter().zip(&found) {
        assert_relative_eq!(cdf, 1.0 - (1.0 + x) * (-x).exp(), max_relative = 1e-13);
    }
    assert_relative_eq!(gamma.quantile_array(&found)?[[2, 1]], 5.0, max_relative = 1e-12);
    assert!(gamma.log_density_array(&[0.0; 0]).is_empty());
    Ok(())
}

#[test]
fn a_cdf_keeps_its_gradient_at_the_centre() -> Outcome {
    fn assert_slope_is_density(family: &impl Cumulative<Dual>, x: f64) {
        let (slope, density) = (family.cdf(Dual::variable(x)).derivative, family.density(x.into()));
        assert_relative_eq!(slope, density.value, max_relative = 1e-12);
    }
    assert_slope_is_density(&StudentT::new(3.0, 1.0, 2.0)?, 1.0);
    assert_slope_is_density(&Cauchy::new(1.0, 2.0)?, 1.0);
    assert_slope_is_density(&Laplace::new(1.0, 2.0)?, 1.0);
    assert_slope_is_density(&AsymmetricLaplace::new(0.5, 1.0, 2.0)?, 1.0);
    assert_slope_is_density(&Triangular::new(0.0, 3.0, 1.0)?, 1.0);
    assert_slope_is_density(&VonMises::new(1.0, 2.0)?, 1.0);
    assert_slope_is_density(&Wald::new(1.0, 2.0)?, 1.0);
    assert_slope_is_density(&ExGaussian::new(1.0, 2.0, 3.0)?, 1.0);
    for alpha in [-30.0, -0.5, 0.0, 1.0, 4.0] {
        assert_slope_is_density(&SkewNormal::new(1.0, 2.0, alpha)?, 1.0);
    }
    Ok(())
}

#[test]
fn an_expectation_counts_every_value() -> Outcome {
    for n in (1..70).map(f64::from) {
        let counts = Binomial::new(n, 0.4)?;
        for k in [0.0, 1.0, n - 1.0, n] {
            let found = counts.expectation(|x| f64::from(x == k))?;
            assert_relative_eq!(found, counts.density(k), max_relative = 1e-12, epsilon = 1e-17);
        }
    }
    Ok(())
}

#[test]
fn long_sums_take_a_short_time() -> Outcome {
    // With both shapes 1 every count is as likely.
    let level = BetaBinomial::new(1.0, 1.0, 1e12 - 1.0)?;
    assert_relative_eq!(level.cdf(25e10 - 1.0), 0.25, max_relative = 1e-10);
    let normal = Normal::new(0.0, (1e12 * 0.25_f64).sqrt())?;
    assert_relative_eq!(
        Binomial::new(1e12, 0.5)?.entropy()?,
        normal.entropy()?,
        max_relative = 1e-10
    );
    Ok(())
}

#[test]
fn a_distribution_describes_itself() -> Outcome {
    let components = (Normal::new(0.0, 1.0), Truncated::at_least(Cauchy::new(0.0, 2.0), 1.0));
    assert_eq!(
        Mixture::new([0.5, 0.5], components)?.describe(&mut |x: f64| x.to_string()),
        "Mixture(weights = [0.5, 0.5], Normal(mu = 0, sigma = 1), \
         Truncated(Cauchy(location = 0, scale = 2), lower = 1, upper = inf))"
    );
    assert_eq!(Poisson::from_log_rate(0.0)?.named(), [("mu", 1.0)]);
    Ok(())
}
