//! Predictive checks and model comparison.

use flujo::diagnostics::{Predictive, Statistic};
use flujo::model_comparison::compare;
use flujo::plots::{self, Checks};
use flujo::prelude::*;

use super::{Figures, nuts, simulate};
use crate::Result;

/// Disasters in British coal mines in each year from 1851.
const DISASTERS: &str = "4540143406 3340263354 5314415534 2522342132 2111130010 1100310322 \
    0111010100 0210001102 3311211112 4200140001 0000010010 1";

pub(super) fn figures() -> Result<Figures> {
    Ok([counts()?, groups()?, uniformity()?].concat())
}

fn counts() -> Result<Figures> {
    let counts: Vec<_> =
        DISASTERS.chars().filter_map(|digit| digit.to_digit(10)).map(f64::from).collect();
    let fit = Model::build(|m| {
        let year = m.data("year", (1851..1962).map(f64::from).collect::<Vec<_>>());
        let switch = m.param("switch", DiscreteUniform::new(1851.0, 1961.0));
        let [early, late] = ["early", "late"].map(|name| m.param(name, Exponential::new(1.0)));
        m.observe("disasters", Poisson::new(year.at_most(switch).select(early, late)), &counts);
    })?
    .fit(nuts())?;
    let replicates = fit.posterior_predictive()?;
    let predictive = Predictive::from_draws(&counts, replicates.get("disasters")?)?;
    let checks = Checks::new("disasters", &predictive);
    let statistics = [Statistic::Mean, Statistic::Median, Statistic::InterquartileRange];
    let statistics = statistics.map(|statistic| checks.statistic(statistic));
    Ok(vec![
        ("trace_discrete", plots::trace(&fit.trace().thin(2), &["switch", "early"])?),
        ("rootogram", checks.rootogram()?),
        (
            "statistic",
            plots::Figure::grid(
                statistics.into_iter().collect::<std::result::Result<Vec<_>, _>>()?,
                3,
            ),
        ),
        ("intervals", checks.intervals()?),
    ])
}

/// Heavy-tailed data in three groups, under models that are wrong in different ways.
fn groups() -> Result<Figures> {
    let sites: Vec<_> = (0..120).map(|row| ["north", "south", "west"][row % 3]).collect();
    let noise = simulate(StudentT::new(2.5, 0.0, 1.0)?, 120, 7)?;
    let shifts: Vec<_> =
        noise.iter().enumerate().map(|(row, noise)| noise + (row % 3) as f64).collect();
    let fit = |robust: bool, grouped: bool| -> Result<Fit> {
        let model = Model::build(|m| {
            let prior = Normal::new(0.0, 10.0);
            let site = m.factor("site", &sites);
            let mu = if grouped {
                m.param_over("mu", &site, prior).take(&site)
            } else {
                m.param("mu", prior)
            };
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            if robust {
                m.observe("shift", StudentT::new(3.0, mu, sigma), &shifts);
            } else {
                m.observe("shift", Normal::new(mu, sigma), &shifts);
            }
        })?;
        Ok(model.fit(nuts())?)
    };
    let (normal, student, pooled) = (fit(false, true)?, fit(true, true)?, fit(true, false)?);
    let replicates = normal.posterior_predictive()?;
    let predictive = Predictive::from_draws(&shifts, replicates.get("shift")?)?;
    let checks = Checks::new("shift", &predictive).draws(25);
    let by_site = checks.clone().by(&sites).draws(12);
    let elpd = [normal.loo()?, student.loo()?, pooled.loo()?];
    let left_out: Vec<_> = normal.loo_pit("shift")?.iter().map(|pit| pit.value).collect();
    let table =
        compare(&[("normal", &elpd[0]), ("Student t", &elpd[1]), ("Student t, pooled", &elpd[2])])?;
    Ok(vec![
        ("check_density", checks.density()?),
        ("check_ecdf", by_site.ecdf()?),
        ("statistic_by", by_site.statistic(Statistic::Sd)?),
        ("pit_by", by_site.pit(1)?),
        ("loo_pit", plots::pit("LOO-PIT", &left_out)?),
        ("comparison", plots::comparison(&table)?),
        ("pareto_k", plots::pareto_k(&elpd[0])?),
    ])
}

/// The ranks of standard normal truths among 99 draws of a right and of two wrong posteriors.
fn uniformity() -> Result<Figures> {
    let truths = simulate(Normal::STANDARD, 300, 8)?;
    let ranks = |posterior: Normal, index| -> Result<Vec<usize>> {
        let draws = simulate(posterior, 99 * truths.len(), index)?;
        let rank =
            |(draws, truth): (&[f64], &f64)| draws.iter().filter(|&draw| draw < truth).count();
        Ok(draws.chunks(99).zip(&truths).map(rank).collect())
    };
    let right = ranks(Normal::STANDARD, 9)?;
    let (narrow, high) = (ranks(Normal::new(0.0, 0.6)?, 10)?, ranks(Normal::new(0.4, 1.0)?, 11)?);
    let quantities = [("right", &right[..]), ("too narrow", &narrow[..]), ("too high", &high[..])];
    Ok(vec![("calibration_ranks", plots::calibration_ranks(&quantities, 99)?)])
}
