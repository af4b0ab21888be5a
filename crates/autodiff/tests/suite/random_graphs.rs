//! Random graphs against a plain evaluator that rewrites nothing, and against its finite
//! differences.

use std::collections::HashSet;

use flujo_autodiff::{Expr, Graph, Real};
use flujo_math::{Function, simd};
use ndarray::Array2;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng, seq::IndexedRandom};

use crate::{numbers, slope};

/// Either side of a lane, a panel, a run break and a tile.
const LENGTHS: [usize; 19] =
    [0, 1, 2, 7, 8, 9, 23, 24, 31, 32, 33, 127, 128, 129, 255, 256, 257, 513, 1100];
const GROUPS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    Scalar,
    Groups,
    Rows,
}

/// One line of a program; numbers refer to earlier lines.
#[derive(Clone, Debug)]
enum Line {
    Input(usize),
    Number(f64),
    Data(Vec<f64>),
    Apply(Function, Vec<usize>),
    Sum(usize),
    Take(usize, Vec<usize>),
    Product(Array2<f64>, usize),
    Transposed(usize, Array2<f64>),
    Element(usize, usize),
}

struct Case {
    rows: usize,
    lines: Vec<(Line, Size)>,
    rng: ChaCha8Rng,
}

impl Case {
    fn new(seed: u64, rows: usize, functions: &[Function]) -> Self {
        let inputs = [Size::Scalar, Size::Groups, Size::Rows].into_iter().enumerate();
        let lines = inputs.map(|(input, size)| (Line::Input(input), size)).collect();
        let mut case = Self { rows, lines, rng: ChaCha8Rng::seed_from_u64(seed) };
        // Rows that are all known but for gathers and products can be sorted and merged.
        let first = if seed.is_multiple_of(2) { 0 } else { 3 };
        case.push(Line::Apply(Function::Exp, vec![0]), Size::Scalar);
        case.push(Line::Apply(Function::Tanh, vec![1]), Size::Groups);
        case.add_source(4);
        for _ in 0..14 {
            case.grow(first, functions);
        }
        let mut total = case.push(Line::Number(0.0), Size::Scalar);
        for _ in 0..4 {
            let line = case.rng.random_range(total - 8..total);
            let sum = case.push(Line::Sum(line), Size::Scalar);
            total = case.apply(Function::Add, &[total, sum]);
        }
        case
    }

    fn push(&mut self, line: Line, size: Size) -> usize {
        self.lines.push((line, size));
        self.lines.len() - 1
    }

    fn apply(&mut self, function: Function, operands: &[usize]) -> usize {
        let size =
            operands.iter().map(|&line| self.lines[line].1).find(|&size| size != Size::Scalar);
        self.push(Line::Apply(function, operands.to_vec()), size.unwrap_or(Size::Scalar))
    }

    fn pick(&mut self, first: usize, sizes: &[Size]) -> usize {
        let fits = |line: &usize| sizes.contains(&self.lines[*line].1);
        *(first..self.lines.len()).filter(fits).collect::<Vec<_>>().choose(&mut self.rng).unwrap()
    }

    /// Data with many distinct values, or with few.
    fn data(&mut self, count: usize) -> Vec<f64> {
        let (values, coarse) = (numbers(self.rng.random(), count), self.rng.random_bool(0.5));
        values.into_iter().map(|value| if coarse { value.round() } else { value }).collect()
    }

    fn matrix(&mut self) -> Array2<f64> {
        Array2::from_shape_vec((self.rows, GROUPS), self.data(self.rows * GROUPS)).unwrap()
    }

    fn add_source(&mut self, groups: usize) -> usize {
        let line = match self.rng.random_range(0..4) {
            0 => Line::Data(self.data(self.rows)),
            1 => Line::Product(self.matrix(), groups),
            kind => {
                let mut index: Vec<_> =
                    (0..self.rows).map(|_| self.rng.random_range(0..GROUPS)).collect();
                if kind == 2 {
                    index.sort_unstable();
                }
                Line::Take(groups, index)
            }
        };
        self.push(line, Size::Rows)
    }

