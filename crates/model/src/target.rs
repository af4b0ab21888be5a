//! A model as a sampler sees it.

use flujo_autodiff::{Executor, Program};
use flujo_core::{Coordinates, Data, Evaluator, Layout, Parts, Stream, Target, ValueError};
use rand::RngExt;

use crate::centring::Centring;
use crate::model::Compiled;
use crate::structure::{Order, SummedOut};
use crate::{Model, explain};

impl Target for Model {
    fn layout(&self) -> &Layout {
        &self.compiled.layout
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        let model = &*self.compiled;
        let most_weights = model.weights.iter().map(Program::output_length).max();
        Box::new(ModelEvaluator {
            model,
            gradient: model.gradient.executor(),
            values: model.values.executor(),
            weights: model.weights.iter().map(Program::executor).collect(),
            parts: None,
            value: None,
            weighted: None,
            centring: None,
            extended: vec![0.0; model.values.input_length()],
            log_weights: vec![0.0; most_weights.unwrap_or(0)],
        })
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        self.compiled.place(values, position)
    }

    fn is_normalised(&self) -> bool {
        let structure = self.structure();
        structure.potentials.is_empty()
            && structure
                .parameters
                .iter()
                .all(|parameter| parameter.is_proper && parameter.order != Order::Constrained)
    }

    fn prior(&self) -> Option<Box<dyn flujo_core::PriorDraws + '_>> {
        Some(Box::new(crate::prior::ForwardPrior::new(self.structure())?))
    }

    fn gaussian_blocks(&self) -> Vec<usize> {
        self.compiled
            .gaussian_blocks
            .get_or_init(|| crate::gaussian::blocks(&self.compiled))
            .clone()
    }

    fn unsummed(&self) -> Option<Box<dyn Target>> {
        Some(Box::new(crate::unsummed::model(self.structure())?))
    }

    fn explain(&self, position: &[f64]) -> Option<String> {
        explain::explain(self.structure(), position)
    }
}

struct ModelEvaluator<'m> {
    model: &'m Compiled,
    gradient: Executor,
    values: Executor,
    weights: Vec<Executor>,
    parts: Option<Executor>,
    value: Option<Executor>,
    /// With room for its input and its output.
    weighted: Option<(Executor, Vec<f64>, Vec<f64>)>,
    centring: Option<Centring>,
    /// A position, followed by the parameters that are drawn back.
    extended: Vec<f64>,
    log_weights: Vec<f64>,
}

impl Evaluator for ModelEvaluator<'_> {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.gradient.gradient(position, gradient)
    }

    fn log_density_only(&mut self, position: &[f64], scratch: &mut [f64]) -> f64 {
        let Compiled { structure, value, .. } = self.model;
        let compile = || {
            let mut compiler = structure.recording.compiler();
            compiler.program(&structure.position(0), &[structure.log_density]).ok()
        };
        let (Some(program), None) = (value.get_or_init(compile), &self.centring) else {
            return self.log_density(position, scratch);
        };
        self.value.get_or_insert_with(|| program.executor()).gradient(position, &mut [])
    }

    fn values(&mut self, position: &[f64], stream: &mut Stream, values: &mut [f64]) {
        let (position, _) = as_written(&mut self.centring, position);
        if self.weights.is_empty() {
            return self.values.run(position, values);
        }
        let structure = &self.model.structure;
        let mut end = position.len();
        self.extended[..end].copy_from_slice(position);
        for (summed, executor) in structure.summed_out.iter().zip(&mut self.weights) {
            let size = structure.parameters[summed.parameter].coordinate_count;
            let log_weights = &mut self.log_weights
                [..summed.options.len() * if summed.by_rows { size } else { 1 }];
            executor.run(&self.extended[..end], log_weights);
            draw_back(summed, log_weights, stream, &mut self.extended[end..][..size]);
            end += size;
        }
        self.values.run(&self.extended, values);
    }

    fn parts(&mut self, position: &[f64]) -> Option<Parts> {
        let Compiled { structure, parts, .. } = self.model;
        let compile = || {
            structure.recording.compiler().program(&structure.position(0), &structure.parts).ok()
        };
        let program = parts.get_or_init(compile).as_ref()?;
        let (mut output, (position, jacobian)) =
            ([0.0; 3], as_written(&mut self.centring, position));
        self.parts.get_or_insert_with(|| program.executor()).run(position, &mut output);
        Some(Parts { prior: output[0], likelihood: output[1], jacobian: output[2] + jacobian })
    }

    fn weighted_gradient(
        &mut self,
        position: &[f64],
        weights: Parts,
        gradient: &mut [f64],
    ) -> Option<Parts> {
        let Compiled { structure, weighted, .. } = self.model;
        let compile = || {
            let mut compiler = structure.recording.compiler();
            compiler.weighted_gradient(&structure.parts, &structure.position(0)).ok()
        };
        let program = weighted.get_or_init(compile).as_ref().filter(|_| self.centring.is_none())?;
        let room = || vec![0.0; position.len() + 3];
        let (executor, input, output) =
            self.weighted.get_or_insert_with(|| (program.executor(), room(), room()));
        let (coordinates, factors) = input.split_at_mut(position.len());
        coordinates.copy_from_slice(position);
        factors.copy_from_slice(&[weights.prior, weights.likelihood, weights.jacobian]);
        executor.run(input, output);
        gradient.copy_from_slice(&output[3..]);
        Some(Parts { prior: output[0], likelihood: output[1], jacobian: output[2] })
    }

    fn better_coordinates(&mut self, draws: &[(&[f64], &[f64])]) -> Option<Coordinates> {
        let Compiled { structure, centring: cache, .. } = self.model;
        let better = Centring::improve(self.centring.as_ref(), self.model, draws)?;
        Centring::new(structure, cache, &better).and(Some(better))
    }

    fn change_coordinates(&mut self, coordinates: &Coordinates, positions: &mut [f64]) {
        let new = Centring::new(&self.model.structure, &self.model.centring, coordinates);
        Centring::convert(self.centring.as_mut(), new.as_ref(), positions);
        let program = new.as_ref().map_or(&self.model.gradient, |new| &new.programs.gradient);
        (self.gradient, self.centring) = (program.executor(), new);
    }
}

/// A position in the coordinates that the user wrote, and the logarithm of that map's Jacobian.
fn as_written<'a>(centring: &'a mut Option<Centring>, position: &'a [f64]) -> (&'a [f64], f64) {
    centring.as_mut().map_or((position, 0.0), |centring| centring.written(position))
}

/// Draws a summed-out parameter from its exact conditional distribution.
fn draw_back(summed: &SummedOut, log_weights: &mut [f64], stream: &mut Stream, value: &mut [f64]) {
    let rows = log_weights.len() / summed.options.len();
    for (row, value) in value.chunks_mut(summed.options[0].len()).enumerate() {
        let weights = &mut log_weights[row..];
        let largest = weights.iter().step_by(rows).fold(f64::NEG_INFINITY, |a, &b| a.max(b));
        let mut total = 0.0;
        for weight in weights.iter_mut().step_by(rows) {
            total += (*weight - largest).exp();
            *weight = total;
        }
        let threshold = stream.random::<f64>() * total;
        match weights.iter().step_by(rows).position(|&cumulative| cumulative > threshold) {
            Some(option) => value.copy_from_slice(&summed.options[option]),
            None => value.fill(f64::NAN),
        }
    }
}
