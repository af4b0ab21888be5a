//! A grid that places itself.
//!
//! A short run of SMC finds the posterior's modes and shape. The lattice is laid along that shape
//! in unconstrained coordinates, where the trapezoid rule converges exponentially, and is filled
//! outward from the particles until the mass gives out.

use flujo_core::{SampleError, Target};
use flujo_diagnostics::support::log_sum_exp;
use flujo_linalg::{Scratch, cholesky, solve_lower};
use ndarray::{Array2, Axis};
use rustc_hash::FxHashSet;

use super::chart::{Cells, Chart, Cursor, MOST_POINTS, too_large};
use crate::settings::failed;
use crate::smc::explore;
use crate::space::{Integer, Space};

const PARTICLES: usize = 1000;
/// A lattice coordinate t stands for STRETCH sinh(t / STRETCH) standard deviations, so the points
/// spread out in the tails.
const STRETCH: f64 = 3.0;
/// At this t, some 10¹³ standard deviations out, a proper posterior has no mass left.
const FARTHEST: f64 = 90.0;
/// The step is halved while the [coarseness](Cells::coarseness) is above this, if the grid then has
/// at most [`MODEST`] points.
const FINE: f64 = 1e-3;
const MODEST: usize = 300_000;
const MOST_HALVINGS: usize = 16;
/// A whole number with at most this many values is tried at all of them.
const LONGEST_SURVEY: f64 = 4096.0;

pub(super) struct Placed {
    continuous: Vec<usize>,
    integers: Vec<Integer>,
    /// The position at index 0.
    centre: Vec<f64>,
    /// The lower triangular map from standard deviations to the continuous coordinates.
    map: Array2<f64>,
    log_determinant: f64,
    step: f64,
    /// The particles in standard deviations, or for a whole number as offsets from the centre.
    seeds: Array2<f64>,
    pub evaluations: u64,
}

impl Placed {
    pub(super) fn new(target: &dyn Target, space: &Space<'_>) -> Result<Self, SampleError> {
        let (continuous, dimension) = (space.continuous.clone(), space.layout.dimension());
        let size = continuous.len();
        let exponent = size as f64 + 0.3 * space.integers.len() as f64;
        if exponent >= (MOST_POINTS as f64).log10() {
            return Err(too_large(&format!("{dimension} axes and over 1e{:.0}", exponent.floor())));
        }
        let pilot = explore(target, space, PARTICLES)?;
        if let Some(name) = &pilot.drifting {
            return Err(improper(&name.to_string()));
        }
        let mut seeds = Array2::from_shape_vec((PARTICLES, dimension), pilot.positions)
            .expect("each particle has a position");
        let mut centre = seeds.row(0).to_owned();
        for &at in &continuous {
            centre[at] = quantiles(seeds.column(at).to_vec())[1];
        }
        seeds -= &centre;

        let mut offsets = seeds.select(Axis(1), &continuous).t().as_standard_layout().into_owned();
        let mut map =
            (offsets.dot(&offsets.t()) / PARTICLES as f64).as_standard_layout().into_owned();
        map.diag_mut().mapv_inplace(|variance| variance * (1.0 + 1e-13));
        let lower = map.as_slice_mut().expect("the layout is standard");
        cholesky(lower, size, &mut Scratch::new(size)).map_err(|_| {
            failed("the posterior is too thin for a grid to place itself; reparameterise, or give axes")
        })?;
        solve_lower(lower, size, offsets.as_slice_mut().expect("the layout is standard"));
        // Quantiles give the scale of the bulk, where heavy tails or a far mode inflate a variance.
        for (axis, scores) in offsets.outer_iter().enumerate() {
            let [low, _, high] = quantiles(scores.to_vec());
            let scale = Some(0.5 * (high - low)).filter(|scale| scale.is_normal()).unwrap_or(1.0);
            map.column_mut(axis).mapv_inplace(|entry| entry * scale);
            seeds.column_mut(continuous[axis]).assign(&(&scores / scale));
        }
        Ok(Self {
            continuous,
            integers: space.integers.clone(),
            centre: centre.to_vec(),
            log_determinant: map.diag().iter().map(|entry| entry.ln()).sum(),
            map,
            step: if size <= 3 { 0.5 } else { 0.7 },
            seeds,
            evaluations: pilot.evaluations,
        })
    }

