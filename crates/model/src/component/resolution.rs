//! Settings of an approximation that set shapes, and the checks that revise them after sampling.

use std::sync::Arc;

use flujo_autodiff::{Array, Executor, Expr, NodeId, Shape};
use flujo_core::{Column, Data, Dimension, RunWarning, Trace, WarningKind};
use ndarray::{ArcArray1, Array2};

use super::{Action, Opaque};
use crate::draws::States;
use crate::structure::Structure;
use crate::{Builder, Distribution, Model, ModelError};

/// What a check finds.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The resolution will do.
    Adequate {
        /// What was used, for the fit's method.
        note: String,
    },
    /// The draws are in doubt.
    Inadequate {
        /// For the user, if there is no further fit.
        warning: String,
        /// The resolution to fit again with, unless it is fixed or can go no further.
        finer: Option<Vec<f64>>,
    },
}

type Judge = dyn Fn(&Review<'_>) -> Result<Verdict, ModelError> + Send + Sync;

#[derive(Clone, Debug)]
pub(super) struct Check {
    pub resolution: NodeId,
    watched: Vec<NodeId>,
    judge: Opaque<Judge>,
}

/// Statements for the authors of approximations.
impl<'g> Builder<'g> {
    /// A vector of settings, such as the size of a basis, that a [check](Builder::check) can revise.
    /// Arrays that are [computed](Builder::computed) from it may change length with it.
    pub fn resolution(&self, name: &str, settings: &[f64]) -> Expr<'g> {
        self.graph().name(name, self.graph().constant(settings.to_vec()))
    }

    /// A vector of unknowns that is as long as `like` at every resolution. The prior is univariate.
    pub fn param_like<Kind>(
        &self,
        name: &str,
        like: Expr<'g>,
        prior: impl Distribution<'g, Kind>,
    ) -> Expr<'g> {
        let entry = (self.draft.borrow().parameters.len(), self.graph().id(like));
        self.draft.borrow_mut().components.sized.push(entry);
        self.param_over(name, like.shape().size(), prior)
    }

    /// Has `judge` look at the `watched` expressions after sampling, and keep or revise `resolution`.
    pub fn check(
        &self,
        resolution: Expr<'g>,
        watched: &[Expr<'g>],
        judge: impl Fn(&Review<'_>) -> Result<Verdict, ModelError> + Send + Sync + 'static,
    ) {
        let (resolution, watched) = (self.graph().id(resolution), self.ids(watched));
        let check = Check { resolution, watched, judge: Opaque(Arc::new(judge)) };
        self.draft.borrow_mut().components.checks.push(check);
    }
}

/// A posterior, as a [check](Builder::check) sees it. Draws are counted through the chains.
pub struct Review<'a> {
    structure: &'a Structure,
    trace: &'a Trace,
    check: &'a Check,
}

