//! A model as a sampler sees it.

use flujo_autodiff::{Executor, Program};
use flujo_core::{Data, Evaluator, Layout, Parts, Stream, Target, ValueError};
use rand::RngExt;

use crate::model::Compiled;
use crate::structure::{Order, SummedOut};
use crate::{Model, check, explain};

impl Target for Model {
    fn layout(&self) -> &Layout {
        &self.0.layout
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        let model = &*self.0;
        let most_weights = model.weights.iter().map(Program::output_length).max();
        Box::new(ModelEvaluator {
            model,
            gradient: model.gradient.executor(),
            values: model.values.executor(),
            weights: model.weights.iter().map(Program::executor).collect(),
            parts: None,
            extended: vec![0.0; model.values.input_length()],
            log_weights: vec![0.0; most_weights.unwrap_or(0)],
        })
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        let Compiled { structure, layout, inverses, .. } = &*self.0;
        // A summed-out parameter needs no start, so one that is given for it is passed over.
        let summed_out = self.summed_out();
        let given = values.iter().filter(|(name, _)| !summed_out.contains(name));
        let values = given.fold(Data::new(), |values, (name, column)| values.with(name, column));
        for (block, elements) in layout.match_values(&values)? {
            let variable = &layout.variables()[block.variable];
            let mut parameters = structure.parameters.iter().zip(inverses);
            let (parameter, program) = parameters
                .find(|(p, _)| p.variable.name == variable.name)
                .expect("a block is a parameter");
            let program = program.get_or_init(|| {
                let inputs = [structure.position(0), vec![parameter.inverse.0]].concat();
                let outputs = [parameter.inverse.1, parameter.bounds[0], parameter.bounds[1]];
                structure.recording.compiler().program(&inputs, &outputs).ok()
            });
            let mut output =
                vec![
                    f64::NAN;
                    program.as_ref().map_or(block.coordinates.len() + 2, Program::output_length)
                ];
            if let Some(program) = program {
                program.executor().run(&[position, &elements[..]].concat(), &mut output);
            }
            let (coordinates, bounds) = output.split_at(block.coordinates.len());
            if let Some(element) = coordinates.iter().position(|coordinate| !coordinate.is_finite())
            {
                let lower_count =
                    structure.recording.shape(parameter.bounds[0]).size().min(bounds.len() - 1);
                let (lower, upper) = bounds.split_at(lower_count);
                let range = check::range(
                    lower[element % lower.len()],
                    upper[element % upper.len()],
                    !parameter.term.is_whole,
                );
                return Err(ValueError::Outside {
                    element: variable.element_name(element),
                    value: elements[element],
                    support: format!("{}{range}", parameter.condition),
                });
            }
            position[block.coordinates.clone()].copy_from_slice(coordinates);
        }
        Ok(())
    }

    fn is_normalised(&self) -> bool {
        let structure = &self.0.structure;
        structure.potentials.is_empty()
            && structure
                .parameters
                .iter()
                .all(|parameter| parameter.is_proper && parameter.order != Order::Constrained)
    }

    fn explain(&self, position: &[f64]) -> Option<String> {
        explain::explain(&self.0.structure, position)
    }
}

struct ModelEvaluator<'m> {
    model: &'m Compiled,
    gradient: Executor,
    values: Executor,
    weights: Vec<Executor>,
    parts: Option<Executor>,
    /// A position, followed by the parameters that are drawn back.
    extended: Vec<f64>,
    log_weights: Vec<f64>,
}

impl Evaluator for ModelEvaluator<'_> {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        self.gradient.gradient(position, gradient)
    }

    fn values(&mut self, position: &[f64], stream: &mut Stream, values: &mut [f64]) {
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
        let mut output = [0.0; 3];
        self.parts.get_or_insert_with(|| program.executor()).run(position, &mut output);
        Some(Parts { prior: output[0], likelihood: output[1], jacobian: output[2] })
    }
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
