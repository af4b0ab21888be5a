//! Properties over random and damaged tables.

use flujo_core::{Column, Data};
use flujo_io::{ColumnUse, DecimalMark};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::forms::{NAMES, forms};
use crate::{all, asking, read};

const PIECES: [&[u8]; 16] = [
    b"",
    b"\"",
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b" ",
    b".",
    b"-",
    b"\0",
    b"\xff\xfe",
    b"\xc3\xa9",
    b"NA",
    b"e9999",
    b"y",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_table_gives_whole_columns_or_an_error(
        form in select(forms()),
        edits in vec((any::<Index>(), 0..12_usize, select(&PIECES[..])), 1..6),
    ) {
        let mut bytes = form.into_bytes();
        for (place, length, piece) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + length * length / 4), piece.iter().copied());
        }
        let other = all().column("y", ColumnUse::Categories).decimal(DecimalMark::Comma).first_line(2);
        for reader in [all(), asking(&NAMES), all().names(NAMES), other] {
            match read(&reader, &bytes) {
                Err(error) => prop_assert!(error.to_string().starts_with("t.csv: ")),
                Ok(table) => {
                    let table = table.drop_missing();
                    prop_assert!(table.check_complete().is_ok() && !table.to_string().is_empty());
                    for (_, column) in table.data().iter() {
                        let length = match column {
                            Column::Numbers(numbers) => numbers.len(),
                            Column::Labels(labels) => labels.len(),
                        };
                        prop_assert_eq!(length, table.rows());
                    }
                }
            }
        }
    }

    #[test]
    fn short_numbers_far_down_a_column_are_rounded_as_rust_rounds_them(
        cells in vec("-?[0-9]{0,9}\\.?[0-9]{1,8}", 10),
        mark in select(&[".", ","][..]),
    ) {
        let text = format!("x\n0.5\n{}{}", "1\n".repeat(1000), cells.join("\n")).replace('.', mark);
        let table = read(&all().separator(b';').last_line(2000), text).unwrap();
        for (cell, value) in cells.iter().zip(&table.numbers("x").unwrap()[1001..]) {
            prop_assert_eq!(value.to_bits(), cell.parse::<f64>().unwrap().to_bits());
        }
    }

    #[test]
    fn any_numbers_and_labels_come_back_exactly(
        rows in vec((prop::num::f64::NORMAL, "[a-c][a-c,;\t\n\" ]{0,6}[a-c]"), 1..8),
        separator in select(&[",", ";", "\t"][..]),
        mark in select(&[".", ","][..]),
    ) {
        let row = |(x, g): &(f64, String)| {
            let (x, g) = (format!("{x:e}").replace('.', mark), g.replace('"', "\"\""));
            format!("\"{x}\"{separator}\"{g}\"\n")
        };
        let text = format!("x{separator}g\n{}", rows.iter().map(row).collect::<String>());
        let (x, g): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let table = read(&asking(&["x"]).column("g", ColumnUse::Labels), text).unwrap();
        prop_assert_eq!(table.data(), &Data::new().with("x", x).with("g", g));
    }
}
