//! Bicycles rented by the hour, with a process that is a sum of m sines. How many does it take?

use flujo::diagnostics::mean;
use flujo::ndarray::Array1;
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

#[derive(Clone, Copy)]
enum Basis {
    Fixed(usize),
    Automatic,
    Exact,
}

pub(crate) fn run(course: &mut Course) -> Result {
    let bikes = course.table("bikes.csv")?;
    let (hour, rented) = (bikes.numbers("hour")?, bikes.numbers("rented")?);
    let ell_prior = length_scale_prior(hour)?;
    let model = |basis| {
        Model::build(|m| {
            let (kernel, x) = (ExpQuad::new(m.param("ell", ell_prior)), m.data("hour", hour));
            let f = match basis {
                Basis::Fixed(size) => Hsgp::new(kernel).size(size).boundary(1.5).prior(m, "f", x),
                Basis::Automatic => Hsgp::new(kernel).prior(m, "f", x),
                Basis::Exact => Latent::new(kernel).jitter(1e-6).prior(m, "f", x),
            };
            let alpha = m.param("alpha", HalfNormal::new(1.0));
            m.observe("rented", NegativeBinomial::from_log_mean(f, alpha), rented);
        })
    };

    // The chapter's ten sines are too few, and that fit warns. By default the basis is chosen.
    let ways = [
        ("m = 10", Basis::Fixed(10)),
        ("m = 15", Basis::Fixed(15)),
        ("m = 20", Basis::Fixed(20)),
        ("m = 30", Basis::Fixed(30)),
        ("exact", Basis::Exact),
        ("default", Basis::Automatic),
    ];
    let (grid, mut panels) = (Array1::linspace(0.0, 23.0, 93), Vec::new());
    for (way, basis) in ways {
        let fit = model(basis)?.fit(Nuts::default().seed(1))?;
        course.fit(way, &fit, &["ell", "alpha"])?;
        let at = |hours| fit.simulation().data(Data::new().with("hour", hours)).expected().run();
        course.draws(format!("{way}: mean at 8"), at(vec![8.0])?.element("rented[0]")?)?;
        // A rule of thumb for m passes even ten sines, since too few of them inflate ell.
        let ell = mean(fit.trace().element("ell")?)?;
        course.value(format!("{way}: least m by the rule"), 1.75 * 1.5 * 11.5 / ell);

        if let Basis::Fixed(10) | Basis::Automatic = basis {
            // The centre is the mean of exp f, which is above the exponential of f's mean.
            let means = at(grid.to_vec())?;
            let curves =
                Curves::from_draws(&grid, means.get("rented")?).labels("hour", "bicycles rented");
            panels.push(curves.draws(100).mean().data(hour, rented).plot()?.title(way));
            let name = if way == "default" { "trace_default" } else { "trace_ten" };
            course.save(name, plots::trace(fit.trace(), &["ell", "alpha"])?)?;
        }
    }
    course.save("curves", Figure::grid(panels, 2).share_y().panel_height(280.0))
}
