//! Sampling each element of a location-scale variable as centred as its data warrant.
//!
//! An element is standardised given its location and scale, as if the rest of the model were a
//! normal likelihood (Tan, 2021). That is the non-centred form where the scale is small or the data
//! are weak, and the centred form where they are strong, so it suits both ends of a funnel.
//!
//! A choice is compiled into the gradient as constants, so a variable that is left as written
//! costs nothing. Everything else works on the coordinates as written.

mod choose;
mod find;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use flujo_autodiff::{Array, Compiler, Executor, GraphError, NodeId, Program};
use flujo_core::Coordinates;

use crate::model::Compiled;
use crate::structure::Structure;
use choose::{Likelihood, Measure, choose};
use find::Candidate;
pub(crate) use find::{Candidates, find};

/// A choice looks at no more draws than this.
const MOST_DRAWS: usize = 256;

/// For each candidate, the likelihoods of its elements, unless it is left as written.
struct Choice<'m> {
    structure: &'m Structure,
    candidates: &'m Candidates,
    likelihoods: Vec<Option<Vec<Likelihood>>>,
}

/// What a choice compiles to.
#[derive(Debug)]
pub(crate) struct Programs {
    coordinates: Coordinates,
    pub gradient: Program,
    /// Gives the position as written, and then the logarithm of the Jacobian.
    to_written: Program,
    from_written: Program,
    measures: OnceLock<Option<Program>>,
}

/// What a model has compiled for its choices.
#[derive(Debug, Default)]
pub(crate) struct Cache {
    /// The last choice, which the other chains are about to ask for.
    last: Mutex<Option<Arc<Programs>>>,
    /// The measures in the coordinates as written.
    measures: OnceLock<Option<Program>>,
}

/// One evaluator's coordinates, where they are not those written.
pub(crate) struct Centring {
    pub programs: Arc<Programs>,
    to_written: Executor,
    written: Vec<f64>,
}

impl Centring {
    /// Compiles some coordinates, unless they are the default ones.
    pub(crate) fn new(
        structure: &Structure,
        cache: &Cache,
        coordinates: &Coordinates,
    ) -> Option<Self> {
        if coordinates.settings.is_empty() {
            return None;
        }
        let mut last = cache.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref().is_none_or(|last| last.coordinates != *coordinates) {
            let choice = Choice::read(structure, &coordinates.settings)?;
            *last = choice.compile(coordinates).ok().map(Arc::new);
        }
        let programs = last.clone()?;
        let written = vec![0.0; programs.to_written.output_length()];
        Some(Self { to_written: programs.to_written.executor(), written, programs })
    }

    /// The position in the coordinates as written, and ln |det ∂written/∂position|.
    pub(crate) fn written(&mut self, position: &[f64]) -> (&[f64], f64) {
        self.to_written.run(position, &mut self.written);
        (&self.written[..position.len()], self.written[position.len()])
    }

    /// Moves positions, which lie end to end, from one set of coordinates to another.
    pub(crate) fn convert(mut old: Option<&mut Self>, new: Option<&Self>, positions: &mut [f64]) {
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
    pub(crate) fn improve(
        present: Option<&Self>,
        model: &Compiled,
        draws: &[(&[f64], &[f64])],
    ) -> Option<Coordinates> {
        let Compiled { structure, centring: cache, .. } = model;
        let numbers = present.map_or(&[][..], |present| &present.programs.coordinates.settings);
        let mut choice = Choice::read(structure, numbers)?;
        let draws: Vec<_> = draws.iter().step_by(draws.len().div_ceil(MOST_DRAWS).max(1)).collect();
        let program = present.map_or(&cache.measures, |present| &present.programs.measures);
        let program = program.get_or_init(|| choice.compile_measures().ok()).as_ref();
        let measured = choice.measure(model, program.filter(|_| !draws.is_empty())?, &draws);
        let mut has_changed = false;
        for (likelihoods, measures) in choice.likelihoods.iter_mut().zip(measured) {
            if let Some(better) = choose(&measures, draws.len()) {
                (*likelihoods, has_changed) = (Some(better), true);
            }
        }
        has_changed.then(|| choice.write())
    }
}

impl crate::Model {
    /// The coordinates in which every location-scale variable is standardised, if there is one.
    pub fn non_centred(&self) -> Option<Coordinates> {
        let (structure, none) =
            (self.structure(), Likelihood { precision: 0.0, anchor: 0.0, slope: 0.0 });
        let candidates = structure.centring.as_ref()?;
        let count = |one: &Candidate| structure.parameters[one.parameter].coordinate_count;
        let likelihoods = candidates.ordered.iter().map(|one| Some(vec![none; count(one)]));
        Some(Choice { structure, candidates, likelihoods: likelihoods.collect() }.write())
    }
}

impl<'m> Choice<'m> {
    /// The choice that some numbers stand for: for each variable that is changed, its index among
    /// the parameters and then three numbers for each element.
    fn read(structure: &'m Structure, mut numbers: &[f64]) -> Option<Self> {
        let candidates = structure.centring.as_ref()?;
        let likelihoods = candidates.ordered.iter().map(|candidate| {
            let count = structure.parameters[candidate.parameter].coordinate_count;
            (*numbers.first()? == candidate.parameter as f64).then_some(())?;
            let triples = numbers.split_off(..1 + 3 * count)?[1..].as_chunks().0.iter();
            Some(
                triples
                    .map(|&[precision, anchor, slope]| Likelihood { precision, anchor, slope })
                    .collect(),
            )
        });
        Some(Self { structure, candidates, likelihoods: likelihoods.collect() })
    }

