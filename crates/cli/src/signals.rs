//! Signals that would otherwise end the program with its work untold.

use std::time::{Duration, Instant};

use flujo::core::Cancel;

use crate::console::tell;

/// The exit status of a process that Ctrl-C ends.
const INTERRUPTED: i32 = 130;
/// `timeout` signals a process and then its group, so a signal this soon after another is the same.
const ECHO: Duration = Duration::from_millis(50);

/// A token that Ctrl-C cancels, as does the SIGTERM that a scheduler sends before it kills a job.
/// A second Ctrl-C ends the process. So does either signal, if no handler can be set.
pub(crate) fn stop_on_request() -> Cancel {
    let cancel = Cancel::new();
    let (token, mut first) = (cancel.clone(), None);
    let _ = ctrlc::set_handler(move || {
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO && token.is_cancelled() {
            std::process::exit(INTERRUPTED);
        } else if !token.is_cancelled() {
            token.cancel();
            tell("\nStopping with the draws so far. Press Ctrl-C again to quit without them.");
        }
    });
    #[cfg(unix)]
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([signal_hook::consts::SIGTERM]) {
        let token = cancel.clone();
        std::thread::spawn(move || signals.forever().for_each(|_| token.cancel()));
    }
    cancel
}

/// Makes a write past `ulimit -f` an error, as one to a full disk is.
pub(crate) fn survive_file_limit() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}
