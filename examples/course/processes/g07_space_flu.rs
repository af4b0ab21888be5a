//! A fictional flu strikes the young and the old, which no straight line can follow.

use flujo::formula::{Formula, Likelihood};
use flujo::ndarray::Array1;
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let people = course.table("space_flu.csv")?;
    let (age, sick) = (people.numbers("age")?, people.numbers("space_flu")?);
    let ell_prior = length_scale_prior(age)?;
    let model = Model::build(|m| {
        let kernel = ExpQuad::new(m.param("ell", ell_prior)) + WhiteNoise::new(1e-5);
        let f = Latent::new(kernel).jitter(1e-6).prior(m, "f", m.data("age", age));
        m.observe("space_flu", Bernoulli::from_logit(f), sick);
    })?;
    let fit = model.fit(Nuts::default().seed(1))?;
    course.fit("process", &fit, &["ell"])?;

    let at = |ages| fit.simulation().data(Data::new().with("age", ages)).expected().run();
    for ((_, p), age) in at(vec![10.0, 40.0, 70.0])?.get("space_flu")?.elements().zip([10, 40, 70])
    {
        course.draws(format!("p at {age}"), p)?;
    }
    let grid = Array1::linspace(0.0, 80.0, 60);
    let p = at(grid.to_vec())?;
    let curves =
        Curves::from_draws(&grid, p.get("space_flu")?).labels("age", "probability of the flu");
    let curves = curves.hdi(0.94).smoothed().mean().binary(age, sick, ["healthy", "sick"]);
    course.save("process", curves.plot()?)?;

    // Logistic regression needs to be told of the bend.
    let z = (&age - flujo::diagnostics::mean(age)?) / age.std(0.0);
    let data = Data::new().with("space_flu", sick).with("z", z);
    let logistic = |formula| -> Result<Formula> {
        let formula = Formula::parse(formula)?.family(Likelihood::Bernoulli);
        Ok(formula.prior("Intercept ~ Normal(0, 2.5)").prior("z ~ Normal(0, 2.5)"))
    };
    let line = logistic("space_flu ~ z")?.on(&data)?.fit(Nuts::default().seed(1))?;
    let square = logistic("space_flu ~ z + I(z^2)")?.prior("I(z^2) ~ Normal(0, 2.5)");
    let square = square.on(&data)?.fit(Nuts::default().seed(1))?;
    course.fit("square", &square, &["I(z^2)"])?;
    let table = compare(&[("line", &line), ("square", &square), ("process", &fit)])?;
    course.text("comparison", &table);
    for row in &table.rows {
        course.value(format!("{}: LOO", row.name), row.elpd);
    }
    course.save("comparison", plots::comparison(&table)?)
}
