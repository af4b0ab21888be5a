//! Reports, the figures of a fit, and the prior explorer.

mod explorer;
mod figures;
mod pages;

use flujo::core::{Purpose, Seed};
use flujo::prelude::*;

const MARKUP: &str = r#"<script>alert("a&b")</script>'"#;

fn normals(count: usize, index: u64) -> Vec<f64> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, index);
    Normal::STANDARD.draw_array(count, stream).unwrap().to_vec()
}

/// y = 1 + 2 x + noise of sd 0.5, with the named constant `spread` in the priors.
fn line(rows: usize) -> Model {
    let x = normals(rows, 0);
    let y: Vec<_> = x.iter().zip(normals(rows, 1)).map(|(x, e)| 1.0 + 2.0 * x + 0.5 * e).collect();
    Model::build(|m| {
        let spread = m.data("spread", 10.0);
        let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, spread)));
        m.observe("y", Normal::new(a + b * m.data("x", &x), 0.5), &y);
    })
    .unwrap()
}

fn fit(model: &Model) -> Fit {
    model.fit(Nuts::default().seed(1)).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words: Vec<_> = text.lines().filter(|line| !line.contains("<svg")).collect();
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{:.6000}", words.join("\n"));
    }
}
