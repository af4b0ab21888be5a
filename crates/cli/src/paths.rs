//! Checks, before any work, that the outputs can be written and replace nothing that is read.

use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::Result;

/// Whether a path stands for standard input or output.
pub(crate) fn is_stream(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// What a regular file is on its disk, which links and other spellings share.
fn identity(path: &Path) -> Option<Handle> {
    // Opening a named pipe would disturb its writer.
    path.is_file().then(|| Handle::from_path(path).ok())?
}

/// Where a file that may not exist yet will be.
fn place(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// Each output comes with the flag that names it.
pub(crate) fn check(inputs: &[&PathBuf], outputs: &[(&str, Option<&PathBuf>)]) -> Result<()> {
    let outputs: Vec<_> = outputs.iter().filter_map(|&(flag, path)| Some((flag, path?))).collect();
    for (index, &(flag, path)) in outputs.iter().enumerate() {
        let refuse = |why: String| Err(format!("{flag} {} {why}", path.display()).into());
        if is_stream(path) {
            return refuse("must name a file, since the results go to standard output".into());
        }
        let file = identity(path);
        let is_it = |other: Option<Handle>| file.is_some() && other == file;
        for input in inputs {
            if is_it(if is_stream(input) { Handle::stdin().ok() } else { identity(input) }) {
                let input = input.display();
                return refuse(format!("would replace the input {input}; choose another name"));
            }
        }
        flujo::io::check_writable(path)?;
        for &(earlier, other) in &outputs[..index] {
            if is_it(identity(other)) || place(other) == place(path) {
                return refuse(format!("is also the file of {earlier}; choose another name"));
            }
        }
    }
    Ok(())
}
