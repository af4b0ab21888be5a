//! Stan's CSV, in the ways that it is misread.

use flujo_core::{Role, Trace};
use flujo_io::write_draws;
use ndarray::array;

use crate::{add, example, read};

fn trace(text: &str) -> Trace {
    read(&[text]).unwrap().posterior
}

fn refusal(texts: &[&str]) -> String {
    read(texts).unwrap_err().to_string()
}

fn first_draw(trace: &Trace) -> Vec<(String, f64)> {
    let elements = trace.variables().iter().flat_map(|draws| draws.elements());
    elements.map(|(name, draws)| (name, draws[[0, 0]])).collect()
}

#[test]
fn elements_are_placed_by_the_indices_in_their_names() {
    let expected = array![[[[11.0, 12.0, 13.0], [21.0, 22.0, 23.0]]]].into_dyn();
    for text in [
        "m.1.1,m.2.1,m.1.2,m.2.2,m.1.3,m.2.3\n11,21,12,22,13,23\n",
        "m.2.3,m.1.1,x,m.1.2,m.2.2,m.1.3,m.2.1\n23,11,0,12,22,13,21\n",
    ] {
        assert_eq!(trace(text).get("m").unwrap().view(), expected);
    }
}

#[test]
fn complex_tuple_and_stray_columns_are_kept() {
    let header =
        "z.real,z.imag,t:1,t:2.1,t:2.2,w.1.real,u.1:2.1,b.2,b.99999999999,c,c.1,d.0,\"r[2,1]\"";
    let names = [
        "z.real",
        "z.imag",
        "t:1",
        "t:2[0]",
        "t:2[1]",
        "w.real[0]",
        "u:2[0, 0]",
        "b.2",
        "b.99999999999",
        "c",
        "c.1",
        "d.0",
        "r[2,1]",
    ];
    let expected: Vec<_> = names.into_iter().map(String::from).zip((1..).map(f64::from)).collect();
    assert_eq!(first_draw(&trace(&format!("{header}\n1,2,3,4,5,6,7,8,9,10,11,12,13"))), expected);
}

#[test]
fn warm_up_is_counted_from_the_comments() {
    let file = |saves: &str, warmup: &str, adaptation: &str| {
        format!(
            "# method = sample (Default)\n#   num_samples = 7\n#   num_warmup = 5\n#   save_warmup = \
             {saves}\n#   thin = 2\nlp__,x\n{warmup}{adaptation}0,1\n0,2\n# a remark\n0,3\n0,4\n#\n"
        )
    };
    for adaptation in ["# Adaptation terminated\n# Step size = 0.5\n", ""] {
        let saved = ["1", "true"].map(|saves| file(saves, "0,-1\n0,-2\n0,-3\n", adaptation));
        let unsaved = ["0", "false", "0 (Default)"].map(|saves| file(saves, "", adaptation));
        for text in saved.iter().chain(&unsaved) {
            for text in [text.clone(), text.replace('\n', "\r\n")] {
                assert_eq!(trace(&text).element("x").unwrap(), array![[1.0, 2.0, 3.0, 4.0]]);
            }
        }
    }
    let rstan = "# iter=3\n# warmup=1\n# save_warmup=1\n# thin=1\nx\n9\n1\n2\n";
    assert_eq!(trace(rstan).element("x").unwrap(), array![[1.0, 2.0]]);
    assert_eq!(trace("x\n9\n1\n2").draws(), 3);
    assert!(refusal(&[&file("0", "0,-1\n", "")]).contains("5 draws, but the comments say 4"));
}

#[test]
fn rounded_and_non_finite_numbers_load() {
    let read = trace("p.1,p.2,p.3,a,b,c,d\n0.333333,0.333333,0.333333,nan,-nan,inf,-inf\n");
    let values: Vec<_> = first_draw(&read).iter().map(|element| element.1.to_string()).collect();
    assert_eq!(values[2..], ["0.333333", "NaN", "NaN", "inf", "-inf"]);
}

