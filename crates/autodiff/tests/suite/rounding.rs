//! The rewrites on random problems, well and badly scaled, against double-double arithmetic.

use std::ops::{Add, Mul, Sub};

use flujo_autodiff::{Expr, Gradient, Graph, Real};
use ndarray::Array2;
use qd::Quad;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use crate::evaluate;

trait Number: Copy + From<f64> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {}
impl Number for f64 {}
impl Number for Quad {}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rewrite {
    Squares,
    SquaresByGroup,
    DistinctRows,
    Scan,
}

/// Σᵢ rᵢ², for residuals eᵢ = yᵢ − a[group] − Σₖ bₖ xᵢₖ. For distinct rows r = e², which is not
/// linear. For a scan, rᵢ = `DECAY` rᵢ₋₁ + eᵢ.
struct Problem {
    rewrite: Rewrite,
    groups: usize,
    group: Vec<f64>,
    x: Array2<f64>,
    y: Vec<f64>,
    /// The intercepts and the slopes that made the data.
    truth: Vec<f64>,
    noise: f64,
}

const DECAY: f64 = 0.75;

impl Problem {
    /// The predictors lie near `centre`, and the noise is `share` of the outcome.
    fn new(rewrite: Rewrite, rng: &mut ChaCha8Rng, centre: f64, share: f64) -> Self {
        let (rows, columns) = (rng.random_range(100..1500), rng.random_range(1..4));
        let groups = if rewrite == Rewrite::SquaresByGroup { rng.random_range(2..12) } else { 1 };
        let group: Vec<_> =
            (0..rows).map(|_| (rng.random::<f64>().powi(2) * groups as f64).floor()).collect();
        let truth: Vec<_> = (0..groups + columns).map(|_| rng.random_range(0.5..2.0)).collect();
        let mut spread = || match rewrite {
            Rewrite::DistinctRows => f64::from(rng.random_range(0..2)) * 1.3 - 0.6,
            _ => rng.random_range(-1.0..1.0),
        };
        let x = Array2::from_shape_simple_fn((rows, columns), || centre + spread());
        let noise = share * (1.0 + centre);
        let outcome = |row: usize| {
            let mean =
                truth[group[row] as usize] + x.row(row).dot(&ndarray::aview1(&truth[groups..]));
            mean + noise * spread()
        };
        let y = (0..rows).map(outcome).collect();
        Self { rewrite, groups, group, x, y, truth, noise }
    }

    fn record<'g>(&self, graph: &'g Graph, p: Expr<'g>, as_matrix: bool) -> Expr<'g> {
        let intercept = match self.groups {
            1 => p.at(0),
            groups => p.slice(..groups).take(graph.constant(self.group.clone())),
        };
        let column =
            |at: usize| p.at(self.groups + at) * graph.constant(self.x.column(at).to_vec());
        let slopes = match as_matrix {
            true => graph.constant(self.x.clone()).dot(p.slice(self.groups..)),
            false => (0..self.x.ncols()).map(column).sum(),
        };
        let (y, mean) = (graph.constant(self.y.clone()), intercept + slopes);
        match self.rewrite {
            Rewrite::DistinctRows => (y - mean).square().square(),
            Rewrite::Scan => {
                graph.scan(0.0, [y, mean], |r, [y, mean]| DECAY * r + (y - mean)).square()
            }
            _ => (y - mean).square(),
        }
    }

    /// The value and then the gradient, row by row and in the order written.
    fn plain<T: Number>(&self, p: &[f64]) -> Vec<T> {
        let zero = T::from(0.0);
        let (mut totals, mut r, mut slopes) = (vec![zero; p.len() + 1], zero, vec![zero; p.len()]);
        for (row, x) in self.x.outer_iter().enumerate() {
            let indicators = (0..self.groups).map(|at| f64::from(at == self.group[row] as usize));
            let design: Vec<_> = indicators.chain(x.iter().copied()).map(T::from).collect();
            let slopes_part = x.iter().zip(&p[self.groups..]);
            let mean = T::from(p[self.group[row] as usize])
                + slopes_part.fold(zero, |sum, (&x, &p)| sum + T::from(x) * T::from(p));
            let e = T::from(self.y[row]) - mean;
            let (decay, factor) = match self.rewrite {
                Rewrite::DistinctRows => (zero, e),
                Rewrite::Scan => (T::from(DECAY), T::from(1.0)),
                _ => (zero, T::from(1.0)),
            };
            r = decay * r + factor * e;
            let rate = if self.rewrite == Rewrite::DistinctRows { e + e } else { factor };
            totals[0] = totals[0] + r * r;
            for ((total, slope), x) in totals[1..].iter_mut().zip(&mut slopes).zip(design) {
                *slope = decay * *slope - rate * x;
                *total = *total + (r + r) * *slope;
            }
        }
        totals
    }

    /// For the value and for the gradient: the root mean square error of the compiled program and
    /// of the plain loop, relative to the size of the answer, over points near the optimum.
    fn errors(&self, rng: &mut ChaCha8Rng) -> [[f64; 2]; 2] {
        let as_matrix = rng.random();
        let length = self.truth.len();
        let mut compiled =
            Gradient::of(length, |graph, p| self.record(graph, p, as_matrix)).unwrap();
        let step = self.noise / (1.0 + self.x[[0, 0]].abs()) / (self.y.len() as f64).sqrt();
        let mut squares = [[0.0; 3]; 2];
        for _ in 0..20 {
            let point: Vec<_> =
                self.truth.iter().map(|p| p + step * rng.random_range(-1.0..1.0)).collect();
            let mut found = vec![0.0; length + 1];
            found[0] = compiled.evaluate(&point, &mut found[1..]).unwrap();
            let (exact, plain) = (self.plain::<Quad>(&point), self.plain::<f64>(&point));
            for (at, &exact) in exact.iter().enumerate() {
                for (sum, value) in squares[at.min(1)].iter_mut().zip([found[at], plain[at], 0.0]) {
                    *sum += (Quad::from(value) - exact).0.powi(2);
                }
            }
        }
        squares.map(|[compiled, plain, size]| [compiled, plain].map(|sum| (sum / size).sqrt()))
    }
}

#[test]
fn no_rewrite_loses_ten_times_what_a_plain_loop_does_to_bad_scaling() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for rewrite in [Rewrite::Squares, Rewrite::SquaresByGroup, Rewrite::DistinctRows, Rewrite::Scan]
    {
        for (centre, share) in [(0.0, 1.0), (1e9, 1e-9), (0.0, 1e-6), (1e9, 1e-6)] {
            for trial in 0..6 {
                for [compiled, plain] in Problem::new(rewrite, rng, centre, share).errors(rng) {
                    // Well-scaled data have no digits to lose.
                    let limit = if share == 1.0 { 1e-12 } else { 10.0 * plain.max(f64::EPSILON) };
                    assert!(
                        compiled <= limit && plain < 1e-3,
                        "{rewrite:?} at {centre:e}, {share:e}, trial {trial}: {compiled:e}, {plain:e}"
                    );
                }
            }
        }
    }
}

#[test]
fn the_complement_of_a_share_that_rounds_to_one() {
    let (value, gradient) = evaluate(3, &[7.0, 107.0, 7.0], |_, x| (1.0 - x.softmax().at(1)).ln());
    approx::assert_relative_eq!(value, std::f64::consts::LN_2 - 100.0, max_relative = 1e-14);
    approx::assert_relative_eq!(gradient[..], [0.5, -1.0, 0.5], max_relative = 1e-13);
}
