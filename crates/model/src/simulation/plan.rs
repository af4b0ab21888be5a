//! The steps of one forward draw, compiled.

use std::ops::Range;
use std::sync::Arc;

use flujo_autodiff::{NodeId, Program, Shape};
use flujo_core::{BlockKind, Dimension, Layout, Role, Seed, UnknownName, Variable};
use ndarray::ArrayView3;

use super::{Simulation, outcome, predicted};
use crate::component::Goal;
use crate::draws::draws_of;
use crate::rebind::{Rebound, shape_of};
use crate::shapes::Source;
use crate::simulator::{self, Request, Simulator};
use crate::structure::{Order, Term};
use crate::{ModelError, check};

pub(super) struct Plan<'m> {
    pub chains: usize,
    pub draws: usize,
    pub seed: Seed,
    /// Whether the parameters come from the prior, whose draws may overflow.
    pub is_prior: bool,
    /// One for each parameter, in order. Together they fill the state.
    pub stages: Vec<Stage<'m>>,
    /// How many standard normal draws follow the parameters in the state.
    pub fresh_count: usize,
    /// From the state so far to the prediction forms, which end it.
    pub forms: Program,
    pub outputs: Vec<(Variable, Output)>,
    /// How many outputs were left out before these, which keep their own random streams.
    pub skipped: usize,
}

/// How a parameter gets its value: drawn, copied from the posterior, or both.
pub(super) struct Stage<'m> {
    pub slot: Range<usize>,
    pub fixed: Option<Vec<f64>>,
    pub drawn: Option<Draw>,
    /// The posterior's draws, with the length of a row there and in the slot.
    pub copied: Option<(ArrayView3<'m, f64>, usize, usize)>,
}

pub(super) enum Output {
    Parameter(Range<usize>),
    /// With the reason why NaN is an error, if it is one.
    Derived(Program, Option<String>),
    Outcome(Draw),
}

pub(super) struct Draw {
    pub name: String,
    /// From the state to the distribution's inputs.
    pub program: Program,
    pub places: Vec<(usize, Shape)>,
    pub simulator: Arc<dyn Simulator>,
    pub request: Request,
    pub shape: Shape,
    /// The values at which probabilities are computed for each row.
    pub points: Vec<f64>,
    pub is_sorted: bool,
    /// The elements to keep, if not all.
    pub kept: Option<Vec<usize>>,
}

impl<'m> Plan<'m> {
    pub(super) fn new(request: &Simulation<'m>) -> Result<Self, ModelError> {
        let mut rebound =
            Rebound::new(request.model.structure(), &request.data, request.allows_new_groups)?;
        let goal = match (request.wants_moments, request.leaves_out && !rebound.has_new_data()) {
            (true, _) => Goal::Moments,
            (false, true) => rebound.leave_rows_out().map(|()| Goal::LeftOut)?,
            (false, false) => Goal::Draws,
        };
        rebound.forecast(goal, request.posterior.is_some())?;
        let (chains, draws) =
            request.posterior.map_or((1, request.draws), |trace| (trace.chains(), trace.draws()));
        let stages = stages(request, &mut rebound)?;
        let mut plan = Self {
            chains,
            draws,
            seed: request
                .seed
                .or(request.posterior.and_then(|trace| trace.run.seed))
                .unwrap_or_else(Seed::random),
            forms: rebound.share_forms()?,
            fresh_count: rebound.fresh_count(),
            outputs: outputs(request, &mut rebound, &stages)?,
            skipped: 0,
            is_prior: request.posterior.is_none(),
            stages,
        };
        if let Some(name) = &request.only {
            let names = plan.outputs.iter().map(|(variable, _)| &variable.name);
            let at = names.clone().position(|known| known == name);
            plan.skipped = at.ok_or_else(|| UnknownName::new("simulated variable", name, names))?;
            plan.outputs = vec![plan.outputs.swap_remove(plan.skipped)];
        }
        Ok(plan)
    }

