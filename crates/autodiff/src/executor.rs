//! Programs, and the executors that run them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Level;

use crate::execute::{Memory, Team};
use crate::program::Code;
use crate::{Expr, Graph, GraphError, Shape, execute};

/// A compiled function from one flat slice to another. Clones share everything.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Arc<Compiled>);

#[derive(Debug)]
pub(crate) struct Compiled {
    pub code: Code,
    /// The stretches of the input that the code takes, end to end.
    pub reads: Vec<Range<usize>>,
    pub input_length: usize,
    /// What runs instead when the first output is NaN, because an assumption of the code failed.
    pub fallback: Option<Program>,
}

impl Program {
    /// The length of all the inputs, end to end.
    pub fn input_length(&self) -> usize {
        self.0.input_length
    }

    /// The length of all the outputs, end to end.
    pub fn output_length(&self) -> usize {
        self.0.code.output_length
    }

    /// Working memory for the program. Each thread takes its own.
    pub fn executor(&self) -> Executor {
        self.executor_at(flujo_math::simd::level())
    }

    /// [`Program::executor`] with other vector instructions than the widest.
    pub fn executor_at(&self, level: Level) -> Executor {
        let mut memory = Memory::new(self.0.code.size);
        self.0.code.prepare(memory.arena());
        let teams = self.0.code.splits.iter().map(|split| Team::new(split, level)).collect();
        let fallback = self.0.fallback.as_ref().map(|whole| Box::new(whole.executor_at(level)));
        Executor { program: Arc::clone(&self.0), level, memory, teams, fallback }
    }
}

/// Runs a [`Program`].
///
/// A loop of some hundreds of microseconds or more is shared with the idle threads of the current
/// rayon pool, and gives the same bits on any number of them. Nothing is allocated but for that.
#[derive(Debug)]
pub struct Executor {
    program: Arc<Compiled>,
    level: Level,
    memory: Memory,
    teams: Vec<Arc<Team>>,
    fallback: Option<Box<Executor>>,
}

impl Executor {
    /// Computes the outputs from the inputs.
    ///
    /// # Panics
    ///
    /// Unless both slices have the program's lengths.
    pub fn run(&mut self, input: &[f64], output: &mut [f64]) {
        self.compute(input, 0, output);
        if let Some(fallback) = &mut self.fallback
            && output[0].is_nan()
        {
            fallback.run(input, output);
        }
    }

    /// For a [gradient](crate::Compiler::gradient): returns the value, and writes the rest.
    ///
    /// # Panics
    ///
    /// Unless the first output is a scalar, and the slices have the lengths of the inputs and of
    /// the other outputs.
    pub fn gradient(&mut self, input: &[f64], gradient: &mut [f64]) -> f64 {
        self.compute(input, 1, gradient);
        let value = self.memory.arena()[self.program.code.scattered_outputs[0].0];
        match &mut self.fallback {
            Some(fallback) if value.is_nan() => fallback.gradient(input, gradient),
            _ => value,
        }
    }

    #[inline]
    fn compute(&mut self, input: &[f64], skipped: usize, output: &mut [f64]) {
        let Compiled { code, reads, input_length, .. } = &*self.program;
        assert_eq!(input.len(), *input_length, "the input's length");
        assert_eq!(output.len() + skipped, code.output_length, "the output's length");
        let arena = self.memory.arena();
        let mut place = 0;
        for read in reads {
            arena[place..][..read.len()].copy_from_slice(&input[read.clone()]);
            place += read.len();
        }
        execute::run(self.level, code, &self.teams, arena);
        code.read_output(arena, skipped, output);
    }
}

/// The value and gradient of a function of one array: the short way to use this crate.
#[derive(Debug)]
pub struct Gradient(Executor);

impl Gradient {
    /// Records and compiles a function of an array of this shape. If its result is an array too,
    /// the function is that array's sum.
    ///
    /// # Errors
    ///
    /// If shapes do not agree, or an index is out of range.
    pub fn of(
        shape: impl Into<Shape>,
        function: impl for<'g> FnOnce(&'g Graph, Expr<'g>) -> Expr<'g>,
    ) -> Result<Self, GraphError> {
        let graph = Graph::new();
        let input = graph.variable("x", shape);
        let (input, output) = (graph.id(input), graph.id(function(&graph, input)));
        let program = graph.finish()?.compiler().gradient(output, &[input])?;
        Ok(Self(program.executor()))
    }

    /// Returns the value at `point` and writes the gradient. A matrix goes row by row.
    ///
    /// # Errors
    ///
    /// If a slice has the wrong length.
    pub fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> Result<f64, GraphError> {
        let expected = self.0.program.input_length;
        match [("input", point.len()), ("gradient", gradient.len())]
            .into_iter()
            .find(|s| s.1 != expected)
        {
            Some((what, found)) => Err(GraphError::Length { what, expected, found }),
            None => Ok(self.0.gradient(point, gradient)),
        }
    }
}
