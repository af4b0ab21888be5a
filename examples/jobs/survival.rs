//! A trial with two arms, in which some patients are still well when they are last seen.

use flujo::diagnostics::pooled;
use flujo::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::temp_dir().join("flujo-survival");
    std::fs::create_dir_all(&folder)?;
    let (arms, times, events) = trial();

    let model = Model::build(|m| {
        let (time, event) = (m.data("time", &times), m.data("event", &events));
        let k = m.param("k", Gamma::new(2.0, 1.0));
        let b0 = m.param("b0", Normal::new(2.0, 2.0));
        let b1 = m.param("b1", Normal::new(0.0, 1.0));
        let lifetime = Weibull::new(k, (b0 + b1 * m.data("arm", &arms)).exp());
        m.observe("months", Censored::right_where(lifetime, time, 1.0 - event), time);

        m.derived("hazard ratio", (-k * b1).exp());
        m.derived("median", (b0 + b1 * m.constant([0, 1]) + 2_f64.ln().ln() / k).exp());
    })?;
    println!("{}\n", model.prior_check("months", 1)?);

    let fit = model.fit(Nuts::default().seed(1))?;
    let (loo, year) = (fit.loo()?, fit.effects().survival(&[12.0]).predictions("arm")?);
    println!("{}\n\n{loo}\n\n{year}\n\n{}\n", fit.summary(), fit.effects().contrasts("arm")?);

    // New patients' times, and what a study that ends after two years would record of them.
    let patients = Data::new().with("arm", [0, 1]);
    let recorded = patients.clone().with("time", [24, 24]).with("event", [0, 0]);
    for rows in [patients, recorded] {
        println!("{}\n", Summary::of(&fit.predict(rows)?));
    }

    let grid: Vec<_> = (0..=30).map(f64::from).collect();
    let curve = |arm: f64, name| -> Result<Figure, Box<dyn std::error::Error>> {
        let curve = fit.effects().at(arm).survival(&grid).predictions("arm")?;
        let own = (0..arms.len()).filter(|&row| arms[row] == arm);
        let (times, events): (Vec<_>, Vec<_>) = own.map(|row| (times[row], events[row])).unzip();
        Ok(plots::survival(&times, &events, &grid, pooled(curve.trace().get("months")?))?
            .named(name))
    };
    let curves = curve(0.0, "control")?.overlay(curve(1.0, "treated")?)?;
    curves.x_label("months").save(folder.join("survival.png"))?;
    fit.report()?.save(folder.join("report.html"))?;
    println!("The figure and the report are in {}.", folder.display());

    // The exact posterior, by quadrature.
    let (summary, year) = (fit.summary(), year.summary());
    for (row, mean, sd) in [
        (summary.row("k")?, 1.442, 0.100),
        (summary.row("b0")?, 2.262, 0.080),
        (summary.row("b1")?, 0.519, 0.127),
        (year.row("months[arm = 0, above 12]")?, 0.253, 0.039),
        (year.row("months[arm = 1, above 12]")?, 0.519, 0.047),
    ] {
        let rounding = 0.0005;
        assert!((row.mean? - mean).abs() < 4.0 * row.mcse_mean? + rounding, "{row:?}");
        assert!((row.sd? - sd).abs() < 4.0 * row.mcse_sd? + rounding, "{row:?}");
    }
    assert_eq!((events.iter().filter(|&&event| !event).count(), loo.rows.len()), (71, 200));
    assert!(fit.is_reliable() && loo.is_reliable());
    Ok(())
}

/// Each patient's arm, the time last seen, and whether that was the event. The uniform numbers come
/// from Park and Miller's generator, so that any language can make the same data.
fn trial() -> (Vec<f64>, Vec<f64>, Vec<bool>) {
    const MODULUS: u64 = 2_147_483_647;
    let states = std::iter::successors(Some(12_345), |state| Some(state * 48_271 % MODULUS));
    let uniform: Vec<_> = states.take(401).map(|state| state as f64 / MODULUS as f64).collect();
    let patient = |i: usize| {
        let arm = (i % 2) as f64;
        let event = (2.3 + 0.5 * arm).exp() * (-uniform[i].ln()).powf(1.0 / 1.5);
        let last_seen = 30.0 * uniform[200 + i];
        (arm, event.min(last_seen), event < last_seen)
    };
    (1..=200).map(patient).collect()
}
