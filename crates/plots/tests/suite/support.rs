//! Draws, readers of marks, and a check of the SVG that shares no code with the layout.

use flujo_core::{Dimension, Purpose, Role, Seed, Trace, Variable, statistic};
use flujo_distributions::{Normal, Univariate};
use flujo_plots::{Figure, Geometry, Panel, Point, Ticks};
use ndarray::{Array2, Array3};

pub(crate) fn trace_of(name: &str, draws: &Array2<f64>) -> Trace {
    Trace::from_arrays([(name, draws)]).unwrap()
}

pub(crate) fn normals(count: usize, index: u64) -> Vec<f64> {
    Normal::STANDARD
        .draw_array(count, &mut Seed(1).stream(Purpose::Simulation, index))
        .unwrap()
        .to_vec()
}

pub(crate) fn matrix(rows: usize, columns: usize, index: u64) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), normals(rows * columns, index)).unwrap()
}

/// Where [`trace`] diverges.
pub(crate) const DIVERGENT: [(usize, usize); 3] = [(0, 7), (2, 7), (3, 150)];

/// Four chains of 200 draws of a normal `mu`, a skewed `tau` and a vector `a`.
pub(crate) fn trace() -> Trace {
    let values =
        |size, index| Array3::from_shape_vec((4, 200, size), normals(800 * size, index)).unwrap();
    let mut trace = Trace::new(4, 200);
    let county = Dimension::labelled("county", ["Anoka", "Cook"]);
    trace.insert(Variable::new("mu", Role::Parameter, vec![]), values(1, 0)).unwrap();
    trace.insert(Variable::new("tau", Role::Parameter, vec![]), values(1, 1).exp()).unwrap();
    trace.insert(Variable::new("a", Role::Parameter, vec![county]), values(2, 2)).unwrap();
    let flags = Array2::from_shape_fn((4, 200), |at| f64::from(DIVERGENT.contains(&at)));
    trace.insert_statistic(statistic::DIVERGING, flags).unwrap();
    trace.insert_statistic(statistic::ENERGY, matrix(4, 200, 3)).unwrap();
    trace
}

pub(crate) fn sorted<'a>(values: impl IntoIterator<Item = &'a f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.into_iter().copied().collect();
    values.sort_by(f64::total_cmp);
    values
}

/// The HDI by its definition.
pub(crate) fn narrowest<'a>(values: impl IntoIterator<Item = &'a f64>, mass: f64) -> [f64; 2] {
    let values = sorted(values);
    let span = (mass * values.len() as f64) as usize;
    let intervals = values.iter().zip(&values[span..]).map(|(&lower, &upper)| [lower, upper]);
    intervals.min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0]))).unwrap()
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

macro_rules! reader {
    ($name:ident -> $output:ty, $pattern:pat => $value:expr) => {
        #[track_caller]
        pub(crate) fn $name<'a>(panel: &'a Panel, label: &str) -> $output {
            match panel.mark(label) {
                Some($pattern) => $value,
                other => panic!("`{label}` is {other:?}"),
            }
        }
    };
}

reader!(lines -> &'a [Vec<Point>], Geometry::Lines(lines) => lines);
reader!(points -> &'a [Point], Geometry::Points(points) => points);
reader!(bars -> &'a [[Point; 2]], Geometry::Bars(bars) => bars);
reader!(band -> [&'a [f64]; 3], Geometry::Band { x, lower, upper } => [x, lower, upper]);

/// A line of text in an SVG, with its box in pixels.
#[derive(Debug)]
pub(crate) struct Word {
    pub text: String,
    pub min: Point,
    pub max: Point,
}

/// The size of an SVG, and its text.
pub(crate) fn words(svg: &str) -> (Point, Vec<Word>) {
    let font = ttf_parser::Face::parse(dejavu::sans::regular(), 0).unwrap();
    let ems = |character| {
        let units = font.glyph_index(character).and_then(|glyph| font.glyph_hor_advance(glyph));
        units.map_or(1.0, |units| f64::from(units) / f64::from(font.units_per_em()))
    };
    let document = roxmltree::Document::parse(svg).unwrap();
    let number =
        |node: roxmltree::Node<'_, '_>, name| node.attribute(name).unwrap().parse::<f64>().unwrap();
    let word = |node: roxmltree::Node<'_, '_>| {
        let [x, y, size] = ["x", "y", "font-size"].map(|name| number(node, name) / 10.0);
        let text = node.text().unwrap_or_default().to_owned();
        let width = size * text.chars().map(ems).sum::<f64>();
        let start = match node.attribute("text-anchor") {
            Some("middle") => -width / 2.0,
            Some("end") => -width,
            _ => 0.0,
        };
        let (min, max) = match node.has_attribute("transform") {
            true => ([x - 0.78 * size, y - start - width], [x + 0.24 * size, y - start]),
            false => ([x + start, y - 0.78 * size], [x + start + width, y + 0.24 * size]),
        };
        Word { text, min, max }
    };
    let size = ["width", "height"].map(|name| number(document.root_element(), name));
    (size, document.descendants().filter(|node| node.has_tag_name("text")).map(word).collect())
}

/// Requires text that is on the page and does not overlap, and axes with labels. Returns the text.
#[track_caller]
pub(crate) fn readable(figure: &Figure) -> String {
    for axis in figure
        .panels
        .iter()
        .filter(|panel| !panel.marks.is_empty())
        .flat_map(|panel| [&panel.x, &panel.y])
    {
        assert!(!axis.label.is_empty() || matches!(axis.ticks, Ticks::Categories(_)), "{axis:?}");
    }
    let (size, words) = words(&figure.to_svg().unwrap());
    for (index, word) in words.iter().enumerate() {
        let is_inside = (0..2).all(|axis| word.min[axis] >= 0.0 && word.max[axis] <= size[axis]);
        assert!(is_inside, "{word:?} is not within {size:?}");
        for other in &words[..index] {
            let meets = (0..2)
                .all(|axis| word.min[axis] < other.max[axis] && other.min[axis] < word.max[axis]);
            assert!(!meets, "{word:?} meets {other:?}");
        }
    }
    words.into_iter().map(|word| word.text).collect::<Vec<_>>().join(" ")
}

/// The only panel of a readable figure.
#[track_caller]
pub(crate) fn only(figure: Result<Figure, flujo_plots::PlotError>) -> Panel {
    let mut panels = all(figure);
    assert_eq!(panels.len(), 1);
    panels.remove(0)
}

/// The panels of a readable figure.
#[track_caller]
pub(crate) fn all(figure: Result<Figure, flujo_plots::PlotError>) -> Vec<Panel> {
    let figure = figure.unwrap();
    readable(&figure);
    figure.panels
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T, flujo_plots::PlotError>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "`{words}` is not in: {message}");
}
