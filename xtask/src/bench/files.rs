//! Saving, loading, reading Stan's CSV and exporting.

use std::path::Path;

use flujo::core::{Role, Variable};
use flujo::formula::{Likelihood, Regression};
use flujo::io::Archive;
use flujo::ndarray::Array3;
use flujo::prelude::*;

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [netcdf, csv] = ["fit.nc", "draws.csv"].map(|name| folder.path().join(name));
    for elements in [10, 2_500] {
        println!("4 chains of 1000 draws of {elements} elements");
        let mut trace = Trace::new(4, 1000);
        let values = Array3::from_shape_vec((4, 1000, elements), normals(4000 * elements, 0))?;
        let axes = vec![Dimension::unnamed(elements)];
        trace.insert(Variable::new("a", Role::Parameter, axes), values)?;
        let archive = Archive::new(trace);
        time("save netCDF", || archive.save(&netcdf))?;
        time("open netCDF", || Archive::open(&netcdf))?;
        size(&netcdf)?;
        time("export CSV", || archive.posterior.save_csv(&csv))?;
        time("read CSV", || Archive::open(&csv))?;
        size(&csv)?;
    }
    for rows in [100, 5_000] {
        println!("the fit of `y ~ x + (1 | g)` to {rows} rows");
        let groups = Vec::from_iter((0..rows).map(|row| format!("g{}", row % 20)));
        let data = Data::new().with("y", normals(rows, 1)).with("x", normals(rows, 2));
        let model =
            Regression::new("y ~ x + (1 | g)", Likelihood::Gaussian, &data.with("g", groups))?;
        let fit = model.fit(Nuts::default().seed(1).draws(1000))?;
        time("save", || fit.save(&netcdf))?;
        time("load, with its model", || Fit::load(&netcdf))?;
        let settings = Save::default().with(Extra::LogLikelihood);
        time("save with the log likelihood", || fit.save_with(&netcdf, settings.clone()))?;
        size(&netcdf)?;
    }
    Ok(())
}

fn size(path: &Path) -> Result<()> {
    println!("  {:52}{:>9.2} MB", "its size", std::fs::metadata(path)?.len() as f64 / 1e6);
    Ok(())
}
