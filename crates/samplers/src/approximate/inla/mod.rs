//! Integrated nested Laplace approximation (Rue, Martino and Chopin, 2009).

mod lattice;
mod marginal;

use flujo_core::{Progress, RunWarning, SampleError, Target, Trace, TraceError, WarningKind};
use flujo_diagnostics::Weights;
use rayon::prelude::*;

use super::check::{ImportanceCheck, Method};
use super::curvature::{Axes, Reading};
use super::doubts::{DEEP, several_modes};
use super::peak::{Spot, climb, climb_along, valley};
use super::problem::{Problem, Settings, Use, approximate_sampler};
use super::proposal::{Sample, Standard, WIDE_EVERY};
use super::survey::{CHEAP_TO_MEASURE, Survey};
use super::trial::Trial;
use crate::algebra::{along, dot, index_of_greatest};
use crate::gaussian_prior::gaussian_coordinates;
use crate::probe::Probe;
use crate::settings::{check_count, failed};
use lattice::Node;
use marginal::{Guess, Marginal, Split};

const MOST_HYPERPARAMETERS: usize = 10;
const MOST_FIELD: usize = 3000;
/// The marginal posterior is climbed from this many starts, unless the field is large.
const CLIMBS: usize = 3;

/// Integrated nested Laplace approximation, for a latent Gaussian model.
///
/// The *field* is the target's [Gaussian blocks](Target::gaussian_blocks): coefficients and effects
/// with normal priors, and latent processes. The *hyperparameters* are all the rest. At each node of
/// a quadrature rule over them, the field is integrated out by Laplace's method, so funnels do no
/// harm. The draws are [checked and corrected](ImportanceCheck), and their hyperparameters lie on the nodes.
///
/// It takes up to 10 hyperparameters and, since its algebra is dense, a field of up to 3000.
///
/// ```
/// use flujo_core::{FnTarget, Role, Variable};
/// use flujo_samplers::Inla;
///
/// // Neal's funnel: v ~ N(0, 3), and x ~ N(0, exp(v / 2)).
/// let variables = ["v", "x"].map(|name| Variable::new(name, Role::Parameter, vec![]));
/// let funnel = FnTarget::with_variables(variables, |position, gradient| {
///     let (v, x) = (position[0], position[1]);
///     gradient[1] = -x * (-v).exp();
///     gradient[0] = -v / 9.0 - 0.5 - 0.5 * x * gradient[1];
///     -v * v / 18.0 - 0.5 * v + 0.5 * x * gradient[1]
/// });
/// let fit = Inla::default().seed(1).approximate(&funnel.with_gaussian_blocks([1]))?;
/// let (mean, sd) = fit.moments("v")?;
/// assert!(mean.abs() < 0.001 && (sd - 3.0).abs() < 0.001);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Inla {
    settings: Settings,
    nodes: Option<usize>,
}

approximate_sampler!(Inla, InlaFit);

/// What [`Inla`] found.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InlaFit {
    /// One draw for each node: its hyperparameters, with the field at its mode given those.
    pub nodes: Trace,
    /// The posterior mass of each node.
    pub weights: Vec<f64>,
    /// The integral itself, if the target is normalised. A corrected trace has a better one.
    pub log_evidence: Option<f64>,
    /// How well it fits.
    pub check: ImportanceCheck,
    /// The draws, with any warnings.
    pub trace: Trace,
}

impl InlaFit {
    /// The mean and sd of a hyperparameter, by quadrature. For an element of the field they are
    /// those of its conditional mode alone; its whole spread is in the trace.
    ///
    /// # Errors
    ///
    /// If there is no such element.
    pub fn moments(&self, element: &str) -> Result<(f64, f64), TraceError> {
        let values = self.nodes.element(element)?;
        let terms = || values.iter().zip(&self.weights).filter(|(_, weight)| **weight > 0.0);
        let mean: f64 = terms().map(|(value, weight)| weight * value).sum();
        let variance: f64 = terms().map(|(value, weight)| weight * (value - mean).powi(2)).sum();
        Ok((mean, variance.sqrt()))
    }
}

impl Inla {
    /// The number of nodes, from 32 to 10⁶. By default there are 256 for one hyperparameter, rising
    /// to 2048 for four, and fewer for a very large field.
    pub fn nodes(mut self, nodes: usize) -> Self {
        self.nodes = Some(nodes);
        self
    }

    fn node_count(&self, split: &Split) -> usize {
        let affordable = (1e11 / (split.field.len() as f64).powi(3)).max(128.0) as usize;
        self.nodes.unwrap_or(affordable.min(128 << split.hyper.len().min(4)))
    }

