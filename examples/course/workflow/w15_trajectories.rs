//! What Hamiltonian Monte Carlo does with steps that are too few, too many or too long.

use flujo::core::FnTarget;
use flujo::plots::Point;
use flujo::prelude::*;
use flujo::samplers::Dynamics;

use super::w11_every_method::coin;
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let normal = FnTarget::new(1, |x, gradient| {
        gradient[0] = -x[0];
        -0.5 * x[0] * x[0]
    });
    for step in [0.1, 2.1] {
        let path = Dynamics::new(&normal)?.trajectory(&[1.0], &[0.0], step, 10)?;
        course.value(format!("steps of {step}: position"), path.points[path.end].position[0]);
        course.value(format!("steps of {step}: momentum"), path.points[path.end].momentum[0]);
        course.value(format!("steps of {step}: energy change"), path.energy_change());
        course.text(format!("steps of {step}: diverged"), path.diverged);
    }

    // x ~ Normal(0, 1) and y ~ Normal(0, ½).
    let log_density = |[x, y]: Point| -0.5 * x * x - 2.0 * y * y;
    let target = FnTarget::new(2, |at, gradient| {
        gradient.copy_from_slice(&[-at[0], -4.0 * at[1]]);
        log_density([at[0], at[1]])
    });
    let (mut dynamics, start, push) = (Dynamics::new(&target)?, [-1.5, 0.4], [0.8, 0.9]);
    let paths = [
        ("too short: 5 steps of 0.05", dynamics.trajectory(&start, &push, 0.05, 5)?),
        ("returning: 30 steps of 0.2", dynamics.trajectory(&start, &push, 0.2, 30)?),
        ("unstable: 8 steps of 1.03", dynamics.trajectory(&start, &push, 1.03, 8)?),
        ("well tuned: 10 steps of 0.2", dynamics.trajectory(&start, &push, 0.2, 10)?),
    ];
    let mut panels = Vec::new();
    for (name, path) in paths {
        let places = path.points.iter().map(|point| [point.position[0], point.position[1]]);
        let path = [("leapfrog steps", &Vec::from_iter(places)[..])];
        panels.push(plots::trajectories(log_density, [-3.5, 3.5], [-3.5, 3.5], &path)?.title(name));
    }
    course.save("trajectories", Figure::grid(panels, 2))?;

    course.fit("HMC", &coin()?.fit(Hmc::new(0.1, 7).draws(10_000).seed(1))?, &["theta"])?;
    course.fit("NUTS", &coin()?.fit(Nuts::default().seed(1))?, &["theta"])
}
