//! Holds the public API to its record in `surface.txt`, so that no change breaks a program unseen.
//!
//! It reads rustdoc's JSON, whose format changes with Rust's version, so only `.ci/run` runs it.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn public_items(root: &Path) -> BTreeSet<String> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("surface");
    let mut rustdoc = Command::new(env!("CARGO"));
    rustdoc.args(["rustdoc", "--quiet", "--lib", "--all-features", "--target-dir"]).arg(&target);
    rustdoc.args(["--", "-Zunstable-options", "--output-format=json"]);
    assert!(rustdoc.env("RUSTC_BOOTSTRAP", "1").current_dir(root).status().unwrap().success());
    let builder = public_api::Builder::from_rustdoc_json(target.join("doc/cupric.json"));
    let api = builder.omit_blanket_impls(true).build().unwrap();
    // These follow from private fields, and are no promise.
    let incidental = ["Freeze for", "StructuralPartialEq for", "Unpin for", "UnwindSafe for"];
    let items = api.items().map(|item| item.to_string().replace("cupric::", ""));
    items.filter(|item| !incidental.iter().any(|name| item.contains(name))).collect()
}

#[test]
fn the_public_api_is_as_recorded() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path = root.join("tests/surface.txt");
    let recorded: BTreeSet<_> =
        fs::read_to_string(&path).unwrap().lines().map(Into::into).collect();
    let found = public_items(root);
    let listed = |items: &mut dyn Iterator<Item = &String>| -> String {
        items.flat_map(|item| [item, "\n"]).collect()
    };

    let lost = listed(&mut recorded.difference(&found));
    assert!(lost.is_empty(), "programs may use these, which are gone or changed:\n{lost}");
    if env::var_os("CUPRIC_TEST_RECORD").is_some() {
        return fs::write(path, listed(&mut found.iter())).unwrap();
    }
    let new = listed(&mut found.difference(&recorded));
    assert!(new.is_empty(), "to promise these too, run with CUPRIC_TEST_RECORD=1:\n{new}");
}
