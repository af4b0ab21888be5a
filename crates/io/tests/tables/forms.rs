//! Each way of saving a table gives the clean file's columns.

use flujo_core::Data;
use flujo_io::{ColumnKind, ColumnUse, DecimalMark, Table};

use crate::{all, asking, column, read};

pub(crate) const NAMES: [&str; 5] = ["day", "site", "y", "n", "wet"];
pub(crate) const CLEAN: &str = "day,site,y,n,wet\n\
    1970-01-02,Cádiz,0.25,1200,TRUE\n\
    2000-03-01,north,-1.125,7,FALSE\n\
    1969-12-31,Cádiz,3,35,TRUE\n";

fn clean() -> Data {
    Data::new()
        .with("day", [1, 11_017, -1])
        .with("site", ["Cádiz", "north", "Cádiz"])
        .with("y", [0.25, -1.125, 3.0])
        .with("n", [1200, 7, 35])
        .with("wet", [1, 0, 1])
}

/// The clean table with each cell rewritten and another separator.
fn cells(separator: &str, cell: impl Fn(&str) -> String) -> String {
    rows(|_, row| row.split(',').map(&cell).collect::<Vec<_>>().join(separator))
}

fn rows(row: impl Fn(usize, &str) -> String) -> String {
    CLEAN.lines().enumerate().map(|(index, line)| row(index, line) + "\n").collect()
}

pub(crate) fn forms() -> Vec<String> {
    let quoted = |cell: &str| format!("\"{cell}\"");
    let named = |first: &'static str, name: fn(usize) -> String| {
        rows(move |index, row| if index == 0 { format!("{first}{row}") } else { name(index) + row })
    };
    vec![
        CLEAN.to_owned(),
        cells(";", str::to_owned),
        cells("\t", str::to_owned),
        cells(";", |cell| cell.replace('.', ",")),
        cells("\t", |cell| cell.replace('.', ",")),
        cells(",", |cell| quoted(&cell.replace('.', ","))),
        cells(";", quoted),
        cells(" , ", quoted),
        cells(",", |cell| format!(" {cell}\u{a0}")),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\n\n  \n,,,,\n"),
        CLEAN.replace('\n', ",\n"),
        rows(|index, row| format!("{row}{}", if index == 0 { "" } else { "," })),
        CLEAN.replace("TRUE", "True").replace("FALSE", "false"),
        CLEAN.replace("-1.125", "−1.125").replace("1200", "1.2E+03"),
        CLEAN.replacen('á', "a\u{301}", 1),
        CLEAN.replace("1970-01-02", "1970/01/02").replace("03-01", "03-01T02:00+02:00"),
        format!("sep=;\n{}", cells(";", str::to_owned)),
        format!("Rain by site,,,,\n,,,,\n{CLEAN}"),
        format!("Rain by site\nExported by,someone\n\n{CLEAN}"),
        named("\"\",", |row| format!("\"{row}\",")),
        named(",", |row| format!("{},", row - 1)),
        named("", |row| format!("\"{row}\",")),
        named("", |row| format!("r{row},")).replace(',', "\t"),
    ]
}

#[test]
fn every_form_in_every_encoding_and_line_end_gives_the_clean_columns() {
    for form in forms() {
        for end in ["\n", "\r\n", "\r"] {
            let text = form.replace('\n', end);
            let marked = format!("\u{feff}{text}");
            let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
                for reader in [asking(&NAMES), all()] {
                    let table =
                        read(&reader, bytes).unwrap_or_else(|error| panic!("{error}\n{form}"));
                    assert_eq!(table.data(), &clean(), "{form}");
                }
            }
        }
    }
}

#[test]
fn names_find_the_header_in_any_letter_case_and_other_columns_do_not_matter() {
    let others = ["note,note", "\"a, \"\"b\"\"\nc\",1.5", "5\" nail,oops", "NA,\"1,5\""];
    for text in [
        CLEAN.replace("day,site,y,n,wet", "DAY,Site,Y,N,Wet"),
        format!("Weather,,Rain,,\n{CLEAN}"),
        format!("y\n{CLEAN}"),
        rows(|index, row| format!("{row},{}", others[index])),
        rows(|index, row| format!("{},{row}", if index == 0 { "Y" } else { "9" })),
    ] {
        assert_eq!(read(&asking(&NAMES), &text).unwrap().data(), &clean(), "{text}");
    }
}

