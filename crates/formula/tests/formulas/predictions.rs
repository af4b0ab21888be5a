use flujo_core::Data;

use crate::{assert_close, data, expected, gaussian, point, with_priors};

#[test]
fn what_was_learned_from_the_training_rows_is_frozen() {
    let data =
        Data::new().with("y", [1, 3, 2, 5]).with("x", [1, 2, 4, 9]).with("g", ["b", "a", "c", "a"]);
    let regression = gaussian("y ~ scale(x) + g", &data);
    let row = |g| Data::new().with("x", [6]).with("g", [g]);
    let design = regression.design_of("mu", &row("c")).unwrap();
    assert_close(&design.values, &[1.0, 0.648_885_684_523, 0.0, 1.0], "design");
    let draw = point(&regression, |name| if name == "g[c]" { 10.0 } else { 1.0 });
    let simulation = |g| regression.simulation().posterior(&draw).data(row(g));
    assert_close(&expected(simulation("c"), "y"), &[11.648_885_684_523], "mean");

    assert_eq!(regression.new_rows(&row("d")).unwrap_err().row(), Some(("g", 0)));
    assert!(simulation("d").run().unwrap_err().to_string().contains("`d`"));
    assert!(
        simulation("d").new_groups().run().unwrap_err().to_string().contains("only a group effect")
    );
}