    fn run(&self, target: &dyn Target, progress: &dyn Progress) -> Result<InlaFit, SampleError> {
        check_count("nodes", self.nodes.unwrap_or(32), 32, 1_000_000)?;
        let problem = &Problem::new("INLA", &self.settings, target, progress)?.for_gaussians()?;
        let split = &split(problem)?;
        let survey = Survey::new(problem, 0, CHEAP_TO_MEASURE)?;
        let (centre, mut marginal, mut warnings) = find_centre(problem, split, &survey)?;
        let nodes = match split.hyper.is_empty() {
            true => vec![Node { hyper: Vec::new(), log_density: 0.0, is_on_rim: false }],
            false => place_nodes(problem, &mut marginal, centre, self.node_count(split))?,
        };
        let guess = &marginal.guess.clone();
        drop(marginal);

        let mut solved = Vec::new();
        let trial = Trial::of(problem, |count, round| {
            progress.expect(nodes.len() as u64);
            let visit = |probe: &mut Probe<'_>, (index, node): (usize, &Node)| {
                let stream = &mut problem.stream(Use::Proposals, round << 48 | index as u64);
                let visited = visit(probe, split, node, guess, count.div_ceil(nodes.len()), stream);
                progress.advance(1);
                visited
            };
            let samples: Vec<_>;
            (solved, samples) =
                nodes.par_iter().enumerate().map_init(|| problem.probe(), visit).unzip();
            Sample::join(&samples)
        })?;

        let log_weights: Vec<_> = solved.iter().map(|(_, log_weight)| *log_weight).collect();
        let weights = Weights::plain(&log_weights).map_err(|_| no_mode())?;
        let rim = nodes.iter().zip(weights.values()).filter(|(node, _)| node.is_on_rim);
        let on_rim: f64 = rim.map(|(_, weight)| weight).sum();
        if on_rim > 0.02 + 0.015 * split.hyper.len() as f64 {
            warnings.push(RunWarning::new(
                WarningKind::MissedMass,
                format!(
                    "{:.0}% of the mass lies on the outermost nodes, so the hyperparameters \
                     have tails that INLA does not reach",
                    100.0 * on_rim
                ),
                "use `Nuts`",
            ));
        }
        let description = format!(
            "INLA with a Gaussian field of {} and {} nodes over {}",
            split.field.len(),
            nodes.len(),
            if split.hyper.is_empty() {
                "no hyperparameter".to_owned()
            } else {
                names(problem, &split.hyper)
            }
        );
        let log_evidence = target.is_normalised().then(|| weights.log_mean_ratio().value);
        // Beyond two dimensions a lattice is little better than as many random points.
        let most_effective = if split.hyper.len() > 2 { weights.ess() } else { f64::INFINITY };
        let method =
            Method { warnings, log_evidence, most_effective, ..Method::new(description, "`Nuts`") };
        let (check, trace) = trial.conclude(problem, &survey, method)?;
        let points = solved.iter().zip(&nodes);
        let points: Vec<_> = points
            .map(|((position, weight), node)| (&position[..], weight + node.log_density))
            .collect();
        let (nodes, weights) = (problem.trace(1, &points)?, weights.values().to_vec());
        Ok(InlaFit { nodes, weights, log_evidence, check, trace })
    }
}

fn split(problem: &Problem<'_>) -> Result<Split, SampleError> {
    let field = gaussian_coordinates(problem.target)?;
    let hyper: Vec<_> =
        (0..problem.dimension()).filter(|at| field.binary_search(at).is_err()).collect();
    let reason = if field.is_empty() {
        "INLA needs parameters with a normal prior given the rest, and there are none; give the \
         coefficients or effects normal priors, declare a hand-written target's `gaussian_blocks`, \
         or use `Nuts`"
            .to_owned()
    } else if hyper.len() > MOST_HYPERPARAMETERS {
        format!(
            "INLA integrates over at most {MOST_HYPERPARAMETERS} coordinates that are not Gaussian, \
             and there are {}, in {}; give more of them normal priors, or use `Nuts`",
            hyper.len(),
            names(problem, &hyper)
        )
    } else if field.len() > MOST_FIELD {
        format!(
            "INLA takes a Gaussian field of up to {MOST_FIELD}, and this one has {}; use `Nuts`",
            field.len()
        )
    } else {
        return Ok(Split { field, hyper });
    };
    Err(failed(reason))
}

/// The first few variables with any of these coordinates.
fn names(problem: &Problem<'_>, coordinates: &[usize]) -> String {
    let layout = problem.space.layout;
    let blocks = layout.blocks().iter().filter(|block| {
        !block.coordinates.is_empty() && coordinates.binary_search(&block.coordinates.start).is_ok()
    });
    let names = blocks
        .take(MOST_HYPERPARAMETERS + 1)
        .map(|block| format!("`{}`", layout.variables()[block.variable].name));
    names.collect::<Vec<_>>().join(", ")
}

fn no_mode() -> SampleError {
    failed(
        "INLA found no hyperparameters at which the Gaussian field has a smooth mode; the likelihood \
         may have a kink or a wall; use `Nuts`",
    )
}