#[test]
fn a_title_may_hold_the_names_and_any_separator_or_quote() {
    let titles = [
        "Site",
        "Site§§§§",
        "Site§2024",
        "Site, by day; rain",
        "site; y",
        "Y, site",
        "y§site§a§b§c§d§e",
        "\"Site, y\" by day",
        "\"Rain by site",
    ];
    for (title, separator) in titles.iter().flat_map(|it| [",", ";", "\t"].map(|s| (it, s))) {
        let text =
            format!("{}\n{}", title.replace('§', separator), cells(separator, str::to_owned));
        for names in [&["site"][..], &["y"], &["site", "y"]] {
            let table = read(&asking(names), &text).unwrap_or_else(|it| panic!("{it}\n{text}"));
            assert_eq!(table.data(), read(&asking(names), CLEAN).unwrap().data(), "{text}");
        }
    }
    // Rows that a title spans by chance: through their decimal commas, or an empty last cell.
    for text in ["X, y\nx;y\n0,5;1\n1,5;2\n2,5;3\n", "Y, x\nx,y,note\n0,1,\n1,2,\n2,3,\n"] {
        assert_eq!(
            read(&asking(&["x", "y"]), text).unwrap().numbers("y").unwrap(),
            [1.0, 2.0, 3.0]
        );
    }
    // A label that is its column's name is no header.
    for text in ["male,g\nmale,a\nfemale,b\n", "male\nmale\nfemale\n", "male,2\nmale,1\nfemale,3\n"]
    {
        let table = read(&asking(&["male"]), text).unwrap();
        assert_eq!(table.labels("male").unwrap(), ["male", "female"]);
    }
}

#[test]
fn lines_are_the_files_own() {
    let text = "Title\n\nx,note\n1,\"two\nlines\"\n\nNA,\n3,\n4,\n";
    for end in ["\n", "\r\n", "\r"] {
        let table = read(&asking(&["x"]), text.replace('\n', end)).unwrap();
        assert_eq!(
            [0, 1, 2, 3, 4].map(|row| table.line(row)),
            [Some(4), Some(7), Some(8), Some(9), None]
        );
        let table = table.drop_missing();
        assert_eq!((table.numbers("x").unwrap(), table.dropped()), (&[1.0, 3.0, 4.0][..], 1));
        assert_eq!([0, 1, 2].map(|row| table.line(row).unwrap()), [4, 8, 9]);
    }
}

#[test]
fn a_long_file_is_read_across_the_pieces_in_which_it_arrives() {
    let row = |row: u32| format!("\"é\r\n{}\";{row},5\r\n", row % 3);
    let text = "g;x\r\n".to_owned() + &(0..40_000).map(row).collect::<String>();
    let table = read(&all(), text).unwrap();
    assert!(
        table.numbers("x").unwrap().iter().copied().eq((0..40_000).map(|row| f64::from(row) + 0.5))
    );
    assert_eq!(table.labels("g").unwrap()[39_998], "é\r\n2");
    assert_eq!(table.line(39_999), Some(80_000));
}

#[test]
fn a_file_may_have_no_header_or_one_column() {
    let table = read(&all(), "0.5, 2\n1.5, 3\n").unwrap();
    assert_eq!(table.data(), &Data::new().with("V1", [0.5, 1.5]).with("V2", [2, 3]));
    let table = read(&all().names(["x", "g"]), "0,5;a\n1,5;b\n").unwrap();
    assert_eq!(table.data(), &Data::new().with("x", [0.5, 1.5]).with("g", ["a", "b"]));
    for (reader, text) in [
        (all(), "x\n0,5\n1,25\n"),
        (asking(&["x"]), "x\n0,5\n1,25\n"),
        (all().names(["x"]), "0,5\n1,25\n"),
        (all().first_line(2).last_line(4), "\"Title\nx\n0.5\n1.25\nSource: none\n"),
    ] {
        assert_eq!(read(&reader, text).unwrap().numbers("x").unwrap(), [0.5, 1.25], "{text}");
    }
}

