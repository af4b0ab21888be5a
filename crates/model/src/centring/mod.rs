//! Sampling location-scale variables anywhere between their centred and non-centred forms.
//!
//! A choice is compiled into the gradient as constants, so a variable that is left as written
//! costs nothing. Everything else works on the coordinates as written.

mod choose;
mod find;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use flujo_autodiff::{Array, Compiler, Executor, GraphError, NodeId, Program, Shape};
use flujo_core::Coordinates;

use crate::structure::Structure;
use choose::{Measure, choose};
use find::Candidate;
pub(crate) use find::{Candidates, find};

/// A choice looks at no more draws than this.
const MOST_DRAWS: usize = 256;

/// The numbers of one element in the formula of a [`Candidate`].
#[derive(Clone, Copy, Debug, PartialEq)]
struct Setting {
    shift: f64,
    exponent: f64,
    pivot: f64,
}

impl Setting {
    fn as_written(candidate: &Candidate) -> Self {
        Self { shift: candidate.is_written_centred.into(), exponent: 0.0, pivot: 0.0 }
    }

    fn numbers(&self) -> [f64; 3] {
        [self.shift, self.exponent, self.pivot]
    }
}

/// The settings of every element of every candidate.
struct Choice<'m> {
    structure: &'m Structure,
    candidates: &'m Candidates,
    settings: Vec<Vec<Setting>>,
}

/// What a choice compiles to.
#[derive(Debug)]
pub(crate) struct Programs {
    coordinates: Coordinates,
    pub gradient: Program,
    /// Gives the position as written, and then the logarithm of the Jacobian.
    to_written: Program,
    from_written: Program,
}

/// The last choice that a model compiled, which the other chains are about to ask for.
#[derive(Debug, Default)]
pub(crate) struct Cache(Mutex<Option<Arc<Programs>>>);

/// One evaluator's coordinates, where they are not those written.
pub(crate) struct Centring {
    pub programs: Arc<Programs>,
    to_written: Executor,
    written: Vec<f64>,
}

impl Centring {
    /// Compiles some coordinates, unless they are the default ones.
    pub fn new(structure: &Structure, cache: &Cache, coordinates: &Coordinates) -> Option<Self> {
        if coordinates.settings.is_empty() {
            return None;
        }
        let mut last = cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref().is_none_or(|last| last.coordinates != *coordinates) {
            let choice = Choice::read(structure, &coordinates.settings)?;
            *last = choice.compile(coordinates).ok().map(Arc::new);
        }
        let programs = last.clone()?;
        let written = vec![0.0; programs.to_written.output_length()];
        Some(Self { to_written: programs.to_written.executor(), written, programs })
    }

    /// The position in the coordinates as written, and ln |det ∂written/∂position|.
    pub fn written(&mut self, position: &[f64]) -> (&[f64], f64) {
        self.to_written.run(position, &mut self.written);
        (&self.written[..position.len()], self.written[position.len()])
    }

    /// Moves positions, which lie end to end, from one set of coordinates to another.
    pub fn convert(mut old: Option<&mut Self>, new: Option<&Self>, positions: &mut [f64]) {
        let Some(length) = old.as_deref().or(new).map(|it| it.written.len() - 1) else { return };
        let mut from_written = new.map(|new| new.programs.from_written.executor());
        let mut written = vec![0.0; length];
        for position in positions.chunks_exact_mut(length) {
            written.copy_from_slice(old.as_mut().map_or(position, |old| old.written(position).0));
            match &mut from_written {
                Some(executor) => executor.run(&written, position),
                None => position.copy_from_slice(&written),
            }
        }
    }

    /// Coordinates that would suit these positions and gradients much better than `present`.
    pub fn improve(
        present: Option<&Self>,
        structure: &Structure,
        draws: &[(&[f64], &[f64])],
    ) -> Option<Coordinates> {
        let numbers = present.map_or(&[][..], |present| &present.programs.coordinates.settings);
        let mut choice = Choice::read(structure, numbers)?;
        let draws: Vec<_> = draws.iter().step_by(draws.len().div_ceil(MOST_DRAWS).max(1)).collect();
        let measured = choice.measure(&draws).ok().filter(|_| !draws.is_empty())?;
        let mut has_changed = false;
        let each = choice.candidates.ordered.iter().zip(&mut choice.settings);
        for ((candidate, settings), measures) in each.zip(measured) {
            let better = (!settings.is_empty())
                .then(|| choose(&measures, settings, candidate.is_written_centred));
            if let Some(Some(better)) = better {
                (*settings, has_changed) = (better, true);
            }
        }
        has_changed.then(|| choice.write())
    }
}

impl<'m> Choice<'m> {
    /// The choice that some numbers stand for. What they leave out is as written.
    fn read(structure: &'m Structure, numbers: &[f64]) -> Option<Self> {
        let candidates = structure.centring.as_ref()?;
        let mut given = numbers.as_chunks().0.iter();
        let settings = candidates.ordered.iter().map(|candidate| {
            let next = || match given.next() {
                Some(&[shift, exponent, pivot]) => Setting { shift, exponent, pivot },
                None => Setting::as_written(candidate),
            };
            let count = structure.parameters[candidate.parameter].coordinate_count;
            std::iter::repeat_with(next).take(count).collect()
        });
        Some(Self { structure, candidates, settings: settings.collect() })
    }

