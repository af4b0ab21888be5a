//! Single steps and whole trajectories.

use approx::assert_abs_diff_eq;
use flujo_core::FnTarget;
use flujo_samplers::Dynamics;

use crate::support::*;

#[test]
fn ten_steps_on_a_standard_normal_have_their_known_ends() {
    let target = autoregression(1, 0.0);
    let mut dynamics = Dynamics::new(&target).unwrap();
    let short = dynamics.trajectory(&[1.0], &[0.0], 0.1, 10).unwrap();
    let end = &short.points[short.end];
    let found = [end.position[0], end.momentum[0], short.energy_change()];
    assert_abs_diff_eq!(found[..], [0.539951251, -0.840643512, -0.000885566][..], epsilon = 1e-9);
    assert_eq!((short.points.len(), short.diverged), (11, false));

    let long = dynamics.trajectory(&[1.0], &[0.0], 2.1, 10).unwrap();
    assert_abs_diff_eq!(long.energy_change(), 40746.38, epsilon = 0.01);
    assert!(long.diverged);
}

#[test]
fn a_trajectory_of_nuts_is_a_chain_of_leapfrog_steps() {
    let target = autoregression(2, 0.9);
    let mut dynamics = Dynamics::new(&target).unwrap();
    let (mut discarding, mut diverging) = (0, 0);
    for seed in 0..200 {
        let step_size = [0.05, 0.3, 3.0][seed as usize % 3];
        let trajectory = dynamics.nuts_trajectory(&[1.0, 0.5], step_size, seed).unwrap();
        let (points, kept) = (&trajectory.points, &trajectory.kept);
        assert_eq!(points[trajectory.start].position, [1.0, 0.5]);
        assert!(kept.len().is_power_of_two() && points.len() <= 2 * kept.len());
        assert!(kept.contains(&trajectory.start) && kept.contains(&trajectory.end));
        assert!(kept.start == 0 || kept.end == points.len());
        for pair in points.windows(2) {
            let next = dynamics.leapfrog(&pair[0].position, &pair[0].momentum, step_size).unwrap();
            assert_abs_diff_eq!(next.position[..], pair[1].position[..], epsilon = 1e-8);
            assert_abs_diff_eq!(next.momentum[..], pair[1].momentum[..], epsilon = 1e-8);
        }
        let first = points[trajectory.start].energy;
        assert_eq!(trajectory.diverged, points.iter().any(|it| it.energy > first + 1000.0));
        discarding += usize::from(kept.len() < points.len());
        diverging += usize::from(trajectory.diverged);
    }
    assert!(discarding > diverging && diverging > 0);
}

#[test]
fn a_trajectory_ends_at_a_wall() {
    let target = scalar(|x| (if x < 1.0 { 0.0 } else { f64::NEG_INFINITY }, 0.0));
    let trajectory = Dynamics::new(&target).unwrap().trajectory(&[0.0], &[1.0], 0.3, 10).unwrap();
    assert_eq!((trajectory.end, trajectory.diverged), (4, true));
}

#[test]
fn bad_input_is_named() {
    let target = scalar(|x| (x.ln(), x.recip()));
    let mut dynamics = Dynamics::new(&target).unwrap();
    let cases: [(&[f64], &[f64], _, _, _); 5] = [
        (&[1.0, 2.0], &[0.0], 0.1, 1, "`position`"),
        (&[1.0], &[f64::NAN], 0.1, 1, "`momentum`"),
        (&[1.0], &[0.0], 0.0, 1, "`step_size`"),
        (&[1.0], &[0.0], 0.1, usize::MAX, "`steps`"),
        (&[-1.0], &[0.0], 0.1, 1, "the log density is NaN"),
    ];
    for (position, momentum, step_size, steps, expected) in cases {
        let error = dynamics.trajectory(position, momentum, step_size, steps).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let plain = FnTarget::without_gradient(1, |x| -x[0].abs());
    assert!(Dynamics::new(&plain).err().unwrap().to_string().contains("needs a gradient"));
}