impl Review<'_> {
    /// The settings that the draws were made with.
    pub fn resolution(&self) -> Vec<f64> {
        let settings = self.structure.recording.compiler().constant(self.check.resolution);
        settings.into_iter().flatten().flatten().collect()
    }

    /// The number of draws.
    pub fn draws(&self) -> usize {
        self.trace.chains() * self.trace.draws()
    }

    /// The values of a watched expression in these draws, as draw × element.
    ///
    /// # Errors
    ///
    /// If the trace lacks a parameter.
    pub fn values(&self, watched: usize, draws: &[usize]) -> Result<Array2<f64>, ModelError> {
        let (mut compiler, state) = self.compiler();
        let program = compiler.program(&state, &[self.check.watched[watched]])?;
        let (mut executor, length) = (program.executor(), program.output_length());
        let mut values = vec![0.0; draws.len() * length];
        for (&draw, row) in draws.iter().zip(values.chunks_mut(length.max(1))) {
            executor.run(&self.state(draw)?, row);
        }
        Ok(Array2::from_shape_vec((draws.len(), length), values).expect("it was sized for these"))
    }

    /// The log likelihood, with the priors that it enters, as a function of a watched expression.
    ///
    /// # Errors
    ///
    /// If that cannot be compiled.
    pub fn likelihood_in(&self, watched: usize) -> Result<LocalLikelihood<'_>, ModelError> {
        let ((mut compiler, mut inputs), node) = (self.compiler(), self.check.watched[watched]);
        compiler.free(node, self.structure.recording.shape(node));
        inputs.push(node);
        let structure = self.structure;
        let is_end = |id| id == node || structure.parameter_at(id).is_some();
        let priors = structure.parameters.iter().map(|parameter| &parameter.term);
        let priors =
            priors.filter(|term| structure.recording.sources(&term.inputs, is_end).contains(&node));
        let terms = priors.map(|term| term.log_density).chain([structure.parts[1]]);
        let executors = terms.map(|term| Ok(compiler.gradient(term, &inputs)?.executor()));
        Ok(LocalLikelihood {
            review: self,
            executors: executors.collect::<Result<_, ModelError>>()?,
        })
    }

    fn compiler(&self) -> (flujo_autodiff::Compiler<'_>, Vec<NodeId>) {
        let mut compiler = self.structure.recording.compiler();
        let parameters = &self.structure.parameters;
        parameters.iter().for_each(|parameter| compiler.free(parameter.value, parameter.shape));
        (compiler, parameters.iter().map(|parameter| parameter.value).collect())
    }

    fn state(&self, draw: usize) -> Result<Vec<f64>, ModelError> {
        Ok(States::new(&self.structure.parameters, self.trace)?.at(draw))
    }
}

/// The log likelihood as a function of one expression, from [`Review::likelihood_in`].
pub struct LocalLikelihood<'a> {
    review: &'a Review<'a>,
    executors: Vec<Executor>,
}

impl LocalLikelihood<'_> {
    /// Its value and gradient where the expression has these values, and all else is as in `draw`.
    ///
    /// # Errors
    ///
    /// If the trace lacks a parameter.
    ///
    /// # Panics
    ///
    /// Unless `values` has the expression's size.
    pub fn at(&mut self, draw: usize, values: &[f64]) -> Result<(f64, Vec<f64>), ModelError> {
        let input = [&self.review.state(draw)?, values].concat();
        let mut gradient = vec![0.0; input.len()];
        let (mut value, mut total) = (0.0, vec![0.0; values.len()]);
        for executor in &mut self.executors {
            value += executor.gradient(&input, &mut gradient);
            let own = &gradient[input.len() - values.len()..];
            total.iter_mut().zip(own).for_each(|(total, slope)| *total += slope);
        }
        Ok((value, total))
    }
}

/// What a model's components say about its draws, from [`Model::review`].
#[derive(Clone, Debug, Default)]
pub struct Reviewed {
    /// The choices that they made.
    pub notes: Vec<String>,
    /// Their reasons to doubt the draws.
    pub warnings: Vec<RunWarning>,
    /// The model at finer resolutions, if one of them asks for that.
    pub finer: Option<Model>,
}

impl Model {
    /// Checks the model's approximations against draws from its posterior.
    pub fn review(&self, trace: &Trace) -> Reviewed {
        let structure = self.structure();
        let mut reviewed =
            Reviewed { notes: structure.components.notes.clone(), ..Reviewed::default() };
        let mut revisions = Vec::new();
        let coarse = |evidence: String| RunWarning::new(WarningKind::Coarse, evidence, "");
        for check in &structure.components.checks {
            match (check.judge.0)(&Review { structure, trace, check }) {
                Ok(Verdict::Adequate { note }) => reviewed.notes.push(note),
                Ok(Verdict::Inadequate { warning, finer }) => {
                    reviewed.warnings.push(coarse(warning));
                    let finer = finer.map(|settings| ArcArray1::from(settings).into_dyn());
                    revisions.extend(finer.map(|settings| (check.resolution, settings)));
                }
                Err(error) => {
                    reviewed
                        .warnings
                        .push(coarse(format!("An approximation could not be checked: {error}.")));
                }
            }
        }
        if !revisions.is_empty() {
            match self.revised(revisions) {
                Ok(model) => reviewed.finer = Some(model),
                Err(error) => {
                    reviewed
                        .warnings
                        .push(coarse(format!("The model could not be made finer: {error}.")));
                }
            }
        }
        reviewed
    }

