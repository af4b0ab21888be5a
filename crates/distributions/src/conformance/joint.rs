//! Checks that a multivariate family is consistent with itself.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

use super::Outcome;
use crate::multivariate::{Convert, DMatrix, Event, Joint, Multivariate, Space, log_density_at};
use crate::{IntoFamily, variates};

const DRAWS: usize = 20_000;
/// How many standard errors an estimate may be off. A check makes up to a few hundred estimates.
const MARGIN: f64 = 5.0;

/// Panics unless a multivariate distribution passes [`check_joint_conformance`].
///
/// ```
/// use flujo_distributions::{Dirichlet, conformance::assert_joint_conforms};
///
/// assert_joint_conforms(Dirichlet::new([2.0, 1.0, 4.5]));
/// ```
///
/// # Panics
///
/// With the first check that fails.
#[track_caller]
pub fn assert_joint_conforms<D>(family: impl IntoFamily<Family = D>)
where
    D: Multivariate<With<f64>: Joint<f64>>,
{
    if let Err(problem) = check_joint_conformance(family) {
        panic!("{} does not conform: {problem}", D::NAME);
    }
}

/// Checks a multivariate distribution from any crate against 20,000 of its own draws, with a fixed
/// seed. It suits one with a handful of dimensions, a density, and four finite moments or none.
///
/// - A parameter that is NaN is an error.
/// - Every draw has a finite log-density, and a value of another length has none.
/// - The density integrates, over a box, to the share of the draws that fall in it.
/// - The mean, the covariance and the entropy, where given, match the draws.
/// - No draw is higher than the mode.
///
/// # Errors
///
/// The first check that fails, in words.
pub fn check_joint_conformance<D>(family: impl IntoFamily<Family = D>) -> Result<(), String>
where
    D: Multivariate<With<f64>: Joint<f64>>,
{
    let family = family.into_family().map_err(|error| error.to_string())?;
    check_parameters(&family)?;
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let draws = (0..DRAWS).map(|_| family.draw(&mut rng).map(Event::into_array));
    let draws: Vec<_> = draws.collect::<Result<_, _>>().map_err(|error| error.to_string())?;
    let logs: Vec<f64> = draws.iter().map(|x| log_density_at(&family, x)).collect();
    if let Some(at) = logs.iter().position(|log| !log.is_finite()) {
        return Err(format!("the draw {} has the log-density {}", draws[at], logs[at]));
    }
    if log_density_at(&family, &draws[0].clone().insert_column(0, 0.0)) != f64::NEG_INFINITY {
        return Err("a value of another length has a density".to_owned());
    }
    check_mass(&family, &draws, &mut rng)?;
    check_moments(&family, &draws)?;
    if let Ok(entropy) = family.entropy() {
        agree("the entropy", (entropy, 0.0), estimate(logs.iter().map(|log| -log)))?;
    }
    let peak = family.mode().map(|mode| log_density_at(&family, &mode.into_array()));
    match peak {
        Ok(peak) if !logs.iter().all(|&log| log <= peak + 1e-9) => {
            Err("a draw is higher than the mode".to_owned())
        }
        _ => Ok(()),
    }
}

/// Makes the parameter after the first `kept` NaN, and notes its name.
struct Spoil {
    kept: usize,
    name: Option<&'static str>,
}

impl Convert<f64, f64> for Spoil {
    fn number(&mut self, name: &'static str, number: f64) -> f64 {
        let is_next = self.kept == 0;
        self.kept = self.kept.wrapping_sub(1);
        self.name = self.name.or(is_next.then_some(name));
        if is_next { f64::NAN } else { number }
    }

    fn vector(&mut self, name: &'static str, vector: &DMatrix<f64>) -> DMatrix<f64> {
        let mut spoilt = vector.clone();
        spoilt.iter_mut().take(1).for_each(|first| *first = self.number(name, *first));
        spoilt
    }

    fn matrix(&mut self, name: &'static str, matrix: &DMatrix<f64>) -> DMatrix<f64> {
        self.vector(name, matrix)
    }
}

fn check_parameters<D: Joint<f64, With<f64>: Joint<f64>>>(family: &D) -> Outcome {
    for kept in 0.. {
        let mut spoil = Spoil { kept, name: None };
        match (family.map::<f64>(&mut spoil).checked(), spoil.name) {
            (_, None) => break,
            (Ok(_), Some(name)) => return Err(format!("`{name}` may be NaN")),
            (Err(_), _) => {}
        }
    }
    Ok(())
}

