//! The requests of the first rank, and the answers of all.
//!
//! A request is a tag and the inputs. An answer is the log likelihood of a rank's rows and its
//! gradient. Each takes one round of the group, and the ranks compute between the two.

use std::fmt;
use std::sync::{Arc, Mutex};

use flujo_autodiff::{Executor, Gradients, Inputs, NodeId, Operation, Shape};
use flujo_core::Group;

use crate::ModelError;
use crate::draws::on_values;
use crate::structure::Structure;

const END: &[u8] = b"rows:end";

/// What the likelihood is a function of.
#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    /// A position, for sampling. A value near a bound has lost digits that its coordinate keeps.
    Position,
    /// The values on the user's scale, which is all that a trace holds.
    Values,
}

impl Form {
    pub(super) const ALL: [Self; 2] = [Self::Position, Self::Values];

    pub(super) fn inputs(self, structure: &Structure) -> Vec<NodeId> {
        match self {
            Self::Position => structure.position(0),
            Self::Values => structure.parameters.iter().map(|parameter| parameter.value).collect(),
        }
    }

    fn tag(self) -> &'static [u8] {
        [b"rows:pos", b"rows:val"][self as usize]
    }
}

/// The likelihood of one rank's rows, in each form.
pub(super) struct Shard([Executor; 2]);

impl Shard {
    pub(super) fn new(structure: &Structure, likelihood: NodeId) -> Result<Self, ModelError> {
        let [position, values] = Form::ALL.map(|form| form.inputs(structure));
        let of_position = structure.recording.compiler().gradient(likelihood, &position)?;
        let of_values =
            on_values(structure, structure.parameters.iter())?.gradient(likelihood, &values)?;
        Ok(Self([of_position.executor(), of_values.executor()]))
    }

    /// Answers requests until they end.
    pub(super) fn serve(mut self, group: &dyn Group) -> Result<(), ModelError> {
        loop {
            let request = group.all_gather(&[]).swap_remove(0);
            if request == END {
                return Ok(());
            }
            let read = |form: Form| Some((form, numbers(request.strip_prefix(form.tag())?)));
            let Some((form, input)) = Form::ALL.into_iter().find_map(read) else {
                let problem = "is sharded, but rank 0 has used the group for something else; fit \
                               it as one process would, and drop it and its fits before going on";
                return Err(ModelError::invalid("the model", problem));
            };
            group.all_gather(&self.answer(form, &Vec::from_iter(input)));
        }
    }

    fn answer(&mut self, form: Form, input: &[f64]) -> Vec<u8> {
        let mut answer = vec![0.0; 1 + input.len()];
        answer[0] = self.0[form as usize].gradient(input, &mut answer[1..]);
        bytes(&answer)
    }
}

fn bytes(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn numbers(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|&number| f64::from_le_bytes(number))
}

/// The first rank's hold on the others. Dropping it lets them go.
pub(super) struct Leader {
    pub group: Arc<dyn Group>,
    /// Locked through both rounds, so that chains on several threads take turns.
    pub shard: Mutex<Shard>,
}

impl Drop for Leader {
    fn drop(&mut self) {
        // After a panic between the rounds, the others are not waiting for a request.
        if !self.shard.is_poisoned() {
            self.group.all_gather(END);
        }
    }
}

/// From the inputs to the log likelihood of all the rows, followed by its gradient.
pub(super) struct Total {
    pub form: Form,
    pub leader: Arc<Leader>,
}

impl fmt::Debug for Total {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "TotalOverRanks({:?})", self.form)
    }
}

impl Operation for Total {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(Shape::Vector(1 + inputs[0].size()))
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        let (Leader { group, shard }, input) = (&*self.leader, inputs.values(0));
        let mut shard = shard.lock().expect("an earlier gradient of the sharded model panicked");
        group.all_gather(&[self.form.tag(), &bytes(input)].concat());
        output.fill(0.0);
        for answer in group.all_gather(&shard.answer(self.form, input)) {
            assert_eq!(answer.len(), size_of_val(output), "a rank has left the sharded model");
            output.iter_mut().zip(numbers(&answer)).for_each(|(total, part)| *total += part);
        }
    }

    /// Only the first output is ever used.
    fn pullback(&self, _: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let (weight, slopes) = (gradients.adjoint[0], &gradients.output[1..]);
        if weight != 0.0 {
            gradients.of(0).iter_mut().zip(slopes).for_each(|(own, slope)| *own = weight * slope);
        }
    }
}
