//! The linear map under which a posterior looks most like a standard normal.
//!
//! The inverse mass matrix is T Tᵀ, where T = diag(σ) (I + Σₖ (sₖ − 1) uₖ uₖᵀ) scales each
//! coordinate by σ and stretches a few orthonormal directions u by s. Momenta are kept whitened,
//! so they are standard normal, the kinetic energy is ½ |p|², and no velocity is stored.

mod estimate;
mod spectrum;

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};
use serde::{Deserialize, Serialize};

use crate::vector::{Block, LANES, Vector, load};

pub(crate) use estimate::{Sample, estimate};
pub(crate) use spectrum::inverse_mass;

/// Which metric (inverse mass matrix) warm-up learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MetricKind {
    /// Diagonal, with a correction in just those directions where the warm-up draws show that it
    /// pays. With few parameters that may be every direction.
    #[default]
    Automatic,
    /// One scale for each coordinate.
    Diagonal,
    /// Diagonal, with a correction in every direction found whose variance is then off by a
    /// factor of more than two.
    LowRank,
}

/// Directions and columns are applied this many at a time, to keep the multipliers busy.
const GROUP: usize = 4;

/// A unit vector, and the factor by which T stretches it.
#[derive(Clone, Debug)]
pub(crate) struct Direction {
    pub unit: Vec<f64>,
    pub stretch: f64,
}

/// The map T, in the form that is cheapest to apply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Metric {
    scale: Vector,
    /// Whether the map leaves the posterior very close to a standard normal.
    pub is_near_normal: bool,
    /// Whether that holds of each direction too, of which there are many.
    pub is_normal_throughout: bool,
    /// Whether steps follow that normal without error. They must then be no longer than
    /// [`LONGEST_ROTATION`](crate::integrator::LONGEST_ROTATION).
    pub rotates: bool,
    rank: usize,
    form: Form,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Form {
    Diagonal,
    /// Each direction u with s − 1.
    LowRank(Vec<(Vector, f64)>),
    Dense {
        map: Panels,
        transpose: Panels,
    },
}

impl Metric {
    pub(crate) fn new(scale: &[f64], directions: &[Direction]) -> Self {
        let (dimension, rank) = (scale.len(), directions.len());
        // In multiplications of blocks. A group's sums across lanes take as long as about 40.
        let blocks = dimension.div_ceil(LANES);
        let dense_cost = dimension * blocks;
        let low_rank_cost = 2 * rank * blocks + 40 * rank.div_ceil(GROUP);
        let form = if rank == 0 {
            Form::Diagonal
        } else if dense_cost <= low_rank_cost {
            let mut map = vec![0.0; dimension * dimension];
            for (index, row) in map.chunks_exact_mut(dimension).enumerate() {
                row[index] = scale[index];
                for Direction { unit, stretch } in directions {
                    let weight = scale[index] * (stretch - 1.0) * unit[index];
                    row.iter_mut().zip(unit).for_each(|(entry, unit)| *entry += weight * unit);
                }
            }
            Form::Dense {
                map: Panels::new(dimension, |row, column| map[row * dimension + column]),
                transpose: Panels::new(dimension, |row, column| map[column * dimension + row]),
            }
        } else {
            let pair = |it: &Direction| (Vector::from_slice(&it.unit), it.stretch - 1.0);
            Form::LowRank(directions.iter().map(pair).collect())
        };
        Self {
            scale: Vector::from_slice(scale),
            is_near_normal: false,
            is_normal_throughout: false,
            rotates: false,
            rank,
            form,
        }
    }

    /// A first guess from one gradient: σ² = 1 / |∇|, which is exact for a normal at unit distance.
    ///
    /// A small gradient may only mean that the mode is near, so no scale is above 1.
    pub(crate) fn from_gradient(gradient: &[f64]) -> Self {
        let scale = |slope: &f64| slope.abs().max(1.0).sqrt().recip();
        Self::new(&gradient.iter().map(scale).collect::<Vec<_>>(), &[])
    }

    pub(crate) fn scale(&self) -> &[f64] {
        &self.scale
    }

    /// The number of stretched directions.
    pub(crate) fn rank(&self) -> usize {
        self.rank
    }

    /// Hands each block of the velocity T p to `emit`, with its index.
    #[inline(always)]
    pub(crate) fn velocity<S: Simd>(
        &self,
        simd: S,
        momentum: &Vector,
        work: &mut Vector,
        mut emit: impl FnMut(usize, f64x8<S>),
    ) {
        let unscaled = match &self.form {
            Form::Diagonal => momentum,
            Form::LowRank(directions) => {
                work.assign(momentum);
                stretch(simd, directions, work.blocks_mut());
                work
            }
            Form::Dense { map, .. } => return map.multiply(simd, momentum, emit),
        };
        for (index, (scale, block)) in self.scale.blocks().iter().zip(unscaled.blocks()).enumerate()
        {
            emit(index, load(simd, scale) * load(simd, block));
        }
    }

