//! An operation with a hand-written derivative.

use flujo::autodiff::{Gradients, Inputs, Operation, Shape};

/// The cube root of each element, negative ones too.
#[derive(Debug)]
pub struct CubeRoot;

impl Operation for CubeRoot {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        match inputs {
            [shape] => Ok(*shape),
            _ => Err("it takes one input".to_owned()),
        }
    }

    fn value(&self, inputs: Inputs, output: &mut [f64], _: &mut [f64]) {
        output.iter_mut().zip(inputs.values(0)).for_each(|(root, x)| *root = x.cbrt());
    }

    fn pullback(&self, _: Inputs, gradients: &mut Gradients, _: &mut [f64]) {
        let sources = gradients.output.iter().zip(gradients.adjoint);
        for (gradient, (root, adjoint)) in gradients.of(0).iter_mut().zip(sources) {
            *gradient = adjoint / (3.0 * root * root);
        }
    }
}

#[cfg(test)]
mod tests {
    use flujo::autodiff::assert_pullback_agrees;

    use super::*;

    #[test]
    fn it_passes_the_shared_check() {
        assert_pullback_agrees(CubeRoot, &[(Shape::Matrix(2, 2), &[-8.0, 0.001, 2.0, 1e4])]);
        assert_pullback_agrees(CubeRoot, &[(Shape::Scalar, &[5.0])]);
    }

    #[derive(Debug)]
    struct Careless;

    impl Operation for Careless {
        fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
            CubeRoot.shape(inputs)
        }

        fn value(&self, inputs: Inputs, output: &mut [f64], scratch: &mut [f64]) {
            CubeRoot.value(inputs, output, scratch);
        }

        fn pullback(&self, _: Inputs, gradients: &mut Gradients, _: &mut [f64]) {
            let roots = gradients.output;
            gradients
                .of(0)
                .iter_mut()
                .zip(roots)
                .for_each(|(slope, root)| *slope = root.powi(-2) / 3.0);
        }
    }

    #[test]
    #[should_panic = "differences give"]
    fn the_check_catches_a_forgotten_adjoint() {
        assert_pullback_agrees(Careless, &[(Shape::Vector(2), &[5.0, 1.0])]);
    }
}
