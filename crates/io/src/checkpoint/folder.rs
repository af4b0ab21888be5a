//! The folder itself: its lock, and which of its files are a checkpoint's.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use flujo_core::SampleError;
use tempfile::TempDir;

use super::state::{SAFE, SLOTS};
use super::{failure, manifest, refused, rows};

/// A process that was killed a moment ago may still hold the lock, so it is tried this often.
const TRIES: usize = 20;

pub(super) struct Folder {
    /// None for a temporary one.
    given: Option<PathBuf>,
    temporary: OnceLock<TempDir>,
    /// The system releases its lock when the process dies.
    lock: OnceLock<File>,
}

impl Folder {
    pub(super) fn new(path: &Path) -> Self {
        Self { given: Some(path.to_owned()), temporary: OnceLock::new(), lock: OnceLock::new() }
    }

    pub(super) fn scratch() -> Self {
        Self { given: None, temporary: OnceLock::new(), lock: OnceLock::new() }
    }

    pub(super) fn is_scratch(&self) -> bool {
        self.given.is_none()
    }

    pub(super) fn is_claimed(&self) -> bool {
        self.lock.get().is_some()
    }

    pub(super) fn path(&self) -> &Path {
        self.given.as_deref().or(self.temporary.get().map(TempDir::path)).unwrap_or(Path::new(""))
    }

    pub(super) fn claim(&self) -> Result<(), SampleError> {
        if self.is_claimed() || self.temporary.get().is_some() {
            return Ok(());
        }
        let Some(folder) = &self.given else {
            let made = tempfile::Builder::new().prefix("flujo-").tempdir();
            let made =
                made.map_err(|error| failure("make a folder in", &std::env::temp_dir(), error))?;
            self.temporary.get_or_init(|| made);
            return Ok(());
        };
        if folder.as_os_str().is_empty() || folder.is_file() {
            return Err(refused(folder, "is not a folder; name one, which need not exist yet"));
        }
        fs::create_dir_all(folder).map_err(|error| failure("make", folder, error))?;
        let path = folder.join("flujo.lock");
        let file = File::options().append(true).create(true).open(&path);
        let file = file.map_err(|error| failure("open", &path, error))?;
        for _ in 0..TRIES {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                // Some file systems of clusters have no locks. The checksums still guard the draws.
                Err(TryLockError::Error(error)) if error.kind() != ErrorKind::Unsupported => {
                    return Err(failure("lock", &path, error));
                }
                _ => {
                    self.lock.get_or_init(|| file);
                    return Ok(());
                }
            }
        }
        Err(refused(
            folder,
            "is in use by another run, or by a fit whose draws are there; wait for it to end, or \
             use another folder",
        ))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Closing would not release it while a child process that is starting shares the file.
        let _ = self.lock.get().map(File::unlock);
    }
}

/// A file of draws, after its round and chain.
type DrawsFile = ((usize, usize), PathBuf);

pub(super) fn draws(folder: &Path) -> Result<Vec<DrawsFile>, SampleError> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.map_err(|error| failure("list", folder, error))?;
    let ours =
        |entry: fs::DirEntry| Some((rows::place(entry.file_name().to_str()?)?, entry.path()));
    Ok(entries.into_iter().filter_map(ours).collect())
}

/// The files that a run may have written, in an order in which they can safely be removed.
fn files(folder: &Path) -> Result<Vec<PathBuf>, SampleError> {
    let states = [SAFE].into_iter().chain(SLOTS).map(|name| folder.join(name));
    let all = states.chain(draws(folder)?.into_iter().map(|(_, path)| path));
    let all = all.chain([folder.join(manifest::NAME)]);
    Ok(all.filter(|path| path.symlink_metadata().is_ok()).collect())
}

/// Removes a run, and its folder if that is then empty.
pub(super) fn clear(folder: &Path) -> Result<(), SampleError> {
    for path in files(folder)? {
        fs::remove_file(&path).map_err(|error| failure("remove", &path, error))?;
    }
    let _ = fs::remove_dir(folder);
    Ok(())
}

/// Makes way for a new run, without touching a file that no run wrote.
pub(super) fn prepare(folder: &Path, holds_run: bool) -> Result<(), SampleError> {
    if holds_run {
        clear(folder)?;
    }
    fs::create_dir_all(folder).map_err(|error| failure("make", folder, error))?;
    files(folder)?.first().map_or(Ok(()), |path| {
        Err(refused(path, "is in the way, and has no manifest; move it, or use another folder"))
    })
}

/// A file's bytes, if it exists.
pub(super) fn contents(path: &Path) -> Result<Option<Vec<u8>>, SampleError> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).map_err(|error| failure("read", path, error)),
    }
}
