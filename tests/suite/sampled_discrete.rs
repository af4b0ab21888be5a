//! Discrete unknowns that get steps of their own, against posteriors found by exact sums.

use flujo::diagnostics::{ess_bulk, mcse_mean, mcse_sd, rhat};
use flujo::prelude::*;

/// Disasters in British coal mines in each year from 1851 to 1961.
const DISASTERS: &str = "45401434063340263354531441553425223421322111130010110031032201110101000210\
                         0011023311211112420014000100000100101";

fn disasters() -> Vec<f64> {
    DISASTERS.bytes().map(|digit| f64::from(digit - b'0')).collect()
}

fn fit(model: &Model, draws: usize) -> Fit {
    let fit = model.fit(Nuts::default().seed(1).draws(draws)).unwrap();
    assert_eq!(fit.trace().run.warnings, []);
    fit
}

#[track_caller]
fn assert_moments(fit: &Fit, name: &str, [mean, sd]: [f64; 2]) {
    let draws = fit.trace().element(name).unwrap();
    let (ess, rhat) = (ess_bulk(draws).unwrap(), rhat(draws).unwrap());
    assert!(ess > 400.0 && rhat < 1.01, "`{name}` has ESS {ess} and R-hat {rhat}");
    let found = [(draws.mean().unwrap(), mcse_mean(draws)), (draws.std(1.0), mcse_sd(draws))];
    for ((found, error), exact) in found.into_iter().zip([mean, sd]) {
        let error = error.unwrap();
        assert!((found - exact).abs() <= 4.0 * error, "`{name}`: {found} ± {error} is not {exact}");
    }
}

/// The mean and sd of values with unnormalised log weights.
fn moments(weighted: impl Iterator<Item = (f64, f64)> + Clone) -> [f64; 2] {
    let greatest = weighted.clone().map(|(_, log_weight)| log_weight).fold(f64::MIN, f64::max);
    let sum = |power: i32| -> f64 {
        weighted.clone().map(|(x, log_weight)| x.powi(power) * (log_weight - greatest).exp()).sum()
    };
    let mean = sum(1) / sum(0);
    [mean, (sum(2) / sum(0) - mean * mean).sqrt()]
}

fn ln_factorial(n: f64) -> f64 {
    Real::ln_gamma(n + 1.0)
}

#[test]
fn the_coal_switchpoint_has_its_exact_posterior() {
    let model = Model::build(|m| {
        let year = m.data("year", (1851..=1961).map(f64::from).collect::<Vec<_>>());
        let s = m.param("s", DiscreteUniform::new(1851.0, 1961.0));
        m.do_not_sum_out(s);
        let r0 = m.param("r0", Exponential::new(1.0));
        let r1 = m.param("r1", Exponential::new(1.0));
        m.observe("y", Poisson::new(year.at_most(s).select(r0, r1)), disasters());
    });
    let fit = fit(&model.unwrap(), 1000);
    assert!(fit.method().starts_with("NUTS"));
    assert!(fit.method().ends_with("for `r0`, `r1`; Metropolis for `s`"), "{}", fit.method());
    assert_moments(&fit, "s", [1890.0028, 2.4537]);
    assert_moments(&fit, "r0", [3.066227, 0.284838]);
    assert_moments(&fit, "r1", [0.936064, 0.117842]);
}

#[test]
fn an_unknown_number_of_trials_with_a_known_chance_is_a_shifted_poisson() {
    let model = Model::build(|m| {
        let n = m.param("n", Poisson::new(5000.0));
        m.observe("y", Binomial::new(n, 0.75), [3800.0]);
    });
    let fit = fit(&model.unwrap(), 1000);
    assert_eq!(fit.method(), "Metropolis for `n`");
    assert_moments(&fit, "n", [3800.0 + 1250.0, 1250_f64.sqrt()]);
}

#[test]
fn an_unknown_number_of_trials_is_found_with_an_unknown_chance() {
    for (rate, y) in [(30.0, [9.0, 14.0, 11.0]), (4000.0, [1510.0, 1475.0, 1532.0])] {
        let model = Model::build(|m| {
            let n = m.param("n", Poisson::new(rate));
            m.observe("y", Binomial::new(n, m.param("p", Uniform::new(0.0, 1.0))), y);
        });
        // With p integrated out: Poisson(n) × Π C(n, y) × B(Σy + 1, 3n − Σy + 1).
        let (total, most) = (y.iter().sum::<f64>(), y.into_iter().fold(0.0, f64::max));
        let weighted = (most as u32..6000).map(f64::from).map(|n| {
            let choices: f64 = y.iter().map(|y| ln_factorial(n) - ln_factorial(n - y)).sum();
            let beta = ln_factorial(3.0 * n - total) - ln_factorial(3.0 * n + 1.0);
            (n, n * rate.ln() - ln_factorial(n) + choices + beta)
        });
        assert_moments(&fit(&model.unwrap(), 4000), "n", moments(weighted));
    }
}

