//! Products of sines that vanish on a boundary, and of the harmonics of a period.

use std::f64::consts::{PI, TAU};

use ndarray::Array2;

use crate::points::Points;

/// The functions of one column.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub column: usize,
    pub period: Option<f64>,
    /// The middle of the training inputs, and half their range.
    pub centre: f64,
    pub half_range: f64,
    /// The number of sines, or of harmonics.
    pub size: usize,
    /// The distance from the centre to the boundary, in half-ranges.
    pub boundary: f64,
}

impl Axis {
    /// L, the distance from the centre to the boundary.
    pub(super) fn half_width(&self) -> f64 {
        self.boundary * self.half_range
    }

    pub(super) fn functions(&self) -> usize {
        if self.period.is_some() {
            self.size.saturating_mul(2).saturating_add(1)
        } else {
            self.size
        }
    }

    /// The angular frequency of the first sine or harmonic.
    pub(super) fn fundamental(&self) -> f64 {
        self.period.map_or(PI / (2.0 * self.half_width()), |period| TAU / period)
    }

    /// A sine's angular frequency, or a harmonic's order.
    fn frequency(&self, function: usize) -> f64 {
        match self.period {
            Some(_) => function.div_ceil(2) as f64,
            None => (function + 1) as f64 * self.fundamental(),
        }
    }

    /// sin(ωⱼ (x − centre + L))/√L for j from 1, or 1, sin θ, cos θ, sin 2θ and so on. Each comes
    /// from the last by a rotation, so the error grows only as j.
    fn values(&self, x: f64, values: &mut Vec<f64>) {
        let shift = if self.period.is_some() { 0.0 } else { self.half_width() };
        let (sine, cosine) = (self.fundamental() * (x - self.centre + shift)).sin_cos();
        let mut turned = (0.0, if self.period.is_some() { 1.0 } else { shift.sqrt().recip() });
        values.clear();
        values.extend(self.period.map(|_| 1.0));
        for _ in 0..self.size {
            turned = (turned.0 * cosine + turned.1 * sine, turned.1 * cosine - turned.0 * sine);
            values.push(turned.0);
            values.extend(self.period.map(|_| turned.1));
        }
    }
}

/// Every product of one function from each axis. The `slowest` axis varies slowest, so that growing
/// it only appends functions.
#[derive(Clone, Debug)]
pub(super) struct Basis {
    pub axes: Vec<Axis>,
    pub slowest: usize,
}

impl Basis {
    pub(super) fn functions(&self) -> usize {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.functions()))
    }

    /// The size and the boundary of each axis.
    pub(super) fn settings(&self) -> Vec<f64> {
        self.axes.iter().flat_map(|axis| [axis.size as f64, axis.boundary]).collect()
    }

    pub(super) fn with_settings<'a>(&self, settings: impl IntoIterator<Item = &'a f64>) -> Self {
        let (mut basis, settings) = (self.clone(), Vec::from_iter(settings));
        for (axis, own) in basis.axes.iter_mut().zip(settings.chunks(2)) {
            (axis.size, axis.boundary) = (*own[0] as usize, *own[1]);
        }
        basis
    }

    /// The basis with twice the size in one axis. This one's functions come first in it.
    pub(super) fn doubled(&self, axis: usize) -> Self {
        let mut doubled = Self { slowest: axis, ..self.clone() };
        doubled.axes[axis].size *= 2;
        doubled
    }

    fn fastest_first(&self) -> impl Iterator<Item = usize> {
        (0..self.axes.len()).rev().map(|at| (at + self.slowest) % self.axes.len())
    }

    /// The frequencies, as function × axis.
    pub(super) fn frequencies(&self) -> Array2<f64> {
        let mut frequencies = Array2::zeros((self.functions(), self.axes.len()));
        for (mut rest, mut row) in frequencies.outer_iter_mut().enumerate() {
            for at in self.fastest_first() {
                row[at] = self.axes[at].frequency(rest % self.axes[at].functions());
                rest /= self.axes[at].functions();
            }
        }
        frequencies
    }

    /// The values at these rows, as row × function.
    pub(super) fn values(&self, points: &Points, rows: &[usize]) -> Vec<f64> {
        let (count, mut own) = (self.functions(), Vec::new());
        let mut values = vec![1.0; rows.len() * count];
        for (&row, line) in rows.iter().zip(values.chunks_mut(count)) {
            let mut filled = 1;
            for axis in self.fastest_first().map(|at| &self.axes[at]) {
                axis.values(points.columns[axis.column][row], &mut own);
                for (function, value) in own.iter().enumerate().rev() {
                    (0..filled).for_each(|at| line[function * filled + at] = line[at] * value);
                }
                filled *= own.len();
            }
        }
        values
    }

    pub(super) fn describe(&self) -> String {
        let describe = |axis: &Axis| match axis.period {
            Some(_) => format!("{} harmonics", axis.size),
            None => format!("{} sines within the boundary {:.2}", axis.size, axis.boundary),
        };
        self.axes.iter().map(describe).collect::<Vec<_>>().join(" by ")
    }
}