#[test]
fn one_cell_anywhere_or_an_option_settles_the_decimal_mark() {
    let x = |reader, text| read(&reader, text).unwrap().numbers("x").unwrap().to_vec();
    assert_eq!(x(all(), "x;y\n1,234;2\n5;0,25\n"), [1.234, 5.0]);
    assert_eq!(x(asking(&["x"]), "x;y\n1,234;2\n5;0,25\n"), [1.234, 5.0]);
    assert_eq!(x(asking(&["x"]), "x;y\n1.234;2\n5;0.25\n"), [1.234, 5.0]);
    assert_eq!(x(all(), "x,y\n1.234,2\n"), [1.234]);
    assert_eq!(
        x(all().decimal(DecimalMark::Point), "x\n1,234\n1'000'000.5\n"),
        [1234.0, 1_000_000.5]
    );
    assert_eq!(x(all().decimal(DecimalMark::Comma), "x\n1.234\n-1 000,5\n"), [1234.0, -1000.5]);
    assert_eq!(x(all().decimal(DecimalMark::Either), "x\n1.234\n1,234\n"), [1.234, 1.234]);
}

#[test]
fn missing_values_have_their_usual_spellings() {
    let table = column(ColumnUse::Any, &["1", "", "NA", "n/a", "NaN", "#N/A", "NULL", "None", "."])
        .unwrap();
    assert_eq!(table.drop_missing().numbers("x").unwrap(), [1.0]);
    let table = column(ColumnUse::Any, &["None", "Na", "NA", "", "some"]).unwrap();
    assert_eq!(table.labels("x").unwrap(), ["None", "Na", "", "", "some"]);
    let table = read(&all().missing(["-999"]), "x,g\n-999,EU\n1,NA\n").unwrap().drop_missing();
    assert_eq!(table.data(), &Data::new().with("x", [1]).with("g", ["NA"]));
}

#[test]
fn times_lie_on_one_axis_whatever_else_the_file_holds() {
    let table =
        column(ColumnUse::Any, &["2024-02-29", "2024-02-29 06:00", "2024-02-29T18:00:00.0"])
            .unwrap();
    assert_eq!(table.numbers("x").unwrap(), [19_782.0, 19_782.25, 19_782.75]);
    assert_eq!(table.kind("x"), Some(ColumnKind::Dates));
    assert_eq!(Table::days("2024-02-29T00:00-06:00"), Some(19_782.25));
    assert_eq!(Table::days("2023-02-29"), None);
}

#[test]
fn categories_stay_apart_and_words_stay_labels() {
    for ids in [
        &["007", "7"][..],
        &["1", "2a"],
        &["1.1", "1.10"],
        &["1e3", "1000"],
        &["9007199254740993", "9007199254740992"],
    ] {
        assert_eq!(column(ColumnUse::Categories, ids).unwrap().labels("x").unwrap(), ids);
    }
    assert_eq!(
        column(ColumnUse::Categories, &["10", "2", "2.0"]).unwrap().numbers("x").unwrap(),
        [10.0, 2.0, 2.0]
    );
    assert_eq!(
        column(ColumnUse::Categories, &["true", "FALSE"]).unwrap().numbers("x").unwrap(),
        [1.0, 0.0]
    );
    assert_eq!(column(ColumnUse::Labels, &["10", "2"]).unwrap().labels("x").unwrap(), ["10", "2"]);
    for labels in [
        &["a", "b", "1"][..],
        &["18-24", "25-34", "65+"],
        &["<18", "18-64", "65+"],
        &["≤30", ">30"],
        &["AA", "Aa", "aa"],
        &[&["None"; 1200][..], &["Some"]].concat(),
        &["F", "T"],
        &["+", "-"],
        &["inf", "sup"],
        &["5 mg", "10 mg"],
    ] {
        assert_eq!(column(ColumnUse::Any, labels).unwrap().labels("x").unwrap(), labels);
    }
}

#[test]
fn a_table_prints_how_it_was_read() {
    let table = read(&all(), format!("Rain\n{}", CLEAN.replace("35", "NA"))).unwrap();
    let expected = "t.csv: 3 rows; the header is on line 2
  day   dates from 1969-12-31 to 2000-03-01, as days since 1970-01-01
  site  2 labels: Cádiz, north
  y     numbers from -1.125 to 3
  n     numbers from 7 to 1200; 1 missing
  wet   TRUE and FALSE, as 1 and 0";
    assert_eq!(table.to_string(), expected);
}
