//! Each module of the crate uses only those below it.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: [&str; 7] = ["ir", "memory", "op", "ops", "rewrite", "plan", "api"];
/// What the crate's root takes from the schema, which every layer may use.
const SHARED: [&str; 5] = ["DataType", "Element", "Error", "ErrorKind", "Result"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The names that follow `crate::` in some code, alone or in braces.
fn roots(code: &str) -> Vec<&str> {
    let first_word =
        |path| str::trim_start(path).split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list[..list.find('}').unwrap()].split(',').collect(),
        None => vec![rest],
    });
    paths.map(first_word).filter(|name| !name.is_empty()).collect()
}

#[test]
fn no_import_points_up() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let folders = fs::read_dir(&root).unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), LAYERS.len());
    // The top layer may use anything.
    for (level, layer) in LAYERS.iter().enumerate().take(LAYERS.len() - 1) {
        for path in sources(&root.join(layer)) {
            let text = fs::read_to_string(&path).unwrap();
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            for name in roots(&code) {
                assert!(
                    LAYERS[..=level].contains(&name) || SHARED.contains(&name),
                    "{} uses crate::{name}",
                    path.display()
                );
            }
            let depth = path.strip_prefix(&root).unwrap().components().count()
                - usize::from(path.ends_with("mod.rs"));
            assert!(!code.contains(&"super::".repeat(depth)), "{} reaches the root by super", path.display());
        }
    }
}

#[test]
fn imports_are_found_in_every_form() {
    assert_eq!(
        roots("use crate::{Result, plan::Program};let x = crate::api::f();"),
        ["Result", "plan", "api"]
    );
}
