//! Marks, from the units of the data to shapes in a scene.

use super::geometry::{clip_line, clip_polygon, layer_dots, thin_line};
use super::ruler::Ruler;
use super::scene::{Frame, Pen, Scene};
use super::{cells, labels};
use crate::{Geometry, Mark, Panel, Point};

/// The length of a rug's ticks.
const RUG: f64 = 8.0;

/// What could not be drawn, for the notes.
#[derive(Default)]
pub(super) struct Omitted {
    pub values: usize,
    pub labels: usize,
}

/// Where the data of a panel go on the page.
pub(super) struct Projection<'a> {
    pub frame: Frame,
    /// The axes across and up the page.
    pub rulers: &'a [Ruler; 2],
    pub sideways: bool,
}

impl Projection<'_> {
    /// The direction on the page of the coordinate x (0) or y (1).
    pub(super) fn direction(&self, coordinate: usize) -> usize {
        coordinate ^ usize::from(self.sideways)
    }

    fn along(&self, coordinate: usize, value: f64) -> f64 {
        let direction = self.direction(coordinate);
        let distance = self.rulers[direction].share(value) * self.frame.length(direction);
        if direction == 0 { self.frame.min[0] + distance } else { self.frame.max[1] - distance }
    }

    pub(super) fn place(&self, point: Point) -> Point {
        [0, 1].map(|direction| {
            let coordinate = self.direction(direction);
            self.along(coordinate, point[coordinate])
        })
    }

    /// As [`Self::place`] for the corner of a filled shape, which may reach down to 0 on a log axis.
    fn corner(&self, point: Point) -> Point {
        self.place([0, 1].map(|coordinate| {
            let value = point[coordinate];
            let is_below = self.rulers[self.direction(coordinate)].scale.log && value <= 0.0;
            if is_below { f64::MIN_POSITIVE } else { value }
        }))
    }

    /// The line across the panel on which a coordinate has this value, from the left or the bottom.
    pub(super) fn across(&self, coordinate: usize, value: f64) -> [Point; 2] {
        let (at, Frame { min, max }) = (self.along(coordinate, value), self.frame);
        match self.direction(coordinate) {
            0 => [[at, max[1]], [at, min[1]]],
            _ => [[min[0], at], [max[0], at]],
        }
    }
}

fn has_place(point: &Point) -> bool {
    point[0].is_finite() && point[1].is_finite()
}

pub(super) fn draw(scene: &mut Scene, panel: &Panel, view: &Projection<'_>, omitted: &mut Omitted) {
    let first_path = scene.paths.len();
    for mark in &panel.marks {
        Brush { scene, mark, view, omitted: &mut omitted.values }.paint();
    }
    omitted.labels += labels::draw(scene, &panel.marks, view, first_path);
}

struct Brush<'a> {
    scene: &'a mut Scene,
    mark: &'a Mark,
    view: &'a Projection<'a>,
    omitted: &'a mut usize,
}