    /// The settings of each [resolution](Builder::resolution) that has a check, by name.
    pub fn resolutions(&self) -> Data {
        let Structure { components, recording, .. } = self.structure();
        let (mut compiler, mut resolutions) = (recording.compiler(), Data::new());
        for check in &components.checks {
            if let Ok(Some(settings)) = compiler.constant(check.resolution) {
                resolutions.insert(&recording.formula(check.resolution), Column::Numbers(settings));
            }
        }
        resolutions
    }

    /// The model at the [resolutions](Model::resolutions) that a fit of it ended with. A name that
    /// it does not have is passed over.
    ///
    /// # Errors
    ///
    /// If the settings are not of a resolution's shape, or the model cannot be built with them.
    pub fn at_resolutions(&self, resolutions: &Data) -> Result<Self, ModelError> {
        let Structure { components, recording, .. } = self.structure();
        let (own, mut revisions) = (self.resolutions(), Vec::new());
        for check in &components.checks {
            let name = recording.formula(check.resolution);
            match resolutions.get(&name).filter(|&given| Some(given) != own.get(&name)) {
                None => {}
                Some(Column::Numbers(settings))
                    if settings.shape() == recording.shape(check.resolution).axes()
                        && settings.iter().all(|setting| setting.is_finite()) =>
                {
                    revisions.push((check.resolution, settings.clone()));
                }
                Some(_) => {
                    let problem = "cannot take these settings; use those of a fit of this model";
                    return Err(ModelError::invalid(&name, problem));
                }
            }
        }
        if revisions.is_empty() { Ok(self.clone()) } else { self.revised(revisions) }
    }

    fn revised(&self, resolutions: Vec<(NodeId, Array)>) -> Result<Self, ModelError> {
        let revised = Self::compile(revise(self.structure(), resolutions)?)?;
        Ok(Self { recipe: self.recipe.clone(), ..revised })
    }
}

/// The structure at other resolutions.
pub(crate) fn revise(
    old: &Structure,
    mut constants: Vec<(NodeId, Array)>,
) -> Result<Structure, ModelError> {
    let mut compiler = old.recording.compiler();
    for (node, settings) in &constants {
        compiler.fix(*node, settings.clone())?;
    }
    for step in &old.components.steps {
        if let Action::Compute { function, only_for_forms: false } = &step.action {
            for (&node, value) in
                step.outputs.iter().zip(step.compute(&*function.0, &mut compiler)?)
            {
                compiler.fix(node, value.clone())?;
                constants.push((node, value));
            }
        }
    }
    let (mut new, mut variables) = (old.clone(), Vec::new());
    for &(index, like) in &old.components.sized {
        let (parameter, length) = (&mut new.parameters[index], compiler.shape(like)?.size());
        (parameter.shape, parameter.coordinate_count) = (Shape::Vector(length), length);
        parameter.variable.dimensions = vec![Dimension::unnamed(length)];
        compiler.free(parameter.coordinates, parameter.shape);
        variables
            .extend([parameter.coordinates, parameter.inverse.0].map(|id| (id, parameter.shape)));
    }
    for step in old.components.steps.iter().filter(|step| matches!(step.action, Action::Draw)) {
        let shape = compiler.shape(step.inputs[0])?;
        compiler.free(step.outputs[0], shape);
        variables.push((step.outputs[0], shape));
    }
    new.recording = old.recording.revised(&constants, &variables)?;
    for derived in &mut new.derived {
        let axes = new.recording.shape(derived.node).axes();
        if axes != derived.variable.shape() {
            derived.variable.dimensions = axes.into_iter().map(Dimension::unnamed).collect();
        }
    }
    Ok(new)
}