    fn write(&self) -> Coordinates {
        let (mut settings, mut names) = (Vec::new(), Vec::new());
        for (candidate, likelihoods) in self.changed() {
            settings.push(candidate.parameter as f64);
            settings.extend(likelihoods.iter().flat_map(numbers));
            names.push(format!(
                "`{}`",
                self.structure.parameters[candidate.parameter].variable.name
            ));
        }
        Coordinates { settings, description: format!("centring chosen for {}", names.join(", ")) }
    }

    fn changed(&self) -> impl Iterator<Item = (&'m Candidate, &[Likelihood])> {
        let each = self.candidates.ordered.iter().zip(&self.likelihoods);
        each.filter_map(|(candidate, likelihoods)| Some((candidate, likelihoods.as_deref()?)))
    }

    /// A compiler that knows the likelihoods, and reads a position as written.
    fn compiler(&self) -> Result<Compiler<'m>, GraphError> {
        let mut compiler = self.structure.recording.compiler();
        for (candidate, likelihoods) in self.changed() {
            let axes = self.structure.parameters[candidate.parameter].shape.axes();
            for (at, &node) in candidate.likelihood.iter().enumerate() {
                let column = likelihoods.iter().map(|likelihood| numbers(likelihood)[at]);
                let array = Array::from_shape_vec(axes.clone(), column.collect());
                compiler.fix(node, array.expect("there is a likelihood for each element"))?;
            }
        }
        Ok(compiler)
    }

    /// A compiler that reads a position in the chosen coordinates, and the nodes of that position.
    fn chosen_compiler(&self) -> Result<(Compiler<'m>, Vec<NodeId>), GraphError> {
        let (mut compiler, mut replaced) = (self.compiler()?, Vec::new());
        let each = self.candidates.ordered.iter().zip(&self.candidates.terms);
        for ((candidate, &term), likelihoods) in each.zip(&self.likelihoods) {
            let parameter = &self.structure.parameters[candidate.parameter];
            if likelihoods.is_none() {
                compiler.fix(term, ndarray::arr0(0.0).into_dyn().into())?;
                continue;
            }
            compiler.free(candidate.free, parameter.shape);
            compiler.redirect(parameter.coordinates, candidate.to_written)?;
            for &difference in &candidate.differences {
                compiler.redirect(difference, candidate.deviation)?;
            }
            compiler.redirect(term, candidate.log_slope)?;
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
        let inverses = self.changed().map(|(candidate, _)| {
            (self.structure.parameters[candidate.parameter].coordinates, candidate.from_written)
        });
        let inverses = self.position_with(inverses.collect());
        let outputs = [&written[..], &[self.candidates.log_jacobian]].concat();
        Ok(Programs {
            coordinates: coordinates.clone(),
            gradient: compiler.gradient(log_density, &inputs)?,
            to_written: compiler.program(&inputs, &outputs)?,
            from_written: self.compiler()?.program(&written, &inverses)?,
            measures: OnceLock::new(),
        })
    }

    /// From a position to each candidate's locations, scales, standard values and gains.
    fn compile_measures(&self) -> Result<Program, GraphError> {
        let (mut compiler, inputs) = self.chosen_compiler()?;
        let each = self.candidates.ordered.iter().zip(&self.likelihoods);
        let nodes = each.flat_map(|(candidate, likelihoods)| {
            let [location, scale, standard, gains @ ..] = candidate.measures;
            [location, scale, standard, gains[usize::from(likelihoods.is_some())]]
        });
        compiler.program(&inputs, &nodes.collect::<Vec<_>>())
    }

    /// For each candidate, the measures of one element after those of another.
    fn measure(
        &self,
        model: &Compiled,
        program: &Program,
        draws: &[&(&[f64], &[f64])],
    ) -> Vec<Vec<Measure>> {
        let (mut executor, mut output) = (program.executor(), vec![0.0; program.output_length()]);
        let blocks: HashMap<_, _> = model.blocks().collect();
        let places: Vec<_> =
            self.candidates.ordered.iter().map(|it| &blocks[&it.parameter].coordinates).collect();
        let room = |place: &&Range<usize>| vec![Measure::default(); place.len() * draws.len()];
        let mut measured: Vec<_> = places.iter().map(room).collect();
        for (draw, (position, gradient)) in draws.iter().enumerate() {
            executor.run(position, &mut output);
            let mut rest = &output[..];
            for (place, measures) in places.iter().zip(&mut measured) {
                let [locations, scales, standards, gains] =
                    [(); 4].map(|()| rest.split_off(..place.len()).expect("four are computed"));
                for at in 0..place.len() {
                    measures[at * draws.len() + draw] = Measure {
                        location: locations[at],
                        scale: scales[at],
                        standard: standards[at],
                        gradient: gradient[place.start + at] * gains[at],
                        coordinate: position[place.start + at],
                    };
                }
            }
        }
        measured
    }
}

fn numbers(likelihood: &Likelihood) -> [f64; 3] {
    [likelihood.precision, likelihood.anchor, likelihood.slope]
}
