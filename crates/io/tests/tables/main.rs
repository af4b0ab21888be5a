//! The table reader: every way of saving a table, what it refuses, and damaged input.

mod damage;
mod forms;
mod refusals;

use flujo_io::{ColumnUse, Table, TableError, TableReader};

fn read(reader: &TableReader, bytes: impl AsRef<[u8]>) -> Result<Table, TableError> {
    reader.read_from(bytes.as_ref(), "t.csv")
}

fn all() -> TableReader {
    TableReader::default()
}

fn asking(names: &[&str]) -> TableReader {
    all().columns(names)
}

/// A table of one column, `x`, beside one that is not used.
fn column(usage: ColumnUse, cells: &[&str]) -> Result<Table, TableError> {
    let rows: String = cells.iter().map(|cell| format!("a\t{cell}\n")).collect();
    read(&all().column("x", usage), format!("other\tx\n{rows}"))
}
