//! Data, distributions and matrices: what needs no fit.

use flujo::diagnostics::{Binning, pooled};
use flujo::ndarray::{Array2, array};
use flujo::plots::{self, Figure};
use flujo::prelude::*;

use super::{Figures, simulate, spaced};
use crate::Result;

pub(super) fn figures() -> Result<Figures> {
    Ok([data()?, distributions()?, matrices()?].concat())
}

fn data() -> Result<Figures> {
    let noise = |index| simulate(Normal::STANDARD, 150, index);
    let (size, bill, mass) = (noise(0)?, noise(1)?, noise(2)?);
    let column = |value: &dyn Fn(usize) -> f64| (0..150).map(value).collect::<Vec<_>>();
    let size = column(&|row| size[row] + [0.0, 0.8, 4.0][row % 3]);
    let species: Vec<_> = (0..150).map(|row| ["small", "middling", "large"][row % 3]).collect();
    let data = Data::new()
        .with("species", &species)
        .with("wing (mm)", column(&|row| 190.0 + 6.5 * size[row]))
        .with("bill (mm)", column(&|row| 18.0 - 0.5 * size[row] + bill[row]))
        .with("mass (g)", column(&|row| 3700.0 + 300.0 * (size[row] + mass[row])));
    Ok(vec![
        ("box_plot", plots::box_plot(&data, "mass (g)", Some("species"))?),
        ("group_means", plots::group_means(&data, "mass (g)", "species")?),
        ("scatter", plots::scatter(&data, "wing (mm)", "mass (g)", Some("species"))?),
        ("correlations", plots::correlations(&data, &[])?),
    ])
}

fn distributions() -> Result<Figures> {
    let target = Gamma::new(64.0 / 9.0, 16.0 / 9.0)?;
    let proposal = Normal::new(0.0, 10.0)?;
    let draws = simulate(proposal, 1000, 3)?;
    let weights: Vec<_> = draws.iter().map(|&x| target.density(x) / proposal.density(x)).collect();
    let weighted = plots::histogram_with(Binning::default().weights(&weights), &draws)?;
    let skewed = simulate(LogNormal::new(1.0, 1.5)?, 300, 4)?;
    let values = simulate(target, 300, 5)?;
    let partner: Vec<_> = values.iter().zip(&draws).map(|(x, noise)| x + 0.1 * noise).collect();
    let binormal = |rho: f64| {
        let log_density =
            |[x, y]: [f64; 2]| (2.0 * rho * x * y - x * x - y * y) / (2.0 - 2.0 * rho * rho);
        plots::contours(log_density, [-3.5, 3.5], [-3.5, 3.5])
            .map(|figure| figure.title(format!("correlation {rho}")))
    };
    let prey = simulate(Normal::new(0.0, 9.0)?, 30, 6)?;
    let vague = Model::build(|m| {
        let prey = m.data("prey", &prey);
        let [alpha, beta] = ["alpha", "beta"].map(|name| m.param(name, Normal::new(0.0, 1.0)));
        let sigma = m.param("sigma", HalfNormal::new(5.0));
        m.observe("predator", Normal::new(alpha + beta * prey, sigma), [0.0; 30]);
    })?;
    let simulated = vague.simulation().seed(1).draws(50).run()?;
    let simulated = pooled(simulated.get("predator")?);
    let prior_check = plots::replicate_ecdfs("log mass of the predator (g)", simulated)?
        .vertical(1e-14_f64.ln(), "a cell")
        .vertical(1.5e8_f64.ln(), "a whale")
        .vertical(5.97e27_f64.ln(), "the Earth");
    let distance = spaced(0.0, 5.0, 40);
    let decay: Vec<_> = distance.iter().map(|d| (-d * d / 8.0).exp()).collect();
    let samples = [
        plots::histogram(&values)?,
        plots::histogram(&values)?.sideways(),
        plots::kde(&values)?,
        plots::ecdf(&skewed)?.log_x(),
    ];
    Ok(vec![
        (
            "density",
            plots::density(Beta::new(7.0, 15.0))?.overlay(plots::density(Beta::new(2.0, 2.0))?)?,
        ),
        (
            "mass",
            Figure::grid([plots::density(Poisson::new(3.5))?, plots::cdf(Poisson::new(3.5))?], 2),
        ),
        ("samples", Figure::grid(samples, 2)),
        (
            "weighted_histogram",
            weighted.named("weighted draws").overlay(plots::density(target)?)?.x_limits(0.0, 12.0),
        ),
        (
            "contours",
            Figure::grid([binormal(0.0)?, binormal(0.5)?, binormal(0.99)?, binormal(-0.25)?], 4)
                .share_y(),
        ),
        ("kde_contours", plots::kde_contours(&values, &partner)?),
        ("replicate_ecdfs", prior_check),
        (
            "replicate_densities",
            plots::replicate_densities("log mass of the predator (g)", simulated)?,
        ),
        (
            "function",
            plots::mean_sd(&distance, &decay, &[0.05; 40])?
                .x_label("distance")
                .y_label("covariance")
                .overlay(plots::function(|x| (-x / 2.0).exp(), [0.0, 5.0])?.named("exp(−d/2)"))?,
        ),
    ])
}

fn matrices() -> Result<Figures> {
    let x = spaced(0.0, 5.0, 40);
    let kernel = Array2::from_shape_fn((40, 40), |(i, j)| (-0.5 * (x[i] - x[j]).powi(2)).exp());
    let places =
        [[0.0, 0.0], [0.7, 0.4], [0.3, 1.1], [2.4, 0.2], [3.0, 1.0], [5.0, 2.2], [1.6, 2.0]];
    let names = ["Ash", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse"];
    let correlation = Array2::from_shape_fn((7, 7), |(i, j)| {
        let ([x, y], [u, v]): ([f64; 2], [f64; 2]) = (places[i], places[j]);
        (-(x - u).hypot(y - v) / 2.5).exp()
    });
    let people = [1100.0, 1500.0, 3600.0, 8000.0, 13000.0, 27000.0, 4800.0];
    let cutpoints = array![f64::NEG_INFINITY, -1.5, -0.5, 0.5, 1.5, f64::INFINITY];
    let answers = Array2::from_shape_fn((4, 5), |(age, answer)| {
        let below = |cut: f64| 1.0 / (1.0 + (0.4 * age as f64 - 0.6 - cut).exp());
        below(cutpoints[answer + 1]) - below(cutpoints[answer])
    });
    let scale = ["never", "rarely", "sometimes", "often", "always"];
    Ok(vec![
        ("surface", plots::surface("covariance", &kernel, [0.0, 5.0], [0.0, 5.0])?.y_label("x′")),
        ("heat_map", plots::heat_map("correlation", &correlation, &names, &names)?),
        (
            "network",
            plots::network(
                &places.map(|at| at[0]),
                &places.map(|at| at[1]),
                &names,
                &people,
                &correlation.pow2(),
            )?
            .x_label("east (km)")
            .y_label("north (km)")
            .note("Area follows population, and opacity the squared correlation."),
        ),
        (
            "shares",
            plots::shares(&answers, &["18–29", "30–44", "45–64", "65 up"], &scale)?.y_label("age"),
        ),
    ])
}
