//! What could be misread is refused, with its line and its cause.

use flujo_io::{ColumnUse, DecimalMark, Table, TableError};

use crate::{all, asking, column, read};

#[track_caller]
fn refused(result: Result<Table, TableError>, words: &str) {
    let message = result.expect_err(words).to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_bad_cell_never_makes_a_numeric_column_a_factor() {
    for bad in
        ["oops", "1O", "#DIV/0!", "<0.5", "(1.5)", "1.5-", "１２", "1e999", "TRUE", "1 2", "--1"]
    {
        let words = format!("`{bad}` (line 3, column `x`) is not a plain number");
        for usage in [ColumnUse::Any, ColumnUse::Numbers] {
            refused(column(usage, &["1", bad]), &words);
            refused(column(usage, &["1", bad, "2.5"]), &words);
        }
    }
    refused(column(ColumnUse::Any, &["?", "-", "n.d.", "#REF!", "4"]), "`?` (line 2");
    refused(column(ColumnUse::Any, &["kg", "1", "2"]), "`kg` (line 2");
    refused(column(ColumnUse::Any, &["unknown", "unknown", "unknown", "1"]), "`unknown` (line 2");
    refused(
        column(ColumnUse::Any, &["TRUE", "flase", "FALSE"]),
        "`flase` (line 3, column `x`) is not TRUE",
    );
    refused(column(ColumnUse::Numbers, &["a", "b"]), "`a` (line 2, column `x`) is text");
    for place in [0, 998, 999, 1000, 2999] {
        let mut cells = vec!["1"; 3000];
        cells[place] = "oops";
        refused(column(ColumnUse::Any, &cells), &format!("`oops` (line {},", place + 2));
    }
}

#[test]
fn a_column_of_decorated_numbers_or_local_dates_is_no_factor() {
    for cells in [["$5", "$7.50"], ["12%", "15%"]] {
        refused(column(ColumnUse::Any, &cells), "is not a plain number");
    }
    let times: Vec<_> = (1..20).map(|hour| format!("{hour}:30")).collect();
    refused(
        column(ColumnUse::Any, &times.iter().map(String::as_str).collect::<Vec<_>>()),
        "`1:30`",
    );
    let weights: Vec<_> = (1..20).map(|weight| format!("{weight} kg")).collect();
    refused(
        column(ColumnUse::Any, &weights.iter().map(String::as_str).collect::<Vec<_>>()),
        "`1 kg`",
    );
    for date in [
        "01/02/2024",
        "1/2/24",
        "31.01.2024",
        "31 Jan 2024",
        "Jan 31, 2024",
        "2024-01",
        "2024-02-30",
    ] {
        refused(column(ColumnUse::Any, &[date, date]), "is not a date in the form 2024-01-31");
    }
    refused(column(ColumnUse::Any, &["2024-01-01 10:00Z", "2024-01-01 10:00"]), "offset from UTC");
}

#[test]
fn a_mark_that_may_separate_thousands_is_not_guessed() {
    refused(
        column(ColumnUse::Any, &["1,234", "5"]),
        "`1,234` (line 2, column `x`) could have a decimal",
    );
    refused(read(&all(), "x;y\n1.234;5\n"), "`1.234` (line 2, column `x`) could have a decimal");
    refused(column(ColumnUse::Any, &["0,25", "0.5"]), "has a comma and `0.5` (line 3");
    refused(column(ColumnUse::Any, &["0,25", "1.200"]), "has a comma and `1.200` (line 3");
    refused(read(&asking(&["x"]), "x,y\n\"1,200\",0.5\n"), "has a comma and `0.5`");
    for grouped in ["1,234.5", "1.234,5", "1\u{a0}234,5", "1,234,567"] {
        refused(column(ColumnUse::Any, &[grouped]), "has thousands separators");
    }
    refused(read(&all().decimal(DecimalMark::Point), "x\n0,250\n"), "with a decimal point");
    refused(read(&all().decimal(DecimalMark::Comma), "x\n12.5\n"), "with a decimal comma");
}

#[test]
fn broken_rows_are_refused_by_line() {
    let xy = asking(&["x", "y"]);
    refused(read(&xy, "x,y\n1,2\n3\n4,5\n"), "line 3 (`3`) ends after 1 of the table's 2 cells");
    refused(read(&xy, "x,y\n1,2\n\nSource: none\n"), "line 4 (`Source: none`)");
    refused(read(&xy, "x,y\n1,0,25\n2,0,5\n"), "line 2 has 3 cells");
    refused(read(&xy, "x,y,z\n1,2,\"a\n3,4,b\n"), "quote that opens on line 2");
    refused(read(&xy, "x,y,z\n1,2,\"a\n3,4,\"b\"\n"), "quote that opens on line 2");
    refused(read(&xy, b"x,y,z\n1,2,a\n3,4,C\xe1diz\n"), "line 3 is not text in UTF-8");
    refused(read(&xy, "x,y,z\n1,2,\"a\n3,4,b\n5,6,c\"\n"), "quote that opens on line 2");
    refused(read(&xy, "x;y\n1;2;0\n3;5;1\n"), "line 2 has 3 cells");
    refused(read(&xy, "x,y\n"), "no rows");
    refused(read(&xy, " \n"), "empty");
    refused(Table::read("no such file.csv"), "no such file.csv: cannot be read");
    refused(xy.read_from(std::io::repeat(b'x'), "endless"), "longer than the limit");
}

#[test]
fn an_empty_last_cell_does_not_hide_a_stray_separator() {
    let xy = asking(&["x", "y"]);
    for text in [
        "x,y,\n1,5,2,\n3,4,\n",
        "x,y,\n1,5,2,\n3,5,4,\n",
        "x,y,note\n1,5,2,\n3,4,\n",
        "x,y,note\n1,5,2,,\n3,4,,\n5,6,a,\n",
    ] {
        refused(read(&xy, text), "put quotes around");
        refused(read(&xy, text), "line 2 has");
    }
    for text in ["x,y\n1,2,\n3,4\n", "x,y,note\n1,2,a,\n3,4,,\n", "x,y,\n1,2,,\n3,4,a\n"] {
        assert_eq!(read(&xy, text).unwrap().numbers("y").unwrap(), [2.0, 4.0]);
    }
}

#[test]
fn names_must_pick_one_column_each() {
    refused(read(&asking(&["mas"]), "mass,g\n1,a\n"), "did you mean `mass`?");
    refused(read(&asking(&["mas", "g"]), "Title\nmass;g\n1;a\n"), "did you mean `mass`?");
    refused(read(&asking(&["x"]), "x,x\n1,2\n"), "column 1 (`x`) or column 2 (`x`)");
    refused(read(&asking(&["age"]), "Age,AGE\n1,2\n"), "column 1 (`Age`) or column 2 (`AGE`)");
    refused(read(&asking(&["x", "X"]), "X,y\n1,2\n"), "there is no column `x`");
    refused(read(&all(), "5.1,setosa\n4.9,setosa\n"), "could be a header or a row");
}

#[test]
fn labels_that_are_probably_one_are_not_split_quietly() {
    refused(column(ColumnUse::Any, &["New York", "New\u{a0} York"]), "differ only in");
    for other in ["male", "Male.", "Ｍａｌｅ"] {
        refused(column(ColumnUse::Any, &["Male", "Female", other]), "differ only in");
        refused(column(ColumnUse::Categories, &["Male", other]), "differ only in");
        let kept = column(ColumnUse::Labels, &["Male", other]).unwrap();
        assert!(kept.to_string().contains("are read as different labels"));
    }
}

#[test]
fn a_row_of_totals_is_not_data() {
    let rows = "g,x\na,1\nb,2\nc,4\nd,8\ne,10\n";
    let several = ["Total,25\nMean,5\n", "Mean,5\nSD,3.9\nN,5\n"];
    let single = ["Total,25\n", "Grand total:,25\nSource,\n", ",25\n", "Mean,5\n"];
    for last in single.into_iter().chain(several) {
        refused(
            read(&asking(&["x"]), format!("{rows}{last}")),
            "line 7 looks like a row of totals",
        );
    }
    refused(read(&all(), "day,x\n2024-01-01,1\n2024-01-02,2\nTotal,3\n"), "row of totals");
    let rows_with = |reader, last| read(&reader, format!("{rows}{last}")).unwrap().rows();
    assert_eq!(rows_with(all().last_line(6), "Total,25\n"), 5);
    assert_eq!(rows_with(all().last_line(7), "Total,25\n"), 6);
    assert_eq!(rows_with(all(), "Total,12\n"), 6);
    assert_eq!(rows_with(all(), "a,25\n"), 6);
    let ratings = "rating,year\naverage,2001\ngood,2002\npoor,2003\naverage,2004\n";
    assert_eq!(read(&all(), ratings).unwrap().rows(), 4);
    assert_eq!(column(ColumnUse::Any, &["1", "2", "3"]).unwrap().rows(), 3);
}

#[test]
fn a_missing_value_is_named_by_line_and_column() {
    let check = |text| read(&all(), text).and_then(|table| table.check_complete().map(|()| table));
    refused(check("x,g\n1,a\n\n2,\nNA,b\n"), "line 4 has no value in column `g` (2 of 3 rows");
    refused(check("x,g\n1,\n2,\n"), "column `g` has no values");
}