impl Brush<'_> {
    fn paint(&mut self) {
        let view = self.view;
        match &self.mark.shape {
            Geometry::Lines(lines) => {
                for line in lines {
                    self.line(&line.iter().map(|&point| view.place(point)).collect::<Vec<_>>());
                }
            }
            Geometry::Vertical(x) => self.line(&view.across(0, *x)),
            Geometry::Horizontal(y) => self.line(&view.across(1, *y)),
            Geometry::Points(points) => {
                self.dots(points.iter().map(|&at| view.place(at)).collect())
            }
            Geometry::Rug(values) => self.rug(values),
            Geometry::Band { x, lower, upper } => {
                let edges = x.iter().zip(lower.iter().zip(upper));
                let edges =
                    edges.map(|(&x, (&lower, &upper))| [lower, upper].map(|y| view.corner([x, y])));
                self.band(&edges.collect::<Vec<_>>());
            }
            Geometry::Bars(bars) => {
                self.rectangles(bars.iter().map(|bar| bar.map(|at| view.corner(at))))
            }
            Geometry::Span([from, to]) => {
                self.rectangles([[view.across(0, *from)[0], view.across(0, *to)[1]]].into_iter());
            }
            Geometry::Cells { values, corners, limits } => {
                *self.omitted += cells::draw(self.scene, values.view(), *corners, *limits, view);
            }
            Geometry::Text(_) => {}
        }
    }

    fn add(&mut self, parts: Vec<Vec<Point>>, pen: Pen) {
        self.scene.path(parts, pen, self.mark.color, self.mark.opacity);
    }

    fn pen(&self) -> Pen {
        Pen::Line { width: self.mark.size, dashed: self.mark.is_dashed() }
    }

    /// The frame, and a little more so that a line along its edge is not cut.
    fn room(&self) -> Frame {
        self.view.frame.grown(0.01)
    }

    fn line(&mut self, line: &[Point]) {
        *self.omitted += line.iter().filter(|point| !has_place(point)).count();
        let (mut parts, mut lone) = (Vec::new(), Vec::new());
        for run in line.split(|point| !has_place(point)) {
            match thin_line(run, self.view.direction(0))[..] {
                [point] if self.room().contains(point) => lone.push(point),
                ref thin => parts.extend(clip_line(thin, self.room())),
            }
        }
        self.add(parts, self.pen());
        let diameter = self.mark.size + 2.0;
        if !lone.is_empty() {
            self.add(layer_dots(&lone, self.room(), 1.0, 1), Pen::Dots { diameter });
        }
    }

    fn dots(&mut self, mut dots: Vec<Point>) {
        *self.omitted += dots.iter().filter(|dot| !has_place(dot)).count();
        let (room, diameter) = (self.room(), self.mark.size);
        dots.retain(|&dot| room.contains(dot));
        let cell = diameter * if dots.len() > 500 { 0.75 } else { 0.25 };
        let layers = match dots.len() {
            0 | 1 => vec![dots],
            _ => {
                layer_dots(&dots, room, cell.max(1.0), if self.mark.opacity < 1.0 { 5 } else { 1 })
            }
        };
        for layer in layers {
            self.add(vec![layer], Pen::Dots { diameter });
        }
    }

    fn rug(&mut self, values: &[f64]) {
        let mut feet: Vec<_> = values.iter().map(|&x| self.view.across(0, x)[0]).collect();
        *self.omitted += feet.iter().filter(|foot| !has_place(foot)).count();
        feet.retain(|&foot| self.room().contains(foot));
        let [dx, dy] = if self.view.sideways { [RUG, 0.0] } else { [0.0, -RUG] };
        for layer in layer_dots(&feet, self.room(), 1.0, 2) {
            self.add(
                layer.iter().map(|&[x, y]| vec![[x, y], [x + dx, y + dy]]).collect(),
                self.pen(),
            );
        }
    }

    fn band(&mut self, edges: &[[Point; 2]]) {
        let is_missing = |pair: &[Point; 2]| !pair.iter().all(has_place);
        *self.omitted += edges.iter().filter(|pair| is_missing(pair)).count();
        let outline = |run: &[[Point; 2]]| {
            let edge = |side: usize| {
                thin_line(
                    &run.iter().map(|pair| pair[side]).collect::<Vec<_>>(),
                    self.view.direction(0),
                )
            };
            clip_polygon(
                edge(0).into_iter().chain(edge(1).into_iter().rev()).collect(),
                self.view.frame,
            )
        };
        let parts = edges.split(is_missing).map(outline).collect();
        self.add(parts, Pen::Fill);
    }

    /// A gap parts neighbours that are wide enough, and none is too narrow to see. Those that overlap
    /// within the same pixels become one.
    fn rectangles(&mut self, rectangles: impl Iterator<Item = [Point; 2]>) {
        let (mut frames, direction) = (Vec::<Frame>::new(), self.view.direction(0));
        for [a, b] in rectangles {
            if !has_place(&a) || !has_place(&b) {
                *self.omitted += 1;
                continue;
            }
            let mut frame = Frame::around([a, b]);
            let width = frame.length(direction);
            let inset = if width > 4.0 { 0.4 } else { (width - 1.0).min(0.0) / 2.0 };
            frame.min[direction] += inset;
            frame.max[direction] -= inset;
            let strip =
                |frame: &Frame| [frame.min, frame.max].map(|corner| corner[direction].floor());
            match frames.last_mut() {
                _ if frame.length(1 - direction) == 0.0 => {}
                Some(last) if strip(last) == strip(&frame) && last.overlaps(&frame) => {
                    *last = Frame::around([last.min, last.max, frame.min, frame.max])
                }
                _ => frames.push(frame),
            }
        }
        let parts =
            frames.iter().map(|frame| clip_polygon(frame.corners(), self.view.frame)).collect();
        self.add(parts, Pen::Fill);
    }
}
