//! Nanoseconds a value for every primitive.
//!
//! A vector kernel that is no quicker than its scalar form has lost its inlining.

use std::cell::Cell;
use std::hint::black_box;

use flujo::math::{Function, simd};

use super::nanoseconds;

/// Values that fill the unit interval evenly, in no order.
fn scattered(length: usize, step: f64) -> impl Iterator<Item = f64> {
    (1..=length).map(move |index| (index as f64 * step).fract())
}

fn arguments(function: Function) -> Vec<Vec<Cell<f64>>> {
    let name = format!("{function:?}");
    let column = |index: usize| {
        let value = |u: f64| match (name.as_str(), index) {
            ("Ln1mExp", _) => -3.0 * u,
            ("LnNormalCdf" | "LnNormalCdfScaled", _) => 8.0 * u - 4.0,
            (name, 0) if name.starts_with("LnBetaLower") => u,
            (name, 0 | 2) if name.starts_with("LnUrnSeries") => (1.0 + 30.0 * u).floor(),
            _ => 0.1 + 12.0 * u,
        };
        scattered(256, (2.0 + index as f64 * 3.0).sqrt()).map(value).map(Cell::new).collect()
    };
    let mut columns: Vec<Vec<Cell<f64>>> = (0..function.arity()).map(column).collect();
    if name.starts_with("LnBetaLower") {
        columns[1] = columns[0].iter().map(|x| Cell::new(1.0 - x.get())).collect();
    }
    columns
}

fn primitive(function: Function) {
    let (columns, level) = (arguments(function), simd::level());
    let output = vec![Cell::new(0.0); 256];
    let [long, short] = [256, 8].map(|length| {
        let slices: Vec<_> = columns.iter().map(|column| &column[..length]).collect();
        nanoseconds(length, 10_000, || {
            black_box(function).vector(level, &slices, &output[..length])
        })
    });
    let points: Vec<Vec<f64>> =
        (0..256).map(|row| columns.iter().map(|column| column[row].get()).collect()).collect();
    let scalar = nanoseconds(256, 10_000, || {
        points.iter().zip(&output).for_each(|(point, cell)| cell.set(function.scalar(point)));
    });
    println!("{:24}{long:10.2}{short:10.2}{scalar:10.2}", format!("{function:?}"));
}

pub(super) fn run() -> crate::Result<()> {
    println!("{:24}{:>10}{:>10}{:>10}", "ns a value", "of 256", "of 8", "scalar");
    Function::ALL.iter().copied().for_each(primitive);
    Ok(())
}
