//! Forecasts the CO₂ at Mauna Loa with a composite kernel, after Rasmussen and Williams (2006),
//! "Gaussian Processes for Machine Learning", section 5.4.3.

use flujo::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let table =
        flujo::io::Table::read(concat!(env!("CARGO_MANIFEST_DIR"), "/data/mauna_loa_co2.csv"))?;
    let dates = table.numbers("year")?.iter().zip(table.numbers("month")?);
    let times: Vec<_> = dates.map(|(year, month)| year + (month - 0.5) / 12.0).collect();
    let levels = table.numbers("co2")?;

    let trend = ExpQuad::new(50.0).amplitude(50.0);
    let seasons = (ExpQuad::new(100.0) * Periodic::new(1.0, 1.0).fixed("period")).amplitude(2.0);
    let irregularities = RationalQuadratic::new(1.0, 1.0).amplitude(0.5);
    let weather = ExpQuad::new(0.1).amplitude(0.1);
    let process = GaussianProcess::new(trend + seasons + irregularities + weather)
        .mean(340.0)
        .noise(0.1)
        .starts(1);

    // A forecast that can be checked: the last five years, from those before.
    let split = times.partition_point(|&time| time < 1997.0);
    let early = process.optimise(&times[..split], &levels[..split])?;
    let forecast = early.predict(&times[split..])?;
    let errors = forecast.mean - flujo::ndarray::aview1(&levels[split..]);
    let is_inside = |(error, variance): &(&f64, f64)| error.abs() < 1.96 * variance.sqrt();
    println!(
        "From 1997 on, the forecast errs by {:.2} ppm, and {} of {} months are in its 95% band.\n",
        (errors.dot(&errors) / errors.len() as f64).sqrt(),
        errors.iter().zip(forecast.noisy_variance).filter(is_inside).count(),
        errors.len(),
    );

    let posterior = process.optimise(&times, levels)?;
    for term in posterior.kernel().terms() {
        println!("{term}");
    }
    println!("noise {:.2} ppm", posterior.noise());
    println!("log marginal likelihood {:.1}\n", posterior.log_marginal_likelihood());

    let years = [2005.0, 2010.0, 2020.0];
    let forecast = posterior.predict(years.map(|year| year + 4.5 / 12.0))?;
    for ((year, mean), variance) in years.iter().zip(forecast.mean).zip(forecast.noisy_variance) {
        println!("May {year}: {mean:.1} ppm, with a standard deviation of {:.1}", variance.sqrt());
    }
    Ok(())
}
