#![doc = include_str!("../README.md")]

mod archive;
mod atomic;
mod checkpoint;
mod error;
mod export;
mod foreign;
mod netcdf;
mod stan;
mod table;

pub use archive::{Archive, Extra};
pub use atomic::{check_writable, write_atomically};
pub use checkpoint::Checkpoint;
pub use error::FileError;
pub use export::{CsvWriter, write_draws};
pub use table::{
    ColumnKind, ColumnUse, DecimalMark, Table, TableCell, TableError, TableProblem, TableReader,
};