#[test]
fn faulty_files_are_refused_with_their_file_and_line() {
    for (texts, expected) in [
        (&["# a\nx,y\n1,2\n3"][..], "0.csv`, line 4: with 1 of 2 cells, the row is cut short"),
        (&["x,y\n1,2\n3,"], "0.csv`, line 3: the row is cut short"),
        (&["# num_samples = 3\nx,y\n1,2\n3,1.5"], "0.csv`, line 4: the row is cut short"),
        (&["x,y\n1,2,3\n"], "0.csv`, line 2: there are 3 cells under 2 names"),
        (&["x,y\n1,2\nx,y\n"], "0.csv`, line 3: `x` is \"x\""),
        (
            &["# m\n# method = variational\nx\n1\n"],
            "0.csv`, line 2: this is the output of `variational`",
        ),
        (&["lp__,log_p__,log_g__,x\n0,0,0,1\n"], "0.csv`, line 1: this is the output of"),
        (&["x,y\n1,2\n", "#\nx,z\n1,3\n"], "1.csv`, line 2: column 2 is `z`, but in"),
        (&["x\n1\n2\n", "x\n1\n"], "1.csv` has a chain of 1 draws"),
        (&["x\n1\nnan\n", "# b\nx\n1\nnan\n"], "1.csv` has the same draws as"),
        (&["x,y\n1,2\n#NAME?,4\n"], "line 3: `x` is \"#NAME?\""),
        (&["x,x\n1,2\n"], "line 1: two columns are named `x`"),
        (&["1,2\n3,4\n"], "line 1: the names of the columns are missing"),
        (
            &["# num_warmup = 9\n# save_warmup = 1\nx\n1\n"],
            "line 4: the file ends within the warm-up",
        ),
        (&["chain,draw,x\n1,1,5\n2,1,6\n1,2,7\n2,2,8\n"], "rows of its chains mixed"),
    ] {
        assert!(refusal(texts).contains(expected), "{}", refusal(texts));
    }
}

#[test]
fn columns_without_a_name_are_passed_over() {
    assert_eq!(trace("\"\",x,\n\"first\",1.5,\n"), trace("x\n1.5\n"));
}

#[test]
fn an_unfinished_chain_loads_with_a_note() {
    let archive = read(&["# num_samples = 9\nx\n1\n2\n"]).unwrap();
    assert!(archive.notes[0].ends_with("is unfinished, with 2 of 9 draws."));
}

#[test]
fn the_samplers_columns_take_arvizs_names() {
    let header = "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__,x";
    let read = trace(&format!("{header}\n-7,0.9,0.5,2,3,0,8,1.5\n-6,0.1,0.5,1,1,1,9,2.5\n"));
    let names: Vec<_> = read.statistics().map(|statistic| statistic.0).collect();
    let expected = "lp acceptance_rate step_size tree_depth n_steps diverging energy";
    assert_eq!(
        (names.join(" "), read.divergences(), read.variables().len()),
        (expected.into(), 1, 1)
    );
}

#[test]
fn only_a_trace_in_which_nothing_moves_is_taken_to_be_stuck() {
    let role = |text| trace(text).get("c").unwrap().variable().role;
    assert_eq!(role("x,c\n0.1,0.5\n0.2,0.5\n"), Role::Derived);
    assert_eq!(role("x,c\n0.1,0\n0.1,0\n"), Role::Parameter);
}

#[test]
fn exported_draws_read_back_with_their_chains() {
    let (mut own, mut bytes) = (example().posterior, Vec::new());
    add(&mut own, "chain", Role::Parameter, vec![]);
    write_draws(&own, &mut bytes).unwrap();
    let back = read(&[bytes]).unwrap().posterior;
    assert_eq!((first_draw(&back), back.divergences()), (first_draw(&own), 2));
    assert!(own.variables().iter().zip(back.variables()).all(|(a, b)| a.flat() == b.flat()));
}
