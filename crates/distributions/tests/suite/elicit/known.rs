//! Requests whose answers are known from a closed form or from another program.

use approx::assert_relative_eq;
use flujo_distributions::Moment::{ExcessKurtosis, Mean, Sd, Skewness};
use flujo_distributions::*;
use flujo_math::normal_quantile;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::{assert_parameters, values};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn maximum_entropy_does_not_depend_on_units() -> Outcome {
    let plain = Gamma::elicit().max_entropy(2.0, 9.0, 0.9)?;
    assert_parameters(&plain, &[6.087657, 1.093726], 1e-6);
    for unit in [1e-150, 1e-6, 1.0, 1e9, 1e150] {
        let gamma = Gamma::elicit().max_entropy(2.0 * unit, 9.0 * unit, 0.9)?;
        assert_parameters(&gamma, &[plain.shape(), plain.rate() / unit], 1e-7);
        let normal = Normal::elicit().max_entropy(2.0 * unit, 7.0 * unit, 0.9)?;
        assert_parameters(&normal, &[4.5 * unit, 2.5 / normal_quantile(0.95) * unit], 1e-8);
    }
    Ok(())
}

/// Several of these have many members that tie, of which the same one must be chosen.
#[test]
fn no_family_depends_on_units() -> Outcome {
    macro_rules! compare {
        ($($family:ident),*) => {$(
            let both = |unit: f64| -> Result<_, ElicitError> {
                let sample = [3.1, 4.7, 2.2, 8.5, 5.0, 6.3, 4.4, 3.9, 11.0, 0.8, 4.9].map(|x| x * unit);
                Ok([$family::elicit().max_entropy(2.0 * unit, 9.0 * unit, 0.9)?, $family::elicit().max_likelihood(&sample)?])
            };
            for unit in [1e-9, 3e7] {
                for (plain, scaled) in both(1.0)?.into_iter().zip(both(unit)?) {
                    for p in [0.01, 0.5, 0.99] {
                        let gap = plain.quantile(p)? - scaled.quantile(p)? / unit;
                        assert!(gap.abs() < 1e-5, "{plain:?} {scaled:?}");
                    }
                }
            }
        )*};
    }
    compare!(
        AsymmetricLaplace,
        Cauchy,
        GeneralizedPareto,
        Gumbel,
        InverseGamma,
        Laplace,
        LogNormal,
        Pareto,
        StudentT,
        Triangular,
        Uniform,
        Weibull
    );
    Ok(())
}

#[test]
fn length_scale_priors_match() -> Outcome {
    for (lower, upper, expected) in [
        (0.2, 1.8, [4.6243, 3.1223]),
        (2.0, 52.6667, [4.2416, 79.4163]),
        (8.2235, 74.0114, [4.625, 128.4127]),
        (2.0, 15.3333, [5.055, 30.6071]),
        (0.00858, 4.7888, [4.2416, 7.2211]),
    ] {
        let prior = InverseGamma::elicit().max_entropy(lower, upper, 0.95)?;
        assert_parameters(&prior, &expected, 1e-3);
        assert_relative_eq!(prior.log_mass_between(lower, upper).exp(), 0.95, epsilon = 1e-12);
    }
    Ok(())
}

