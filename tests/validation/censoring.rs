//! A censored row is recognised as one, or refused, and its replicates are censored as it is.

use flujo::diagnostics::{Statistic, Uniformity};
use flujo::prelude::*;

use crate::exact::assert_near;
use crate::support::{assert_mentions, log_density, refusal};

fn level<'g>(m: &Builder<'g>) -> Expr<'g> {
    m.param("mu", Flat::new())
}

#[test]
fn single_precision_does_not_part_a_value_from_its_limit() {
    // The first rounds down, and the second up.
    for limit in [0.7, 0.1, 1.0 / 3.0, -1.3] {
        let single = f64::from(limit as f32);
        for (limit, value) in [(limit, single), (single, limit)] {
            let model = Model::build(|m| {
                let normal = Normal::new(level(m), 1.0);
                m.observe("top", Censored::right(normal.clone(), limit), [value]);
                m.observe("bottom", Censored::left(normal, m.data("limit", [limit])), [value]);
            });
            let expected = Normal::STANDARD.log_sf(limit) + Normal::STANDARD.log_cdf(limit);
            assert_near(log_density(&model.unwrap(), &[0.0]).0, expected, 1e-12);
        }
    }
}

#[test]
fn values_that_are_merely_close_stay_exact() {
    for (limit, values) in
        [(1.7e9, [1.7e9 - 1.0, 1.7e9 - 30.0]), (0.7, [0.699_999_99, 0.699_999_9])]
    {
        let model = Model::build(|m| {
            _ = m.observe("y", Censored::right(Normal::new(level(m), 10.0), limit), values)
        });
        let expected = values.map(|value| Normal::new(limit, 10.0).unwrap().log_density(value));
        assert_near(log_density(&model.unwrap(), &[limit]).0, expected.iter().sum(), 1e-6);
    }
}

#[test]
fn a_value_that_single_precision_has_moved_off_its_limit_is_refused() {
    let message = refusal(|m| {
        let family = Censored::right(Normal::new(level(m), 1.0), 0.7_f64.ln());
        m.observe("y", family, m.data("t", [0.2_f32, 0.7, 0.5, 0.7]).ln());
    });
    assert_mentions(&message, &["y[1]", "single precision", "`right_where`"]);
}

#[test]
fn a_flagged_row_must_be_observed_at_its_recorded_value() {
    for (is_right, observed) in [(true, 1.0), (false, 5.0), (true, 5.0)] {
        let message = refusal(|m| {
            let (normal, flags) = (Normal::new(level(m), 1.0), m.data("flag", [0, 1]));
            let family = match is_right {
                true => Censored::right_where(normal, 3.0, flags),
                false => Censored::left_where(normal, 3.0, flags),
            };
            m.observe("y", family, [2.0, observed]);
        });
        assert_mentions(&message, &["y[1]", "flagged as censored at 3"]);
    }
}

#[test]
fn a_limit_on_counts_is_whole_even_as_data() {
    let message = refusal(|m| {
        let family = Censored::right(Poisson::new(level(m).exp()), m.data("top", [3.0, 2.5]));
        m.observe("y", family, [1, 2]);
    });
    assert_mentions(&message, &["y[1]", "`upper` is 2.5", "whole"]);
}

/// Exponential lifetimes of rate 1, and limits of rate 1, on a lattice of their quantiles.
fn lifetimes_and_limits() -> (Vec<f64>, Vec<f64>) {
    let exponential = |share: f64| -share.ln();
    let pair = |row: u32| {
        let place = f64::from(row) + 0.5;
        (exponential(place / 610.0), exponential((place * 377.0 + 0.25) % 610.0 / 610.0))
    };
    (0..610).map(pair).unzip()
}

