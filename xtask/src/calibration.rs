//! Simulation-based calibration of the exact samplers.

use std::time::Instant;

use flujo::prelude::*;

use crate::Result;

const SIMULATIONS: usize = 500;
const LEVEL: f64 = 0.001;

type Statements = fn(&Builder);

struct Case {
    sampler: (&'static str, Box<dyn Sampler>),
    model: (&'static str, Statements),
    /// A faulty statement of the model, which the calibration must catch.
    fault: Option<Statements>,
}

fn cases() -> Vec<Case> {
    macro_rules! case {
        ($name:literal, $sampler:expr, $model:ident) => {
            Case {
                sampler: ($name, Box::new($sampler)),
                model: (stringify!($model), $model),
                fault: None,
            }
        };
    }
    vec![
        case!("nuts", Nuts::default(), hierarchy),
        case!("nuts", Nuts::default(), process),
        case!("nuts", Nuts::default(), mixture),
        case!("nuts", Nuts::default(), location_scale),
        Case { fault: Some(without_jacobian), ..case!("nuts", Nuts::default(), location_scale) },
        case!("metropolis", Metropolis::random_walk(0.7), location_scale),
        case!("adaptive-metropolis", AdaptiveMetropolis::default(), location_scale),
        case!("slice", Slice::default(), location_scale),
        case!("elliptical-slice", EllipticalSlice::default(), counts),
        case!("hmc", Hmc::new(0.1, 7), location_scale),
        case!("smc", Smc::default(), location_scale),
        case!("grid", Grid::default(), location_scale),
    ]
}

/// Centred, with groups whose data range from strong to weak.
fn hierarchy(m: &Builder) {
    let (mu, tau) = (m.param("mu", Normal::new(0.0, 2.0)), m.param("tau", HalfNormal::new(1.0)));
    let theta = m.param_over("theta", 5, Normal::new(mu, tau));
    m.observe("y", Normal::new(theta, m.data("se", [0.3, 0.6, 1.0, 2.0, 4.0])), [0.0; 5]);
}

fn process(m: &Builder) {
    let ell = m.param("ell", InverseGamma::new(5.0, 8.0));
    let eta = m.param("eta", HalfNormal::new(1.0));
    let sigma = m.param("sigma", LogNormal::new(-1.0, 0.5));
    let x = m.data("x", [0.0, 0.4, 1.0, 1.7, 2.5, 3.0, 4.2, 5.0]);
    Marginal::new(Matern52::new(ell).amplitude(eta), sigma).observe(m, "y", x, [0.0; 8]);
}

/// The labels are summed out and drawn back, so they test ties too.
fn mixture(m: &Builder) {
    let means = m.ordered("means", 2, Normal::new(0.0, 2.0));
    let share = m.param("share", Beta::new(4.0, 4.0));
    let label = m.param_over("label", 8, Bernoulli::new(share));
    m.observe("y", Normal::new(label.select(means.at(1), means.at(0)), 1.0), [0.0; 8]);
}

fn location_scale(m: &Builder) {
    let (mu, sigma) =
        (m.param("mu", Normal::new(0.0, 1.0)), m.param("sigma", LogNormal::new(0.0, 0.6)));
    m.observe("y", Normal::new(mu, sigma), [0.0; 4]);
}

/// [`location_scale`] over ln σ, with the prior of σ but without the term ln σ that the change needs.
fn without_jacobian(m: &Builder) {
    let mu = m.param("mu", Normal::new(0.0, 1.0));
    let sigma = m.derived("sigma", m.param("log_sigma", Flat::new()).exp());
    m.potential("prior", m.log_density(LogNormal::new(0.0, 0.6), sigma));
    m.observe("y", Normal::new(mu, sigma), [0.0; 4]);
}

/// Every unknown has a normal prior.
fn counts(m: &Builder) {
    let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.5, 0.5)));
    m.observe("y", Poisson::new((a + b * m.data("x", [-1.0, 0.0, 0.5, 1.0])).exp()), [0; 4]);
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (seeds, names): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|word| word.parse::<u64>().is_ok());
    let seed = seeds.first().map_or(Ok(1), |seed| seed.parse())?;
    let mut cases = cases();
    if let Some(name) = names.iter().find(|name| cases.iter().all(|case| case.sampler.0 != **name))
    {
        cases.dedup_by_key(|case| case.sampler.0);
        let known: Vec<_> = cases.iter().map(|case| case.sampler.0).collect();
        return Err(
            format!("there is no sampler `{name}`; choose from {}", known.join(", ")).into()
        );
    }
    cases.retain(|case| names.is_empty() || names.iter().any(|name| *name == case.sampler.0));

    println!(
        "{SIMULATIONS} simulations each, at a family-wise level of {LEVEL}, with seed {seed}\n"
    );
    println!(
        "{:20} {:16} {:>8} {:>10} {:>6} {:>7}",
        "sampler", "model", "p-value", "unreliable", "failed", "seconds"
    );
    let mut wrong = 0;
    for Case { sampler, model, fault } in cases {
        let start = Instant::now();
        let (source, faulty) = (Model::build(model.1)?, fault.map(Model::build).transpose()?);
        let request = source.calibration().simulations(SIMULATIONS).level(LEVEL).seed(seed);
        let calibration =
            request.fitted_model(faulty.as_ref().unwrap_or(&source)).run(&*sampler.1)?;
        let (is_right, verdict) = match (fault.is_some(), calibration.passes()) {
            (false, true) => (true, "passes"),
            (false, false) => (false, "FAILS"),
            (true, _) if calibration.miscalibrated().next().is_some() => {
                (true, "missing Jacobian caught")
            }
            (true, _) => (false, "MISSING JACOBIAN NOT CAUGHT"),
        };
        let p = calibration.p_value();
        println!(
            "{:20} {:16} {:>8} {:>10} {:>6} {:>7.1}  {verdict}",
            sampler.0,
            model.0,
            if p < LEVEL { format!("{p:.0e}") } else { format!("{p:.3}") },
            calibration.unreliable.len(),
            calibration.failures.len(),
            start.elapsed().as_secs_f64(),
        );
        if !is_right {
            println!("\n{calibration}\n");
            wrong += 1;
        }
    }
    match wrong {
        0 => Ok(()),
        _ => Err(format!("{wrong} of the calibrations did not come out as they should").into()),
    }
}
