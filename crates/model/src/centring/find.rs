//! The variables that are `location + scale · standard`, whichever of the two the user declared.

use std::collections::HashSet;

use flujo_autodiff::{Expr, Graph, NodeId, Real};
use flujo_core::Role;

use crate::builder::{Draft, ParameterDraft};
use crate::structure::Order;

/// The nodes with which a parameter's coordinates x can be replaced by others, u.
///
/// The variable is θ = μ + σz, and x is either θ or z. Given a normal likelihood of θ with precision
/// q and a slope b at μ, z has the variance v = 1 / (1 + qσ²) and the mean σbv. So z = σbv + u√v.
///
/// The inputs are recorded as scalars, and take the parameter's shape when they are compiled.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub parameter: usize,
    pub free: NodeId,
    /// The likelihood's precision, anchor and slope.
    pub likelihood: [NodeId; 3],
    /// x from u, and u from x.
    pub to_written: NodeId,
    pub from_written: NodeId,
    /// x less its prior's location, from u, and the nodes that compute that from x. Those would
    /// lose it to rounding where the scale is far below the location.
    pub deviation: NodeId,
    pub differences: Vec<NodeId>,
    /// ln ∂x/∂u.
    pub log_slope: NodeId,
    /// For each element: μ, σ, z, ∂x/∂z and ∂u/∂z.
    pub measures: [NodeId; 5],
}

/// All the candidates of a model.
#[derive(Clone, Debug)]
pub(crate) struct Candidates {
    /// No location or scale depends on a later one.
    pub ordered: Vec<Candidate>,
    /// A stand-in for each one's term in ln |det ∂x/∂u|, and their sum.
    pub terms: Vec<NodeId>,
    pub log_jacobian: NodeId,
    /// A stand-in for the log density of x, and that of u.
    pub log_densities: [NodeId; 2],
}

/// A variable before its nodes are made.
struct Form<'g> {
    parameter: usize,
    is_written_centred: bool,
    /// The location and scale of the prior of the coordinates.
    prior: (Expr<'g>, Expr<'g>),
    scale: Expr<'g>,
    /// The terms that the user adds to a standard form.
    offsets: Vec<Expr<'g>>,
}

pub(crate) fn find<'g>(graph: &'g Graph, draft: &Draft<'g>) -> Option<Candidates> {
    let forms = in_order(graph, draft, forms(graph, draft));
    let made = forms.iter().map(|form| form.record(graph, &draft.parameters[form.parameter]));
    let mut ordered: Vec<_> = made.collect();
    let pairs = forms.iter().map(|form| {
        let parameter = &draft.parameters[form.parameter];
        let own =
            if is_own_coordinate(parameter) { parameter.value } else { parameter.coordinates };
        (own, form.prior.0)
    });
    for (candidate, found) in ordered.iter_mut().zip(graph.differences(&Vec::from_iter(pairs))) {
        candidate.differences.extend(found);
    }
    (!ordered.is_empty()).then(|| {
        let terms: Vec<_> = ordered.iter().map(|_| graph.variable("term", ())).collect();
        let (jacobian, written) = (terms.iter().copied().sum::<Expr>(), graph.variable("x", ()));
        Candidates {
            ordered,
            terms: terms.into_iter().map(|term| graph.id(term)).collect(),
            log_jacobian: graph.id(jacobian),
            log_densities: [written, written + jacobian].map(|expr| graph.id(expr)),
        }
    })
}

fn is_own_coordinate(parameter: &ParameterDraft<'_>) -> bool {
    parameter.frame.is_none() && parameter.domain.bounds().0.known() == Some(f64::NEG_INFINITY)
}

