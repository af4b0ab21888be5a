//! A folder in which a run is kept as it proceeds. `docs/long-runs.md` gives the format.

mod folder;
mod manifest;
mod rows;
mod state;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use flujo_core::{
    Keeping, Manifest, RunWarning, SampleError, Snapshot, Stop, Store, Trace, TraceError,
    WarningKind,
};
use ndarray::Array2;

use folder::Folder;
use rows::{Rows, Tail};
use state::{Header, SAFE, SLOTS};

/// What was written outlives the process at once, but the machine only after it is synchronised.
/// That is slow, so it is done after this much work, or fifty times what it last took.
const UNSYNCHRONISED: Duration = Duration::from_secs(30);

/// A checkpoint folder, as a [`Store`]. It touches nothing until a run opens it, and is then
/// locked until it is dropped or the process dies. Other files in the folder are left alone.
pub struct Checkpoint {
    folder: Arc<Folder>,
    /// The number of fits before this one, of which it is the sequel.
    index: usize,
    book: Mutex<Book>,
}

/// What is known of the files.
#[derive(Default)]
struct Book {
    /// The numbers in a row.
    width: usize,
    /// The manifest's checksum.
    manifest: u32,
    /// By round and chain.
    tails: HashMap<(usize, usize), Tail>,
    sequence: u64,
    /// The slot to write next.
    slot: usize,
    is_synchronised: bool,
    /// The work that a loss of power would undo, up to when it was last counted.
    at_risk: Duration,
    counted: Option<Instant>,
    last_sync: Duration,
    /// A file that was found to be torn or damaged.
    damaged: Option<PathBuf>,
}