    /// The cells, at a step that is fine enough if one can be afforded.
    pub(super) fn cells(
        &mut self,
        tolerable: f64,
        cursors: &mut [Cursor<'_>],
    ) -> Result<Cells, SampleError> {
        let mut cells = self.fill(cursors)?;
        for _ in 0..MOST_HALVINGS {
            let log_total = log_sum_exp(&cells.log_masses);
            let error = if log_total.is_finite() {
                cells.coarseness(log_total, &self.continuous).0
            } else {
                1.0
            };
            let most = if error > tolerable { MOST_POINTS / 2 } else { MODEST };
            if error <= FINE || cells.log_masses.len() << self.continuous.len() > most {
                break;
            }
            self.evaluations += cells.log_masses.len() as u64;
            self.step *= 0.5;
            cells = self.fill(cursors)?;
        }
        Ok(cells)
    }

    /// The particles' cells, the neighbours of those that have mass, and so on.
    fn fill(&self, cursors: &mut [Cursor<'_>]) -> Result<Cells, SampleError> {
        let dimension = self.centre.len();
        // How far the log mass falls before a direction is given up.
        let depth = [30.0, 30.0, 30.0, 20.0, 16.0].get(dimension).unwrap_or(&13.0);
        let (mut cells, mut seen) = (Cells::default(), FxHashSet::default());
        let mut add = |cells: &mut Cells, index: &[i32]| {
            if seen.insert(key(index)) {
                cells.indices.extend_from_slice(index);
            }
        };
        for (number, seed) in self.seeds.outer_iter().enumerate() {
            let mut index: Vec<i32> = seed.iter().map(|&offset| offset as i32).collect();
            for &at in &self.continuous {
                index[at] = (STRETCH * (seed[at] / STRETCH).asinh() / self.step).round() as i32;
            }
            add(&mut cells, &index);
            for range in
                self.integers.iter().filter(|it| number < 4 && it.count() <= LONGEST_SURVEY)
            {
                let (mut index, at) = (index.clone(), range.coordinate);
                for value in 0..range.count() as i32 {
                    index[at] = (range.lower - self.centre[at]) as i32 + value;
                    add(&mut cells, &index);
                }
            }
        }

        let (mut peak, mut index) = (f64::NEG_INFINITY, vec![0; dimension]);
        loop {
            let frontier = cells.log_masses.len()..cells.indices.len() / dimension;
            if frontier.is_empty() {
                return Ok(cells);
            } else if frontier.end > MOST_POINTS {
                return Err(too_large(&format!("over {MOST_POINTS}")));
            }
            cells.evaluate(frontier.len(), self, cursors);
            peak = cells.log_masses[frontier.clone()].iter().copied().fold(peak, f64::max);
            for cell in frontier {
                if cells.log_masses[cell] <= peak - depth {
                    continue;
                }
                index.copy_from_slice(&cells.indices[cell * dimension..][..dimension]);
                let is_far = |at: &&usize| f64::from(index[**at]).abs() * self.step > FARTHEST;
                match self.continuous.iter().find(is_far) {
                    Some(_) if cells.log_masses[cell] < peak - 10.0 => continue,
                    Some(&at) => {
                        return Err(improper(&format!(
                            "`{}`",
                            cursors[0].target.layout().coordinate_name(at)
                        )));
                    }
                    None => {}
                }
                for (at, change) in (0..dimension).flat_map(|at| [(at, -1), (at, 1)]) {
                    let before = index[at];
                    index[at] = before.saturating_add(change);
                    add(&mut cells, &index);
                    index[at] = before;
                }
            }
        }
    }
}

impl Chart for Placed {
    fn log_mass(&self, index: &[f64], cursor: &mut Cursor<'_>) -> f64 {
        cursor.position.copy_from_slice(&self.centre);
        let mut volume = 1.0;
        for (axis, &along) in self.continuous.iter().enumerate() {
            let rise = (index[along] * self.step / STRETCH).exp();
            let score = 0.5 * STRETCH * (rise - rise.recip());
            volume *= 0.5 * self.step * (rise + rise.recip());
            for (row, &at) in self.continuous.iter().enumerate().skip(axis) {
                cursor.position[at] += self.map[[row, axis]] * score;
            }
        }
        let mut is_inside = true;
        for range in &self.integers {
            let value = cursor.position[range.coordinate] + index[range.coordinate];
            is_inside &= range.contains(value);
            cursor.position[range.coordinate] = value.clamp(range.lower, range.upper);
        }
        if is_inside {
            cursor.log_density() + volume.ln() + self.log_determinant
        } else {
            f64::NEG_INFINITY
        }
    }

    fn parameters(&self, _: &[f64], cursor: &mut Cursor<'_>, values: &mut Vec<f64>) {
        values.extend(cursor.parameters());
    }
}

fn improper(name: &str) -> SampleError {
    failed(format!(
        "the posterior's mass has no end in {name}, so it is probably improper; give every \
         parameter a proper prior"
    ))
}

/// The median, between the quantiles that are one standard deviation from it if the values are normal.
fn quantiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_unstable_by(f64::total_cmp);
    [0.16, 0.5, 0.84].map(|share| values[(share * values.len() as f64) as usize])
}

/// A hash that stands for an index. Among the most points, two share one with a chance of 3 × 10⁻⁶.
fn key(index: &[i32]) -> u64 {
    index.iter().fold(1, |hash: u64, &part| {
        let mixed = (hash ^ u64::from(part.cast_unsigned())).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ (mixed >> 32)).wrapping_mul(0xbf58_476d_1ce4_e5b9).rotate_left(29)
    })
}
