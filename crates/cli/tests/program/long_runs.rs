//! Checkpoints, stopping, and choosing what to keep.

use crate::Folder;

const FIT: &str = "fit z~x+(1|g) line.csv --seed 1 --json";

#[test]
fn a_checkpoint_is_extended_to_the_draws_of_one_run_and_refused_for_another_model() {
    let folder = Folder::new();
    folder.run(3, &format!("{FIT} --draws 30 --checkpoint run"));
    let whole = folder.run(0, &format!("{FIT} --draws 3000")).out;
    assert_eq!(folder.run(0, &format!("{FIT} --draws 3000 --checkpoint run")).out, whole);
    let on_disk = format!("{FIT} --draws 3000 --checkpoint run --memory 600kB");
    assert_eq!(folder.run(0, &on_disk).out, whole);
    let slope = |command: &str| folder.run(0, &format!("{command} --only x")).out;
    assert_eq!(slope("summary run --json"), slope(&on_disk));
    folder.refuses("fit y~x line.csv --seed 1 --checkpoint run", "checkpoint");
}

#[test]
fn only_the_chosen_variables_are_kept() {
    let folder = Folder::new();
    let output =
        folder.run(0, "fit y~x line.csv --seed 1 --json --keep x --keep sigma --out few.nc");
    assert_eq!(output.names(), ["x", "sigma"]);
    assert_eq!(folder.run(0, "summary few.nc --json").names(), ["x", "sigma"]);
}

#[test]
fn a_time_limit_stops_the_run() {
    let output = Folder::new().run(3, &format!("{FIT} --warmup 1000000 --time-limit 0.05s"));
    for words in ["No results", "the run is partial", "time limit"] {
        assert!(output.err.contains(words), "{}", output.err);
    }
}

#[test]
fn damage_to_a_checkpoint_is_told_of() {
    let (folder, command) = (Folder::new(), format!("{FIT} --draws 3000 --checkpoint run"));
    let whole = folder.run(0, &command).out;
    folder.write("run/flujo-0/draws-0-2.f64", "");
    let output = folder.run(0, &command);
    assert!(output.out == whole && output.err.contains("draws-0-2.f64` is torn"), "{}", output.err);
}

#[cfg(unix)]
#[test]
fn a_limit_on_the_size_of_files_is_an_error_that_keeps_the_checkpoint() {
    let (folder, fit) = (Folder::new(), "fit y~x line.csv --seed 1 --json");
    let mut command = std::process::Command::new("sh");
    command.args(["-c", r#"ulimit -f 40; exec "$@""#, "sh", env!("CARGO_BIN_EXE_flujo")]);
    command.args(fit.split(' ')).args(["--checkpoint", "run"]).current_dir(folder.path(""));
    let output = crate::Output::of(2, command.output().unwrap());
    assert!(output.err.contains("had saved is kept"), "{}", output.err);
    assert_eq!(folder.run(0, &format!("{fit} --checkpoint run")).out, folder.run(0, fit).out);
}

#[cfg(unix)]
#[test]
fn ctrl_c_prints_and_saves_the_draws_so_far() {
    stop_by("INT");
}

#[cfg(unix)]
#[test]
fn so_does_a_schedulers_request_to_end() {
    stop_by("TERM");
}

#[cfg(unix)]
fn stop_by(signal: &str) {
    use std::process::{Command, Stdio};

    let folder = Folder::new();
    let text = folder.read("line.csv");
    let rows = crate::normals(5000, 8).into_iter().map(|x| format!("{x},{},0,0\n", x.sin()));
    folder.write("long.csv", text + &rows.collect::<String>());
    let flags = "--family student-t --seed 1 --chains 2 --warmup 50 --draws 1000000";
    let mut command =
        folder.command(&format!("fit y~x long.csv {flags} --json --checkpoint run --out part.nc"));
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let has_draws = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        flujo::io::Checkpoint::read(folder.path("run")).is_ok_and(|trace| trace.draws() > 10)
    });
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    let output = crate::Output::of(3, child.wait_with_output().unwrap());
    let summary = folder.run(3, "summary part.nc --json");
    assert!(has_draws && summary.out == output.out);
    assert!(
        output.err.contains("cancelled") && summary.err.contains("cancelled"),
        "{}",
        summary.err
    );
}

#[cfg(feature = "mpi")]
#[test]
fn chains_over_ranks_give_the_results_of_one_process_once() {
    let folder = Folder::new();
    let over_ranks = |status, arguments: &str| {
        let mut command = std::process::Command::new("mpirun");
        let options = "-n 3 --allow-run-as-root --oversubscribe --bind-to none --timeout 120 \
                       --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1 \
                       --mca btl self,vader --mca btl_vader_single_copy_mechanism none";
        command.args(options.split(' '));
        command.arg(env!("CARGO_BIN_EXE_flujo")).args(arguments.split(' '));
        command.current_dir(folder.path("")).stdin(std::process::Stdio::null());
        crate::Output::of(status, command.output().unwrap())
    };
    let alone = folder.run(0, FIT).out;
    assert_eq!(over_ranks(0, &format!("{FIT} --checkpoint run --out ranks.nc")).out, alone);
    assert_eq!(folder.run(0, "summary ranks.nc --json").out, alone);
    let refused = over_ranks(2, &format!("{FIT} --out absent/fit.nc"));
    assert_eq!(refused.err.matches("error:").count(), 1, "{}", refused.err);
}