/// The mean, and the variance of that.
fn estimate(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, values.map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count * count))
}

fn agree(what: &str, stated: (f64, f64), found: (f64, f64)) -> Outcome {
    let allowed = MARGIN * (stated.1 + found.1).sqrt() + 1e-9 * stated.0.abs();
    match (stated.0 - found.0).abs() <= allowed {
        true => Ok(()),
        false => Err(format!("{what} is {}, but the draws give {} ± {allowed}", stated.0, found.0)),
    }
}

fn check_moments(family: &impl Multivariate, draws: &[DMatrix<f64>]) -> Outcome {
    let Ok(mean) = family.mean().map(Event::into_array) else { return Ok(()) };
    let offsets: Vec<_> = draws.iter().map(|x| (x - &mean).transpose()).collect();
    let (mean, covariance) = (mean.transpose(), family.covariance().ok());
    for first in 0..mean.len() {
        let (offset, error) = estimate(offsets.iter().map(|x| x[first]));
        agree(&format!("mean[{first}]"), (mean[first], 0.0), (mean[first] + offset, error))?;
        for (second, &stated) in covariance.iter().flat_map(|c| c.column(first)).enumerate() {
            let found = estimate(offsets.iter().map(|x| x[first] * x[second]));
            agree(&format!("covariance[{second}, {first}]"), (stated, 0.0), found)?;
        }
    }
    Ok(())
}

/// Compares the share of the draws in a set with the mass that the density gives it.
fn check_mass(family: &impl Multivariate, draws: &[DMatrix<f64>], rng: &mut ChaCha8Rng) -> Outcome {
    let space = family.space();
    let (rows, columns) = space.shape();
    let free: Vec<(usize, usize)> = match space {
        Space::Counts(..) => {
            return draws.iter().take(20).try_for_each(|x| {
                let mass = log_density_at(family, x).exp();
                let count = draws.iter().filter(|&other| other == x).count() - 1;
                let stated = (mass, (mass + 1.0 / DRAWS as f64) / DRAWS as f64);
                agree(&format!("the mass of {x}"), stated, (count as f64 / DRAWS as f64, 0.0))
            });
        }
        Space::Real(_) => (0..columns).map(|at| (0, at)).collect(),
        Space::Simplex(_) | Space::ZeroSum(_) => (1..columns).map(|at| (0, at)).collect(),
        _ => (0..rows).flat_map(|row| (0..row).map(move |column| (row, column))).collect(),
    };
    let side = |&place: &(usize, usize)| {
        let mut values: Vec<f64> = draws.iter().map(|x| x[place]).collect();
        values.sort_by(f64::total_cmp);
        (place, values[DRAWS / 5]..values[DRAWS - DRAWS / 5])
    };
    let sides: Vec<_> = free.iter().map(side).collect();
    let tilt = if matches!(space, Space::ZeroSum(_)) { (columns as f64).sqrt() } else { 1.0 };
    let volume = tilt * sides.iter().map(|(_, side)| side.end - side.start).product::<f64>();
    let mut mass = || {
        let mut x = DMatrix::zeros(rows, columns);
        for (place, side) in &sides {
            x[*place] = side.start + (side.end - side.start) * variates::uniform(rng);
        }
        volume * log_density_at(family, &completed(space, x)).exp()
    };
    let masses: Vec<f64> = (0..DRAWS).map(|_| mass()).collect();
    let is_inside = |x: &DMatrix<f64>| sides.iter().all(|(place, side)| side.contains(&x[*place]));
    let share = estimate(draws.iter().map(|x| f64::from(is_inside(x))));
    agree("the mass of a box", estimate(masses.into_iter()), share)
}

/// The value whose free elements are those of `x`, which has 0 for the others.
fn completed(space: Space<f64>, mut x: DMatrix<f64>) -> DMatrix<f64> {
    match space {
        Space::Simplex(_) => x[0] = 1.0 - x.sum(),
        Space::ZeroSum(_) => x[0] = -x.sum(),
        Space::Correlation(size) => x += x.transpose() + DMatrix::identity(size, size),
        Space::CorrelationFactor(size) => {
            (0..size).for_each(|at| x[(at, at)] = (1.0 - x.row(at).norm_squared()).max(0.0).sqrt());
        }
        _ => {}
    }
    x
}
