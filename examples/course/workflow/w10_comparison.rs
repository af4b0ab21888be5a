//! Ranks a normal and a Student t likelihood on heavy-tailed data, and averages two other models.

use flujo::prelude::*;

use super::w09_criteria::fits;
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let [switchpoint, constant] = fits()?;
    let weights = compare(&[("switchpoint", &switchpoint), ("constant", &constant)])?.weights();
    let year = Data::new().with("year", [1860.0]);
    let averaged = average_predictions(&[&switchpoint, &constant], &weights, &year)?;
    course.value("weight of the switchpoint", weights[0]);
    course.draws("averaged disasters in 1860", averaged.element("disasters[0]")?)?;

    let y = (&course.table("student_t.json")?.numbers("y")? - 1.0) / 2.0;
    let model = |is_robust: bool| {
        Model::build(|m| {
            let mu = m.param("mu", Normal::new(0.0, 1.0));
            let sigma = m.param("sigma", HalfNormal::new(1.0));
            if is_robust {
                let nu = m.param("nu", Exponential::new(1.0 / 30.0));
                m.observe("y", StudentT::new(nu, mu, sigma), &y);
            } else {
                m.observe("y", Normal::new(mu, sigma), &y);
            }
        })
    };
    let normal = model(false)?.fit(Nuts::default().seed(1))?;
    let student = model(true)?.fit(Nuts::default().seed(1))?;
    course.fit("normal", &normal, &["sigma"])?;
    course.fit("Student t", &student, &["mu", "sigma", "nu"])?;

    let table = compare(&[("normal", &normal), ("Student t", &student)])?;
    course.text("comparison", &table);
    for row in &table.rows {
        course.value(format!("{}: elpd", row.name), row.elpd);
        course.value(format!("{}: weight", row.name), row.weight);
    }
    // The two error bars overlap, which says little: both models are scored on the same rows.
    // The standard error of the difference decides.
    let (best, other) = (&table.rows[0], &table.rows[1]);
    let bars = best.se.zip(other.se).map(|(a, b)| a + b);
    course.text("error bars overlap", bars > Some(other.difference));
    course.value("difference", other.difference);
    course.value("dse", other.dse);
    course.text("too close to tell", other.too_close);
    course.save("comparison", plots::comparison(&table)?)
}
