//! What the comments at the head of Stan's CSV say of the rows below.

use std::collections::HashMap;

/// The first value of each `key = value`, with its line.
#[derive(Default)]
pub(super) struct Settings(HashMap<String, (String, usize)>);

impl Settings {
    /// Takes a comment without its `#`.
    pub(super) fn note(&mut self, comment: &str, line: usize) {
        if let Some((key, value)) = comment.split_once('=') {
            // A spreadsheet pads every line to the same number of cells.
            let value = value.split([' ', '(', ',', ';', '\t', '"']).find(|word| !word.is_empty());
            let value = value.unwrap_or_default().to_ascii_lowercase();
            self.0.entry(key.trim().to_owned()).or_insert((value, line));
        }
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|(value, _)| value.as_str())
    }

    fn count(&self, key: &str) -> Option<usize> {
        self.text(key)?.parse().ok()
    }

    /// The method and its line, unless it gives draws from the posterior.
    pub(super) fn other_method(&self) -> Option<&(String, usize)> {
        let is_exact = |name| matches!(name, "sample" | "sampling" | "generate_quantities");
        self.0.get("method").filter(|(name, _)| !is_exact(name.as_str()))
    }

    /// The iterations of warm-up. RStan's names for the counts differ from CmdStan's.
    pub(super) fn warmup(&self) -> Option<usize> {
        match self.text("algorithm") {
            Some("fixed_param") => Some(0),
            _ => self.count("num_warmup").or(self.count("warmup")),
        }
    }

    /// The rows of warm-up, if the comments tell.
    pub(super) fn warmup_rows(&self) -> Option<usize> {
        match self.text("save_warmup")? {
            "1" | "true" => self.rows(self.warmup()?),
            "0" | "false" => Some(0),
            _ => None,
        }
    }

    /// The rows of draws in a finished run, if the comments tell.
    pub(super) fn draw_rows(&self) -> Option<usize> {
        let in_rstan = || self.count("iter")?.checked_sub(self.warmup()?);
        self.rows(self.count("num_samples").or_else(in_rstan)?)
    }

    /// The first iteration is kept, and then every `thin`-th.
    fn rows(&self, iterations: usize) -> Option<usize> {
        let thin = self.count("thin").unwrap_or(1);
        (thin > 0).then(|| iterations.div_ceil(thin))
    }

    pub(super) fn greatest_depth(&self) -> Option<usize> {
        self.count("max_depth").or(self.count("max_treedepth"))
    }
}
