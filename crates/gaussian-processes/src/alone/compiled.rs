//! Kernels and means compiled for plain inputs, with their hyperparameters left open.

use std::ops::Range;

use flujo_autodiff::{Executor, Expr, Graph};

use crate::points::Points;
use crate::{Kernel, Mean, Pair, ProcessError};

/// The most pairs in one run, which then stays in the first cache.
const STRIP: usize = 256;

/// A kernel between one row and a strip of others.
pub(super) struct CompiledKernel {
    kernel: Kernel,
    value: Executor,
    gradient: Executor,
    strip: usize,
    /// The hyperparameters, the one row, the strip's columns, where it is the same row, and weights.
    input: Vec<f64>,
    output: Vec<f64>,
}

impl CompiledKernel {
    /// For rows like those of `points`.
    pub(super) fn new(kernel: &Kernel, points: &Points) -> Result<Self, ProcessError> {
        let (columns, strip) = (points.columns.len(), points.rows().clamp(8, STRIP));
        kernel.in_model().check(columns)?;
        let graph = Graph::new();
        let open = kernel.map(|_| graph.variable("hyperparameter", ()));
        let left: Vec<_> = (0..columns).map(|_| graph.variable("left", ())).collect();
        let right: Vec<_> = (0..columns).map(|_| graph.variable("right", strip)).collect();
        let (same, weights) = (graph.variable("same", strip), graph.variable("weights", strip));
        let inputs = [open.values(), left.clone(), right.clone(), vec![same, weights]].concat();
        let inputs: Vec<_> = inputs.into_iter().map(|input| graph.id(input)).collect();
        let covariance = open.at(&Pair::new(left, right, same))?.filling(same);
        let [value, weighted] = [covariance, covariance * weights].map(|expr| graph.id(expr));
        let recording = graph.finish()?;
        let mut compiler = recording.compiler();
        let value = compiler.program(&inputs, &[value])?;
        let mut input = kernel.values();
        input.resize(value.input_length(), 0.0);
        Ok(Self {
            kernel: kernel.clone(),
            value: value.executor(),
            gradient: compiler.gradient(weighted, &inputs)?.executor(),
            strip,
            output: input.clone(),
            input,
        })
    }

    pub(super) fn set(&mut self, values: &[f64]) {
        self.input[..values.len()].copy_from_slice(values);
    }

    /// Writes the covariances of `row` with the `range` of `others`, among which it is at `own`.
    pub(super) fn fill(
        &mut self,
        row: &[f64],
        own: Option<usize>,
        others: &Points,
        range: Range<usize>,
        covariances: &mut [f64],
    ) -> Result<(), ProcessError> {
        for (start, part) in range.step_by(self.strip).zip(covariances.chunks_mut(self.strip)) {
            self.load(row, own, others, start..start + part.len());
            self.value.run(&self.input, &mut self.output[..self.strip]);
            part.copy_from_slice(&self.output[..part.len()]);
            if let Some(at) = part.iter().position(|value| !value.is_finite()) {
                return Err(self.kernel.not_finite(row, &others.row(start + at)));
            }
        }
        Ok(())
    }

    /// Writes a row of the covariance matrix from its diagonal on, as far as `line` reaches.
    pub(super) fn fill_from_diagonal(
        &mut self,
        points: &Points,
        row: usize,
        line: &mut [f64],
    ) -> Result<(), ProcessError> {
        self.fill(&points.row(row), Some(row), points, row..row + line.len(), line)
    }

    /// The variance of one of the points.
    pub(super) fn variance(&mut self, points: &Points, row: usize) -> Result<f64, ProcessError> {
        let mut variance = [0.0];
        self.fill_from_diagonal(points, row, &mut variance)?;
        Ok(variance[0])
    }

    /// Adds the gradient of Σⱼ weightsⱼ · k(row, j) in the hyperparameters.
    pub(super) fn pull_back(
        &mut self,
        points: &Points,
        row: usize,
        weights: &[f64],
        sum: &mut [f64],
    ) {
        let (inputs, first) = (points.row(row), self.input.len() - self.strip);
        for (start, part) in (0..).step_by(self.strip).zip(weights.chunks(self.strip)) {
            self.load(&inputs, Some(row), points, start..start + part.len());
            self.input[first..][..part.len()].copy_from_slice(part);
            self.input[first + part.len()..].fill(0.0);
            self.gradient.gradient(&self.input, &mut self.output);
            sum.iter_mut().zip(&self.output).for_each(|(sum, term)| *sum += term);
        }
    }

    fn load(&mut self, row: &[f64], own: Option<usize>, others: &Points, range: Range<usize>) {
        let (left, rest) = self.input[self.kernel.hyperparameters.len()..].split_at_mut(row.len());
        left.copy_from_slice(row);
        let (right, rest) = rest.split_at_mut(row.len() * self.strip);
        for (strip, column) in right.chunks_mut(self.strip).zip(&others.columns) {
            strip[..range.len()].copy_from_slice(&column[range.clone()]);
            strip[range.len()..].fill(column[range.start]);
        }
        rest[..self.strip].fill(0.0);
        if let Some(own) = own.filter(|own| range.contains(own)) {
            rest[own - range.start] = 1.0;
        }
    }
}

/// A mean at fixed rows.
pub(super) struct CompiledMean {
    value: Executor,
    gradient: Executor,
    rows: usize,
}

impl CompiledMean {
    pub(super) fn new(mean: &Mean, points: &Points) -> Result<Self, ProcessError> {
        let graph = Graph::new();
        let columns: Vec<_> = points.columns.iter().map(|x| graph.constant(x.clone())).collect();
        mean.map(Expr::from).at(&columns)?;
        let open = mean.map(|_| graph.variable("coefficient", ()));
        let weights = graph.variable("weights", points.rows());
        let mut inputs: Vec<_> = open.coefficients.iter().map(|one| graph.id(one.value)).collect();
        inputs.push(graph.id(weights));
        let means = open.at(&columns)?.filling(weights);
        let [value, weighted] = [means, means * weights].map(|expr| graph.id(expr));
        let recording = graph.finish()?;
        let mut compiler = recording.compiler();
        Ok(Self {
            value: compiler.program(&inputs[..inputs.len() - 1], &[value])?.executor(),
            gradient: compiler.gradient(weighted, &inputs)?.executor(),
            rows: points.rows(),
        })
    }

    pub(super) fn values(&mut self, coefficients: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; self.rows];
        self.value.run(coefficients, &mut means);
        means
    }

    /// The gradient of Σ weights · mean in the coefficients.
    pub(super) fn pull_back(&mut self, coefficients: &[f64], weights: &[f64]) -> Vec<f64> {
        let input = [coefficients, weights].concat();
        let mut gradient = vec![0.0; input.len()];
        self.gradient.gradient(&input, &mut gradient);
        gradient.truncate(coefficients.len());
        gradient
    }
}