    /// Hands each block of the force Tᵀ ∇ to `emit`, with its index.
    #[inline(always)]
    pub(crate) fn force<S: Simd>(
        &self,
        simd: S,
        gradient: &Vector,
        work: &mut Vector,
        mut emit: impl FnMut(usize, f64x8<S>),
    ) {
        let pairs = self.scale.blocks().iter().zip(gradient.blocks());
        match &self.form {
            Form::Diagonal => {
                for (index, (scale, block)) in pairs.enumerate() {
                    emit(index, load(simd, scale) * load(simd, block));
                }
            }
            Form::LowRank(directions) => {
                let work = work.blocks_mut();
                for ((scale, block), scaled) in pairs.zip(work.iter_mut()) {
                    (load(simd, scale) * load(simd, block)).store_array(scaled);
                }
                stretch(simd, directions, work);
                for (index, block) in work.iter().enumerate() {
                    emit(index, load(simd, block));
                }
            }
            Form::Dense { transpose, .. } => transpose.multiply(simd, gradient, emit),
        }
    }
}

/// v ← v + Σₖ (sₖ − 1) uₖ (uₖ · v). The directions are orthogonal, so groups can take turns.
#[inline(never)]
fn stretch<S: Simd>(simd: S, directions: &[(Vector, f64)], vector: &mut [Block]) {
    simd.vectorize(
        #[inline(always)]
        || {
            for group in directions.chunks(GROUP) {
                match group.len() {
                    1 => stretch_group::<S, 1>(simd, group, vector),
                    2 => stretch_group::<S, 2>(simd, group, vector),
                    3 => stretch_group::<S, 3>(simd, group, vector),
                    _ => stretch_group::<S, GROUP>(simd, group, vector),
                }
            }
        },
    );
}

#[inline(always)]
fn stretch_group<S: Simd, const N: usize>(simd: S, group: &[(Vector, f64)], vector: &mut [Block]) {
    let mut units: [&[Block]; N] = [&[]; N];
    for (unit, (direction, _)) in units.iter_mut().zip(group) {
        *unit = &direction.blocks()[..vector.len()];
    }
    let mut weights = [f64x8::splat(simd, 0.0); N];
    for (index, block) in vector.iter().enumerate() {
        let block = load(simd, block);
        for (weight, unit) in weights.iter_mut().zip(units) {
            *weight = load(simd, &unit[index]).mul_add(block, *weight);
        }
    }
    for (weight, (_, change)) in weights.iter_mut().zip(group) {
        *weight = f64x8::splat(simd, weight.reduce_sum() * change);
    }
    for (index, block) in vector.iter_mut().enumerate() {
        let mut sum = load(simd, block);
        for (weight, unit) in weights.iter().zip(&units) {
            sum = load(simd, &unit[index]).mul_add(*weight, sum);
        }
        sum.store_array(block);
    }
}

/// A square matrix cut into panels of [`LANES`] rows, each stored column by column, so that a
/// product needs no sum across lanes.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Panels {
    elements: Vector,
    /// The number of columns over [`GROUP`], rounded up.
    groups: usize,
}

impl Panels {
    fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let columns = size.next_multiple_of(GROUP);
        let mut elements = Vector::zeros(size.next_multiple_of(LANES) * columns);
        let blocks = elements.blocks_mut();
        for row in 0..size {
            for column in 0..size {
                blocks[row / LANES * columns + column][row % LANES] = entry(row, column);
            }
        }
        Self { elements, groups: columns / GROUP }
    }

    #[inline(always)]
    fn multiply<S: Simd>(&self, simd: S, vector: &Vector, mut emit: impl FnMut(usize, f64x8<S>)) {
        let weights = vector.blocks().as_flattened().as_chunks::<GROUP>().0;
        let columns = self.elements.blocks().as_chunks::<GROUP>().0;
        for index in 0..vector.blocks().len() {
            let panel = &columns[index * self.groups..][..self.groups];
            let mut sums = [f64x8::splat(simd, 0.0); GROUP];
            for (columns, weights) in panel.iter().zip(weights) {
                for at in 0..GROUP {
                    sums[at] = load(simd, &columns[at]).mul_add(weights[at], sums[at]);
                }
            }
            emit(index, (sums[0] + sums[1]) + (sums[2] + sums[3]));
        }
    }
}

#[cfg(test)]
mod tests;