/// The mode of the marginal posterior, that posterior ready for points nearby, and a warning if it
/// has another mode.
fn find_centre<'a, 'p>(
    problem: &'p Problem<'p>,
    split: &'a Split,
    survey: &Survey,
) -> Result<(Spot, Marginal<'a, 'p>, Vec<RunWarning>), SampleError> {
    let peaks = survey.peaks.iter().filter(|peak| peak.is_regular).map(|peak| &peak.spot.position);
    let starts: Vec<_> = peaks.chain(survey.starts.iter().map(|start| &start.position)).collect();
    let search = |start: &&Vec<f64>| {
        let (hyper, guess) = split.part(start);
        let mut marginal =
            Marginal { split, probe: problem.probe(), guess, highest: f64::NEG_INFINITY };
        let offset = marginal.value(&hyper);
        let tolerance = (0.1 / offset.abs()).clamp(1e-5, 1e-3);
        let end =
            climb(&mut |hyper, slopes| marginal.gradient(hyper, slopes), &hyper, tolerance, 40);
        Some((end?, marginal))
    };
    let batches = starts
        .chunks(if split.field.len() > CHEAP_TO_MEASURE { 1 } else { CLIMBS })
        .map(|starts| starts.par_iter().filter_map(search).collect::<Vec<_>>());
    let mut ends = { batches }.find(|ends| !ends.is_empty()).ok_or_else(no_mode)?;
    ends.sort_by(|one, other| one.0.value.total_cmp(&other.0.value));
    let (centre, mut marginal) = ends.pop().ok_or_else(no_mode)?;
    let rival = ends.iter().find(|(end, _)| {
        end.value > centre.value - 4.0
            && valley(&mut |hyper, _| marginal.value(hyper), &centre, end) > DEEP
    });
    let warning = rival.map(|(end, _)| {
        let gaps: Vec<_> =
            along(&end.position, &centre.position, -1.0).iter().map(|gap| gap.abs()).collect();
        several_modes(&problem.space.continuous_name(split.hyper[index_of_greatest(&gaps)]))
    });
    Ok((centre, marginal, Vec::from_iter(warning)))
}

fn place_nodes(
    problem: &Problem<'_>,
    marginal: &mut Marginal<'_, '_>,
    mut centre: Spot,
    count: usize,
) -> Result<Vec<Node>, SampleError> {
    let (mut axes, split) = (Axes::near(&centre.position), marginal.split);
    let surface = &mut |hyper: &[f64], slopes: &mut [f64]| marginal.gradient(hyper, slopes);
    for round in 0..8 {
        // The steps are long, since the gradient is itself a difference.
        let reading = axes.measure(surface, &centre.position, 0.2);
        let slopes = axes.slopes(&centre.gradient);
        if dot(&slopes, &slopes) > 0.01 {
            centre = climb_along(surface, &centre, &axes, 0.03, 30);
        } else if reading == Reading::Wall || reading == Reading::Settled && round > 0 {
            break;
        }
    }
    let reaches = lattice::reaches(&mut |hyper| marginal.value(hyper), &centre.position, &axes);
    let reaches = reaches.map_err(|axis| {
        let elements: Vec<_> =
            axes.rows[axis * axes.size..][..axes.size].iter().map(|x| x.abs()).collect();
        failed(format!(
            "the marginal posterior of `{}` does not fall away, so it may be improper, or end at a \
             wall; give it a proper prior, or use `Slice`",
            problem.space.continuous_name(split.hyper[index_of_greatest(&elements)])
        ))
    })?;
    Ok(lattice::nodes(&centre.position, &axes, &reaches, count))
}

/// A node's position with its log weight, and `count` draws of the field there.
///
/// Where the field has no regular mode, the node has no weight, but it is drawn from all the same:
/// the importance weights then show whether anything was lost.
fn visit(
    probe: &mut Probe<'_>,
    split: &Split,
    node: &Node,
    guess: &Guess,
    count: usize,
    stream: &mut flujo_core::Stream,
) -> ((Vec<f64>, f64), Sample) {
    let peak = split.conditional(probe, &node.hyper, guess).filter(|peak| peak.is_regular);
    let log_weight =
        peak.as_ref().map_or(f64::NEG_INFINITY, |peak| peak.log_mass() - node.log_density);
    let own = peak.map(Guess::of);
    let Guess { field, axes } = own.as_ref().unwrap_or(guess);
    let standard = Standard::new(field.len(), WIDE_EVERY);
    let (normals, mut own_log_weights) = standard.draw(count, stream);
    own_log_weights.iter_mut().for_each(|own| *own += log_weight);
    let rows = normals.chunks(field.len());
    let positions = rows.flat_map(|row| split.join(&node.hyper, &axes.place(field, row))).collect();
    let log_proposals = standard.log_densities(&normals, node.log_density - axes.log_volume);
    let sample = Sample::weigh(probe, positions, &log_proposals, own_log_weights);
    ((split.join(&node.hyper, field), log_weight), sample)
}
