//! Input past each limit in docs/limits.md is refused within 1 GB, with the limit and the way out.

use std::fmt::Display;
use std::process::Command;

use flujo::prelude::*;

/// What is too large, and words that the error must hold.
type Case = (fn() -> String, &'static [&'static str]);

const CASES: &[Case] = &[
    (operations, &["2000000", "vector"]),
    (statements, &["50000", "vector"]),
    (array, &["2147483648", "smaller"]),
    (|| exact(8001, false), &["8000", "Hsgp"]),
    (|| exact(1_000_000, false), &["8000", "Hsgp"]),
    (|| exact(1_000_000, true), &["8000", "Hsgp"]),
    (|| error(exact_fit().predict(new_points(100_000))), &["8000", "fewer rows"]),
    (|| moments(700_000), &["64000000", "fewer rows"]),
    (|| error(process().condition(line(20_001), line(20_001))), &["20000", "Hsgp"]),
    (|| error(process().optimise(line(1_000_000), line(1_000_000))), &["20000", "Hsgp"]),
    (|| error(process().draws(line(1_000_000), 1, 1)), &["20000", "Hsgp"]),
    (|| error(conditioned().draws(line(1_000_000), 1, 1)), &["20000", "Hsgp"]),
    (|| error(conditioned().draws(line(100), usize::MAX, 1)), &["400000000", "fewer"]),
    (|| basis(100, 1 << 40), &["8192", "lower"]),
    (|| basis(100_000, 8000), &["400000000", "lower"]),
    (|| formula(&"x + ".repeat(1_000_000)), &["100000", "in Rust"]),
    (|| formula(&"(".repeat(90_000)), &["50", "inner part"]),
    (|| formula(&format!("({})^20", sum(26))), &["2000", "lower order"]),
    (|| formula(&sum(26).replace('+', ":")), &["is 8", "lower order"]),
    (|| formula(&(format!("({})^2 + ", sum(60)).repeat(200) + "x")), &["1000000"]),
    (|| formula("C(x):C(g)"), &["200000", "(1 | g)"]),
    (|| formula("bs(x, df=400):bs(g, df=400)"), &["5000", "in Rust"]),
    (|| formula("bs(x, df=500)"), &["134217728", "smaller"]),
    (|| formula("poly(x, 1e18)"), &["20", "hsgp"]),
    (|| formula("bs(x, df=1e18)"), &["500", "hsgp"]),
    (|| formula("hsgp(x, g, m=1e18)"), &["8192", "lower `m`"]),
    (|| formula("(C(g) | x)"), &["50", "(1 | g:a)"]),
    (|| formula(&format!("(1 | ({})^2)", sum(40))), &["500", "in Rust"]),
    (|| formula("gp(x)"), &["2000", "hsgp"]),
    (|| error(Regression::new("g ~ x", Likelihood::Ordinal, &table())), &["100", "merge"]),
    (inducing, &["1000 for these rows"]),
    (|| error(normals(40).fit(Grid::default())), &["10000000", "Nuts"]),
    (|| error(normals(1).fit(Grid::default().axis("x", 0..i32::MAX))), &["10000000", "Nuts"]),
    (simulation, &["2147483648", "blocks"]),
    (|| error(normals(1).fit(Nuts::default().chains(usize::MAX))), &["from 1 to 4096"]),
    (|| error(normals(1).fit(Nuts::default().warmup(usize::MAX))), &["to 100000000"]),
    (|| error(normals(1).fit(Smc::default().particles(usize::MAX))), &["to 10000000"]),
    (|| error(normals(50_000).fit(Nuts::default().draws(1 << 20))), &["draws", "memory"]),
    (|| error(normals(5001).fit(LaplaceApproximation::default().draws(10))), &["5000"]),
];

/// The test runs itself again in a shell that has capped its memory.
#[test]
fn input_past_each_limit_is_refused() {
    const CAPPED: &str = "FLUJO_TEST_IS_CAPPED";
    if cfg!(target_os = "linux") && std::env::var_os(CAPPED).is_none() {
        let script = r#"ulimit -v 1000000 && exec "$0" --nocapture input_past_each_limit"#;
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).arg(std::env::current_exe().unwrap());
        // Each thread reserves 64 MB of addresses that it may never use.
        let output = shell.env(CAPPED, "1").env("RAYON_NUM_THREADS", "2").output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return assert!(output.status.success() && text.contains("1 passed"), "{text}");
    }
    let lacks_words = |(case, words): &&Case| {
        let message = case();
        println!("{message}");
        !words.iter().all(|word| message.contains(word))
    };
    let failures: Vec<_> = CASES.iter().filter(lacks_words).map(|case| case.1).collect();
    assert!(failures.is_empty(), "no error with {failures:?}");
}

