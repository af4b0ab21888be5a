//! A survey with five ordered answers, which has too many old people and misses one region.
//! Multilevel regression and post-stratification give the population's answers.

use flujo::ndarray::Axis;
use flujo::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::temp_dir().join("flujo-survey");
    std::fs::create_dir_all(&folder)?;
    let (ages, regions, answers) = survey()?;

    let model = Model::build(|m| {
        let effect = |name: &str, labels: &[u8]| {
            let (group, sd) =
                (m.factor(name, labels), m.param(&format!("sd_{name}"), HalfNormal::new(1.0)));
            m.param_over(&format!("{name}_effect"), &group, Normal::new(0.0, sd)).take(&group)
        };
        let opinion = effect("age", &ages) + effect("region", &regions);
        let cutpoints = m.ordered("cutpoints", 4, Normal::new(0.0, 2.0));
        m.observe(
            "answer",
            OrderedLogistic::new(opinion, cutpoints),
            &m.factor("answer", &answers),
        );
    })?;
    println!("{}\n", model.prior_check("answer", 1)?);

    let fit = model.fit(Nuts::default().seed(1))?;
    println!("{}\n\n{}\n", fit.summary(), fit.loo()?);

    // The census has a cell for each age and region, the twelfth included.
    let cells = (1..=4)
        .flat_map(|age| (1..=12).map(move |region| (age, region, 1000 * (5 - age) * region)));
    let (age, region, people): (Vec<u32>, Vec<u32>, Vec<u32>) = cells.collect();
    let census = Data::new().with("age", age).with("region", region);
    let by_cell = fit.simulation().data(census.clone()).new_groups().probabilities().run()?;
    println!(
        "{}\n",
        Summary::of(&by_cell).select((1..=5).map(|answer| format!("answer[11, {answer}]")))?
    );

    let population = fit.effects().over(census, people).new_groups();
    let (national, regional) = (population.average()?, population.by("region").average()?);
    println!("{national}\n");
    let mut shares = national.trace().clone();
    shares.derive("agree", ["answer[4]", "answer[5]"], |[four, five]| four + five)?;
    let agree = Summary::of(&shares).select(["agree"])?;
    println!("{agree}\n");

    let means =
        regional.trace().pool().get("answer")?.view().mean_axis(Axis(1)).ok_or("no draws")?;
    let (rows, columns): (Vec<_>, Vec<_>) = ((1..=12).collect(), (1..=5).collect());
    let figure = plots::shares(&means.into_shape_with_order((12, 5))?, &rows, &columns)?;
    figure.y_label("region").save(folder.join("regions.png"))?;
    fit.report()?.save(folder.join("report.html"))?;
    println!("The figure and the report are in {}.", folder.display());

    // 37.99% of the population agree, against 41.89% of those who are asked.
    let agree = agree.row("agree")?;
    assert!(fit.is_reliable() && (agree.mean? - 0.3799).abs() < 3.0 * agree.sd?);
    Ok(())
}

type Survey = (Vec<u8>, Vec<u8>, Vec<f64>);

/// The age group, the region and the answer, from 1 to 5, of 2,000 people.
fn survey() -> Result<Survey, Box<dyn std::error::Error>> {
    let stream = &mut Seed(1).generator();
    let person = |row: usize| {
        let (age, region) = ([1, 2, 2, 3, 3, 3, 4, 4, 4, 4][row % 10], (row % 11) as u8 + 1);
        let opinion = 0.4 * f64::from(age) - 1.0 + (f64::from(region) - 6.5) / 10.0;
        let answer = OrderedLogistic::new(opinion, [-1.5, -0.5, 0.5, 1.5])?.draw(stream)?;
        Ok((age, region, answer + 1.0))
    };
    (0..2000).map(person).collect()
}
