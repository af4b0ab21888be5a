//! Writing a file so that it is either whole or as it was.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::FileError;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Has `fill` write to a temporary file beside `path`, flushes that to the disk, and renames it.
///
/// A failure or a crash leaves an earlier file as it was. That file's permissions carry over, and a
/// symbolic link is followed. A device or a pipe, which cannot be replaced, is simply written to.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("note.txt");
/// flujo_io::write_atomically(&path, |out| out.write_all(b"whole"))?;
/// assert!(flujo_io::write_atomically(&path, |_| Err(std::io::Error::other("no room"))).is_err());
/// assert_eq!(std::fs::read(&path)?, b"whole");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the folder is missing, the path is a folder or is read-only, or `fill` or the disk fails.
pub fn write_atomically(
    path: impl AsRef<Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let path = path.as_ref();
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out).and_then(|()| out.flush())
    };
    let write = || {
        let Some((temporary, target)) = prepare(path)? else {
            return fill(&OpenOptions::new().write(true).open(path)?);
        };
        fill(temporary.as_file())?;
        temporary.as_file().sync_all()?;
        temporary.persist(&target)?;
        // The file is in place by now, and not every system can flush a folder.
        let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
        Ok(())
    };
    write().map_err(|cause| FileError::Write { path: path.to_owned(), cause })
}

/// Checks that [`write_atomically`] could begin, so that a long job can fail before it starts.
///
/// # Errors
///
/// If the folder is missing or closed to writing, or the path is a folder or is read-only.
pub fn check_writable(path: impl AsRef<Path>) -> Result<(), FileError> {
    let path = path.as_ref();
    prepare(path).map(drop).map_err(|cause| FileError::Write { path: path.to_owned(), cause })
}

/// A temporary file and the path that it is to take, unless `path` is a device or a pipe.
fn prepare(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        found => Some(found?),
    };
    let last = path.as_os_str().as_encoded_bytes().last();
    let is_folder = last.is_none_or(|&last| std::path::is_separator(last.into()));
    let refuse = |kind, reason: &str| Err(io::Error::new(kind, reason));
    if is_folder || old.as_ref().is_some_and(fs::Metadata::is_dir) {
        return refuse(io::ErrorKind::IsADirectory, "it is a folder; name a file in it");
    } else if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok(None);
    } else if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return refuse(io::ErrorKind::PermissionDenied, "it is read-only; choose another name");
    }
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    let links = std::iter::successors(Some(path.to_owned()), follow);
    let target = links.take(MOST_LINKS + 1).last().unwrap_or_default();
    if !folder_of(&target).is_dir() {
        return refuse(io::ErrorKind::NotFound, "its folder does not exist; create that first");
    }
    // A file that is opened in the ordinary way has the ordinary permissions.
    let create = |name: &Path| OpenOptions::new().write(true).create_new(true).open(name);
    let temporary =
        tempfile::Builder::new().prefix(".flujo-").make_in(folder_of(&target), create)?;
    if let Some(old) = old {
        // Some file systems have no permissions to set.
        let _ = temporary.as_file().set_permissions(old.permissions());
    }
    Ok(Some((temporary, target)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
