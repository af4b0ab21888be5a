//! Integrals of the density along a line in each group, with and without one row.
//!
//! The nodes are c + s sinh t for evenly spaced t, so they are close where the density with the row
//! has its peak, and soon reach the far wider one without it. The trapezoidal rule converges
//! exponentially in t, and its odd and even nodes check each other.

use std::collections::HashMap;

use flujo_autodiff::{Executor, Program};
use flujo_core::{Purpose, Seed, Stream};
use ndarray::{Array1, Array2, ArrayView2};
use rand::RngExt;
use rayon::prelude::*;

use super::find::{Grouping, Terms};
use crate::ModelError;
use crate::structure::Structure;

/// The greatest t, at which a node lies 100,000 sds from the peak.
const FARTHEST: f64 = 12.0;
/// A side ends once a unit of t adds less than this share to every integral.
const NEGLIGIBLE: f64 = 1e-3;
/// The odd and the even nodes may differ by this share on average. The error is about its square.
const ROUGHEST: f64 = 0.1;

pub(super) struct Line {
    pub group: usize,
    /// The row's term, and the share of it that is left out.
    pub term: usize,
    pub share: f64,
    pub coordinates: Vec<usize>,
    /// One posterior sd long.
    pub direction: Array1<f64>,
}

pub(super) struct Lines<'p> {
    lines: Vec<Line>,
    positions: ArrayView2<'p, f64>,
    /// The terms that the lines' groups read. Each has a slot: twice its line's number, plus 1 for
    /// the row itself, which is kept apart since it may dwarf the rest.
    programs: Vec<(Program, Vec<usize>)>,
}

impl<'p> Lines<'p> {
    pub(super) fn new(
        structure: &Structure,
        terms: &Terms,
        grouping: &Grouping,
        positions: ArrayView2<'p, f64>,
        lines: Vec<Line>,
    ) -> Result<Self, ModelError> {
        let numbers: HashMap<_, _> = lines.iter().map(|line| line.group).zip(0..).collect();
        let (mut compiler, mut programs) = (structure.recording.compiler(), Vec::new());
        for (&node, ends) in terms.nodes.iter().zip(terms.starts.windows(2)) {
            let read = (ends[0]..ends[1]).filter_map(|term| {
                let line: usize = *numbers.get(&grouping.owners[term]?)?;
                Some((term - ends[0], 2 * line + usize::from(lines[line].term == term)))
            });
            let (elements, slots): (Vec<_>, Vec<_>) = read.unzip();
            if !elements.is_empty() {
                let inputs = structure.position(0);
                programs.push((compiler.program_of_elements(&inputs, node, &elements)?, slots));
            }
        }
        Ok(Self { lines, positions, programs })
    }

    /// Puts each group so far along its line from where it is in a draw.
    pub(super) fn shift(&self, draw: usize, offsets: &[f64], position: &mut [f64]) {
        let start = self.positions.row(draw).to_slice().expect("positions are in row-major order");
        for (line, offset) in self.lines.iter().zip(offsets) {
            for (own, &at) in line.coordinates.iter().enumerate() {
                position[at] = start[at] + offset * line.direction[own];
            }
        }
    }

    /// The log ratios of the integrals, as draw × line, all NaN for a line that fails in any draw.
    /// With a seed, there are also offsets that are drawn from the density without the row.
    pub(super) fn integrate(&self, step: f64, seed: Option<Seed>) -> (Array2<f64>, Array2<f64>) {
        let shape = (self.positions.nrows(), self.lines.len());
        let draws = (0..shape.0).into_par_iter().with_min_len(16);
        let results = draws.map_init(
            || Worker::new(self),
            |worker, draw| {
                let stream = seed.map(|seed| seed.stream(Purpose::Statistic, draw as u64));
                worker.integrate(draw, step, stream)
            },
        );
        let results: Vec<Vec<[f64; 3]>> = results.collect();
        let [mut logs, roughness, offsets] = [0, 1, 2]
            .map(|part| Array2::from_shape_fn(shape, |(draw, line)| results[draw][line][part]));
        for (mut logs, roughness) in logs.columns_mut().into_iter().zip(roughness.columns()) {
            let is_sound = logs.sum().is_finite() && roughness.sum() <= ROUGHEST * shape.0 as f64;
            if !is_sound {
                logs.fill(f64::NAN);
            }
        }
        (logs, offsets)
    }
}

/// One line's integrals so far. Each pair is with the row, and without it.
#[derive(Clone, Copy, Default)]
struct Sums {
    centre: f64,
    scale: f64,
    /// The log densities at the draw, to which all others are relative.
    origin: [f64; 2],
    totals: [f64; 2],
    alternating: [f64; 2],
    is_open: bool,
    drawn: f64,
}

