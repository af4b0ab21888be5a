//! Draws from the prior, as positions.

use flujo_autodiff::{Executor, Shape};
use flujo_core::{PriorDraws, Stream};

use crate::simulator::{self, Request, Values};
use crate::structure::{Order, Parameter, Structure};

/// Draws each parameter in turn, given the earlier ones. Potentials count as likelihood.
pub(crate) struct ForwardPrior<'m> {
    stages: Vec<Stage<'m>>,
    /// A position, followed by the coordinates of the summed-out parameters.
    coordinates: Vec<f64>,
}

/// The draw of one parameter.
struct Stage<'m> {
    parameter: &'m Parameter,
    /// Where its coordinates begin.
    offset: usize,
    /// From the coordinates so far to the inputs of its distribution.
    law: Executor,
    inputs: Vec<f64>,
    places: Vec<(usize, Shape)>,
    /// What is drawn: the value, or the whole column whose gaps it fills.
    shape: Shape,
    drawn: Vec<f64>,
    /// From the coordinates so far and the value to its coordinates.
    inverse: Executor,
}

impl<'m> ForwardPrior<'m> {
    /// `None` if a prior is improper, or has an order that cannot be drawn forward.
    pub(crate) fn new(structure: &'m Structure) -> Option<Self> {
        let nodes = structure.position(structure.summed_out.len());
        let sizes = nodes.iter().map(|&node| structure.recording.shape(node));
        let offsets = simulator::places(sizes);
        let compiler = &mut structure.recording.compiler();
        let mut stages = Vec::new();
        for parameter in &structure.parameters {
            if !parameter.is_proper || parameter.order == Order::Constrained {
                return None;
            }
            let term = &parameter.term;
            let law = compiler.program(&nodes, &term.inputs).ok()?;
            let given = [&nodes[..], &[parameter.inverse.0]].concat();
            let shapes = term.inputs.iter().map(|&input| structure.recording.shape(input));
            let shape = structure.recording.shape(term.value);
            stages.push(Stage {
                parameter,
                offset: offsets[nodes.iter().position(|&node| node == parameter.coordinates)?].0,
                inputs: vec![0.0; law.output_length()],
                law: law.executor(),
                places: simulator::places(shapes),
                shape,
                drawn: vec![0.0; shape.size()],
                inverse: compiler.program(&given, &[parameter.inverse.1]).ok()?.executor(),
            });
        }
        let length = structure.parameters.iter().map(|parameter| parameter.coordinate_count).sum();
        Some(Self { stages, coordinates: vec![0.0; length] })
    }
}

impl PriorDraws for ForwardPrior<'_> {
    fn draw(&mut self, stream: &mut Stream, position: &mut [f64]) {
        let (length, coordinates) = (self.coordinates.len(), &mut self.coordinates);
        for stage in &mut self.stages {
            let Stage { parameter, offset, law, inputs, places, shape, drawn, inverse } = stage;
            law.run(coordinates, inputs);
            let (values, simulator) =
                (Values { memory: inputs, places }, &parameter.term.simulator);
            if simulator.simulate(Request::Draw, values, *shape, drawn, stream).is_err() {
                return position.fill(f64::NAN);
            }
            if parameter.order == Order::Sorted {
                drawn.sort_unstable_by(f64::total_cmp);
            }
            match &parameter.gaps {
                Some(gaps) => coordinates.extend(gaps.iter().map(|&gap| drawn[gap])),
                None => coordinates.extend_from_slice(drawn),
            }
            let own = &mut drawn[..parameter.coordinate_count];
            inverse.run(coordinates, own);
            coordinates.truncate(length);
            coordinates[*offset..][..own.len()].copy_from_slice(own);
        }
        position.copy_from_slice(&coordinates[..position.len()]);
    }
}