impl Checkpoint {
    /// The checkpoint in this folder, which is made if need be.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self::within(Arc::new(Folder::new(folder.as_ref())), 0)
    }

    /// A place for draws in the system's temporary folder, which is removed when dropped.
    pub fn scratch() -> Self {
        Self::within(Arc::new(Folder::scratch()), 0)
    }

    /// The place in the same folder for a run that follows from this one, such as a finer refit.
    pub fn sequel(&self) -> Self {
        Self::within(self.folder.clone(), self.index + 1)
    }

    /// Removes the sequels that an earlier run left, if this process has opened the folder.
    ///
    /// # Errors
    ///
    /// If a file cannot be removed.
    pub fn remove_sequels(&self) -> Result<(), SampleError> {
        let mut sequel = self.sequel();
        while self.folder.is_claimed()
            && manifest::read(&sequel.path()).is_ok_and(|it| it.is_some())
        {
            folder::clear(&sequel.path())?;
            sequel = sequel.sequel();
        }
        Ok(())
    }

    /// The draws that every chain has saved in a folder, with no need of the model, and even while
    /// the run goes on. If they do not fit in memory, they are [stored](Trace::stored).
    ///
    /// # Errors
    ///
    /// If the folder has no draws yet, is damaged, or has a later format.
    pub fn read(folder: impl AsRef<Path>) -> Result<Trace, SampleError> {
        let (mut next, mut latest) = (Self::new(&folder), None);
        let mut is_superseded = false;
        while let Some((manifest, snapshot)) = next.load()? {
            let part = Arc::new(next);
            (next, is_superseded) = (part.sequel(), true);
            if let Some(Snapshot { rounds, run, .. }) = snapshot
                && let Some((round, draws)) = rounds.first()
                && let Some(&length @ 1..) = draws.iter().min()
            {
                latest = Some((part, manifest, *round, draws.len(), length, run));
                is_superseded = false;
            }
        }
        let Some((part, manifest, round, chains, draws, run)) = latest else {
            return Err(refused(folder.as_ref(), "holds no draws that are whole; run the fit"));
        };
        let invalid = |error: TraceError| refused(folder.as_ref(), &format!("is invalid: {error}"));
        let (mut trace, mut column) = (Trace::new(chains, draws), 0);
        for variable in manifest.variables {
            let size = variable.size();
            trace.insert_stored(variable, part.clone(), round, column).map_err(invalid)?;
            column += size;
        }
        let all: Vec<_> = (0..draws).collect();
        for (name, column) in manifest.statistics.iter().zip(column..) {
            let (mut values, columns) = (vec![0.0; chains * draws], column..column + 1);
            for (chain, values) in values.chunks_mut(draws).enumerate() {
                Store::read(&*part, round, chain, &all, std::slice::from_ref(&columns), values)?;
            }
            let values = Array2::from_shape_vec((chains, draws), values).expect("it has that size");
            trace.insert_statistic(name, values).map_err(invalid)?;
        }
        trace.run = run;
        if is_superseded {
            let evidence = "the draws are partial: a fit that is to replace them had only begun";
            trace.run.warnings.push(RunWarning::new(WarningKind::Partial, evidence, "resume it"));
            trace.run.partial = Some(Stop::Unfinished);
        }
        match trace.load(1) {
            Err(TraceError::Memory { .. }) => Ok(trace),
            loaded => loaded.map_err(invalid),
        }
    }

    fn within(folder: Arc<Folder>, index: usize) -> Self {
        Self { folder, index, book: Mutex::default() }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join(format!("flujo-{}", self.index))
    }

    fn book(&self) -> MutexGuard<'_, Book> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows(&self, round: usize, chain: usize, width: usize) -> Rows {
        Rows { path: self.path().join(rows::name(round, chain)), width }
    }

    /// The checksum of a chain's first rows, which is known unless the run has gone back.
    fn tail(&self, round: usize, chain: usize, count: usize) -> Result<Tail, SampleError> {
        let book = self.book();
        let (known, width) = (book.tails.get(&(round, chain)).copied(), book.width);
        drop(book);
        if let Some(tail) = known.filter(|tail| tail.draws == count) {
            return Ok(tail);
        }
        let tail = self.rows(round, chain, width).tail(count)?;
        let tail =
            tail.ok_or_else(|| refused(&self.path(), "lost draws during the run; run it again"))?;
        self.book().tails.insert((round, chain), tail);
        Ok(tail)
    }

    /// The manifest, and the latest snapshot that is whole and whose draws are.
    fn load(&self) -> Result<Option<(Manifest, Option<Snapshot>)>, SampleError> {
        let path = self.path();
        let Some((manifest, checksum)) = manifest::read(&path)? else { return Ok(None) };
        let (mut found, mut torn) = (Vec::new(), None);
        for (slot, name) in SLOTS.into_iter().chain([SAFE]).enumerate() {
            let file = path.join(name);
            match folder::contents(&file)?.map(|bytes| state::parse(&bytes)) {
                Some(Some(state)) => found.push((slot, state)),
                Some(None) => torn = Some(file),
                None => {}
            }
        }
        if !found.is_empty() && found.iter().all(|(_, (header, _))| header.manifest != checksum) {
            return Err(manifest::damaged(&path));
        }
        found.sort_by_key(|(slot, (header, _))| (std::cmp::Reverse(header.sequence), *slot));
        let mut book = self.book();
        *book = Book::new(&manifest, checksum);
        book.sequence = found.first().map_or(0, |(_, (header, _))| header.sequence);
        (book.is_synchronised, book.damaged) = (path.join(SAFE).exists(), torn);
        'found: for (slot, (header, state)) in found {
            if header.manifest != checksum {
                continue;
            }
            for (&place, &tail) in &header.tails() {
                let rows = self.rows(place.0, place.1, book.width);
                if rows.tail(tail.draws)? != Some(tail) {
                    book.damaged = Some(rows.path);
                    continue 'found;
                }
            }
            (book.tails, book.slot) = (header.tails(), usize::from(slot == 0));
            book.at_risk = Duration::from_millis(header.milliseconds_at_risk);
            let snapshot = header.into_snapshot(manifest.seed, state);
            return Ok(Some((manifest, Some(snapshot))));
        }
        // Little work is lost by beginning again, unless some was ever synchronised.
        match book.is_synchronised {
            false => Ok(Some((manifest, None))),
            true => Err(refused(
                &path,
                "is damaged: its draws or states do not match their checksums; restore it from a \
                 copy, or remove it to begin again",
            )),
        }
    }
}

