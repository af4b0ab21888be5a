//! `fit`: its answers, and where they go.

use std::fs::File;
use std::process::Stdio;

use flujo::io::Table;

use crate::{Folder, Output, WIDE, agrees};

#[test]
fn every_method_gives_the_exact_posterior_of_a_line() {
    let folder = Folder::new();
    for method in ["nuts", "metropolis", "smc", "laplace", "inla", "advi", "pathfinder"] {
        let output =
            folder.run(0, &format!("fit y~x line.csv {WIDE} --seed 1 --json --method {method}"));
        assert_eq!(output.names(), ["Intercept", "x", "sigma"]);
        let rows = output.json();
        agrees(&rows[0], folder.exact(1.0, 0.0, 0.0));
        agrees(&rows[1], folder.exact(0.0, 1.0, 0.0));
        let has_chains = ["nuts", "metropolis", "smc"].contains(&method);
        assert_eq!(rows[0]["r_hat"].is_null(), !has_chains, "{method}");
    }
}

#[test]
fn a_family_and_a_link_give_the_conjugate_posterior() {
    let folder = Folder::new();
    folder.write("counts.csv", "n\n30\n41\n38\n35\n");
    let output = folder.run(0, "fit n~1 counts.csv --family poisson --link identity --prior Intercept~Gamma(2,0.1) --seed 1 --json");
    agrees(&output.json()[0], (146.0 / 4.1, 146_f64.sqrt() / 4.1));
}

#[test]
fn prior_only_draws_from_the_prior() {
    let folder = Folder::new();
    let output = folder
        .run(0, "fit y~x line.csv --prior x~Normal(7,3) --prior-only --seed 1 --json --out p.nc");
    agrees(&output.json()[1], (7.0, 3.0));
    let again = folder.run(0, "summary p.nc --only x --json");
    assert!(again.err.contains("prior"), "{}", again.err);
    assert_eq!(again.json()[0], output.json()[1]);
}

#[test]
fn results_go_to_standard_output_and_the_rest_to_standard_error() {
    let folder = Folder::new();
    let output = folder.run(0, "fit y~x line.csv --seed 7");
    assert_eq!(output.out.lines().count(), 4, "{}", output.out);
    for words in ["line.csv: 60 rows", "numbers from", "Normal(", "seed 7"] {
        assert!(output.err.contains(words), "{}", output.err);
    }
    assert!(folder.run(0, "--version").out.contains(env!("CARGO_PKG_VERSION")));
    for command in ["fit", "summary", "predict", "effects", "compare", "report"] {
        assert!(
            folder
                .run(0, &format!("{command} --help"))
                .out
                .contains(&format!("  flujo {command} "))
        );
    }
}

#[test]
fn json_csv_and_the_exported_draws_hold_the_same_numbers() {
    let folder = Folder::new();
    let command = "fit y~x line.csv --seed 1 --chains 3 --draws 700 --warmup 300 --target-accept 0.85 --hdi 1";
    let rows = folder.run(0, &format!("{command} --json --export-draws draws.csv")).json();
    folder.write("summary.csv", folder.run(0, &format!("{command} --csv")).out);
    let [summary, draws] =
        ["summary.csv", "draws.csv"].map(|name| Table::read(folder.path(name)).unwrap());
    let keys = "mean sd hdi_lower hdi_upper mcse_mean mcse_sd ess_bulk ess_tail r_hat".split(' ');
    assert_eq!(rows[1].as_object().unwrap().len(), 10);
    keys.for_each(|key| assert_eq!(rows[1][key], summary.numbers(key).unwrap()[1]));
    let slopes = draws.numbers("x").unwrap();
    assert_eq!(slopes.len(), 2100);
    assert_eq!(rows[1]["hdi_upper"], slopes.iter().copied().fold(f64::MIN, f64::max));
}

#[test]
fn threads_standard_input_and_the_way_of_saving_change_nothing() {
    let folder = Folder::new();
    let fit = |rest: &str| folder.command(&format!("fit y~x --seed 1 --json {rest}"));
    let run = |command: &mut std::process::Command| Output::of(0, command.output().unwrap()).out;
    let expected = run(&mut fit("line.csv --threads 1"));
    assert_eq!(run(&mut fit("line.csv --threads 3")), expected);
    assert_eq!(run(fit("-").stdin(File::open(folder.path("line.csv")).unwrap())), expected);

    let text = folder.read("line.csv");
    let local = text.replace(',', ";").replace('.', ",").replace('\n', "\r\n").to_uppercase();
    let bytes = format!("\u{feff}Title\r\n{local}NA;1;;\r\n");
    folder.write("local.csv", bytes.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(run(&mut fit("local.csv --drop-missing")), expected);
    folder.write(
        "bare.csv",
        text.split_once('\n').unwrap().1.replace(',', "|") + "-9|1||\nThe end\n",
    );
    let flags = "--names x,y,g,z --separator | --missing -9 --drop-missing --last-line 61";
    assert_eq!(run(&mut fit(&format!("bare.csv {flags}"))), expected);
}

#[test]
fn an_unreliable_fit_is_printed_and_saved_and_stays_unreliable() {
    let folder = Folder::new();
    let fit = folder.run(3, "fit y~x line.csv --seed 1 --draws 20 --json --out short.nc");
    let summary = folder.run(3, "summary short.nc --json");
    assert_eq!(fit.out, summary.out);
    assert!(fit.err.contains("--draws") && summary.err.contains("ESS"), "{}", summary.err);
    assert_eq!(folder.run(3, "predict short.nc line.csv --json").json().len(), 60);
}

#[test]
fn a_closed_pipe_is_no_failure_and_the_fit_is_still_saved() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = folder.command("fit y~x line.csv --seed 1 --out fit.nc");
    let output = Output::of(0, command.stdout(writer).stderr(Stdio::piped()).output().unwrap());
    assert!(!output.err.contains("error") && folder.path("fit.nc").exists(), "{}", output.err);
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_save_loses_nothing() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/full", folder.path("full.nc")).unwrap();
    let mut command = folder.command("fit y~x line.csv --seed 1 --json --out full.nc");
    let output = Output::of(2, command.env("TMPDIR", folder.path("")).output().unwrap());
    let spare = output.err.split_once("saved to ").unwrap().1.split_once(" instead").unwrap().0;
    assert_eq!(folder.run(0, &format!("summary {spare} --json")).out, output.out);
}

#[test]
fn control_characters_in_labels_are_escaped() {
    let folder = Folder::new();
    let label = "b\u{1b}[2J\u{9b}\u{7}";
    let text = folder.read("line.csv").replace(",001,", &format!(",{label},")).replace(",0", ",a");
    folder.write("odd.csv", text.replace(",a.", ",0."));
    let fit = "fit z~C(g) odd.csv --seed 1 --out odd.nc";
    for command in
        [fit, "summary odd.nc --json", "predict odd.nc odd.csv", "effects odd.nc --along g"]
    {
        let output = folder.run(0, command);
        assert!(!(output.out + &output.err).contains(|c: char| c.is_control() && c != '\n'));
    }
    assert!(folder.run(0, "summary odd.nc --json").names().iter().any(|name| name.contains(label)));
}