fn forms<'g>(graph: &'g Graph, draft: &Draft<'g>) -> Vec<Form<'g>> {
    let (mut forms, mut standard) = (Vec::new(), Vec::new());
    for (parameter, draft) in draft.parameters.iter().enumerate() {
        let is_plain = draft.order == Order::Free && draft.gaps.is_none();
        let Some(prior @ (location, scale)) = draft.law.location_scale.filter(|_| is_plain) else {
            continue;
        };
        let form = Form { parameter, is_written_centred: true, prior, scale, offsets: Vec::new() };
        if !graph.variables(&[scale]).is_empty() {
            forms.push(form);
        } else if graph.variables(&[location]).is_empty() && is_own_coordinate(draft) {
            standard.push(form);
        }
    }
    let laws = draft.parameters.iter().map(|parameter| &parameter.law);
    let laws = laws.chain(draft.observations.iter().map(|observation| &observation.law));
    let joints = draft.observations.iter().filter_map(|observation| Some(observation.joint?[0]));
    let potentials = draft.potentials.iter().map(|potential| potential.1);
    let inputs = laws.flat_map(|law| law.inputs.iter().copied());
    let roots: Vec<_> = inputs.chain(joints).chain(potentials).collect();

    // An offset that crossed effects share goes to the one with the fewest levels, and so the
    // most data in each. Given to both, it would be counted twice.
    standard.sort_by_key(|form| draft.parameters[form.parameter].value.shape().size());
    let values: Vec<_> =
        standard.iter().map(|form| draft.parameters[form.parameter].value).collect();
    let mut claimed = HashSet::new();
    for (form, scaling) in standard.into_iter().zip(graph.scalings(&values, &roots)) {
        let Some(mut scaling) = scaling else { continue };
        scaling.offsets.retain(|&offset| claimed.insert(graph.id(offset)));
        let (scale, offsets) = (scaling.factor, scaling.offsets);
        forms.push(Form { is_written_centred: false, scale, offsets, ..form });
    }
    forms
}

/// Puts each form after those that its location and scale depend on. A cycle is broken by dropping
/// offsets, or failing that a form. So is any dependence on a discrete unknown.
fn in_order<'g>(graph: &'g Graph, draft: &Draft<'g>, forms: Vec<Form<'g>>) -> Vec<Form<'g>> {
    let coordinates = |parameter: usize| graph.id(draft.parameters[parameter].coordinates);
    let discrete = draft.parameters.iter().filter(|it| it.variable.role == Role::Discrete);
    let mut waiting: HashSet<_> = discrete.map(|it| graph.id(it.coordinates)).collect();
    waiting.extend(forms.iter().map(|form| coordinates(form.parameter)));
    let (mut ordered, mut left, mut is_stuck) = (Vec::new(), forms, false);
    while !left.is_empty() {
        let before = left.len();
        for mut form in std::mem::take(&mut left) {
            let is_ready = |exprs: &[Expr<'g>]| {
                graph.variables(exprs).iter().all(|variable| !waiting.contains(variable))
            };
            if is_stuck {
                form.offsets.retain(|&offset| is_ready(&[offset]));
            }
            let is_ready = is_ready(&[form.prior.0, form.scale]) && is_ready(&form.offsets);
            if is_ready || is_stuck {
                waiting.remove(&coordinates(form.parameter));
                ordered.extend(is_ready.then_some(form));
            } else {
                left.push(form);
            }
        }
        is_stuck = left.len() == before;
    }
    ordered
}

impl<'g> Form<'g> {
    fn record(&self, graph: &'g Graph, parameter: &ParameterDraft<'g>) -> Candidate {
        let (written, (origin, unit)) = (parameter.coordinates, self.prior);
        let (location, scale) = match self.is_written_centred {
            true => self.prior,
            false => {
                let offsets = self.offsets.iter().copied().sum::<Expr>();
                (offsets + origin.times_or_zero(self.scale), unit * self.scale)
            }
        };
        let [free, precision, anchor, slope] =
            [(); 4].map(|()| graph.variable(&parameter.variable.name, ()));
        let gain = precision * scale.square();
        let variance = (gain + 1.0).recip();
        let mean = scale * (slope + precision * (anchor - location)) * variance;
        let (difference, spread) = (written - origin, variance.sqrt());
        let (standard, deviation) = (difference / unit, unit * (mean + free * spread));
        let measures = [location, scale, standard, unit, spread.recip()];
        Candidate {
            parameter: self.parameter,
            free: graph.id(free),
            likelihood: [precision, anchor, slope].map(|expr| graph.id(expr)),
            to_written: graph.id(origin + deviation),
            deviation: graph.id(deviation),
            differences: vec![graph.id(difference)],
            from_written: graph.id((standard - mean) / spread),
            log_slope: graph.id((unit.ln() - gain.ln_1p() * 0.5).filling(written).sum()),
            measures: measures.map(|expr| graph.id(expr.filling(written))),
        }
    }
}
