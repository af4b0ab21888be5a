//! A censored row is recognised as one, or refused.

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
