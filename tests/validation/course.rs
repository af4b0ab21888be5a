//! The coal-mining switchpoint and robust location, against exact sums and quadrature.

use std::sync::LazyLock;

use flujo::core::{Purpose, Seed};
use flujo::diagnostics::Statistic;
use flujo::model::OutcomeKind;
use flujo::model_comparison::stacking_weights;
use flujo::prelude::*;
use flujo::workflow::Loo;

use crate::exact::{assert_near, constant_rate, switchpoint};
use crate::support::{assert_mean, assert_mentions, fit};

const EXACT_LOO: f64 = -171.353119;

static SWITCH: LazyLock<Fit> = LazyLock::new(|| fit(&switchpoint()));
static CONSTANT: LazyLock<Fit> = LazyLock::new(|| fit(&constant_rate()));

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    ndarray::Array1::from_iter(values).mean().unwrap()
}

#[test]
fn predictive_checks_show_their_ties() {
    let check = SWITCH.predictive_check("y").unwrap();
    assert_eq!((check.kind(), check.replicates().dim().1), (OutcomeKind::Count, 111));
    let expected = [
        (Statistic::Mean, 191.0 / 111.0, 0.562, 0.541),
        (Statistic::Median, 1.0, 0.866, 0.0),
        (Statistic::InterquartileRange, 3.0, 0.999, 0.755),
    ];
    for (statistic, observed, at_most, below) in expected {
        let found = check.statistic(statistic).unwrap();
        assert_near(found.observed, observed, 1e-12);
        assert_near(found.p_value.at_most(), at_most, 0.03);
        assert_near(found.p_value.below, below, 0.03);
    }
    assert_near(mean(check.p_values().iter().map(|p| p.at_most())), 0.6372, 0.005);
    assert_near(mean(check.p_values().iter().map(|p| p.mid())), 0.5051, 0.005);
    assert_near(mean(check.pit()), 0.5051, 0.03);
}

#[test]
fn loo_repairs_the_years_at_the_switch() {
    let (mut totals, mut repairs) = (Vec::new(), 0);
    for seed in 1..=10 {
        let loo = switchpoint().fit(Nuts::default().seed(seed)).unwrap().loo().unwrap();
        assert!(loo.is_reliable(), "{loo}");
        assert_near(loo.total(), EXACT_LOO, 0.25);
        assert_near(loo.se().unwrap(), 7.913, 0.1);
        assert_near(loo.effective_parameters().unwrap(), 3.085349, 0.3);
        for row in loo.repaired() {
            assert_mentions(&loo.to_string(), &[&format!("y[{row}]")]);
            repairs += 1;
        }
        totals.push(loo.total());
    }
    assert!(repairs > 0);
    assert_near(mean(totals), EXACT_LOO, 0.1);
}

#[test]
fn unrepaired_loo_warns_and_gives_its_reading() {
    let loo = SWITCH.loo_with(Loo::unrepaired()).unwrap();
    assert_near(loo.total(), -171.18, 0.3);
    assert_eq!((loo.parameters, loo.refits, loo.repaired().len()), (Some(3), 0, 0));
    assert!(!loo.is_reliable() && loo.k_counts()[0] >= 100, "{loo}");
    assert_mentions(&loo.to_string(), &[&loo.reading().unwrap().to_string()]);
}

#[test]
fn predictions_are_averaged_by_stacking_weight() {
    let table = compare(&[("constant", &CONSTANT), ("switchpoint", &SWITCH)]).unwrap();
    assert_eq!(table.rows[0].name, "switchpoint");
    assert_near(table.rows[1].elpd, -203.433999, 0.3);
    assert_near(table.weights()[1], 0.96495, 0.01);

    let years = Data::new().with("year", [1860.0, 1950.0]);
    let averaged = average_predictions(&[&CONSTANT, &SWITCH], &[0.25, 0.75], &years).unwrap();
    for (element, rate) in [("y[0]", 3.066227), ("y[1]", 0.936064)] {
        assert_mean(averaged.element(element).unwrap(), 0.25 * 192.0 / 112.0 + 0.75 * rate);
    }
    let misspelt = Data::new().with("yaer", [1860.0]);
    let error = average_predictions(&[&SWITCH, &CONSTANT], &[0.5, 0.5], &misspelt).unwrap_err();
    assert_mentions(&error.to_string(), &["`yaer`", "`year`"]);
}

