//! The two output streams. No control character from a user's file reaches a terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use flujo::diagnostics::support::printable;

use crate::Result;
use crate::advice::with_flags;

static IS_MUTE: AtomicBool = AtomicBool::new(false);

/// Silences this process's messages.
pub(crate) fn mute() {
    IS_MUTE.store(true, Relaxed);
}

fn tamed(text: &str) -> String {
    text.lines().map(|line| printable(line) + "\n").collect()
}

/// Writes a message to standard error. There is nowhere to report a failure to do so.
pub(crate) fn tell(message: impl Display) {
    if !IS_MUTE.load(Relaxed) {
        let _ = io::stderr().write_all(tamed(&with_flags(message)).as_bytes());
    }
}

/// Writes a result that is meant for people to standard output.
pub(crate) fn show(result: impl Display) -> Result<()> {
    write(&tamed(&result.to_string()))
}

/// Writes a result that is meant for programs: exactly, unless it goes to a terminal.
pub(crate) fn emit(result: &str) -> Result<()> {
    if io::stdout().is_terminal() { show(result) } else { write(result) }
}

/// A reader that has stopped reading, as `head` does, is no failure.
fn write(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("the results cannot be written to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}