#[test]
fn maximum_entropy_matches_closed_forms() -> Outcome {
    let z = normal_quantile(0.9);
    assert_parameters(&Uniform::elicit().max_entropy(2.0, 10.0, 0.8)?, &[1.0, 11.0], 1e-8);
    assert_parameters(
        &Laplace::elicit().max_entropy(1.0, 3.0, 0.9)?,
        &[2.0, 1.0 / 10f64.ln()],
        1e-7,
    );
    assert_parameters(
        &Exponential::elicit().max_entropy(3.0, f64::INFINITY, 0.01)?,
        &[100f64.ln() / 3.0],
        1e-12,
    );
    assert_parameters(
        &LogNormal::elicit().max_entropy(0.0, 50.0, 0.9)?,
        &[50f64.ln() - 1.0, 1.0 / z],
        1e-7,
    );
    assert_parameters(
        &Normal::elicit().fix("mu", 1.0).max_entropy(-f64::INFINITY, 4.0, 0.9)?,
        &[1.0, 3.0 / z],
        1e-12,
    );
    assert_parameters(
        &Geometric::elicit().max_entropy(1.0, 10.0, 0.9)?,
        &[1.0 - 0.1f64.powf(0.1)],
        1e-12,
    );
    // The best Pareto distribution starts inside a wide interval, and at the end of a narrow one.
    let c = 10f64.ln();
    assert_parameters(
        &Pareto::elicit().max_entropy(1.0, 100.0, 0.9)?,
        &[c - 1.0, 100.0 * (-c / (c - 1.0)).exp()],
        1e-6,
    );
    assert_parameters(&Pareto::elicit().max_entropy(2.0, 4.0, 0.9)?, &[c / 2f64.ln(), 2.0], 1e-7);
    // By SciPy's root finder and minimiser, with the whole sum for the entropy.
    assert_parameters(
        &NegativeBinomial::elicit().max_entropy(2.0, 30.0, 0.9)?,
        &[16.267742, 3.235209],
        1e-6,
    );
    // Two rates give this mass, and the smaller has more entropy.
    let mass = (-0.2f64).exp() - (-0.9f64).exp();
    assert_parameters(&Exponential::elicit().max_entropy(2.0, 9.0, mass)?, &[0.1], 1e-12);
    Ok(())
}

#[test]
fn very_narrow_and_very_wide_intervals_work() -> Outcome {
    let sd = 0.5 / normal_quantile(0.95);
    assert_relative_eq!(
        Gamma::elicit().max_entropy(1e5, 1e5 + 1.0, 0.9)?.sd()?,
        sd,
        max_relative = 1e-6
    );
    assert_relative_eq!(
        Normal::elicit().max_entropy(1e9, 1e9 + 1.0, 0.9)?.sd()?,
        sd,
        max_relative = 1e-5
    );
    let rare = Beta::elicit().max_entropy(2e-9, 9e-9, 0.9)?;
    assert_parameters(&rare, &[6.087657, 1.093726e9], 1e-5);
    let wide = LogNormal::elicit().max_entropy(1e-20, 1e20, 0.9)?;
    assert_parameters(&wide, &[1e20f64.ln() - 1.0, 1.0 / normal_quantile(0.9)], 1e-6);
    Ok(())
}

#[test]
fn quantiles_match_closed_forms() -> Outcome {
    let z = normal_quantile(0.75);
    assert_parameters(
        &Normal::elicit().quantiles(&[(0.75, 5.0), (0.25, 1.0)])?,
        &[3.0, 2.0 / z],
        1e-12,
    );
    assert_parameters(
        &StudentT::elicit().quantiles(&[
            (0.5, 2.0),
            (0.75, 5.0),
            (0.9, 2.0 + 3.0 * (0.4 * std::f64::consts::PI).tan()),
        ])?,
        &[1.0, 2.0, 3.0],
        1e-9,
    );
    // Too many quantiles: the regression of the scores (−z, 0, z) on the values (0, 1, 5).
    let compromise = Normal::elicit().quantiles(&[(0.25, 0.0), (0.5, 1.0), (0.75, 5.0)])?;
    assert_parameters(&compromise, &[2.0, 14.0 / (5.0 * z)], 1e-6);
    Ok(())
}

