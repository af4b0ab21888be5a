//! Linear regressions. With `WIDE`, every coefficient has a normal prior and no prior is flat.

use flujo::prelude::*;

use super::{Dataset, Result};

/// The scale of a wide prior, which moves no posterior by a fiftieth of a standard deviation.
const WIDTH: f64 = 100.0;

pub(super) fn kilpisjarvi<const WIDE: bool>(data: &Dataset) -> Result<Model> {
    let [x, y] = data.vectors(["x", "y"])?;
    let alpha_prior = Normal::<f64>::new(data.number("pmualpha")?, data.number("psalpha")?)?;
    let beta_prior = Normal::<f64>::new(data.number("pmubeta")?, data.number("psbeta")?)?;
    Ok(Model::build(|m| {
        let alpha = m.param("alpha", alpha_prior);
        let beta = m.param("beta", beta_prior);
        let sigma = flat_sigma::<WIDE>(m);
        m.observe("y", Normal::new(alpha + beta * m.data("x", x), sigma), y);
    })?)
}

pub(super) fn diamonds<const WIDE: bool>(data: &Dataset) -> Result<Model> {
    let (x, y) = (data.matrix("X")?, data.vector("Y")?);
    Ok(Model::build(|m| {
        let x = m.data("X", x).columns(1..);
        let means = x.column_means();
        let b = m.param_over("b", 24, Normal::new(0.0, 1.0));
        let intercept = match WIDE {
            true => m.param("Intercept", Normal::new(0.0, WIDTH)),
            false => m.param("Intercept", StudentT::new(3.0, 8.0, 10.0)),
        };
        let sigma = m.param("sigma", HalfStudentT::new(3.0, 10.0));
        m.observe("Y", Normal::new(intercept + (x - means.as_rows_of(x)).dot(b), sigma), y);
    })?)
}

pub(super) fn earnings<const WIDE: bool>(data: &Dataset) -> Result<Model> {
    let [earn, height, male] = data.vectors(["earn", "height", "male"])?;
    Ok(Model::build(|m| {
        let (height, male) = (m.data("height", height), m.data("male", male));
        let mean = flat_predictor::<WIDE>(m, &[height, male, height * male]);
        let sigma = flat_sigma::<WIDE>(m);
        m.observe("log_earn", Normal::new(mean, sigma), m.data("earn", earn).ln());
    })?)
}

pub(super) fn kid_scores<const WIDE: bool>(data: &Dataset) -> Result<Model> {
    let [kid_score, mom_iq] = data.vectors(["kid_score", "mom_iq"])?;
    Ok(Model::build(|m| {
        let mean = flat_predictor::<WIDE>(m, &[m.data("mom_iq", mom_iq)]);
        let sigma = m.param("sigma", HalfCauchy::new(2.5));
        m.observe("kid_score", Normal::new(mean, sigma), kid_score);
    })?)
}

pub(super) fn mesquite<const WIDE: bool>(data: &Dataset) -> Result<Model> {
    let names = ["diam1", "diam2", "canopy_height", "total_height", "density"];
    let (sizes, [weight, group]) = (data.vectors(names)?, data.vectors(["weight", "group"])?);
    Ok(Model::build(|m| {
        let logs = names.into_iter().zip(sizes).map(|(name, size)| m.data(name, size).ln());
        let mean =
            flat_predictor::<WIDE>(m, &logs.chain([m.data("group", group)]).collect::<Vec<_>>());
        let sigma = flat_sigma::<WIDE>(m);
        m.observe("log_weight", Normal::new(mean, sigma), m.data("weight", weight).ln());
    })?)
}

pub(super) fn party_identification<const WIDE: bool>(data: &Dataset) -> Result<Model> {
    let names = ["real_ideo", "race_adj", "age_discrete", "educ1", "gender", "income"];
    let (columns, party) = (data.vectors(names)?, data.vector("partyid7")?);
    Ok(Model::build(|m| {
        let [ideology, race, age, education, gender, income] =
            std::array::from_fn(|at| m.data(names[at], &columns[at]));
        let ages = [2.0, 3.0, 4.0].map(|band| age.equals(band));
        let predictors = [&[ideology, race][..], &ages, &[education, gender, income]].concat();
        let mean = flat_predictor::<WIDE>(m, &predictors);
        m.observe("partyid7", Normal::new(mean, flat_sigma::<WIDE>(m)), party);
    })?)
}

pub(super) fn correlated_predictors(data: &Dataset) -> Result<Model> {
    let (x, y) = (data.matrix("X")?, data.vector("y")?);
    Ok(Model::build(|m| {
        let beta = m.param_over("beta", x.ncols(), Normal::new(0.0, 10.0));
        let sigma = m.param("sigma", HalfNormal::new(10.0));
        m.observe("y", Normal::new(m.data("X", x).dot(beta), sigma), y);
    })?)
}

/// β₀ + Σₖ βₖ xₖ, with a flat prior on `beta`.
fn flat_predictor<'g, const WIDE: bool>(m: &Builder<'g>, predictors: &[Expr<'g>]) -> Expr<'g> {
    let beta = match WIDE {
        true => m.param_over("beta", predictors.len() + 1, Normal::new(0.0, WIDTH)),
        false => m.param_over("beta", predictors.len() + 1, Flat::new()),
    };
    beta.at(0) + (1..).zip(predictors).map(|(k, &x)| beta.at(k) * x).sum::<Expr>()
}

fn flat_sigma<'g, const WIDE: bool>(m: &Builder<'g>) -> Expr<'g> {
    match WIDE {
        true => m.param("sigma", HalfNormal::new(WIDTH)),
        false => m.param("sigma", HalfFlat::new()),
    }
}
