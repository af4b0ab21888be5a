//! Figures, from draws to the bytes of a file.

use flujo::core::{Role, Variable};
use flujo::diagnostics::Predictive;
use flujo::ndarray::{Array2, Array3};
use flujo::plots::{self, Checks, Curves};
use flujo::prelude::*;

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for draws in [1000, 25_000] {
        let mut trace = Trace::new(4, draws);
        for index in 0..10 {
            let values = Array3::from_shape_vec((4, draws, 1), normals(4 * draws, index))?;
            trace
                .insert(Variable::new(&format!("v{index}"), Role::Parameter, Vec::new()), values)?;
        }
        let name = |figure: &str| format!("{figure}, 10 variables, 4 × {draws} draws");
        time(&name("trace as SVG"), || plots::trace(&trace, &[])?.to_svg())?;
        time(&name("trace as PNG"), || plots::trace(&trace, &[])?.to_png())?;
        time(&name("posterior"), || plots::posterior(&trace, &[])?.to_svg())?;
        time(&name("forest"), || plots::forest(&trace, &[])?.to_svg())?;
        time(&name("pairs"), || plots::pairs(&trace, &[])?.to_svg())?;
    }
    for rows in [100, 10_000] {
        let x = normals(rows, 0);
        let draws = Array2::from_shape_vec((1000, rows), normals(1000 * rows, 1))?;
        let predictive = Predictive::new(&x, &draws)?;
        let name = |figure: &str| format!("{figure}, 1000 draws of {rows} rows");
        time(&name("predictive densities"), || Checks::new("y", &predictive).density()?.to_svg())?;
        time(&name("HDI bands"), || Curves::new(&x, &draws).plot()?.to_svg())?;
    }
    let data = Data::new().with("x", normals(1_000_000, 0)).with("y", normals(1_000_000, 1));
    time("scatter, a million points", || plots::scatter(&data, "x", "y", None)?.to_svg())?;
    Ok(())
}