#[test]
fn moments_match_closed_forms() -> Outcome {
    assert_parameters(
        &Gamma::elicit().moments(&[Mean(4.0), Sd(1.5)])?,
        &[16.0 / 2.25, 4.0 / 2.25],
        1e-12,
    );
    assert_parameters(&Gamma::elicit().moments(&[Skewness(0.5), Mean(4.0)])?, &[16.0, 4.0], 1e-8);
    assert_parameters(&Poisson::elicit().moments(&[Mean(4e6), Sd(2e3)])?, &[4e6], 1e-12);
    let below = Uniform::elicit().fix("upper", 100.0).moments(&[Sd(3f64.sqrt())])?;
    assert_parameters(&below, &[94.0, 100.0], 1e-12);
    let pareto = Pareto::elicit().fix("alpha", 18.0).moments(&[Sd(1.125f64.sqrt())])?;
    assert_parameters(&pareto, &[18.0, 17.0], 1e-12);
    let heavy = InverseGamma::elicit().moments(&[Mean(1.0), Sd(1e3)])?;
    assert_parameters(&heavy, &[2.0 + 1e-6, 1.0 + 1e-6], 1e-10);
    let delayed =
        ExGaussian::elicit().moments(&[Mean(10.0), Sd(5.0), Skewness(2.0 * 0.8f64.powi(3))])?;
    assert_parameters(&delayed, &[6.0, 3.0, 4.0], 1e-8);
    let t = StudentT::elicit().moments(&[Mean(1.0), Sd(2.0), ExcessKurtosis(1.5)])?;
    assert_parameters(&t, &[8.0, 1.0, 3f64.sqrt()], 1e-7);
    Ok(())
}

#[test]
fn maximum_likelihood_matches_closed_forms() -> Outcome {
    for (count, unit) in [(7, 1.0), (101, 1e-12), (20_001, 1e7)] {
        let mut sample = LogNormal::new(0.0, 0.5)?
            .draw_array(count, &mut ChaCha8Rng::seed_from_u64(1))?
            .to_vec();
        sample.iter_mut().for_each(|x| *x *= unit);
        sample.sort_by(f64::total_cmp);
        let average =
            |term: &dyn Fn(f64) -> f64| sample.iter().map(|&x| term(x)).sum::<f64>() / count as f64;
        let (least, median, most, mean) =
            (sample[0], sample[count / 2], sample[count - 1], average(&|x| x));
        let sd = average(&|x| (x - mean).powi(2)).sqrt();
        assert_parameters(&Normal::elicit().max_likelihood(&sample)?, &[mean, sd], 1e-8);
        assert_parameters(&Exponential::elicit().max_likelihood(&sample)?, &[1.0 / mean], 1e-8);
        assert_parameters(&Uniform::elicit().max_likelihood(&sample)?, &[least, most], 1e-8);
        let laplace = [median, average(&|x| (x - median).abs())];
        assert_parameters(&Laplace::elicit().max_likelihood(&sample)?, &laplace, 1e-6);
        let pareto = [1.0 / average(&|x| (x / least).ln()), least];
        assert_parameters(&Pareto::elicit().max_likelihood(&sample)?, &pareto, 1e-7);
        let wald = [mean, 1.0 / average(&|x| 1.0 / x - 1.0 / mean)];
        assert_parameters(&Wald::elicit().max_likelihood(&sample)?, &wald, 1e-7);
    }
    let outlier =
        Normal::elicit().max_likelihood(&[1.0, 1.0 + 1e-9, 1.0 - 1e-9, 1.0, 1.0, 6e9 + 1.0])?;
    assert_parameters(&outlier, &[1e9 + 1.0, 5f64.sqrt() * 1e9], 1e-8);
    let binomial = Binomial::elicit().fix("n", 10.0).max_likelihood(&[2.0, 3.0, 7.0])?;
    assert_parameters(&binomial, &[10.0, 0.4], 1e-8);
    // Counts that vary less than a Poisson's lead to that limit.
    let limit = NegativeBinomial::elicit().max_likelihood(&[3.0, 4.0, 4.0, 5.0])?;
    assert!(kl_divergence(&Poisson::new(4.0)?, &limit)? < 1e-9, "{limit:?}");
    Ok(())
}

