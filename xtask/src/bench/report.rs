//! Reports, and the prior explorer's redraw as a browser sees it.

use std::io::{Read, Write};
use std::net::TcpStream;

use flujo::prelude::*;

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    // The larger has the size of the radon data.
    for (rows, groups) in [(100, 8), (12_573, 386)] {
        println!("varying intercepts and slopes: {rows} rows in {groups} groups");
        let fit = hierarchy(rows, groups)?.fit(Nuts::default().seed(1))?;
        let report = time("report", || fit.report())?;
        println!("  {:52}{:>9} kB", "its size", report.html().len() / 1000);
        _ = time("comparison report", || comparison_report(&[("a", &fit), ("b", &fit)]))?;
        _ = time("prior against posterior", || fit.plot_prior_posterior(&[]))?;
        _ = time("predictive check", || fit.plot_predictive("y"))?;
        _ = time("prediction against a covariate", || fit.plot_prediction("y", "x"))?;
    }
    // The smaller has the size of the data on predators and their prey.
    for rows in [13_085, 1_000_000] {
        println!("the priors of a line through {rows} rows");
        let model = Model::build(|m| {
            let spread = m.data("spread", 100.0);
            let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, spread)));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe(
                "y",
                Normal::new(a + b * m.data("x", normals(rows, 0)), sigma),
                normals(rows, 1),
            );
        })?;
        let serving = time("starting the explorer", || Explorer::new(&model).start())?;
        time("a redraw, from request to answer", || -> Result<()> {
            let (mut stream, mut answer) = (TcpStream::connect(serving.address())?, String::new());
            stream.write_all(b"GET /figures?values=1 HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
            stream.read_to_string(&mut answer)?;
            if answer.contains("simulated") { Ok(()) } else { Err(answer.into()) }
        })?;
    }
    Ok(())
}

fn hierarchy(rows: usize, groups: usize) -> Result<Model> {
    let labels: Vec<_> = (0..rows).map(|row| (row * groups / rows) as f64).collect();
    let x: Vec<_> = normals(rows, 0).iter().map(|&x| f64::from(x > 1.0)).collect();
    let model = Model::build(|m| {
        let group = m.factor("group", &labels);
        let [a, b] = ["a", "b"].map(|name| {
            let mean = m.param(&format!("mu_{name}"), Normal::new(0.0, 10.0));
            let sd = m.param(&format!("sigma_{name}"), HalfNormal::new(1.0));
            m.param_over(name, &group, Normal::new(mean, sd)).take(&group)
        });
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        m.observe("y", Normal::new(a + b * m.data("x", &x), sigma), vec![0.0; rows]);
    })?;
    let truth = Data::new().with("sigma_a", 0.6).with("sigma_b", 0.3).with("sigma", 0.9);
    Ok(model.with_outcomes(&model.simulate_truth(truth, 1)?)?)
}
