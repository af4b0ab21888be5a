//! Runs the example `course`, which checks itself.

use std::process::Command;

use crate::Result;

/// The first argument is the folder of data, unless it is an analysis's id. The rest are ids.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let is_id = |word: &String| {
        word.strip_prefix(['W', 'G', 'w', 'g']).is_some_and(|number| number.parse::<u8>().is_ok())
    };
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["run", "--release", "--package", "flujo-examples", "--example", "course", "--"]);
    if arguments.first().is_some_and(|first| !is_id(first)) {
        cargo.arg("--data");
    }
    if cargo.args(arguments).status()?.success() {
        Ok(())
    } else {
        Err("the course did not pass".into())
    }
}
