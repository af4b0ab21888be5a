//! Requests that cannot be met, and what their errors say.

use std::fmt::Debug;

use flujo_distributions::Moment::{Mean, Sd};
use flujo_distributions::*;

#[track_caller]
fn assert_says(outcome: Result<impl Debug, ElicitError>, words: &str) {
    let message = outcome.expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn an_impossible_request_says_what_is_possible() {
    assert_says(
        Exponential::elicit().max_entropy(2.0, 9.0, 0.9),
        "the most it can hold is 0.506085;",
    );
    assert_says(
        Exponential::elicit().max_entropy(2e-9, 9e-9, 0.9),
        "the most it can hold is 0.506085;",
    );
    assert_says(
        Normal::elicit().fix("sigma", 1.0).max_entropy(4.0, 6.0, 0.9),
        "the most it can hold is 0.682689;",
    );
    // Only in the Poisson limit, with mean √6.
    assert_says(
        NegativeBinomial::elicit().max_entropy(2.0, 3.0, 0.9),
        "the most it can hold is 0.470496;",
    );
    assert_says(Gamma::elicit().max_entropy(-5.0, -1.0, 0.9), "the most it can hold is 0;");
    assert_says(Poisson::elicit().max_entropy(2.2, 2.8, 0.5), "the most it can hold is 0;");
    assert_says(Beta::elicit().max_entropy(0.0, 1.0, 0.9), "the least it can hold is 1;");
    assert_says(
        Normal::elicit().fix("mu", 0.0).max_entropy(-1.0, f64::INFINITY, 0.2),
        "the least it can hold is 0.5",
    );
    assert_says(Beta::elicit().moments(&[Mean(0.2), Sd(0.6)]), "the nearest has 0.2, 0.4;");
    assert_says(NegativeBinomial::elicit().moments(&[Mean(9.0), Sd(2.0)]), "the nearest has 9, 3;");
    assert_says(Exponential::elicit().moments(&[Mean(2.0), Sd(3.0)]), "the nearest has 2, 2;");
    assert_says(
        Normal::elicit().fix("mu", 0.0).quantiles(&[(0.9, -1.0)]),
        "no Normal has the quantiles -1",
    );
    assert_says(
        NegativeBinomial::elicit().quantiles(&[(0.05, 99.0), (0.95, 101.0)]),
        "the nearest has 84, 117",
    );
}

#[test]
fn a_missing_maximum_is_an_error() {
    assert_says(
        Normal::elicit().max_entropy(0.0, f64::INFINITY, 0.9),
        "entropy of Normal has no maximum",
    );
    assert_says(
        LogNormal::elicit().max_entropy(0.0, 1.0, 0.3),
        "entropy of LogNormal has no maximum",
    );
    assert_says(InverseGamma::elicit().max_entropy(0.0, 1.0, 0.3), "has no maximum");
    assert_says(
        Normal::elicit().max_likelihood(&[2.0, 2.0]),
        "likelihood of Normal has no maximum",
    );
    assert_says(Normal::elicit().max_likelihood(&[0.0]), "has no maximum");
    assert_says(Gamma::elicit().max_likelihood(&[3.0; 5]), "has no maximum");
    assert_says(Uniform::elicit().max_likelihood(&[3.0]), "has no maximum");
}

#[test]
fn a_bad_request_names_its_fault() {
    let normal = Normal::elicit;
    assert_says(normal().max_entropy(9.0, 2.0, 0.9), "`upper` is 2, but it must be above `lower`");
    assert_says(normal().max_entropy(2.0, 2.0, 0.9), "`upper` is 2");
    assert_says(normal().max_entropy(f64::NAN, 2.0, 0.9), "`lower` is NaN");
    assert_says(normal().max_entropy(2.0, 9.0, 90.0), "`mass` is 90");
    assert_says(
        normal().fix("mu", 0.0).fix("sigma", 1.0).max_entropy(2.0, 9.0, 0.9),
        "every parameter",
    );
    assert_says(normal().fix("sd", 1.0).max_entropy(2.0, 9.0, 0.9), "its parameters are mu, sigma");
    assert_says(normal().fix("sigma", -1.0).max_entropy(2.0, 9.0, 0.9), "`sigma` is -1");
    assert_says(normal().fix("mu", f64::NAN).max_entropy(2.0, 9.0, 0.9), "`mu` is NaN");
    assert_says(Binomial::elicit().max_entropy(2.0, 9.0, 0.9), "`n` cannot be searched for");

    assert_says(normal().quantiles(&[]), "cannot settle the 2 free parameters");
    assert_says(normal().quantiles(&[(0.5, 1.0), (1.0, 2.0)]), "`quantiles[1].0` is 1");
    assert_says(
        normal().quantiles(&[(0.9, 1.0), (0.5, 2.0)]),
        "`quantiles[0].1` is 1, but it must be above 2",
    );
    assert_says(Gamma::elicit().quantiles(&[(0.1, -1.0), (0.5, 2.0)]), "`quantiles[0].1` is -1");
    assert_says(Poisson::elicit().quantiles(&[(0.5, 2.5)]), "`quantiles[0].1` is 2.5");

    assert_says(normal().moments(&[Mean(1.0)]), "cannot settle");
    assert_says(normal().fix("mu", 1.0).moments(&[Mean(1.0)]), "cannot settle");
    assert_says(normal().moments(&[Mean(1.0), Sd(0.0)]), "`sd` is 0");
    assert_says(normal().moments(&[Mean(1.0), Mean(2.0)]), "only once");
    assert_says(Cauchy::elicit().moments(&[Mean(1.0), Sd(1.0)]), "give quantiles instead");

    assert_says(Gamma::elicit().moments(&[Mean(-1.0), Sd(1.0)]), "`mean` is -1");

    assert_says(Pareto::elicit().max_likelihood(&[0.1, -1.0]), "`sample[1]` is -1");
    assert_says(normal().max_likelihood(&[]), "at least 1");
    assert_says(normal().max_likelihood(&[1.0, f64::NAN]), "`sample[1]` is NaN");
    assert_says(Gamma::elicit().max_likelihood(&[1.0, 2.0, 0.0]), "`sample[2]` is 0");
    assert_says(Poisson::elicit().max_likelihood(&[1.0, 2.7, 3.0]), "`sample[1]` is 2.7");
}
