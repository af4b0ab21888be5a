//! What do wide priors say about the mass of predators? `cargo run --example explorer`

use flujo::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Simulated logarithms of masses in grams.
    let stream = &mut Seed(1).generator();
    let prey = Normal::new(-2.0, 8.0)?.draw_array(5000, stream)?;
    let predator = 3.0 + 0.8 * &prey + Normal::new(0.0, 3.0)?.draw_array(5000, stream)?;

    let model = Model::build(|m| {
        let spread = m.data("spread", 100.0);
        let alpha = m.param("alpha", Normal::new(m.data("centre", 0.0), spread));
        let beta = m.param("beta", Normal::new(0.0, spread));
        let sigma = m.param("sigma", HalfNormal::new(m.data("noise", 5.0)));
        let mean = alpha + beta * m.data("log_prey", &prey);
        m.observe("log_predator", Normal::new(mean, sigma), &predator);
    })?;
    Explorer::new(&model)
        .log_range("spread", 0.1, 100.0)
        .reference(1e-14_f64.ln(), "cell")
        .reference(1.5e8_f64.ln(), "whale")
        .reference(5.97e27_f64.ln(), "Earth")
        .serve()?;
    Ok(())
}