struct Worker<'l, 'p> {
    lines: &'l Lines<'p>,
    executors: Vec<(Executor, Vec<f64>)>,
    position: Vec<f64>,
    offsets: Vec<f64>,
    /// For each line, the log density with its row and without.
    densities: Vec<[f64; 2]>,
}

impl<'l, 'p> Worker<'l, 'p> {
    fn new(lines: &'l Lines<'p>) -> Self {
        let executor =
            |(program, slots): &(Program, Vec<usize>)| (program.executor(), vec![0.0; slots.len()]);
        Self {
            lines,
            executors: lines.programs.iter().map(executor).collect(),
            position: Vec::new(),
            offsets: vec![0.0; lines.lines.len()],
            densities: vec![[0.0; 2]; lines.lines.len()],
        }
    }

    fn evaluate(&mut self, draw: usize, offset: impl Fn(usize) -> f64) -> &[[f64; 2]] {
        self.offsets.iter_mut().enumerate().for_each(|(line, slot)| *slot = offset(line));
        self.lines.shift(draw, &self.offsets, &mut self.position);
        let sums = self.densities.as_flattened_mut();
        sums.fill(0.0);
        for ((executor, values), (_, slots)) in self.executors.iter_mut().zip(&self.lines.programs)
        {
            executor.run(&self.position, values);
            slots.iter().zip(values).for_each(|(&slot, value)| sums[slot] += *value);
        }
        for (pair, line) in self.densities.iter_mut().zip(&self.lines.lines) {
            // Where a term is undefined there is no mass, as for a sampler.
            let [rest, own] = pair.map(|sum| sum.max(f64::NEG_INFINITY));
            *pair =
                [rest + own, if line.share < 1.0 { rest + (1.0 - line.share) * own } else { rest }];
        }
        &self.densities
    }

    /// For each line: the log ratio, the share by which odd and even nodes differ, and an offset.
    fn integrate(&mut self, draw: usize, step: f64, mut stream: Option<Stream>) -> Vec<[f64; 3]> {
        self.position = self.lines.positions.row(draw).to_vec();
        let [below, here, above] = [-0.5, 0.0, 0.5].map(|at| self.evaluate(draw, |_| at).to_vec());
        // A parabola through the three places the peak.
        let start = |line: usize| {
            let [below, middle, above] = [below[line][0], here[line][0], above[line][0]];
            let sd = (4.0 * (2.0 * middle - below - above)).clamp(0.25, 1e6).sqrt().recip();
            let centre = (above - below) * sd * sd;
            let (centre, sd) = if centre.is_finite() {
                (centre.clamp(-3.0 * sd, 3.0 * sd), sd)
            } else {
                (0.0, 0.25)
            };
            Sums { centre, scale: 1.5 * sd, origin: here[line], ..Sums::default() }
        };
        let mut sums = Vec::from_iter((0..here.len()).map(start));
        for (side, first) in [(step, 0), (-step, 1)] {
            for node in first..=(FARTHEST / step) as u32 {
                let (t, sign) = (side * f64::from(node), if node % 2 == 0 { 1.0 } else { -1.0 });
                let (distance, width) = (t.sinh(), t.cosh());
                let densities =
                    self.evaluate(draw, |at| sums[at].centre + sums[at].scale * distance);
                for (sums, densities) in sums.iter_mut().zip(densities) {
                    let masses = [0, 1].map(|at| width * (densities[at] - sums.origin[at]).exp());
                    sums.is_open = false;
                    for (at, mass) in masses.into_iter().enumerate() {
                        sums.totals[at] += mass;
                        sums.alternating[at] += sign * mass;
                        sums.is_open |= mass > NEGLIGIBLE * step * sums.totals[at];
                    }
                    // Each node replaces the choice so far with its share of the mass so far.
                    if let Some(stream) = &mut stream {
                        let place = stream.random::<f64>() * sums.totals[1] / masses[1];
                        if place < 1.0 {
                            sums.drawn =
                                sums.centre + sums.scale * (t + step * (place - 0.5)).sinh();
                        }
                    }
                }
                if t.abs() >= 1.5 && sums.iter().all(|sums| !sums.is_open) {
                    break;
                }
            }
            sums.iter_mut().filter(|sums| sums.is_open).for_each(|sums| sums.totals[0] = f64::NAN);
        }
        let result = |Sums { origin, totals, alternating, drawn, .. }: Sums| {
            let roughness =
                (alternating[0] / totals[0]).abs().max((alternating[1] / totals[1]).abs());
            [origin[0] - origin[1] + (totals[0] / totals[1]).ln(), roughness, drawn]
        };
        sums.into_iter().map(result).collect()
    }
}
