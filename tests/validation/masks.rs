//! A masked model against the model of the kept rows alone, and against closed forms.

use flujo::core::{Purpose, Seed, Target};
use flujo::model::OutcomeKind;
use flujo::prelude::*;
use ndarray::{Array2, Axis};
use rand::RngExt;

use crate::exact::{Gaussian, assert_all_near, assert_near, disasters, switchpoint};
use crate::support::{assert_mentions, assert_moments, log_density, noise, values};

const ROWS: usize = 60;

fn all() -> Vec<usize> {
    (0..ROWS).collect()
}

/// Those rows of a column of standard normal numbers.
fn column(seed: u64, rows: &[usize]) -> Vec<f64> {
    let all = noise(seed, ROWS);
    rows.iter().map(|&row| all[row]).collect()
}

/// Over random masks and positions, the density and its gradient are those without the rows.
#[track_caller]
fn assert_masking_drops(model_of: impl Fn(&Builder, &[usize])) {
    let whole = Model::build(|m| model_of(m, &all())).unwrap();
    for seed in 0..6 {
        let stream = &mut Seed(seed).stream(Purpose::Folds, 0);
        let share = [0.03, 0.3, 0.8][seed as usize % 3];
        let (masked, kept): (Vec<_>, Vec<_>) = (0..ROWS).partition(|_| stream.random_bool(share));
        let position: Vec<_> =
            noise(seed, whole.layout().dimension()).iter().map(|x| 0.5 * x).collect();
        let found = log_density(&whole.masked(&masked).unwrap(), &position);
        let expected = log_density(&Model::build(|m| model_of(m, &kept)).unwrap(), &position);
        assert_near(found.0, expected.0, 1e-9 * expected.0.abs());
        assert_all_near(&found.1, &expected.1, 1e-8 * expected.0.abs());
    }
}

fn groups<'g>(m: &Builder<'g>, rows: &[usize]) -> Factor<'g> {
    let labels: Vec<_> = rows.iter().map(|row| (row % 4) as f64).collect();
    m.factor_in("group", &Dimension::labelled("group", 0..4), labels)
}

#[test]
fn groups_and_weights() {
    assert_masking_drops(|m, rows| {
        let (group, x) = (groups(m, rows), m.data("x", column(1, rows)));
        let level = m.param_over("level", &group, Normal::new(0.0, 1.0));
        let mean = level.take(&group) + m.param("slope", Normal::new(0.0, 1.0)) * x;
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        let weights = m.data("weights", column(2, rows)).abs();
        m.observe("y", Normal::new(mean, sigma), column(3, rows)).weighted(weights);
    });
}

#[test]
fn labels_that_are_summed_out_row_by_row() {
    assert_masking_drops(|m, rows| {
        let share = m.param("share", Beta::new(2.0, 2.0));
        let label = m.param_over("label", rows.len(), Bernoulli::new(share));
        let shift = m.param("shift", Normal::new(0.0, 2.0));
        m.observe("y", Normal::new(shift * label, 1.0), column(1, rows));
    });
}

#[test]
fn a_switchpoint_that_is_summed_out() {
    assert_masking_drops(|m, rows| {
        let time = m.data("time", Vec::from_iter(rows.iter().map(|&row| row as f64)));
        let switch = m.param("switch", DiscreteUniform::new(0.0, 59.0));
        let [early, late] = ["early", "late"].map(|name| m.param(name, Exponential::new(1.0)));
        let counts: Vec<_> = rows.iter().map(|&row| disasters()[row]).collect();
        m.observe("y", Poisson::new(time.at_most(switch).select(early, late)), counts);
    });
}

#[test]
fn marginal_processes_by_group_and_with_uneven_noise() {
    for is_grouped in [false, true] {
        assert_masking_drops(|m, rows| {
            let [ell, eta, sigma] =
                ["ell", "eta", "sigma"].map(|name| m.param(name, HalfNormal::new(1.0)));
            let (x, level) =
                (m.data("x", column(1, rows)), m.param("level", Normal::new(0.0, 1.0)));
            let kernel = Matern52::new(ell) * eta.square();
            let process = match is_grouped {
                true => Marginal::new(kernel, sigma).by(&groups(m, rows)),
                false => Marginal::new(kernel, sigma * (0.3 * x).exp()),
            };
            process.mean(level).observe(m, "y", x, column(2, rows));
        });
    }
}