#[test]
fn new_rows_outside_a_term_s_range_are_refused() {
    for (right, x, words) in [
        ("log(z)", -1.0, "finite"),
        ("bs(z, df=4)", 3.5, "upper_bound"),
        ("hsgp(z)", 9.0, "covering"),
    ] {
        let regression = gaussian(&format!("real ~ {right}"), &data());
        let (draw, rows) = (point(&regression, |_| 1.0), Data::new().with("z", [1.0, x]));
        let error = regression.simulation().posterior(&draw).data(rows).run().unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    let wide = gaussian("real ~ hsgp(z, covering=[0, 9])", &data());
    wide.simulation().data(Data::new().with("z", [9.0])).draws(1).run().unwrap();
}

#[test]
fn a_new_row_is_refused_exactly_where_the_process_would_refuse_it() {
    let data = Data::new().with("y", [1, 3, 2, 5]).with("x", [0, 3, 5, 8]);
    for (settings, accepted) in
        [("", 11), (", covering=[0, 12]", 17), (", c=1.5", 13), (", period=7", 41)]
    {
        let regression = gaussian(&format!("y ~ hsgp(x{settings})"), &data);
        let is_accepted = |x: i32| {
            let rows = Data::new().with("x", [4, x]);
            let error = regression.new_rows(&rows).err();
            assert_eq!(error.is_some(), regression.simulation().data(rows).draws(1).run().is_err());
            error.inspect(|error| assert_eq!(error.row(), Some(("x", 1)))).is_none()
        };
        assert_eq!((-20..=20).filter(|&x| is_accepted(x)).count(), accepted, "{settings}");
    }
}

#[test]
fn an_id_is_found_whether_it_comes_as_text_or_as_a_number() {
    let data = Data::new().with("y", [1, 3, 2, 5]).with("id", ["007", "12", "007", "12"]);
    let regression = gaussian("y ~ 0 + (1 | id)", &data);
    let draw = point(&regression, |name| if name == "1|id[007]" { 5.0 } else { 1.0 });
    for rows in [Data::new().with("id", [12, 7]), Data::new().with("id", ["12.0", "7"])] {
        let rows = regression.new_rows(&rows).unwrap();
        assert_eq!(
            expected(regression.simulation().posterior(&draw).data(rows).new_groups(), "y"),
            [1.0, 5.0]
        );
    }
}

#[test]
fn labels_that_only_read_as_one_number_stay_apart() {
    let data = Data::new().with("y", [1, 3, 2, 5]).with("id", ["1.1", "20", "1.1", "20"]);
    let rows = |ids: [&str; 2]| Data::new().with("id", ids);
    let (groups, common) = (gaussian("y ~ (1 | id)", &data), gaussian("y ~ C(id)", &data));
    for new in ["1.10", "2E1"] {
        let read = groups.new_rows(&rows([new, "1.1"])).unwrap();
        assert_eq!(read.get("id"), rows([new, "1.1"]).get("id"));
        let error = common.new_rows(&rows([new, "1.1"])).unwrap_err().to_string();
        assert!(error.contains(&format!("`{new}`, which is none of the levels")), "{error}");
    }
    let error = groups.new_rows(&rows(["020", "20"])).unwrap_err().to_string();
    assert!(error.contains("both read as the level `20`"), "{error}");

    // Levels that came as numbers have no spelling.
    let doses = gaussian("y ~ (1 | id)", &data.with("id", [0.5, 1.0, 0.5, 1.0]));
    let read = doses.new_rows(&rows(["0.50", "none"])).unwrap();
    assert_eq!(read.get("id"), rows(["0.5", "none"]).get("id"));
}

#[test]
fn a_new_combination_is_a_new_group() {
    let data = Data::new()
        .with("y", [1, 3, 2, 5])
        .with("school", ["a", "a", "b", "b"])
        .with("class", [1, 2, 1, 1]);
    let priors = ["1|school_sigma ~ 3", "1|school:class_sigma ~ 4"];
    let regression = with_priors("y ~ 0 + (1 | school/class)", &priors).on(&data).unwrap();
    let rows = Data::new().with("school", ["b", "b", "c", "b", "b"]).with("class", [1, 2, 1, 2, 1]);
    let given = point(&regression, |name| if name == "1|school:class[b:1]" { 7.0 } else { 1.0 });
    let simulation = || regression.simulation().posterior(&given).expected();
    let error =
        simulation().data(Data::new().with("school", ["b"]).with("class", [2])).run().unwrap_err();
    assert!(
        error.to_string().contains("`b:2`") && error.to_string().contains("new_groups"),
        "{error}"
    );

    let means: Vec<_> = (0..300)
        .map(|seed| expected(simulation().data(rows.clone()).new_groups().seed(seed), "y"))
        .collect();
    assert!(means.iter().all(|mean| mean[0] == 8.0 && mean[4] == 8.0 && mean[1] == mean[3]));
    let spread =
        |row: usize| ndarray::Array1::from_iter(means.iter().map(|mean| mean[row])).std(1.0);
    assert!((spread(1) / 4.0 - 1.0).abs() < 0.15 && (spread(2) / 5.0 - 1.0).abs() < 0.15);
}

#[test]
fn a_column_may_be_both_numbers_and_groups() {
    let regression = gaussian("real ~ 0 + k + (1 | k)", &data());
    let draw = point(&regression, |name| if name == "1|k[10]" { 0.5 } else { 1.0 });
    let simulation =
        |k: [u8; 2]| regression.simulation().posterior(&draw).data(Data::new().with("k", k));
    assert_eq!(expected(simulation([10, 2]), "real"), [10.5, 3.0]);
    assert!(simulation([10, 3]).run().is_err());
    assert_eq!(expected(simulation([3, 10]).new_groups(), "real")[1], 10.5);
}

#[test]
fn a_new_group_gets_correlated_effects() {
    let priors = ["1|a_sigma ~ 1", "x|a_sigma ~ 2"];
    let regression = with_priors("real ~ 0 + (x | a)", &priors).on(&data()).unwrap();
    let one = point(&regression, |name| {
        if matches!(name, "a_corr[1, x]" | "a_corr[x, 1]") { -0.6 } else { 1.0 }
    });
    let labels: Vec<_> = (0..4000).map(|group| format!("new{group}")).collect();
    let rows = Data::new().with("a", labels).with("x", vec![1.0; 4000]);
    let means =
        expected(regression.simulation().posterior(&one).data(rows).new_groups().seed(1), "real");
    let variance = ndarray::Array1::from(means).var(1.0);
    assert!((variance / (1.0 + 4.0 - 2.0 * 0.6 * 2.0) - 1.0).abs() < 0.08, "{variance}");
}
