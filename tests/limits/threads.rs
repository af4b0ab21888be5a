//! One gradient on several threads gives the draws of one thread.

use flujo::core::Target;
use flujo::prelude::*;
use ndarray::Array2;

use crate::{normals, on_threads, outcomes};

/// The data are large enough to be split, and the chains are fewer than most of the pools' threads.
fn assert_threads_change_nothing(model: &Model, chains: usize) {
    let sampler = Nuts::default().seed(1).chains(chains).warmup(12).draws(4).max_depth(3);
    let runs = [1, 2, 3, 5].map(|threads| {
        let trace = on_threads(threads, || sampler.sample(model)).unwrap();
        let values = trace.variables().iter().flat_map(|draws| draws.flat().to_owned());
        let position = vec![0.1; model.layout().dimension()];
        let mut gradient = position.clone();
        let value = on_threads(threads, || model.evaluator().log_density(&position, &mut gradient));
        values.chain(gradient).chain([value]).map(f64::to_bits).collect::<Vec<_>>()
    });
    assert!(runs.iter().all(|run| *run == runs[0]));
}

#[test]
fn a_logistic_regression() {
    let x = Array2::from_shape_vec((40_001, 25), normals(40_001 * 25, 0)).unwrap();
    let y = outcomes(x.column(0).iter().copied());
    let model = Model::build(|m| {
        let beta = m.param_over("beta", 25, Normal::new(0.0, 1.0));
        m.observe("y", Bernoulli::from_logit(m.data("x", x).dot(beta)), y);
    });
    assert_threads_change_nothing(&model.unwrap(), 2);
}

#[test]
fn a_hierarchical_model() {
    let x = normals(100_003, 0);
    let y = outcomes(x.iter().copied());
    let model = Model::build(|m| {
        let group = m.factor("group", (0..x.len()).map(|row| row % 2003).collect::<Vec<_>>());
        let tau = m.param("tau", HalfNormal::new(1.0));
        let effect = m.param_over("effect", &group, Normal::new(0.0, tau));
        let slope = m.param("slope", Normal::new(0.0, 1.0));
        m.observe("y", Bernoulli::from_logit(effect.take(&group) + slope * m.data("x", x)), y);
    });
    assert_threads_change_nothing(&model.unwrap(), 1);
}

#[test]
fn a_hilbert_space_process() {
    let x = normals(30_001, 0);
    let y = outcomes(x.iter().map(|x| x.sin()));
    let model = Model::build(|m| {
        let ell = m.param("ell", LogNormal::new(0.0, 0.3));
        let f = Hsgp::new(ExpQuad::new(ell)).size(40).boundary(1.5).prior(m, "f", m.data("x", x));
        m.observe("y", Bernoulli::from_logit(f), y);
    });
    assert_threads_change_nothing(&model.unwrap(), 1);
}
