//! The tasks of a program: the nodes that it needs, with neighbours fused.

use flujo_math::Function::{self, Add, Div, Ln, Ln1p, Mul, Sigmoid, Softplus, Sub, TimesOrZero};
use rustc_hash::FxHashMap;

use super::code::{Arithmetic, Logarithm};
use crate::ir::{Id, Ir, Op};

/// A known array longer than this is read where it is, not copied for each executor.
const LONGEST_COPIED: usize = 1 << 15;

/// From this length on, a sum of logarithms is cheaper as the logarithm of a product.
const SHORTEST_PRODUCT: usize = 24;

#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// The program's input from this offset on.
    Input(usize),
    /// As in the graph. The operands of a `Map` over rows are all arrays.
    Node(Op),
    /// Elementwise, on any mixture of scalars and arrays.
    Arithmetic(Arithmetic),
    /// Copies a tile of a known array, in each loop that reads it.
    Load(Op),
    /// Σ a·b, or with `true` Σ `a.times_or_zero(b)`.
    Dot(bool),
    SumOfLogarithms(Logarithm),
}

#[derive(Clone, Debug)]
pub(super) struct Task {
    pub kind: Kind,
    /// Earlier tasks.
    pub operands: Vec<usize>,
    pub length: usize,
}

/// How a task runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// All at once.
    Whole,
    /// A tile at a time, making this many rows.
    Producer(usize),
    /// A tile at a time, consuming this many rows.
    Consumer(usize),
}

impl Role {
    pub(super) fn rows(self) -> Option<usize> {
        match self {
            Self::Whole => None,
            Self::Producer(rows) | Self::Consumer(rows) => Some(rows),
        }
    }
}

pub(super) struct Plan {
    pub tasks: Vec<Task>,
    pub outputs: Vec<usize>,
}

impl Plan {
    /// `inputs` lie end to end in what the program is given.
    pub(super) fn new(ir: &Ir, inputs: &[Id], outputs: &[Id]) -> Self {
        let mut planner = Planner {
            ir,
            tasks: Vec::new(),
            of: FxHashMap::default(),
            uses: FxHashMap::default(),
            sigmoids: FxHashMap::default(),
        };
        let mut offset = 0;
        for &input in inputs {
            let task = planner.push(Kind::Input(offset), Vec::new(), ir[input].length);
            planner.of.insert(input, task);
            offset += ir[input].length;
        }
        let mut needed = ir.needed(outputs, |id| planner.of.contains_key(&id));
        needed.retain(|id| !planner.of.contains_key(id));
        for &id in &needed {
            planner.uses.insert(id, 0);
            if let Some([x]) = ir.as_map(id, Sigmoid) {
                planner.sigmoids.insert(x, id);
            }
        }
        for id in needed.iter().flat_map(|&id| &ir[id].operands).chain(outputs) {
            planner.uses.entry(*id).and_modify(|uses| *uses += 1);
        }
        for &id in &needed {
            planner.task(id);
        }
        let outputs = outputs.iter().map(|id| planner.of[id]).collect();
        let mut plan = Self { tasks: planner.tasks, outputs };
        plan.drop_unused();
        plan.load_long_arrays();
        plan
    }

    pub(super) fn role(&self, task: usize) -> Role {
        let Task { kind, operands, length } = &self.tasks[task];
        match kind {
            Kind::Node(Op::Map(_)) | Kind::Arithmetic(_) if *length == 1 => Role::Whole,
            Kind::Node(Op::Map(_) | Op::Fill | Op::Gather(_) | Op::Product(_))
            | Kind::Arithmetic(_)
            | Kind::Load(_) => Role::Producer(*length),
            Kind::Node(Op::Sum | Op::Extreme(_) | Op::Scatter(_) | Op::TransposedProduct(_))
            | Kind::Dot(_)
            | Kind::SumOfLogarithms(_) => Role::Consumer(self.tasks[operands[0]].length),
            _ => Role::Whole,
        }
    }

    /// Whether `task` reads `operand` a tile at a time, so that the two can share a loop.
    pub(super) fn streams(&self, task: usize, operand: usize) -> bool {
        let reads_anywhere =
            matches!(self.tasks[task].kind, Kind::Node(Op::Gather(_) | Op::Product(_)));
        !reads_anywhere && self.role(task).rows() == Some(self.tasks[operand].length)
    }

    /// Drops the tasks that fusion has absorbed.
    fn drop_unused(&mut self) {
        let kept = crate::order::reachable(&self.outputs, |task, pending| {
            pending.extend(&self.tasks[task].operands);
        });
        let mut numbers = vec![0; self.tasks.len()];
        kept.iter().enumerate().for_each(|(number, &task)| numbers[task] = number);
        self.tasks = kept.iter().map(|&task| self.tasks[task].clone()).collect();
        let operands = self.tasks.iter_mut().flat_map(|task| &mut task.operands);
        operands.chain(&mut self.outputs).for_each(|task| *task = numbers[*task]);
    }

