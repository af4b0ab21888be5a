//! How much memory the system will let this process have.

use std::fs::read_to_string;

/// The bytes that are left under the machine's memory, the control group's limit and the limit on
/// the address space. A system that tells none of them, as only Linux does, gives ∞.
pub fn available() -> f64 {
    let number = |path: &str, label: &str| -> Option<f64> {
        let text = read_to_string(path).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
    };
    let used = |label| 1024.0 * number("/proc/self/status", label).unwrap_or(0.0);
    // A scheduler limits a group somewhere above the process's own.
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(':')? {
            ("", path) => Some(("", path, "memory.max")),
            ("memory", path) => Some(("/memory", path, "memory.limit_in_bytes")),
            _ => None,
        });
    let limits = limits.flat_map(|(root, path, file)| {
        let folders = std::path::Path::new(path).ancestors();
        folders.map(move |folder| format!("/sys/fs/cgroup{root}{}/{file}", folder.display()))
    });
    let machine = number("/proc/meminfo", "MemTotal:").map(|kibibytes| 1024.0 * kibibytes);
    let physical = limits.filter_map(|path| number(&path, "")).chain(machine);
    let physical = physical.fold(f64::INFINITY, f64::min) - used("RssAnon:");
    let addresses = number("/proc/self/limits", "Max address space").unwrap_or(f64::INFINITY);
    physical.min(addresses - used("VmSize:")).max(0.0)
}

/// A number of bytes, in words.
pub(crate) fn size(bytes: f64) -> String {
    match bytes {
        ..1e6 => format!("{:.1} kB", bytes / 1e3),
        ..1e9 => format!("{:.1} MB", bytes / 1e6),
        _ => format!("{:.1} GB", bytes / 1e9),
    }
}
