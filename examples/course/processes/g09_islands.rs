//! Do Pacific islands that lie close together have like numbers of tools, given their populations?

use flujo::diagnostics::median;
use flujo::gaussian_processes::{great_circle_distances, length_scale_prior_from_distances};
use flujo::ndarray::{Array1, array};
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

/// The Earth's, in thousands of kilometres.
pub(crate) const RADIUS: f64 = 6.371;

/// From the variance eta and the length-scale ell to a kernel on longitude and latitude.
type Covariance = for<'g> fn(Expr<'g>, Expr<'g>) -> Kernel<Expr<'g>>;

pub(crate) fn run(course: &mut Course) -> Result {
    let islands = course.table("islands.csv")?;
    let (log_people, tools) = (islands.numbers("logpop")?, islands.numbers("total_tools")?);
    let (places, names) = (islands.matrix(&["lon", "lat"])?, islands.labels("culture")?);
    let (distances, populations) =
        (Array1::linspace(0.0, 7.0, 71), Array1::linspace(6.2, 13.2, 36));
    let fit = |covariance: Covariance, ell_prior: InverseGamma, nuts: Nuts| -> Result<Fit> {
        let model = Model::build(|m| {
            let kernel =
                covariance(m.param("eta", Exponential::new(2.0)), m.param("ell", ell_prior));
            let alpha = m.param("alpha", Normal::new(0.0, 5.0));
            let beta = m.param("beta", Normal::new(0.0, 1.0));
            m.derived("covariance", kernel.at_distance(m, m.constant(&distances)));
            m.derived("typical", (alpha + beta * m.constant(&populations)).exp());
            let f = Latent::new(kernel).jitter(1e-6).prior(m, "f", m.data("place", &places));
            let log_rate = alpha + beta * m.data("logpop", log_people) + f;
            m.observe("tools", Poisson::from_log_rate(log_rate), tools);
        })?;
        Ok(model.fit(nuts.seed(1))?)
    };

    // The chapter's prior comes from the gaps between distances. It should come from the distances.
    let table = great_circle_distances(&places, RADIUS)?;
    let chapter_prior = length_scale_prior(table.flatten().view())?;
    let prior = length_scale_prior_from_distances(&table)?;
    course.value("prior: shape", prior.shape());
    course.value("prior: scale", prior.scale());

    // The chapter's kernel ignores ell, which keeps its prior. The diagnosis says so.
    let chapter: Covariance = |eta, _| {
        let decay = Kernel::custom("Decay", [("eta", eta)], |pair, [eta]| {
            eta * (-pair.distance() / 2.0).exp()
        });
        decay.on_great_circles(RADIUS)
    };
    let arcs: Covariance = |eta, ell| eta * Matern12::new(ell).on_great_circles(RADIUS);
    let chords: Covariance = |eta, ell| eta * ExpQuad::new(ell).on_chords(RADIUS);
    // At the chapter's acceptance of 0.9 some transitions diverge. By default it is raised.
    let parameters = ["eta", "ell", "alpha", "beta"];
    course.fit(
        "chapter",
        &fit(chapter, chapter_prior, Nuts::default().target_accept(0.9))?,
        &parameters,
    )?;
    course.fit("great circles", &fit(arcs, chapter_prior, Nuts::default())?, &parameters)?;
    course.fit(
        "chords, chapter's prior",
        &fit(chords, chapter_prior, Nuts::default())?,
        &parameters,
    )?;
    let fit = fit(chords, prior, Nuts::default())?;
    course.fit("chords", &fit, &parameters)?;

    // Every figure comes from the kernel that was fitted.
    let curves = Curves::from_draws(&distances, fit.trace().get("covariance")?);
    let curves = curves.labels("chord (1000 km)", "covariance").draws(200).median();
    course.save("covariance", curves.plot()?.y_limits(0.0, 1.5))?;
    let ell = median(fit.trace().element("ell")?)?;
    let correlation = ExpQuad::new(ell).on_chords(RADIUS).covariance(&places)?;
    let heat_map = plots::heat_map("correlation", &correlation, names, names)?;
    course.save("correlation", heat_map.title("At the posterior median of ell"))?;

    let network = |x, y| -> Result<Figure> {
        let figure = plots::network(x, y, names, &log_people.exp(), &correlation.pow2())?;
        Ok(figure.note("Area follows population, and a line's opacity the squared correlation."))
    };
    let map = network(islands.numbers("lon")?, islands.numbers("lat")?)?;
    course.save("map", map.x_label("degrees east of 180°").y_label("latitude"))?;
    let typical = Curves::from_draws(&populations, fit.trace().get("typical")?)
        .labels("log population", "tools");
    let figure = typical
        .hdi(0.8)
        .smoothed()
        .median()
        .plot()?
        .named("exp(alpha + beta x)")
        .panel_height(380.0);
    course.save(
        "tools",
        figure.overlay(network(log_people, tools)?)?.y_limits(5.0, 85.0).width(720.0),
    )?;

    smooth_kernels_need_chords(course)
}

/// On great circles, smooth kernels are no covariances. Four points on the equator show it.
fn smooth_kernels_need_chords(course: &mut Course) -> Result {
    let equator = array![[0.0, 0.0], [90.0, 0.0], [180.0, 0.0], [270.0, 0.0]];
    let eigenvector = array![1.0, -1.0, 1.0, -1.0];
    for (name, kernel) in [("ExpQuad", ExpQuad::new(20.0)), ("Matern32", Matern32::new(20.0))] {
        let by_table =
            kernel.clone().with_distance_table(great_circle_distances(&equator, RADIUS)?);
        let eigenvalue = by_table.covariance([0, 1, 2, 3])?.dot(&eigenvector)[0];
        course.value(format!("{name} on great circles: eigenvalue"), eigenvalue);
        let refusal =
            kernel.on_great_circles(RADIUS).covariance(&equator).err().ok_or("not refused")?;
        course.text(format!("{name} on great circles"), refusal);
    }
    Ok(())
}
