//! The shape of a chain of springs that hangs between two hooks, found by minimising its energy.

use flujo_autodiff::{Gradient, GraphError, Real};

const JOINTS: usize = 39;
const LINK: f64 = 0.06;
const STIFFNESS: f64 = 1e4;

fn main() -> Result<(), GraphError> {
    // Row 0 holds each joint's x, and row 1 its height. The hooks are at (−1, 0) and (1, 0).
    let mut energy = Gradient::of((2, JOINTS), |graph, joints| {
        let x = graph.concatenate([(-1.0).into(), joints.at(0), 1.0.into()]);
        let height = graph.concatenate([0.0.into(), joints.at(1), 0.0.into()]);
        let [across, up] = [x, height].map(|axis| axis.slice(1..) - axis.slice(..-1));
        let stretch = (across.square() + up.square()).sqrt() - LINK;
        0.5 * STIFFNESS * stretch.square().sum() + height.sum()
    })?;

    // Start level, and roll downhill with friction.
    let mut joints = vec![0.0; 2 * JOINTS];
    for (joint, x) in joints[..JOINTS].iter_mut().enumerate() {
        *x = 2.0 * (joint + 1) as f64 / (JOINTS + 1) as f64 - 1.0;
    }
    let (mut velocity, mut gradient) = (vec![0.0; 2 * JOINTS], vec![0.0; 2 * JOINTS]);
    for _ in 0..20_000 {
        energy.evaluate(&joints, &mut gradient)?;
        for ((position, velocity), slope) in joints.iter_mut().zip(&mut velocity).zip(&gradient) {
            *velocity = 0.98 * *velocity - 0.2 / STIFFNESS * slope;
            *position += *velocity;
        }
    }

    println!("energy {:.4}", energy.evaluate(&joints, &mut gradient)?);
    for joint in (1..JOINTS).step_by(3) {
        let (x, height) = (joints[joint], joints[JOINTS + joint]);
        println!("{x:6.2} {height:6.2} {}*", " ".repeat((-60.0 * height) as usize));
    }
    Ok(())
}
