//! What a model asks of a column, which a reader of tables needs to know.

/// How a column will be used, which decides what its cells may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColumnUse {
    /// As its cells suggest. It holds labels only if words outnumber the other cells, both counted
    /// as they stand and with each distinct one counted once, and do so in its first 1,000 values
    /// too. Otherwise a cell that is not a number is an error.
    #[default]
    Any,
    /// As numbers, which dates and `TRUE` and `FALSE` also give.
    Numbers,
    /// To tell groups apart. Plain numbers stay numbers, so that 2 sorts before 10, and `TRUE` and
    /// `FALSE` are 1 and 0; with any other cell, such as `007` or `2a`, all are labels as written.
    Categories,
    /// As labels, whatever they look like. Only this keeps `Male` and `male` apart without an error.
    Labels,
}
