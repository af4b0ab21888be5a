//! The commands that start from a saved fit.

use flujo::io::{Archive, Extra};

use crate::{Folder, WIDE, agrees, normals};

fn with_line() -> Folder {
    let folder = Folder::new();
    folder.run(0, &format!("fit y~x line.csv {WIDE} --seed 1 --out line.nc"));
    folder
}

#[test]
fn predictions_and_effects_are_exact_from_the_file_alone() {
    let folder = with_line();
    std::fs::remove_file(folder.path("line.csv")).unwrap();
    folder.write("new.csv", "note,X\na,0.5\n\nb,10\n");
    let observed = folder.run(0, "predict line.nc new.csv --json").json();
    let expected = folder.run(0, "predict line.nc new.csv --json --expected").json();
    for (row, (x, line)) in [(0.5, 2), (10.0, 4)].into_iter().enumerate() {
        agrees(&observed[row], folder.exact(1.0, x, 1.0));
        agrees(&expected[row], folder.exact(1.0, x, 0.0));
        assert!(observed[row]["line"] == line && observed[row]["data"]["x"] == x);
    }
    let table = folder.run(0, "predict line.nc new.csv").out;
    assert!(table.starts_with("line    x") && table.lines().count() == 3, "{table}");

    let effect = |flags: &str| folder.run(0, &format!("effects line.nc --json {flags}")).json();
    agrees(&effect("--slope x")[0], folder.exact(0.0, 1.0, 0.0));
    agrees(&effect("--contrast x --at -1,2")[0], folder.exact(0.0, 3.0, 0.0));
    agrees(&effect("--along x --at 4,5")[1], folder.exact(1.0, 5.0, 0.0));
    agrees(&effect("--hold x=2")[0], folder.exact(1.0, 2.0, 0.0));
}

#[test]
fn many_rows_are_predicted_in_blocks_that_keep_their_places() {
    let folder = with_line();
    folder.write("new.csv", (0..2600).fold("x\n".to_owned(), |text, x| text + &format!("{x}\n")));
    let rows = folder.run(0, "predict line.nc new.csv --json --expected").json();
    assert!(rows.len() == 2600 && rows[2599]["variable"] == "y[2599]");
    agrees(&rows[2599], folder.exact(1.0, 2599.0, 0.0));
}

#[test]
fn a_predictor_named_as_a_statistic_keeps_a_column_of_its_own() {
    let folder = Folder::new();
    folder.write("named.csv", "y,mean\n1,0\n3,1\n2,2\n5,3\n4,4\n6,5\n");
    folder.run(0, "fit y~mean named.csv --seed 1 --out named.nc");
    let table = folder.run(0, "predict named.nc named.csv --csv").out;
    let header = table.lines().next().unwrap();
    assert!(
        header.starts_with("variable,mean,") && header.ends_with(",line,data.mean"),
        "{header}"
    );
    folder.refuses("effects named.nc --hold mean=1 --hold mean=2", "`mean` is held twice");
    folder.refuses("effects named.nc --along mean --at nan", "must be a finite number");
}

#[test]
fn successes_and_failures_give_the_trials_and_have_no_effect() {
    let folder = Folder::new();
    folder.write("counts.csv", "s,f,x\n100,300,0\n300,100,1\n");
    folder.run(0, "fit cbind(s,f)~x counts.csv --family binomial --seed 1 --out counts.nc");
    folder.refuses("effects counts.nc --slope f", "`f` is part of the outcome");
    let shares = folder.run(0, "effects counts.nc --along x --hold s=0 --hold f=1 --json").json();
    for (row, share) in shares.iter().zip([0.25, 0.75]) {
        assert!((row["mean"].as_f64().unwrap() - share).abs() < 0.005, "{row}");
    }
    folder.write("new.csv", "x\n1\n");
    folder.refuses("predict counts.nc new.csv", "number of trials is `s` + `f`");
}

#[test]
fn a_model_with_no_predictors_predicts_each_row() {
    let folder = Folder::new();
    folder.run(0, "fit y~1 line.csv --seed 1 --out mean.nc");
    folder.write("new.csv", "anything\n1\noops\n");
    assert_eq!(folder.run(0, "predict mean.nc new.csv --json").names(), ["y[0]", "y[1]"]);
}

#[test]
fn ids_keep_their_spelling_and_a_new_group_must_be_asked_for() {
    let folder = Folder::new();
    folder.run(0, "fit z~(1|g) line.csv --seed 1 --out groups.nc");
    folder.write("new.csv", "g\n007\n\n077\n");
    folder.refuses("predict groups.nc new.csv", "line 4: `g`");
    folder.refuses("predict groups.nc new.csv", "--new-groups");
    let rows = folder.run(0, "predict groups.nc new.csv --new-groups --expected --json").json();
    assert!(rows[1]["sd"].as_f64().unwrap() > 2.0 * rows[0]["sd"].as_f64().unwrap());

    folder.refuses("effects groups.nc --hold g=077", "--new-groups");
    let effect = folder.run(0, "effects groups.nc --hold g=077 --new-groups --json").json();
    assert!(effect[0]["sd"].as_f64().unwrap() > 2.0 * rows[0]["sd"].as_f64().unwrap());
    folder.refuses("effects groups.nc --along z", "there is no predictor `z`");
    folder.refuses("effects groups.nc --slope g", "use --contrast");
    folder.write("other.csv", "x\n1\n");
    assert!(!folder.run(2, "predict groups.nc other.csv").err.contains("--separator"));
}

#[test]
fn a_row_that_the_model_refuses_in_a_later_block_has_its_own_line() {
    let folder = Folder::new();
    folder.run(0, "fit z~(1|g) line.csv --seed 1 --out groups.nc");
    folder.write("new.csv", format!("g\n{}077\n", "007\n".repeat(2600)));
    folder.refuses("predict groups.nc new.csv", "new.csv: line 2602: `g` is `077`");
}