#[test]
fn inducing_points() {
    assert_masking_drops(|m, rows| {
        let [ell, sigma] = ["ell", "sigma"].map(|name| m.param(name, HalfNormal::new(1.0)));
        let process = Inducing::new(Matern52::new(ell), sigma).points([-2.0, -1.0, 0.0, 0.7, 1.5]);
        process.observe(m, "y", m.data("x", column(1, rows)), column(2, rows));
    });
}

/// The masked density is the whole one less the masked rows' pointwise terms, which the masked
/// model still gives.
#[track_caller]
fn assert_masking_subtracts(model: &Model, rows: &[usize]) {
    let (draws, masked) = (model.simulation().draws(3).seed(1).run().unwrap(), model.masked(rows));
    let masked = masked.unwrap();
    assert_eq!(masked.layout(), model.layout());
    assert!(masked.is_masked() && !model.is_masked());
    let terms =
        |model: &Model| model.log_likelihood(&draws, &Data::new()).unwrap().at(rows).unwrap();
    assert_eq!(terms(&masked), terms(model));
    for (draw, position) in model.positions(&draws).unwrap().outer_iter().enumerate() {
        let [whole, part] = [model, &masked].map(|one| log_density(one, &position.to_vec()).0);
        assert_near(whole - part, terms(model).index_axis(Axis(1), draw).sum(), 1e-9 * whole.abs());
    }
}

#[test]
fn a_recurrence_a_latent_process_and_a_centre_keep_their_rows() {
    let model = Model::build(|m| {
        let (x, y) = (m.data("x", column(1, &all())), m.data("y", column(2, &all())));
        let rate = m.param("rate", Uniform::new(0.0, 1.0));
        let smoothed = m.scan(0.0, [x], |level, [x]| level + rate * (x - level));
        let f = Latent::new(ExpQuad::new(1.0)).prior(m, "f", x);
        m.observe("y", StudentT::new(4.0, smoothed + f + rate * (x - x.mean()), 1.0), y);
    });
    assert_masking_subtracts(&model.unwrap(), &[0, 17, 18, 59]);
}

#[test]
fn rows_are_counted_past_gaps_and_through_several_variables() {
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        let x = m.data_with_missing("x", Normal::new(mu, 1.0), [0.1, f64::NAN, 0.3, 0.2]);
        m.observe("a", Normal::new(mu + x, 1.0), [f64::NAN, 1.0, 2.0, f64::NAN]).allow_missing();
        m.observe("b", Poisson::new(mu.exp()), 3.0);
        m.observe("c", Bernoulli::new(mu.sigmoid()), ndarray::array![[0.0, 1.0], [1.0, 1.0]]);
        let shares = m.stack([mu.exp(), 1.0.into()]);
        m.observe("d", Dirichlet::new(shares), ndarray::array![[0.2, 0.8], [0.6, 0.4]]);
    });
    let model = model.unwrap();
    assert_masking_subtracts(&model, &[8, 1, 2, 5]);
    assert_mentions(&model.masked(&[9]).unwrap_err().to_string(), &["includes 9", "there are 9"]);

    let [a, b, c, d] = &model.outcomes().unwrap()[..] else { panic!("four are observed") };
    assert_eq!((&a.values, &a.steps, a.length), (&vec![1.0, 2.0], &vec![1, 2], 4));
    assert_eq!((&c.steps, d.rows(), d.values.len()), (&vec![0, 0, 1, 1], 2, 4));
    let kinds = [OutcomeKind::Continuous, OutcomeKind::Count, OutcomeKind::Binary];
    assert_eq!([a.kind, b.kind, c.kind], kinds);
}