/// The rate is all but known to be `rate`. With a negative `sign` the censoring is on the left.
fn flagged(sign: f64, rate: f64) -> Fit {
    let (lifetimes, limits) = lifetimes_and_limits();
    let pairs = lifetimes.iter().zip(&limits);
    let (times, flags): (Vec<_>, Vec<_>) = pairs.map(|(t, c)| (t.min(*c), c < t)).unzip();
    let model = Model::build(|m| {
        let rate = m.param("rate", Gamma::new(1e6, 1e6 / rate));
        let (time, flag) = (m.data("time", &times), m.data("flag", &flags));
        if sign > 0.0 {
            m.observe("y", Censored::right_where(Exponential::new(rate), time, flag), time);
        } else {
            // −ln T is Gumbel, and is censored on the left where T is on the right.
            let (family, value) = (Gumbel::new(rate.ln(), 1.0), -time.ln());
            m.observe("y", Censored::left_where(family, value, flag), value);
        }
    });
    model.unwrap().fit(Nuts::default().seed(1)).unwrap()
}

#[test]
fn replicates_of_flagged_rows_are_censored_as_the_data_were() {
    for sign in [1.0, -1.0] {
        let fit = flagged(sign, 1.0);
        for check in [fit.predictive_check("y").unwrap(), fit.model().prior_check("y", 1).unwrap()]
        {
            // The lesser of the two is exponential with the rate 2. If only the flagged rows had a
            // limit, the mean would be 2/3.
            let times = check.replicates().mapv(|y| if sign > 0.0 { y } else { (-y).exp() });
            assert_near(times.mean().unwrap(), 0.5, 0.02);
            assert_near(times.std(0.0), 0.5, 0.04);
            assert_mentions(&check.r_squared().unwrap_err().to_string(), &["`y`", "`loo`"]);
        }
        assert!(!fit.report().unwrap().html().contains("may not suit"));
    }
}

#[test]
fn a_wrong_model_of_flagged_rows_is_still_caught() {
    let fit = flagged(1.0, 0.5);
    let mean = fit.predictive_check("y").unwrap().statistic(Statistic::Mean).unwrap();
    assert!(mean.p_value.above > 0.999, "{mean}");
    assert!(fit.report().unwrap().html().contains("may not suit"));
}

#[test]
fn limits_that_are_known_censor_the_replicates_once() {
    let (lifetimes, limits) = lifetimes_and_limits();
    let times = Vec::from_iter(lifetimes.iter().zip(&limits).map(|(t, c)| t.min(*c)));
    let model = Model::build(|m| {
        let lifetime = Exponential::new(m.param("rate", Gamma::new(1e6, 1e6)));
        m.observe("y", Censored::right(lifetime, m.data("limit", &limits)), &times);
    });
    let check = model.unwrap().prior_check("y", 1).unwrap();
    let exact = limits.iter().map(|limit| 1.0 - (-limit).exp()).sum::<f64>() / 610.0;
    assert_near(check.replicates().mean().unwrap(), exact, 0.003);
}

#[test]
fn intervals_have_a_uniform_pit_and_no_statistics() {
    let floors = Vec::from_iter(lifetimes_and_limits().0.iter().map(|time| time.floor()));
    let model = Model::build(|m| {
        let lifetime = Exponential::new(m.param("rate", Gamma::new(2.0, 2.0)));
        let visit = m.data("visit", &floors);
        m.observe("y", Censored::interval(lifetime, visit, visit + 1.0), visit);
    });
    let fit = model.unwrap().fit(Nuts::default().seed(1)).unwrap();
    let check = fit.predictive_check("y").unwrap();
    // The last row's lifetime is in [0, 1], which has the mass 1 − 1/e.
    assert_near(check.p_values()[609].tied, 1.0 - (-1.0_f64).exp(), 0.03);
    for pit in [check.pit(), fit.loo_pit("y").unwrap().values()] {
        assert!(Uniformity::of(&pit).unwrap().p_value > 0.01);
    }
    assert_near(fit.k_fold(3).unwrap().coverage(0.9).unwrap(), 0.9, 0.04);
    assert_mentions(&check.statistic(Statistic::Sd).unwrap_err().to_string(), &["`y`", "`pit`"]);
    let page = fit.report().unwrap().html().to_owned();
    assert!(page.contains("stand for intervals") && !page.contains("may not suit"));
}
