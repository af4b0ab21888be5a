//! The files of a checkpoint: torn, damaged, locked, foreign, and from an earlier release.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use flujo::core::{Progress, SampleError, Stop, Store};
use flujo::io::Checkpoint;
use flujo::prelude::*;
use tempfile::{TempDir, tempdir};

use crate::support::*;

fn sampler() -> Nuts {
    nuts().chains(2).warmup(30).draws(40).target_accept(0.8)
}

fn run(model: &Model, folder: impl AsRef<Path>) -> Result<Fit, SampleError> {
    model.fitting(sampler()).checkpoint(folder).run()
}

/// Stopped halfway through the draws.
fn halfway(model: &Model) -> TempDir {
    let folder = tempdir().unwrap();
    on_threads(1, || Alarm::at(100).stops(model.fitting(sampler()).checkpoint(&folder))).unwrap();
    folder
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder.join("flujo-0")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn copy(folder: &Path) -> TempDir {
    let copy = tempdir().unwrap();
    fs::create_dir(copy.path().join("flujo-0")).unwrap();
    for file in files(folder) {
        fs::copy(&file, copy.path().join("flujo-0").join(file.file_name().unwrap())).unwrap();
    }
    copy
}

fn change(folder: &TempDir, name: impl AsRef<Path>, change: impl FnOnce(&mut Vec<u8>)) {
    let path = folder.path().join("flujo-0").join(name);
    let mut bytes = fs::read(&path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_torn_last_write_costs_only_that_write() {
    let model = schools();
    let (whole, original) = (model.fit(sampler()).unwrap(), halfway(&model));
    for name in ["state.a", "state.b"] {
        let folder = copy(original.path());
        change(&folder, name, |bytes| bytes.truncate(bytes.len() - 1));
        change(&folder, "draws-0-1.f64", |bytes| bytes.extend([7; 13]));
        assert!((19..=20).contains(&Checkpoint::read(&folder).unwrap().draws()));
        assert_eq!(run(&model, &folder).unwrap().trace(), whole.trace());
    }
}

#[test]
fn damage_anywhere_never_gives_wrong_draws() {
    let model = schools();
    let (whole, original) = (model.fit(sampler()).unwrap(), halfway(&model));
    for file in files(original.path()) {
        let name = file.file_name().unwrap();
        for (part, is_cut) in (0..7).flat_map(|part| [(part, false), (part, true)]) {
            let folder = copy(original.path());
            change(&folder, name, |bytes| match (bytes.len() - 1) * part / 6 {
                at if is_cut => bytes.truncate(at),
                at => bytes[at] ^= 4,
            });
            assert!(Checkpoint::read(&folder).ok().is_none_or(|it| is_prefix(&it, whole.trace())));
            match model.fitting(sampler()).checkpoint(&folder).silent().run() {
                Ok(fit) => assert_eq!(fit.trace(), whole.trace()),
                Err(SampleError::Checkpoint { .. }) => assert_eq!(name, "manifest.json"),
                Err(error) => panic!("{error}"),
            }
        }
    }
}

#[derive(Default)]
struct Mishaps(Mutex<String>);

impl Progress for Mishaps {
    fn expect(&self, _: u64) {}

    fn advance(&self, _: u64) {}

    fn mishap(&self, message: &str) {
        self.0.lock().unwrap().push_str(message);
    }
}

#[test]
fn work_that_damage_costs_is_told_of() {
    let (model, original) = (schools(), halfway(&schools()));
    let told = |folder: &TempDir| {
        let mishaps = Mishaps::default();
        model.fitting(sampler()).checkpoint(folder).progress(&mishaps).run().unwrap();
        mishaps.0.into_inner().unwrap()
    };
    for (name, outcome) in [("draws-0-1.f64", "begins again"), ("state.a", "goes on from")] {
        let folder = copy(original.path());
        change(&folder, name, |bytes| bytes[100] ^= 1);
        let message = told(&folder);
        assert!(message.contains(name) && message.contains(outcome), "{message}");
    }
    assert_eq!(told(&original) + &told(&original), "");
}

#[test]
fn a_changed_manifest_is_damage_and_not_another_run() {
    for (old, new) in
        [(r#""seed":1"#, r#""seed":3"#), ("\"lp\"", "\"lq\""), ("\"mu\",", "\"mu\", ")]
    {
        let folder = halfway(&schools());
        change(&folder, "manifest.json", |bytes| {
            *bytes = String::from_utf8_lossy(bytes).replace(old, new).into_bytes();
        });
        assert_refused(run(&schools(), &folder), &["manifest.json` is damaged"]);
    }
}

#[test]
fn long_work_that_is_damaged_is_not_overwritten() {
    let (model, folder) = (schools(), halfway(&schools()));
    let [from, to] = ["state.a", "state.safe"].map(|name| folder.path().join("flujo-0").join(name));
    fs::copy(from, &to).unwrap();
    let intact = copy(folder.path());
    change(&folder, "draws-0-0.f64", |bytes| bytes[100] ^= 1);
    assert_refused(run(&model, &folder), &["is damaged", "remove it"]);

    // After a loss of power, only what was synchronised may be left.
    ["state.a", "state.b"].iter().for_each(|name| change(&intact, name, |bytes| bytes.fill(0)));
    assert!(Checkpoint::read(&intact).unwrap().draws() >= 19);
    assert_eq!(run(&model, &intact).unwrap().trace(), model.fit(sampler()).unwrap().trace());
    ["state.a", "state.b"].iter().for_each(|name| change(&intact, name, Vec::clear));
    assert_eq!(Checkpoint::read(&intact).unwrap().draws(), 40);
}

#[test]
fn a_folder_in_use_is_refused() {
    let (model, folder) = (schools(), tempdir().unwrap());
    let holder = Checkpoint::new(&folder);
    holder.open().unwrap();
    assert_refused(run(&model, &folder), &["in use by another run"]);
    drop(holder);
    run(&model, &folder).unwrap();
}

#[test]
fn a_later_format_is_refused() {
    let folder = halfway(&schools());
    change(&folder, "manifest.json", |bytes| *bytes = br#"{"flujo_checkpoint":2}"#.to_vec());
    assert_refused(run(&schools(), &folder), &["has format 2", "use a later one"]);
    assert_refused(Checkpoint::read(&folder), &["has format 2"]);
}

#[test]
fn a_users_files_are_left_alone() {
    let model = schools();
    let names = [
        ("manifest.json", true),
        ("flujo.lock", true),
        ("flujo-0/draws-0-00.f64", true),
        ("flujo-1/state.a", true),
        ("flujo-0/manifest.json", false),
        ("flujo-0/state.a", false),
        ("flujo-0/draws-0-1.f64", false),
        ("flujo-0", false),
    ];
    for (name, is_harmless) in names {
        let folder = tempdir().unwrap();
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "mine").unwrap();
        assert_eq!(run(&model, &folder).is_ok(), is_harmless, "{name}");
        assert_refused(run(&model, &path), &["is not a folder"]);
        assert_eq!(fs::read_to_string(path).unwrap(), "mine");
    }
}

#[test]
fn the_draws_are_plain_rows_of_doubles() {
    let folder = tempdir().unwrap();
    let fit = run(&schools(), &folder).unwrap();
    let bytes = fs::read(folder.path().join("flujo-0/draws-0-1.f64")).unwrap();
    let numbers: Vec<_> = bytes.as_chunks().0.iter().map(|it| f64::from_le_bytes(*it)).collect();
    let rows = ndarray::Array2::from_shape_vec((40, 18 + 8), numbers).unwrap();
    assert_eq!(rows.column(1), fit.trace().element("tau").unwrap().row(1));
    assert_eq!(rows.column(18), fit.trace().statistic("lp").unwrap().row(1));
}

fn pinned(name: &str) -> TempDir {
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("long_runs").join(name))
}

/// The folder must never be made anew. Its draws open, but its chains have another `STATE_VERSION`.
#[test]
fn the_draws_of_format_1_outlive_the_form_of_the_samplers_state() {
    let folder = pinned("format-1");
    for model in [schools(), schools_with(28.0, 6.0)] {
        assert_refused(run(&model, &folder), &["another release", "`Checkpoint::read`"]);
    }
    let old = Checkpoint::read(&folder).unwrap();
    assert_eq!((old.chains(), old.draws(), old.run.partial), (2, 20, Some(Stop::Cancelled)));
    assert_eq!(old.element("mu").unwrap()[[1, 19]], 1.519808399935483);
}

#[test]
fn the_samplers_state_changes_only_with_its_version() {
    let folder = pinned("latest-state");
    let old = Checkpoint::read(&folder).unwrap();
    let fit = run(&schools(), &folder).unwrap_or_else(|error| {
        let fresh = halfway(&schools()).keep();
        panic!("{error}\nRaise `STATE_VERSION`, then replace `latest-state` by {fresh:?}")
    });
    assert!(fit.trace().draws() == 40 && is_prefix(&old, fit.trace()) && !fit.is_partial());
}
