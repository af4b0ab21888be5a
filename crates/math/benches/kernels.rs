//! Nanoseconds a value for every primitive: `cargo bench -p flujo-math [-- part of a name]`.
//!
//! A vector kernel that is no quicker than its scalar form has lost its inlining.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Instant;

use flujo_math::{Block, Function, Real, simd};
use statrs::distribution::{self as peer, Continuous, Discrete};

/// The best of several runs, each of which handles at least `least` values, `length` to a call.
fn nanoseconds(length: usize, least: usize, mut call: impl FnMut()) -> f64 {
    let calls = least.div_ceil(length);
    let mut run = || {
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        start.elapsed().as_secs_f64() * 1e9 / (calls * length) as f64
    };
    (0..7).map(|_| run()).fold(f64::INFINITY, f64::min)
}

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

/// A million values of a log density through `ours`, and through statrs.
fn density(
    name: &str,
    input: &[f64],
    ours: impl Fn(&[f64], &mut [f64]),
    peer: impl Fn(f64) -> f64,
) {
    let mut output = vec![0.0; input.len()];
    let ours = nanoseconds(input.len(), 1, || ours(input, black_box(&mut output)));
    let statrs = nanoseconds(input.len(), 1, || {
        black_box(&mut output).iter_mut().zip(input).for_each(|(value, &x)| *value = peer(x));
    });
    println!("{name:24}{ours:10.2}{statrs:10.2}");
}

fn densities() -> Result<(), Box<dyn std::error::Error>> {
    fn ln_normal<R: Real>(x: R, mean: f64, sd: f64) -> R {
        ((x - mean) / sd).square() * -0.5 - (sd.ln() + 0.918_938_533_204_672_8)
    }
    println!("\n{:24}{:>10}{:>10}", "", "flujo", "statrs");
    let reals: Vec<f64> = scattered(1_000_000, 2f64.sqrt()).map(|u| 20.0 * u).collect();
    let counts: Vec<f64> = reals.iter().map(|x| x.floor()).collect();
    let (a, b) = black_box((3.5_f64, 0.7_f64));

    let normal = peer::Normal::new(a, b)?;
    let plain = |x: &[f64], y: &mut [f64]| simd::map(x, y, move |x| ln_normal(x, a, b));
    density("Normal, simd::map", &reals, plain, |x| normal.ln_pdf(x));
    let block = |x: &[f64], y: &mut [f64]| Block::map([x], y, |[x]| ln_normal(x, a, b));
    density("Normal, Block::map", &reals, block, |x| normal.ln_pdf(x));

    let gamma = peer::Gamma::new(a, b)?;
    let block = |x: &[f64], y: &mut [f64]| {
        Block::map([x], y, |[x]| x.ln() * (a - 1.0) - x * b + (a * b.ln() - Real::ln_gamma(a)));
    };
    density("Gamma", &reals, block, |x| gamma.ln_pdf(x));

    let poisson = peer::Poisson::new(a)?;
    let block = |x: &[f64], y: &mut [f64]| {
        Block::map([x], y, |[x]| x.x_ln_y(a) - a - (x + 1.0).ln_gamma());
    };
    density("Poisson", &counts, block, |x| poisson.ln_pmf(x as u64));
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    println!("{:24}{:>10}{:>10}{:>10}", "", "256", "8", "scalar");
    for &function in Function::ALL {
        if format!("{function:?}").contains(&wanted) {
            primitive(function);
        }
    }
    if "densities".contains(&wanted) { densities() } else { Ok(()) }
}
