//! Reading tables, and every command of the program from start to exit.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use flujo::io::TableReader;

use super::{best, normals, time};
use crate::Result;

pub(super) fn tables() -> Result<()> {
    for rows in [100, 200_000] {
        println!("{rows} rows");
        let plain = table(rows, 10, |_, value| format!("{value:.6}"))?;
        let all = TableReader::default();
        let cases = [
            ("10 columns of six decimals", plain.clone(), all.clone()),
            ("one of them", plain.clone(), all.clone().columns(["x3"])),
            ("decimal commas", plain.replace(',', ";").replace('.', ","), all.clone()),
            ("every digit", table(rows, 10, |_, value| value.to_string())?, all.clone()),
            (
                "counts",
                table(rows, 10, |_, value| format!("{:.0}", value.abs() * 100.0))?,
                all.clone(),
            ),
            (
                "single digits",
                table(rows, 10, |_, value| format!("{:.0}", value.abs()))?,
                all.clone(),
            ),
            (
                "yes and no",
                table(rows, 10, |_, value| if value > 0.0 { "yes" } else { "no" }.to_owned())?,
                all.clone(),
            ),
            (
                "quoted labels",
                table(rows, 4, |_, value| format!("\"site {value:.1}\""))?,
                all.clone(),
            ),
            (
                "dates",
                table(rows, 4, |row, _| format!("{}-03-{}", 1900 + row % 200, 10 + row % 19))?,
                all,
            ),
        ];
        for (name, text, reader) in cases {
            let (least, table) = best(|| reader.read_from(text.as_bytes(), name));
            table?;
            let rate = text.len() as f64 / least.as_secs_f64() / 1e6;
            println!("  {name:52}{:>12}{rate:>8.0} MB/s", format!("{least:.2?}"));
        }
    }
    Ok(())
}

/// Columns `x0`, `x1`, … whose cells are spelt from their row and a standard normal number.
fn table(rows: usize, columns: usize, cell: impl Fn(usize, f64) -> String) -> Result<String> {
    let names: Vec<_> = (0..columns).map(|column| format!("x{column}")).collect();
    let mut text = names.join(",") + "\n";
    for (row, values) in normals(rows * columns, 0).chunks(columns).enumerate() {
        let cells: Vec<_> = values.iter().map(|&value| cell(row, value)).collect();
        writeln!(text, "{}", cells.join(","))?;
    }
    Ok(text)
}

pub(super) fn commands() -> Result<()> {
    let (program, folder) = (build()?, tempfile::tempdir()?);
    let run = |arguments: &str| time(arguments, || run(&program, folder.path(), arguments));
    run("--version")?;
    for rows in [100, 20_000] {
        println!("a regression on {rows} rows");
        let table = |rows| table(rows, 3, |_, value| format!("{value:.6}"));
        std::fs::write(folder.path().join("t.csv"), table(rows)?)?;
        std::fs::write(folder.path().join("new.csv"), table(rows / 10)?)?;
        run("fit x0~x1+x2 t.csv --seed 1")?;
        run("fit x0~x1+x2 t.csv --seed 1 --prior-only")?;
        run("fit x0~x1+x2 t.csv --seed 1 --out a.nc")?;
        run("fit x0~x1 t.csv --seed 1 --out b.nc")?;
        run("summary a.nc")?;
        run("predict a.nc new.csv")?;
        run("effects a.nc --slope x1")?;
        run("compare a.nc b.nc")?;
        run("report a.nc --out a.html")?;
    }
    Ok(())
}

/// Builds the program beside this one.
fn build() -> Result<PathBuf> {
    let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
    let arguments = ["build", "--quiet", "--workspace", "--bin", "flujo", "--profile", profile];
    if !Command::new(env!("CARGO")).args(arguments).status()?.success() {
        return Err("the program cannot be built".into());
    }
    Ok(std::env::current_exe()?.with_file_name(format!("flujo{}", std::env::consts::EXE_SUFFIX)))
}

fn run(program: &Path, folder: &Path, arguments: &str) -> Result<()> {
    let mut command = Command::new(program);
    let output =
        command.args(["--threads", "1"]).args(arguments.split(' ')).current_dir(folder).output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