    pub(super) fn count(&self) -> usize {
        self.chains * self.draws
    }
}

fn stages<'m>(
    request: &Simulation<'m>,
    rebound: &mut Rebound<'_>,
) -> Result<Vec<Stage<'m>>, ModelError> {
    let structure = rebound.structure;
    let mut layout = Layout::default();
    for variable in &rebound.parameters {
        layout.push_block(variable.clone(), variable.size(), BlockKind::Continuous);
    }
    let mut fixed = vec![None; structure.parameters.len()];
    for (block, values) in layout.match_values(&request.given)? {
        check::given(&structure.parameters[block.variable], &values, &mut rebound.compiler)?;
        fixed[block.variable] = Some(values);
    }
    let mut stages = Vec::new();
    for ((index, parameter), fixed) in structure.parameters.iter().enumerate().zip(fixed) {
        let (name, shape) = (&parameter.variable.name, shape_of(&rebound.parameters[index]));
        let mut stage = Stage {
            slot: layout.blocks()[index].coordinates.clone(),
            fixed,
            drawn: None,
            copied: None,
        };
        let posterior = request
            .posterior
            .filter(|_| stage.fixed.is_none() && !rebound.renewed.contains(&index));
        if let Some(trace) = posterior {
            let draws = draws_of(parameter, trace)?;
            stage.copied =
                Some((draws, parameter.shape.as_rows().1.max(1), shape.as_rows().1.max(1)));
        }
        if stage.fixed.is_none() && (posterior.is_none() || shape != parameter.shape) {
            refuse_unless_forward(rebound, index, posterior.is_some())?;
            let whole = match parameter.gaps {
                Some(_) => structure.recording.shape(parameter.term.value),
                None => shape,
            };
            let draw = draw(rebound, name, &parameter.term, whole)?;
            stage.drawn = Some(Draw {
                is_sorted: parameter.order == Order::Sorted,
                kept: parameter.gaps.clone(),
                ..draw
            });
        }
        stages.push(stage);
    }
    Ok(stages)
}

/// Refuses to draw a parameter, or its new groups, where its stated prior is not its whole prior.
fn refuse_unless_forward(
    rebound: &Rebound<'_>,
    index: usize,
    is_extension: bool,
) -> Result<(), ModelError> {
    let structure = rebound.structure;
    let parameter = &structure.parameters[index];
    let grows_within_a_value = {
        let (old, new) = (parameter.shape.axes(), rebound.parameters[index].shape());
        let independent = old.len().saturating_sub(parameter.term.event_axes);
        old[independent..] != new[independent..] || (parameter.order != Order::Free && is_extension)
    };
    let potential = structure
        .potentials
        .iter()
        .find(|potential| structure.ancestors(&[potential.node]).contains(&index));
    let problem = if grows_within_a_value {
        "cannot get new groups, since its elements are not independent; include them when fitting, with `factor_in`".to_owned()
    } else if let Some(potential) = potential {
        format!(
            "cannot be drawn forward, since the potential `{}` changes its distribution; fix it with \
             `given`, or sample a model that has no observations",
            potential.name
        )
    } else if parameter.order == Order::Constrained {
        "cannot be drawn forward, since it is ordered and its elements have different priors; fix it \
         with `given`, or sample a model that has no observations".to_owned()
    } else {
        return Ok(());
    };
    Err(ModelError::invalid(&parameter.variable.name, problem))
}

