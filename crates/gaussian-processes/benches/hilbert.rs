//! Times a Hilbert-space model's build and gradient, with 30 sines, as the rows grow to a million.

use std::time::Instant;

use flujo_core::Target;
use flujo_distributions::{InverseGamma, Poisson, Real};
use flujo_gaussian_processes::{ExpQuad, Hsgp};
use flujo_model::{Model, ModelError};

fn main() -> Result<(), ModelError> {
    for rows in [1000, 10_000, 100_000, 1_000_000] {
        let x: Vec<_> = (0..rows).map(|row| f64::from(row) * 2f64.sqrt() % 10.0).collect();
        let y: Vec<_> = x.iter().map(|x| (3.0 + 2.0 * x.sin()).round()).collect();
        let start = Instant::now();
        let model = Model::build(|m| {
            let kernel = ExpQuad::new(m.param("ell", InverseGamma::new(5.0, 5.0)));
            let f = Hsgp::new(kernel).size(30).prior(m, "f", m.data("x", &x));
            m.observe("y", Poisson::new(f.exp()), &y);
        })?;
        let (built, repeats) = (start.elapsed(), 20_000_000 / rows);
        let (mut evaluator, mut gradient) = (model.evaluator(), [0.0; 31]);
        let start = Instant::now();
        for _ in 0..repeats {
            std::hint::black_box(evaluator.log_density(&[0.1; 31], &mut gradient));
        }
        let each = start.elapsed() / repeats;
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown");
        println!("{rows:>7} rows: build {built:.1?}, gradient {each:.1?}, peak {}", peak.trim());
    }
    Ok(())
}