impl Book {
    fn new(manifest: &Manifest, checksum: u32) -> Self {
        let (width, counted) = (manifest.width(), Some(Instant::now()));
        Self { width, manifest: checksum, counted, ..Self::default() }
    }
}

impl Store for Checkpoint {
    fn purpose(&self) -> Keeping {
        match self.index {
            _ if self.folder.is_scratch() => Keeping::Scratch,
            0 => Keeping::Checkpoint,
            _ => Keeping::Sequel,
        }
    }

    fn open(&self) -> Result<Option<(Manifest, Option<Snapshot>)>, SampleError> {
        self.folder.claim()?;
        self.load()
    }

    fn damage(&self) -> Option<String> {
        let file = self.book().damaged.clone()?;
        Some(format!("the checkpoint's `{}` is torn, damaged or missing", file.display()))
    }

    fn begin(&self, manifest: &Manifest) -> Result<(), SampleError> {
        self.folder.claim()?;
        let path = self.path();
        folder::prepare(&path, manifest::read(&path)?.is_some())?;
        let checksum = if self.folder.is_scratch() { 0 } else { manifest::write(&path, manifest)? };
        *self.book() = Book::new(manifest, checksum);
        Ok(())
    }

    fn append(
        &self,
        round: usize,
        chain: usize,
        first: usize,
        rows: &[f64],
    ) -> Result<(), SampleError> {
        let (tail, width) = (self.tail(round, chain, first)?, self.book().width);
        let tail = self.rows(round, chain, width).append(tail, rows)?;
        self.book().tails.insert((round, chain), tail);
        Ok(())
    }

    fn commit(&self, snapshot: &Snapshot, is_milestone: bool) -> Result<(), SampleError> {
        let mut header =
            Header::new(snapshot, |round, chain, draws| self.tail(round, chain, draws))?;
        let (path, mut book, now) = (self.path(), self.book(), Instant::now());
        let since = book.counted.replace(now).map_or(Duration::ZERO, |then| now - then);
        book.at_risk += since;
        let synchronises = book.at_risk > UNSYNCHRONISED.max(50 * book.last_sync)
            || is_milestone && book.is_synchronised;
        book.sequence += 1;
        (header.sequence, header.manifest) = (book.sequence, book.manifest);
        header.milliseconds_at_risk =
            if synchronises { 0 } else { book.at_risk.as_millis() as u64 };
        let (tails, width) = (header.tails(), book.width);
        state::write(&path.join(SLOTS[book.slot]), &header, &snapshot.state)?;
        book.slot = 1 - book.slot;
        if synchronises {
            for &(round, chain) in tails.iter().filter(|it| it.1.draws > 0).map(|it| it.0) {
                self.rows(round, chain, width).synchronise()?;
            }
            state::write_safely(&path.join(SAFE), &header, &snapshot.state)?;
            (book.is_synchronised, book.at_risk, book.last_sync) =
                (true, Duration::ZERO, now.elapsed());
        }
        if snapshot.run.partial.is_none() {
            for (place, file) in folder::draws(&path)? {
                Rows { path: file, width }.trim(tails.get(&place).map_or(0, |tail| tail.draws))?;
            }
        }
        Ok(())
    }

    fn read(
        &self,
        round: usize,
        chain: usize,
        draws: &[usize],
        columns: &[Range<usize>],
        values: &mut [f64],
    ) -> Result<(), SampleError> {
        let width = self.book().width;
        self.rows(round, chain, width).read(draws, columns, values)
    }
}

fn refused(path: &Path, reason: &str) -> SampleError {
    SampleError::Checkpoint { reason: format!("`{}` {reason}", path.display()) }
}

/// The error for a failure to do something to a file.
fn failure(action: &str, path: &Path, error: impl std::fmt::Display) -> SampleError {
    let reason = format!(
        "cannot {action} `{}`: {error}; what the checkpoint had saved is kept, so make room or put \
         the folder right, and run it again",
        path.display()
    );
    SampleError::Storage { reason }
}
