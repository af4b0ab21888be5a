//! Files of draws: flujo's own, other programs', and damaged ones.

mod damage;
mod foreign;
mod round_trip;
mod stan;
mod writing;

use std::path::PathBuf;

use flujo_core::{Data, Dimension, Role, Trace, Variable, statistic};
use flujo_io::{Archive, Extra, FileError};
use ndarray::{Array2, Array3};
use proptest::test_runner::{Config, RngSeed};

/// One of the files that `scripts/foreign_files.py` makes.
fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/archives/files", name].iter().collect()
}

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Reads files of these contents, named `0.csv`, `1.csv` and so on.
fn read(contents: &[impl AsRef<[u8]>]) -> Result<Archive, FileError> {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        Vec::from_iter((0..contents.len()).map(|at| folder.path().join(format!("{at}.csv"))));
    paths.iter().zip(contents).for_each(|(path, bytes)| std::fs::write(path, bytes).unwrap());
    Archive::read(&paths, &Extra::ALL)
}

fn bytes_of(archive: &Archive) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    archive.save(file.path()).unwrap();
    std::fs::read(file.path()).unwrap()
}

/// Adds a variable whose draws all differ.
fn add(trace: &mut Trace, name: &str, role: Role, axes: Vec<Dimension>) {
    let (variable, first) = (Variable::new(name, role, axes), trace.variables().len() as f64);
    let values = Array3::from_shape_fn((trace.chains(), trace.draws(), variable.size()), |at| {
        let value = (first + (100 * at.0 + 10 * at.1 + at.2) as f64).sin() * 1e3;
        if matches!(role, Role::Discrete | Role::Outcome) { value.round() } else { value }
    });
    trace.insert(variable, values).unwrap();
}

/// A small archive with something of every kind.
fn example() -> Archive {
    let mut trace = Trace::new(2, 5);
    let site = Dimension::labelled("site", ["north", "São Paulo"]);
    add(&mut trace, "sigma", Role::Parameter, vec![]);
    add(&mut trace, "a", Role::Derived, vec![site, Dimension::unnamed(3)]);
    add(&mut trace, "count", Role::Discrete, vec![]);
    let flags = Array2::from_shape_fn((2, 5), |(_, draw)| f64::from(draw == 3));
    trace.insert_statistic(statistic::ENERGY, &flags + 0.5).unwrap();
    trace.insert_statistic(statistic::DIVERGING, flags).unwrap();
    trace.run.starts = vec![Data::new().with("sigma", 0.25), Data::new().with("sigma", 2.5)];
    let mut predictive = Trace::new(2, 5);
    add(&mut predictive, "y", Role::Outcome, vec![Dimension::unnamed(3)]);
    let mut archive = Archive::new(trace);
    archive.extras.insert(Extra::PosteriorPredictive, predictive);
    archive.observed_data.insert("y", [3, 0, 7]);
    archive.constant_data = Data::new().with("g", ["b", "", "ñ"]).with("x", [0.5, 1.5, -2.0]);
    archive.texts.insert("recipe".to_owned(), "y ~ x + (1 | g)".to_owned());
    archive.tables.insert("recipe".to_owned(), archive.constant_data.clone().with("z", 0.1));
    archive
}
