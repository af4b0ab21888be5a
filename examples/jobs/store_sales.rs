//! Three years of weekly sales in 50 stores, five of them new: a quarter's forecast, and a test of
//! such forecasts on the last year.

use std::error::Error;
use std::f64::consts::TAU;

use flujo::model_comparison::{self, LeaveFutureOut};
use flujo::prelude::*;

const WEEKS_IN_A_YEAR: f64 = 52.18;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::temp_dir().join("flujo-store-sales");
    std::fs::create_dir_all(&folder)?;
    let (stores, weeks, promotions, sales) = history()?;

    let model = |is_dispersed: bool| {
        Model::build(|m| {
            let (store, week) = (m.factor("store", &stores), m.data("week", &weeks));
            let by_store = |name: &str, centre, spread| {
                let mu = m.param(&format!("mu_{name}"), Normal::new(centre, spread));
                let sd = m.param(&format!("sd_{name}"), HalfNormal::new(spread));
                m.param_over(name, &store, Normal::new(mu, sd)).take(&store)
            };
            let own = by_store("a", 4.0, 1.0)
                + by_store("b", 0.0, 0.5) * m.data("promotion", &promotions);

            let size = |name| m.param(name, HalfNormal::new(0.3));
            let year = Periodic::new(2.0, WEEKS_IN_A_YEAR).amplitude(size("season_size"));
            let slow = Matern52::new(150.0).amplitude(size("trend_size"));
            let season = Hsgp::new(year).prior(m, "season", week);
            let trend = Hsgp::new(slow).covering(1.0, 169.0).prior(m, "trend", week);

            let mean = (own + season + trend).exp();
            if is_dispersed {
                m.observe(
                    "sales",
                    NegativeBinomial::new(mean, m.param("phi", Gamma::new(2.0, 0.1))),
                    &sales,
                );
            } else {
                m.observe("sales", Poisson::new(mean), &sales);
            }
        })
    };
    println!("{}\n", model(true)?.prior_check("sales", 1)?);
    let fit = model(true)?.fit(Nuts::default().seed(1))?;
    let main = ["mu_a", "sd_a", "mu_b", "sd_b", "phi", "season_size", "trend_size"];
    println!("{}\n", fit.summary().select(main)?);

    // The next 13 weeks, with no promotion: for every store, for all together, and for a new one.
    let ahead: Vec<_> = (157..=169).map(f64::from).collect();
    let forecast = |stores: Vec<String>| {
        let rows = fit.effects().over(Data::new().with("store", stores), 1).new_groups();
        rows.holding(Data::new().with("promotion", 0)).drawn().summed().at(&ahead)
    };
    let open = forecast((1..=50).map(name).collect());
    let (total, by_store) = (open.predictions("week")?, open.by("store").predictions("week")?);
    let planned = forecast(vec!["planned".into()]).predictions("week")?;
    let known = by_store.trace().select_labels("store", ["store = S07"])?;
    println!("{total}\n\n{}\n\n{planned}\n", Summary::of(&known));

    let figures =
        [("All stores", total.trace()), ("S07", &known), ("A new store", planned.trace())];
    let figures = figures
        .map(|(title, draws)| Ok(plots::prediction(draws, "sales", "week", &ahead)?.title(title)));
    let figures = figures.into_iter().collect::<Result<Vec<_>, plots::PlotError>>()?;
    Figure::grid(figures, 3).save(folder.join("forecasts.png"))?;
    fit.report()?.save(folder.join("report.html"))?;
    println!("The figure and the report are in {}.\n", folder.display());

    // Four weeks ahead from each week of the last year, row by row.
    let backtest = |is_dispersed| -> Result<_, Box<dyn Error>> {
        // Refits take the settings of their fit, and there may be one for every week.
        let short = model(is_dispersed)?.fit(Nuts::default().seed(1).chains(2))?;
        let settings = LeaveFutureOut::after(104).ahead(4).threshold(0.7).joint(false);
        Ok(short.leave_future_out_by("week", settings)?)
    };
    let dispersed = backtest(true)?;
    println!("{dispersed}\n");
    let poisson = backtest(false)?;
    let table =
        model_comparison::compare(&[("negative binomial", &dispersed), ("Poisson", &poisson)])?;
    let coverage = dispersed.coverage(0.9).ok_or("the forecasts have no bands")?;
    println!("{table}\n\nThe 90% bands held {:.1}% of the sales.", 100.0 * coverage);

    let spread = |draws: &Trace| {
        Summary::of(draws)
            .rows()
            .iter()
            .map(|row| Ok(row.sd? / row.mean?))
            .sum::<Result<f64, flujo::diagnostics::Undefined>>()
    };
    assert!(fit.is_reliable() && spread(planned.trace())? > spread(&known)?);
    assert!(table.rows[0].name == "negative binomial" && (0.85..=0.95).contains(&coverage));
    Ok(())
}

fn name(store: u32) -> String {
    format!("S{store:02}")
}

type History = (Vec<String>, Vec<f64>, Vec<f64>, Vec<f64>);

/// Each row's store, week, promotion and sales.
fn history() -> Result<History, Box<dyn Error>> {
    let (mut rows, stream) = (History::default(), &mut Seed(1).generator());
    for store in 1..=50 {
        let (a, b) = (Normal::new(4.0, 0.5)?.draw(stream)?, Normal::new(0.3, 0.1)?.draw(stream)?);
        for week in (if store > 45 { 149 } else { 1 }..=156).map(f64::from) {
            let promotion = Bernoulli::new(0.15)?.draw(stream)?;
            let shared = 0.3 * (TAU * week / WEEKS_IN_A_YEAR).sin() + 0.001 * week;
            let sales =
                NegativeBinomial::new((a + b * promotion + shared).exp(), 10.0)?.draw(stream)?;
            rows.extend([(name(store), week, promotion, sales)]);
        }
    }
    Ok(rows)
}
