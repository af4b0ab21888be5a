//! Is the eastern Pacific warming? A straight line through 61 years of sea temperatures.

use flujo::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let table = flujo::io::Table::read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/data/pacific_temperature.csv"
    ))?;
    let (years, temperatures) = (table.numbers("year")?, table.numbers("temperature")?);

    let model = Model::build(|m| {
        let century = (m.data("year", years) - 1980.0) / 100.0;
        let level = m.param("level", Normal::new(20.0, 10.0));
        let trend = m.param("trend", Normal::new(0.0, 3.0));
        let sigma = m.param("sigma", HalfNormal::new(2.0));
        m.observe("temperature", Normal::new(level + trend * century, sigma), temperatures);
    })?;
    println!("{model}\n");

    let fit = model.fit(Nuts::default().seed(1))?;
    println!("{}\n", fit.summary());

    let future = fit.predict(Data::new().with("year", [2030.0]))?;
    let range = flujo::diagnostics::hdi(future.element("temperature[0]")?, 0.94)?;
    println!(
        "2030 will be between {:.1} and {:.1} °C, with 94% probability.",
        range.lower, range.upper
    );
    Ok(())
}
