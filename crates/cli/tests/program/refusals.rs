//! Bad input ends with status 2 and a message that gives the place and the way out.

use crate::Folder;

#[test]
fn errors_about_a_row_give_the_files_line_and_the_column() {
    let folder = Folder::new();
    folder
        .write("t.csv", "Title\n\nx,n,w,v\nNA,1,1,1\n\n2,3,2,2\n-1,2.5,oops,\"1,200\"\n4,5,4,4\n");
    folder.refuses("fit n~x t.csv", "line 4 has no value in column `x`");
    folder.refuses("fit n~x t.csv", "--drop-missing");
    folder.refuses("fit n~x t.csv --drop-missing --family poisson", "line 7: `n`");
    folder.refuses("fit n~log(x) t.csv --drop-missing", "line 7: `");
    folder.refuses("fit n~w t.csv", "`oops` (line 7, column `w`)");
    folder.refuses("fit n~w t.csv", "--labels \"w\"");
    folder.refuses("fit n~w t.csv", "--missing \"oops\"");
    folder.refuses("fit n~v t.csv", "--decimal");
    folder.write("regions.csv", "y,region\n1,EU\n2,NA\n");
    folder.refuses("fit region~y regions.csv", "--family bernoulli");
    folder.refuses("fit y~region regions.csv", "if NA is a label, give --missing \"\"");
}

#[test]
fn slips_on_the_command_line_are_named() {
    let folder = Folder::new();
    folder.refuses("fit y~x+ line.csv", "^");
    folder.refuses("fit line.csv y~x", "the formula comes first");
    folder.refuses("fit y~xx line.csv", "did you mean `x`");
    folder.refuses("fit y~x absent.csv", "absent.csv");
    folder.refuses("fit y~x line.csv --family poison", "poisson");
    folder.refuses("fit y~x line.csv --prior w~Normal(0,1)", "`w`");
    folder.refuses("fit y~x line.csv --prior-only --draws 0", "--draws");
    folder.refuses("fit y~x line.csv --method smc --checkpoint run", "--method nuts");
    folder.refuses("fit y~x line.csv --chains 0", "chains");
    folder.refuses("fit y~x line.csv --method laplace --warmup 10", "--warmup");
    folder.refuses("fit y~x line.csv --time-limit soon", "10m");
    folder.refuses("fit y~x line.csv --out fit.csv", "--export-draws");
    folder.refuses("fit y~x line.csv --out fit.html", "flujo report");
    folder.refuses("fit y~x line.csv --names x,y,g,z", "--first-line 2");
    folder.refuses("fit y~x line.csv --names x,y,g,z,w", "--names must list");
    folder.refuses("summary line.nc", "line.nc");
}

#[test]
fn an_output_that_cannot_be_written_fails_before_any_work() {
    let folder = Folder::new();
    for path in ["absent/fit.nc", ".", "line.csv/fit.nc"] {
        let output = folder.run(2, &format!("fit y~x line.csv --out {path}"));
        assert!(output.out.is_empty() && output.err.starts_with("error"), "{}", output.err);
    }
    folder.refuses("fit y~x line.csv --out a --export-draws ./a", "also the file of --out");
}

#[cfg(unix)]
#[test]
fn no_output_replaces_an_input_under_any_name() {
    let folder = Folder::new();
    let before = folder.read("line.csv");
    std::fs::create_dir(folder.path("sub")).unwrap();
    std::fs::hard_link(folder.path("line.csv"), folder.path("hard")).unwrap();
    std::os::unix::fs::symlink("line.csv", folder.path("soft")).unwrap();
    for name in ["line.csv", "sub/../line.csv", "hard", "soft"] {
        for command in [
            "fit y~x line.csv --out",
            "fit y~x soft --export-draws",
            "report line.csv --out",
            "predict fit.nc line.csv --export-draws",
        ] {
            folder.refuses(&format!("{command} {name}"), "would replace the input");
        }
    }
    let input = std::fs::File::open(folder.path("line.csv")).unwrap();
    let output =
        crate::Output::of(2, folder.command("fit y~x - --out hard").stdin(input).output().unwrap());
    assert!(output.err.contains("would replace the input"));
    assert_eq!(folder.read("line.csv"), before);
}
