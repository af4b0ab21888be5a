//! Fits in files: loaded with their models, or read without one.

mod formulas;
mod hand_written;
mod without_model;

use std::path::PathBuf;

use flujo::prelude::*;
use tempfile::NamedTempFile;

fn saved(fit: &Fit, settings: Save) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fit.save_with(&file, settings).unwrap();
    file
}

fn quickly(model: &Model) -> Fit {
    model.fit(Nuts::default().seed(1).chains(2).draws(200)).unwrap()
}

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "saved/files", name].iter().collect()
}

#[track_caller]
fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{text}");
}
