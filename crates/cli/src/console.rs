//! The two output streams. No control character from a user's file reaches a terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use flujo::diagnostics::printable;

use crate::Result;

static IS_MUTE: AtomicBool = AtomicBool::new(false);

/// Where the library's advice names a setting in Rust, the flag that stands for it.
const FLAGS: &[(&str, &str)] = &[
    ("`.draws(n)`", "--draws"),
    ("`draws` is now", "--draws is now"),
    ("aise `target_accept`", "aise --target-accept"),
    ("aise `max_depth`", "aise --max-depth"),
    ("`new_groups`", "--new-groups"),
    ("`keep` ", "--keep "),
    ("to `keep`", "to --keep"),
    ("with `at`", "with --at"),
    ("`Checkpoint::read`", "`flujo summary`"),
    ("give a checkpoint", "give a --checkpoint"),
    ("use `Nuts` or another Markov chain", "use --method nuts or metropolis"),
    (", or `Advi::full_rank` if parameters are correlated", ""),
    ("`Nuts`", "--method nuts"),
    ("`Smc`", "--method smc"),
    ("`Inla`", "--method inla"),
    ("`Pathfinder`", "--method pathfinder"),
    ("use `contrasts`", "use --contrast"),
    ("print it to see why", "`flujo report` shows why"),
];

/// Silences this process's messages.
pub(crate) fn mute() {
    IS_MUTE.store(true, Relaxed);
}

/// A message of the library, in the program's words.
pub(crate) fn with_flags(message: impl Display) -> String {
    FLAGS.iter().fold(message.to_string(), |text, (setting, flag)| text.replace(setting, flag))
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