    fn grow(&mut self, first: usize, functions: &[Function]) {
        use Function::*;
        let (groups, rows) = (self.pick(first, &[Size::Groups]), self.pick(first, &[Size::Rows]));
        match self.rng.random_range(0..20) {
            0..3 => self.add_source(groups),
            3 => {
                // Keeps the sum small, so that later functions stay in a range that can be differenced.
                let sum = self.push(Line::Sum(rows), Size::Scalar);
                let count = self.push(Line::Number(self.rows as f64 + 1.0), Size::Scalar);
                self.apply(Div, &[sum, count])
            }
            4 => {
                let matrix = self.matrix() / (self.rows as f64 + 1.0);
                self.push(Line::Transposed(rows, matrix), Size::Groups)
            }
            5 => {
                let position = self.rng.random_range(0..GROUPS);
                self.push(Line::Element(groups, position), Size::Scalar)
            }
            6 => {
                let number = *[0.0, 1.0, -1.0, 2.0, 0.3].choose(&mut self.rng).unwrap();
                self.push(Line::Number(number), Size::Scalar)
            }
            7 => self.apply(Mul, &[rows, rows]),
            8..13 => {
                let other = self.pick(first, &[Size::Scalar, Size::Rows]);
                let function = *[Add, Sub, Mul].choose(&mut self.rng).unwrap();
                let operands = if self.rng.random() { [rows, other] } else { [other, rows] };
                self.apply(function, &operands)
            }
            _ => {
                let function = *functions.choose(&mut self.rng).unwrap();
                let size = *[Size::Scalar, Size::Groups, Size::Rows, Size::Rows]
                    .choose(&mut self.rng)
                    .unwrap();
                let operands: Vec<_> = (0..function.arity())
                    .map(|position| {
                        let line = self.pick(first, &[Size::Scalar, size]);
                        self.in_domain(function, position, line)
                    })
                    .collect();
                self.apply(function, &operands)
            }
        };
    }

    /// A function of `line` at which `function` is defined and smooth, but for a few points.
    fn in_domain(&mut self, function: Function, position: usize, line: usize) -> usize {
        use Function::*;
        let shift = self.rng.random_range(0.1..0.9);
        let shift = self.push(Line::Number(shift), Size::Scalar);
        let bounded = self.apply(Sin, &[line]);
        match (function, position) {
            (
                Add | Sub | Mul | Neg | TimesOrZero | Sin | Cos | Atan | Tanh | Sigmoid | Softplus,
                _,
            ) => line,
            (Usually, _) => self.apply(Less, &[line, shift]),
            (Select, 0) => {
                let condition = self.apply(Less, &[line, shift]);
                if self.rng.random() { self.apply(Usually, &[condition]) } else { condition }
            }
            (Select, _) => line,
            (Abs | Floor | Min | Max | Less | LessOrEqual | Equal, _) => {
                self.apply(Sub, &[line, shift])
            }
            (Exp | ExpM1, _) => bounded,
            (Ln1mExp, _) => {
                let positive = self.apply(Exp, &[bounded]);
                self.apply(Neg, &[positive])
            }
            _ => self.apply(Sigmoid, &[bounded]),
        }
    }

