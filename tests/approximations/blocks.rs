//! Which blocks of a model are Gaussian.

use flujo::core::Target;
use flujo::prelude::*;

use crate::support::eight_schools;

fn names(model: &Model) -> String {
    let layout = model.layout();
    let name = |block: usize| &layout.variables()[layout.blocks()[block].variable].name[..];
    model.gaussian_blocks().into_iter().map(name).collect::<Vec<_>>().join(" ")
}

fn gaussian(statements: impl FnOnce(&Builder)) -> String {
    names(&Model::build(statements).unwrap())
}

const Y: [f64; 4] = [1.0, 0.0, 3.0, 2.0];

#[test]
fn a_hierarchy_is_gaussian_given_its_scale_however_it_is_written() {
    assert_eq!(names(&eight_schools(true)), "mu theta");
    assert_eq!(names(&eight_schools(false)), "mu z");
}

#[test]
fn a_normal_parameter_that_acts_as_a_scale_is_not_in_the_field() {
    let centred = gaussian(|m| {
        let v = m.param("v", Normal::new(0.0, 3.0));
        m.param_over("x", 4, Normal::new(0.0, v.exp()));
    });
    let non_centred = gaussian(|m| {
        let (a, v) = (m.param("a", Normal::new(0.0, 3.0)), m.param("v", Normal::new(0.0, 3.0)));
        let z = m.param_over("z", 4, Normal::new(0.0, 1.0));
        m.observe("y", Poisson::new((a + v.exp() * z).exp()), Y);
    });
    let noise = gaussian(|m| {
        let (a, v) = (m.param("a", Normal::new(0.0, 3.0)), m.param("v", Normal::new(0.0, 3.0)));
        m.observe("y", Normal::new(a, v.exp()), Y);
    });
    assert_eq!([centred, non_centred, noise], ["x", "a z", "a"]);
}

#[test]
fn a_prior_that_is_not_normal_given_the_rest_is_left_out() {
    let found = gaussian(|m| {
        let parent = m.param("parent", Normal::new(0.0, 1.0));
        m.param("heavy", Laplace::new(parent, 1.0));
        let root = m.param("root", Normal::new(0.0, 1.0));
        m.param_over("curved", 2, Normal::new(root * root, 1.0));
        m.ordered("ordered", 3, Normal::new(0.0, 1.0));
        let label = m.param("label", Bernoulli::new(0.5));
        m.param("mixed", Normal::new(3.0 * label, 1.0));
        m.param("positive", LogNormal::new(0.0, 1.0));
    });
    assert_eq!(found, "curved");
}

#[test]
fn a_kernel_with_a_normal_hyperparameter_leaves_only_the_process() {
    let found = gaussian(|m| {
        let log_ell = m.param("log_ell", Normal::new(0.0, 1.0));
        let f = Latent::new(ExpQuad::new(log_ell.exp())).prior(m, "f", m.data("x", Y));
        m.observe("y", Poisson::from_log_rate(f), Y);
    });
    assert_eq!(found, "f_z");
}
