//! Draws every kind of figure, from small models that are fitted on the spot.

mod checks;
mod curves;
mod fits;
mod samples;

use std::path::Path;

use flujo::core::{Purpose, Seed};
use flujo::plots::Figure;
use flujo::prelude::*;

use crate::Result;

/// Figures, each with the name of its file.
type Figures = Vec<(&'static str, Figure)>;

/// Writes SVG and PNG files to `target/gallery`, or with `docs` the SVG files of the documentation.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (folder, extensions): (_, &[_]) = match arguments {
        [] => ("target/gallery", &["svg", "png"]),
        [word] if word == "docs" => ("docs/figures", &["svg"]),
        _ => return Err("the only argument that `gallery` takes is `docs`".into()),
    };
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(folder);
    std::fs::create_dir_all(&folder)?;
    let mut count = 0;
    for section in [samples::figures, fits::figures, checks::figures, curves::figures] {
        for (name, figure) in section()? {
            for extension in extensions {
                figure.save(folder.join(name).with_extension(extension))?;
            }
            count += 1;
        }
    }
    println!("{count} figures are in {}", folder.display());
    Ok(())
}

/// The same draws in every run. Each `index` gives others.
fn simulate(family: impl Univariate, count: usize, index: u64) -> Result<Vec<f64>> {
    Ok(family.draw_array(count, &mut Seed(1).stream(Purpose::Simulation, index))?.to_vec())
}

fn spaced(lower: f64, upper: f64, count: usize) -> Vec<f64> {
    flujo::ndarray::Array1::linspace(lower, upper, count).to_vec()
}

/// Fewer draws than usual, which keeps the files small.
fn nuts() -> Nuts {
    Nuts::default().seed(1).draws(400)
}