    fn record<'g>(&self, graph: &'g Graph, inputs: [Expr<'g>; 3]) -> Expr<'g> {
        let mut values: Vec<Expr> = Vec::new();
        for (line, _) in &self.lines {
            values.push(match line {
                Line::Input(input) => inputs[*input],
                Line::Number(number) => number.into(),
                Line::Data(data) => graph.constant(data.clone()),
                Line::Apply(function, operands) => Expr::apply(
                    *function,
                    &operands.iter().map(|&at| values[at]).collect::<Vec<_>>(),
                ),
                Line::Sum(line) => values[*line].sum(),
                Line::Take(line, index) => values[*line]
                    .take(graph.constant(index.iter().map(|&at| at as f64).collect::<Vec<_>>())),
                Line::Product(matrix, line) => graph.constant(matrix.clone()).dot(values[*line]),
                Line::Transposed(line, matrix) => values[*line].dot(graph.constant(matrix.clone())),
                Line::Element(line, position) => values[*line].at(*position),
            });
        }
        values[values.len() - 1]
    }

    /// Every line's values.
    fn plain(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let mut values: Vec<Vec<f64>> = Vec::new();
        for (line, size) in &self.lines {
            let vector = |line: &usize| ndarray::aview1(&values[*line]);
            let value = match line {
                Line::Input(input) => {
                    point[[0..1, 1..1 + GROUPS, 1 + GROUPS..point.len()][*input].clone()].to_vec()
                }
                Line::Number(number) => vec![*number],
                Line::Data(data) => data.clone(),
                Line::Apply(function, operands) => (0..[1, GROUPS, self.rows][*size as usize])
                    .map(|row| {
                        let mut point = [0.0; 4];
                        for (x, &line) in point.iter_mut().zip(operands) {
                            *x = values[line][row % values[line].len()];
                        }
                        function.scalar(&point)
                    })
                    .collect(),
                Line::Sum(line) => vec![vector(line).sum()],
                Line::Take(line, index) => index.iter().map(|&at| values[*line][at]).collect(),
                Line::Product(matrix, line) => matrix.dot(&vector(line)).to_vec(),
                Line::Transposed(line, matrix) => vector(line).dot(matrix).to_vec(),
                Line::Element(line, position) => vec![values[*line][*position]],
            };
            values.push(value);
        }
        values
    }

    /// Which side of every kink and jump the point lies on.
    fn sides(&self, point: &[f64]) -> Vec<f64> {
        use Function::*;
        let values = self.plain(point);
        let mut sides = Vec::new();
        for (at, (line, _)) in self.lines.iter().enumerate() {
            match line {
                Line::Apply(Floor | Less | LessOrEqual | Equal, _) => sides.extend(&values[at]),
                Line::Apply(Abs | Min | Max, operands) => {
                    let first = values[operands[0]].iter().cycle();
                    sides.extend(values[at].iter().zip(first).map(|(a, b)| f64::from(a == b)));
                }
                _ => {}
            }
        }
        sides
    }
}

/// Runs one case, and says whether its gradient could be differenced.
fn run(seed: u64, case: &Case) -> bool {
    let graph = Graph::new();
    let inputs =
        [graph.variable("a", ()), graph.variable("b", GROUPS), graph.variable("c", case.rows)];
    let (output, inputs) =
        (graph.id(case.record(&graph, inputs)), inputs.map(|input| graph.id(input)));
    let program = graph.finish().unwrap().compiler().gradient(output, &inputs).unwrap();

    let point = numbers(seed + 1, 1 + GROUPS + case.rows);
    let plain = |point: &[f64]| case.plain(point).pop().unwrap()[0];
    let magnitude = 1.0
        + case
            .plain(&point)
            .iter()
            .map(|line| line.iter().map(|x| x.abs()).sum())
            .fold(0.0, f64::max);
    let context = format!("seed {seed}, {} rows", case.rows);
    let mut gradients = Vec::new();
    for (name, level) in simd::levels() {
        let (mut executor, mut gradient) = (program.executor_at(level), vec![0.0; point.len()]);
        // What an earlier run leaves in the arena must not matter.
        executor.gradient(&vec![f64::NAN; point.len()], &mut gradient);
        let value = executor.gradient(&point, &mut gradient);
        assert!(
            (value - plain(&point)).abs() < 1e-12 * magnitude,
            "{context}, {name}: {value} ≠ {}",
            plain(&point)
        );
        gradients.push(gradient);
    }
    let mut differenced = false;
    for part in [0..1, 1..1 + GROUPS, 1 + GROUPS..point.len()] {
        let mut direction = vec![0.0; point.len()];
        direction[part.clone()].copy_from_slice(&numbers(seed + 2, part.len()));
        let moved =
            |step: f64| point.iter().zip(&direction).map(|(x, d)| x + step * d).collect::<Vec<_>>();
        if case.sides(&moved(-2e-5)) != case.sides(&moved(2e-5)) {
            continue;
        }
        differenced = true;
        let expected = slope(&plain, &point, &direction);
        for gradient in &gradients {
            let found: f64 = gradient.iter().zip(&direction).map(|(g, d)| g * d).sum();
            let tolerance = 1e-8 * (magnitude + expected.abs());
            assert!(
                (found - expected).abs() < tolerance,
                "{context}, {part:?}: {found} ≠ {expected}"
            );
        }
    }
    differenced
}

/// The primitives that have a derivative; the others serve only as derivatives.
fn differentiable() -> Vec<Function> {
    let has_rule = |function: &Function| {
        let point = vec![if *function == Function::Ln1mExp { -0.4 } else { 0.4 }; function.arity()];
        (0..point.len()).all(|at| !function.partial(at, &point, function.scalar(&point)).is_nan())
    };
    // Its first two arguments must add up to 1, so it cannot take random ones.
    let is_free = |function: &Function| function.arity() < 4;
    Function::ALL.iter().copied().filter(is_free).filter(has_rule).collect()
}

#[test]
fn values_and_gradients_agree_with_a_plain_evaluator() {
    let functions = differentiable();
    let (mut seen, mut differenced, mut cases) = (HashSet::new(), 0, 0);
    for rows in LENGTHS {
        // Each function takes its turn at each length, beside two others.
        for (turn, &function) in functions.iter().enumerate() {
            let seed = (1000 * rows + turn) as u64;
            let others = [7, 13].map(|stride| functions[(turn + rows + stride) % functions.len()]);
            let case = Case::new(seed, rows, &[function, function, others[0], others[1]]);
            (differenced, cases) = (differenced + usize::from(run(seed, &case)), cases + 1);
            seen.extend(case.lines.iter().filter_map(|line| match line.0 {
                Line::Apply(function, _) => Some(function),
                _ => None,
            }));
        }
    }
    assert!(functions.iter().all(|function| seen.contains(function)));
    assert!(differenced * 100 >= cases * 95, "only {differenced} of {cases} were smooth");
}

#[test]
fn long_data_that_are_not_copied_give_the_same() {
    for seed in 0..6 {
        assert!(run(seed, &Case::new(seed, 33_000, &[Function::Softplus, Function::Div])));
    }
}

#[test]
fn every_function_has_the_right_gradient_at_every_length() {
    for function in differentiable() {
        for rows in LENGTHS {
            let mut case = Case::new(0, rows, &[function]);
            case.lines.truncate(3);
            let operands: Vec<_> = (0..function.arity())
                .map(|position| {
                    let data = case.push(Line::Data(numbers(position as u64, rows)), Size::Rows);
                    let line = case.apply(Function::Mul, &[2, data]);
                    case.in_domain(function, position, line)
                })
                .collect();
            let value = case.apply(function, &operands);
            case.push(Line::Sum(value), Size::Scalar);
            assert!(run(rows as u64, &case), "{function:?}");
        }
    }
}