    fn write(&self) -> Coordinates {
        let name = |(candidate, _): (&Candidate, _)| {
            format!("`{}`", self.structure.parameters[candidate.parameter].variable.name)
        };
        let names: Vec<_> = self.each().filter(is_changed).map(name).collect();
        Coordinates {
            settings: self.settings.iter().flatten().flat_map(Setting::numbers).collect(),
            description: format!("centring chosen for {}", names.join(", ")),
        }
    }

    fn each(&self) -> impl Iterator<Item = (&'m Candidate, &[Setting])> {
        self.candidates.ordered.iter().zip(self.settings.iter().map(Vec::as_slice))
    }

    /// A compiler that knows the settings, and reads a position as written.
    fn compiler(&self) -> Result<Compiler<'m>, GraphError> {
        let mut compiler = self.structure.recording.compiler();
        for (candidate, settings) in self.each() {
            let shape = self.structure.parameters[candidate.parameter].shape;
            let shape = if is_changed(&(candidate, settings)) { shape } else { Shape::Scalar };
            for (at, &node) in candidate.settings.iter().enumerate() {
                let numbers = settings.iter().map(|setting| setting.numbers()[at]).chain([0.0]);
                let array =
                    Array::from_shape_vec(shape.axes(), numbers.take(shape.size()).collect());
                compiler.fix(node, array.expect("there is a setting for each element"))?;
            }
        }
        Ok(compiler)
    }

    /// A compiler that reads a position in the chosen coordinates, and the nodes of that position.
    fn chosen_compiler(&self) -> Result<(Compiler<'m>, Vec<NodeId>), GraphError> {
        let (mut compiler, mut replaced) = (self.compiler()?, Vec::new());
        for (candidate, _) in self.each().filter(is_changed) {
            let parameter = &self.structure.parameters[candidate.parameter];
            compiler.free(candidate.free, parameter.shape);
            compiler.redirect(parameter.coordinates, candidate.to_written)?;
            replaced.push((parameter.coordinates, candidate.free));
        }
        Ok((compiler, self.position_with(replaced)))
    }

    /// The nodes of a position, with some replaced.
    fn position_with(&self, mut replaced: Vec<(NodeId, NodeId)>) -> Vec<NodeId> {
        replaced.sort_unstable();
        let find = |node| replaced.binary_search_by_key(&node, |pair| pair.0);
        let nodes = self.structure.position(0).into_iter();
        nodes.map(|node| find(node).map_or(node, |at| replaced[at].1)).collect()
    }

    fn compile(&self, coordinates: &Coordinates) -> Result<Programs, GraphError> {
        let ((mut compiler, inputs), written) =
            (self.chosen_compiler()?, self.structure.position(0));
        let [stand_in, log_density] = self.candidates.log_densities;
        compiler.redirect(stand_in, self.structure.log_density)?;
        let inverses = self.each().filter(is_changed).map(|(candidate, _)| {
            (self.structure.parameters[candidate.parameter].coordinates, candidate.from_written)
        });
        let inverses = self.position_with(inverses.collect());
        let outputs = [&written[..], &[self.candidates.log_jacobian]].concat();
        Ok(Programs {
            coordinates: coordinates.clone(),
            gradient: compiler.gradient(log_density, &inputs)?,
            to_written: compiler.program(&inputs, &outputs)?,
            from_written: self.compiler()?.program(&written, &inverses)?,
        })
    }

    /// For each candidate, the measures of one element after those of another.
    fn measure(&self, draws: &[&(&[f64], &[f64])]) -> Result<Vec<Vec<Measure>>, GraphError> {
        let (mut compiler, inputs) = self.chosen_compiler()?;
        let nodes: Vec<_> = self.each().flat_map(|(candidate, _)| candidate.measures).collect();
        let program = compiler.program(&inputs, &nodes)?;
        let (mut executor, mut output) = (program.executor(), vec![0.0; program.output_length()]);
        let places = places(self.structure);
        let room = |settings: &Vec<Setting>| vec![Measure::default(); settings.len() * draws.len()];
        let mut measured: Vec<_> = self.settings.iter().map(room).collect();
        for (draw, (position, gradient)) in draws.iter().enumerate() {
            executor.run(position, &mut output);
            let mut rest = &output[..];
            for (candidate, measures) in self.candidates.ordered.iter().zip(&mut measured) {
                let slopes = &gradient[places[candidate.parameter].clone()];
                let [scales, log_scales, standard, gains] =
                    [(); 4].map(|()| rest.split_off(..slopes.len()).expect("four are computed"));
                for (at, measure) in measures.iter_mut().skip(draw).step_by(draws.len()).enumerate()
                {
                    let slope = slopes[at] * gains[at];
                    let excess = slope * (slope + standard[at]);
                    *measure = Measure { scale: scales[at], log_scale: log_scales[at], excess };
                }
            }
        }
        Ok(measured)
    }
}

fn is_changed((candidate, settings): &(&Candidate, &[Setting])) -> bool {
    settings.iter().any(|&setting| setting != Setting::as_written(candidate))
}

/// Where each parameter lies in a position.
fn places(structure: &Structure) -> Vec<Range<usize>> {
    let mut end = 0;
    let place = |(index, parameter): (usize, &crate::structure::Parameter)| {
        let start = end;
        end += if structure.is_summed_out(index) { 0 } else { parameter.coordinate_count };
        start..end
    };
    structure.parameters.iter().enumerate().map(place).collect()
}
