//! Nanoseconds for each row of a gradient, and the time of a fit, for every family of a formula.

use std::time::Instant;

use flujo::core::Target;
use flujo::prelude::*;

use super::{nanoseconds, normals};
use crate::Result;

/// Each is a family and a formula.
const CASES: [(&str, &str); 27] = [
    ("gaussian", "real ~ x"),
    ("gaussian", "real ~ x; sigma ~ x"),
    ("student-t", "real ~ x"),
    ("lognormal", "positive ~ x"),
    ("gamma", "positive ~ x"),
    ("gamma", "positive ~ x; alpha ~ x"),
    ("weibull", "positive ~ x"),
    ("beta", "share ~ x"),
    ("bernoulli", "seen ~ x"),
    ("binomial", "p(count, trials) ~ x"),
    ("poisson", "count ~ x"),
    ("negative-binomial", "count ~ x"),
    ("zero-inflated-poisson", "count ~ x"),
    ("zero-inflated-negative-binomial", "count ~ x"),
    ("hurdle-poisson", "count ~ x"),
    ("hurdle-negative-binomial", "count ~ x"),
    ("hurdle-gamma", "I(positive * seen) ~ x"),
    ("zero-inflated-beta", "I(share * seen) ~ x"),
    ("categorical", "grade ~ x"),
    ("ordinal", "grade ~ x"),
    ("gaussian", "Surv(real, seen) ~ x"),
    ("student-t", "Surv(real, seen) ~ x"),
    ("lognormal", "Surv(positive, seen) ~ x"),
    ("gamma", "Surv(positive, seen) ~ x"),
    ("weibull", "Surv(positive, seen) ~ x"),
    ("poisson", "Surv(count, seen) ~ x"),
    ("negative-binomial", "Surv(count, seen) ~ x"),
];

pub(super) fn run() -> Result<()> {
    let tables = [300, 30_000].map(|rows| (rows, table(rows)));
    println!("{:58}{:>10}{:>10}{:>12}", "ns a row of a gradient, of", 300, 30_000, "fit of 300");
    for (family, text) in CASES {
        let formula = Formula::parse(text)?.family(family.parse()?);
        print!("{:58}", format!("{family}: {text}"));
        for (rows, data) in &tables {
            let regression = formula.on(data)?;
            let position = vec![0.1; regression.model().layout().dimension()];
            let (mut evaluator, mut gradient) = (regression.model().evaluator(), position.clone());
            let each =
                nanoseconds(*rows, 60_000, || evaluator.log_density(&position, &mut gradient));
            print!("{each:10.2}");
        }
        let start = Instant::now();
        formula.on(&tables[0].1)?.fit(Nuts::default().seed(1))?;
        println!("{:>12}", format!("{:.1?}", start.elapsed()));
    }
    Ok(())
}

fn table(rows: usize) -> Data {
    let x = normals(rows, 0);
    let real: Vec<_> = x.iter().zip(normals(rows, 1)).map(|(x, noise)| 0.5 * x + noise).collect();
    let of = |function: fn(f64) -> f64| Vec::from_iter(real.iter().copied().map(function));
    Data::new()
        .with("x", x)
        .with("positive", of(f64::exp))
        .with("share", of(|real| 1.0 / (1.0 + (-real).exp())))
        .with("count", of(|real| (2.0 * real.exp()).floor().min(50.0)))
        .with("trials", vec![50.0; rows])
        .with("grade", of(|real| real.round().clamp(-2.0, 2.0) + 2.0))
        .with("seen", Vec::from_iter(normals(rows, 2).iter().map(|&noise| f64::from(noise < 0.5))))
        .with("real", real)
}