#[test]
fn new_dates_lie_on_the_axis_of_the_fit() {
    let folder = Folder::new();
    let row = |(day, noise): (usize, f64)| {
        format!("2024-01-{:02},{}\n", day + 1, day as f64 + 0.1 * noise)
    };
    folder.write(
        "days.csv",
        "day,y\n".to_owned() + &normals(30, 4).into_iter().enumerate().map(row).collect::<String>(),
    );
    folder.run(0, "fit y~day days.csv --seed 1 --out days.nc");
    folder.write("new.csv", "day\n2024-02-10 12:00\n");
    let predicted = folder.run(0, "predict days.nc new.csv --json").json();
    assert!((predicted[0]["mean"].as_f64().unwrap() - 40.5).abs() < 0.25, "{predicted:?}");
    folder.write("years.csv", "day\n2025\n");
    folder.refuses("predict days.nc years.csv", "in the fit it held dates");
}

#[test]
fn a_row_beyond_a_basis_is_refused_by_its_line() {
    let folder = Folder::new();
    folder.run(
        3,
        "fit y~hsgp(x) line.csv --seed 1 --warmup 50 --draws 20 --max-depth 4 --out curve.nc",
    );
    folder.write("new.csv", "x\n3\n\n1000\n");
    folder.refuses("predict curve.nc new.csv", "new.csv: line 4: `x` is 1000, but the process");
    folder.refuses("effects curve.nc --along x --at 3,1000", "error: `x` is 1000, but the process");
    folder.refuses("predict new.csv curve.nc", "the first argument must be a fit");
}

#[test]
fn categories_are_predicted_as_probabilities() {
    let folder = Folder::new();
    folder.write(
        "c.csv",
        "c,x\n".to_owned() + &"a,0\nb,0\nb,0\nc,0\na,1\na,1\nb,1\nc,1\n".repeat(50),
    );
    folder.run(0, "fit c~x c.csv --family categorical --seed 1 --out c.nc");
    folder.write("new.csv", "x\n0\n1\n");
    let output = folder.run(0, "predict c.nc new.csv --json");
    assert_eq!(output.names()[4], "c[1, b]");
    for (row, share) in output.json().iter().zip([0.25, 0.5, 0.25, 0.5, 0.25, 0.25]) {
        assert!((row["mean"].as_f64().unwrap() - share).abs() < 0.01, "{row}");
    }
}

#[test]
fn compare_ranks_fits_of_the_same_data_and_refuses_others() {
    let folder = with_line();
    folder.run(0, "fit y~1 line.csv --seed 1 --out mean.nc");
    let rows = folder.run(0, "compare mean.nc line.nc --json").json();
    assert!(rows[0]["model"] == "line" && rows[0]["weight"].as_f64().unwrap() > 0.95, "{rows:?}");
    folder.run(0, "fit z~1 line.csv --seed 1 --out other.nc");
    folder.refuses("compare mean.nc other.nc", "data");

    folder.run(0, "report line.nc --out one.html");
    folder.run(0, "report line.nc mean.nc --out two.html");
    assert!(folder.read("one.html").contains("<svg") && folder.read("two.html").contains("mean"));
}

#[test]
fn fits_that_dropped_different_rows_are_not_compared_though_their_outcomes_read_alike() {
    let folder = Folder::new();
    folder.write("gaps.csv", "y,u,v\n0,NA,1\n0,2,3\n0,1,NA\n0,4,2\n1,3,5\n1,1,1\n1,5,2\n");
    for name in ["u", "v"] {
        let flags = "--family bernoulli --drop-missing --seed 1";
        folder.run(0, &format!("fit y~{name} gaps.csv {flags} --out {name}.nc"));
    }
    folder.refuses("compare u.nc v.nc", "dropped different rows");
    assert!(folder.run(0, "summary u.nc").err.contains("after dropping 1"));
    folder.refuses("fit y~log(4-u) gaps.csv --drop-missing", "line 5: `u` is 4");
}

#[test]
fn further_groups_are_saved_on_request() {
    let folder = Folder::new();
    folder
        .run(0, "fit y~x line.csv --seed 1 --out all.nc --include predictive,log-likelihood,prior");
    let archive = Archive::open(folder.path("all.nc")).unwrap();
    assert_eq!(archive.extras.len(), Extra::ALL.len());
    assert_eq!(
        archive.extras[&Extra::LogLikelihood].get("y").unwrap().view().shape(),
        [4, 1000, 60]
    );
}

#[test]
fn stans_files_are_summarised_and_judged() {
    let folder = Folder::new();
    let chain = |name: &str, index: u64, shift: f64| {
        let draws = normals(1000, index).into_iter().map(|draw| format!("0,{}\n", draw + shift));
        folder.write(name, "lp__,theta.1\n".to_owned() + &draws.collect::<String>());
    };
    chain("1.csv", 5, 0.0);
    chain("2.csv", 6, 0.0);
    chain("3.csv", 7, 3.0);
    agrees(&folder.run(0, "summary 1.csv 2.csv --json").json()[0], (0.0, 1.0));
    let apart = folder.run(3, "summary 1.csv 3.csv --json");
    assert!(apart.json()[0]["r_hat"].as_f64().unwrap() > 1.5 && apart.err.contains("R-hat"));
    folder.run(3, "report 1.csv 3.csv --out stan.html");
    assert!(
        ["UNRELIABLE", "theta", "<svg"]
            .iter()
            .all(|words| folder.read("stan.html").contains(words))
    );
    folder.refuses("predict 1.csv line.csv", "1.csv");
    folder.refuses("compare 1.csv 2.csv", "log_lik");
}