    fn load_long_arrays(&mut self) {
        let mut only_streamed = vec![true; self.tasks.len()];
        for (user, task) in self.tasks.iter().enumerate() {
            task.operands.iter().for_each(|&used| only_streamed[used] &= self.streams(user, used));
        }
        self.outputs.iter().for_each(|&output| only_streamed[output] = false);
        for (task, only_streamed) in self.tasks.iter_mut().zip(only_streamed) {
            if let Kind::Node(array @ Op::Array(_)) = &task.kind
                && only_streamed
                && task.length > LONGEST_COPIED
            {
                task.kind = Kind::Load(array.clone());
            }
        }
    }
}

struct Planner<'i> {
    ir: &'i Ir,
    tasks: Vec<Task>,
    of: FxHashMap<Id, usize>,
    /// How often each computed node is read.
    uses: FxHashMap<Id, usize>,
    /// The sigmoid of a node, where the program needs it.
    sigmoids: FxHashMap<Id, Id>,
}

impl Planner<'_> {
    fn push(&mut self, kind: Kind, operands: Vec<usize>, length: usize) -> usize {
        self.tasks.push(Task { kind, operands, length });
        self.tasks.len() - 1
    }

    /// The task of a node whose operands have tasks.
    fn task(&mut self, id: Id) -> usize {
        if let Some(&task) = self.of.get(&id) {
            return task;
        }
        let node = &self.ir[id];
        let fused = match node.op {
            Op::Map(function) => self.arithmetic(function, id),
            Op::Sum => self.reduction(node.operands[0]),
            _ => None,
        };
        let (kind, operands) =
            fused.unwrap_or((Kind::Node(node.op.clone()), node.operands.clone()));
        let mut operands: Vec<_> = operands.into_iter().map(|operand| self.task(operand)).collect();
        if matches!(kind, Kind::Node(Op::Map(_))) {
            for operand in &mut operands {
                if self.tasks[*operand].length != node.length {
                    *operand = self.push(Kind::Node(Op::Fill), vec![*operand], node.length);
                }
            }
        }
        let task = self.push(kind, operands, node.length);
        self.of.insert(id, task);
        task
    }

    /// The operands of `id`, if it applies `function` and has no other reader.
    fn absorbed<const N: usize>(&self, id: Id, function: Function) -> Option<[Id; N]> {
        self.ir.as_map(id, function).filter(|_| self.uses.get(&id) == Some(&1))
    }

    fn arithmetic(&self, function: Function, id: Id) -> Option<(Kind, Vec<Id>)> {
        let node = &self.ir[id];
        let plain = match function {
            Add => Arithmetic::Add,
            Sub => Arithmetic::Subtract,
            Mul => Arithmetic::Multiply,
            Div => Arithmetic::Divide,
            TimesOrZero => Arithmetic::TimesOrZero,
            _ => return None,
        };
        // (the outer function, the product, its side, the two together)
        let fusions = [
            (Add, Mul, 1, Arithmetic::MultiplyAdd),
            (Add, Mul, 0, Arithmetic::MultiplyAdd),
            (Sub, Mul, 0, Arithmetic::MultiplySubtract),
            (Sub, Mul, 1, Arithmetic::SubtractProduct),
            (Add, TimesOrZero, 1, Arithmetic::TimesOrZeroAdd),
            (Add, TimesOrZero, 0, Arithmetic::TimesOrZeroAdd),
        ];
        let fused = fusions.into_iter().find_map(|(outer, inner, side, fused)| {
            let product = node.operands[side];
            let fits = outer == function && self.ir[product].length == node.length;
            let [a, b] = self.absorbed(product, inner).filter(|_| fits)?;
            Some((Kind::Arithmetic(fused), vec![a, b, node.operands[1 - side]]))
        });
        fused.or_else(|| Some((Kind::Arithmetic(plain), node.operands.clone())))
    }

    fn reduction(&self, rows: Id) -> Option<(Kind, Vec<Id>)> {
        for (function, guarded) in [(Mul, false), (TimesOrZero, true)] {
            if let Some([a, b]) =
                self.absorbed(rows, function).filter(|&[a, _]| !self.ir.is_scalar(a))
            {
                return Some((Kind::Dot(guarded), vec![a, b]));
            }
        }
        let logarithms =
            [(Ln, Logarithm::Ln), (Ln1p, Logarithm::Ln1p), (Softplus, Logarithm::Softplus)];
        logarithms.into_iter().find_map(|(function, logarithm)| {
            let [x] = self
                .absorbed(rows, function)
                .filter(|_| self.ir[rows].length >= SHORTEST_PRODUCT)?;
            let factors = if function == Softplus { *self.sigmoids.get(&x)? } else { x };
            Some((Kind::SumOfLogarithms(logarithm), vec![x, factors]))
        })
    }
}
