//! The statements with which components are written.

use std::fmt::Display;
use std::sync::Arc;

use flujo_autodiff::{Array, Expr, NodeId, Real};
use flujo_core::{Purpose, Seed};
use ndarray::Array2;

use super::{Action, Opaque, Predicted, Step};
use crate::simulator::{self, Request, Values};
use crate::{Builder, ModelError, Outcome};

/// What a node becomes in a prediction, for [`Builder::with_form`].
#[derive(Clone, Debug)]
pub struct Form<'g> {
    /// The form is used when new data change one of these.
    pub inputs: Vec<Expr<'g>>,
    /// A draw, from [training](Builder::training) values, new data and
    /// [fresh draws](Builder::fresh_normals).
    pub draw: Expr<'g>,
    /// The mean of that draw, given the parameters.
    pub mean: Expr<'g>,
    /// Whether the posterior has no draws of the node, so that every simulation uses the form.
    pub is_integrated_out: bool,
}

/// Statements for the authors of components.
impl<'g> Builder<'g> {
    /// Fails the build. The message is `name` followed by `problem`.
    pub fn refuse(&self, name: &str, problem: impl Display) {
        self.fail(ModelError::invalid(name, problem.to_string()));
    }

    /// Whether a statement has failed, so that further work is wasted.
    pub fn has_failed(&self) -> bool {
        self.draft.borrow().error.is_some() || self.graph().error().is_some()
    }

    /// Records a choice that was made for the user. A fit lists it with its method.
    pub fn note(&self, note: impl Into<String>) {
        self.draft.borrow_mut().components.notes.push(note.into());
    }

    /// Says what it means if `expr` is not finite, for the errors of samplers and simulations.
    pub fn explain(&self, expr: Expr<'g>, explanation: impl Into<String>) {
        let entry = (self.graph().id(expr), explanation.into());
        self.draft.borrow_mut().components.explanations.push(entry);
    }

    /// The value of an expression, unless it depends on a parameter or the build has failed.
    pub fn value_of(&self, expr: Expr<'g>) -> Option<Array> {
        let node = self.graph().id(expr);
        self.graph().finish().ok()?.compiler().constant(node).ok()?
    }

    /// Draws of an expression under the priors stated so far, as draw × element. They are the same
    /// in every run. Potentials and orderings are passed over, and an improper prior gives `None`.
    pub fn prior_draws(&self, expr: Expr<'g>, count: usize) -> Option<Array2<f64>> {
        let draft = self.draft.borrow();
        let (mut wanted, mut ancestors) = (vec![expr], Vec::new());
        for parameter in draft.parameters.iter().rev() {
            if wanted.iter().any(|&expr| self.graph().depends_on(expr, parameter.value)) {
                wanted.extend(&parameter.law.inputs);
                ancestors.insert(0, parameter);
            }
        }
        let inputs: Vec<_> = ancestors.iter().map(|known| self.ids(&known.law.inputs)).collect();
        let state: Vec<_> = ancestors.iter().map(|known| self.graph().id(known.value)).collect();
        let (output, recording) = (self.graph().id(expr), self.graph().finish().ok()?);
        let mut compiler = recording.compiler();
        state.iter().for_each(|&node| compiler.free(node, recording.shape(node)));
        let mut evaluate = |known: usize, nodes: &[NodeId], states: &[Vec<f64>]| {
            let program = compiler.program(&state[..known], nodes).ok()?;
            let (mut executor, mut values) =
                (program.executor(), vec![0.0; program.output_length()]);
            let run = |state: &Vec<f64>| {
                executor.run(state, &mut values);
                values.clone()
            };
            Some(states.iter().map(run).collect::<Vec<_>>())
        };
        let (mut states, mut stream) =
            (vec![Vec::new(); count], Seed(0).stream(Purpose::Simulation, 0));
        for (known, (parameter, inputs)) in ancestors.iter().zip(&inputs).enumerate() {
            let places = simulator::places(inputs.iter().map(|&input| recording.shape(input)));
            let (shape, simulator) = (parameter.value.shape(), &parameter.law.simulator);
            for (memory, state) in evaluate(known, inputs, &states)?.iter().zip(&mut states) {
                let (values, mut draw) =
                    (Values { memory, places: &places }, vec![0.0; shape.size()]);
                simulator.simulate(Request::Draw, values, shape, &mut draw, &mut stream).ok()?;
                state.extend(draw);
            }
        }
        let draws = evaluate(state.len(), &[output], &states)?.concat();
        Array2::from_shape_vec((count, expr.shape().size()), draws).ok()
    }

