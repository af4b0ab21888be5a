//! Atomic writes, and CSV for spreadsheets.

use std::fs;

use flujo_io::{CsvWriter, check_writable, write_atomically};
use proptest::prelude::*;

#[test]
fn a_failure_keeps_the_old_file_and_leaves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fit.nc");
    fs::write(&path, "old").unwrap();
    let error = write_atomically(&path, |out| {
        out.write_all(&[7; 200_000])?;
        Err(std::io::Error::other("the disk is full"))
    });
    assert!(
        error.unwrap_err().to_string().ends_with("fit.nc` cannot be written: the disk is full")
    );
    check_writable(folder.path().join("other.nc")).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_path_that_cannot_be_written_is_known_beforehand() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |name| check_writable(folder.path().join(name)).unwrap_err().to_string();
    assert!(refusal("missing/fit.nc").contains("its folder does not exist"));
    assert!(refusal("").contains("is a folder") && refusal("new/").contains("is a folder"));
}

#[cfg(unix)]
#[test]
fn permissions_are_ordinary_and_links_are_followed() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let [plain, ours, link] = ["plain", "ours", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    std::os::unix::fs::symlink("ours", &link).unwrap();
    write_atomically(&link, |out| out.write_all(b"first")).unwrap();
    assert_eq!(mode(&ours), mode(&plain));
    fs::set_permissions(&ours, PermissionsExt::from_mode(0o640)).unwrap();
    write_atomically(&link, |out| out.write_all(b"second")).unwrap();
    assert_eq!((mode(&ours), link.is_symlink()), (0o640, true));
    assert_eq!(fs::read(&ours).unwrap(), b"second");
    fs::set_permissions(&ours, PermissionsExt::from_mode(0o444)).unwrap();
    assert!(check_writable(&link).unwrap_err().to_string().contains("read-only"));
}

/// The cells of one row, as another reader sees them.
fn cells(write: impl FnOnce(&mut CsvWriter<&mut Vec<u8>>)) -> Vec<String> {
    let mut bytes = Vec::new();
    let mut writer = CsvWriter::new(&mut bytes);
    write(&mut writer);
    writer.end_row().and_then(|()| writer.finish()).unwrap();
    let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(&bytes[..]).into_records();
    let [row] = Vec::from_iter(rows).try_into().unwrap();
    row.unwrap().iter().map(String::from).collect()
}

proptest! {
    #![proptest_config(crate::cases(500))]

    #[test]
    fn text_stays_text(text in "[=+@\t\r\na1,;\"ñ-]{0,5}") {
        let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
        prop_assert_eq!(cells(|csv| csv.text(&text).unwrap()), [format!("{guard}{text}")]);
    }

    #[test]
    fn numbers_keep_every_bit(number in prop_oneof![prop::num::f64::ANY, -1e3..1e3]) {
        let cell = &cells(|csv| csv.number(number).unwrap())[0];
        let expected = (!number.is_nan()).then_some(number.to_bits());
        prop_assert_eq!(cell.parse().ok().map(f64::to_bits), expected);
    }
}
