//! Saves fits with flujo's own results beside them, for `scripts/arviz_check.py`.

use std::path::Path;

use flujo::core::{Purpose, Role, Seed, Variable};
use flujo::formula::{Likelihood, Regression};
use flujo::ndarray::{Array1, Array3};
use flujo::prelude::*;
use flujo::workflow::Loo;

use crate::Result;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [folder] = arguments else { return Err("name the folder to save the fits in".into()) };
    let folder = Path::new(folder);
    std::fs::create_dir_all(folder)?;
    let regression = regression()?;
    let all = Extra::ALL.into_iter().fold(Save::default(), Save::with);
    for (name, fit) in [("formula", regression.fit(Nuts::default().seed(1))?), ("names", names()?)]
    {
        fit.save_with(folder.join(format!("{name}.nc")), all.clone())?;
        fit.summary().save_csv(folder.join(format!("{name}.csv")))?;
        let elpd = fit.loo_with(Loo::unrepaired())?.total();
        std::fs::write(folder.join(format!("{name}.elpd")), elpd.to_string())?;
    }

    // A new format gets such files in tests/saved/files, where those of earlier formats stay.
    families(&folder.join("families"))?;
    let small = regression.fit(Nuts::default().seed(1).chains(2).draws(40))?;
    small.save(folder.join("small.netcdf"))?;
    let rows = Data::new().with("x", [0.3, -1.0]).with("t", [2.5, 7.0]);
    let rows = rows.with("kind", ["b", "a"]).with("g", ["ñ", "p"]);
    let expected = small.simulation().data(rows).expected().only("count").run()?;
    Ok(expected.save_csv(folder.join("small_expected.csv"))?)
}

/// Small fits that pin what the families and the kinds of term mean.
fn families(folder: &Path) -> Result<()> {
    const FORMULAS: [(&str, &str); 16] = [
        ("gaussian", "log(time) ~ gp(x)"),
        ("student-t", "weighted(time, count) ~ bs(x, df=4); sigma ~ center(x)"),
        ("lognormal", "censored(time, event) ~ poly(x, 2)"),
        ("gamma", "time ~ S(g) + (x || h)"),
        ("weibull", "Surv(time, event) ~ g * x"),
        ("beta", "share ~ gp(x, cov='Matern32', by=h)"),
        ("bernoulli", "h ~ hsgp(x, m=6, c=1.5, cov='Matern52')"),
        ("binomial", "p(event, count) ~ 0 + g + (1 | h/g)"),
        ("poisson", "count ~ hsgp(x, period=2) + offset(log(time))"),
        ("categorical", "g ~ x + (1 | h)"),
        ("ordinal", "ordered(g, levels=['c', 'a', 'b']) ~ x + (1 | h)"),
        ("zero-inflated-poisson", "zeros ~ T(g, 'b'); psi ~ x"),
        ("zero-inflated-negative-binomial", "zeros ~ hsgp(x, time, m=4, c=1.5)"),
        ("hurdle-negative-binomial", "zeros ~ I(x > 1)"),
        ("hurdle-gamma", "zeros ~ C(event)"),
        ("hurdle-lognormal", "zeros ~ x"),
    ];
    let column = |value: fn(usize) -> f64| Vec::from_iter((0..24).map(value));
    let data = Data::new()
        .with("x", column(|row| row as f64 / 8.0))
        .with("time", column(|row| (row * 7 % 11 + 1) as f64 / 4.0))
        .with("share", column(|row| (row * 5 % 13 + 1) as f64 / 16.0))
        .with("count", column(|row| (row * 3 % 7 + 1) as f64))
        .with("zeros", column(|row| (row * row % 5) as f64))
        .with("event", column(|row| f64::from(row % 5 < 2)))
        .with("g", ["a", "b", "c"].repeat(8))
        .with("h", ["p", "p", "q", "q"].repeat(6));
    std::fs::create_dir_all(folder)?;
    for (family, formula) in FORMULAS {
        let regression = Regression::new(formula, family.parse()?, &data)?;
        let fit = regression.fit(Nuts::default().seed(1).chains(1).draws(10))?;
        fit.save(folder.join(format!("{family}.nc")))?;
    }
    Ok(())
}

fn regression() -> Result<Regression> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, 0);
    let (x, t) = (Normal::STANDARD.draw_array(60, stream)?, Array1::<f64>::linspace(0.0, 10.0, 60));
    let cycle = |labels: &[&'static str]| Vec::from_iter(labels.iter().copied().cycle().take(60));
    let mut counts = Vec::new();
    for (x, t) in x.iter().zip(&t) {
        let poisson: Poisson = Poisson::new((2.0 + 0.4 * x + (0.6 * t).sin()).exp())?;
        counts.push(poisson.draw_array(1, stream)?[0]);
    }
    let data = Data::new().with("count", counts).with("x", x).with("t", t);
    let data = data.with("kind", cycle(&["a", "b"])).with("g", cycle(&["p", "q", "ñ", "r", "s"]));
    let formula = "count ~ scale(x) + kind + I(x^2/2) + hsgp(t) + (x | g)";
    Ok(Regression::new(formula, Likelihood::NegativeBinomial, &data)?)
}

/// A fit with every name and shape that netCDF or xarray objects to.
fn names() -> Result<Fit> {
    let model = Model::build(|m| {
        let names = ["x:z", "1|g", "I(x/2)", "año", "chain", "draw", "sample", "site", "."];
        let terms = names.map(|name| m.param(name, Normal::new(0.0, 1.0)));
        let mean = terms.into_iter().sum::<Expr>();
        m.observe("a/b", Normal::new(mean, 1.0), [0.3, -0.2, 1.4, 0.9, -0.7, 0.1, 0.5, 1.0]);
    })?;
    let mut fit = model.fit(Nuts::default().seed(1))?;
    let source = fit.trace().element("año")?.to_owned();
    let site = Dimension::labelled("site", ["north", "São Paulo", "north"]);
    for (name, axes) in [
        ("square", vec![site.clone(), site]),
        ("shorter", vec![Dimension::new("site", 2)]),
        ("by draw", vec![Dimension::new("draw", 2)]),
        ("empty", vec![Dimension::unnamed(0)]),
    ] {
        let variable = Variable::new(name, Role::Derived, axes);
        let shape = (source.nrows(), source.ncols(), variable.size());
        let values = Array3::from_shape_fn(shape, |at| source[[at.0, at.1]] + at.2 as f64);
        fit.trace_mut().insert(variable, values)?;
    }
    Ok(fit)
}