    /// The outcome that [`Builder::observe`] would make of this, as an expression to observe later.
    pub fn outcome<Form>(&self, name: &str, outcome: impl Outcome<'g, Form>) -> Expr<'g> {
        self.attempt(|| outcome.expr(self, name))
    }

    /// An expression that is computed from the training data even in a prediction. Unlike a
    /// [frozen](Builder::frozen) one, it may depend on parameters.
    pub fn training(&self, expr: Expr<'g>) -> Expr<'g> {
        let node = self.alias(&expr.to_string(), expr);
        self.draft.borrow_mut().components.training.push(self.graph().id(node));
        node
    }

    /// Arrays that plain Rust computes from data: now, and again when new data or another
    /// [resolution](Builder::resolution) change the inputs. Their lengths may then differ.
    ///
    /// An error fails the build or the prediction, and follows `name` in the message.
    pub fn computed<const N: usize>(
        &self,
        name: &str,
        inputs: &[Expr<'g>],
        function: impl Fn(&[Array]) -> Result<[Array; N], String> + Send + Sync + 'static,
    ) -> [Expr<'g>; N] {
        let arrays: Option<Vec<_>> = inputs.iter().map(|&input| self.value_of(input)).collect();
        let arrays =
            arrays.ok_or_else(|| "is computed from data, but was given an unknown".to_owned());
        match arrays.and_then(|arrays| function(&arrays)) {
            Ok(values) => self.compute(name, inputs, values, function, false),
            Err(problem) => {
                self.refuse(name, problem);
                [f64::NAN.into(); N]
            }
        }
    }

    /// [`Builder::computed`] for arrays that only a [`Form`] uses. The function runs only when that
    /// form does; until then the stand-ins give the shapes.
    pub fn computed_for_form<const N: usize>(
        &self,
        name: &str,
        inputs: &[Expr<'g>],
        stand_ins: [Array; N],
        function: impl Fn(&[Array]) -> Result<[Array; N], String> + Send + Sync + 'static,
    ) -> [Expr<'g>; N] {
        self.compute(name, inputs, stand_ins, function, true)
    }

    /// For a [`Form`]: standard normal draws in the shape of `like`, new in each simulated draw.
    pub fn fresh_normals(&self, like: Expr<'g>) -> Expr<'g> {
        let normals = self.graph().variable("fresh draws", like.shape());
        self.step("fresh draws", &[like], &[normals], Action::Draw);
        normals
    }

    /// For a [`Form`]: 1 if the parameters come from a posterior, and 0 under the prior.
    pub fn is_posterior(&self) -> Expr<'g> {
        let flag = self.graph().constant(ndarray::arr0(1.0));
        self.draft.borrow_mut().components.posterior_flags.push(self.graph().id(flag));
        flag
    }

    /// A node that is `value` while fitting, and takes another form in predictions.
    ///
    /// ```
    /// # use flujo_core::Data;
    /// # use flujo_distributions::Normal;
    /// # use flujo_model::{Form, Model};
    /// // An effect for each row, of which new rows get their own.
    /// let model = Model::build(|m| {
    ///     let scale = m.data("scale", [1.0, 2.0]);
    ///     let z = m.param_over("z", 2, Normal::new(0.0, 1.0));
    ///     let (draw, mean) = (scale * m.fresh_normals(scale), 0.0 * scale);
    ///     let form = Form { inputs: vec![scale], draw, mean, is_integrated_out: false };
    ///     m.observe("y", Normal::new(m.with_form("effect", scale * z, form), 1.0), [0.3, -1.0]);
    /// })?;
    /// let draws = model.simulation().data(Data::new().with("scale", [1.0, 2.0, 3.0])).run()?;
    /// assert_eq!(draws.get("y")?.view().shape(), [1, 1000, 3]);
    /// # Ok::<(), flujo_model::ModelError>(())
    /// ```
    pub fn with_form(&self, name: &str, value: Expr<'g>, form: Form<'g>) -> Expr<'g> {
        self.with_forms(name, value, form, None)
    }

    /// [`Builder::with_form`] for a node that is integrated out of a joint density. `left_out` is a
    /// draw of it at each training row given the other rows only, for
    /// [`Simulation::left_out`](crate::Simulation::left_out).
    pub fn with_forms(
        &self,
        name: &str,
        value: Expr<'g>,
        form: Form<'g>,
        left_out: Option<Expr<'g>>,
    ) -> Expr<'g> {
        let [draw, mean] = [form.draw, form.mean].map(|expr| self.graph().id(expr));
        let (node, is_integrated_out) = (self.alias(name, value), form.is_integrated_out);
        let left_out = left_out.map(|expr| self.graph().id(expr));
        let action = Action::Switch { draw, mean, left_out, is_integrated_out };
        self.step(name, &form.inputs, &[node], action);
        node
    }

    /// A quantity that simulations give, with its variance given the parameters, for
    /// [`Simulation::moments`](crate::Simulation::moments). It may be a derived quantity or an
    /// outcome of the same name. A plain 0 says that the parameters fix it, and it has no form.
    pub fn predicted(&self, name: &str, value: Expr<'g>, variance: Expr<'g>) {
        let own_forms = usize::from(variance.known().is_none());
        let [value, variance] =
            [value, if own_forms == 0 { variance.filling(value) } else { variance }]
                .map(|expr| self.graph().id(expr));
        let draft = self.draft.borrow();
        let is_stated = draft.observations.last().is_some_and(|last| last.name == name)
            || draft
                .derived
                .iter()
                .any(|derived| derived.0.name == name && self.graph().id(derived.1) == value);
        drop(draft);
        match if is_stated { Ok(()) } else { self.claim(name) } {
            Ok(()) => {
                let predicted = Predicted { name: name.to_owned(), value, variance, own_forms };
                self.draft.borrow_mut().components.predicted.push(predicted);
            }
            Err(error) => self.fail(error),
        }
    }

    fn compute<const N: usize>(
        &self,
        name: &str,
        inputs: &[Expr<'g>],
        values: [Array; N],
        function: impl Fn(&[Array]) -> Result<[Array; N], String> + Send + Sync + 'static,
        only_for_forms: bool,
    ) -> [Expr<'g>; N] {
        let outputs = values.map(|value| self.graph().name(name, self.graph().constant(value)));
        let function = move |arrays: &[Array]| function(arrays).map(Vec::from);
        let action = Action::Compute { function: Opaque(Arc::new(function)), only_for_forms };
        self.step(name, inputs, &outputs, action);
        outputs
    }

    fn step(&self, name: &str, inputs: &[Expr<'g>], outputs: &[Expr<'g>], action: Action) {
        let (inputs, outputs) = (self.ids(inputs), self.ids(outputs));
        let step = Step { name: name.to_owned(), inputs, outputs, action };
        self.draft.borrow_mut().components.steps.push(step);
    }

    pub(super) fn ids(&self, exprs: &[Expr<'g>]) -> Vec<NodeId> {
        exprs.iter().map(|&expr| self.graph().id(expr)).collect()
    }

    /// The same value in a node that nothing else uses.
    fn alias(&self, name: &str, expr: Expr<'g>) -> Expr<'g> {
        self.graph().name(name, expr.filling(expr))
    }
}