pub(super) fn draw(
    rebound: &mut Rebound<'_>,
    name: &str,
    term: &Term,
    shape: Shape,
) -> Result<Draw, ModelError> {
    let like = rebound.compiler.shape(term.like)?;
    let shapes = term.inputs.iter().map(|&input| rebound.compiler.shape(input));
    let shapes: Vec<_> = shapes.collect::<Result<_, _>>()?;
    let source = Source { description: &term.description, like, event_axes: term.event_axes };
    source.check(name, shape, &shapes, |input| {
        rebound.structure.recording.formula(term.inputs[input])
    })?;
    check::requirements(name, term, None, &mut rebound.compiler)?;

    Ok(Draw {
        name: name.to_owned(),
        program: rebound.compiler.program(&rebound.state(), &term.inputs)?,
        places: simulator::places(shapes),
        simulator: Arc::clone(&term.simulator),
        request: Request::Draw,
        shape,
        points: Vec::new(),
        is_sorted: false,
        kept: None,
    })
}

fn outputs(
    request: &Simulation<'_>,
    rebound: &mut Rebound<'_>,
    stages: &[Stage<'_>],
) -> Result<Vec<(Variable, Output)>, ModelError> {
    let structure = rebound.structure;
    if request.wants_moments {
        return predicted::outputs(rebound, true);
    }
    let mut outputs = Vec::new();
    // With a posterior, what is the same as in its trace is not given again.
    let is_new = |index: usize| stages[index].copied.is_none() || stages[index].drawn.is_some();
    for index in (0..stages.len()).filter(|&index| is_new(index) && !request.only_missing) {
        outputs.push((
            rebound.parameters[index].clone(),
            Output::Parameter(stages[index].slot.clone()),
        ));
    }
    for derived in structure.derived.iter().filter(|_| !request.only_missing) {
        let (nodes, name) = ([derived.node], &derived.variable.name);
        let has_new_rows = rebound.uses_new_data(&nodes);
        let changes = has_new_rows || structure.parameters_of(&nodes).into_iter().any(is_new);
        // One that cannot follow the new data, such as a residual with no outcome, is left out.
        if (changes || request.posterior.is_none())
            && rebound.check_rows(name, &nodes).is_ok()
            && let Ok(program) = rebound.compiler.program(&rebound.state(), &nodes)
        {
            let dimensions =
                derived_dimensions(rebound, &derived.variable, derived.node, has_new_rows)?;
            outputs.push((
                Variable::new(name, Role::Derived, dimensions),
                Output::Derived(program, predicted::reason(rebound, derived.node)),
            ));
        }
    }
    if request.skips_outcomes {
        return Ok(outputs);
    }
    // A constant of a prior reaches the outcomes through the parameters that are drawn with it.
    let reaches_all = request.posterior.is_none()
        && rebound.replaced.iter().all(|&(_, shape)| shape == Shape::Scalar);
    if !request.only_missing {
        outputs.extend(predicted::outputs(rebound, false)?);
    }
    for observation in structure.outcomes() {
        let observation = &*outcome::as_requested(request, rebound, observation);
        if rebound.concerns(observation, &observation.term.inputs)? || reaches_all {
            outputs.extend(outcome::output(request, rebound, observation)?);
        }
    }
    let is_idle = outputs.iter().all(|(_, output)| matches!(output, Output::Parameter(_)));
    rebound
        .unused_data()
        .filter(|_| is_idle && request.posterior.is_some() && !request.only_missing)
        .map_or(Ok(outputs), Err)
}

/// The old dimensions where they still apply, and those of a parameter that has grown with them.
fn derived_dimensions(
    rebound: &mut Rebound<'_>,
    old: &Variable,
    node: NodeId,
    has_new_rows: bool,
) -> Result<Vec<Dimension>, ModelError> {
    let lengths = rebound.compiler.shape(node)?.axes();
    let grown = rebound.parameters.iter().flat_map(|parameter| &parameter.dimensions);
    let dimension = |axis: usize| {
        let (old, length) = (&old.dimensions[axis], lengths[axis]);
        let mut known = grown.clone().chain((axis > 0 || !has_new_rows).then_some(old));
        let same = known
            .find(|new| new.name().is_some() && new.name() == old.name() && new.length() == length);
        same.cloned().unwrap_or_else(|| Dimension::unnamed(length))
    };
    Ok((0..lengths.len()).map(dimension).collect())
}
