//! Sound models of many kinds, on data that they could have made, seldom get an alarm.

use flujo::prelude::*;
use ndarray::Array2;
use rayon::prelude::*;

use crate::support::noise;

/// Each takes a number that varies its size and its predictors. The outcomes are stand-ins.
const MODELS: [fn(&Builder, u64); 10] = [
    |m, seed| {
        regression(m, seed, |mean| {
            m.observe("y", Normal::new(mean, scale(m)), zeros(seed));
        })
    },
    |m, seed| {
        let nu = m.param("nu", Gamma::new(4.0, 0.5));
        regression(m, seed, |mean| {
            m.observe("y", StudentT::new(nu, mean, scale(m)), zeros(seed));
        })
    },
    |m, seed| {
        regression(m, seed, |mean| {
            m.observe("y", Bernoulli::new(mean.sigmoid()), zeros(seed));
        })
    },
    |m, seed| {
        let alpha = m.param("alpha", Gamma::new(4.0, 1.0));
        regression(m, seed, |mean| {
            m.observe("y", NegativeBinomial::new((0.4 * mean + 1.0).exp(), alpha), zeros(seed));
        })
    },
    |m, seed| groups(m, seed, true),
    |m, seed| groups(m, seed, false),
    |m, seed| {
        let p = m.param("p", Beta::new(1.0, 1.0));
        m.observe("y", Binomial::new((1 + seed % 40) as f64, p), [0]);
    },
    |m, seed| {
        let weights = m.param("weights", Dirichlet::new(m.constant([1.0; 4])));
        m.observe("y", Categorical::new(weights), zeros(seed));
    },
    |m, _| {
        let day = m.data("day", (0..15).collect::<Vec<i32>>());
        let switch = m.param("switch", DiscreteUniform::new(3.0, 11.0));
        let [early, late] = ["early", "late"].map(|name| m.param(name, Gamma::new(2.0, 0.5)));
        m.observe("y", Poisson::new(day.at_most(switch).select(early, late)), [0; 15]);
    },
    |m, seed| {
        let ell = m.param("ell", InverseGamma::new(6.0, 5.0));
        Marginal::new(Matern52::new(ell), scale(m)).observe(
            m,
            "y",
            m.data("x", noise(seed, 10)),
            [0.0; 10],
        );
    },
];

fn zeros(seed: u64) -> Vec<f64> {
    vec![0.0; 12 + (seed % 37) as usize]
}

fn scale<'g>(m: &Builder<'g>) -> Expr<'g> {
    m.param("sigma", LogNormal::new(-0.5, 0.6))
}

fn regression<'g>(m: &Builder<'g>, seed: u64, observe: impl FnOnce(Expr<'g>)) {
    let shape = (zeros(seed).len(), 1 + (seed % 7) as usize / 2);
    let x = Array2::from_shape_vec(shape, noise(seed, shape.0 * shape.1)).unwrap();
    let beta = m.param_over("beta", shape.1, Normal::new(0.0, 1.0));
    observe(m.param("intercept", Normal::new(0.0, 1.5)) + m.data("x", x).dot(beta));
}

fn groups(m: &Builder, seed: u64, is_centred: bool) {
    let count = 4 + seed % 7;
    let labels = (0..zeros(seed).len() as u64).map(|row| (row % count) as i32);
    let group = m.factor("group", labels.collect::<Vec<_>>());
    let (mu, tau) = (m.param("mu", Normal::new(0.0, 2.0)), m.param("tau", HalfNormal::new(1.0)));
    let effect = match is_centred {
        true => m.param_over("effect", &group, Normal::new(mu, tau)),
        false => mu + tau * m.param_over("z", &group, Normal::new(0.0, 1.0)),
    };
    m.observe("y", Normal::new(effect.take(&group), scale(m)), zeros(seed));
}

#[test]
fn fewer_than_one_in_fifty_healthy_fits_get_an_alarm() {
    let alarms = (0..500).into_par_iter().filter_map(|seed| {
        let kind = seed as usize % MODELS.len();
        let model = Model::build(|m| MODELS[kind](m, seed)).unwrap();
        let simulated = model.with_outcomes(&model.simulate_truth(Data::new(), seed).unwrap());
        let fit = simulated.unwrap().fit(Nuts::default().seed(seed)).unwrap();
        (!fit.is_reliable()).then(|| format!("model {kind}, seed {seed}: {}", fit.diagnosis()))
    });
    let alarms: Vec<_> = alarms.collect();
    println!("{} alarms\n{}", alarms.len(), alarms.join("\n"));
    assert!(alarms.len() < 10);
}

#[test]
fn a_mixed_model_with_correlated_effects_gets_no_note() {
    let (x, errors) = (noise(1, 200), noise(2, 200));
    let group = Vec::from_iter((0..200).map(|row| row % 5));
    let line =
        |row: usize| (group[row] as f64 - 2.0) * (1.0 + 0.3 * x[row] * (-1_f64).powi(group[row]));
    let y = Vec::from_iter((0..200).map(|row| line(row) + 0.5 * errors[row]));
    let data = Data::new().with("x", &x).with("g", &group).with("y", y);
    for formula in ["y ~ x + (1 | g)", "y ~ x + (x | g)"] {
        let model = Regression::new(formula, Likelihood::Gaussian, &data).unwrap();
        let fit = model.fit(Nuts::default().seed(1)).unwrap();
        assert!(fit.diagnosis().findings().is_empty(), "{formula}: {}", fit.diagnosis());
    }
}
