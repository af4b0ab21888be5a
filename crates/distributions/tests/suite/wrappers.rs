//! The wrappers against closed forms, and what they refuse.

use approx::assert_relative_eq;
use flujo_distributions::*;
use flujo_math::Block;

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[track_caller]
fn close(found: f64, expected: f64) {
    assert_relative_eq!(found, expected, epsilon = 0.0, max_relative = 1e-11);
}

#[test]
fn each_row_is_censored_in_its_own_way() {
    let (times, flags, mut terms) = ([1.0, 2.0, 3.0], [0.0, 1.0, 2.0], [0.0; 3]);
    Block::map([&times, &flags], &mut terms, |[time, flag]| {
        Censored::right_where(Exponential::new(0.5), time, flag).unwrap().log_density(time)
    });
    close(terms[0], 0.5_f64.ln() - 0.5);
    close(terms[1], -1.0);
    assert_eq!(terms[2], f64::NEG_INFINITY);

    let (lower, upper) = ([1.0, 1.0, 2.0, f64::NEG_INFINITY], [1.0, 3.0, f64::INFINITY, 2.0]);
    let mut terms = [0.0; 4];
    Block::map([&lower, &upper, &[1.0, 2.0, 2.0, 2.0]], &mut terms, |[lower, upper, x]| {
        Censored::interval(Exponential::new(1.0), lower, upper).unwrap().density(x)
    });
    let beyond = |x: f64| (-x).exp();
    let expected = [beyond(1.0), beyond(1.0) - beyond(3.0), beyond(2.0), 1.0 - beyond(2.0)];
    terms.into_iter().zip(expected).for_each(|(found, expected)| close(found, expected));
}

#[test]
fn the_limits_of_counts_are_included() -> Outcome {
    let counts = Geometric::new(0.5)?;
    close(Censored::right(counts, 3.0)?.density(3.0), 0.25);
    close(Censored::left_where(counts, 2.0, 1.0)?.density(2.0), 0.75);
    close(Censored::left_where(counts, 2.0, 0.0)?.density(2.0), 0.25);
    close(Censored::interval(counts, 2.0, 3.0)?.density(2.5), 0.375);
    close(Truncated::new(counts, 2.0, 3.0)?.density(2.0), 2.0 / 3.0);
    close(Hurdle::new(0.4, Poisson::new(2.0)?)?.density(1.0), 0.4 * 2.0 / 2_f64.exp_m1());
    Ok(())
}

#[test]
fn a_narrow_interval_keeps_its_digits() -> Outcome {
    let exponential = Exponential::new(1.0)?;
    for power in 0..50 {
        let width = 0.5_f64.powi(power);
        if power < 40 {
            let far = Truncated::new(exponential, 2048.0, 2048.0 + width)?;
            close(far.density(2048.0), -(-width).exp_m1().recip());
        }
        close(exponential.log_mass_between(2.0, 2.0 + width), -2.0 + (-(-width).exp_m1()).ln());
    }
    Ok(())
}

#[test]
fn a_tail_that_is_cut_off_has_moments_again() -> Outcome {
    close(
        Truncated::new(Cauchy::new(0.0, 1.0), 0.0, 1.0)?.mean()?,
        2.0 * 2_f64.ln() / std::f64::consts::PI,
    );
    assert!(Truncated::at_least(Cauchy::new(0.0, 1.0), 0.0)?.mean().is_err());
    close(Truncated::at_least(Pareto::new(1.5, 1.0), 4.0)?.mean()?, 12.0);
    Ok(())
}

#[test]
fn what_does_not_fit_is_refused() {
    macro_rules! refused {
        ($($family:expr => $words:expr;)*) => {$(
            let message = $family.unwrap_err().to_string();
            assert!(message.contains($words), "{message}");
        )*};
    }
    let (normal, poisson) = (Normal::STANDARD, Poisson::<f64>::new(1.0).unwrap());
    refused! {
        Truncated::new(normal, 2.0, 1.0) => "at least `lower`";
        Truncated::new(normal, 1.0, 1.0) => "no mass";
        Truncated::new(poisson, 1.2, 1.8) => "no mass";
        Truncated::at_most(poisson, -1.0) => "no mass";
        Censored::right(poisson, 2.5) => "whole";
        Censored::right_where(normal, 1.0, 2.0) => "`is_censored` is 2";
        Mixture::new([0.5, 0.5], [normal]) => "one for each component";
        Mixture::new([0.5, 0.6], [normal, normal]) => "`sum(weights)` is 1.1";
        Mixture::new([0.5, 0.5], (normal, poisson)) => "all discrete or all continuous";
        Mixture::new([0.5, 0.5], (normal, Flat::new())) => "improper";
        Mixture::new([0.5, 0.5], (normal, Hurdle::new(0.5, normal))) => "point masses";
        Hurdle::<_, f64>::new(0.5, Poisson::new(0.0)) => "always 0";
        ZeroInflated::new(1.5, poisson) => "`psi` is 1.5";
    }
}
