//! Writes reports on several kinds of fit to a folder: `cargo run --example report -- DIR`.

use std::error::Error;
use std::path::PathBuf;

use flujo::prelude::*;

/// The model, with outcomes that it has simulated from these parameters.
fn simulated(model: &Model, truth: Data) -> Result<Model, Box<dyn Error>> {
    Ok(model.with_outcomes(&model.simulate_truth(truth, 1)?)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or_else(|| "reports".into()));
    std::fs::create_dir_all(&folder)?;
    let stream = &mut Seed(1).generator();
    let dose = Uniform::new(-2.0, 2.0)?.draw_array(200, stream)?;
    let noise = StudentT::new(3.0, 0.0, 0.5)?.draw_array(200, stream)?;
    let response = 1.0 + 0.8 * &dose + noise;
    let truth = || Data::new().with("alpha", 0.5).with("beta", 1.0);

    let regression = |family: &str| {
        Model::build(|m| {
            let spread = m.data("spread", 2.0);
            let [alpha, beta] = ["alpha", "beta"].map(|x| m.param(x, Normal::new(0.0, spread)));
            let line = alpha + beta * m.data("dose", &dose);
            let sigma = || m.param("sigma", HalfNormal::new(2.0));
            match family {
                "normal" => m.observe("response", Normal::new(line, sigma()), &response),
                "robust" => {
                    let nu = m.param("nu", Gamma::new(2.0, 0.1));
                    m.observe("response", StudentT::new(nu, line, sigma()), &response)
                }
                "counts" => m.observe("visits", Poisson::new(line.exp()), [0; 200]),
                _ => m.observe("cured", Bernoulli::from_logit(line), [0; 200]),
            };
        })
    };
    let fit = |model: Model| model.fit(Nuts::default().seed(1));
    let (normal, robust) = (fit(regression("normal")?)?, fit(regression("robust")?)?);
    robust.report()?.save(folder.join("healthy.html"))?;
    normal.report()?.save(folder.join("misfit.html"))?;
    comparison_report(&[("normal", &normal), ("Student t", &robust)])?
        .save(folder.join("comparison.html"))?;
    for family in ["counts", "binary"] {
        let fit = fit(simulated(&regression(family)?, truth())?)?;
        fit.report()?.save(folder.join(format!("{family}.html")))?;
    }

    let schools: Vec<_> = (0..600).map(|row| format!("R&D <{}>", row % 120)).collect();
    let hierarchy = Model::build(|m| {
        let school = m.factor("school", &schools);
        let (mu, tau) =
            (m.param("mu", Normal::new(0.0, 5.0)), m.param("tau", HalfNormal::new(2.0)));
        let level = m.param_over("level", &school, Normal::new(mu, tau));
        m.observe("score", Normal::new(level.take(&school), 1.0), [0.0; 600]);
    })?;
    fit(simulated(&hierarchy, Data::new().with("tau", 0.7))?)?
        .report()?
        .save(folder.join("hierarchy.html"))?;

    // Only the sum of the two intercepts is identified, and nothing holds them.
    let broken = Model::build(|m| {
        let [a, b] = ["a", "b"].map(|name| m.param(name, Flat::new()));
        let sigma = m.param("sigma", Uniform::new(0.0, 0.8));
        m.observe("response", Normal::new(a + b, sigma), &response);
    })?;
    fit(broken)?.report()?.save(folder.join("broken.html"))?;
    println!("The reports are in {}.", folder.display());
    Ok(())
}
