//! The comparison as HTML, for notebooks and reports.

use flujo_diagnostics::html_table;

use crate::Comparison;

impl Comparison {
    /// The table and its notes, as HTML.
    pub fn to_html(&self) -> String {
        html_table(&self.cells(), &self.notes.join("\n"))
    }

    /// Shows the table in an evcxr notebook, which calls this on the last value of a cell.
    pub fn evcxr_display(&self) {
        println!("EVCXR_BEGIN_CONTENT text/html\n{}\nEVCXR_END_CONTENT", self.to_html());
    }
}
