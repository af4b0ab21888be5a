//! The shape of the workspace: its floors, and the links in its pages.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{read_dir, read_to_string};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Each crate's floor, from the table in the architecture.
fn floors() -> BTreeMap<String, u32> {
    let page = read_to_string(root().join("docs/architecture.md")).unwrap();
    let row = |line: &str| {
        let mut cells = line.split('|').skip(1).map(|cell| cell.trim().trim_matches('`'));
        let (floor, name) = (cells.next()?.parse().ok()?, cells.next()?);
        Some((if name == "flujo" { name.to_owned() } else { format!("flujo-{name}") }, floor))
    };
    page.lines().filter_map(row).collect()
}

/// The published crates, each with its dependencies other than those of its tests.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let used = |package: &Value| {
        let all = package["dependencies"].as_array().unwrap().iter();
        all.filter(|dependency| dependency["kind"] != "dev").map(name).collect()
    };
    let packages = metadata["packages"].as_array().unwrap().iter();
    let published = packages.filter(|package| package["publish"].is_null());
    published.map(|package| (name(package), used(package))).collect()
}

#[test]
fn every_crate_has_a_floor_and_uses_only_lower_ones() {
    let (floors, dependencies) = (floors(), dependencies());
    assert!(floors.keys().eq(dependencies.keys()), "{floors:?} against {:?}", dependencies.keys());
    for (user, used) in &dependencies {
        for used in used.iter().filter(|used| used.starts_with("flujo")) {
            assert!(floors[used] < floors[user], "{user} uses {used}, which is not below it");
        }
    }
}

#[test]
fn no_crate_reaches_what_it_must_not_know() {
    let dependencies = dependencies();
    for (user, banned) in [
        ("flujo-distributions", &["flujo-autodiff", "faer"][..]),
        ("flujo-autodiff", &["flujo-distributions"]),
        ("flujo-samplers", &["flujo-model", "flujo-autodiff", "flujo-io"]),
        ("flujo-model-comparison", &["flujo-model", "flujo-samplers"]),
        ("flujo-plots", &["flujo-model", "flujo-samplers"]),
        ("flujo-gaussian-processes", &["flujo-samplers"]),
        ("flujo-formula", &["flujo-samplers", "flujo-io"]),
    ] {
        let mut pending = vec![user];
        while let Some(reached) = pending.pop() {
            assert!(!banned.contains(&reached), "{user} reaches {reached}");
            pending.extend(dependencies.get(reached).into_iter().flatten().map(String::as_str));
        }
    }
    let mut of_program = dependencies["flujo-cli"].iter();
    assert!(
        of_program.all(|used| !used.starts_with("flujo-")),
        "the program uses the umbrella only"
    );
}

#[test]
fn every_dependency_is_used() {
    for (user, used) in dependencies() {
        let folder = root().join("crates").join(user.strip_prefix("flujo-").unwrap_or(&user));
        let sources = files(&folder.join("src"), "rs").into_iter();
        let code: String = sources.map(|path| read_to_string(path).unwrap()).collect();
        for name in used.iter().map(|name| name.replace('-', "_")) {
            let is_named =
                [format!("{name}::"), format!("use {name}")].map(|text| code.contains(&text));
            assert!(is_named.contains(&true), "{user} does not use {name}");
        }
    }
}

fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let paths = read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        !name.starts_with('.') && name != "target" && !path.join("CACHEDIR.TAG").exists()
    };
    let found = paths
        .filter(is_ours)
        .flat_map(|path| if path.is_dir() { files(&path, ending) } else { vec![path] });
    found.filter(|path| path.extension().is_some_and(|extension| extension == ending)).collect()
}

#[test]
fn links_lead_somewhere_and_the_code_of_every_page_is_run() {
    let tested = read_to_string(root().join("tests/docs.rs")).unwrap();
    for page in files(root(), "md") {
        let text = read_to_string(&page).unwrap();
        let prose: String =
            text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
        for link in prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let is_local = !link.contains(':') && link.contains(['.', '/']);
            assert!(!is_local || page.with_file_name(link).exists(), "{page:?} links to {link}");
        }
        if page.parent().is_some_and(|folder| folder.ends_with("docs")) && text.contains("```rust")
        {
            let name = page.file_name().unwrap().to_string_lossy();
            assert!(tested.contains(&format!("/{name}\"")), "add {name} to tests/docs.rs");
        }
    }
}
