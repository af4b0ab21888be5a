//! Nanoseconds a value, for flujo beside statrs. `scripts/distributions_timing.py` times SciPy on
//! the same families.

use std::hint::black_box;

use flujo::distributions::*;
use rand::distr::Distribution as _;
use statrs::distribution::{self as peer, Continuous, ContinuousCDF, Discrete, DiscreteCDF};

const DENSITIES: usize = 1_000_000;
const TAILS: usize = 50_000;
const QUANTILES: usize = 2_000;

fn time<T>(count: usize, run: impl FnMut() -> T) -> f64 {
    super::nanoseconds(count, 1, run)
}

fn each(values: &[f64], function: impl Fn(f64) -> f64) -> f64 {
    time(values.len(), || values.iter().map(|&x| function(x)).collect::<Vec<_>>())
}

macro_rules! compare {
    ($family:expr, $peer:expr, $log_density:ident, $value:ty) => {{
        let name = stringify!($family).replace("::new", "");
        let (family, peer) = black_box(($family.unwrap(), $peer.unwrap()));
        let rng = &mut flujo::core::Seed(1).stream(flujo::core::Purpose::Simulation, 0);
        let values = family.draw_array(DENSITIES, rng).unwrap().to_vec();
        let masses = Uniform::new(0.0, 1.0).unwrap().draw_array(QUANTILES, rng).unwrap().to_vec();
        let few = &values[..TAILS];
        let times = [
            time(DENSITIES, || family.log_density_array(&values)),
            each(&values, |x| family.log_density(x)),
            each(&values, |x| peer.$log_density(x as $value)),
            time(TAILS, || family.cdf_array(few)),
            each(few, |x| family.cdf(x)),
            each(few, |x| peer.cdf(x as $value)),
            time(QUANTILES, || family.quantile_array(&masses)),
            each(&masses, |p| peer.inverse_cdf(p) as f64),
            time(TAILS, || family.draw_array(TAILS, rng)),
            time(TAILS, || (&peer).sample_iter(&mut *rng).take(TAILS).collect::<Vec<$value>>()),
        ];
        println!("{name:32}{}", times.map(|time| format!("{time:9.2}")).concat());
    }};
}

pub(super) fn run() -> crate::Result<()> {
    println!("{:32}{:^27}{:^27}{:^18}{:^18}", "", "log_density", "cdf", "quantile", "draw");
    let columns = [
        "array", "single", "statrs", "array", "single", "statrs", "flujo", "statrs", "flujo",
        "statrs",
    ];
    println!("{:32}{}", "", columns.map(|column| format!("{column:>9}")).concat());
    compare!(Normal::new(1.0, 2.0), peer::Normal::new(1.0, 2.0), ln_pdf, f64);
    compare!(Gamma::new(3.5, 2.0), peer::Gamma::new(3.5, 2.0), ln_pdf, f64);
    compare!(StudentT::new(4.5, 1.0, 2.0), peer::StudentsT::new(1.0, 2.0, 4.5), ln_pdf, f64);
    compare!(Poisson::new(14.5), peer::Poisson::new(14.5), ln_pmf, u64);
    compare!(NegativeBinomial::new(7.5, 2.5), peer::NegativeBinomial::new(2.5, 0.25), ln_pmf, u64);
    compare!(Binomial::new(60.0, 0.3), peer::Binomial::new(0.3, 60), ln_pmf, u64);
    compare!(Beta::new(2.5, 6.0), peer::Beta::new(2.5, 6.0), ln_pdf, f64);
    compare!(LogNormal::new(0.5, 0.8), peer::LogNormal::new(0.5, 0.8), ln_pdf, f64);
    compare!(Weibull::new(1.7, 2.0), peer::Weibull::new(1.7, 2.0), ln_pdf, f64);
    compare!(Exponential::new(2.0), peer::Exp::new(2.0), ln_pdf, f64);
    compare!(Cauchy::new(1.0, 2.0), peer::Cauchy::new(1.0, 2.0), ln_pdf, f64);
    Ok(())
}
