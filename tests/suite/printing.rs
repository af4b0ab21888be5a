//! A model as equations and as a graph.

use flujo::prelude::*;

fn model(name: &str) -> Model {
    let statements = |m: &Builder| {
        let site = m.factor("site", ["north", "south"]);
        let tau = m.param(name, HalfNormal::new(1.0));
        let a = m.derived("a", 2.0 - tau * (m.param_over("z", &site, Normal::new(0.0, 1.0)) - 0.5));
        let on = m.param("on", Bernoulli::new(0.5));
        m.observe("y", Poisson::new((a.take(&site) + on / m.data("x", [1.0, 2.0])).exp()), [1, 2]);
        m.potential("pull", -(tau - 1.0).square());
    };
    Model::build(statements).unwrap()
}

#[test]
fn equations_read_as_the_model_was_written() {
    let expected = "    tau ~ HalfNormal(sigma = 1)
z[site] ~ Normal(mu = 0, sigma = 1)
a[site] = 2 - tau * (z - 0.5)
     on ~ Bernoulli(p = 0.5), summed out
   y[2] ~ Poisson(mu = exp(a[site] + on / x)), observed
   pull = -((tau - 1)²), a potential";
    assert_eq!(model("tau").to_string(), expected);
}

#[test]
fn the_graph_has_an_arrow_for_each_dependence() {
    let dot = model("tau").to_dot();
    let arrows: Vec<_> = dot.lines().filter(|line| line.contains("->")).map(str::trim).collect();
    // tau, z, a, on, y, pull, site, x
    let expected =
        ["n0 -> n2;", "n1 -> n2;", "n6 -> n4;", "n2 -> n4;", "n3 -> n4;", "n7 -> n4;", "n0 -> n5;"];
    assert_eq!(arrows, expected, "{dot}");
}

#[test]
fn a_name_stays_text_in_the_graph() {
    let dot = model("a\", URL=\"x\\N&lt;\n").to_dot();
    assert!(
        dot.contains(r#"n0 [label="a\", URL=\"x\\N&amp;lt; \n~ HalfNormal", shape=ellipse];"#),
        "{dot}"
    );
}
