//! A particle, and the means to evaluate one.

use super::path::{Path, Split};
use crate::density::{Density, Point};

#[derive(Clone, Debug)]
pub(super) struct Particle {
    /// The continuous coordinates, and the tempered density.
    pub point: Point,
    pub integers: Vec<f64>,
    pub split: Split,
    /// Whether the point's gradient is up to date.
    pub has_gradient: bool,
}

/// One run's access to the tempered density. It holds the whole numbers of one particle at a time.
pub(super) struct PathProbe<'t> {
    pub path: &'t Path<'t>,
    pub density: Density<'t>,
}

impl<'t> PathProbe<'t> {
    pub(super) fn new(path: &'t Path<'t>) -> Self {
        let mut density = Density::new(path);
        density.hold(Point::zeros(path.space.layout.dimension()), &path.space.continuous);
        Self { path, density }
    }

    /// The particle at a whole position, evaluated.
    pub(super) fn particle(&mut self, position: &[f64]) -> Particle {
        let space = self.path.space;
        let mut point = Point::zeros(space.continuous.len());
        point.position.iter_mut().zip(&space.continuous).for_each(|(to, &at)| *to = position[at]);
        let integers = space.integers.iter().map(|range| position[range.coordinate]).collect();
        let mut particle =
            Particle { point, integers, split: Split::default(), has_gradient: false };
        self.hold(&particle);
        particle.split = self.evaluate(&mut particle.point, false);
        particle
    }

    /// Writes a particle's whole position.
    pub(super) fn position(&self, particle: &Particle, position: &mut [f64]) {
        let space = self.path.space;
        let coordinates =
            space.continuous.iter().chain(space.integers.iter().map(|it| &it.coordinate));
        coordinates.zip(particle.coordinates()).for_each(|(&at, value)| position[at] = value);
    }

    pub(super) fn hold(&mut self, particle: &Particle) {
        for (range, &value) in self.path.space.integers.iter().zip(&particle.integers) {
            self.density.held()[range.coordinate] = value;
        }
    }

    /// Evaluates a point with the whole numbers that are held.
    pub(super) fn evaluate(&mut self, point: &mut Point, with_gradient: bool) -> Split {
        self.path.want_gradient(with_gradient);
        self.density.evaluate(point);
        self.path.latest()
    }

    /// Brings a particle's gradient up to date, and says whether it is finite.
    pub(super) fn differentiate(&mut self, particle: &mut Particle) -> bool {
        self.hold(particle);
        if !std::mem::replace(&mut particle.has_gradient, true) {
            let log_density = particle.point.log_density;
            self.evaluate(&mut particle.point, true);
            particle.point.log_density = log_density;
        }
        particle.point.is_finite()
    }
}

impl Particle {
    /// The continuous coordinates, and then the whole numbers.
    pub(super) fn coordinates(&self) -> impl Iterator<Item = f64> {
        self.point.position.iter().chain(&self.integers).copied()
    }
}