fn error<T>(result: Result<T, impl Display>) -> String {
    result.map_or_else(|error| error.to_string(), |_| "accepted".to_owned())
}

fn line(count: usize) -> Vec<f64> {
    (0..count).map(|at| at as f64 / count as f64).collect()
}

fn new_points(count: usize) -> Data {
    Data::new().with("x", line(count))
}

fn normals(count: usize) -> Model {
    let model = Model::build(|m| {
        match count {
            1 => m.param("x", Normal::new(0.0, 1.0)),
            _ => m.param_over("x", count, Normal::new(0.0, 1.0)),
        };
    });
    model.unwrap()
}

fn operations() -> String {
    error(Model::build(|m| {
        let start = m.param("start", Normal::new(0.0, 1.0));
        m.derived("end", (0..3_000_000).fold(start, |x, _| x * x));
    }))
}

fn statements() -> String {
    error(Model::build(|m| {
        let mut level = m.param("start", Normal::new(0.0, 1.0));
        for step in 0..300_000 {
            level = m.param(&format!("level{step}"), Normal::new(level, 1.0));
            m.observe(&format!("y{step}"), Normal::new(level, 1.0), 0.5);
        }
    }))
}

fn array() -> String {
    error(Model::build(|m| {
        m.param_over("x", (100_000, 100_000), Normal::new(0.0, 1.0));
    }))
}

fn simulation() -> String {
    error(normals(10_000).simulation().draws(1_000_000).run())
}

fn exact_model(rows: usize, is_latent: bool) -> Result<Model, flujo::model::ModelError> {
    Model::build(|m| {
        let kernel = Matern32::new(m.param("ell", LogNormal::new(0.0, 1.0)));
        let x = m.data("x", line(rows));
        if is_latent {
            m.observe("y", Normal::new(Latent::new(kernel).prior(m, "f", x), 1.0), line(rows));
        } else {
            Marginal::new(kernel, 1.0).observe(m, "y", x, line(rows));
        }
    })
}

fn exact(rows: usize, is_latent: bool) -> String {
    error(exact_model(rows, is_latent))
}

fn exact_fit() -> Fit {
    let sampler = Nuts::default().seed(1).chains(1).warmup(5).draws(5);
    exact_model(100, false).unwrap().fit(sampler).unwrap()
}

fn moments(rows: usize) -> String {
    error(exact_fit().simulation().data(new_points(rows)).moments().run())
}

fn process() -> GaussianProcess {
    GaussianProcess::new(Matern32::new(1.0)).noise(0.5)
}

fn conditioned() -> flujo::gaussian_processes::ProcessPosterior {
    process().condition(line(100), line(100)).unwrap()
}

fn basis(rows: usize, size: usize) -> String {
    error(Model::build(|m| {
        let kernel = Matern32::new(m.param("ell", LogNormal::new(0.0, 1.0)));
        let f = Hsgp::new(kernel).size(size).prior(m, "f", m.data("x", line(rows)));
        m.observe("y", Normal::new(f, 1.0), line(rows));
    }))
}

fn table() -> Data {
    let groups: Vec<_> = (0..300_000).map(|row| row % 1000).collect();
    Data::new().with("y", line(300_000)).with("x", line(300_000)).with("g", groups)
}

fn sum(count: usize) -> String {
    (0..count).map(|at| format!("x{at}")).collect::<Vec<_>>().join("+")
}

fn formula(terms: &str) -> String {
    error(Formula::parse(&format!("y ~ {terms}")).and_then(|formula| formula.on(&table())))
}

fn inducing() -> String {
    error(Model::build(|m| {
        let kernel = Matern32::new(m.param("ell", LogNormal::new(0.0, 1.0)));
        let x = m.data("x", line(100_000));
        Inducing::new(kernel, 1.0).count(2000).observe(m, "y", x, line(100_000));
    }))
}
