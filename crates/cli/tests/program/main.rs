//! Runs the built program on simulated tables, and checks it against exact results.

mod fitting;
mod long_runs;
mod refusals;
mod saved;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use flujo::core::{Purpose, Seed};
use flujo::prelude::{Normal, Univariate};
use serde_json::Value;

/// Priors so wide that the posterior is that of flat ones.
const WIDE: &str =
    "--prior Intercept~Normal(0,100) --prior x~Normal(0,100) --prior sigma~HalfNormal(50)";
const ROWS: usize = 60;

fn normals(count: usize, index: u64) -> Vec<f64> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, index);
    Normal::STANDARD.draw_array(count, stream).unwrap().to_vec()
}

/// A folder with `line.csv`, whose columns are `x`, `y`, a group `g` and a response `z` to it.
struct Folder {
    folder: tempfile::TempDir,
    x: Vec<f64>,
    y: Vec<f64>,
}

impl Folder {
    fn new() -> Self {
        let x: Vec<_> = normals(ROWS, 0).iter().map(|x| 3.0 + x).collect();
        let y: Vec<_> =
            x.iter().zip(normals(ROWS, 1)).map(|(x, e)| 1.0 + 2.0 * x + 0.5 * e).collect();
        let (effects, noise) = (normals(10, 2), normals(ROWS, 3));
        let row = |row: usize| {
            let z = 2.0 * effects[row % 10] + noise[row];
            format!("{},{},{:03},{z}\n", x[row], y[row], row % 10)
        };
        let text = "x,y,g,z\n".to_owned() + &(0..ROWS).map(row).collect::<String>();
        let folder = Self { folder: tempfile::tempdir().unwrap(), x, y };
        folder.write("line.csv", text);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The program with these arguments, which are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flujo"));
        command.args(arguments.split(' ')).current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn run(&self, status: i32, arguments: &str) -> Output {
        Output::of(status, self.command(arguments).output().unwrap())
    }

    /// Expects bad input, no result, and a message with these words.
    #[track_caller]
    fn refuses(&self, arguments: &str, words: &str) {
        let output = self.run(2, arguments);
        assert!(
            output.out.is_empty() && output.err.contains(words),
            "{}{}",
            output.out,
            output.err
        );
    }

    /// The posterior mean and sd of `a` × intercept + `b` × slope + `c` × noise, under flat priors.
    fn exact(&self, a: f64, b: f64, c: f64) -> (f64, f64) {
        let n = ROWS as f64;
        let [x, y] = [&self.x, &self.y].map(|values| values.iter().sum::<f64>() / n);
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            self.x.iter().zip(&self.y).map(|(u, v)| term(u - x, v - y)).sum()
        };
        let spread = sum(&|u, _| u * u);
        let slope = sum(&|u, v| u * v) / spread;
        let variance = sum(&|u, v| (v - slope * u).powi(2)) / (n - 5.0);
        let leverage = a * a / n + (b - a * x).powi(2) / spread + c * c;
        (a * (y - slope * x) + b * slope, (variance * leverage).sqrt())
    }
}

struct Output {
    out: String,
    err: String,
}

impl Output {
    #[track_caller]
    fn of(status: i32, output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{out}{err}");
        Self { out, err }
    }

    fn json(&self) -> Vec<Value> {
        serde_json::from_str(&self.out).unwrap()
    }

    fn names(&self) -> Vec<String> {
        self.json().iter().map(|row| row["variable"].as_str().unwrap().to_owned()).collect()
    }
}

/// The mean and sd of a row are within 4 of their Monte Carlo standard errors of these.
#[track_caller]
fn agrees(row: &Value, (mean, sd): (f64, f64)) {
    let get = |key: &str| row[key].as_f64().unwrap();
    assert!((get("mean") - mean).abs() < 4.0 * get("mcse_mean"), "{row} against the mean {mean}");
    assert!((get("sd") - sd).abs() < 4.0 * get("mcse_sd"), "{row} against the sd {sd}");
}