#[test]
fn a_mask_can_be_lifted_again() {
    let (model, position) = (switchpoint(), [1.0, -0.1]);
    let lifted = model.masked(&[3, 40]).unwrap().masked(&[]).unwrap();
    assert_eq!(log_density(&lifted, &position), log_density(&model, &position));
}

/// A process with a level that is all but 0, so that its data have a known covariance.
fn known_process(is_exact: bool, y: &[f64]) -> (Model, Gaussian) {
    let x: Vec<_> = (0..y.len()).map(|row| 0.4 * row as f64).collect();
    let model = Model::build(|m| {
        let (kernel, level) = (ExpQuad::new(1.0), m.param("level", Normal::new(0.0, 1e-12)));
        let inputs = m.data("x", &x);
        match is_exact {
            true => {
                Marginal::new(kernel, 0.3).mean(level).allow_missing().observe(m, "y", inputs, y)
            }
            false => Inducing::new(kernel, 0.3).mean(level).points(&x).observe(m, "y", inputs, y),
        }
    });
    let covariance =
        |i: usize, j: usize| (-0.5 * (x[i] - x[j]).powi(2)).exp() + 0.09 * f64::from(i == j);
    (model.unwrap(), Gaussian::new(y, covariance))
}

#[test]
fn a_row_of_a_process_is_given_the_other_kept_rows_only() {
    for (is_exact, tolerance) in [(true, 1e-9), (false, 1e-4)] {
        let (model, exact) = known_process(is_exact, &noise(5, 12));
        let (rows, draws) = ([3, 4, 5, 11], model.simulation().draws(4000).seed(1).run().unwrap());
        let given = |row| exact.others(row).filter(|other| !rows.contains(other));
        let masked = model.masked(&rows).unwrap();
        let scores = masked.log_likelihood(&draws, &Data::new()).unwrap().all().unwrap();
        let expected: Vec<_> = (0..12).map(|row| exact.score(row, given(row))).collect();
        assert_all_near(&scores.as_slice().unwrap()[..12], &expected, tolerance);

        let replicates = masked.simulation().posterior(&draws).left_out().run().unwrap();
        for row in [0, 4, 8] {
            let law = exact.conditional(row, given(row));
            assert_moments(
                &replicates,
                &format!("y[{row}]"),
                law.mean().unwrap(),
                law.sd().unwrap(),
            );
        }
    }
}

#[test]
fn a_process_with_gaps_masks_the_right_row() {
    let mut y = noise(5, 12);
    y[2] = f64::NAN;
    let (model, exact) = known_process(true, &y);
    let draws = model.simulation().draws(1).seed(1).run().unwrap();
    let masked = model.masked(&[4, 5]).unwrap();
    let score = masked.log_likelihood(&draws, &Data::new()).unwrap().at(&[4]).unwrap().sum();
    assert_near(score, exact.score(5, [0, 1, 3, 4, 7, 8, 9, 10, 11]), 1e-9);
}

#[test]
fn positions_give_back_the_draws() {
    let model = Model::build(|m| {
        let top = m.param("top", Exponential::new(1.0));
        m.param_over("below", 2, Uniform::new(0.0, top));
        m.param("shares", Dirichlet::new(m.constant([2.0, 3.0, 4.0])));
        m.ordered("cuts", 3, Normal::new(top, 1.0));
        m.param("count", Poisson::new(top));
    });
    let model = model.unwrap();
    let draws = model.simulation().draws(20).seed(1).run().unwrap();
    let parts: Vec<_> =
        draws.variables().iter().map(|one| one.flat().index_axis_move(Axis(0), 0)).collect();
    let expected: Array2<f64> = ndarray::concatenate(Axis(1), &parts).unwrap();
    for (position, draw) in model.positions(&draws).unwrap().outer_iter().zip(expected.outer_iter())
    {
        assert_all_near(&values(&model, &position.to_vec()), &draw.to_vec(), 1e-10);
    }

    let edge = model.simulation().given(Data::new().with("shares", [0.0, 0.5, 0.5])).draws(1).run();
    assert_mentions(
        &model.positions(&edge.unwrap()).unwrap_err().to_string(),
        &["`shares`", "draw 0"],
    );
}