/// Exact LOO and the log evidence of a location and a scale, and perhaps degrees of freedom, by the
/// midpoint rule in μ, ln σ and ln ν.
fn by_quadrature(y: &[f64], is_robust: bool) -> (Vec<f64>, f64) {
    let axis = |from: f64, to: f64, count: u32| {
        let width = (to - from) / f64::from(count);
        (0..count).map(move |at| (from + (f64::from(at) + 0.5) * width, width.ln()))
    };
    let freedoms = axis(0.0, 6.0, if is_robust { 30 } else { 1 });
    let (mut total, mut without) = (0.0, vec![0.0; y.len()]);
    let shift = 1.7 * y.len() as f64;
    for (ln_nu, nu_width) in freedoms {
        let (nu, standard) = (ln_nu.exp(), StudentT::new(ln_nu.exp(), 0.0, 1.0).unwrap());
        let peak = standard.log_density(0.0);
        let density = |z: f64| match is_robust {
            true => peak - 0.5 * (nu + 1.0) * (z * z / nu).ln_1p(),
            false => Normal::STANDARD.log_density(z),
        };
        let nu_prior = f64::from(is_robust) * (-nu / 30.0 - 30.0_f64.ln() + ln_nu + nu_width);
        for (mu, mu_width) in axis(-0.8, 0.8, 32) {
            for (ln_sigma, sigma_width) in axis(-0.7, 0.9, 40) {
                let sigma = ln_sigma.exp();
                let terms = Vec::from_iter(y.iter().map(|y| density((y - mu) / sigma) - ln_sigma));
                let prior = Normal::STANDARD.log_density(mu) + Normal::STANDARD.log_density(sigma);
                let volume = 2.0_f64.ln() + ln_sigma + mu_width + sigma_width;
                let joint = terms.iter().sum::<f64>() + prior + nu_prior + volume + shift;
                total += joint.exp();
                without.iter_mut().zip(terms).for_each(|(sum, term)| *sum += (joint - term).exp());
            }
        }
    }
    (without.iter().map(|sum| (total / sum).ln()).collect(), total.ln() - shift)
}

#[test]
fn a_student_t_beats_a_normal_on_heavy_tails() {
    let (law, stream) =
        (StudentT::new(4.0, 0.0, 1.0).unwrap(), &mut Seed(1).stream(Purpose::Simulation, 0));
    let y: Vec<_> = (0..200).map(|_| law.draw(stream).unwrap()).collect();
    let fits = [false, true].map(|is_robust| {
        let model = Model::build(|m| {
            let (mu, sigma) =
                (m.param("mu", Normal::new(0.0, 1.0)), m.param("sigma", HalfNormal::new(1.0)));
            match is_robust {
                true => m.observe(
                    "y",
                    StudentT::new(m.param("nu", Exponential::new(1.0 / 30.0)), mu, sigma),
                    &y,
                ),
                false => m.observe("y", Normal::new(mu, sigma), &y),
            };
        });
        fit(&model.unwrap())
    });
    let [normal, robust] = [false, true].map(|is_robust| by_quadrature(&y, is_robust));
    let table = compare(&[("normal", &fits[0]), ("t", &fits[1])]).unwrap();
    let differences = ndarray::arr1(&robust.0) - ndarray::arr1(&normal.0);
    let [best, other] = &table.rows[..] else { panic!("{table}") };
    assert_eq!(best.name, "t");
    assert_near(best.elpd, robust.0.iter().sum(), 0.3);
    assert_near(other.elpd, normal.0.iter().sum(), 0.3);
    assert_near(other.dse.unwrap(), differences.std(1.0) * 200.0_f64.sqrt(), 0.3);
    let exact = ndarray::Array2::from_shape_vec((2, 200), [normal.0, robust.0].concat()).unwrap();
    assert_near(best.weight, stacking_weights(exact.view()).unwrap()[1], 0.03);
    assert_near(fits[1].bayes_factor(&fits[0]).unwrap().log.value, robust.1 - normal.1, 0.05);
}