/// These likelihoods peak at every value, so the best peak is found by fixing each in turn.
#[test]
fn the_highest_of_many_peaks_is_found() -> Outcome {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for count in [9, 20, 40] {
        macro_rules! compare {
            ($family:ident $parameters:tt, $kink:literal) => {
                let sample = $family::new$parameters?.draw_array(count, &mut rng)?.to_vec();
                let total = |family: $family| family.log_density_array(&sample).sum();
                let free = total($family::elicit().max_likelihood(&sample)?);
                for &x in &sample {
                    let fixed = total($family::elicit().fix($kink, x).max_likelihood(&sample)?);
                    assert!(free >= fixed - 1e-5, "{} {count}: {free}, but {fixed} at {x}", $kink);
                }
            };
        }
        compare!(Triangular(0.0, 4.0, 1.0), "peak");
        compare!(AsymmetricLaplace(0.7, 1.0, 1.0), "mu");
    }
    Ok(())
}

#[test]
fn a_wrapper_joins_by_naming_its_roles() -> Outcome {
    let positive = Elicit::new(
        [("mu", ParameterRole::Location), ("sigma", ParameterRole::Scale)],
        |[mu, sigma]| Truncated::new(Normal::new(mu, sigma), 0.0, f64::INFINITY),
    );
    let prior: Truncated<Normal> = positive.quantiles(&[(0.1, 0.5), (0.9, 4.0)])?;
    assert_relative_eq!(prior.cdf(0.5), 0.1, epsilon = 1e-12);
    assert_relative_eq!(prior.cdf(4.0), 0.9, epsilon = 1e-12);
    Ok(())
}

/// PreliZ stops its searches early, so its parameters agree to a few digits, and its optimum is
/// never the better one.
#[test]
fn results_agree_with_preliz() -> Outcome {
    let numbers = |text: &str| text.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>();
    for line in include_str!("preliz.txt").lines() {
        let fields: Vec<_> = line.split(',').collect();
        let (request, theirs) = (numbers(fields[2])?, numbers(fields[3])?);
        macro_rules! compare {
            ($($family:ident($($index:literal),+)),*) => {
                match fields[1] {
                    $(stringify!($family) => {
                        let peer = $family::new($(theirs[$index]),+)?;
                        if fields[0] == "entropy" {
                            let (lower, upper) = (request[0], request[1]);
                            let ours = $family::elicit().max_entropy(lower, upper, peer.log_mass_between(lower, upper).exp())?;
                            assert!(ours.entropy()? >= peer.entropy()? - 1e-10, "{line}: {ours:?}");
                            values(&$family::elicit().max_entropy(lower, upper, request[2])?)
                        } else {
                            let ours = $family::elicit().max_likelihood(&request)?;
                            let total = |family: &$family| family.log_density_array(&request).sum();
                            assert!(total(&ours) >= total(&peer) - 1e-10, "{line}: {ours:?}");
                            values(&ours)
                        }
                    })*
                    other => panic!("{other} is not compared"),
                }
            };
        }
        let ours = compare!(
            Beta(0, 1),
            Cauchy(0, 1),
            Exponential(0),
            Gamma(0, 1),
            Gumbel(0, 1),
            HalfNormal(0),
            InverseGamma(0, 1),
            Kumaraswamy(0, 1),
            Laplace(0, 1),
            LogNormal(0, 1),
            Logistic(0, 1),
            NegativeBinomial(0, 1),
            Normal(0, 1),
            Poisson(0),
            Wald(0, 1),
            Weibull(0, 1)
        );
        // Between the two middle values of a sample, every Laplace location is as likely.
        let tied = usize::from(line.starts_with("likelihood,Laplace"));
        // PreliZ cuts short the sum for this entropy, which moves its maximum.
        let tolerance = if line.starts_with("entropy,NegativeBinomial") { 1e-2 } else { 2e-3 };
        for (ours, theirs) in ours.iter().zip(&theirs).skip(tied) {
            assert_relative_eq!(ours, theirs, max_relative = tolerance);
        }
    }
    Ok(())
}