#[test]
fn the_labels_of_a_mixture_have_their_exact_probabilities() {
    let y = [-1.3, -0.4, 0.1, 0.6, 0.9, 1.4, 2.0, 2.6];
    let model = Model::build(|m| {
        let z = m.param_over("z", y.len(), Bernoulli::new(0.4));
        m.do_not_sum_out(z);
        let shift = m.param("shift", Normal::new(2.0, 1.0));
        m.observe("y", Normal::new(z * shift, 1.0), y);
    });
    let fit = fit(&model.unwrap(), 2000);
    assert!(fit.method().ends_with("for `shift`; Gibbs for `z`"), "{}", fit.method());

    // Given the labels, the shift is normal with precision 1 + Σz and mean (2 + Σzy) / precision.
    let labellings = (0..1_u32 << y.len()).map(|labels| {
        let ones = f64::from(labels.count_ones());
        let sum: f64 = (0..y.len()).filter(|row| labels >> row & 1 == 1).map(|row| y[row]).sum();
        let (precision, mean) = (1.0 + ones, (2.0 + sum) / (1.0 + ones));
        let evidence = 0.5 * (precision * mean * mean - precision.ln());
        (labels, mean, precision, ones * f64::ln(0.4 / 0.6) + evidence)
    });
    for row in 0..y.len() {
        let label = labellings.clone().map(|it| (f64::from(it.0 >> row & 1), it.3));
        assert_moments(&fit, &format!("z[{row}]"), moments(label));
    }
    let [mean, between] = moments(labellings.clone().map(|it| (it.1, it.3)));
    let [within, _] = moments(labellings.map(|it| (1.0 / it.2, it.3)));
    assert_moments(&fit, "shift", [mean, (within + between * between).sqrt()]);
}

#[test]
fn two_ordered_changepoints_have_their_exact_posterior() {
    let cycle = |counts: [f64; 5], length| counts.into_iter().cycle().take(length);
    let y: Vec<_> = cycle([2.0, 1.0, 3.0, 0.0, 2.0], 20)
        .chain(cycle([4.0, 6.0, 5.0, 7.0, 4.0], 25))
        .chain(cycle([3.0, 1.0, 2.0, 0.0, 1.0], 15))
        .collect();
    let model = Model::build(|m| {
        let time = m.data("time", (1..=60).map(f64::from).collect::<Vec<_>>());
        let first = m.param("first", DiscreteUniform::new(1.0, 58.0));
        let second = m.param("second", DiscreteUniform::new(first + 1.0, 59.0));
        m.do_not_sum_out(first);
        m.do_not_sum_out(second);
        let rate = m.param_over("rate", 3, Exponential::new(1.0));
        let regime = time.greater_than(first) + time.greater_than(second);
        m.observe("y", Poisson::new(rate.take(regime)), &y);
    });
    let fit = fit(&model.unwrap(), 2000);
    assert!(fit.method().ends_with("Metropolis for `first`, `second`"), "{}", fit.method());

    // With its rate integrated out, a stretch of n counts with sum s has weight s! / (n + 1)^(s + 1).
    let stretch = |counts: &[f64]| {
        let sum: f64 = counts.iter().sum();
        ln_factorial(sum) - (sum + 1.0) * (counts.len() as f64).ln_1p()
    };
    let log_weight = |first: usize, second: usize| {
        let stretches = [&y[..first], &y[first..second], &y[second..]];
        stretches.map(stretch).iter().sum::<f64>() - ((59 - first) as f64).ln()
    };
    let pairs = (1..=58).flat_map(|first| (first + 1..=59).map(move |second| [first, second]));
    for (index, name) in ["first", "second"].into_iter().enumerate() {
        let weighted = pairs.clone().map(|pair| (pair[index] as f64, log_weight(pair[0], pair[1])));
        assert_moments(&fit, name, moments(weighted));
    }
}

#[test]
fn a_model_with_everything_summed_out_needs_no_chain() {
    let model = Model::build(|m| {
        let ill = m.param("ill", Bernoulli::new(0.1));
        m.observe("test", Bernoulli::new(ill.select(0.9, 0.2)), [1.0]);
    });
    let fit = fit(&model.unwrap(), 1000);
    assert!(fit.method().starts_with("independent draws"));
    assert_moments(&fit, "ill", [1.0 / 3.0, 2_f64.sqrt() / 3.0]);
    assert!(fit.summary().to_string().contains("ill"));
}
